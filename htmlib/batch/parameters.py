"""Notebook parameters from the command line. papermill alone checks neither their names nor their types."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat

OWN_OPTIONS = ("dataset", "out", "recompute")
MAY_BE_AUTO = ("max_dist", "sigma", "n_groups", "epochs")


def defaults(notebook: Path) -> dict[str, Any]:
    """A notebook's own parameters, which are literals in its parameters cell."""
    [cell] = (c for c in nbformat.read(notebook, 4).cells if "parameters" in c.metadata.get("tags", ()))
    lines: list = ast.parse(cell.source).body
    found = {line.targets[0].id: ast.literal_eval(line.value) for line in lines}
    return {name: value for name, value in found.items() if name not in OWN_OPTIONS}


def _like(default: Any, text: str) -> Any:
    """`text` as a value of the default's type."""
    return bool(("false", "true").index(text.lower())) if isinstance(default, bool) else type(default)(text)


def parse_parameters(notebooks: Sequence[Path], given: Mapping[str, str]) -> list[dict[str, Any]]:
    """For each notebook, those of the `given` values that it takes."""
    each = [defaults(notebook) for notebook in notebooks]
    known = {name: value for taken in each for name, value in taken.items()}
    valid = ", ".join(f"{name} ({type(value).__name__}, {value!r})" for name, value in known.items()) or "none"
    values = {}
    for name, text in given.items():
        with suppress(ValueError, KeyError):
            values[name] = _like(text if text == "auto" and name in known.keys() & MAY_BE_AUTO else known[name], text)
        if name not in values:
            fault = f"{name} cannot be {text!r}" if name in known else f"Unknown parameter {name}"
            raise ValueError(f"{fault}{f'; use --{name}' * (name in OWN_OPTIONS)}. Valid parameters: {valid}.")
    return [{name: value for name, value in values.items() if name in taken} for taken in each]
