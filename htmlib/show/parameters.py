"""Notebook parameters from the command line. papermill alone checks neither their names nor their types."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import nbformat

OWN_OPTIONS = ("dataset", "out", "recompute")
MAY_BE_AUTO = ("max_dist", "sigma", "n_groups", "epochs")
PER_LEVEL = ("max_coincidences", "group_size", "memories")


def defaults(notebook: Path) -> dict[str, Any]:
    """A notebook's own parameters, which are literals in its parameters cell."""
    [cell] = (c for c in nbformat.read(notebook, 4).cells if "parameters" in c.metadata.get("tags", ()))
    lines: list = ast.parse(cell.source).body
    found = {line.targets[0].id: ast.literal_eval(line.value) for line in lines}
    return {name: value for name, value in found.items() if name not in OWN_OPTIONS}


def _like(default: Any, text: str) -> Any:
    """`text` as a value of the default's type."""
    return bool(("false", "true").index(text.lower())) if isinstance(default, bool) else type(default)(text)


def from_text(name: str, value: Any) -> Any:
    """A parameter as a model takes it. papermill can pass no tuple, and hands over `false` as text.

    >>> from_text("group_size", "4, 12"), from_text("group_size", 4), from_text("fuzzy", "false")
    ((4, 12), (4,), False)
    """
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError):
            value = ast.literal_eval(value.title() if value.lower() in ("true", "false", "none") else value)
    return (value,) if name in PER_LEVEL and isinstance(value, int) else value


def parse_parameters(notebooks: Sequence[Path], given: Mapping[str, str]) -> list[dict[str, Any]]:
    """For each notebook, those of the `given` values that it takes."""
    each = [defaults(notebook) for notebook in notebooks]
    known = {name: value for taken in each for name, value in taken.items()}
    valid = ", ".join(f"{name} ({type(value).__name__}, {value!r})" for name, value in known.items())

    def parse(name: str, default: Any) -> Any:
        text = given[name]
        try:
            return text if text == "auto" and name in MAY_BE_AUTO else _like(default, text)
        except ValueError:
            raise ValueError(f"{name} cannot be {text!r}. Valid parameters: {valid}.") from None

    for name in given.keys() - known.keys():
        hint = f"; use --{name}" if name in OWN_OPTIONS else ""
        raise ValueError(f"Unknown parameter {name}{hint}. Valid parameters: {valid}.")
    return [{name: parse(name, default) for name, default in taken.items() if name in given} for taken in each]
