"""The audit of a data set: its classes in principal components, and the permutation test."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from sklearn.decomposition import PCA

from htmlib.data.dataset import Dataset
from htmlib.show.style import BLUE, GREEN, GREY, OURS, PAPER, panels, plain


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
