"""Counting which coincidences follow one another in a movie."""

import numpy as np
from scipy.sparse import csr_array

from htmlib.runtime.compiling import kernel


@kernel
def _count(winners: np.ndarray, order: np.ndarray, bounds: np.ndarray, count: int, memory: int) -> tuple:
    """Plain twin: `plain.nodes.transitions`."""
    room = min(2 * memory * len(winners), count * count) + 1
    columns, values = np.empty(room, np.int32), np.empty(room, np.float64)
    starts = np.zeros(count + 1, np.int64)
    row = np.zeros(count, np.int64)
    end = at = 0
    for coincidence in range(count):
        while at < len(order) and winners[order[at]] == coincidence:
            now = order[at]
            at += 1
            for then in range(max(bounds[0, now], now - memory), min(bounds[1, now], now + memory + 1)):
                if then != now:
                    other = np.uintp(winners[np.uintp(then)])
                    columns[np.uintp(end)] = other
                    end += row[other] == 0
                    row[other] += memory + 1 - abs(then - now)
        for k in range(starts[coincidence], end):
            values[k] = row[columns[k]]
            row[columns[k]] = 0
        starts[coincidence + 1] = end
    return values[:end], columns[:end], starts


def _sweep_bounds(length: int, sweeps: np.ndarray | None) -> np.ndarray:
    """For each frame, where its sweep starts and stops."""
    edges = np.r_[0, [] if sweeps is None else np.flatnonzero(np.diff(sweeps)) + 1, length].astype(np.int64)
    return np.repeat([edges[:-1], edges[1:]], np.diff(edges), axis=1)


def count_transitions(winners: np.ndarray, count: int, memory: int, sweeps: np.ndarray | None = None) -> csr_array:
    """The symmetric transition counts T + Tᵀ of `count` coincidences.

    Winners t frames apart add `memory - t + 1` to T, unless `sweeps` numbers their frames differently.

    >>> count_transitions(np.array([0, 1, 2]), 3, memory=2).toarray()
    array([[0., 2., 1.],
           [2., 0., 2.],
           [1., 2., 0.]])
    """
    order, bounds = np.argsort(winners), _sweep_bounds(len(winners), sweeps)
    return csr_array(_count(np.asarray(winners, np.int32), order, bounds, count, memory), (count, count))


def count_arrivals(winners: np.ndarray, count: int, memory: int, sweeps: np.ndarray | None = None) -> np.ndarray:
    """Each coincidence's incoming transitions: the column sums of T."""
    past = np.minimum(np.arange(len(winners)) - _sweep_bounds(len(winners), sweeps)[0], memory)
    return np.bincount(winners, past * (2 * memory + 1 - past) / 2, count)
