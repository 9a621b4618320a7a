"""Building a hierarchy of the papers from movies, one level at a time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array
from sklearn.neighbors import kneighbors_graph

from htmlib.imaging import frame, to_bytes
from htmlib.model import scales
from htmlib.model.contrast import UNIT, by_contrast
from htmlib.model.geometry import Levels, Wiring
from htmlib.model.grouping import Rule, find_groups, win_shares
from htmlib.model.growing import flows, fuzzy_table
from htmlib.model.kernels import gather_sum
from htmlib.model.levels.patches import PatchLevel, cut_patches
from htmlib.model.levels.tuples import TupleLevel, select_rows
from htmlib.model.messages import feed_forward, winning_groups
from htmlib.model.movies import Film, Movie, by_position, excerpts, film, from_clips, zigzag
from htmlib.model.network import OUTSIDE, Network, Node, at_level
from htmlib.model.spatial import distinct_rows, nearest, quantise
from htmlib.model.tables import group_table, normalise
from htmlib.model.transitions import count_transitions
from htmlib.runtime.threads import blocks, thread_map

BLOCK = 128
CONTROLS = "random", "shuffled", "appearance"  # groupings in which time plays no part
ALIKE = 5  # the nearest coincidences that count as neighbours by appearance
BRIEF = 2500  # frames that maxDist is estimated on, where HSR will move the coincidences anyway
SIGMA_RATIO = 0.43  # of sigma to maxDist, unless sigma is given


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    """The settings of pretraining, which `HierarchicalHTM` describes."""

    levels: Levels | str
    retina: int | None
    n_shared: int | None
    n_patterns: int | None
    movie: str | Film
    margin: int
    top_from_stills: bool
    max_dist: float | str | None
    sigma: float | str | None
    max_coincidences: tuple[int | None, ...]
    transition_memory: tuple[int, ...]
    grouping: str | Rule
    group_size: tuple[int, ...]
    fuzzy: bool
    power: float | None
    soft: bool
    standardise: bool
    contrast: float | None
    start: str


def commonest(winners: np.ndarray, limit: int | None, rng: np.random.Generator) -> np.ndarray:
    """The `limit` coincidences that won most often, with ties broken at random."""
    counts = np.bincount(winners)
    return np.sort(np.argsort(-counts - rng.random(len(counts)) / 2)[:limit])


class Builder:
    """Adds one level at a time to a network. Real `clips` take the place of movies made from images."""

    independent_children = 4.5  # overlapping children repeat one another, so together they count as this many
    tint = 1.0

    def __init__(
        self,
        settings: Pretraining,
        retina: int,
        rng: np.random.Generator,
        n_jobs: int | None,
        clips: Sequence[np.ndarray],
    ) -> None:
        self.settings, self.rng, self.n_jobs = settings, rng, n_jobs
        self.video = from_clips(excerpts(clips, rng), retina) if clips else None
        self.network = Network((retina, retina), [], np.empty(0))

    @property
    def shares_node(self) -> bool:
        """Whether all positions of the next level share one node."""
        return self.settings.n_shared is None or len(self.network.levels) < self.settings.n_shared

    @property
    def most(self) -> int | None:
        """The most coincidences in a node of the next level."""
        return at_level(self.settings.max_coincidences, len(self.network.levels))

    def parts(self, wired: Wiring) -> list[np.ndarray]:
        """The children of each node of the next level."""
        return np.split(wired.children, 1 if self.shares_node else len(wired.children))

    def power(self, children: np.ndarray) -> float:
        return self.settings.power or min(1.0, self.independent_children / children.shape[1])

    def film(self, images: np.ndarray, by_columns: bool = True) -> Movie:
        if self.video:
            return self.video
        images = frame(images, self.network.shape)
        return film(self.settings.movie, images, self.network.shape[0], self.rng, self.settings.margin, by_columns)

    def find_groups(self, transitions: csr_array, shares: np.ndarray) -> np.ndarray:
        rule = "maxstab" if self.settings.grouping in CONTROLS else self.settings.grouping
        return find_groups(rule, transitions, shares, at_level(self.settings.group_size, len(self.network.levels)))

    def transitions(self, winners: np.ndarray, stored: np.ndarray, sweeps: np.ndarray) -> csr_array:
        """How often the `stored` coincidences follow one another, or what a control puts in the place of that."""
        depth = len(self.network.levels)
        if self.settings.grouping == "appearance" and len(stored) > 1:
            alike = kneighbors_graph(stored, min(ALIKE, len(stored) - 1), metric="hamming" if depth else "euclidean")
            return csr_array(alike + alike.T, dtype=np.float32)
        if self.settings.grouping == "shuffled":
            winners = self.rng.permutation(winners)
        return count_transitions(winners, len(stored), at_level(self.settings.transition_memory, depth), sweeps)

    def table(self, winners: np.ndarray, stored: np.ndarray, sweeps: np.ndarray) -> coo_array:
        """The table of a node whose `stored` coincidences won in this order."""
        count = len(stored)
        shares = win_shares(winners, count)
        transitions = self.transitions(winners, stored, sweeps)
        groups = self.find_groups(transitions, shares)
        if self.settings.fuzzy:
            table = fuzzy_table(flows(transitions, shares), shares, groups)
        else:
            table = group_table(groups, shares)
        if self.settings.grouping == "random":  # the same table with its rows dealt anew: time plays no part
            table = coo_array((table.data, (self.rng.permutation(count)[table.row], table.col)), table.shape)
        return table

    def first_views(self, images: np.ndarray, children: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """For each node of level 1, the patches that it sees one after another; and their sweeps."""
        is_made = not self.video and not callable(self.settings.movie)
        if self.shares_node and is_made:  # one window snakes over each pattern
            side = math.isqrt(children.shape[1])
            movie = zigzag(frame(images, self.network.shape), side, side - 1)
            return [movie.frames.reshape(len(movie.frames), -1)], movie.sweeps
        movie = self.film(images)
        if self.shares_node:
            return [cut_patches(movie.frames, children)], by_position(movie, len(children))
        return [cut_patches(movie.frames, field[None]) for field in children], movie.sweeps

    def store_patches(self, patches: np.ndarray, max_dist: float) -> np.ndarray:
        stored, winners = quantise(patches, max_dist)
        return stored[commonest(winners, self.most, self.rng)]

    def first_level(self, images: np.ndarray, wired: Wiring) -> PatchLevel:
        max_dist, sigma, contrast = self.settings.max_dist, self.settings.sigma, self.settings.contrast
        views, sweeps = self.first_views(images, wired.children)
        if contrast is not None:
            channels = views[0].shape[1] // wired.children.shape[1]
            views = [to_bytes(by_contrast(view.astype(np.float32), contrast, self.tint, channels)) for view in views]
        frames = scales.MAX_FRAMES if contrast is None else BRIEF
        samples = [scales.node_patches(view, [np.arange(view.shape[1])], frames)[0] for view in views]
        if max_dist is None or isinstance(max_dist, str):
            curve = scales.box_count(samples, self.n_jobs)
            max_dist = curve.scale_for(self.most) if self.most and max_dist is None else curve.turning_point()
        nodes = []
        for children, patches in zip(self.parts(wired), views, strict=True):
            stored = self.store_patches(patches, max_dist)
            table = self.table(nearest(patches, stored), stored, sweeps)
            nodes.append(Node(children, stored.astype(np.float32), table, pools=wired.pools))
        if sigma == "auto":
            sigma = scales.estimate_sigma(samples, [node.coincidences for node in nodes], self.n_jobs)
        if sigma is None:
            sigma = SIGMA_RATIO * max_dist if contrast is None else UNIT
        return PatchLevel(nodes, float(sigma or 1), contrast)

    def add_first_level(self, images: np.ndarray, wired: Wiring) -> None:
        self.network.levels.append(self.first_level(images, wired))

    def watch(self, frames: np.ndarray, parts: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each new node, its coincidences and its winners: position after position, frame by frame."""
        network, shape = self.network, frames.shape[1:]
        frames, number = distinct_rows(frames.reshape(len(frames), -1))
        frames = frames.reshape(-1, *shape)

        def strongest(block: slice) -> np.ndarray:
            return winning_groups(feed_forward(network, frames[block]).traces[-1].messages)

        groups = np.hstack(
            thread_map(strongest, blocks(len(frames), BLOCK), self.n_jobs, "pretraining"), dtype=np.int32
        )
        stored, winners, has_forgotten = [], [], False
        for part in parts:
            tuples, seen = distinct_rows(tuples_of(groups, part))
            seen = seen.reshape(len(part), -1)[:, number]
            kept = commonest(seen.ravel(), self.most, self.rng)
            stored.append(tuples[kept])
            winners.append(seen)
            has_forgotten |= len(kept) < len(tuples)
        if has_forgotten:
            winners = list(self.most_active(frames, parts, stored)[:, :, number])
        return [(tuples, seen.ravel()) for tuples, seen in zip(stored, winners, strict=True)]

    def most_active(self, frames: np.ndarray, parts: list[np.ndarray], stored: list[np.ndarray]) -> np.ndarray:
        """The winner among each node's `stored` tuples, (nodes, positions, frames)."""
        sizes = self.network.levels[-1].sizes()
        taps = [select_rows(part, tuples, sizes) for part, tuples in zip(parts, stored, strict=True)]

        def winners(block: slice) -> np.ndarray:
            logs = np.log(feed_forward(self.network, frames[block]).messages[-1])
            best = [gather_sum(t, logs).reshape(len(s), -1).argmax(0) for t, s in zip(taps, stored, strict=True)]
            return np.concatenate(best).reshape(len(parts), -1, logs.shape[1])

        return np.dstack(thread_map(winners, blocks(len(frames), BLOCK), self.n_jobs, "forgetting"))

    def add_level(self, movie: Movie, wired: Wiring) -> None:
        parts = self.parts(wired)
        sweeps = by_position(movie, len(parts[0]))
        learned = zip(parts, self.watch(movie.frames, parts), strict=True)
        nodes = [Node(part, stored, self.table(won, stored, sweeps)) for part, (stored, won) in learned]
        self.network.levels.append(TupleLevel(nodes, self.power(wired.children)))

    def add_top(self, frames: np.ndarray, classes: np.ndarray, wired: Wiring) -> None:
        [(stored, winners)] = self.watch(frame(frames, self.network.shape), [wired.children])
        top = Node(wired.children, stored, class_table(winners, classes, len(stored)))
        self.network.levels.append(TupleLevel([top], self.power(wired.children)))


def tuples_of(groups: np.ndarray, children: np.ndarray) -> np.ndarray:
    """The winning `groups` of a node's children, with a row for each of its positions in turn and each frame."""
    seen = np.where(children[:, :, None] == OUTSIDE, OUTSIDE, groups[children])
    return seen.swapaxes(1, 2).reshape(-1, children.shape[1])


def class_table(winners: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """PCW: how often each of `count` coincidences won, as a share of each class's frames."""
    counts = coo_array((np.ones(len(winners), np.float32), (winners, classes)), (count, classes.max() + 1))
    return normalise(counts).toarray()
