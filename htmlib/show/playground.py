"""Draw or upload a character, see what the model makes of it, and put it right."""

import base64
import html
import io
import os
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as ipw
import numpy as np
import traitlets
from matplotlib import font_manager
from matplotlib.figure import Figure

from htmlib.data.dataset import Dataset
from htmlib.data.loading import load_dataset
from htmlib.data.messages import listed
from htmlib.finding.scenes import Found, as_text, find, with_boxes
from htmlib.imaging import rescale
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.sentinel import STRANGE
from htmlib.show.corrections import Corrections
from htmlib.show.live import Live, View, choice
from htmlib.show.plots import draw_bars
from htmlib.show.style import BLUE, GREY, draw_tiles, panels, redraw

LONGEST_NAME = 12  # characters of a class name in a figure
MOST_BARS = 10
SURELY = 0.5  # a belief
DOUBTFUL = 0.02  # the familiarity under which a picture may hold several characters


class Pad(anywidget.AnyWidget):
    """A canvas whose `drawing` is a PNG in base 64, or nothing once it is cleared.

    The browser reports in messages, since they keep their order among clicks while the kernel is busy, and changes of
    a trait do not. An upload's message has the file's name, and its content unless that could not be sent.
    """

    _esm = Path(__file__).with_name("pad.js").read_text()
    drawing = traitlets.Unicode().tag(sync=True)


def legible(classes: Iterable) -> list[str]:
    """Class names that fit in a figure. One that its font cannot write becomes its place in the list.

    >>> legible([7, "a very long name indeed", "猫"])
    ['7', 'a very…ndeed', 'class 3']
    """
    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    names = [name if len(name) <= LONGEST_NAME else f"{name[:6]}…{name[-5:]}" for name in map(str, classes)]
    return [
        name
        if names.count(name) == 1 and all(font.get_char_index(ord(letter)) for letter in name)
        else f"class {place}"
        for place, name in enumerate(names, 1)
    ]


def reading(model: HierarchicalHTM, image: np.ndarray) -> Figure:
    """The image that the model saw, and its belief in each class."""
    figure, (left, right) = panels(1, 2, (6, 2.5), width_ratios=[1, 1.6])
    draw_tiles(left, rescale(image[None], model.pixel_range_), 1, "What the model saw")
    draw_bars(right, legible(model.classes_), model.predict_proba(image[None])[0], "belief")
    right.set(ylim=(0, 1))
    return figure


def belief_bars(classes: np.ndarray, beliefs: np.ndarray) -> str:
    """The likeliest classes as bars in HTML, since a browser can write a name of any length and in any script."""
    rows = [
        f'<bdi style="overflow-wrap:anywhere;text-align:right">{html.escape(str(classes[index]))}</bdi>'
        f'<span style="width:{beliefs[index]:.0%};background:{GREY if rank else BLUE};height:1em"></span>'
        f"<span>{beliefs[index]:.0%}</span>"
        for rank, index in enumerate(np.argsort(-beliefs)[:MOST_BARS])
    ]
    grid = "display:grid;grid-template-columns:fit-content(50%) 1fr 3em;gap:4px 8px;align-items:center;line-height:1.4"
    return f'<div style="{grid}">{"".join(rows)}</div>'


def load_own(folder: str | os.PathLike) -> Dataset:
    """`load_dataset` for a folder that a visitor names, with plain words for what most often goes wrong."""
    path = Path(folder).expanduser()
    if not path.exists():
        start = "" if path.is_absolute() else f" A relative path starts from {Path.cwd()}; try the whole path."
        raise FileNotFoundError(f"There is no folder {folder}.{start}")
    own = load_dataset(path)
    if len(own.classes) < 2:
        raise ValueError(f"Only the class {own.classes[0]} has pictures, and it takes two. {own.note}")
    if untested := np.setdiff1d(own.classes, own.test.labels).tolist():
        print(f"No picture is left over to test {listed(list(map(str, untested)))}. Give each class five or more.")
    return own


