"""Building the default's hierarchy. It starts as the papers' does, from the tuples that a movie shows.

HSR will move every coincidence, so short movies will do. But it cannot add any, so each node gets its full number.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from htmlib.imaging import to_bytes
from htmlib.model.geometry import Wiring
from htmlib.model.grouping import with_count
from htmlib.model.hierarchy.building import Builder, class_table, commonest, tuples_of
from htmlib.model.levels.soft import SoftLevel, SoftPatchLevel, groups_at_each_position, measure, soft_start
from htmlib.model.messages import feed_forward, winning_groups
from htmlib.model.movies import Movie, by_position, choose_patterns, scan, shortened
from htmlib.model.network import Messages, Node, Purpose, at_level
from htmlib.model.spatial import distinct_rows

FRAMES = 512  # of a movie, for a level above the first
PER_CLASS = 3  # the fewest coincidences of the top node, for each class
TINTS = 2.0, 8.0  # the least and the most weight of a patch's shade; it counts more where images differ little
USUAL_SPREAD = 40  # grey levels by which a pixel differs among images that get the least
PATCH_JITTER = 8  # grey levels by which a patch that only fills a node up departs from one that was seen
JITTER = 0.2  # of the power: the same for exponents


class SoftBuilder(Builder):
    independent_children = 2.0

    def film(self, images: np.ndarray, by_columns: bool = True) -> Movie:
        if self.video or self.settings.movie != "zigzag":
            movie = super().film(images, by_columns)
        else:  # whole images have less far to go than their ink alone
            movie = scan(list(images), self.network.shape[0], self.settings.margin, by_columns)
        return shortened(movie, FRAMES, self.rng)

    def find_groups(self, transitions: csr_array, shares: np.ndarray) -> np.ndarray:
        """A named rule gives a fixed number, so that the network's size and speed do not depend on the seed."""
        groups = super().find_groups(transitions, shares)
        if callable(self.settings.grouping):
            return groups
        size = at_level(self.settings.group_size, len(self.network.levels))
        return with_count(groups, transitions, min(max(len(shares) // size, 2), len(shares)))

    def store_patches(self, patches: np.ndarray, max_dist: float) -> np.ndarray:
        stored = super().store_patches(patches, max_dist)
        if self.most is None or self.settings.max_dist is not None:
            return stored
        more = self.rng.choice(patches, self.most - len(stored))
        return np.vstack([stored, to_bytes(self.rng.normal(more, PATCH_JITTER))])

    def add_first_level(self, images: np.ndarray, wired: Wiring) -> None:
        spread = np.sqrt(images.var(0).mean()) if len(images) > 1 else USUAL_SPREAD
        self.tint = float(np.clip(TINTS[0] * USUAL_SPREAD / max(spread, 1), *TINTS))
        level = self.first_level(images, wired)
        self.network.levels.append(SoftPatchLevel(level.nodes, level.sigma, level.contrast, self.tint))

    def _messages(self, frames: np.ndarray) -> Messages:
        return feed_forward(self.network, frames, Purpose.READING).traces[-1].messages

    def _node(self, children: np.ndarray, tuples: np.ndarray, count: int) -> Node:
        """A node of `count` coincidences with no groups yet. Tuples that come twice differ a little, to part ways."""
        tuples = np.resize(tuples, (count, children.shape[1]))
        groups = groups_at_each_position(self.network.levels[-1].sizes())[children[0]]
        exponents = soft_start(tuples, groups, self.power(children))
        _, firsts = np.unique(tuples, axis=0, return_index=True)
        repeats = np.delete(np.arange(count), firsts)
        exponents[:, repeats] += self.rng.normal(0, JITTER * self.power(children), (len(exponents), len(repeats)))
        return Node(children, tuples, np.ones((count, 1), np.float32), exponents)

    def _level(self, nodes: list[Node], below: Messages) -> SoftLevel:
        level = SoftLevel(nodes)
        if self.settings.standardise and len(below) == 1:  # a group means the same everywhere only in a shared node
            level.moments = measure(level.logs_of(below))
        return level

    def add_level(self, movie: Movie, wired: Wiring) -> None:
        below = self._messages(movie.frames)
        groups, nodes = winning_groups(below).astype(np.int32), []
        for children in self.parts(wired):
            tuples, seen = distinct_rows(tuples_of(groups, children))
            kept = tuples[commonest(seen, self.most, self.rng)]
            nodes.append(self._node(children, kept, self.most or len(kept)))
        level = self._level(nodes, below)
        sweeps = by_position(movie, len(nodes[0].children))
        for node, activation in zip(nodes, level.up(below).activations, strict=True):
            node.table = self.table(activation.argmax(0).ravel(), node.coincidences, sweeps)
            node.pools = wired.pools
        self.network.levels.append(level)

    def add_top(self, frames: np.ndarray, classes: np.ndarray, wired: Wiring) -> None:
        """Each coincidence starts from one frame, and counts for that frame's class."""
        count = max(self.most or len(frames), PER_CLASS * (classes.max() + 1))
        chosen = np.resize(choose_patterns(classes, count, self.rng), count)
        below = self._messages(frames[chosen])
        top = self._node(wired.children, tuples_of(winning_groups(below).astype(np.int32), wired.children), count)
        top = replace(top, table=class_table(np.arange(count), classes[chosen], count))
        self.network.levels.append(self._level([top], below))
