"""Images that are stored as flat rows."""

import math

import numpy as np

from htmlib.data.formats import Layout

FEWEST_PIXELS = 4


def makes_an_image(count: int, layout: Layout) -> bool:
    """Whether so many values make an image of the layout's width or, with none given, a square one."""
    pixels, left_over = divmod(count, 3 if layout.channels else 1)
    fills_rows = pixels % layout.width == 0 if layout.width else math.isqrt(pixels) ** 2 == pixels
    return fills_rows and not left_over


def no_image(count: int, layout: Layout) -> ValueError:
    """The error for rows of `count` values that make no image."""
    image = "colour image" if layout.channels else "image"
    lacking = f"{image} {layout.width} wide" if layout.width else f"square {image}; give their width (--width)"
    if count % 3 == 0 and not layout.channels:
        lacking += ". If they are in colour, say whether the channels come first or last (--channels)"
    return ValueError(f"its rows have {count} pixels beside the label, which make no {lacking}")


def unflatten(rows: np.ndarray, layout: Layout) -> np.ndarray:
    """Flat rows as images of the layout's width, or as square ones."""
    count = rows.shape[1]
    if not makes_an_image(count, layout) or (count < FEWEST_PIXELS and not layout.width):
        raise no_image(count, layout)
    if not layout.channels:
        return rows.reshape(len(rows), -1, layout.width or math.isqrt(count))
    width = layout.width or math.isqrt(count // 3)
    if layout.channels == "last":
        return rows.reshape(len(rows), -1, width, 3)
    return np.moveaxis(rows.reshape(len(rows), 3, -1, width), 1, 3)
