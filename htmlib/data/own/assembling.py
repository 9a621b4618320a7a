"""From the parts of a user's data to a `Dataset`: one preparation for all of them, and a test set that can be used."""

from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from htmlib.data import formats
from htmlib.data.dataset import Dataset, Split, fingerprints
from htmlib.data.messages import listed
from htmlib.data.own import labels
from htmlib.data.own.parts import Part
from htmlib.imaging import MAX_SIDE, rescale, some
from htmlib.preparing import choosing
from htmlib.preparing.colour import has_colour, with_channels
from htmlib.preparing.measures import rim
from htmlib.preparing.preparation import Blank, Preparation, prepared
from htmlib.preparing.tones import choose_levels
from htmlib.runtime.threads import thread_map

TEST_SHARE = 0.2
COMPARED, FEWEST_COMPARED = 2000, 10  # images of each set, to see whether a test set is like the training set
OUTLIERS = 0.02  # of the training images, at either end
RIM_SLACK = 60  # of 255: how far the test images' usual rim may lie outside the training images' rims
LEAST_CONTRAST = 0.6  # of the faintest training images' contrast, for the usual test image
OVERSHOOT = 1.5  # times the training images' range of values: a test set that spans more is on another scale
PLACEHOLDERS = {"?", "-1", "unknown", "unlabeled", "unlabelled", "none", "nan", "test", "images"}
CHOICES = {
    "ready": "The pictures are taken whole, at their own {size}.",
    "marks": "Each picture is cropped to its mark, at {size}.",
    "places": "A mark's place or size tells its class, so the pictures stay whole, at {size}, with no distortions.",
    "scenes": "The pictures are resized whole to {size}.",
}


@dataclass
class _Ready:
    """A part once it is prepared, with a fingerprint of each picture as it was."""

    split: Split
    sources: np.ndarray


def _has_labels(part: Part, classes: set[str]) -> bool:
    """Not if they are missing, or are one placeholder, or number the rows."""
    found = set() if part.labels is None else set(part.labels.tolist())
    is_placeholder = len(found) == 1 and not found & classes and min(found).lower() in PLACEHOLDERS
    are_row_numbers = len(found) == len(part) > len(classes)
    return bool(found) and not is_placeholder and not are_row_numbers


def _usable(parts: list[Part], notes: list[str]) -> list[Part]:
    """The training set, and the first of the others that has labels."""
    usable = parts[:1]
    classes = set(np.asarray(parts[0].labels).tolist())
    for part in parts[1:]:
        name = Path(part.name).name
        if not _has_labels(part, classes):
            notes.append(f"{name} has no labels, so it was set aside; `htmlib predict` can read it.")
        elif len(usable) > 1:
            notes.append(f"{name} was not used.")
        else:
            notes.append(f"The test set is {name}.")
            usable.append(part)
    return usable


def _check_classes(train: np.ndarray, test: np.ndarray, notes: list[str]) -> None:
    unknown = np.setdiff1d(test, train).astype(str).tolist()
    if len(unknown) == len(np.unique(test)):
        known = listed(np.unique(train).astype(str).tolist())
        raise ValueError(f"none of its test labels ({listed(unknown)}) is a training class ({known})")
    if unknown:
        notes.append(f"Test labels that are no training class, and so count as errors: {listed(unknown)}.")


def _one_by_one(part: Part, classes: np.ndarray, preparation: Preparation, n_jobs: int, notes: list[str]) -> _Ready:
    def prepare(index: int) -> tuple[np.ndarray | None, bytes]:
        picture = part[index]
        [source] = fingerprints(with_channels(picture[None], preparation.channels, preparation.grey).astype(np.float32))
        try:
            return preparation(picture), source
        except Blank:
            return None, source

    images, sources = zip(*thread_map(prepare, range(len(part)), n_jobs, "pictures"), strict=True)
    kept = np.array([image is not None for image in images])
    if blank := [part.title(index) for index in np.flatnonzero(~kept).tolist()]:
        notes.append(f"Left out as blank: {listed(blank)}.")
    stack = np.array(list(compress(images, kept)), np.uint8).reshape(-1, *preparation.image_shape)
    return _Ready(Split(stack, classes[kept]), np.array(sources)[kept])


def _are_alike(train: np.ndarray, test: np.ndarray) -> bool:
    """Whether two stacks of prepared images are near in contrast and in the tone of their rims."""

    def rims(images: np.ndarray) -> np.ndarray:
        return np.median(rim(with_channels(some(images, COMPARED), 1)), axis=1)

    def contrasts(images: np.ndarray) -> np.ndarray:
        return np.array([np.ptp(image) for image in some(images, COMPARED)])

    darkest, lightest = np.quantile(rims(train), [OUTLIERS, 1 - OUTLIERS])
    faintest = np.quantile(contrasts(train), OUTLIERS)
    has_their_ground = darkest - RIM_SLACK <= np.median(rims(test)) <= lightest + RIM_SLACK
    return bool(has_their_ground and np.median(contrasts(test)) >= LEAST_CONTRAST * faintest)


