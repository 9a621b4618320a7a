"""The cells of a text table as people save it: with any separator, a title, a header or empty rows."""

import io
import math
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from htmlib.data.formats import check_size

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def numbers(column: pd.Series) -> pd.Series:
    """NaN where a cell is no number."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    return pd.to_numeric(column.astype(str).str.strip().str.replace("−", "-"), errors="coerce")


def _parse(text: str, separator: str, **options: Any) -> pd.DataFrame:
    options |= {"sep": r"\s+" if separator == " " else separator, "keep_default_na": False, "na_values": [""]}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # bad cells are named later
        return pd.read_csv(io.StringIO(text), header=None, skipinitialspace=True, **options)


@dataclass
class Cells:
    """A table's rows as `text` and as parsed, the header's names in lower case, and each row's line number."""

    text: str
    separator: str
    table: pd.DataFrame
    names: dict[int, str]
    lines: list[int]
    notes: list[str]

    def title(self, column: int) -> str:
        return repr(self.names[column]) if self.names.get(column) else f"column {column + 1}"

    def find(self, wanted: str | int) -> int | None:
        """The column with this name, or with this number counted from 1."""
        named = [column for column, name in self.names.items() if name == str(wanted).strip().lower()]
        numbered = int(wanted) - 1 if str(wanted).isdecimal() else None
        return named[0] if named and numbered is None else numbered

    def texts(self, column: int) -> np.ndarray:
        """A column as it was written, where pandas would have made 007 a 7."""
        return (
            _parse(self.text, self.separator, usecols=[column], dtype=str)[column].fillna("").str.strip().to_numpy(str)
        )

    def values(self, columns: list[int]) -> np.ndarray:
        values = np.column_stack([numbers(self.table[column]).to_numpy(np.float32) for column in columns])
        if (bad := np.argwhere(~np.isfinite(values))).size:
            row, column = bad[0, 0], columns[bad[0, 1]]
            found = "nothing" if pd.isna(cell := self.table[column].iloc[row]) else repr(str(cell)[:40])
            raise ValueError(f"line {self.lines[row]}, column {column + 1} holds {found}, not a number")
        return values


def _filled(line: str, separator: str) -> int:
    """About how many cells of a line are not empty."""
    return sum(bool(cell.strip(' "')) for cell in line.split(None if separator == " " else separator))


def _is_header(cells: list[str]) -> bool:
    """Names, or the column numbers that pandas writes."""
    found = [cell for cell in cells if NUMBER.fullmatch(cell)]
    counted = any(found == [str(first + i) for i in range(len(found))] for first in (0, 1))
    return counted or len(found) < len(cells) / 2


def read_cells(text: str) -> Cells:
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;|"`\x1a')}
    if not lines:
        raise ValueError("it is empty")
    typical = max(list(lines.values())[len(lines) // 2 :][:3], key=len)
    separator = next((mark for mark in "\t;|," if _filled(typical, mark) > 4), " ")
    width, notes = _filled(typical, separator), []
    check_size(len(lines), *[math.isqrt(width)] * 2)
    while _filled(lines[first := next(iter(lines))], separator) <= max(width / 2, 1) < width:
        notes = [f"Its table starts below line {first}."]
        del lines[first]
    header = _parse(lines[first].lstrip("#"), separator, dtype=str).iloc[0].fillna("").str.strip().tolist()
    if _is_header(header):
        del lines[first]
    else:
        header = []
    if not lines:
        raise ValueError("it has a header but no rows")
    rows = "\n".join(lines.get(number, "") for number in range(1, max(lines) + 1))
    decimal = "," if separator != "," and re.search(r"\d,\d", rows) else "."
    table = _parse(rows, separator, decimal=decimal).dropna(axis=1, how="all")
    names = {column: name.lower() for column, name in enumerate(header) if column in table}
    if missing := [name for column, name in enumerate(header) if column not in table and name[-1:].isdigit()]:
        raise ValueError(f"its column {missing[0]!r} is empty")
    return Cells(rows, separator, table, names, list(lines), notes)
