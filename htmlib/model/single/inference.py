"""Inference in the single-level network: each node's beliefs, and the top node's scores."""

import numpy as np
from scipy.sparse import coo_array

from htmlib.model.kernels import gather_sum, group_max, spread
from htmlib.model.network import Node
from htmlib.model.spatial import distinct_rows, lift
from htmlib.runtime.compiling import kernel


def gaussian(closeness: np.ndarray, sigma: float, log: bool = False) -> np.ndarray:
    """Beliefs from minus squared distances. Double precision inside keeps them monotone and portable."""
    exponent = np.divide(closeness, sigma**2, dtype=np.float64)
    return (exponent if log else np.exp(exponent, out=exponent)).astype(np.float32)


def closeness(pixels: np.ndarray, field: np.ndarray, probed: np.ndarray) -> np.ndarray:
    """Minus the squared distance of each coincidence (row) from each flat image's patch (column)."""
    return probed @ lift(pixels, field).T


def sum_pool(close: np.ndarray, table: coo_array, sigma: float) -> np.ndarray:
    """sumProp, given as the closeness whose Gaussian is the weighted sum of the members' beliefs."""
    best = group_max(close, table.col, table.shape[1])
    sums = spread(table.row, table.col, table.data, gaussian(close - best[table.col], sigma), len(best))
    return best + np.float32(sigma**2) * np.log(np.maximum(sums, np.finfo(np.float32).tiny))


def pool_groups(close: np.ndarray, node: Node, sigma: float, pooling: str) -> np.ndarray:
    """Each group's closeness under maxProp ("max") or sumProp ("sum")."""
    table: coo_array = node.table
    return group_max(close, table.col, node.n_groups) if pooling == "max" else sum_pool(close, table, sigma)


def learn_top(winning_groups: np.ndarray, classes: np.ndarray) -> Node:
    """The top node: each distinct tuple of winning groups (frames, nodes), with its count in each class."""
    tuples, number = distinct_rows(winning_groups)
    counts = coo_array((np.ones(len(number), np.float32), (number, classes.astype(np.int32))))
    return Node(np.arange(tuples.shape[1])[None], tuples, counts.tocsr().tocoo())


@kernel
def _best_tuples(scores: np.ndarray, tuples: np.ndarray, classes: np.ndarray, counts: np.ndarray, n: int) -> tuple:
    """Plain twin: `plain.single.class_scores`."""
    best = np.full((n, scores.shape[1]), -np.inf, np.float32)
    seen = np.zeros((n, scores.shape[1]), np.float32)
    for k in range(len(tuples)):
        row, label, count = np.uintp(tuples[k]), np.uintp(classes[k]), counts[k]
        for lane in range(scores.shape[1]):
            score, so_far, times = scores[row, lane], best[label, lane], seen[label, lane]
            seen[label, lane] = count if (score > so_far) | ((score == so_far) & (count > times)) else times
            best[label, lane] = score if score > so_far else so_far
    return best, seen


def class_scores(message: np.ndarray, taps: np.ndarray, counts: coo_array) -> np.ndarray:
    """For each image and class, the best sum of the message rows that one of the class's tuples selects.

    A tie goes to the class that saw its tuple more often, by a bonus below float32's resolution.
    """
    best, seen = _best_tuples(gather_sum(taps, message), counts.row, counts.col, counts.data, counts.shape[1])
    return (best + np.spacing(np.abs(best)) * (0.25 - 0.25 / (1 + seen.astype(float)))).T
