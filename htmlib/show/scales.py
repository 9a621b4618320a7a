"""Estimating maxDist by box counting, and sigma by entropy."""

import math
from functools import lru_cache

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from htmlib.model import scales
from htmlib.model.geometry import Architecture
from htmlib.model.scales import BoxCount
from htmlib.model.spatial import pool, squared_distances
from htmlib.show.live import Live, slider
from htmlib.show.style import BLUE, GREEN, GREY, OURS, PAPER, draw_tiles, panels, plain, plain_log_ticks, redraw


def draw_box_count(axes: Axes, curve: BoxCount) -> None:
    """The curve, both tangents and their meeting point."""
    (slope, intercept), turn = curve.steepest(), curve.turning_point()
    axes.loglog(curve.scales, curve.counts, "o", markersize=3, label="counted")
    axes.set(xlim=axes.get_xlim(), ylim=(0.7, 3 * curve.counts[0]), xlabel="maxDist", ylabel="coincidences in a node")
    axes.axhline(curve.counts[0], color=GREY, linestyle=":", label="flat tangent")
    axes.plot(curve.scales, np.exp(intercept) * curve.scales**slope, "--", color=GREY, label="steepest tangent")
    axes.plot(turn, curve.counts[0], "*", color=GREEN, markersize=14, label=f"turning point, {turn:.1f}")
    axes.legend(loc="lower left")


def box_count(curve: BoxCount, title: str, published: float | None = None) -> Figure:
    """`draw_box_count` as a figure, with the paper's estimate if given."""
    figure, axes = panels(size=(6.5, 3.8))
    draw_box_count(axes, curve)
    if published:
        axes.plot(published, curve.counts[0], **PAPER | {"markersize": 12, "label": f"paper, {published:.1f}"})
    axes.set(title=plain(title))
    axes.legend(loc="lower left")
    return figure


def turning_points(ours: pd.Series, paper: pd.Series | None, name: str) -> Figure:
    """Each architecture's estimate of maxDist against its patch's side and, if given, its gap from the paper's."""
    figure, [row] = panels(1, 1 if paper is None else 2, (6 if paper is None else 9.5, 4.2), squeeze=False)
    row[0].plot([Architecture.parse(code).patch for code in ours.index], ours, **OURS, alpha=0.6)
    row[0].set(xlabel="side of a patch (pixels)", ylabel="maxDist", title=f"{plain(name)}: a dot for each architecture")
    row[0].set_ylim(bottom=0)
    row[0].locator_params("x", integer=True)
    if paper is not None:
        row[1].axvspan(-10, 10, color="#eeeeee", label="within 10%")
        row[1].barh(ours.index, 100 * (ours / paper[ours.index] - 1), color=BLUE)
        row[1].axvline(0, color=GREY, linewidth=0.8)
        row[1].set(xlabel="ours above the paper's (%)", title="The gap from the paper", ylim=(len(ours) - 0.5, -0.5))
        row[1].legend(loc="lower right")
    return figure


def two_bin_entropy(beliefs: np.ndarray) -> float:
    """The entropy, in bits, of whether a belief is above one half."""
    shares = np.array([np.mean(beliefs > 0.5), np.mean(beliefs <= 0.5)])
    return float(np.sum(shares * np.log2(1 / shares.clip(1e-12))))


def entropy_view(distances: np.ndarray, sigma: float) -> Figure:
    """Histograms of beliefs at a third of `sigma`, at `sigma` and at three times it; and entropy against sigma."""
    figure, (*row, last) = panels(1, 4, (10, 2.8))
    for axes, width in zip(row, sigma * np.array([1 / 3, 1, 3]), strict=True):
        axes.hist(np.exp(-((distances / width) ** 2)), np.linspace(0, 1, 21))
        axes.set(title=f"sigma {width:.0f}", xlabel="belief", ylabel="patches")
    widths = sigma * np.geomspace(1 / 3, 3, 61)
    last.plot(widths, [two_bin_entropy(np.exp(-((distances / width) ** 2))) for width in widths])
    last.axvline(sigma, color=GREEN, linestyle="--")
    last.annotate(" the formula", (sigma, 0.9), color=GREEN, xytext=(8, 0), textcoords="offset points")
    last.set(xlabel="sigma", ylabel="two-bin entropy (bits)", title="Entropy")
    return figure


def scale_explorer(patches: np.ndarray, overall: BoxCount, shape: tuple[int, ...] = ()) -> Live:
    """maxDist against one node's coincidences, and sigma against its beliefs.

    `overall` is the mean curve of all the nodes. `shape` is that of the flat `patches`, if they are not square.
    """
    curve, shape = scales.box_count([patches]), shape or (round(patches.shape[1] ** 0.5),) * 2
    figure, (left, middle, right) = panels(1, 3, (9.5, 3.1))
    middle.loglog(curve.scales, curve.counts, label="this node")
    middle.loglog(overall.scales, overall.counts, color=GREY, label="mean of all nodes")
    middle.set(xlabel="maxDist", ylabel="coincidences")
    middle.legend(loc="lower left")
    for axis in (middle.xaxis, middle.yaxis):
        plain_log_ticks(axis, (1,))
    marker = middle.axvline(overall.turning_point(), color="black")
    bars = right.stairs(np.zeros(20), np.linspace(0, 1, 21), fill=True)
    right.set(xlabel="belief", ylabel="share of beliefs", xticks=[0, 0.5, 1])

    @lru_cache(16)
    def pooled(max_dist: float) -> tuple[np.ndarray, np.ndarray]:
        stored = pool(patches, max_dist)
        return stored, squared_distances(
            stored[:: math.ceil(len(stored) / 64)], patches[:: math.ceil(len(patches) / 1000)]
        )

    def draw(max_dist: float, sigma: float) -> tuple[Figure, str]:
        stored, squares = pooled(max_dist)
        beliefs = np.exp(-squares / sigma**2)
        shown = stored[np.linspace(0, len(stored) - 1, min(len(stored), 64), dtype=int)].reshape(-1, *shape)
        draw_tiles(redraw(left), shown, 8, f"{len(shown)} of {len(stored)} coincidences")
        marker.set_xdata([max_dist])
        shares = np.histogram(beliefs, 20, (0, 1))[0] / beliefs.size
        bars.set_data(shares)
        top = math.ceil(10 * shares.max()) / 10
        right.set(ylim=(0, 1.05 * top), yticks=[0, top])
        mean = np.exp(np.interp(np.log(max_dist), np.log(overall.scales), np.log(overall.counts)))
        return figure, (
            f"This node keeps {len(stored)} of its {len(patches)} distinct patches; the mean node about {mean:.0f}.\n"
            "A node that sees more ink keeps more, and one that sees mostly padding keeps few.\n"
            f"Two-bin entropy: {two_bin_entropy(beliefs):.2f} bits."
        )

    top, start = curve.scales[-1], overall.turning_point()
    sigma = scales.node_sigma(patches, pooled(start)[0])
    return Live(
        draw,
        max_dist=slider("maxDist", start, top / 200, top, top / 200),
        sigma=slider("sigma", sigma, top / 100, 2 * top, top / 100),
    )
