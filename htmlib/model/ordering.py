"""Time from still images: putting each class in an order in which it changes smoothly."""

import numpy as np

from htmlib.model.spatial import squared_distances
from htmlib.runtime.compiling import kernel

POPULATION = 24
MAX_GENETIC = 4000  # images in a class; the genetic search keeps the distances of all pairs


@kernel
def _chain(pixels: np.ndarray, start: int) -> np.ndarray:
    """Plain twin: `plain.nodes.greedy_order`."""
    left = np.arange(len(pixels))
    chosen = start
    for step in range(len(pixels)):
        left[step], left[chosen] = left[chosen], left[step]
        last, best = pixels[left[step]], np.int32(2**31 - 1)
        for k in range(step + 1, len(pixels)):
            other, distance = pixels[left[k]], np.int32(0)
            for i in range(len(last)):
                difference = np.int32(np.int32(last[i]) - np.int32(other[i]))
                distance = np.int32(distance + np.int32(difference * difference))
            if distance < best or (distance == best and left[k] < left[chosen]):
                best, chosen = distance, k
    return left


def greedy_order(images: np.ndarray) -> np.ndarray:
    """Start at the image nearest the mean, then always step to the nearest one not yet used.

    >>> greedy_order(np.array([[0], [9], [4], [3]], np.uint8))
    array([2, 3, 0, 1])
    """
    pixels = np.ascontiguousarray(images.reshape(len(images), -1))
    return _chain(pixels, int(((pixels - pixels.mean(0)) ** 2).sum(1).argmin()))


@kernel
def _evolve(distances: np.ndarray, tours: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Plain twin: `plain.nodes.evolve`."""
    size, n = tours.shape
    lengths = np.zeros(size)
    for k in range(size):
        for i in range(n - 1):
            lengths[k] += distances[tours[k, i], tours[k, i + 1]]
    child, taken, history = np.empty(n, np.int64), np.empty(n, np.bool_), np.empty(len(draws))
    for birth in range(len(draws)):
        a, b, c, d = (draws[birth, :4] * size).astype(np.int64)
        mother, father = tours[a if lengths[a] < lengths[b] else b], tours[c if lengths[c] < lengths[d] else d]
        a, b, c, d = (draws[birth, 4:] * n).astype(np.int64)
        taken[:] = False
        for i in range(min(a, b), max(a, b)):  # order crossover: a stretch of the mother stays in place
            child[i], taken[mother[i]] = mother[i], True
        at = 0
        for image in father:
            if not taken[image]:
                at = max(a, b) if at == min(a, b) else at
                child[at] = image
                at += 1
        c, d = min(c, d), max(c, d)
        for i in range((d - c + 1) // 2):  # mutation: a stretch is reversed
            child[c + i], child[d - i] = child[d - i], child[c + i]
        length = 0.0
        for i in range(n - 1):
            length += distances[child[i], child[i + 1]]
        worst = lengths.argmax()
        if length < lengths[worst]:
            for i in range(n):
                tours[worst, i] = child[i]
            lengths[worst] = length
        history[birth] = lengths.min()
    return tours[lengths.argmin()], history


def genetic_order(
    images: np.ndarray, rng: np.random.Generator, start: np.ndarray | None = None, births: int = 50_000
) -> tuple[np.ndarray, np.ndarray]:
    """Evolve a short order, from `start` or from random ones. Also gives the best length after each birth."""
    if len(images) > MAX_GENETIC:
        raise ValueError(f"Genetic ordering takes at most {MAX_GENETIC} images a class; got {len(images)}.")
    pixels = images.reshape(len(images), -1)
    tours = np.array([rng.permutation(len(images)) if start is None else start for _ in range(POPULATION)])
    return _evolve(np.sqrt(squared_distances(pixels, pixels), dtype=np.float32), tours, rng.random((births, 8)))
