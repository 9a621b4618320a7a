"""The ways in which a hierarchy learns: from a training set, from clips, and from more images and classes.

Each takes what is known, and gives what is known afterwards. None changes what it was given, so that a fault or
Ctrl-C leaves a model as it was.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from htmlib.imaging import Motions, some
from htmlib.model.classifier import N_EXAMPLES
from htmlib.model.hierarchy import spreading
from htmlib.model.hierarchy.building import Pretraining
from htmlib.model.hierarchy.memory import Memory
from htmlib.model.hierarchy.new_classes import grown
from htmlib.model.hierarchy.pretraining import pretrain
from htmlib.model.hierarchy.schedule import LESSON_SHARE, Schedule
from htmlib.model.hsr import Refinement, refine
from htmlib.model.messages import posterior
from htmlib.model.motions import choose_motions
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network, Purpose
from htmlib.model.steering import Steering

LEAST_STEPS = 150  # soft coincidences need so many, however few the passes
SMALLEST_BATCH = 8
USUAL_SACCADES = 4
LOOKED_AT = 256  # remembered images that show whether saccades do harm
LOOKS_MAY_COST = 0.01  # the share of them that saccades may lose, beyond as many as one look misreads
ROUNDS = 0.4, 0.7, 1.0  # the share of the unnamed tracks that each round of watching takes the network's word for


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
        return bool(self.steering.motions.move and all_looks <= 2 * one_look + LOOKS_MAY_COST)

    def train(self, images: np.ndarray, classes: np.ndarray, passes: int, rate: float) -> None:
        """At a share of Adam's rates. Plain steps shrink with the evidence by themselves."""
        settings = self.plan.refinement
        if settings.optimizer == "adam":
            settings = settings.with_rates_times(rate)
        self.refine(images, classes, passes, settings)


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
    if not settings.distortion or settings.tolerated_errors is None:
        return most or Motions()
    return choose_motions(images, classes, settings.distortion, plan.rng(), most)


def fit(
    plan: Plan,
    images: np.ndarray,
    classes: np.ndarray,
    memory: Memory,
    clips: Sequence[np.ndarray] = (),
    crop: bool = True,
) -> Knowledge:
    """Pretrain level by level on movies, then refine on the images and on what their labels spread to."""
    rng = plan.rng()
    weights = plan.weigh(classes)
    network = pretrain(images, classes, plan.pretraining, rng, plan.n_jobs, clips, crop)
    network.priors = np.bincount(classes, weights) / weights.sum()
    start = Knowledge(network, memory, plan.refinement.distortion, _motions(plan, images, classes))
    trainer = Trainer(plan, start, rng, Purpose.TRAINING)
    trainer.steering.keep_unseen(classes, rng)
    passes = plan.schedule.passes(len(images)) if classes.any() else 0  # one class alone teaches nothing
    trainer.refine(images, classes, passes, _with_enough_steps(plan, passes * len(images)))
    memory = replace(memory, n_seen=len(images), n_studied=len(images))
    if clips and passes:
        memory = _spread(trainer, replace(memory, images=images, classes=classes), clips, memory)
    return trainer.knowledge(memory)


def _trainer(plan: Plan, known: Knowledge) -> Trainer:
    own = replace(known, network=copy.deepcopy(known.network))
    return Trainer(plan, own, plan.rng(known.memory.n_seen), Purpose.TUNING)


def update(plan: Plan, known: Knowledge, images: np.ndarray, classes: np.ndarray) -> Knowledge:
    """Learn more labelled images, on the plan's schedule. Classes that are new first get coincidences."""
    is_new = ~np.isin(classes, known.memory.classes)
    if is_new.any():
        rng = plan.rng(known.memory.n_seen)
        motions = _motions(
            plan, np.r_[known.memory.images, images], np.r_[known.memory.classes, classes], known.motions
        )
        known = replace(known, network=grown(known.network, images[is_new], classes[is_new], rng), motions=motions)
    trainer = _trainer(plan, known)
    memory = plan.schedule.update(trainer.train, known.memory, images, classes, trainer.rng)
    had_lesson = memory.n_studied > known.memory.n_studied
    return trainer.knowledge(memory) if had_lesson else replace(known, network=trainer.network, memory=memory)


def watch(plan: Plan, known: Knowledge, clips: Sequence[np.ndarray]) -> Knowledge:
    """Spread the known labels through clips. While the memory holds every image seen, first pretrain anew on them."""
    memory = known.memory
    remembers_all = memory.n_seen <= len(memory.images)
    has_each_class = len(np.unique(memory.classes)) == len(known.network.priors)
    if remembers_all and has_each_class:
        return fit(plan, memory.images, memory.classes, memory, clips)
    trainer = _trainer(plan, known)
    return replace(known, network=trainer.network, memory=_spread(trainer, memory, clips, memory))


def _spread(trainer: Trainer, known: Memory, clips: Sequence[np.ndarray], memory: Memory) -> Memory:
    """Spread the `known` labels through clips, learn from them, and give `memory` with some of their frames."""
    network, n_jobs = trainer.network, trainer.plan.n_jobs
    schedule = replace(trainer.plan.schedule, rehearse=True)
    of_images, of_clips = spreading.find_tracks(network, known.images, clips, n_jobs)
    frames = np.concatenate(clips)
    tracks = of_clips.repeat([len(clip) for clip in clips])
    names = np.full(max(of_images.max(), tracks.max()) + 1, spreading.NONE)
    names[of_images] = known.classes
    classes = names[tracks]
    unnamed = classes == spreading.NONE

    def learn(share: float) -> None:
        named = classes != spreading.NONE
        count = round(share * schedule.shown(len(known.images) + named.sum()))
        schedule.lesson(trainer.train, known, frames[named], classes[named], round(LESSON_SHARE * count), trainer.rng)

    if not unnamed.all():
        learn(0.5 if unnamed.any() else 1.5)
    for share in ROUNDS if unnamed.any() else ():
        beliefs = spreading.read_tracks(network, frames[unnamed], tracks[unnamed], n_jobs)
        classes[unnamed] = spreading.surest(beliefs, share)
        learn(0.5 * share)
    frames, classes = frames[classes != spreading.NONE], classes[classes != spreading.NONE]
    n_seen = memory.n_seen + len(frames)
    room = N_EXAMPLES - len(memory.images) if trainer.plan.schedule.rehearse else 0
    kept = choose_patterns(classes, room, trainer.rng)[:room]  # a guessed label never displaces a given one
    return Memory(np.r_[memory.images, frames[kept]], np.r_[memory.classes, classes[kept]], n_seen, n_seen)
