"""What a model file holds. Nothing reaches a file unless it is named here, except a subclass's own attributes.

Each table maps a key in the file to an attribute in the code. To rename an attribute, change only the value. To change
a key or add one, raise `VERSION` and add a step to `migrations`.

The header has the format, its version, the estimator and its `parameters`, the `learned` attributes that are no arrays,
and the `network`. The arrays are the other learned attributes, `priors`, and "level/node/part" for each part of a node.
A hierarchy that has made its `sentinel` stores that network alike, under "sentinel/", with its "scores".
"""

from dataclasses import dataclass
from typing import Any

from htmlib.imaging import Motions
from htmlib.model.geometry import Architecture
from htmlib.model.levels.patches import PatchLevel
from htmlib.model.levels.soft import SoftLevel, SoftPatchLevel
from htmlib.model.levels.tuples import TupleLevel
from htmlib.preparing.framing import Framing
from htmlib.preparing.preparation import Preparation
from htmlib.preparing.tones import Tones

FORMAT = "htmlib model"
VERSION = 3
Keys = dict[str, str]


def _same(*names: str) -> Keys:
    return {name: name for name in names}


@dataclass(frozen=True)
class LostFunction:
    """Stands for a user's function. A file holds no code, and a fitted model needs it only to be fitted anew."""

    name: str

    def __call__(self, *_: Any) -> None:
        raise ValueError(f"A model file holds no code. Pass {self.name} to set_params before you fit this model anew.")


@dataclass(frozen=True)
class Record:
    """A class, and the keys that its objects are stored under."""

    kind: type
    keys: Keys

    def stored(self, value: Any) -> dict[str, Any]:
        return {key: getattr(value, attribute) for key, attribute in self.keys.items()}

    def built(self, stored: dict[str, Any], **more: Any) -> Any:
        """A key that an earlier version lacked takes the class's default."""
        return self.kind(**{self.keys[key]: value for key, value in stored.items()}, **more)


RECORDS = {
    "Architecture": Record(Architecture, _same("retina", "patch", "overlap", "grid")),
    "Framing": Record(Framing, _same("shape", "extent", "stroke", "by_mass")),
    "LostFunction": Record(LostFunction, _same("name")),
    "Motions": Record(Motions, _same("turn", "stretch", "move", "bend", "mirror")),
    "Preparation": Record(Preparation, _same("shape", "levels", "grey", "tones", "framing", "placements", "channels")),
    "Tones": Record(Tones, _same("ground", "peak", "contrasts")),
}
LEVELS = {
    "patches": Record(PatchLevel, _same("sigma", "contrast")),
    "tuples": Record(TupleLevel, _same("power")),
    "soft patches": Record(SoftPatchLevel, _same("sigma", "contrast", "tint")),
    "soft": Record(SoftLevel, _same("moments")),
}
NODE = _same("children", "coincidences", "table", "exponents", "pools")  # a sparse table is its entries, beside "links"

_COMMON = _same("classes_", "n_features_in_", "feature_names_in_", "image_shape_", "pixel_range_", "knows_faint_")
_COMMON |= _same("preparation_", "examples_", "example_classes_")
LEARNED = {
    "UnsupervisedHTM": _COMMON | _same("labels_"),
    "SingleLevelHTM": _COMMON | _same("max_dist_", "sigma_"),
    "HierarchicalHTM": _COMMON
    | _same("n_seen_", "n_studied_", "distortion_", "motions_", "looks_aside_", "n_corrections_"),
}


def full_name(kind: type) -> str:
    """What a file calls a user's subclass."""
    return f"{kind.__module__}.{kind.__qualname__}"