def _all_at_once(parts: list[Part], preparation: Preparation, notes: list[str]) -> tuple[Preparation, list[np.ndarray]]:
    """Arrays of small images need only a scale. A test set that is on another gets its own."""

    def pixels(part: Part) -> np.ndarray:
        return with_channels(np.asarray(part.pictures), preparation.channels, preparation.grey)

    train = pixels(parts[0])
    black, white = levels = choose_levels(train)
    stacks = [rescale(train, levels)]
    for test in map(pixels, parts[1:]):
        if test.shape[1:3] != preparation.shape:
            raise ValueError(f"its training images are {preparation.shape} and its test images {test.shape[1:3]}")
        images = rescale(test, levels)
        span = float(test.max()) - float(test.min())
        if span and (span > OVERSHOOT * abs(white - black) or not _are_alike(stacks[0], images)):
            images = rescale(test, choose_levels(test))
            notes.append("The test images have another scale or polarity, and were brought to the training images'.")
        stacks.append(images)
    return replace(preparation, levels=levels), stacks


def _describe(preparation: Preparation, kind: str, examples: list[np.ndarray]) -> list[str]:
    notes = [CHOICES[kind].format(size="×".join(map(str, preparation.shape)))]
    low, high = sorted(preparation.levels)
    if (low, high) != (0, 255):
        notes.append(f"Pixels from {low:g} to {high:g} were scaled to 0–255.")
    if preparation.levels[0] == high:
        notes.append("Dark ink on a light ground was inverted.")
    if preparation.channels == 1 and any(map(has_colour, examples)):
        notes.append("The ink's colour says nothing of the class, so the marks are grey.")
    return notes


def _hold_out(only: _Ready, notes: list[str]) -> tuple[Split, Split]:
    notes.append(f"It has no test set, so a seeded {TEST_SHARE:.0%} of each class was held out.")
    if copies := len(only.sources) - len(set(only.sources)):
        notes.append(f"{copies} pictures are copies, and stay on the side of their originals.")
    return only.split.divide(TEST_SHARE, sources=only.sources)


def _compare(train: _Ready, test: _Ready, notes: list[str]) -> tuple[Split, Split]:
    """The two splits, unless they look different."""
    if len(test.split) >= FEWEST_COMPARED and not _are_alike(train.split.images, test.split.images):
        raise ValueError("its training and test images differ in pixel scale or polarity; save them alike")
    if copies := int(np.isin(test.sources, train.sources).sum()):
        notes.append(f"{copies} test pictures are copies of training pictures.")
    return train.split, test.split


def assemble(name: str, parts: list[Part], notes: list[str], size: int | None, framing: str) -> Dataset:
    """Choose a preparation from the first part, apply it to all, and hold out a test set if there is none."""
    parts = _usable(parts, notes)
    count = sum(map(len, parts))
    formats.check_size(count, size or 2, size or 2)
    classes = labels.settle([part.labels for part in parts if part.labels is not None])
    if len(parts) > 1:
        _check_classes(classes[0], classes[1], notes)

    is_small = max(parts[0][0].shape[:2]) <= MAX_SIDE
    n_jobs = 1 if is_small else -1  # threads cost small pictures more than they save
    chosen = choosing.sample(classes[0])
    examples = thread_map(parts[0].__getitem__, chosen.tolist(), n_jobs)
    preparation, kind = choosing.choose(examples, classes[0][chosen], size, framing)
    formats.check_size(count, *preparation.shape)

    if kind == "ready" and isinstance(parts[0].pictures, np.ndarray):
        preparation, stacks = _all_at_once(parts, preparation, notes)
        ready = [_Ready(Split(stack, own), fingerprints(stack)) for stack, own in zip(stacks, classes, strict=True)]
    else:
        ready = [_one_by_one(part, own, preparation, n_jobs, notes) for part, own in zip(parts, classes, strict=True)]
    splits = _hold_out(ready[0], notes) if len(ready) == 1 else _compare(ready[0], ready[1], notes)
    train, test = (Split(prepared(np.ascontiguousarray(split.images), preparation), split.labels) for split in splits)
    note = " ".join(dict.fromkeys(_describe(preparation, kind, examples) + notes))
    return Dataset(name, train, test, note, distortion=0.0 if kind == "places" else None)
