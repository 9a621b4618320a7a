"""Belief propagation for one image, a node and a coincidence at a time (Rehn & Maltoni, §2)."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from htmlib.model.levels.patches import PatchLevel
from htmlib.model.levels.tuples import TupleLevel
from htmlib.model.network import Network, Node


@dataclass
class Position:
    """One place where a node looks, and what passed through it."""

    node: Node
    children: np.ndarray
    activation: np.ndarray  # y, for each coincidence
    up: np.ndarray  # λ, for each group
    down: np.ndarray  # π, for each group

    def belief(self) -> np.ndarray:
        """In each coincidence: the evidence from below, times the support from above."""
        return self.activation * (self.node.dense_table() @ self.down)


def match(node: Node, patch: np.ndarray, sigma: float) -> np.ndarray:
    """Level 1's activations: a Gaussian of each coincidence's distance from the patch."""
    squares = np.sum((node.coincidences - patch) ** 2, axis=1)
    return np.exp(-squares / sigma**2)


def coincide(node: Node, messages: list[np.ndarray], power: float) -> np.ndarray:
    """A higher node's activations: each coincidence names a group of each child, and multiplies their messages."""
    activation = np.ones(len(node.coincidences))
    for message, named in zip(messages, node.coincidences.T, strict=True):
        activation *= message[named] ** power
    return activation


def feed_forward(network: Network, image: np.ndarray) -> list[list[Position]]:
    """Every position of every level, lowest first, for an image that fills the retina."""
    levels: list[list[Position]] = []
    for nodes in network.levels:
        level = []
        for node in nodes:
            for children in node.children:
                if isinstance(nodes, PatchLevel):
                    activation = match(node, image.ravel()[children], nodes.sigma)
                elif isinstance(nodes, TupleLevel):
                    messages = [levels[-1][child].up for child in children]
                    activation = coincide(node, messages, nodes.power)
                activation /= activation.max()  # the posterior ignores a node's scale
                up = activation @ node.dense_table()
                level.append(Position(node, children, activation, up, np.zeros_like(up)))
        levels.append(level)
    return levels


def posterior(network: Network, image: np.ndarray) -> np.ndarray:
    """Bayes' rule on the top node's message, which is the likelihood of each class."""
    [top] = feed_forward(network, image)[-1]
    joint = network.priors * top.up
    return joint / joint.sum()


def feed_back(network: Network, levels: list[list[Position]], message: np.ndarray) -> None:
    """Fill in every position's `down`, from a message to the top node."""
    levels[-1][0].down = message
    for depth in range(len(levels) - 1, 0, -1):
        power = cast(TupleLevel, network.levels[depth]).power
        for parent in levels[depth]:
            belief = parent.belief()
            for number, named in zip(parent.children, parent.node.coincidences.T, strict=True):
                child = levels[depth - 1][number]
                support = np.bincount(named, belief, len(child.up))
                child.down += power * support / child.up  # a child's own word is divided out
