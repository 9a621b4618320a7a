"""The audit of a data set: its classes in principal components, and the permutation test."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Rectangle
from sklearn.decomposition import PCA

from htmlib.data.dataset import Dataset
from htmlib.show.style import GREEN, GREY, OURS, PALETTE, PAPER, panels, plain


def _draw_class(axes: Axes, train: np.ndarray, test: np.ndarray) -> int:
    """One class's points and the box around its training points. Gives the number of test points outside it."""
    low, high = train.min(0), train.max(0)
    outside = ((test < low) | (test > high)).any(1)
    axes.plot(*train.T, ".", color="#cccccc", markersize=1.5, label="training")
    axes.plot(*test[~outside].T, ".", color=GREEN, markersize=1.5, label="test")
    axes.plot(*test[outside].T, "x", color="black", markersize=5, label="test, outside the box")
    box = Rectangle(tuple(low), *high - low, fill=False, color=GREY, linewidth=0.7, label="the training set's box")
    axes.add_patch(box)
    return int(outside.sum())


def pca_views(data: Dataset) -> Figure:
    """Up to ten classes in the first two principal components of all, and each in its own."""
    pixels = np.concatenate([data.train.images, data.test.images]).reshape(len(data.train) + len(data.test), -1) / 255
    labels, in_test = np.r_[data.train.labels, data.test.labels], np.arange(len(pixels)) >= len(data.train)
    figure, _ = panels(size=(10, 4.8))
    figure.clear()
    grid = figure.add_gridspec(1, 2, width_ratios=[1, 1.3])
    left, right = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    axes, points, small = left.subplots(), PCA(2, random_state=0).fit_transform(pixels), right.subplots(3, 4).ravel()
    for view in small:
        view.set_axis_off()
    for label, view, colour in zip(data.classes[:10], small, cycle(PALETTE), strict=False):
        mine = labels == label
        if (mine & ~in_test).sum() < 3:
            continue
        variances, directions = np.linalg.eigh(np.cov(points[mine].T))
        angle = np.degrees(np.arctan2(*directions[::-1, 0]))
        centre, deviations = tuple(points[mine].mean(0)), np.sqrt(variances.clip(0))
        axes.add_patch(Ellipse(centre, *2 * deviations, angle=angle, fc=(colour, 0.08), ec=colour, linewidth=1.3))
        axes.annotate(plain(label), centre, ha="center", va="center", size=14, weight="bold", color=colour)
        own = PCA(2, random_state=0).fit_transform(pixels[mine])
        outside = _draw_class(view, own[~in_test[mine]], own[in_test[mine]])
        view.set_title(f"“{plain(label)}”: {outside} outside")
    axes.autoscale()
    axes.set(xlabel="first component", ylabel="second component")
    axes.set(title=f"{plain(data.title)}: each class to one standard deviation")
    right.legend(*small[0].get_legend_handles_labels(), loc="lower right", markerscale=2)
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
