"""All the ink of a page, without its paper, its shadows and its ruling."""

import numpy as np
from scipy import ndimage

from htmlib.imaging import resize
from htmlib.preparing.colour import CHANNELS, choose_weights, to_grey
from htmlib.preparing.measures import rim
from htmlib.preparing.photographs.paper import DEEP_SHADE, closed
from htmlib.preparing.photographs.ruling import without_ruling

PLAIN = 0.55  # the share of a drawing's or a clean scan's pixels that have the tone of its ground, at least
SAME_TONE = 0.004  # of the picture's range of tones
COARSE = 48  # pixels across the copy in which the ground is estimated, to tell dark ink from light
EVEN = 0.6  # the share of that copy which is asked
STROKE_REACH = 14  # a stroke is thinner than twice this fraction of the picture's shorter side
LEAST_REACH = 5  # pixels
BLUR = 0.8  # pixels, against the grain of paper
FAINTEST = 0.06  # the least share of the paper's light that ink takes
ABOVE_PAPER = 2.2  # times the usual depth of the paper's own texture, for any ink
PAGE = 150  # pixels; a shorter picture is one line, whose strokes would pass for a ruling
RULE = 1.1  # of such a picture's height: nothing level in a character is so long
CROSSING = 9  # a stroke that crosses a rule runs on for this fraction of that length
FULL = 0.7  # the quantile of the ink that counts as full
BARE = 0.5  # of the way from the paper to the threshold of ink: fainter is nothing
INKED = 0.3  # of full ink, for a pixel to belong to a mark
TOUCHING = np.ones((3, 3))


def _ground(grey: np.ndarray) -> float | None:
    """The one tone of a plain ground, if there is one."""
    ground = np.median(grey[::2, ::2])
    return float(ground) if np.mean(np.abs(grey - ground) <= SAME_TONE * np.ptp(grey)) > PLAIN else None


def _is_ink_dark(grey: np.ndarray) -> bool:
    """Ink is the thinner part, so it skews the departures from the surroundings' median towards its own side."""
    scale = min(COARSE / max(grey.shape), 1)
    coarse = resize(grey, tuple(max(round(scale * side), 1) for side in grey.shape))
    surroundings = ndimage.median_filter(coarse, 9)
    unevenness = ndimage.morphological_gradient(surroundings, 7)
    is_even = unevenness <= np.quantile(unevenness, EVEN)  # as the edge of a sheet is not
    departures = (grey - resize(surroundings, grey.shape)) * resize(is_even, grey.shape)
    return bool(np.mean(departures[::2, ::2] ** 3) < 0)


def _otsu(values: np.ndarray) -> float:
    """The threshold that parts some values into the two most distinct groups."""
    counts, edges = np.histogram(values, 64)
    below, sums = counts.cumsum()[:-1], (counts * edges[1:]).cumsum()
    above = counts.sum() - below
    gaps = sums[:-1] / np.maximum(below, 1) - (sums[-1] - sums[:-1]) / np.maximum(above, 1)
    return float(edges[1 + np.argmax(below * above * gaps**2)])


def without_rules(ink: np.ndarray, length: int) -> np.ndarray:
    """Erase level lines of at least this length, but for the places where a stroke crosses them."""
    if length > ink.shape[1]:
        return ink
    thick = ndimage.maximum_filter1d(ink, 3, axis=0)  # so that a slight slope does not break a line
    rules = ndimage.grey_opening(thick, (1, length), mode="constant")
    crossings = ndimage.grey_opening(ink, (max(length // CROSSING, 4), 1), mode="constant")
    return np.maximum(ink - rules, crossings)


def _depth(picture: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """The share of the paper's light that each pixel lacks."""
    channels = CHANNELS if picture.ndim == 3 else ()
    if not _is_ink_dark(grey):
        grey, channels = grey.max() + grey.min() - grey, ()
    grey = ndimage.gaussian_filter(grey - min(grey.min(), 0), BLUR)
    if min(grey.shape) >= PAGE:
        grey = without_ruling(grey, (ndimage.gaussian_filter(to_grey(picture, own), BLUR) for own in channels))
    paper = closed(grey, max(min(grey.shape) // STROKE_REACH, LEAST_REACH))
    depth = np.where(paper > DEEP_SHADE * paper.max(), 1 - grey / np.maximum(paper, 1e-6), 0)
    return depth if min(grey.shape) >= PAGE else without_rules(depth, round(RULE * len(grey)))


def _on_paper(depth: np.ndarray) -> np.ndarray:
    """Ink from 0, at the paper's own texture, to 1."""
    paper = float(np.median(depth[::2, ::2]))
    threshold = max(_otsu(depth), FAINTEST, ABOVE_PAPER * paper)
    if depth.max() <= threshold:
        return np.zeros_like(depth)
    full = np.quantile(depth[depth > threshold], FULL)
    bare = paper + BARE * (threshold - paper)
    return ((depth - bare) / (full - bare)).clip(0, 1)


def page_ink(picture: np.ndarray) -> np.ndarray:
    """How much ink covers each pixel, from 0 to 1."""
    grey = to_grey(picture, choose_weights([picture[::2, ::2]])).astype(np.float32)
    if not np.ptp(grey):
        return np.zeros_like(grey)
    if (ground := _ground(grey)) is not None:
        depth = np.abs(grey - ground)
        is_inked = depth > INKED / 2 * depth.max()
        has_scenery = min(grey.shape) >= PAGE and rim(is_inked).any()  # a ruling or a table runs off the edge
        if not has_scenery:
            return (depth / np.quantile(depth[depth > INKED * depth.max()], FULL)).clip(0, 1)
    return _on_paper(_depth(picture, grey)).astype(np.float32)
