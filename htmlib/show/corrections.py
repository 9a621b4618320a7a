"""The playground's corrections: kept in a file, learned again after a restart, and undone one by one."""

import copy
import io
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from filelock import FileLock

from htmlib.data.dataset import Dataset, short_digest
from htmlib.data.pictures import Reader
from htmlib.imaging import resize
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.runtime.threads import progress
from htmlib.runtime.writing import check_writable
from htmlib.show.history import FORGET_ALL, History, Step, read_history, write_history


@dataclass(frozen=True)
class Lesson:
    """An image as the model sees it, and its label."""

    image: np.ndarray = field(compare=False)
    pixels: bytes
    label: str


def _fitted(model: HierarchicalHTM) -> dict[str, Any]:
    """A model's state. No copy is needed, since `correct` replaces arrays and never edits them."""
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


class Schooling:
    """The lessons that a model has had, with its state before the first and after each."""

    def __init__(self, model: HierarchicalHTM) -> None:
        self.lessons: list[Lesson] = []
        self.states = [_fitted(model)]
        self.untaught = copy.copy(model)

    def lead_to(self, lessons: list[Lesson], model: HierarchicalHTM) -> None:
        """Go back to the last state that these lessons share with the present ones, and learn the rest."""
        while self.lessons != lessons[: len(self.lessons)]:
            self.lessons.pop()
            self.states.pop()
        for name in _fitted(model):
            delattr(model, name)
        model.__dict__.update(self.states[-1])
        for lesson in progress(lessons[len(self.lessons) :], "corrections"):
            known = {str(name): name for name in model.classes_}
            model.correct(lesson.image, known.get(lesson.label, lesson.label))
            self.lessons.append(lesson)
            self.states.append(_fitted(model))


# So that running the playground's cell again teaches nothing twice.
_SCHOOLING: WeakKeyDictionary[HierarchicalHTM, Schooling] = WeakKeyDictionary()


class Corrections:
    """Holds a model to a history of corrections, which the file at `path` keeps if there is one."""

    def __init__(self, model: HierarchicalHTM, path: str | os.PathLike | None) -> None:
        self.model, self.reader = model, Reader(like=model)
        self.path = Path(path) if path else None
        self.prepared: dict[bytes, np.ndarray] = {}
        if model not in _SCHOOLING or _SCHOOLING[model].states[-1]["network_"] is not model.network_:
            _SCHOOLING[model] = Schooling(model)
        self.schooling = _SCHOOLING[model]
        self.classes = frozenset(map(str, self.schooling.states[0]["classes_"]))
        self.history = History(self.classes, tuple(Step(lesson.image, lesson.label) for lesson in self.lessons))
        self._follow(self._latest())

    @property
    def lessons(self) -> list[Lesson]:
        return self.schooling.lessons

    def __len__(self) -> int:
        return len(self.lessons)

    def image_of(self, picture: bytes | np.ndarray, name: str = "A kept picture") -> np.ndarray:
        """A picture file's content as the model sees it. An image that was prepared already only changes its size."""
        if isinstance(picture, np.ndarray):
            fits = picture.shape == self.model.image_shape_
            return picture if fits else resize(picture, self.model.image_shape_)
        if picture not in self.prepared:
            file: Any = io.BytesIO(picture)
            file.name = name
            self.prepared[picture] = self.reader(file)
        return self.prepared[picture]

    def _lessons_of(self, history: History) -> list[Lesson]:
        """An image that was corrected twice has its later label."""
        lessons: dict[bytes, Lesson] = {}
        for step in history.corrections:
            try:
                image = self.image_of(step.picture)
            except ValueError as error:  # a model that prepares pictures in another way may find this one blank
                print(f"{error} It stays in the file, and is not learned.")
                continue
            pixels = image.astype(float).tobytes()
            lessons[pixels] = Lesson(image, pixels, step.label)
        return list(lessons.values())

    def _latest(self) -> History:
        """The file has the last word, since another kernel may have added to it."""
        if not self.path or not self.path.exists():
            return self.history
        history = read_history(self.path)
        if history.classes and history.classes.isdisjoint(self.classes):
            raise ValueError(f"{self.path} holds corrections for another model; keep this one's in another file.")
        return replace(history, classes=self.classes)

    def _follow(self, history: History) -> None:
        self.schooling.lead_to(self._lessons_of(history), self.model)
        self.history = history

    def _lock(self) -> AbstractContextManager:
        if not self.path:
            return nullcontext()
        check_writable(self.path.parent)
        return FileLock(self.path.with_name(f".{self.path.name}.lock"))

    def _change(self, change: Callable[[History], History]) -> None:
        """Learn first, so that the file never holds a step that the model refuses."""
        with self._lock():
            before = self._latest()
            try:
                self._follow(change(before))
                if self.path:
                    write_history(self.history, self.path)
            except OSError, ValueError:
                self._follow(before)
                raise

    def _take(self, step: Step) -> None:
        """A step that changes nothing, such as the second of a double click, stays out of the history."""

        def change(history: History) -> History:
            longer = history.after(step)
            return history if self._lessons_of(longer) == self._lessons_of(history) else longer

        self._change(change)

    def add(self, picture: bytes | np.ndarray, label: Any) -> None:
        self._take(Step(picture, str(label)))

    def clear(self) -> None:
        self._take(FORGET_ALL)

    def undo(self) -> None:
        """Take back the last correction, or bring back those that were forgotten."""
        self._change(History.undo)

    def redo(self) -> None:
        self._change(History.redo)


def _histories_for(classes: frozenset[str], runs: Path, name: str) -> list[History]:
    """The files under `runs` whose paths end in this pattern and whose classes are among these, the oldest first."""
    found = [*runs.glob("corrections*.npz"), *runs.glob("*/corrections*.npz")]
    paths = [path for path in found if re.search(rf"/({name})\.npz$", path.as_posix())]
    histories = []
    for path in sorted(paths, key=os.path.getmtime):
        with suppress(ValueError):  # a damaged file of some other folder must not stop this one
            histories.append(read_history(path))
    return [history for history in histories if history.classes <= classes]


def corrections_file(data: Dataset, folder: str | os.PathLike, out: str | os.PathLike = "") -> Path:
    """The file in `out` or `runs` for corrections to a model of this `folder`, whichever pictures it holds by now.

    A new file starts from that of a folder with the same name and classes, since folders get moved. Failing that it
    gathers the files of format 1 for these classes, whose paths held a digest that changed with every picture.
    """
    runs = Path(out or "runs").expanduser().absolute()
    place = Path(folder).expanduser().resolve() if folder else ""
    classes = frozenset(map(str, data.classes))
    for tenant in count():  # pictures of quite other classes may have had this place before
        path = runs / f"corrections-{data.name}-{short_digest(f'{place} {tenant}')}.npz"
        if not path.exists():
            break
        if read_history(path).classes & classes:
            return path
    name, digest = re.escape(data.name), "[0-9a-f]+"
    if moved := _histories_for(classes, runs, f"corrections-{name}-{digest}"):
        write_history(moved[-1], path)
    elif earlier := _histories_for(classes, runs, f"corrections-{digest}|{name}(-{digest})?/corrections"):
        steps = tuple(step for history in earlier for step in history.done)
        write_history(History(classes, steps), path)
    return path
