"""The rivals' recipes: each is tuned on a validation split, and then tested with distortions and without."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from htmlib.data.dataset import Dataset
from htmlib.runtime.errors import Unavailable
from htmlib.study.papers import rivals
from htmlib.study.significance import standard_error
from htmlib.study.store import Store, one_by_one
from htmlib.study.stresses import under_stress
from htmlib.study.trials import SEEDS, Trial, htm_trials, suited, trial

DISTORTED = " with distortions"
HTM_TERMS = {"distortion": 1.0, "saccades": 4}  # the default HTM's
SEARCH = {"images": 5000, "shown": 100_000}  # a search fits and validates on so many at most, and trains so briefly


def _convnet(name: str) -> Callable[..., rivals.Rival]:
    def build(**settings: Any) -> rivals.Rival:
        if find_spec("torch") is None:
            raise Unavailable("The convolutional networks need torch; install htmlib with its [lenet] extra.")
        return getattr(import_module("htmlib.study.papers.convnets"), name)(**settings)

    return build


@dataclass(frozen=True)
class Baseline:
    """A kind of rival, its `fixed` settings, and for each other setting the values to search, in order.

    `arms` maps what a row adds to the rival's name to whether it trains on altered images. A `convolutional`
    one bears shifts as the HTM does, so it always takes the saccades, and is tested under stress too.
    """

    kind: Callable[..., rivals.Rival]
    fixed: dict[str, Any]
    grid: dict[str, list] = field(default_factory=dict)
    seeds: Sequence[int] = SEEDS[:1]
    arms: Mapping[str, bool] = field(default_factory=lambda: {"": False, DISTORTED: True})
    convolutional: bool = False

    def build(self, **settings: Any) -> rivals.Rival:
        return self.kind(**self.fixed | settings)


_COPIES = {"extra": 30_000, "copy_limits": (1, 20)}
_PASSES = {"shown": 380_000, "pass_limits": (10, 120)}
_VARIANCES = [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.995]
_SVM_GRID: dict[str, list] = {"variance": _VARIANCES, "gamma": [0.18, 0.35, 0.7, 1.4, 2.8, 5.6, 11]}
BASELINES = {
    "Nearest neighbours": Baseline(rivals.Neighbours, _COPIES, {"variance": _VARIANCES, "k": [1, 3, 5, 9, 17]}),
    "Linear classifier": Baseline(rivals.Linear, _COPIES, {"C": [0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30]}),
    "Quadratic classifier": Baseline(
        rivals.Quadratic, _COPIES, {"variance": _VARIANCES, "shrinkage": [0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9]}
    ),
    "MLP": Baseline(  # four times the units gain under 0.3 points on USPS's validation split
        rivals.MLP,
        _PASSES | {"units": 800},
        {"alpha": [1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1]},
        SEEDS,
    ),
    "SVM": Baseline(rivals.SVM, _COPIES | {"C": 10}, _SVM_GRID),
    "Virtual SVM": Baseline(rivals.VirtualSVM, _COPIES | {"C": 10}, _SVM_GRID, arms={"": True}),
    "LeNet-5": Baseline(
        _convnet("LeNet5"),
        _PASSES | {"decay": 0.01, "smoothing": 0.0},
        {"rate": [0.001, 0.003, 0.01, 0.03, 0.1]},
        SEEDS,
        convolutional=True,
    ),
    "Small CNN": Baseline(  # as one would write it at the first try: nothing is searched
        _convnet("SmallCNN"),
        {"shown": 150_000, "pass_limits": (4, 300), "rate": 0.01, "decay": 0.05, "smoothing": 0.05},
        seeds=SEEDS,
        convolutional=True,
    ),
}


def climb(grid: Mapping[str, list], score: Callable[..., float]) -> dict[str, Any]:
    """From the middle of a grid, step to the best neighbour for as long as that raises the score.

    >>> climb({"x": [0, 1, 2, 3, 4, 5, 6]}, lambda x: -abs(x - 5))
    {'x': 5}
    """
    here = {name: values[len(values) // 2] for name, values in grid.items()}
    while True:
        near = [here]
        for name, values in grid.items():
            place = values.index(here[name])
            near += [here | {name: value} for value in values[max(place - 1, 0) : place + 2]]
        best = max(near, key=lambda settings: score(**settings))
        if best == here:
            return here
        here = best


def tune(data: Dataset, baseline: Baseline) -> tuple[dict[str, Any], bool]:
    """The best settings on a validation split, and whether saccades harm the rival when it has seen no distortions."""
    held = data.validation()
    count = SEARCH["images"] // len(data.classes)
    train, test = held.train.per_class(count), held.test.per_class(count)
    brief = {"shown": SEARCH["shown"]} if "shown" in baseline.fixed else {}

    @cache
    def tried(**settings: Any) -> Trial:
        return trial(baseline.build(**brief | settings).fit, train, test)

    chosen = climb(baseline.grid, lambda **settings: tried(**settings).accuracy) if baseline.grid else {}
    if baseline.convolutional:
        return chosen, False
    best = tried(**chosen)
    all_looks = best.model.set_params(saccades=HTM_TERMS["saccades"]).score(test.images, test.labels)
    return chosen, all_looks < best.accuracy - standard_error(best.accuracy, len(test))


def _tested(baseline: Baseline, chosen: dict, terms: dict, data: Dataset, stress: bool) -> dict[str, Any]:
    """One fit's row. A rate that bore the brief search may kill every unit in a long run, which is then begun again."""
    model = baseline.build(**chosen | terms)
    done = trial(model.fit, data.train, data.test)
    lower = [rate for rate in baseline.grid.get("rate", ()) if rate < chosen["rate"]]
    if lower and len(set(model.predict(data.train.per_class(10).images))) == 1:
        return _tested(baseline, chosen | {"rate": lower[-1]}, terms, data, stress)
    settings = ", ".join(f"{name} {value}" for name, value in chosen.items())
    about = {"looks": 1 + model.saccades, "chosen": settings, "parameters": model.n_parameters_}
    stressed = under_stress(model, data.test) if stress else {}
    return about | done.row() | {"one_look": done.one_look()} | stressed


