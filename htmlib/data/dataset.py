"""Labelled images, split into a training set and a test set."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from htmlib.imaging import some, to_bytes
from htmlib.preparing.colour import choose_weights, to_grey
from htmlib.preparing.tones import Tones

TITLES = {
    "usps": "USPS",
    "mnist": "MNIST",
    "sdigit": "SDIGIT",
    "fashion": "Fashion-MNIST",
    "coil20": "COIL-20",
    "cifar10": "CIFAR-10",
}
MEASURED = 100  # training images, to choose how colour becomes grey


def short_digest(*parts: str) -> str:
    """Twelve hexadecimal digits that stand for some texts."""
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


def fingerprints(images: Iterable[np.ndarray]) -> np.ndarray:
    """A value for each image, which only its copies share."""
    return np.array([hashlib.sha1(image.tobytes(), usedforsecurity=False).digest() for image in images])


@dataclass(frozen=True, repr=False)
class Split:
    """Images, their labels, and which are known defects.

    The images are uint8: (n, height, width) with ink bright on 0, or (n, height, width, 3) in colour.
    """

    images: np.ndarray
    labels: np.ndarray
    defects: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, chosen: slice | np.ndarray) -> Split:
        defective = np.isin(np.arange(len(self))[chosen], self.defects)
        return Split(self.images[chosen], self.labels[chosen], tuple(np.flatnonzero(defective).tolist()))

    def __repr__(self) -> str:
        count, height, width = self.images.shape[:3]
        return f"{count} {'colour ' if self.images.ndim == 4 else ''}images of {height}×{width}"

    def without_defects(self) -> Split:
        """The same split without its mislabelled or unreadable images."""
        return self[np.delete(np.arange(len(self)), self.defects)]

    def divide(self, share: float, seed: int = 0, sources: np.ndarray | None = None) -> tuple[Split, Split]:
        """Hold out a seeded `share` of each class; every class keeps at least one image.

        Copies stay on one side. They are equal images, or those with equal `sources`.
        """
        sources = fingerprints(self.images) if sources is None else sources
        _, first, copy_of = np.unique(sources, return_index=True, return_inverse=True)
        is_original = np.isin(np.arange(len(self)), first)
        rng = np.random.default_rng(seed)
        held = np.zeros(len(self), bool)
        for label in np.unique(self.labels):
            members = rng.permutation(np.flatnonzero((self.labels == label) & is_original))
            wanted = max(round(share * len(members)), 1)
            held[members[: min(wanted, len(members) - 1)]] = True
        held = held[first[copy_of]]  # a copy goes where its original does
        return self[~held], self[held]

    def per_class(self, count: int, seed: int = 0) -> Split:
        """A seeded sample of at most `count` images of each class."""
        rng = np.random.default_rng(seed)
        drawn = [rng.permutation(np.flatnonzero(self.labels == label))[:count] for label in np.unique(self.labels)]
        return self[np.sort(np.concatenate(drawn))]

    def digest(self) -> str:
        """SHA-256 over the images and then the labels, as bytes if they fit and as lines of text if not."""
        small = self.labels.dtype.kind in "iu" and bool(np.all(self.labels == self.labels.astype(np.uint8)))
        labels = self.labels.astype(np.uint8).tobytes() if small else "\n".join(map(str, self.labels)).encode()
        digest = hashlib.sha256(np.ascontiguousarray(self.images).data)
        digest.update(labels)
        return digest.hexdigest()


@dataclass(frozen=True)
class Dataset:
    """A named training set and test set.

    `note` says what was done to a user's own data. `distortion` is the strength of distortions to train with, where
    a recipe's own would not suit.
    """

    name: str
    train: Split
    test: Split
    note: str = ""
    distortion: float | None = None

    def __repr__(self) -> str:
        counts = f"{self.title}: {len(self.classes)} classes; training {self.train}; test {len(self.test)}"
        return f"{counts}. {self.note}".strip()

    @property
    def title(self) -> str:
        """The name as prose writes it."""
        return TITLES.get(self.name, self.name)

    @property
    def classes(self) -> np.ndarray:
        return np.unique(self.train.labels)

    @property
    def side(self) -> int:
        return max(self.train.images.shape[1:3])

    @property
    def settings(self) -> dict[str, Any]:
        """What to give a `HierarchicalHTM` for this data, beside its recipe."""
        return {} if self.distortion is None else {"distortion": self.distortion}

    def is_from(self, name: str) -> bool:
        """Whether this is the named data set, or its validation split."""
        return self.name.removesuffix("-validation") == name

    def validation(self, share: float = 0.2) -> Dataset:
        """The training set alone, with a seeded part of it in the place of the test set."""
        return Dataset(f"{self.name}-validation", *self.train.divide(share), self.note, self.distortion)

    def grey(self) -> Dataset:
        """The same data in grey, as the papers' networks read it. A plain light ground turns dark."""
        if self.train.images.ndim == 3:
            return self
        examples = list(some(self.train.images, MEASURED))
        weights = choose_weights(examples)
        tones = Tones.like(np.array([to_grey(image, weights) for image in examples]))
        has_light_ground = tones and tones.ground > tones.peak

        def in_grey(split: Split) -> Split:
            images = np.empty(split.images.shape[:3], np.uint8)
            for index, image in enumerate(split.images):
                images[index] = to_bytes(to_grey(image, weights))
            return replace(split, images=255 - images if has_light_ground else images)

        note = f"{self.note} Here the pictures are read in grey.".strip()
        return Dataset(self.name, in_grey(self.train), in_grey(self.test), note, self.distortion)

    def digest(self) -> str:
        """A short name for exactly these images and labels."""
        return short_digest(self.train.digest(), self.test.digest())
