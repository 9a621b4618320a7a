"""HSR, step by step."""

import copy
from typing import Any

import ipywidgets as ipw
import numpy as np
from matplotlib.figure import Figure

from htmlib.data import sdigit
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.show.live import Live, choice
from htmlib.show.style import panels
from htmlib.study import recipes

OPTIONS = {"tpg 50, spcg 97": recipes.SPARSE} | recipes.SPARSITY | recipes.PARTS
OPTIONS["no correction term"] = recipes.CORRECTION["without it"]


TUNED_SIZE = 620  # of the sets that the options' rates suit; smaller sets are noisier, and need smaller steps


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
