"""Single-level experiments beside the sweep: single fits, orderings, fine tuning and the paper's conclusions."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from htmlib.data.dataset import Dataset
from htmlib.model.geometry import Architecture
from htmlib.model.movies import ORDERINGS, make_movie
from htmlib.model.ordering import MAX_GENETIC, genetic_order
from htmlib.model.single.estimator import SingleLevelHTM
from htmlib.study.cluster import run_jobs
from htmlib.study.keys import Label, Recipe
from htmlib.study.published import published
from htmlib.study.store import Store, one_by_one
from htmlib.study.sweeping import sweep_setup
from htmlib.study.trials import SEEDS, trial

BEST = {"architecture": "28_8_6_11", "max_dist": 312.73, "sigma": 1247.8, "transition_memory": 64, "n_groups": 11}


def single_trials(
    store: Store, data: Dataset, recipes: Mapping[str, dict], seeds: Sequence[int] = (0,), per_class: int | None = None
) -> pd.DataFrame:
    """A row for each named set of `SingleLevelHTM` parameters and each seed, which also draws `per_class` images."""

    def run(method: str, settings: Recipe, seed: int, per_class: int | None) -> dict:
        train = data.train.without_defects()
        train = train.per_class(per_class, seed) if per_class else train
        done = trial(settings.build(seed).fit, train, data.test)
        return done.row() | {"sound_accuracy": np.delete(done.is_right, data.test.defects).mean()}

    jobs = [
        {"method": Label(name), "settings": Recipe(SingleLevelHTM, settings), "seed": seed, "per_class": per_class}
        for name, settings in recipes.items()
        for seed in seeds
    ]
    return store.rows("single-level", data.digest(), jobs, one_by_one(run))


def class_errors(store: Store, data: Dataset, settings: dict) -> pd.DataFrame:
    """One network's test images and errors in each class, and how many of each are known defects."""

    def run(settings: Recipe) -> list[dict]:
        test = data.test
        wrong = ~trial(settings.build(0).fit, data.train.without_defects(), test).is_right
        defect = np.isin(np.arange(len(test)), test.defects)
        counts = pd.DataFrame({"images": 1, "errors": wrong, "defects": defect, "defect_errors": defect & wrong})
        return counts.groupby(test.labels.astype(str)).sum().reset_index(names="label").to_dict("records")

    return store.rows("class-errors", data.digest(), [{"settings": Recipe(SingleLevelHTM, settings)}], one_by_one(run))


def fine_tuning(store: Store, data: Dataset, winner: pd.Series, scheduler: str | None = None) -> pd.DataFrame:
    """A finer sweep around a row of the sweep: maxDist within 6%, and from half to twice its groups."""
    counts = np.unique(np.rint(winner.n_groups * np.geomspace(0.5, 2, 9))).astype(int).tolist()
    grid = {"memories": [16, 32, 64], "group_counts": counts, "sigma": float(winner.sigma)}
    max_dists = np.round(winner.max_dist * np.array([0.94, 0.97, 1, 1.03, 1.06]), 2).tolist()
    jobs = [{"architecture": winner.architecture, "max_dist": max_dist} | grid for max_dist in max_dists]
    return store.rows("fine-tuning", data.digest(), jobs, partial(run_jobs, sweep_setup, data, scheduler, -1))


def best_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Each architecture's best row of a sweep, worst first. Among equals the one with fewest groups counts."""
    ranked = rows.sort_values(["accuracy", "groups"], ascending=[False, True], kind="stable")
    return ranked.drop_duplicates("architecture").iloc[::-1].set_index("architecture", drop=False).rename_axis(None)


def published_best() -> pd.DataFrame:
    """Table 4, with each row's setup told from its count of coincidences in Table 2."""
    best = published("stolc-table4").merge(published("stolc-table2"), on=["architecture", "coincidences"])
    return best.set_index("architecture", drop=False).rename_axis(None)


def overlapped(rows: pd.DataFrame) -> np.ndarray:
    """Which rows have an architecture whose patches overlap."""
    return np.array([Architecture.parse(code).overlap > 0 for code in rows.architecture])


