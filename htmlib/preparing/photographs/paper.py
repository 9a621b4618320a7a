"""The paper under a mark: what is left when the strokes are closed over, and how rough it is."""

import numpy as np
from scipy import ndimage

TILES = 16  # along the longer side; the grain is measured in each
LEAST_TILE = 8  # pixels
GRAIN_QUANTILE = 0.35  # low enough that a stroke through a tile does not count
NOISE = 2.5  # times the grain; shallower dips are paper
DEEP_SHADE = 0.35  # of the brightest paper; nothing darker is taken for paper


def _window_max(values: np.ndarray, size: int) -> np.ndarray:
    """The largest value in each square window. Doubling the window each step is five times as fast as SciPy's way."""
    covered = 1
    while covered < size:
        step = min(covered, size - covered)
        values = np.maximum(values[step:], values[:-step])
        values = np.maximum(values[:, step:], values[:, :-step])
        covered += step
    return values


def widened(values: np.ndarray, reach: int) -> np.ndarray:
    """A dilation: the largest value within `reach` pixels of each."""
    return _window_max(np.pad(values, reach, "edge"), 2 * reach + 1)


def closed(grey: np.ndarray, reach: int) -> np.ndarray:
    """A closing, which fills in dark strokes. What is over `2 * reach` wide stays, as does what runs off an edge."""
    size = 2 * reach + 1
    dilated = _window_max(np.pad(grey, 2 * reach, "edge"), size)
    return -_window_max(-dilated, size)


def grain(depth: np.ndarray) -> np.ndarray:
    """How far the paper's own texture dips below its closing, around each pixel."""
    height, width = depth.shape
    tile = max(max(height, width) // TILES, LEAST_TILE)
    padded = np.pad(depth, [(0, -height % tile), (0, -width % tile)], "symmetric")
    rows, columns = len(padded) // tile, padded.shape[1] // tile
    tiles = padded.reshape(rows, tile, columns, tile).swapaxes(1, 2)
    samples = tiles[:, :, ::2, ::2].reshape(rows, columns, -1)
    levels = np.quantile(samples, GRAIN_QUANTILE, axis=2)
    levels = ndimage.median_filter(levels, 3)  # a tile full of ink is an outlier
    levels = ndimage.maximum_filter(levels, 3)
    return levels.repeat(tile, 0).repeat(tile, 1)[:height, :width]
