"""Spatial pooling: distances between patches, and the patches that a node keeps as coincidences."""

import math

import numpy as np

from htmlib.runtime.compiling import kernel
from htmlib.runtime.threads import blocks

BLOCK = 192  # patches compared at a time: their distances to a node's coincidences stay in cache
EXACT_WIDTH = 256  # pixels up to which every partial sum below is an integer under 2**24


@kernel
def _number_rows(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Plain twin: `dict.fromkeys(map(tuple, data))`."""
    size = 1 << int(np.log2(len(data) + 1) + 2)
    table = np.full(size, -1, np.int32)
    first = np.empty(len(data), np.int32)
    number = np.empty(len(data), np.int32)
    count = 0
    for i in range(len(data)):
        code = 0
        for word in data[i]:
            code = (code ^ word ^ (code >> 32)) * 0x2545F4914F6CDD1D
        slot = (code >> 32) & (size - 1)
        while table[slot] >= 0:
            differences = 0
            for k in range(data.shape[1]):
                differences |= data[first[table[slot]], k] ^ data[i, k]
            if differences == 0:
                break
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot], first[count] = count, i
            count += 1
        number[i] = table[slot]
    return first[:count], number


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in order of first appearance, and each row's place among them."""
    width = rows.shape[1] * rows.itemsize
    words = np.zeros((len(rows), math.ceil(width / 8)), np.int64)
    words.view(rows.dtype)[:, : rows.shape[1]] = rows
    first, number = _number_rows(words)
    return rows[first], number


@kernel(fastmath=True)
def _lift(pixels: np.ndarray, field: np.ndarray, scale: int, lifted: np.ndarray) -> None:
    """Plain twin: `plain.nodes.distance`."""
    width = len(field)
    for i in range(len(pixels)):
        norm = lifted.dtype.type(0)
        for k in range(width):
            centred = lifted.dtype.type(pixels[i, np.uintp(field[k])]) - lifted.dtype.type(128)
            lifted[i, k] = centred * lifted.dtype.type(scale)
            norm += centred * centred
        lifted[i, width] = norm if scale == 1 else 1
        lifted[i, width + 1] = 1 if scale == 1 else norm


def lift(pixels: np.ndarray, field: np.ndarray | None = None, *, stored: bool = False) -> np.ndarray:
    """Extend patches so that `lift(c, stored=True) @ lift(x).T` holds their squared distances.

    A patch x becomes (x, ‖x‖², 1) and a stored patch c becomes (-2c, 1, ‖c‖²). For integer pixels the
    product is exact, so BLAS gives the same bits on any machine. `field` picks columns of `pixels`.
    """
    field = np.arange(pixels.shape[1]) if field is None else field
    wide = len(field) > EXACT_WIDTH or pixels.dtype == np.float64
    lifted = np.empty((len(pixels), len(field) + 2), np.float64 if wide else np.float32)
    _lift(np.ascontiguousarray(pixels), field, -2 if stored else 1, lifted)
    return lifted


def probe(coincidences: np.ndarray) -> np.ndarray:
    """The matrix that takes lifted patches to minus their squared distances from the coincidences."""
    return -lift(coincidences, stored=True)


def squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Squared Euclidean distances, a row for each of `these` and a column for each of `those`."""
    return lift(these, stored=True) @ lift(those).T


@kernel
def _keep_apart(distances: np.ndarray, limit: float) -> np.ndarray:
    """Plain twin: `plain.nodes.pool`."""
    kept = np.ones(len(distances), np.bool_)
    for i in range(len(distances)):
        if kept[i]:
            for j in range(i + 1, len(distances)):
                kept[j] &= distances[i, j] > limit
    return kept


def pool(patches: np.ndarray, max_dist: float) -> np.ndarray:
    """Keep, in order, each patch that is more than `max_dist` from all those kept before it.

    >>> pool(np.array([[0], [5], [9], [12]], np.uint8), max_dist=5).ravel()
    array([0, 9], dtype=uint8)
    """
    seen, limit = lift(patches), np.float64(max_dist) ** 2
    stored = np.empty_like(seen)
    kept = np.empty(len(patches), np.intp)
    count = 0
    for block in blocks(len(patches), BLOCK):
        new = block.start + np.flatnonzero((stored[:count] @ seen[block].T).min(0, initial=np.inf) > limit)
        candidates = lift(patches[new], stored=True)
        apart = _keep_apart(candidates @ seen[new].T, limit)
        added = slice(count, count + int(apart.sum()))
        stored[added], kept[added], count = candidates[apart], new[apart], added.stop
    return patches[kept[:count]]


def nearest(patches: np.ndarray, coincidences: np.ndarray) -> np.ndarray:
    """The winner for each patch: its nearest coincidence, the earliest if several tie."""
    rows, number = distinct_rows(np.concatenate([coincidences, patches]))
    own = np.unique(number[: len(coincidences)], return_index=True)[1]  # a stored patch needs no search
    seen, stored = lift(rows[len(own) :]), lift(coincidences, stored=True).T
    found = [(seen[block] @ stored).argmin(1) for block in blocks(len(seen), BLOCK)]
    return np.concatenate([own, *found], dtype=np.int32)[number[len(coincidences) :]]


def quantise(patches: np.ndarray, max_dist: float) -> tuple[np.ndarray, np.ndarray]:
    """A node's coincidences, and the winner of each frame once they are final."""
    distinct, number = distinct_rows(patches)
    coincidences = pool(distinct, max_dist)
    return coincidences, nearest(distinct, coincidences)[number]
