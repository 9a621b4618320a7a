"""Belief propagation: messages up from the pixels, and down from the classes (Rehn & Maltoni, §2).

This is the order of the passes. What a level does in its turn is in `levels/`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from htmlib.imaging import frame, mirrored, shift
from htmlib.model.levels.nodes import belief
from htmlib.model.levels.tuples import TupleLevel, TupleTrace
from htmlib.model.network import Feedback, Messages, Network, Node, Parameter, Purpose, Trace, stacked
from htmlib.runtime.threads import blocks, thread_map

SACCADES = [(0, 0), (-1, 0), (0, 1), (1, 0), (0, -1), (-1, -1), (-1, 1), (1, 1), (1, -1)]  # pixels down and right


def winning_groups(messages: Messages) -> np.ndarray:
    """The group with the strongest message, (positions of the whole level, images)."""
    return np.concatenate([message.argmax(0) for message in messages])


@dataclass
class Evidence:
    """What the pass up leaves behind, level by level."""

    traces: list[Trace]

    @property
    def messages(self) -> list[np.ndarray]:
        """Each level's messages, `stacked`."""
        return [stacked(trace.messages) for trace in self.traces]

    @property
    def likelihood(self) -> np.ndarray:
        """The top node's message, (classes, images)."""
        return self.traces[-1].messages[0][:, 0]


def _upward(network: Network, first: Trace, purpose: Purpose) -> Evidence:
    traces = [first]
    for level in network.levels[1:]:
        traces.append(level.up(traces[-1].messages, purpose))
    return Evidence(traces)


def feed_forward(network: Network, images: np.ndarray, purpose: Purpose = Purpose.TUNING) -> Evidence:
    """Pass messages up from uint8 images.

    Plain twins: `plain.messages.feed_forward` and `plain.soft.feed_forward`.
    """
    return _upward(network, network.levels[0].up(frame(images, network.shape), purpose), purpose)


def pass_down(
    network: Network, evidence: Evidence, message: np.ndarray, parameters: Sequence[Parameter] = ()
) -> Iterator[tuple[Messages, Feedback]]:
    """From the top level to the first: what reaches it of a (classes, images) message, and what it makes of that."""
    arrived = [np.ascontiguousarray(message, evidence.likelihood.dtype)[:, None]]
    for depth in reversed(range(len(network.levels))):
        own = [parameter for parameter in parameters if parameter.depth == depth]
        feedback = network.levels[depth].down(evidence.traces[depth], arrived, own)
        yield arrived, feedback
        arrived = feedback.messages


def feed_back(network: Network, evidence: Evidence, message: np.ndarray) -> list[list[np.ndarray]]:
    """Pass a (classes, images) message down. Gives what reaches each node of each level: (groups, positions × images).

    Send the priors for plain beliefs, one class to imagine it, or the error message for HSR.
    Plain twins: `plain.messages.feed_back` and `plain.soft.descents`.
    """
    top_first = [arrived for arrived, _ in pass_down(network, evidence, message)]
    return [[part.reshape(len(part), -1) for part in arrived] for arrived in reversed(top_first)]


def _read(network: Network, images: np.ndarray, depth: int) -> Messages:
    """One level's messages. Blank images fill up the level's `company`, so that no answer depends on its batch."""
    count = len(images)
    blanks = np.zeros((-count % network.levels[0].company, *images.shape[1:]), images.dtype)
    evidence = feed_forward(network, np.concatenate([images, blanks]), Purpose.READING)
    return [message[:, :, :count] for message in evidence.traces[depth].messages]


def looks_at(images: np.ndarray, saccades: int, mirror: bool = False) -> list[np.ndarray]:
    """The images, and then each saccade's view of them. With `mirror`, every other view is mirrored."""
    looks = [shift(images, *step) for step in SACCADES[: 1 + saccades]]
    return [mirrored(look) if mirror and number % 2 else look for number, look in enumerate(looks)]


def posterior(network: Network, images: np.ndarray, saccades: int = 0, mirror: bool = False) -> np.ndarray:
    """Class probabilities (images, classes). Each saccade looks again a pixel aside, from the last posterior."""
    [likelihoods] = _read(network, np.concatenate(looks_at(images, saccades, mirror)), depth=-1)
    of_each_look = likelihoods[:, 0].T.reshape(1 + saccades, len(images), -1)
    joint = network.priors * of_each_look.astype(float).prod(0)
    return joint / joint.sum(1, keepdims=True)


