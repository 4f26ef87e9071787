"""The fast path under Conv: sliding a kernel, done as matrix products.

Each patch of the input becomes a column of one matrix, and each filter a row of another. Their
product holds every filter's answer to every patch. `tiling` says which patches go together.
"""

import numpy as np

from cnnstudio import Array, Window
from cnnstudio_layers.batch_last import shown, stored
from cnnstudio_layers.tiling import Tiling, tiling


def correlate(x: Array, kernel: Array, window: Window, groups: int) -> Array:
    """Σ patch × kernel at each place of the window. `kernel` is (filters, channels, *size)."""
    if x.dtype != kernel.dtype:
        x = x.astype(np.result_type(x, kernel))
    filters = len(kernel)
    plan = tiling(x.shape, filters, groups, window, x.itemsize)
    ordered = np.ascontiguousarray(kernel.swapaxes(1, 2) if plan.by_row else kernel)
    matrix = ordered.reshape(groups, 1, 1, filters // groups, -1)
    padded, y = _padded(x, plan), np.empty(plan.output, x.dtype)
    for tile in plan.tiles:
        np.matmul(matrix, tile.patches(padded), tile.outputs(y))
    return shown(y)


def kernel_gradient(x: Array, dy: Array, window: Window, groups: int) -> Array:
    """For each kernel cell, the sum of dy times the input cell that it met."""
    filters, size = dy.shape[1], window.size
    plan = tiling(x.shape, filters, groups, window, x.itemsize, True)
    padded, dy = _padded(x, plan), np.ascontiguousarray(stored(dy))
    sums = sum((tile.patches(padded) @ tile.outputs(dy).mT).sum((1, 2)) for tile in plan.tiles)
    matrix = np.asarray(sums).mT
    if plan.by_row:
        return matrix.reshape(filters, size[0], -1, size[1]).swapaxes(1, 2)
    return matrix.reshape(filters, -1, *size)


def _padded(x: Array, plan: Tiling) -> Array:
    if plan.inside is None:
        return np.ascontiguousarray(stored(x))
    padded = np.zeros(plan.padded, x.dtype)
    padded[plan.inside] = stored(x)
    return padded
