"""Files of labelled images: IDX, Keras's `.npz` and LIBSVM. Readers give pixels and labels as they are."""

import bz2
import gzip
import io
import math
import zipfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_svmlight_file

from htmlib.imaging import MAX_SIDE

MAX_BYTES = 2**29  # of a file, once unpacked
MAX_IMAGES = 200_000
MAX_PIXELS = 2**28  # of all images together
IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
Labelled = tuple[np.ndarray, np.ndarray]


def check_size(count: int, height: int, width: int) -> None:
    """Refuse images past the limits, before they are read."""
    if max(height, width) > MAX_SIDE:
        raise ValueError(f"its images of {height}×{width} pixels exceed the limit of {MAX_SIDE} a side")
    if count > (most := min(MAX_IMAGES, MAX_PIXELS // max(height * width, 1))):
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


def square(rows: np.ndarray) -> np.ndarray:
    """Flat rows as square images."""
    side = math.isqrt(rows.shape[1])
    if side**2 != rows.shape[1] or side < 2:
        raise ValueError(f"its rows have {rows.shape[1]} pixels beside the label, which make no square image")
    return rows.reshape(-1, side, side)


def read_idx(path: Path) -> np.ndarray:
    """The array in an IDX file."""
    content = read_bytes(path)
    if len(content) < 4 or content[:2] != b"\0\0" or content[2] not in IDX_TYPES:
        raise ValueError("it is not an IDX file")
    shape = np.frombuffer(content, ">u4", content[3], offset=4)
    values = np.frombuffer(content, IDX_TYPES[content[2]], offset=4 + 4 * content[3])
    if len(values) != math.prod(shape.tolist()):
        raise ValueError(f"it holds {len(values)} values, but its header promises {shape.tolist()}")
    return values.reshape(shape).copy()


def read_npz(path: Path) -> list[Labelled]:
    """`x_train` and `y_train`, then `x_test` and `y_test` if they are there."""
    with zipfile.ZipFile(path) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
    with np.load(path) as arrays:
        names = {name.lower(): name for name in arrays}
        parts = ["train", "test"] if {"x_test", "y_test"} & set(names) else ["train"]
        if missing := [f"{axis}_{part}" for part in parts for axis in "xy" if f"{axis}_{part}" not in names]:
            raise ValueError(f"it lacks {' and '.join(missing)}; its arrays are {', '.join(arrays)}")
        return [(arrays[names[f"x_{part}"]], arrays[names[f"y_{part}"]]) for part in parts]


def read_libsvm(content: bytes) -> Labelled:
    """`label index:value …` lines. Zeros are left out there, so rows are filled up to the next square."""
    rows, labels = load_svmlight_file(io.BytesIO(content), dtype=np.float32)
    side = math.isqrt(rows.shape[1] - 1) + 1
    check_size(rows.shape[0], side, side)
    rows.resize(rows.shape[0], side**2)
    return rows.toarray(), labels
