"""Classes that arrive two at a time, when the earlier images are gone but for a memory of 1000."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from htmlib.data.dataset import Dataset, Split
from htmlib.model.classifier import N_EXAMPLES
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.memory import Memory
from htmlib.model.movies import choose_patterns
from htmlib.study.keys import Recipe
from htmlib.study.papers.baselines import BASELINES, HTM_TERMS
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS, suited, trial

WITH, WITHOUT, FRESH, CNN = "HTM", "HTM without a memory", "HTM fitted anew on the memory", "Small CNN with replay"


def tasks(train: Split, seed: int) -> list[Split]:
    """The images of two classes at a time, in a seeded order of the classes."""
    order = np.random.default_rng(seed).permutation(np.unique(train.labels))
    return [train[np.isin(train.labels, pair)] for pair in np.array_split(order, max(len(order) // 2, 1))]


def in_turn(model: HierarchicalHTM, parts: Sequence[Split]) -> Iterator[HierarchicalHTM]:
    """The model as it is after each task."""
    for part in parts:
        yield copy.copy(model.partial_fit(part.images, part.labels))


def _replay(model: Any, parts: Sequence[Split], seed: int) -> Iterator[Any]:
    """The small CNN with the HTM's memory, under the HTM's schedule."""
    rng = np.random.default_rng(seed)
    schedule = HierarchicalHTM().schedule()
    first, *later = parts
    yield model.fit(first.images, first.labels)
    kept = choose_patterns(first.labels, N_EXAMPLES, rng)
    memory = Memory(first.images[kept], first.labels[kept], n_seen=len(first), n_studied=len(first))
    for part in later:
        memory = schedule.update(partial(model.go_on, rng=rng), memory, part.images, part.labels, rng)
        yield model


def _run(data: Dataset, method: str, settings: Any, seed: int) -> list[dict]:
    parts = tasks(data.train, seed)
    if method == CNN:  # built first, so that torch is loaded when the threads are limited
        models = _replay(BASELINES["Small CNN"].build(**settings, random_state=seed), parts, seed)
    else:
        models = in_turn(settings.build(seed).set_params(n_jobs=1), parts)
    rows = []
    seconds = 0.0
    with threadpool_limits(1):
        for count, part in enumerate(parts, 1):
            met = np.unique(np.concatenate([earlier.labels for earlier in parts[:count]]))
            done = trial(lambda images, labels: next(models), part, data.test[np.isin(data.test.labels, met)])
            seconds += done.fit_seconds
            rows.append({"classes": len(met)} | done.row() | {"fit_seconds": round(seconds, 2)})
        if method == WITH:
            memory = Split(done.model.examples_, done.model.classes_[done.model.example_classes_])
            fresh = settings.build(seed).set_params(n_jobs=1)
            rows.append({"method": FRESH, "classes": len(met)} | trial(fresh.fit, memory, done.test).row())
    return rows


def task_trials(store: Store, data: Dataset, seeds: Sequence[int] = SEEDS) -> pd.DataFrame:
    """For each method, order of the classes and task: the accuracy on the classes met so far, and the time so far."""
    settings = {
        WITH: Recipe(HierarchicalHTM, suited({}, data)),
        WITHOUT: Recipe(HierarchicalHTM, suited({"rehearse": False}, data)),
        CNN: BASELINES["Small CNN"].fixed | suited(HTM_TERMS, data),
    }
    jobs = [{"method": method, "settings": given, "seed": seed} for method, given in settings.items() for seed in seeds]
    return store.rows("new-classes", data.digest(), jobs, one_by_one(lambda **job: _run(data, **job)))
