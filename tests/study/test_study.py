"""The store and the statistics; and samples of the shipped rows, computed again."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kstest

from htmlib import HierarchicalHTM, Store, plain
from htmlib.data.benchmarks import Unopened
from htmlib.runtime.errors import Unavailable
from htmlib.runtime.threads import thread_map
from htmlib.study import keys, setups, store
from htmlib.study.papers import audit, incremental, probes, recipes, single
from htmlib.study.papers.baselines import baseline_trials
from htmlib.study.published import published
from htmlib.study.significance import against, interval
from htmlib.study.store import one_by_one, read_rows
from htmlib.study.trials import htm_trials

JOBS = [{"n": n} for n in range(12)]
squares = one_by_one(lambda n: [{"square": n * n}, {"square": -n * n}])


@pytest.fixture
def shipped(tmp_path):
    return Store(tmp_path, read_only=True)


def test_rows_are_keyed_by_job_data_and_version(tmp_path, monkeypatch):
    kept = Store(tmp_path)
    kept.rows("t", "data", JOBS[2:4], squares)
    assert kept.rows("t", "data", JOBS[:4], squares).square.tolist() == [0, 0, 1, -1, 4, -4, 9, -9]
    assert kept.report() == "Rows of long runs: 4 read from disk, 8 computed."
    kept.rows("t", "other data", JOBS[:1], squares)
    monkeypatch.setattr(keys, "METHOD_VERSION", -1)
    kept.rows("t", "data", JOBS[:1], squares)
    assert kept.report() == "Rows of long runs: 4 computed."


def test_runs_that_share_a_folder_neither_lose_nor_double_rows(tmp_path):
    thread_map(lambda jobs: Store(tmp_path).rows("t", "data", jobs, squares), [JOBS, JOBS[::-1], JOBS[3:]], 3)
    assert sorted(read_rows(tmp_path / "t.csv").n) == sorted(2 * list(range(12)))


def test_recompute_ignores_shipped_rows_unless_the_data_is_out_of_reach(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(store, "shipped", lambda name: tmp_path)
    Store(tmp_path / "results").rows("t", "data", JOBS[:1], one_by_one(lambda n: {"square": "shipped"}))

    def unreachable(n):
        raise Unavailable("no network")

    assert Store(tmp_path / "a").rows("t", "data", JOBS[:1], squares).square[0] == "shipped"
    assert Store(tmp_path / "b", recompute=True).rows("t", "data", JOBS[:1], squares).square[0] == 0
    assert Store(tmp_path / "c", True).rows("t", "data", JOBS[:1], one_by_one(unreachable)).square[0] == "shipped"
    assert "not computed: no network" in capsys.readouterr().out


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_named_and_costs_no_stored_row(tmp_path, monkeypatch):
    Store(tmp_path).rows("t", "data", JOBS[:2], squares)
    write = pd.DataFrame.to_csv
    monkeypatch.setattr(pd.DataFrame, "to_csv", lambda rows, path, **options: write(rows, "/dev/full", **options))
    with pytest.raises(OSError, match="Cannot write .*t.csv: No space left"):
        Store(tmp_path).rows("t", "data", JOBS, squares)
    assert len(read_rows(tmp_path / "t.csv")) == 4


@pytest.mark.parametrize("seed", range(10))
def test_the_overlap_of_boxes(seed):
    rng = np.random.default_rng(seed)
    points, in_test = rng.normal(size=(40, 6)), rng.permutation(40) < 12
    found = audit._log_overlap(points.T.argsort(1), np.sort(points.T, 1), in_test)
    assert found == pytest.approx(plain.audit.log_overlap(points[~in_test], points[in_test]))


def test_p_values_are_uniform_on_random_splits_and_small_on_a_wild_one(digits, rng):
    assert kstest(audit.control(Store(None), digits, splits=30, shuffles=200).p, "uniform").pvalue > 0.01
    observed, shuffled = audit.overlaps(rng.normal(0, 1, (200, 8)), rng.normal(0, 2, (40, 8)), 500, rng)
    assert observed < shuffled.min()


def test_statistics():
    assert 100 * interval(0.9636, 2007) == pytest.approx(97.20 - 96.36, abs=0.01)
    rows = pd.DataFrame({"method": ["a", "b", "c"], "wrong": ["1 2", "1 2 3 4 5", "1 2"]})
    assert against(rows, "a").tolist() == pytest.approx([2 / 2**3, 1])


def test_the_ladder_climbs_from_the_paper_to_the_default():
    first, *_, last = recipes.LADDER.values()
    assert HierarchicalHTM(**first).get_params() == HierarchicalHTM.preset("usps-paper").get_params()
    assert HierarchicalHTM(**last).recipe() == HierarchicalHTM().recipe()


def test_exact_shipped_rows_come_out_again(usps, shipped):
    chosen = published("stolc-table2").query("architecture == '24_8_0_3'")
    for compute in (
        lambda source: setups.measure(usps, chosen, source),
        lambda source: setups.estimated_max_dists(usps, ["24_8_0_3"], source),
        lambda source: audit.audit(source, usps),
        lambda source: single.class_errors(source, usps, single.BEST),
    ):
        pd.testing.assert_frame_equal(compute(Store(None)), compute(shipped), check_dtype=False)


def test_trained_shipped_rows_come_out_again_within_a_point(digits, shipped):
    for compute in (
        lambda source: incremental.finals(incremental.curves(source, {"": recipes.SPARSE}, seeds=[0])),
        lambda source: htm_trials(source, digits, {"HTM with HSR": recipes.TABLE_5["HTM with HSR"]}, seeds=[0]),
        lambda source: baseline_trials(source, digits, ["Nearest neighbours", "Virtual SVM"]),
    ):
        assert compute(Store(None)).accuracy.tolist() == pytest.approx(compute(shipped).accuracy.tolist(), abs=0.01)


def test_a_data_set_that_is_not_yet_open_recomputes_its_rows(usps, shipped):
    for compute in (
        lambda source: baseline_trials(source, Unopened("usps"), ["Quadratic classifier"]),
        lambda source: htm_trials(source, Unopened("usps"), {"HTM before HSR": recipes.TABLE_5["HTM before HSR"]}, [0]),
    ):
        assert compute(Store(None)).accuracy.tolist() == pytest.approx(compute(shipped).accuracy.tolist(), abs=0.01)


def test_the_depths_differ_in_depth_and_hardly_in_size(usps, shipped):
    sizes = htm_trials(shipped, usps.validation(0.7), recipes.DEPTHS).groupby("method").parameters.mean()
    assert sizes.max() < 1.1 * sizes.min()
    assert [len(settings["levels"]) for settings in recipes.DEPTHS.values()] == [1, 2, 3]


def test_the_gradient_probe_tells_a_true_gradient_from_a_false_one():
    model = incremental.pretrained(recipes.VARIABLE, patterns=10)
    assert probes.gradient_error(model, 0) < 1
    assert probes.gradient_error(model.set_params(loss="uncorrected"), 0) > 1000
