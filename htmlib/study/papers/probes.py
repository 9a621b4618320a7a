"""Small experiments behind single sentences of the second paper."""

import copy
from collections.abc import Callable

import numpy as np
import pandas as pd

from htmlib.data import sdigit
from htmlib.model import hsr, messages
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.keys import Recipe
from htmlib.study.papers import incremental, recipes
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS


def toy_losses(corrected: bool, rescaled: bool, rate: float = 0.3, steps: int = 40) -> np.ndarray:
    """Appendix E: descent on two numbers whose shares should be (1, 0), and start at (0, 1).

    If `rescaled`, they are scaled to sum to 1 after each step, as HSR's columns are.
    """
    a, truth, losses = np.array([0.0, 1.0]), np.array([1.0, 0.0]), []
    for _ in range(steps):
        error = truth - a / a.sum()
        losses.append(0.5 * error @ error)
        a = (a + rate * (error - corrected * error @ a / a.sum()) / a.sum()).clip(0)
        a = a / a.sum() if rescaled else a
    return np.array(losses)


def gradient_error(model: HierarchicalHTM, seed: int, step: float = 1e-7) -> float:
    """How far the feedback pass is from finite differences along a random change of all tables, in parts a million."""
    network, new = copy.deepcopy(model.network_).astype(np.float64), sdigit.moved_set(100, seed, 1)
    parameters, rng = hsr.free_parameters(network, model.refinement()), np.random.default_rng(seed)
    tables = [parameter.node.dense_table() + 1e-3 for parameter in parameters]  # off the edge at 0
    changes = [rng.normal(size=table.shape) for table in tables]

    def loss(distance: float) -> float:
        for parameter, table, change in zip(parameters, tables, changes, strict=True):
            parameter.node.table = table + distance * change
        return 0.5 * np.sum((np.eye(10)[new.labels] - messages.posterior(network, new.images)) ** 2)

    fall = (loss(-step) - loss(step)) / (2 * step)
    loss(0)
    descents = hsr.descents(network, new.images, new.labels, parameters, model.refinement())
    return 1e6 * abs(
        sum(np.sum(descent * change) for descent, change in zip(descents, changes, strict=True)) / fall - 1
    )


def coincidence_move(model: HierarchicalHTM, seed: int, epochs: int = 5) -> float:
    """By how many grey levels some epochs of HSR move a pixel of level 1's coincidences, on average."""
    before = model.network_.levels[0][0].coincidences.copy()
    for epoch in range(1, epochs + 1):
        update = sdigit.moved_set(620, seed, epoch)
        model.partial_fit(update.images, update.labels)
    return np.abs(model.network_.levels[0][0].coincidences - before).mean()


PROBES: dict[str, tuple[dict, Callable[[HierarchicalHTM, int], float]]] = {
    "gradient error": (recipes.VARIABLE, gradient_error),
    "coincidence move": (recipes.SPARSE | recipes.COINCIDENCES, coincidence_move),
}


def probe(store: Store, name: str) -> pd.Series:
    """What one of `PROBES` finds in a network pretrained on 50 patterns, for each seed."""
    settings, measure = PROBES[name]

    def run(probe: str, settings: Recipe, seed: int) -> dict:
        return {"value": round(float(measure(incremental.pretrained(settings.given, seed=seed), seed)), 2)}

    jobs = [{"probe": name, "settings": Recipe(HierarchicalHTM, settings), "seed": seed} for seed in SEEDS]
    return store.rows("probes", incremental.digest(), jobs, one_by_one(run)).value
