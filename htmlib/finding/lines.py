"""From a page's ink to lines of writing, and from each line to strips in which characters may touch."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.sparse.csgraph import connected_components

from htmlib.finding.pages import FULL, INKED, TOUCHING, without_rules
from htmlib.imaging import resize
from htmlib.preparing.cutting import SHORTEST, WIDEST
from htmlib.preparing.framing import Framing
from htmlib.preparing.measures import stroke_width
from htmlib.preparing.photographs.paper import widened

MOST_MARKS = 3000  # in a picture
LEAST_HEIGHT = 8  # pixels, of a line
SPECK = 4  # pixels of area
STRONG = 0.6  # of full ink: a mark that never gets so dark is the paper's texture
LEVEL = 0.5  # of the shorter one's height: marks that overlap so much vertically are level with each other
NEAR = 1.5  # of the taller one's height: the widest gap within a line
BREAK = 0.12  # of their height together: the widest gap between a character's upper and lower part
ALIKE = 2.0  # the taller of two characters in a line is at most this many times the other
TALLER = 1.5  # than its neighbours, which a character that is joined from parts may be
CLEAR_GAP = 0.3  # of a line's height: no character spans such a gap
UNDERLINE = 2.5  # of a line's height: a level stroke that is longer is no part of a character
BLOT = 2.0  # times the usual stroke: what is thicker is no writing
FINE = 3  # a pen is thickened at so many times the strip's size
SMALL_MARKS = 0.25  # what the ink of a point or a dash counts for, when it is left unread


@dataclass(frozen=True)
class Marks:
    """The connected marks of a page: a number from 1 for each pixel, and their `boxes` (left, top, right, bottom)."""

    pixels: np.ndarray
    numbers: np.ndarray
    boxes: np.ndarray

    @property
    def heights(self) -> np.ndarray:
        return self.boxes[:, 3] - self.boxes[:, 1]


def find_marks(is_marked: np.ndarray, is_strong: np.ndarray) -> Marks:
    pixels, count = ndimage.label(is_marked, TOUCHING)
    areas = np.bincount(pixels[is_marked], minlength=count + 1)
    numbers = np.intersect1d(np.flatnonzero(areas >= SPECK), pixels[is_strong])
    if len(numbers) > MOST_MARKS:
        raise ValueError(f"The picture has {len(numbers)} separate marks, above the limit of {MOST_MARKS}.")
    found = ndimage.find_objects(pixels)
    boxes = [(across.start, down.start, across.stop, down.stop) for down, across in (found[n - 1] for n in numbers)]
    return Marks(pixels, numbers, np.array(boxes, int).reshape(-1, 4))


def gaps(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Between every two boxes, across and down. An overlap is a negative gap."""
    left, top, right, bottom = boxes.T.astype(np.int32)
    across = np.maximum.outer(left, left) - np.minimum.outer(right, right)
    return across, np.maximum.outer(top, top) - np.minimum.outer(bottom, bottom)


def joined(are_linked: np.ndarray) -> list[np.ndarray]:
    """The sets that some links join."""
    count, sets = connected_components(are_linked, directed=False)
    return [np.flatnonzero(sets == number) for number in range(count)]


def around(boxes: np.ndarray) -> np.ndarray:
    return np.r_[boxes[:, :2].min(0), boxes[:, 2:].max(0)]


def _lines(marks: Marks) -> list[np.ndarray]:
    """The marks of each line. First the parts of broken characters are joined, and then characters side by side."""
    across, down = gaps(marks.boxes)
    together = np.add.outer(marks.heights, marks.heights)
    is_above = (across < 0) & (down > -LEVEL * np.minimum.outer(marks.heights, marks.heights))
    wholes = joined(is_above & (down < BREAK * together) & _is_a_part(marks))
    boxes = np.array([around(marks.boxes[whole]) for whole in wholes])
    heights = boxes[:, 3] - boxes[:, 1]
    across, down = gaps(boxes)
    shorter, taller = np.minimum.outer(heights, heights), np.maximum.outer(heights, heights)
    is_beside = (down < -LEVEL * shorter) & (across < NEAR * taller)
    are_linked = is_beside & (taller <= ALIKE * shorter)
    is_host = (down < 0) & (across < CLEAR_GAP * taller) & (heights > ALIKE * heights[:, None])
    guests = np.flatnonzero(is_host.any(1))  # a small mark beside a tall one joins that one alone
    are_linked[guests], are_linked[:, guests] = False, False
    are_linked[guests, np.where(is_host, across, np.iinfo(np.int32).max)[guests].argmin(1)] = True
    return [np.concatenate([wholes[whole] for whole in line]) for line in joined(are_linked)]


