"""HSR, step by step."""

import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

import ipywidgets as ipw
from matplotlib.figure import Figure

from htmlib.data import sdigit
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.show.live import Live, choice
from htmlib.show.style import PALETTE, panels, redraw
from htmlib.show.words import words
from htmlib.study.papers import recipes

OPTIONS = {"tpg 50, spcg 97": recipes.SPARSE} | recipes.SPARSITY | recipes.PARTS
del OPTIONS["PCW, both levels"], OPTIONS["PCW, both levels, coincidences"]  # they are two of the others
OPTIONS["no correction term"] = recipes.CORRECTION["without it"]
TUNED_SIZE = 620  # of the sets that the options' rates suit; smaller sets are noisier, and need smaller steps
UPRIGHT = 62  # the patterns that open every set, and so are not new
MOST_CURVES = 6


@dataclass
class Run:
    """A model that is learning, and its accuracy before each epoch."""

    model: HierarchicalHTM
    scores: list[float]
    colour: str


class Stepper(Live):
    """HSR on SDIGIT, an epoch at each click. Each choice of options has a curve, from its first click on."""

    def __init__(self, start: HierarchicalHTM, size: int = 124) -> None:
        self.start, self.size = start, size
        self.runs: dict[tuple[str, str], Run] = {}
        self.patterns = cache(lambda epoch: sdigit.moved_set(UPRIGHT + size, epoch=epoch)[UPRIGHT:])
        self.first_score = self._score(start, 1)
        self.figure, self.axes = panels(size=(8, 3.2))
        self.axes.set(xlabel="epochs learned", ylabel="accuracy on the next set (%)")
        self.axes.locator_params(integer=True, nbins=5)
        self.button = ipw.Button(description="One more epoch", icon="step-forward")
        self.button.on_click(self.step)
        self.reset = ipw.Button(description="Reset", icon="undo")
        self.reset.on_click(self.forget)
        options = choice("options", [(words(name), name) for name in OPTIONS])
        selection = choice("learn from", ["errors", "all", "boosting"])
        super().__init__(self._draw, [self.button, self.reset], options=options, selection=selection)

    def _score(self, model: HierarchicalHTM, epoch: int) -> float:
        unseen = self.patterns(epoch)
        return 100 * model.score(unseen.images, unseen.labels)

    def _begin(self, options: str, selection: str) -> Run:
        """A new run, in a colour that no other has. The oldest makes room for it."""
        if len(self.runs) == MOST_CURVES:
            del self.runs[next(iter(self.runs))]
        pace = min(self.size / TUNED_SIZE, 1) * (recipes.BOOSTING_PACE if selection == "boosting" else 1)
        settings = recipes.at_pace(OPTIONS[options], pace) | {"selection": selection}
        model = copy.copy(self.start).set_params(**settings)  # `partial_fit` refines a copy of the network
        taken = [run.colour for run in self.runs.values()]
        return Run(model, [self.first_score], next(colour for colour in PALETTE if colour not in taken))

    def _draw(self, options: str, selection: str) -> tuple[Figure, str]:
        axes, chosen = redraw(self.axes), self.runs.get((options, selection))
        for (name, how), run in self.runs.items():
            width = 2.5 if run is chosen else 1
            axes.plot(run.scores, "o-", color=run.colour, lw=width, markersize=3, label=f"{words(name)}; {how}")
        axes.plot(0, self.first_score, "o", color="black")
        if self.runs:
            axes.legend(loc="lower right")
        elif axes.get_legend():
            axes.get_legend().remove()
        scores = chosen.scores if chosen else [self.first_score]
        longest = max([20, *(len(run.scores) - 1 for run in self.runs.values())])
        axes.set(xlim=(-0.5, longest + 0.5), ylim=(min(60, min(scores) - 2), 101))  # the chosen curve sets the axis
        axes.set(title=f"Chosen: {words(options)}; {selection}")
        return self.figure, f"Epoch {len(scores) - 1}: {scores[-1]:.1f}%. Each epoch has {self.size} new patterns."

    def step(self, _: Any = None) -> None:
        """Learn the next update set under the chosen options."""
        self.say("Learning…")
        chosen = self.controls["options"].value, self.controls["selection"].value
        if chosen not in self.runs:
            self.runs[chosen] = self._begin(*chosen)
        run = self.runs[chosen]
        update = self.patterns(len(run.scores))
        run.model.partial_fit(update.images, update.labels)
        run.scores.append(self._score(run.model, len(run.scores) + 1))
        self.refresh()

    def forget(self, _: Any = None) -> None:
        """Drop every curve."""
        self.runs.clear()
        self.refresh()
