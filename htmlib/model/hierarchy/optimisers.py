"""Two ways to move a parameter downhill while each column of a table stays a distribution."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array

from htmlib.model.kernels import subtract_max
from htmlib.model.network import Node
from htmlib.model.tables import keep_strongest, normalise
from htmlib.runtime.compiling import kernel

WARM_UP = 0.15  # the share of a run over which Adam's rate rises; it then falls to 0
OPENING = 0.05  # the mass that a column with zeros spreads over all its rows, so that they can grow
LEAST_LOGIT = -25.0
EPSILON = 1e-8
FADING = 0.1, 0.01  # how fast Adam's running mean of the descent, and of its square, forget


@dataclass
class Parameter:
    """What HSR moves in a node: its whole "table", its present "links" alone, its "coincidences" or "exponents"."""

    node: Node
    depth: int
    index: int
    kind: str
    rate: float


@kernel
def _step_links(values: np.ndarray, columns: np.ndarray, moved: np.ndarray, count: int) -> None:
    """Plain twin: `plain.hsr.step`."""
    sums = np.zeros(count, values.dtype)
    for k in range(len(values)):
        moved[k] = max(moved[k] + values[k], values.dtype.type(0))
        sums[np.uintp(columns[k])] += moved[k]
    for k in range(len(values)):
        total = sums[np.uintp(columns[k])]
        values[k] = moved[k] / total if total > 0 else values[k]


class PlainSteps:
    """The paper's rule: step, clip at 0, keep each row's strongest `sparse` percent, and renormalise.

    A column that would become all zero keeps its old values.
    """

    def __init__(self, parameter: Parameter, sparse: float | None, anneal: bool) -> None:
        self.parameter, self.sparse, self.anneal, node = parameter, sparse, anneal, parameter.node
        if parameter.kind == "links":
            node.table = coo_array(node.table)

    def step(self, descent: np.ndarray, count: int, done: float, pace: float) -> None:
        """Step along the mean of `descent` over `count` images and the node's positions."""
        node, kind = self.parameter.node, self.parameter.kind
        descent *= pace * (1 - done * self.anneal) * self.parameter.rate / (count * len(node.children))
        if kind == "coincidences":
            node.coincidences = np.clip(node.coincidences + descent, 0, 255)
        elif kind == "exponents":
            node.exponents = node.exponents + descent
        elif kind == "links":
            table: coo_array = node.table
            _step_links(table.data, table.col, descent, node.n_groups)
        else:
            self._step_table(node, descent)

    def _step_table(self, node: Node, moved: np.ndarray) -> None:
        old = node.table
        if isinstance(old, np.ndarray):
            moved += old
        else:
            moved[old.coords] += old.data
        if self.sparse is None:
            empty = np.maximum(moved, 0, out=moved).sum(0) == 0
            if empty.any():
                moved[:, empty] = node.dense_table()[:, empty]
            node.table = np.divide(moved, moved.sum(0), out=moved)
        else:
            kept, old = keep_strongest(moved, self.sparse / 100), coo_array(old)
            stays = np.bincount(kept.col, minlength=node.n_groups)[old.col] == 0
            links = tuple(np.r_[new, before[stays]] for new, before in zip(kept.coords, old.coords, strict=True))
            node.table = normalise(coo_array((np.r_[kept.data, old.data[stays]], links), old.shape))


@kernel(fastmath=True)
def _adam(
    values: np.ndarray,
    descent: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    fading: tuple,
    rate: float,
    tiny: float,
) -> None:
    """Plain twin: `plain.hsr.adam`."""
    real = values.dtype.type
    for i in range(len(values)):
        mean[i] += real(fading[0]) * (descent[i] - mean[i])
        square[i] += real(fading[1]) * (descent[i] * descent[i] + real(1e-30) - square[i])
        values[i] += real(rate) * mean[i] / (np.sqrt(square[i]) + real(tiny))


@kernel(fastmath=True)
def _through_softmax(table: np.ndarray, descent: np.ndarray) -> None:
    """Plain twin: `table * (descent - (table * descent).sum(0))`."""
    level = np.zeros(table.shape[1], table.dtype)
    for p in range(len(table)):
        for q in range(len(level)):
            level[q] += table[p, q] * descent[p, q]
    for p in range(len(table)):
        for q in range(len(level)):
            descent[p, q] = table[p, q] * (descent[p, q] - level[q])


class Adam:
    """Adam over one cycle of rates. A table's columns are kept as the softmax of free weights.

    Exponents shrink at each step by `decay` times the rate, so that only those stay which the images keep asking for.
    """

    def __init__(self, parameter: Parameter, decay: float = 0.0) -> None:
        self.parameter, self.decay, self.steps = parameter, decay, 0
        node = parameter.node
        if parameter.kind == "table":
            table = node.dense_table()
            table = table if table.all() else (1 - OPENING) * table + OPENING / len(table)
            node.table, self.values = table.copy(), np.log(table, order="C")
        else:
            self.values = np.ascontiguousarray(getattr(node, parameter.kind))
            setattr(node, parameter.kind, self.values)
        self.mean, self.square = np.zeros((2, self.values.size), self.values.dtype)

    def step(self, descent: np.ndarray, count: int, done: float, pace: float) -> None:
        """Step along `descent`, summed over `count` images, when the share `done` of the run is over."""
        table, kind = self.parameter.node.table, self.parameter.kind
        cycle = min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        rate = pace * self.parameter.rate * cycle
        if kind == "table":
            _through_softmax(table, descent)
        elif kind == "exponents":
            self.values *= 1 - rate * self.decay
        self.steps += 1
        mean_filled, square_filled = (1 - (1 - fading) ** self.steps for fading in FADING)  # both start from 0
        rate = rate * square_filled**0.5 / mean_filled
        _adam(self.values.ravel(), descent.ravel(), self.mean, self.square, FADING, rate, EPSILON * count)
        if kind == "table":
            subtract_max(self.values, LEAST_LOGIT)
            np.exp(self.values, out=table)
            table /= table.sum(0)
        elif kind == "coincidences":
            np.clip(self.values, 0, 255, out=self.values)