def _is_a_part(marks: Marks) -> np.ndarray:
    """For every two marks, whether together they would have the shape of a character, and its neighbours' height."""
    across, down = gaps(marks.boxes)
    is_beside = (down < 0) & (across > 0) & (across < NEAR * marks.heights)
    tallest = np.where(is_beside.any(1), np.where(is_beside, marks.heights, 0).max(1), np.inf)
    together = np.add.outer(marks.heights, marks.heights) + down
    widths = marks.boxes[:, 2] - marks.boxes[:, 0]
    is_upright = np.maximum.outer(widths, widths) < WIDEST * together
    return is_upright & (together < TALLER * np.maximum.outer(tallest, tallest))


@dataclass(frozen=True)
class Strip:
    """Marks with no clear gap between them, at the size of the training images' characters."""

    ink: np.ndarray
    weighed: np.ndarray  # the same, with small marks faint
    box: np.ndarray  # in the page


def _resized(ink: np.ndarray, height: int, width: int) -> np.ndarray:
    """Shrinking takes means, and enlarging stays smooth."""
    how = Image.Resampling.BOX if height < 0.7 * len(ink) else Image.Resampling.BICUBIC
    return np.array(Image.fromarray(ink).resize((width, height), how))


def _in_the_usual_pen(ink: np.ndarray, scale: float, framing: Framing) -> np.ndarray:
    """Ink at a scale, with thin strokes thickened to the training images' own."""
    height, width = (max(round(scale * side), 1) for side in ink.shape)
    lacking = framing.stroke - scale * stroke_width(ink)
    if (reach := int(FINE * lacking / 2)) > 0:
        disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) < reach + 0.5
        ink = ndimage.grey_dilation(_resized(ink, FINE * height, FINE * width), footprint=disc)
    ink = _resized(ink, height, width)
    return (ink / max(np.quantile(ink[ink >= INKED * ink.max()], FULL), 1e-6)).clip(0, 1).astype(np.float32)


def _strip(page: np.ndarray, marks: Marks, chosen: np.ndarray, height: float, framing: Framing) -> Strip:
    margin = round(height / 10) + 1
    box = (around(marks.boxes[chosen]) + margin * np.array([-1, -1, 1, 1])).clip(0, page.shape[::-1] * 2)
    place = slice(box[1], box[3]), slice(box[0], box[2])
    is_small = marks.heights[chosen] < SHORTEST * height
    weights = np.zeros(marks.pixels[place].max() + 1, np.float32)
    weights[marks.numbers[chosen]] = np.where(is_small, SMALL_MARKS, 1)
    weights = widened(weights[marks.pixels[place]], 1)
    ink = _in_the_usual_pen(page[place] * (weights > 0), framing.extent / height, framing)
    ink = without_rules(ink, round(UNDERLINE * framing.extent))
    return Strip(ink, np.where(resize(weights, ink.shape) > SMALL_MARKS, ink, SMALL_MARKS * ink), box)


def find_strips(page: np.ndarray, framing: Framing) -> Iterator[list[Strip]]:
    """The strips of each line."""
    marks = find_marks(page > INKED, page > STRONG)
    for line in _lines(marks) if len(marks.numbers) else ():
        heights = marks.heights[line]
        height = float(np.median(heights[heights > heights.max() / ALIKE]))
        across, _ = gaps(marks.boxes[line])
        runs = [line[run] for run in joined(across < CLEAR_GAP * height)]
        spans = [np.ptp(around(marks.boxes[run])[1::2]) for run in runs]
        height = max(height, 0.7 * float(np.median([span for span in spans if span > max(spans) / ALIKE])))
        tall = [run for run, span in zip(runs, spans, strict=True) if span >= SHORTEST * height]
        if height >= LEAST_HEIGHT:
            strips = [_strip(page, marks, run, height, framing) for run in tall]
            if any(strip.ink.any() and stroke_width(strip.ink) < BLOT * framing.stroke for strip in strips):
                yield strips
