"""Spatial pooling: distances between patches, and the patches that a node keeps as coincidences."""

import math

import numpy as np

from htmlib.runtime.compiling import kernel
from htmlib.runtime.threads import blocks

BLOCK = 192  # patches compared at a time: their distances to a node's coincidences stay in cache
EXACT_WIDTH = 256  # pixels up to which every partial sum below is an integer under 2**24
MID_GREY = 128  # subtracted from every pixel, which keeps those sums small and changes no distance
HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # large and odd, so that a product mixes low bits into high ones


@kernel
def _number_rows(rows: np.ndarray, multiplier: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct row of 64-bit words first appears, and each row's number among the distinct ones.

    It keeps a hash table, and tries the next slot while one is taken. Plain twin: `dict.fromkeys(map(tuple, rows))`.
    """
    n_slots = 1 << int(np.log2(len(rows) + 1) + 2)  # a power of two, so that `& last_slot` wraps around
    last_slot = n_slots - 1
    empty = -1
    table = np.full(n_slots, empty, np.int32)
    firsts = np.empty(len(rows), np.int32)
    numbers = np.empty(len(rows), np.int32)
    n_distinct = 0
    for row in range(len(rows)):
        code = 0
        for word in rows[row]:
            mixed = code ^ word ^ (code >> 32)
            code = np.multiply(mixed, multiplier)  # meant to overflow, of which `*` warns when not compiled
        slot = (code >> 32) & last_slot
        while table[slot] != empty:
            occupant = firsts[table[slot]]
            differing_bits = 0
            for column in range(rows.shape[1]):
                differing_bits |= rows[occupant, column] ^ rows[row, column]
            if differing_bits == 0:
                break
            slot = (slot + 1) & last_slot
        if table[slot] == empty:
            table[slot] = n_distinct
            firsts[n_distinct] = row
            n_distinct += 1
        numbers[row] = table[slot]
    return firsts[:n_distinct], numbers


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in order of first appearance, and each row's place among them."""
    n_bytes = rows.shape[1] * rows.itemsize
    words = np.zeros((len(rows), math.ceil(n_bytes / 8)), np.int64)  # to compare eight bytes at a time
    words.view(rows.dtype)[:, : rows.shape[1]] = rows
    firsts, numbers = _number_rows(words, HASH_MULTIPLIER)
    return rows[firsts], numbers


@kernel(fastmath=True)
def _lift(pixels: np.ndarray, field: np.ndarray, centre: int, stored: bool, lifted: np.ndarray) -> None:
    """Fill `lifted` with (x, ‖x‖², 1), or (-2x, 1, ‖x‖²) if `stored`, where x is each image's `field` less `centre`.

    Plain twin: `plain.nodes.distance`.
    """
    real = lifted.dtype.type
    factor = real(-2 if stored else 1)
    width = len(field)
    for image in range(len(pixels)):
        squared_norm = real(0)
        for column in range(width):
            centred = real(pixels[image, np.uintp(field[column])]) - real(centre)
            lifted[image, column] = centred * factor
            squared_norm += centred * centred
        lifted[image, width] = 1 if stored else squared_norm
        lifted[image, width + 1] = squared_norm if stored else 1


def lift(pixels: np.ndarray, field: np.ndarray | None = None, *, stored: bool = False) -> np.ndarray:
    """Extend patches so that `lift(c, stored=True) @ lift(x).T` holds their squared distances.

    A patch x becomes (x, ‖x‖², 1) and a stored patch c becomes (-2c, 1, ‖c‖²). For integer pixels the
    product is exact, so BLAS gives the same bits on any machine. `field` picks columns of `pixels`.
    """
    field = np.arange(pixels.shape[1]) if field is None else field
    needs_double = len(field) > EXACT_WIDTH or pixels.dtype == np.float64
    lifted = np.empty((len(pixels), len(field) + 2), np.float64 if needs_double else np.float32)
    _lift(np.ascontiguousarray(pixels), field, MID_GREY, stored, lifted)
    return lifted


def probe(coincidences: np.ndarray) -> np.ndarray:
    """The matrix that takes lifted patches to minus their squared distances from the coincidences."""
    return -lift(coincidences, stored=True)


def squared_distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    """Squared Euclidean distances, a row for each of `these` and a column for each of `those`."""
    return lift(these, stored=True) @ lift(those).T


@kernel
def _keep_apart(distances: np.ndarray, limit: float) -> np.ndarray:
    """Which patches are farther than `limit` from every earlier one that is kept. Plain twin: `plain.nodes.pool`."""
    is_kept = np.ones(len(distances), np.bool_)
    for patch in range(len(distances)):
        if is_kept[patch]:
            for later in range(patch + 1, len(distances)):
                is_kept[later] &= distances[patch, later] > limit
    return is_kept


def pool(patches: np.ndarray, max_dist: float) -> np.ndarray:
    """Keep, in order, each patch that is more than `max_dist` from all those kept before it.

    >>> pool(np.array([[0], [5], [9], [12]], np.uint8), max_dist=5).ravel()
    array([0, 9], dtype=uint8)
    """
    limit = np.float64(max_dist) ** 2
    seen = lift(patches)
    stored = np.empty_like(seen)
    kept = np.empty(len(patches), np.intp)
    count = 0
    for block in blocks(len(patches), BLOCK):
        # A patch must be far from those that earlier blocks kept, and then from those that its own block keeps.
        to_nearest = (stored[:count] @ seen[block].T).min(0, initial=np.inf)
        novel = block.start + np.flatnonzero(to_nearest > limit)
        candidates = lift(patches[novel], stored=True)
        is_apart = _keep_apart(candidates @ seen[novel].T, limit)
        added = slice(count, count + int(np.count_nonzero(is_apart)))
        stored[added] = candidates[is_apart]
        kept[added] = novel[is_apart]
        count = added.stop
    return patches[kept[:count]]


def nearest(patches: np.ndarray, coincidences: np.ndarray) -> np.ndarray:
    """The winner for each patch: its nearest coincidence, the earliest if several tie."""
    # Each distinct patch is searched for once, and one that equals a coincidence needs no search.
    distinct, numbers = distinct_rows(np.concatenate([coincidences, patches]))
    coincidence_numbers = numbers[: len(coincidences)]
    patch_numbers = numbers[len(coincidences) :]
    _, exact = np.unique(coincidence_numbers, return_index=True)
    seen = lift(distinct[len(exact) :])
    stored = lift(coincidences, stored=True)
    searched = [(seen[block] @ stored.T).argmin(1) for block in blocks(len(seen), BLOCK)]
    winners = np.concatenate([exact, *searched], dtype=np.int32)
    return winners[patch_numbers]


def quantise(patches: np.ndarray, max_dist: float) -> tuple[np.ndarray, np.ndarray]:
    """A node's coincidences, and the winner of each frame once they are final."""
    distinct, numbers = distinct_rows(patches)
    coincidences = pool(distinct, max_dist)
    return coincidences, nearest(distinct, coincidences)[numbers]
