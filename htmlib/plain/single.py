"""The first paper's whole network: one level of nodes under a top node."""

from typing import Any

import numpy as np

from htmlib.plain import groups, nodes


def movie_order(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The index of each frame's image: one class after another, each in its greedy order."""
    scenes = []
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        scenes.append(members[nodes.greedy_order(images[members])])
    return np.concatenate(scenes)


def fields(images: np.ndarray, architecture: str) -> list[np.ndarray]:
    """For each node, its patch of every image."""
    retina, patch, overlap, grid = map(int, architecture.split("_"))
    padding = (retina - images.shape[1]) // 2
    padded = np.pad(images, [(0, 0), (padding, padding), (padding, padding)])
    stride = patch - overlap
    starts = stride * np.arange(grid)
    return [padded[:, top : top + patch, left : left + patch] for top in starts for left in starts]


class Node:
    """Learns coincidences and groups from a movie of patches, and then believes in its groups."""

    def __init__(
        self, movie: np.ndarray, max_dist: float, sigma: float, memory: int, n_groups: int, pooling: str
    ) -> None:
        self.sigma = sigma
        self.pooling = pooling
        self.coincidences = nodes.pool(movie, max_dist)
        won = nodes.winners(movie, self.coincidences)
        counts = nodes.transitions(won, len(self.coincidences), memory)
        self.groups = groups.nupic(counts + counts.T, n_groups)
        self.arrivals = counts.sum(0)

    def believe(self, patch: np.ndarray) -> np.ndarray:
        """The belief in each group: its best member's under maxProp, or its members' weighted mean under sumProp."""
        distances = np.array([nodes.distance(patch, stored) for stored in self.coincidences])
        gaussians = np.exp(-((distances / self.sigma) ** 2))
        beliefs = []
        for group in np.unique(self.groups):
            members = self.groups == group
            if self.pooling == "max":
                beliefs.append(gaussians[members].max())
            elif self.arrivals[members].any():
                beliefs.append(np.average(gaussians[members], weights=self.arrivals[members]))
            else:
                beliefs.append(gaussians[members].mean())
        return np.array(beliefs)

    def winner(self, patch: np.ndarray) -> int:
        """The group that the node believes in most. A tie under maxProp goes to the earliest coincidence."""
        if self.pooling == "max":
            [nearest] = nodes.winners(patch[None], self.coincidences)
            return self.groups[nearest]
        return int(self.believe(patch).argmax())


def class_scores(beliefs: list[np.ndarray], tuples: np.ndarray, labels: np.ndarray, top_score: str) -> list[float]:
    """The top node: a stored tuple names one group of each node, and a class scores as its best tuple does."""
    selected = np.array([belief[named] for belief, named in zip(beliefs, tuples.T, strict=True)])
    scores = selected.sum(0) if top_score == "dot" else np.log(selected).sum(0)
    return [scores[labels == label].max() for label in np.unique(labels)]


class Network:
    """Nodes that watch one movie, and the tuple of their winning groups in each of its frames."""

    def __init__(self, images: np.ndarray, labels: np.ndarray, architecture: str, **settings: Any) -> None:
        order = movie_order(images, labels)
        self.architecture = architecture
        self.labels = labels[order]
        movies = fields(images[order], architecture)
        self.nodes = [Node(movie, **settings) for movie in movies]
        won = [[node.winner(patch) for patch in movie] for node, movie in zip(self.nodes, movies, strict=True)]
        self.tuples = np.transpose(won)

    def scores(self, image: np.ndarray, top_score: str = "dot") -> list[float]:
        """Each class's score for one image."""
        patches = fields(image[None], self.architecture)
        beliefs = [node.believe(patch[0]) for node, patch in zip(self.nodes, patches, strict=True)]
        return class_scores(beliefs, self.tuples, self.labels, top_score)
