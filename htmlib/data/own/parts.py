"""A part of a user's data set, such as its training set, as its files hold it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from htmlib.data.formats import MAX_IMAGES
from htmlib.data.pictures import count_frames, read_frames, read_pixels
from htmlib.imaging import resize

HELD_PIXELS = 2**28  # of one file's pages, which are shrunk to stay within it


@dataclass(frozen=True)
class Page:
    """One of several pictures in a file. It is held in memory, since a file gives its pages only in order."""

    title: str
    pixels: np.ndarray


def _pictures_in(path: Path) -> list[Path] | list[Page]:
    count = 1
    with suppress(ValueError, OSError):  # a damaged file is named when its turn comes
        count = count_frames(path)
    if count > MAX_IMAGES:
        raise ValueError(f"{path} has {count} pages, above the limit of {MAX_IMAGES}.")

    def held(pixels: np.ndarray) -> np.ndarray:
        scale = (HELD_PIXELS / (count * pixels.size)) ** 0.5
        shape = tuple(max(round(scale * side), 1) for side in pixels.shape[:2])
        return pixels if scale >= 1 else resize(pixels, shape).astype(pixels.dtype)

    if count == 1:
        return [path]
    return [Page(f"{path}:{number}", held(pixels)) for number, pixels in enumerate(read_frames(path), 1)]


@dataclass
class Part:
    """Pictures, as one array or one by one, and their labels as text if they have any."""

    pictures: np.ndarray | Sequence[Path | Page]
    labels: np.ndarray | None
    name: str = ""

    @classmethod
    def of_files(cls, paths: Sequence[Path], labels: Sequence[str] | None = None, name: str = "") -> Self:
        """Every page or frame of a file is a picture, with that file's label."""
        each = [_pictures_in(path) for path in paths]
        repeated = None if labels is None else np.repeat(labels, [len(pictures) for pictures in each])
        return cls([picture for pictures in each for picture in pictures], repeated, name)

    def __len__(self) -> int:
        return len(self.pictures)

    def source(self, index: int) -> Path | np.ndarray:
        """A picture's file, or its pixels if it has no file to itself."""
        picture = self.pictures[index]
        return picture.pixels if isinstance(picture, Page) else picture

    def __getitem__(self, index: int) -> np.ndarray:
        source = self.source(index)
        return read_pixels(source) if isinstance(source, Path) else source

    def title(self, index: int) -> str:
        """What to call a picture in a message."""
        picture = self.pictures[index]
        if isinstance(picture, Path):
            return str(picture)
        return picture.title if isinstance(picture, Page) else f"{self.name}:{index + 1}"
