"""Level 1 of the papers: a coincidence is a patch, and is as active as a Gaussian of its distance from the input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from htmlib.model.contrast import MIDDLE, by_contrast
from htmlib.model.kernels import sum_columns
from htmlib.model.levels.caching import Derived
from htmlib.model.levels.nodes import activate, belief, table_descent, to_groups
from htmlib.model.network import Feedback, Level, Messages, Node, Parameter, Purpose, Trace
from htmlib.model.spatial import distinct_rows, lift, probe


def cut_patches(images: np.ndarray, children: np.ndarray) -> np.ndarray:
    """What a node sees: a flat patch for each of its positions in turn, and for each image."""
    pixels = images.reshape(len(images), images.shape[1] * images.shape[2], -1)
    seen = pixels.take(children, axis=1).swapaxes(0, 1)
    return seen.reshape(len(children) * len(images), -1)


def coincidence_descent(node: Node, moments: np.ndarray, sigma: float) -> np.ndarray:
    """Each stored patch is drawn towards the patches that believed in it.

    `moments` are the beliefs' sums over those patches: first times each pixel less the middle grey, and last times 1.
    """
    pulls = moments[:, : node.coincidences.shape[1]]
    total = moments[:, -1:]
    return 2 / sigma**2 * (pulls - total * (node.coincidences - MIDDLE))


@dataclass
class PatchTrace(Trace):
    """Many patches are alike, so activations have a column for each distinct one."""

    patches: list[np.ndarray]  # distinct and lifted, for each node
    columns: list[np.ndarray]  # which of them each look shows


@dataclass
class PatchLevel(Level):
    """`sigma` is the width of the Gaussian. With `contrast`, patches are compared `by_contrast`."""

    sigma: float
    contrast: float | None = None
    _probes: Derived = field(default_factory=Derived, init=False, repr=False)

    learned: ClassVar = ("table", "coincidences")
    tint: ClassVar = 1.0

    @property
    def probes(self) -> list[np.ndarray]:
        """Each node's coincidences, ready for matching."""
        stored = [node.coincidences for node in self]
        return self._probes.of(stored, lambda: [probe(patches) for patches in stored])

    def up(self, below: np.ndarray, purpose: Purpose = Purpose.TUNING) -> PatchTrace:
        trace = PatchTrace([], [], [], [])
        for node, probed in zip(self, self.probes, strict=True):
            patches, columns = distinct_rows(cut_patches(below, node.children))
            if self.contrast is not None:
                channels = below[0, 0, 0].size
                patches = by_contrast(patches.astype(probed.dtype), self.contrast, self.tint, channels).astype(
                    probed.dtype
                )
            lifted = lift(patches).astype(probed.dtype, copy=False)
            activation = activate((probed / self.sigma**2) @ lifted.T)
            message = to_groups(node, activation).take(columns, axis=1)
            trace.messages.append(message.reshape(node.n_groups, -1, len(below)))
            trace.activations.append(activation)
            trace.patches.append(lifted)
            trace.columns.append(columns)
        return trace

    def each_look(self, trace: PatchTrace) -> list[np.ndarray]:
        pairs = zip(trace.activations, trace.columns, strict=True)
        return [activation.take(columns, axis=1) for activation, columns in pairs]

    def down(self, trace: PatchTrace, arrived: Messages, parameters: Sequence[Parameter]) -> Feedback:
        summed = {
            index: sum_columns(message.reshape(len(message), -1), trace.columns[index], len(trace.patches[index]))
            for index, message in enumerate(arrived if parameters else [])
        }
        return Feedback([], [self._descent(trace, summed[parameter.index], parameter) for parameter in parameters])

    def patch_descents(self, trace: PatchTrace, arrived: Messages) -> list[np.ndarray]:
        """For each node, the descent by each patch that it saw, in the order of `cut_patches`."""
        looks = zip(self, self.each_look(trace), arrived, strict=True)
        beliefs = [belief(node, activation, message.reshape(len(message), -1)) for node, activation, message in looks]
        return [2 / self.sigma**2 * own.T @ node.coincidences for node, own in zip(self, beliefs, strict=True)]

    def _descent(self, trace: PatchTrace, message: np.ndarray, parameter: Parameter) -> np.ndarray:
        node, activation = parameter.node, trace.activations[parameter.index]
        if parameter.kind != "coincidences":
            return table_descent(parameter, activation, message)
        moments = belief(node, activation, message) @ trace.patches[parameter.index]
        return coincidence_descent(node, moments, self.sigma)
