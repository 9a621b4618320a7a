"""One trial: a classifier is trained, tested and timed. Every experiment's rows come from here."""

import base64
import copy
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from htmlib.data.dataset import Dataset, Split
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.keys import Label, Recipe
from htmlib.study.store import Store, one_by_one
from htmlib.study.stresses import under_stress

SEEDS = (0, 1, 2)
CODE = "<u2"  # of each test image in a row's `misread`: 0 if it was read rightly, else 1 + the predicted class's index


@dataclass(frozen=True)
class Trial:
    """A trained model and what it made of a test set. Times are processor seconds, summed over threads."""

    model: Any
    test: Split
    predictions: np.ndarray
    fit_seconds: float
    test_seconds: float

    @property
    def is_right(self) -> np.ndarray:
        return self.predictions == self.test.labels

    @property
    def accuracy(self) -> float:
        return float(self.is_right.mean())

    def row(self) -> dict[str, Any]:
        """The trial as a row to store. `misread` packs its predictions, for `errors` and `predictions` to read."""
        codes = np.where(self.is_right, 0, 1 + np.searchsorted(self.model.classes_, self.predictions))
        return {
            "accuracy": self.accuracy,
            "fit_seconds": round(self.fit_seconds, 2),
            "test_seconds": round(self.test_seconds, 2),
            "misread": base64.b64encode(zlib.compress(codes.astype(CODE).tobytes(), 9)).decode(),
        }

    def one_look(self) -> float:
        """The accuracy without the model's saccades."""
        if not self.model.saccades:
            return self.accuracy
        return copy.copy(self.model).set_params(saccades=0).score(self.test.images, self.test.labels)


def trial(learn: Callable[[np.ndarray, np.ndarray], Any], train: Split, test: Split) -> Trial:
    """Train by `learn`, such as a model's `fit` or `partial_fit`, and test the model that it returns."""
    start = time.process_time()
    model = learn(train.images, train.labels)
    trained = time.process_time()
    guesses = model.predict(test.images)
    tested = time.process_time()
    return Trial(model, test, guesses, fit_seconds=trained - start, test_seconds=tested - trained)


def _codes(misread: str) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(misread)), CODE).astype(int)


def errors(row: pd.Series) -> set[int] | None:
    """The numbers of the test images that a stored trial misread, or None if its row does not say."""
    if isinstance(row.get("misread"), str):
        return set(np.flatnonzero(_codes(row.misread)).tolist())
    if isinstance(row.get("wrong"), str):  # releases before 0.4.0 stored a list, and only for some trials
        return set(map(int, row.wrong.split()))
    return set() if row.accuracy == 1 else None


def predictions(row: pd.Series, data: Dataset) -> np.ndarray:
    """The label that a stored trial on `data` gave each test image."""
    if isinstance(row.get("predictions"), str):  # release 0.3.0's grids stored each class's index
        return data.classes[np.array(row.predictions.split(), int)]
    codes = _codes(row.misread)
    return np.where(codes == 0, data.test.labels, data.classes[codes - 1])


def suited(settings: Mapping[str, Any], data: Dataset) -> dict[str, Any]:
    """A recipe for this data set: if it distorts its images at all, then as strongly as the data set allows."""
    is_undistorted = settings.get("distortion") == 0
    return dict(settings) if is_undistorted else {**settings, **data.settings}


def htm_trials(
    store: Store,
    data: Dataset,
    recipes: Mapping[str, dict],
    seeds: Sequence[int] = SEEDS,
    per_class: int | None = None,
    final: bool = False,
) -> pd.DataFrame:
    """A row for each named set of `HierarchicalHTM` parameters and each seed, trained on `per_class` images.

    A `final` row also holds the accuracy under stress.
    """

    def run(method: str, settings: Recipe, seed: int, per_class: int | None, final: bool) -> dict:
        train = data.train.per_class(per_class, seed) if per_class else data.train
        done = trial(settings.build(seed).fit, train, data.test)
        stressed = under_stress(done.model, data.test) if final else {}
        return done.model.network_.size() | done.row() | {"one_look": done.one_look()} | stressed

    common = {"per_class": per_class, "final": final}
    jobs = [
        {"method": Label(name), "settings": Recipe(HierarchicalHTM, suited(recipe, data)), "seed": seed} | common
        for name, recipe in recipes.items()
        for seed in seeds
    ]
    return store.rows("trials", data.digest(), jobs, one_by_one(run))


def over_seeds(rows: pd.DataFrame, by: str | list[str] = "method", of: str = "accuracy") -> pd.DataFrame:
    """The mean and standard deviation of a share over the seeds, in percent, with the means of other figures."""
    groups = rows.groupby(by, sort=False)
    shares = pd.DataFrame({of: 100 * groups[of].mean(), "spread": 100 * groups[of].std()})
    means = groups.mean(numeric_only=True).drop(columns=["seed", of], errors="ignore")
    counts = means.columns.intersection(["coincidences", "groups", "parameters"])
    means[counts] = means[counts].round().astype("Int64")
    return pd.concat([shares, means], axis=1)
