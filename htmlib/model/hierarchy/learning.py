"""How a hierarchy learns from labels: from a training set, and from more images and classes.

Each takes what is known, and gives what is known afterwards. None changes what it was given, so that a fault or
Ctrl-C leaves a model as it was.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from htmlib.imaging import Motions, some
from htmlib.model.hierarchy.building import Pretraining
from htmlib.model.hierarchy.memory import Memory
from htmlib.model.hierarchy.new_classes import grown, head_start
from htmlib.model.hierarchy.pretraining import pretrain
from htmlib.model.hierarchy.schedule import Schedule
from htmlib.model.hsr import Refinement, refine
from htmlib.model.messages import posterior, tempered_posterior
from htmlib.model.motions import choose_motions
from htmlib.model.network import Network, Purpose
from htmlib.model.steering import Steering

LEAST_STEPS = 150  # soft coincidences need so many, however few the passes
SMALLEST_BATCH = 8
USUAL_SACCADES = 4
LEAST_MOVE = 0.5  # of the usual; images that may not move so far get no saccades
LOOKED_AT = 256  # remembered images that show whether saccades do harm
LOOKS_MAY_COST = 0.01  # the share of them that saccades may lose, beyond as many as one look misreads


@dataclass(frozen=True)
class Plan:
    """The settings of every stage. `weigh(classes)` gives each image's weight."""

    pretraining: Pretraining
    refinement: Refinement
    schedule: Schedule
    weigh: Callable[[np.ndarray], np.ndarray]
    seed: int
    n_jobs: int | None

    def rng(self, stream: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, stream])


@dataclass(frozen=True)
class Knowledge:
    """All that a hierarchy has learned: also how strongly to distort, in which ways, and whether to take saccades."""

    network: Network
    memory: Memory
    distortion: float
    motions: Motions = Motions()
    looks_aside: bool = True

    def beliefs(self, images: np.ndarray, saccades: int) -> np.ndarray:
        """Class probabilities, (images, classes)."""
        return tempered_posterior(self.network, images, saccades if self.looks_aside else 0, self.motions.mirror)


class Trainer:
    """Refines one network in place, with one stream of random numbers and one steering."""

    def __init__(self, plan: Plan, known: Knowledge, rng: np.random.Generator, purpose: Purpose) -> None:
        self.plan = plan
        self.network = known.network
        self.rng = rng
        self.purpose = purpose
        settings = plan.refinement
        self.steering = Steering(settings.distortion, settings.tolerated_errors, known.distortion, known.motions)

    def refine(self, images: np.ndarray, classes: np.ndarray, passes: int, settings: Refinement) -> None:
        weights, n_jobs = self.plan.weigh(classes), self.plan.n_jobs
        refine(self.network, images, classes, settings, passes, self.rng, n_jobs, weights, self.steering, self.purpose)

    def knowledge(self, memory: Memory) -> Knowledge:
        """What is known after a full lesson."""
        motions = self.steering.motions
        return Knowledge(self.network, memory, self.steering.in_use, motions, self._looks_are_harmless(memory))

    def _looks_are_harmless(self, memory: Memory) -> bool:
        """They are not where held-out images forbade moving, or where they spoil images that one look reads."""
        if self.plan.refinement.tolerated_errors is None:
            return True
        images, classes = some(memory.images, LOOKED_AT), some(memory.classes, LOOKED_AT)
        one_look, all_looks = (
            np.mean(posterior(self.network, images, saccades, self.steering.motions.mirror).argmax(1) != classes)
            for saccades in (0, USUAL_SACCADES)
        )
        return bool(self.steering.motions.move >= LEAST_MOVE and all_looks <= 2 * one_look + LOOKS_MAY_COST)

    def train(self, images: np.ndarray, classes: np.ndarray, passes: int, rate: float) -> None:
        self.refine(images, classes, passes, self.plan.refinement.gentler(rate))


def _with_enough_steps(plan: Plan, shown: int) -> Refinement:
    """A short run of a soft network takes smaller batches."""
    settings = plan.refinement
    if not plan.pretraining.soft or settings.batch_size is None:
        return settings
    largest = max(shown // LEAST_STEPS, SMALLEST_BATCH)
    return replace(settings, batch_size=min(settings.batch_size, largest))


def _motions(plan: Plan, images: np.ndarray, classes: np.ndarray, most: Motions | None = None) -> Motions:
    """Unless distortions are steered, they move in all the usual ways."""
    settings = plan.refinement
    if settings.tolerated_errors is None:
        return most or Motions()
    return choose_motions(images, classes, settings.distortion or 1, plan.rng(), most)


def fit(
    plan: Plan,
    images: np.ndarray,
    classes: np.ndarray,
    memory: Memory,
    clips: Sequence[np.ndarray] = (),
    crop: bool = True,
) -> Knowledge:
    """Pretrain level by level on movies, or on real `clips`, and then refine on the images."""
    rng = plan.rng()
    weights = plan.weigh(classes)
    network = pretrain(images, classes, plan.pretraining, rng, plan.n_jobs, clips, crop)
    network.priors = np.bincount(classes, weights) / weights.sum()
    pretrained = Knowledge(network, memory, plan.refinement.distortion, _motions(plan, images, classes))
    trainer = Trainer(plan, pretrained, rng, Purpose.TRAINING)
    trainer.steering.keep_unseen(classes, rng)
    passes = plan.schedule.passes(len(images)) if classes.any() else 0  # one class alone teaches nothing
    trainer.refine(images, classes, passes, _with_enough_steps(plan, passes * len(images)))
    memory = replace(memory, n_seen=len(images), n_studied=len(images))
    return trainer.knowledge(memory)


def start(plan: Plan, images: np.ndarray, clips: Sequence[np.ndarray]) -> Knowledge:
    """Pretrain with no label: on the clips or, with none, on movies of the images."""
    nothing = Memory(images[:0], np.zeros(0, int), 0, 0)
    shown = images[:0] if clips else images
    network = pretrain(shown, np.zeros(len(shown), int), plan.pretraining, plan.rng(), plan.n_jobs, clips)
    return Knowledge(network, nothing, plan.refinement.distortion)


def trainer_for(plan: Plan, known: Knowledge) -> Trainer:
    """One that works on a copy of the network."""
    own = replace(known, network=copy.deepcopy(known.network))
    return Trainer(plan, own, plan.rng(known.memory.n_seen), Purpose.TUNING)


def update(plan: Plan, known: Knowledge, images: np.ndarray, classes: np.ndarray) -> Knowledge:
    """Learn more labelled images, on the plan's schedule. Classes that are new first get coincidences."""
    is_new = ~np.isin(classes, known.memory.classes)
    if is_new.any():
        rng = plan.rng(known.memory.n_seen)
        everything = np.r_[known.memory.images, images], np.r_[known.memory.classes, classes]
        motions = _motions(plan, *everything, most=Motions(mirror=known.motions.mirror))
        known = replace(known, network=grown(known.network, images[is_new], classes[is_new], rng), motions=motions)
    trainer = trainer_for(plan, known)
    priors = known.network.priors
    trainer.network.priors = priors * head_start(np.r_[known.memory.classes, classes], len(priors))
    memory = plan.schedule.update(trainer.train, known.memory, images, classes, trainer.rng)
    trainer.network.priors = priors
    had_lesson = memory.n_studied > known.memory.n_studied
    return trainer.knowledge(memory) if had_lesson else replace(known, network=trainer.network, memory=memory)
