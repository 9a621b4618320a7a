"""Simulated photographs of a digit: on a sheet, a table or ruled paper, in shadow, in pen or pencil."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

ROUND = [(0.5 + 0.35 * np.sin(t), 0.5 - 0.5 * np.cos(t)) for t in np.linspace(0, 2 * np.pi, 25)]
STROKES = {  # across and down, from 0 to 1
    0: [ROUND],
    1: [[(0.52, 0), (0.48, 1)]],
    2: [[(0.15, 0.2), (0.3, 0.03), (0.6, 0), (0.78, 0.15), (0.75, 0.4), (0.15, 1), (0.88, 1)]],
    3: [[(0.2, 0.1), (0.5, 0), (0.77, 0.17), (0.45, 0.47), (0.82, 0.65), (0.75, 0.92), (0.45, 1), (0.15, 0.87)]],
    4: [[(0.3, 0), (0.12, 0.58), (0.9, 0.58)], [(0.72, 0.05), (0.66, 1)]],
    7: [[(0.12, 0), (0.85, 0), (0.4, 1)]],
}
SIZE = 480, 640


def _drawn(lines, width, angle=0.0):
    """Coverage from 0 to 1, drawn at twice the size for smooth edges."""
    page = Image.new("L", (2 * SIZE[0], 2 * SIZE[1]))
    for line in lines:
        ImageDraw.Draw(page).line([(2 * x, 2 * y) for x, y in line], 255, round(2 * width), "curve")
    return np.asarray(page.rotate(angle, Image.BILINEAR).reduce(2), np.float32) / 255


def _area(corners, blur):
    page = Image.new("L", SIZE)
    ImageDraw.Draw(page).polygon([tuple(corner) for corner in np.multiply(corners, SIZE)], 255)
    return ndimage.gaussian_filter(np.asarray(page, np.float32) / 255, blur)


def _mix(under, over, cover):
    return under + cover[..., None] * (np.array(over, np.float32) - under)


def photograph(digit, scene, rng):
    """A colour picture, and the ink in it. `scene` is some of: ruled, squared, sheet, wood, edge, shadow, and a pen."""
    picture, side = np.full((*SIZE[::-1], 3), (235, 230, 220), np.float32), rng.uniform(90, 260)
    pitch, angle = rng.uniform(22, 55), rng.uniform(-6, 6)
    steps = np.arange(rng.uniform(-100, -50), 800, pitch)
    lines = [[(-99, y), (900, y)] for y in steps] if {"ruled", "squared"} & scene else []
    lines += [[(x, -99), (x, 900)] for x in steps] if "squared" in scene else []
    picture = _mix(picture, (130, 165, 205), rng.uniform(0.4, 1) * _drawn(lines, rng.uniform(1, 2), angle))
    corner = np.divide(SIZE, 2) - side / 2 + rng.uniform(-30, 30, 2)
    width = side / 9 if "marker" in scene else rng.uniform(1.5, 4)
    ink = _drawn([corner + side * np.array(stroke) for stroke in STROKES[digit]], width) if digit in STROKES else None
    if ink is not None:
        picture = _mix(picture, (165, 165, 165) if "pencil" in scene else (30, 35, 110), ink)
    if {"sheet", "edge"} & scene:
        corners = np.array([(0.1, 0.08), (0.9, 0.08), (0.9, 0.92), (0.1, 0.92)]) + rng.uniform(-0.05, 0.05, (4, 2))
        corners = [(-1, -1), (corners[1, 0], -0.1), (corners[2, 0], 1.1), (-1, 2)] if "edge" in scene else corners
        streaks = ndimage.gaussian_filter(rng.normal(0, 150 * ("wood" in scene), SIZE[::-1]), (14, 1.5))
        table = np.multiply((110, 70, 40), rng.uniform(0.3, 1.5)) + streaks[..., None]
        picture = _mix(table, picture, _area(corners, 0.7))
    if "shadow" in scene:
        left, top = rng.uniform(0.1, 0.5), rng.uniform(0.45, 0.8)
        shade = _area([(left, top), (left + 0.3, top - 0.03), (left + 0.35, 1.2), (left, 1.2)], rng.uniform(3, 14))
        picture = picture * (1 - rng.uniform(0.25, 0.55) * shade[..., None])
    if "scan" not in scene:
        down, across = np.indices(SIZE[::-1]) / 640 - rng.uniform(0.2, 0.6, (2, 1, 1))
        picture = rng.normal(picture * (0.9 - 0.35 * (down**2 + across**2))[..., None], 2.5)
    return picture.clip(0, 255).astype(np.uint8), ink


SCENES = [
    *(
        "pen",
        "pencil",
        "marker",
        "sheet",
        "sheet scan",
        "sheet wood",
        "sheet marker",
        "edge",
        "edge scan",
        "edge pencil",
    ),
    *("shadow", "shadow pencil", "shadow marker", "ruled", "ruled scan", "ruled pencil", "ruled marker", "squared"),
    *("squared scan", "squared pencil", "ruled sheet", "squared shadow", "ruled sheet wood shadow"),
]
