"""One trial, on the data set's terms, with its predictions kept."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from htmlib import HierarchicalHTM, Store, grid
from htmlib.data.dataset import Dataset, Split
from htmlib.study.papers import rivals
from htmlib.study.papers.baselines import baseline_trials, learning_curves
from htmlib.study.trials import errors, htm_trials, predictions, suited, trial

QUICK = {"epochs": 1, "n_patterns": 10}
NAMES = np.array(["=a", "b", "c", "unseen"])


@pytest.fixture(scope="module")
def small(few, digits):
    return Dataset("small", few, digits.test[:100])


class Parrot:
    """Sleeps while it learns, and answers with the class whose index the image holds."""

    classes_ = NAMES[:3]

    def __init__(self, sleep=0):
        self.sleep = sleep

    def fit(self, images, labels):
        time.sleep(self.sleep)
        return self

    def predict(self, images):
        return self.classes_[images.ravel()]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), min_size=1))
def test_a_row_gives_back_every_prediction(pairs):
    truth, guesses = np.array(pairs).T
    data = Dataset("own", Split(np.zeros((3, 1, 1)), NAMES[:3]), Split(guesses[:, None, None], NAMES[truth]))
    row = pd.Series(trial(Parrot().fit, data.train, data.test).row())
    assert predictions(row, data).tolist() == NAMES[guesses].tolist()
    assert errors(row) == set(np.flatnonzero(truth != guesses)) and row.accuracy == np.mean(truth == guesses)


def test_times_are_the_processors():
    images = Split(np.zeros((1, 1, 1), int), NAMES[:1])
    assert trial(Parrot(sleep=0.3).fit, images, images).fit_seconds < 0.2


@pytest.mark.parametrize(("recipe", "allowed", "used"), [(1, None, 1), (1, 0, 0), (1, 0.5, 0.5), (0, 0.5, 0)])
def test_a_recipe_distorts_as_the_data_set_allows(small, recipe, allowed, used):
    assert suited({"distortion": recipe}, replace(small, distortion=allowed)) == {"distortion": used}


def test_no_htm_distorts_data_that_forbids_it_or_takes_a_distorted_row(small, tmp_path):
    store, forbidding = Store(tmp_path), replace(small, distortion=0.0)
    distorted = htm_trials(store, small, {"": QUICK}, [0]).iloc[0]
    kept = htm_trials(store, forbidding, {"": QUICK}, [0]).iloc[0]
    model = HierarchicalHTM(**QUICK, distortion=0, random_state=0).fit(small.train.images, small.train.labels)
    expected = model.predict(small.test.images)
    assert np.array_equal(predictions(kept, small), expected) and kept.misread != distorted.misread
    assert np.array_equal(grid(forbidding, {}, [0], fixed=QUICK).predictions[0], expected)


def test_no_rival_distorts_data_that_forbids_it(small, tmp_path, monkeypatch):
    store, forbidding = Store(tmp_path), replace(small, distortion=0.0)
    baseline_trials(store, small, ["Nearest neighbours"])
    monkeypatch.setattr(rivals, "distort", lambda *arguments: pytest.fail("an image was distorted"))
    monkeypatch.setattr("htmlib.study.papers.baselines.htm_trials", lambda *arguments, **options: pd.DataFrame())
    monkeypatch.setattr("htmlib.study.papers.baselines.SEEDS", [0])
    assert baseline_trials(store, forbidding, ["Nearest neighbours"]).parameters.nunique() == 1
    assert len(learning_curves(store, forbidding, [4])) == 2
