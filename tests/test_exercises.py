"""From an answer to the student's blank, and the command that writes the student edition."""

import re

import nbformat
import numpy as np
import pytest

from htmlib.batch.running import choose_notebooks
from htmlib.cli import main
from htmlib.exercises import Exercise, student_edition
from htmlib.hints import WrongAnswer, expect


def read(code):
    return Exercise.read(f"Prose.\n\n```python\n{code}\n```\n")


def test_a_function_keeps_its_signature_and_docstring_and_its_helpers_go():
    answer = 'import math\n\ndef half(x):\n    return x / 2\n\ndef root(x, n=2):\n    """The root."""\n    return 3\n'
    blank = read(answer + "# Check\nassert root(9) == 3").blank()
    assert blank == 'import math\n\ndef root(x, n=2):\n    """The root."""\n    raise NotImplementedError'


def test_a_value_raises_until_it_is_filled_in():
    exercise = read("secret = 6\na, b = secret, 7\n# Check\nassert a * b == 42")
    assert "secret" not in (blank := exercise.blank())
    with pytest.raises(NotImplementedError):
        exec(blank.replace("a = ...", "a = 6"), {})
    exec(blank.replace("a = ...", "a = 6").replace("b = ...", "b = 7") + "\n" + exercise.check, {})


@pytest.mark.parametrize("code", ["assert True", "a = 1\n# Check\nassert True", "a = (\n# Check\nassert a"])
def test_a_faulty_exercise_is_refused_by_its_notebooks_name(code, tmp_path):
    text = f"### Exercise 1\n\nWhy?\n\n<details><summary>Answer</summary>\n\n```python\n{code}\n```\n</details>"
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(text)]), tmp_path / "mine.ipynb")
    with pytest.raises(ValueError, match="mine.ipynb"):
        student_edition(tmp_path / "mine.ipynb")


def test_the_command_replaces_no_work_unasked_and_never_its_source(tmp_path, capsys, monkeypatch):
    [source] = choose_notebooks(["00"])
    (work := tmp_path / source.name).write_text("my answers")
    with pytest.raises(SystemExit):
        main(["exercises", "01", "00", "--out", str(tmp_path)])
    assert "--force" in capsys.readouterr().err and list(tmp_path.iterdir()) == [work]
    assert work.read_text() == "my answers"
    main(["exercises", "00", "--out", str(tmp_path), "--force"])
    assert "NotImplementedError" in work.read_text()
    monkeypatch.setattr("htmlib.batch.running.shipped", lambda name: tmp_path)
    with pytest.raises(SystemExit):
        main(["exercises", "00", "--out", str(tmp_path), "--force"])
    assert "the notebooks themselves" in capsys.readouterr().err


def test_force_keeps_every_version_of_a_changed_notebook_and_no_copy_of_an_untouched_one(tmp_path, capsys):
    command = ["exercises", "00", "--out", str(tmp_path), "--force"]
    main(command)
    main(command)
    [work] = tmp_path.glob("*.ipynb")
    versions = [work.read_bytes().replace(b"NotImplementedError", b"MyAnswer"), b"\xff cut short"]
    for version in versions:
        work.write_bytes(version)
        main(command)
    assert [copy.read_bytes() for copy in sorted(tmp_path.glob("*.kept-*"))] == versions
    assert f"{work.stem}.kept-2.ipynb" in capsys.readouterr().out


def test_the_students_folder_has_every_page_that_it_names_and_keeps_their_notes(tmp_path):
    main(["exercises", "--out", str(tmp_path)])
    for path in [*tmp_path.glob("*.ipynb"), tmp_path / "docs" / "method.md"]:
        for name in re.findall(r"(?:\]\(|`(?=docs/))([\w./]+\.(?:md|ipynb))", path.read_text()):
            assert (path.parent / name).exists() or (tmp_path / name).exists(), (path.name, name)
    (glossary := tmp_path / "docs" / "glossary.md").write_text("my notes")
    main(["exercises", "00", "--out", str(tmp_path), "--force"])
    assert glossary.with_stem("glossary.kept-1").read_text() == "my notes" != glossary.read_text()


@pytest.mark.parametrize(
    ("got", "right"),
    [(2.0, 2), ((1, 2), np.array([1.0, 2.0])), (np.False_, False), ([3, 1], {1, 3}), ("a", "a"), (3, lambda x: x > 2)],
)
def test_a_right_answer_passes_in_any_usual_type(got, right):
    expect("answer", got, right, "Think.")


@pytest.mark.parametrize(
    ("got", "right", "words"),
    [
        (3, 7, "answer is 3, which is not right.\nHint: Think."),
        (5, 7, "Hint: You counted five."),
        (np.nan, 7, "answer is nan"),
        ("7", 7, "the text '7'"),
        (None, 7, "`return`"),
        (7, [7, 7], "should have the shape (2,)"),
        ([7], 7, "[7] of shape (1,), and should be a single value"),
        ([[7], [7, 7]], [7, 7], "should have the shape (2,)"),
        ("no", False, "True or False"),
        (0.001, 0, "answer is 0.001"),
        (3, {3}, "answer is 3"),
        ("many", lambda x: x > 2, "the text 'many'"),
    ],
)
def test_a_wrong_answer_is_named_shown_and_given_a_hint(got, right, words):
    with pytest.raises(WrongAnswer) as failure:
        expect("answer", got, right, "Think.", {"You counted five.": 5})
    assert words in str(failure.value)
