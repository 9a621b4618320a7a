"""Strangers, lines of digits and scattered things, made from images that a model has not seen."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from htmlib.data.benchmarks import COIL, Unopened
from htmlib.data.dataset import Split, short_digest
from htmlib.data.loading import load_dataset
from htmlib.data.pictures import Reader
from htmlib.finding.scenes import Found, as_text, find
from htmlib.imaging import crop_to_ink
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.study.keys import Recipe
from htmlib.study.store import Store, one_by_one
from htmlib.study.trials import SEEDS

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


def _strangers_refused(model: HierarchicalHTM, test: Split, rng: np.random.Generator) -> dict[str, float]:
    """At the threshold that refuses 1% of the test images. The sentinel was made from none of these but noise."""
    familiarities = model.familiarity(test.images)
    kinds = {
        "clothes": Unopened("fashion").test.images[:2000],
        "noise": rng.integers(256, size=(500, *test.images.shape[1:])),
        "inverted digits": 255 - test.images[:2000],
        "printed letters": printed_letters(Reader(like=model)),
    }
    threshold = np.quantile(familiarities, 0.01)
    refused = {f"{kind} refused": np.mean(model.familiarity(each) < threshold) for kind, each in kinds.items()}
    return {"digits under a familiarity of 0.01": np.mean(familiarities < 0.01)} | refused


def marks_read_alone(line: np.ndarray, model: HierarchicalHTM) -> str:
    """The simplest way to read a line: each connected mark by itself."""
    marks, _ = ndimage.label(line < 128, np.ones((3, 3)))
    reader, boxes = Reader(like=model), ndimage.find_objects(marks)
    order = sorted(range(len(boxes)), key=lambda number: boxes[number][1].start)
    tall = [number for number in order if boxes[number][0].stop - boxes[number][0].start >= 8]
    pages = [np.pad(np.where(marks == number + 1, line, 255)[boxes[number]], 8, constant_values=255) for number in tall]
    return "".join(map(str, model.predict([reader(page) for page in pages])))


def _lines_read(model: HierarchicalHTM, test: Split, rng: np.random.Generator) -> dict[str, float]:
    found: dict[str, float] = {}
    for name, gaps in {"apart": (2, 7), "touching": (-2, 0)}.items():
        made = list(lines(test, gaps, 500, rng))
        found[f"lines read, {name}"] = np.mean([as_text(find(line, model)) == [text] for line, text in made])
        alone = [marks_read_alone(line, model) == text for line, text in made[:200]]
        found[f"lines read mark by mark, {name}"] = np.mean(alone)
    return found


def f1(model: HierarchicalHTM, test: Split, rng: np.random.Generator, count: int = 100) -> float:
    """Over so many scenes: twice the hits, over the things found and the things that are there."""
    scenes = [scattered(test, rng) for _ in range(count)]
    pairs = [(find(picture, model), truth) for picture, truth in scenes]
    return 2 * sum(hits(*pair) for pair in pairs) / sum(len(found) + len(truth) for found, truth in pairs)


def answers_changed(model: HierarchicalHTM, images: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """How often the answer changes when a tenth of the ink goes: that which `explain` ranks highest, or any."""
    before, found = model.predict(images), {}
    for name, ranks in {"explained": model.explain(images), "random": rng.random(images.shape)}.items():
        left = images.copy()
        for image, own in zip(left, ranks, strict=True):
            image[(image > 0) & (own >= np.quantile(own[image > 0], 0.9))] = 0
        found[f"answers changed without the {name} tenth"] = np.mean(model.predict(left) != before)
    return found


def scene_trials(store: Store, seeds: Sequence[int] = SEEDS) -> pd.DataFrame:
    """A row for each measure and seed, with default models of MNIST and of COIL-20."""

    def run(source: str, settings: Recipe, seed: int) -> list[dict]:
        data, rng = load_dataset(source), np.random.default_rng(seed)
        model = settings.build(seed).fit(data.train.images, data.train.labels)
        found = {f"F1, {data.title} scattered": f1(model, data.test, rng)}
        if source == "mnist":
            found |= _strangers_refused(model, data.test, rng) | _lines_read(model, data.test, rng)
            found |= answers_changed(model, data.test.images[:2000], rng)
        return [{"measure": name, "share": round(float(share), 4)} for name, share in found.items()]

    digest = short_digest(Unopened("mnist").digest(), COIL.digest)
    jobs = [
        {"source": name, "settings": Recipe(HierarchicalHTM, {}), "seed": s}
        for name in ("mnist", "coil20")
        for s in seeds
    ]
    return store.rows("scenes", digest, jobs, one_by_one(run))
