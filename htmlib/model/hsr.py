"""HTM supervised refinement: the feedback pass, carrying the error (Rehn & Maltoni, §3)."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from htmlib.imaging import distort
from htmlib.model.messages import Evidence, feed_forward, pass_down, posterior
from htmlib.model.network import Network, Parameter, at_level
from htmlib.model.optimisers import Adam, PlainSteps
from htmlib.model.steering import Steering
from htmlib.runtime.threads import blocks, progress, threads

SHARD = 64  # images that a thread takes at a time; fixed, so that results do not depend on the thread count
LOSSES = ("cross-entropy", "squared", "uncorrected")
BOOST = 10  # how many times more often boosting draws an error
MANY = 200_000  # parameters, from which their update is worth sharing among threads


@dataclass(frozen=True, kw_only=True)
class Refinement:
    """The settings of HSR, which `HierarchicalHTM` describes. Left alone, they are the paper's plainest rule."""

    batch_size: int | None = None
    selection: str = "all"
    loss: str = "squared"
    optimizer: str = "sgd"
    output_rate: float = 1.0
    group_rate: tuple[float, ...] = (1.0,)
    coincidence_rate: float = 0.0
    exponent_rate: float = 1.0
    decay: float = 0.0
    smoothing: float = 0.0
    anneal: bool = False
    fixed_groups: bool = False
    top_percent_groups: float | None = None
    sparse_pcg: float | None = None
    distortion: float = 0.0
    tolerated_errors: float | None = None

    def with_rates_times(self, factor: float) -> Self:
        return replace(
            self,
            output_rate=factor * self.output_rate,
            group_rate=tuple(factor * rate for rate in self.group_rate),
            coincidence_rate=factor * self.coincidence_rate,
            exponent_rate=factor * self.exponent_rate,
        )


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
    target = (1 - smoothing) * is_true + smoothing / len(priors)
    error = target - believed
    if loss == "cross-entropy":
        return error / likelihood
    correction = (believed * error).sum(0) if loss == "squared" else 0
    return scale * (error - correction)


def free_parameters(network: Network, settings: Refinement) -> list[Parameter]:
    """Each learned part of each node whose rate is not zero, from the top level down."""
    strongest = settings.top_percent_groups and settings.top_percent_groups / 100
    rates = {"coincidences": settings.coincidence_rate, "exponents": settings.exponent_rate}
    found = []
    for depth, level in reversed(list(enumerate(network.levels))):
        for index, node in enumerate(level):
            if node is network.top:
                found.append(Parameter(node, depth, index, "table", settings.output_rate))
            else:
                kind = "links" if settings.fixed_groups else "table"
                found.append(Parameter(node, depth, index, kind, at_level(settings.group_rate, depth), strongest))
            found += [Parameter(node, depth, index, part, rates[part]) for part in level.learned if part != "table"]
    return [parameter for parameter in found if parameter.rate]


def _descend(network: Network, evidence: Evidence, error: np.ndarray, parameters: Sequence[Parameter]) -> list:
    """Send an error message down, and gather what each level finds, in the order of `parameters`."""
    top_first = [iter(feedback.descents) for _, feedback in pass_down(network, evidence, error, parameters)]
    return [next(top_first[-1 - parameter.depth]) for parameter in parameters]


def descents(
    network: Network, images: np.ndarray, classes: np.ndarray, parameters: list[Parameter], settings: Refinement
) -> list[np.ndarray]:
    """Minus the gradient of the loss by each parameter, summed over the images and a shared node's positions.

    Plain twins: `plain.hsr.descents` and `plain.soft.descents`.
    """
    evidence = feed_forward(network, images)
    error = error_message(network.priors, evidence.likelihood, classes, settings.loss, settings.smoothing)
    return _descend(network, evidence, error, parameters)


def _select(
    network: Network, images: np.ndarray, classes: np.ndarray, how: str, rng: np.random.Generator, mapper: Callable
) -> np.ndarray:
    """The images of one pass, in their order."""
    if how == "all":
        return rng.permutation(len(images))
    guesses = mapper(lambda block: posterior(network, images[block]).argmax(1), blocks(len(images), SHARD))
    is_wrong = np.concatenate(list(guesses)) != classes
    if how == "errors":
        return rng.permutation(np.flatnonzero(is_wrong))
    odds = np.where(is_wrong, BOOST, 1)
    return rng.choice(len(images), math.ceil(len(images) / 2), p=odds / odds.sum())


def _update_rule(parameter: Parameter, network: Network, settings: Refinement) -> Adam | PlainSteps:
    if settings.optimizer == "adam":
        return Adam(parameter, settings.decay)
    return PlainSteps(parameter, None if parameter.node is network.top else settings.sparse_pcg, settings.anneal)


def _summed(shards: Iterable[list[np.ndarray]]) -> list[np.ndarray]:
    shards = iter(shards)
    totals = next(shards)
    for shard in shards:
        for total, part in zip(totals, shard, strict=True):
            total += part
    return totals


def refine(
    network: Network,
    images: np.ndarray,
    classes: np.ndarray,
    settings: Refinement,
    passes: int,
    rng: np.random.Generator,
    n_jobs: int | None = -1,
    weights: np.ndarray | None = None,
    steering: Steering | None = None,
) -> None:
    """Refine a network in place over `passes` passes through labelled images.

    Each image counts by its entry in `weights`. `steering` sets the strength of the distortions.
    Plain twin: `plain.hsr.refine`.
    """
    parameters = free_parameters(network, settings)
    if not passes or not parameters:
        return
    steering = steering or Steering(settings.distortion, settings.tolerated_errors)
    rules = [_update_rule(parameter, network, settings) for parameter in parameters]
    batch_size = min(settings.batch_size or len(images), len(images))
    weight = np.ones(len(images)) if weights is None else weights
    misread = np.zeros(len(images), bool)

    def descend(shard: tuple[np.ndarray, np.random.Generator]) -> list[np.ndarray]:
        chosen, rng = shard
        shown = distort(images[chosen], steering.in_use, rng) if steering.in_use else images[chosen]
        evidence = feed_forward(network, shown)
        likelihood = evidence.likelihood
        misread[chosen] = (network.priors * likelihood.T).argmax(1) != classes[chosen]
        error = error_message(network.priors, likelihood, classes[chosen], settings.loss, settings.smoothing)
        return _descend(network, evidence, weight[chosen] * error, parameters)

    def step(batch: np.ndarray, done: float, mapper: Callable) -> None:
        shards = [batch[block] for block in blocks(len(batch), SHARD)]
        rngs = rng.spawn(len(shards)) if steering.in_use else [rng] * len(shards)
        totals = _summed(mapper(descend, list(zip(shards, rngs, strict=True))))
        is_large = len(shards) > 1 and sum(total.size for total in totals) > MANY
        each_rule = mapper if is_large else map
        list(each_rule(lambda k: rules[k].step(totals[k], batch_size, done), range(len(rules))))

    with threads(n_jobs) as mapper:
        for turn in progress(range(passes), "refining"):
            order = _select(network, images, classes, settings.selection, rng, mapper)
            order = steering.to_learn(order, (turn + 1) / passes)
            for batch in blocks(len(order), batch_size):
                middle = (batch.start + batch.stop) / 2
                step(order[batch], (turn + middle / len(order)) / passes, mapper)
                steering.steer(misread[order[batch]].mean(), network, images, classes)
