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
from htmlib.model.network import OUTSIDE, Feedback, Level, Messages, Node, Parameter, Purpose, Trace, message_floor

F = np.float32
FLOOR = F(message_floor(np.dtype(F)))
LEAST_LOG = F(-30)  # weaker activations are raised to this, since subnormal numbers are slow
NUDGE = 0.5  # the exponents, in all, by which a new coincidence departs from the one that it copies
LEAST_VARIANCE = F(1e-3)  # added to each group's, so that one which never varies is not blown up
FADING = 0.1  # how fast the remembered moments follow the batches


def soft_start(coincidences: np.ndarray, child_groups: np.ndarray, power: float) -> np.ndarray:
    """The exponents that compute what plain tuples do: `power` for the groups that they name, and 0 for the others."""
    first_rows = np.cumsum(child_groups) - child_groups
    exponents = np.zeros((child_groups.sum(), len(coincidences)), F)
    columns, children = np.nonzero(coincidences != OUTSIDE)
    exponents[first_rows[children] + coincidences[columns, children], columns] = power
    return exponents


def _as_columns(array: np.ndarray) -> np.ndarray:
    """A kernel's array as the rest of the library holds it: (groups or coincidences, positions, images)."""
    return array.transpose(2, 0, 1)


def _as_rows(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array.transpose(1, 2, 0), F)


def _operands(node: Node, inputs: np.ndarray, children: np.ndarray, weights: np.ndarray) -> tuple:
    """What the kernels multiply for one node. The weights get a matrix for each child."""
    weights = np.ascontiguousarray(weights, F).reshape(children.shape[1], inputs.shape[2], -1)
    table = np.ascontiguousarray(node.dense_table(), F)
    return inputs, np.ascontiguousarray(children), np.ascontiguousarray(node.senders), weights, table


