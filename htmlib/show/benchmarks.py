"""Classifiers side by side: their errors, their costs, and how they bear stress."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from htmlib.show.plots import draw_curves
from htmlib.show.style import BLUE, MARKERS, ORANGE, PALETTE, panels, plain, plain_log_ticks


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


def races(tables: Mapping[str, pd.DataFrame]) -> Figure:
    """For each data set, the mean test error against the mean training time, with the range of the seeds."""
    figure, row = panels(2, math.ceil(len(tables) / 2), (8.5, 6))
    for axes, (name, rows) in zip(row.flat, tables.items(), strict=False):
        for (method, runs), marker in zip(rows.groupby("method", sort=False), MARKERS, strict=False):
            by_passes = runs.assign(error=100 * (1 - runs.accuracy)).groupby("passes")
            seconds, error = by_passes.fit_seconds.mean(), by_passes.error
            [line] = axes.plot(seconds, error.mean(), marker=marker, label=method)
            axes.fill_between(seconds, error.min(), error.max(), color=line.get_color(), alpha=0.15, linewidth=0)
        axes.set(title=name, xlabel="training (seconds on one core)", ylabel="test error (%)", xlim=(0, None))
    row.flat[0].legend()
    return figure
