"""The examples that a hierarchy remembers and rehearses, so that a few new images do not undo the rest."""

from dataclasses import dataclass

import numpy as np

from htmlib.model.classifier import N_EXAMPLES
from htmlib.model.movies import choose_patterns

NEW_SHARE = 1 / 8  # of the memory: how far a few new images are repeated, and how many of them may stay


@dataclass(frozen=True)
class Memory:
    """Up to `N_EXAMPLES` images and their class numbers."""

    images: np.ndarray
    classes: np.ndarray

    def beside(self, images: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The examples, and then the new images, repeated if they are few."""
        count = max(len(images), round(NEW_SHARE * len(self.images)))
        new = np.arange(count) % len(images)
        return np.r_[self.images, images[new]], np.r_[self.classes, classes[new]]

    def after(self, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> "Memory":
        """Some new images join, in the place of random ones from the largest classes."""
        new = choose_patterns(classes, round(NEW_SHARE * N_EXAMPLES), rng)
        fresh = set(map(bytes, images[new]))  # an image seen again replaces its earlier self, label and all
        old = np.flatnonzero([bytes(example) not in fresh for example in self.images])
        if len(old):
            old = old[choose_patterns(self.classes[old], N_EXAMPLES - len(new), rng)]
        return Memory(np.r_[self.images[old], images[new]], np.r_[self.classes[old], classes[new]])
