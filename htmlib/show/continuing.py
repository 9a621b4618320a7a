"""Learning that goes on: new classes, and unlabelled video."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from htmlib.data.dataset import Split
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.model.messages import posterior
from htmlib.model.network import Network
from htmlib.show.live import Live, choice, slider
from htmlib.show.plots import draw_bars, strips
from htmlib.show.style import BLUE, GREY, ORANGE, draw_tiles, panels, plain, redraw


class Forgetting:
    """How well each class is read after each task, by some named runs of models."""

    def __init__(self, runs: Mapping[str, Sequence[HierarchicalHTM]], test: Split) -> None:
        first = next(iter(runs.values()))
        self.order = list(dict.fromkeys(label for model in first for label in model.classes_))
        self.met = [len(model.classes_) for model in first]

        def by_class(model: HierarchicalHTM) -> list[float]:
            right = model.predict(test.images) == test.labels
            return [
                100 * right[test.labels == label].sum() / max(np.sum(test.labels == label), 1) for label in self.order
            ]

        self.shares = {name: list(map(by_class, models)) for name, models in runs.items()}

    def _panels(self) -> np.ndarray:
        row = panels(1, len(self.shares), (8.5, 2.8), sharey=True, squeeze=False)[1][0]
        for axes in row:
            axes.set_xticks(range(len(self.order)), list(map(plain, self.order)))
            axes.set(xlabel="class, in order of arrival", ylim=(0, 102), xlim=(-0.6, len(self.order) - 0.4))
        row[0].set(ylabel="read rightly (%)")
        return row

    def figure(self, task: int, row: np.ndarray | None = None) -> Figure:
        """The state after a task, counted from 1. Its own classes are in colour."""
        row, places = self._panels() if row is None else row, np.arange(len(self.order))
        is_latest = places >= [0, *self.met][task - 1]
        for axes, (name, shares) in zip(row, self.shares.items(), strict=True):
            redraw(axes).bar(places, shares[task - 1], color=np.where(is_latest, BLUE, GREY))
            axes.set(title=f"{name}, after task {task}")
        return row[0].figure

    def widget(self) -> Live:
        """`figure` with a slider."""
        row = self._panels()
        return Live(lambda task: self.figure(task, row), task=slider("task", 1, 1, len(self.met)))


def top_groups(model: HierarchicalHTM, frames: np.ndarray) -> np.ndarray:
    """The top node's winning group for each frame, in a model that has only watched."""
    return posterior(model.network_, frames).argmax(1)


def grouped_frames(frames: np.ndarray, groups: np.ndarray, count: int = 8, length: int = 14) -> Figure:
    """Evenly spaced members of the largest groups, a group a row."""
    rows = {}
    for group in np.argsort(-np.bincount(groups), kind="stable")[: min(count, len(set(groups)))]:
        members = frames[groups == group]
        rows[f"group {group}"] = members[np.linspace(0, len(members) - 1, min(length, len(members))).astype(int)]
    return strips(rows, length=length)


def turntable(models: Mapping[str, HierarchicalHTM], test: Split, named: Split) -> Live:
    """Turn an object beside its `named` view, and see what some models believe. A triangle marks the true class."""
    figure, (known, seen, *charts) = panels(1, 2 + len(models), (9.5, 2.6), width_ratios=[1, 1] + [3] * len(models))
    beliefs = {name: model.predict_proba(test.images) for name, model in models.items()}
    classes = np.unique(test.labels)

    def draw(label: int, step: int) -> Figure:
        index = np.flatnonzero(test.labels == label)[step]
        draw_tiles(redraw(known), named.images[named.labels == label][:1], 1, "Labelled view")
        draw_tiles(redraw(seen), test.images[index][None], 1, f"Object {label}")
        for axes, (name, found) in zip(charts, beliefs.items(), strict=True):
            draw_bars(redraw(axes), classes, found[index], "belief", name)
            axes.plot(np.searchsorted(classes, label), 1.06, "v", color=ORANGE)
            axes.set(ylim=(0, 1.12), yticks=[0, 1])
            axes.tick_params("x", labelsize=7)
        return figure

    steps = len(test) // len(classes)
    return Live(draw, label=choice("object", classes.tolist()), step=slider("turn", 0, 0, steps - 1))


class Sorting:
    """The groups that some images fall into while a network trains. Pass it to `UnsupervisedHTM.fit` as `seen`."""

    def __init__(self, images: np.ndarray, moments: int = 12, length: int = 16) -> None:
        self.images, self.length = images, length
        self.due = np.geomspace(0.02, 0.995, moments).tolist()
        self.posteriors: dict[float, np.ndarray] = {}

    def __call__(self, network: Network, done: float) -> None:
        if not self.posteriors or (self.due and done >= self.due[0]):
            self.due = [share for share in self.due if share > done]
            self.posteriors[done] = posterior(network, self.images)

    def figure(self, moment: int = -1, axes: Axes | None = None) -> Figure:
        """A row for each group, with the first images that it wins."""
        axes = axes or panels(size=(7, 4.8))[1]
        done, posteriors = list(self.posteriors.items())[moment]
        groups = np.arange(posteriors.shape[1])
        tiles = np.zeros((len(groups), self.length, *self.images.shape[1:]), np.uint8)
        for group, row in zip(groups, tiles, strict=True):
            members = self.images[posteriors.argmax(1) == group][: self.length]
            row[: len(members)] = members
        title = f"The groups after {done:.0%} of the training"
        names = [f"group {group + 1}" for group in groups]
        draw_tiles(redraw(axes), tiles.reshape(-1, *tiles.shape[2:]), self.length, title, names)
        return axes.figure  # type: ignore[return-value]

    def widget(self) -> Live:
        """`figure` with a slider."""
        axes, last = panels(size=(7, 4.8))[1], len(self.posteriors) - 1
        return Live(lambda moment: self.figure(moment, axes), moment=slider("training", last, 0, last))
