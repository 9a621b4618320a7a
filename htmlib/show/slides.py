"""A widget for the book, where no Python runs: a small grid of its states, drawn beforehand by its own code."""

import base64
import io
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ipywidgets as ipw
import numpy as np
from PIL import Image

SLIDES = "application/vnd.htmlib.slides+json"  # an output of this type, which Jupyter passes over
WANTED = "HTMLIB_SLIDES"  # set in the environment while notebooks run for a book
MOST_SLIDES, MOST_STOPS = 54, 12
NO_SLIDES: dict[str, Any] = {"slides": []}


def _settings(control: Any) -> list[tuple[str, Any]]:
    """Each value that a control can take, with its label."""
    if hasattr(control, "options"):
        options = control.options.items() if isinstance(control.options, Mapping) else control.options
        pairs = [option if isinstance(option, tuple) else (option, option) for option in options]
        return [(str(label), value) for label, value in pairs]
    if hasattr(control, "step"):
        below, above = (int(abs(end - control.value) / control.step + 1e-9) for end in (control.min, control.max))
        values = [control.value + steps * control.step for steps in range(-below, above + 1)]
        return [(f"{round(value, 2 if abs(value) < 10 else 0):g}", value) for value in values]
    return [("no", False), ("yes", True)] if isinstance(control.value, bool) else [(str(control.value), control.value)]


def share_out(sizes: Sequence[int]) -> list[int]:
    """How many of their settings some controls keep, so that the grid stays small.

    >>> share_out([4, 300]), share_out([10, 37, 17, 10])
    ([4, 12], [3, 3, 3, 2])
    """
    counts = [1] * len(sizes)
    for _, index in itertools.product(range(MOST_STOPS - 1), range(len(sizes))):
        if counts[index] < sizes[index] and math.prod(counts) // counts[index] * (counts[index] + 1) <= MOST_SLIDES:
            counts[index] += 1
    return counts


def _stops(control: Any, count: int) -> list[tuple[str, Any]]:
    """Evenly spaced settings around the present one: over half of a slider's range, or all of a list."""
    settings = _settings(control)
    now = [value for _, value in settings].index(control.value)
    stride = max(len(settings) // (2 * count if hasattr(control, "step") else count), 1)
    stride = 1 if control.value == "all" else stride  # such a list has its best settings first
    nearest = sorted(range(now % stride, len(settings), stride), key=lambda index: abs(index - now))
    return [settings[index] for index in sorted(nearest[:count])]


def slides(controls: Mapping[str, ipw.Widget], paint: Callable[..., tuple[np.ndarray, str]]) -> dict[str, Any]:
    """What the book needs to show a widget. `paint` takes a value of each control, and gives pixels and a caption."""
    counts = share_out([len(_settings(control)) for control in controls.values()])
    stops = [_stops(control, count) for control, count in zip(controls.values(), counts, strict=True)]
    drawn, width = [], 0
    for state in itertools.product(*stops):
        try:
            pixels, caption = paint(**{name: value for name, (_, value) in zip(controls, state, strict=True)})
        except ValueError as error:
            drawn.append({"picture": "", "caption": str(error)})
            continue
        width, packed = pixels.shape[1], io.BytesIO()
        Image.fromarray(pixels).save(packed, "webp", lossless=True, quality=0, method=1)
        drawn.append({"picture": base64.b64encode(packed.getvalue()).decode(), "caption": caption})
    described = [
        {
            "label": control.description,
            "stops": [label for label, _ in own],
            "start": [value for _, value in own].index(control.value),
            "is_list": not isinstance(control, ipw.IntSlider | ipw.FloatSlider | ipw.SelectionSlider),
        }
        for control, own in zip(controls.values(), stops, strict=True)
    ]
    return {"controls": described, "slides": drawn, "width": width}
