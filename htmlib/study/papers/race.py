"""Error against time, for the default HTM and the small CNN at equal passes."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from htmlib.data.dataset import Dataset
from htmlib.imaging import Motions
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.keys import Label, Recipe
from htmlib.study.papers.baselines import BASELINES, HTM_TERMS
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS, over_seeds, suited, trial

HTM, CNN = "HTM", "Small CNN"
PASSES = {"usps": (3, 8, 24), "mnist": (1, 2, 5), "fashion": (1, 2, 5), "cifar10": (1, 2, 10)}
WARM_UP = 256  # images, fitted first so that no time includes loading code
# The HTM finds out for itself where distortions do not pay in so few passes, and where mirroring does. The CNN is told.
TOLD: dict[str, dict[str, Any]] = {
    "fashion": {"distortion": 0.0},
    "cifar10": {"distortion": 0.0, "motions": Motions(mirror=True)},
}


def race(store: Store, data: Dataset, seeds: Sequence[int] = SEEDS) -> pd.DataFrame:
    """A row for each model, number of passes and seed, timed on one core. Only the last passes get every seed."""

    def run(method: str, settings: Any, passes: int, seed: int) -> dict:
        if isinstance(settings, Recipe):
            model = settings.build(seed).set_params(epochs=passes, iterations=1, n_jobs=1)
        else:
            model = BASELINES[CNN].build(**settings | {"pass_limits": (passes, passes)}, random_state=seed)
        with threadpool_limits(1):
            model.fit(data.train.images[:WARM_UP], data.train.labels[:WARM_UP])
            return trial(model.fit, data.train, data.test).row()

    *early, last = PASSES[data.name]
    peer = BASELINES[CNN].fixed | suited(HTM_TERMS, data) | TOLD.get(data.name, {}) | {"bfloat16": False}
    settings = {HTM: Recipe(HierarchicalHTM, suited({}, data)), CNN: peer}
    runs = [(passes, seeds[0]) for passes in early] + [(last, seed) for seed in seeds]
    jobs = [
        {"method": Label(method), "settings": settings[method], "passes": passes, "seed": seed}
        for passes, seed in runs
        for method in settings  # in turn, so that a busy hour slows both
    ]
    return store.rows("race", data.digest(), jobs, one_by_one(run))


def finish(rows: pd.DataFrame) -> pd.DataFrame:
    """Each model after the last passes, with its time to fit and predict as a share of the CNN's."""
    ends = over_seeds(rows[rows.passes == rows.passes.max()])
    seconds = ends.fit_seconds + ends.test_seconds
    return ends.assign(passes=ends.passes.astype(int), time_share=seconds / seconds[CNN])
