"""The paper under a mark: what is left when the strokes are closed over, and its ruled lines."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import ndimage

SLANT = 0.3  # the steepest slope of a ruled line
BAND = np.arange(-6, 7)  # pixels to either side of a line
MANY = 5  # so many long parallel lines are a ruling, even where they stop short of the picture's edges


def rim(images: np.ndarray) -> np.ndarray:
    """The pixels along the edge of an image, or of each in a stack."""
    return np.concatenate([images[..., 0, :], images[..., -1, :], images[..., 0], images[..., -1]], axis=-1)


def _window_max(values: np.ndarray, size: int) -> np.ndarray:
    """The largest value in each square window. Doubling the window each step is five times as fast as SciPy's way."""
    covered = 1
    while step := min(covered, size - covered):
        values = np.maximum(values[step:], values[:-step])
        values = np.maximum(values[:, step:], values[:, :-step])
        covered += step
    return values


def widened(values: np.ndarray, reach: int) -> np.ndarray:
    """The largest value within `reach` pixels of each."""
    return _window_max(np.pad(values, reach, "edge"), 2 * reach + 1)


def closed(grey: np.ndarray, reach: int) -> np.ndarray:
    """A picture with its dark strokes filled in. What is over `2 * reach` wide stays, as does what runs off an edge."""
    return -_window_max(-_window_max(np.pad(grey, 2 * reach, "edge"), 2 * reach + 1), 2 * reach + 1)


def grain(depth: np.ndarray) -> np.ndarray:
    """How far the paper's own texture dips below its closing: the lower quartile, tile by tile."""
    tile = max(max(depth.shape) // 16, 8)
    rows, columns = (np.array(depth.shape) + tile - 1) // tile
    padded = np.pad(depth, [(0, rows * tile - depth.shape[0]), (0, columns * tile - depth.shape[1])], "symmetric")
    tiles = padded.reshape(rows, tile, columns, tile)[:, ::2, :, ::2].swapaxes(1, 2).reshape(rows, columns, -1)
    levels = ndimage.maximum_filter(ndimage.median_filter(np.quantile(tiles, 0.35, axis=2), 3), 3)
    return levels.repeat(tile, 0).repeat(tile, 1)[: depth.shape[0], : depth.shape[1]]


@dataclass
class _Line:
    """A straight line from left to right: its slope, its row in each column, and where along it there is ink."""

    slope: float
    rows: np.ndarray
    inked: np.ndarray

    def band(self, height: int) -> tuple[np.ndarray, np.ndarray]:
        return (self.rows + BAND[:, None]).clip(0, height - 1), np.arange(len(self.rows))

    @property
    def crosses(self) -> bool:
        """Whether it runs from edge to edge."""
        end = max(len(self.inked) // 20, 1)
        return min(self.inked[:end].mean(), self.inked[-end:].mean()) > 0.5


def _long_lines(mask: np.ndarray) -> list[_Line]:
    """A Hough transform: each inked pixel votes for the nearly level lines through it."""
    height, width = mask.shape
    step = max(width // 96, 1)
    rows, columns = np.nonzero(mask[:, ::step])
    if len(np.unique(columns)) * step < 0.5 * width:
        return []
    across, slopes = np.arange(width) - width / 2, np.arange(-SLANT, SLANT, 2 / width)
    rises = np.rint(np.outer(slopes, across[::step])).astype(int) - width
    votes = np.array([np.bincount(rows - rise[columns], minlength=height + 2 * width) for rise in rises])
    best = votes.max(0) + np.linspace(0, 0.5, votes.shape[1])  # the ramp breaks ties
    peaks = np.flatnonzero((best >= 0.3 * width / step) & (best == ndimage.maximum_filter1d(best, len(BAND))))
    near, lines = ndimage.maximum_filter1d(mask, 3, axis=0), []
    for peak in peaks:
        slope = slopes[votes[:, peak] == votes[:, peak].max()].mean()
        places = np.rint(peak - width + slope * across).astype(int).clip(0, height - 1)
        lines.append(_Line(slope, places, near[places, np.arange(width)]))
    return [line for line in lines if line.inked.any()]


def _ruled_lines(mask: np.ndarray) -> list[_Line]:
    """The long lines that cross the picture, or are like many others in slope and length."""
    lines = _long_lines(mask)
    if len(lines) < MANY or (length := np.median([line.inked.mean() for line in lines])) < 0.5:
        return [line for line in lines if line.crosses and line.inked.mean() > 0.6]
    slopes = np.array([line.slope for line in lines])
    parallel = np.abs(slopes - ndimage.median_filter(slopes, MANY, mode="mirror")) < 0.025  # to its neighbours
    return [line for line in compress(lines, parallel) if line.crosses or line.inked.mean() > 0.6 * length]


def _strength(lines: list[_Line], ink: np.ndarray) -> np.ndarray:
    """How much ink the lines put on each pixel."""
    strength = np.zeros_like(ink)
    for line in lines:
        band = line.band(len(ink))
        profile = np.quantile(ink[band][:, line.inked], 0.6, axis=1)
        strength[band] = np.maximum(strength[band], ndimage.maximum_filter1d(profile, 3)[:, None])
    return strength


def _thin_ink(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The paper, and the share of its light that thin lines take."""
    paper = np.maximum(closed(grey, max(max(grey.shape) // 60, 3)), 1e-6)
    return paper, (1 - grey / paper).clip(0, 1)


def _is_cut_off(grey: np.ndarray) -> bool:
    """Whether nothing stands out inside the picture more than at its edge."""
    return bool(np.ptp(rim(grey)) > 0.3 * np.ptp(grey))


def without_ruling(grey: np.ndarray, channels: Iterable[np.ndarray] = ()) -> np.ndarray:
    """Erase the dark lines of ruled or squared paper, and keep the strokes that cross them.

    Blue lines are faint in the blue channel. So the work is done in whichever of `channels` leaves the most ink.
    """
    paper, ink = _thin_ink(grey)
    mask = (ink > 0.02 + 2.5 * grain(ink)) & (paper > 0.35 * paper.max())
    level, upright = _ruled_lines(mask), _ruled_lines(mask.T)
    if not level and not upright:
        return grey

    def erased(grey: np.ndarray, paper: np.ndarray, ink: np.ndarray) -> tuple[float, np.ndarray]:
        ruling = _strength(level, ink) + _strength(upright, ink.T).T
        left = (ink - 1.3 * ruling).clip(0)
        crossing = widened(left, 2) > max(0.3 * left.max(), 0.05)
        lead = np.quantile(left[mask], 0.995) / (ruling.max() + 0.1)
        return lead, np.where(crossing, grey, paper * (1 - left))

    lead, clean = erased(grey, paper, ink)
    if max(len(level), len(upright)) < 4 and lead < 0.25 and _is_cut_off(clean):
        return grey  # they were the straight strokes of a tightly cropped mark
    others = [erased(channel, *_thin_ink(channel)) for channel in channels] if lead < 0.7 else []
    return max([(1.3 * lead, clean), *others], key=lambda choice: choice[0])[1]
