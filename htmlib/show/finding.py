"""Strangers, the cuts through a line, what was found in a picture, and the evidence behind an answer."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.figure import Figure
from sklearn.metrics.pairwise import cosine_similarity

from htmlib.data.pictures import Picture
from htmlib.finding.scenes import Found, with_boxes
from htmlib.model.hierarchy.estimator import HierarchicalHTM
from htmlib.preparing.cutting import Cuts
from htmlib.show.style import BLUE, GREY, ORANGE, draw_image, draw_tiles, panels, plain

NEAREST = 4  # remembered examples beside an explanation


def histograms(shares: Mapping[str, Mapping[str, np.ndarray]]) -> Figure:
    """A panel for each score from 0 to 1, with a histogram for each kind of image."""
    figure, row = panels(1, len(shares), (8.5, 2.8), sharey=True, squeeze=False)
    for axes, (score, kinds) in zip(row[0], shares.items(), strict=True):
        for kind, values in kinds.items():
            percent = np.full(len(values), 100 / len(values))
            axes.hist(values, np.linspace(0, 1, 21), weights=percent, histtype="step", linewidth=1.8, label=kind)
        axes.set(xlabel=score)
    row[0, 0].set(ylabel="images (%)")
    row[0, -1].legend()
    return figure


def cuts_through(strip: np.ndarray, cuts: Cuts, chosen: Sequence[int]) -> Figure:
    """A strip with all its cuts, and the `chosen` ones in colour."""
    figure, axes = panels(size=(8.5, 8.5 * len(strip) / strip.shape[1] + 0.2))
    draw_image(axes, 255 * strip)
    for number, columns in enumerate(cuts.columns):
        look = {"color": ORANGE, "linewidth": 2.2} if number in chosen else {"color": GREY, "linewidth": 0.6}
        axes.plot(columns - 0.5, range(len(strip)), **look)
    axes.set_axis_off()
    return figure


def found_in(pictures: Sequence[Picture], found: Sequence[Sequence[Found]]) -> Figure:
    """Pictures side by side, with a box and a label for each thing found."""
    figure, row = panels(1, len(pictures), (8.5, 4.4), squeeze=False)
    for axes, picture, own in zip(row[0], pictures, found, strict=True):
        axes.imshow(with_boxes(picture, own), interpolation="antialiased")
        axes.set_axis_off()
    return figure


def nearest_examples(model: HierarchicalHTM, image: np.ndarray, label: object, count: int = NEAREST) -> np.ndarray:
    """The remembered examples of a class whose messages to the top node are most like the image's."""
    examples = model.examples_[model.classes_[model.example_classes_] == label]
    if not len(examples):
        return examples
    logs = np.log(model.transform(np.r_[image[None], np.interp(examples, (0, 255), model.pixel_range_)]))
    logs -= logs.mean(0)
    return examples[np.argsort(-cosine_similarity(logs[:1], logs[1:])[0])[:count]]


def explanation(model: HierarchicalHTM, images: np.ndarray) -> Figure:
    """For each image, the evidence for its likeliest class against the next, and the nearest examples of both."""
    figure, grid = panels(len(images), 4, (8.5, 0.2 + 1.3 * len(images)), squeeze=False, width_ratios=[1, 1, 3, 3])
    ranked = model.classes_[np.argsort(-model.predict_proba(images), axis=1)[:, :2]]
    colours = LinearSegmentedColormap.from_list("evidence", [ORANGE, "white", BLUE])
    for (seen, why, *alike), image, evidence, pair in zip(grid, images, model.explain(images), ranked, strict=True):
        draw_tiles(seen, np.interp(image, model.pixel_range_, (0, 255))[None], 1)
        why.imshow(evidence, cmap=colours, norm=CenteredNorm())
        why.set(title=plain(f"{pair[0]}, not {pair[1]}"), frame_on=False, xticks=[], yticks=[])
        for axes, label in zip(alike, pair, strict=True):
            draw_tiles(axes, nearest_examples(model, image, label), NEAREST, f"The nearest examples of {label}")
    return figure
