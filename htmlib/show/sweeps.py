"""The sweep over the single-level network's settings."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from htmlib.model.geometry import Architecture
from htmlib.show.live import Live, choice
from htmlib.show.style import BLUE, GREEN, GREY, MARKERS, PALETTE, panels, plain, plain_log_ticks

KINDS = {True: (BLUE, "with overlap"), False: (GREY, "without overlap")}


def best_by(rows: pd.DataFrame, name: str) -> Figure:
    """Each architecture's best accuracy for each setup, and for each transition memory."""
    order = rows.groupby("architecture").accuracy.max().sort_values().index
    figure, column = panels(2, 1, (8.5, 5.6), sharex=True)
    for axes, setting in zip(column, ["setup", "transition_memory"], strict=True):
        for (value, part), marker in zip(rows.groupby(setting, sort=False), MARKERS, strict=False):
            best = 100 * part.groupby("architecture").accuracy.max()[order]
            axes.plot(best, marker=marker, linewidth=0.5, label=value)
        axes.set(ylabel="best accuracy (%)")
        axes.legend(title=setting.replace("_", " "), ncols=4)
    column[0].set(title=f"{plain(name)}: the best configuration for each value of one setting")
    column[1].tick_params("x", rotation=90)
    return figure


def grouping_effect(rows: pd.DataFrame, best: pd.DataFrame, name: str) -> Figure:
    """Best accuracy against group count, and the reduction factors of each architecture's best network."""
    figure, (left, right) = panels(1, 2, (9.5, 4.2))
    for code, part in rows.groupby("architecture"):
        colour, label = KINDS[Architecture.parse(str(code)).overlap > 0]
        left.semilogx(100 * part.groupby("n_groups").accuracy.max(), color=colour, linewidth=1, label=label)
    top = 100 * rows.accuracy.max()
    left.set(ylim=(top - 4, top + 0.2), xlabel="requested groups", ylabel="best accuracy (%)")
    left.set(title=f"{plain(name)}: a line for each architecture")
    plain_log_ticks(left.xaxis, (1,))
    handles = dict(zip(*left.get_legend_handles_labels()[::-1], strict=True))
    left.legend(handles.values(), handles.keys())
    right.semilogy(best.patterns / best.coincidences, "s", color=PALETTE[1], label="spatial: patterns / coincidences")
    right.semilogy(best.coincidences / best.groups, "o", color=BLUE, label="temporal: coincidences / groups")
    right.tick_params("x", rotation=90)
    plain_log_ticks(right.yaxis)
    right.set(ylabel="reduction factor", title="Architectures from worst to best")
    right.legend(frameon=True)
    return figure


def sweep_browser(rows: pd.DataFrame) -> Live:
    """Filter the sweep's rows, and see them against all the others."""
    figure, axes = panels(size=(8, 3.2))
    places = rows.n_groups * np.random.default_rng(0).uniform(0.85, 1.18, len(rows))
    axes.semilogx(places, 100 * rows.accuracy, ".", color="#cccccc", markersize=3, label="all")
    [chosen] = axes.plot([], [], ".", color=GREEN, markersize=5, label="chosen")
    axes.set(xlabel="requested groups", ylabel="accuracy (%)")
    axes.set(ylim=(100 * rows.accuracy.quantile(0.12), 100 * rows.accuracy.max() + 0.3))
    plain_log_ticks(axes.xaxis, (1,))
    axes.legend(loc="lower right")

    def draw(**wanted: str | int) -> tuple[Figure, str]:
        kept = rows[np.all([(rows[name] == value) | (value == "all") for name, value in wanted.items()], axis=0)]
        chosen.set_data(places[kept.index], 100 * kept.accuracy)
        best = kept.nlargest(5, "accuracy").round(4).to_string(index=False, float_format=str)
        return figure, f"{len(kept)} rows; the best:\n{best}"

    names = ["architecture", "setup", "transition_memory", "n_groups"]
    return Live(
        draw, **{name: choice(name.replace("_", " "), ["all", *rows[name].unique().tolist()]) for name in names}
    )
