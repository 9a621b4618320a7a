"""Making corrections hold, and changing as little else as possible.

Gradient descent on one odd image drags all similar images along. So only the top node's exponents move, and only in
the direction in which the corrected image differs most from the remembered examples: its input, whitened by theirs.
"""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from htmlib.imaging import distort
from htmlib.model.hierarchy.learning import Knowledge, Plan, update
from htmlib.model.levels.soft import SoftTrace, rows_in_use
from htmlib.model.messages import feed_forward, looks_at
from htmlib.model.network import Network, Purpose
from htmlib.runtime.threads import blocks, thread_map

SURE = 0.6  # the belief at which a correction holds
SPARED = 4000  # distorted examples whose inputs are whitened
RIDGE = 0.003  # of their mean variance, added in every direction
STEP = 0.5  # by which a step raises the corrected image's log odds, about
MOST_STEPS = 500
MOST_UPDATES = 12  # for plain tuples


def _corrections(known: Knowledge, saccades: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their images, their classes, and the network's beliefs about them."""
    images, classes = (each[known.memory.is_correction] for each in (known.memory.images, known.memory.classes))
    return images, classes, known.beliefs(images, saccades)


def all_are_read(known: Knowledge, saccades: int) -> bool:
    """Whether each correction's class is at least the likeliest."""
    _, classes, beliefs = _corrections(known, saccades)
    return np.array_equal(beliefs.argmax(1), classes)


def _failing(known: Knowledge, saccades: int) -> tuple[np.ndarray, ...]:
    """`_corrections`, for those that are not read with confidence."""
    images, classes, beliefs = _corrections(known, saccades)
    fails = beliefs[np.arange(len(classes)), classes] < SURE
    return images[fails], classes[fails], beliefs[fails]


def _top_inputs(network: Network, images: np.ndarray) -> np.ndarray:
    """What the top node multiplies its exponents by, with a row for each image."""
    trace = cast(SoftTrace, feed_forward(network, images, Purpose.READING).traces[-1])
    return np.hstack(list(trace.inputs))[:, rows_in_use(network.top, trace.received)].astype(float)


def _whitener(plan: Plan, known: Knowledge) -> tuple:
    """The factored second moments of the examples' inputs."""
    rng = plan.rng()
    examples = known.memory.images[np.arange(SPARED) % len(known.memory.images)]
    examples[SPARED // 2 :] = distort(examples[SPARED // 2 :], known.distortion, rng, known.motions)
    parts = blocks(SPARED, known.network.levels[0].block)
    inputs = np.vstack(thread_map(lambda part: _top_inputs(known.network, examples[part]), parts, plan.n_jobs))
    moments = inputs.T @ inputs / SPARED
    return cho_factor(moments + RIDGE * np.mean(moments.diagonal()) * np.eye(len(moments)))


def _by_exponents(plan: Plan, known: Knowledge, saccades: int) -> Knowledge:
    whitener = _whitener(plan, known)
    *below, level = known.network.levels
    exponents = np.array(known.network.top.exponents)
    top = replace(known.network.top, exponents=exponents)
    known = replace(known, network=replace(known.network, levels=[*below, replace(level, nodes=[top])]))
    says = top.dense_table() * known.network.priors
    says /= says.sum(1, keepdims=True)  # P(class | coincidence)
    for _ in range(MOST_STEPS):
        images, classes, beliefs = _failing(known, saccades)
        if not len(images):
            break
        looks = looks_at(images[-1:], saccades * known.looks_aside, known.motions.mirror)
        seen = _top_inputs(known.network, np.concatenate(looks)).mean(0)
        direction = cho_solve(whitener, seen)
        favour = says[:, classes[-1]] - says @ beliefs[-1]
        exponents += STEP * np.outer(direction / (direction @ seen), favour / np.ptp(favour))
    return known


def _by_updates(plan: Plan, known: Knowledge, saccades: int) -> Knowledge:
    """Plain tuples have no exponents to move, so HSR learns the corrections that fail."""
    memory = known.memory
    for _ in range(MOST_UPDATES):
        images, classes, _beliefs = _failing(known, saccades)
        if not len(images):
            break
        known = replace(update(plan, known, images, classes), memory=memory)
    return known


def hold(plan: Plan, known: Knowledge, saccades: int) -> Knowledge:
    """What is known once every correction holds, if they can."""
    if not len(_failing(known, saccades)[0]):
        return known
    return (_by_updates if known.network.top.exponents is None else _by_exponents)(plan, known, saccades)
