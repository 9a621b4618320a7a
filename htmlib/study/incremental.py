"""The experiments of Rehn & Maltoni on SDIGIT. Every seed has its own training, update and test patterns."""

import time
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from htmlib.data import sdigit
from htmlib.data.dataset import Dataset, Split
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.model.movies import random_walk, zigzag
from htmlib.model.network import Network
from htmlib.study.baselines import tune_and_test
from htmlib.study.keys import Recipe
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS

EPOCHS = 20


@cache
def _digest() -> str:
    """Names the generator by a sample of what it draws, coarsely enough to be the same on any machine."""
    return "sdigit-" + str(round(sdigit.training_set(250).images.mean(), 2))


def densities(network: Network) -> dict[str, float]:
    """The percentage of entries in each level's PCG that are not zero."""
    shares = [np.mean([node.n_links / np.prod(node.table.shape) for node in level]) for level in network.levels[:-1]]
    return {f"density_{depth}": round(100 * share, 2) for depth, share in enumerate(shares, 1)}


def pretrained(settings: Mapping, patterns: int = 50, seed: int = 0) -> HierarchicalHTM:
    """A model fitted on SDIGIT's training patterns. A random walk sets out from the plain digits."""
    train = sdigit.training_set(patterns, seed)
    train = train[np.arange(patterns) % 10] if settings.get("movie") == "walk" else train
    return HierarchicalHTM(**settings).set_params(random_state=seed).fit(train.images, train.labels)


def learn(settings: Recipe, patterns: int, size: int | None, epochs: int, seed: int) -> list[dict]:
    """Accuracy epoch by epoch, always on patterns not yet learned; the last row's is on the test set.

    Each epoch brings `size` new patterns. With no size, each repeats one random walk of the plain digits.
    """
    model, test, rows = pretrained(settings.given, patterns, seed), sdigit.moved_set(seed=seed), []
    if size is None:
        plain = sdigit.training_set(10)[np.arange(patterns) % 10]
        walk = random_walk(plain.images, sdigit.SIDE, np.random.default_rng(seed))
    for epoch in range(1, epochs + 1):
        update = sdigit.moved_set(size, seed, epoch) if size else Split(walk.frames, plain.labels[walk.sources])
        unseen = update if size else test
        row = {"epoch": epoch, "accuracy": round(model.score(unseen.images, unseen.labels), 5)}
        start = time.process_time()
        model.partial_fit(update.images, update.labels)
        rows.append(row | {"seconds": round((time.process_time() - start) / model.iterations, 3)})
    final = {"epoch": epochs + 1, "accuracy": round(model.score(test.images, test.labels), 5)}
    return [*rows, final | model.network_.size() | densities(model.network_)]


def curves(
    store: Store,
    arms: Mapping[str, dict],
    size: int | None = 620,
    patterns: int = 50,
    epochs: int = EPOCHS,
    seeds: Sequence[int] = SEEDS,
) -> pd.DataFrame:
    """`learn` for each named set of parameters and each seed. With no epochs, that is pretraining alone."""
    tables, protocol = [], {"patterns": patterns, "size": size, "epochs": epochs}
    for name, settings in arms.items():  # the name is no part of a job, so that figures can share arms
        common = {"settings": Recipe(HierarchicalHTM, settings)} | protocol
        rows = store.rows("sdigit", _digest(), [common | {"seed": seed} for seed in seeds], one_by_one(learn))
        tables.append(rows.assign(arm=name, learned=rows.epoch - 1))
    return pd.concat(tables, ignore_index=True)


def finals(rows: pd.DataFrame) -> pd.DataFrame:
    """The last row of each curve, with the mean time of its iterations."""
    if "seconds" in rows:
        rows = rows.assign(seconds=rows.groupby(["arm", "patterns", "seed"]).seconds.transform("mean"))
    return rows[rows.epoch > rows.epochs]


def after_pretraining(store: Store, counts: Sequence[int], arms: Mapping[str, dict] | None = None) -> pd.DataFrame:
    """Test accuracy and network size after pretraining on each count of patterns."""
    return pd.concat(
        [curves(store, arms or {"HTM": PRESETS["sdigit-paper"]}, patterns=n, epochs=0) for n in counts],
        ignore_index=True,
    )


def sdigit_baselines(store: Store, counts: Sequence[int] = (50, 100, 250)) -> pd.DataFrame:
    """Table 1's other classifiers, trained on every translation of the training patterns."""

    def run(method: str, grid: dict, patterns: int, seed: int) -> dict:
        data = sdigit.sdigit(patterns, seed)
        movie = zigzag(data.train.images, sdigit.SIDE, by_columns=False)
        moved = Dataset(data.name, Split(movie.frames, data.train.labels[movie.sources]), data.test)
        [row] = tune_and_test(moved, method, grid, [seed])
        return {"translations": len(movie.frames), "accuracy": row["accuracy"]}

    # Held-out translations are nearly copies of training ones and cannot rank settings, so these are fixed.
    grids = {"Nearest neighbours": {"k": [1]}, "MLP": {"units": [400], "alpha": [0.03]}, "LeNet-5": {"rate": [0.003]}}
    jobs = [{"method": m, "grid": g, "patterns": n, "seed": s} for m, g in grids.items() for n in counts for s in SEEDS]
    return store.rows("sdigit-baselines", _digest(), jobs, one_by_one(run))
