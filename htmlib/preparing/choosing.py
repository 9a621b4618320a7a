"""Choosing a `Preparation` from training pictures: their size, scale and colour, and whether they are marks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from htmlib.imaging import MAX_SIDE, rescale, resize
from htmlib.preparing import marks
from htmlib.preparing.colour import choose_weights, has_colour, to_grey, with_channels
from htmlib.preparing.framing import Framing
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
WHOLLY_EXPLAINED = 0.95  # and of one whose ink reaches its rim


def sample(labels: np.ndarray) -> np.ndarray:
    """The indices of about `SAMPLE` pictures, with several of each class that is among them."""
    rng = np.random.default_rng(0)
    classes = rng.permutation(np.unique(labels))[:SAMPLED_CLASSES]
    members = [rng.permutation(np.flatnonzero(labels == label)) for label in classes]
    return np.concatenate([indices[: SAMPLE // len(classes)] for indices in members])


def like(images: np.ndarray, labels: np.ndarray | None = None, levels: Range = (0.0, 255.0)) -> Preparation:
    """The preparation that makes pictures look like these uint8 images, and leaves alone those that already do."""
    shape = images.shape[1:3]
    if images.ndim == 4:
        return Preparation(shape, levels, channels=3)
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


@dataclass
class _Sample:
    """Some training pictures with their labels, the shape in which they stay whole, and the marks found in them."""

    pictures: Sequence[np.ndarray]
    labels: np.ndarray
    shape: tuple[int, ...]
    is_ready: bool

    @cached_property
    def _found(self) -> list[np.ndarray | None]:
        return thread_map(find_ink, self.pictures, -1)

    @property
    def has_ink(self) -> np.ndarray:
        return np.array([ink is not None for ink in self._found])

    @property
    def inks(self) -> list[np.ndarray]:
        return [ink for ink in self._found if ink is not None]

    @property
    def inked(self) -> list[np.ndarray]:
        """The pictures that the `inks` were found in."""
        return list(compress(self.pictures, self.has_ink))

    @property
    def whole_kind(self) -> str:
        return "ready" if self.is_ready else "scenes"


def _choose_in_grey(seen: _Sample, size: int | None, framing: str) -> tuple[Preparation, str]:
    weights = choose_weights(seen.pictures)
    greys = np.array([resize(to_grey(picture, weights), seen.shape) for picture in seen.pictures])
    levels = choose_levels(greys)
    as_they_are = replace(like(rescale(greys, levels), seen.labels, levels), grey=weights)
    whole = replace(as_they_are, framing=None, placements=None)
    if framing == "whole":
        return whole, seen.whole_kind
    has_small_marks = as_they_are.framing and as_they_are.framing.extent < SMALL_MARK * max(seen.shape)
    needs_no_search = as_they_are.tones or min(seen.shape) < LEAST_CROPPED
    if framing == "auto" and seen.is_ready and needs_no_search and not has_small_marks:
        return as_they_are, "ready"

    inks, classes = seen.inks, seen.labels[seen.has_ink]
    if framing == "mark":
        if not inks:
            raise ValueError("no ink stands out in its pictures; choose the framing 'whole'")
        return _cropping(inks, size), "marks"
    if seen.has_ink.mean() < INKED or set(classes) != set(seen.labels):
        return whole, seen.whole_kind
    explained = np.median(list(map(marks.explained, seen.inked, inks, strict=True)))
    lie_on_paper = explained > (EXPLAINED if marks.keep_clear_of_the_rim(inks) else WHOLLY_EXPLAINED)
    if not lie_on_paper and not as_they_are.tones:  # the ink may be a part of a texture, or of an object
        return whole, seen.whole_kind
    are_plainly_marks = marks.are_strokes(inks) and not seen.is_ready and lie_on_paper
    if marks.place_tells_class(inks, classes) and (are_plainly_marks or as_they_are.tones):
        return whole, "places"
    cropped = marks.neighbours_agree(marks.shapes_of(inks), classes)
    uncropped = marks.neighbours_agree(greys, seen.labels)
    needed_lead = -marks.LEAD if are_plainly_marks else marks.LEAD / 2
    if has_small_marks or cropped > uncropped + needed_lead:
        return _cropping(inks, size), "marks"
    return whole, seen.whole_kind


def choose(
    pictures: Sequence[np.ndarray], labels: np.ndarray, size: int | None = None, framing: str = "auto"
) -> tuple[Preparation, str]:
    """A preparation for a `sample` of training pictures, and the kind of picture that they were found to be.

    The kinds are "ready", for small ones of one size; "marks"; "places", for marks whose place or size is their
    class; and "scenes", for all else. Colour is kept, except in marks whose ink colour says nothing of their class.
    """
    seen = _Sample(pictures, labels, *_whole_shape(pictures, size))
    if not any(map(has_colour, pictures)):
        return _choose_in_grey(seen, size, framing)
    images = np.concatenate([with_channels(resize(picture, seen.shape)[None], 3) for picture in pictures])
    whole = Preparation(seen.shape, choose_levels(images), channels=3)
    grey, kind = _choose_in_grey(seen, size, framing)
    are_marks = (grey.framing or kind == "places") and seen.inks
    if not are_marks:
        return whole, kind
    if framing != "mark" and marks.are_motley(seen.inked, seen.inks):  # a cropped mark has one colour
        return whole, seen.whole_kind
    if not marks.colour_tells_class(seen.inked, seen.inks, seen.labels[seen.has_ink]):
        return grey, kind
    return (replace(whole, shape=grey.shape, framing=grey.framing) if grey.crops else whole), kind