def conclusions(best: pd.DataFrame) -> pd.Series:
    """The paper's conclusions as counts, from each architecture's best row, worst first."""
    overlaps, memory = overlapped(best), best.transition_memory
    above = best.accuracy[overlaps] > best.accuracy[~overlaps].max()
    reducing = (best.coincidences / best.groups).nlargest(3).index
    return pd.Series(
        {
            "Overlapped architectures above every plain one": above.sum(),
            "Architectures that do best in the low setup": (best.setup == "low").sum(),
            "Plain architectures that do best with a memory of 4 or less": (memory[~overlaps] <= 4).sum(),
            "Overlapped ones that do best with 16 or more": (memory[overlaps] >= 16).sum(),
            "Of the 3 best networks, among the 3 that reduce most": best.index[-3:].isin(reducing).sum(),
        }
    )


def published_conclusions() -> pd.Series:
    """The same counts for the paper. Table 4 lacks the memories, so those two are from the text of §6.3."""
    counts = conclusions(published_best().assign(transition_memory=np.nan))
    counts.iloc[2:4] = 7, 5
    return counts


def variations(side: int) -> dict[str, dict]:
    """The paper's best network, and the same with one choice changed."""
    best = BEST | {"architecture": str(Architecture.for_side(side))}
    changes: dict[str, dict] = {
        "best": {},
        "sumProp in the nodes": {"pooling": "sum"},
        "product at the top": {"top_score": "product"},
        "groups of equal size": {"equalize_groups": True},
        "2σ² in the Gaussian, as NuPIC has it": {"sigma": round(1247.8 * 2**0.5, 1)},
        "a memory of 1": {"transition_memory": 1},
        "no grouping": {"n_groups": 10_000},
        "maxDist and sigma estimated": {"max_dist": "auto", "sigma": "auto"},
        "groups chosen node by node": {"n_groups": "auto"},
    }
    return {name: best | change for name, change in changes.items()}


def order_lengths(store: Store, data: Dataset, births: int = 50_000) -> pd.DataFrame:
    """For each class, the genetic algorithm's length over the greedy order's, from two starts.

    `growth` is the greedy order's mean step in its second half over that in its first.
    """

    def run(births: int) -> Iterator[dict]:
        train, rng = data.train.without_defects(), np.random.default_rng(0)
        movie = make_movie(train.images, train.labels)
        for label in data.classes:
            frames = movie.frames[train.labels[movie.sources] == label]
            steps = np.linalg.norm(np.diff(frames.reshape(len(frames), -1).astype(float), axis=0), axis=1)
            starts = {"from_random": None, "from_greedy": np.arange(len(frames))}
            row = {name: genetic_order(frames, rng, s, births)[1][-1] / steps.sum() for name, s in starts.items()}
            early, late = np.array_split(steps, 2)
            row["growth"] = late.mean() / early.mean()
            yield {"label": str(label)} | {name: round(float(ratio), 3) for name, ratio in row.items()}

    return store.rows("order-lengths", data.digest(), [{"births": births}], one_by_one(lambda **job: list(run(**job))))


def ordering_recipes(side: int) -> dict[str, dict]:
    """One network on each ordering's movie."""
    architecture = "24_8_4_5" if side == 16 else str(Architecture.for_side(side))
    return {name: BEST | {"architecture": architecture, "n_groups": 22, "ordering": name} for name in ORDERINGS}


def ordering_trials(store: Store, data: Dataset, per_class: int | None = None) -> pd.DataFrame:
    """The rows of `ordering_recipes`. The exhaustive sweep takes part only with few images `per_class`."""
    arms = {
        name: settings for name, settings in ordering_recipes(data.side).items() if per_class or name != "exhaustive"
    }
    if np.unique(data.train.labels, return_counts=True)[1].max() > MAX_GENETIC:
        per_class = per_class or 1000
    return single_trials(store, data, arms, SEEDS, per_class)
