"""The model file: one versioned `.npz` of plain arrays and a JSON header, with no pickle inside."""

import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from htmlib.model.geometry import Architecture
from htmlib.model.hierarchy.presets import PRESETS
from htmlib.model.network import Network, Node
from htmlib.preparing import choosing
from htmlib.preparing.framing import Framing
from htmlib.preparing.preparation import Preparation, prepared
from htmlib.preparing.tones import Tones
from htmlib.runtime.writing import atomic_write

FORMAT, VERSION = "htmlib model", 2


@dataclass(frozen=True)
class LostFunction:
    """Stands for a user's function. A file holds no code, and a fitted model needs it only to be fitted anew."""

    name: str

    def __call__(self, *_: Any) -> None:
        raise ValueError(f"A model file holds no code. Pass {self.name} to set_params before you fit this model anew.")


RECORDS: dict[str, Any] = {kind.__name__: kind for kind in (Architecture, Framing, LostFunction, Preparation, Tones)}


def _encode(value: Any) -> Any:
    """JSON for what it lacks. A random generator's state is not kept."""
    if type(value) in RECORDS.values():
        return {"record": type(value).__name__} | vars(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, np.random.RandomState):
        return None
    if callable(value):
        return LostFunction(getattr(value, "__name__", type(value).__name__))
    raise ValueError(f"A model file cannot hold the parameter {value!r}.")


def _decode(value: Any) -> Any:
    if isinstance(value, dict):
        parts = {name: _decode(part) for name, part in value.items()}
        if "pairs" in parts:
            return dict(parts["pairs"])
        return RECORDS[parts.pop("record")](**parts) if "record" in parts else parts
    return tuple(map(_decode, value)) if isinstance(value, list) else value


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"


def write_model(model: Any, path: str | os.PathLike) -> None:
    """Write a fitted estimator's parameters, learned attributes and network."""
    network: Network = model.network_
    learned = {name: value for name, value in vars(model).items() if name.endswith("_") and name != "network_"}
    arrays = {name: learned.pop(name) for name, value in list(learned.items()) if isinstance(value, np.ndarray)}
    objects = {name: arrays.pop(name).tolist() for name in list(arrays) if arrays[name].dtype == object}
    base = next(kind for kind in type(model).__mro__ if kind.__module__.startswith("htmlib."))
    parameters = {name: getattr(model, name) for name in [*base().get_params(), *model.get_params(deep=False)]}
    # JSON would turn the keys of `class_weight` into text.
    parameters |= {name: {"pairs": list(part.items())} for name, part in parameters.items() if isinstance(part, dict)}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": base.__name__,
        "subclass": None if type(model) is base else _full_name(type(model)),
        "parameters": parameters,
        "learned": learned,
        "objects": objects,
        "network": {
            f.name: getattr(network, f.name) for f in fields(network) if f.name not in ("levels", "priors") and f.init
        },
        "tables": [[node.table.shape for node in level] for level in network.levels],
    }
    for depth, level in enumerate(network.levels):
        for index, node in enumerate(level):
            parts = {f.name: getattr(node, f.name) for f in fields(node)}
            table = parts["table"]
            parts |= {"links": np.array(table.coords), "table": table.data} if issparse(table) else {}
            arrays |= {f"{depth}/{index}/{name}": part for name, part in parts.items() if part is not None}
    arrays |= {"priors": network.priors, "header": np.array(json.dumps(header, default=_encode))}
    with atomic_write(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _read_node(arrays: Mapping[str, np.ndarray], prefix: str, shape: list[int]) -> Node:
    parts: dict[str, Any] = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
    if "links" in parts:
        parts["table"] = coo_array((parts["table"], tuple(parts.pop("links"))), tuple(shape))
    return Node(**parts)


def _descendants(kind: Any) -> list[type]:
    return [found for child in kind.__subclasses__() for found in (child, *_descendants(child))]


def _estimator(base: Any, subclass: str | None, parameters: dict[str, Any]) -> Any:
    """A file never imports anything, so a subclass comes back only if the program has defined it."""
    kind: Any = {_full_name(kind): kind for kind in _descendants(base)}.get(subclass or "", base)
    if subclass and kind is base:
        warnings.warn(
            f"The model was a {subclass}, which is not defined here; it opens as a {base.__name__}.", stacklevel=5
        )
    model = kind(**{name: parameters[name] for name in kind._get_param_names() if name in parameters})
    vars(model).update(parameters)
    return model


def _from_version_1(header: dict, arrays: Mapping[str, np.ndarray]) -> dict:
    """Version 1 had no preparation, so one is chosen from the examples. Its hierarchies had plain tuples."""
    base = "SingleLevelHTM" if "max_dist_" in header["learned"] else "HierarchicalHTM"
    preparation = choosing.like(arrays["examples_"], arrays["example_classes_"], header["learned"]["pixel_range_"])
    learned = header["learned"] | {"preparation_": preparation, "knows_faint_": False}
    parameters = header["parameters"]
    if base == "HierarchicalHTM":
        parameters = PRESETS["tuples"] | parameters
        learned |= {"distortion_": parameters["distortion"], "n_studied_": learned["n_seen_"]}
    return header | {"estimator": base, "subclass": None, "learned": learned, "parameters": parameters}


def _rebuild(header: dict, arrays: Mapping[str, np.ndarray], estimators: Mapping[str, type]) -> Any:
    header = header | {part: _decode(header[part]) for part in ("parameters", "learned", "network")}
    header = _from_version_1(header, arrays) if header["version"] == 1 else header
    levels = [
        [_read_node(arrays, f"{depth}/{index}/", shape) for index, shape in enumerate(shapes)]
        for depth, shapes in enumerate(header["tables"])
    ]
    learned = header["learned"] | {name: np.array(values, object) for name, values in header["objects"].items()}
    learned |= {name: arrays[name] for name in arrays if name.endswith("_")}
    learned["examples_"] = prepared(learned["examples_"], learned["preparation_"])
    model = _estimator(estimators[header["estimator"]], header["subclass"], header["parameters"])
    vars(model).update(learned, network_=Network(levels=levels, priors=arrays["priors"], **header["network"]))
    return model


def read_model(path: str | os.PathLike, estimators: Mapping[str, type]) -> Any:
    """Rebuild whichever of `estimators` a file holds."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file) as arrays:
                header = json.loads(str(arrays["header"]))
                if header["format"] == FORMAT and header["version"] <= VERSION:
                    return _rebuild(header, arrays, estimators)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError) as error:
            raise ValueError(f"{path} is not a whole model file: it is truncated, damaged or foreign.") from error
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not an htmlib model: its contents are missing or foreign.") from error
    if header["format"] != FORMAT:
        raise ValueError(f"{path} is not an htmlib model: its format is {header['format']!r}.")
    raise ValueError(f"{path} has format {header['version']}, newer than this htmlib's {VERSION}; upgrade htmlib.")
