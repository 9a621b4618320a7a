"""The inner loops of message passing. Arrays have one column for each image, so the loops vectorise."""

import numpy as np

from htmlib.runtime.compiling import kernel


@kernel
def gather_sum(taps: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of the rows that each line of `taps` names, in an order that does not depend on the number of columns.

    Plain twin: `rows[taps].sum(1)`.
    """
    (count, width), lanes = taps.shape, rows.shape[1]
    sums, fours = np.zeros((count, lanes), rows.dtype), width - width % 4
    if lanes == 1:
        for i in range(count):
            total = sums[i, 0]
            for h in range(0, fours, 4):
                total += (
                    rows[taps[i, h], 0] + rows[taps[i, h + 1], 0] + rows[taps[i, h + 2], 0] + rows[taps[i, h + 3], 0]
                )
            sums[i, 0] = total
    else:
        for h in range(0, fours, 4):  # four children at a time, so that their rows stay in cache
            for i in range(count):
                a, b, c, d = taps[i, h], taps[i, h + 1], taps[i, h + 2], taps[i, h + 3]
                for lane in range(lanes):
                    sums[i, lane] += rows[a, lane] + rows[b, lane] + rows[c, lane] + rows[d, lane]
    for h in range(fours, width):
        for i in range(count):
            a = taps[i, h]
            for lane in range(lanes):
                sums[i, lane] += rows[a, lane]
    return sums


@kernel
def scatter_sum(taps: np.ndarray, values: np.ndarray, rows: np.ndarray) -> None:
    """The transpose of `gather_sum`: add each row of `values` to the `rows` that its taps name.

    Plain twin: `np.add.at(rows, taps, values[:, None])`.
    """
    for i in range(len(taps)):
        for tap in taps[i]:
            for lane in range(rows.shape[1]):
                rows[tap, lane] += values[i, lane]


@kernel
def sum_columns(values: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """The transpose of `take(targets, axis=1)`: add each column to one of `count` columns.

    Plain twin: `np.add.at(sums.T, targets, values.T)`.
    """
    sums = np.zeros((len(values), count), values.dtype)
    for j in range(len(targets)):
        target = np.uintp(targets[j])
        for i in range(len(values)):
            sums[i, target] += values[i, j]
    return sums


@kernel(fastmath=True)
def group_max(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The largest of the rows in each of `count` groups. Plain twin: `np.maximum.at(pooled, groups, values)`."""
    pooled = np.full((count, values.shape[1]), np.finfo(values.dtype).min, values.dtype)
    for i in range(len(groups)):
        group = np.uintp(groups[i])
        for lane in range(values.shape[1]):
            pooled[group, lane] = max(pooled[group, lane], values[i, lane])
    return pooled


@kernel(fastmath=True)
def subtract_max(logs: np.ndarray, floor: float) -> None:
    """Shift each column so that its largest entry is 0, and raise what is left under `floor` to it.

    Plain twin: `np.maximum(logs - logs.max(0), floor)`.
    """
    top, floor = logs[0].copy(), logs.dtype.type(floor)
    for i in range(len(logs)):
        for lane in range(len(top)):
            top[lane] = max(top[lane], logs[i, lane])
    for i in range(len(logs)):
        for lane in range(len(top)):
            logs[i, lane] = max(logs[i, lane] - top[lane], floor)


@kernel(fastmath=True)
def spread(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """A sparse matrix product: each link adds its weight times a source row to one of `count` targets.

    Plain twin: `coo_array((weights, (targets, sources))) @ rows`.
    """
    sums = np.zeros((count, rows.shape[1]), rows.dtype)
    for k in range(len(weights)):
        source, target, weight = np.uintp(sources[k]), np.uintp(targets[k]), weights[k]
        for lane in range(rows.shape[1]):
            sums[target, lane] += weight * rows[source, lane]
    return sums


@kernel(fastmath=True)
def paired_dots(rows: np.ndarray, columns: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Some entries of a matrix product, without the others. Plain twin: `(left @ right.T)[rows, columns]`."""
    dots = np.empty(len(rows), left.dtype)
    for k in range(len(rows)):
        row, column, dot = np.uintp(rows[k]), np.uintp(columns[k]), left.dtype.type(0)
        for lane in range(left.shape[1]):
            dot += left[row, lane] * right[column, lane]
        dots[k] = dot
    return dots


@kernel(fastmath=True)
def strongest(matrix: np.ndarray, share: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, columns and values of the fewest entries that hold `share` of each row's positive mass.

    Plain twin: `plain.groups.strongest`.
    """
    rows, columns = np.empty(matrix.size, np.int32), np.empty(matrix.size, np.int32)
    values, found = np.empty(matrix.size, matrix.dtype), 0
    zero, width = matrix.dtype.type(0), matrix.shape[1]
    for i in range(len(matrix)):
        total = zero
        for j in range(width):
            total += max(matrix[i, j], zero)
        end, negligible = found, matrix.dtype.type((1 - share) * total / width)
        for j in range(width):
            if matrix[i, j] > negligible:
                columns[end], values[end] = j, matrix[i, j]
                end += 1
        mass = 0.0
        while found < end and mass < share * total:
            best = found
            for k in range(found + 1, end):
                best = k if values[k] > values[best] else best
            columns[found], columns[best] = columns[best], columns[found]
            values[found], values[best] = values[best], values[found]
            rows[found] = i
            mass += values[found]
            found += 1
    return rows[:found].copy(), columns[:found].copy(), values[:found].copy()
