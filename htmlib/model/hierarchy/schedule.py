"""How much training an update gets: fine-tuning for more of the same, and a full lesson for what is new.

The schedule knows no network, so a rival can follow it too.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from htmlib.model.classifier import N_EXAMPLES
from htmlib.model.hierarchy.memory import Memory, balanced

Train = Callable[[np.ndarray, np.ndarray, int, float], None]  # images, classes, passes, and a share of the rates

TUNING_RATES = (200, 1000), (0.05, 0.25)  # for so many new images, fine-tuning uses this share of the rates
LESSON_RATES = (50, 500), (0.2, 0.4)  # and a lesson this, once the network knows more than it remembers
LESSON_SHARE = 0.45  # of the images that `fit` would show
NEW_CLASS_SHARE = 0.35  # the same, for a lesson on new classes alone
LEAST_SHOWN = 12_000  # images in a lesson
MOST_PASSES = 10  # of a lesson; a longer one repeats images within a pass
REVIEW_PASSES = 10
REVIEW_RATE = 0.1


@dataclass(frozen=True)
class Schedule:
    """`passes(count)` is how often `fit` goes through so many images, and `iterations` how often fine-tuning does.

    `steps(count)` is how many steps learn from so many unlabelled frames.
    """

    passes: Callable[[int], int]
    steps: Callable[[int], int]
    iterations: int
    rehearse: bool

    def shown(self, count: int) -> int:
        """How many images `fit` would show, in all its passes through `count`."""
        return count * self.passes(count)

    def update(
        self, train: Train, memory: Memory, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator
    ) -> Memory:
        """Train on new images, and give the new memory.

        New classes get a lesson, as does a young model whose images have doubled since its last one.
        """
        n_seen = memory.n_seen + len(images)
        has_new_class = not np.isin(classes, memory.classes).all()
        has_doubled = memory.n_studied < N_EXAMPLES and n_seen >= 2 * memory.n_studied
        if has_new_class or (has_doubled and self.rehearse):
            if has_doubled:
                budget = LESSON_SHARE * self.shown(len(images) + len(memory.images))
            else:
                budget = NEW_CLASS_SHARE * self.shown(len(images))
            self.lesson(train, memory, images, classes, round(budget), rng)
            memory = replace(memory, n_studied=n_seen)
        else:
            shown = memory.beside(images, classes) if self.rehearse else (images, classes)
            train(*shown, self.iterations, float(np.interp(len(images), *TUNING_RATES)))
        if self.rehearse or has_new_class:
            memory = memory.after(images, classes, rng)
        if self.rehearse and has_new_class:
            _review(train, memory, rng)
        return replace(memory, n_seen=n_seen)

    def lesson(
        self,
        train: Train,
        memory: Memory,
        images: np.ndarray,
        classes: np.ndarray,
        budget: int,
        rng: np.random.Generator,
    ) -> None:
        """Show about `budget` images. The examples are repeated, so that every class comes as often."""
        rate = float(np.interp(len(images), *LESSON_RATES)) if memory.n_seen > N_EXAMPLES else 1.0
        if self.rehearse:
            images = np.r_[memory.images, images]
            classes = np.r_[memory.classes, classes]
        budget = max(budget, LEAST_SHOWN)
        passes = int(np.clip(budget // len(images), 1, MOST_PASSES))
        shown = balanced(classes, budget // passes, rng)
        train(images[shown], classes[shown], passes, rate)


def _review(train: Train, memory: Memory, rng: np.random.Generator) -> None:
    """After a lesson a network favours the classes that it saw in most variety. The examples treat all alike."""
    shown = balanced(memory.classes, len(memory.classes), rng)
    train(memory.images[shown], memory.classes[shown], REVIEW_PASSES, REVIEW_RATE)
