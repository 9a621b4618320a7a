"""Making a node's table, which says how much each coincidence counts for each group."""

import numpy as np
from scipy.sparse import coo_array

from htmlib.model.kernels import strongest


def _group_totals(groups: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each coincidence, the total weight of its group."""
    return np.bincount(groups, weights)[groups]


def group_table(groups: np.ndarray, weights: np.ndarray) -> coo_array:
    """Crisp groups as a table with a link for each coincidence; a group's weights are scaled to sum to 1.

    The members of a group that has no weight share it equally.
    """
    weights = np.where(_group_totals(groups, weights) > 0, weights, 1)
    shares = weights / _group_totals(groups, weights)
    coincidences = np.arange(len(groups), dtype=np.int32)
    return coo_array((shares.astype(np.float32), (coincidences, groups)))


def keep_strongest(matrix: np.ndarray, share: float) -> coo_array:
    """Keep, in each row, the fewest entries that hold `share` of its positive mass."""
    rows, columns, values = strongest(np.ascontiguousarray(matrix), share)
    return coo_array((values, (rows, columns)), matrix.shape)


def normalise(table: coo_array) -> coo_array:
    """Scale each column of a sparse table to sum to 1, in place."""
    sums = np.bincount(table.col, table.data).astype(table.dtype)
    table.data /= sums[table.col]
    return table
