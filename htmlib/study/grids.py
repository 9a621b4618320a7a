"""Any grid of a hierarchy's settings, over seeds, through the store."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd
from sklearn.model_selection import ParameterGrid

from htmlib.data.dataset import Dataset
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.cluster import run_jobs
from htmlib.study.keys import Label, Recipe, shown
from htmlib.study.store import Store
from htmlib.study.trials import SEEDS, predictions, trial


def _run(data: Dataset, settings: Recipe, seed: int, n_jobs: int | None, **labels: str) -> list[dict]:
    model = settings.build(seed).set_params(n_jobs=n_jobs)
    row = trial(model.fit, data.train, data.test).row()
    return [row | model.network_.size()]


def grid(
    data: Dataset,
    settings: Mapping[str, Sequence] | Sequence[Mapping[str, Sequence]],
    seeds: Sequence[int] = SEEDS,
    *,
    fixed: Mapping[str, Any] | None = None,
    store: Store | None = None,
    scheduler: str | None = None,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Train and test a `HierarchicalHTM` for every combination of settings and every seed, a row for each.

    A row has its settings, `seed`, `accuracy`, the network's size, `fit_seconds` and `test_seconds` in processor
    time, and `predictions`, an array for `htmlib.compare`.

    Parameters
    ----------
    data : Dataset
        Give `data.validation()` to choose settings.
    settings : dict of lists, or a list of those
        The values of each parameter to try, as in scikit-learn's `GridSearchCV`.
    fixed : dict, optional
        Parameters that all rows share.
    store : Store, optional
        Read finished rows from it and add new ones as they come, so that a stopped grid resumes.
    scheduler : str, optional
        The address of a Dask scheduler.

    Examples
    --------
    >>> import htmlib
    >>> data = htmlib.load_dataset("digits").validation()
    >>> htmlib.grid(data, {"fuzzy": [True, False]}, seeds=[0], fixed={"epochs": 1}).fuzzy.tolist()
    [True, False]
    """
    points = list(ParameterGrid(settings))
    seeds = list(dict.fromkeys(map(int, seeds)))
    if not points or not seeds or not len(data.test):
        raise ValueError("A grid needs at least one setting, one seed and one test image.")
    jobs, heads = [], []
    for number, point in enumerate(points):
        given = data.settings | dict(fixed or {}) | point
        if "random_state" in given:
            raise ValueError("Give the values of random_state as seeds.")
        HierarchicalHTM().set_params(**given)._validate_params()  # a slip stops the grid before any work
        label = Label(f"{number}: " + ", ".join(f"{name}={shown(value)}" for name, value in given.items()))
        jobs += [{"point": label, "settings": Recipe(HierarchicalHTM, given), "seed": seed} for seed in seeds]
        heads += [{name: shown(value) for name, value in point.items()}] * len(seeds)
    store = store or Store(None)
    rows = store.rows("grid", data.digest(), jobs, partial(run_jobs, _run, data, scheduler, n_jobs))
    rows["predictions"] = [predictions(row, data) for _, row in rows.iterrows()]
    return pd.concat([pd.DataFrame(heads), rows.drop(columns=["point", "misread"], errors="ignore")], axis=1)
