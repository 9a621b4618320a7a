"""Draw or upload a character, see what the model makes of it, and put it right."""

import base64
import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as ipw
import numpy as np
import traitlets
from matplotlib.figure import Figure

from htmlib.data.pictures import Reader
from htmlib.imaging import rescale
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.show.corrections import Corrections
from htmlib.show.live import Live, View, choice
from htmlib.show.plots import draw_bars
from htmlib.show.style import draw_tiles, panels, redraw


class Pad(anywidget.AnyWidget):
    """A canvas whose `drawing` is a PNG in base 64; setting it to nothing wipes the canvas."""

    _esm = Path(__file__).with_name("pad.js").read_text(encoding="utf-8")
    drawing = traitlets.Unicode().tag(sync=True)


def reading(model: HierarchicalHTM, image: np.ndarray | None, row: np.ndarray | None = None) -> Figure:
    """The image that the model saw, if any, and its belief in each class."""
    left, right = panels(1, 2, (6, 2.5), width_ratios=[1, 1.6])[1] if row is None else map(redraw, row)
    shown = np.zeros((1, *model.image_shape_)) if image is None else rescale(image[None], model.pixel_range_)
    beliefs = np.zeros(len(model.classes_)) if image is None else model.predict_proba(image[None])[0]
    draw_tiles(left, shown, 1, "What the model saw")
    draw_bars(right, model.classes_, beliefs, "belief")
    right.set(ylim=(0, 1))
    return left.figure


class Playground(View):
    """A drawing pad and an upload button for a fitted model. Corrections change that model.

    Given a file to `keep` them in, they outlast the kernel: the next playground with that file learns them again.
    """

    def __init__(self, model: HierarchicalHTM, keep: str | os.PathLike | None = None) -> None:
        self.model, self.reader, self.corrections = model, Reader(like=model), Corrections(model, keep)
        self.image, self.is_empty = np.zeros(model.image_shape_), True
        self.row = panels(1, 2, (6, 2.5), width_ratios=[1, 1.6])[1]
        self.pad, self.upload = Pad(), ipw.FileUpload(accept="image/*", description="Upload")
        self.clear = _button("Clear", "eraser", self._wipe)
        self.teach = _button("Learn it", "check", self._learn)
        self.undo = _button("Undo", "undo", lambda: self._change(self.corrections.undo))
        self.forget = _button("Forget all", "trash", lambda: self._change(self.corrections.clear))
        self.label = choice("It is really", model.classes_.tolist())
        self.label.value, self.count = None, ipw.Label()
        self.view = Live(self._draw)
        self.pad.observe(self._drawn, "drawing")
        self.upload.observe(self._uploaded, "value")
        self.label.observe(self._enable, "value")
        rows = (
            [self.pad, self.view],
            [self.clear, self.upload, self.label, self.teach],
            [self.undo, self.forget, self.count],
        )
        super().__init__([ipw.HBox(row, layout=ipw.Layout(flex_flow="row wrap")) for row in rows])

    def _enable(self, _: Any = None) -> None:
        self.teach.disabled = self.is_empty or self.label.value is None
        self.forget.disabled = not len(self.corrections)
        self.undo.disabled = not len(self.corrections) and not self.corrections.cleared
        self.count.value = f"Corrections kept: {len(self.corrections)}"

    def _draw(self) -> tuple[Figure, str]:
        self._enable()
        figure = reading(self.model, None if self.is_empty else self.image, self.row)
        if self.is_empty:
            return figure, "Draw one character, or upload a picture of one."
        return figure, f"I read {self.model.predict(self.image[None])[0]}"

    def _show(self, image: np.ndarray, is_empty: bool = False) -> None:
        """A label was chosen for one picture, and never passes to the next."""
        self.image, self.is_empty, self.label.value = image, is_empty, None
        self.view.refresh()

    def read(self, picture: bytes, name: str) -> None:
        """Show the model a picture file's content."""
        file: Any = io.BytesIO(picture)
        file.name = name
        try:
            self._show(self.reader(file))
        except ValueError as error:
            self._wipe()
            self.view.say(str(error))

    def _drawn(self, change: Any) -> None:
        if change.new:
            self.read(base64.b64decode(change.new), "The drawing")

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            self.pad.drawing = ""
            self.read(bytes(file["content"]), file["name"])

    def _wipe(self) -> None:
        self.pad.drawing = ""
        self._show(np.zeros_like(self.image), is_empty=True)

    def _learn(self) -> None:
        if not self.teach.disabled:
            self._change(lambda: self.corrections.add(self.image, self.label.value))

    def _change(self, action: Callable[[], None]) -> None:
        self.view.say("Learning…")
        try:
            action()
        except (OSError, ValueError) as error:  # a callback's exception would only reach the log
            return self.view.say(str(error))
        self._show(self.image, self.is_empty)


def _button(text: str, icon: str, action: Callable[[], None]) -> ipw.Button:
    button = ipw.Button(description=text, icon=icon)
    button.on_click(lambda _: action())
    return button
