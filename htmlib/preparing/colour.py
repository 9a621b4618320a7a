"""From colour to grey and back, and the colour of a mark."""

from collections.abc import Sequence

import numpy as np

Weights = tuple[float, float, float]
MEAN: Weights = (1 / 3, 1 / 3, 1 / 3)
CHANNELS: tuple[Weights, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
EDGE = 3  # pixels over which contrast is measured
COLOURED = 0.05  # of a picture's range of tones; channels that differ less are grey
CORE = 0.5  # of full ink; where a mark is this strong, it shows its colour


def to_grey(pixels: np.ndarray, weights: Weights) -> np.ndarray:
    """A picture of (height, width, 3) or of (height, width), as floats of (height, width)."""
    if pixels.ndim == 2:
        return pixels.astype(np.float32, copy=False)
    red, green, blue = np.moveaxis(pixels, 2, 0).astype(np.float32, order="C")
    return red + np.float32(weights[1]) * (green - red) + np.float32(weights[2]) * (blue - red)  # exact for greys


def with_channels(images: np.ndarray, channels: int, weights: Weights = MEAN) -> np.ndarray:
    """A stack of images as grey (n, height, width) for 1 channel, or as (n, height, width, 3). Grey is repeated."""
    if channels == 3:
        return images if images.ndim == 4 else np.stack([images] * 3, axis=3)
    return images if images.ndim == 3 else np.array([to_grey(image, weights) for image in images])


def _contrast(grey: np.ndarray) -> float:
    """The strength of the strongest edge."""
    down = grey[EDGE:] - grey[:-EDGE]
    across = grey[:, EDGE:] - grey[:, :-EDGE]
    return float(max(np.abs(down).max(initial=0), np.abs(across).max(initial=0)))


def choose_weights(pictures: Sequence[np.ndarray]) -> Weights:
    """The mean of the channels, unless that hides half of the contrast that one channel shows, as of red on green."""
    coloured = [picture for picture in pictures if picture.ndim == 3]
    shown = {MEAN: sum(_contrast(to_grey(picture, MEAN)) for picture in coloured)}
    for index, weights in enumerate(CHANNELS):
        shown[weights] = sum(_contrast(picture[..., index].astype(np.float32)) for picture in coloured)
    best = max(shown, key=shown.__getitem__)
    return MEAN if 2 * shown[MEAN] >= shown[best] else best


def has_colour(pixels: np.ndarray) -> bool:
    """Whether the channels differ by more than compression makes them."""
    if pixels.ndim == 2:
        return False
    grey = to_grey(pixels, MEAN)
    return bool(np.abs(pixels - grey[..., None]).max() > COLOURED * np.ptp(grey))


def pen_and_paper(picture: np.ndarray, ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The colours (n, 3) of the pixels that a mark covers, and the one colour of the paper, given the mark's `ink`."""
    [pixels] = with_channels(picture[None], 3).astype(np.float32)
    pen = pixels[ink >= CORE * ink.max()]
    paper = np.median(pixels[ink <= np.median(ink)], axis=0)
    return pen, paper
