"""How a trained classifier bears test images that are shifted, turned or noisy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from htmlib.data.dataset import Split
from htmlib.imaging import affine, shift, warp

N_STRESSED = 2000  # test images, at most
DIRECTIONS = ((0, 1), (1, 0), (0, -1), (-1, 0))


def _shifted(images: np.ndarray, pixels: int, rng: np.random.Generator) -> np.ndarray:
    quarters = zip(np.array_split(images, len(DIRECTIONS)), DIRECTIONS, strict=True)
    return np.concatenate([shift(part, pixels * down, pixels * right) for part, (down, right) in quarters])


def _turned(images: np.ndarray, degrees: int, rng: np.random.Generator) -> np.ndarray:
    count = len(images)
    turns = rng.choice([-degrees, degrees], count)
    return warp(images, affine(turns, np.ones((count, 2)), np.zeros((count, 2))))


def _noisy(images: np.ndarray, spread: int, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(images, spread).clip(0, 255).astype(np.uint8)


STRESSES: dict[str, tuple[Sequence[int], Callable[..., np.ndarray]]] = {
    "shift": ((1, 2, 3), _shifted),
    "rotation": ((10, 20, 30, 40), _turned),
    "noise": ((30, 60, 90, 120), _noisy),
}


def under_stress(model: Any, test: Split) -> dict[str, float]:
    """The accuracy at each amount of each stress, under names such as "shift 2"."""
    some = test[:N_STRESSED]
    rng = np.random.default_rng(0)
    return {
        f"{name} {amount}": round(model.score(change(some.images, amount, rng), some.labels), 4)
        for name, (amounts, change) in STRESSES.items()
        for amount in amounts
    }
