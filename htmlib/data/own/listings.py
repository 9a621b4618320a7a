"""Tables that list picture files and their labels."""

import csv
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from htmlib.data.formats import Layout, read_bytes
from htmlib.data.messages import listed
from htmlib.data.own import names
from htmlib.data.own.cells import SEPARATORS, filled_lines, typical_line
from htmlib.data.own.labels import check_spelling
from htmlib.data.own.parts import Part
from htmlib.data.own.tables import INDEX_NAMES, LABEL_NAMES, TOTALS, UNCLEAR

SUFFIXES = {".csv", ".tsv", ".txt"}
SPLIT_NAMES = {"split", "set", "subset", "usage"}
NARROW = 4  # cells; a wider row lists files only if it spells out a picture's suffix
WIDE = 16  # cells; a wider row holds pixels, if the pictures that it names are not at hand
SAMPLED = 2**16  # bytes that show whether a file is such a table
Rows = dict[int, list[str]]  # cells, by line number


class Pictures:
    """The pictures near a table, by each way to name one: its path from any folder above it, with or without suffix."""

    def __init__(self, table: Path) -> None:
        self.table = table
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        self.all = list(filter(names.is_picture, names.files_under(table.parent)))
        for path in self.all:
            parts = path.relative_to(table.parent).as_posix().casefold().split("/")
            for start in range(len(parts)):
                name = "/".join(parts[start:])
                self.by_name[name].append(path)
                self.by_name[name.removesuffix(path.suffix.casefold())].append(path)

    def named(self, cell: str) -> list[Path]:
        """Those that a cell could mean. It may hold a path on another machine, whose first folders are gone."""
        written = PurePosixPath(cell.replace("\\", "/"))
        if written.name and names.is_picture(exact := self.table.parent / written) and exact.is_file():
            return [exact]
        endings = ("/".join(written.parts[start:]).casefold() for start in range(len(written.parts)))
        found = next((self.by_name[ending] for ending in endings if ending in self.by_name), [])
        split = names.split_of(self.table.stem)
        return [path for path in found if split and names.split_of(path.parent.name) == split] or found


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip().replace("\t", " ") if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _separator(line: str) -> str:
    return next((mark for mark in SEPARATORS if len(_cells(line, mark)) > 1), " ")


def _spells_a_picture(cells: list[str]) -> bool:
    return any(names.is_picture(Path(cell)) for cell in cells)


def may_list_pictures(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES:
        return False
    with path.open(errors="replace") as file:
        lines = filled_lines(file.read(SAMPLED))
    line = typical_line(lines) if lines else ""
    cells = list(filter(None, _cells(line, _separator(line))))
    return 1 < len(cells) <= NARROW or (len(cells) > 1 and _spells_a_picture(cells))


@dataclass
class Listing:
    """A table's rows without its title and its header, and the column that names the files."""

    pictures: Pictures
    header: list[str]
    rows: Rows
    files: int

    def column(self, number: int) -> list[str]:
        return [cells[number] if number < len(cells) else "" for cells in self.rows.values()]

    def headed(self, wanted: set[str]) -> list[int]:
        return [number for number, name in enumerate(self.header) if name.lower() in wanted and number != self.files]

    def paths(self) -> list[Path]:
        paths = []
        for line, cell in zip(self.rows, self.column(self.files), strict=True):
            found = self.pictures.named(cell)
            if len(found) != 1:
                fault = (
                    f"could be {' or '.join(map(str, found[:2]))}" if found else "is no picture in or under its folder"
                )
                raise ValueError(f"line {line} names {cell!r}, which {fault}")
            paths += found
        return paths

    def labels(self, wanted: str | int | None) -> list[str] | None:
        """From the column that was asked for, or that the header names, or the only other one; or from one-hot ones."""
        width = max(map(len, self.rows.values()))
        not_labels = {self.files, *self.headed(INDEX_NAMES | SPLIT_NAMES)}
        others = [number for number in range(width) if number not in not_labels and any(self.column(number))]
        if wanted is not None:
            found = [int(wanted) - 1] if str(wanted).isdecimal() else self.headed({str(wanted).strip().lower()})
        elif not others:
            return None
        else:
            found = self.headed(LABEL_NAMES) or others
            ticks = np.array([self.column(number) for number in found]) == "1"
            if len(found) > 1 and len(self.header) > max(found) and (ticks.sum(0) == 1).all():
                return [self.header[found[place]] for place in ticks.argmax(0)]
        if len(found) != 1 or not any(self.column(found[0])):
            raise ValueError(UNCLEAR.format(""))
        return self.column(found[0])


def find_listing(table: Path) -> Listing | None:
    """The table, if one of its columns names pictures."""
    if not may_list_pictures(table):
        return None
    lines = filled_lines(read_bytes(table).decode("utf-8-sig"))
    separator, pictures = _separator(typical_line(lines)), Pictures(table)
    rows = {number: _cells(line, separator) for number, line in lines.items()}
    rows = {number: cells for number, cells in rows.items() if cells[0].lower() not in TOTALS}
    naming: dict[int, dict[str, int]] = defaultdict(dict)  # for each column, the first line of each picture in it
    for number, cells in rows.items():
        for column, cell in enumerate(cells):
            if _spells_a_picture([cell]) or (re.fullmatch(r"[\w./\\ -]+", cell) and pictures.named(cell)):
                naming[column].setdefault(cell, number)
    if not naming:
        return None
    files = max(naming, key=lambda column: (_spells_a_picture(list(naming[column])), len(naming[column]), column))
    first = min(naming[files].values())
    if len(rows[first]) > WIDE and not any(map(pictures.named, naming[files])):
        return None
    above = [cells for number, cells in rows.items() if number < first]
    header = above[-1] if above and len(above[-1]) > max(files, 1) else []
    body = {number: cells for number, cells in rows.items() if number >= first and cells != header}
    return Listing(pictures, header, body, files)


def read_listing(listing: Listing, layout: Layout, notes: list[str]) -> list[Part]:
    """The pictures of a table: one part, or several if a column says which are for training."""
    table, paths, labels = listing.pictures.table, listing.paths(), listing.labels(layout.label_column)
    if labels is None:
        return [Part(paths, None, str(table))]
    check_spelling(np.array(labels))
    splits = [listing.column(number) for number in listing.headed(SPLIT_NAMES)] or [["train"] * len(paths)]
    parts: dict[str | None, dict[Path, str]] = defaultdict(dict)
    for line, path, label, split in zip(listing.rows, paths, labels, splits[0], strict=True):
        if parts[names.split_of(split) if label else None].setdefault(path, label) != label:
            raise ValueError(f"line {line} gives {path.name} a second label; a picture can have one")
    if left_out := list(parts.get(None, [])):
        notes.append(f"Left out, since {table.name} gives no label or no split: {listed(left_out)}.")
    folders = {path.parent for path in paths}
    if unlisted := sorted({path for path in listing.pictures.all if path.parent in folders} - set(paths)):
        notes.append(f"Not in {table.name}: {listed(unlisted)}.")
    if "train" not in parts:
        raise ValueError("none of its rows is a labelled picture for training")
    order = [split for split in names.SPLITS if split in parts]
    titles = {split: str(table) if len(order) == 1 else f"{table} ({split})" for split in order}
    return [Part.of_files(list(parts[split]), list(parts[split].values()), titles[split]) for split in order]
