"""Reading a strip of writing: the network judges every piece, and the best path through the cuts decides."""

from collections.abc import Callable

import numpy as np

from htmlib.finding.lines import Strip, find_strips
from htmlib.finding.pages import page_ink
from htmlib.preparing.cutting import Cuts, find_cuts, find_pieces, usual_ink
from htmlib.preparing.framing import Framing

UNREAD = 5.0  # what a path pays for leaving a character's worth of ink unread, in the units of a log belief
SEVERING = 0.15  # and for each pixel of ink that it cuts through
BONUS = 0.0
CREDIBLE = 0.5  # a line with no belief above this is no writing

Judge = Callable[[np.ndarray], np.ndarray]  # from framed inks to their beliefs, (pieces, classes)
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


def _read_line(strips: list[Strip], framing: Framing, judge: Judge) -> list[Reading]:
    cuts: list[Cuts] = [find_cuts(strip.ink, framing) for strip in strips]
    pieces = [find_pieces(strip.ink, own, framing) for strip, own in zip(strips, cuts, strict=True)]
    counts = [len(own.spans) for own in pieces]
    if not sum(counts):
        return []
    judged = np.split(judge(np.concatenate([own.inks for own in pieces])), np.cumsum(counts)[:-1])
    readings = []
    for strip, own_cuts, own, beliefs in zip(strips, cuts, pieces, judged, strict=True):
        gains = np.log(beliefs.max(1) + 1e-30) + BONUS - SEVERING * own_cuts.severed[own.spans].mean(1)
        skipping = -UNREAD * np.diff(own_cuts.left_of(strip.weighed)) / usual_ink(framing)
        scales = np.tile((strip.box[2:] - strip.box[:2]) / strip.ink.shape[::-1], 2)
        for piece in best_path(own.spans, gains, skipping):
            readings.append((np.tile(strip.box[:2], 2) + scales * own.boxes[piece], beliefs[piece]))
    return readings


def find_writing(picture: np.ndarray, framing: Framing, judge: Judge) -> list[list[Reading]]:
    """The characters of each line."""
    lines = [_read_line(strips, framing, judge) for strips in find_strips(page_ink(picture), framing)]
    return [line for line in lines if any(beliefs.max() > CREDIBLE for _, beliefs in line)]
