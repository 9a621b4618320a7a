"""The first paper's permutation test of a training set against a test set (§4.3)."""

import numpy as np


def log_overlap(train: np.ndarray, test: np.ndarray) -> float:
    """The log share of the box around the test points that the box around the training points covers."""
    upper = np.minimum(train.max(0), test.max(0))
    lower = np.maximum(train.min(0), test.min(0))
    return np.log((upper - lower) / np.ptp(test, axis=0)).sum()


def shuffled_overlaps(points: np.ndarray, n_test: int, shuffles: int, rng: np.random.Generator) -> np.ndarray:
    """The overlaps of random splits."""
    dealt = (rng.permutation(points) for _ in range(shuffles))
    return np.array([log_overlap(deal[n_test:], deal[:n_test]) for deal in dealt])
