"""The examples that a hierarchy remembers and rehearses, so that a few new images do not undo the rest."""

import math
from dataclasses import dataclass, replace

import numpy as np

from htmlib.model.classifier import N_EXAMPLES
from htmlib.model.movies import choose_patterns

NEW_SHARE = 1 / 8  # of the memory: how far a few new images are repeated, and how many of them may stay


@dataclass(frozen=True)
class Memory:
    """Up to `N_EXAMPLES` images with their class numbers, out of `n_seen`; and then every correction."""

    images: np.ndarray
    classes: np.ndarray
    n_seen: int
    n_studied: int  # images that had been seen at the last full lesson
    n_corrections: int = 0  # the last so many examples are corrections, which no other image displaces

    def beside(self, images: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The examples, and then the new images, repeated if they are few."""
        count = max(len(images), round(NEW_SHARE * len(self.images)))
        new = np.arange(count) % len(images)
        return np.r_[self.images, images[new]], np.r_[self.classes, classes[new]]

    def _room_for(self, classes: np.ndarray) -> int:
        """How many new images may stay: what is free, the fair share of new classes, and never under `NEW_SHARE`."""
        free = N_EXAMPLES - len(self.images)
        fair = N_EXAMPLES * len(np.setdiff1d(classes, self.classes)) // len(np.union1d(classes, self.classes))
        one_of_each = len(np.unique(self.classes))
        return min(max(free, fair, round(NEW_SHARE * N_EXAMPLES)), N_EXAMPLES - one_of_each)

    @property
    def is_correction(self) -> np.ndarray:
        return np.arange(len(self.images)) >= len(self.images) - self.n_corrections

    def without(self, images: np.ndarray) -> Memory:
        """An image that is seen again replaces its earlier self, label and all."""
        fresh = set(map(bytes, images))
        stays = np.array([bytes(example) not in fresh for example in self.images], bool)
        n_corrections = int(np.sum(stays & self.is_correction))
        return replace(self, images=self.images[stays], classes=self.classes[stays], n_corrections=n_corrections)

    def joined(self, kept: np.ndarray, images: np.ndarray, classes: np.ndarray) -> Memory:
        """The `kept` examples, then some new ones, and then all corrections."""
        corrections = self.is_correction
        return replace(
            self,
            images=np.r_[self.images[kept], images, self.images[corrections]],
            classes=np.r_[self.classes[kept], classes, self.classes[corrections]],
        )

    def after(self, images: np.ndarray, classes: np.ndarray, rng: np.random.Generator) -> Memory:
        """New images fill the room that is left, and some take the place of random ones from the largest classes."""
        new = choose_patterns(classes, self._room_for(classes), rng)
        rest = self.without(images[new])
        old = np.flatnonzero(~rest.is_correction)
        if len(old):
            old = old[choose_patterns(rest.classes[old], N_EXAMPLES - len(new), rng)]
        return rest.joined(old, images[new], classes[new])

    def corrected(self, image: np.ndarray, number: int) -> Memory:
        """With one more correction."""
        rest = self.without(image[None])
        images, classes = np.r_[rest.images, image[None]], np.r_[rest.classes, number]
        return replace(rest, images=images, classes=classes, n_corrections=rest.n_corrections + 1)


def balanced(classes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """About `count` indices with as many of each class. An image is repeated only once all of its class have come."""
    members = [np.flatnonzero(classes == label) for label in np.unique(classes)]
    each = math.ceil(count / len(members))
    return np.concatenate([np.resize(rng.permutation(own), each) for own in members])
