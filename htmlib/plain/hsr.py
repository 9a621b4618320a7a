"""HTM supervised refinement for one image at a time (Rehn & Maltoni, §3)."""

import numpy as np

from htmlib.model.network import Network
from htmlib.plain.messages import feed_back, feed_forward


def error_message(priors: np.ndarray, likelihood: np.ndarray, truth: int) -> np.ndarray:
    """Q: minus the squared loss's derivative by each class's likelihood."""
    evidence = priors @ likelihood
    posterior = priors * likelihood / evidence
    error = np.eye(len(priors))[truth] - posterior
    correction = posterior @ error
    return priors / evidence * (error - correction)


def descents(network: Network, image: np.ndarray, truth: int) -> list[np.ndarray]:
    """Minus the gradient by each node's table, lowest first: its activations times the message that came down."""
    levels = feed_forward(network, image)
    feed_back(network, levels, error_message(network.priors, levels[-1][0].up, truth))
    found = []
    for nodes, positions in zip(network.levels, levels, strict=True):
        for node in nodes:
            found.append(np.sum([np.outer(at.activation, at.down) for at in positions if at.node is node], axis=0))
    return found


def step(table: np.ndarray, descent: np.ndarray, rate: float) -> np.ndarray:
    """Move a table, clip it at 0, and make each column sum to 1 again. A column that would vanish stays."""
    moved = np.maximum(table + rate * descent, 0)
    moved = np.where(moved.any(0), moved, table)
    return moved / moved.sum(0)


def refine(network: Network, images: np.ndarray, classes: np.ndarray, rate: float) -> None:
    """One step of every table, along its mean descent over a batch and over its node's positions."""
    each = [descents(network, image, truth) for image, truth in zip(images, classes, strict=True)]
    nodes = [node for level in network.levels for node in level]
    for node, found in zip(nodes, zip(*each, strict=True), strict=True):
        descent = np.mean(found, axis=0) / len(node.children)
        node.table = step(node.dense_table(), descent, rate)


def adam(history: list[np.ndarray], rate: float) -> np.ndarray:
    """Adam's move after a history of descents: their recent mean, over their recent size."""
    ages = np.arange(len(history))[::-1]
    mean = np.average(history, axis=0, weights=0.9**ages)
    square = np.average(np.square(history), axis=0, weights=0.99**ages)
    return rate * mean / np.sqrt(square)
