"""Inside the single-level network: a node's groups, and why an image got its class."""

from functools import lru_cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.sparse import coo_array

from htmlib.data.dataset import Split
from htmlib.model.geometry import field_shape, middle_node
from htmlib.model.merging import cut, merge_order
from htmlib.model.movies import make_movie
from htmlib.model.single.estimator import SingleLevelHTM
from htmlib.model.spatial import nearest
from htmlib.model.transitions import count_transitions
from htmlib.show.live import Live, slider, stops
from htmlib.show.plots import draw_bars
from htmlib.show.style import GREEN, draw_tiles, panels, plain, redraw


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


class NodeLens:
    """One node of a fitted network, grouped anew with any memory and group count."""

    def __init__(self, model: SingleLevelHTM, train: Split) -> None:
        self.model, self.nodes = model, model.network_.levels[0]
        self.middle = middle_node(len(self.nodes))
        self.frames = make_movie(train.images, train.labels).frames
        self.winners, self.merges = lru_cache(32)(self._winners), lru_cache(8)(self._merges)

    def _winners(self, index: int) -> np.ndarray:
        pixels = self.frames.reshape(len(self.frames), -1)
        return nearest(pixels.take(self.nodes[index].children[0], axis=1), self.nodes[index].coincidences)

    def _merges(self, index: int, memory: int) -> tuple:
        transitions = count_transitions(self.winners(index), len(self.nodes[index].coincidences), memory)
        return transitions.tocoo(), merge_order(transitions)

    def figure(self, node: int, memory: int, n_groups: int, row: np.ndarray | None = None) -> Figure:
        """The node's groups and sorted transitions, in a new figure or in a `row` of two axes."""
        left, right = panels(1, 2, (8.5, 4.2))[1] if row is None else map(redraw, row)
        transitions, merges = self.merges(node, memory)
        shape = field_shape(self.nodes[node].children[0], self.frames.shape[1:])
        patches = self.nodes[node].coincidences.reshape(-1, *shape)
        wins = np.bincount(self.winners(node), minlength=len(patches))
        draw_node(left, right, patches, cut(merges, n_groups), wins, transitions)
        return left.figure

    def widget(self) -> Live:
        """`figure` with sliders."""
        row, model = panels(1, 2, (7.5, 3.7))[1], self.model
        count = self.nodes[self.middle].n_groups
        return Live(
            lambda **values: self.figure(**values, row=row),
            node=slider("node", self.middle, 0, len(self.nodes) - 1),
            memory=stops("memory", sorted({1, 4, 16, 64, model.transition_memory}), model.transition_memory),
            n_groups=slider("groups", count, 1, max(50, 2 * count)),
        )


class Explanation:
    """Why a single-level network gave a test image its class."""

    def __init__(self, model: SingleLevelHTM, test: Split) -> None:
        self.model, self.test = model, test

    def figure(self, index: int, row: np.ndarray | None = None) -> Figure:
        """The image, the class scores, and each node's preference between the two best classes' tuples."""
        left, middle, right = panels(1, 3, (9, 3))[1] if row is None else map(redraw, row)
        model, image, network = self.model, self.test.images[index : index + 1], self.model.network_
        scores, selected = model.class_scores(image)[0], model.group_beliefs(image)[0][network.taps(1)[0]]
        tuples, classes = network.top.links()
        first, second = np.argsort(-scores)[:2]
        votes = [max(selected[tuples[classes == k]], key=np.sum) for k in (first, second)]
        lead = (votes[0] - votes[1]).reshape(-1, round(len(votes[0]) ** 0.5))
        draw_tiles(left, image, 1, f"Test image {index}, labelled {self.test.labels[index]}")
        read, other = model.classes_[[first, second]]
        draw_bars(middle, model.classes_, scores - scores.min(), "score above the lowest", f"Read as {read}")
        right.imshow(lead, cmap="PuOr", vmin=-np.abs(lead).max() - 1e-9, vmax=np.abs(lead).max() + 1e-9)
        right.set(title=plain(f"Nodes for {read} (purple)\nand for {other} (brown)"), xticks=[], yticks=[])
        return left.figure

    def widget(self) -> Live:
        """`figure` with a slider."""
        row = panels(1, 3, (8, 2.8))[1]
        return Live(lambda index: self.figure(index, row), index=slider("test image", 0, 0, len(self.test) - 1))
