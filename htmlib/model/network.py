"""The network of both papers: levels of nodes under a top node. `levels/` has the kinds of level."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import coo_array, issparse

type Table = np.ndarray | coo_array
type Messages = list[np.ndarray]  # for each node of a level, (groups, positions, images)

OUTSIDE = -1  # in the place of a child or a position beyond the edge of a grid


class Purpose(Enum):
    """What a pass up is for."""

    READING = auto()  # the quickest, but no message can come down
    TUNING = auto()  # an image's messages depend on it alone, as in reading
    TRAINING = auto()  # a level may measure the batch that the images come in


@dataclass
class Node:
    """What one node has learned; a shared node serves several positions.

    Attributes
    ----------
    children : (positions, inputs)
        What it sees from each position: pixels at level 1, and elsewhere the places that the level below sends from.
        `OUTSIDE` is a child beyond the edge.
    coincidences : (coincidences, inputs)
        Patches at level 1, with each pixel's channels side by side. Elsewhere, one group of each child.
    table : (coincidences, groups), dense or sparse
        How much each coincidence counts for each group (PCG) or, at the top, for each class (PCW).
    exponents : (groups of each child in turn, coincidences), optional
        Soft coincidences: the power to which each raises every group's message. They start as `coincidences`,
        and then take their place.
    pools : (pools, positions), optional
        Neighbouring positions whose activations are added up, so that they send one message between them.
    """

    children: np.ndarray
    coincidences: np.ndarray
    table: Table
    exponents: np.ndarray | None = None
    pools: np.ndarray | None = None

    @property
    def n_groups(self) -> int:
        return self.table.shape[1]

    @property
    def senders(self) -> np.ndarray:
        """For each of the node's messages, the positions behind it: a pool, or one position alone."""
        return np.arange(len(self.children))[:, None] if self.pools is None else self.pools

    @property
    def n_links(self) -> int:
        """The number of non-zero entries in the table."""
        return int(np.count_nonzero(self.table.data if issparse(self.table) else self.table))

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the table's entries, in the order in which a sparse one stores them."""
        return (coo_array(self.table) if isinstance(self.table, np.ndarray) else self.table).coords

    def dense_table(self) -> np.ndarray:
        return self.table if isinstance(self.table, np.ndarray) else self.table.toarray()


@dataclass
class Parameter:
    """What HSR moves in a node: its whole "table", its present "links" alone, its "coincidences" or "exponents".

    With `strongest`, a table learns only from the strongest activations, up to that share of their sum.
    """

    node: Node
    depth: int
    index: int
    kind: str
    rate: float
    strongest: float | None = None


@dataclass
class Trace:
    """What the pass up leaves behind at one level. Each kind of level adds what its way down needs."""

    messages: Messages  # λ
    activations: list[np.ndarray]  # y, for each node, with a row for each coincidence


@dataclass
class Feedback:
    """What the pass down finds at one level."""

    messages: Messages  # for the level below
    descents: list[np.ndarray]  # one for each parameter that was asked about


@dataclass
class Level(ABC):
    """A list of nodes that knows its way up, its way down and its parameters."""

    nodes: list[Node]

    learned: ClassVar[tuple[str, ...]]  # the parts of a node that HSR can move
    block: ClassVar[int] = 64  # images that are best read at a time
    company: ClassVar[int] = 1  # an image's answer is the same in any multiple of so many
    each_new_class: ClassVar[int] = 60  # coincidences that a top node stores for a class that comes late
    averages_looks: ClassVar[bool] = False  # or else each look takes the last one's posterior as its prior

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def __getitem__(self, index: int) -> Node:
        return self.nodes[index]

    @abstractmethod
    def up(self, below: Any, purpose: Purpose = Purpose.TUNING) -> Trace:
        """Take uint8 images at level 1, and elsewhere the messages from below."""

    @abstractmethod
    def down(self, trace: Any, arrived: Messages, parameters: Sequence[Parameter]) -> Feedback:
        """Take the messages from above, and find those for the level below and the descents of some parameters."""

    def remember(self, trace: Any) -> None:  # noqa: B027 (most levels measure nothing)
        """Keep what was measured on a batch in training."""

    def each_look(self, trace: Any) -> list[np.ndarray]:
        """Each node's activations, (coincidences, positions × images)."""
        return [activation.reshape(len(activation), -1) for activation in trace.activations]

    def with_coincidences(self, trace: Any, tuples: np.ndarray, table: np.ndarray) -> Self:
        """A top level with one more coincidence for each image of a trace, whose children's winners were `tuples`."""
        [top] = self.nodes
        return replace(self, nodes=[replace(top, coincidences=np.vstack([top.coincidences, tuples]), table=table)])

    def sizes(self) -> list[tuple[int, ...]]:
        """For each node, the first two axes of its message: its groups, and the positions that it sends from."""
        return [(node.n_groups, len(node.senders)) for node in self]

    def n_parameters(self) -> int:
        weights = [getattr(node, part).size for node in self for part in self.learned if part != "table"]
        return sum(weights) + sum(node.n_links for node in self)

    def astype(self, dtype: type) -> Self:
        """A copy whose learned parts have another precision."""
        parts = [{part: getattr(node, part).astype(dtype) for part in self.learned} for node in self]
        return replace(self, nodes=[replace(node, **new) for node, new in zip(self, parts, strict=True)])


@dataclass(slots=True)
class Network:
    """Levels of nodes, lowest first; the last is the top node alone. Any part may be edited, in place too.

    Images are centred in `shape`, a height and a width.
    """

    shape: tuple[int, ...]
    levels: list[Level]
    priors: np.ndarray

    @property
    def top(self) -> Node:
        return self.levels[-1][0]

    def astype(self, dtype: type) -> Network:
        """A copy whose learned parts have another precision."""
        return replace(self, levels=[level.astype(dtype) for level in self.levels])

    def size(self) -> dict[str, int]:
        """Counts of coincidences, of groups, and of free parameters: links, exponents and level 1's pixels."""
        return {
            "coincidences": sum(len(node.coincidences) for level in self.levels for node in level),
            "groups": sum(node.n_groups for level in self.levels[:-1] for node in level),
            "parameters": sum(level.n_parameters() for level in self.levels),
        }


def stacked(messages: Messages) -> np.ndarray:
    """A level's messages as one matrix: a row for each node, group and position, and a column for each image."""
    return np.concatenate([message.reshape(-1, message.shape[2]) for message in messages])


def message_floor(dtype: np.dtype) -> float:
    """What is added to every message up, so that dividing by one gives the product over the other children.

    It is 3e-10 in single precision, beside activations of at most 1. Activations stop at its square.
    """
    return float(np.finfo(dtype).tiny) ** 0.25


def at_level(values: Sequence[Any], depth: int) -> Any:
    """A setting for a level, counted from 0; the last entry serves all levels above it."""
    return values[min(depth, len(values) - 1)]
