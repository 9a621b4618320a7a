"""Draw or upload a character, see what the model makes of it, and put it right."""

import base64
import io
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as ipw
import numpy as np
import traitlets
from matplotlib.figure import Figure

from htmlib.data.pictures import Reader
from htmlib.model.hierarchical import HierarchicalHTM
from htmlib.show.live import Live, View, choice
from htmlib.show.plots import draw_bars
from htmlib.show.style import draw_tiles, panels, redraw


class Pad(anywidget.AnyWidget):
    """A canvas whose `drawing` is a PNG in base 64; setting it to nothing wipes the canvas."""

    _esm = Path(__file__).with_name("pad.js").read_text(encoding="utf-8")
    drawing = traitlets.Unicode().tag(sync=True)


def reading(model: HierarchicalHTM, image: np.ndarray, row: np.ndarray | None = None) -> Figure:
    """The image that the model saw, and its belief in each class."""
    left, right = panels(1, 2, (6, 2.5), width_ratios=[1, 1.6])[1] if row is None else map(redraw, row)
    draw_tiles(left, image[None], 1, "What the model saw")
    draw_bars(right, model.classes_, model.predict_proba(image[None])[0] * image.any(), "belief")
    right.set(ylim=(0, 1))
    return left.figure


class Playground(View):
    """A drawing pad and an upload button for a model fitted on uint8 images. Corrections change that model."""

    def __init__(self, model: HierarchicalHTM) -> None:
        self.model, self.image = model, np.zeros(model.image_shape_, np.uint8)
        self.reader = Reader(like=model.examples_)
        self.row = panels(1, 2, (6, 2.5), width_ratios=[1, 1.6])[1]
        self.pad, self.upload = Pad(), ipw.FileUpload(accept="image/*", description="Upload")
        self.clear = ipw.Button(description="Clear", icon="eraser")
        self.teach = ipw.Button(description="Learn it", icon="check")
        self.label, self.view = choice("It is really", model.classes_.tolist()), Live(self._draw)
        self.pad.observe(self._drawn, "drawing")
        self.upload.observe(self._uploaded, "value")
        self.clear.on_click(self._wipe)
        self.teach.on_click(self._learn)
        super().__init__([ipw.HBox([self.pad, self.view]), ipw.HBox([self.clear, self.upload, self.label, self.teach])])

    def _draw(self) -> tuple[Figure, str]:
        self.teach.disabled = not self.image.any()
        figure = reading(self.model, self.image, self.row)
        if self.teach.disabled:
            return figure, "Draw one character, or upload a picture of one."
        return figure, f"I read {self.model.predict(self.image[None])[0]}"

    def read(self, picture: bytes, name: str) -> None:
        """Show the model a picture file's content."""
        file: Any = io.BytesIO(picture)
        file.name = name
        try:
            self.image = self.reader(file)
        except ValueError as error:
            self._wipe()
            return self.view.say(str(error))
        self.view.refresh()

    def _drawn(self, change: Any) -> None:
        if change.new:
            self.read(base64.b64decode(change.new), "The drawing")

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            self.pad.drawing = ""
            self.read(bytes(file["content"]), file["name"])

    def _wipe(self, _: Any = None) -> None:
        self.pad.drawing, self.image = "", np.zeros_like(self.image)
        self.view.refresh()

    def _learn(self, _: Any) -> None:
        self.view.say("Learning…")
        self.model.correct(self.image, self.label.value)
        self.view.refresh()
