"""Files that hold many images as numbers: `.npz`, IDX, LIBSVM, and tables with an image in each row."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from htmlib.data import formats
from htmlib.data.formats import Layout
from htmlib.data.messages import naming
from htmlib.data.own.labels import as_text
from htmlib.data.own.libsvm import is_libsvm, read_libsvm
from htmlib.data.own.names import foreign_kind, is_idx, is_npz
from htmlib.data.own.parts import Part
from htmlib.data.own.rows import unflatten
from htmlib.data.own.tables import read_table
from htmlib.data.pictures import opaque
from htmlib.imaging import MAX_SIDE

EMNIST = re.compile(r"emnist[-_](balanced|by_?class|by_?merge|digits|letters|mnist)[-_](train|test)", re.IGNORECASE)
PIXEL_NAMES = {"x", "image", "images", "imgs", "data", "pixels", "features", "arr"}
LABEL_NAMES = {"y", "label", "labels", "target", "targets"}
TEST_NAMES = "test", "val", "valid", "validation"


class _Stored(NamedTuple):
    """Pixels and labels in the shape and type that their file gives them."""

    pixels: np.ndarray
    labels: np.ndarray | None
    name: str


def _words(name: str) -> set[str]:
    """Of an array's name, such as `x_train` or `trainX`."""
    parted = re.sub("(train|test)", r" \1 ", name.lower())
    return set(re.findall("[a-z]+", parted))


def _read_npz(path: Path, notes: list[str]) -> list[_Stored]:
    """The arrays named like `x_train` and `y_train`, then `x_test` and `y_test`, then `x_val` and `y_val`."""
    arrays = formats.read_npz(path)

    def named(kinds: set[str], split: set[str]) -> str:
        found = [name for name in arrays if _words(name) & kinds and _words(name) - kinds == split]
        return found[0] if len(found) == 1 else ""

    training = {"train"} if named(PIXEL_NAMES, {"train"}) else set()
    splits = [training] + [{name} for name in TEST_NAMES]
    pairs = [(named(PIXEL_NAMES, split), named(LABEL_NAMES, split)) for split in splits if named(PIXEL_NAMES, split)]
    if not pairs:
        raise ValueError(f"it lacks x_train and y_train; its arrays are {', '.join(arrays)}")
    if unused := [name for name in arrays if not any(name in pair for pair in pairs)]:
        notes.append(f"Arrays that were not used: {', '.join(unused)}.")
    return [_Stored(arrays[x], arrays.get(y), f"{path}:{x}" if len(pairs) > 1 else str(path)) for x, y in pairs]


def _read_idx(path: Path) -> _Stored:
    """An IDX file of images, with the labels in the file beside it."""
    pixels = formats.read_idx(path)
    if pixels.ndim == 1:
        raise ValueError("it holds labels; give the images-idx3 file beside it")
    beside = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
    labels = formats.read_idx(beside) if beside != path and beside.exists() else None
    return _Stored(pixels, labels, str(path))


def _read_stored(paths: list[Path], layout: Layout, notes: list[str]) -> list[_Stored]:
    """The content of some files, which have the format of the first."""
    first = paths[0]
    if kind := foreign_kind(first):
        raise ValueError(f"it is {kind}")
    is_text = not is_npz(first) and not is_idx(first)
    content = formats.read_bytes(first) if is_text else b""
    if is_libsvm(content):
        pairs = read_libsvm([content, *map(formats.read_bytes, paths[1:])], layout)
        return [_Stored(*pair, str(path)) for pair, path in zip(pairs, paths, strict=True)]
    stored = []
    for path in paths:
        with naming(path):
            if is_npz(first):
                stored += _read_npz(path, notes)
            elif is_idx(first):
                stored.append(_read_idx(path))
            else:
                text = (content if path == first else formats.read_bytes(path)).decode("utf-8-sig")
                stored.append(_Stored(*read_table(text, layout, notes), str(path)))
    return stored


def _stack(pixels: np.ndarray, layout: Layout, shrinks: bool) -> np.ndarray:
    """An array of any usual layout as (n, height, width) or (n, height, width, 3)."""
    if pixels.ndim == 2:
        pixels = unflatten(pixels, layout)
    has_channels_first = pixels.ndim == 4 and pixels.shape[1] in (1, 3) and pixels.shape[3] > 4
    if has_channels_first:
        pixels = np.moveaxis(pixels, 1, 3)
    channels = pixels.shape[3:]
    is_stack = pixels.ndim >= 3 and channels in [(), (1,), (3,), (4,)]
    if not is_stack or pixels.dtype.kind not in "biuf" or not pixels.size:
        raise ValueError(f"its images must be numbers shaped (n, height, width); got {pixels.dtype} {pixels.shape}")
    count, height, width = pixels.shape[:3]
    if max(height, width) > MAX_SIDE and not shrinks:
        size = f"{height}×{width}"
        raise ValueError(f"its images of {size} pixels exceed the limit of {MAX_SIDE} a side; give a size (--size)")
    formats.check_size(count, min(height, MAX_SIDE), min(width, MAX_SIDE))
    if not np.isfinite(pixels).all():
        raise ValueError("its images hold NaN or infinity")
    if pixels.dtype == bool:
        pixels = pixels.astype(np.uint8)
    if channels == (4,):
        full = float(pixels[..., 3].max()) or 1
        return np.array([opaque(picture, full) for picture in pixels])
    return pixels[..., 0] if channels == (1,) else pixels


def read_arrays(paths: list[Path], layout: Layout, notes: list[str], shrinks: bool) -> list[Part]:
    """The parts in some files of one format. Images above the size limit are refused unless the caller `shrinks`."""
    is_transposed = EMNIST.match(paths[0].name) and not is_npz(paths[0])
    parts = []
    for pixels, labels, name in _read_stored(paths, layout, notes):
        images = _stack(pixels, layout, shrinks)
        texts = None if labels is None else as_text(labels, len(images))
        parts.append(Part(images.swapaxes(1, 2) if is_transposed else images, texts, name))
    if is_transposed:
        notes.append("EMNIST stores its images transposed, so they were turned upright.")
    return parts
