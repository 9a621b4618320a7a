"""The default network for a batch of images, from pixels to one step of Adam.

Arrays have a row for each image. New beside `plain.messages` are exponents, pools and standardised messages.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax

from htmlib.model.contrast import MIDDLE, by_contrast
from htmlib.model.levels.soft import LEAST_VARIANCE
from htmlib.model.network import OUTSIDE, Network, Node
from htmlib.plain.hsr import adam


@dataclass
class Position:
    """One place where a node looks."""

    children: np.ndarray
    seen: np.ndarray  # a patch at level 1, and elsewhere what it heard from its children
    activation: np.ndarray  # y, for each coincidence


@dataclass
class Pool:
    """Positions that send one message between them, and what passed through it."""

    node: Node
    positions: list[Position]
    up: np.ndarray  # λ, for each group
    heard: np.ndarray = field(init=False)  # what the parents make of it
    gain: np.ndarray = field(init=False)  # by which that was standardised
    support: np.ndarray = field(init=False)  # minus the loss's derivative by `heard`
    down: np.ndarray = field(init=False)  # and by λ

    def beliefs(self) -> list[np.ndarray]:
        """For each position, in each coincidence: the evidence from below, times the support from above."""
        return [at.activation * (self.down @ self.node.dense_table().T) for at in self.positions]


def centred(rows: np.ndarray) -> np.ndarray:
    return rows - rows.mean(-1, keepdims=True)


def centred_logs(message: np.ndarray) -> np.ndarray:
    """The message's scale drops out."""
    return centred(np.log(message))


def match(node: Node, patches: np.ndarray, sigma: float) -> np.ndarray:
    """The logarithms of level 1's activations: by how much each coincidence is nearer to the patch than flat grey."""
    from_grey = np.sum((patches - MIDDLE) ** 2, axis=1, keepdims=True)
    return (from_grey - np.sum((patches[:, None] - node.coincidences) ** 2, axis=2)) / sigma**2


def hear(below: list[Pool], moments: Any, training: bool) -> None:
    """Centre each message's logarithms. With `moments`, standardise each group: in training, by the batch's own."""
    logs = [centred_logs(pool.up) for pool in below]
    mean, variance = (0, 1 - LEAST_VARIANCE) if moments is None else np.asarray(moments, float)
    if training and moments is not None:
        mean, variance = np.mean(logs, axis=(0, 1)), np.var(logs, axis=(0, 1))
    for pool, own in zip(below, logs, strict=True):
        pool.gain = 1 / np.sqrt(variance + LEAST_VARIANCE)
        pool.heard = (own - mean) * pool.gain
        pool.support = np.zeros_like(own)


def feed_forward(network: Network, images: np.ndarray, training: bool = False) -> list[list[Pool]]:
    """Every pool of every level, lowest first, for images that fill the retina."""
    pixels = images.reshape(len(images), np.prod(network.shape), -1).astype(float)
    levels: list[list[Pool]] = []

    def look(level: Any, node: Node, children: np.ndarray) -> Position:
        if not levels:
            seen = pixels[:, children].reshape(len(images), -1)
            seen = by_contrast(seen, level.contrast, level.tint, pixels.shape[2]) if level.contrast else seen
            return Position(children, seen, match(node, seen, level.sigma))
        seen = np.hstack([levels[-1][child].heard * (child != OUTSIDE) for child in children])
        return Position(children, seen, seen @ node.exponents)

    for level in network.levels:
        if levels:
            hear(levels[-1], getattr(level, "moments", None), training)
        pools = []
        for node in level:
            for members in node.senders:
                positions = [look(level, node, node.children[member]) for member in members if member != OUTSIDE]
                peak = np.max([at.activation for at in positions], axis=(0, 2))
                for at in positions:
                    at.activation = np.exp(at.activation - peak[:, None])
                pools.append(Pool(node, positions, sum(at.activation for at in positions) @ node.dense_table()))
        levels.append(pools)
    return levels


def posterior(network: Network, images: np.ndarray, training: bool = False) -> np.ndarray:
    """Bayes' rule on the top node's message."""
    [top] = feed_forward(network, images, training)[-1]
    joint = network.priors * top.up
    return joint / joint.sum(1, keepdims=True)


def tell(above: list[Pool], below: list[Pool], by_batch: bool) -> None:
    """Pass the error message down a level: through the exponents, the standardising, the centring and the logarithm."""
    for parent in above:
        for at, belief in zip(parent.positions, parent.beliefs(), strict=True):
            ends = np.cumsum([below[child].node.n_groups for child in at.children])
            supports = np.hsplit(belief @ np.asarray(parent.node.exponents).T, ends[:-1])
            for child, support in zip(at.children, supports, strict=True):
                below[child].support += support * (child != OUTSIDE)
    shift = stretch = np.zeros(1)
    if by_batch:  # its own moments undo a shift or a stretch that the whole batch shares
        shift = np.mean([pool.support for pool in below], axis=(0, 1))
        stretch = np.mean([pool.support * pool.heard for pool in below], axis=(0, 1))
    for pool in below:
        pool.down = centred((pool.support - shift - stretch * pool.heard) * pool.gain) / pool.up


def descents(
    network: Network, images: np.ndarray, targets: np.ndarray, training: bool = False
) -> dict[tuple[int, int, str], np.ndarray]:
    """Minus the gradient of the cross-entropy by each (level, node, part). `targets` has a row for each image."""
    levels = feed_forward(network, images, training)
    [top] = levels[-1]
    top.down = (targets - posterior(network, images, training)) / top.up
    for depth in range(len(levels) - 1, 0, -1):
        standardises = getattr(network.levels[depth], "moments", None) is not None
        tell(levels[depth], levels[depth - 1], training and standardises)

    first: Any = network.levels[0]
    found: dict[tuple[int, int, str], Any] = {}
    for depth, level in enumerate(network.levels):
        for index, node in enumerate(level):
            own = [pool for pool in levels[depth] if pool.node is node]
            looks = [pair for pool in own for pair in zip(pool.positions, pool.beliefs(), strict=True)]
            found[depth, index, "table"] = sum(at.activation.T @ pool.down for pool in own for at in pool.positions)
            if depth:
                found[depth, index, "exponents"] = sum(at.seen.T @ belief for at, belief in looks)
            else:
                pulls = [np.einsum("ic,icp->cp", belief, at.seen[:, None] - node.coincidences) for at, belief in looks]
                found[depth, index, "coincidences"] = 2 / first.sigma**2 * np.sum(pulls, axis=0)
    return found


def first_step(values: np.ndarray, part: str, descent: np.ndarray, rate: float, decay: float) -> np.ndarray:
    """A part of a node after Adam's first step. A table's columns are the softmax of the weights that Adam moves."""
    if part == "table":
        by_weights = values * (descent - np.sum(values * descent, axis=0))
        return softmax(np.log(values) + adam([by_weights], rate), axis=0)
    if part == "exponents":
        return (1 - rate * decay) * values + adam([descent], rate)
    return np.clip(values + adam([descent], rate), 0, 255)
