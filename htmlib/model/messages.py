"""Belief propagation: messages up from the pixels, and down from the classes (Rehn & Maltoni, §2).

Every array has a row for each coincidence or group, and a column for each position and image. Only
level 1's activations differ: they have a column for each distinct patch, since many patches are blank.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from htmlib.imaging import frame, shift
from htmlib.model.contrast import by_contrast
from htmlib.model.hierarchy import fused
from htmlib.model.kernels import gather_sum, scatter_sum, spread, subtract_max
from htmlib.model.network import Network, Node, Table, input_rows, message_floor, message_rows
from htmlib.model.spatial import distinct_rows, lift

SACCADES = [(0, 0), (-1, 0), (0, 1), (1, 0), (0, -1), (-1, -1), (-1, 1), (1, 1), (1, -1)]


@dataclass
class Evidence:
    """What the pass up leaves behind, level by level."""

    patches: list[np.ndarray] = field(default_factory=list)  # distinct and lifted, for each node of level 1
    columns: list[np.ndarray] = field(default_factory=list)  # which of them each position and image shows
    activations: list[list[np.ndarray]] = field(default_factory=list)  # y, for each node
    messages: list[np.ndarray] = field(default_factory=list)  # λ; the last is the likelihood of each class


def _to_groups(table: Table, activation: np.ndarray) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return table.T @ activation
    return spread(table.row, table.col, table.data, activation, table.shape[1])


def belief(node: Node, activation: np.ndarray, message: np.ndarray) -> np.ndarray:
    """The belief in each coincidence, given the message that came down to the node."""
    if isinstance(table := node.table, np.ndarray):
        support = table @ message
    else:
        support = spread(table.col, table.row, table.data, message, len(activation))
    return np.multiply(support, activation, out=support)


def _activate(logs: np.ndarray) -> np.ndarray:
    """Raw products underflow, and the posterior ignores a node's scale: so each column peaks at 1."""
    subtract_max(logs, 2 * np.log(message_floor(logs.dtype)))
    return np.exp(logs, out=logs)


def _first_level(network: Network, images: np.ndarray, evidence: Evidence) -> list[np.ndarray]:
    pixels, activations, sent = frame(images, network.shape).reshape(len(images), -1), [], []
    for node, probe in zip(network.levels[0], network.probes, strict=True):
        seen = pixels.take(node.children, axis=1).swapaxes(0, 1)
        patches, columns = distinct_rows(seen.reshape(-1, seen.shape[2]))
        if network.contrast is not None:
            patches = by_contrast(patches.astype(probe.dtype), network.contrast).astype(probe.dtype)
        evidence.patches.append(lift(patches).astype(probe.dtype, copy=False))
        evidence.columns.append(columns)
        activations.append(_activate((probe / network.sigma**2) @ evidence.patches[-1].T))
        sent.append(_to_groups(node.table, activations[-1]).take(columns, axis=1))
    evidence.activations.append(activations)
    return sent


def centred(level: Sequence[Node], message: np.ndarray) -> np.ndarray:
    """A level's message, less the mean over each node's groups."""
    return np.concatenate([(part - part.mean(0)).reshape(-1, message.shape[1]) for part in by_node(level, message)])


def soft_inputs(network: Network, depth: int, node: Node, evidence: Evidence) -> np.ndarray:
    """The logarithms that a soft node weighs, (inputs, positions × images).

    Each child's are centred, so that the scale of its message does not matter, whatever the exponents.
    """
    below = network.levels[depth - 1]
    logs = centred(below, network.powers[depth - 1] * np.log(evidence.messages[depth - 1]))
    rows = input_rows(node.children, below)
    return logs[rows].reshape(len(rows), -1)


def _higher_level(network: Network, depth: int, evidence: Evidence) -> list[np.ndarray]:
    logs, activations, sent = network.powers[depth - 1] * np.log(evidence.messages[-1]), [], []
    for node, taps in zip(network.levels[depth], network.taps(depth), strict=True):
        if node.exponents is None:
            products = gather_sum(taps, logs).reshape(len(node.coincidences), -1)
        else:
            products = node.exponents.T @ soft_inputs(network, depth, node, evidence)
        activations.append(_activate(products))
        sent.append(_to_groups(node.table, activations[-1]))
    evidence.activations.append(activations)
    return sent


def feed_forward(network: Network, images: np.ndarray, silent: np.ndarray | None = None) -> Evidence:
    """Pass messages up from uint8 images.

    Where `silent` (level 1's positions, images) is true, the node's message is flat: it gives no evidence.
    Plain twin: `plain.messages.feed_forward`.
    """
    evidence = Evidence()
    for depth in range(len(network.levels)):
        sent = _higher_level(network, depth, evidence) if depth else _first_level(network, images, evidence)
        if silent is not None and not depth:
            sent = [np.where(mute.ravel(), 1, m) for mute, m in zip(np.split(silent, len(sent)), sent, strict=True)]
        message = np.concatenate([part.reshape(-1, len(images)) for part in sent])
        evidence.messages.append(message + message_floor(message.dtype))
    return evidence


