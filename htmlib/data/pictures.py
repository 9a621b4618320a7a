"""Pictures as people make them, turned into small images with bright ink on 0."""

import os
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from htmlib.imaging import MAX_SIDE, crop_to_ink, frame, shift

Picture = str | os.PathLike | BinaryIO
WORKING_SIDE = 640  # larger pictures are shrunk to this first
LEAST_CONTRAST = 0.08, 0.03  # of ink, as a share of the brightest value: on uneven and on plain ground
SPECK = 0.03  # marks with less than this share of the heaviest mark's ink are dirt


def _name(picture: Picture) -> str:
    return str(picture) if isinstance(picture, str | os.PathLike) else getattr(picture, "name", "The picture")


def read_grey(picture: Picture) -> np.ndarray:
    """A picture's most telling channel, upright and opaque, as floats on its own scale."""
    try:
        with Image.open(picture) as opened:
            if opened.width * opened.height > (Image.MAX_IMAGE_PIXELS or np.inf):  # where Pillow only warns
                raise Image.DecompressionBombError
            opened.draft(None, (WORKING_SIDE, WORKING_SIDE))
            image = ImageOps.exif_transpose(opened)
            mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
            image = image.convert("F" if image.mode[0] in "IF" else mode)
    except FileNotFoundError:
        raise
    except Image.DecompressionBombError as error:
        raise ValueError(f"{_name(picture)} exceeds the limit of {Image.MAX_IMAGE_PIXELS} pixels.") from error
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError(
            f"{_name(picture)} is not a readable picture: it is damaged or of an unknown format."
        ) from error
    image.thumbnail((WORKING_SIDE, WORKING_SIDE), Image.Resampling.BOX)
    values = np.asarray(image, np.float32)
    if values.ndim == 2:
        return values
    colour = _opaque(values[..., :3], values[..., 3:] / 255) if image.mode == "RGBA" else values
    spread = [np.ptp(channel - ndimage.uniform_filter(channel, max(channel.shape) // 4 + 1)) for channel in colour.T]
    return colour[..., np.argmax(spread)]


def _opaque(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    if alpha.mean() < 0.6:  # ink on glass: put it on whichever of black and white shows it best
        backdrop = 255.0 * ((colour * alpha).sum() < 3 * 128 * alpha.sum())
    else:  # paper with transparent parts
        backdrop = np.median(colour[alpha[..., 0] > 0], axis=0) if alpha.min() < 1 else 0
    return colour * alpha + backdrop * (1 - alpha)


def _rim(image: np.ndarray) -> np.ndarray:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def _has_plain_ground(grey: np.ndarray) -> bool:
    """Whether most of the rim is one shade, as in a drawing or a scan."""
    rim = _rim(grey)
    return bool(np.median(np.abs(rim - np.median(rim))) <= 0.005 * np.ptp(grey))


def _is_dark_on_light(grey: np.ndarray) -> bool:
    """Level the paper by the slopes between opposite edges; the ink is what then departs furthest from it."""
    if not _has_plain_ground(grey):
        for _ in ("down", "across"):
            grey = (grey - np.linspace(np.median(grey[0]), np.median(grey[-1]), len(grey))[:, None]).T
    paper = np.median(_rim(grey))
    return bool(paper - grey.min() > grey.max() - paper)


def find_ink(grey: np.ndarray) -> np.ndarray | None:
    """How much ink covers each pixel, from 0 to 1, without the paper, its lighting or specks; None if blank."""
    smooth = ndimage.uniform_filter(grey, 3) if min(grey.shape) >= 100 else grey
    sign, plain = 1 if _is_dark_on_light(smooth) else -1, _has_plain_ground(smooth)
    if plain:
        paper = np.full_like(smooth, np.median(_rim(smooth)))
    else:  # close the picture over its strokes, and what remains is the lit paper
        reach = max(grey.shape) // 6 + 1
        closed = ndimage.grey_closing(np.pad(sign * smooth, reach, "edge"), 2 * reach + 1)
        paper = sign * closed[reach:-reach, reach:-reach]
    ink = sign * (paper - smooth)
    grain = 2.5 * max(np.median(_rim(ink)), np.percentile(ink, 25), 0)
    if ink.max() <= max(LEAST_CONTRAST[plain] * np.abs(smooth).max(), 1.5 * grain):
        return None
    ink = (ink - grain).clip(0) / (np.maximum(paper, 0.2 * paper.max()) if sign > 0 and paper.max() > 0 else 1)
    ink /= ink.max()
    marks, count = ndimage.label(ink > 0.25, np.ones((3, 3)))
    weights = ndimage.sum_labels(ink, marks, range(1, count + 1))
    kept = np.r_[False, weights >= SPECK * weights.max()][marks]
    near = ndimage.maximum_filter(kept, 3 + 2 * (max(crop_to_ink(kept).shape) // 16))
    return (ink * near / np.percentile(ink[kept], 80)).clip(0, 1)


def _stroke_width(ink: np.ndarray) -> float:
    """Twice the ink's area over the length of its outline."""
    padded = np.pad(ink, 1)
    return float(2 * ink.sum() / np.hypot(np.diff(padded, axis=0)[:, 1:], np.diff(padded, axis=1)[1:]).sum())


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
        """The framing measured on example images."""
        inks = [image / image.max() for image in images[:: -(-len(images) // 200)] if image.any()]
        extent = np.median([max(crop_to_ink(ink, 0.1).shape) for ink in inks])
        scatter = np.std([ndimage.center_of_mass(ink) for ink in inks], axis=0).max()
        stroke = np.median([_stroke_width(ink) for ink in inks])
        return cls(images.shape[1:], round(extent), float(stroke), bool(scatter < 0.35))

    def apply(self, ink: np.ndarray) -> np.ndarray:
        """Crop to the ink, thicken a thin pen, scale and centre."""
        ink = crop_to_ink(ink, 0.1)
        ink = _resize(ink, 8 * self.extent / max(ink.shape))
        lacking = 8 * self.stroke - _stroke_width(ink)
        if lacking > 4 * self.stroke:
            radius = round(lacking / 2)
            ink = np.pad(ink, radius)
            ink = (radius + 0.5 - ndimage.distance_transform_edt(ink < 0.35 * ink.max())).clip(0, 1)
        scale = min(self.extent / max(ink.shape), *np.divide(self.shape, ink.shape))
        ink = frame(_resize(ink, 8 * scale)[None], tuple(8 * np.array(self.shape)))
        image = ink.reshape(self.shape[0], 8, self.shape[1], 8).mean((1, 3))[None]
        if self.by_mass:
            image = shift(image, *np.rint(np.divide(self.shape, 2) - ndimage.center_of_mass(image[0])).astype(int))
        return np.rint(255 * image[0] / image.max()).astype(np.uint8)


def _resize(ink: np.ndarray, scale: float) -> np.ndarray:
    size = max(round(scale * ink.shape[1]), 1), max(round(scale * ink.shape[0]), 1)
    return np.asarray(Image.fromarray(ink.astype(np.float32)).resize(size, Image.Resampling.BOX))


class Reader:
    """`read_image` for many pictures, which measures the examples in `like` only once."""

    def __init__(self, size: int = 16, like: np.ndarray | None = None) -> None:
        if like is None and not 2 <= size <= MAX_SIDE:
            raise ValueError(f"size must be from 2 to {MAX_SIDE}; got {size}.")
        self.framing = Framing.of_size(size) if like is None else Framing.like(like)
        self.examples = np.empty((0, 0)) if like is None else like.reshape(len(like), -1).astype(np.float32)
        self.norms = np.square(self.examples).sum(1)

    def __call__(self, picture: Picture) -> np.ndarray:
        grey = read_grey(picture)
        if len(self.examples) and grey.shape == self.framing.shape and np.ptp(grey):
            image = np.rint(grey / 257 if grey.max() > 255 else grey).astype(np.uint8)
            both = np.array([image.ravel(), ~image.ravel()], np.float32)
            as_given, negative = (self.norms - 2 * both @ self.examples.T).min(1) + np.square(both).sum(1)
            return image if as_given <= negative else ~image
        if (ink := find_ink(grey)) is None:
            raise ValueError(f"{_name(picture)} is blank: no ink stands out from its background.")
        return self.framing.apply(ink)


def read_image(picture: Picture, size: int = 16, like: np.ndarray | None = None) -> np.ndarray:
    """Read one drawn or photographed mark as a uint8 image, ink bright on 0.

    Parameters
    ----------
    picture : path or binary file
        Dark on light or light on dark; colour, transparent or 16-bit; of any size, with the mark anywhere.
    size : int
        The side of the result. At 28 it is framed as MNIST frames digits, and otherwise as USPS does.
    like : (n, height, width) array, optional
        Frame it as these images are framed, in place of `size`. A picture that already has their shape is
        taken as it is, or as its negative if that is nearer to one of them.
    """
    return Reader(size, like)(picture)
