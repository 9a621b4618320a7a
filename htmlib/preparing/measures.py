"""Measurements of images and of the marks in them. Ink runs from 0 on the ground to 1 in a stroke."""

import numpy as np
from scipy import ndimage

from htmlib.imaging import crop_to_ink

VISIBLE = 0.25  # of the strongest ink; fainter ink does not count towards a mark's place


def rim(images: np.ndarray) -> np.ndarray:
    """The pixels along the edge of a grey image, or of each in a stack."""
    return np.concatenate([images[..., 0, :], images[..., -1, :], images[..., 0], images[..., -1]], axis=-1)


def stroke_width(ink: np.ndarray) -> float:
    """Twice the ink's area over the length of its outline."""
    padded = np.pad(ink, 1)
    down = np.diff(padded, axis=0)[:, 1:]
    across = np.diff(padded, axis=1)[1:]
    outline = np.hypot(down, across).sum()
    return float(2 * ink.sum() / outline)


def thickness(mask: np.ndarray) -> float:
    """The width of the largest disc that fits in a mask."""
    to_outside = ndimage.distance_transform_edt(np.pad(crop_to_ink(mask), 1))
    return float(2 * to_outside.max() - 1)


def placement(ink: np.ndarray) -> np.ndarray:
    """The middle of a mark, down and across, and its longer side, all in pixels."""
    visible = ink > VISIBLE * ink.max()
    top, bottom = np.flatnonzero(visible.any(1))[[0, -1]]
    left, right = np.flatnonzero(visible.any(0))[[0, -1]]
    side = max(bottom - top, right - left) + 1
    return np.array([(top + bottom) / 2, (left + right) / 2, side])
