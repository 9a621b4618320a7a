"""Files of labelled images: IDX, `.npz` and LIBSVM. Readers give pixels and labels as they are."""

import bz2
import gzip
import io
import math
import re
import zipfile
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_files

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


def not_square(count: int) -> str:
    return f"its rows have {count} pixels beside the label, which make no square image; give their width (--width)"


def unflatten(rows: np.ndarray, width: int | None) -> np.ndarray:
    """Flat rows as images of `width`, or as square ones."""
    count = rows.shape[1]
    if not width and (count < 4 or math.sqrt(count) % 1):
        raise ValueError(not_square(count))
    if width and count % width:
        raise ValueError(f"its rows have {count} pixels beside the label, which make no image {width} wide")
    return rows.reshape(len(rows), -1, width or math.isqrt(count))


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


def read_npz(path: Path) -> dict[str, np.ndarray]:
    """The arrays of an `.npz` file by their names."""
    with zipfile.ZipFile(path) as archive:
        _check_bytes(sum(member.file_size for member in archive.infolist()))
    with np.load(path) as arrays:
        return dict(arrays)


def is_libsvm(content: bytes) -> bool:
    return bool(re.search(rb"^[ \t]*[-+.\de]+[ \t]+\d+:[-+.\de]+[ \t]+\d+:", content[:100_000], re.MULTILINE))


def _likeliest_width(rows: csr_array) -> int:
    """A pixel is like the one below it, so the width is the distance at which a row best matches itself."""
    some = rows[:300].toarray()
    some -= some.mean(0)
    likeness = np.array([np.sum(some[:, lag:] * some[:, :-lag]) for lag in range(1, MAX_SIDE + 2)])
    peaks = (likeness[1:-1] > likeness[:-2]) & (likeness[1:-1] > likeness[2:])
    return int(np.argmax(np.where(peaks, likeness[1:-1], -np.inf))) + 2


def read_libsvm(contents: list[bytes], width: int | None, first_index: int | None) -> list[Labelled]:
    """`label index:value …` lines, of files that belong together.

    The format leaves zeros out, and states neither the images' width nor whether indices start at 0 or at 1.
    """
    loaded = load_svmlight_files([io.BytesIO(content) for content in contents], dtype=np.float32, zero_based=True)
    parts, labels = loaded[::2], loaded[1::2]
    least, most = min(part.indices.min(initial=2**30) for part in parts), parts[0].shape[1] - 1
    first = min(least, 1) if first_index is None else first_index
    side = width or math.isqrt(max(most - first, 0)) + 1
    check_size(sum(map(len, labels)), math.ceil(most / side), side)
    if not width and side >= 6 and (likeliest := _likeliest_width(parts[0])) != side:
        raise ValueError(
            f"LIBSVM does not state the images' width, which may be {likeliest}; give it as width (--width)"
        )
    if first_index is None and least > 0 and most != side**2:
        raise ValueError("LIBSVM does not state whether its indices start at 0 or 1; give first_index (--first-index)")
    if least < first:
        raise ValueError(f"it has an index of 0, so first_index cannot be {first}")
    height = max(side, math.ceil((most + 1 - first) / side))
    for part in parts:
        part.resize(part.shape[0], first + height * side)
    return [(part[:, first:].toarray().reshape(-1, height, side), own) for part, own in zip(parts, labels, strict=True)]
