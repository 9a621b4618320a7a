"""What a visitor has taught the playground, step by step, and the file that keeps it.

Format 2 holds each picture as it came, so that it still serves a model that prepares pictures in another way.
Format 1 has no version, and holds the images as the model saw them.
"""

import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from htmlib.runtime.writing import atomic_write

VERSION = 2


@dataclass(frozen=True, eq=False)
class Step:
    """A picture and its label. The picture is a file's content, or an image that is prepared already."""

    picture: bytes | np.ndarray
    label: str


FORGET_ALL = Step(b"", "")


@dataclass(frozen=True)
class History:
    """The steps that were `done` and `undone`, in order, for a model that began with these `classes`."""

    classes: frozenset[str]
    done: tuple[Step, ...] = ()
    undone: tuple[Step, ...] = ()

    @property
    def corrections(self) -> tuple[Step, ...]:
        """The steps since all were last forgotten."""
        starts = [place + 1 for place, step in enumerate(self.done) if step is FORGET_ALL]
        return self.done[max(starts, default=0) :]

    def after(self, step: Step) -> Self:
        return replace(self, done=(*self.done, step), undone=())

    def undo(self) -> Self:
        return replace(self, done=self.done[:-1], undone=self.done[-1:] + self.undone)

    def redo(self) -> Self:
        return replace(self, done=self.done + self.undone[:1], undone=self.undone[1:])


def write_history(history: History, path: Path) -> None:
    """Write format 2, in which a file's content is an array of one dimension and "Forget all" an empty one."""
    steps = history.done + history.undone
    arrays: dict[str, Any] = {
        "version": VERSION,
        "classes": np.array(sorted(history.classes), str),
        "labels": np.array([step.label for step in steps], str),
        "n_done": len(history.done),
    }
    for place, step in enumerate(steps):
        is_content = isinstance(step.picture, bytes)
        arrays[f"picture_{place}"] = np.frombuffer(step.picture, np.uint8) if is_content else step.picture
    with atomic_write(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def _step(picture: np.ndarray, label: str) -> Step:
    if not picture.size:
        return FORGET_ALL
    return Step(picture.tobytes() if picture.ndim == 1 else picture, label)


def _format_1(arrays: dict[str, np.ndarray]) -> History:
    """The earliest files name no classes, and their labels were all among the model's."""
    classes = arrays.get("classes", arrays["labels"]).tolist()
    steps = map(Step, arrays["images"], arrays["labels"].tolist(), strict=True)
    return History(frozenset(classes), tuple(steps))


def _format_2(arrays: dict[str, np.ndarray]) -> History:
    steps = tuple(_step(arrays[f"picture_{place}"], label) for place, label in enumerate(arrays["labels"].tolist()))
    n_done = int(arrays["n_done"])
    return History(frozenset(arrays["classes"].tolist()), steps[:n_done], steps[n_done:])


def read_history(path: Path) -> History:
    """Read a file of either format."""
    try:
        with np.load(path) as file:
            arrays = dict(file)
        version = int(arrays.get("version", 1))
        if version <= VERSION:
            return _format_1(arrays) if version == 1 else _format_2(arrays)
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError) as error:
        raise ValueError(f"{path} is no file of corrections; move it away.") from error
    raise ValueError(f"{path} has format {version}, from a later htmlib; this one reads up to format {VERSION}.")
