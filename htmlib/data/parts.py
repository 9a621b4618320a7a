"""The parts of a user's data set, a training set and perhaps a test set, as their files hold them."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from htmlib.data import formats
from htmlib.data.labels import as_text
from htmlib.data.pictures import opaque, read_pixels
from htmlib.data.tables import read_table
from htmlib.imaging import MAX_SIDE

EMNIST = re.compile(r"emnist[-_](balanced|by_?class|by_?merge|digits|letters|mnist)[-_](train|test)", re.IGNORECASE)
PIXEL_NAMES = {"x", "image", "images", "imgs", "data", "pixels", "features", "arr"}
LABEL_NAMES = {"y", "label", "labels", "target", "targets"}
SAVE_AS_NPZ = "save the images and labels with numpy.savez('data.npz', x_train=images, y_train=labels)"
FOREIGN = {
    (".mat",): f"a MATLAB file; open it with scipy.io.loadmat, and {SAVE_AS_NPZ}",
    (".npy",): f"a NumPy array without labels; open it with numpy.load, and {SAVE_AS_NPZ}",
    (".h5", ".hdf5", ".pkl", ".pickle", ".pt", ".parquet", ".json"): f"in another program's format; {SAVE_AS_NPZ}",
    (".zip", ".tar", ".tgz", ".7z", ".rar"): "an archive (zip or the like); unpack it, and give the folder",
    (".xlsx", ".xls", ".ods"): "a spreadsheet; save it as CSV UTF-8",
}


@dataclass(frozen=True)
class Layout:
    """What a file may leave unsaid; `load_dataset` describes each."""

    label_column: str | int | None = None
    width: int | None = None
    first_index: int | None = None

    def __post_init__(self) -> None:
        if self.width is not None and not 2 <= self.width <= MAX_SIDE:
            raise ValueError(f"width must be from 2 to {MAX_SIDE}; got {self.width}.")
        if self.first_index not in (None, 0, 1):
            raise ValueError(f"first_index must be 0 or 1; got {self.first_index}.")


@dataclass
class Part:
    """Pictures, as one array or as the paths of their files, and their labels as text if they have any."""

    pictures: np.ndarray | Sequence[Path]
    labels: np.ndarray | None
    name: str = ""

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, index: int) -> np.ndarray:
        picture = self.pictures[index]
        return read_pixels(picture) if isinstance(picture, Path) else picture

    def title(self, index: int) -> str:
        return f"{self.name}:{index + 1}" if isinstance(self.pictures, np.ndarray) else str(self.pictures[index])


class Unreadable(ValueError):
    """An error that names its file."""


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put a file's name before whatever goes wrong in reading it."""
    try:
        yield
    except Unreadable:
        raise
    except UnicodeDecodeError as error:
        message = f"Cannot read {path}: it is no .npz, IDX or UTF-8 text file. Save tables as CSV UTF-8."
        raise Unreadable(message) from error
    except (ValueError, EOFError, OSError, zlib.error, zipfile.BadZipFile) as error:
        raise Unreadable(f"Cannot read {path}: {str(error).strip().rstrip('.')}.") from error


def foreign_kind(path: Path) -> str | None:
    """What a file is and how to bring it in, if htmlib does not read its format."""
    suffix = Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower())).suffix
    return next((kind for suffixes, kind in FOREIGN.items() if suffix in suffixes), None)


def is_idx(path: Path) -> bool:
    return bool(re.search(r"idx\d|ubyte", path.name, re.IGNORECASE)) and ".csv" not in path.name.lower()


