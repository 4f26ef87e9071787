"""The fast path under Conv: sliding a kernel, done as matrix products.

Each patch of the input becomes a column of a matrix, and each filter a row of another. Memory is
kept with the batch last, so that every copy runs over long rows. A signal is an image of height 1.

Small inputs lower all patches at once (im2col). Larger ones are lowered along the width only,
which copies the input K times in place of K² (Cho and Brand, "MEC", 2017): the patches of an
output row are then K neighbouring rows of that copy, which a view gives for nothing.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from cnnstudio import Array, Shape, Window

# Below this many columns a product for each row costs more than the copies that it saves.
_MIN_ROW_COLUMNS = 96
# Patches that would take more values than this are lowered in strips, to bound the memory.
_MAX_LOWERED = 32_000_000


def correlate(x: Array, kernel: Array, stride: Shape, dilation: Shape, groups: int) -> Array:
    """Cross-correlate an already padded batch with `kernel` (filters, channels a group, *size)."""
    if x.ndim == 3:
        y = correlate(x[:, :, None], kernel[:, :, None], (1, *stride), (1, *dilation), groups)
        return y[:, :, 0]
    patches = _Patches(x, kernel.shape[2:], stride, dilation, groups)
    if strips := patches.strips():
        parts = [correlate(part, kernel, stride, dilation, groups) for part, _ in strips]
        return np.concatenate(parts, 3)
    filters, batch, (rows, columns) = len(kernel), len(x), patches.output
    if not patches.by_row:
        y = kernel.reshape(groups, filters // groups, -1) @ patches.all_at_once()
        return np.transpose(y.reshape(filters, rows, columns, batch), (3, 0, 1, 2))
    matrix = kernel.swapaxes(1, 2).reshape(groups, filters // groups, -1)
    y = np.ascontiguousarray(matrix) @ patches.row_by_row()
    return np.transpose(y.reshape(rows, filters, columns, batch), (3, 1, 0, 2))


def kernel_gradient(x: Array, dy: Array, window: Window, groups: int) -> Array:
    """For each kernel cell, the sum of dy times the cell of the padded `x` that it met."""
    if x.ndim == 3:
        flat = Window.over((1, 1, 1), (1, *window.size), (1, *window.stride), (1, *window.dilation))
        return kernel_gradient(x[:, :, None], dy[:, :, None], flat, groups)[:, :, 0]
    size = window.size
    patches = _Patches(x, size, window.stride, window.dilation, groups)
    if strips := patches.strips():
        parts = (kernel_gradient(part, dy[..., cut], window, groups) for part, cut in strips)
        return np.asarray(sum(parts))
    filters, rows = dy.shape[1:3]
    if patches.by_row:
        by_row = dy.transpose(2, 1, 3, 0).reshape(rows, groups, filters // groups, -1)
        sums = (np.ascontiguousarray(by_row) @ patches.row_by_row().mT).sum(0)
        return np.asarray(sums.reshape(filters, size[0], -1, size[1]).swapaxes(1, 2))
    outputs = dy.transpose(1, 2, 3, 0).reshape(groups, filters // groups, -1)
    return np.asarray((outputs @ patches.all_at_once().mT).reshape(filters, -1, *size))


class _Patches:
    def __init__(self, x: Array, size: Shape, stride: Shape, dilation: Shape, groups: int) -> None:
        self.x, self.size, self.stride, self.dilation = x, size, stride, dilation
        self.groups = groups
        self.output = tuple(
            (n - (k - 1) * d - 1) // s + 1
            for n, k, s, d in zip(x.shape[2:], size, stride, dilation, strict=True)
        )
        self.by_row = size[0] > 1 and self.output[1] * len(x) >= _MIN_ROW_COLUMNS

    def strips(self) -> list[tuple[Array, slice]]:
        """The input cut along its width, with each part's output columns. Empty if it is small."""
        rows, columns = self.output
        shares_rows = self.by_row and self.dilation[0] == 1
        height = self.x.shape[2] if shares_rows else rows * self.size[0]
        width = max(1, _MAX_LOWERED // (math.prod(self.x.shape[:2]) * height * self.size[1]))
        if width >= columns:
            return []
        step = self.stride[1]
        reach = (width - 1) * step + (self.size[1] - 1) * self.dilation[1] + 1
        return [
            (self.x[..., first * step : first * step + reach], slice(first, first + width))
            for first in range(0, columns, width)
        ]

    def all_at_once(self) -> Array:
        """(groups, channel × kernel row × kernel column, row × column × batch)."""
        batch, channels = self.x.shape[:2]
        n, c, h, w = self.x.strides
        (sh, sw), (dh, dw), (rows, columns) = self.stride, self.dilation, self.output
        view = as_strided(
            self.x,
            (channels, *self.size, rows, columns, batch),
            (c, h * dh, w * dw, h * sh, w * sw, n),
        )
        return np.ascontiguousarray(view).reshape(self.groups, -1, rows * columns * batch)

    def row_by_row(self) -> Array:
        """(row, groups, kernel row × channel × kernel column, column × batch)."""
        batch, channels, height, _ = self.x.shape
        n, c, h, w = self.x.strides
        (sh, sw), (dh, dw), (rows, columns) = self.stride, self.dilation, self.output
        each = channels // self.groups
        view = as_strided(
            self.x,
            (self.groups, height, each, self.size[1], columns, batch),
            (c * each, h, c, w * dw, w * sw, n),
        )
        lowered = np.ascontiguousarray(view).reshape(self.groups, height, -1, columns * batch)
        group, row, *rest = lowered.strides
        stacked = as_strided(
            lowered,
            (rows, self.groups, self.size[0], *lowered.shape[2:]),
            (row * sh, group, row * dh, *rest),
        )
        return stacked.reshape(rows, self.groups, -1, columns * batch)
