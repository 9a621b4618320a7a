"""Rewrite the committed notebooks, figures and results from a run on USPS.

The long rows are gathered first, for USPS and for digits. The notebooks then run again on those rows,
so that they show what a reader's run will show. Stopped part-way, it resumes from runs/refresh.
"""

import argparse
import shutil
from pathlib import Path

import nbformat
import pandas as pd

from htmlib.batch.running import choose_notebooks, run_series
from htmlib.study.spreadsheets import guarded
from htmlib.study.store import long_runs, read_rows

ROOT = Path(__file__).parent.parent
WORK = ROOT / "runs" / "refresh"
TIMEOUT = 4 * 3600


def ship_results(replace: bool) -> None:
    for table in long_runs(WORK / "results"):
        target, new = ROOT / "data" / "results" / table.name, read_rows(table)
        old = read_rows(target)
        kept = [] if replace or old.empty else [old[~old.key.isin(new.key)]]
        guarded(pd.concat([*kept, new])).to_csv(target, index=False)
        table.unlink()


def ship_notebook(source: Path) -> None:
    """Keep the outputs, and drop what belongs to one run: its parameters, paths and times."""
    notebook = nbformat.read(WORK / "usps" / source.name, 4)
    notebook.cells = [cell for cell in notebook.cells if "injected-parameters" not in cell.metadata.get("tags", ())]
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec, "language_info": {"name": "python"}}
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if "hide-cell" in cell.metadata.get("tags", ()):
            cell.metadata.jupyter = {"source_hidden": True, "outputs_hidden": True}
    for count, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
        for holder in (cell, *cell.outputs):
            if "execution_count" in holder:
                holder.execution_count = count
    nbformat.write(notebook, source)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", metavar="NN")
    parser.add_argument("--recompute", action="store_true", help="replace the shipped results; needs MNIST and torch")
    parser.add_argument("--usps-only", action="store_true", help="skip gathering the rows for digits")
    arguments = parser.parse_args()
    if arguments.recompute and (arguments.notebooks or arguments.usps_only):
        parser.error("--recompute replaces whole tables, so it needs all the notebooks and both data sets")
    for dataset in ("usps",) if arguments.usps_only else ("digits", "usps"):
        (WORK / dataset).mkdir(parents=True, exist_ok=True)
        (WORK / "results").mkdir(exist_ok=True)
        if not (link := WORK / dataset / "results").is_symlink():  # the rows on MNIST and SDIGIT serve both runs
            link.symlink_to(WORK / "results")
        run_series(arguments.notebooks, dataset, WORK / dataset, arguments.recompute, {}, TIMEOUT, book=False)
    if long_runs(WORK / "results"):
        ship_results(replace=arguments.recompute)
        run_series(arguments.notebooks, "usps", WORK / "usps", False, {}, TIMEOUT, book=False)
    for source in choose_notebooks(arguments.notebooks):
        ship_notebook(source)
    shutil.copytree(
        WORK / "usps" / "figures", ROOT / "figures", ignore=shutil.ignore_patterns("??-*"), dirs_exist_ok=True
    )
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
