"""The pools' fast paths. They work on shifted slices of the input, and never copy out patches."""

import math
import operator
from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat

import numpy as np

from cnnstudio import Array, Shape, Window
from cnnstudio.fast import (
    Backward,
    Forward,
    assign,
    batch_first,
    batch_last,
    empty,
    item_type,
    packed,
    zeros,
)

_IN_A_ROW = 32  # cells that are compared at once, since one cell's row is short


def max_forward(shape: Shape, window: Window) -> Forward:
    return _folding(np.maximum, window, shape, -np.inf)


def max_backward(shape: Shape, window: Window) -> Backward:
    is_tiled = window.size == window.stride and not (
        window.ceil or any(window.before + window.after)
    )
    if is_tiled and shape[0] > 1:
        return _tiled_max_backward(shape, window)

    def input_gradient(dy: Array, x: Array, y: Array) -> Array:
        padded, space = window.pad(x, -np.inf), x.shape[2:]

        def shares(left: Array) -> Iterator[Array]:
            """The first cell that holds the maximum takes all of dy, and leaves 0 to the others."""
            for tap in _taps(window, space)[:-1]:
                cells = packed(padded[tap])
                # A copy is worked on in place, while it is still in the cache.
                taken = np.empty_like(y) if np.may_share_memory(cells, padded) else cells
                np.equal(cells, y, out=taken)
                taken *= left
                yield taken
                left = np.subtract(left, taken, out=taken)
            yield left

        return _scattered(shares(dy), padded.shape, dy, window, space)

    return input_gradient


@lru_cache(256)
def _tiled_max_backward(shape: Shape, window: Window) -> Backward:
    """For windows that lie side by side. Whole rows are compared and filled at once, and only
    the marks of the winners, a quarter of the size, are taken apart to settle ties."""
    (batch, channels, *space), (high, wide) = shape, (1, *window.size)[-2:]
    height, width = (1, *space)[-2:]
    rows, columns = height // high, width // wide
    stripes, cell = (channels, rows, high, columns * wide * batch), item_type(batch)
    is_filled = (rows * high, columns * wide) == (height, width)

    def covered(x: Array) -> Array:
        lines = x.reshape(channels, height, width * batch)
        return (lines if is_filled else lines[:, : rows * high, : stripes[3]]).reshape(stripes)

    def widened(y: Array) -> Array:
        return batch_last(y).repeat(wide, -2).reshape(channels, rows, 1, -1)

    def input_gradient(dy: Array, x: Array, y: Array) -> Array:
        wins = np.equal(covered(batch_last(x)), widened(y), order="C")
        if np.count_nonzero(wins) != y.size:
            marks = wins.view(cell).reshape(-1, high, columns, wide)
            first, *others = [marks[:, i, :, j] for i in range(high) for j in range(wide)]
            is_taken = first.copy().view(bool)
            for tap in others:
                found = tap.copy().view(bool)
                tap[...] = (found > is_taken).view(cell)
                is_taken |= found
        dx = (np.empty if is_filled else np.zeros)((*shape[1:], batch), dy.dtype)
        shares = covered(dx)
        shares[...] = wins
        shares *= widened(dy)
        return batch_first(dx)

    return input_gradient


def average_forward(shape: Shape, window: Window, cells: Array | int) -> Forward:
    total = _folding(np.add, window, shape, 0)
    return lambda x: np.divide(total(x), cells, dtype=x.dtype)


def average_backward(window: Window, cells: Array | int) -> Backward:
    def input_gradient(dy: Array, x: Array, y: Array) -> Array:
        share = packed(np.divide(dy, cells, dtype=dy.dtype))
        return _scattered(repeat(share), window.pad(x).shape, dy, window, x.shape[2:])

    return input_gradient


def global_average(x: Array) -> Array:
    if len(x) > 1 and (cells := batch_last(x)).flags.c_contiguous:
        maps = cells.reshape(len(cells), -1, len(x))
        return np.asarray(np.ones(maps.shape[1], x.dtype) @ maps / maps.shape[1]).T
    return np.asarray(np.einsum(f"nc{'yx'[: x.ndim - 2]}->nc", x) / math.prod(x.shape[2:]))


def global_max(x: Array) -> Array:
    cells = batch_last(x).reshape(x.shape[1], -1, len(x))
    if len(x) > 1 and (whole := cells.shape[1] // _IN_A_ROW * _IN_A_ROW):
        rows = cells[:, :whole].reshape(len(cells), -1, _IN_A_ROW * len(x))
        cells = np.concatenate([rows.max(1).reshape(len(cells), -1, len(x)), cells[:, whole:]], 1)
    return np.asarray(cells.max(1).T)


def global_average_backward(dy: Array, x: Array, y: Array) -> Array:
    dx, share = empty(x.shape, dy), packed(dy / math.prod(x.shape[2:]))
    assign(dx, share[(..., *[None] * (x.ndim - 2))])
    return dx


@lru_cache(1024)
def _folding(operation: np.ufunc, window: Window, shape: Shape, padding: float) -> Forward:
    """Folds shifted slices together an axis at a time, which beats reducing over window views."""
    needs_padding = window.ceil or any(window.before + window.after)
    axes = []
    for axis, slices in enumerate(window.slices(shape[2:]), 2):
        first, *others = [(*[slice(None)] * axis, part) for part in slices]
        # The cells of a row lie side by side, so only the last axis leaves gaps worth closing.
        axes.append((first, others, shape[0] > 1 and axis == len(shape) - 1))

    def fold(x: Array) -> Array:
        if needs_padding:
            x = window.pad(x, padding)
        for first, others, has_gaps in axes:
            y = packed(x[first]) if has_gaps else x[first]
            for other in others:
                y = operation(y, packed(x[other]) if has_gaps else x[other])
            x = y
        return x

    return fold


_taps = lru_cache(256)(Window.taps)


def _scattered(
    shares: Iterator[Array], padded: Shape, dy: Array, window: Window, space: Shape
) -> Array:
    """The input's gradient, given the share of dy that each cell of the window gets."""
    taps, overlaps = _taps(window, space), any(map(operator.gt, window.size, window.stride))
    fills = not overlaps and len(taps) * dy.size == math.prod(padded)
    dx = (empty if fills else zeros)(padded, dy)
    for tap, share in zip(taps, shares, strict=False):
        assign(dx[tap], packed(dx[tap]) + share if overlaps else share)
    return dx if padded[2:] == space else dx[window.inside(space)]
