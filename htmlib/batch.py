"""Running the notebooks through papermill, and writing them out as HTML."""

import ast
import html
import logging
import os
import re
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbconvert import HTMLExporter

from htmlib.data.loading import NAMED, load_dataset
from htmlib.runtime import atomic_write
from htmlib.study.scorecard import scorecard, summary
from htmlib.study.store import Store, shipped

OWN_OPTIONS = ("dataset", "out", "recompute")
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>htmlib on {name}</title>
<style>body{{font:16px/1.5 sans-serif;max-width:70em;margin:2em auto;padding:0 1em}}
table{{border-collapse:collapse;font-size:14px}}
td,th{{padding:.2em .6em;border-bottom:1px solid #ddd;text-align:left}}</style>
<h1>htmlib on {name}</h1><ul>{links}</ul><h2>Scorecard</h2><p>Each row names its own data set.</p>{scorecard}</html>"""


class NotebookFailed(ValueError):
    """A cell raised an error, ran out of time or lost its kernel."""


def choose_notebooks(numbers: Sequence[str]) -> list[Path]:
    """The notebooks with these numbers or file names, or all."""
    series = {path.name[:2]: path for path in sorted(shipped("notebooks").glob("[0-9][0-9]*.ipynb"))}
    wanted = [Path(number).name.split("_")[0].zfill(2) for number in numbers]
    if unknown := [number for number in wanted if number not in series]:
        raise ValueError(f"There is no notebook {', '.join(unknown)}; choose from {', '.join(series)}.")
    return [series[number] for number in dict.fromkeys(wanted or series)]


def defaults(notebook: Path) -> dict[str, Any]:
    """A notebook's own parameters, which are literals in its parameters cell."""
    [cell] = (c for c in nbformat.read(notebook, 4).cells if "parameters" in c.metadata.get("tags", ()))
    lines: list = ast.parse(cell.source).body
    found = {line.targets[0].id: ast.literal_eval(line.value) for line in lines}
    return {name: value for name, value in found.items() if name not in OWN_OPTIONS}


def _like(default: Any, text: str) -> Any:
    """`text` as a value of the default's type. Lists are separated by commas."""
    if isinstance(default, list):
        return [_like(default[0], part.strip(" '\"")) for part in text.strip("[]").split(",")]
    if isinstance(default, bool):
        return bool(("false", "true").index(text.lower()))
    return text if text == "auto" and isinstance(default, float) else type(default)(text)


def parse_parameters(notebooks: Sequence[Path], given: Mapping[str, str]) -> list[dict[str, Any]]:
    """For each notebook, those of the `given` values that it takes."""
    each = [defaults(notebook) for notebook in notebooks]
    known = {name: value for taken in each for name, value in taken.items()}
    valid = ", ".join(f"{name} ({type(value).__name__}, {value!r})" for name, value in known.items()) or "none"
    values = {}
    for name, text in given.items():
        with suppress(ValueError, KeyError):
            values[name] = _like(known[name], text)
        if name not in values:
            fault = f"{name} cannot be {text!r}" if name in known else f"Unknown parameter {name}"
            raise ValueError(f"{fault}{f'; use --{name}' * (name in OWN_OPTIONS)}. Valid parameters: {valid}.")
    return [{name: value for name, value in values.items() if name in taken} for taken in each]


def _is_progress(output: nbformat.NotebookNode) -> bool:
    return output.get("name") == "stderr" and ("\r" in output.text or not output.text.strip())


def tidy(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Drop what only a live kernel can show: widget state and progress bars."""
    notebook.metadata.pop("widgets", None)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET_VIEW, None)
    return notebook


def _failure(notebook: nbformat.NotebookNode, error: Exception, timeout: int) -> str:
    """Which cell failed, by its number and first line, and why."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    index = next((i for i, cell in enumerate(cells) if cell.metadata.papermill.status != "completed"), len(cells) - 1)
    if isinstance(error, papermill.PapermillExecutionError):
        cause = f"{error.ename}: {error.evalue}"
    else:
        cause = f"it ran past {timeout} s" if isinstance(error, CellTimeoutError) else "the kernel died"
    return f"cell [{index + 1}], `{cells[index].source.splitlines()[0]}`: {cause}"


def _publish(notebook: nbformat.NotebookNode, target: Path) -> None:
    _write(target, nbformat.writes(notebook))
    page = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": target.stem}})[0]
    _write(target.with_suffix(".html"), re.sub(r'(href="\d\d_\w+)\.ipynb', r"\1.html", page))


def execute(source: Path, out: Path, parameters: dict[str, Any], timeout: int) -> None:
    """Run a notebook and write it and its HTML under `out`, as far as it got."""
    target = out / source.name
    with TemporaryDirectory() as scratch:
        draft = Path(scratch) / source.name
        try:
            papermill.execute_notebook(
                source,
                draft,
                parameters,
                execution_timeout=timeout,
                progress_bar={"desc": source.stem, "leave": False, "disable": None},
                stderr_file=sys.stderr,
                extra_arguments=["--log-level=CRITICAL"],
            )
        except (papermill.PapermillExecutionError, CellTimeoutError, DeadKernelError) as error:
            notebook = tidy(nbformat.read(draft, 4))
            _publish(notebook, target)
            raise NotebookFailed(f"{target} failed in {_failure(notebook, error, timeout)}") from error
        _publish(tidy(nbformat.read(draft, 4)), target)


def _write(path: Path, text: str) -> None:
    with atomic_write(path) as draft:
        draft.write_text(text, encoding="utf-8")


def _title(notebook: Path) -> str:
    return nbformat.read(notebook, 4).cells[0].source.splitlines()[0].lstrip("# ")


def run_series(
    numbers: Sequence[str], dataset: str, out: Path | None, recompute: bool, given: Mapping[str, str], timeout: int
) -> None:
    """Run the chosen notebooks in order, write an index page, and print the scorecard."""
    notebooks = choose_notebooks(numbers)
    parameters = parse_parameters(notebooks, given)
    data = load_dataset(dataset)
    out = (out or Path("runs") / data.name).expanduser().absolute()
    if out.resolve() == shipped("notebooks").resolve():
        raise ValueError(f"--out {out} would overwrite the notebooks themselves; choose another folder.")
    out.mkdir(parents=True, exist_ok=True)
    print(f"{data}\nWriting to {out}", flush=True)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    common = {
        "dataset": data.name if dataset in NAMED else os.path.abspath(os.path.expanduser(dataset)),
        "out": str(out),
        "recompute": recompute,
    }
    try:
        for notebook, own in zip(notebooks, parameters, strict=True):
            start = time.perf_counter()
            execute(notebook, out, common | own, timeout)
            print(f"{notebook.name}: {time.perf_counter() - start:.0f} s", flush=True)
    finally:
        card = scorecard(Store(out / "results", recompute))
        done = [path for path in choose_notebooks([]) if (out / f"{path.stem}.html").exists()]
        links = "".join(f'<li><a href="{path.stem}.html">{html.escape(_title(path))}</a></li>' for path in done)
        table = card.to_html(index=False, border=0, na_rep="")
        _write(out / "index.html", PAGE.format(name=html.escape(data.name), links=links, scorecard=table))
    print(f"\n{summary(card)}\n\nOpen {out / 'index.html'}")
