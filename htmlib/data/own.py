"""Users' own data sets: finding the files behind a path, and bringing their content to one form."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from htmlib.data import formats
from htmlib.data.dataset import Dataset, Split
from htmlib.data.formats import Labelled
from htmlib.data.pictures import read_grey, read_image
from htmlib.data.tables import read_table
from htmlib.imaging import MAX_SIDE
from htmlib.runtime import thread_map

TEST_SHARE = 0.2
MAX_CLASSES = 500
FOLDER_SIDE = 16  # of pictures that have to be framed


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError as error:
        raise ValueError(
            f"Cannot read {path}: it is no .npz, IDX or UTF-8 text file. Save tables as CSV UTF-8."
        ) from error
    except (ValueError, EOFError, OSError, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(f"Cannot read {path}: {str(error).strip().rstrip('.')}.") from error


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))


def _pictures_by_class(folder: Path) -> list[tuple[Path, str]]:
    suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    suffixes |= {".heic", ".heif"}  # named in an error, not passed over as stray files
    return [
        (path, group.name)
        for group in _visible(folder)
        if group.is_dir()
        for path in sorted(group.rglob("*"))
        if path.suffix.lower() in suffixes and not any(part[0] == "." for part in path.relative_to(group).parts)
    ]


def _read_class_folders(folders: list[Path]) -> list[Labelled]:
    """Small pictures of one size are kept as they are; any others are framed by `read_image`."""
    parts = [_pictures_by_class(folder) for folder in folders]
    for folder, part in zip(folders, parts, strict=True):
        if not part:
            raise ValueError(f"{folder} has no class folders with pictures in them")
    paths = [path for part in parts for path, _ in part]
    formats.check_size(len(paths), FOLDER_SIDE, FOLDER_SIDE)
    shape = read_grey(paths[0]).shape

    def as_it_is(path: Path) -> np.ndarray | None:
        return grey if (grey := read_grey(path)).shape == shape else None

    images = thread_map(as_it_is, paths, 1, "pictures") if max(shape) <= MAX_SIDE else [None]  # too small for threads
    if any(image is None for image in images):
        images = thread_map(lambda path: read_image(path, FOLDER_SIDE), paths, -1, "pictures")
    stacks = np.split(np.array(images), [len(parts[0])])
    return [(stack, np.array([label for _, label in part])) for stack, part in zip(stacks, parts, strict=False)]


def _read_file(path: Path) -> Labelled:
    if re.search(r"idx\d|ubyte", path.name, re.IGNORECASE):
        labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
        if labels == path or not labels.exists():
            raise ValueError("IDX needs the path of an images-idx3 file, with its labels-idx1 file beside it")
        return formats.read_idx(path), formats.read_idx(labels)
    content = formats.read_bytes(path)
    if re.search(rb"^\s*[-+.\d]+\s+\d+:[-+.\de]+\s+\d+:", content[:100_000], re.MULTILINE):
        return formats.read_libsvm(content)
    return read_table(content.decode("utf-8-sig"))


def _test_file(path: Path) -> list[Path]:
    """The file beside a training file that holds its test set, by the usual names."""
    names = [re.sub("train", word, path.name, flags=re.IGNORECASE) for word in ("test", "t10k")]
    names += [f"{path.name}.t", f"{path.stem}.t{path.suffix}"]
    wanted = {name.lower() for name in names} - {path.name.lower()}
    return [other for other in _visible(path.parent) if other.name.lower() in wanted][:1]


def _read(path: Path) -> list[Labelled]:
    if path.is_dir():
        inside = {entry.name.lower(): entry for entry in _visible(path)}
        splits = [next((inside[n] for n in (name, f"{name}ing") if n in inside), None) for name in ("train", "test")]
        folders = [folder for folder in splits if folder] if splits[0] and splits[0].is_dir() else [path]
        files = [p for name, p in inside.items() if p.is_file() and "train" in name and "label" not in name]
        if len(files) != 1 or _pictures_by_class(folders[0]):
            with _naming(path):
                return _read_class_folders(folders)
        path = files[0]
    if path.suffix.lower() == ".npz":
        with _naming(path):
            return formats.read_npz(path)
    parts = []
    for file in [path, *_test_file(path)]:
        with _naming(file):
            parts.append(_read_file(file))
    return parts


def _images(pixels: np.ndarray) -> np.ndarray:
    pixels = formats.square(pixels) if pixels.ndim == 2 else pixels
    if pixels.ndim == 4 and pixels.shape[3] in (1, 3):
        pixels = pixels.mean(3, dtype=np.float32)
    if pixels.ndim != 3 or pixels.dtype.kind not in "biuf" or not pixels.size:
        raise ValueError(f"its images must be numbers shaped (n, height, width); got {pixels.dtype} {pixels.shape}")
    formats.check_size(*pixels.shape)
    if not np.isfinite(pixels).all():
        raise ValueError("its images hold NaN or infinity")
    return pixels


def _labels(labels: np.ndarray, count: int) -> np.ndarray:
    if labels.ndim == 2 and labels.shape[1] > 1 and np.isin(labels, (0, 1)).all() and (labels.sum(1) == 1).all():
        labels = labels.argmax(1)
    if labels.size != count:
        raise ValueError(f"it has {count} images but {labels.size} labels")
    if labels.dtype.kind == "f" and not np.all(labels % 1 == 0):
        raise ValueError("its labels are fractions or NaN; they must be whole numbers or words")
    return labels.ravel().astype(np.int64 if labels.dtype.kind in "biuf" else str)


def load_own(path: Path) -> Dataset:
    """Read a folder or file as uint8 images with bright ink, and split it if it has no test set."""
    parts, notes = _read(path), []
    with _naming(path):
        stacks = [_images(pixels) for pixels, _ in parts]
        if stacks[-1].shape[1:] != stacks[0].shape[1:]:
            raise ValueError(
                f"its training images are {stacks[0].shape[1:]} and its test images {stacks[-1].shape[1:]}"
            )
        labels = np.concatenate([_labels(part[1], len(stack)) for part, stack in zip(parts, stacks, strict=True)])
        if len(classes := np.unique(labels)) > MAX_CLASSES:
            raise ValueError(f"its {len(classes)} classes exceed the limit of {MAX_CLASSES}")
        if labels.dtype.kind == "U" and all(re.fullmatch(r"0|[1-9]\d{0,8}", label) for label in classes):
            labels = labels.astype(np.int64)
        images, low, high = np.concatenate(stacks), float(stacks[0].min()), float(stacks[0].max())
        if low == high:
            raise ValueError(f"its images are constant: every pixel is {low:g}")
        if len(stacks) > 1 and not 0.02 < np.ptp(stacks[1].astype(np.float32)) / (high - low) < 2:
            raise ValueError("its training and test images have different pixel scales")
    if not 0 <= low < 128 <= high <= 255:
        images = (images.astype(np.float32) - low) * (255 / (high - low))
        notes.append(f"Pixels from {low:g} to {high:g} were scaled to 0–255.")
    images = (np.rint(images) if images.dtype.kind == "f" else images).clip(0, 255).astype(np.uint8)
    corners = images[: len(stacks[0]), [0, 0, -1, -1], [0, -1, 0, -1]]
    if np.median(corners) > max(127, images[: len(stacks[0])].mean()):
        images = ~images
        notes.append("Dark ink on a light ground was inverted.")
    whole = Split(images, labels)
    if len(parts) == 1:
        notes.append(f"It has no test set, so a seeded {TEST_SHARE:.0%} of each class was held out.")
    train, test = whole.divide(TEST_SHARE) if len(parts) == 1 else (whole[: len(stacks[0])], whole[len(stacks[0]) :])
    return Dataset(f"own-{path.name.split('.')[0]}", train, test, " ".join(notes))
