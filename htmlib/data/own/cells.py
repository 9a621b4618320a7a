"""The cells of a text table as people save it: with any separator, a title, a header or empty rows."""

import io
import math
import re
import warnings
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from htmlib.data.formats import check_size

NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
SEPARATORS = "\t;|,"  # in the order in which they are tried; failing these, spaces
PADDING = ' \t,;|"`\x1a'  # a line of nothing else is empty
FEWEST_CELLS = 5  # in a row that a separator parts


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

    def title(self, column: int) -> str:
        return repr(self.names[column]) if self.names.get(column) else f"column {column + 1}"

    def find(self, wanted: str | int) -> int | None:
        """The column with this name, or with this number counted from 1."""
        if str(wanted).isdecimal():
            return int(wanted) - 1
        name = str(wanted).strip().lower()
        return next((column for column in self.names if self.names[column] == name), None)

    def texts(self, column: int) -> np.ndarray:
        """A column as it was written, where pandas would have made 007 a 7."""
        written = _parse(self.text, self.separator, usecols=[column], dtype=str)[column]
        return written.fillna("").str.strip().to_numpy(str)

    def values(self, columns: list[int]) -> np.ndarray:
        """Some columns as numbers, or an error that names the first cell which is none."""
        values = np.column_stack([numbers(self.table[column]).to_numpy(np.float32) for column in columns])
        bad = np.argwhere(~np.isfinite(values))
        if len(bad):
            row, column = bad[0, 0], columns[bad[0, 1]]
            cell = self.table[column].iloc[row]
            found = "nothing" if pd.isna(cell) else repr(str(cell)[:40])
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


def filled_lines(text: str) -> dict[int, str]:
    """The lines that are not empty, by their numbers from 1."""
    return {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip(PADDING)}


def typical_line(lines: dict[int, str]) -> str:
    """The longest of three in the middle, where there is no title, header or total."""
    middle = len(lines) // 2
    return max(list(lines.values())[middle : middle + 3], key=len)


def _drop_title(lines: dict[int, str], separator: str, width: int, notes: list[str]) -> None:
    """Remove the lines above a table of `width` cells, which fill at most half of it."""
    if width < 2:
        return
    title = list(takewhile(lambda number: _filled(lines[number], separator) <= width / 2, lines))
    for number in title:
        del lines[number]
    if title:
        notes.append(f"Its table starts below line {title[-1]}.")


def _take_header(lines: dict[int, str], separator: str) -> list[str]:
    """Remove the first line if it is a header, and give its names."""
    first = min(lines)
    row = _parse(lines[first].lstrip("#"), separator, dtype=str).iloc[0]
    cells = row.fillna("").str.strip().tolist()
    if not _is_header(cells):
        return []
    del lines[first]
    return cells


def read_cells(text: str, channels: int, notes: list[str]) -> Cells:
    """The cells of a table that has an image in each row."""
    lines = filled_lines(text)
    if not lines:
        raise ValueError("it is empty")
    typical = typical_line(lines)
    separator = next((mark for mark in SEPARATORS if _filled(typical, mark) >= FEWEST_CELLS), " ")
    width = _filled(typical, separator)
    side = math.isqrt(width // channels)
    check_size(len(lines), side, side)
    _drop_title(lines, separator, width, notes)
    header = _take_header(lines, separator)
    if not lines:
        raise ValueError("it has a header but no rows")
    rows = "\n".join(lines.get(number, "") for number in range(1, max(lines) + 1))  # so that pandas counts lines alike
    decimal = "," if separator != "," and re.search(r"\d,\d", rows) else "."
    table = _parse(rows, separator, decimal=decimal).dropna(axis=1, how="all")
    for column, name in enumerate(header):
        if column not in table and name[-1:].isdigit():
            raise ValueError(f"its column {name!r} is empty")
    names = {column: name.lower() for column, name in enumerate(header) if column in table}
    return Cells(rows, separator, table, names, list(lines))
