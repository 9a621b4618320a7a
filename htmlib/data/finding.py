"""Finding the training set and the test set behind a user's path."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from htmlib.data.parts import SAVE_AS_NPZ, Layout, Part, foreign_kind, is_idx, naming, read_files

SPLITS = {  # in the order in which they serve as the test set
    "train": ("train", "training", "trainset", "trainval", "trn"),
    "test": ("test", "testing", "testset", "t10k", "tst"),
    "validation": ("val", "valid", "validation", "validate", "dev", "eval", "evaluation", "holdout"),
    "other": ("pred", "predict", "prediction", "unlabeled", "unlabelled", "sample", "samples", "extra"),
}
DATA_SUFFIXES = {".npz", ".csv", ".tsv", ".svm", ".libsvm", ".gz", ".bz2"}
CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")
CLASS_FOLDERS = "put the pictures of each class in a folder of its own, such as cats/1.png and dogs/1.png"


@cache
def _picture_suffixes() -> set[str]:
    known = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    return known - {".h5", ".hdf", ".mpg", ".mpeg"} | {".heic", ".heif"}  # HEIC is named in an error, not passed over


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in _picture_suffixes()


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.name[0] != "." and path.name.lower() not in CLUTTER)


def files_under(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """Every file in a folder and its subfolders, linked ones too, except hidden files and the system's own."""
    if (real := folder.resolve()) in above:
        return []
    found = [files_under(path, (*above, real)) if path.is_dir() else [path] for path in _visible(folder)]
    return [path for paths in found for path in paths]


def listed(names: Sequence[str | os.PathLike], most: int = 3) -> str:
    """A few names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(Path(name).name for name in names[:most]) + more


def _split_of(path: Path) -> str | None:
    words = {word.lower() for word in re.findall(r"t10k|[A-Z]?[a-z]+|[A-Z]+(?![a-z])", path.name)}
    return next((split for split, names in SPLITS.items() if words & set(names)), None)


def _folders(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.is_dir()]


def _unwrapped(folder: Path) -> Path:
    """Archives often unpack into a folder that holds just one other, which holds the classes."""
    inside = _folders(folder)
    is_wrapper = len(inside) == 1 and _folders(inside[0]) and not any(map(is_picture, _visible(folder)))
    return _unwrapped(inside[0]) if is_wrapper else folder


def _class_folders(folder: Path, notes: list[str]) -> Part:
    """The pictures in a folder's class folders; if it has none, its own pictures without labels."""
    folder = _unwrapped(folder)
    files = {group.name: files_under(group) for group in _folders(folder)}
    pictures = {label: [path for path in paths if is_picture(path)] for label, paths in files.items()}
    loose = [path for path in _visible(folder) if path.is_file()]
    if not any(pictures.values()):
        return Part([path for path in loose if is_picture(path)], None, str(folder))
    if stray := loose + [path for paths in files.values() for path in paths if not is_picture(path)]:
        notes.append(f"Passed over in {folder.name}, as no picture in a class folder: {listed(stray)}.")
    if empty := [label for label, paths in pictures.items() if not paths]:
        notes.append(f"Class folders without pictures: {listed(empty)}.")
    if any(path.parent.parent != folder for paths in pictures.values() for path in paths):
        notes.append(f"Pictures in deeper folders count under the class folders {listed(list(pictures))}.")
    labels = [label for label, paths in pictures.items() for _ in paths]
    return Part([path for paths in pictures.values() for path in paths], np.array(labels), str(folder))


def _split_folders(folder: Path, notes: list[str]) -> list[Path]:
    """The training folder and then those that could test; or the folder itself, where `train` is just a class."""
    splits = {path: _split_of(path) for path in _folders(folder)}
    training = [path for path, split in splits.items() if split == "train" and _folders(path)]
    classes = [path for path, split in splits.items() if not split and any(map(is_picture, _visible(path)))]
    if not training or (classes and not {"test", "validation"} & set(splits.values())):
        if len(splits) > 1 and "train" in splits.values() and all(splits.values()):
            raise ValueError(f"its training pictures have no labels; {CLASS_FOLDERS}")
        return [folder]
    if len(training) > 1:
        raise ValueError(f"it has several training folders, {listed(training)}; give one of them, or join them")
    tests = [path for kind in ("test", "validation") for path, split in splits.items() if split == kind]
    if unused := [path for path in _visible(folder) if path not in training + tests]:
        notes.append(f"Not used: {listed(unused)}.")
    return training + tests