def by_node(level: Sequence[Node], message: np.ndarray) -> list[np.ndarray]:
    """Split a level's message into each node's (groups, positions × images)."""
    return [message[rows].reshape(node.n_groups, -1) for node, rows in zip(level, message_rows(level), strict=True)]


def feed_back(
    network: Network, evidence: Evidence, message: np.ndarray, believe: Callable = belief
) -> list[list[np.ndarray]]:
    """Pass a (classes, images) message down, and give what reaches each node of each level.

    Send the priors for plain beliefs, one class to imagine it, or the error message for HSR.
    Plain twin: `plain.messages.feed_back`.
    """
    arrived = [[np.ascontiguousarray(message, evidence.messages[-1].dtype)]]
    for depth in range(len(network.levels) - 1, 0, -1):
        sent, below = evidence.messages[depth - 1], network.levels[depth - 1]
        down = np.zeros_like(sent)
        parts = network.levels[depth], network.taps(depth), evidence.activations[depth], arrived[0]
        for node, taps, activation, received in zip(*parts, strict=True):
            support = believe(node, activation, received)
            if node.exponents is not None:  # every group gets a share, by its exponent
                taps, support = input_rows(node.children, below).reshape(-1, 1), node.exponents @ support
            scatter_sum(taps, support.reshape(len(taps), -1), down)
        if network.top.exponents is not None:
            down = centred(below, down)
        down *= network.powers[depth - 1] / sent
        arrived.insert(0, by_node(below, down))
    return arrived


def posterior(network: Network, images: np.ndarray, saccades: int = 0) -> np.ndarray:
    """Class probabilities (images, classes). Each saccade looks again a pixel aside, from the last posterior."""
    looks = np.concatenate([shift(images, *step) for step in SACCADES[: 1 + saccades]])
    if fused.suits(network):
        likelihoods = fused.top_and_below(network, looks)[0].T
    else:
        likelihoods = feed_forward(network, looks).messages[-1]
    joint = network.priors * likelihoods.T.reshape(1 + saccades, len(images), -1).astype(float).prod(0)
    return joint / joint.sum(1, keepdims=True)


def last_beliefs(network: Network, images: np.ndarray) -> np.ndarray:
    """What the level under the top node sends up, scaled to sum to 1 at each position: a row for each image."""
    if fused.suits(network):
        sent = [fused.top_and_below(network, images)[1]]
    else:
        parts = by_node(network.levels[-2], feed_forward(network, images).messages[-2])
        sent = [part.reshape(len(part), -1, len(images)).T for part in parts]
    return np.hstack([(part / part.sum(2, keepdims=True)).reshape(len(images), -1) for part in sent])


def imagine(
    network: Network, images: np.ndarray, classes: np.ndarray, hidden: np.ndarray, commit: bool = False
) -> np.ndarray:
    """Paint what level 1 believes it sees, given (images, classes) weights from above.

    A node that sees any `hidden` pixel (images, height, width) believes only what it is told. With
    `commit`, each node believes in its likeliest coincidence alone.
    """
    if network.top.exponents is not None:
        raise ValueError(
            'Soft coincidences send no probabilities down; imagine with the preset "tuples" or a paper\'s.'
        )

    def believe(node: Node, activation: np.ndarray, message: np.ndarray) -> np.ndarray:
        beliefs = belief(node, activation, message / message.max(0))
        beliefs = (np.arange(len(beliefs))[:, None] == beliefs.argmax(0)).astype(beliefs.dtype) if commit else beliefs
        return beliefs / beliefs.sum(0)

    level, count = network.levels[0], len(images)
    hidden = frame(hidden, network.shape).reshape(count, -1)
    silent = np.concatenate([hidden[:, node.children].any(2).T for node in level])
    evidence = feed_forward(network, images, silent)
    arrived = feed_back(network, evidence, classes.T, believe)[0]
    canvas, votes = np.zeros((2, hidden.shape[1], count))
    for index, (node, mute) in enumerate(zip(level, np.split(silent, len(level)), strict=True)):
        activation = np.where(mute.ravel(), 1, evidence.activations[0][index].take(evidence.columns[index], axis=1))
        patches = node.coincidences.T @ believe(node, activation, arrived[index])
        np.add.at(canvas, node.children.T, patches.reshape(*node.children.T.shape, count))
        np.add.at(votes, node.children.T, 1)
    return frame((canvas / votes).T.reshape(count, *network.shape), images.shape[1:])
