"""Counting which coincidences follow one another in a movie."""

import numpy as np
from scipy.sparse import csr_array

from htmlib.runtime.compiling import kernel


@kernel
def _count(
    winners: np.ndarray,
    by_winner: np.ndarray,
    sweep_starts: np.ndarray,
    sweep_stops: np.ndarray,
    count: int,
    memory: int,
) -> tuple:
    """The values, columns and row starts of T + Tᵀ as a CSR matrix, built a row at a time.

    `by_winner` lists the frames in the order of their winners. Plain twin: `plain.nodes.transitions`.
    """
    most_entries = min(2 * memory * len(winners), count * count)
    columns = np.empty(most_entries + 1, np.int32)  # with room for a last write that is not kept
    values = np.empty(most_entries, np.float64)
    row_starts = np.zeros(count + 1, np.int64)
    row = np.zeros(count, np.int64)
    n_entries = 0
    place = 0
    for coincidence in range(count):
        while place < len(by_winner) and winners[by_winner[place]] == coincidence:
            now = by_winner[place]
            place += 1
            start = max(sweep_starts[now], now - memory)
            stop = min(sweep_stops[now], now + memory + 1)
            for then in range(start, stop):
                if then != now:
                    other = np.uintp(winners[np.uintp(then)])
                    columns[np.uintp(n_entries)] = other  # kept only if new: always writing is faster than a branch
                    if row[other] == 0:
                        n_entries += 1
                    row[other] += memory + 1 - abs(then - now)
        for entry in range(row_starts[coincidence], n_entries):
            values[entry] = row[columns[entry]]
            row[columns[entry]] = 0
        row_starts[coincidence + 1] = n_entries
    return values[:n_entries], columns[:n_entries], row_starts


def _sweep_bounds(length: int, sweeps: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """For each of `length` frames, where its sweep starts and where it stops. With no `sweeps`, all are in one."""
    if sweeps is None:
        sweeps = np.zeros(length, np.int8)
    changes = np.flatnonzero(np.diff(sweeps)) + 1
    edges = np.r_[0, changes, length].astype(np.int64)
    lengths = np.diff(edges)
    return np.repeat(edges[:-1], lengths), np.repeat(edges[1:], lengths)


def count_transitions(winners: np.ndarray, count: int, memory: int, sweeps: np.ndarray | None = None) -> csr_array:
    """The symmetric transition counts T + Tᵀ of `count` coincidences.

    Winners t frames apart add `memory - t + 1` to T, unless `sweeps` numbers their frames differently.

    >>> count_transitions(np.array([0, 1, 2]), 3, memory=2).toarray()
    array([[0., 2., 1.],
           [2., 0., 2.],
           [1., 2., 0.]])
    """
    by_winner = np.argsort(winners)
    sweep_starts, sweep_stops = _sweep_bounds(len(winners), sweeps)
    entries = _count(np.asarray(winners, np.int32), by_winner, sweep_starts, sweep_stops, count, memory)
    return csr_array(entries, (count, count))


def count_arrivals(winners: np.ndarray, count: int, memory: int, sweeps: np.ndarray | None = None) -> np.ndarray:
    """Each coincidence's incoming transitions: the column sums of the T that `count_transitions` describes."""
    sweep_starts, _ = _sweep_bounds(len(winners), sweeps)
    remembered = np.minimum(np.arange(len(winners)) - sweep_starts, memory)  # the earlier frames that count
    arrivals = remembered * (2 * memory + 1 - remembered) / 2  # memory + (memory - 1) + …, a term for each
    return np.bincount(winners, weights=arrivals, minlength=count)
