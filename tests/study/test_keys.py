"""A row is found again exactly when its job would compute the same."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from htmlib import HierarchicalHTM, SingleLevelHTM, Store, grid
from htmlib.data.dataset import Dataset
from htmlib.model.geometry import Architecture
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.study import keys
from htmlib.study.keys import Recipe, first_key, job_key
from htmlib.study.papers import audit, incremental, recipes
from htmlib.study.papers.single import BEST, single_trials
from htmlib.study.trials import errors, htm_trials


def both_keys(kind, **given):
    return [key({"settings": Recipe(kind, given)}, "data") for key in (job_key, first_key)]


@pytest.mark.parametrize("kind", keys.ORIGINS)
def test_every_option_has_an_origin(kind):
    assert kind().get_params().keys() == keys.ORIGINS[kind].keys() | keys.ADDED[kind].keys()


def test_a_new_option_changes_no_key_until_it_is_used(monkeypatch):
    before = both_keys(HierarchicalHTM, epochs=3)

    @dataclass(kw_only=True, repr=False, eq=False)
    class Later(HierarchicalHTM):
        novelty: float = 0.0

    Later.__name__ = "HierarchicalHTM"
    monkeypatch.setitem(keys.ORIGINS, Later, keys.ORIGINS[HierarchicalHTM])
    monkeypatch.setitem(keys.ADDED, Later, keys.ADDED[HierarchicalHTM] | {"novelty": 0.0})
    monkeypatch.setattr(keys, "HierarchicalHTM", Later)
    assert both_keys(Later, epochs=3) == both_keys(Later, epochs=3, novelty=0) == before
    assert not set(both_keys(Later, epochs=3, novelty=1)) & set(before)


def test_a_changed_default_changes_the_keys(monkeypatch):
    before, summed = both_keys(SingleLevelHTM, **BEST), both_keys(SingleLevelHTM, **BEST, pooling="sum")
    monkeypatch.setitem(SingleLevelHTM.__init__.__kwdefaults__, "pooling", "sum")
    assert both_keys(SingleLevelHTM, **BEST) == summed and not set(summed) & set(before)


def test_spelling_threads_and_spelt_out_defaults_change_no_key():
    code = "24_8_4_5"
    other = {"max_dist": 300.0, "n_groups": np.int64(5), "n_jobs": 1, "pooling": "max"}
    expected = both_keys(SingleLevelHTM, architecture=code, max_dist=300, n_groups=5)[0]
    assert both_keys(SingleLevelHTM, architecture=Architecture.parse(code), **other)[0] == expected


def test_two_names_for_one_recipe_share_its_rows(digits, tmp_path):
    store, recipe = Store(tmp_path), {"architecture": "16_8_0_2", "max_dist": 500, "sigma": 900}
    rows = single_trials(store, digits, {"a": recipe, "b": recipe})
    assert rows.method.tolist() == ["a", "b"] and store.report() == "Rows of long runs: 1 computed."
    assert single_trials(Store(tmp_path, read_only=True), digits, {"c": recipe}).method.tolist() == ["c"]


def test_rows_stored_by_release_0_2_0_are_found(digits, tmp_path):
    shutil.copytree(Path(__file__).parent / "results-0.2.0", tmp_path, dirs_exist_ok=True)
    store = Store(tmp_path, recompute=True, read_only=True)
    assert len(htm_trials(store, digits, {"HTM with HSR": recipes.TABLE_5["HTM with HSR"]})) == 3
    assert errors(htm_trials(store, digits, {"HTM": PRESETS["tuples"]}, [0], final=True).iloc[0]) == {1, 28, 477, 502}
    assert len(single_trials(store, digits, {"best": BEST})) == 1
    assert incremental.curves(store, {"": recipes.SPARSE}, epochs=0, seeds=[0]).accuracy[0] == 0.75565
    assert len(audit.audit(store, digits)) == 10


def test_rows_stored_by_release_0_3_0_are_found_and_share_a_table_with_new_ones(digits, few, tmp_path):
    shutil.copytree(Path(__file__).parent / "results-0.3.0", tmp_path, dirs_exist_ok=True)
    store, data = Store(tmp_path), Dataset("small", few, digits.test[:20])
    brief = PRESETS["tuples"] | {"epochs": 1, "smoothing": 0.03}
    old = htm_trials(store, data, {"HTM": brief}, [0], final=True).iloc[0]
    rows = grid(data, {"fuzzy": [True]}, [0, 1], fixed=brief, store=store)
    assert store.report() == "Rows of long runs: 2 read from disk, 1 computed."
    assert set(np.flatnonzero(rows.predictions[0] != data.test.labels)) == errors(old) != set()
    assert [np.mean(guesses == data.test.labels) for guesses in rows.predictions] == rows.accuracy.tolist()
