"""Cutting a strip of writing into pieces that may be characters, and framing each as the training images are framed.

A strip is ink from 0 to 1, at the size at which a character is as tall as `Framing.extent`.
"""

from dataclasses import dataclass

import numpy as np

from htmlib.preparing.framing import TRACE, Framing
from htmlib.runtime.compiling import kernel

SWERVE = 0.15  # what a cut pays for a step aside, in pixels of ink
APART = 0.09  # of a character's ink: the least that lies between two cuts
STROKES = 2.2  # a character has about this many strokes as long as it is tall
WIDEST = 1.55  # of a character's height: the widest piece
SHORTEST = 0.4  # of the same: a shorter piece is a point or a dash


def usual_ink(framing: Framing) -> float:
    """About how many pixels of ink a character has."""
    return STROKES * framing.extent * framing.stroke


@kernel
def _seams_from_the_top(strip: np.ndarray, swerve: float) -> tuple[np.ndarray, np.ndarray]:
    """For each pixel of the last row, the way down to it through the least ink, and that ink.

    Plain twin: `plain.finding.seams_from_the_top`.
    """
    height, width = strip.shape
    costs = strip[0].astype(np.float64)
    came_from = np.zeros((height, width), np.intp)
    for row in range(1, height):
        above = costs.copy()
        for column in range(width):
            best, cost = column, above[column]
            for side in (column - 1, column + 1):
                if 0 <= side < width and above[side] + swerve < cost:
                    best, cost = side, above[side] + swerve
            came_from[row, column] = best
            costs[column] = cost + strip[row, column]
    seams = np.empty((width, height), np.intp)
    for end in range(width):
        column = end
        for row in range(height - 1, -1, -1):
            seams[end, row] = column
            column = came_from[row, column]
    return seams, costs


@dataclass(frozen=True)
class Cuts:
    """Cuts through a strip, from left to right. The first has no ink to its left, and the last has all."""

    columns: np.ndarray  # (cuts, rows): where each crosses each row
    severed: np.ndarray  # the ink that each runs through

    def left_of(self, strip: np.ndarray) -> np.ndarray:
        """The ink to the left of each cut."""
        so_far = np.pad(strip.cumsum(1), [(0, 0), (1, 0)])
        return so_far[np.arange(len(strip)), self.columns].sum(1)


def find_cuts(strip: np.ndarray, framing: Framing) -> Cuts:
    """Through each pixel of the middle row runs the seam that severs least ink. Of near ones, the best is kept."""
    height, width = strip.shape
    middle = height // 2
    upper, above = _seams_from_the_top(np.ascontiguousarray(strip[: middle + 1]), SWERVE)
    lower, below = _seams_from_the_top(np.ascontiguousarray(strip[middle:][::-1]), SWERVE)
    columns = np.vstack([np.zeros(height, int), np.full(height, width), np.hstack([upper, lower[:, -2::-1]])])
    seams = Cuts(columns, np.r_[0, 0, above + below - strip[middle]])
    left = seams.left_of(strip)
    is_free = np.ones(len(left), bool)
    kept = []
    for seam in np.argsort(seams.severed, kind="stable"):
        if is_free[seam] or seam == 1:
            kept.append(seam)
            is_free &= np.abs(left - left[seam]) > APART * usual_ink(framing)
    order = sorted(kept, key=left.__getitem__)
    return Cuts(columns[order], seams.severed[order])


@kernel(fastmath=True)
def _measure(strip: np.ndarray, lefts: np.ndarray, rights: np.ndarray, trace: float) -> np.ndarray:
    """Each piece's left, top, right and bottom, and its centre of mass. Plain twin: `plain.finding.measure`."""
    found = np.zeros((len(lefts), 6))
    for piece in range(len(lefts)):
        left, top, right, bottom = strip.shape[1], len(strip), 0, 0
        mass, across, down = 1e-9, 0.0, 0.0
        for row in range(len(strip)):
            for column in range(lefts[piece, row], rights[piece, row]):
                ink = strip[row, column]
                if ink > trace:
                    left, right = min(left, column), max(right, column + 1)
                    top, bottom = min(top, row), row + 1
                    mass, across, down = mass + ink, across + ink * (column + 0.5), down + ink * (row + 0.5)
        found[piece, :4] = left, top, right, bottom
        found[piece, 4:] = across / mass, down / mass
    return found


@kernel(fastmath=True)
def _frame(strip: np.ndarray, lefts: np.ndarray, rights: np.ndarray, views: np.ndarray, shape: tuple) -> np.ndarray:
    """Each piece, seen around a centre across and down, at a step for each pixel. Plain twin: `plain.finding.frame`."""
    height, width = shape
    images = np.zeros((len(lefts), height, width), np.float32)
    for piece in range(len(lefts)):
        across, down, step = views[piece]
        for row in range(height):
            y = down + (row + 0.5 - height / 2) * step - 0.5
            for near_row in range(max(int(np.floor(y)), 0), min(int(np.floor(y)) + 2, len(strip))):
                share = 1 - abs(y - near_row)
                first, last = lefts[piece, near_row], rights[piece, near_row]
                for column in range(width):
                    x = across + (column + 0.5 - width / 2) * step - 0.5
                    for near in range(max(int(np.floor(x)), first), min(int(np.floor(x)) + 2, last)):
                        images[piece, row, column] += share * (1 - abs(x - near)) * strip[near_row, near]
    return images


@dataclass(frozen=True)
class Pieces:
    """What lies between two cuts and has the size of a character."""

    spans: np.ndarray  # (pieces, 2): the numbers of those cuts
    boxes: np.ndarray  # (pieces, 4): left, top, right and bottom in the strip
    inks: np.ndarray  # (pieces, height, width): framed, from 0 to 1


def find_pieces(strip: np.ndarray, cuts: Cuts, framing: Framing) -> Pieces:
    places = cuts.columns.mean(1)
    firsts = np.arange(len(places))
    reach = np.searchsorted(np.maximum.accumulate(places), places + 2 * WIDEST * framing.extent)
    spans = np.array([(first, last) for first in firsts for last in range(first + 1, reach[first])], int).reshape(-1, 2)
    measures = _measure(strip, *cuts.columns[spans.T], TRACE)
    widths, heights = (measures[:, 2:4] - measures[:, :2]).T
    fits = (heights >= SHORTEST * framing.extent) & (widths <= WIDEST * np.maximum(heights, framing.extent))
    spans, boxes, masses = spans[fits], measures[fits, :4], measures[fits, 4:]
    steps = np.maximum(widths, heights)[fits] / framing.extent
    # Framing by mass leaves the centre half a pixel beyond the middle, as MNIST has it.
    centres = masses - steps[:, None] / 2 if framing.by_mass else (boxes[:, :2] + boxes[:, 2:]) / 2
    return Pieces(spans, boxes, _frame(strip, *cuts.columns[spans.T], np.c_[centres, steps], tuple(framing.shape)))
