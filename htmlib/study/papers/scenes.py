"""Strangers, lines of digits and scattered things, made from images that a model has not seen."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from htmlib.data.dataset import Split
from htmlib.data.pictures import Reader
from htmlib.finding.scenes import Found
from htmlib.imaging import crop_to_ink

LETTERS = "AEFHKMNRUVWXYaefhkmnruvwx"  # those that look like no digit
FONTS = "DejaVu Sans", "DejaVu Serif", "DejaVu Sans Mono", "STIXGeneral"  # matplotlib has them everywhere
PAGE = 480  # pixels across a scene
THINGS, FRAGMENTS = 6, 8  # in a scene
SIZES = 1, 5  # times a thing's own
FRAGMENT = 0.3  # of a thing's side
ROOM = 3  # pixels between them, at least
OVERLAP = 0.5  # of their union: a found box with so much in common with a true one hits it

Scene = tuple[np.ndarray, list[tuple[int, np.ndarray]]]  # a picture, and the label and box of each thing in it


def printed_letters(reader: Reader) -> np.ndarray:
    """Each of `LETTERS` in each font, plain and bold."""
    images = []
    for family in FONTS:
        for weight in ("normal", "bold"):
            font = ImageFont.truetype(font_manager.findfont(font_manager.FontProperties(family, weight=weight)), 64)
            for letter in LETTERS:
                page = Image.new("L", (120, 120), 255)
                ImageDraw.Draw(page).text((20, 10), letter, 0, font)
                images.append(reader(page))
    return np.array(images)


def line_of(images: np.ndarray, gaps: Sequence[int]) -> np.ndarray:
    """Marks side by side, dark on light, with so many blank columns after each; a negative gap is an overlap."""
    marks = [image[:, image.any(0)] for image in images]
    line = np.zeros((images.shape[1], sum(mark.shape[1] for mark in marks) + sum(map(abs, gaps))), np.uint8)
    left = 0
    for mark, gap in zip(marks, gaps, strict=True):
        place = line[:, left : left + mark.shape[1]]
        np.maximum(place, mark, out=place)
        left += mark.shape[1] + gap
    return 255 - np.pad(line, 6)


def lines(
    split: Split, gaps: tuple[int, int], count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, str]]:
    """Lines of five digits with gaps in a range, and their text."""
    for chosen in rng.integers(len(split), size=(count, 5)):
        between = rng.integers(*gaps, size=5, endpoint=True).tolist()
        yield line_of(split.images[chosen], between), "".join(map(str, split.labels[chosen]))


def scattered(split: Split, rng: np.random.Generator) -> Scene:
    """Things at 1 to 5 times their size, among fragments of others. No two boxes meet."""
    page, is_taken, truth = np.zeros((PAGE, PAGE), np.uint8), np.zeros((PAGE, PAGE), bool), []
    for number, index in enumerate(rng.integers(len(split), size=THINGS + FRAGMENTS)):
        image = split.images[index]
        if number >= THINGS:
            side = round(FRAGMENT * len(image))
            row, column = rng.integers(len(image) // 6, len(image) * 5 // 6 - side, size=2)
            image = image[row : row + side, column : column + side]
        side = round(len(image) * rng.uniform(*SIZES))
        thing = crop_to_ink(np.asarray(Image.fromarray(image).resize((side, side), Image.Resampling.BILINEAR)), 16)
        height, width = thing.shape
        for top, left in rng.integers(ROOM, (PAGE - height - ROOM, PAGE - width - ROOM), size=(50, 2)):
            if not is_taken[top - ROOM : top + height + ROOM, left - ROOM : left + width + ROOM].any():
                page[top : top + height, left : left + width] = thing
                is_taken[top : top + height, left : left + width] = True
                if number < THINGS:
                    truth.append((split.labels[index], np.array([left, top, left + width, top + height])))
                break
    return page, truth


def hits(found: Sequence[Found], truth: Sequence[tuple[int, np.ndarray]]) -> int:
    """How many things were found with their own label and about their own box."""

    def matches(each: Found, label: int, box: np.ndarray) -> bool:
        boxes = np.array([each.box, box])
        common = np.prod((boxes[:, 2:].min(0) - boxes[:, :2].max(0)).clip(0))
        return each.label == label and common >= OVERLAP * (np.prod(boxes[:, 2:] - boxes[:, :2], axis=1).sum() - common)

    return sum(any(matches(each, *thing) for each in found) for thing in truth)
