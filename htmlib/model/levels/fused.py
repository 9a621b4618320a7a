"""The inner loops of the soft levels.

All of a node's steps run on one pool at a time, while its numbers are in cache. Arrays are shaped
(positions, images, groups or coincidences). These kernels use `products.product`: after an edit there, save this
file too, so that numba compiles it anew.
"""

import numpy as np

from htmlib.model.levels.products import product
from htmlib.runtime.compiling import kernel

F = np.float32


@kernel(fastmath=True)
def _exp(x: F) -> F:
    """As 2**whole * 2**part, which runs on vectors where a library's call cannot. Plain twin: `np.exp(x)`."""
    power = x * F(1.442695)
    whole = np.floor(power)
    part = power - whole
    series = F(0.0558263) + part * (F(0.00898934) + part * F(0.00187758))
    series = F(1) + part * (F(0.6931531) + part * (F(0.2401536) + part * series))
    return series * np.int32((np.int32(whole) + np.int32(127)) << np.int32(23)).view(np.float32)


@kernel(fastmath=True)
def _log(x: F) -> F:
    """From the float's own exponent, and a series for the rest, which is near 1. Plain twin: `np.log(x)`."""
    bits = np.float32(x).view(np.int32)
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))  # those are the bits of √½
    rest = np.int32(bits - np.int32(exponent << np.int32(23))).view(np.float32)
    ratio = (rest - F(1)) / (rest + F(1))
    square = ratio * ratio
    series = F(2) + square * (F(2 / 3) + square * (F(2 / 5) + square * F(2 / 7)))
    return F(exponent) * F(0.6931472) + ratio * series


@kernel(fastmath=True)
def _activate(logs: np.ndarray, least: F, peak: np.ndarray) -> None:
    """In place, for a pool. Plain twin: `np.exp(np.maximum(logs - logs.max((0, 2), keepdims=True), least))`."""
    each, flat_peak = logs.reshape(len(logs), -1), peak.reshape(-1)
    for k in range(len(flat_peak)):
        flat_peak[k] = each[0, k]
    for member in range(1, len(each)):
        for k in range(len(flat_peak)):
            flat_peak[k] = max(flat_peak[k], each[member, k])
    for i in range(len(peak)):
        top = peak[i, 0]
        for c in range(peak.shape[1]):
            top = max(top, peak[i, c])
        for c in range(peak.shape[1]):
            peak[i, c] = top
    for member in range(len(each)):
        for k in range(len(flat_peak)):
            each[member, k] = _exp(max(each[member, k] - flat_peak[k], least))


@kernel(fastmath=True)
def _pool(activations: np.ndarray, pooled: np.ndarray) -> None:
    """Plain twin: `pooled[:] = activations.sum(0)`."""
    each, total = activations.reshape(len(activations), -1), pooled.reshape(-1)
    for k in range(len(total)):
        total[k] = each[0, k]
    for member in range(1, len(each)):
        for k in range(len(total)):
            total[k] += each[member, k]


@kernel(fastmath=True)
def patches(pixels: np.ndarray, fields: np.ndarray, contrast: F, tint: F, unit: F, middle: F) -> np.ndarray:
    """Each patch by contrast, less the middle grey, and then a 1. Plain twin: `contrast.by_contrast`.

    `pixels` are shaped (pixels, channels, images).
    """
    (positions, area), (_, channels, count) = fields.shape, pixels.shape
    size = area * channels
    patches = np.empty((positions, count, size + 1), F)
    mean, gain = np.empty((channels, count), F), np.empty(count, F)
    column = np.ones((size + 1, count), F)
    shade = tint * unit / (middle * np.sqrt(F(size)))
    for position in range(positions):
        mean[:], gain[:] = 0, 0
        for c in range(channels):
            for pixel in fields[position]:
                for i in range(count):
                    mean[c, i] += pixels[pixel, c, i]
            for i in range(count):
                mean[c, i] /= F(area)
            for k, pixel in enumerate(fields[position]):
                pattern = column[k * channels + c]
                for i in range(count):
                    pattern[i] = pixels[pixel, c, i] - mean[c, i]
                    gain[i] += pattern[i] * pattern[i]
        for i in range(count):
            gain[i] = F(2) * unit / np.sqrt(gain[i] + F(size) * contrast**2)
        for k in range(size):
            pattern, own_mean = column[k], mean[k % channels]
            for i in range(count):
                pattern[i] = gain[i] * pattern[i] + shade * (own_mean[i] - middle)
        for i in range(count):
            for k in range(size + 1):
                patches[position, i, k] = column[k, i]
    return patches


