"""Unsupervised pretraining of a hierarchy, level by level, from movies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import cast

import numpy as np
from scipy.sparse import coo_array

from htmlib.imaging import frame, to_bytes
from htmlib.model import scales
from htmlib.model.contrast import UNIT, by_contrast
from htmlib.model.geometry import hierarchy_for, inked_side, soft_hierarchy_for, wiring
from htmlib.model.grouping import Rule, find_groups, win_shares
from htmlib.model.growing import flows, fuzzy_table
from htmlib.model.kernels import gather_sum
from htmlib.model.levels.patches import PatchLevel
from htmlib.model.levels.soft import SoftLevel, SoftPatchLevel, groups_at_each_position, soft_start
from htmlib.model.levels.tuples import TupleLevel, select_rows
from htmlib.model.messages import feed_forward, winning_groups
from htmlib.model.movies import Film, Movie, by_position, choose_patterns, excerpts, film, from_clips, zigzag
from htmlib.model.network import Level, Network, Node, at_level
from htmlib.model.spatial import distinct_rows, nearest, quantise
from htmlib.model.tables import group_table, normalise
from htmlib.model.transitions import count_transitions
from htmlib.runtime.threads import blocks, thread_map

BLOCK = 128
PER_CLASS = 3  # the fewest coincidences of a soft top node, for each class
BRIEF = 2500  # frames that maxDist is estimated on, where HSR will move the coincidences anyway
VOICES, SOFT_VOICES = 4.5, 2.0  # overlapping children repeat one another, so together they count as this many
SIGMA_RATIO = 0.43  # of sigma to maxDist, unless sigma is given


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    """The settings of pretraining, which `HierarchicalHTM` describes."""

    levels: tuple[tuple[int, int], ...] | str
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
    contrast: float | None
    start: str


def _commonest(winners: np.ndarray, limit: int | None, rng: np.random.Generator) -> np.ndarray:
    counts = np.bincount(winners)
    return np.sort(np.argsort(-counts - rng.random(len(counts)) / 2)[:limit])


class _Builder:
    """Adds one level at a time to a network."""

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

    def film(self, images: np.ndarray, by_columns: bool = True) -> Movie:
        if self.video:
            return self.video
        return film(self.settings.movie, images, self.network.shape[0], self.rng, self.settings.margin, by_columns)

    def group(self, winners: np.ndarray, count: int, sweeps: np.ndarray) -> coo_array:
        """The table of a node whose `count` coincidences won in this order."""
        settings, depth = self.settings, len(self.network.levels)
        shares = win_shares(winners, count)
        transitions = count_transitions(winners, count, at_level(settings.transition_memory, depth), sweeps)
        rule = "maxstab" if settings.grouping == "random" else settings.grouping
        groups = find_groups(rule, transitions, shares, at_level(settings.group_size, depth))
        if settings.fuzzy:
            table = fuzzy_table(flows(transitions, shares), shares, groups)
        else:
            table = group_table(groups, shares)
        if settings.grouping == "random":  # the same table with its rows dealt anew: time plays no part
            table = coo_array((table.data, (self.rng.permutation(count)[table.row], table.col)), table.shape)
        return table

    def first_views(self, images: np.ndarray, children: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """For each node of level 1, the patches that it sees one after another; and their sweeps."""
        is_made = not self.video and not callable(self.settings.movie)
        if self.shares_node and is_made:  # one window snakes over each pattern
            side = math.isqrt(children.shape[1])
            movie = zigzag(images, side, side - 1)
            return [movie.frames.reshape(len(movie.frames), -1)], movie.sweeps
        movie = self.film(images)
        pixels = movie.frames.reshape(len(movie.frames), -1)
        views = [pixels.take(field, axis=1) for field in children]
        if self.shares_node:
            return [np.concatenate(views)], by_position(movie, len(children))
        return views, movie.sweeps

    def add_first_level(self, images: np.ndarray, children: np.ndarray) -> None:
        max_dist, sigma = self.settings.max_dist, self.settings.sigma
        most = at_level(self.settings.max_coincidences, 0)
        views, sweeps = self.first_views(images, children)
        if (contrast := self.settings.contrast) is not None:
            views = [to_bytes(by_contrast(view.astype(np.float32), contrast)) for view in views]
        frames = scales.MAX_FRAMES if contrast is None else BRIEF
        samples = [scales.node_patches(view, [np.arange(view.shape[1])], frames)[0] for view in views]
        if max_dist is None or isinstance(max_dist, str):
            curve = scales.box_count(samples, self.n_jobs)
            max_dist = curve.scale_for(most) if most and max_dist is None else curve.turning_point()
        nodes = []
        for part, patches in zip(np.split(children, len(views)), views, strict=True):
            stored, winners = quantise(patches, max_dist)
            stored = stored[_commonest(winners, most, self.rng)]
            table = self.group(nearest(patches, stored), len(stored), sweeps)
            nodes.append(Node(part, stored.astype(np.float32), table))
        if sigma == "auto":
            sigma = scales.estimate_sigma(samples, [node.coincidences for node in nodes], self.n_jobs)
        if sigma is None:
            sigma = SIGMA_RATIO * max_dist if contrast is None else UNIT
        self.network.levels.append(PatchLevel(nodes, float(sigma or 1), contrast))

    def watch(
        self, frames: np.ndarray, parts: list[np.ndarray], most: int | None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each new node, its coincidences and its winners: position after position, frame by frame."""
        network, below = self.network, self.network.levels[-1]
        frames, number = distinct_rows(frames.reshape(len(frames), -1))
        frames, pieces = frames.reshape(-1, *network.shape), blocks(len(frames), BLOCK)

        def strongest(block: slice) -> np.ndarray:
            return winning_groups(feed_forward(network, frames[block]).traces[-1].messages)

        groups = np.hstack(thread_map(strongest, pieces, self.n_jobs, "pretraining"), dtype=np.int32)
        stored, winners, forgetful = [], [], False
        for part in parts:
            tuples, seen = distinct_rows(groups[part].swapaxes(1, 2).reshape(-1, part.shape[1]))
            seen = seen.reshape(len(part), -1)[:, number]
            kept = _commonest(seen.ravel(), most, self.rng)
            stored.append(tuples[kept])
            winners.append(seen)
            forgetful |= len(kept) < len(tuples)
        if forgetful:  # the most active of the coincidences that remain wins
            taps = [select_rows(part, tuples, below.sizes()) for part, tuples in zip(parts, stored, strict=True)]

            def most_active(block: slice) -> np.ndarray:
                logs = np.log(feed_forward(network, frames[block]).messages[-1])
                best = [gather_sum(t, logs).reshape(len(s), -1).argmax(0) for t, s in zip(taps, stored, strict=True)]
                return np.concatenate(best).reshape(len(parts), -1, logs.shape[1])

            winners = list(np.dstack(thread_map(most_active, pieces, self.n_jobs, "forgetting"))[:, :, number])
        return [(tuples, seen.ravel()) for tuples, seen in zip(stored, winners, strict=True)]

    def add(self, nodes: list[Node]) -> None:
        voices = SOFT_VOICES if self.settings.soft else VOICES
        power = self.settings.power or min(1.0, voices / nodes[0].children.shape[1])
        self.network.levels.append(TupleLevel(nodes, power))

    def add_level(self, movie: Movie, children: np.ndarray) -> None:
        parts = np.split(children, 1 if self.shares_node else len(children))
        sweeps = by_position(movie, len(parts[0]))
        most = at_level(self.settings.max_coincidences, len(self.network.levels))
        learned = zip(parts, self.watch(movie.frames, parts, most), strict=True)
        self.add([Node(part, stored, self.group(won, len(stored), sweeps)) for part, (stored, won) in learned])

    def add_top(self, frames: np.ndarray, classes: np.ndarray, children: np.ndarray, most: int | None) -> None:
        [(stored, winners)] = self.watch(frames, [children], most)
        if self.settings.soft and len(stored) < min(len(frames), 2 * (classes.max() + 1)):
            # Classes that differ only finely share their tuples. Each gets copies of its own, for HSR to pull apart.
            chosen = choose_patterns(classes, most or len(stored), self.rng)
            stored, winners, classes = stored[winners[chosen]], np.arange(len(chosen)), classes[chosen]
        counts = coo_array((np.ones(len(winners), np.float32), (winners, classes)), (len(stored), classes.max() + 1))
        self.add([Node(children, stored, normalise(counts).toarray())])


