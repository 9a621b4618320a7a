"""The experiments of Rehn & Maltoni on SDIGIT. Every seed has its own training, update and test patterns."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from htmlib.data import sdigit
from htmlib.data.dataset import Split
from htmlib.model.geometry import wiring
from htmlib.model.hierarchy.building import Builder
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.model.movies import WALK_STEP, random_walk, zigzag
from htmlib.model.network import Network
from htmlib.study.keys import Label, Recipe
from htmlib.study.papers.baselines import BASELINES
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS, trial

EPOCHS = 20
WALKERS = 50  # patterns in a random walk


@cache
def digest() -> str:
    """Names the generator by a sample of what it draws, coarsely enough to be the same on any machine."""
    return "sdigit-" + str(round(sdigit.training_set(250).images.mean(), 2))


def densities(network: Network) -> dict[str, float]:
    """The percentage of entries in each level's PCG that are not zero."""
    shares = [np.mean([node.n_links / np.prod(node.table.shape) for node in level]) for level in network.levels[:-1]]
    return {f"density_{depth}": round(100 * share, 2) for depth, share in enumerate(shares, 1)}


def pretrained(settings: Mapping, patterns: int = 50, seed: int = 0) -> HierarchicalHTM:
    """A model fitted on SDIGIT's training patterns."""
    train = sdigit.training_set(patterns, seed)
    return HierarchicalHTM(**settings).set_params(random_state=seed).fit(train.images, train.labels)


def walked(settings: Mapping, step: float, seed: int) -> tuple[HierarchicalHTM, Split]:
    """A model whose level 2 and top node were pretrained on one random walk of the plain digits, and that walk."""
    plain = sdigit.training_set(10)[np.arange(WALKERS) % 10]
    model = HierarchicalHTM(**settings).set_params(random_state=seed).fit(plain.images, plain.labels)
    rng = np.random.default_rng(seed)
    walk = random_walk(plain.images, sdigit.SIDE, rng, model.margin, step=step)
    frames = Split(walk.frames, plain.labels[walk.sources])
    builder = Builder(model.pretraining(), sdigit.SIDE, rng, model.n_jobs, clips=())
    _, second, top = wiring(sdigit.SIDE, settings["levels"])
    builder.network.levels.append(model.network_.levels[0])
    builder.add_level(walk, second)
    builder.add_top(frames.images, frames.labels, top)
    model.network_.levels = builder.network.levels
    return model, frames


def walks(store: Store, arms: Mapping[str, dict], step: float = WALK_STEP, epochs: int = EPOCHS) -> pd.DataFrame:
    """Accuracy on the test set and on the walk, epoch by epoch, as HSR goes over the frames that pretraining saw."""

    def run(arm: str, settings: Recipe, step: float, epochs: int, seed: int) -> list[dict]:
        model, frames = walked(settings.given, step, seed)
        test, rows = sdigit.moved_set(seed=seed), []
        for learned in range(epochs + 1):
            done = trial(model.partial_fit if learned else lambda *_: model, frames, test)
            on_the_walk = round(model.score(frames.images, frames.labels), 5)
            rows.append({"learned": learned, "accuracy": round(done.accuracy, 5), "training_accuracy": on_the_walk})
            rows[-1] |= {"misread": done.row()["misread"]} if learned in (0, epochs) else {}
        return rows

    jobs = [
        {
            "arm": Label(name),
            "settings": Recipe(HierarchicalHTM, settings),
            "step": step,
            "epochs": epochs,
            "seed": seed,
        }
        for name, settings in arms.items()
        for seed in SEEDS
    ]
    return store.rows("walks", digest(), jobs, one_by_one(run))


def learn(settings: Recipe, patterns: int, size: int, epochs: int, seed: int) -> list[dict]:
    """Accuracy epoch by epoch, always on patterns not yet learned; the last row's is on the test set.

    Each epoch brings `size` new patterns.
    """
    model = settings.build(seed)
    test = sdigit.moved_set(seed=seed)
    updates = [sdigit.moved_set(size, seed, epoch) for epoch in range(1, epochs + 1)]
    unseen = [*updates, test]
    done = trial(model.fit, sdigit.training_set(patterns, seed), unseen[0])
    rows = []
    for epoch, update in enumerate(updates, 1):
        row = {"epoch": epoch, "accuracy": round(done.accuracy, 5)}
        done = trial(model.partial_fit, update, unseen[epoch])
        rows.append(row | {"seconds": round(done.fit_seconds / model.iterations, 3)})
    final = {"epoch": epochs + 1, "accuracy": round(done.accuracy, 5), "misread": done.row()["misread"]}
    return [*rows, final | model.network_.size() | densities(model.network_)]


def curves(
    store: Store,
    arms: Mapping[str, dict],
    size: int = 620,
    patterns: int = 50,
    epochs: int = EPOCHS,
    seeds: Sequence[int] = SEEDS,
) -> pd.DataFrame:
    """`learn` for each named set of parameters and each seed. With no epochs, that is pretraining alone."""
    tables, protocol = [], {"patterns": patterns, "size": size, "epochs": epochs}
    for name, settings in arms.items():  # the name is no part of a job, so that figures can share arms
        common = {"settings": Recipe(HierarchicalHTM, settings)} | protocol
        rows = store.rows("sdigit", digest(), [common | {"seed": seed} for seed in seeds], one_by_one(learn))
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


def table_1(store: Store, counts: Sequence[int] = (50, 100, 250)) -> pd.DataFrame:
    """The pretrained HTM, and other classifiers trained on every translation of its patterns; one look each."""

    def run(method: str, settings: Any, patterns: int, seed: int) -> dict:
        data = sdigit.sdigit(patterns, seed)
        movie = zigzag(data.train.images, sdigit.SIDE, by_columns=False)
        moved = Split(movie.frames, data.train.labels[movie.sources])
        if method == "HTM":  # which makes its own translations
            done = trial(settings.build(seed).fit, data.train, data.test)
            parameters = done.model.network_.size()["parameters"]
        else:
            done = trial(BASELINES[method].build(**settings, random_state=seed).fit, moved, data.test)
            parameters = done.model.n_parameters_
        sizes = {"translations": len(moved), "parameters": parameters}
        return sizes | {"training_accuracy": done.model.score(moved.images, moved.labels)} | done.row()

    # Held-out translations are nearly copies of training ones and cannot rank settings, so these are fixed.
    others: dict = {"Nearest neighbours": {"k": 1}, "MLP": {"units": 400, "alpha": 0.03}, "LeNet-5": {"rate": 0.003}}
    methods = {name: BASELINES[name].fixed | settings for name, settings in others.items()}
    jobs = [
        {
            "method": name,
            "settings": settings,
            "patterns": count,
            "seed": seed,
        }
        for name, settings in (methods | {"HTM": Recipe(HierarchicalHTM, PRESETS["sdigit-paper"])}).items()
        for count in counts
        for seed in SEEDS
    ]
    return store.rows("sdigit-baselines", digest(), jobs, one_by_one(run))
