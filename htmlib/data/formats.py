"""Files of labelled images: their limits, and the formats that need no guessing, IDX and `.npz`."""

import bz2
import gzip
import io
import math
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from htmlib.imaging import MAX_SIDE

MAX_BYTES = 2**29  # of a file, once unpacked
MAX_IMAGES = 200_000
MAX_PIXELS = 2**28  # of all images together
CHANNEL_ORDERS = "first", "last"  # in a flat row: plane after plane, or pixel after pixel
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


@dataclass(frozen=True)
class Layout:
    """What a file may leave unsaid; `load_dataset` describes each."""

    label_column: str | int | None = None
    width: int | None = None
    first_index: int | None = None
    channels: str | None = None

    def __post_init__(self) -> None:
        if self.width is not None and not 2 <= self.width <= MAX_SIDE:
            raise ValueError(f"width must be from 2 to {MAX_SIDE}; got {self.width}.")
        if self.first_index not in (None, 0, 1):
            raise ValueError(f"first_index must be 0 or 1; got {self.first_index}.")
        if self.channels not in (None, *CHANNEL_ORDERS):
            raise ValueError(f"channels must be 'first' or 'last'; got {self.channels!r}.")


def check_size(count: int, height: int, width: int) -> None:
    """Refuse images past the limits, before they are read."""
    if max(height, width) > MAX_SIDE:
        raise ValueError(f"its images of {height}×{width} pixels exceed the limit of {MAX_SIDE} a side")
    most = min(MAX_IMAGES, MAX_PIXELS // max(height * width, 1))
    if count > most:
        raise ValueError(f"its {count} images exceed the limit of {most} at {height}×{width} pixels")


def _check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise ValueError(f"it exceeds the limit of {MAX_BYTES >> 20} MB, unpacked")


def read_bytes(path: Path) -> bytes:
    """A file's content, unpacked if it ends in .gz or .bz2."""
    _check_bytes(path.stat().st_size)
    opener = {".gz": gzip.GzipFile, ".bz2": bz2.BZ2File}.get(path.suffix.lower(), io.FileIO)
    with opener(path) as file:
        content = file.read(MAX_BYTES + 1)
    _check_bytes(len(content))
    return content


def read_idx(path: Path) -> np.ndarray:
    """The array in an IDX file."""
    content = read_bytes(path)
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in IDX_TYPES:
        raise ValueError("it is not an IDX file")
    kind, dimensions = content[2:4]
    shape = np.frombuffer(content, ">u4", dimensions, offset=4)
    values = np.frombuffer(content, IDX_TYPES[kind], offset=4 + shape.nbytes)
    if len(values) != math.prod(shape.tolist()):
        raise ValueError(f"it holds {len(values)} values, but its header promises {shape.tolist()}")
    return values.reshape(shape).copy()


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an `.npz` file by their names."""
    with zipfile.ZipFile(path) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
    with np.load(path) as arrays:
        return dict(arrays)
