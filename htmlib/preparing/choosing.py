"""Choosing a `Preparation` from training pictures: their size, their scale, and whether they are marks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from htmlib.imaging import MAX_SIDE, rescale, resize
from htmlib.preparing import marks
from htmlib.preparing.framing import Framing
from htmlib.preparing.grey import choose_weights, to_grey
from htmlib.preparing.measures import placement
from htmlib.preparing.photographs.ink import find_ink
from htmlib.preparing.preparation import Preparation
from htmlib.preparing.tones import Range, Tones, choose_levels
from htmlib.runtime.threads import thread_map

FRAMINGS = ("auto", "mark", "whole")
SAMPLE, SAMPLED_CLASSES = 100, 20  # the pictures that a choice rests on
WHOLE_SIDE, MARK_SIDE, INTRICATE_SIDE = 32, 16, 28  # pixels, unless the user gives a size
ONE_SIZE = 0.9  # of the pictures share a size, if it is the data set's
LEAST_FRAME = 6  # pixels; no mark can be framed in less
LEAST_CROPPED = 12  # pixels; smaller pictures are not searched for a mark
SMALL_MARK = 0.45  # of its picture's side
SLACK = 1.5  # pixels by which a framed mark may lie outside the training marks' places
INKED = 0.8  # of the pictures have a mark, if they are pictures of marks
EXPLAINED = 0.8  # the correlation of such a picture with its ink


def sample(labels: np.ndarray) -> np.ndarray:
    """The indices of about `SAMPLE` pictures, with several of each class that is among them."""
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.unique(labels))[:SAMPLED_CLASSES]
    members = [rng.permutation(np.flatnonzero(labels == label)) for label in classes]
    return np.concatenate([indices[: SAMPLE // len(classes)] for indices in members])


def like(images: np.ndarray, labels: np.ndarray | None = None, levels: Range = (0.0, 255.0)) -> Preparation:
    """The preparation that makes pictures look like these uint8 images, and leaves alone those that already do."""
    shape = images.shape[1:]
    labels = np.zeros(len(images)) if labels is None else labels
    chosen = sample(labels)
    tones = Tones.like(images[chosen])
    if tones is None or min(shape) < LEAST_FRAME:
        return Preparation(shape, levels)
    inks = tones.ink(images[chosen]).clip(0)
    if not inks.any((1, 2)).all():  # blank images have a class, so they cannot be refused
        return Preparation(shape, levels, tones=tones)
    if not marks.are_strokes(inks) or marks.place_tells_class(inks, labels[chosen]):
        least, most = tones.contrasts  # objects differ more in contrast than pens do
        return Preparation(shape, levels, tones=replace(tones, contrasts=(least / 2, most)))
    places = np.array([placement(ink) for ink in inks])
    slack = SLACK + 2 * places.std(0)
    lowest = tuple((places.min(0) - slack).tolist())
    highest = tuple((places.max(0) + slack).tolist())
    return Preparation(shape, levels, tones=tones, framing=Framing.like(inks), placements=(lowest, highest))


def _whole_shape(pictures: Sequence[np.ndarray], size: int | None) -> tuple[tuple[int, ...], bool]:
    """The shape in which to keep pictures whole, and whether they have it already."""
    shapes = [picture.shape[:2] for picture in pictures]
    [(commonest, count)] = Counter(shapes).most_common(1)
    if count >= ONE_SIZE * len(shapes) and max(commonest) <= MAX_SIDE and size in (None, max(commonest)):
        return commonest, True
    usual: np.ndarray = np.median(shapes, axis=0)
    side = size or min(WHOLE_SIDE, usual.max())
    return tuple(max(round(side * length / usual.max()), 2) for length in usual), False


def _cropping(inks: marks.Inks, size: int | None) -> Preparation:
    framing = Framing.of_size(size or (INTRICATE_SIDE if marks.are_intricate(inks) else MARK_SIDE))
    return Preparation(framing.shape, framing=framing)


def choose(
    pictures: Sequence[np.ndarray], labels: np.ndarray, size: int | None = None, framing: str = "auto"
) -> tuple[Preparation, str]:
    """A preparation for a `sample` of training pictures, and the kind of picture that they were found to be.

    The kinds are "ready", for small ones of one size; "marks"; "places", for marks whose place or size is their
    class; and "scenes", for all else.
    """
    shape, is_ready = _whole_shape(pictures, size)
    weights = choose_weights(pictures)
    greys = np.array([resize(to_grey(picture, weights), shape) for picture in pictures])
    levels = choose_levels(greys)
    as_they_are = replace(like(rescale(greys, levels), labels, levels), grey=weights)
    whole = replace(as_they_are, framing=None, placements=None)
    uncropped_kind = "ready" if is_ready else "scenes"
    if framing == "whole":
        return whole, uncropped_kind
    has_small_marks = as_they_are.framing and as_they_are.framing.extent < SMALL_MARK * max(shape)
    needs_no_search = as_they_are.tones or min(shape) < LEAST_CROPPED
    if framing == "auto" and is_ready and needs_no_search and not has_small_marks:
        return as_they_are, "ready"

    found = thread_map(find_ink, pictures, -1)
    has_ink = np.array([ink is not None for ink in found])
    inks = list(compress(found, has_ink))
    if framing == "mark":
        if not inks:
            raise ValueError("no ink stands out in its pictures; choose the framing 'whole'")
        return _cropping(inks, size), "marks"
    if has_ink.mean() < INKED or set(labels[has_ink]) != set(labels):
        return whole, uncropped_kind
    explained = list(map(marks.explained, compress(pictures, has_ink), inks))
    are_plainly_marks = marks.are_strokes(inks) and not is_ready and np.median(explained) > EXPLAINED
    if marks.place_tells_class(inks, labels[has_ink]) and (are_plainly_marks or as_they_are.tones):
        return whole, "places"
    cropped = marks.neighbours_agree(marks.shapes_of(inks), labels[has_ink])
    uncropped = marks.neighbours_agree(greys, labels)
    needed_lead = -marks.LEAD if are_plainly_marks else marks.LEAD / 2
    if has_small_marks or cropped > uncropped + needed_lead:
        return _cropping(inks, size), "marks"
    return whole, uncropped_kind
