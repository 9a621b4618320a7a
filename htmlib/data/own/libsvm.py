"""LIBSVM files. They leave zeros out, and state neither the images' width nor whether indices start at 0 or 1."""

import io
import math
import re

import numpy as np
from scipy.sparse import csr_array
from sklearn.datasets import load_svmlight_files

from htmlib.data.formats import Layout, check_size
from htmlib.imaging import MAX_SIDE

LINE = re.compile(rb"^[ \t]*[-+.\de]+[ \t]+\d+:[-+.\de]+[ \t]+\d+:", re.MULTILINE)  # label index:value index:
SEARCHED = 100_000  # bytes, for such a line
MEASURED = 300  # images, for their width
LEAST_MEASURED_SIDE = 6


def is_libsvm(content: bytes) -> bool:
    return bool(LINE.search(content[:SEARCHED]))


def _likeliest_width(rows: csr_array) -> int:
    """A pixel is like the one below it, so the width is the distance at which a row best matches itself."""
    pixels = rows[:MEASURED].toarray()
    pixels -= pixels.mean(0)
    lags = np.arange(1, MAX_SIDE + 2)
    likeness = np.array([np.sum(pixels[:, lag:] * pixels[:, :-lag]) for lag in lags])
    before, here, after = likeness[:-2], likeness[1:-1], likeness[2:]
    peaks = np.where((here > before) & (here > after), here, -np.inf)
    return int(lags[1:-1][peaks.argmax()])


def read_libsvm(contents: list[bytes], layout: Layout) -> list[tuple[np.ndarray, np.ndarray]]:
    """The images and the labels in each of some files that belong together."""
    if layout.channels:
        raise ValueError("LIBSVM files are read in grey alone; save colour images as .npz or CSV")
    loaded = load_svmlight_files([io.BytesIO(content) for content in contents], dtype=np.float32, zero_based=True)
    tables, labels = loaded[::2], loaded[1::2]
    highest = tables[0].shape[1] - 1
    lowest = min(table.indices.min(initial=highest + 1) for table in tables)
    first = min(lowest, 1) if layout.first_index is None else layout.first_index
    width = layout.width or math.isqrt(max(highest - first, 0)) + 1
    check_size(sum(map(len, labels)), math.ceil(highest / width), width)
    if not layout.width and width >= LEAST_MEASURED_SIDE:
        likeliest = _likeliest_width(tables[0])
        if likeliest != width:
            raise ValueError(
                f"LIBSVM does not state the images' width, which may be {likeliest}; give it as width (--width)"
            )
    if layout.first_index is None and lowest > 0 and highest != width**2:
        raise ValueError("LIBSVM does not state whether its indices start at 0 or 1; give first_index (--first-index)")
    if lowest < first:
        raise ValueError(f"it has an index of 0, so first_index cannot be {first}")
    height = max(width, math.ceil((highest + 1 - first) / width))
    for table in tables:
        table.resize(table.shape[0], first + height * width)
    images = [table[:, first:].toarray().reshape(-1, height, width) for table in tables]
    return list(zip(images, labels, strict=True))
