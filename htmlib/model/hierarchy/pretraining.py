"""Unsupervised pretraining of a hierarchy, level by level, from movies."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array

from htmlib.imaging import frame
from htmlib.model import scales
from htmlib.model.geometry import hierarchy_for, inked_side, wiring
from htmlib.model.grouping import Rule, find_groups, win_shares
from htmlib.model.growing import flows, fuzzy_table
from htmlib.model.kernels import gather_sum
from htmlib.model.messages import by_node, feed_forward
from htmlib.model.movies import Film, Movie, by_position, choose_patterns, film, zigzag
from htmlib.model.network import Network, Node, at_level, select_rows
from htmlib.model.spatial import distinct_rows, nearest, quantise
from htmlib.model.tables import group_table, normalise
from htmlib.model.transitions import count_transitions
from htmlib.runtime.threads import blocks, thread_map

BLOCK = 128
VOICES = 4.5  # overlapping children repeat one another, so together they count as this many
SIGMA_RATIO = 0.43  # of sigma to maxDist, unless sigma is given


@dataclass(kw_only=True, repr=False, eq=False)
class Pretraining:
    """The settings of pretraining; `HierarchicalHTM` describes them. A tuple's last entry repeats upward."""

    levels: tuple[tuple[int, int], ...] | str = "auto"
    retina: int | None = None
    n_shared: int = 1
    n_patterns: int | None = 100
    movie: str | Film = "zigzag"
    margin: int = 1
    top_from_stills: bool = False
    max_dist: float | str | None = None
    sigma: float | str | None = None
    max_coincidences: tuple[int | None, ...] = (200, 500, 1500)
    transition_memory: tuple[int, ...] = (2, 5)
    grouping: str | Rule = "maxstab"
    group_size: tuple[int, ...] = (4, 12)
    fuzzy: bool = True
    power: float | None = None


def _commonest(winners: np.ndarray, limit: int | None, rng: np.random.Generator) -> np.ndarray:
    counts = np.bincount(winners)
    return np.sort(np.argsort(-counts - rng.random(len(counts)) / 2)[:limit])


class _Builder:
    """Adds one level at a time to a network."""

    def __init__(self, settings: Pretraining, retina: int, rng: np.random.Generator, n_jobs: int | None) -> None:
        self.settings, self.rng, self.n_jobs = settings, rng, n_jobs
        self.network = Network((retina, retina), 1.0, [], np.empty(0))

    def film(self, images: np.ndarray, by_columns: bool = True) -> Movie:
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
        if self.settings.n_shared and not callable(self.settings.movie):  # one window snakes over each pattern
            side = math.isqrt(children.shape[1])
            movie = zigzag(images, side, side - 1)
            return [movie.frames.reshape(len(movie.frames), -1)], movie.sweeps
        movie = self.film(images)
        pixels = movie.frames.reshape(len(movie.frames), -1)
        views = [pixels.take(field, axis=1) for field in children]
        if self.settings.n_shared:
            return [np.concatenate(views)], by_position(movie, len(children))
        return views, movie.sweeps

    def add_first_level(self, images: np.ndarray, children: np.ndarray) -> None:
        max_dist, sigma = self.settings.max_dist, self.settings.sigma
        most = at_level(self.settings.max_coincidences, 0)
        views, sweeps = self.first_views(images, children)
        samples = [scales.node_patches(view, [np.arange(view.shape[1])])[0] for view in views]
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
            sigma = SIGMA_RATIO * max_dist or 1
        self.network = replace(self.network, sigma=float(sigma), levels=[nodes])

    def watch(self, frames: np.ndarray, parts: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each new node, its coincidences and its winners: position after position, frame by frame."""
        network, below = self.network, self.network.levels[-1]
        frames, number = distinct_rows(frames.reshape(len(frames), -1))
        frames, pieces = frames.reshape(-1, *network.shape), blocks(len(frames), BLOCK)

        def winning_groups(block: slice) -> np.ndarray:
            sent = by_node(below, feed_forward(network, frames[block]).messages[-1])
            return np.concatenate([message.argmax(0) for message in sent]).reshape(-1, len(frames[block]))

        groups = np.hstack(thread_map(winning_groups, pieces, self.n_jobs, "pretraining"), dtype=np.int32)
        stored, winners, forgetful = [], [], False
        for part in parts:
            tuples, seen = distinct_rows(groups[part].swapaxes(1, 2).reshape(-1, part.shape[1]))
            seen = seen.reshape(len(part), -1)[:, number]
            kept = _commonest(seen.ravel(), at_level(self.settings.max_coincidences, len(network.levels)), self.rng)
            stored.append(tuples[kept])
            winners.append(seen)
            forgetful |= len(kept) < len(tuples)
        if forgetful:  # the most active of the coincidences that remain wins
            taps = [select_rows(part, tuples, below) for part, tuples in zip(parts, stored, strict=True)]

            def most_active(block: slice) -> np.ndarray:
                logs = np.log(feed_forward(network, frames[block]).messages[-1])
                best = [gather_sum(t, logs).reshape(len(s), -1).argmax(0) for t, s in zip(taps, stored, strict=True)]
                return np.concatenate(best).reshape(len(parts), -1, logs.shape[1])

            winners = list(np.dstack(thread_map(most_active, pieces, self.n_jobs, "forgetting"))[:, :, number])
        return [(tuples, seen.ravel()) for tuples, seen in zip(stored, winners, strict=True)]

    def add(self, nodes: list[Node]) -> None:
        network = self.network
        power = self.settings.power or min(1.0, VOICES / nodes[0].children.shape[1])
        self.network = replace(network, levels=[*network.levels, nodes], powers=(*network.powers, power))

    def add_level(self, movie: Movie, children: np.ndarray) -> None:
        shared = len(self.network.levels) < self.settings.n_shared
        parts = np.split(children, 1 if shared else len(children))
        sweeps = by_position(movie, len(parts[0]))
        learned = zip(parts, self.watch(movie.frames, parts), strict=True)
        self.add([Node(part, stored, self.group(won, len(stored), sweeps)) for part, (stored, won) in learned])

    def add_top(self, frames: np.ndarray, classes: np.ndarray, children: np.ndarray) -> None:
        [(stored, winners)] = self.watch(frames, [children])
        counts = coo_array((np.ones(len(winners), np.float32), (winners, classes)), (len(stored), classes.max() + 1))
        self.add([Node(children, stored, normalise(counts).toarray())])


def pretrain(
    images: np.ndarray, classes: np.ndarray, settings: Pretraining, rng: np.random.Generator, n_jobs: int | None = -1
) -> Network:
    """Learn coincidences and temporal groups without labels, then count the top node's winners by class."""
    if isinstance(levels := settings.levels, str):
        retina, levels = hierarchy_for(settings.retina or inked_side(images))
    else:
        retina = settings.retina or max(images.shape[1:])
    first, *middle, top = wiring(retina, levels)
    images = frame(images, (retina, retina))
    chosen = choose_patterns(classes, settings.n_patterns, rng)
    builder = _Builder(settings, retina, rng, n_jobs)
    builder.add_first_level(images[chosen], first)
    for children in middle:
        builder.add_level(builder.film(images[chosen]), children)
    if settings.top_from_stills:
        builder.add_top(images, classes, top)
    else:
        movie = builder.film(images[chosen], by_columns=False)
        builder.add_top(movie.frames, classes[chosen][movie.sources], top)
    return replace(builder.network, priors=np.bincount(classes) / len(classes))
