"""Plots that serve the whole series."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from htmlib.show.style import BLUE, GREY, MARKERS, ORANGE, OURS, PAPER, draw_image, draw_tiles, panels, plain
from htmlib.show.words import words


def strips(rows: Mapping[str, np.ndarray], title: str = "", length: int = 24) -> Figure:
    """Named rows of images, the first `length` of each."""
    length = min(length, max(map(len, rows.values())))
    shape = next(iter(rows.values())).shape[1:]
    images = np.full((len(rows), length, *shape), np.nan)
    for row, shown in zip(images, rows.values(), strict=True):
        row[: len(shown)] = shown[:length]
    cell = min(0.6, 7.6 / length)
    figure, axes = panels(size=(cell * length + 1.4, cell * len(rows) * shape[0] / shape[1] + 0.5))
    draw_tiles(axes, images.reshape(-1, *shape), length, title, list(rows))
    return figure


def gallery(
    images: np.ndarray, captions: Sequence[str], title: str, crossed: np.ndarray | None = None, columns: int = 14
) -> Figure:
    """Up to eight rows of images with a caption under each; some may be crossed out."""
    count, height, width = min(len(images), 8 * columns), *images.shape[1:3]
    text_lines = 1 + max((caption.count("\n") for caption in captions), default=0)
    rows, step = max(math.ceil(count / columns), 1), (1.25 * width, (1.3 + 0.3 * text_lines) * height)
    figure, axes = panels(size=(8.5, 0.4 + 8.3 / columns * rows * step[1] / step[0]))
    for index in range(count):
        left, top = np.multiply(divmod(index, columns)[::-1], step)
        right, bottom = left + width, top + height
        draw_image(axes, images[index], extent=(left, right, bottom, top))
        axes.text((left + right) / 2, bottom + 0.05 * height, plain(captions[index]), ha="center", va="top", size=8)
        if crossed is not None and crossed[index]:
            axes.plot([left, right, np.nan, left, right], [top, bottom, np.nan, bottom, top], color=ORANGE, lw=1)
    shown = "" if count == len(images) else f" (the first {count} of {len(images)})"
    axes.set(xlim=(0, columns * step[0]), ylim=(rows * step[1], -1))
    axes.set_title(plain(title) + shown, loc="left")
    axes.set_axis_off()
    return figure


def _crowd(values: pd.Series) -> pd.Series:
    """The values above a gap that takes up over half of their range, if they are most; otherwise none."""
    rising = values.dropna().sort_values()
    gaps = np.diff(rising)
    if len(rising) < 4 or gaps.max() <= gaps.sum() / 2:
        return rising[:0]
    above = rising.iloc[gaps.argmax() + 1 :]
    return above if len(above) > len(rising) / 2 else rising[:0]


def beside(ours: pd.Series, paper: pd.Series | None, label: str, title: str, spread: pd.Series | None = None) -> Figure:
    """A row for each item with our value and, if given, the paper's. If outliers set the axis, a close-up follows."""
    crowd, rows = _crowd(ours), np.arange(len(ours))
    theirs = None if paper is None else paper.reindex(ours.index)
    size = 9 if len(crowd) else 7.5, 1.1 + 0.24 * len(ours)
    figure, [views] = panels(1, 2 if len(crowd) else 1, size, sharey=True, squeeze=False)
    for axes, shown in zip(views, [True, ours.index.isin(crowd.index)], strict=False):
        axes.errorbar(np.where(shown, ours, np.nan), rows, xerr=spread, **OURS)
        if theirs is not None:
            axes.plot(np.where(shown, theirs, np.nan), rows, **PAPER)
        axes.set(xlabel=label, title=plain(title) if axes is views[0] else f"Close-up of the highest {len(crowd)}")
        axes.grid(axis="y", color="#eeeeee")
        axes.locator_params("x", nbins=6)
    views[0].set_yticks(rows, [plain(words(name)) for name in ours.index])
    views[0].set(ylim=(len(ours) - 0.5, -0.5))
    if theirs is not None:
        views[-1].legend(loc="upper left", bbox_to_anchor=(1, 1))  # inside, its markers would pass for data
    return figure


