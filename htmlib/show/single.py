"""Plots for the first paper: its data, movies, architectures, scales, nodes and sweep."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle
from scipy.sparse import coo_array
from sklearn.decomposition import PCA

from htmlib.data.dataset import Dataset
from htmlib.imaging import frame
from htmlib.model.geometry import Architecture
from htmlib.model.scales import BoxCount
from htmlib.show.style import (
    BLUE,
    GREEN,
    GREY,
    MARKERS,
    OURS,
    PALETTE,
    PAPER,
    draw_tiles,
    panels,
    plain,
    plain_log_ticks,
)

KINDS = {True: (BLUE, "with overlap"), False: (GREY, "without overlap")}


def pca_views(data: Dataset) -> Figure:
    """All classes in the first two principal components, and up to ten classes each in its own."""
    pixels = np.concatenate([data.train.images, data.test.images]).reshape(len(data.train) + len(data.test), -1) / 255
    labels, in_test = np.r_[data.train.labels, data.test.labels], np.arange(len(pixels)) >= len(data.train)
    figure, _ = panels(size=(9.5, 4.6))
    figure.clear()
    grid = figure.add_gridspec(1, 2, width_ratios=[1, 1.25])
    left, right = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    axes, points, small = left.subplots(), PCA(2, random_state=0).fit_transform(pixels), right.subplots(3, 4).ravel()
    for view in small:
        view.set_axis_off()
    for label, view in zip(data.classes[:10], small, strict=False):
        mine = labels == label
        if mine.sum() < 3:
            continue
        variances, directions = np.linalg.eigh(np.cov(points[mine].T))
        angle = np.degrees(np.arctan2(*directions[::-1, 0]))
        centre, deviations = tuple(points[mine].mean(0)), np.sqrt(variances.clip(0))
        for reach in (0.5, 1, 2):
            axes.add_patch(Ellipse(centre, *2 * reach * deviations, angle=angle, color=BLUE, alpha=0.08))
        axes.annotate(plain(label), centre, ha="center", va="center", size=13, weight="bold")
        own = PCA(2, random_state=0).fit_transform(pixels[mine])
        view.plot(*own[~in_test[mine]].T, ".", color="#bbbbbb", markersize=1.5, label="training")
        view.plot(*own[in_test[mine]].T, ".", color=GREEN, markersize=1.5, label="test")
        view.set_title(plain(label))
    axes.autoscale()
    axes.set(xlabel="first component", ylabel="second component")
    axes.set(title=f"{plain(data.title)}: classes to 0.5, 1 and 2 deviations")
    caption = "each class in its\nown two components"
    right.legend(*small[0].get_legend_handles_labels(), loc="lower right", markerscale=8, title=caption)
    return figure


def p_values(real: pd.DataFrame, paper: pd.DataFrame | None, control: np.ndarray) -> Figure:
    """Each class's p-value with its interval, and the p-values of truly random splits."""
    figure, (left, right) = panels(1, 2)
    places = np.arange(len(real))
    left.errorbar(places, real.p, [real.p - real.low, real.high - real.p], **OURS)
    if paper is not None:
        left.plot(places, paper.p, **PAPER)
    left.axhline(0.05, color=GREY, linewidth=0.8, label="0.05")
    left.set_xticks(places, list(map(plain, real.label)))
    left.set(xlabel="class", ylabel="p-value", title="The split as given")
    right.ecdf(control, label="ours")
    right.plot([0, 1], [0, 1], ":", color=GREY, label="uniform")
    right.set(xlabel="p-value", ylabel="share at or below", title=f"Control: {len(control)} random splits of a class")
    left.legend(frameon=True)
    right.legend()
    return figure


def movie_distances(frames: np.ndarray, labels: np.ndarray, title: str) -> Figure:
    """Along a movie: the distance from the frame before, from the class's mean, and from the mean of all."""
    pixels = frames.reshape(len(frames), -1).astype(np.float32)
    means = pd.DataFrame(pixels).groupby(labels).transform("mean").to_numpy()
    origins = {"frame before": np.r_[pixels[:1], pixels[:-1]], "class mean": means, "overall mean": pixels.mean(0)}
    figure, column = panels(3, 1, (8.5, 4.6), sharex=True)
    for axes, (name, origin) in zip(column, origins.items(), strict=True):
        axes.plot(np.linalg.norm(pixels - origin, axis=1), ".", markersize=1)
        axes.vlines(np.flatnonzero(labels[1:] != labels[:-1]), 0, 1, GREY, lw=0.5, transform=axes.get_xaxis_transform())
        axes.set(ylabel=f"distance from\n{name}")
    column[0].set(title=plain(title))
    column[-1].set(xlabel="frame (lines part the classes)")
    return figure


