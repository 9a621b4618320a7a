"""Finding objects on a plain ground: each blob is framed in a few ways, and the network takes the best or none."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from htmlib.finding.lines import around, find_marks, gaps, joined
from htmlib.finding.writing import Reading
from htmlib.imaging import crop_to_ink, some
from htmlib.preparing.preparation import Blank, Preparation

STANDS_OUT = 0.06  # of the picture's range of tones
ABOVE_NOISE = 6  # times the ground's usual departure from its median
SMALLEST = 8  # pixels across
PART = 0.04  # of the larger one's side: blobs with a narrower gap are parts of one object
MARGINS = 0.92, 1.0, 1.1  # times the room that the training images leave around their objects
CREDIBLE = 0.5  # the least belief in an object
MEASURED = 100  # training images


def _departures(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ground's colour, as the rim has it, and how far each pixel departs from that."""
    pixels = np.atleast_3d(picture).astype(np.float32)
    ground = np.median(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), axis=0)
    return ground, np.abs(pixels - ground).max(2)


def _fill(examples: np.ndarray) -> float:
    """The share of a training image's side that its object usually takes."""
    departures = [_departures(image)[1] for image in some(examples, MEASURED)]
    sides = [max(crop_to_ink(each, STANDS_OUT * each.max()).shape) for each in departures]
    return float(np.median(sides) / max(examples.shape[1:3]))


def _window(picture: np.ndarray, box: np.ndarray, size: np.ndarray, ground: np.ndarray) -> np.ndarray:
    """What is in a box, in the middle of a ground of `size`, across and down."""
    inside = np.atleast_3d(picture)[box[1] : box[3], box[0] : box[2]]
    window = np.tile(ground.astype(np.float32), (*np.ceil(size[::-1]).astype(int), 1))
    common = np.minimum(inside.shape[:2], window.shape[:2])
    source, target = (np.subtract(each.shape[:2], common) // 2 for each in (inside, window))
    window[*map(slice, target, target + common, strict=True)] = inside[
        *map(slice, source, source + common, strict=True)
    ]
    return window if picture.ndim == 3 else window[..., 0]


def find_objects(
    picture: np.ndarray, preparation: Preparation, examples: np.ndarray, judge: Callable[[np.ndarray], np.ndarray]
) -> list[list[Reading]]:
    """Each object, as a line of its own. `judge` gives the beliefs about prepared images."""
    ground, departures = _departures(picture)
    stands_out = departures > max(STANDS_OUT * departures.max(), ABOVE_NOISE * np.quantile(departures, 0.25))
    parts = find_marks(stands_out, stands_out).boxes
    sides = (parts[:, 2:] - parts[:, :2]).max(1)
    is_near = np.maximum(*gaps(parts)) < PART * np.maximum.outer(sides, sides)
    frame = np.array(preparation.shape[::-1]) / _fill(examples)
    found = []
    for box in (around(parts[whole]) for whole in joined(is_near)):
        extent, images = box[2:] - box[:2], []
        for margin in MARGINS if extent.max() >= SMALLEST else ():
            size = margin * frame * np.max(extent / preparation.shape[::-1])
            with suppress(Blank):
                images.append(preparation(_window(picture, box, size, ground)))
        if images:
            beliefs = judge(np.array(images))
            found.append([(box, beliefs[beliefs.max(1).argmax()])])
    return [[(box, beliefs)] for [(box, beliefs)] in found if beliefs.max() > CREDIBLE]
