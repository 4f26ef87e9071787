"""The fast path under Conv: sliding a kernel, done as matrix products.

Each patch of the input becomes a column of one matrix, and each filter a row of another. Their
product holds every filter's answer to every patch. `tiling` says which patches go together.
"""

from typing import Any

import numpy as np

from cnnstudio import Array, Margins, Shape, Window
from cnnstudio.fast import Forward, batch_first, batch_last, per_channel
from cnnstudio_layers.kernels.tiling import Tiling, tiling


def correlator(
    shape: Shape, window: Window, groups: int, kernel: Array, bias: Array | None = None
) -> Forward:
    """Σ patch × kernel + bias, for batches of `shape`. `kernel` is (filters, channels, *size)."""
    kind = kernel.dtype
    plan = tiling(shape, len(kernel), groups, window, kind.itemsize)
    ordered = np.ascontiguousarray(kernel.swapaxes(1, 2) if plan.by_row else kernel)
    matrix = ordered.reshape(plan.matrix)
    biases = None if bias is None else per_channel(bias, plan.result)
    tiles, is_whole, result, is_single = plan.tiles, plan.is_whole, plan.result, shape[0] == 1

    def correlate(x: Array) -> Array:
        padded = _padded(x, plan, kind)
        if is_whole:
            y: Array = matrix.dot(tiles[0].patches(padded))
        else:
            y = np.empty(plan.output, kind)
            for tile in tiles:
                np.matmul(matrix, tile.patches(padded), tile.outputs(y))
        y = y.reshape(result) if is_single else batch_first(y.reshape(plan.output))
        if biases is not None:
            y += biases
        return y

    return correlate


def kernel_gradient(x: Array, dy: Array, window: Window, groups: int) -> Array:
    """For each kernel cell, the sum of dy times the input cell that it met."""
    filters, size = dy.shape[1], window.size
    plan = tiling(x.shape, filters, groups, window, dy.itemsize, True)
    padded, dy = _padded(x, plan, dy.dtype), np.ascontiguousarray(batch_last(dy))
    sums = None
    for tile in plan.tiles:
        pieces = tile.patches(padded) @ tile.outputs(dy).mT
        found = np.add.reduce(pieces, (1, 2)) if pieces.shape[1:3] != (1, 1) else pieces[:, 0, 0]
        sums = found if sums is None else sums + found
    matrix = np.asarray(sums).reshape(groups, -1, filters // groups).mT
    if plan.by_row:
        return matrix.reshape(filters, size[0], -1, size[1]).swapaxes(1, 2)
    return matrix.reshape(filters, -1, *size)


def row_window(shape: Shape, window: Window, padding: Margins = 0) -> Window:
    """How one row of the kernel slides over a batch of images."""
    sliding = window.size, window.stride, window.dilation
    size, stride, dilation = ((1, each[1]) for each in sliding)
    return Window.over(shape[1:], size, stride, dilation, padding)


def _padded(x: Array, plan: Tiling, kind: np.dtype[Any]) -> Array:
    if plan.inside is None:
        return np.ascontiguousarray(batch_last(x) if len(x) > 1 else x, kind)
    padded = np.zeros(plan.padded, kind)
    padded[plan.inside] = batch_last(x)
    return padded
