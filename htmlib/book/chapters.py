"""An executed notebook as a chapter: its figures described, its widgets as slides, and no folder of its builder."""

import copy
import os
import re
import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import nbformat
from nbformat import NotebookNode

from htmlib.book.markup import relink, render
from htmlib.data.benchmarks import cache_folder, data_folder
from htmlib.show.slides import SLIDES
from htmlib.study.store import shipped

PARTS = {  # in the book's order, with the numbers of their chapters
    "The first paper": "00 01 02 03 04 05 06",
    "The second paper": "07 08 09",
    "What time can teach": "10 11 14 15 16",
    "Tools": "12 13 17",
}
OWN_PART = "Your own"
UNDESCRIBED = "The picture that the code above draws"
EVIDENCE = re.compile(r'\.(?:claims|checks)\("([^"]+)"\)')  # a cell that shows the verdicts on a subject


@dataclass(frozen=True)
class Chapter:
    """A notebook of the series, and its executed copy if the run's folder has one."""

    name: str
    title: str
    executed: NotebookNode | None

    @classmethod
    def read(cls, source: Path, out: Path) -> Self:
        title, executed = nbformat.read(source, 4).cells[0].source.partition("\n")[0].lstrip("# ") or source.stem, None
        with suppress(OSError, ValueError):
            executed = nbformat.read(out / source.name, 4)
        return cls(source.stem, title, executed if executed and "papermill" in executed.metadata else None)

    @property
    def part(self) -> str:
        return next((part for part, numbers in PARTS.items() if self.name[:2] in numbers.split()), OWN_PART)

    @property
    def part_number(self) -> int:
        return [*PARTS, OWN_PART].index(self.part)

    @property
    def code(self) -> list[NotebookNode]:
        return [cell for cell in self.executed.cells if cell.cell_type == "code"] if self.executed else []

    @property
    def failed(self) -> bool:
        return not all(map(_completed, self.code))

    @property
    def showpiece(self) -> str:
        """For the front page, the chapter's first widget or else its last figure, as HTML."""
        outputs = [output for cell in self.code for output in cell.outputs if "data" in output]
        widgets = [output for output in outputs if output.data.get(SLIDES, {}).get("slides")]
        chosen = widgets[:1] or [output for output in outputs if "image/png" in output.data][-1:]
        return "".join(_output(copy.deepcopy(output), _folders({}), self.name).data["text/html"] for output in chosen)

    def evidence(self) -> dict[str, str]:
        """For each subject of the scorecard that is judged here, the address of the place."""
        subjects = [subject for cell in self.code if _completed(cell) for subject in EVIDENCE.findall(cell.source)]
        return {subject: f"{self.name}.html#{_anchor(subject)}" for subject in subjects}

    def page(self, pages: Collection[str]) -> NotebookNode:
        """The notebook that Sphinx is to read, with links to these `pages` alone."""
        assert self.executed
        given = self.executed.metadata.papermill.get("parameters", {})
        folders, unanchored, cells = _folders(given), set(self.evidence()), []
        for cell in copy.deepcopy(self.executed.cells):
            tags = cell.metadata.setdefault("tags", [])
            if "papermill-error-cell-tag" in tags:
                continue
            if cell.cell_type != "code":
                cell.source = relink(cell.source, pages)
                cells.append(cell)
                continue
            if "hide-cell" in tags:
                cell.metadata.mystnb = {"code_prompt_show": "Show the table", "code_prompt_hide": "Hide the table"}
            if "injected-parameters" in tags:
                lines = [f"{name} = {_without(folders, value)!r}" for name, value in given.items() if name != "out"]
                cell.source = "\n".join(["# The parameters of this run", *lines])
            if {"parameters", "injected-parameters"} & set(tags) or "lab = Lab(" in cell.source:
                tags[:] = ["hide-input"]
            for subject in unanchored.intersection(EVIDENCE.findall(cell.source)):
                unanchored.remove(subject)
                cells.append(_words(f'<div id="{_anchor(subject)}" class="evidence"></div>'))
            cell.outputs = [_output(output, folders, self.name) for output in cell.outputs]
            cells.append(cell)
            if not _completed(cell):
                cells.insert(1, _words(render("failed.html", name=self.name)))
                cells.append(_words('<p id="stopped" class="notice failed">The run stopped in this cell.</p>'))
                break
        metadata = {"kernelspec": self.executed.metadata.kernelspec}
        metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
        return nbformat.v4.new_notebook(cells=cells, metadata=metadata)


def _words(markdown: str) -> NotebookNode:
    return nbformat.v4.new_markdown_cell(markdown)


def _completed(cell: NotebookNode) -> bool:
    return cell.metadata.get("papermill", {}).get("status", "completed") == "completed"


def _anchor(subject: str) -> str:
    return f"evidence-{subject.replace(' ', '-')}"


def _folders(parameters: dict) -> re.Pattern:
    """Matches the folders of this machine that a notebook may have printed."""
    given = [Path(value).parent for value in parameters.values() if isinstance(value, str) and os.path.isabs(value)]
    own = [data_folder(), cache_folder(), shipped("data").parent, Path(sys.prefix), Path.cwd(), Path.home()]
    names = {str(folder) for folder in map(Path.absolute, given + own) if folder != folder.parent}
    return re.compile(rf"(?<![\w<])({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})(?!\w)")


def _without(folders: re.Pattern, value: object) -> object:
    return folders.sub("…", value) if isinstance(value, str) else value


def _output(output: NotebookNode, folders: re.Pattern, name: str) -> NotebookNode:
    """An output as the book shows it."""
    if output.output_type == "error":
        output = nbformat.v4.new_output("stream", name="stderr", text=f"{output.ename}: {output.evalue}")
    if output.output_type == "stream":
        output.text = _without(folders, output.text)
    elif SLIDES in output.data:
        output.data = {"text/html": render("slides.html", name=name, **output.data[SLIDES])}
    elif kind := next((kind for kind in ("image/png", "image/jpeg") if kind in output.data), None):
        look = {"alt": UNDESCRIBED, "width": ""} | output.metadata.get(kind, {})
        source = f"data:{kind};base64,{''.join(output.data[kind].split())}"
        output.data = {"text/html": render("figure.html", source=source, **look)}
    else:
        output.data = {kind: _without(folders, content) for kind, content in output.data.items()}
    return output
