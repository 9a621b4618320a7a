"""Two ways to find a candidate for a picture's mark: all that departs from the paper, or only what is thin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from htmlib.imaging import crop_to_ink
from htmlib.preparing.measures import rim, stroke_width, thickness
from htmlib.preparing.photographs.paper import DEEP_SHADE, NOISE, closed, grain, widened

DARK, LIGHT = 1, -1  # the sign of the ink
TOUCHING = np.ones((3, 3))
PHOTOGRAPH = 48  # pixels; a smaller picture has no room for anything but its mark

# What is ink
LEAST_CONTRAST = 0.06  # as a share of the brightest value
LEAST_PLAIN_CONTRAST = 0.03  # the same on a plain ground
ABOVE_NOISE = 1.5  # times the noise, for the deepest ink
INKED = 0.25  # of the deepest ink
FULL_INK = 80  # the percentile of a mark's depth that counts as full cover
SHEET = 0.2  # what is thicker than this share of the picture may be a sheet of paper

# Which pieces belong to the mark
SPECK = 0.03  # pieces with less than this share of the heaviest one's ink are dirt
TABLE = 0.6  # a piece that takes up so much of the rim, in sides of the picture, is a table
GAP = 160  # gaps of about this fraction of the picture are bridged
CUT_OFF = 10  # a piece at the edge counts so many times less
NEARBY = 0.5  # the furthest that a piece lies from the main one, in lengths of that one
SAME_PEN = 0.4  # of the main piece's depth

# Closings
BROAD_WINDOW = 6  # the fraction of the picture that the broad closing reaches
THIN_WINDOWS = 48, 24, 12, 6  # the thin ones, which are tried in turn
STROKE, FINE_STROKE = 3, 25  # their least lengths, in widths
MORE_INK = 1.3  # a wider closing that finds so many times the ink has found more of the mark


@dataclass
class Candidate:
    """One view of what is ink: its sign, how far each pixel departs from the paper, and which pixels are the mark."""

    sign: int
    depth: np.ndarray
    mask: np.ndarray

    @cached_property
    def width(self) -> float:
        """Of its strokes, on average."""
        return stroke_width(crop_to_ink(self.mask).astype(np.float32))

    @cached_property
    def thickness(self) -> float:
        """Of its thickest part."""
        return thickness(self.mask)

    @property
    def length(self) -> float:
        """Of all its strokes together."""
        return self.mask.sum() / self.width

    @property
    def extent(self) -> float:
        """The share of the picture's height or width that it spans, whichever is more."""
        return np.divide(crop_to_ink(self.mask).shape, self.mask.shape).max()

    @property
    def salience(self) -> float:
        """Greater for what is long, deep and thin."""
        return self.length * float(self.depth[self.mask].mean()) / self.width

    @property
    def touches_edge(self) -> bool:
        return bool(rim(self.mask).any())

    @property
    def unity(self) -> float:
        """The share of it that hangs together."""
        pieces, _ = ndimage.label(widened(crop_to_ink(self.mask), 2), TOUCHING)
        areas = np.bincount(pieces.ravel())[1:]
        return areas.max() / areas.sum()

    @property
    def is_tidy(self) -> bool:
        """Whether it keeps clear of the picture's edge, and is too slender to be a sheet."""
        return not self.touches_edge and self.thickness < SHEET * min(self.mask.shape)

    def ink(self) -> np.ndarray:
        """From 0 to 1, on the mark and its soft edges."""
        side = max(crop_to_ink(self.mask).shape)
        soft_edge = 1 + min(side // 16, int(self.width))
        full = np.percentile(self.depth[self.mask], FULL_INK)
        return (self.depth * widened(self.mask, soft_edge) / full).clip(0, 1)


def _levelled(grey: np.ndarray) -> np.ndarray:
    """Without the slope of light from the top row to the bottom one."""
    slope = np.linspace(np.median(grey[0]), np.median(grey[-1]), len(grey))
    return grey - slope[:, None]


def _sign(grey: np.ndarray, is_plain: bool) -> int:
    """The ink is what departs furthest from the paper."""
    if not is_plain:
        grey = _levelled(grey)
        grey = _levelled(grey.T).T
    paper = np.median(rim(grey))
    return DARK if paper - grey.min() > grey.max() - paper else LIGHT


def _paper(grey: np.ndarray, sign: int, reach: int) -> np.ndarray:
    """The picture with its strokes of this sign filled in."""
    return sign * closed(sign * grey, reach)


def _in_even_light(depth: np.ndarray, paper: np.ndarray, sign: int) -> np.ndarray:
    """Dark ink takes a share of the light, so it is measured against its own paper."""
    if sign == LIGHT or paper.max() <= 0:
        return depth
    return depth / np.maximum(paper / paper.max(), DEEP_SHADE)


def _chosen(pieces: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """The mask of some of the pieces, which are numbered from 1."""
    return np.r_[False, is_kept][pieces]


def _all_but_specks(depth: np.ndarray) -> np.ndarray:
    """The mask of every piece that is neither dirt nor a table along the edge."""
    pieces, count = ndimage.label(depth > INKED * depth.max(), TOUCHING)
    weights = np.bincount(pieces.ravel(), depth.ravel())[1:]
    along_rim = np.bincount(rim(pieces), minlength=count + 1)[1:]
    is_table = along_rim > TABLE * min(depth.shape)
    if weights[~is_table].sum() > SPECK * weights.max():
        weights[is_table] = 0
    return _chosen(pieces, weights >= SPECK * weights.max())


def _main_mark(depth: np.ndarray, least: float) -> np.ndarray:
    """The mask of the heaviest group of strokes. Those near the middle count most, and those at the edge hardly."""
    inked = depth > least
    pieces, count = ndimage.label(widened(inked, 1 + max(depth.shape) // GAP), TOUCHING)
    down, across = (np.hanning(side + 2)[1:-1] for side in depth.shape)
    central_depth = depth * np.outer(down, across)
    weights = np.bincount(pieces.ravel(), central_depth.ravel())[1:]
    is_cut_off = np.isin(np.arange(1, count + 1), rim(pieces))
    weights = np.where(is_cut_off, weights / CUT_OFF, weights)
    main = weights.argmax()

    boxes = ndimage.find_objects(pieces)
    starts = np.array([(rows.start, columns.start) for rows, columns in boxes])
    stops = np.array([(rows.stop, columns.stop) for rows, columns in boxes])
    gaps = np.maximum(starts - stops[main], starts[main] - stops).max(1)
    belongs = gaps < NEARBY * (stops[main] - starts[main]).max()
    belongs &= weights >= SPECK * weights[main]
    if not is_cut_off[main]:
        belongs &= ~is_cut_off

    peaks = np.array([depth[box].max() if kept else 0 for box, kept in zip(boxes, belongs, strict=True)])
    mark = _chosen(pieces, peaks > SAME_PEN * peaks[main]) & inked
    deepest = np.percentile(depth[mark], 95)
    return mark & (depth > INKED * deepest)


def broad_candidate(grey: np.ndarray, is_plain: bool) -> Candidate | None:
    """All that departs from the paper, however thick."""
    sign = _sign(grey, is_plain)
    if is_plain:
        paper = np.full_like(grey, np.median(rim(grey)))
    else:
        paper = _paper(grey, sign, max(grey.shape) // BROAD_WINDOW + 1)
    depth = sign * (paper - grey)
    noise = NOISE * max(np.median(rim(depth)), np.percentile(depth, 25), 0)
    least_contrast = LEAST_PLAIN_CONTRAST if is_plain else LEAST_CONTRAST
    if depth.max() <= max(least_contrast * np.abs(grey).max(), ABOVE_NOISE * noise):
        return None
    depth = _in_even_light((depth - noise).clip(0), paper, sign)
    if is_plain or min(grey.shape) < PHOTOGRAPH:
        return Candidate(sign, depth, _all_but_specks(depth))
    return Candidate(sign, depth, _main_mark(depth, INKED * depth.max()))


def _is_whole(found: Candidate, narrow: np.ndarray, wide: np.ndarray) -> bool:
    """Whether the dips under a wider closing add little to those under a narrow one, which gave `found`.

    Beside a long fine stroke they may add some: that is a shadow.
    """
    is_fine = found.length > FINE_STROKE * found.width and found.unity > 1 / 2
    [box] = ndimage.find_objects(widened(found.mask, 3).astype(np.uint8))
    where = found.mask if is_fine else box
    strong = np.median(narrow[found.mask]) / 2

    def ink_in(dips: np.ndarray) -> float:
        return dips[dips > strong].sum()

    return bool(ink_in(wide[where]) < MORE_INK * ink_in(narrow[where]))


def thin_candidate(grey: np.ndarray, sign: int) -> Candidate | None:
    """The mark that a narrow closing finds, if it is a stroke and a wider closing adds little to it."""
    least = LEAST_CONTRAST * np.abs(grey).max()
    found, narrower_dips = None, grey
    for window in THIN_WINDOWS:
        paper = _paper(grey, sign, max(max(grey.shape) // window, 2))
        dips = sign * (paper - grey)
        if window == THIN_WINDOWS[0]:
            noise = NOISE * grain(dips)
        if found and found.length > STROKE * found.width and _is_whole(found, narrower_dips, dips):
            return found
        found, narrower_dips = None, dips
        depth = _in_even_light((dips - noise).clip(0), paper, sign)
        if depth.max() > least:
            mask = _main_mark(depth, least / 2)
            found = Candidate(sign, depth, mask) if depth[mask].max() >= least else None
    return None
