"""The default network for a batch of images, from pixels to one step of Adam.

Arrays have a row for each image. All that is new beside `plain.messages` is in `coincide` and its way back.
"""

from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.special import softmax

from htmlib.model.contrast import by_contrast
from htmlib.model.levels.soft import SoftPatchLevel
from htmlib.model.network import Network, Node
from htmlib.plain.hsr import adam


@dataclass
class Position:
    """One place where a node looks, and what passed through it."""

    node: Node
    children: np.ndarray
    seen: np.ndarray  # a patch at level 1, and elsewhere the children's centred logarithms
    activation: np.ndarray  # y, for each coincidence
    up: np.ndarray  # λ, for each group
    down: np.ndarray  # minus the loss's derivative by λ

    def belief(self) -> np.ndarray:
        """In each coincidence: the evidence from below, times the support from above."""
        return self.activation * (self.down @ self.node.dense_table().T)


def centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(-1, keepdims=True)


def centred_logs(message: np.ndarray) -> np.ndarray:
    """What a parent makes of a child's message. The message's scale drops out."""
    return centred(np.log(message))


def match(node: Node, patches: np.ndarray, sigma: float) -> np.ndarray:
    """The logarithms of level 1's activations: of a Gaussian of each coincidence's distance from the patch."""
    return -np.sum((patches[:, None] - node.coincidences) ** 2, axis=2) / sigma**2


def feed_forward(network: Network, images: np.ndarray) -> list[list[Position]]:
    """Every position of every level, lowest first, for images that fill the retina."""
    first = cast(SoftPatchLevel, network.levels[0])
    levels: list[list[Position]] = []
    for nodes in network.levels:
        level = []
        for node in nodes:
            for children in node.children:
                if nodes is first:
                    seen = images.reshape(len(images), -1)[:, children].astype(float)
                    seen = by_contrast(seen, first.contrast) if first.contrast else seen
                    logs = match(node, seen, first.sigma)
                else:
                    seen = np.hstack([centred_logs(levels[-1][child].up) for child in children])
                    logs = seen @ node.exponents
                activation = np.exp(logs - logs.max(1, keepdims=True))
                up = activation @ node.dense_table()
                level.append(Position(node, children, seen, activation, up, np.zeros_like(up)))
        levels.append(level)
    return levels


def posterior(network: Network, images: np.ndarray) -> np.ndarray:
    """Bayes' rule on the top node's message."""
    [top] = feed_forward(network, images)[-1]
    joint = network.priors * top.up
    return joint / joint.sum(1, keepdims=True)


def descents(network: Network, images: np.ndarray, targets: np.ndarray) -> dict[tuple[int, int, str], np.ndarray]:
    """Minus the gradient of the cross-entropy by each (level, node, part). `targets` has a row for each image."""
    levels = feed_forward(network, images)
    [top] = levels[-1]
    top.down = (targets - posterior(network, images)) / top.up
    for below, above in zip(levels[-2::-1], levels[:0:-1], strict=True):
        for parent in above:
            children = [below[number] for number in parent.children]
            ends = np.cumsum([child.node.n_groups for child in children])
            supports = np.hsplit(parent.belief() @ np.asarray(parent.node.exponents).T, ends[:-1])
            for child, support in zip(children, supports, strict=True):
                child.down += centred(support) / child.up

    sigma = cast(SoftPatchLevel, network.levels[0]).sigma
    found = {}
    for depth, nodes in enumerate(network.levels):
        for index, node in enumerate(nodes):
            own = [at for at in levels[depth] if at.node is node]
            found[depth, index, "table"] = np.sum([at.activation.T @ at.down for at in own], axis=0)
            if depth:
                found[depth, index, "exponents"] = np.sum([at.seen.T @ at.belief() for at in own], axis=0)
            else:
                pulls = [np.einsum("ic,icp->cp", at.belief(), at.seen[:, None] - node.coincidences) for at in own]
                found[depth, index, "coincidences"] = 2 / sigma**2 * np.sum(pulls, axis=0)
    return found


def first_step(values: np.ndarray, part: str, descent: np.ndarray, rate: float, decay: float) -> np.ndarray:
    """A part of a node after Adam's first step. A table's columns are the softmax of the weights that Adam moves."""
    if part == "table":
        by_weights = values * (descent - np.sum(values * descent, axis=0))
        return softmax(np.log(values) + adam([by_weights], rate), axis=0)
    if part == "exponents":
        return (1 - rate * decay) * values + adam([descent], rate)
    return np.clip(values + adam([descent], rate), 0, 255)
