"""Running the notebooks through papermill."""

import logging
import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import nbformat
import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from htmlib.book.building import build_book, standing_pages
from htmlib.data.loading import NAMED, load_dataset
from htmlib.runtime.threads import IN_BATCH
from htmlib.show import slides
from htmlib.show.parameters import parse_parameters
from htmlib.study.outputs import Outputs
from htmlib.study.scorecard import scorecard, summary
from htmlib.study.spreadsheets import guarded
from htmlib.study.store import Store, shipped

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"


class NotebookFailed(ValueError):
    """A cell raised an error, ran out of time or lost its kernel."""


def choose_notebooks(numbers: Sequence[str]) -> list[Path]:
    """The notebooks with these numbers or file names, or all. The path of a notebook stands for that file."""
    series = {path.name[:2]: path for path in sorted(shipped("notebooks").glob("[0-9][0-9]*.ipynb"))}
    own = {name: Path(name).absolute() for name in numbers if name.endswith(".ipynb") and Path(name).is_file()}
    wanted = [name if name in own else Path(name).name.split("_")[0].zfill(2) for name in numbers]
    if unknown := [number for number in wanted if number not in series | own]:
        raise ValueError(f"There is no notebook {', '.join(unknown)}; choose from {', '.join(series)}.")
    return [(series | own)[number] for number in dict.fromkeys(wanted or series)]


def _failure(notebook: nbformat.NotebookNode, error: Exception, timeout: int) -> str:
    """Which cell failed, by its number and first line, and why."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    index = next((i for i, cell in enumerate(cells) if cell.metadata.papermill.status != "completed"), len(cells) - 1)
    if isinstance(error, papermill.PapermillExecutionError):
        cause = f"{error.ename}: {error.evalue}"
    else:
        cause = f"it ran past {timeout} s" if isinstance(error, CellTimeoutError) else "the kernel died"
    return f"cell [{index + 1}], `{cells[index].source.splitlines()[0]}`: {cause}"


def _is_progress(output: nbformat.NotebookNode) -> bool:
    return output.get("name") == "stderr" and ("\r" in output.text or not output.text.strip())


def _keep(notebook: nbformat.NotebookNode, target: Path) -> None:
    """Write an executed notebook, without what only a live kernel can show: widget state and progress bars."""
    notebook.metadata.pop("widgets", None)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [output for output in cell.outputs if not _is_progress(output)]
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET_VIEW, None)
    Outputs(target.parent).write(target.name, nbformat.writes(notebook).encode())


def execute(source: Path, out: Path, parameters: dict[str, Any], timeout: int, for_book: bool = False) -> None:
    """Run a notebook and write it under `out`, as far as it got. `for_book` has its widgets draw their slides."""
    target, for_kernel = out / source.name, {IN_BATCH: "1", slides.WANTED: "1" if for_book else ""}
    with TemporaryDirectory() as scratch, patch.dict(os.environ, for_kernel):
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
            _keep(notebook := nbformat.read(draft, 4), target)
            raise NotebookFailed(f"{target} failed in {_failure(notebook, error, timeout)}") from error
        _keep(nbformat.read(draft, 4), target)


def run_series(
    numbers: Sequence[str],
    dataset: str,
    out: Path | None,
    recompute: bool,
    given: Mapping[str, str],
    timeout: int,
    book: bool = True,
) -> None:
    """Run the chosen notebooks in order, build the book, and print the scorecard."""
    notebooks = choose_notebooks(numbers)
    parameters = parse_parameters(notebooks, given)
    data = load_dataset(dataset)
    if out and out.expanduser().resolve() == shipped("notebooks").resolve():
        raise ValueError(f"--out {out} would overwrite the notebooks themselves; choose another folder.")
    outputs = Outputs.claim(data, out)
    out = outputs.folder.absolute()
    if any(path.resolve().parent == out.resolve() for path in notebooks):
        raise ValueError(f"The run would overwrite the notebook that it was given, in {out}; choose another --out.")
    outputs.check(*standing_pages(), *(path.stem + suffix for path in notebooks for suffix in (".ipynb", ".html")))
    print(f"{data}\nWriting to {out}", flush=True)
    for noisy in ("papermill", "asyncio"):  # they log tracebacks of failures and of Ctrl-C, which we report in a line
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    common = {
        "dataset": data.name if dataset in NAMED else os.path.abspath(os.path.expanduser(dataset)),
        "out": str(out),
        "recompute": recompute,
    }
    try:
        for notebook, own in zip(notebooks, parameters, strict=True):
            start = time.perf_counter()
            execute(notebook, out, common | own, timeout, book)
            print(f"{notebook.name}: {time.perf_counter() - start:.0f} s", flush=True)
    finally:
        card = scorecard(store := Store(out / "results", recompute))
        outputs.write("tables/scorecard.csv", guarded(card).to_csv(index=False).encode())
        if book:
            by_name = {path.name: path for path in choose_notebooks([]) + notebooks}  # a reader's copy stands in
            build_book(outputs, list(by_name.values()), data.title, store)
    print(f"\n{summary(card)}")
    if book:
        print(f"\nOpen {out / 'index.html'}")
