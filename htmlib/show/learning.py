"""Widgets for the second paper: beliefs at each level, and HSR step by step."""

import copy
from typing import Any

import ipywidgets as ipw
import numpy as np
from matplotlib.figure import Figure

from htmlib.data import sdigit
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.show import hierarchy
from htmlib.show.live import Live, choice, slider
from htmlib.show.plots import draw_bars
from htmlib.show.style import draw_tiles, panels, redraw
from htmlib.study import recipes

OPTIONS = {"tpg 50, spcg 97": recipes.SPARSE} | recipes.SPARSITY | recipes.PARTS
OPTIONS["no correction term"] = recipes.CORRECTION["without it"]
TUNED_SIZE = 620  # of the sets that the options' rates suit; smaller sets are noisier, and need smaller steps


def beliefs_figure(model: HierarchicalHTM, image: np.ndarray, row: np.ndarray | None = None) -> Figure:
    """An image, level 1's winners, the last level's messages and the posterior."""
    seen, winners, sent, classes = panels(1, 4, (9.5, 2.6))[1] if row is None else map(redraw, row)
    draw_tiles(seen, image[None], 1, "Image")
    patches = hierarchy.winning_patches(model.network_, image)
    draw_tiles(winners, patches, round(len(patches) ** 0.5), "Level 1: winners")
    messages = hierarchy.last_messages(model.network_, image)
    sent.imshow(messages, cmap="Blues", aspect="auto", vmin=0, vmax=1)
    sent.set(title=f"Level {len(model.network_.levels) - 1}: messages up", xlabel="group", ylabel="node")
    sent.set(xticks=[], yticks=[])
    draw_bars(classes, model.classes_, model.predict_proba(image[None])[0], "belief", "Top: posterior")
    classes.set(ylim=(0, 1), yticks=[0, 1])
    return seen.figure


def belief_explorer(model: HierarchicalHTM) -> Live:
    """Transform an SDIGIT digit and watch the beliefs at each level."""
    row = panels(1, 4, (9, 2.5))[1]

    def draw(digit: int, angle: int, scale: float, shift: int) -> Figure:
        image = sdigit.draw(np.array([digit]), np.array([angle]), np.full((1, 2), scale), np.array([shift + 0.5]))
        return beliefs_figure(model, image[0], row)

    controls = {"angle": slider("angle", 0, -90, 90, 5), "scale": slider("scale", 1, 0.5, 1.3, 0.05)}
    return Live(draw, digit=slider("digit", 3, 0, 9), **controls, shift=slider("shift", 0, -5, 4))


class Stepper(Live):
    """HSR on SDIGIT, an epoch at each click. Choosing other options starts a new curve."""

    def __init__(self, start: HierarchicalHTM, size: int = 310) -> None:
        self.start, self.size = start, size
        self.runs: dict[tuple[str, str], tuple[HierarchicalHTM, Any]] = {}
        self.figure, self.axes = panels(size=(8, 3.2))
        self.axes.set(xlabel="epochs learned", ylabel="accuracy on the next set (%)", xlim=(-0.5, 20.5), ylim=(70, 101))
        self.axes.locator_params("x", integer=True)
        self.button = ipw.Button(description="One more epoch", icon="step-forward")
        self.button.on_click(self.step)
        selection = choice("learn from", ["errors", "all", "boosting"])
        super().__init__(self._draw, [self.button], options=choice("options", list(OPTIONS)), selection=selection)

    def _record(self, model: HierarchicalHTM, line: Any) -> None:
        unseen = sdigit.moved_set(self.size, epoch=len(line.get_ydata()) + 1)
        scores = [*line.get_ydata(), 100 * model.score(unseen.images, unseen.labels)]
        line.set_data(np.arange(len(scores)), scores)
        self.axes.set_xlim(right=max(len(scores) - 0.5, self.axes.get_xlim()[1]))
        self.axes.set_ylim(bottom=min(scores[-1] - 2, self.axes.get_ylim()[0]))

    def _draw(self, options: str, selection: str) -> tuple[Figure, str]:
        if (options, selection) not in self.runs:
            pace = min(self.size / TUNED_SIZE, 1) * (recipes.BOOSTING_PACE if selection == "boosting" else 1)
            settings = recipes.at_pace(OPTIONS[options], pace) | {"selection": selection}
            model = copy.deepcopy(self.start).set_params(**settings)
            [line] = self.axes.plot([], [], "o-", markersize=3, label=f"{options}; {selection}")
            self.runs[options, selection] = model, line
            self._record(model, line)
            self.axes.legend(loc="lower right")
        scores = self.runs[options, selection][1].get_ydata()
        return self.figure, f"{scores[-1]:.1f}% after {len(scores) - 1} epochs of {self.size} new patterns."

    def step(self, _: Any = None) -> None:
        """Learn the next update set under the chosen options."""
        self.say("Learning…")
        model, line = self.runs[self.controls["options"].value, self.controls["selection"].value]
        update = sdigit.moved_set(self.size, epoch=len(line.get_ydata()))
        self._record(model.partial_fit(update.images, update.labels), line)
        self.refresh()
