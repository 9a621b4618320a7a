"""Comparing patches by their contrast, so that a faint edge matches a strong one."""

import numpy as np

MIDDLE = 128  # grey
UNIT = 56  # grey levels: the sigma that suits these patches, and the most at which they stay within 0 to 255


def by_contrast(patches: np.ndarray, contrast: float) -> np.ndarray:
    """Flat patches with their pattern brought to one strength, and their mean shade kept as a faint tint.

    A pattern whose pixels vary by far less than `contrast` stays weak, since it may be noise.

    >>> by_contrast(np.array([[0, 255], [100, 200], [150, 152]]), 12).round()
    array([[ 49., 207.],
           [ 58., 212.],
           [129., 142.]])
    """
    size = patches.shape[1]
    mean = patches.mean(1, keepdims=True)
    pattern = patches - mean
    strength = np.sqrt(np.sum(pattern**2, axis=1, keepdims=True) + size * contrast**2)
    tint = (mean - MIDDLE) / (MIDDLE * np.sqrt(size))
    return MIDDLE + UNIT * (2 * pattern / strength + tint)
