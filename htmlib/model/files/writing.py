"""Writing a model file."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array

from htmlib.model.files.schema import FORMAT, LEARNED, LEVELS, NODE, RECORDS, VERSION, LostFunction, Record, full_name
from htmlib.model.network import Level, Network
from htmlib.runtime.writing import atomic_write


def _name_in(records: Mapping[str, Record], value: Any) -> str | None:
    return next((name for name, record in records.items() if type(value) is record.kind), None)


def _encode(value: Any) -> Any:
    """JSON for what it lacks. A random generator's state is not kept."""
    if name := _name_in(RECORDS, value):
        return {"record": name} | RECORDS[name].stored(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, np.random.RandomState):
        return None
    if callable(value):
        return LostFunction(getattr(value, "__name__", type(value).__name__))
    raise ValueError(f"A model file cannot hold the parameter {value!r}.")


def _parameters(model: Any, base: Any) -> dict[str, Any]:
    """A dictionary goes in as pairs, since JSON would turn its keys into text."""
    values = {name: getattr(model, name) for name in [*base().get_params(), *model.get_params(deep=False)]}
    return {
        name: {"pairs": list(value.items())} if isinstance(value, dict) else value for name, value in values.items()
    }


def _learned(model: Any, base: type) -> dict[str, Any]:
    keys = LEARNED[base.__name__]
    if type(model) is not base:
        ours = {*keys.values(), "network_", "sentinel_"}
        keys = keys | {name: name for name in vars(model) if name.endswith("_") and name not in ours}
    return {key: getattr(model, attribute) for key, attribute in keys.items() if hasattr(model, attribute)}


def _describe(level: Level) -> dict[str, Any]:
    kind = _name_in(LEVELS, level)
    if kind is None:
        raise ValueError(f"A model file cannot hold a level of the kind {type(level).__name__}.")
    return {"kind": kind, "settings": LEVELS[kind].stored(level), "tables": [node.table.shape for node in level]}


def _described(network: Network) -> dict[str, Any]:
    return {"shape": network.shape, "levels": [_describe(level) for level in network.levels]}


def _arrays(network: Network) -> dict[str, Any]:
    arrays = {"priors": network.priors}
    for depth, level in enumerate(network.levels):
        for index, node in enumerate(level):
            parts = {key: getattr(node, attribute) for key, attribute in NODE.items()}
            if isinstance(node.table, coo_array):
                parts |= {"links": np.array(node.table.coords), "table": node.table.data}
            arrays |= {f"{depth}/{index}/{key}": part for key, part in parts.items() if part is not None}
    return arrays


def write_model(model: Any, path: str | os.PathLike) -> None:
    """Write a fitted estimator's parameters, learned attributes and network."""
    base = next(kind for kind in type(model).__mro__ if kind.__module__.startswith("htmlib."))
    network: Network = model.network_
    header: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": base.__name__,
        "subclass": None if type(model) is base else full_name(type(model)),
        "parameters": _parameters(model, base),
        "learned": {},
        "objects": {},  # arrays of Python's own strings or numbers, which NumPy would pickle
        "network": _described(network),
    }
    arrays = _arrays(network)
    if sentinel := getattr(model, "sentinel_", None):
        header["sentinel"] = _described(sentinel.network)
        own = _arrays(sentinel.network) | {"scores": sentinel.scores}
        arrays |= {f"sentinel/{key}": array for key, array in own.items()}
    for key, value in _learned(model, base).items():
        if not isinstance(value, np.ndarray):
            header["learned"][key] = value
        elif value.dtype == object:
            header["objects"][key] = value.tolist()
        else:
            arrays[key] = value
    arrays["header"] = np.array(json.dumps(header, default=_encode))
    with atomic_write(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
