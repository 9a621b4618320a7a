"""HTM supervised refinement: the feedback pass, carrying the error (Rehn & Maltoni, §3)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from htmlib.model.messages import Evidence, feed_forward, pass_down, posterior
from htmlib.model.network import Network, Parameter, Purpose, at_level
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

    def gentler(self, share: float) -> Self:
        """At a share of Adam's rates. Plain steps shrink with the evidence by themselves."""
        return self.with_rates_times(share) if self.optimizer == "adam" else self


def targets_for(classes: np.ndarray, count: int, smoothing: float = 0.0) -> np.ndarray:
    """Labels as wanted posteriors, (classes, images). The share `smoothing` of each is spread over all `count`."""
    is_true = np.arange(count)[:, None] == classes
    return (1 - smoothing) * is_true + smoothing / count


def error_towards(priors: np.ndarray, likelihood: np.ndarray, targets: np.ndarray, loss: str) -> np.ndarray:
    """Q, minus the loss's derivative by each class's likelihood, (classes, images).

    "uncorrected" is the squared loss without the correction term, and so no true gradient.
    """
    if loss not in LOSSES:
        raise ValueError(f"There is no loss {loss!r}; choose from {', '.join(LOSSES)}.")
    scale = priors[:, None] / (priors @ likelihood)
    believed = scale * likelihood
    error = targets - believed
    if loss == "cross-entropy":
        return error / likelihood
    correction = (believed * error).sum(0) if loss == "squared" else 0
    return scale * (error - correction)


def error_message(
    priors: np.ndarray, likelihood: np.ndarray, classes: np.ndarray, loss: str, smoothing: float = 0.0
) -> np.ndarray:
    """The error message when each image's class is known."""
    return error_towards(priors, likelihood, targets_for(classes, len(priors), smoothing), loss)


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
    network: Network,
    images: np.ndarray,
    classes: np.ndarray,
    parameters: list[Parameter],
    settings: Refinement,
    purpose: Purpose = Purpose.TUNING,
) -> list[np.ndarray]:
    """Minus the gradient of the loss by each parameter, summed over the images and a shared node's positions.

    Plain twins: `plain.hsr.descents` and `plain.soft.descents`.
    """
    evidence = feed_forward(network, images, purpose)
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


@dataclass(frozen=True)
class Shard:
    """Some images of a batch, the posteriors (classes, images) that they should have, and how much each counts."""

    images: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


class Learner:
    """Moves a network's free parameters in place, a batch at a time, whether labels or time give the targets."""

    def __init__(self, network: Network, settings: Refinement, purpose: Purpose, mapper: Callable) -> None:
        self.network, self.loss, self.purpose, self.mapper = network, settings.loss, purpose, mapper
        self.parameters = free_parameters(network, settings)
        self.rules = [_update_rule(parameter, network, settings) for parameter in self.parameters]

    def _descend(self, make: Callable[[], Shard]) -> tuple[Evidence, list[np.ndarray]]:
        shard = make()
        evidence = feed_forward(self.network, shard.images, self.purpose)
        error = error_towards(self.network.priors, evidence.likelihood, shard.targets, self.loss)
        return evidence, _descend(self.network, evidence, shard.weights * error, self.parameters)

    def step(self, makers: Sequence[Callable[[], Shard]], count: int, done: float) -> np.ndarray:
        """One step, when the share `done` of the run is over. Each thread makes a shard of `count` images in all.

        Gives the class that each image was read as.
        """
        shards = iter(self.mapper(self._descend, makers))
        first, totals = next(shards)
        likelihoods = [first.likelihood]
        for evidence, parts in shards:
            likelihoods.append(evidence.likelihood)
            for total, part in zip(totals, parts, strict=True):
                total += part
        is_large = len(makers) > 1 and sum(total.size for total in totals) > MANY
        each_rule: Callable = self.mapper if is_large else map
        list(each_rule(lambda k: self.rules[k].step(totals[k], count, done), range(len(self.rules))))
        for level, trace in zip(self.network.levels, first.traces, strict=True):
            level.remember(trace)
        return (self.network.priors * np.hstack(likelihoods).T).argmax(1)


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
    purpose: Purpose = Purpose.TRAINING,
) -> None:
    """Refine a network in place over `passes` passes through labelled images.

    Each image counts by its entry in `weights`. `steering` sets the distortions.
    Plain twin: `plain.hsr.refine`.
    """
    if not passes or not free_parameters(network, settings):
        return
    steering = steering or Steering(settings.distortion, settings.tolerated_errors)
    batch_size = min(settings.batch_size or len(images), len(images))
    weight = np.ones(len(images)) if weights is None else weights

    def shard_of(chosen: np.ndarray, rng: np.random.Generator) -> Shard:
        targets = targets_for(classes[chosen], len(network.priors), settings.smoothing)
        return Shard(steering.distorted(images[chosen], rng), targets, weight[chosen])

    def makers(batch: np.ndarray) -> list:
        parts = [batch[block] for block in blocks(len(batch), SHARD)]
        rngs = rng.spawn(len(parts)) if steering.in_use else [rng] * len(parts)
        return [partial(shard_of, *pair) for pair in zip(parts, rngs, strict=True)]

    with threads(n_jobs) as mapper:
        learner = Learner(network, settings, purpose, mapper)
        for turn in progress(range(passes), "refining"):
            order = _select(network, images, classes, settings.selection, rng, mapper)
            order = steering.to_learn(order, (turn + 1) / passes)
            for batch in blocks(len(order), batch_size):
                middle = (batch.start + batch.stop) / 2
                done = (turn + middle / len(order)) / passes
                read = learner.step(makers(order[batch]), batch_size, done)
                steering.steer(np.mean(read != classes[order[batch]]), done, network, images, classes)