def lines(series: Mapping[str, ArrayLike], xlabel: str, ylabel: str, title: str, log: bool = False) -> Figure:
    """Named curves against their index."""
    figure, axes = panels(size=(7, 3.2))
    for name, values in series.items():
        axes.plot(values, label=name)
    axes.set(xlabel=xlabel, ylabel=ylabel, title=plain(title), yscale="log" if log else "linear")
    axes.legend()
    return figure


def draw_curves(axes: Axes, rows: pd.DataFrame, x: str, by: str, y: str = "accuracy") -> None:
    """For each value of `by`, the mean of a share over the seeds, in a band from their lowest to their highest."""
    for index, (name, arm) in enumerate(rows.groupby(by, sort=False)):
        curve = 100 * arm.groupby(x)[y].agg(["mean", "min", "max"])
        [line] = axes.plot(curve["mean"], marker=MARKERS[index % len(MARKERS)], markersize=3, label=plain(words(name)))
        axes.fill_between(curve.index, curve["min"], curve["max"], color=line.get_color(), alpha=0.15, linewidth=0)
    axes.set(xlabel="epochs learned" if x == "learned" else x, ylabel="accuracy (%)")
    axes.grid(axis="y", color="#eeeeee")


def curves(rows: pd.DataFrame, title: str, x: str = "learned", by: str = "arm", log: bool = False) -> Figure:
    """`draw_curves` as a figure."""
    figure, axes = panels(size=(8, 3.6))
    draw_curves(axes, rows, x, by)
    axes.set(title=plain(title), xscale="log" if log else "linear")
    ticks = np.unique(rows[x])
    ticks = ticks[:: 1 + len(ticks) // 12]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.minorticks_off()
    figure.legend(loc="outside right center")
    return figure


def curves_apart(rows: pd.DataFrame, title: str, columns: int = 3) -> Figure:
    """Learning curves that would lie on one another: a panel for each, with the others in grey behind it."""
    variants = rows.groupby("arm", sort=False)
    means = 100 * rows.groupby(["learned", "arm"]).accuracy.mean().unstack()
    lines = math.ceil(len(variants) / columns)
    figure, grid = panels(lines, columns, (9.5, 0.6 + 2.1 * lines), sharex=True, sharey=True, squeeze=False)
    for axes, (name, variant) in zip(grid.flat, variants, strict=False):
        axes.plot(means, color="#d5d5d5", linewidth=0.8)
        draw_curves(axes, variant, "learned", "arm")
        axes.set(title=plain(words(name)))
        axes.text(0.97, 0.06, f"ends at {means[name].iloc[-1]:.1f}%", ha="right", color=BLUE, transform=axes.transAxes)
        axes.locator_params("x", integer=True, nbins=4)
        axes.label_outer()
    for axes in grid.flat[len(variants) :]:
        axes.set_axis_off()
    figure.suptitle(plain(title), size=10)
    return figure


def draw_bars(axes: Axes, classes: Collection, values: np.ndarray, label: str, title: str = "") -> None:
    """A bar for each class, the highest in colour."""
    places = np.arange(len(values))
    axes.bar(places, values, color=np.where(places == np.argmax(values), BLUE, GREY))
    axes.set_xticks(places, list(map(plain, classes)), rotation=90 * (max(len(str(c)) for c in classes) > 3))
    axes.set(xlabel="class", ylabel=label, title=plain(title))


def confusions(tables: Mapping[str, np.ndarray], classes: Collection) -> Figure:
    """Confusion matrices side by side, with predicted classes as rows. Errors are shaded."""
    figure, row = panels(1, len(tables), (4.4 * len(tables), 4.4), squeeze=False)
    for axes, (title, counts) in zip(row[0], tables.items(), strict=True):
        errors = counts * (1 - np.eye(len(counts)))
        axes.imshow(errors, cmap="Oranges" if "paper" in title.lower() else "Blues", vmax=2 * max(errors.max(), 1))
        for predicted, true in np.argwhere(counts) if len(counts) <= 20 else ():
            axes.text(true, predicted, counts[predicted, true], ha="center", va="center", size=8)
        axes.set_xticks(range(len(classes)), list(map(plain, classes)))
        axes.set_yticks(range(len(classes)), list(map(plain, classes)))
        axes.set(title=plain(title), xlabel="true class", ylabel="predicted class")
    return figure
