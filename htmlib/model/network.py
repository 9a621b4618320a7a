"""The network of both papers: levels of nodes under a top node."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import coo_array, issparse

from htmlib.model.spatial import probe

Table: TypeAlias = np.ndarray | coo_array


@dataclass
class Node:
    """What one node has learned; a shared node serves several positions.

    Attributes
    ----------
    children : (positions, inputs)
        What it sees from each position: pixels at level 1, positions of the level below elsewhere.
    coincidences : (coincidences, inputs)
        Patches at level 1, and elsewhere one group of each child.
    table : (coincidences, groups), dense or sparse
        How much each coincidence counts for each group (PCG) or, at the top, for each class (PCW).
    """

    children: np.ndarray
    coincidences: np.ndarray
    table: Table

    @property
    def n_groups(self) -> int:
        return self.table.shape[1]

    @property
    def n_links(self) -> int:
        """The number of non-zero entries in the table."""
        return int(np.count_nonzero(self.table.data if issparse(self.table) else self.table))

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the table's entries, in the order in which a sparse one stores them."""
        return (coo_array(self.table) if isinstance(self.table, np.ndarray) else self.table).coords

    def dense_table(self) -> np.ndarray:
        return self.table if isinstance(self.table, np.ndarray) else self.table.toarray()


def at_level(values: Sequence[Any], depth: int) -> Any:
    """A setting for a level, counted from 0; the last entry serves all levels above it."""
    return values[min(depth, len(values) - 1)]


def message_rows(level: Sequence[Node]) -> list[slice]:
    """Each node's rows in its level's message, which has a row for each node, group and position, nested so."""
    ends = np.cumsum([0] + [node.n_groups * len(node.children) for node in level]).tolist()
    return [slice(start, stop) for start, stop in zip(ends, ends[1:], strict=False)]


def select_rows(children: np.ndarray, coincidences: np.ndarray, below: Sequence[Node]) -> np.ndarray:
    """The rows of the message from `below` that each coincidence selects, at each position in turn."""
    counts = [len(node.children) for node in below]
    first = np.concatenate([rows.start + np.arange(n) for rows, n in zip(message_rows(below), counts, strict=True)])
    taps = first[children] + coincidences[:, None, :] * np.repeat(counts, counts)[children]
    return taps.reshape(-1, children.shape[1]).astype(np.uint32)


@dataclass
class Network:
    """Levels of nodes, lowest first. The last level is the top node alone.

    Images are centred in `shape`. `sigma` is the width of level 1's Gaussian, and each level above
    raises its children's messages to its entry in `powers`. Any part may be edited, in place too.
    """

    shape: tuple[int, ...]
    sigma: float
    levels: list[list[Node]]
    priors: np.ndarray
    powers: tuple[float, ...] = ()
    _cache: dict[int, tuple] = field(default_factory=dict, init=False, repr=False)

    @property
    def top(self) -> Node:
        return self.levels[-1][0]

    def _derived(self, depth: int, sources: list[np.ndarray], derive: Callable[[], list]) -> list[np.ndarray]:
        """What `derive` gives for a level, kept for as long as its `sources` hold the same values."""
        contents = [(source.shape, source.dtype, source.tobytes()) for source in sources]
        known, derived = self._cache.get(depth, (None, None))
        if known != contents:
            derived = derive()
            self._cache[depth] = contents, derived
        return derived

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}

    @property
    def probes(self) -> list[np.ndarray]:
        """Level 1's coincidences, ready for matching."""
        stored = [node.coincidences for node in self.levels[0]]
        return self._derived(0, stored, lambda: [probe(patches) for patches in stored])

    def taps(self, depth: int) -> list[np.ndarray]:
        """`select_rows` for each node of a level above the first."""
        level, below = self.levels[depth], self.levels[depth - 1]
        sources = [part for node in level for part in (node.children, node.coincidences)]
        sources.append(np.array([(node.n_groups, len(node.children)) for node in below]))
        return self._derived(depth, sources, lambda: [select_rows(n.children, n.coincidences, below) for n in level])

    def astype(self, dtype: type) -> "Network":
        """A copy that computes in another precision."""
        levels = [[replace(node, table=node.table.astype(dtype)) for node in level] for level in self.levels]
        for node in levels[0]:
            node.coincidences = node.coincidences.astype(dtype)
        return replace(self, levels=levels)

    def size(self) -> dict[str, int]:
        """Counts of coincidences, of groups, and of free parameters: links and level 1's pixels."""
        nodes = [node for level in self.levels for node in level]
        return {
            "coincidences": sum(len(node.coincidences) for node in nodes),
            "groups": sum(node.n_groups for node in nodes[:-1]),
            "parameters": sum(n.n_links for n in nodes) + sum(n.coincidences.size for n in self.levels[0]),
        }
