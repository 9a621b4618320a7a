"""Framing, cropping, shifting and warping stacks of images: (n, height, width), and then any channels."""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from PIL import Image

from htmlib.runtime.compiling import kernel
from htmlib.runtime.threads import blocks

MAX_SIDE = 64  # pixels; a network's size and time grow with the area
TURN = 12  # degrees; this and the next three are the reach of a distortion at full strength
STRETCH = 0.15  # in logarithms
MOVE = 0.06  # of the image's side
BEND = 0.012  # of the side, for each of the waves
WAVES = 4  # along each axis


def check_side(size: int) -> int:
    if not isinstance(size, Integral) or not 2 <= size <= MAX_SIDE:
        raise ValueError(f"size must be a whole number from 2 to {MAX_SIDE}; got {size!r}.")
    return int(size)


def frame(images: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Centre images in `shape`, padding with zeros or cropping as each side needs."""
    framed = np.zeros((len(images), *shape, *images.shape[3:]), images.dtype)
    common = np.minimum(images.shape[1:3], shape)

    def middle(array: np.ndarray) -> np.ndarray:
        top, left = (array.shape[1:3] - common) // 2
        return array[:, top : top + common[0], left : left + common[1]]

    middle(framed)[:] = middle(images)
    return framed


def some(items: np.ndarray, most: int) -> np.ndarray:
    """At most `most` evenly spaced items."""
    return items[:: math.ceil(len(items) / most) or 1]


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """One image in another shape, as floats: each new pixel is the mean of the area that it covers."""
    if image.ndim == 3:
        return np.dstack([resize(channel, shape) for channel in np.moveaxis(image, 2, 0)])
    return np.asarray(Image.fromarray(image.astype(np.float32)).resize((shape[1], shape[0]), Image.Resampling.BOX))


def to_bytes(pixels: np.ndarray) -> np.ndarray:
    """Round to uint8, and clip what lies outside."""
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


def rescale(images: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Images as uint8, with the first level at 0 and the second at 255."""
    black, white = levels
    if images.dtype == np.uint8 and (black, white) == (0, 255):
        return images
    parts = [
        to_bytes((images[part] - np.float64(black)) * (255 / (white - black))) for part in blocks(len(images), 999)
    ]
    return np.concatenate(parts)


def crop_to_ink(image: np.ndarray, threshold: float = 0) -> np.ndarray:
    """The smallest rectangle that holds every pixel above `threshold`; a blank image stays whole."""
    inked = np.atleast_3d(image > threshold).any(2)
    rows, columns = np.flatnonzero(inked.any(1)), np.flatnonzero(inked.any(0))
    return image[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] if len(rows) else image


def shift(images: np.ndarray, down: int, right: int) -> np.ndarray:
    """Move images by whole pixels, filling with zeros."""
    height, width = images.shape[1:3]
    reach = max(abs(down), abs(right))
    padded = frame(images, (height + 2 * reach, width + 2 * reach))
    return padded[:, reach - down : reach - down + height, reach - right : reach - right + width]


def affine(angle: np.ndarray, scales: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Maps for `warp` that rotate by `angle` degrees, then scale and shift, each by (down, right)."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    back = np.moveaxis(np.array([[cos, sin], [-sin, cos]]), 2, 0) / scales[:, None, :]
    return np.concatenate([back, -back @ shifts[:, :, None]], axis=2)


@kernel(fastmath=True)
def _sample(
    images: np.ndarray, sources: np.ndarray, maps: np.ndarray, bends: np.ndarray, channels: tuple
) -> np.ndarray:
    """Plain twin: `scipy.ndimage.map_coordinates` of order 1. A tuple's length is known when compiling."""
    count, _, rows, columns = bends.shape
    height, width = images.shape[1] - 2, images.shape[2] - 2  # inside a border of zeros
    warped = np.zeros((count, rows, columns, images.shape[3]), np.uint8)
    for i in range(count):
        image, m = images[sources[i]], maps[i]
        for row in range(rows):
            for column in range(columns):
                v, u = row - (rows - 1) / 2, column - (columns - 1) / 2
                y = m[0, 0] * v + m[0, 1] * u + m[0, 2] + bends[i, 0, row, column] + (height + 1) / 2
                x = m[1, 0] * v + m[1, 1] * u + m[1, 2] + bends[i, 1, row, column] + (width + 1) / 2
                if 0 < y < height + 1 and 0 < x < width + 1:
                    top, left = np.uintp(y), np.uintp(x)
                    bottom, right = top + np.uintp(1), left + np.uintp(1)
                    y, x = y - top, x - left
                    for c in range(len(channels)):
                        upper = (1 - x) * image[top, left, c] + x * image[top, right, c]
                        lower = (1 - x) * image[bottom, left, c] + x * image[bottom, right, c]
                        warped[i, row, column, c] = (1 - y) * upper + y * lower + 0.5
    return warped


def warp(
    images: np.ndarray,
    maps: np.ndarray,
    shape: tuple[int, ...] | None = None,
    sources: np.ndarray | None = None,
    bends: np.ndarray | None = None,
) -> np.ndarray:
    """Resample images bilinearly about their centres, one result of `shape` for each of `maps`.

    A map (2, 3) takes a place in the result to a place in its source image, by default the image of
    the same index. `bends` (n, 2, *shape) adds a displacement for each pixel.
    """
    padded = frame(images, (images.shape[1] + 2, images.shape[2] + 2))
    sources = np.arange(len(maps)) if sources is None else sources
    bends = np.zeros((len(maps), 2, *(shape or images.shape[1:3])), np.float32) if bends is None else bends
    padded = padded.reshape(*padded.shape[:3], math.prod(images.shape[3:]))
    warped = _sample(padded, sources, np.ascontiguousarray(maps), bends, tuple(range(padded.shape[3])))
    return warped.reshape(*warped.shape[:3], *images.shape[3:])


@dataclass(frozen=True)
class Motions:
    """The ways in which an image may move and keep its class, each as a share of its usual strength."""

    turn: float = 1.0
    stretch: float = 1.0
    move: float = 1.0
    bend: float = 1.0
    mirror: bool = False


def mirrored(images: np.ndarray) -> np.ndarray:
    return images[:, :, ::-1]


def distort(images: np.ndarray, strength: float, rng: np.random.Generator, motions: Motions = Motions()) -> np.ndarray:
    """Turn, stretch, move and bend each image a little at random, in proportion to its size, and mirror half."""
    count, shape = len(images), images.shape[1:3]
    if motions.mirror:
        images = images.copy()
        images[::2] = mirrored(images[::2])
    if not strength:
        return images
    draws = strength * rng.uniform(-1, 1, (5, count))
    angles = TURN * motions.turn * draws[0]
    scales = np.exp(STRETCH * motions.stretch * draws[1:3].T)
    shifts = MOVE * max(shape) * motions.move * draws[3:].T
    # A smooth bend: a few cosine waves along each axis, with random amplitudes.
    down, across = (np.cos(np.outer(np.linspace(0, np.pi, side), range(WAVES))) for side in shape)
    waves = rng.normal(0, BEND * max(shape) * motions.bend * strength, (count, 2, WAVES, WAVES))
    return warp(images, affine(angles, scales, shifts), bends=(down @ waves @ across.T).astype(np.float32))
