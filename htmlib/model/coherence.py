"""Letting time teach: what the network reads in one frame is the label of the next.

HSR needs only an error message at the top node, and here a pair of frames supplies it. A still image is its own next
frame, after a motion that we choose.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from htmlib.imaging import Motions, distort
from htmlib.model.hsr import SHARD, Learner, Refinement, Shard, targets_for
from htmlib.model.messages import posterior, read_all
from htmlib.model.network import Network, Purpose
from htmlib.runtime.threads import blocks, progress, threads

PAIRS = 128  # in a step
LABELLED = 32  # images beside them
FIRST_STRENGTH = 0.5  # of the usual distortion, for the frame that teaches
NEXT_STRENGTH = 1.5  # and for the frame that learns
SHARPNESS = 2  # the power to which the first frame's posterior is raised
BALANCING_ROUNDS = 3
MISJUDGED = 2.5  # in logarithms: by how much a network of one label a class may overrate a class's share
SURVEYED = 1000  # frames, to see whether a pool is skewed and whether it was learned
BALANCED_FOR = 0.75  # of a run


@dataclass(frozen=True)
class Pool:
    """Unlabelled frames. Each has the indices of the frames `before` and `after` it, or its own if there is none."""

    frames: np.ndarray
    before: np.ndarray
    after: np.ndarray

    @classmethod
    def of(cls, stills: np.ndarray, clips: Sequence[np.ndarray] = ()) -> Self:
        frames = np.concatenate([stills, *clips]) if clips else stills
        lengths = np.array([len(clip) for clip in clips], int)
        owners = np.r_[np.arange(len(stills)), len(stills) + np.arange(len(clips)).repeat(lengths)]
        goes_on = np.diff(owners) == 0
        places = np.arange(len(frames))
        return cls(frames, places - np.r_[False, goes_on], places + np.r_[goes_on, False])

    def __len__(self) -> int:
        return len(self.frames)

    def survey(self, network: Network, n_jobs: int | None) -> np.ndarray:
        """The posteriors of some frames, always the same ones."""
        surveyed = self.frames[np.random.default_rng(0).permutation(len(self))[:SURVEYED]]
        return read_all(partial(posterior, network), surveyed, network.levels[0].block, n_jobs)

    def pairs(self, count: int, strength: float, motions: Motions, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Random frames, lightly distorted, and a neighbour of each, strongly distorted. Time runs either way."""
        firsts = rng.integers(len(self), size=count)
        nexts = np.where(rng.random(count) < 0.5, self.before[firsts], self.after[firsts])
        first = distort(self.frames[firsts], FIRST_STRENGTH * strength, rng, replace(motions, mirror=False))
        following = distort(self.frames[nexts], NEXT_STRENGTH * strength, rng, motions)
        return first, following


def next_targets(posteriors: np.ndarray, shares: np.ndarray | None) -> np.ndarray:
    """What the next frames should be read as, (classes, images), from the first frames' (images, classes).

    Sharpening alone would end with one class for everything. So each class is scaled towards its entry in `shares`.
    """
    targets = posteriors.T**SHARPNESS
    for _ in range(0 if shares is None else BALANCING_ROUNDS):
        targets /= targets.sum(0)
        targets *= (shares / (targets.sum(1) + np.finfo(float).tiny))[:, None]
    return targets / targets.sum(0)


def is_balanced(done: float, n_labels: int) -> bool:
    """The shares are only a guess. So once the classes have formed, any labels are left to keep them apart."""
    return done < BALANCED_FOR or not n_labels


def shares_in(posteriors: np.ndarray, priors: np.ndarray, labels_a_class: float) -> np.ndarray:
    """The classes' shares of a pool: the `priors`, unless a network reads far more of one than it could by mistake."""
    read = np.bincount(posteriors.argmax(1), minlength=len(priors)) / len(posteriors)
    is_skewed = np.max(read / priors) > np.exp(MISJUDGED / np.sqrt(labels_a_class))
    return read if is_skewed else priors


def learn_from_time(
    network: Network,
    pool: Pool,
    images: np.ndarray,
    classes: np.ndarray,
    settings: Refinement,
    steps: int,
    rng: np.random.Generator,
    motions: Motions = Motions(),
    n_jobs: int | None = -1,
    purpose: Purpose = Purpose.TRAINING,
    seen: Callable[[float], None] | None = None,
    n_labels: int = 0,
) -> None:
    """Refine a network in place on pairs of frames, beside some labelled `images`, of which there may be none.

    The network has learned from `n_labels` so far. After each step `seen` is told the share of the run that is over.
    """
    parts = blocks(PAIRS, SHARD)
    n_labelled = LABELLED // len(parts) if len(images) else 0
    shares = network.priors
    if n_labels:
        shares = shares_in(pool.survey(network, n_jobs), network.priors, n_labels / len(network.priors))

    def look(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        first, following = pool.pairs(SHARD, settings.distortion, motions, rng)
        return posterior(network, first), following

    def shard_of(frames: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Shard:
        if n_labelled:
            chosen = rng.integers(len(images), size=n_labelled)
            frames = np.r_[frames, distort(images[chosen], settings.distortion, rng, motions)]
            targets = np.c_[targets, targets_for(classes[chosen], len(targets))]
        smoothed = (1 - settings.smoothing) * targets + settings.smoothing / len(targets)
        return Shard(frames, smoothed, np.ones(len(frames)))

    with threads(n_jobs) as mapper:
        learner = Learner(network, settings, purpose, mapper)
        for step in progress(range(steps), "watching"):
            done = (step + 0.5) / steps
            rngs = rng.spawn(len(parts))
            posteriors, nexts = zip(*mapper(look, rngs), strict=True)
            targets = next_targets(np.concatenate(posteriors), shares if is_balanced(done, len(images)) else None)
            makers = [partial(shard_of, nexts[k], targets[:, part], rngs[k]) for k, part in enumerate(parts)]
            learner.step(makers, PAIRS + LABELLED, done)
            if seen:
                seen(done)
