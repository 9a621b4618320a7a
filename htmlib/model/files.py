"""The model file: one versioned `.npz` of plain arrays and a JSON header, with no pickle inside."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import coo_array, issparse

from htmlib.model.network import Network, Node
from htmlib.runtime import atomic_write

FORMAT, VERSION = "htmlib model", 1


def _plain(value: Any) -> Any:
    """JSON for what it lacks. A random generator's state is not kept."""
    return None if isinstance(value, np.random.RandomState) else np.asarray(value).tolist()


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value


def write_model(model: Any, path: str | os.PathLike) -> None:
    """Write a fitted estimator's parameters, learned attributes and network."""
    network: Network = model.network_
    learned = {name: value for name, value in vars(model).items() if name.endswith("_") and name != "network_"}
    arrays = {name: value for name, value in learned.items() if isinstance(value, np.ndarray)}
    objects = {name: arrays.pop(name).tolist() for name in list(arrays) if arrays[name].dtype == object}
    header = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": type(model).__name__,
        "parameters": model.get_params(),
        "learned": {name: value for name, value in learned.items() if not isinstance(value, np.ndarray)},
        "objects": objects,
        "network": {name: getattr(network, name) for name in ("shape", "sigma", "powers")},
        "tables": [[node.table.shape for node in level] for level in network.levels],
    }
    for depth, level in enumerate(network.levels):
        for index, node in enumerate(level):
            table: Any = node.table
            parts = {"children": node.children, "coincidences": node.coincidences}
            parts |= {"links": np.array(table.coords), "table": table.data} if issparse(table) else {"table": table}
            arrays |= {f"{depth}/{index}/{name}": part for name, part in parts.items()}
    arrays |= {"priors": network.priors, "header": np.array(json.dumps(header, default=_plain))}
    with atomic_write(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def _read_node(arrays: Mapping[str, np.ndarray], prefix: str, shape: list[int]) -> Node:
    table, links = arrays[f"{prefix}/table"], arrays.get(f"{prefix}/links")
    table = table if links is None else coo_array((table, tuple(links)), tuple(shape))
    return Node(arrays[f"{prefix}/children"], arrays[f"{prefix}/coincidences"], table)


def _rebuild(header: dict, arrays: Mapping[str, np.ndarray], estimators: Mapping[str, type]) -> Any:
    parameters, learned, network = (
        {name: _tuples(value) for name, value in header[part].items()} for part in ("parameters", "learned", "network")
    )
    levels = [
        [_read_node(arrays, f"{depth}/{index}", shape) for index, shape in enumerate(shapes)]
        for depth, shapes in enumerate(header["tables"])
    ]
    learned |= {name: np.array(values, object) for name, values in header["objects"].items()}
    learned |= {name: arrays[name] for name in arrays if name.endswith("_")}
    model = estimators[header["estimator"]](**parameters)
    vars(model).update(learned, network_=Network(levels=levels, priors=arrays["priors"], **network))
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
