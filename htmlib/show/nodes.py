"""Inside the single-level network: a node's groups, and why an image got its class."""

import math
from functools import lru_cache

import ipywidgets as ipw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from htmlib.data.dataset import Split
from htmlib.model.geometry import field_shape, middle_node
from htmlib.model.merging import cut, merge_order
from htmlib.model.movies import make_movie
from htmlib.model.single.estimator import SingleLevelHTM
from htmlib.model.spatial import quantise
from htmlib.model.transitions import count_transitions
from htmlib.show.live import Live, slider, stops
from htmlib.show.plots import draw_bars
from htmlib.show.style import draw_tiles, panels, plain, redraw

GROUPS, MEMBERS = 8, 10  # that are drawn of a node
MOST_FRAMES = 8000  # that a node is grouped anew from


def draw_node(
    left: Axes, right: Axes, patches: np.ndarray, groups: np.ndarray, winners: np.ndarray, classes: np.ndarray
) -> None:
    """A row for each of a node's busiest groups: its commonest members, and the classes of the frames that it wins."""
    wins = np.bincount(winners, minlength=len(patches))
    busiest = np.argsort(-np.bincount(groups, wins), kind="stable")[:GROUPS]
    shown = np.zeros((len(busiest), MEMBERS, *patches.shape[1:]))
    frames, sizes = np.zeros((len(busiest), classes.max() + 1)), []
    for row, group in enumerate(busiest):
        members = np.flatnonzero(groups == group)
        commonest = members[np.argsort(-wins[members], kind="stable")][:MEMBERS]
        shown[row, : len(commonest)] = patches[commonest]
        frames[row] = np.bincount(classes[groups[winners] == group], minlength=frames.shape[1])
        sizes.append(f"{len(members):5} in all")
    title = f"The busiest {len(busiest)} of {groups.max() + 1} groups: commonest members"
    draw_tiles(left, np.concatenate(shown), MEMBERS, title, sizes)
    right.imshow(frames / np.bincount(classes), cmap="Blues", vmin=0, vmax=1)
    right.set(title="Share of each class that a group wins", xlabel="class", yticks=[])
    for axes in (left, right):
        axes.set_box_aspect(len(busiest) / MEMBERS)
    right.set_aspect("auto")


class NodeLens:
    """One node of a fitted network, grouped anew with any memory and group count.

    From a large training set the node learns again on a part, so that a slider answers at once.
    """

    def __init__(self, model: SingleLevelHTM, train: Split) -> None:
        self.model, self.nodes = model, model.network_.levels[0]
        self.middle = middle_node(len(self.nodes))
        some = train[:: math.ceil(len(train) / MOST_FRAMES)]
        self.note = f"Learned again from {len(some)} of the {len(train)} images" if len(some) < len(train) else ""
        movie = make_movie(some.images, some.labels)
        self.frames = movie.frames
        self.names, self.classes = np.unique(some.labels[movie.sources], return_inverse=True)
        self.pooled, self.merges = lru_cache(32)(self._pooled), lru_cache(8)(self._merges)

    def _pooled(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """A node's coincidences and winners."""
        pixels = self.frames.reshape(len(self.frames), -1)
        return quantise(pixels.take(self.nodes[index].children[0], axis=1), self.model.max_dist_)

    def _merges(self, index: int, memory: int) -> np.ndarray:
        stored, winners = self.pooled(index)
        return merge_order(count_transitions(winners, len(stored), memory))

    def figure(self, node: int, memory: int, n_groups: int, row: np.ndarray | None = None) -> Figure:
        """The node's groups and the classes that they win, in a new figure or in a `row` of two axes."""
        left, right = panels(1, 2, (8.5, 3.8))[1] if row is None else map(redraw, row)
        shape = field_shape(self.nodes[node].children[0], self.frames.shape[1:])
        stored, winners = self.pooled(node)
        groups = cut(self.merges(node, memory), n_groups)
        draw_node(left, right, stored.reshape(-1, *shape), groups, winners, self.classes)
        left.set(xlabel=self.note)
        names = list(map(plain, self.names))
        right.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 3))
        return left.figure

    def widget(self) -> Live:
        """`figure` with sliders."""
        row, model = panels(1, 2, (8.5, 3.8))[1], self.model
        count = self.nodes[self.middle].n_groups
        return Live(
            lambda **values: self.figure(**values, row=row),
            node=slider("node", self.middle, 0, len(self.nodes) - 1),
            memory=stops("memory", sorted({1, 4, 16, 64, model.transition_memory}), model.transition_memory),
            n_groups=slider("groups", count, 1, max(50, 2 * count)),
        )


class Explanation:
    """Why a single-level network gave a test image its class. A reader sees the images numbered from 1."""

    def __init__(self, model: SingleLevelHTM, test: Split, errors: np.ndarray) -> None:
        """`errors` are the indices of the misread images, in the order in which to visit them."""
        self.model, self.test, self.errors = model, test, [int(index) for index in errors]
        self.first = self.errors[0] if self.errors else 0

    def figure(self, index: int, row: np.ndarray | None = None) -> Figure:
        """The image, the class scores, and each node's preference between the two best classes' tuples."""
        left, middle, right = panels(1, 3, (9, 3))[1] if row is None else map(redraw, row)
        model, image, network = self.model, self.test.images[index : index + 1], self.model.network_
        scores, selected = model.class_scores(image)[0], model.group_beliefs(image)[0][model.taps()]
        tuples, classes = network.top.links()
        first, second = np.argsort(-scores)[:2]
        votes = [max(selected[tuples[classes == k]], key=np.sum) for k in (first, second)]
        lead = (votes[0] - votes[1]).reshape(-1, round(len(votes[0]) ** 0.5))
        doubt = " (a defect)" if index in self.test.defects else ""
        draw_tiles(left, image, 1, f"#{index + 1}, true class {self.test.labels[index]}{doubt}")
        read, other = model.classes_[[first, second]]
        draw_bars(middle, model.classes_, scores - scores.min(), "score above the lowest")
        middle.set(title=plain(f"Read as {read}: {'right' if read == self.test.labels[index] else 'wrong'}"))
        right.imshow(lead, cmap="PuOr", vmin=-np.abs(lead).max() - 1e-9, vmax=np.abs(lead).max() + 1e-9)
        right.set(title=plain(f"Nodes for {read} (purple)\nand for {other} (brown)"), xticks=[], yticks=[])
        return left.figure

    def widget(self) -> Live:
        """`figure` with a slider, and a button that moves it from error to error."""
        row = panels(1, 3, (8, 2.8))[1]
        number = slider("test image #", self.first + 1, 1, len(self.test))
        button = ipw.Button(description="Next error", icon="step-forward", disabled=not self.errors)

        def next_error(_: ipw.Button) -> None:
            index = number.value - 1
            if index in self.errors:
                later = self.errors[self.errors.index(index) + 1 :]
            else:
                later = sorted(error for error in self.errors if error > index)
            number.value = (later or self.errors)[0] + 1

        button.on_click(next_error)
        return Live(lambda number: self.figure(number - 1, row), [button], number=number)
