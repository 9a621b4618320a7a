"""CSV and text tables with an image in each row: which column is the label, and which are pixels."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from htmlib.data.formats import Layout
from htmlib.data.own.cells import Cells, numbers, read_cells
from htmlib.data.own.labels import are_fractions, check_spelling
from htmlib.data.own.rows import FEWEST_PIXELS, makes_an_image, no_image

LABEL_NAMES = {"label", "labels", "class", "target", "digit", "category", "y"}
INDEX_NAMES = {"", "id", "index", "unnamed: 0"}
TOTALS = {"total", "totals", "sum", "mean", "average"}
UNCLEAR = "its label column is unclear{}; give its name or number as label_column (--label-column)"
NUMBERED = re.compile(r"(\D+)(\d+)")
LIKE_ITS_NEIGHBOUR = 0.8  # the share of rows in which a corner pixel equals the next one
CONSTANT = 0.9  # or in which it has its commonest value


def _named_pixels(names: dict[int, str]) -> list[int]:
    """Columns named like pixel1, pixel2, … in the order of their numbers, if most are."""
    series = defaultdict(list)
    for column, name in names.items():
        if match := NUMBERED.fullmatch(name):
            stem, number = match.groups()
            series[stem].append((int(number), column))
    longest = max(series.values(), key=len, default=[])
    return [column for _, column in sorted(longest)] if len(longest) > len(names) / 2 else []


def _could_be_labels(column: pd.Series, neighbour: pd.Series) -> bool:
    """Words, or whole numbers that neither stay the same nor follow the next column, as a corner pixel does."""
    values = numbers(column)
    if values.isna().mean() > 1 / 2:
        return True
    follows = (values == numbers(neighbour)).mean() > LIKE_ITS_NEIGHBOUR
    stays = values.value_counts(normalize=True).max() >= CONSTANT
    return not follows and not stays and (values.dropna() % 1 == 0).all()


def _label_column(cells: Cells, columns: list[int], layout: Layout) -> int | None:
    """The one that the header names, or else the only one that can be; None if the table has no labels."""
    table = cells.table
    pixels = set(_named_pixels(cells.names))
    found = [column for column in columns if cells.names.get(column) in LABEL_NAMES]
    if not found and pixels:
        found = [column for column in columns if column not in pixels]
        if all(table[column].is_unique for column in found):  # a column in which nothing repeats names the rows
            return None
    elif not found:
        if makes_an_image(len(columns), layout):
            return None
        if not layout.width and not makes_an_image(len(columns) - 1, layout):
            raise no_image(len(columns) - 1, layout)
        ends = {columns[0]: columns[1], columns[-1]: columns[-2]}
        found = [end for end, neighbour in ends.items() if _could_be_labels(table[end], table[neighbour])]
    if len(found) != 1:
        raise ValueError(UNCLEAR.format(f" ({' or '.join(map(cells.title, found))}?)" if found else ""))
    return found[0]


def _labels(cells: Cells, column: int, notes: list[str]) -> np.ndarray:
    """A column's texts, without a last row of totals."""
    labels = cells.texts(column)
    if labels[-1].lower() in TOTALS and labels[-1] not in labels[:-1]:
        notes.append(f"Its last row, {labels[-1]!r}, was passed over.")
        cells.table = cells.table.iloc[:-1]
        labels = labels[:-1]
    if "" in labels:
        raise ValueError(f"line {cells.lines[(labels == '').argmax()]} has no label")
    return labels


def read_table(text: str, layout: Layout, notes: list[str]) -> tuple[np.ndarray, np.ndarray | None]:
    """A table's pixels as flat rows, and its labels if it has any."""
    cells = read_cells(text, 3 if layout.channels else 1, notes)
    chosen = None if layout.label_column is None else cells.find(layout.label_column)
    columns = [column for column in cells.table if cells.names.get(column) not in INDEX_NAMES or column == chosen]
    if len(columns) < (FEWEST_PIXELS if layout.width else FEWEST_PIXELS + 1):
        raise ValueError(f"it is no table of images: a row needs a label and at least {FEWEST_PIXELS} pixels")
    if layout.label_column is None:
        label = _label_column(cells, columns, layout)
    else:
        label = chosen if chosen in columns else None
    pixels = [column for column in _named_pixels(cells.names) or columns if column != label]
    if unused := sorted(set(columns) - {label, *pixels}):
        notes.append(f"Columns that were not used: {', '.join(map(cells.title, unused))}.")
    if label is None:
        return cells.values(pixels), None
    labels = _labels(cells, label, notes)
    if chosen is None and are_fractions(labels):
        raise ValueError(UNCLEAR.format(f": {cells.title(label)} holds fractions"))
    check_spelling(labels)
    return cells.values(pixels), labels