def _geometry(images: np.ndarray, settings: Pretraining, crop: bool) -> tuple[int, tuple[tuple[int, int], ...]]:
    """The retina and the levels. A soft network leaves some room around the bulk of the ink."""
    if not isinstance(settings.levels, str):
        return settings.retina or max(images.shape[1:]), settings.levels
    side = inked_side(images) if crop else max(images.shape[1:])
    if settings.soft:
        return soft_hierarchy_for(settings.retina or max(side, inked_side(images, 0.95) + 2))
    return hierarchy_for(settings.retina or side)


def _scramble(network: Network, rng: np.random.Generator) -> None:
    """Keep the sizes and forget all else: shuffle each column of every node's coincidences and table."""
    for node in (node for level in network.levels for node in level):
        node.coincidences = rng.permuted(node.coincidences, axis=0)
        node.table = rng.permuted(node.dense_table(), axis=0)


def _softened(network: Network) -> Network:
    """The same network, with exponents that HSR can move in the place of its tuples and powers."""
    first = cast(PatchLevel, network.levels[0])
    levels: list[Level] = [SoftPatchLevel(first.nodes, first.sigma, first.contrast)]
    for below, level in pairwise(network.levels):
        groups = groups_at_each_position(below.sizes())
        for node in level:
            node.exponents = soft_start(node.coincidences, groups[node.children[0]], cast(TupleLevel, level).power)
        levels.append(SoftLevel(level.nodes))
    return replace(network, levels=levels)


