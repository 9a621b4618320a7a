"""Cutting a strip of writing into pieces. A cut is a column for each row, and a piece lies between two cuts."""

from itertools import product

import numpy as np
from scipy import ndimage


def seams_from_the_top(strip: np.ndarray, swerve: float) -> np.ndarray:
    """For each pixel of the last row, the least that a way down to it costs. This tries every way."""
    height, width = strip.shape
    least = np.full(width, np.inf)
    for start, steps in product(range(width), product((-1, 0, 1), repeat=height - 1)):
        columns = np.cumsum([start, *steps])
        if columns.min() >= 0 and columns.max() < width:
            cost = strip[np.arange(height), columns].sum() + swerve * np.count_nonzero(steps)
            least[columns[-1]] = min(least[columns[-1]], cost)
    return least


def between(strip: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    columns = np.arange(strip.shape[1])
    return strip * (columns >= left[:, None]) * (columns < right[:, None])


def measure(piece: np.ndarray, trace: float) -> list:
    """Its left, top, right and bottom, and its centre of mass, across and down."""
    rows, columns = np.nonzero(piece > trace)
    down, across = ndimage.center_of_mass(piece * (piece > trace))
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1, across + 0.5, down + 0.5]


def frame(piece: np.ndarray, across: float, down: float, step: float, shape: tuple[int, int]) -> np.ndarray:
    """The piece around a centre, with `step` of its pixels to each of the frame's."""
    rows, columns = np.indices(shape) + 0.5
    places = down + (rows - shape[0] / 2) * step - 0.5, across + (columns - shape[1] / 2) * step - 0.5
    return ndimage.map_coordinates(piece, places, order=1, mode="grid-constant")
