"""The first paper's permutation test of a training set against a test set (§4.3)."""

import numpy as np


def log_overlap(train: np.ndarray, test: np.ndarray) -> float:
    """The log share of the box around the test points that the box around the training points covers."""
    upper = np.minimum(train.max(0), test.max(0))
    lower = np.maximum(train.min(0), test.min(0))
    covered = (upper - lower) / np.ptp(test, axis=0)  # of each side
    return np.log(covered).sum()


def shuffled_overlaps(points: np.ndarray, n_test: int, shuffles: int, rng: np.random.Generator) -> np.ndarray:
    """The log overlaps of random splits of the points, each with `n_test` in its test set."""
    overlaps = []
    for _ in range(shuffles):
        shuffled = rng.permutation(points)
        overlaps.append(log_overlap(train=shuffled[n_test:], test=shuffled[:n_test]))
    return np.array(overlaps)