@dataclass
class SoftTrace(Trace):
    """A node that pools has its activations pool after pool."""

    operands: list[tuple]
    received: Messages
    moments: np.ndarray | None = None  # set if they were measured on this batch

    @property
    def inputs(self) -> np.ndarray:
        """What the first node multiplied its weights by, (positions below, images, groups)."""
        return self.operands[0][0]

    @classmethod
    def of(cls, operands: list[tuple], received: Messages, purpose: Purpose) -> Self:
        """Run each node."""
        trace = cls([], [], operands, received)
        for each in operands:
            activations, messages = fused.up(*each, (LEAST_LOG, FLOOR), purpose is not Purpose.READING)
            trace.activations.append(_as_columns(activations))
            trace.messages.append(_as_columns(messages))
        return trace

    def down(self, index: int, arrived: np.ndarray, further: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A node's descents by its weights and by its table and, to go `further`, the support for its inputs."""
        activations = _as_rows(self.activations[index])
        by_weights, by_table, support = fused.down(*self.operands[index], activations, _as_rows(arrived), further)
        return by_weights.reshape(-1, len(by_table)), by_table, support

    def table_descent(self, parameter: Parameter, arrived: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """The `whole` descent, or the part of it that one of the paper's sparse rules asks for."""
        if parameter.kind == "table" and parameter.strongest is None:
            return whole
        sizes = np.sum(parameter.node.senders != OUTSIDE, axis=1)
        pooled = np.add.reduceat(self.activations[parameter.index], np.cumsum(sizes) - sizes, axis=1)
        activation = np.ascontiguousarray(pooled)
        message = np.ascontiguousarray(arrived)
        return table_descent(parameter, activation.reshape(len(activation), -1), message.reshape(len(message), -1))


@dataclass
class SoftPatchLevel(Level):
    """Level 1 as `PatchLevel` has it, computed by the soft levels' kernels. `tint` is as in `by_contrast`."""

    sigma: float
    contrast: float | None
    tint: float = 1.0

    learned: ClassVar = ("table", "coincidences")
    block: ClassVar = 240
    company: ClassVar = 16  # a loop's last few turns run without vectors, and round differently

    def _weights(self, node: Node) -> np.ndarray:
        """A coincidence is nearer than flat grey by |x|² - |x - c|², or 2c·x - |c|²: so level 1 is a product too."""
        centred = node.coincidences.T - MIDDLE
        return np.vstack([2 * centred, -np.sum(centred**2, axis=0)]) / self.sigma**2

    def _patches(self, pixels: np.ndarray, fields: np.ndarray) -> np.ndarray:
        if self.contrast is not None:
            return fused.patches(pixels, fields, F(self.contrast), F(self.tint), F(UNIT), F(MIDDLE))
        seen = pixels[fields].reshape(len(fields), -1, pixels.shape[2]).swapaxes(1, 2)
        return np.ascontiguousarray(np.dstack([seen - MIDDLE, np.ones_like(seen[:, :, :1])]))

    def up(self, below: np.ndarray, purpose: Purpose = Purpose.TUNING) -> SoftTrace:
        count, height, width = below.shape[:3]
        pixels = below.reshape(count, -1).T.astype(F, order="C").reshape(height * width, -1, count)
        operands = []
        for node in self:
            patches = self._patches(pixels, node.children)
            own_patch = np.arange(len(patches))[:, None]
            operands.append(_operands(node, patches, own_patch, self._weights(node)))
        return SoftTrace.of(operands, [], purpose)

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

    def patch_descents(self, trace: SoftTrace, arrived: Messages) -> list[np.ndarray]:
        """For each node, the descent by each patch that it saw, in the order of `cut_patches`."""
        supports = [trace.down(index, message, further=True)[2] for index, message in enumerate(arrived)]
        return [support.reshape(-1, support.shape[2])[:, :-1] for support in supports]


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


def rows_in_use(node: Node, below: Messages) -> np.ndarray:
    """Which of a node's inputs are groups of a child, and not the zeros of `_side_by_side`."""
    widest = max(len(message) for message in below)
    return (np.arange(widest) < _child_groups(node, below)[:, None]).ravel()


def measure(logs: np.ndarray) -> np.ndarray:
    """Each group's mean and variance, over all positions and images."""
    mean, square = fused.group_means(logs, logs)
    return np.array([mean, np.maximum(square - mean**2, 0)])


def _each_row(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    """A value for each group, repeated for each image: NumPy is far quicker along such long rows."""
    return np.tile(values, (like.shape[1], 1))


@dataclass
class SoftLevel(Level):
    """A higher level. It centres the logarithms of each child's message, so that the message's scale plays no part.

    With `moments`, a mean and a variance for each group, it then standardises them. In training it measures both on
    the batch, and `moments` follow.
    """

    moments: np.ndarray | None = None

    learned: ClassVar = ("table", "exponents")
    each_new_class: ClassVar = 6
    averages_looks: ClassVar = True

    def _weights(self, node: Node, below: Messages) -> np.ndarray:
        assert node.exponents is not None
        if len(below) == 1:
            return node.exponents
        is_used = rows_in_use(node, below)
        weights = np.zeros((len(is_used), len(node.coincidences)), F)
        weights[is_used] = node.exponents
        return weights

    def _standardising(self, measured: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The mean to subtract from each group, and the gain to multiply it by."""
        mean, variance = np.asarray(self.moments if measured is None else measured, F)
        return mean, 1 / np.sqrt(variance + LEAST_VARIANCE)

    def logs_of(self, below: Messages) -> np.ndarray:
        """The children's centred logarithms, (positions, images, groups)."""
        return _side_by_side([fused.centred_logs(_as_rows(message)) for message in below])

    def up(self, below: Messages, purpose: Purpose = Purpose.TUNING) -> SoftTrace:
        logs, measured = self.logs_of(below), None
        if self.moments is not None:
            measured = measure(logs) if purpose is Purpose.TRAINING else None
            mean, gain = self._standardising(measured)
            logs -= _each_row(mean, logs)
            logs *= _each_row(gain, logs)
        operands = [_operands(node, logs, node.children, self._weights(node, below)) for node in self]
        return replace(SoftTrace.of(operands, below, purpose), moments=measured)

    def remember(self, trace: SoftTrace) -> None:
        if trace.moments is not None:
            self.moments = (1 - FADING) * np.asarray(self.moments, F) + FADING * trace.moments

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
                descents.append(by_weights[index][rows_in_use(parameter.node, trace.received)])
        return Feedback(self._to_children(sum(supports[1:], supports[0]), trace), descents)

    def _to_children(self, support: np.ndarray, trace: SoftTrace) -> Messages:
        """Back through the standardising, the centring and the logarithm: each child's own word is divided out."""
        if trace.moments is not None:  # a batch's own moments undo any change that all its images share
            shift, stretch = fused.group_means(support, trace.inputs)
            support -= _each_row(shift, support)
            support -= _each_row(stretch, support) * trace.inputs
        if self.moments is not None:
            _, gain = self._standardising(trace.moments)
            support *= _each_row(gain, support)
        ends = np.cumsum([message.shape[1] for message in trace.received])
        messages = []
        for own, message in zip(np.split(support, ends[:-1]), trace.received, strict=True):
            own = np.ascontiguousarray(own[:, :, : len(message)])
            fused.through_logs(own, _as_rows(message))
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
