"""Choosing a `Preparation` from training pictures: their scale, their polarity, and whether they are marks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist, squareform

from htmlib.imaging import MAX_SIDE, crop_to_ink, rescale, resize
from htmlib.preparing.framing import Framing, placement
from htmlib.preparing.grey import choose_weights, to_grey
from htmlib.preparing.ink import find_ink, stroke_width, thickness
from htmlib.preparing.paper import rim
from htmlib.preparing.preparation import Preparation, Range, Tones
from htmlib.runtime.threads import thread_map

FRAMINGS = ("auto", "mark", "whole")
SAMPLE, SAMPLED_CLASSES = 100, 20  # the pictures that a choice rests on
WHOLE_SIDE = 32
SLENDER = 0.43  # strokes are thinner than this share of their mark; objects are not
INTRICATE = 4.5  # marks whose strokes are longer than this many times their side need 28 pixels
LEAD = 0.15  # in nearest-neighbour accuracy, for one framing to count as better than another
SLACK = 1.5  # pixels by which a framed mark may lie outside the training marks' places


def sample(labels: np.ndarray, count: int = SAMPLE) -> np.ndarray:
    """The indices of about `count` pictures, with several of each class that is among them."""
    rng, classes = np.random.default_rng(0), np.unique(labels)
    classes = rng.permutation(classes)[:SAMPLED_CLASSES]
    return np.concatenate([rng.permutation(np.flatnonzero(labels == c))[: count // len(classes)] for c in classes])


def choose_levels(greys: np.ndarray) -> Range:
    """The values that become 0 and 255: bytes stay as they are, others are stretched, and a light ground turns dark."""
    low, high = float(greys.min()), float(greys.max())
    if low == high:
        raise ValueError(f"its images are constant: every pixel is {low:g}")
    if low >= 0 and high <= 255 and high - low >= 128:
        low, high = 0.0, 255.0
    corners = np.median(greys[:, [0, 0, -1, -1], [0, -1, 0, -1]].astype(float))
    return (high, low) if corners > max((low + high) / 2, greys.mean()) else (low, high)


def _tones(images: np.ndarray) -> Tones | None:
    """The ground and the ink of images that share a plain ground, which is their darkest or lightest tone."""
    ground = float(np.median(rim(images)))
    darkest, lightest = (float(np.median(end((1, 2)))) for end in (images.min, images.max))
    peak, other = (lightest, darkest) if lightest - ground > ground - darkest else (darkest, lightest)
    if abs(other - ground) >= 0.15 * abs(peak - ground):
        return None
    tones = Tones(ground, peak)
    if np.mean([tones.has_ground(image) for image in images]) < 0.9:
        return None
    contrasts = tones.ink(images).max((1, 2))
    return replace(tones, contrasts=(0.7 * float(contrasts.min()), 1.5 * float(contrasts.max())))


def _neighbours_agree(features: Sequence[np.ndarray], labels: np.ndarray) -> float:
    """The share of pictures whose nearest other picture has their class. Ties count in part."""
    distances = squareform(pdist(np.reshape(features, (len(labels), -1))))
    np.fill_diagonal(distances, np.inf)
    nearest = distances <= distances.min(1, keepdims=True) + 1e-6
    return float(np.mean((nearest & (labels[:, None] == labels)).sum(1) / nearest.sum(1)))


def _are_strokes(inks: Sequence[np.ndarray]) -> bool:
    masks = [crop_to_ink(ink > 0.4 * ink.max()) for ink in inks]
    return bool(np.quantile([thickness(mask) / max(mask.shape) for mask in masks], 0.75) < SLENDER)


def _explained(picture: np.ndarray, ink: np.ndarray) -> float:
    """How closely a picture follows its ink, around the mark: near 1 for a stroke, less for a detail of an object."""
    *middle, side = placement(ink)
    around = tuple(slice(max(round(at - 0.7 * side), 0), round(at + 0.7 * side) + 1) for at in middle)
    grey, ink = to_grey(picture[around], choose_weights([picture[around]])), ink[around]
    return abs(np.corrcoef(grey.ravel(), ink.ravel())[0, 1]) if np.ptp(grey) and np.ptp(ink) else 0.0


def _shapes(inks: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([Framing((8, 8), 8, 1.0, False).apply(ink).ravel() for ink in inks])


def _place_tells_class(inks: Sequence[np.ndarray], labels: np.ndarray) -> bool:
    """Whether a mark's place or size, which cropping throws away, says much that its shape does not."""
    places = np.array([placement(ink) / (*ink.shape, max(ink.shape)) for ink in inks])
    places[:, 2] = np.log(places[:, 2]) / 2
    if places.std(0).max() < 0.06:
        return False
    shapes = _shapes(inks)
    both = np.c_[shapes / max(shapes.var(0).sum() ** 0.5, 0.5), places / 0.15]
    return _neighbours_agree(list(both), labels) > _neighbours_agree(list(shapes), labels) + LEAD


