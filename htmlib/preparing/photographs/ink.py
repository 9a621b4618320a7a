"""Finding the one mark in a drawing or a photograph. A stroke is thin; a table, a sheet or a shadow is not."""

import numpy as np
from scipy import ndimage

from htmlib.imaging import crop_to_ink
from htmlib.preparing.colour import CHANNELS, Weights, choose_weights, to_grey
from htmlib.preparing.measures import rim
from htmlib.preparing.photographs.candidates import DARK, LIGHT, PHOTOGRAPH, Candidate, broad_candidate, thin_candidate
from htmlib.preparing.photographs.paper import widened
from htmlib.preparing.photographs.ruling import without_ruling

SMOOTHED = 100  # pixels; a picture of this size can spare some sharpness to lose its noise
PLAIN_RIM = 0.005  # of the picture's range of tones: the median deviation of a plain ground
CLEAN_RIM = 0.05  # of the same: the range of a rim that no ruled line reaches

# A mark stands free
FILLS = 0.9  # the extent from which a mark may touch the edge
PAPER_CONTRAST = 0.3  # of the mark's depth; what differs so much from it is paper
SURROUNDED = 0.7  # the share of its surroundings that is paper

# A scrap is no mark
MARGIN = 6  # this fraction of the picture, on each side
EDGE_TO_EDGE = 0.95  # the extent of a table's edge
CRUMB = 0.05  # the extent of a crumb
SCATTER = 0.2  # the unity of a scatter

# Scenery, beside a thin stroke
SOLID, RECTANGLE = 0.68, 0.9  # the shares of their bounding boxes that they fill
SOLID_WIDTHS, SOLID_SHARE = 20, 1 / 4  # what is thicker than so many strokes and this share of the picture is solid too
SHEET_SHARE = 1 / 5  # of the picture: the least side of something that is written on
FAR_THICKER, LONG = 8, 14  # in widths of the stroke
MOST = 0.6  # a stroke with this share of the broad candidate's area is the same mark
BESIDE = 5  # pixels


def _has_plain_ground(grey: np.ndarray) -> bool:
    """Whether most of the rim is one shade, as in a drawing or a scan."""
    edge = rim(grey)
    deviation = np.median(np.abs(edge - np.median(edge)))
    return bool(deviation <= PLAIN_RIM * np.ptp(grey))


def _stands_free(found: Candidate, grey: np.ndarray) -> bool:
    """Whether there is paper all around it, as there is not around the corner of a sheet or a shadow at the edge."""
    if found.touches_edge and found.extent < FILLS:
        return False
    reach = 2 + round(found.width / 4)
    around = widened(found.mask, reach + 1) & ~widened(found.mask, reach)
    contrasts = found.sign * (grey[around] - np.median(grey[found.mask]))
    is_paper = contrasts > PAPER_CONTRAST * np.median(found.depth[found.mask])
    return bool(around.any() and is_paper.mean() > SURROUNDED)


def _is_scrap(found: Candidate, is_plain: bool) -> bool:
    """Whether it is the edge of a table or, on uneven paper, a crumb, a scatter or something at the margin."""
    height, width = found.mask.shape
    middle = found.mask[height // MARGIN : -height // MARGIN, width // MARGIN : -width // MARGIN]
    is_marginal = not middle.any()
    if is_plain:
        return is_marginal and found.touches_edge and found.extent > EDGE_TO_EDGE
    return is_marginal or found.extent < CRUMB or found.unity < SCATTER


def _is_scenery(broad: Candidate, thin: Candidate) -> bool:
    """Whether the broad candidate is a sheet that the thin one is written on, or a table or a shadow beside it."""
    side = min(broad.mask.shape)
    outline = crop_to_ink(ndimage.binary_fill_holes(broad.mask))
    is_solid = outline.mean() > SOLID or broad.thickness > max(SOLID_WIDTHS * thin.width, SOLID_SHARE * side)
    is_written_on = broad.sign != thin.sign and is_solid and min(outline.shape) > SHEET_SHARE * side
    if is_written_on and outline.mean() > RECTANGLE:
        return True
    is_far_thicker = broad.thickness > FAR_THICKER * thin.width and thin.length > LONG * thin.width
    return is_far_thicker and (is_written_on or broad.touches_edge)


def _in_a_photograph(grey: np.ndarray, is_plain: bool) -> Candidate | None:
    """Weigh the broad candidate against the best thin one."""
    broad = broad_candidate(grey, is_plain)
    if broad and _is_scrap(broad, is_plain):
        broad = None
    if broad and not is_plain and not _stands_free(broad, grey):
        broad = None
    if broad and is_plain and broad.is_tidy:
        return broad
    strokes = [thin_candidate(grey, sign) for sign in (DARK, LIGHT)]
    marks = [found for found in strokes if found and not _is_scrap(found, is_plain)]
    thin = max(marks, key=lambda found: found.salience, default=None)
    if not thin or not broad:
        return thin or broad
    is_the_same = broad.sign == thin.sign and thin.mask.sum() > MOST * broad.mask.sum()
    is_elsewhere = not is_plain and not (widened(broad.mask, BESIDE) & thin.mask).any()
    return thin if is_the_same or is_elsewhere or _is_scenery(broad, thin) else broad


def _smooth_grey(picture: np.ndarray, weights: Weights) -> np.ndarray:
    grey = to_grey(picture, weights)
    return ndimage.uniform_filter(grey, 3) if min(grey.shape) >= SMOOTHED else grey


def _find_mark(picture: np.ndarray) -> Candidate | None:
    grey = _smooth_grey(picture, choose_weights([picture]))
    is_plain = _has_plain_ground(grey)
    if min(grey.shape) < PHOTOGRAPH:
        return broad_candidate(grey, is_plain)
    if is_plain and np.ptp(rim(grey)) < CLEAN_RIM * np.ptp(grey):
        drawn = broad_candidate(grey, is_plain)
        if drawn and drawn.is_tidy:
            return drawn
    channels = (_smooth_grey(picture, weights) for weights in CHANNELS if picture.ndim == 3)
    unruled = without_ruling(grey, channels)
    return _in_a_photograph(unruled, is_plain and unruled is grey)


def find_ink(picture: np.ndarray) -> np.ndarray | None:
    """How much ink covers each pixel, from 0 to 1, without the paper and what lies around it; None if it is blank."""
    mark = _find_mark(picture)
    return mark.ink() if mark else None
