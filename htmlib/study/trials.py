"""Training a classifier and testing it, as stored rows."""

import copy
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from htmlib.data.dataset import Dataset, Split
from htmlib.imaging import affine, shift, warp
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.keys import Label, Recipe
from htmlib.study.store import Store, one_by_one

SEEDS = (0, 1, 2)
STRESSED = 2000  # test images that are shifted, turned and made noisy


def _shifted(images: np.ndarray, pixels: int, rng: np.random.Generator) -> np.ndarray:
    quarters = zip(np.array_split(images, 4), [(0, 1), (1, 0), (0, -1), (-1, 0)], strict=True)
    return np.concatenate([shift(part, pixels * down, pixels * right) for part, (down, right) in quarters])


def _turned(images: np.ndarray, degrees: int, rng: np.random.Generator) -> np.ndarray:
    count = len(images)
    return warp(images, affine(rng.choice([-degrees, degrees], count), np.ones((count, 2)), np.zeros((count, 2))))


def _noisy(images: np.ndarray, spread: int, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(images, spread).clip(0, 255).astype(np.uint8)


STRESSES: dict[str, tuple[Sequence[int], Callable[..., np.ndarray]]] = {
    "shift": ((1, 2, 3), _shifted),
    "rotation": ((10, 20, 30, 40), _turned),
    "noise": ((30, 60, 90, 120), _noisy),
}


def assess(model: Any, train: Split, test: Split, stress: bool = False) -> dict[str, Any]:
    """Fit and test, with the model's saccades and with `one_look`.

    Times are processor seconds, summed over threads; `wrong` numbers the test errors.
    """
    start = time.process_time()
    model.fit(train.images, train.labels)
    fitted = time.process_time()
    wrong = np.flatnonzero(model.predict(test.images) != test.labels)
    row = {
        "accuracy": 1 - len(wrong) / len(test),
        "fit_seconds": round(fitted - start, 2),
        "test_seconds": round(time.process_time() - fitted, 2),
    }
    some, rng = test[:STRESSED], np.random.default_rng(0)
    for name, (amounts, change) in STRESSES.items() if stress else ():
        row |= {f"{name} {n}": round(model.score(change(some.images, n, rng), some.labels), 4) for n in amounts}
    still = copy.copy(model).set_params(saccades=0)
    one_look = still.score(test.images, test.labels) if model.saccades else row["accuracy"]
    return row | {"one_look": one_look, "wrong": " ".join(map(str, wrong))}


def htm_trials(
    store: Store,
    data: Dataset,
    recipes: Mapping[str, dict],
    seeds: Sequence[int] = SEEDS,
    per_class: int | None = None,
    final: bool = False,
) -> pd.DataFrame:
    """A row for each named set of `HierarchicalHTM` parameters and each seed, trained on `per_class` images.

    A `final` row also holds the test errors and the accuracy under stress.
    """

    def trial(method: str, settings: Recipe, seed: int, per_class: int | None, final: bool) -> dict:
        model = settings.build(seed)
        row = assess(model, data.train.per_class(per_class, seed) if per_class else data.train, data.test, final)
        return model.network_.size() | row | ({} if final else {"wrong": None})

    common = {"per_class": per_class, "final": final}
    jobs = [
        {"method": Label(name), "settings": Recipe(HierarchicalHTM, recipe), "seed": seed} | common
        for name, recipe in recipes.items()
        for seed in seeds
    ]
    return store.rows("trials", data.digest(), jobs, one_by_one(trial))


def over_seeds(rows: pd.DataFrame, by: str | list[str] = "method", of: str = "accuracy") -> pd.DataFrame:
    """The mean and standard deviation of a share over the seeds, in percent, with the means of other figures."""
    groups = rows.groupby(by, sort=False)
    means = groups.mean(numeric_only=True).drop(columns=["seed", of], errors="ignore")
    counts = means.columns.intersection(["coincidences", "groups", "parameters"])
    means[counts] = means[counts].round().astype("Int64")
    return pd.concat([100 * groups[of].mean().rename(of), 100 * groups[of].std().rename("spread"), means], axis=1)
