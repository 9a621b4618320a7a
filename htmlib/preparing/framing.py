"""Putting a mark in a small frame, as a data set of digits has it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from htmlib.imaging import crop_to_ink, frame, resize, shift, some
from htmlib.preparing.ink import stroke_width


@dataclass(frozen=True)
class Framing:
    """How a data set frames its marks: their longer side and stroke width in pixels, and what is centred."""

    shape: tuple[int, ...]
    extent: int
    stroke: float
    by_mass: bool

    @classmethod
    def of_size(cls, size: int) -> "Framing":
        """MNIST's framing at 28 pixels, and otherwise USPS's, where a digit fills the frame."""
        return cls((28, 28), 20, 2.4, True) if size == 28 else cls((size, size), size, size / 8, False)

    @classmethod
    def like(cls, images: np.ndarray) -> "Framing":
        """The framing measured on example images, ink bright on 0."""
        inks = [image / image.max() for image in some(images, 200) if image.any()]
        extent = np.median([max(crop_to_ink(ink, 0.1).shape) for ink in inks])
        scatter = np.std([ndimage.center_of_mass(ink) for ink in inks], axis=0).max()
        stroke = np.median([stroke_width(ink) for ink in inks])
        return cls(images.shape[1:], round(extent), float(stroke), bool(scatter < 0.35))

    def apply(self, ink: np.ndarray) -> np.ndarray:
        """Crop to the ink, thicken a thin pen, scale and centre. The result runs from 0 to 1."""
        ink = crop_to_ink(ink, 0.1)
        ink = _scaled(ink, 8 * self.extent / max(ink.shape))
        lacking = 8 * self.stroke - stroke_width(ink)
        if lacking > 4 * self.stroke:
            radius = round(lacking / 2)
            ink = np.pad(ink, radius)
            ink = (radius + 0.5 - ndimage.distance_transform_edt(ink < 0.35 * ink.max())).clip(0, 1)
        scale = min(self.extent / max(ink.shape), *np.divide(self.shape, ink.shape))
        ink = frame(_scaled(ink, 8 * scale)[None], tuple(8 * np.array(self.shape)))
        image = ink.reshape(self.shape[0], 8, self.shape[1], 8).mean((1, 3))[None]
        if self.by_mass:
            image = shift(image, *np.rint(np.divide(self.shape, 2) - ndimage.center_of_mass(image[0])).astype(int))
        return image[0] / image.max()


def _scaled(ink: np.ndarray, scale: float) -> np.ndarray:
    return resize(ink, tuple(max(round(scale * side), 1) for side in ink.shape))


def placement(ink: np.ndarray) -> np.ndarray:
    """The middle of a mark, down and across, and its longer side, all in pixels."""
    rows, columns = np.flatnonzero(ink.max(1) > 0.25 * ink.max()), np.flatnonzero(ink.max(0) > 0.25 * ink.max())
    return np.array([(rows[0] + rows[-1]) / 2, (columns[0] + columns[-1]) / 2, max(np.ptp(rows), np.ptp(columns)) + 1])
