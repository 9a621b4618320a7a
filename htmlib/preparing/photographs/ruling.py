"""Finding and erasing the lines of ruled or squared paper."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from htmlib.preparing.measures import rim
from htmlib.preparing.photographs.paper import DEEP_SHADE, NOISE, closed, grain, widened

# Finding lines
THIN = 60  # the closing that finds lines reaches this fraction of the picture
FAINTEST = 0.02  # the least share of the paper's light that a line takes
SLANT = 0.3  # the steepest slope of a line
VOTERS = 96  # about so many columns vote for lines
LEAST_SPREAD = 0.5  # the share of the columns that have ink, if there is any line
LEAST_VOTES = 0.3  # the share of the voters that a line needs
BAND = np.arange(-6, 7)  # pixels to either side of a line

# Telling a ruling from strokes
END = 20  # a line's end is this fraction of it
LONE_LENGTH = 0.6  # the share of the picture that a lone line covers
MANY = 5  # so many long parallel lines are a ruling, even where they stop short of the picture's edges
USUAL_LENGTH = 0.5  # the share of the picture that their median covers
LIKE_LENGTH = 0.6  # of that median, for each of them
PARALLEL = 0.025  # the most that neighbours differ in slope
FEW = 4  # fewer lines may be the strokes of a tightly cropped mark
NOTHING_LEFT = 0.25  # and they are, if erasing them leaves a lead below this
BUSY_RIM = 0.3  # and the rim spans this share of the picture's tones

# Erasing
PROFILE_QUANTILE = 0.6  # along a line, so that the strokes which cross it do not count
OVERSHOOT = 1.3  # times a line's ink is taken away
CROSSING, FAINTEST_CROSSING = 0.3, 0.05  # what is left is a stroke above this share of its peak, and of the light
PEAK_QUANTILE = 0.995
FAINT_RULING = 0.1  # added to the ruling's ink, so that a lead stays finite
CLEAR_LEAD = 0.7  # with this lead, no colour channel is tried
CHANNEL_GAIN = 1.3  # times the grey picture's lead, for a channel to be preferred


@dataclass
class _Line:
    """A straight line from left to right: its slope, its row in each column, and where along it there is ink."""

    slope: float
    rows: np.ndarray
    inked: np.ndarray

    def band(self, height: int) -> tuple[np.ndarray, np.ndarray]:
        """The index of the pixels on and beside it."""
        rows = (self.rows + BAND[:, None]).clip(0, height - 1)
        return rows, np.arange(len(self.rows))

    @property
    def length(self) -> float:
        """As a share of the picture's width."""
        return self.inked.mean()

    @property
    def crosses(self) -> bool:
        """Whether it runs from edge to edge: most of each end is inked."""
        end = max(len(self.inked) // END, 1)
        return min(self.inked[:end].mean(), self.inked[-end:].mean()) > 1 / 2


def _long_lines(mask: np.ndarray) -> list[_Line]:
    """A Hough transform: each inked pixel votes for the nearly level lines through it."""
    height, width = mask.shape
    step = max(width // VOTERS, 1)
    rows, columns = np.nonzero(mask[:, ::step])
    if len(np.unique(columns)) * step < LEAST_SPREAD * width:
        return []
    across = np.arange(width) - width / 2
    slopes = np.arange(-SLANT, SLANT, 2 / width)
    rises = np.rint(np.outer(slopes, across[::step])).astype(int)
    # A line is known by its slope and its row in the middle column, which is offset by `width` to stay positive.
    votes = np.array([np.bincount(rows - rise[columns] + width, minlength=height + 2 * width) for rise in rises])
    tie_breaker = np.linspace(0, 0.5, votes.shape[1])
    best = votes.max(0) + tie_breaker
    is_peak = best == ndimage.maximum_filter1d(best, len(BAND))
    is_long = best >= LEAST_VOTES * width / step
    near_ink = ndimage.maximum_filter1d(mask, 3, axis=0)
    lines = []
    for peak in np.flatnonzero(is_peak & is_long):
        slope = slopes[votes[:, peak] == votes[:, peak].max()].mean()
        places = np.rint(peak - width + slope * across).astype(int).clip(0, height - 1)
        lines.append(_Line(slope, places, near_ink[places, np.arange(width)]))
    return [line for line in lines if line.inked.any()]


def _ruled_lines(mask: np.ndarray) -> list[_Line]:
    """The long lines that cross the picture, or are like many others in slope and length."""
    lines = _long_lines(mask)
    usual_length = np.median([line.length for line in lines]) if len(lines) >= MANY else 0
    if usual_length < USUAL_LENGTH:
        return [line for line in lines if line.crosses and line.length > LONE_LENGTH]
    slopes = np.array([line.slope for line in lines])
    neighbours = ndimage.median_filter(slopes, MANY, mode="mirror")
    parallel = compress(lines, np.abs(slopes - neighbours) < PARALLEL)
    return [line for line in parallel if line.crosses or line.length > LIKE_LENGTH * usual_length]


def _strength(lines: list[_Line], ink: np.ndarray) -> np.ndarray:
    """How much ink the lines put on each pixel."""
    strength = np.zeros_like(ink)
    for line in lines:
        band = line.band(len(ink))
        profile = np.quantile(ink[band][:, line.inked], PROFILE_QUANTILE, axis=1)
        profile = ndimage.maximum_filter1d(profile, 3)
        strength[band] = np.maximum(strength[band], profile[:, None])
    return strength


def _thin_ink(grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The paper, and the share of its light that thin lines take."""
    reach = max(max(grey.shape) // THIN, 3)
    paper = np.maximum(closed(grey, reach), 1e-6)
    return paper, (1 - grey / paper).clip(0, 1)


class _Erased(NamedTuple):
    """A picture without its ruling, and its lead: the ink that is left, over the ruling's."""

    picture: np.ndarray
    lead: float


def without_ruling(grey: np.ndarray, channels: Iterable[np.ndarray] = ()) -> np.ndarray:
    """Erase the dark lines of ruled or squared paper, and keep the strokes that cross them.

    Blue lines are faint in the blue channel. So the work is done in whichever of `channels` leaves the most ink.
    """
    paper, ink = _thin_ink(grey)
    mask = (ink > FAINTEST + NOISE * grain(ink)) & (paper > DEEP_SHADE * paper.max())
    level = _ruled_lines(mask)
    upright = _ruled_lines(mask.T)
    if not level and not upright:
        return grey

    def erase(grey: np.ndarray, paper: np.ndarray, ink: np.ndarray) -> _Erased:
        ruling = _strength(level, ink) + _strength(upright, ink.T).T
        left = (ink - OVERSHOOT * ruling).clip(0)
        is_stroke = widened(left, 2) > max(CROSSING * left.max(), FAINTEST_CROSSING)
        lead = np.quantile(left[mask], PEAK_QUANTILE) / (ruling.max() + FAINT_RULING)
        return _Erased(np.where(is_stroke, grey, paper * (1 - left)), lead)

    clean, lead = erase(grey, paper, ink)
    are_few = max(len(level), len(upright)) < FEW
    if are_few and lead < NOTHING_LEFT and np.ptp(rim(clean)) > BUSY_RIM * np.ptp(clean):
        return grey
    if lead >= CLEAR_LEAD:
        return clean
    choices = [_Erased(clean, CHANNEL_GAIN * lead)]
    choices += [erase(channel, *_thin_ink(channel)) for channel in channels]
    return max(choices, key=lambda choice: choice.lead).picture
