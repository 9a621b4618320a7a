"""Putting a mark in a small frame, as a data set of digits has it."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from htmlib.imaging import crop_to_ink, frame, resize, shift, some
from htmlib.preparing.measures import stroke_width

FINE = 8  # a mark is framed at so many times its final size, and then shrunk
TRACE = 0.1  # fainter ink is cropped away
PEN_LINE = 0.35  # of the strongest ink; a thin stroke is thickened from where it is stronger
CENTRED = 0.35  # pixels; marks whose centres of mass scatter less were centred by mass
MEASURED = 200  # images


@dataclass(frozen=True)
class Framing:
    """How a data set frames its marks: their longer side and stroke width in pixels, and what is centred."""

    shape: tuple[int, ...]
    extent: int
    stroke: float
    by_mass: bool

    @classmethod
    def of_size(cls, size: int) -> Framing:
        """MNIST's framing at 28 pixels, and otherwise USPS's, where a digit fills the frame."""
        if size == 28:
            return cls((28, 28), extent=20, stroke=2.4, by_mass=True)
        return cls((size, size), extent=size, stroke=size / 8, by_mass=False)

    @classmethod
    def like(cls, images: np.ndarray) -> Framing:
        """The framing measured on example images, ink bright on 0."""
        inks = [image / image.max() for image in some(images, MEASURED) if image.any()]
        extent = np.median([max(crop_to_ink(ink, TRACE).shape) for ink in inks])
        scatter = np.std([ndimage.center_of_mass(ink) for ink in inks], axis=0).max()
        stroke = np.median([stroke_width(ink) for ink in inks])
        return cls(images.shape[1:], round(extent), float(stroke), bool(scatter < CENTRED))

    def apply(self, ink: np.ndarray) -> np.ndarray:
        """Crop to the ink, thicken a thin pen, scale and centre. The result runs from 0 to 1."""
        height, width = self.shape
        mark = crop_to_ink(ink, TRACE)
        mark = _scaled(mark, FINE * self.extent / max(mark.shape))
        mark = _thickened(mark, FINE * self.stroke)
        scale = min(self.extent / max(mark.shape), height / mark.shape[0], width / mark.shape[1])
        fine = frame(_scaled(mark, FINE * scale)[None], (FINE * height, FINE * width))
        image = fine.reshape(height, FINE, width, FINE).mean((1, 3))
        if self.by_mass:
            off_centre = np.divide(self.shape, 2) - ndimage.center_of_mass(image)
            [image] = shift(image[None], *np.rint(off_centre).astype(int))
        return image / image.max()


def _scaled(ink: np.ndarray, scale: float) -> np.ndarray:
    return resize(ink, tuple(max(round(scale * side), 1) for side in ink.shape))


def _thickened(ink: np.ndarray, width: float) -> np.ndarray:
    """Strokes of less than half this width, drawn again at the whole of it."""
    lacking = width - stroke_width(ink)
    if lacking <= width / 2:
        return ink
    radius = round(lacking / 2)
    ink = np.pad(ink, radius)
    to_stroke = ndimage.distance_transform_edt(ink < PEN_LINE * ink.max())
    return (radius + 0.5 - to_stroke).clip(0, 1)
