"""Named recipes for `HierarchicalHTM`. The paper's constants are lost; docs/method.md says what chose these."""

from typing import Any

import numpy as np

from htmlib.imaging import some

MEASURED = 500  # images
INK = 32  # grey levels from an image's median
MOST_INK = 0.25  # the share of such pixels, in images of marks

# What "auto" stands for: sizes follow `soft`, and rates follow `optimizer` too.
_SIZES: dict[bool, dict[str, Any]] = {
    True: {"n_shared": None, "n_patterns": 30, "top_from_stills": True},
    False: {"n_shared": 1, "n_patterns": 100, "top_from_stills": False}
    | {"max_coincidences": (200, 500, 1500), "group_size": (4, 12)},
}
_RATES: dict[tuple[bool, str], dict[str, Any]] = {
    (True, "adam"): {"output_rate": 0.05, "group_rate": (0.15,), "coincidence_rate": 1.0, "exponent_rate": 0.006},
    (True, "sgd"): {"output_rate": 0.002, "group_rate": (0.02,), "coincidence_rate": 3e4, "exponent_rate": 0.3},
    (False, "adam"): {"output_rate": 0.15, "group_rate": (0.15,), "coincidence_rate": 0.6, "exponent_rate": 0.008},
    (False, "sgd"): {"output_rate": 0.002, "group_rate": (0.2,), "coincidence_rate": 0.0, "exponent_rate": 0.008},
}


def automatic(soft: bool, optimizer: str) -> dict[str, Any]:
    """The value of each parameter that follows the recipe."""
    return _SIZES[bool(soft)] | _RATES[bool(soft), optimizer]


def are_marks(images: np.ndarray) -> bool:
    """Whether the images are mostly plain ground."""
    sample = some(images, MEASURED)
    grounds = np.median(sample, axis=(1, 2), keepdims=True)
    return bool(np.mean(np.abs(sample - grounds) > INK) < MOST_INK)


def following_images(images: np.ndarray) -> dict[str, Any]:
    """What "auto" stands for in the rest. On a plain ground a faint pattern is noise, and must stay weak."""
    is_small = images.ndim == 3 and max(images.shape[1:]) <= 16
    return {
        "max_coincidences": (48, 96, 64) if is_small else (64, 128, 64),
        "group_size": (3, 3) if is_small else (4, 4) if images.ndim == 3 else (2, 4),
        "contrast": 20.0 if are_marks(images) else 5.0,
    }


def default_passes(count: int, soft: bool) -> int:
    """Passes through `count` images: fewer as there are more, and fewer with soft coincidences."""
    if soft:
        return int(np.clip(round(19_000 / count**0.75), 4, 500))
    return int(np.clip(round(4400 / count**0.5), 10, 300))


def default_steps(count: int) -> int:
    """Steps of learning from `count` unlabelled frames: 450 for a thousand, and 1800 for 60,000."""
    return int(np.clip(45 * count ** (1 / 3), 150, 3000))


_TUPLES: dict[str, Any] = _SIZES[False] | {  # coincidences stay the tuples that pretraining saw, as in the paper
    "soft": False,
    "contrast": None,
    "output_rate": 0.15,
    "group_rate": (0.15,),
    "coincidence_rate": 7.0,
    "decay": 0.25,
    "smoothing": 0.0,
    "tolerated_errors": None,
}
_PAPER: dict[str, Any] = _TUPLES | {
    "levels": ((4, 4), (2, 2)),
    "transition_memory": (1, 5),
    "power": 1.0,
    "loss": "squared",
    "optimizer": "sgd",
    "coincidence_rate": 0.0,
    "distortion": 0.0,
    "rehearse": False,
    "saccades": 0,
}
PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "wide": {  # for photographs of 32×32
        "levels": ((4, 2, 2), (3, 1, 1), (3, 1, 2)),
        "retina": 34,
        "max_coincidences": (128, 192, 256, 128),
        "group_size": (4, 3, 4),
        "exponent_rate": 0.004,
        "epochs": 14,
    },
    "tuples": _TUPLES,
    "sdigit-paper": _PAPER
    | {
        "n_patterns": None,
        "margin": 0,
        "max_dist": 150.0,
        "sigma": 190.0,
        "transition_memory": (1, 3),
        "max_coincidences": (None,),
        "group_size": (3, 8),
        "epochs": 0,
        "batch_size": None,
        "selection": "errors",
        "output_rate": 0.002,
        "group_rate": (28.0, 7.0),
        "top_percent_groups": 50,
        "sparse_pcg": 97,
    },
    "usps-paper": _PAPER
    | {
        "n_patterns": 250,
        "max_dist": 300.0,
        "sigma": 190.0,
        "max_coincidences": (None, 800, 2000),
        "group_size": (5, 12),
        "epochs": 15,
        "batch_size": 256,
        "output_rate": 0.07,
        "group_rate": (4.0, 1.0),
    },
    "mnist-paper": _PAPER
    | {
        "levels": ((4, 4), (3, 3)),
        "retina": 24,
        "n_patterns": 250,
        "max_dist": 350.0,
        "sigma": 230.0,
        "max_coincidences": (None, 1500, 3000),
        "group_size": (4, 8),
        "epochs": 4,
        "batch_size": 512,
        "output_rate": 0.1,
        "group_rate": (5.0, 1.5),
        "coincidence_rate": 4e8,
        "anneal": True,
        "sparse_pcg": 99.5,
        "saccades": 4,
    },
}
