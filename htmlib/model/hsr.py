"""HTM supervised refinement: the feedback pass, carrying the error (Rehn & Maltoni, §3)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from htmlib.imaging import distort
from htmlib.model.contrast import MIDDLE
from htmlib.model.hierarchy import fused
from htmlib.model.hierarchy.optimisers import Adam, Parameter, PlainSteps
from htmlib.model.hierarchy.steering import Steering
from htmlib.model.kernels import paired_dots, spread, strongest, sum_columns
from htmlib.model.messages import belief, feed_back, feed_forward, posterior, soft_inputs
from htmlib.model.network import Network, Node, at_level
from htmlib.runtime.threads import blocks, progress, threads

BLOCK = 64  # images a thread takes at a time; fixed, so that results do not depend on the thread count
LOSSES = ("cross-entropy", "squared", "uncorrected")
BOOST = 10  # how many times more often boosting draws an error
SMALLEST_BATCH = 8
MANY = 200_000  # parameters, from which their update is worth sharing among threads


@dataclass(kw_only=True, repr=False, eq=False)
class Refinement:
    """The settings of HSR; `HierarchicalHTM` describes them."""

    epochs: int | str = "auto"
    iterations: int = 2
    batch_size: int | None = 128
    selection: str = "all"
    loss: str = "cross-entropy"
    optimizer: str = "adam"
    output_rate: float = 0.08
    group_rate: tuple[float, ...] = (0.08,)
    coincidence_rate: float = 0.6
    exponent_rate: float = 0.008
    decay: float = 0.25
    smoothing: float = 0.03
    anneal: bool = False
    fixed_groups: bool = False
    top_percent_groups: float | None = None
    sparse_pcg: float | None = None
    distortion: float = 1.0
    tolerated_errors: float | None = 0.05


def default_passes(count: int, soft: bool) -> int:
    """Passes through `count` images: fewer as there are more, and fewer with soft coincidences."""
    if soft:
        return int(np.clip(round(19_000 / count**0.75), 4, 500))
    return int(np.clip(round(4400 / count**0.5), 10, 300))


def error_message(
    priors: np.ndarray, likelihood: np.ndarray, classes: np.ndarray, loss: str, smoothing: float = 0.0
) -> np.ndarray:
    """Q, minus the loss's derivative by each class's likelihood, (classes, images).

    "uncorrected" is the squared loss without the correction term, and so no true gradient. The share `smoothing`
    of each label is spread evenly over the classes.
    """
    if loss not in LOSSES:
        raise ValueError(f"There is no loss {loss!r}; choose from {', '.join(LOSSES)}.")
    scale = priors[:, None] / (priors @ likelihood)
    believed = scale * likelihood
    is_true = np.arange(len(priors))[:, None] == classes
    error = (1 - smoothing) * is_true + smoothing / len(priors) - believed
    if loss == "cross-entropy":
        return error / likelihood
    correction = (believed * error).sum(0) if loss == "squared" else 0
    return scale * (error - correction)


def _table_descent(
    node: Node, activation: np.ndarray, message: np.ndarray, links_only: bool, top: float | None
) -> np.ndarray:
    if top is not None:
        columns, rows, values = strongest(np.ascontiguousarray(activation.T), top / 100)
        descent = spread(columns, rows, values, np.ascontiguousarray(message.T), len(activation))
        return descent[node.links()] if links_only else descent
    return paired_dots(*node.links(), activation, message) if links_only else activation @ message.T


def _coincidence_descent(moments: np.ndarray, node: Node, sigma: float) -> np.ndarray:
    """From the beliefs' sums over the patches: first of each pixel less the middle grey, and last of 1."""
    pulls, total = moments[:, : node.coincidences.shape[1]], moments[:, -1:]
    return 2 / sigma**2 * (pulls - total * (node.coincidences - MIDDLE))


def _fused_descents(network: Network, images: np.ndarray, judge: Callable, parameters: list[Parameter]) -> list:
    levels = fused.feed_forward(network, images, keep=True)
    descended, found = fused.feed_back(levels, judge(fused.likelihood(levels))), []
    for parameter in parameters:
        by_weights, by_table = descended[parameter.depth]
        if parameter.kind == "coincidences":
            found.append(_coincidence_descent(by_weights.T, parameter.node, network.sigma))
        else:
            found.append(by_weights if parameter.kind == "exponents" else by_table)
    return found


def _descents(
    network: Network, images: np.ndarray, judge: Callable, parameters: list[Parameter], top_percent: float | None
) -> list[np.ndarray]:
    """`judge` turns the top node's likelihoods into the error message."""
    if fused.suits(network) and top_percent is None and all(parameter.kind != "links" for parameter in parameters):
        return _fused_descents(network, images, judge, parameters)
    evidence = feed_forward(network, images)
    arrived, found = feed_back(network, evidence, judge(evidence.messages[-1])), []
    if any(parameter.depth == 0 for parameter in parameters):
        parts = zip(arrived[0], evidence.columns, evidence.patches, strict=True)
        arrived[0] = [sum_columns(message, columns, len(patches)) for message, columns, patches in parts]
    for parameter in parameters:
        node, depth, index = parameter.node, parameter.depth, parameter.index
        activation, message = evidence.activations[depth][index], arrived[depth][index]
        if parameter.kind == "coincidences":
            moments = belief(node, activation, message) @ evidence.patches[index]
            found.append(_coincidence_descent(moments, node, network.sigma))
        elif parameter.kind == "exponents":
            found.append(soft_inputs(network, depth, node, evidence) @ belief(node, activation, message).T)
        else:
            top = None if node is network.top else top_percent
            found.append(_table_descent(node, activation, message, parameter.kind == "links", top))
    return found


