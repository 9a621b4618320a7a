"""The student edition of the notebooks: the same lessons, with cells to fill in where the answers were.

In a notebook's markdown an exercise is a heading `### Exercise N`, a question, and a folded answer with one block of
Python. Below that block's line `# Check` is the check, which the student keeps; above it is the answer.
"""

import ast
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell

from htmlib.runtime.writing import atomic_write, check_writable
from htmlib.study.store import shipped

FOLDED = re.compile(r"<details>\s*<summary>Answer</summary>(.*?)</details>", re.DOTALL)
PYTHON = re.compile(r"```python\n(.*?)```", re.DOTALL)
CHECK = re.compile(r"^# Check$", re.MULTILINE)


@dataclass(frozen=True)
class Exercise:
    """The code of one exercise."""

    answer: str
    check: str

    @classmethod
    def read(cls, folded: str) -> Exercise:
        """From the text of a folded answer."""
        blocks = PYTHON.findall(folded)
        parts = CHECK.split(blocks[0]) if len(blocks) == 1 else []
        if len(parts) != 2:
            raise ValueError("An exercise's answer needs one block of Python, with one line `# Check`.")
        return cls(parts[0].strip(), "# Check\n" + parts[1].strip())

    def blank(self) -> str:
        """What the student fills in: the answer's imports, and a gap for each of its names that the check uses."""
        wanted, statements = _names(ast.parse(self.check), ast.Load), ast.parse(self.answer).body
        imports, gaps = [], []
        for statement in statements:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                imports.append(ast.unparse(statement))
            elif isinstance(statement, ast.FunctionDef) and statement.name in wanted:
                gaps.append(_blank_function(statement))
            elif isinstance(statement, ast.Assign):
                names = [name for target in statement.targets for name in _names(target, ast.Store)]
                gaps += [_blank_value(name) for name in names if name in wanted]
        if not gaps:
            raise ValueError("An exercise's check must use a function or a value that its answer defines.")
        return "\n\n".join(["\n".join(imports), *dict.fromkeys(gaps)]).strip()


def _names(tree: ast.AST, use: type) -> list[str]:
    return [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, use)]


def _blank_function(function: ast.FunctionDef) -> str:
    docstring = function.body[:1] if ast.get_docstring(function) else []
    function.body = [*docstring, *ast.parse("raise NotImplementedError").body]
    return ast.unparse(function)


def _blank_value(name: str) -> str:
    return (
        f'{name} = ...\nif {name} is ...:\n    raise NotImplementedError("Put your answer in place of the first dots.")'
    )


def exercises(notebook: nbformat.NotebookNode) -> list[Exercise]:
    """A notebook's exercises, in order."""
    texts = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    return [Exercise.read(folded) for text in texts for folded in FOLDED.findall(text)]


def _without_answers(cell: nbformat.NotebookNode) -> list[nbformat.NotebookNode]:
    if cell.cell_type != "markdown" or not FOLDED.search(cell.source):
        return [cell]
    cells = []
    *pieces, ending = FOLDED.split(cell.source)
    for question, folded in zip(pieces[::2], pieces[1::2], strict=True):
        exercise = Exercise.read(folded)
        cells += [new_markdown_cell(question.strip()), new_code_cell(exercise.blank())]
        cells.append(new_code_cell(f'{exercise.check}\nprint("The check passes.")'))
    return [*cells, new_markdown_cell(ending.strip())] if ending.strip() else cells


def student_edition(source: Path) -> nbformat.NotebookNode:
    """A notebook in which each answer has given way to a cell to fill in and a cell that checks it."""
    notebook = nbformat.read(source, 4)
    try:
        notebook.cells = [new for cell in notebook.cells for new in _without_answers(cell)]
    except (ValueError, SyntaxError) as error:
        raise ValueError(f"{source.name}: {error}") from error
    for cell in notebook.cells:
        cell.source = cell.source.replace("](../docs/", "](docs/")
    return notebook


def _is_untouched(path: Path, edition: nbformat.NotebookNode) -> bool:
    """Whether a file holds this edition's cells, with nothing typed in and nothing run."""

    def content(notebook: nbformat.NotebookNode) -> list[tuple]:
        return [(cell.cell_type, cell.source, cell.get("outputs")) for cell in notebook.cells]

    try:
        return content(nbformat.read(path, 4)) == content(edition)
    except Exception:  # whatever is wrong with it, it may hold someone's work
        return False


def _keep_copy(path: Path) -> Path:
    """Copy a file to the first free name like `00_start_here.kept-1.ipynb`."""
    names = (path.with_stem(f"{path.stem}.kept-{number}") for number in count(1))
    copy = next(name for name in names if not name.exists())
    with atomic_write(copy) as draft:
        shutil.copyfile(path, draft)
    return copy


def _write_docs(out: Path, force: bool) -> list[Path]:
    """Put the pages that the notebooks name beside them. The result is the copies of those that `force` replaced."""
    copies = []
    for page in shipped("docs").rglob("*.md"):
        target = out / page.relative_to(shipped("docs").parent)
        text = page.read_bytes().replace(b"../notebooks/", b"../")
        if target.exists():
            if not force or target.samefile(page) or target.read_bytes() == text:
                continue
            copies.append(_keep_copy(target))
        with atomic_write(target) as draft:
            draft.write_bytes(text)
    return copies


def write_student_edition(sources: Sequence[Path], out: Path, force: bool = False) -> list[Path]:
    """Write each notebook's student edition under `out`, with the docs. Without `force`, nothing there is replaced.

    With it, a file that was changed is first copied. The result is the paths of those copies.
    """
    for source in sources:
        target = out / source.name
        if target.exists() and target.samefile(source):
            raise ValueError(f"--out {out} would overwrite the notebooks themselves; choose another folder.")
        if target.exists() and not force:
            raise ValueError(f"{target} exists, and may hold someone's work; choose another folder, or add --force.")
    editions = {out / source.name: student_edition(source) for source in sources}
    check_writable(out)
    changed = [target for target, edition in editions.items() if target.exists() and not _is_untouched(target, edition)]
    copies = [_keep_copy(target) for target in changed]
    for target, edition in editions.items():
        with atomic_write(target) as draft:
            nbformat.write(edition, draft)
    return copies + _write_docs(out, force)
