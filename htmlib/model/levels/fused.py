"""The inner loops of the soft levels.

All of a node's steps run on one position at a time, while its numbers are in cache. Arrays are shaped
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
def _activate(logs: np.ndarray, least: F) -> None:
    """In place. Plain twin: `np.exp(np.maximum(logs - logs.max(1, keepdims=True), least))`."""
    for i in range(len(logs)):
        top = logs[i, 0]
        for p in range(logs.shape[1]):
            top = max(top, logs[i, p])
        for p in range(logs.shape[1]):
            logs[i, p] -= top
    flat = logs.reshape(-1)
    for k in range(len(flat)):
        flat[k] = _exp(max(flat[k], least))


@kernel(fastmath=True)
def centre(rows: np.ndarray) -> None:
    """Plain twin: `rows -= rows.mean(1, keepdims=True)`."""
    for i in range(len(rows)):
        total = F(0)
        for g in range(rows.shape[1]):
            total += rows[i, g]
        mean = total / F(rows.shape[1])
        for g in range(rows.shape[1]):
            rows[i, g] -= mean


@kernel
def _gather(inputs: np.ndarray, children: np.ndarray, seen: np.ndarray) -> None:
    """Plain twin: `seen[:] = np.hstack(inputs[children])`."""
    width = inputs.shape[2]
    for h, child in enumerate(children):
        for i in range(len(seen)):
            source, target = inputs[child, i], seen[i, h * width : (h + 1) * width]
            for g in range(width):
                target[g] = source[g]


@kernel
def _scatter(seen: np.ndarray, children: np.ndarray, sums: np.ndarray) -> None:
    """Plain twin: `sums[children] += np.hsplit(seen, len(children))`."""
    width = sums.shape[2]
    for h, child in enumerate(children):
        for i in range(len(seen)):
            source, target = seen[i, h * width : (h + 1) * width], sums[child, i]
            for g in range(width):
                target[g] += source[g]


@kernel(fastmath=True)
def patches(pixels: np.ndarray, fields: np.ndarray, contrast: F, unit: F, middle: F) -> np.ndarray:
    """Each patch by contrast, less the middle grey, and then a 1. Plain twin: `contrast.by_contrast`."""
    (positions, size), count = fields.shape, pixels.shape[1]
    patches = np.empty((positions, count, size + 1), F)
    mean, gain = np.empty(count, F), np.empty(count, F)
    column = np.ones((size + 1, count), F)
    for position in range(positions):
        mean[:], gain[:] = 0, 0
        for pixel in fields[position]:
            for i in range(count):
                mean[i] += pixels[pixel, i]
                gain[i] += pixels[pixel, i] * pixels[pixel, i]
        for i in range(count):
            mean[i] /= F(size)
            gain[i] = F(2) * unit / np.sqrt(max(gain[i] - F(size) * mean[i] ** 2, F(0)) + F(size) * contrast**2)
        shade = unit / (middle * np.sqrt(F(size)))
        for k, pixel in enumerate(fields[position]):
            for i in range(count):
                column[k, i] = gain[i] * (pixels[pixel, i] - mean[i]) + shade * (mean[i] - middle)
        for i in range(count):
            for k in range(size + 1):
                patches[position, i, k] = column[k, i]
    return patches


@kernel(fastmath=True)
def up(
    inputs: np.ndarray, children: np.ndarray, weights: np.ndarray, table: np.ndarray, limits: tuple, keep: bool
) -> tuple:
    """A node's activations and messages. Plain twin: `plain.soft.feed_forward`."""
    positions, count, (least, floor) = len(children), inputs.shape[1], limits
    activations = np.empty((positions if keep else 1, count, len(table)), F)
    messages = np.empty((positions, count, table.shape[1]), F)
    seen = np.empty((count, len(weights)), F)
    for position in range(positions):
        activation = activations[position if keep else 0]
        if children.shape[1] == 1:
            seen = inputs[children[position, 0]]
        else:
            _gather(inputs, children[position], seen)
        product(seen, weights, activation, False)
        _activate(activation, least)
        product(activation, table, messages[position], False)
        message = messages[position].reshape(-1)
        for k in range(len(message)):
            message[k] += floor
    return activations, messages


@kernel(fastmath=True)
def centred_logs(messages: np.ndarray) -> np.ndarray:
    """Plain twin: `plain.soft.centred_logs`."""
    logs = np.empty_like(messages)
    for position in range(len(messages)):
        message, log = messages[position].reshape(-1), logs[position].reshape(-1)
        for k in range(len(message)):
            log[k] = _log(message[k])
        centre(logs[position])
    return logs


@kernel(fastmath=True)
def down(
    inputs: np.ndarray,
    children: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    activations: np.ndarray,
    arrived: np.ndarray,
    further: bool,
) -> tuple:
    """A node's descents by its weights and table, and its inputs' support. Plain twin: `plain.soft.descents`."""
    count = inputs.shape[1]
    by_weights, by_table = np.zeros_like(weights), np.zeros_like(table)
    support = np.zeros(inputs.shape if further else (0, 0, 0), F)
    table_back, weights_back = np.ascontiguousarray(table.T), np.ascontiguousarray(weights.T)
    seen, belief = np.empty((count, len(weights)), F), np.empty((count, len(table)), F)
    told = np.empty_like(seen)
    for position in range(len(children)):
        activation, message = activations[position], arrived[position]
        product(activation.T, message, by_table, True)
        product(message, table_back, belief, False)
        flat_belief, flat_activation = belief.reshape(-1), activation.reshape(-1)
        for k in range(len(flat_belief)):
            flat_belief[k] *= flat_activation[k]
        if children.shape[1] == 1:
            seen = inputs[children[position, 0]]
        else:
            _gather(inputs, children[position], seen)
        product(seen.T, belief, by_weights, True)
        if further:
            product(belief, weights_back, told, False)
            _scatter(told, children[position], support)
    return by_weights, by_table, support


@kernel(fastmath=True)
def centre_all(support: np.ndarray) -> None:
    """Plain twin: `plain.soft.centred`."""
    for position in range(len(support)):
        centre(support[position])
