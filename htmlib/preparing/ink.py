"""Finding the one mark in a drawing or a photograph. A stroke is thin; a table, a sheet or a shadow is not."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from htmlib.imaging import crop_to_ink
from htmlib.preparing.grey import CHANNELS, Weights, choose_weights, to_grey
from htmlib.preparing.paper import closed, grain, rim, widened, without_ruling

LEAST_CONTRAST = 0.06, 0.03  # of ink, as a share of the brightest value: on uneven and on plain ground
SPECK = 0.03  # marks with less than this share of the heaviest mark's ink are dirt
PHOTOGRAPH = 48  # pixels; a smaller picture has no room for anything but its mark
WINDOWS = 48, 24, 12, 6  # closings that reach these fractions of the picture are tried in turn
DARK, LIGHT = 1, -1
TOUCHING = np.ones((3, 3))


def stroke_width(ink: np.ndarray) -> float:
    """Twice the ink's area over the length of its outline."""
    padded = np.pad(ink, 1)
    return float(2 * ink.sum() / np.hypot(np.diff(padded, axis=0)[:, 1:], np.diff(padded, axis=1)[1:]).sum())


def thickness(mask: np.ndarray) -> float:
    """The width of the largest disc that fits in a mask."""
    return float(2 * ndimage.distance_transform_edt(np.pad(crop_to_ink(mask), 1)).max() - 1)


