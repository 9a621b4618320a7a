"""A higher level of the papers: a coincidence names one group of each child, and multiplies their messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from htmlib.model.kernels import gather_sum, scatter_sum
from htmlib.model.levels.caching import Derived
from htmlib.model.levels.nodes import activate, belief, table_descent, to_groups
from htmlib.model.network import Feedback, Level, Messages, Parameter, Purpose, Trace, stacked

Sizes = Sequence[tuple[int, ...]]  # for each node of a level, its numbers of groups and of positions


def sizes_of(messages: Messages) -> Sizes:
    return [message.shape[:2] for message in messages]


def select_rows(children: np.ndarray, coincidences: np.ndarray, below: Sizes) -> np.ndarray:
    """The rows of the `stacked` messages from below that each coincidence names, at each position in turn."""
    groups, positions = np.transpose(below)
    node_starts = np.cumsum(groups * positions) - groups * positions
    first_rows = np.concatenate([start + np.arange(count) for start, count in zip(node_starts, positions, strict=True)])
    to_next_group = np.repeat(positions, positions)
    taps = first_rows[children] + coincidences[:, None, :] * to_next_group[children]
    return taps.reshape(-1, children.shape[1]).astype(np.uint32)


@dataclass
class TupleTrace(Trace):
    received: np.ndarray  # the messages from below, stacked
    sizes: Sizes
    taps: list[np.ndarray]


@dataclass
class TupleLevel(Level):
    """The children's messages are raised to `power` before they are multiplied."""

    power: float = 1.0
    _taps: Derived = field(default_factory=Derived, init=False, repr=False)

    learned: ClassVar = ("table",)

    def taps(self, below: Sizes) -> list[np.ndarray]:
        """`select_rows` for each node."""
        sources = [np.array(below), *(node.children for node in self), *(node.coincidences for node in self)]
        return self._taps.of(sources, lambda: [select_rows(node.children, node.coincidences, below) for node in self])

    def up(self, below: Messages, purpose: Purpose = Purpose.TUNING) -> TupleTrace:
        sizes = sizes_of(below)
        trace = TupleTrace([], [], stacked(below), sizes, self.taps(sizes))
        logs = self.power * np.log(trace.received)
        for node, taps in zip(self, trace.taps, strict=True):
            activation = activate(gather_sum(taps, logs).reshape(len(node.coincidences), -1))
            trace.activations.append(activation)
            trace.messages.append(to_groups(node, activation).reshape(node.n_groups, len(node.children), -1))
        return trace

    def tell_children(self, trace: TupleTrace, beliefs: list[np.ndarray]) -> Messages:
        """Each group of a child gets the beliefs in the coincidences that name it, with its own word divided out."""
        support = np.zeros_like(trace.received)
        for taps, believed in zip(trace.taps, beliefs, strict=True):
            scatter_sum(taps, believed.reshape(len(taps), -1), support)
        support *= self.power / trace.received
        ends = np.cumsum([groups * positions for groups, positions in trace.sizes])
        return [part.reshape(*size, -1) for part, size in zip(np.split(support, ends[:-1]), trace.sizes, strict=True)]

    def down(self, trace: TupleTrace, arrived: Messages, parameters: Sequence[Parameter]) -> Feedback:
        arrived = [message.reshape(len(message), -1) for message in arrived]
        beliefs = list(map(belief, self, trace.activations, arrived, strict=True))
        descents = [table_descent(each, trace.activations[each.index], arrived[each.index]) for each in parameters]
        return Feedback(self.tell_children(trace, beliefs), descents)
