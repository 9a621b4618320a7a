"""Comparing patches by their contrast, so that a faint edge matches a strong one."""

import numpy as np

MIDDLE = 128  # grey
UNIT = 56  # grey levels: the sigma that suits these patches, and the most at which they stay within 0 to 255


def by_contrast(patches: np.ndarray, contrast: float, tint: float = 1.0, channels: int = 1) -> np.ndarray:
    """Flat patches with their pattern brought to one strength, and each channel's mean kept with the weight `tint`.

    A pattern whose pixels vary by far less than `contrast` stays weak, since it may be noise.

    >>> by_contrast(np.array([[0, 255], [100, 200], [150, 152]]), 12).round()
    array([[ 49., 207.],
           [ 58., 212.],
           [129., 142.]])
    """
    count, size = patches.shape
    pixels = patches.reshape(count, size // channels, channels)
    mean = pixels.mean(1, keepdims=True)
    pattern = pixels - mean
    strength = np.sqrt(np.sum(pattern**2, axis=(1, 2), keepdims=True) + size * contrast**2)
    shade = (mean - MIDDLE) / (MIDDLE * np.sqrt(size))
    return (MIDDLE + UNIT * (2 * pattern / strength + tint * shade)).reshape(count, size)


def back_through_contrast(
    descents: np.ndarray, patches: np.ndarray, contrast: float, tint: float, channels: int
) -> np.ndarray:
    """From the descents by the results of `by_contrast` to those by its `patches`."""
    count, size = patches.shape
    descents, pixels = (each.reshape(count, size // channels, channels) for each in (descents, patches))
    pattern = pixels - pixels.mean(1, keepdims=True)
    squared = np.sum(pattern**2, axis=(1, 2), keepdims=True) + size * contrast**2
    along = pattern * np.sum(pattern * descents, axis=(1, 2), keepdims=True) / squared  # a stronger pattern is the same
    mean = descents.mean(1, keepdims=True)
    by_pixels = 2 * (descents - mean - along) / np.sqrt(squared) + tint * mean / (MIDDLE * np.sqrt(size))
    return UNIT * by_pixels.reshape(count, size)