class Playground(View):
    """A drawing pad and an upload button for a fitted model. Corrections change that model, and may add classes.

    Given a file to `keep` them in, they outlast the kernel: the next playground with that file learns them again.
    """

    def __init__(self, model: HierarchicalHTM, keep: str | os.PathLike | None = None) -> None:
        self.model, self.corrections = model, Corrections(model, keep)
        self.untaught = self.corrections.schooling.untaught  # judges strangers: a new sentinel would take seconds
        self.picture = b""  # the content of the file in view
        self.axes, self.pad = panels(size=(2.3, 2.4))[1], Pad()
        self.teach = _button("Learn it", "check", self._learn)
        self.undo = _button("Undo", "undo", lambda: self._change(self.corrections.undo))
        self.redo = _button("Redo", "repeat", lambda: self._change(self.corrections.redo))
        self.forget = _button("Forget all", "trash", lambda: self._change(self.corrections.clear))
        self.label, self.count = choice("It is really", []), ipw.Label()
        self.new_class = ipw.Text(description="or a new class", placeholder="its name")
        self.new_class.style.description_width = "initial"
        self.bars = ipw.HTML(layout=ipw.Layout(width="260px"))
        self.view = Live(self._draw)
        self.view.layout.width = "240px"
        self.pad.observe(self._drawn, "drawing")
        self.pad.on_msg(self._received)
        for control in self.label, self.new_class:
            control.layout.width = "240px"
            control.observe(self._named, "value")
        rows = (
            [self.pad, self.view, self.bars],
            [self.label, self.new_class, self.teach],
            [self.undo, self.redo, self.forget, self.count],
        )
        super().__init__([ipw.HBox(row, layout=ipw.Layout(flex_flow="row wrap")) for row in rows])

    @property
    def truth(self) -> Any:
        """What the visitor says the picture is: a typed name, or else the chosen class, or None."""
        return unicodedata.normalize("NFC", self.new_class.value.strip()) or self.label.value

    def _named(self, change: Any) -> None:
        """The list and the box each empty the other, so that only one name is ever in sight."""
        if change.owner is self.label and change.new is not None:
            self.new_class.value = ""
        elif change.owner is self.new_class and change.new:
            self.label.value = None
        self._enable()

    def _enable(self) -> None:
        self.teach.disabled = not self.picture or self.truth is None
        self.forget.disabled = not len(self.corrections)
        self.undo.disabled = not self.corrections.history.done
        self.redo.disabled = not self.corrections.history.undone
        self.count.value = f"Corrections kept: {len(self.corrections)}"

    def _draw(self) -> tuple[Figure, str]:
        model = self.model
        self.label.value = None  # chosen for one picture, whereas a typed name serves a few drawings
        self.label.options = model.classes_.tolist()
        self._enable()
        if not self.picture:
            draw_tiles(redraw(self.axes), np.zeros((1, *model.image_shape_)), 1, "What the model saw")
            self.bars.value = ""
            return self.axes.figure, "Draw one character or a number, or upload a picture."
        image = self.corrections.image_of(self.picture)[None]
        draw_tiles(redraw(self.axes), rescale(image, model.pixel_range_), 1, "What the model saw")
        beliefs = model.predict_proba(image)[0]
        self.bars.value = belief_bars(model.classes_, beliefs)
        familiarity = 1 if self._was_taught(image, beliefs) else self.untaught.familiarity(image)[0]
        if familiarity < DOUBTFUL and len(found := self._several()) > 1:
            redraw(self.axes).imshow(with_boxes(io.BytesIO(self.picture), found), interpolation="antialiased")
            self.axes.set(title="What the model found")
            self.bars.value = ""
            self.teach.disabled = True  # a correction is for one character
            return self.axes.figure, f"I read {' / '.join(as_text(found))}"
        if familiarity < STRANGE:
            return self.axes.figure, "I do not know this one. You can teach it to me."
        return self.axes.figure, f"I read {model.classes_[beliefs.argmax()]}"

    def _was_taught(self, image: np.ndarray, beliefs: np.ndarray) -> bool:
        """Whether this very image was corrected, or is surely of a class that the visitor added."""
        is_added = str(self.model.classes_[beliefs.argmax()]) not in self.corrections.classes
        is_corrected = any(np.array_equal(lesson.image, image[0]) for lesson in self.corrections.lessons)
        return is_corrected or (is_added and beliefs.max() >= SURELY)

    def _several(self) -> list[Found]:
        try:
            found = find(io.BytesIO(self.picture), self.untaught)
            return find(io.BytesIO(self.picture), self.model) if len(found) > 1 and self.corrections else found
        except ValueError:  # more marks than finding takes
            return []

    def _show(self, picture: bytes) -> None:
        self.picture = picture
        self.view.refresh()

    def read(self, picture: bytes, name: str) -> None:
        """Show the model a picture file's content."""
        try:
            self.corrections.image_of(picture, name)
        except ValueError as error:
            return self._refuse(str(error))
        self._show(picture)

    def _refuse(self, reason: str) -> None:
        self._show(b"")
        self.view.say(reason)

    def _drawn(self, change: Any) -> None:
        if change.new:
            self.read(base64.b64decode(change.new), "The drawing")

    def _received(self, _: Pad, message: dict, contents: list) -> None:
        self.pad.drawing = message["drawing"]
        if contents:
            self.read(bytes(contents[0]), message["name"])
        elif "name" in message:
            self._refuse(
                f"{message['name']} is too large to send, and the browser cannot shrink it. Try a JPEG or PNG."
            )
        elif not message["drawing"]:
            self._show(b"")

    def _learn(self) -> None:
        if not self.teach.disabled:
            self._change(lambda: self.corrections.add(self.picture, self.truth))

    def _change(self, action: Callable[[], None]) -> None:
        self.view.say("Learning…")
        try:
            action()
        except (OSError, ValueError) as error:  # a callback's exception would only reach the log
            return self.view.say(str(error))
        self.view.refresh()


def _button(text: str, icon: str, action: Callable[[], None]) -> ipw.Button:
    button = ipw.Button(description=text, icon=icon)
    button.on_click(lambda _: action())
    return button
