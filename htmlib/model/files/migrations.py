"""Bringing the header of an earlier model file up to date, one version at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from htmlib.imaging import Motions
from htmlib.model.files.schema import VERSION
from htmlib.preparing import choosing

Arrays = Mapping[str, np.ndarray]
_IMPLIED_BY_1 = {"soft": False, "contrast": None, "smoothing": 0.0, "tolerated_errors": None}


def _from_1(header: dict, arrays: Arrays) -> dict:
    """Version 1 had no preparation, so one is chosen from the examples. Its hierarchies had plain tuples."""
    learned = header["learned"]
    preparation = choosing.like(arrays["examples_"], arrays["example_classes_"], learned["pixel_range_"])
    learned = learned | {"preparation_": preparation, "knows_faint_": False}
    header = header | {"subclass": None, "network": {"contrast": None} | header["network"]}
    if "max_dist_" in learned:
        return header | {"estimator": "SingleLevelHTM", "learned": learned}
    parameters = _IMPLIED_BY_1 | header["parameters"]
    learned |= {"distortion_": parameters["distortion"], "n_studied_": learned["n_seen_"]}
    return header | {"estimator": "HierarchicalHTM", "learned": learned, "parameters": parameters}


def _from_2(header: dict, arrays: Arrays) -> dict:
    """Version 2 kept the settings of all levels in the network, and told soft levels by their exponents."""
    network = header["network"]
    first, *above = header["tables"]
    is_soft = "1/0/exponents" in arrays
    settings = {"sigma": network["sigma"], "contrast": network["contrast"]}
    levels: list[dict[str, Any]] = [
        {"kind": "soft patches" if is_soft else "patches", "settings": settings, "tables": first}
    ]
    powers = network["powers"] or [1.0] * len(above)  # a single-level network had none
    for tables, power in zip(above, powers, strict=True):
        kind = {"kind": "soft", "settings": {}} if is_soft else {"kind": "tuples", "settings": {"power": power}}
        levels.append(kind | {"tables": tables})
    learned = header["learned"]
    if header["estimator"] == "HierarchicalHTM":
        learned = learned | {"motions_": Motions(), "looks_aside_": True, "n_corrections_": 0}
    return header | {"network": {"shape": network["shape"], "levels": levels}, "learned": learned}


_STEPS = {1: _from_1, 2: _from_2}


def migrate(header: dict, arrays: Arrays) -> dict:
    """The header as the present version would have written it."""
    for version in range(header["version"], VERSION):
        header = _STEPS[version](header, arrays)
    return header
