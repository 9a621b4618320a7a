"""The default's levels: a coincidence raises every group of every child to a power that HSR learns.

In logarithms that product is a weighted sum, so a whole level is a few matrix products, which `fused` computes.
Its arrays are shaped (positions, images, groups or coincidences). Plain twin: `plain.soft`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from htmlib.model.contrast import MIDDLE, UNIT
from htmlib.model.levels import fused
from htmlib.model.levels.nodes import table_descent
from htmlib.model.levels.patches import coincidence_descent
from htmlib.model.network import Feedback, Level, Messages, Node, Parameter, Trace, message_floor

F = np.float32
FLOOR = F(message_floor(np.dtype(F)))
LEAST_LOG = F(-30)  # weaker activations are raised to this, since subnormal numbers are slow
NUDGE = 0.5  # the exponents, in all, by which a new coincidence departs from the one that it copies


def soft_start(coincidences: np.ndarray, child_groups: np.ndarray, power: float) -> np.ndarray:
    """The exponents that compute what plain tuples do: `power` for the groups that they name, and 0 for the others."""
    first_rows = np.cumsum(child_groups) - child_groups
    exponents = np.zeros((child_groups.sum(), len(coincidences)), F)
    np.put_along_axis(exponents, (first_rows + coincidences).T, power, axis=0)
    return exponents


def _as_columns(array: np.ndarray) -> np.ndarray:
    """A kernel's array as the rest of the library holds it: (groups or coincidences, positions, images)."""
    return array.transpose(2, 0, 1)


def _as_rows(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array.transpose(1, 2, 0), F)


@dataclass
class Operands:
    """What the kernels multiply for one node."""

    inputs: np.ndarray
    children: np.ndarray
    weights: np.ndarray
    table: np.ndarray

    def __iter__(self):  # type: ignore[no-untyped-def]  # noqa: ANN204
        table, weights = (np.ascontiguousarray(matrix, F) for matrix in (self.table, self.weights))
        return iter((self.inputs, np.ascontiguousarray(self.children), weights, table))


