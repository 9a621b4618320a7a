"""Two ways to move a parameter downhill while each column of a table stays a distribution."""

import numpy as np
from scipy.sparse import coo_array

from htmlib.model.kernels import subtract_max
from htmlib.model.network import Node, Parameter
from htmlib.model.tables import keep_strongest, normalise
from htmlib.runtime.compiling import kernel

WARM_UP = 0.15  # the share of a run over which Adam's rate rises; it then falls to 0
OPENING = 0.05  # the mass that a column with zeros spreads over all its rows, so that they can grow
LEAST_LOGIT = -25.0
EPSILON = 1e-8
FADING = 0.1, 0.01  # how fast Adam's running mean of the descent, and of its square, forget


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


def _clipped(moved: np.ndarray, node: Node) -> np.ndarray:
    np.maximum(moved, 0, out=moved)
    is_empty = moved.sum(0) == 0
    if is_empty.any():
        moved[:, is_empty] = node.dense_table()[:, is_empty]
    moved /= moved.sum(0)
    return moved


def _thinned(moved: np.ndarray, old: coo_array, percent: float) -> coo_array:
    kept = keep_strongest(moved, percent / 100)
    is_empty = np.bincount(kept.col, minlength=old.shape[1]) == 0
    stays = is_empty[old.col]
    rows = np.r_[kept.row, old.row[stays]]
    columns = np.r_[kept.col, old.col[stays]]
    values = np.r_[kept.data, old.data[stays]]
    return normalise(coo_array((values, (rows, columns)), old.shape))


class PlainSteps:
    """The paper's rule: step, clip at 0, keep each row's strongest `sparse` percent, and renormalise.

    A column that would become all zero keeps its old values.
    """

    def __init__(self, parameter: Parameter, sparse: float | None, anneal: bool) -> None:
        self.parameter = parameter
        self.sparse = sparse
        self.anneal = anneal
        if parameter.kind == "links":
            parameter.node.table = coo_array(parameter.node.table)

    def step(self, descent: np.ndarray, count: int, done: float) -> None:
        """Step along the mean of `descent` over `count` images and the node's positions."""
        node, kind = self.parameter.node, self.parameter.kind
        rate = (1 - done * self.anneal) * self.parameter.rate
        descent *= rate / (count * len(node.children))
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
        node.table = _clipped(moved, node) if self.sparse is None else _thinned(moved, coo_array(old), self.sparse)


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
        self.parameter = parameter
        self.decay = decay
        self.steps = 0
        node = parameter.node
        if parameter.kind == "table":
            table = node.dense_table()
            table = table if table.all() else (1 - OPENING) * table + OPENING / len(table)
            node.table = table.copy()
            self.values = np.log(table, order="C")
        else:
            self.values = np.ascontiguousarray(getattr(node, parameter.kind))
            setattr(node, parameter.kind, self.values)
        self.mean = np.zeros_like(self.values).ravel()
        self.square = np.zeros_like(self.mean)

    def step(self, descent: np.ndarray, count: int, done: float) -> None:
        """Step along `descent`, summed over `count` images, when the share `done` of the run is over."""
        table, kind = self.parameter.node.table, self.parameter.kind
        cycle = min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        rate = self.parameter.rate * cycle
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
