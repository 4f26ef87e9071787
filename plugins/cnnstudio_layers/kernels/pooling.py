"""The pools' fast paths. They work on shifted slices of the input, and never copy out patches."""

import math
import operator
from collections.abc import Iterator
from functools import lru_cache
from itertools import repeat

import numpy as np

from cnnstudio import Array, Shape, Window
from cnnstudio.fast import Backward, Forward, assign, empty, packed, zeros


def max_forward(shape: Shape, window: Window) -> Forward:
    return _folding(np.maximum, window, shape, -np.inf)


def max_backward(window: Window) -> Backward:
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


def average_forward(shape: Shape, window: Window, cells: Array | int) -> Forward:
    total = _folding(np.add, window, shape, 0)
    return lambda x: np.divide(total(x), cells, dtype=x.dtype)


def average_backward(window: Window, cells: Array | int) -> Backward:
    def input_gradient(dy: Array, x: Array, y: Array) -> Array:
        share = packed(np.divide(dy, cells, dtype=dy.dtype))
        return _scattered(repeat(share), window.pad(x).shape, dy, window, x.shape[2:])

    return input_gradient


def global_average(x: Array) -> Array:
    return np.asarray(np.einsum(f"nc{'yx'[: x.ndim - 2]}->nc", x) / math.prod(x.shape[2:]))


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
