"""Time from still images: putting each class in an order in which it changes smoothly."""

import numpy as np

from htmlib.model.spatial import squared_distances
from htmlib.runtime.compiling import kernel

POPULATION = 24  # orders that the genetic search keeps at a time
DRAWS_PER_BIRTH = 8  # two rivals to be each parent, and two ends each for the crossover and the mutation
MAX_GENETIC = 4000  # images in a class; the genetic search keeps the distances of all pairs


@kernel
def _chain(pixels: np.ndarray, start: int) -> np.ndarray:
    """Order flat images from `start` by stepping to the nearest unused one, the earliest if several tie.

    Plain twin: `plain.nodes.greedy_order`.
    """
    order = np.arange(len(pixels))  # the chain so far, followed by the unused images
    nearest = start
    for step in range(len(pixels)):
        order[step], order[nearest] = order[nearest], order[step]
        last = pixels[order[step]]
        shortest = np.int32(np.iinfo(np.int32).max)
        for place in range(step + 1, len(pixels)):
            candidate = pixels[order[place]]
            distance = np.int32(0)  # squared; the casts stop numba from widening it to 64 bits, which is slower
            for pixel in range(len(last)):
                difference = np.int32(np.int32(last[pixel]) - np.int32(candidate[pixel]))
                distance = np.int32(distance + np.int32(difference * difference))
            if distance < shortest or (distance == shortest and order[place] < order[nearest]):
                shortest = distance
                nearest = place
    return order


def greedy_order(images: np.ndarray) -> np.ndarray:
    """Start at the image nearest the mean, then always step to the nearest one not yet used.

    >>> greedy_order(np.array([[0], [9], [4], [3]], np.uint8))
    array([2, 3, 0, 1])
    """
    pixels = np.ascontiguousarray(images.reshape(len(images), -1))
    distances_to_mean = ((pixels - pixels.mean(0)) ** 2).sum(1)
    return _chain(pixels, int(distances_to_mean.argmin()))


@kernel
def _tour_length(tour: np.ndarray, distances: np.ndarray) -> float:
    """The sum of the distances from each image to the next. Plain twin: `distances[tour[:-1], tour[1:]].sum()`."""
    length = np.float64(0)
    for step in range(len(tour) - 1):
        length += distances[tour[step], tour[step + 1]]
    return length


@kernel
def _tournament(lengths: np.ndarray, draw: float, rival_draw: float) -> int:
    """The shorter of the two tours that two draws from 0 to 1 pick. Plain twin: `plain.nodes.evolve`."""
    tour = int(draw * len(lengths))
    rival = int(rival_draw * len(lengths))
    return tour if lengths[tour] < lengths[rival] else rival


@kernel
def _stretch(count: int, draw: float, other_draw: float) -> tuple[int, int]:
    """The two of `count` places that two draws from 0 to 1 pick, in order. Plain twin: `plain.nodes.evolve`."""
    place = int(draw * count)
    other = int(other_draw * count)
    return (place, other) if place < other else (other, place)


@kernel
def _evolve(distances: np.ndarray, tours: np.ndarray, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Breed `tours` in place, a birth for each row of `draws`. Give the shortest, and the best length at each birth.

    A tour is an order of all the images. Plain twin: `plain.nodes.evolve`.
    """
    population, n_images = tours.shape
    lengths = np.empty(population)
    for tour in range(population):
        lengths[tour] = _tour_length(tours[tour], distances)
    child = np.empty(n_images, np.int64)
    is_inherited = np.empty(n_images, np.bool_)
    history = np.empty(len(draws))
    for birth in range(len(draws)):
        draw = draws[birth]
        mother = tours[_tournament(lengths, draw[0], draw[1])]
        father = tours[_tournament(lengths, draw[2], draw[3])]

        # Order crossover: a stretch of the mother stays in place, and the rest follow in the father's order.
        start, stop = _stretch(n_images, draw[4], draw[5])
        is_inherited[:] = False
        for place in range(start, stop):
            child[place] = mother[place]
            is_inherited[mother[place]] = True
        place = 0
        for image in father:
            if not is_inherited[image]:
                if place == start:
                    place = stop
                child[place] = image
                place += 1

        # Mutation: a stretch is reversed.
        first, last = _stretch(n_images, draw[6], draw[7])
        while first < last:
            child[first], child[last] = child[last], child[first]
            first += 1
            last -= 1

        # Selection: the child replaces the longest tour, if it is shorter.
        length = _tour_length(child, distances)
        longest = lengths.argmax()
        if length < lengths[longest]:
            for place in range(n_images):
                tours[longest, place] = child[place]
            lengths[longest] = length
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
    distances = np.sqrt(squared_distances(pixels, pixels), dtype=np.float32)
    return _evolve(distances, tours, rng.random((births, DRAWS_PER_BIRTH)))
