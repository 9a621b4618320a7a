"""One store for long runs: CSV rows keyed by what their job computes."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from filelock import FileLock

from htmlib.runtime.errors import Unavailable
from htmlib.runtime.threads import progress
from htmlib.runtime.writing import atomic_write
from htmlib.study.keys import Job, Label, first_key, job_key
from htmlib.study.spreadsheets import guarded, unguarded

Finished = Iterable[tuple[Job, list[dict]]]
TEXTS = ("key", "data", "architecture", "label", "notebook", "wrong", "predictions")  # though they look like numbers


class MissingRows(LookupError):
    """A read-only store was asked for rows that it lacks."""


def shipped(name: str) -> Path:
    """The folder "data" or "notebooks", inside an installed package or beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / "shipped" / name if (package / "shipped").is_dir() else package.parent / name


def long_runs(folder: Path) -> list[Path]:
    """The tables in a store's folder, but for those of a reader's own experiments, which are never shipped."""
    return [path for path in sorted(folder.glob("*.csv")) if path.stem not in ("experiments", "grid")]


def read_rows(path: Path) -> pd.DataFrame:
    """A table of stored rows; empty if there is no such file."""
    if not path.exists():
        return pd.DataFrame({"key": []}, dtype=str)
    try:
        rows = pd.read_csv(path, dtype=dict.fromkeys(TEXTS, str), keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise ValueError(f"{path} is not a table of stored results ({error}). Delete it to compute anew.") from error
    if not {"key", "data"} <= set(rows):
        raise ValueError(f"{path} is not a table of stored results: it has no key column, or no data column.")
    return unguarded(rows)


def one_by_one(compute: Callable[..., dict | list[dict]]) -> Callable[[Sequence[Job]], Finished]:
    """Run jobs in turn, each as the keyword arguments of `compute`, which gives a row or a list of rows."""

    def run(jobs: Sequence[Job]) -> Finished:
        for job in jobs:
            rows = compute(**job)
            yield job, [rows] if isinstance(rows, dict) else rows

    return run


@dataclass
class Store:
    """Reads the rows in `folder`, then those shipped with htmlib, and adds new ones to `folder`.

    With `recompute` the shipped rows are ignored. Rows in `folder` always count, so a stopped run resumes.
    With no folder, nothing is read or kept. A `read_only` store raises `MissingRows` in place of computing.
    """

    folder: str | os.PathLike | None
    recompute: bool = False
    read_only: bool = False
    _counts: Counter = field(default_factory=Counter, init=False, repr=False)

    def report(self) -> str:
        """How many rows were stored, computed or out of reach since the last report."""
        counts, self._counts = +self._counts, Counter()
        return f"Rows of long runs: {', '.join(f'{count} {origin}' for origin, count in counts.items()) or 'none'}."

    def _own_rows(self, table: str) -> pd.DataFrame:
        """Read under the lock, since Windows cannot replace a file while another process has it open."""
        path = Path(self.folder or "") / f"{table}.csv"
        with _lock(path) if path.exists() and os.access(path.parent, os.W_OK) else nullcontext():
            return read_rows(path)

    def append(self, table: str, row: dict) -> None:
        """Add a row to a log, whatever it holds already."""
        self._add(table, pd.DataFrame([row]), once=False)

    def _add(self, table: str, new: pd.DataFrame, once: bool = True) -> None:
        """A job's rows land together or not at all, and once, however many runs share the folder."""
        path = Path(self.folder or "") / f"{table}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        with _lock(path):
            old = read_rows(path)
            with atomic_write(path) as draft:
                guarded(_stack([old, new[~new.key.isin(old.key)] if once else new])).to_csv(draft, index=False)

    def rows(
        self, table: str, digest: str, jobs: Sequence[Job], run: Callable[[Sequence[Job]], Finished]
    ) -> pd.DataFrame:
        """The rows of all jobs on the data with `digest`, in order; `run` computes those that are missing.

        Where that needs a data set or an extra that is not to be had, shipped rows stand in if there are any.
        """
        keys = [job_key(job, digest) for job in jobs]
        key_of = dict(zip(map(id, jobs), keys, strict=True))  # running a function may change what it holds
        renamed = {first_key(job, digest): key for job, key in zip(jobs, keys, strict=True)}
        missing, found = dict(zip(keys, jobs, strict=True)), [pd.DataFrame({"key": []}, dtype=str)]

        def take(rows: pd.DataFrame, origin: str) -> None:
            now = rows.key.map(renamed).fillna(rows.key)
            earliest = rows.key.groupby(now).transform("first")  # a job may stand under both of its keys
            found.append(rows.assign(key=now)[now.isin(missing) & (rows.key == earliest)])
            self._counts[origin] += len(found[-1])
            for key in set(found[-1].key):
                del missing[key]

        shipped_table = shipped("data") / "results" / f"{table}.csv"
        if self.folder is not None:
            take(self._own_rows(table), "read from disk")
            if not self.recompute:
                take(read_rows(shipped_table), "read from disk")
        if missing and self.read_only:
            raise MissingRows(table)
        try:
            todo = list(missing.values())
            for job, rows in progress(run(todo), table, len(todo)) if todo else ():
                simple = {name: value for name, value in job.items() if isinstance(value, str | int | float)}
                head = {"key": key_of[id(job)], "data": digest} | simple
                take(pd.DataFrame([head | row for row in rows]), "computed")
                if self.folder is not None:
                    self._add(table, found[-1])
        except Unavailable as error:
            if self.folder is None:
                raise
            print(f"{len(missing)} jobs of {table} were not computed: {error}")
            take(read_rows(shipped_table), "shipped")
        return _as_asked(_stack(found), jobs, keys)


def _as_asked(rows: pd.DataFrame, jobs: Sequence[Job], keys: Sequence[str]) -> pd.DataFrame:
    """Rows in the order of the jobs and under their labels, whatever they were first computed for."""
    labels = [{name: str(value) for name, value in job.items() if isinstance(value, Label)} for job in jobs]
    asked = pd.DataFrame(labels).assign(key=pd.Series(keys, dtype=str)).drop_duplicates()
    rows = asked.merge(rows[["key", *rows.columns.difference(asked.columns, sort=False)]], on="key")
    rows = rows.drop(columns=["key", "data"], errors="ignore")
    return rows.dropna(axis=1, how="all") if len(rows) else rows


def _lock(path: Path) -> FileLock:
    return FileLock(path.with_name(f".{path.stem}.lock"))


def _stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