def tempered_posterior(network: Network, images: np.ndarray, saccades: int, mirror: bool) -> np.ndarray:
    """Saccades see the same image, so their joint posterior is tempered to count as one look."""
    looks = 1 + saccades
    tempered = posterior(network, images, saccades, mirror) ** (1 / looks)
    if network.levels[-1].averages_looks:  # the mean of the looks' posteriors, in logarithms
        tempered *= network.priors ** (1 - 1 / looks)
    return tempered / tempered.sum(1, keepdims=True)


def read_all(
    compute: Callable[[np.ndarray], np.ndarray], images: np.ndarray, block: int, n_jobs: int | None
) -> np.ndarray:
    """A row for each image. BLAS may round by an image's place in its block, so the images go in sorted order."""
    as_bytes = images.ravel().view(f"V{images[0].size}")
    _, order, places = np.unique(as_bytes, return_index=True, return_inverse=True)
    pieces = [order[part] for part in blocks(len(order), block)]
    found = thread_map(lambda piece: compute(images[piece]), pieces, n_jobs, "predicting")
    return np.concatenate(found)[places]


def last_beliefs(network: Network, images: np.ndarray) -> np.ndarray:
    """What the level under the top node sends up, scaled to sum to 1 at each position: a row for each image."""
    sent = [message.T for message in _read(network, images, depth=-2)]
    return np.hstack([(part / part.sum(2, keepdims=True)).reshape(len(images), -1) for part in sent])


def _believe(node: Node, activation: np.ndarray, message: np.ndarray, commit: bool) -> np.ndarray:
    """Beliefs that sum to 1 for each look. To `commit` is to give all of that to the likeliest coincidence."""
    message = message.reshape(len(message), -1)
    beliefs = belief(node, activation, message / message.max(0))
    if commit:
        is_likeliest = np.arange(len(beliefs))[:, None] == beliefs.argmax(0)
        beliefs = is_likeliest.astype(beliefs.dtype)
    return beliefs / beliefs.sum(0)


def imagine(
    network: Network, images: np.ndarray, classes: np.ndarray, hidden: np.ndarray, commit: bool = False
) -> np.ndarray:
    """Paint what level 1 believes it sees, given (images, classes) weights from above.

    A node that sees any `hidden` pixel (images, height, width) believes only what it is told. With
    `commit`, each node believes in its likeliest coincidence alone.
    """
    if network.top.exponents is not None:
        raise ValueError('Soft coincidences send no probabilities down; imagine with the preset "tuples", or explain.')
    first, count = network.levels[0], len(images)
    hidden = frame(hidden, network.shape).reshape(count, -1)
    is_blind = [hidden[:, node.children].any(2).T for node in first]  # (positions, images)
    seen = first.up(frame(images, network.shape))
    seen.messages = [np.where(blind, 1, sent) for blind, sent in zip(is_blind, seen.messages, strict=True)]
    evidence = _upward(network, seen, Purpose.TUNING)

    arrived = [np.ascontiguousarray(classes.T, evidence.likelihood.dtype)]
    for level, trace in zip(cast(list[TupleLevel], network.levels[:0:-1]), evidence.traces[:0:-1], strict=True):
        nodes = zip(level, trace.activations, arrived, strict=True)
        arrived = level.tell_children(cast(TupleTrace, trace), [_believe(*node, commit) for node in nodes])

    canvas = np.zeros((hidden.shape[1], images[0, 0, 0].size, count))  # pixels, channels, images
    votes = np.zeros_like(canvas)
    for node, activation, blind, message in zip(first, first.each_look(seen), is_blind, arrived, strict=True):
        beliefs = _believe(node, np.where(blind.ravel(), 1, activation), message, commit)
        patches = (node.coincidences.T @ beliefs).reshape(node.children.shape[1], -1, len(node.children), count)
        np.add.at(canvas, node.children.T, patches.swapaxes(1, 2))
        np.add.at(votes, node.children.T, 1)
    painted = np.moveaxis(canvas / votes, -1, 0).reshape(count, *network.shape, *images.shape[3:])
    return frame(painted, images.shape[1:3])
