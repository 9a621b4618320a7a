"""What the name of a file or a folder says about it."""

import re
from functools import cache
from pathlib import Path

from PIL import Image

SPLITS = {  # in the order in which they serve as the test set
    "train": ("train", "training", "trainset", "trainval", "trn"),
    "test": ("test", "testing", "testset", "t10k", "tst"),
    "validation": ("val", "valid", "validation", "validate", "dev", "eval", "evaluation", "holdout"),
    "other": ("pred", "predict", "prediction", "unlabeled", "unlabelled", "sample", "samples", "extra"),
}
WORD = re.compile(r"t10k|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")  # in snake_case or CamelCase
DATA_SUFFIXES = {".npz", ".csv", ".tsv", ".svm", ".libsvm", ".gz", ".bz2"}
STUB_SUFFIXES = {".h5", ".hdf", ".mpg", ".mpeg"}  # Pillow knows these, and cannot read them
CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
SAVE_AS_NPZ = "save the images and labels with numpy.savez('data.npz', x_train=images, y_train=labels)"
FOREIGN = {
    (".mat",): f"a MATLAB file; open it with scipy.io.loadmat, and {SAVE_AS_NPZ}",
    (".npy",): f"a NumPy array without labels; open it with numpy.load, and {SAVE_AS_NPZ}",
    (".h5", ".hdf5", ".pkl", ".pickle", ".pt", ".parquet", ".json"): f"in another program's format; {SAVE_AS_NPZ}",
    (".zip", ".tar", ".tgz", ".7z", ".rar"): "an archive (zip or the like); unpack it, and give the folder",
    (".xlsx", ".xls", ".ods"): "a spreadsheet; save it as CSV UTF-8",
}


def words_in(name: str) -> set[str]:
    """The words of a name, in lower case."""
    return {word.lower() for word in WORD.findall(name)}


def split_of(name: str) -> str | None:
    """Which of `SPLITS` a name such as `seg_train` or `TestSet` speaks of, if any."""
    words = words_in(name)
    return next((split for split, names in SPLITS.items() if words.intersection(names)), None)


@cache
def _picture_suffixes() -> set[str]:
    known = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    return known - STUB_SUFFIXES | {".heic", ".heif"}


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _picture_suffixes()


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def is_idx(path: Path) -> bool:
    name = path.name.lower()
    return bool(re.search(r"idx\d|ubyte", name)) and ".csv" not in name


def is_data_file(path: Path) -> bool:
    return path.suffix.lower() in DATA_SUFFIXES or is_idx(path)


def foreign_kind(path: Path) -> str | None:
    """What a file is and how to bring it in, if htmlib does not read its format."""
    unpacked = Path(re.sub(r"\.(gz|bz2|xz)$", "", path.name.lower()))
    return next((kind for suffixes, kind in FOREIGN.items() if unpacked.suffix in suffixes), None)


def visible(folder: Path) -> list[Path]:
    """What a folder holds, in order, except hidden files and the system's own."""
    return sorted(path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in CLUTTER)


def subfolders(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.is_dir()]


def files_in(folder: Path) -> list[Path]:
    return [path for path in visible(folder) if path.is_file()]


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Every visible file in a folder and its subfolders. Links are followed, except to a folder `above`."""
    real = folder.resolve()
    if real in above:
        return []
    files = []
    for path in visible(folder):
        files += files_under(path, (*above, real)) if path.is_dir() else [path]
    return files


def with_test_files(path: Path) -> list[Path]:
    """A training file, and the files beside it that hold a test set, by the usual names."""
    own = path.name.lower()
    names = [re.sub("train(ing)?", word, own) for word in SPLITS["test"] + SPLITS["validation"]]
    names += [f"{own}.t", f"{path.stem}.t{path.suffix}".lower()]  # LIBSVM's
    beside = {other.name.lower(): other for other in files_in(path.parent)}
    return [path] + [beside[name] for name in dict.fromkeys(names) if name in beside and name != own]
