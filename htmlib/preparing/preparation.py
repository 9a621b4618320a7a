"""The one object that turns a picture into a model's input, in training and ever after."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from htmlib.imaging import resize, to_bytes
from htmlib.preparing.framing import Framing, placement
from htmlib.preparing.grey import MEAN, Weights, to_grey
from htmlib.preparing.ink import find_ink
from htmlib.preparing.paper import rim

Range = tuple[float, float]


class Blank(ValueError):
    """A picture has no mark in it."""


@dataclass(frozen=True)
class Tones:
    """The plain ground that the training images share, their usual ink, and the contrasts that pass as theirs."""

    ground: float = 0.0
    peak: float = 255.0
    contrasts: Range = (0.0, np.inf)

    def ink(self, image: np.ndarray) -> np.ndarray:
        """An image with its ground at 0 and usual ink at 1."""
        return (image - np.float32(self.ground)) / np.float32(self.peak - self.ground)

    def paint(self, ink: np.ndarray) -> np.ndarray:
        return self.ground + (self.peak - self.ground) * ink

    def has_ground(self, image: np.ndarray) -> bool:
        """Whether much of the rim is ground; a mark may touch the rest."""
        edge = rim(self.ink(image))
        return np.mean(np.abs(edge) < 0.08) >= max(0.35, np.mean(edge > 0.9))

    def suit(self, image: np.ndarray) -> bool:
        least, most = self.contrasts
        return self.has_ground(image) and least <= self.ink(image).max() <= most

    def restore(self, image: np.ndarray) -> np.ndarray:
        """An image in these tones: as it is, as its negative, or stretched from a plain ground of its own."""
        for candidate in (image, 255 - image):
            if self.suit(candidate):
                return candidate
        ground = np.median(rim(image))
        own = Tones(ground, image.flat[np.abs(image - ground).argmax()])
        is_plain = own.peak != ground and np.mean(np.abs(rim(own.ink(image))) < 0.08) > 0.6
        return self.paint(own.ink(image)) if is_plain else image


def customary_range(low: float, high: float) -> Range:
    """The scale that such pixel values are most likely on."""
    if low >= -1 and high <= 1:
        return -1.0 if low < 0 else 0.0, 1.0
    return (0.0, 255.0) if low >= 0 and 32 < high <= 255 else (low, high)


@dataclass(frozen=True)
class Preparation:
    """What was decided from the training pictures. Calling it on a picture gives a uint8 image of `shape`.

    Attributes
    ----------
    levels : (float, float)
        The training pictures' values that become 0 and 255; the higher comes first if they were inverted.
    grey : (float, float, float)
        The weights of red, green and blue.
    tones : Tones, optional
        Set if the images share a plain ground.
    framing : Framing, optional
        How a mark is cropped and framed. Without one, pictures are resized whole.
    placements : (3 floats, 3 floats), optional
        Set if the training marks came framed: the least and the most `placement` that need no new framing.
    """

    shape: tuple[int, ...]
    levels: Range = (0.0, 255.0)
    grey: Weights = MEAN
    tones: Tones | None = None
    framing: Framing | None = None
    placements: tuple[tuple[float, ...], tuple[float, ...]] | None = None

    @property
    def crops(self) -> bool:
        """Whether every picture is cropped to its mark."""
        return self.framing is not None and self.placements is None

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """Prepare an array of (height, width) or (height, width, 3). Raises `Blank` if a mark is needed and missing."""
        if self.framing is None:
            return to_bytes(self._whole(picture))
        if self.placements and picture.shape[:2] == self.shape and self._is_framed(image := self._whole(picture)):
            return to_bytes(image)
        if (ink := find_ink(picture)) is None:
            raise Blank("no ink stands out from its background")
        return to_bytes((self.tones or Tones()).paint(self.framing.apply(ink)))

    def _whole(self, picture: np.ndarray) -> np.ndarray:
        grey = self._on_training_scale(to_grey(picture, self.grey))
        black, white = self.levels
        image = ((grey if grey.shape == self.shape else resize(grey, self.shape)) - black) * (255 / (white - black))
        return self.tones.restore(image) if self.tones else image

    def _on_training_scale(self, grey: np.ndarray) -> np.ndarray:
        """An 8-bit picture for a model of fractions, or the other way round, moves to the training pictures' scale."""
        (low, high), least, most = customary_range(*sorted(self.levels)), float(grey.min()), float(grey.max())
        start, stop = (0, 65535) if most > 255 else customary_range(least, most if most <= 1 else 255)
        is_far = most > high + (high - low) or stop < high / 8
        return low + (grey - start) * ((high - low) / (stop - start)) if is_far else grey

    def _is_framed(self, image: np.ndarray) -> bool:
        assert self.tones and self.placements
        if not self.tones.suit(image):
            return False
        found, (least, most) = placement(self.tones.ink(image)), self.placements
        return bool(np.all((least <= found) & (found <= most)))


class Prepared(np.ndarray):
    """Images that remember their `preparation`, so that a model fitted on them, or on some of them, keeps it."""

    preparation: Preparation | None

    def __array_finalize__(self, source: Any) -> None:
        self.preparation = getattr(source, "preparation", None)

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """Arithmetic gives plain arrays: its results are no longer what the preparation made."""
        return result[()] if return_scalar else result.view(np.ndarray)

    def __reduce__(self) -> tuple:
        return prepared, (self.view(np.ndarray), self.preparation)


def prepared(images: np.ndarray, preparation: Preparation | None) -> Prepared:
    marked = images.view(Prepared)
    marked.preparation = preparation
    return marked


def preparation_of(images: Any) -> Preparation | None:
    """The preparation that made a stack of images, flat or not, if they remember one."""
    known = images.preparation if isinstance(images, Prepared) else None
    return known if known and images.shape[1:] in (known.shape, (np.prod(known.shape),)) else None
