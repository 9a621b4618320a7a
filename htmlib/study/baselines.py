"""Other classifiers, each tuned on a validation split and then tested."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from htmlib.data.dataset import Dataset
from htmlib.imaging import shift
from htmlib.model.hsr import Refinement, default_passes
from htmlib.model.messages import SACCADES
from htmlib.runtime.errors import Unavailable
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS, assess, htm_trials

TUNING_IMAGES = 5000  # settings are chosen on at most this many training images


def on_pixels(*steps: Any) -> Pipeline:
    """A pipeline that begins by flattening images and scaling them to 0–1."""
    return make_pipeline(FunctionTransformer(lambda images: images.reshape(len(images), -1) / np.float32(255)), *steps)


@dataclass(repr=False, eq=False)
class ShiftedSVM(ClassifierMixin, BaseEstimator):
    """An RBF SVM on principal components. A `virtual` one is fitted again on its support vectors, shifted."""

    variance: float
    gamma: float
    virtual: bool = False

    def fit(self, images: np.ndarray, labels: np.ndarray) -> Self:
        self.reduce_ = on_pixels(PCA(self.variance, svd_solver="covariance_eigh")).fit(images)
        points = self.reduce_.transform(images)
        self.svm_ = SVC(C=10, gamma=self.gamma / points.var(0).sum(), cache_size=1000).fit(points, labels)
        if self.virtual:
            support = self.svm_.support_
            moved = np.concatenate([shift(images[support], *step) for step in SACCADES[:5]])
            self.svm_.fit(self.reduce_.transform(moved), np.tile(labels[support], 5))
        self.n_parameters_ = (
            self.svm_.support_vectors_.size + self.svm_.dual_coef_.size + self.reduce_[-1].components_.size
        )
        return self

    def predict(self, images: np.ndarray) -> np.ndarray:
        return self.svm_.predict(self.reduce_.transform(images))


def _lenet(**settings: Any) -> Any:
    if find_spec("torch") is None:
        raise Unavailable("LeNet-5 needs torch; install htmlib with its [lenet] extra.")
    from htmlib.study.lenet import LeNet5

    return LeNet5(**settings)


@dataclass(frozen=True)
class Baseline:
    """How to build a classifier from a seed, the training set's size and settings; and which to try."""

    build: Callable[..., Any]
    grid: dict[str, list]
    is_random: bool = False


_SVM_GRID: dict[str, list] = {"variance": [0.8, 0.9], "gamma": [0.7, 1.4, 2.1]}
BASELINES = {
    "Nearest neighbours": Baseline(
        lambda seed, n, k: on_pixels(KNeighborsClassifier(min(k, n), weights="distance")), {"k": [1, 3, 5]}
    ),
    "Linear classifier": Baseline(
        lambda seed, n, C: on_pixels(LogisticRegression(C=C, max_iter=200)), {"C": [0.03, 0.3, 3]}
    ),
    "PCA with a quadratic classifier": Baseline(
        lambda seed, n, variance, shrinkage: on_pixels(
            PCA(variance, svd_solver="covariance_eigh"),
            QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage),
        ),
        {"variance": [0.75, 0.85, 0.92], "shrinkage": [0.02, 0.1, 0.3]},
    ),
    "MLP": Baseline(
        lambda seed, n, units, alpha: on_pixels(
            MLPClassifier((units,), alpha=alpha, max_iter=default_passes(n), random_state=seed)
        ),
        {"units": [150, 400], "alpha": [0.001, 0.03]},
        is_random=True,
    ),
    "SVM": Baseline(lambda seed, n, **settings: ShiftedSVM(**settings), _SVM_GRID),
    "Virtual SVM": Baseline(
        lambda seed, n, **settings: ShiftedSVM(virtual=True, **settings), _SVM_GRID | {"gamma": [1, 2]}
    ),
    "LeNet-5": Baseline(
        lambda seed, n, rate: _lenet(rate=rate, random_state=seed), {"rate": [0.003, 0.01]}, is_random=True
    ),
    "LeNet-5 with distortions": Baseline(
        lambda seed, n, **settings: _lenet(random_state=seed, **settings),
        {"rate": [0.003, 0.01], "distortion": [Refinement.distortion]},
        is_random=True,
    ),
}
LEARNED = ("_fit_X", "coef_", "coefs_", "components_", "rotations_", "means_")


def count_parameters(model: Any) -> int:
    """How many numbers a fitted baseline stores."""
    if isinstance(model, Pipeline):
        return sum(np.size(part) for step in model for name in LEARNED for part in getattr(step, name, ()))
    return int(model.n_parameters_)


def tune_and_test(data: Dataset, method: str, grid: dict, seeds: Sequence[int], stress: bool = False) -> list[dict]:
    """Choose among `grid` on a validation split; then fit on all training images, once for each seed."""
    baseline, held = BASELINES[method], data.validation()
    some = held.train.per_class(TUNING_IMAGES // len(data.classes))

    def validate(settings: dict) -> float:
        model = baseline.build(0, len(some), **settings).fit(some.images, some.labels)
        return model.score(held.test.images, held.test.labels)

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        choices, rows = ParameterGrid(grid), []
        chosen = max(choices, key=validate) if len(choices) > 1 else choices[0]
        for seed in seeds:
            model = baseline.build(seed, len(data.train), **chosen)
            row = assess(model, data.train, data.test, stress)
            settings = ", ".join(f"{name} {value}" for name, value in chosen.items())
            rows.append({"seed": seed, "chosen": settings, "parameters": count_parameters(model)} | row)
    return rows


def baseline_trials(store: Store, data: Dataset, methods: Sequence[str] = tuple(BASELINES)) -> pd.DataFrame:
    """A row for each baseline, and for each seed of the random ones."""
    jobs = [
        {"method": name, "grid": BASELINES[name].grid, "seeds": SEEDS if BASELINES[name].is_random else SEEDS[:1]}
        for name in methods
    ]
    return store.rows(
        "baselines", data.digest(), jobs, one_by_one(lambda **job: tune_and_test(data, **job, stress=True))
    )


def learning_curves(store: Store, data: Dataset, counts: Sequence[int] = (10, 30, 100, 300)) -> pd.DataFrame:
    """The default HTM and two baselines, trained on the same few images of each class."""

    def run(method: str, grid: dict, per_class: int, seed: int) -> dict:
        few = Dataset(data.name, data.train.per_class(per_class, seed), data.test)
        [row] = tune_and_test(few, method, grid, [seed])
        return {"accuracy": row["accuracy"]}

    most = np.unique(data.train.labels, return_counts=True)[1].max()
    counts = [count for count in counts if count <= most] or counts[:1]
    jobs = [
        {"method": method, "grid": BASELINES[method].grid, "per_class": count, "seed": seed}
        for method in ("SVM", "Nearest neighbours")
        for count in counts
        for seed in SEEDS
    ]
    ours = [htm_trials(store, data, {"HTM": {}}, per_class=count) for count in counts]
    rows = pd.concat([*ours, store.rows("learning-curves", data.digest(), jobs, one_by_one(run))])
    return rows.rename(columns={"per_class": "images a class"})