def tune_and_test(
    data: Dataset, method: str, arms: Mapping[str, bool], seeds: Sequence[int], stress: bool
) -> list[dict]:
    """Tune a baseline once; then fit it on all training images, for each of its arms and seeds."""
    baseline = BASELINES[method]
    distortion = suited(HTM_TERMS, data)["distortion"]
    rows = []
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        chosen, harmed = tune(data, baseline)
        for suffix, altered in arms.items():
            terms = {
                "distortion": distortion if suffix == DISTORTED else 0.0,
                "saccades": 0 if harmed and suffix != DISTORTED else HTM_TERMS["saccades"],
            }
            for seed in seeds:
                row = _tested(baseline, chosen, terms | {"random_state": seed}, data, stress)
                rows.append({"method": method + suffix, "seed": seed, "altered": altered} | row)
    return rows


def _job(data: Dataset, method: str, **changes: Any) -> dict[str, Any]:
    """All that decides a baseline's rows. Its `recipe` is there for the key."""
    baseline = BASELINES[method]
    recipe = {"fixed": baseline.fixed, "grid": baseline.grid, "terms": suited(HTM_TERMS, data), "search": SEARCH}
    return {"method": method, "recipe": recipe, "arms": baseline.arms} | changes


def baseline_trials(store: Store, data: Dataset, methods: Sequence[str] = tuple(BASELINES)) -> pd.DataFrame:
    """A row for each baseline, with distortions and without, and for each seed of the random ones."""
    jobs = [_job(data, name, seeds=BASELINES[name].seeds, stress=BASELINES[name].convolutional) for name in methods]
    return store.rows("baselines", data.digest(), jobs, one_by_one(lambda recipe, **job: tune_and_test(data, **job)))


def learning_curves(store: Store, data: Dataset, counts: Sequence[int] = (10, 30, 100, 300)) -> pd.DataFrame:
    """The default HTM and two baselines with its distortions, trained on the same few images of each class."""

    def run(method: str, recipe: dict, arms: dict, per_class: int, seed: int) -> dict:
        few = Dataset(data.name, data.train.per_class(per_class, seed), data.test, distortion=data.distortion)
        [row] = tune_and_test(few, method, arms, [seed], stress=False)
        return {name: row[name] for name in ("accuracy", "misread")}

    most = np.unique(data.train.labels, return_counts=True)[1].max()
    counts = [count for count in counts if count <= most] or counts[:1]
    jobs = [
        _job(data, method, arms={DISTORTED: True}, per_class=count, seed=seed)
        for method in ("SVM", "Nearest neighbours")
        for count in counts
        for seed in SEEDS
    ]
    ours = [htm_trials(store, data, {"HTM": {}}, per_class=count) for count in counts]
    rows = pd.concat([*ours, store.rows("learning-curves", data.digest(), jobs, one_by_one(run))])
    return rows.rename(columns={"per_class": "images a class"})
