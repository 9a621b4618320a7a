"""The frame of every widget: controls above a picture that is redrawn when one of them is let go."""

import html
import io
import os
from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as ipw
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from htmlib.show.slides import NO_SLIDES, SLIDES, WANTED, slides

_LOOK: dict[str, Any] = {"style": {"description_width": "initial"}}


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> ipw.Widget:
    """A slider that reports on release."""
    kind = ipw.IntSlider if isinstance(step, int) else ipw.FloatSlider
    return kind(value=value, min=low, max=high, step=step, description=label, continuous_update=False, **_LOOK)


def stops(label: str, options: Sequence, value: Any) -> ipw.Widget:
    """A slider over a few values."""
    return ipw.SelectionSlider(options=options, value=value, description=label, continuous_update=False, **_LOOK)


def choice(label: str, options: Sequence) -> ipw.Widget:
    """A drop-down list."""
    return ipw.Dropdown(options=options, description=label, **_LOOK)


def _snapshot(figure: Figure) -> np.ndarray:
    """Laying a figure out costs more than drawing it, so that is done for its first picture only."""
    canvas = figure.canvas if isinstance(figure.canvas, FigureCanvasAgg) else FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine("none")
    return np.asarray(canvas.buffer_rgba())[..., :3]


class View(ipw.VBox):
    """A widget that says what it is, where it cannot be shown."""

    def __repr__(self) -> str:
        return "(An interactive view appears here when the notebook runs in JupyterLab.)"

    def slides(self) -> dict[str, Any]:
        """What the book shows in this widget's place. With no slides, it says how to open the notebook."""
        return NO_SLIDES

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | {SLIDES: self.slides()} if os.environ.get(WANTED) else bundle


class Live(View):
    """Calls `draw` with the values of `controls`. It gives a figure, or a figure and a caption."""

    def __init__(self, draw: Callable, extras: Sequence[ipw.Widget] = (), **controls: ipw.Widget) -> None:
        self.draw, self.controls = draw, controls
        self.picture, self.caption = ipw.Image(format="png"), ipw.HTML()
        self.picture.layout = ipw.Layout(max_width="100%", object_fit="contain", object_position="left")
        bar = ipw.HBox([*controls.values(), *extras], layout=ipw.Layout(flex_flow="row wrap"))
        super().__init__([bar, self.picture, self.caption])
        for control in controls.values():
            control.observe(self.refresh, "value")
        self.refresh()

    def say(self, text: str) -> None:
        """Show plain text under the picture."""
        self.caption.value = f'<pre style="white-space:pre-wrap;word-break:break-word">{html.escape(text)}</pre>'

    def _paint(self, **values: Any) -> tuple[np.ndarray, str]:
        drawn = self.draw(**values)
        figure, caption = drawn if isinstance(drawn, tuple) else (drawn, "")
        return _snapshot(figure), caption

    def refresh(self, _: Any = None) -> None:
        """Draw again with the controls' present values."""
        self.say("Working…")
        try:
            pixels, caption = self._paint(**{name: control.value for name, control in self.controls.items()})
        except ValueError as error:  # a callback's exception would only reach the log
            return self.say(str(error))
        Image.fromarray(pixels).save(packed := io.BytesIO(), "png", compress_level=1)
        self.picture.width, self.picture.value = pixels.shape[1], packed.getvalue()
        self.say(caption)

    def slides(self) -> dict[str, Any]:
        """A grid of states. A subclass has none, since it keeps a state that its controls do not describe."""
        return slides(self.controls, self._paint) if type(self) is Live and self.controls else NO_SLIDES
