"""Making strangers from the training images: pictures with their strokes and textures, but of none of their classes."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import binary_dilation, grey_dilation, grey_erosion

from htmlib.imaging import affine, crop_to_ink, distort, resize, to_bytes, warp
from htmlib.preparing.cutting import find_cuts, find_pieces
from htmlib.preparing.framing import TRACE, Framing

GRAINS = 1, 2, 3, 5, 8, 14  # pixels, of noise
ZOOMS = 2.0, 3.5  # the range by which a fragment is magnified
LINE = 4  # characters in a made line
GAPS = -0.18, 0.1  # the range of the gaps between them, in their heights
WHOLE, CLEAN = 0.88, 0.14  # a piece is a character if it has this share of one's ink, and only that share of others'
PARTIAL, MIXED = 0.7, 0.3  # and a stranger if it has less than this, or more than that
BAD_CUTS = 8  # that are kept of each line
NEAR_MISS = 1.5  # the less, the more those are pieces with as much ink as their character
CORNERS = 5, 8  # the range of the corners of a scribble
STROKE = 0.5  # of a character's strongest ink: what a blot grows from
SWELLING = 0.12  # of a character's height, on each side of a blot
SHADE_PATCHES = 3, 5, 8, 14  # down or across a blot
SQUEEZES = 0.5, 1.2  # the range of a blot's width, as a share of its height
QUARTER_TURNS = 0, 1, 2  # of a blot
SCRAPS = 0.25, 0.5  # the range of a scrap's side, as a share of a character's


def _overlaid(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.maximum(first, second)


def _side_by_side(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count, height, width = first.shape[:3]
    scales = np.c_[rng.uniform(0.4, 1, count), np.full(count, 0.5)]
    return warp(np.concatenate([first, second], axis=2), affine(np.zeros(count), scales, 0 * scales), (height, width))


def _quartered(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = first.shape[1:3]
    is_swapped = (np.arange(height)[:, None] < height / 2) ^ (np.arange(width) < width / 2)
    mixed = first.copy()
    mixed[:, is_swapped] = second[:, ::-1][:, is_swapped]
    return mixed


def _fragment(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    count, side = len(first), max(first.shape[1:3])
    zooms = rng.uniform(*ZOOMS, (count, 1)).repeat(2, axis=1)
    return warp(first, affine(np.zeros(count), zooms, rng.uniform(-side / 2, side / 2, (count, 2))))


def _on_its_side(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A quarter turn of what is lopsided already, so that nothing round passes for itself."""
    count = len(first)
    lopsided = np.maximum(first, second[:, ::-1] * (rng.random(count) < 0.5).reshape(-1, *[1] * (first.ndim - 1)))
    return warp(lopsided, affine(rng.choice([-90, 90], count), np.ones((count, 2)), np.zeros((count, 2))))