def like(images: np.ndarray, labels: np.ndarray | None = None, levels: Range = (0.0, 255.0)) -> Preparation:
    """The preparation that makes pictures look like these uint8 images, and leaves alone those that already do."""
    labels = np.zeros(len(images)) if labels is None else labels
    chosen = sample(labels)
    shape, tones = images.shape[1:], _tones(images[chosen])
    if tones is None or min(shape) < 6:
        return Preparation(shape, levels)
    inks = tones.ink(images[chosen]).clip(0)
    if not inks.any((1, 2)).all():  # blank images have a class, so they cannot be refused
        return Preparation(shape, levels, tones=tones)
    if not _are_strokes(list(inks)) or _place_tells_class(list(inks), labels[chosen]):
        return Preparation(shape, levels, tones=replace(tones, contrasts=(tones.contrasts[0] / 2, tones.contrasts[1])))
    places = np.array([placement(ink) for ink in inks])
    slack = SLACK + 2 * places.std(0)
    placements = tuple((places.min(0) - slack).tolist()), tuple((places.max(0) + slack).tolist())
    return Preparation(shape, levels, tones=tones, framing=Framing.like(inks), placements=placements)


def _whole_shape(shapes: Sequence[tuple[int, ...]], size: int | None) -> tuple[int, ...]:
    usual = np.median(shapes, axis=0)
    side = size or min(WHOLE_SIDE, usual.max())
    return tuple(max(round(side * length / usual.max()), 2) for length in usual)


def _cropping(inks: Sequence[np.ndarray], size: int | None) -> Preparation:
    marks = [crop_to_ink(ink, 0.1) for ink in inks]
    length = np.median([mark.sum() / stroke_width(mark) / max(mark.shape) for mark in marks])
    framing = Framing.of_size(size or (28 if length > INTRICATE else 16))
    return Preparation(framing.shape, framing=framing)


def choose(
    pictures: Sequence[np.ndarray], labels: np.ndarray, size: int | None = None, framing: str = "auto"
) -> tuple[Preparation, str]:
    """A preparation for a `sample` of training pictures, and the kind of picture that they were found to be.

    The kinds are "ready", for small ones of one size; "marks"; "places", for marks whose place or size is their
    class; and "scenes", for all else.
    """
    weights, shapes = choose_weights(pictures), [picture.shape[:2] for picture in pictures]
    [(shape, count)] = Counter(shapes).most_common(1)
    is_ready = count >= 0.9 * len(shapes) and max(shape) <= MAX_SIDE and size in (None, max(shape))
    shape = shape if is_ready else _whole_shape(shapes, size)
    greys = np.array([resize(to_grey(picture, weights), shape) for picture in pictures])
    levels = choose_levels(greys)
    images = rescale(greys, levels)
    as_they_are = replace(like(images, labels, levels), grey=weights)
    whole = replace(as_they_are, framing=None, placements=None)
    if framing == "whole":
        return whole, "ready" if is_ready else "scenes"
    has_small_marks = as_they_are.framing and as_they_are.framing.extent < 0.45 * max(shape)
    if framing == "auto" and is_ready and (as_they_are.tones or min(shape) < 12) and not has_small_marks:
        return as_they_are, "ready"

    found = thread_map(find_ink, pictures, -1)
    has_ink = np.array([ink is not None for ink in found])
    inks, inked = [ink for ink in found if ink is not None], labels[has_ink]
    if framing == "mark":
        if not inks:
            raise ValueError("no ink stands out in its pictures; choose the framing 'whole'")
        return _cropping(inks, size), "marks"
    if has_ink.mean() < 0.8 or set(inked) != set(labels):
        return whole, "ready" if is_ready else "scenes"
    explained = [_explained(picture, ink) for picture, ink in zip(pictures, found, strict=True) if ink is not None]
    are_plainly_marks = _are_strokes(inks) and not is_ready and np.median(explained) > 0.8
    cropped, uncropped = _neighbours_agree(list(_shapes(inks)), inked), _neighbours_agree(list(greys), labels)
    if _place_tells_class(inks, inked) and (are_plainly_marks or as_they_are.tones):
        return whole, "places"
    if has_small_marks or cropped > uncropped + (-LEAD if are_plainly_marks else LEAD / 2):
        return _cropping(inks, size), "marks"
    return whole, "ready" if is_ready else "scenes"
