"""Pools: each output cell sums up a window of one channel."""

import math
from functools import reduce
from typing import Annotated, Any

import numpy as np

from cnnstudio import (
    Array,
    Fix,
    Layer,
    Operators,
    Padding,
    PerAxis,
    Range,
    Shape,
    ShapeError,
    Value,
    Window,
)
from cnnstudio.fast import Backward, Forward
from cnnstudio_layers.checks import require_map, slide
from cnnstudio_layers.kernels import pooling as kernels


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
        return np.asarray(self.window(x.shape[1:]).patches(x, -np.inf).max(axis=2))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        # The winner of each window, the first if there is a tie, gets all of the gradient.
        window = self.window(x.shape[1:])
        patches = window.patches(x, -np.inf)
        shares = np.zeros(patches.shape, dy.dtype)
        np.put_along_axis(shares, patches.argmax(axis=2, keepdims=True), dy[:, :, None], axis=2)
        return window.add_patches(shares, x.shape[2:])

    def forward_for(self, shape: Shape) -> Forward:
        return kernels.max_forward(shape, self.window(shape[1:]))

    def backward_for(self, shape: Shape) -> Backward:
        return kernels.max_backward(shape, self.window(shape[1:]))

    def export(self, op: Operators, x: Value) -> Value:
        return op.MaxPool(x, **self._attributes(x.shape[1:]))


class AveragePool(_Pool, id="cnnstudio.average_pool"):
    """Take the mean of each window."""

    count_padding: Annotated[
        bool, "Count padding as zeros in the mean, as PyTorch does. ONNX and Keras leave it out."
    ] = True

    def formula(self, shape: Shape) -> str:
        return "y = Σ window / its cells"

    def forward(self, x: Array) -> Array:
        window = self.window(x.shape[1:])
        return np.asarray(window.patches(x).sum(axis=2) / self._cells(window, x.shape[2:]))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        # Each cell of a window gets an equal share of the gradient.
        window, space = self.window(x.shape[1:]), x.shape[2:]
        share = dy / self._cells(window, space)
        return window.add_patches(np.stack([share] * math.prod(window.size), axis=2), space)

    def forward_for(self, shape: Shape) -> Forward:
        window = self.window(shape[1:])
        return kernels.average_forward(shape, window, self._cells(window, shape[2:]))

    def backward_for(self, shape: Shape) -> Backward:
        window = self.window(shape[1:])
        return kernels.average_backward(window, self._cells(window, shape[2:]))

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

    def export(self, op: Operators, x: Value) -> Value:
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
        return np.asarray(x.mean(axis=tuple(range(2, x.ndim))))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        cells = math.prod(x.shape[2:])
        return np.repeat(dy / cells, cells, axis=1).reshape(x.shape)

    def forward_for(self, shape: Shape) -> Forward:
        return kernels.global_average

    def backward_for(self, shape: Shape) -> Backward:
        return kernels.global_average_backward

    def export(self, op: Operators, x: Value) -> Value:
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

    def forward_for(self, shape: Shape) -> Forward:
        return kernels.global_max

    def export(self, op: Operators, x: Value) -> Value:
        return op.Flatten(op.GlobalMaxPool(x))