@kernel(fastmath=True)
def up(
    inputs: np.ndarray,
    children: np.ndarray,
    pools: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    limits: tuple,
    keep: bool,
) -> tuple:
    """A node's activations, pool after pool, and its messages. Plain twin: `plain.soft.feed_forward`."""
    count, (least, floor) = inputs.shape[1], limits
    activations = np.empty((len(children) if keep else pools.shape[1], count, len(table)), F)
    messages = np.empty((len(pools), count, table.shape[1]), F)
    pooled = np.empty((count, len(table)), F)
    start = 0
    for number, pool in enumerate(pools):
        members = pool[pool >= 0]
        own = activations[start : start + len(members)]
        for member, position in enumerate(members):
            adding = False
            for h, child in enumerate(children[position]):
                if child >= 0:
                    product(inputs[child], weights[h], own[member], adding)
                    adding = True
        _activate(own, least, pooled)
        _pool(own, pooled)
        product(pooled, table, messages[number], False)
        message = messages[number].reshape(-1)
        for k in range(len(message)):
            message[k] += floor
        start += len(members) if keep else 0
    return activations, messages


@kernel(fastmath=True)
def down(
    inputs: np.ndarray,
    children: np.ndarray,
    pools: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    activations: np.ndarray,
    arrived: np.ndarray,
    further: bool,
) -> tuple:
    """A node's descents by its weights and table, and its inputs' support. Plain twin: `plain.soft.descents`."""
    by_weights, by_table = np.zeros_like(weights), np.zeros_like(table)
    support = np.zeros(inputs.shape if further else (0, 0, 0), F)
    table_back = np.ascontiguousarray(table.T)
    weights_back = np.ascontiguousarray(weights.transpose(0, 2, 1))
    pooled = np.empty((inputs.shape[1], len(table)), F)
    backing, belief = np.empty_like(pooled), np.empty_like(pooled)
    flat_backing, flat_belief = backing.reshape(-1), belief.reshape(-1)
    start = 0
    for number, pool in enumerate(pools):
        members = pool[pool >= 0]
        own = activations[start : start + len(members)]
        _pool(own, pooled)
        product(pooled.T, arrived[number], by_table, True)
        product(arrived[number], table_back, backing, False)
        for member, position in enumerate(members):
            activation = own[member].reshape(-1)
            for k in range(len(flat_belief)):
                flat_belief[k] = flat_backing[k] * activation[k]
            for h, child in enumerate(children[position]):
                if child >= 0:
                    product(inputs[child].T, belief, by_weights[h], True)
                    if further:
                        product(belief, weights_back[h], support[child], True)
        start += len(members)
    return by_weights, by_table, support


@kernel(fastmath=True)
def _centre(rows: np.ndarray) -> None:
    """Plain twin: `rows -= rows.mean(1, keepdims=True)`."""
    for i in range(len(rows)):
        total = F(0)
        for g in range(rows.shape[1]):
            total += rows[i, g]
        mean = total / F(rows.shape[1])
        for g in range(rows.shape[1]):
            rows[i, g] -= mean


@kernel(fastmath=True)
def centred_logs(messages: np.ndarray) -> np.ndarray:
    """Plain twin: `plain.soft.centred_logs`."""
    logs = np.empty_like(messages)
    for position in range(len(messages)):
        message, log = messages[position].reshape(-1), logs[position].reshape(-1)
        for k in range(len(message)):
            log[k] = _log(message[k])
        _centre(logs[position])
    return logs


@kernel(fastmath=True)
def through_logs(support: np.ndarray, messages: np.ndarray) -> None:
    """In place, the way back through `centred_logs`. Plain twin: `plain.soft.descents`."""
    for position in range(len(support)):
        _centre(support[position])
        own, message = support[position].reshape(-1), messages[position].reshape(-1)
        for k in range(len(own)):
            own[k] /= message[k]


@kernel(fastmath=True)
def group_means(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Plain twin: `np.array([a.mean((0, 1)), (a * b).mean((0, 1))])`."""
    positions, count, groups = a.shape
    sums = np.zeros((2, count * groups), F)
    for position in range(positions):
        of_a, of_b = a[position].reshape(-1), b[position].reshape(-1)
        for k in range(len(of_a)):
            sums[0, k] += of_a[k]
            sums[1, k] += of_a[k] * of_b[k]
    return sums.reshape(2, count, groups).sum(1) / F(positions * count)
