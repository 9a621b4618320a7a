"""CSV and text tables with an image in each row: a label column, pixel columns and perhaps a header."""

import csv
import io
import math
import re
import warnings
from collections import Counter

import numpy as np
import pandas as pd

from htmlib.data.formats import Labelled, check_size

LABEL_NAMES = {"label", "labels", "class", "target", "digit", "category", "y"}
INDEX_NAMES = {"", "id", "index", "unnamed: 0"}
TOTALS = {"total", "totals", "sum", "mean", "average"}
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def _split(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _filled(line: str, separator: str) -> int:
    return sum(map(bool, _split(line, separator)))


def _is_header(cells: list[str]) -> bool:
    """Names, or the column numbers that pandas writes."""
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    counted = any(numbers == [str(first + i) for i in range(len(numbers))] for first in (0, 1))
    return counted or len(numbers) < len(cells) / 2


def _numbers(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    return pd.to_numeric(column.astype(str).str.strip().str.replace("−", "-"), errors="coerce")


def _label_column(table: pd.DataFrame, names: dict[int, str]) -> int:
    """The one that the header names; else whichever of the first and the last is no corner pixel."""
    if len(named := [column for column in table if names.get(column) in LABEL_NAMES]) == 1:
        return named[0]
    ends = {column: _numbers(table[column]) for column in table.columns[[0, -1]]}
    found = [column for column, values in ends.items() if values.isna().mean() > 0.5]
    found = found or [column for column, v in ends.items() if v.nunique() > 1 and (v.dropna() % 1 == 0).all()]
    if len(found) == 2:  # a corner is nearly always background
        found = [column for column in found if table[column].value_counts(normalize=True).max() < 0.9]
    if len(found) != 1:
        raise ValueError("its label column is unclear; add a header row that names it 'label'")
    return found[0]


def _pixel_columns(table: pd.DataFrame, names: dict[int, str]) -> list[int]:
    """Columns named like pixel1, pixel2, … in the order of their numbers; without such names, all in turn."""
    named = {column: re.fullmatch(r"(\D*)(\d+)", names.get(column, "")) for column in table}
    stems = Counter(match[1] for match in named.values() if match)
    for stem, count in stems.most_common(1):
        if count > table.shape[1] / 2 and (count == math.isqrt(count) ** 2):
            numbers = {column: int(match[2]) for column, match in named.items() if match and match[1] == stem}
            return sorted(numbers, key=numbers.__getitem__)
    return list(table)


def _words(labels: pd.Series) -> np.ndarray:
    """Labels as text. Single letters may differ in case alone; words that do may be typing slips."""
    words = labels.str.normalize("NFKC").str.strip()
    spellings: dict[str, str] = {}
    for word in words.unique():
        if len(word) > 1 and (other := spellings.setdefault(word.casefold().rstrip(".,;"), word)) != word:
            raise ValueError(f"its labels {other!r} and {word!r} may be one class; spell them alike or further apart")
    return words.to_numpy(str)


def _parse(text: str) -> tuple[pd.DataFrame, dict[int, str], list[int]]:
    """The cells, the header's names, and each row's line number."""
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip(' \t,;|"`\x1a')}
    if not lines:
        raise ValueError("it is empty")
    typical = max(list(lines.values())[len(lines) // 2 :][:3], key=len)
    separator = next((mark for mark in "\t;|," if _filled(typical, mark) > 4), " ")
    width = _filled(typical, separator)
    check_size(len(lines), *[math.isqrt(width)] * 2)
    while _filled(lines[first := next(iter(lines))], separator) <= max(width / 2, 1) < width:
        del lines[first]
    header = _split(lines.pop(first).lstrip("#"), separator) if _is_header(_split(lines[first], separator)) else []
    if not lines:
        raise ValueError("it has a header but no rows")
    decimal = "," if separator != "," and any(re.search(r"\d,\d", line) for line in lines.values()) else "."
    table = pd.read_csv(
        io.StringIO("\n".join(lines.get(number, "") for number in range(1, max(lines) + 1))),
        sep=r"\s+" if separator == " " else separator,
        header=None,
        decimal=decimal,
        skipinitialspace=True,
        keep_default_na=False,
        na_values=[""],
    )
    return table.dropna(axis=1, how="all"), dict(enumerate(map(str.lower, header))), list(lines)


def read_table(text: str) -> Labelled:
    """Flat pixels and labels. Empty rows, a title above the table and a total under it are passed over."""
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):  # bad cells are named below
        table, names, lines = _parse(text)
    table = table.drop(columns=[column for column in table if names.get(column) in INDEX_NAMES])
    if table.shape[1] < 5:
        raise ValueError("it is no table of images: a row needs a label and at least 4 pixels")
    labels = table.pop(_label_column(table, names))
    if str(labels.iloc[-1]).strip().lower() in TOTALS and (labels == labels.iloc[-1]).sum() == 1:
        table, labels = table.iloc[:-1], labels.iloc[:-1]
    table = table[_pixel_columns(table, names)]
    pixels = np.column_stack([_numbers(table[column]).to_numpy(np.float32) for column in table])
    if (bad := np.argwhere(~np.isfinite(pixels))).size:
        row, column = bad[0]
        found = "nothing" if pd.isna(cell := table.iat[row, column]) else repr(str(cell))
        raise ValueError(f"line {lines[row]}, column {table.columns[column] + 1} holds {found}, not a number")
    if labels.isna().any():
        raise ValueError(f"line {lines[labels.isna().argmax()]} has no label")
    return pixels, labels.to_numpy() if pd.api.types.is_numeric_dtype(labels) else _words(labels.astype(str))
