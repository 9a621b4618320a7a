"""SDIGIT: ten printed digits, turned, squeezed and moved. The glyphs are a reconstruction."""

from functools import cache
from importlib.resources import files

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import uniform_filter

from htmlib.data.dataset import Dataset, Split
from htmlib.imaging import affine, frame, warp

SIDE, BORDER = 16, 2
FINE = 8  # glyphs are drawn this many times larger
FONT = "DejaVuSans.ttf"
BLUR = 5  # fine pixels; calibrated so that nearest neighbour scores as in the paper
TRAINING_RANGES = 40, (0.7, 1.0)  # degrees either way, and scales
TEST_RANGES = 45, (0.6, 1.1)
WIDTHS = np.array([7, 5, 7, 7, 7, 7, 7, 7, 7, 7])
HEIGHT = 12


@cache
def _glyphs() -> np.ndarray:
    font = ImageFont.truetype(str(files("matplotlib") / "mpl-data/fonts/ttf" / FONT), 200)
    glyphs = []
    for digit, width in enumerate(WIDTHS):
        page = Image.new("L", (300, 300))
        ImageDraw.Draw(page).text((20, 20), str(digit), 255, font)
        glyph = page.crop(page.getbbox()).resize((FINE * width, FINE * HEIGHT), Image.Resampling.BOX)
        glyphs.append(uniform_filter(frame(np.array(glyph)[None], (FINE * SIDE,) * 2)[0], BLUR))
    return np.array(glyphs)


def draw(digits: np.ndarray, angles: np.ndarray, scales: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Move digits `offsets` pixels right of centre, turn them about the frame's centre, then scale them."""
    maps = affine(angles, scales, np.zeros_like(scales))
    maps[:, 1, 2] -= offsets
    return warp(_glyphs(), FINE * maps, (SIDE, SIDE), digits)


def _generate(
    digits: np.ndarray, offsets: np.ndarray, plain: np.ndarray, ranges: tuple, rng: np.random.Generator
) -> Split:
    turn, (least, most) = ranges
    angles = np.where(plain, 0, rng.uniform(-turn, turn, len(digits)))
    scales = np.where(plain[:, None], 1, rng.uniform(least, most, (len(digits), 2)))
    return Split(draw(digits, angles, scales, offsets), digits)


def training_set(n: int = 50, seed: int = 0) -> Split:
    """`n` patterns: each digit once as it is, and otherwise turned and squeezed."""
    index = np.arange(n)
    return _generate(index % 10, np.full(n, 0.5), index < 10, TRAINING_RANGES, np.random.default_rng([seed, 0]))


def moved_set(n: int = 6200, seed: int = 0, epoch: int = 0) -> Split:
    """`n` patterns over the 62 placements of the digits: the test set, or from epoch 1 a fresh update set."""
    places = SIDE - 2 * BORDER - WIDTHS + 1
    digits = np.repeat(np.arange(10), places)
    offsets = np.concatenate([np.arange(count) - (count - 1) / 2 for count in places])
    which = np.arange(n) % len(digits)
    plain = np.arange(n) < len(digits)
    return _generate(digits[which], offsets[which], plain, TEST_RANGES, np.random.default_rng([seed, 1, epoch]))


def sdigit(n_train: int = 250, seed: int = 0) -> Dataset:
    """SDIGIT with `n_train` training patterns and the 6200 test patterns."""
    return Dataset("sdigit", training_set(n_train, seed), moved_set(seed=seed))
