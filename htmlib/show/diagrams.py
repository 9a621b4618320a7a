"""Diagrams of boxes and arrows: a node's stages, and the messages of a hierarchy."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from htmlib.show.live import Live, slider
from htmlib.show.style import BLUE, GREEN, GREY, panels, redraw

Point = tuple[float, float]
PURPLE = "#882255"
LEVELS = ["level 1: 16 positions", "level 2: 4 positions", "top node"]


def _canvas(width: float, height: float) -> tuple[Figure, Axes]:
    """Bare axes whose unit is about an inch."""
    figure, axes = panels(size=(width, height))
    axes.set(xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    return figure, axes


def _box(axes: Axes, centre: Point, size: Point, text: str, colour: str = GREY) -> None:
    corner = centre[0] - size[0] / 2, centre[1] - size[1] / 2
    axes.add_patch(FancyBboxPatch(corner, *size, boxstyle="round,pad=0.03", fc=(colour, 0.08), ec=colour))
    axes.text(*centre, text, ha="center", va="center")


def _arrow(axes: Axes, start: Point, stop: Point, colour: str = GREY) -> None:
    axes.annotate("", stop, start, arrowprops={"arrowstyle": "-|>", "color": colour, "linewidth": 1.6})


def node_stages() -> Figure:
    """What a node does while it learns, and then with a new patch."""
    figure, axes = _canvas(9, 2.9)
    learning = ["a movie\nof patches", "1. store\ncoincidences", "2. count\ntransitions", "3. form\ntemporal groups"]
    inferring = ["a new\npatch", "belief in each\ncoincidence", "", "belief in each\ngroup"]
    places = [1.9, 3.9, 5.9, 7.9]
    for height, name, texts, colour in [(2.3, "Learning", learning, BLUE), (0.6, "4. Inferring", inferring, GREEN)]:
        axes.text(0, height, name, va="center", weight="bold", color=colour)
        used = [(place, text) for place, text in zip(places, texts, strict=True) if text]
        for place, text in used:
            _box(axes, (place, height), (1.4, 0.75), text, colour)
        for (start, _), (stop, _) in zip(used, used[1:], strict=False):
            _arrow(axes, (start + 0.75, height), (stop - 0.75, height), colour)
    for place, text in [(places[1], "compared with"), (places[3], "pooled by")]:
        _arrow(axes, (place, 1.88), (place, 1.02))
        axes.text(place - 0.1, 1.45, text, ha="right", va="center", color=GREY)
    return figure


def _ladder(summit: str, down: Sequence[str], colour: str, notes: Sequence[str]) -> Figure:
    """The levels one above another. Beside each gap: what goes up on the left, and what comes down on the right."""
    figure, axes = _canvas(9, 5.2)
    up = ["patches of 4×4 pixels", "λ: the fit of each group", "λ: the fit of each group", "λ: the fit of each class"]
    for step, text in enumerate(["image", *LEVELS, summit]):
        _box(axes, (3.7, 0.35 + 1.12 * step), (2.6, 0.45), text)
    for step, (rising, falling) in enumerate(zip(up, ["", *down], strict=True)):
        low, high = 0.62 + 1.12 * step, 1.2 + 1.12 * step
        _arrow(axes, (3, low), (3, high), BLUE)
        axes.text(2.85, (low + high) / 2, rising, ha="right", va="center", color=BLUE)
        if falling:
            _arrow(axes, (4.4, high), (4.4, low), colour)
            axes.text(4.55, (low + high) / 2, falling, va="center", color=colour)
    for step, note in enumerate(notes, 1):
        _arrow(axes, (5.05, 0.35 + 1.12 * step), (6, 0.35 + 1.12 * step))
        axes.text(6.1, 0.35 + 1.12 * step, note, va="center")
    return figure


def messages() -> Figure:
    """Belief propagation: evidence goes up, and expectation comes down."""
    down = ["m: the groups that the rest expects"] * 2 + ["m: the priors, or one class to imagine"]
    return _ladder("posterior of each class", down, GREEN, ["belief B = y · (table m)"] * 3)


def error_path() -> Figure:
    """HSR: the same two passes, with the error in the place of the expectation."""
    down = ["m: which groups should have fitted better"] * 2 + ["Q: which classes should have fitted better"]
    return _ladder("posterior against the label", down, PURPLE, ["table += rate · y · m"] * 3)


def _values(axes: Axes, middle: tuple[float, float], name: str, values: np.ndarray, colour: str) -> None:
    """A named row of boxes, each as dark as its value is large."""
    x, y = middle
    axes.text(x, y + 0.3, name, ha="center", color=colour, size=9)
    for place, value in enumerate(values):
        box = {"facecolor": to_rgba(colour, 0.55 * min(value, 1)), "edgecolor": colour, "boxstyle": "square"}
        axes.text(x + 0.72 * (place - (len(values) - 1) / 2), y, f"{value:.2f}", ha="center", va="center", bbox=box)


def flow(coincidences: np.ndarray, table: np.ndarray) -> Live:
    """Real messages through a node with two children, as a blot moves under them. A child's group 0 is "ink"."""
    figure, axes = panels(size=(8.5, 4.2))
    pixels = np.arange(8)

    def draw(place: int, expected: float) -> Figure:
        redraw(axes).set(xlim=(-5, 5), ylim=(-0.5, 3.6))
        axes.set_axis_off()
        blot = np.exp(-(((pixels + 0.5 - place) / 1.6) ** 2))
        inks = 0.05 + 0.9 * blot.reshape(2, 4).max(1)
        sent, message = np.c_[inks, 1 - inks], np.array([expected, 1 - expected])
        activations = sent[0, coincidences[:, 0]] * sent[1, coincidences[:, 1]]
        beliefs = activations * (table @ message)
        _values(axes, (-1.7, 3), "λ, up to the parent", activations @ table, BLUE)
        _values(axes, (1.7, 3), "m, down from the parent", message, GREEN)
        _values(axes, (-1.7, 2), "activations y", activations, BLUE)
        _values(axes, (1.7, 2), "beliefs B", beliefs, GREEN)
        for child, (side, x) in enumerate({"left": -2.6, "right": 2.6}.items()):
            told = np.bincount(coincidences[:, child], beliefs, minlength=2) / sent[child]
            _values(axes, (x - 1, 1), f"λ of the {side} child", sent[child], BLUE)
            _values(axes, (x + 1, 1), "m, down to it", told, GREEN)
            _values(axes, (x, 0), "the pixels that it sees", blot.reshape(2, 4)[child], GREY)
        return figure

    return Live(draw, place=slider("blot", 3, 0, 8), expected=slider("the parent expects group 0", 0.9, 0.1, 0.9, 0.2))
