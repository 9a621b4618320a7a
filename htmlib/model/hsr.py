"""HTM supervised refinement: the feedback pass, carrying the error (Rehn & Maltoni, §3)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from htmlib.imaging import distort
from htmlib.model.hierarchy.optimisers import Adam, Parameter, PlainSteps
from htmlib.model.kernels import paired_dots, spread, strongest, sum_columns
from htmlib.model.messages import belief, feed_back, feed_forward, posterior
from htmlib.model.network import Network, Node, at_level
from htmlib.runtime.threads import blocks, progress, threads

BLOCK = 64  # images a thread takes at a time; fixed, so that results do not depend on the thread count
LOSSES = ("cross-entropy", "squared", "uncorrected")
BOOST = 10  # how many times more often boosting draws an error


@dataclass(kw_only=True, repr=False, eq=False)
class Refinement:
    """The settings of HSR; `HierarchicalHTM` describes them."""

    epochs: int | str = "auto"
    iterations: int = 2
    batch_size: int | None = 128
    selection: str = "all"
    loss: str = "cross-entropy"
    optimizer: str = "adam"
    output_rate: float = 0.15
    group_rate: tuple[float, ...] = (0.15,)
    coincidence_rate: float = 7.0
    anneal: bool = False
    fixed_groups: bool = False
    top_percent_groups: float | None = None
    sparse_pcg: float | None = None
    distortion: float = 1.0


def default_passes(count: int) -> int:
    """Passes through `count` images: fewer as there are more, so that time grows as the square root."""
    return min(max(round(4400 / count**0.5), 10), 300)


def error_message(priors: np.ndarray, likelihood: np.ndarray, classes: np.ndarray, loss: str) -> np.ndarray:
    """Q, minus the loss's derivative by each class's likelihood, (classes, images).

    "uncorrected" is the squared loss without the correction term, and so no true gradient.
    """
    if loss not in LOSSES:
        raise ValueError(f"There is no loss {loss!r}; choose from {', '.join(LOSSES)}.")
    scale = priors[:, None] / (priors @ likelihood)
    believed, truth = scale * likelihood, np.arange(len(priors))[:, None] == classes
    error = truth - believed
    if loss == "cross-entropy":
        return error / likelihood
    return scale * (error - (believed * error).sum(0) * (loss == "squared"))


def _table_descent(
    node: Node, activation: np.ndarray, message: np.ndarray, links_only: bool, top: float | None
) -> np.ndarray:
    if top is not None:
        columns, rows, values = strongest(np.ascontiguousarray(activation.T), top / 100)
        descent = spread(columns, rows, values, np.ascontiguousarray(message.T), len(activation))
        return descent[node.links()] if links_only else descent
    return paired_dots(*node.links(), activation, message) if links_only else activation @ message.T


def descents(
    network: Network,
    images: np.ndarray,
    classes: np.ndarray,
    parameters: list[Parameter],
    settings: Refinement,
    weights: np.ndarray | float = 1.0,
) -> list[np.ndarray]:
    """Minus the gradient of the loss by each parameter, summed over the images and a shared node's positions.

    Each image's loss counts by its entry in `weights`. Plain twin: `plain.hsr.descents`.
    """
    evidence = feed_forward(network, images)
    error = weights * error_message(network.priors, evidence.messages[-1], classes, settings.loss)
    arrived, found = feed_back(network, evidence, error), []
    if any(parameter.depth == 0 for parameter in parameters):
        parts = zip(arrived[0], evidence.columns, evidence.patches, strict=True)
        arrived[0] = [sum_columns(message, columns, len(patches)) for message, columns, patches in parts]
    for parameter in parameters:
        node, depth, index = parameter.node, parameter.depth, parameter.index
        activation, message = evidence.activations[depth][index], arrived[depth][index]
        if parameter.kind == "coincidences":
            moments = belief(node, activation, message) @ evidence.patches[index]  # of (x - 128, |x|², 1)
            found.append(2 / network.sigma**2 * (moments[:, :-2] - moments[:, -1:] * (node.coincidences - 128)))
        else:
            top = None if node is network.top else settings.top_percent_groups
            found.append(_table_descent(node, activation, message, parameter.kind == "links", top))
    return found


def free_parameters(network: Network, settings: Refinement) -> list[Parameter]:
    """Every table and set of coincidences whose rate is not zero."""
    *below, _ = network.levels
    found = [Parameter(network.top, len(below), 0, "table", settings.output_rate)]
    for depth, level in enumerate(below):
        rate = at_level(settings.group_rate, depth)
        kind = "links" if settings.fixed_groups else "table"
        found += [Parameter(node, depth, index, kind, rate) for index, node in enumerate(level)]
    found += [Parameter(node, 0, i, "coincidences", settings.coincidence_rate) for i, node in enumerate(below[0])]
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
        return Adam(parameter)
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
) -> None:
    """Refine a network in place over `passes` passes through labelled images, with all rates times `pace`.

    Each image counts by its entry in `weights`. Plain twin: `plain.hsr.refine`.
    """
    parameters = free_parameters(network, settings)
    if not passes or not parameters:
        return
    updates = [_update_rule(parameter, network, settings) for parameter in parameters]
    batch_size = min(settings.batch_size or len(images), len(images))
    weight = np.ones(len(images)) if weights is None else weights

    def descend(shard: tuple[np.ndarray, np.random.Generator]) -> list[np.ndarray]:
        chosen, rng = shard
        shown = distort(images[chosen], settings.distortion, rng) if settings.distortion else images[chosen]
        return descents(network, shown, classes[chosen], parameters, settings, weight[chosen])

    def step(batch: np.ndarray, done: float, mapper: Callable) -> None:
        shards = [batch[block] for block in blocks(len(batch), BLOCK)]
        rngs = rng.spawn(len(shards)) if settings.distortion else [rng] * len(shards)
        totals = reduce(_add, mapper(descend, list(zip(shards, rngs, strict=True))))
        mapper = mapper if len(shards) > 1 else map
        list(mapper(lambda k: updates[k].step(totals[k], batch_size, done, pace), range(len(updates))))

    with threads(n_jobs) as mapper:
        for turn in progress(range(passes), "refining"):
            order = _select(network, images, classes, settings.selection, rng, mapper)
            for batch in blocks(len(order), batch_size):
                step(order[batch], (turn + (batch.start + batch.stop) / 2 / len(order)) / passes, mapper)
