"""Convolution, for signals and images alike.

A window slides over the padded input. Wherever it stops, each filter multiplies the patch under it
by its kernel, cell by cell, and sums the products. For a signal, that is:

    for filter in range(filters):
        for place in range(places):
            patch = padded[:, place * stride :: dilation][:, :size]
            y[filter, place] = (patch * kernel[filter]).sum() + bias[filter]

With each patch as a column and each kernel as a row, all those sums are one matrix product. That
is `forward` below. The fast paths in kernels/ give the same numbers sooner.
"""

import math
from typing import Annotated

from cnnstudio import Array, Layer, Operators, Padding, PerAxis, Range, Shape, Value, Weight, Window
from cnnstudio.fast import Backward, Forward, Gradients
from cnnstudio_layers.checks import require_groups, require_map, slide
from cnnstudio_layers.kernels import convolution


class Conv(Layer, id="cnnstudio.conv", category="Learning", piecewise_linear=True):
    """Slide small learned kernels over the input. Each filter makes one feature map."""

    filters: Annotated[int, Range(1, 65536, slider=(1, 64)), "How many maps come out."] = 8
    kernel: Annotated[PerAxis, Range(1, 65536, slider=(1, 11)), "The size of a filter."] = 3
    stride: Annotated[PerAxis, Range(1, 65536, slider=(1, 4)), "Cells moved at each step."] = 1
    dilation: Annotated[
        PerAxis, Range(1, 65536, slider=(1, 8)), "The distance between the cells that it reads."
    ] = 1
    padding: Annotated[
        Padding, Range(0, 65536), "Zeros round the input: none (valid), or enough to keep its size."
    ] = "valid"
    groups: Annotated[
        int, Range(1, 65536), "Split the channels into groups that are filtered apart."
    ] = 1
    bias: Annotated[bool, "Add a learned number to each map."] = True

    def window(self, shape: Shape) -> Window:
        return Window.over(shape, self.kernel, self.stride, self.dilation, self.padding)

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        require_groups(self, self.groups, shape, self.filters)
        return (self.filters, *slide(self, self.window(shape), shape, "kernel"))

    def weights(self, shape: Shape) -> dict[str, Weight]:
        kernel = Weight((self.filters, shape[0] // self.groups, *self.window(shape).size))
        return {"kernel": kernel} | ({"bias": Weight((self.filters,), 0)} if self.bias else {})

    def macs(self, shape: Shape) -> int:
        window = self.window(shape)
        patch = shape[0] // self.groups * math.prod(window.size)
        return patch * self.filters * math.prod(window.positions(shape[1:]))

    def formula(self, shape: Shape) -> str:
        return "y = Σ patch × kernel" + (" + bias" if self.bias else "")

    def forward(self, x: Array, kernel: Array, bias: Array | None = None) -> Array:
        y = self._kernel_rows(kernel) @ self._patch_columns(x)
        if bias is not None:
            y = y + bias.reshape(self.groups, -1, 1)
        return y.reshape(len(x), len(kernel), *self.window(x.shape[1:]).output(x.shape[2:]))

    def backward(
        self, dy: Array, x: Array, y: Array, kernel: Array, bias: Array | None = None
    ) -> Array:
        # Backpropagation: each patch gets dy times the kernels, and overlapping patches add up.
        columns = self._kernel_rows(kernel).mT @ self._map_rows(dy)
        patches = columns.reshape(*x.shape[:2], -1, *dy.shape[2:])
        return self.window(x.shape[1:]).add_patches(patches, x.shape[2:])

    def gradients(
        self, dy: Array, x: Array, y: Array, kernel: Array, bias: Array | None = None
    ) -> dict[str, Array]:
        # Each kernel cell collects dy times the input cell that it met, at every stop.
        rows = (self._map_rows(dy) @ self._patch_columns(x).mT).sum(axis=0)
        found = {"kernel": rows.reshape(kernel.shape)}
        return found if bias is None else found | {"bias": dy.sum((0, *range(2, dy.ndim)))}

    def _patch_columns(self, x: Array) -> Array:
        """(batch, group, a patch's cells, stop)"""
        patches = self.window(x.shape[1:]).patches(x)
        return patches.reshape(len(x), self.groups, -1, math.prod(patches.shape[3:]))

    def _kernel_rows(self, kernel: Array) -> Array:
        """(group, filter, a kernel's cells)"""
        return kernel.reshape(self.groups, len(kernel) // self.groups, -1)

    def _map_rows(self, maps: Array) -> Array:
        """(batch, group, filter, stop)"""
        return maps.reshape(len(maps), self.groups, maps.shape[1] // self.groups, -1)

    def forward_for(self, shape: Shape, kernel: Array, bias: Array | None = None) -> Forward:
        return convolution.forward(shape, self.window(shape[1:]), self.groups, kernel, bias)

    def backward_for(self, shape: Shape, kernel: Array, bias: Array | None = None) -> Backward:
        return convolution.backward(self.window(shape[1:]), self.groups, kernel)

    def gradients_for(self, shape: Shape, kernel: Array, bias: Array | None = None) -> Gradients:
        return convolution.gradients(self.window(shape[1:]), self.groups, bias is not None)

    def export(self, op: Operators, x: Value, kernel: Value, bias: Value | None = None) -> Value:
        window = self.window(x.shape[1:])
        sliding = {"strides": window.stride, "dilations": window.dilation, "group": self.groups}
        pads = window.before + window.after
        return op.Conv(x, kernel, bias, kernel_shape=window.size, pads=pads, **sliding)
