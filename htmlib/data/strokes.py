"""Digits from generated pen strokes, in the ordinary European and American ways of writing each one.

USPS has few 1s with an upstroke, and scikit-learn's digits few plain 7s. A model that is to read visitors needs both.
"""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline

from htmlib.data.dataset import Dataset, Split
from htmlib.imaging import to_bytes
from htmlib.preparing.framing import Framing

OF_DIGITS = ("usps", "mnist", "digits", "sdigit")  # the data sets whose classes these are
PAGE, HEIGHT = 128, 64  # of the page and of a digit on it, in pixels
# A style is strokes, parted by "|". A stroke is a smooth line through points x,y, from 0,0 at the top left to 6,10.
STYLES = {
    0: [
        "3,0 0.5,2 0,6 2,10 5,8.5 6,4 3,0",
        "3.5,0 1,1.5 0,5 1,9 3.5,10 6,7 5.7,2 3.5,0.3 2,1",
    ],
    1: [
        "3,0 3,10",
        "1.5,1.7 3.3,0 | 3.3,0 3.3,10",
        "0,4 2.2,2.3 4,0 | 4,0 4,10",
        "-0.5,6 4.5,0 | 4.5,0 4.5,10",
        "1,2.2 3,0 | 3,0 3,10 | 0.5,10 5.5,10",
    ],
    2: [
        "0.3,2.3 1.5,0.4 4,0.2 5.4,2.6 3.6,6.3 0,10 | 0,10 6.3,10",
        "0.5,1.5 3,0 5,2.5 3.8,7.5 1.3,10 0,8.7 1.5,7.3 4,8.6 6.5,10",
        "0.3,1 3,0 5,1.2 3.5,5 0,9.8 | 0,9.8 3,9.3 6.5,9.8",
    ],
    3: [
        "0.5,1.2 3,0 5.2,1.7 4.4,3.9 2,4.8 | 2,4.8 5,5.6 5.8,8 3,10 0,8.8",
        "0.5,0 5.5,0 | 5.5,0 2.2,4.2 | 2.2,4.2 5,5 5.7,7.8 3,10 0,9",
    ],
    4: [
        "0.7,0 0.3,5.3 | 0.3,5.3 6,5.3 | 5,0 5,10",
        "4.6,0 0,6.8 | 0,6.8 6.5,6.8 | 4.6,0 4.6,10",
        "2.7,0 0,6.5 | 0,6.5 6.5,6.5 | 4.3,3.5 4.3,10",
        "0.5,0 0.4,3.7 2.3,5 5.2,4 | 5.3,0 5,10",
    ],
    5: [
        "5.8,0 1,0 | 1,0 0.6,4.5 | 0.6,4.5 3.3,3.8 5.7,6.2 4.3,9.4 2,10 0,8.8",
        "6.3,0 1.2,0.6 | 1.2,0.6 0.9,3.8 | 0.9,3.8 4,4.8 5.2,7.6 3,10 0.2,9.3",
    ],
    6: [
        "5,0.3 2.7,0.5 0.4,4 0.4,8.2 3,10 5.7,7.8 4,4.9 0.3,6.5",
        "4,0 1.5,3.3 0.2,7.5 2.5,10 5.4,8.3 4.4,5.8 2,6.4 1.2,9",
    ],
    7: [
        "0,0 6,0 | 6,0 2,10",
        "0,0 6,0 | 6,0 2,10 | 1.3,5.2 6.5,5.2",
        "0,2.3 0.2,0 | 0.2,0 6,0 | 6,0 4.2,5 3.3,10",
        "0,0.4 3,0.5 5.7,0 | 5.7,0 4.6,10",
    ],
    8: [
        "5.2,1.3 3,0 0.7,1.9 3,4.8 5.6,7.8 3,10 0.4,8 3,4.8 5.2,1.3",
        "3,4.5 0.8,2.3 3,0 5.2,2.3 3,4.5 | 3,4.5 0.2,7.2 3,10 5.8,7.2 3,4.5",
    ],
    9: [
        "5.4,1.3 3,0 0.2,2.3 2.2,4.8 5.4,2.6 | 5.4,0.8 5.3,10",
        "5.6,1.8 3,0 0.2,2.6 2.6,5.2 5.7,3 | 5.6,1.8 5.6,6.3 3.6,9.8 0.4,9",
        "5.7,1.2 3.3,0 0.5,2.3 2.3,4.4 5.7,1.7 | 5.7,1.2 2.6,10",
    ],
}


@cache
def _lines(style: str) -> list[np.ndarray]:
    """A style's strokes as many points, about the digit's middle and with its height as 1."""
    lines = []
    for stroke in style.split("|"):
        points = np.array([point.split(",") for point in stroke.split()], float)
        travelled = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        curve = CubicSpline(travelled, points)(np.linspace(0, travelled[-1], 24))
        lines.append((curve - (3, 5)) / 10)
    return lines


def write(style: str, rng: np.random.Generator) -> np.ndarray:
    """One digit as ink from 0 to 1, with a width, a slant, a tilt, a wobble and a pen of its own."""
    shape = np.array([[rng.uniform(0.75, 1.45), rng.normal(0, 0.08)], [rng.normal(-0.06, 0.13), 1]])
    waves = rng.normal(0, 4, (2, 4))
    phases = rng.uniform(0, 2 * np.pi, 4)
    sways = rng.normal(0, 0.025, (4, 2))
    pen = int(rng.integers(4, 10))
    page = Image.new("L", (PAGE, PAGE))
    for line in _lines(style):
        wobble = np.sin(line @ waves + phases) @ sways
        points = PAGE / 2 + HEIGHT * (line + wobble) @ shape
        ImageDraw.Draw(page).line(points.ravel().tolist(), 255, pen, "curve")
        for end in points[[0, -1]]:
            ImageDraw.Draw(page).circle(end.tolist(), (pen - 1) / 2, 255)
    return np.asarray(page, np.float32) / 255


def penned(framing: Framing, per_class: int = 100, seed: int = 0) -> Split:
    """Each digit so many times, in each of its styles in turn."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(list(STYLES), per_class)
    inks = (write(styles[turn % len(styles)], rng) for styles in STYLES.values() for turn in range(per_class))
    return Split(np.array([to_bytes(255 * framing.apply(ink)) for ink in inks]), labels)


def with_strokes(data: Dataset, count: int = 3000) -> Split:
    """About `count` training images of a data set, and generated ones beside them if it is one of digits."""
    some = data.train.per_class(max(count // len(data.classes), 1))
    if data.name not in OF_DIGITS:
        return some
    more = penned(Framing.like(some.images))
    return Split(np.r_[some.images, more.images], np.r_[some.labels, more.labels])
