"""From a user's path to a data set, to pictures that are to be classified, or to clips."""

import os
from pathlib import Path

import numpy as np

from htmlib.data.dataset import Dataset
from htmlib.data.formats import Layout, check_size
from htmlib.data.messages import listed, naming
from htmlib.data.own import names
from htmlib.data.own.arrays import read_arrays
from htmlib.data.own.assembling import assemble
from htmlib.data.own.clips import find_clips
from htmlib.data.own.folders import CLASS_FOLDERS, read_folders
from htmlib.data.own.listings import Listing, find_listing, read_listing
from htmlib.data.own.parts import Part
from htmlib.data.own.tables import LABEL_NAMES
from htmlib.data.pictures import Reader, read_frames
from htmlib.preparing.preparation import Blank
from htmlib.runtime.threads import thread_map


def _data_file(folder: Path) -> Path:
    """The one training file in a folder with no class folders of pictures, or an error that says what is there."""
    files = [path for path in names.files_in(folder) if "label" not in path.name.lower()]
    files = [path for path in files if not names.is_picture(path) and not names.foreign_kind(path)]
    found = [path for path in files if "train" in path.name.lower()] or list(filter(names.is_data_file, files))
    everything = names.files_under(folder)
    pictures = sum(map(names.is_picture, everything))
    if pictures > len(found):
        raise ValueError(f"it is a flat folder of {pictures} pictures, with no class folders; {CLASS_FOLDERS}")
    if len(found) > 1:
        raise ValueError(f"it holds several data files, {listed(found)}; give the path of the one to train on")
    if found:
        return found[0]
    if any(path.suffix.lower() == ".npy" for path in everything):
        raise ValueError(f"it is a folder of .npy files; open them with numpy.load, and {names.SAVE_AS_NPZ}")
    if foreign := next(filter(names.foreign_kind, everything), None):
        raise ValueError(f"{foreign.name} in it is {names.foreign_kind(foreign)}")
    raise ValueError(f"it has no class folders with pictures in them; {CLASS_FOLDERS}")


def _parts_of_listings(listings: list[Listing], layout: Layout, notes: list[str]) -> list[Part]:
    parts = []
    for listing in listings:
        with naming(listing.pictures.table):
            parts += read_listing(listing, layout, notes)
    return parts


def _listings_in(folder: Path) -> list[Listing]:
    """The tables of pictures in a folder or just under it: the one to train on, and then those that could test."""
    by_split: dict[str | None, list[Listing]] = {split: [] for split in (*names.SPLITS, None)}
    for path in names.files_under(folder):
        if len((inside := path.relative_to(folder)).parts) <= 2 and (listing := find_listing(path)):
            by_split[names.split_of(str(inside))].append(listing)
    training = by_split["train"] or by_split[None]
    if len(training) > 1:
        tables = [listing.pictures.table for listing in training]
        raise ValueError(f"several tables list its pictures, {listed(tables)}; give the path of the one to train on")
    return training and training + by_split["test"] + by_split["validation"]


def _check_no_other_labels(folder: Path) -> None:
    """Folders are no classes if a table of labels beside them mixes several in one."""
    for listing in filter(None, map(find_listing, names.files_in(folder))):
        for column in listing.headed(LABEL_NAMES):
            rows = zip(listing.column(listing.files), listing.column(column), strict=True)
            pairs = {(path.parent, label) for cell, label in rows for path in listing.pictures.named(cell)[:1]}
            if len(pairs) > len(dict(pairs)):
                name = listing.pictures.table.name
                raise ValueError(f"the labels in {name} are not its folders' names; give that table's path, or move it")


def _parts_of_file(path: Path, layout: Layout, notes: list[str], shrinks: bool) -> list[Part]:
    if names.is_picture(path):
        raise ValueError(f"it is one picture, and no data set; {CLASS_FOLDERS}")
    if listing := find_listing(path):
        tests = filter(None, map(find_listing, names.with_test_files(path)[1:]))
        parts = _parts_of_listings([listing, *tests], layout, notes)
    else:
        parts = read_arrays(names.with_test_files(path), layout, notes, shrinks)
    if parts[0].labels is not None:
        return parts
    if names.is_npz(path):
        raise ValueError("it lacks x_train and y_train, or another pair of images and labels")
    if names.is_idx(path):
        raise ValueError("its labels-idx1 file is not beside it")
    raise ValueError("it has no label column; give that column's name or number as label_column (--label-column)")


