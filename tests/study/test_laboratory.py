"""Grids and paired tests."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from scipy.stats import binom

from htmlib import HierarchicalHTM, SingleLevelHTM, Store, compare, grid, sweep
from htmlib.data.dataset import Dataset

QUICK = {"epochs": 1, "n_patterns": 10, "max_coincidences": (20, 30, 40)}
TIMES = ["fit_seconds", "test_seconds"]


@pytest.fixture(scope="module")
def small(few, digits):
    return Dataset("small", few, digits.test[:100])


def modulo(count):
    return lambda transitions: np.arange(transitions.shape[0]) % count


def test_a_grid_equals_separate_fits_resumes_and_tells_functions_apart(small, tmp_path):
    run = partial(grid, small, seeds=[0, 1], fixed=QUICK, store=(store := Store(tmp_path)))
    first = run({"grouping": [modulo(2)]})
    store.report()
    rows = run({"grouping": [modulo(2), modulo(5), "george"]})
    assert store.report() == "Rows of long runs: 2 read from disk, 4 computed."
    assert rows.groups.tolist()[:2] == first.groups.tolist() and rows.groups[0] < rows.groups[2]
    assert rows.grouping.tolist() == ["<lambda>"] * 4 + ["george"] * 2 and rows.seed.tolist() == [0, 1] * 3
    model = HierarchicalHTM(**QUICK, grouping="george", random_state=1).fit(small.train.images, small.train.labels)
    assert np.array_equal(rows.predictions[5], model.predict(small.test.images))
    assert rows.accuracy[5] == model.score(small.test.images, small.test.labels)


def test_a_grid_on_a_cluster_gives_the_same_rows(small):
    run = partial(grid, small, {"grouping": [modulo(4)], "group_size": [(3,), (4,)]}, [0], fixed=QUICK)
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None, silence_logs=50) as cluster:
        found = run(scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(found.drop(columns=TIMES), run().drop(columns=TIMES))


@pytest.mark.parametrize(("settings", "cause"), [({"epocs": [1]}, "epocs"), ({"epochs": [1, -1]}, "epochs")])
def test_a_slip_in_a_grid_stops_it_before_any_work(small, tmp_path, settings, cause):
    with pytest.raises(ValueError, match=cause):
        grid(small, settings, store=Store(tmp_path))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("stages", [{"grouping": modulo(4)}, {"grouping": "maxstab", "ordering": "shuffled"}])
def test_the_sweep_takes_other_stages_and_keeps_their_rows_apart(small, tmp_path, stages):
    run = partial(sweep, small, ["16_4_0_4"], ["low"], [4], [3, 6], store=Store(tmp_path))
    usual, rows = run(), run(**stages)
    assert len(rows) == (1 if callable(stages["grouping"]) else 2) and rows.groups[0] not in set(usual.groups)
    settings = rows.loc[0, ["architecture", "max_dist", "sigma", "transition_memory", "n_groups"]]
    model = SingleLevelHTM(**settings, **stages, random_state=0).fit(small.train.images, small.train.labels)
    assert model.score(small.test.images, small.test.labels) == rows.accuracy[0]


def test_a_comparison_counts_only_the_disagreements():
    truth, first, second = np.array([list("aaaaaaaaab"), list("aaaaaaabbc"), list("abbbbbbabd")])
    found = compare(truth, first, second)
    assert (found.difference, found.pvalue) == pytest.approx((0.5, 2 * binom.cdf(1, 7, 0.5)))
    assert compare(truth, second, first).interval == pytest.approx(-np.array(found.interval)[::-1])
    assert compare(truth, first, first).pvalue == 1


def test_the_interval_holds_the_true_difference_19_times_in_20(rng):
    wrong = rng.random((1000, 2, 300)) < [[0.03], [0.08]]
    intervals = np.array([compare(np.zeros(300), *pair).interval for pair in wrong])
    assert 0.93 < np.mean((intervals[:, 0] < 0.05) & (intervals[:, 1] > 0.05)) < 0.975


@pytest.mark.parametrize("arrays", [("3", "30", "400"), ([1, 2], [1], [1, 2]), ([1], ["1"], [1]), ([], [], [])])
def test_what_cannot_be_compared_is_refused(arrays):
    with pytest.raises(ValueError, match="each image|text"):
        compare(*arrays)
