"""Inference in the single-level network: each node's beliefs, and the top node's scores.

Closeness is minus a squared distance. A belief rises with it, so most steps can do without the Gaussian.
"""

import numpy as np
from scipy.sparse import coo_array

from htmlib.model.kernels import gather_sum, group_max, spread
from htmlib.model.network import Node
from htmlib.model.spatial import distinct_rows, lift
from htmlib.runtime.compiling import kernel

TIE_BONUS = 0.25  # at most, as a share of the gap between a score and the next float32


def gaussian(closeness: np.ndarray, sigma: float, log: bool = False) -> np.ndarray:
    """Beliefs, or their logs, from minus squared distances. Double precision keeps them monotone and portable."""
    exponent = np.divide(closeness, sigma**2, dtype=np.float64)
    beliefs = exponent if log else np.exp(exponent, out=exponent)
    return beliefs.astype(np.float32)


def closeness(pixels: np.ndarray, field: np.ndarray, probed: np.ndarray) -> np.ndarray:
    """Minus the squared distance of each coincidence (row) from each flat image's patch (column)."""
    return probed @ lift(pixels, field).T


def sum_pool(close: np.ndarray, table: coo_array, sigma: float) -> np.ndarray:
    """sumProp, given as the closeness whose Gaussian is the weighted sum of the members' beliefs."""
    members = table.row
    groups = table.col
    best = group_max(close, groups, table.shape[1])
    relative_beliefs = gaussian(close - best[groups], sigma)  # to the group's best, so that not all underflow
    sums = spread(members, groups, table.data, relative_beliefs, len(best))
    log_sums = np.log(np.maximum(sums, np.finfo(np.float32).tiny))
    return best + np.float32(sigma**2) * log_sums


def pool_groups(close: np.ndarray, node: Node, sigma: float, pooling: str) -> np.ndarray:
    """Each group's closeness under maxProp ("max") or sumProp ("sum")."""
    table: coo_array = node.table
    if pooling == "max":
        return group_max(close, table.col, node.n_groups)
    return sum_pool(close, table, sigma)


def learn_top(winning_groups: np.ndarray, classes: np.ndarray) -> Node:
    """The top node: each distinct tuple of winning groups (frames, nodes), with its count in each class."""
    tuples, numbers = distinct_rows(winning_groups)
    sightings = coo_array((np.ones(len(numbers), np.float32), (numbers, classes.astype(np.int32))))
    counts = sightings.tocsr().tocoo()  # the conversion adds up repeated entries
    children = np.arange(tuples.shape[1])
    return Node(children[None], tuples, counts)


@kernel
def _best_tuples(
    scores: np.ndarray, tuples: np.ndarray, classes: np.ndarray, counts: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each class and image, the best score among the class's tuples, and how often the class saw that tuple.

    `tuples`, `classes` and `counts` are the entries of the top node's table. Plain twin: `plain.single.class_scores`.
    """
    n_images = scores.shape[1]
    best_scores = np.full((n_classes, n_images), -np.inf, np.float32)
    best_counts = np.zeros((n_classes, n_images), np.float32)
    for entry in range(len(tuples)):
        row = np.uintp(tuples[entry])
        label = np.uintp(classes[entry])
        count = counts[entry]
        for image in range(n_images):  # with no `if` statement, `and` or `or`, so that it vectorises
            score = scores[row, image]
            best_score = best_scores[label, image]
            best_count = best_counts[label, image]
            is_higher = score > best_score
            wins_tie = (score == best_score) & (count > best_count)
            best_counts[label, image] = count if is_higher | wins_tie else best_count
            best_scores[label, image] = score if is_higher else best_score
    return best_scores, best_counts


def class_scores(message: np.ndarray, taps: np.ndarray, counts: coo_array) -> np.ndarray:
    """For each image and class, the best sum of the message rows that one of the class's tuples selects.

    A tie goes to the class that saw its tuple more often, by a bonus below float32's resolution.
    """
    tuple_scores = gather_sum(taps, message)
    best_scores, best_counts = _best_tuples(tuple_scores, counts.row, counts.col, counts.data, counts.shape[1])
    resolution = np.spacing(np.abs(best_scores))
    bonus = TIE_BONUS - TIE_BONUS / (1 + best_counts.astype(float))
    return (best_scores + resolution * bonus).T