@dataclass
class SoftTrace(Trace):
    operands: list[Operands]
    received: Messages

    @classmethod
    def of(cls, operands: list[Operands], received: Messages, keep: bool) -> Self:
        """Run each node."""
        trace = cls([], [], operands, received)
        for each in operands:
            activations, messages = fused.up(*each, (LEAST_LOG, FLOOR), keep)
            trace.activations.append(_as_columns(activations))
            trace.messages.append(_as_columns(messages))
        return trace

    def down(self, index: int, arrived: np.ndarray, further: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A node's descents by its weights and by its table and, to go `further`, the support for its inputs."""
        return fused.down(*self.operands[index], _as_rows(self.activations[index]), _as_rows(arrived), further)

    def table_descent(self, parameter: Parameter, arrived: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """The `whole` descent, or the part of it that one of the paper's sparse rules asks for."""
        if parameter.kind == "table" and parameter.strongest is None:
            return whole
        activation = np.ascontiguousarray(self.activations[parameter.index])
        message = np.ascontiguousarray(arrived)
        return table_descent(parameter, activation.reshape(len(activation), -1), message.reshape(len(message), -1))


@dataclass
class SoftPatchLevel(Level):
    """Level 1 as `PatchLevel` has it, computed by the soft levels' kernels."""

    sigma: float
    contrast: float | None

    learned: ClassVar = ("table", "coincidences")
    block: ClassVar = 240
    company: ClassVar = 16  # a loop's last few turns run without vectors, and round differently

    def _weights(self, node: Node) -> np.ndarray:
        """-|x - c|² is 2c·x - |c|², but for a term that all coincidences share: so level 1 is a product too."""
        centred = node.coincidences.T - MIDDLE
        return np.vstack([2 * centred, -np.sum(centred**2, axis=0)]) / self.sigma**2

    def _patches(self, pixels: np.ndarray, fields: np.ndarray) -> np.ndarray:
        if self.contrast is not None:
            return fused.patches(pixels, fields, F(self.contrast), F(UNIT), F(MIDDLE))
        patches = np.ones((len(fields), pixels.shape[1], fields.shape[1] + 1), F)
        patches[:, :, :-1] = pixels[fields].swapaxes(1, 2) - MIDDLE
        return patches

    def up(self, below: np.ndarray, keep: bool = True) -> SoftTrace:
        pixels = below.reshape(len(below), -1).T.astype(F, order="C")
        operands = []
        for node in self:
            patches = self._patches(pixels, node.children)
            own_patch = np.arange(len(patches))[:, None]
            operands.append(Operands(patches, own_patch, self._weights(node), node.dense_table()))
        return SoftTrace.of(operands, [], keep)

    def down(self, trace: SoftTrace, arrived: Messages, parameters: Sequence[Parameter]) -> Feedback:
        asked = {parameter.index for parameter in parameters}
        found = {index: trace.down(index, arrived[index], further=False) for index in asked}
        descents = []
        for parameter in parameters:
            by_weights, by_table, _ = found[parameter.index]
            if parameter.kind == "coincidences":
                descents.append(coincidence_descent(parameter.node, by_weights.T, self.sigma))
            else:
                descents.append(trace.table_descent(parameter, arrived[parameter.index], by_table))
        return Feedback([], descents)


def _side_by_side(arrays: list[np.ndarray]) -> np.ndarray:
    """The positions of several nodes in one array. Zeros fill the place of groups that a node lacks."""
    if len(arrays) == 1:
        return arrays[0]
    widest = max(array.shape[2] for array in arrays)
    return np.concatenate([np.pad(array, [(0, 0), (0, 0), (0, widest - array.shape[2])]) for array in arrays])


def groups_at_each_position(sizes: Sequence[tuple[int, ...]]) -> np.ndarray:
    """From each node's numbers of groups and of positions."""
    groups, positions = np.transpose(sizes)
    return np.repeat(groups, positions)


def _child_groups(node: Node, below: Messages) -> np.ndarray:
    return groups_at_each_position([message.shape[:2] for message in below])[node.children[0]]


def _rows_in_use(node: Node, below: Messages) -> np.ndarray:
    """Which of a node's inputs are groups of a child, and not the zeros of `_side_by_side`."""
    widest = max(len(message) for message in below)
    return (np.arange(widest) < _child_groups(node, below)[:, None]).ravel()


@dataclass
class SoftLevel(Level):
    """A higher level. It centres the logarithms of each child's message, so that the message's scale plays no part."""

    learned: ClassVar = ("table", "exponents")
    each_new_class: ClassVar = 6
    averages_looks: ClassVar = True

    def _weights(self, node: Node, below: Messages) -> np.ndarray:
        assert node.exponents is not None
        if len(below) == 1:
            return node.exponents
        is_used = _rows_in_use(node, below)
        weights = np.zeros((len(is_used), len(node.coincidences)), F)
        weights[is_used] = node.exponents
        return weights

    def up(self, below: Messages, keep: bool = True) -> SoftTrace:
        logs = _side_by_side([fused.centred_logs(_as_rows(message)) for message in below])
        operands = [Operands(logs, node.children, self._weights(node, below), node.dense_table()) for node in self]
        return SoftTrace.of(operands, below, keep)

    def down(self, trace: SoftTrace, arrived: Messages, parameters: Sequence[Parameter]) -> Feedback:
        by_weights, by_tables, supports = zip(
            *(trace.down(index, message, further=True) for index, message in enumerate(arrived)), strict=True
        )
        descents = []
        for parameter in parameters:
            index = parameter.index
            if parameter.kind != "exponents":
                descents.append(trace.table_descent(parameter, arrived[index], by_tables[index]))
            elif len(trace.received) == 1:
                descents.append(by_weights[index])
            else:
                descents.append(by_weights[index][_rows_in_use(parameter.node, trace.received)])
        return Feedback(self._to_children(sum(supports[1:], supports[0]), trace.received), descents)

    def _to_children(self, support: np.ndarray, received: Messages) -> Messages:
        """Back through the centring and the logarithm: each child's own word is divided out."""
        ends = np.cumsum([message.shape[1] for message in received])
        messages = []
        for own, message in zip(np.split(support, ends[:-1]), received, strict=True):
            own = np.ascontiguousarray(own[:, :, : len(message)])
            fused.centre_all(own)
            own /= _as_rows(message)
            messages.append(_as_columns(own))
        return messages

    def with_coincidences(self, trace: SoftTrace, tuples: np.ndarray, table: np.ndarray) -> Self:
        """Each newcomer starts from the coincidence that its image activates most.

        Learned exponents are on a scale of their own, beside which a plain tuple might never be active or learn.
        """
        [top] = super().with_coincidences(trace, tuples, table)
        assert top.exponents is not None
        copied = top.exponents[:, trace.activations[0][:, 0].argmax(0)]
        nudge = soft_start(tuples, _child_groups(top, trace.received), NUDGE / tuples.shape[1])
        return replace(self, nodes=[replace(top, exponents=np.hstack([top.exponents, copied + nudge]))])
