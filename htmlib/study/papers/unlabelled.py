"""What time is worth: as the teacher of unlabelled images, and as the maker of the pretrained groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import t
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.semi_supervised import LabelSpreading
from threadpoolctl import threadpool_limits

from htmlib.data.benchmarks import Unopened
from htmlib.data.dataset import Dataset
from htmlib.imaging import Motions
from htmlib.model.coherence import Pool
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.hierarchy.unsupervised import UnsupervisedHTM
from htmlib.study.keys import Recipe
from htmlib.study.papers import recipes
from htmlib.study.papers.baselines import BASELINES, HTM_TERMS
from htmlib.study.papers.rivals import pixels
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import htm_trials, trial

ALONE, NEXT_FRAME, NO_MOTION, SHUFFLED = "Labels alone", "The next frame", "No motion", "Shuffled pairs"
CNN, SPREADING, K_MEANS = "Small CNN, the next frame", "LabelSpreading", "k-means"
ALL = -1  # labels a class
SLOW_SEEDS = range(1)
SKEW = 10  # times as many images of the commonest class as of the rarest
FOREIGN = 0.2  # the share of a skewed pool that is clothes
COMPONENTS = 50  # of the pixels, for the rivals that measure distances


@dataclass(frozen=True)
class Motionless(Pool):
    """A control: both frames are the image itself."""

    def pairs(self, count: int, strength: float, motions: Motions, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return super().pairs(count, 0, replace(motions, mirror=False), rng)


def shuffled_pool(stills: np.ndarray, shots: Sequence[np.ndarray] = ()) -> Pool:
    """A control: the next frame is any other image."""
    others = np.random.default_rng(0).permutation(len(stills))
    return Pool(stills, others, others)


POOLS: dict[str, Callable[..., Pool]] = {NEXT_FRAME: Pool.of, NO_MOTION: Motionless.of, SHUFFLED: shuffled_pool}


def skewed(data: Dataset, seed: int) -> np.ndarray:
    """A pool as they really come: the classes fall off tenfold in a random order, and some of it is of none."""
    rng = np.random.default_rng(seed)
    shares = np.geomspace(1, 1 / SKEW, len(data.classes))[rng.permutation(len(data.classes))]
    own = data.train.images[rng.random(len(data.train)) < shares[np.searchsorted(data.classes, data.train.labels)]]
    return np.r_[own, Unopened("fashion").train.images[: round(len(own) * FOREIGN / (1 - FOREIGN))]]


class Matched:
    """Clusters, matched one to one with the classes on the training set. The labels serve for nothing else."""

    def __init__(self, clusterer: Any, groups: np.ndarray, labels: np.ndarray) -> None:
        self.clusterer = clusterer
        self.classes_, classes = np.unique(labels, return_inverse=True)
        counts = np.zeros((len(self.classes_),) * 2)
        np.add.at(counts, (groups, classes), 1)
        self.names = self.classes_[linear_sum_assignment(counts, maximize=True)[1]]

    def predict(self, images: np.ndarray) -> np.ndarray:
        return self.names[self.clusterer.predict(images)]


def _by_distance(model: Any) -> Any:
    return make_pipeline(FunctionTransformer(pixels), PCA(COMPONENTS, svd_solver="covariance_eigh"), model)


def _cnn(seed: int) -> Any:
    return BASELINES["Small CNN"].build(**HTM_TERMS, random_state=seed)


def _cluster(method: str, seed: int, images: np.ndarray, labels: np.ndarray) -> Matched:
    count = len(np.unique(labels))
    if method == K_MEANS:
        model = _by_distance(KMeans(count, n_init=10, random_state=seed)).fit(images)
        return Matched(model, model[-1].labels_, labels)
    if method == CNN:
        model = _cnn(seed).set_params(saccades=0).watch(images, images[:0], np.arange(0), count)
        return Matched(model, model.predict(images), labels)
    model = UnsupervisedHTM(count, random_state=seed, n_jobs=1)
    model._pool = POOLS[method]  # type: ignore[method-assign, assignment]
    return Matched(model, model.fit(images).labels_, labels)


def _learn(method: str, seed: int, pool: np.ndarray, images: np.ndarray, labels: np.ndarray) -> Any:
    if method == SPREADING:
        model = _by_distance(LabelSpreading("knn", alpha=0.99, max_iter=300))
        return model.fit(np.r_[images, pool], np.r_[labels, np.full(len(pool), -1)])
    if method == CNN:
        model = _cnn(seed).fit(images, labels)
        return model.watch(pool, images, np.searchsorted(model.classes_, labels), len(model.classes_))
    model = HierarchicalHTM(random_state=seed, n_jobs=1)
    if method == ALONE:
        return model.fit(images, labels)
    model._pool = POOLS[method]  # type: ignore[method-assign, assignment]
    return model.fit(images, labels, unlabelled=pool)


def few_labels(
    store: Store, data: Dataset, per_class: int, methods: Sequence[str], seeds: Sequence[int], is_skewed: bool = False
) -> pd.DataFrame:
    """A row for each method and seed, from so many labels a class, with the training set as the pool."""

    def run(method: str, settings: Recipe, per_class: int, is_skewed: bool, seed: int) -> dict:
        if per_class:
            pool = skewed(data, seed) if is_skewed else data.train.images
            learn = partial(_learn, method, seed, pool)
        else:
            learn = partial(_cluster, method, seed)
        if method == CNN:
            _cnn(seed)  # so that torch is loaded when the threads are limited
        with threadpool_limits(1):
            return trial(learn, data.train.per_class(per_class, seed) if per_class > 0 else data.train, data.test).row()

    common = {"settings": Recipe(HierarchicalHTM, {}), "per_class": per_class, "is_skewed": is_skewed}
    jobs = [common | {"method": method, "seed": seed} for method in methods for seed in seeds]
    return store.rows("unlabelled", data.digest(), jobs, one_by_one(run))


def on_mnist(store: Store) -> pd.DataFrame:
    """Every method at every number of labels. The rule itself gets five seeds, and what is slow beside it fewer."""
    rows = partial(few_labels, store, Unopened("mnist"))
    tables = []
    for per_class, is_skewed in [(10, False), (1, False), (0, False), (10, True)]:
        ours = [ALONE, NEXT_FRAME] if per_class and not is_skewed else [NEXT_FRAME]
        others = [CNN, SPREADING if per_class else K_MEANS] + ([] if is_skewed else [NO_MOTION, SHUFFLED])
        tables += [rows(per_class, ours, range(5), is_skewed), rows(per_class, others, SLOW_SEEDS, is_skewed)]
    return pd.concat([*tables, rows(ALL, [ALONE, *POOLS], SLOW_SEEDS)], ignore_index=True)


def on_harder_pictures(store: Store) -> dict[str, pd.DataFrame]:
    """Clothes with ten labels a class, and photographs with 400."""
    return {
        "Fashion-MNIST": few_labels(store, Unopened("fashion"), 10, [ALONE, NEXT_FRAME], range(3)),
        "CIFAR-10": few_labels(store, Unopened("cifar10"), 400, [ALONE, NEXT_FRAME], SLOW_SEEDS),
    }


def pretrained_groups(store: Store) -> pd.DataFrame:
    """The default on USPS with ten labels a class, for each way to group, each condition and ten paired seeds."""
    tables = []
    for condition, changes in recipes.CONDITIONS.items():
        arms = {name: {"grouping": grouping} | changes for name, grouping in recipes.GROUPED.items()}
        tables.append(htm_trials(store, Unopened("usps"), arms, range(10), per_class=10).assign(condition=condition))
    return pd.concat(tables, ignore_index=True)


def lead_of_time(rows: pd.DataFrame) -> pd.DataFrame:
    """For each condition, by how many points groups by time lead each control, with the 95% interval of the seeds."""
    percent = 100 * rows.pivot_table("accuracy", ["condition", "seed"], "method", sort=False)
    leads = percent.drop(columns="by time").rsub(percent["by time"], axis=0).groupby("condition", sort=False)
    reach = leads.sem() * t.ppf(0.975, rows.seed.nunique() - 1)
    return pd.DataFrame({"lead": leads.mean().stack(), "interval": reach.stack()})
