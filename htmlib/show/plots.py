"""Plots that serve the whole series."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from htmlib.show.style import (
    BLUE,
    GREY,
    INK,
    MARKERS,
    ORANGE,
    OURS,
    PALETTE,
    PAPER,
    draw_tiles,
    panels,
    plain,
    plain_log_ticks,
)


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
    count, height, width = min(len(images), 8 * columns), *images.shape[1:]
    rows, step = max(-(-count // columns), 1), (1.25 * width, 1.6 * height)
    figure, axes = panels(size=(8.5, 0.4 + 8.3 / columns * rows * step[1] / step[0]))
    for index in range(count):
        left, top = np.multiply(divmod(index, columns)[::-1], step)
        right, bottom = left + width, top + height
        axes.imshow(images[index], cmap=INK, vmin=0, vmax=255, extent=(left, right, bottom, top))
        axes.text((left + right) / 2, bottom + 0.05 * height, plain(captions[index]), ha="center", va="top", size=8)
        if crossed is not None and crossed[index]:
            axes.plot([left, right, np.nan, left, right], [top, bottom, np.nan, bottom, top], color=ORANGE, lw=1)
    shown = "" if count == len(images) else f" (the first {count} of {len(images)})"
    axes.set(xlim=(0, columns * step[0]), ylim=(rows * step[1], -1))
    axes.set_title(plain(title) + shown, loc="left")
    axes.set_axis_off()
    return figure


def beside(ours: pd.Series, paper: pd.Series | None, label: str, title: str, spread: pd.Series | None = None) -> Figure:
    """A row for each item with our value and, if given, the paper's."""
    figure, axes = panels(size=(7.5, 1.1 + 0.24 * len(ours)))
    rows = np.arange(len(ours))
    axes.errorbar(ours, rows, xerr=spread, **OURS)
    if paper is not None:
        axes.plot(paper.reindex(ours.index), rows, **PAPER)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))  # inside, its markers would pass for data
    axes.set_yticks(rows, list(map(plain, ours.index)))
    axes.set(xlabel=label, ylim=(len(ours) - 0.5, -0.5), title=plain(title))
    axes.grid(axis="y", color="#eeeeee")
    return figure


def draw_curves(axes: Axes, rows: pd.DataFrame, x: str, by: str, y: str = "accuracy") -> None:
    """For each value of `by`, the mean of a share over the seeds, in a band from their lowest to their highest."""
    for index, (name, arm) in enumerate(rows.groupby(by, sort=False)):
        curve = 100 * arm.groupby(x)[y].agg(["mean", "min", "max"])
        [line] = axes.plot(curve["mean"], marker=MARKERS[index % len(MARKERS)], markersize=3, label=plain(name))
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


def tradeoffs(means: pd.DataFrame, title: str) -> Figure:
    """Error against training time and against size, for a table of methods. The legend runs as the errors do."""
    figure, row = panels(1, 2, (9.5, 3.8), sharey=True)
    others = sorted(name for name in means.index if not name.startswith("HTM"))
    looks: dict = {name: {"marker": MARKERS[k], "color": PALETTE[1 + k % 7], "ms": 7} for k, name in enumerate(others)}
    costs = {"fit_seconds": "training (processor seconds)", "parameters": "stored numbers"}
    for axes, (column, label) in zip(row, costs.items(), strict=True):
        for name, method in means.sort_values("accuracy").iterrows():
            star = {"marker": "*", "color": BLUE, "ms": 15, "fillstyle": "full" if name == "HTM" else "none"}
            place = max(float(method[column]), 0.01), max(100 - method.accuracy, 0.1)
            axes.plot(*place, linestyle="", label=name, **looks.get(name, star))
        axes.set(xscale="log", xlabel=label)
        axes.grid(color="#eeeeee")
    row[0].set(ylabel="test error (%)", yscale="log")
    plain_log_ticks(row[0].yaxis, (1, 2, 3, 5, 7))
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside right center", labelspacing=1)
    figure.suptitle(plain(title), size=10)
    return figure


def errors(tables: Mapping[str, tuple[pd.Series, pd.Series]]) -> Figure:
    """For each data set, the test errors behind our accuracies and the paper's, as bars."""
    figure, row = panels(1, len(tables), (10, 3.4))
    for axes, (name, (ours, paper)) in zip(row, tables.items(), strict=True):
        places, quoted = np.arange(len(ours)), ours.index.isin(paper.index)
        theirs = axes.barh(places[quoted] - 0.2, 100 - paper[ours.index[quoted]], 0.36, fill=False, edgecolor=ORANGE)
        mine = axes.barh(places + 0.2 * quoted, 100 - ours, 0.36, color=BLUE)
        for bars in (theirs, mine):
            axes.bar_label(bars, fmt="%.2f", padding=3, size=9)
        axes.set_yticks(places, ours.index)
        axes.set(title=name, xlabel="test error (%)", ylim=(len(ours) - 0.5, -0.5), xmargin=0.12)
    figure.legend([theirs, mine], ["paper", "ours"], loc="outside upper right", ncols=2)
    return figure


def stress(rows: pd.DataFrame, title: str) -> Figure:
    """Accuracy of each method under shift, rotation and noise."""
    figure, row = panels(1, 3, (9.5, 3.5), sharey=True)
    for axes, kind, unit in zip(row, ["shift", "rotation", "noise"], ["pixels", "degrees", "grey levels"], strict=True):
        columns = {"accuracy": 0} | {name: int(name.split()[1]) for name in rows if name.startswith(f"{kind} ")}
        long = rows.rename(columns=columns).melt("method", list(columns.values()), "amount", "accuracy")
        draw_curves(axes, long.astype({"amount": int}), "amount", "method")
        axes.set(xlabel=f"{kind} ({unit})", xticks=list(columns.values()))
        axes.label_outer()
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.suptitle(plain(title), size=10)
    return figure
