"""Error against training time, for the default HTM and the small CNN."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from htmlib.data.dataset import Dataset
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.keys import Label, Recipe
from htmlib.study.papers.baselines import BASELINES, HTM_TERMS
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS, suited, trial

PASSES = {  # the last of each is that model's own choice
    "usps": {"HTM": (3, 8, 24), "Small CNN": (3, 8, 20)},
    "mnist": {"HTM": (1, 2, 5), "Small CNN": (1, 2, 4)},
    "fashion": {"HTM": (1, 2, 5), "Small CNN": (1, 2, 4)},
}


def race(store: Store, data: Dataset, seeds: Sequence[int] = SEEDS) -> pd.DataFrame:
    """A row for each model, number of passes and seed, timed on one core.

    The HTM finds out for itself that distortions do not pay on Fashion-MNIST. The CNN is told.
    """

    def run(method: str, settings: Any, passes: int, seed: int) -> dict:
        if isinstance(settings, Recipe):
            model = settings.build(seed).set_params(epochs=passes, iterations=1, n_jobs=1)
        else:
            model = BASELINES[method].build(**settings | {"pass_limits": (passes, passes)}, random_state=seed)
        with threadpool_limits(1):
            return trial(model.fit, data.train, data.test).row()

    terms = suited(HTM_TERMS, data) | ({"distortion": 0.0} if data.name == "fashion" else {})
    settings = {"HTM": Recipe(HierarchicalHTM, suited({}, data)), "Small CNN": BASELINES["Small CNN"].fixed | terms}
    jobs = [
        {"method": Label(method), "settings": settings[method], "passes": passes, "seed": seed}
        for method, counts in PASSES[data.name].items()
        for passes in counts
        for seed in seeds
    ]
    return store.rows("race", data.digest(), jobs, one_by_one(run))
