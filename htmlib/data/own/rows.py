"""Images that are stored as flat rows."""

import math

import numpy as np

FEWEST_PIXELS = 4


def makes_an_image(count: int, width: int | None) -> bool:
    """Whether so many values make an image of this width or, with none given, a square one."""
    return count % width == 0 if width else math.isqrt(count) ** 2 == count


def no_image(count: int, width: int | None) -> ValueError:
    """The error for rows of `count` values that make no image."""
    lacking = f"image {width} wide" if width else "square image; give their width (--width)"
    return ValueError(f"its rows have {count} pixels beside the label, which make no {lacking}")


def unflatten(rows: np.ndarray, width: int | None) -> np.ndarray:
    """Flat rows as images of `width`, or as square ones."""
    count = rows.shape[1]
    if not makes_an_image(count, width) or (count < FEWEST_PIXELS and not width):
        raise no_image(count, width)
    return rows.reshape(len(rows), -1, width or math.isqrt(count))