def descents(
    network: Network, images: np.ndarray, classes: np.ndarray, parameters: list[Parameter], settings: Refinement
) -> list[np.ndarray]:
    """Minus the gradient of the loss by each parameter, summed over the images and a shared node's positions.

    Plain twin: `plain.hsr.descents`.
    """

    def judge(likelihood: np.ndarray) -> np.ndarray:
        return error_message(network.priors, likelihood, classes, settings.loss, settings.smoothing)

    return _descents(network, images, judge, parameters, settings.top_percent_groups)


def free_parameters(network: Network, settings: Refinement) -> list[Parameter]:
    """Every table, set of coincidences and set of exponents whose rate is not zero."""
    *below, _ = network.levels
    found = [Parameter(network.top, len(below), 0, "table", settings.output_rate)]
    for depth, level in enumerate(below):
        rate = at_level(settings.group_rate, depth)
        kind = "links" if settings.fixed_groups else "table"
        found += [Parameter(node, depth, index, kind, rate) for index, node in enumerate(level)]
    found += [Parameter(node, 0, i, "coincidences", settings.coincidence_rate) for i, node in enumerate(below[0])]
    for depth, level in enumerate(network.levels):
        soft = [(index, node) for index, node in enumerate(level) if node.exponents is not None]
        found += [Parameter(node, depth, index, "exponents", settings.exponent_rate) for index, node in soft]
    return [parameter for parameter in found if parameter.rate]


def _select(
    network: Network, images: np.ndarray, classes: np.ndarray, how: str, rng: np.random.Generator, mapper: Callable
) -> np.ndarray:
    if how == "all":
        return rng.permutation(len(images))
    guesses = mapper(lambda block: posterior(network, images[block]).argmax(1), blocks(len(images), BLOCK))
    wrong = np.concatenate(list(guesses)) != classes
    if how == "errors":
        return rng.permutation(np.flatnonzero(wrong))
    odds = np.where(wrong, BOOST, 1)
    return rng.choice(len(images), math.ceil(len(images) / 2), p=odds / odds.sum())


def _update_rule(parameter: Parameter, network: Network, settings: Refinement) -> Adam | PlainSteps:
    if settings.optimizer == "adam":
        return Adam(parameter, settings.decay)
    return PlainSteps(parameter, None if parameter.node is network.top else settings.sparse_pcg, settings.anneal)


def _add(totals: list[np.ndarray], parts: list[np.ndarray]) -> list[np.ndarray]:
    return [np.add(total, part, out=total) for total, part in zip(totals, parts, strict=True)]


def refine(
    network: Network,
    images: np.ndarray,
    classes: np.ndarray,
    settings: Refinement,
    passes: int,
    rng: np.random.Generator,
    n_jobs: int | None = -1,
    pace: float = 1.0,
    weights: np.ndarray | None = None,
    steering: Steering | None = None,
    least_steps: int = 0,
) -> None:
    """Refine a network in place over `passes` passes through labelled images, with all rates times `pace`.

    Each image counts by its entry in `weights`. `steering` sets the strength of the distortions.
    A short run takes smaller batches, to make `least_steps` steps.
    Plain twin: `plain.hsr.refine`.
    """
    parameters = free_parameters(network, settings)
    steering = steering or Steering(settings.distortion, settings.tolerated_errors)
    if not passes or not parameters:
        return
    updates = [_update_rule(parameter, network, settings) for parameter in parameters]
    batch_size = min(settings.batch_size or len(images), len(images))
    if least_steps:
        batch_size = min(batch_size, max(passes * len(images) // least_steps, SMALLEST_BATCH))
    weight = np.ones(len(images)) if weights is None else weights
    misread = np.zeros(len(images), bool)

    def descend(shard: tuple[np.ndarray, np.random.Generator]) -> list[np.ndarray]:
        chosen, rng = shard

        def judge(likelihood: np.ndarray) -> np.ndarray:
            misread[chosen] = (network.priors * likelihood.T).argmax(1) != classes[chosen]
            error = error_message(network.priors, likelihood, classes[chosen], settings.loss, settings.smoothing)
            return weight[chosen] * error

        shown = distort(images[chosen], steering.in_use, rng) if steering.in_use else images[chosen]
        return _descents(network, shown, judge, parameters, settings.top_percent_groups)

    def step(batch: np.ndarray, done: float, mapper: Callable) -> None:
        shards = [batch[block] for block in blocks(len(batch), BLOCK)]
        rngs = rng.spawn(len(shards)) if steering.in_use else [rng] * len(shards)
        totals = reduce(_add, mapper(descend, list(zip(shards, rngs, strict=True))))
        mapper = mapper if len(shards) > 1 and sum(total.size for total in totals) > MANY else map
        list(mapper(lambda k: updates[k].step(totals[k], batch_size, done, pace), range(len(updates))))

    with threads(n_jobs) as mapper:
        for turn in progress(range(passes), "refining"):
            order = _select(network, images, classes, settings.selection, rng, mapper)
            order = steering.to_learn(order, (turn + 1) / passes)
            for batch in blocks(len(order), batch_size):
                middle = (batch.start + batch.stop) / 2
                step(order[batch], (turn + middle / len(order)) / passes, mapper)
                steering.steer(misread[order[batch]].mean(), network, images, classes)