def pretrain(
    images: np.ndarray,
    classes: np.ndarray,
    settings: Pretraining,
    rng: np.random.Generator,
    n_jobs: int | None = -1,
    clips: Sequence[np.ndarray] = (),
    crop: bool = True,
) -> Network:
    """Learn coincidences and temporal groups without labels, then count the top node's winners by class.

    Real `clips` take the place of movies made from the images. With no images, the top node groups by time too.
    `crop` leaves an empty border out of the retina.
    """
    retina, levels = _geometry(np.concatenate([images, *clips]) if clips else images, settings, crop)
    first, *middle, top = wiring(retina, levels)
    images = frame(images, (retina, retina))
    chosen = choose_patterns(classes, settings.n_patterns, rng) if len(images) else classes
    builder = _Builder(settings, retina, rng, n_jobs, clips)
    builder.add_first_level(images[chosen], first)
    for children in middle:
        builder.add_level(builder.film(images[chosen]), children)
    most, stills = at_level(settings.max_coincidences, len(levels)), np.arange(len(images))
    if settings.soft and most and len(images):  # HSR will move them, so one image for each will do
        most = max(most, PER_CLASS * (classes.max() + 1))
        stills = choose_patterns(classes, most, rng)
    if not len(images):
        builder.add_level(builder.film(images), top)
    elif settings.top_from_stills or clips:
        builder.add_top(images[stills], classes[stills], top, most)
    else:
        movie = builder.film(images[chosen], by_columns=False)
        builder.add_top(movie.frames, classes[chosen][movie.sources], top, most)
    counts = np.bincount(classes) if len(images) else np.ones(builder.network.top.n_groups)
    network = replace(builder.network, priors=counts / counts.sum())
    if settings.start == "random":
        _scramble(network, rng)
    return _softened(network) if settings.soft else network
