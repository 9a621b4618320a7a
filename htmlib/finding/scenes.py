"""What a model finds in a picture, in reading order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from htmlib.data.pictures import Picture, read_scaled
from htmlib.finding.lines import ALIKE, LEVEL, around, gaps, joined
from htmlib.finding.objects import find_objects
from htmlib.finding.writing import Reading, find_writing
from htmlib.imaging import rescale, to_bytes
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.messages import posterior, read_all
from htmlib.preparing.tones import Tones

MOST_PIXELS = 2_000_000  # a larger picture is shrunk to about so many
HOPELESS = 1e-4  # what the sentinel finds less likely to be of any class is not shown to the model
ON_WHOLE, ON_CUT = 0.2, 1.0  # the powers of the sentinel's posterior, beside the model's own
BOX_COLOUR = "#d55e00"


@dataclass(frozen=True)
class Found:
    """One thing in a picture. `box` is its left, top, right and bottom in the picture's pixels; lines count from 0."""

    label: Any
    belief: float
    box: tuple[int, int, int, int]
    line: int


def beliefs_or_none(model: HierarchicalHTM, images: np.ndarray, is_whole: np.ndarray | bool = True) -> np.ndarray:
    """The belief in each class, for uint8 images. What a row lacks of 1 is the belief that it is of none.

    The model has seen more images, and its sentinel has seen cut ones. So that counts for less where `is_whole`.
    """
    beliefs = model.sentinel().beliefs(images, model.n_jobs)[:, :-1]
    known = beliefs.sum(1, keepdims=True)
    if (is_hopeful := known[:, 0] > HOPELESS).any():
        network = model.network_
        own = read_all(partial(posterior, network), images[is_hopeful], network.levels[0].block, model.n_jobs)
        weighed = beliefs ** np.where(is_whole, ON_WHOLE, ON_CUT).reshape(-1, 1)
        both = own * weighed[is_hopeful]
        beliefs[is_hopeful] = known[is_hopeful] * both / both.sum(1, keepdims=True)
    return beliefs


def _in_reading_order(lines: list[list[Reading]]) -> list[list[Reading]]:
    """Lines that are level with one another become one. They run from the top, and each from the left."""
    boxes = np.array([around(np.array([box for box, _ in line])) for line in lines]).reshape(-1, 4)
    heights = boxes[:, 3] - boxes[:, 1]
    across, down = gaps(boxes)
    shorter, taller = np.minimum.outer(heights, heights), np.maximum.outer(heights, heights)
    rows = joined((down < -LEVEL * shorter) & (across >= 0) & (taller <= ALIKE * shorter))
    rows.sort(key=lambda row: boxes[row, 1::2].mean())
    return [sorted((each for line in row for each in lines[line]), key=lambda each: each[0][::2].sum()) for row in rows]


def find(picture: Picture, model: HierarchicalHTM) -> list[Found]:
    """Find the things in a picture that a fitted hierarchy knows, and give them in reading order.

    A model of ink marks reads lines of writing, whose characters may touch. Any other finds objects on a plain ground.

    Parameters
    ----------
    picture : path, binary file, Pillow image or array
    model : HierarchicalHTM
        At the first call it takes a few seconds to learn what strangers look like.

    Examples
    --------
    >>> import htmlib
    >>> data = htmlib.load_dataset("digits")
    >>> model = htmlib.HierarchicalHTM(epochs=3, random_state=0).fit(data.train.images, data.train.labels)
    >>> page = np.zeros((40, 80), np.uint8)
    >>> page[12:28, 10:26] = data.test.images[data.test.labels == 3][0]
    >>> [found.label for found in htmlib.find(page, model)]
    [3]
    """
    if not isinstance(model, HierarchicalHTM):
        raise ValueError(f"Finding needs a HierarchicalHTM; got a {type(model).__name__}.")
    pixels, scale = read_scaled(picture, MOST_PIXELS)
    model.sentinel()
    preparation = model.preparation_
    if preparation.reads_writing:
        assert preparation.framing
        tones = preparation.tones or Tones()

        def judge(inks: np.ndarray, stands_free: np.ndarray) -> np.ndarray:
            return beliefs_or_none(model, to_bytes(tones.paint(inks)), stands_free)

        lines = find_writing(pixels, preparation.framing, judge)
    else:
        lines = find_objects(pixels, preparation, model.examples_, partial(beliefs_or_none, model))
    labels = model.classes_.tolist()
    return [
        Found(labels[beliefs.argmax()], float(beliefs.max()), tuple(np.rint(box / scale).astype(int).tolist()), number)
        for number, line in enumerate(_in_reading_order(lines))
        for box, beliefs in line
    ]


def as_text(found: Sequence[Found]) -> list[str]:
    """A text for each line. Labels of more than one character are parted by spaces."""
    between = " " if any(len(str(each.label)) > 1 for each in found) else ""
    return [between.join(str(each.label) for each in line) for _, line in groupby(found, lambda each: each.line)]


def with_boxes(picture: Picture, found: Sequence[Found]) -> Image.Image:
    """The picture, at the size at which it was searched, with a box and a label for each thing found."""
    pixels, scale = read_scaled(picture, MOST_PIXELS)
    if pixels.dtype != np.uint8 and np.ptp(pixels):
        pixels = rescale(pixels, (float(pixels.min()), float(pixels.max())))
    page = Image.fromarray(to_bytes(pixels)).convert("RGB")
    pen = ImageDraw.Draw(page)
    for each in found:
        left, top, right, bottom = (scale * edge for edge in each.box)
        size = max((bottom - top) / 3, 9)
        pen.rectangle((left, top, right, bottom), outline=BOX_COLOUR, width=max(round(size / 12), 1))
        pen.text((left, max(top - 1.15 * size, 0)), str(each.label), BOX_COLOUR, ImageFont.load_default(size))
    return page