@dataclass
class _Reading:
    """One view of what is ink: its sign, how far each pixel departs from the paper, and which pixels are the mark."""

    sign: int
    depth: np.ndarray
    mask: np.ndarray

    @cached_property
    def width(self) -> float:
        return stroke_width(crop_to_ink(self.mask).astype(np.float32))

    @property
    def length(self) -> float:
        return self.mask.sum() / self.width

    @property
    def weight(self) -> float:
        return self.length * float(self.depth[self.mask].mean())

    @property
    def touches_edge(self) -> bool:
        return bool(rim(self.mask).any())

    @property
    def unity(self) -> float:
        """The share of it that hangs together."""
        pieces = np.bincount(ndimage.label(widened(crop_to_ink(self.mask), 2), TOUCHING)[0].ravel())[1:]
        return pieces.max() / pieces.sum()

    @cached_property
    def thickness(self) -> float:
        return thickness(self.mask)

    @property
    def is_tidy(self) -> bool:
        """Whether it keeps clear of the picture's edge, and is too slender to be a sheet."""
        return not self.touches_edge and self.thickness < 0.2 * min(self.mask.shape)

    def ink(self) -> np.ndarray:
        """From 0 to 1, on the mark and its soft edges."""
        near = widened(self.mask, 1 + min(max(crop_to_ink(self.mask).shape) // 16, int(self.width)))
        return (self.depth * near / np.percentile(self.depth[self.mask], 80)).clip(0, 1)


def _has_plain_ground(grey: np.ndarray) -> bool:
    """Whether most of the rim is one shade, as in a drawing or a scan."""
    edge = rim(grey)
    return bool(np.median(np.abs(edge - np.median(edge))) <= 0.005 * np.ptp(grey))


def _sign(grey: np.ndarray, plain: bool) -> int:
    """Level the paper by the slopes between opposite edges; the ink is what then departs furthest from it."""
    for _ in () if plain else ("down", "across"):
        grey = (grey - np.linspace(np.median(grey[0]), np.median(grey[-1]), len(grey))[:, None]).T
    paper = np.median(rim(grey))
    return DARK if paper - grey.min() > grey.max() - paper else LIGHT


def _in_even_light(depth: np.ndarray, paper: np.ndarray, sign: int) -> np.ndarray:
    """Dark ink takes a share of the light, so it is measured against its own paper."""
    return depth / np.maximum(paper / paper.max(), 0.35) if sign == DARK and paper.max() > 0 else depth


def _broadly(grey: np.ndarray, plain: bool) -> _Reading | None:
    """All that departs from the paper, however thick."""
    sign = _sign(grey, plain)
    paper = np.full_like(grey, np.median(rim(grey))) if plain else sign * closed(sign * grey, max(grey.shape) // 6 + 1)
    depth = sign * (paper - grey)
    noise = 2.5 * max(np.median(rim(depth)), np.percentile(depth, 25), 0)
    if depth.max() <= max(LEAST_CONTRAST[plain] * np.abs(grey).max(), 1.5 * noise):
        return None
    depth = _in_even_light((depth - noise).clip(0), paper, sign)
    if not plain and min(grey.shape) >= PHOTOGRAPH:
        return _Reading(sign, depth, _main_mark(depth, 0.25 * depth.max()))
    parts, count = ndimage.label(depth > 0.25 * depth.max(), TOUCHING)
    weights = np.bincount(parts.ravel(), depth.ravel())[1:]
    is_table = np.bincount(rim(parts), minlength=count + 1)[1:] > 0.6 * min(grey.shape)  # it lies along the edge
    if weights[~is_table].sum() > SPECK * weights.max():
        weights[is_table] = 0
    return _Reading(sign, depth, np.r_[False, weights >= SPECK * weights.max()][parts])


def _main_mark(depth: np.ndarray, least: float) -> np.ndarray:
    """The heaviest group of strokes, where those near the middle count most and those at the edge hardly at all."""
    parts, count = ndimage.label(widened(depth > least, 1 + max(depth.shape) // 160), TOUCHING)
    down, across = (np.hanning(side + 2)[1:-1] for side in depth.shape)
    weights = np.bincount(parts.ravel(), (depth * np.outer(down, across)).ravel())[1:]
    cut_off = np.isin(np.arange(1, count + 1), rim(parts))
    weights = np.where(cut_off, weights / 10, weights)
    main, boxes = weights.argmax(), ndimage.find_objects(parts)
    starts, stops = (np.array([[getattr(side, end) for side in box] for box in boxes]) for end in ("start", "stop"))
    apart = np.maximum(starts - stops[main], starts[main] - stops).max(1)
    kept = (
        (weights >= SPECK * weights[main]) & (apart < 0.5 * (stops - starts)[main].max()) & (cut_off <= cut_off[main])
    )
    peaks = np.array([depth[box].max() if keep else 0 for box, keep in zip(boxes, kept, strict=True)])
    mark = np.r_[False, peaks > 0.4 * peaks[main]][parts] & (depth > least)
    return mark & (depth > 0.25 * np.percentile(depth[mark], 95))


def _is_whole(found: _Reading, narrow: np.ndarray, wide: np.ndarray) -> bool:
    """Whether a wider closing adds little ink. Around a long fine stroke it may add some: that is a shadow."""
    is_fine = found.length > 25 * found.width and found.unity > 0.5
    [box] = ndimage.find_objects(widened(found.mask, 3).astype(np.uint8))
    where = found.mask if is_fine else box
    strong = 0.5 * np.median(narrow[found.mask])
    before, after = (dip[where][dip[where] > strong].sum() for dip in (narrow, wide))
    return bool(after < 1.3 * before)


def _thinly(grey: np.ndarray, sign: int) -> _Reading | None:
    """The mark that a narrow closing finds, if it is a stroke and a wider closing adds little to it."""
    least, found, before = LEAST_CONTRAST[False] * np.abs(grey).max(), None, grey
    for share in WINDOWS:
        paper = sign * closed(sign * grey, max(max(grey.shape) // share, 2))
        dip = sign * (paper - grey)
        if share == WINDOWS[0]:
            noise = 2.5 * grain(dip)
        elif found and found.length > 3 * found.width and _is_whole(found, before, dip):
            return found
        depth, before = _in_even_light((dip - noise).clip(0), paper, sign), dip
        mask = _main_mark(depth, least / 2) if depth.max() > least else None
        found = None if mask is None or depth[mask].max() < least else _Reading(sign, depth, mask)
    return None


def _stands_free(reading: _Reading, grey: np.ndarray) -> bool:
    """Whether there is paper all around it, as there is not around the corner of a sheet or a shadow at the edge."""
    mask, reach = reading.mask, 2 + round(reading.width / 4)
    around = widened(mask, reach + 1) & ~widened(mask, reach)
    lead = reading.sign * (grey[around] - np.median(grey[mask]))
    cut_off = reading.touches_edge and max(np.divide(crop_to_ink(mask).shape, mask.shape)) < 0.9
    return not cut_off and around.any() and np.mean(lead > 0.3 * np.median(reading.depth[mask])) > 0.7


def _is_scrap(reading: _Reading, plain: bool) -> bool:
    """Whether it is the edge of a table or, on uneven paper, a crumb, a scatter or something at the margin."""
    (height, width), extent = reading.mask.shape, np.divide(crop_to_ink(reading.mask).shape, reading.mask.shape).max()
    is_marginal = not reading.mask[height // 6 : -height // 6, width // 6 : -width // 6].any()
    if plain:
        return is_marginal and reading.touches_edge and extent > 0.95
    return is_marginal or extent < 0.05 or reading.unity < 0.2


def _in_a_photograph(grey: np.ndarray, plain: bool) -> _Reading | None:
    """Weigh the broad reading against the thin ones: next to a thin stroke, a solid shape is scenery."""
    broad = _broadly(grey, plain)
    if broad and (_is_scrap(broad, plain) or not (plain or _stands_free(broad, grey))):
        broad = None
    if broad and plain and broad.is_tidy:
        return broad
    strokes = [reading for sign in (DARK, LIGHT) if (reading := _thinly(grey, sign)) and not _is_scrap(reading, plain)]
    thin = max(strokes, key=lambda reading: reading.weight / reading.width, default=None)
    if not thin or not broad:
        return thin or broad
    box = crop_to_ink(ndimage.binary_fill_holes(broad.mask))
    is_solid = box.mean() > 0.68 or broad.thickness > max(20 * thin.width, min(grey.shape) / 4)
    lies_on_it = broad.sign != thin.sign and is_solid and min(box.shape) > min(grey.shape) / 5
    is_far_thinner = broad.thickness > 8 * thin.width and thin.length > 14 * thin.width
    is_scenery = (lies_on_it and box.mean() > 0.9) or (is_far_thinner and (lies_on_it or broad.touches_edge))
    is_no_more = broad.sign == thin.sign and thin.mask.sum() > 0.6 * broad.mask.sum()
    is_elsewhere = not plain and not (widened(broad.mask, 5) & thin.mask).any()
    return thin if is_scenery or is_no_more or is_elsewhere else broad


def find_ink(picture: np.ndarray) -> np.ndarray | None:
    """How much ink covers each pixel, from 0 to 1, without the paper and what lies around it; None if it is blank."""

    def smooth(weights: Weights) -> np.ndarray:
        grey = to_grey(picture, weights)
        return ndimage.uniform_filter(grey, 3) if min(grey.shape) >= 100 else grey

    grey = smooth(choose_weights([picture]))
    is_small, plain = min(grey.shape) < PHOTOGRAPH, _has_plain_ground(grey)
    reading = _broadly(grey, plain) if is_small or plain else None
    if not is_small and not (reading and reading.is_tidy and np.ptp(rim(grey)) < 0.05 * np.ptp(grey)):
        clean = without_ruling(grey, map(smooth, CHANNELS) if picture.ndim == 3 else ())
        reading = _in_a_photograph(clean, plain and clean is grey)
    return reading.ink() if reading else None
