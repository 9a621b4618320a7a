"""Reading a strip of writing: the network judges every piece, and the best path through the cuts decides."""

from collections.abc import Callable

import numpy as np

from htmlib.finding.lines import Strip, find_strips
from htmlib.finding.pages import page_ink
from htmlib.preparing.cutting import Cuts, Pieces, find_cuts, find_pieces, usual_ink
from htmlib.preparing.framing import Framing

UNREAD = 12.0  # what a path pays for leaving a character's worth of ink unread, in the units of a log belief
SEVERING = 0.2  # for each pixel of ink that it cuts through
SPANNING = 2.0  # for a piece with a gap in it
SHORTNESS = 6.0  # for each share of the line's height by which a piece is under `TALL`
TALL = 0.8
FREE = 0.6  # pixels of ink: a cut that severs less runs through a gap
PART = 0.2  # of a character's ink, on either side, for a gap to count
LEAST_BELIEF = 1e-6
CREDIBLE = 0.75  # a line with no belief above this is no writing

Judge = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from framed inks, and which stand free, to their beliefs
Reading = tuple[np.ndarray, np.ndarray]  # a box in the picture, and the beliefs about what is in it


def best_path(spans: np.ndarray, gains: np.ndarray, skipping: np.ndarray) -> list[int]:
    """The pieces on the way from the first cut to the last that gains most, by dynamic programming.

    Piece k leads between the cuts `spans[k]`. Going on to the next cut with no piece gains its entry in `skipping`.

    >>> best_path(np.array([[0, 1], [0, 2], [2, 3]]), np.array([-1, -0.5, -9]), np.array([-3, -3, -3]))
    [1]
    """
    best = np.r_[0, np.full(len(skipping), -np.inf)]
    last_piece = np.full(len(best), -1)
    for cut in range(1, len(best)):
        best[cut] = best[cut - 1] + skipping[cut - 1]
        arriving = np.flatnonzero(spans[:, 1] == cut)
        totals = best[spans[arriving, 0]] + gains[arriving]
        if len(arriving) and totals.max() > best[cut]:
            best[cut], last_piece[cut] = totals.max(), arriving[totals.argmax()]
    path, cut = [], len(skipping)
    while cut:
        if (piece := int(last_piece[cut])) >= 0:
            path.append(piece)
        cut = spans[piece, 0] if piece >= 0 else cut - 1
    return path[::-1]


def _oddness(strip: Strip, cuts: Cuts, pieces: Pieces, framing: Framing) -> np.ndarray:
    """What speaks against each piece before the network has seen it: ink cut, gaps spanned, and a lack of height."""
    left = cuts.left_of(strip.weighed) / usual_ink(framing)
    firsts, lasts = left[pieces.spans].T[:, :, None]
    parts_it = (cuts.severed < FREE) & (left > firsts + PART) & (left < lasts - PART)
    lacking = np.maximum(TALL - (pieces.boxes[:, 3] - pieces.boxes[:, 1]) / framing.extent, 0)
    return SEVERING * cuts.severed[pieces.spans].mean(1) + SPANNING * parts_it.any(1) + SHORTNESS * lacking


def _read_strip(strip: Strip, framing: Framing, judge: Judge) -> list[Reading]:
    cuts = find_cuts(strip.ink, framing)
    pieces = find_pieces(strip.ink, cuts, framing)
    if not len(pieces.spans):
        return []
    stands_free = (cuts.severed[pieces.spans] < FREE).all(1)
    beliefs = judge(pieces.inks, stands_free)
    gains = np.log(beliefs.max(1) + LEAST_BELIEF) - _oddness(strip, cuts, pieces, framing)
    skipping = -UNREAD * np.diff(cuts.left_of(strip.weighed)) / usual_ink(framing)
    scales = (strip.box[2:] - strip.box[:2]) / strip.ink.shape[::-1]
    boxes = np.tile(strip.box[:2], 2) + np.tile(scales, 2) * pieces.boxes
    return [(boxes[piece], beliefs[piece]) for piece in best_path(pieces.spans, gains, skipping)]


def find_writing(picture: np.ndarray, framing: Framing, judge: Judge) -> list[list[Reading]]:
    """The characters of each line."""
    of_strips = find_strips(page_ink(picture), framing)
    lines = [[reading for strip in strips for reading in _read_strip(strip, framing, judge)] for strips in of_strips]
    return [line for line in lines if any(beliefs.max() > CREDIBLE for _, beliefs in line)]
