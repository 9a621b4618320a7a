"""The tree shows the design: imports run one way, between folders and inside each."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import htmlib

ROOT = Path(htmlib.__file__).parent
SOURCES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.rglob("*.py")}
LIBRARY = "runtime", "imaging", "preparing", "data", "model", "finding", "plain"


def imported(name):
    """The package's modules that one of them imports, anywhere in it."""
    for node in ast.walk(ast.parse(SOURCES[name].read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("htmlib"):
            paths = [f"{node.module}.{alias.name}" for alias in node.names] + [node.module]
            yield from {path.removeprefix("htmlib.") for path in paths} & SOURCES.keys()


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_there_is_no_circle_at_any_depth(depth):
    def folder(name):
        return tuple(name.split(".")[:depth])

    needs = {}
    for name in SOURCES:
        siblings = {folder(other) for other in imported(name) if folder(other)[:-1] == folder(name)[:-1]}
        needs.setdefault(folder(name), set()).update(siblings - {folder(name)})
    assert any(needs.values())
    TopologicalSorter(needs).prepare()


def test_the_library_knows_no_experiment_and_the_model_no_file_of_a_user():
    for name in SOURCES:
        own, others = name.split(".")[0], {other.split(".")[0] for other in imported(name)}
        assert own not in LIBRARY or others <= set(LIBRARY), name
        assert own != "model" or "data" not in others, name
        assert own != "show" or not others & {"batch", "book"}, name
