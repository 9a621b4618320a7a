"""How much HSR an update gets: a gentle touch for more of the same, and a full lesson for what is new."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from htmlib.model.classifier import N_EXAMPLES
from htmlib.model.hierarchy import spreading
from htmlib.model.hierarchy.memory import Memory, balanced
from htmlib.model.hierarchy.steering import Steering
from htmlib.model.hsr import Refinement, refine
from htmlib.model.network import Network

TOUCH_PACES = (200, 1000), (0.05, 0.25)  # for so many new images, a touch uses this share of Adam's rates
LESSON_PACES = (50, 500), (0.2, 0.4)  # and a lesson this, once the network knows more than it remembers
LESSON_SHARE, NEW_CLASS_SHARE = 0.45, 0.35  # of the images that `fit` would show
LEAST_SHOWN = 12_000
REVIEW_PASSES, REVIEW_PACE = 10, 0.1
ROUNDS = 0.4, 0.7, 1.0  # the share of the unnamed tracks that each round of watching takes the network's word for


@dataclass
class Teacher:
    """Refines one network in place, under one set of settings."""

    network: Network
    settings: Refinement
    steering: Steering
    weigh: Callable[[np.ndarray], np.ndarray]
    rng: np.random.Generator
    n_jobs: int | None

    def teach(
        self, images: np.ndarray, classes: np.ndarray, passes: int, pace: float = 1.0, least_steps: int = 0
    ) -> None:
        pace = pace if self.settings.optimizer == "adam" else 1.0  # plain steps shrink with the evidence by themselves
        given = self.rng, self.n_jobs, pace, self.weigh(classes), self.steering, least_steps
        refine(self.network, images, classes, self.settings, passes, *given)

    def touch(self, images: np.ndarray, classes: np.ndarray, memory: Memory | None) -> None:
        """A few gentle passes, beside the examples."""
        pace = float(np.interp(len(images), *TOUCH_PACES))
        shown = memory.beside(images, classes) if memory else (images, classes)
        self.teach(*shown, self.settings.iterations, pace)

    def lesson(self, images: np.ndarray, classes: np.ndarray, memory: Memory | None, budget: int, seen: int) -> None:
        """Show about `budget` images. The examples are repeated, so that every class comes as often."""
        pace = float(np.interp(len(images), *LESSON_PACES)) if seen > N_EXAMPLES else 1.0
        if memory:
            images, classes = np.r_[memory.images, images], np.r_[memory.classes, classes]
        budget = max(budget, LEAST_SHOWN)
        passes = int(np.clip(budget // len(images), 1, 10))
        shown = balanced(classes, budget // passes, self.rng)
        self.teach(images[shown], classes[shown], passes, pace)

    def review(self, memory: Memory) -> None:
        """After a lesson the network favours the classes that it saw in most variety. The examples treat all alike."""
        shown = balanced(memory.classes, len(memory.classes), self.rng)
        self.teach(memory.images[shown], memory.classes[shown], REVIEW_PASSES, REVIEW_PACE)

    def watch(
        self, known: Memory, clips: Sequence[np.ndarray], budget: Callable[[int], int], seen: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Spread the known labels through clips and learn from them. Gives the frames that got a class, and those."""
        of_images, of_clips = spreading.find_tracks(self.network, known.images, clips, self.n_jobs)
        frames, tracks = np.concatenate(clips), of_clips.repeat([len(clip) for clip in clips])
        names = np.full(max(of_images.max(), tracks.max()) + 1, spreading.NONE)
        names[of_images] = known.classes
        classes, unnamed = names[tracks], names[tracks] == spreading.NONE

        def learn(share: float) -> None:
            named = classes != spreading.NONE
            count = round(share * budget(len(known.images) + named.sum()))
            self.lesson(frames[named], classes[named], known, round(LESSON_SHARE * count), seen)

        if not unnamed.all():
            learn(0.5 if unnamed.any() else 1.5)
        for share in ROUNDS if unnamed.any() else ():
            beliefs = spreading.read_tracks(self.network, frames[unnamed], tracks[unnamed], self.n_jobs)
            classes[unnamed] = spreading.surest(beliefs, share)
            learn(0.5 * share)
        return frames[classes != spreading.NONE], classes[classes != spreading.NONE]