def _stack(pixels: np.ndarray, width: int | None, shrinks: bool) -> np.ndarray:
    """An array of any usual layout as (n, height, width) or (n, height, width, 3)."""
    pixels = formats.unflatten(pixels, width) if pixels.ndim == 2 else pixels
    if pixels.ndim == 4 and pixels.shape[1] in (1, 3) and pixels.shape[3] > 4:  # channels first
        pixels = np.moveaxis(pixels, 1, 3)
    if (
        pixels.ndim < 3
        or pixels.shape[3:] not in [(), (1,), (3,), (4,)]
        or pixels.dtype.kind not in "biuf"
        or not pixels.size
    ):
        raise ValueError(f"its images must be numbers shaped (n, height, width); got {pixels.dtype} {pixels.shape}")
    if max(pixels.shape[1:3]) > MAX_SIDE and not shrinks:
        size = "×".join(map(str, pixels.shape[1:3]))
        raise ValueError(f"its images of {size} pixels exceed the limit of {MAX_SIDE} a side; give a size (--size)")
    formats.check_size(len(pixels), *np.minimum(pixels.shape[1:3], MAX_SIDE).tolist())
    if not np.isfinite(pixels).all():
        raise ValueError("its images hold NaN or infinity")
    pixels = pixels.astype(np.uint8) if pixels.dtype == bool else pixels
    if pixels.shape[3:] == (4,):
        full = float(pixels[..., 3].max()) or 1
        return np.array([opaque(picture, full) for picture in pixels])
    return pixels[..., 0] if pixels.shape[3:] == (1,) else pixels


def _npz_parts(path: Path, notes: list[str]) -> list[tuple[np.ndarray, np.ndarray | None, str]]:
    """The arrays named like `x_train` and `y_train`, then `x_test` and `y_test`, then `x_val` and `y_val`."""
    arrays = formats.read_npz(path)
    words = {name: set(re.findall("[a-z]+", re.sub("(?i)(train|test)", r" \1 ", name).lower())) for name in arrays}

    def named(kinds: set[str], splits: set[str]) -> str | None:
        found = [name for name in arrays if words[name] & kinds and words[name] - kinds == splits]
        return found[0] if len(found) == 1 else None

    splits = [{"train"}, set(), {"test"}, {"val"}, {"valid"}, {"validation"}]
    train, plain, *others = [(named(PIXEL_NAMES, split), named(LABEL_NAMES, split)) for split in splits]
    pairs = [(x, y) for x, y in [train if train[0] else plain, *others] if x]
    if not pairs:
        raise ValueError(f"it lacks x_train and y_train; its arrays are {', '.join(arrays)}")
    if unused := [name for name in arrays if not any(name in pair for pair in pairs)]:
        notes.append(f"Arrays that were not used: {', '.join(unused)}.")
    return [(arrays[x], arrays[y] if y else None, f"{path}:{x}" if len(pairs) > 1 else str(path)) for x, y in pairs]


def _file_parts(
    paths: list[Path], layout: Layout, notes: list[str]
) -> Iterator[tuple[np.ndarray, np.ndarray | None, str]]:
    if kind := foreign_kind(paths[0]):
        raise ValueError(f"it is {kind}")
    if paths[0].suffix.lower() == ".npz":
        for path in paths:
            with naming(path):
                yield from _npz_parts(path, notes)
    elif is_idx(paths[0]):
        for path in paths:
            with naming(path):
                labels = path.with_name(path.name.replace("images", "labels").replace("idx3", "idx1"))
                if (pixels := formats.read_idx(path)).ndim == 1:
                    raise ValueError("it holds labels; give the images-idx3 file beside it")
                yield pixels, formats.read_idx(labels) if labels != path and labels.exists() else None, str(path)
    elif formats.is_libsvm(content := formats.read_bytes(paths[0])):
        read = formats.read_libsvm([content, *map(formats.read_bytes, paths[1:])], layout.width, layout.first_index)
        yield from ((pixels, labels, str(path)) for (pixels, labels), path in zip(read, paths, strict=True))
    else:
        for path in paths:
            with naming(path):
                text = (content if path == paths[0] else formats.read_bytes(path)).decode("utf-8-sig")
                pixels, texts, said = read_table(text, layout.label_column, layout.width)
            notes += [note for note in said if note not in notes]
            yield pixels, texts, str(path)


def read_files(paths: list[Path], layout: Layout, notes: list[str], shrinks: bool) -> list[Part]:
    """The parts in some files of one format. Images above the size limit are refused unless the caller `shrinks`."""
    parts = []
    for pixels, labels, name in list(_file_parts(paths, layout, notes)):
        pixels = _stack(pixels, layout.width, shrinks)
        parts.append(Part(pixels, None if labels is None else as_text(labels, len(pixels)), name))
    if EMNIST.match(paths[0].name) and paths[0].suffix.lower() != ".npz":
        notes.append("EMNIST stores its images transposed, so they were turned upright.")
        parts = [Part(np.asarray(part.pictures).swapaxes(1, 2), part.labels, part.name) for part in parts]
    return parts
