"""Pools: each output cell sums up a window of one channel."""

import math
import operator
from collections.abc import Iterator
from functools import lru_cache, reduce
from itertools import repeat
from typing import Annotated, Any

import numpy as np

from cnnstudio import Array, Fix, Layer, Padding, PerAxis, Range, Shape, ShapeError, Window
from cnnstudio_layers.batch_last import Forward, assign, empty, gated, packed, zeros
from cnnstudio_layers.checks import require_map, slide


class _Pool(Layer, category="Pooling", piecewise_linear=True):
    size: Annotated[PerAxis, Range(1, 65536, slider=(1, 8)), "The size of the window."] = 2
    stride: Annotated[
        PerAxis | None, Range(1, 65536), "Cells moved at each step. Auto is the window's size."
    ] = None
    padding: Annotated[Padding, Range(0, 65536), "Extra cells round the input."] = "valid"
    ceil_mode: Annotated[bool, "Keep a last window that hangs over the end."] = False

    def window(self, shape: Shape) -> Window:
        stride = self.size if self.stride is None else self.stride
        return Window.over(shape, self.size, stride, padding=self.padding, ceil=self.ceil_mode)

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        window = self.window(shape)
        if any(
            max(b, a) >= k for b, a, k in zip(window.before, window.after, window.size, strict=True)
        ):
            raise ShapeError(
                "The padding must be smaller than the window, or some windows hold nothing else.",
                Fix("Remove the padding", replace=self.with_options(padding="valid")),
            )
        return (shape[0], *slide(self, window, shape, "size"))

    def _attributes(self, shape: Shape) -> dict[str, Any]:
        """The window in ONNX's words."""
        window = self.window(shape)
        return {
            "kernel_shape": window.size,
            "strides": window.stride,
            "pads": window.before + window.after,
            "ceil_mode": int(self.ceil_mode),
        }


class MaxPool(_Pool, id="cnnstudio.max_pool"):
    """Keep the largest value of each window."""

    def formula(self, shape: Shape) -> str:
        return "y = max(window)"

    def forward(self, x: Array) -> Array:
        return self.forward_for(x.shape)(x)

    def forward_for(self, shape: Shape) -> Forward:
        return _folding(np.maximum, self.window(shape[1:]), shape, padding=-np.inf)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        window, space = self.window(x.shape[1:]), x.shape[2:]
        padded = window.pad(x, -np.inf)

        def shares(left: Array) -> Iterator[Array]:
            """The first cell that holds the maximum takes all of dy, and leaves 0 to the others."""
            for tap in _taps(window, space)[:-1]:
                yield (taken := gated(left, packed(padded[tap]) == y))
                left = left - taken
            yield left

        return _handed_back(shares(dy), padded.shape, dy, window, space)

    def export(self, op: Any, x: Any) -> Any:
        return op.MaxPool(x, **self._attributes(x.shape[1:]))


class AveragePool(_Pool, id="cnnstudio.average_pool"):
    """Take the mean of each window."""

    count_padding: Annotated[
        bool, "Count padding as zeros in the mean, as PyTorch does. ONNX and Keras leave it out."
    ] = True

    def formula(self, shape: Shape) -> str:
        return "y = Σ window / its cells"

    def forward(self, x: Array) -> Array:
        return self.forward_for(x.shape)(x)

    def forward_for(self, shape: Shape) -> Forward:
        window = self.window(shape[1:])
        total, cells = _folding(np.add, window, shape, padding=0), self._cells(window, shape[2:])
        return lambda x: np.divide(total(x), cells, dtype=x.dtype)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        window, space = self.window(x.shape[1:]), x.shape[2:]
        share = packed(np.divide(dy, self._cells(window, space), dtype=dy.dtype))
        return _handed_back(repeat(share), window.pad(x).shape, dy, window, space)

    def _cells(self, window: Window, space: Shape) -> Array | int:
        """Each window's divisor. What hangs over the end in ceil mode never counts."""
        if not window.ceil and (self.count_padding or not any(window.before + window.after)):
            return math.prod(window.size)
        counts = []
        for axis, (n, places) in enumerate(zip(space, window.positions(space), strict=True)):
            before, after = window.before[axis], window.after[axis]
            counted = (-before, n + after) if self.count_padding else (0, n)
            starts = np.arange(places) * window.stride[axis] - before
            counts.append((starts + window.size[axis]).clip(*counted) - starts.clip(*counted))
        return np.asarray(reduce(np.multiply.outer, counts), np.float32)

    def export(self, op: Any, x: Any) -> Any:
        counted = int(self.count_padding)
        return op.AveragePool(x, count_include_pad=counted, **self._attributes(x.shape[1:]))


class _GlobalPool(Layer, category="Pooling", piecewise_linear=True):
    def window(self, shape: Shape) -> Window:
        return Window.whole(shape)

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        return shape[:1]


class GlobalAveragePool(_GlobalPool, id="cnnstudio.global_average_pool"):
    """Reduce each map to its mean, whatever its size."""

    def formula(self, shape: Shape) -> str:
        return f"y = Σ map / {math.prod(shape[1:])}"

    def forward(self, x: Array) -> Array:
        return np.asarray(np.einsum(f"nc{'yx'[: x.ndim - 2]}->nc", x) / math.prod(x.shape[2:]))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        dx, share = empty(x.shape, dy), packed(dy / math.prod(x.shape[2:]))
        assign(dx, share[(..., *[None] * (x.ndim - 2))])
        return dx

    def export(self, op: Any, x: Any) -> Any:
        return op.Flatten(op.GlobalAveragePool(x))


class GlobalMaxPool(_GlobalPool, id="cnnstudio.global_max_pool"):
    """Reduce each map to its largest value, whatever its size."""

    def formula(self, shape: Shape) -> str:
        return "y = max(map)"

    def forward(self, x: Array) -> Array:
        return np.asarray(x.max(tuple(range(2, x.ndim))))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        cells = x.reshape(*x.shape[:2], -1)
        dx = np.zeros_like(cells, dy.dtype)
        np.put_along_axis(dx, cells.argmax(2, keepdims=True), dy[..., None], 2)
        return dx.reshape(x.shape)

    def export(self, op: Any, x: Any) -> Any:
        return op.Flatten(op.GlobalMaxPool(x))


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


def _handed_back(
    shares: Iterator[Array], padded: Shape, dy: Array, window: Window, space: Shape
) -> Array:
    """The input's gradient, given the share of dy that each cell of the window gets."""
    taps, overlaps = _taps(window, space), any(map(operator.gt, window.size, window.stride))
    fills = not overlaps and len(taps) * dy.size == math.prod(padded)
    dx = (empty if fills else zeros)(padded, dy)
    for tap, share in zip(taps, shares, strict=False):
        assign(dx[tap], packed(dx[tap]) + share if overlaps else share)
    return dx if padded[2:] == space else dx[window.inside(space)]