def _with_test_files(path: Path) -> list[Path]:
    """A training file, and the files beside it that hold a test set, by the usual names."""
    words = SPLITS["test"] + SPLITS["validation"]
    names = [re.sub("train(ing)?", word, path.name.lower()) for word in words]
    names += [f"{path.name}.t".lower(), f"{path.stem}.t{path.suffix}".lower()]
    beside = {other.name.lower(): other for other in _visible(path.parent) if other.is_file() and other != path}
    return [path, *(beside[name] for name in dict.fromkeys(names) if name in beside and name != path.name.lower())]


def _data_file(folder: Path) -> Path:
    """The one training file in a folder with no class folders of pictures, or an error that says what is there."""
    files = [path for path in _visible(folder) if path.is_file() and "label" not in path.name.lower()]
    files = [path for path in files if not is_picture(path) and not foreign_kind(path)]
    found = [path for path in files if "train" in path.name.lower()]
    found = found or [path for path in files if path.suffix.lower() in DATA_SUFFIXES or is_idx(path)]
    everything = files_under(folder)
    if (count := sum(map(is_picture, everything))) > len(found):
        raise ValueError(f"it is a flat folder of {count} pictures, with no class folders; {CLASS_FOLDERS}")
    if len(found) > 1:
        raise ValueError(f"it holds several data files, {listed(found)}; give the path of the one to train on")
    if found:
        return found[0]
    if any(path.suffix.lower() == ".npy" for path in everything):
        raise ValueError(f"it is a folder of .npy files; open them with numpy.load, and {SAVE_AS_NPZ}")
    if foreign := next((path for path in everything if foreign_kind(path)), None):
        raise ValueError(f"{foreign.name} in it is {foreign_kind(foreign)}")
    raise ValueError(f"it has no class folders with pictures in them; {CLASS_FOLDERS}")


def read_parts(path: Path, layout: Layout, shrinks: bool) -> tuple[list[Part], list[str]]:
    """The training set and then whatever could be a test set, with notes on what was passed over."""
    notes: list[str] = []
    if path.is_dir():
        parts = [_class_folders(folder, notes) for folder in _split_folders(_unwrapped(path), notes)]
        if parts[0].labels is not None:
            if len(set(parts[0].labels)) == 1 and any(file.suffix == ".csv" for file in _visible(path)):
                raise ValueError(f"its pictures are all in one folder; {CLASS_FOLDERS}")
            return parts, notes
        path, notes = _data_file(path), []
    elif is_picture(path):
        raise ValueError(f"it is one picture, and no data set; {CLASS_FOLDERS}")
    parts = read_files(_with_test_files(path), layout, notes, shrinks)
    if parts[0].labels is None:
        if path.suffix.lower() == ".npz":
            raise ValueError("it lacks x_train and y_train, or another pair of images and labels")
        if is_idx(path):
            raise ValueError("its labels-idx1 file is not beside it")
        raise ValueError("it has no label column; give that column's name or number as label_column (--label-column)")
    return parts, notes


def parts_to_classify(path: Path, layout: Layout) -> list[Part]:
    """The pictures behind a path, with labels or without: one, those under a folder, or the images in a file."""
    if path.is_dir():
        if not (pictures := [file for file in files_under(path) if is_picture(file)]):
            raise ValueError(f"{path} has no pictures in it.")
        return [Part(pictures, None)]
    is_data = path.suffix.lower() in DATA_SUFFIXES | {".txt", ".t"} or is_idx(path) or foreign_kind(path)
    if is_picture(path) or not is_data or not path.exists():
        return [Part([path], None)]
    with naming(path):
        return read_files([path], layout, [], shrinks=True)
