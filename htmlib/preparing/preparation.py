"""The one object that turns a picture into a model's input, in training and ever after."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from htmlib.imaging import resize, to_bytes
from htmlib.preparing.colour import MEAN, Weights, pen_and_paper, with_channels
from htmlib.preparing.framing import Framing
from htmlib.preparing.measures import placement
from htmlib.preparing.photographs.ink import find_ink
from htmlib.preparing.tones import Range, Tones, customary_range

SMALLER_SCALE = 8  # a picture whose scale is so many times below the training pictures' is on another one


class Blank(ValueError):
    """A picture has no mark in it."""


@dataclass(frozen=True)
class Preparation:
    """What was decided from the training pictures. Calling it on a picture gives a uint8 image of `image_shape`.

    Attributes
    ----------
    shape : (int, int)
        Height and width.
    levels : (float, float)
        The training pictures' values that become 0 and 255; the higher comes first if they were inverted.
    grey : (float, float, float)
        The weights of red, green and blue, where colour becomes grey.
    tones : Tones, optional
        Set if the images share a plain ground.
    framing : Framing, optional
        How a mark is cropped and framed. Without one, pictures are resized whole.
    placements : (3 floats, 3 floats), optional
        Set if the training marks came framed: the least and the most `placement` that need no new framing.
    channels : {1, 3}
        Grey, or red, green and blue. Images in colour have neither `tones` nor `placements`.
    """

    shape: tuple[int, ...]
    levels: Range = (0.0, 255.0)
    grey: Weights = MEAN
    tones: Tones | None = None
    framing: Framing | None = None
    placements: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    channels: int = 1

    @property
    def image_shape(self) -> tuple[int, ...]:
        """(height, width), or (height, width, 3) in colour."""
        return self.shape if self.channels == 1 else (*self.shape, self.channels)

    @property
    def crops(self) -> bool:
        """Whether every picture is cropped to its mark."""
        return self.framing is not None and self.placements is None

    @property
    def reads_writing(self) -> bool:
        """Whether the images are grey ink marks, which may come in lines."""
        return self.framing is not None and self.channels == 1

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """Prepare an array of (height, width) or (height, width, 3). Raises `Blank` if a mark is needed and missing."""
        if self.framing is None:
            return to_bytes(self._whole(picture))
        if self.placements and picture.shape[:2] == self.shape:
            image = self._whole(picture)
            if self._is_framed(image):
                return to_bytes(image)
        ink = find_ink(picture)
        if ink is None:
            raise Blank("no ink stands out from its background")
        mark = self.framing.apply(ink)
        if self.channels == 1:
            return to_bytes((self.tones or Tones()).paint(mark))
        pen, paper = pen_and_paper(self._levelled(self._on_training_scale(picture)), ink)
        return to_bytes(paper + mark[..., None] * (np.median(pen, axis=0) - paper))

    def _whole(self, picture: np.ndarray) -> np.ndarray:
        [image] = with_channels(picture[None], self.channels, self.grey)
        image = self._on_training_scale(image.astype(np.float32, copy=False))
        if image.shape != self.image_shape:
            image = resize(image, self.shape)
        image = self._levelled(image)
        return self.tones.restore(image) if self.tones else image

    def _levelled(self, pixels: np.ndarray) -> np.ndarray:
        """From the training pictures' scale to 0–255."""
        black, white = self.levels
        return (pixels - black) * (255 / (white - black))

    def _on_training_scale(self, pixels: np.ndarray) -> np.ndarray:
        """An 8-bit picture for a model of fractions, or the other way round, moves to the training pictures' scale."""
        low, high = customary_range(*sorted(self.levels))
        least, most = float(pixels.min()), float(pixels.max())
        if most > 255:
            own_low, own_high = 0.0, 65535.0
        else:
            own_low, own_high = customary_range(least, most if most <= 1 else 255)
        is_far_above = most > high + (high - low)
        is_far_below = own_high < high / SMALLER_SCALE
        if is_far_above or is_far_below:
            return low + (pixels - own_low) * ((high - low) / (own_high - own_low))
        return pixels

    def _is_framed(self, image: np.ndarray) -> bool:
        """Whether an image has the tones of the training images, and its mark lies where theirs do."""
        assert self.tones and self.placements
        if not self.tones.suit(image):
            return False
        least, most = self.placements
        found = placement(self.tones.ink(image))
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
    """The same images, remembering their preparation."""
    marked = images.view(Prepared)
    marked.preparation = preparation
    return marked


def preparation_of(images: Any) -> Preparation | None:
    """The preparation that made a stack of images, flat or not, if they remember one."""
    known = images.preparation if isinstance(images, Prepared) else None
    return known if known and images.shape[1:] in (known.image_shape, (np.prod(known.image_shape),)) else None
