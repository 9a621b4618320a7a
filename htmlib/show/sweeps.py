"""The sweep over the single-level network's settings."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from htmlib.model.geometry import Architecture
from htmlib.show.live import Live, choice
from htmlib.show.style import BLUE, GREEN, GREY, MARKERS, panels, plain, plain_log_ticks
from htmlib.show.words import in_words, words

SETTINGS = ["architecture", "setup", "transition_memory", "n_groups"]


def best_by(rows: pd.DataFrame, name: str) -> Figure:
    """Each architecture's best accuracy for each setup, and for each transition memory."""
    order = rows.groupby("architecture").accuracy.max().sort_values().index
    figure, column = panels(2, 1, (8.5, 5.6), sharex=True)
    for axes, setting in zip(column, ["setup", "transition_memory"], strict=True):
        for (value, part), marker in zip(rows.groupby(setting, sort=False), MARKERS, strict=False):
            best = 100 * part.groupby("architecture").accuracy.max()[order]
            axes.plot(best, marker=marker, linewidth=0.5, label=value)
        axes.set(ylabel="best accuracy (%)")
        axes.legend(title=words(setting), ncols=4)
    column[0].set(title=f"{plain(name)}: the best configuration for each value of one setting")
    column[1].tick_params("x", rotation=90)
    return figure


def grouping_effect(rows: pd.DataFrame, best: pd.DataFrame, name: str) -> Figure:
    """A row for each architecture, best first: what each group count gains, and how much its best network reduces."""
    best = best.iloc[::-1]
    accuracy = 100 * rows.groupby(["architecture", "n_groups"]).accuracy.max().unstack().loc[best.index]
    gain = accuracy.to_numpy() - accuracy.to_numpy()[:, -1:]
    figure, (left, right) = panels(1, 2, (10, 1.9 + 0.2 * len(best)), sharey=True, width_ratios=[2, 1])
    shades = left.imshow(gain, cmap="PuOr", vmin=-2, vmax=2, aspect="auto")
    left.plot(gain.argmax(1), range(len(best)), "o", color="white", markeredgecolor="black")
    left.set_xticks(range(gain.shape[1]), accuracy.columns, size=8)
    overlaps = [" (overlap)" * (Architecture.parse(code).overlap > 0) for code in best.index]
    left.set_yticks(range(len(best)), best.index + overlaps)
    left.set(xlabel="requested groups", title=f"{plain(name)}: the gain from grouping; a dot marks each row's best")
    figure.colorbar(shades, location="bottom", extend="both", aspect=45, label="points above the last column")
    places = range(len(best))
    right.semilogx(best.patterns / best.coincidences, places, "s", color=GREY, label="patterns for each coincidence")
    right.semilogx(best.coincidences / best.groups, places, "o", color=BLUE, label="coincidences for each group")
    plain_log_ticks(right.xaxis)
    right.set(xlabel="reduction factor", title="Each row's best network")
    right.grid(axis="y", color="#eeeeee")
    figure.legend(loc="outside lower right")
    return figure


def listing(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows of the sweep for a reader: their settings, and their accuracy in percent."""
    return in_words(rows[SETTINGS].assign(**{"accuracy (%)": 100 * rows.accuracy}))


def sweep_browser(rows: pd.DataFrame) -> Live:
    """Filter the sweep's rows, and see them against all the others."""
    figure, (whole, close) = panels(1, 2, (9, 3.2))
    places = rows.n_groups * np.random.default_rng(0).uniform(0.85, 1.18, len(rows))
    chosen = []
    for axes, title in [(whole, "Every network"), (close, "Close-up of the better half")]:
        axes.semilogx(places, 100 * rows.accuracy, ".", color="#cccccc", markersize=3, label="all")
        chosen += axes.plot([], [], ".", color=GREEN, markersize=5, label="chosen")
        axes.set(xlabel="requested groups", title=title)
        plain_log_ticks(axes.xaxis, (1,))
    whole.set(ylabel="accuracy (%)", ylim=(0, 101))
    close.set(ylim=(100 * rows.accuracy.median() - 0.1, 100 * rows.accuracy.max() + 0.1))
    whole.legend(loc="lower right")

    def draw(**wanted: str | int) -> tuple[Figure, str]:
        kept = rows[np.all([(rows[name] == value) | (value == "all") for name, value in wanted.items()], axis=0)]
        for dots in chosen:
            dots.set_data(places[kept.index], 100 * kept.accuracy)
        best = listing(kept.nlargest(5, "accuracy")).to_string(index=False, float_format="{:.2f}".format)
        return figure, f"Chosen: {len(kept)} of {len(rows)} networks. The best:\n{best}"

    best_first = rows.sort_values("accuracy", ascending=False, kind="stable")
    return Live(draw, **{name: choice(words(name), ["all", *best_first[name].unique().tolist()]) for name in SETTINGS})