def lines(series: Mapping[str, np.ndarray], xlabel: str, ylabel: str, title: str, log: bool = False) -> Figure:
    """Named curves against their index."""
    figure, axes = panels(size=(7, 3.2))
    for name, values in series.items():
        axes.plot(values, label=name)
    axes.set(xlabel=xlabel, ylabel=ylabel, title=plain(title), yscale="log" if log else "linear")
    axes.legend()
    return figure


def draw_coverage(axes: Axes, architecture: Architecture, side: int | None = None) -> None:
    """How many nodes see each pixel, darker for more, with the image's outline."""
    counts = architecture.coverage()
    axes.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max())
    inside = frame(counts[None], (side, side)) if side else counts
    seen = f"{inside.min()}–{inside.max()}" if np.ptp(inside) else f"{inside.max()}"
    if side:
        corner = (architecture.retina - side) // 2 - 0.5
        axes.add_patch(Rectangle((corner, corner), side, side, fill=False, color="black", clip_on=False))
    axes.set(title=f"{architecture}\nseen {seen}×", xticks=[], yticks=[])
    axes.spines[:].set_visible(False)


def coverages(chosen: Sequence[Architecture], side: int | None = None, columns: int = 7) -> Figure:
    """`draw_coverage` for several architectures."""
    rows = max(-(-len(chosen) // columns), 1)
    figure, grid = panels(rows, columns, (9, rows * (9 / columns + 0.4)), squeeze=False)
    for axes, architecture in zip(grid.flat, chosen, strict=False):
        draw_coverage(axes, architecture, side)
    for axes in grid.flat[len(chosen) :]:
        axes.set_axis_off()
    return figure


def retina(architecture: Architecture, image: np.ndarray) -> Figure:
    """An image on the padded retina, two neighbouring fields, and the patch that each node sees."""
    figure, (left, right) = panels(1, 2, (8, 4.1))
    padded, size = frame(image[None], (architecture.retina,) * 2), architecture.patch
    left.imshow(padded[0], vmin=0, vmax=255)
    start = architecture.stride * (architecture.grid // 3) - 0.5
    for step, colour in enumerate([BLUE, GREEN][: architecture.grid]):
        corner = start + step * architecture.stride, start
        left.add_patch(Rectangle(corner, size, size, fill=False, color=colour, lw=2))
    left.set(title=f"{architecture}: two neighbouring fields", xlabel="pixel", ylabel="pixel")
    patches = padded.ravel()[np.array(architecture.fields(padded.shape[1:]))].reshape(-1, size, size)
    draw_tiles(right, patches, architecture.grid, f"What its {architecture.grid}×{architecture.grid} nodes see")
    return figure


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
    last.set(xlabel="sigma", ylabel="two-bin entropy (bits)", title="The formula finds the peak")
    return figure


def group_rows(patches: np.ndarray, groups: np.ndarray, weights: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The heaviest members of the heaviest groups, a group a row, with NaN where there are too few."""
    shown = np.full((*shape, *patches.shape[1:]), np.nan)
    for row, group in zip(shown, np.argsort(-np.bincount(groups, weights), kind="stable"), strict=False):
        members = np.flatnonzero(groups == group)
        members = members[np.argsort(-weights[members], kind="stable")][: shape[1]]
        row[: len(members)] = patches[members]
    return shown.reshape(-1, *patches.shape[1:])


def draw_node(
    left: Axes, right: Axes, patches: np.ndarray, groups: np.ndarray, wins: np.ndarray, transitions: coo_array
) -> None:
    """A node's temporal groups, and its transition counts sorted by group and summed into at most 100 bands."""
    shape = min(groups.max() + 1, 12), min(np.bincount(groups).max(), 12)
    draw_tiles(left, group_rows(patches, groups, wins, shape), shape[1], "Commonest coincidences, a group a row")
    bands = min(len(groups), 100)
    band = np.argsort(np.argsort(groups, kind="stable")) * bands // len(groups)
    summed = np.bincount(band[transitions.row] * bands + band[transitions.col], transitions.data, bands**2)
    shades = np.sqrt(summed.reshape(bands, bands))
    right.imshow(shades, cmap="Blues", vmax=np.percentile(shades, 99), extent=(0, len(groups), len(groups), 0))
    edges = np.r_[0, np.bincount(groups).cumsum()]
    for x, y in [(edges.repeat(2)[1:], edges.repeat(2)[:-1]), (edges.repeat(2)[:-1], edges.repeat(2)[1:])]:
        right.plot(x, y, color=GREEN, linewidth=1, scalex=False, scaley=False)
    right.set(title="Transitions, with the groups outlined", xlabel="coincidence, by group", ylabel="coincidence")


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
