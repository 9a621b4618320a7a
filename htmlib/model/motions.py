"""Finding out which motions keep an image's class. A turn of 12° leaves a digit as it was, and ruins a gauge's needle.

Each image is held out in turn, and read by its nearest neighbour among the others: first as it is, and then as one
kind of motion leaves it. A motion that carries many images over to another class is weakened until it does not.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter

from htmlib.imaging import Motions, distort, mirrored
from htmlib.model.movies import choose_patterns

KINDS = "turn", "stretch", "move", "bend"
STILL = Motions(turn=0, stretch=0, move=0, bend=0)
SHARES = 1.0, 0.5, 0.25  # of a motion's usual strength, tried in this order
JUDGES = 256  # images
COPIES = 3  # distorted ones, of each
BLUR = 0.8  # pixels, so that the blur of resampling makes no difference
MORE_ERRORS = 4  # times as many as on the plain images, which a harmless motion may cause
SLACK = 0.02  # and this share of the images besides
BEYOND_CHANCE = 2.5  # standard deviations


def costs(was_right: np.ndarray, is_right: np.ndarray) -> bool:
    """Whether a change loses more right answers than it gains, by more than chance would."""
    lost = np.sum(was_right & ~is_right)
    gained = np.sum(~was_right & is_right)
    return bool(lost - gained > BEYOND_CHANCE * np.sqrt(lost + gained))


def _unless_slight(share: float) -> float:
    return share if share >= SHARES[-1] else 0.0


def _read_rightly(copies: np.ndarray, images: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Whether the nearest other image has each copy's class. The copies go through the images again and again."""
    rows, others = (each.reshape(len(each), -1).astype(np.float32) for each in (copies, images))
    middle = others.mean(0)
    rows, others = rows - middle, others - middle
    distances = np.sum(others**2, axis=1) - 2 * rows @ others.T  # squared, and but for a constant in each row
    sources = np.arange(len(copies)) % len(images)
    distances[np.arange(len(copies)), sources] = np.inf
    return classes[distances.argmin(1)] == classes[sources]


def choose_motions(
    images: np.ndarray, classes: np.ndarray, strength: float, rng: np.random.Generator, most: Motions | None = None
) -> Motions:
    """The strongest motions, up to `most`, that keep the classes apart when distorting at `strength`."""
    most = most or Motions(mirror=True)
    chosen = choose_patterns(classes, max(JUDGES, 2 * len(np.unique(classes))), rng)
    images, classes = gaussian_filter(images[chosen], BLUR, axes=(1, 2)), classes[chosen]
    repeated = np.concatenate([images] * COPIES)
    plainly = _read_rightly(images, images, classes)

    def is_harmless(motions: Motions) -> bool:
        moved = _read_rightly(distort(repeated, strength, rng, motions), images, classes)
        return bool(np.mean(~moved) <= MORE_ERRORS * np.mean(~plainly) + SLACK)

    def strongest(motions: dict[str, float]) -> dict[str, float]:
        """The largest share of some motions that is harmless when they come together."""
        for share in (*SHARES, 0.0):
            weakened: dict[str, Any] = {kind: _unless_slight(share * full) for kind, full in motions.items()}
            if not any(weakened.values()) or is_harmless(replace(STILL, **weakened)):
                break
        return weakened

    each_alone = {kind: strongest({kind: getattr(most, kind)})[kind] for kind in KINDS}
    mirror = most.mirror and not costs(plainly, _read_rightly(mirrored(images), images, classes))
    return Motions(**strongest(each_alone), mirror=mirror)
