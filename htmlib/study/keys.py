"""The key of a stored row: a hash of what its job computes, and of nothing else."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from htmlib.data.dataset import short_digest
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.single.estimator import SingleLevelHTM
from htmlib.study.functions import fingerprint, function_name

METHOD_VERSION = 1  # raise it when a change to the code would alter stored rows
RECIPE_VERSION = 2  # the same, for hierarchies that are soft or steered alone; release 0.3.0's keys had none
Job = dict[str, Any]

# A key names only the options that depart from these values, which are release 0.2.0's defaults and never change.
_COMMON = {"pixel_range": None, "image_shape": None, "random_state": None, "n_jobs": -1}
ORIGINS: dict[type, dict[str, Any]] = {
    SingleLevelHTM: _COMMON
    | {"architecture": "auto", "max_dist": "auto", "sigma": "auto", "transition_memory": 64, "n_groups": "auto"}
    | {"ordering": "greedy", "pooling": "max", "top_score": "dot", "equalize_groups": False},
    HierarchicalHTM: _COMMON
    | {"levels": "auto", "retina": None, "n_shared": 1, "n_patterns": 100, "movie": "zigzag", "margin": 1}
    | {"top_from_stills": False, "max_dist": None, "sigma": None, "max_coincidences": (200, 500, 1500)}
    | {"transition_memory": (2, 5), "grouping": "maxstab", "group_size": (4, 12), "fuzzy": True, "power": None}
    | {"epochs": "auto", "iterations": 2, "batch_size": 128, "selection": "all", "loss": "cross-entropy"}
    | {"optimizer": "adam", "output_rate": 0.15, "group_rate": (0.15,), "coincidence_rate": 7.0, "anneal": False}
    | {"fixed_groups": False, "top_percent_groups": None, "sparse_pcg": None, "distortion": 1.0}
    | {"rehearse": True, "saccades": 4},
}
# Each option added since, with the value at which the model computes what it did without it.
ADDED: dict[type, dict[str, Any]] = {
    SingleLevelHTM: {"grouping": "nupic"},
    HierarchicalHTM: {"class_weight": None, "soft": False, "contrast": None, "start": "pretrained", "smoothing": 0.0}
    | {"tolerated_errors": None, "exponent_rate": 0.008, "decay": 0.25, "standardise": True},
}
IDLE = ("n_jobs", "random_state")  # threads change no result, and a job has a seed of its own


class Label(str):
    """A name that a job's rows carry. It changes no result, so it is no part of their key."""


@dataclass(frozen=True)
class Recipe:
    """A kind of model and the options given to it, as a part of a job."""

    kind: type
    given: Mapping[str, Any]

    def build(self, seed: int | None) -> Any:
        return self.kind(**{**self.given, "random_state": seed})

    def departures(self) -> dict[str, Any]:
        """The options that differ from their origins, whether they were given or are today's defaults."""
        origins = self.kind().get_params() | ORIGINS[self.kind] | ADDED[self.kind]
        options = _in_force(self.kind(**self.given))
        departing = {name: v for name, v in options.items() if name not in IDLE and _plain(v) != _plain(origins[name])}
        follows_our_recipe = "soft" in departing or "tolerated_errors" in departing
        return departing | {"recipe": RECIPE_VERSION} if follows_our_recipe else departing

    def as_first_keyed(self) -> dict[str, Any]:
        """The options that 0.2.0 hashed for the same model: all of a hierarchy's, or those given to a single level."""
        origins = ORIGINS[self.kind]
        given = {name: value for name, value in self.given.items() if name in origins}
        return (origins if self.kind is HierarchicalHTM else {}) | given | self.departures()


def _in_force(model: Any) -> dict[str, Any]:
    return model.recipe() if isinstance(model, HierarchicalHTM) else model.get_params()


def _plain(value: Any) -> Any:
    """One spelling for equal values: 300 is 300.0, a tuple is a list, and an architecture is its code."""
    if isinstance(value, Recipe):
        return [value.kind.__name__, _plain(value.departures())]
    if callable(value):
        return ["function", fingerprint(value)]
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(part) for part in value]
    if isinstance(value, Real | np.bool_):
        return float(value)
    return None if value is None else str(value)


def shown(value: Any) -> Any:
    """A setting as the cell of a table: a function by its name, and a tuple as its text."""
    if callable(value):
        return function_name(value)
    return str(value) if isinstance(value, tuple | list | dict) else value


def _text(value: Any) -> str:
    return fingerprint(value) if callable(value) else str(value)


def _hash(job: Job, digest: str) -> str:
    return short_digest(json.dumps([METHOD_VERSION, digest, job], sort_keys=True, default=_text))


def job_key(job: Job, digest: str) -> str:
    """What a job's rows are stored under, on the data with `digest`."""
    return _hash({name: _plain(value) for name, value in job.items() if not isinstance(value, Label)}, digest)


def first_key(job: Job, digest: str) -> str:
    """What release 0.2.0 stored the same rows under."""
    return _hash({name: v.as_first_keyed() if isinstance(v, Recipe) else v for name, v in job.items()}, digest)
