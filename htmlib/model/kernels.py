"""The inner loops of message passing.

Arrays have one column for each image, so the loops vectorise: a column is a lane of the processor's vectors.
A tap is the number of a row to read.
"""

import numpy as np

from htmlib.runtime.compiling import kernel


@kernel
def gather_sum(taps: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of the rows that each line of `taps` names, in an order that does not depend on the number of columns.

    Plain twin: `rows[taps].sum(1)`.
    """
    count, width = taps.shape
    lanes = rows.shape[1]
    sums = np.zeros((count, lanes), rows.dtype)
    in_fours = width - width % 4  # taps are added four at a time, so that their rows stay in cache
    if lanes == 1:  # one image: its total can stay in a register
        for line in range(count):
            total = sums[line, 0]
            for tap in range(0, in_fours, 4):
                total += (
                    rows[taps[line, tap], 0]
                    + rows[taps[line, tap + 1], 0]
                    + rows[taps[line, tap + 2], 0]
                    + rows[taps[line, tap + 3], 0]
                )
            sums[line, 0] = total
    else:
        for tap in range(0, in_fours, 4):
            for line in range(count):
                first = taps[line, tap]
                second = taps[line, tap + 1]
                third = taps[line, tap + 2]
                fourth = taps[line, tap + 3]
                for lane in range(lanes):
                    sums[line, lane] += rows[first, lane] + rows[second, lane] + rows[third, lane] + rows[fourth, lane]
    for tap in range(in_fours, width):
        for line in range(count):
            row = taps[line, tap]
            for lane in range(lanes):
                sums[line, lane] += rows[row, lane]
    return sums


@kernel
def scatter_sum(taps: np.ndarray, values: np.ndarray, rows: np.ndarray) -> None:
    """The transpose of `gather_sum`: add each row of `values` to the `rows` that its taps name.

    Plain twin: `np.add.at(rows, taps, values[:, None])`.
    """
    for line in range(len(taps)):
        for tap in taps[line]:
            for lane in range(rows.shape[1]):
                rows[tap, lane] += values[line, lane]


@kernel
def sum_columns(values: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """The transpose of `take(targets, axis=1)`: add each column to one of `count` columns.

    Plain twin: `np.add.at(sums.T, targets, values.T)`.
    """
    sums = np.zeros((len(values), count), values.dtype)
    for column in range(len(targets)):
        target = np.uintp(targets[column])
        for row in range(len(values)):
            sums[row, target] += values[row, column]
    return sums


@kernel(fastmath=True)
def group_max(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The largest of the rows in each of `count` groups. Plain twin: `np.maximum.at(pooled, groups, values)`."""
    pooled = np.full((count, values.shape[1]), np.finfo(values.dtype).min, values.dtype)
    for row in range(len(groups)):
        group = np.uintp(groups[row])
        for lane in range(values.shape[1]):
            pooled[group, lane] = max(pooled[group, lane], values[row, lane])
    return pooled


@kernel(fastmath=True)
def subtract_max(logs: np.ndarray, floor: float) -> None:
    """Shift each column so that its largest entry is 0, and raise what is left under `floor` to it.

    Plain twin: `np.maximum(logs - logs.max(0), floor)`.
    """
    floor = logs.dtype.type(floor)
    largest = logs[0].copy()
    for row in range(len(logs)):
        for lane in range(len(largest)):
            largest[lane] = max(largest[lane], logs[row, lane])
    for row in range(len(logs)):
        for lane in range(len(largest)):
            logs[row, lane] = max(logs[row, lane] - largest[lane], floor)


@kernel(fastmath=True)
def spread(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """A sparse matrix product: each link adds its weight times a source row to one of `count` targets.

    Plain twin: `coo_array((weights, (targets, sources))) @ rows`.
    """
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    for link in range(len(weights)):
        source = np.uintp(sources[link])
        target = np.uintp(targets[link])
        weight = weights[link]
        for lane in range(rows.shape[1]):
            sums[target, lane] += weight * rows[source, lane]
    return sums


@kernel(fastmath=True)
def paired_dots(rows: np.ndarray, columns: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Some entries of a matrix product, without the others. Plain twin: `(left @ right.T)[rows, columns]`."""
    dots = np.empty(len(rows), left.dtype)
    for entry in range(len(rows)):
        row = np.uintp(rows[entry])
        column = np.uintp(columns[entry])
        dot = left.dtype.type(0)
        for lane in range(left.shape[1]):
            dot += left[row, lane] * right[column, lane]
        dots[entry] = dot
    return dots


@kernel(fastmath=True)
def strongest(matrix: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and values of the fewest entries that hold `share` of each row's positive mass.

    Plain twin: `plain.groups.strongest`.
    """
    rows = np.empty(matrix.size, np.int32)
    columns = np.empty(matrix.size, np.int32)
    values = np.empty(matrix.size, matrix.dtype)
    n_kept = 0
    zero = matrix.dtype.type(0)
    width = matrix.shape[1]
    for row in range(len(matrix)):
        total = zero
        for column in range(width):
            total += max(matrix[row, column], zero)
        row_mass = np.float64(total)

        # List the candidates after those kept. A whole row of negligible entries would fit in the mass to be dropped.
        negligible = matrix.dtype.type((1 - share) * row_mass / width)
        end = n_kept
        for column in range(width):
            if matrix[row, column] > negligible:
                columns[end] = column
                values[end] = matrix[row, column]
                end += 1

        # Keep the largest candidate, by swapping it to the front, until enough mass is kept.
        kept_mass = np.float64(0)
        while n_kept < end and kept_mass < share * row_mass:
            largest = n_kept
            for candidate in range(n_kept + 1, end):
                if values[candidate] > values[largest]:
                    largest = candidate
            columns[n_kept], columns[largest] = columns[largest], columns[n_kept]
            values[n_kept], values[largest] = values[largest], values[n_kept]
            rows[n_kept] = row
            kept_mass += values[n_kept]
            n_kept += 1
    return rows[:n_kept].copy(), columns[:n_kept].copy(), values[:n_kept].copy()
