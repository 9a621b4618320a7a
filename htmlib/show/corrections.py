"""The playground's corrections: kept in a file, learned again after a restart, and undone one by one."""

import os
import zipfile
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.runtime.threads import progress
from htmlib.runtime.writing import atomic_write

Lesson = tuple[np.ndarray, str]
# What each model was taught, so that running the playground's cell again teaches nothing twice.
_TAUGHT: WeakKeyDictionary = WeakKeyDictionary()


def _same(these: list[Lesson], those: list[Lesson]) -> int:
    """How many lessons two lists share at their start."""
    differ = [not np.array_equal(a[0], b[0]) or a[1] != b[1] for a, b in zip(these, those, strict=False)]
    return [*differ, True].index(True)


class Corrections:
    """The corrected images and their labels, with the model's state before the first and after each."""

    def __init__(self, model: HierarchicalHTM, path: str | os.PathLike | None) -> None:
        self.model, self.path = model, Path(path) if path else None
        self.cleared: list[Lesson] = []
        if model not in _TAUGHT or _TAUGHT[model][1][-1]["network_"] is not model.network_:
            _TAUGHT[model] = [], [dict(vars(model))]  # `correct` replaces arrays and never edits them
        self.lessons, self.states = _TAUGHT[model]
        self.first_classes = self.states[0]["classes_"].astype(str)
        self._teach(self._read())

    def __len__(self) -> int:
        return len(self.lessons)

    def _read(self) -> list[Lesson]:
        """The file has the last word, since another kernel may have added to it."""
        if not self.path or not self.path.exists():
            return list(self.lessons)
        try:
            with np.load(self.path) as kept:
                lessons = list(zip(kept["images"], kept["labels"].tolist(), strict=True))
                first = kept.get("classes", np.r_[self.first_classes, kept["labels"]])  # older files name no classes
        except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
            raise ValueError(f"{self.path} is no file of corrections; move it away.") from error
        if set(first) != set(self.first_classes) or any(image.shape != self.model.image_shape_ for image, _ in lessons):
            raise ValueError(f"{self.path} holds corrections for another model; keep this one's in another file.")
        return lessons

    def _teach(self, lessons: list[Lesson]) -> None:
        """Go back to the last state that these lessons share with the present ones, and learn the rest."""
        shared = _same(self.lessons, lessons)
        del self.lessons[shared:], self.states[shared + 1 :]
        self.model.__dict__.update({name: value for name, value in self.states[-1].items() if name.endswith("_")})
        for image, label in progress(lessons[shared:], "corrections"):
            known = {str(name): name for name in self.model.classes_}
            self.model.correct(image, known.get(label, label))
            self.lessons.append((image, label))
            self.states.append(dict(vars(self.model)))

    def _keep(self, lessons: list[Lesson]) -> None:
        """Learn first, so that the file never holds a lesson that the model refuses."""
        before = list(self.lessons)
        try:
            self._teach(lessons)
            if self.path:
                images, labels = [image for image, _ in lessons], [label for _, label in lessons]
                with atomic_write(self.path) as draft, draft.open("wb") as file:
                    np.savez(file, images=images, labels=np.array(labels, str), classes=self.first_classes)
        except (OSError, ValueError):
            self._teach(before)
            raise

    def add(self, image: np.ndarray, label: Any) -> None:
        self._keep([*self._read(), (image, str(label))])
        self.cleared = []

    def undo(self) -> None:
        """Take back the last correction, or bring back those that were just cleared."""
        self._keep(self.cleared or self._read()[:-1])
        self.cleared = []

    def clear(self) -> None:
        lessons = self._read()
        self._keep([])
        self.cleared = lessons