def _parts_of_folder(folder: Path, layout: Layout, notes: list[str], shrinks: bool) -> list[Part]:
    passed_over: list[str] = []
    try:
        parts = read_folders(folder, passed_over)
    except ValueError:
        if listings := _listings_in(folder):
            return _parts_of_listings(listings, layout, notes)
        raise
    n_classes = 0 if parts[0].labels is None else len(set(parts[0].labels))
    if n_classes < 2 and (listings := _listings_in(folder)):
        return _parts_of_listings(listings, layout, notes)
    if not n_classes:
        return _parts_of_file(_data_file(folder), layout, notes, shrinks)
    if n_classes == 1 and any(file.suffix == ".csv" for file in names.visible(folder)):
        raise ValueError(f"its pictures are all in one folder, and no table lists them; {CLASS_FOLDERS}")
    _check_no_other_labels(folder)
    notes += passed_over
    return parts


def read_dataset(path: Path, layout: Layout, size: int | None, framing: str) -> Dataset:
    """The data set in a folder or a file, with a note of what was chosen and what was passed over."""
    path = Path(os.path.abspath(path))
    read_parts = _parts_of_folder if path.is_dir() else _parts_of_file
    notes: list[str] = []
    with naming(path):
        parts = read_parts(path, layout, notes, shrinks=size is not None)
        return assemble(f"own-{path.name.split('.')[0]}", parts, notes, size, framing)


def read_again(data: Dataset, size: int | None, framing: str) -> Dataset:
    """A named data set in another size or framing, prepared as a user's own would be."""
    train = Part(data.train.images, data.train.labels.astype(str), "its training set")
    test = Part(data.test.images, data.test.labels.astype(str), "its own")
    return assemble(f"{data.name}-resized", [train, test], [], size, framing)


def read_to_classify(path: Path, layout: Layout) -> list[Part]:
    """The pictures behind a path, with labels or without: one, those under a folder, or the images in a file."""
    if path.is_dir():
        pictures = list(filter(names.is_picture, names.files_under(path)))
        if not pictures:
            raise ValueError(f"{path} has no pictures in it.")
        return [Part.of_files(pictures)]
    is_data = names.is_data_file(path) or path.suffix.lower() in (".txt", ".t") or names.foreign_kind(path)
    if names.is_picture(path) or not is_data or not path.exists():
        return [Part.of_files([path])]
    with naming(path):
        if listing := find_listing(path):
            return [Part.of_files(listing.paths())]
        return read_arrays([path], layout, [], shrinks=True)


def read_unlabelled(path: Path, layout: Layout, reader: Reader) -> tuple[np.ndarray, str]:
    """The pictures in a folder or a file, each prepared by `reader`; and a note. Any labels are ignored."""
    if not path.exists():
        raise FileNotFoundError(f"There is no folder or file {path}.")
    [part, *_] = read_to_classify(path, layout)
    with naming(path):
        check_size(len(part), *reader.preparation.shape)

    def prepare(index: int) -> np.ndarray | None:
        try:
            return reader.prepare(part[index], part.title(index))
        except Blank:
            return None

    n_jobs = 1 if isinstance(part.pictures, np.ndarray) else -1
    images = [image for image in thread_map(prepare, range(len(part)), n_jobs, "pictures") if image is not None]
    if not images:
        raise ValueError(f"Every picture in {path} is blank.")
    blank = f" {len(part) - len(images)} blank ones were left out." if len(images) < len(part) else ""
    return np.array(images), f"{len(images)} unlabelled images.{blank}"


def read_clips(path: Path, reader: Reader) -> tuple[list[np.ndarray], str]:
    """The clips in a folder or a file, with each frame prepared by `reader`; and a note on what was found."""
    if not path.exists():
        raise FileNotFoundError(f"There is no folder or file {path}.")
    notes: list[str] = []
    blank: list[Path] = []

    def read(files: list[Path]) -> np.ndarray:
        frames = []
        for file in files:
            for pixels in read_frames(file):
                try:
                    frames.append(reader.prepare(pixels, str(file)))
                except Blank:
                    blank.append(file)
        return np.array(frames)

    found = find_clips(names.files_under(path) if path.is_dir() else [path], notes)
    clips = [clip for clip in thread_map(read, found, -1, "clips") if len(clip)]
    if not clips:
        cause = "every frame is blank" if blank else "give numbered frames, animated GIFs or multi-page TIFFs"
        raise ValueError(f"{path} has no clips: {cause}.")
    if blank:
        notes.append(f"{len(blank)} blank frames were left out, of {listed(sorted(set(blank)))}.")
    return clips, " ".join([f"{len(clips)} clips of {sum(map(len, clips))} frames in all.", *notes])
