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
    exponents : (groups of each child in turn, coincidences), optional
        Soft coincidences: the power to which each raises every group's message. They start as `coincidences`,
        and then take their place.
    """

    children: np.ndarray
    coincidences: np.ndarray
    table: Table
    exponents: np.ndarray | None = None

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


def message_floor(dtype: np.dtype) -> float:
    """What is added to every message up, so that dividing by one gives the product over the other children.

    It is 3e-10 in single precision, beside activations of at most 1. Activations stop at its square.
    """
    return float(np.finfo(dtype).tiny) ** 0.25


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


def input_rows(children: np.ndarray, below: Sequence[Node]) -> np.ndarray:
    """The rows of the message from `below` that a soft node reads: (groups of each child in turn, positions)."""
    every = [
        np.arange(rows.start, rows.stop).reshape(n.n_groups, -1)
        for n, rows in zip(below, message_rows(below), strict=True)
    ]
    each_child = [rows for node_rows in every for rows in node_rows.T]
    return np.transpose([np.concatenate([each_child[child] for child in seen]) for seen in children])


def soft_start(children: np.ndarray, coincidences: np.ndarray, below: Sequence[Node], power: float) -> np.ndarray:
    """The exponents that compute what plain coincidences do: `power` for the groups that they name, else 0."""
    named = select_rows(children[:1], coincidences, below)
    is_named = (input_rows(children[:1], below)[:, :, None] == named).any(2)
    return np.float32(power) * is_named


def _is_unchanged(array: np.ndarray, stamp: tuple) -> bool:
    """`startswith` compares the bytes without copying them, and so is far faster than `==`."""
    shape, dtype, content = stamp
    return (array.shape, array.dtype) == (shape, dtype) and content.startswith(np.ascontiguousarray(array).data)


@dataclass
class Network:
    """Levels of nodes, lowest first. The last level is the top node alone.

    Images are centred in `shape`. `sigma` is the width of level 1's Gaussian, and each level above
    raises its children's messages to its entry in `powers`. With `contrast`, level 1 compares patches by it.
    Any part may be edited, in place too.
    """

    shape: tuple[int, ...]
    sigma: float
    levels: list[list[Node]]
    priors: np.ndarray
    powers: tuple[float, ...] = ()
    contrast: float | None = None
    _cache: dict[int, tuple] = field(default_factory=dict, init=False, repr=False)

    @property
    def top(self) -> Node:
        return self.levels[-1][0]

    def _derived(self, depth: int, sources: list[np.ndarray], derive: Callable[[], list]) -> list[np.ndarray]:
        """What `derive` gives for a level, kept for as long as its `sources` hold the same values."""
        stamps, derived = self._cache.get(depth, ([], []))
        if len(stamps) != len(sources) or not all(map(_is_unchanged, sources, stamps)):
            stamps, derived = [(source.shape, source.dtype, source.tobytes()) for source in sources], derive()
            self._cache[depth] = stamps, derived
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
        for node in (node for level in levels for node in level):
            node.exponents = None if node.exponents is None else node.exponents.astype(dtype)
        return replace(self, levels=levels)

    def size(self) -> dict[str, int]:
        """Counts of coincidences, of groups, and of free parameters: links, exponents and level 1's pixels."""
        nodes = [node for level in self.levels for node in level]
        pixels = sum(node.coincidences.size for node in self.levels[0])
        exponents = sum(node.exponents.size for node in nodes if node.exponents is not None)
        return {
            "coincidences": sum(len(node.coincidences) for node in nodes),
            "groups": sum(node.n_groups for node in nodes[:-1]),
            "parameters": sum(node.n_links for node in nodes) + exponents + pixels,
        }
