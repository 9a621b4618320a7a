"""Learning from unlabelled stills and clips, by the rule of `coherence`."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import entropy

from htmlib.model.classifier import N_EXAMPLES
from htmlib.model.coherence import Pool, learn_from_time
from htmlib.model.hierarchy import tracks
from htmlib.model.hierarchy.learning import Knowledge, Plan, trainer_for
from htmlib.model.movies import choose_patterns
from htmlib.model.network import Network, Purpose

GENTLE = 0.1  # of the rates, for a network that has learned more from labels than the run could teach again
SORTED_BEFORE, SORTED_AFTER = 0.65, 0.7  # how far a pool of things must fall into the classes
OF_THINGS = 0.5  # of the distortions, for images that are no strokes of a pen


def motion(distortion: float, are_strokes: bool) -> float:
    """How far a frame moves before the next. Things keep their shape better than handwriting does."""
    return distortion if are_strokes else OF_THINGS * distortion


def is_sorted(pool: Pool, network: Network, share: float, n_jobs: int | None) -> bool:
    """Whether frames tell that `share` of all there is to know of their class: each is read surely, not all alike."""
    posteriors = pool.survey(network, n_jobs)
    variety = entropy(posteriors.mean(0))
    doubt = entropy(posteriors, axis=1).mean()
    mutual_information = variety - doubt
    return mutual_information >= share * entropy(network.priors)


def _unchanged(known: Knowledge) -> Knowledge:
    warnings.warn("The unlabelled images did not sort into the classes, so nothing was learned.", stacklevel=3)
    return known


def watch(
    plan: Plan,
    known: Knowledge,
    stills: np.ndarray,
    clips: Sequence[np.ndarray],
    are_strokes: bool,
    labelled: tuple[np.ndarray, np.ndarray] | None = None,
    make_pool: Callable[..., Pool] = Pool.of,
) -> Knowledge:
    """Learn from time, beside the `labelled` images or else the remembered ones, and the clips that run into those."""
    memory = known.memory
    images, classes = labelled or (memory.images, memory.classes)
    shots = tracks.cut_into_shots(clips)
    frames, names = tracks.named_frames(known.network, images, classes, shots, plan.n_jobs)
    pool = make_pool(stills, shots)
    # Our motion is how handwriting varies, and a linked clip shows its own. Other things may only learn their guesses.
    is_trusted = are_strokes or len(names) > 0
    if not (is_trusted or is_sorted(pool, known.network, SORTED_BEFORE, plan.n_jobs)):
        return _unchanged(known)
    trainer = trainer_for(plan, known)
    learns_anew = memory.n_seen <= min(len(images), N_EXAMPLES)  # its labels are few, and all at hand
    settings = replace(plan.refinement, distortion=motion(known.distortion, are_strokes))
    learn_from_time(
        trainer.network,
        pool,
        np.r_[images, frames],
        np.r_[classes, names],
        settings.gentler(1 if learns_anew else GENTLE),
        plan.schedule.steps(len(pool)),
        trainer.rng,
        known.motions,
        plan.n_jobs,
        Purpose.TRAINING if learns_anew else Purpose.TUNING,
        n_labels=memory.n_seen,
    )
    if not (is_trusted or is_sorted(pool, trainer.network, SORTED_AFTER, plan.n_jobs)):
        return _unchanged(known)
    room = max(N_EXAMPLES - len(memory.images), 0) if plan.schedule.rehearse else 0
    kept = choose_patterns(names, room, trainer.rng)[:room]  # a linked frame never displaces a labelled image
    memory = memory.joined(np.flatnonzero(~memory.is_correction), frames[kept], names[kept])
    n_seen = memory.n_seen + len(pool)
    return replace(known, network=trainer.network, memory=replace(memory, n_seen=n_seen, n_studied=n_seen))
