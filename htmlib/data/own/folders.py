"""Folders of pictures with a folder for each class, perhaps inside folders for training and testing."""

from pathlib import Path

from htmlib.data.messages import listed
from htmlib.data.own.names import files_in, files_under, is_picture, split_of, subfolders, visible
from htmlib.data.own.parts import Part

CLASS_FOLDERS = "put the pictures of each class in a folder of its own, such as cats/1.png and dogs/1.png"


def _holds_pictures(folder: Path) -> bool:
    return any(map(is_picture, visible(folder)))


def unwrapped(folder: Path) -> Path:
    """Archives often unpack into a folder that holds just one other, which holds the classes."""
    inside = subfolders(folder)
    is_wrapper = len(inside) == 1 and subfolders(inside[0]) and not _holds_pictures(folder)
    return unwrapped(inside[0]) if is_wrapper else folder


def _class_folders(folder: Path, notes: list[str]) -> Part:
    """The pictures in a folder's class folders; if it has none, its own pictures without labels."""
    folder = unwrapped(folder)
    classes = {group.name: files_under(group) for group in subfolders(folder)}
    pictures, labels, stray = [], [], files_in(folder)
    for label, files in classes.items():
        for path in files:
            if is_picture(path):
                pictures.append(path)
                labels.append(label)
            else:
                stray.append(path)
    if not pictures:
        return Part([path for path in files_in(folder) if is_picture(path)], None, str(folder))
    if stray:
        notes.append(f"Passed over in {folder.name}, as no picture in a class folder: {listed(stray)}.")
    if empty := sorted(set(classes) - set(labels)):
        notes.append(f"Class folders without pictures: {listed(empty)}.")
    if any(path.parent.parent != folder for path in pictures):
        notes.append(f"Pictures in deeper folders count under the class folders {listed(list(classes))}.")
    return Part.of_files(pictures, labels, str(folder))


def _split_folders(folder: Path, notes: list[str]) -> list[Path]:
    """The training folder and then those that could test; or the folder itself, where `train` is just a class."""
    inside = subfolders(folder)

    def named(split: str | None) -> list[Path]:
        return [path for path in inside if split_of(path.name) == split]

    training = [path for path in named("train") if subfolders(path)]
    tests = named("test") + named("validation")
    has_other_classes = any(map(_holds_pictures, named(None)))
    if not training or (has_other_classes and not tests):
        if len(inside) > 1 and named("train") and not named(None):
            raise ValueError(f"its training pictures have no labels; {CLASS_FOLDERS}")
        return [folder]
    if len(training) > 1:
        raise ValueError(f"it has several training folders, {listed(training)}; give one of them, or join them")
    if unused := [path for path in visible(folder) if path not in training + tests]:
        notes.append(f"Not used: {listed(unused)}.")
    return training + tests


def read_folders(folder: Path, notes: list[str]) -> list[Part]:
    """The training pictures, and then those that could test."""
    return [_class_folders(split, notes) for split in _split_folders(unwrapped(folder), notes)]
