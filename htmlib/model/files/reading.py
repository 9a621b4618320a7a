"""Reading a model file of any version."""

import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from htmlib.model.files.migrations import Arrays, migrate
from htmlib.model.files.schema import FORMAT, LEARNED, LEVELS, NODE, RECORDS, VERSION, full_name
from htmlib.model.network import Network, Node
from htmlib.model.sentinel import Sentinel
from htmlib.preparing.preparation import prepared


def _decode(value: Any) -> Any:
    """Undo what JSON needed: lists become tuples, pairs a dictionary, and records their objects."""
    if isinstance(value, list):
        return tuple(map(_decode, value))
    if not isinstance(value, dict):
        return value
    parts = {name: _decode(part) for name, part in value.items()}
    if "pairs" in parts:
        return dict(parts["pairs"])
    return RECORDS[parts.pop("record")].built(parts) if "record" in parts else parts


def _node(arrays: Arrays, prefix: str, table_shape: tuple[int, int]) -> Node:
    parts: dict[str, Any] = {part: arrays[prefix + key] for key, part in NODE.items() if prefix + key in arrays}
    if prefix + "links" in arrays:
        parts["table"] = coo_array((parts["table"], tuple(arrays[prefix + "links"])), table_shape)
    return Node(**parts)


def _network(described: dict, arrays: Arrays, prefix: str = "") -> Network:
    levels = []
    for depth, level in enumerate(described["levels"]):
        nodes = [_node(arrays, f"{prefix}{depth}/{index}/", shape) for index, shape in enumerate(level["tables"])]
        levels.append(LEVELS[level["kind"]].built(level["settings"], nodes=nodes))
    return Network(described["shape"], levels, arrays[f"{prefix}priors"])


def _descendants(kind: Any) -> list[type]:
    return [found for child in kind.__subclasses__() for found in (child, *_descendants(child))]


def _estimator(base: Any, subclass: str | None, parameters: dict[str, Any]) -> Any:
    """A file never imports anything, so a subclass comes back only if the program has defined it."""
    kind: Any = {full_name(kind): kind for kind in _descendants(base)}.get(subclass or "", base)
    if subclass and kind is base:
        warnings.warn(
            f"The model was a {subclass}, which is not defined here; it opens as a {base.__name__}.", stacklevel=5
        )
    model = kind(**{name: parameters[name] for name in kind._get_param_names() if name in parameters})
    vars(model).update(parameters)
    return model


def _rebuild(header: dict, arrays: Arrays, estimators: Mapping[str, type]) -> Any:
    header = migrate(_decode(header), arrays)
    learned = header["learned"]
    learned |= {key: np.array(values, object) for key, values in header["objects"].items()}
    learned |= {key: arrays[key] for key in arrays if key.endswith("_")}
    learned["examples_"] = prepared(learned["examples_"], learned["preparation_"])
    model = _estimator(estimators[header["estimator"]], header["subclass"], header["parameters"])
    attributes = LEARNED[header["estimator"]]
    vars(model).update({attributes.get(key, key): value for key, value in learned.items()})
    model.network_ = _network(header["network"], arrays)
    if header["estimator"] == "HierarchicalHTM":
        stored = header.get("sentinel")
        model.sentinel_ = stored and Sentinel(_network(stored, arrays, "sentinel/"), arrays["sentinel/scores"])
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
