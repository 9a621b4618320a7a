"""What a node does before it groups: putting images in order, storing patches, and counting what follows what."""

import numpy as np


def distance(a: np.ndarray, b: np.ndarray) -> float:
    """The Euclidean distance between two patches."""
    return np.sqrt(np.sum((np.asarray(a, float) - b) ** 2))


def greedy_order(images: np.ndarray) -> list[int]:
    """Start at the image nearest the mean, then always step to the nearest one not yet used."""
    unused = list(range(len(images)))
    order = []
    last = images.mean(0)
    while unused:
        nearest = np.argmin([distance(images[index], last) for index in unused])
        order.append(unused.pop(nearest))
        last = images[order[-1]]
    return order


def evolve(distances: np.ndarray, tours: np.ndarray, draws: np.ndarray) -> list[int]:
    """The shortest order that a population of `tours` breeds. Each row of `draws` holds a birth's random numbers."""

    def length(tour: list[int]) -> float:
        return distances[tour[:-1], tour[1:]].sum()

    def tournament(two_draws: np.ndarray) -> list[int]:
        tour, rival = (population[int(draw * len(population))] for draw in two_draws)
        return tour if length(tour) < length(rival) else rival

    def stretch(two_draws: np.ndarray) -> list[int]:
        return sorted(int(draw * len(distances)) for draw in two_draws)

    population = tours.tolist()
    for birth in draws:
        mother = tournament(birth[0:2])
        father = tournament(birth[2:4])

        # Order crossover: a stretch of the mother stays in place, and the rest follow in the father's order.
        start, stop = stretch(birth[4:6])
        inherited = mother[start:stop]
        rest = [image for image in father if image not in inherited]
        child = rest[:start] + inherited + rest[start:]

        # Mutation: a stretch is reversed.
        first, last = stretch(birth[6:8])
        child[first : last + 1] = reversed(child[first : last + 1])

        # Selection: the child replaces the longest tour, if it is shorter.
        longest = max(population, key=length)
        if length(child) < length(longest):
            population[population.index(longest)] = child
    return min(population, key=length)


def pool(patches: np.ndarray, max_dist: float) -> np.ndarray:
    """The coincidences: each patch that is farther than `max_dist` from all those kept before it."""
    kept: list[np.ndarray] = []
    for patch in patches:
        squared_distances = (np.sum((patch.astype(float) - stored) ** 2) for stored in kept)
        if all(squared > max_dist**2 for squared in squared_distances):
            kept.append(patch)
    return np.array(kept)


def count_boxes(patches: np.ndarray, scales: np.ndarray) -> list[int]:
    """How many coincidences each maxDist leaves."""
    return [len(pool(patches, scale)) for scale in scales]


def sigma(patches: np.ndarray, coincidences: np.ndarray) -> float:
    """The width that gives the typical coincidence a median belief of one half."""
    medians = [np.median([distance(stored, patch) for patch in patches]) for stored in coincidences]
    return np.median(medians) / np.sqrt(np.log(2))


def winners(patches: np.ndarray, coincidences: np.ndarray) -> list[int]:
    """Each patch's nearest coincidence."""
    distances = [[distance(patch, stored) for stored in coincidences] for patch in patches]
    return [int(np.argmin(row)) for row in distances]


def transitions(won: list[int], count: int, memory: int, sweeps: np.ndarray | None = None) -> np.ndarray:
    """T[i, j]: how often coincidence j won soon after coincidence i, and the sooner the more."""
    counts = np.zeros((count, count))
    for now in range(len(won)):
        for gap in range(1, min(memory, now) + 1):
            then = now - gap
            if sweeps is None or sweeps[then] == sweeps[now]:
                counts[won[then], won[now]] += memory - gap + 1
    return counts
