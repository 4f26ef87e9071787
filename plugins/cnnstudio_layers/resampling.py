"""Layers that change a map's size by interpolation, or with learned kernels."""

import math
from functools import partial, reduce
from typing import Annotated, Literal

import numpy as np

from cnnstudio import (
    Array,
    Layer,
    Margins,
    Operators,
    PerAxis,
    Range,
    Shape,
    ShapeError,
    Value,
    Weight,
    Window,
)
from cnnstudio.fast import Backward, Forward, Gradients, channel_sums, per_channel
from cnnstudio_layers.checks import require_groups, require_map
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.kernels import resizing


class ConvTranspose(
    Layer, id="cnnstudio.conv_transpose", category="Learning", piecewise_linear=True
):
    """Enlarge maps: each input cell stamps a learned kernel onto the output."""

    filters: Annotated[int, Range(1, 65536, slider=(1, 64)), "How many maps come out."] = 8
    kernel: Annotated[PerAxis, Range(1, 65536, slider=(1, 8)), "The size of a stamp."] = 2
    stride: Annotated[PerAxis, Range(1, 65536, slider=(1, 4)), "Cells between stamps."] = 2
    dilation: Annotated[
        PerAxis, Range(1, 65536, slider=(1, 4)), "The distance between a stamp's cells."
    ] = 1
    padding: Annotated[Margins, Range(0, 65536), "Cells cut off round the output."] = 0
    extra: Annotated[
        PerAxis, Range(0, 65536), "Cells added at the output's end: fewer than the stride."
    ] = 0
    groups: Annotated[
        int, Range(1, 65536), "Split the channels into groups that are filtered apart."
    ] = 1
    bias: Annotated[bool, "Add a learned number to each map."] = True

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        stamp, extras = self._mirror(shape).window(shape), Window.over(shape, self.extra).size
        if any(extra >= stride for extra, stride in zip(extras, stamp.stride, strict=True)):
            raise ShapeError("The extra cells must be fewer than the stride.")
        require_groups(self, self.groups, shape, self.filters)
        stamped = (np.array(shape[1:]) - 1) * stamp.stride + stamp.span + extras
        space = stamped - stamp.before - stamp.after
        if space.min() < 1:
            raise ShapeError("The padding cuts off the whole output.")
        return (self.filters, *space.tolist())

    def weights(self, shape: Shape) -> dict[str, Weight]:
        size = Window.over(shape, self.kernel).size
        kernel = Weight((shape[0], self.filters // self.groups, *size))
        return {"kernel": kernel} | ({"bias": Weight((self.filters,), 0)} if self.bias else {})

    def window(self, shape: Shape) -> Window | None:
        stamp = self._mirror(shape).window(shape)
        tiles = Window.over(shape, repeat=self.stride)
        is_tiled = stamp.size == stamp.span == stamp.stride and not any(stamp.before)
        return (
            tiles if is_tiled and tiles.output(shape[1:]) == self.output_shape(shape)[1:] else None
        )

    def transposed_window(self, shape: Shape) -> Window:
        return self._mirror(shape).window(shape)

    def macs(self, shape: Shape) -> int:
        return self.weights(shape)["kernel"].size * math.prod(shape[1:])

    def formula(self, shape: Shape) -> str:
        return "y = Σ input cell × kernel" + (" + bias" if self.bias else "")

    def forward(self, x: Array, kernel: Array, bias: Array | None = None) -> Array:
        y = self._mirror(x.shape[1:]).backward(x, self._like_output(x.shape), x, kernel)
        return y if bias is None else y + per_channel(bias, y.shape)

    def backward(self, dy: Array, x: Array, y: Array, kernel: Array, **_: Array) -> Array:
        return self._mirror(x.shape[1:]).forward(dy, kernel)

    def gradients(
        self, dy: Array, x: Array, y: Array, kernel: Array, **_: Array
    ) -> dict[str, Array]:
        return self._mirror(x.shape[1:]).gradients(x, dy, x, kernel) | self._bias_gradient(dy)

    def forward_for(self, shape: Shape, kernel: Array, bias: Array | None = None) -> Forward:
        like = self._like_output(shape)
        stamp = self._mirror(shape[1:]).backward_for(like.shape, kernel)
        if bias is None:
            return lambda x: stamp(x, like, x)
        return lambda x: stamp(x, like, x) + per_channel(bias, like.shape)

    def backward_for(self, shape: Shape, kernel: Array, **_: Array) -> Backward:
        return lambda dy, x, y: self._mirror(shape[1:]).forward_for(dy.shape, kernel)(dy)

    def gradients_for(self, shape: Shape, kernel: Array, **_: Array) -> Gradients:
        found = self._mirror(shape[1:]).gradients_for(self._like_output(shape).shape, kernel)
        return lambda dy, x, y: found(x, dy, x) | self._bias_gradient(dy)

    def _like_output(self, batch: Shape) -> Array:
        return np.broadcast_to(np.float32(0), (batch[0], *self.output_shape(batch[1:])))

    def _bias_gradient(self, dy: Array) -> dict[str, Array]:
        return {"bias": channel_sums(dy)} if self.bias else {}

    def export(self, op: Operators, x: Value, kernel: Value, bias: Value | None = None) -> Value:
        shape = x.shape[1:]
        stamp = self._mirror(shape).window(shape)
        return op.ConvTranspose(
            x,
            kernel,
            bias,
            strides=stamp.stride,
            dilations=stamp.dilation,
            pads=stamp.before + stamp.after,
            output_padding=Window.over(shape, self.extra).size,
            group=self.groups,
        )

    def _mirror(self, shape: Shape) -> Conv:
        """The Conv from our output to our input. Its forward and backward are ours, swapped."""
        shared = ("kernel", "stride", "dilation", "padding", "groups")
        return Conv(filters=shape[0], bias=False, **{name: getattr(self, name) for name in shared})


class Resize(Layer, id="cnnstudio.resize", category="Shape", piecewise_linear=True):
    """Stretch or shrink each map, interpolating between its cells."""

    factor: Annotated[
        float | tuple[float, ...], Range(1e-4, 1024, slider=(0.5, 4)), "How many times larger."
    ] = 2.0
    size: Annotated[
        PerAxis | None, Range(1, 1e7, slider=(1, 64)), "The output's size. Auto uses the factor."
    ] = None
    method: Annotated[
        Literal["linear", "nearest", "mean"], "Mean is PyTorch's adaptive average pooling."
    ] = "linear"
    align: Annotated[
        Literal["edges", "corners", "start"],
        "What stays in place: the map's edges, the corner cells, or only the first cell.",
    ] = "edges"

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        if self.size is not None:
            return (shape[0], *Window.over(shape, self.size).size)
        space = np.multiply(shape[1:], self.factor).astype(int)
        if space.min() < 1:
            raise ShapeError("At this factor nothing is left of the map.")
        return (shape[0], *space.tolist())

    def formula(self, shape: Shape) -> str:
        blends = {"linear": "a blend of the nearest x", "mean": "the mean of the x that it covers"}
        return f"y = {blends.get(self.method, 'the nearest x')}"

    def places(self, shape: Shape) -> list[Array]:
        """Along each axis, where in the input each output cell lies."""
        space, output = shape[1:], self.output_shape(shape)[1:]
        factors = np.divide(output, space) if self.size else np.resize(self.factor, len(space))
        found = []
        for n, count, factor in zip(space, output, factors, strict=True):
            cells = np.arange(count)
            at = {
                "edges": (cells + 0.5) / factor - 0.5,
                "corners": cells * (n - 1) / max(count - 1, 1),
                "start": cells / factor,
            }[self.align]
            if self.method == "nearest":
                at = np.floor(at + (self.align != "start") / 2 + 1e-9)
            found.append(np.clip(at, 0, n - 1))
        return found

    def forward(self, x: Array) -> Array:
        for axis, taps in enumerate(self._taps(x.shape[1:]), 2):
            x = np.asarray(sum(x.take(at, axis) * share.astype(x.dtype) for at, share in taps))
        return x

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        for axis, taps in enumerate(self._taps(x.shape[1:]), 2):
            dx = np.zeros((*dy.shape[:axis], x.shape[axis], *dy.shape[axis + 1 :]), dy.dtype)
            for at, share in taps:
                cells, firsts = np.unique(at, return_index=True)
                sums = np.add.reduceat(dy * share, firsts, axis)
                dx.swapaxes(0, axis)[cells] += sums.swapaxes(0, axis)
            dy = dx
        return dy

    def forward_for(self, shape: Shape) -> Forward:
        if not resizing.suits(shape, self.output_shape(shape[1:])):
            return self.forward
        return partial(resizing.blended, self._matrices(shape[1:]))

    def backward_for(self, shape: Shape) -> Backward:
        if not resizing.suits(shape, self.output_shape(shape[1:])):
            return self.backward
        return lambda dy, x, y: resizing.blended([m.T for m in self._matrices(shape[1:])], dy)

    def _matrices(self, shape: Shape) -> list[Array]:
        return list(map(resizing.matrix_of, self._taps(shape), shape[1:]))

    def export(self, op: Operators, x: Value) -> Value:
        for axis, taps in enumerate(self._taps(x.shape[1:]), 2):
            if self.method == "nearest":
                x = op.Gather(x, taps[0][0], axis=axis)
            else:
                parts = [(op.Gather(x, at, axis=axis), share) for at, share in taps]
                x = reduce(op.Add, [op.Mul(part, share) for part, share in parts])
        return x

    def _taps(self, shape: Shape) -> list[list[tuple[Array, Array]]]:
        """For each axis, the cells that the outputs read, each with its share."""
        axes = []
        for axis, at in enumerate(self.places(shape), 1):
            lower, n = at.astype(np.int64), shape[axis]
            taps: list[tuple[Array, Array]] = [
                (lower, 1 - (at - lower)),
                (np.minimum(lower + 1, n - 1), at - lower),
            ]
            if self.method == "mean":
                edges = np.arange(len(at) + 1) * n
                starts, stops = edges[:-1] // len(at), -(-edges[1:] // len(at))
                taps = [
                    (np.minimum(starts + k, stops - 1), (starts + k < stops) / (stops - starts))
                    for k in range((stops - starts).max())
                ]
            column = (-1, *[1] * (len(shape) - axis - 1))
            taps = [(cells, share.reshape(column)) for cells, share in taps]
            axes.append(taps[:1] if self.method == "nearest" else taps)
        return axes