def _noise(first: np.ndarray, second: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    def one() -> np.ndarray:
        grain = rng.choice(GRAINS)
        coarse = rng.normal(size=(*(side // grain + 2 for side in first.shape[1:3]), *first.shape[3:]))
        return rng.uniform(-50, 200) + rng.uniform(20, 200) * resize(coarse, first.shape[1:3])

    return to_bytes(np.array([one() for _ in first]))


KINDS: tuple[Callable, ...] = _overlaid, _side_by_side, _quartered, _fragment, _on_its_side, _noise


def make_strangers(images: np.ndarray, classes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """About `count` strangers of all `KINDS`, each from two images that are of different classes if there are any."""
    firsts, seconds = rng.integers(len(images), size=(2, 4 * count))
    pairs = np.argsort(classes[firsts] == classes[seconds], kind="stable")[:count]
    parts = zip(KINDS, np.array_split(pairs, len(KINDS)), strict=True)
    return np.concatenate([make(images[firsts[part]], images[seconds[part]], rng) for make, part in parts])


def _in_another_hand(inks: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Characters that are distorted, slanted, wider or narrower, and in another pen; each cropped at its sides."""
    count, height, width = inks.shape
    maps = affine(np.zeros(count), np.c_[np.ones(count), np.exp(rng.normal(0, 0.15, count))], np.zeros((count, 2)))
    maps[:, 1, 0] = rng.normal(0, 0.2, count)
    written = warp(distort(to_bytes(255 * inks), 0.8, rng), maps, (height + height // 4, 2 * width)) / np.float32(255)
    pens = [grey_erosion(written, (1, 2, 2)), written, grey_dilation(written, (1, 2, 2))]
    written = (written + np.choose(rng.integers(3, size=(count, 1, 1)), pens)) / 2
    return [ink[:, (ink > TRACE).any(0)] / ink.max() if crop_to_ink(ink).max() > TRACE else ink for ink in written]


def _line_of(characters: list[np.ndarray], framing: Framing, rng: np.random.Generator) -> np.ndarray:
    """Each character on a layer of its own, (characters, height, width)."""
    layers = np.zeros((len(characters), len(characters[0]), sum(c.shape[1] + framing.extent for c in characters)))
    left = 0
    for layer, character in zip(layers, characters, strict=True):
        layer[:, left : left + character.shape[1]] = character
        left += max(character.shape[1] + round(framing.extent * rng.uniform(*GAPS)), 1)
    return layers[:, :, layers.any((0, 1))].astype(np.float32)


def cut_from_lines(
    inks: np.ndarray, classes: np.ndarray, stranger: int, framing: Framing, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Pieces of `count` made lines, and their classes: that of the character in each, or `stranger` for a bad cut."""
    chosen = rng.integers(len(inks), size=count * LINE)
    characters = _in_another_hand(inks[chosen], rng)
    found, labels = [], []
    for start in range(0, len(chosen), LINE):
        layers = _line_of(characters[start : start + LINE], framing, rng)
        strip = layers.max(0)
        cuts = find_cuts(strip, framing)
        pieces = find_pieces(strip, cuts, framing)
        left = np.array([cuts.left_of(layer) for layer in layers])
        held = left[:, pieces.spans[:, 1]] - left[:, pieces.spans[:, 0]]  # (characters, pieces)
        shares = held / (left[:, -1:] + 1e-6)
        main, whole = shares.argmax(0), shares.max(0)
        foreign = (shares.sum(0) - whole) / (whole + 1e-6)
        good = np.flatnonzero((whole >= WHOLE) & (foreign <= CLEAN))
        bad = np.flatnonzero((whole < PARTIAL) | (foreign > MIXED))
        oddness = np.abs(np.log(held.sum(0)[bad] / left[main[bad], -1] + 1e-6))  # near misses teach most
        bad = bad[np.argsort(oddness + rng.exponential(NEAR_MISS, len(bad)))[:BAD_CUTS]]
        found.append(pieces.inks[np.r_[good, bad]])
        labels.append(np.r_[classes[chosen[start + main[good]]], np.full(len(bad), stranger)])
    return np.concatenate(found), np.concatenate(labels)


def scraps(inks: np.ndarray, framing: Framing, count: int, rng: np.random.Generator) -> np.ndarray:
    """Small squares out of characters, each framed as if it were a whole one."""
    found = []
    for ink in inks[rng.integers(len(inks), size=count)]:
        side = max(round(framing.extent * rng.uniform(*SCRAPS)), 2)
        top, left = rng.integers(np.maximum(np.subtract(ink.shape, side), 1))
        if (scrap := ink[top : top + side, left : left + side]).max() > 0.5:
            found.append(framing.apply(scrap))
    return np.array(found).reshape(-1, *framing.shape)


def scribbles(framing: Framing, count: int, rng: np.random.Generator) -> np.ndarray:
    """A few straight strokes at random, in about the usual pen."""
    side, found = 2 * framing.extent, []
    for _ in range(count):
        page = Image.new("F", (side, side))
        corners = side * rng.beta(0.4, 0.4, (rng.integers(*CORNERS), 2))  # mostly near the edges
        ImageDraw.Draw(page).line(corners.ravel().tolist(), 1.0, max(round(framing.stroke * rng.uniform(1.3, 3.5)), 1))
        found.append(framing.apply(np.asarray(page)))
    return np.array(found)


def _filled_in(ink: np.ndarray, swelling: int) -> np.ndarray:
    """A swollen character, with each row filled from its first ink to its last."""
    is_stroke = np.pad(ink >= STROKE * ink.max(), swelling)
    is_inked = binary_dilation(is_stroke, iterations=swelling)
    has_ink_to_the_left = is_inked.cumsum(1) > 0
    has_ink_to_the_right = np.fliplr(np.fliplr(is_inked).cumsum(1) > 0)
    return has_ink_to_the_left & has_ink_to_the_right


def _uneven_shade(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    faintest = rng.random()
    patches = rng.choice(SHADE_PATCHES, 2)
    return resize(rng.uniform(faintest, 1, patches), shape)


def blots(inks: np.ndarray, framing: Framing, count: int, rng: np.random.Generator) -> np.ndarray:
    """Characters that are swollen and filled in, with an uneven shade: shapes that no thin pen leaves."""
    swelling = max(round(SWELLING * framing.extent), 1)
    found = []
    for ink in inks[rng.integers(len(inks), size=count)]:
        filled = _filled_in(ink, swelling)
        shaded = filled * _uneven_shade(filled.shape, rng)
        height = len(shaded)
        width = round(height * rng.uniform(*SQUEEZES))
        squeezed = resize(shaded, (height, width))
        turned = np.rot90(squeezed, rng.choice(QUARTER_TURNS))
        found.append(framing.apply(turned))
    return np.array(found).reshape(-1, *framing.shape)
