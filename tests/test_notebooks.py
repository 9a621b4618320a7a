"""Every notebook runs, and so does every answer to its exercises and every example in the docs."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from htmlib.batch.running import choose_notebooks, execute
from htmlib.cli import main
from htmlib.data.benchmarks import data_folder
from htmlib.exercises import exercises
from htmlib.study.store import long_runs

ROOT = Path(__file__).parent.parent
ON_DIGITS = ["04", "05", "06"] if (data_folder() / "zip.train.gz").exists() else []  # without USPS, all
SITTING = '__import__("runpy").run_path({students!r})["sit"]({source!r}, globals())'
each_notebook = pytest.mark.parametrize("source", choose_notebooks([]), ids=lambda path: path.stem)


def examples(markdown):
    return re.findall(r"```python\n(.*?)```", markdown, re.DOTALL)


def with_answers(source, folder, twice=False):
    """The notebook with its cells run once or `twice` each, and then each exercise answered wrongly and rightly."""
    notebook = nbformat.read(source, 4)
    assert len(exercises(notebook)) >= 3
    codes = [SITTING.format(students=str(ROOT / "tests" / "students.py"), source=str(source))]
    codes += examples(notebook.cells[-1].source)
    if twice:
        notebook.cells = [each for cell in notebook.cells for each in [cell, *again(cell)]]
    notebook.cells += [nbformat.v4.new_code_cell(code) for code in codes]
    nbformat.write(notebook, folder / source.name)
    return folder / source.name


def again(cell):
    is_lesson = cell.cell_type == "code" and "parameters" not in cell.metadata.get("tags", ())
    return [nbformat.v4.new_code_cell(cell.source)] if is_lesson else []


@each_notebook
def test_on_usps_the_outputs_are_as_committed(usps, source, tmp_path, monkeypatch):
    monkeypatch.setenv("HTMLIB_DATA", str(data_folder()))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env", with_answers(source, tmp_path)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
    assert not long_runs(tmp_path / "runs" / "usps" / "results"), "rows were computed that should be shipped"


@pytest.mark.parametrize("source", choose_notebooks(ON_DIGITS), ids=lambda path: path.stem)
def test_on_digits_with_every_cell_run_twice(source, tmp_path):
    (out := tmp_path / "out").mkdir()
    execute(with_answers(source, tmp_path, twice=True), out, {"dataset": "digits", "out": str(out)}, timeout=600)
    assert (out / source.name).exists() and any((out / "figures").iterdir())
    assert not long_runs(out / "results"), "rows were computed that should be shipped"


@each_notebook
def test_no_cell_uses_up_what_an_earlier_one_made(source):
    """Such a cell fails when it is run again."""
    for cell in (cell for cell in nbformat.read(source, 4).cells if cell.cell_type == "code"):
        nodes = list(ast.walk(ast.parse(cell.source)))
        own = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
        emptied = re.findall(r"(?:\bdel |(?=\b\w+\.(?:pop|remove)\())(\w+)", cell.source)
        assert set(emptied) <= own, cell.source


@each_notebook
def test_a_committed_notebook_is_small_run_in_order_and_free_of_paths(source):
    notebook, text = nbformat.read(source, 4), source.read_text()
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert len(text) < 1_500_000 and "widgets" not in notebook.metadata and str(ROOT) not in text
    assert '"stderr"' not in text


@each_notebook
def test_every_figure_is_described_and_every_line_of_a_lesson_is_short(source):
    for cell in (cell for cell in nbformat.read(source, 4).cells if cell.cell_type == "code"):
        for output, following in zip(cell.outputs, [*cell.outputs[1:], {}], strict=False):
            if "image/png" in output.get("data", {}):
                assert len(output.metadata["image/png"]["alt"].split()) >= 8
                assert 'class="caption"' in following["data"]["text/html"]
        if "hide-input" not in cell.metadata.get("tags", ()):
            assert max(map(len, cell.source.splitlines())) <= 88, cell.source


@each_notebook
def test_the_student_edition_keeps_the_lesson_and_the_checks_and_no_answer(source, tmp_path):
    main(["exercises", source.name, "--out", str(tmp_path)])
    full, student = (nbformat.read(path, 4) for path in (source, tmp_path / source.name))
    nbformat.validate(student)
    text = "\n".join(cell.source for cell in student.cells)
    lesson = [cell | {"source": cell.source.replace("../docs/", "docs/")} for cell in full.cells[:-1]]
    assert student.cells[: len(lesson)] == lesson and "<summary>Answer" not in text
    for exercise in exercises(full):
        assert exercise.blank() in text and exercise.check in text and exercise.answer not in text


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/data.md", "docs/experiments.md"])
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch):
    blocks = examples((ROOT / page).read_text())
    assert blocks
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), {})
