"""What a sample of pictures shows about its marks: whether they are strokes, and what tells their class."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.special import fdtrc

from htmlib.imaging import crop_to_ink
from htmlib.preparing.colour import choose_weights, pen_and_paper, to_grey
from htmlib.preparing.framing import TRACE, Framing
from htmlib.preparing.measures import placement, rim, stroke_width, thickness

Inks = Sequence[np.ndarray] | np.ndarray

BODY = 0.4  # of the strongest ink: a mark without its soft edges
SLENDER = 0.43  # strokes are thinner than this share of their mark; objects are not
MOST = 0.75  # of the marks must be that slender
INTRICATE = 4.5  # the length of an intricate mark's strokes, in sides of the mark
SURROUNDINGS = 0.7  # how far they reach from a mark's middle, in sides of the mark
THUMBNAIL = Framing((8, 8), extent=8, stroke=1.0, by_mass=False)  # in which shapes are compared
LEAD = 0.15  # in nearest-neighbour accuracy, for one view of the marks to count as better than another
SAME_PLACE = 0.06  # of the picture; places that scatter less tell nothing
PLACE_UNIT = 0.15  # of the picture; a move so far weighs as much as the usual difference in shape
LEAST_SHAPE_UNIT = 0.5  # so that the noise in equal shapes is not magnified
SAME_TINT = 0.1  # tints that lie closer are of one pen; blue and black on white lie about 0.25 apart
MOTLEY = 0.3  # the scatter of tints in a mark of several colours
CHANCE = 0.001  # classes differ in tint if pens that were dealt out at random would differ so much less often


def neighbours_agree(features: np.ndarray, labels: np.ndarray) -> float:
    """The share of pictures whose nearest other picture has their class. Ties count in part."""
    distances = squareform(pdist(features.reshape(len(labels), -1)))
    np.fill_diagonal(distances, np.inf)
    is_nearest = distances <= distances.min(1, keepdims=True) + 1e-6
    agrees = is_nearest & (labels[:, None] == labels)
    return float(np.mean(agrees.sum(1) / is_nearest.sum(1)))


def are_strokes(inks: Inks) -> bool:
    """Whether most marks are slender."""
    bodies = [crop_to_ink(ink > BODY * ink.max()) for ink in inks]
    stoutness = [thickness(body) / max(body.shape) for body in bodies]
    return bool(np.quantile(stoutness, MOST) < SLENDER)


def keep_clear_of_the_rim(inks: Inks) -> bool:
    """Whether most marks have paper all around them."""
    return bool(np.mean([rim(ink).max() < BODY * ink.max() for ink in inks]) > MOST)


def are_intricate(inks: Inks) -> bool:
    """Whether the marks have more strokes than 16 pixels can show."""
    marks = [crop_to_ink(ink, TRACE) for ink in inks]
    lengths = [mark.sum() / stroke_width(mark) / max(mark.shape) for mark in marks]
    return bool(np.median(lengths) > INTRICATE)


def explained(picture: np.ndarray, ink: np.ndarray) -> float:
    """How closely a picture follows its ink, around the mark: near 1 for a stroke, less for a detail of an object."""
    *middle, side = placement(ink)
    reach = SURROUNDINGS * side
    around = tuple(slice(max(round(at - reach), 0), round(at + reach) + 1) for at in middle)
    picture, ink = picture[around], ink[around]
    grey = to_grey(picture, choose_weights([picture]))
    if not np.ptp(grey) or not np.ptp(ink):
        return 0.0
    return abs(np.corrcoef(grey.ravel(), ink.ravel())[0, 1])


def shapes_of(inks: Inks) -> np.ndarray:
    """A row for each mark, which says nothing of its place or size."""
    return np.array([THUMBNAIL.apply(ink).ravel() for ink in inks])


def place_tells_class(inks: Inks, labels: np.ndarray) -> bool:
    """Whether a mark's place or size, which cropping throws away, says much that its shape does not."""
    places = np.array([placement(ink) / (*ink.shape, max(ink.shape)) for ink in inks])
    places[:, 2] = np.log(places[:, 2]) / 2  # sizes differ by ratios
    if places.std(0).max() < SAME_PLACE:
        return False
    shapes = shapes_of(inks)
    shape_unit = max(shapes.var(0).sum() ** 0.5, LEAST_SHAPE_UNIT)
    both = np.c_[shapes / shape_unit, places / PLACE_UNIT]
    return neighbours_agree(both, labels) > neighbours_agree(shapes, labels) + LEAD


def _tints(picture: np.ndarray, ink: np.ndarray) -> np.ndarray:
    """For each pixel of a mark, its hue against the paper, whatever its strength. Black on white has a tint of 0."""
    pen, paper = pen_and_paper(picture, ink)
    change = pen - paper
    strength = np.linalg.norm(change, axis=1).mean()
    return (change - change.mean(1, keepdims=True)) / (strength or 1)


def are_motley(pictures: Sequence[np.ndarray], inks: Inks) -> bool:
    """Whether many of the marks have several colours each, as no pen gives them."""
    scatters = [np.linalg.norm(tints.std(0)) for tints in map(_tints, pictures, inks, strict=True)]
    return bool(np.quantile(scatters, MOST) > MOTLEY)


def colour_tells_class(pictures: Sequence[np.ndarray], inks: Inks, labels: np.ndarray) -> bool:
    """Whether the classes differ in the colour of their ink, by an analysis of variance."""
    tints = np.array([pixels.mean(0) for pixels in map(_tints, pictures, inks, strict=True)])
    classes, numbers = np.unique(labels, return_inverse=True)
    usual = np.array([tints[labels == label].mean(0) for label in classes])
    if pdist(usual).max(initial=0) < SAME_TINT:
        return False
    between = np.sum((usual[numbers] - tints.mean(0)) ** 2)
    within = np.sum((tints - usual[numbers]) ** 2)
    if within <= SAME_TINT**2 * between:  # each class has a pen of its own, which even one picture a class shows
        return True
    freedoms = len(classes) - 1, len(labels) - len(classes)
    ratio = (between / freedoms[0]) / (within / freedoms[1])
    return bool(fdtrc(*freedoms, ratio) < CHANCE)
