"""Do a training set and a test set come from one distribution? The permutation test of Štolc & Bajla, §4.3."""

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.decomposition import PCA

from htmlib.data.dataset import Dataset, Split
from htmlib.runtime.compiling import kernel
from htmlib.runtime.threads import thread_map
from htmlib.study.store import Store, one_by_one

VARIANCE = 0.99  # kept by the principal components


@kernel
def _log_overlap(ranked: np.ndarray, values: np.ndarray, in_test: np.ndarray) -> float:
    """Along each sorted axis, the extreme point is in one set and the other's extreme lies a few steps in.

    Plain twin: `plain.audit.log_overlap`.
    """
    total, last = 0.0, ranked.shape[1] - 1
    for axis in range(len(ranked)):
        low, high = 0, last
        first_in_test, last_in_test = in_test[ranked[axis, 0]], in_test[ranked[axis, last]]
        while in_test[ranked[axis, low]] == first_in_test:
            low += 1
        while in_test[ranked[axis, high]] == last_in_test:
            high -= 1
        common = max(values[axis, high] - values[axis, low], 0.0)
        whole = values[axis, last if last_in_test else high] - values[axis, 0 if first_in_test else low]
        if whole > 0:
            total += np.log(common / whole)
    return total


@kernel
def _shuffled(ranked: np.ndarray, values: np.ndarray, n_test: int, draws: np.ndarray) -> np.ndarray:
    """Plain twin: `plain.audit.shuffled_overlaps`."""
    count = ranked.shape[1]
    order, in_test, found = np.arange(count), np.zeros(count, np.bool_), np.empty(len(draws))
    for trial in range(len(draws)):
        in_test[:] = False
        for i in range(n_test):
            j = i + int(draws[trial, i] * (count - i))
            order[i], order[j] = order[j], order[i]
            in_test[order[i]] = True
        found[trial] = _log_overlap(ranked, values, in_test)
    return found


def overlaps(train: np.ndarray, test: np.ndarray, shuffles: int, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """The log share of the test set's box that the training set's box covers: as given, and when reshuffled."""
    pixels = np.concatenate([train, test]).reshape(len(train) + len(test), -1).astype(float)
    points = (
        PCA(VARIANCE, svd_solver="covariance_eigh").fit_transform(pixels).T if np.ptp(pixels, 0).any() else pixels.T
    )
    ranked, values = np.ascontiguousarray(points.argsort(1)), np.ascontiguousarray(np.sort(points, 1))
    observed = _log_overlap(ranked, values, np.arange(len(pixels)) >= len(train))
    return observed, _shuffled(ranked, values, len(test), rng.random((shuffles, len(test))))


def permutation_test(data: Dataset, shuffles: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """For each class in both sets, the share of shuffles that overlap no more than the real split does."""
    labels = np.intersect1d(data.train.labels, data.test.labels)

    def test(index: int) -> dict:
        train, test = (split.images[split.labels == labels[index]] for split in (data.train, data.test))
        observed, shuffled = overlaps(train, test, shuffles, np.random.default_rng([seed, index]))
        hits = int((shuffled <= observed).sum())
        low, high = binomtest(hits, shuffles).proportion_ci()
        sizes = {"label": str(labels[index]), "train": len(train), "test": len(test)}
        return sizes | {"p": hits / shuffles, "low": low, "high": high}

    return pd.DataFrame(thread_map(test, range(len(labels)), -1))


def audit(store: Store, data: Dataset, shuffles: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """`permutation_test`, through the store."""
    run = one_by_one(lambda **job: permutation_test(data, **job).round(6).to_dict("records"))
    return store.rows("audit", data.digest(), [{"shuffles": shuffles, "seed": seed}], run)


def control(store: Store, data: Dataset, splits: int = 20, shuffles: int = 500) -> pd.DataFrame:
    """The test on truly random splits, whose p-values should be uniform."""

    def run(shuffles: int, seed: int) -> list[dict]:
        return permutation_test(random_split(data, seed), shuffles, seed)[["label", "p"]].to_dict("records")

    jobs = [{"shuffles": shuffles, "seed": seed} for seed in range(splits)]
    return store.rows("audit-control", data.digest(), jobs, one_by_one(run))


def random_split(data: Dataset, seed: int) -> Dataset:
    """The same images, dealt at random into sets of the same sizes, class by class."""
    rng = np.random.default_rng(seed)
    images = np.concatenate([data.train.images, data.test.images])
    labels = np.concatenate([data.train.labels, data.test.labels])
    for label in np.unique(labels):
        images[labels == label] = rng.permutation(images[labels == label])
    train, test = np.split(images, [len(data.train)])
    return Dataset(f"{data.name}-reshuffled", Split(train, data.train.labels), Split(test, data.test.labels))
