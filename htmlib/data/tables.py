"""CSV and text tables with an image in each row: which column is the label, and which are pixels."""

import math
import re
from collections import Counter

import numpy as np
import pandas as pd

from htmlib.data.cells import Cells, numbers, read_cells
from htmlib.data.formats import not_square
from htmlib.data.labels import are_fractions, check_spelling

LABEL_NAMES = {"label", "labels", "class", "target", "digit", "category", "y"}
INDEX_NAMES = {"", "id", "index", "unnamed: 0"}
TOTALS = {"total", "totals", "sum", "mean", "average"}
UNCLEAR = "its label column is unclear{}; give its name or number as label_column (--label-column)"


def _named_pixels(names: dict[int, str]) -> list[int]:
    """Columns named like pixel1, pixel2, … in the order of their numbers, if most are."""
    found = {column: match for column, name in names.items() if (match := re.fullmatch(r"(\D+)(\d+)", name))}
    stem, count = max(Counter(match[1] for match in found.values()).items(), key=lambda pair: pair[1], default=("", 0))
    columns = [column for column in found if found[column][1] == stem] if count > len(names) / 2 else []
    return sorted(columns, key=lambda column: int(found[column][2]))


def _could_be_labels(column: pd.Series, neighbour: pd.Series) -> bool:
    """Words, or whole numbers that neither stay the same nor follow the next column, as a corner pixel does."""
    values = numbers(column)
    if values.isna().mean() > 0.5:
        return True
    is_corner = (values == numbers(neighbour)).mean() > 0.8 or values.value_counts(normalize=True).max() >= 0.9
    return not is_corner and (values.dropna() % 1 == 0).all()


def _label_column(cells: Cells, columns: list[int], width: int | None) -> int | None:
    """The one that the header names, or else the only one that can be; None if the table has no labels."""
    table, pixels = cells.table, _named_pixels(cells.names)
    found = [column for column in columns if cells.names.get(column) in LABEL_NAMES]
    if not found and pixels:  # a column in which nothing repeats names the rows
        found = [column for column in columns if column not in pixels]
        if all(table[column].is_unique for column in found):
            return None
    elif not found:
        if (len(columns) % width if width else math.sqrt(len(columns)) % 1) == 0:  # just enough for an image
            return None
        ends = {columns[0]: columns[1], columns[-1]: columns[-2]}
        found = [end for end, neighbour in ends.items() if _could_be_labels(table[end], table[neighbour])]
        if not width and math.sqrt(len(columns) - 1) % 1:
            raise ValueError(not_square(len(columns) - 1))
    if len(found) != 1:
        raise ValueError(UNCLEAR.format(f" ({' or '.join(map(cells.title, found))}?)" if found else ""))
    return found[0]


def read_table(
    text: str, label_column: str | int | None = None, width: int | None = None
) -> tuple[np.ndarray, np.ndarray | None, list[str]]:
    """Flat pixels, labels if it has any, and what was passed over."""
    cells = read_cells(text)
    table, notes = cells.table, cells.notes
    chosen = None if label_column is None else cells.find(label_column)
    columns = [column for column in table if cells.names.get(column) not in INDEX_NAMES or column == chosen]
    if len(columns) < 4 + (not width):
        raise ValueError("it is no table of images: a row needs a label and at least 4 pixels")
    label = chosen if chosen in columns else _label_column(cells, columns, width) if label_column is None else None
    pixels = _named_pixels(cells.names) or [column for column in columns if column != label]
    used = {label, *pixels}
    if others := [cells.title(column) for column in columns if column not in used]:
        notes.append(f"Columns that were not used: {', '.join(others)}.")
    if label is None:
        return cells.values(pixels), None, notes
    labels = cells.texts(label)
    if labels[-1].lower() in TOTALS and np.sum(labels == labels[-1]) == 1:
        notes.append(f"Its last row, {labels[-1]!r}, was passed over.")
        cells.table, labels = table.iloc[:-1], labels[:-1]
    if (labels == "").any():
        raise ValueError(f"line {cells.lines[(labels == '').argmax()]} has no label")
    if chosen is None and are_fractions(labels):
        raise ValueError(UNCLEAR.format(f": {cells.title(label)} holds fractions"))
    check_spelling(labels)
    return cells.values([column for column in pixels if column != label]), labels, notes
