"""Widgets for the first paper. Each computes with the real stages, and caches those that did not change."""

from functools import cache, lru_cache

import ipywidgets as ipw
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from htmlib.data.dataset import Split
from htmlib.model import scales
from htmlib.model.geometry import Architecture, field_shape, middle_node
from htmlib.model.merging import cut, merge_order
from htmlib.model.movies import ORDERINGS, Movie, make_movie
from htmlib.model.single.estimator import SingleLevelHTM
from htmlib.model.spatial import nearest, pool, squared_distances
from htmlib.model.transitions import count_transitions
from htmlib.show import single
from htmlib.show.live import Live, choice, slider, stops
from htmlib.show.plots import draw_bars
from htmlib.show.style import GREEN, draw_tiles, panels, plain, plain_log_ticks, redraw

FRAMES = 300  # in the movie player


def movie_player(train: Split) -> Live:
    """Play or scrub a movie of a few hundred training images, by ordering."""
    some = train.per_class(max(FRAMES // len(np.unique(train.labels)), 1))
    figure, axes = panels(size=(8, 1.4))

    @cache
    def film(ordering: str) -> Movie:
        shown = some[:2] if ordering == "exhaustive" else some
        return make_movie(shown.images, shown.labels, ordering, max(some.images.shape[1:]) + 8, random_state=0)

    def draw(ordering: str, now: int) -> Figure:
        frames = film(ordering).frames.take(range(now - 7, now + 1), axis=0, mode="clip")
        draw_tiles(redraw(axes), frames, 8, f"Frame {now} (right) and the seven before it")
        return figure

    now, play = slider("frame", 7, 0, len(some) - 1), ipw.Play(7, min=0, max=len(some) - 1, interval=200)
    ipw.link((play, "value"), (now, "value"))
    return Live(draw, [play], ordering=choice("ordering", ORDERINGS), now=now)


def coverage_explorer(side: int) -> Live:
    """Patch, overlap and grid against the coverage map."""
    figure, axes = panels(size=(4, 4))

    def draw(patch: int, overlap: int, grid: int) -> tuple[Figure, str]:
        architecture = Architecture.of(patch, overlap, grid)
        single.draw_coverage(redraw(axes), architecture, side)
        suits = "suits" if architecture.suits(side) else "does not suit"
        return figure, f"{architecture} {suits} {side}×{side} images."

    start = Architecture.for_side(side)
    return Live(
        draw,
        patch=slider("patch", start.patch, 1, side),
        overlap=slider("overlap", start.overlap, 0, side - 1),
        grid=slider("grid", start.grid, 1, side),
    )


def scale_explorer(patches: np.ndarray, shape: tuple[int, ...] = ()) -> Live:
    """maxDist against a node's coincidences and box-counting curve, and sigma against its beliefs.

    `shape` is that of the flat `patches`, if they are not square.
    """
    curve, shape = scales.box_count([patches]), shape or (round(patches.shape[1] ** 0.5),) * 2
    figure, (left, middle, right) = panels(1, 3, (9.5, 3.1))
    single.draw_box_count(middle, curve)
    middle.minorticks_off()
    marker = middle.axvline(curve.turning_point(), color="black")
    bars = right.stairs(np.zeros(20), np.linspace(0, 1, 21), fill=True)
    right.set(xlabel="belief", ylabel="share of beliefs", ylim=(0, 0.5))

    @lru_cache(16)
    def pooled(max_dist: float) -> tuple[np.ndarray, np.ndarray]:
        stored = pool(patches, max_dist)
        return stored, squared_distances(stored[:: -(-len(stored) // 64)], patches[:: -(-len(patches) // 1000)])

    def draw(max_dist: float, sigma: float) -> tuple[Figure, str]:
        stored, squares = pooled(max_dist)
        beliefs = np.exp(-squares / sigma**2)
        shown = stored[np.linspace(0, len(stored) - 1, min(len(stored), 64), dtype=int)].reshape(-1, *shape)
        draw_tiles(redraw(left), shown, 8, f"{len(shown)} of {len(stored)} coincidences")
        marker.set_xdata([max_dist])
        bars.set_data(np.histogram(beliefs, 20, (0, 1))[0] / beliefs.size)
        return figure, f"Two-bin entropy: {single.two_bin_entropy(beliefs):.2f} bits."

    top, start = curve.scales[-1], curve.turning_point()
    sigma = scales.node_sigma(patches, pooled(start)[0])
    return Live(
        draw,
        max_dist=slider("maxDist", start, top / 200, top, top / 200),
        sigma=slider("sigma", sigma, top / 100, 2 * top, top / 100),
    )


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
        single.draw_node(left, right, patches, cut(merges, n_groups), wins, transitions)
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
