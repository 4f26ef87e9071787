"""Convolution, for signals and images alike.

A window slides over the padded input. Wherever it stops, each filter multiplies the patch under it
by its kernel, cell by cell, and sums the products. For a signal, that is:

    for filter in range(filters):
        for place in range(places):
            patch = padded[:, place * stride :: dilation][:, :size]
            y[filter, place] = (patch * kernel[filter]).sum() + bias[filter]

`correlation`, `row_sums` and `winograd` work out the same sums as matrix products, far sooner.
"""

import itertools
import math
from functools import lru_cache
from types import ModuleType
from typing import Annotated, Any, NamedTuple

from cnnstudio import Array, Fix, Layer, Padding, PerAxis, Range, Shape, ShapeError, Weight, Window
from cnnstudio_layers import correlation, row_sums, winograd
from cnnstudio_layers.batch_last import Forward, assign, channel_sums, zeros
from cnnstudio_layers.checks import require_map, slide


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
        if shape[0] % self.groups or self.filters % self.groups:
            groups = math.gcd(shape[0], self.filters, self.groups)
            raise ShapeError(
                f"{self.groups} groups must divide both the {shape[0]} input channel(s) and the "
                f"{self.filters} filter(s).",
                Fix(f"Set groups to {groups}", replace=self.with_options(groups=groups)),
            )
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
        return self.forward_for(x.shape, kernel, bias)(x)

    def forward_for(self, shape: Shape, kernel: Array, bias: Array | None = None) -> Forward:
        window = self.window(shape[1:])
        method = self._method(shape, window, len(kernel))
        slide_kernel: Forward = method.correlator(shape, window, self.groups, kernel, bias)
        return slide_kernel

    def backward(
        self, dy: Array, x: Array, y: Array, kernel: Array, bias: Array | None = None
    ) -> Array:
        # Each input cell collects from the outputs that read it. That is again a convolution:
        # of dy, with the kernel flipped and its two channel axes swapped.
        window = self.window(x.shape[1:])
        grouped = kernel.reshape(self.groups, -1, *kernel.shape[1:]).swapaxes(1, 2)
        swapped = grouped.reshape(x.shape[1], -1, *window.size)
        parts = []
        for cells, outputs, flipped, back in _ways_back(window, x.shape[2:]):
            read = dy[outputs]
            method = self._method(read.shape, back, len(swapped), is_exact=len(x) == 1)
            collect: Forward = method.correlator(read.shape, back, self.groups, swapped[flipped])
            parts.append((cells, collect(read)))
        if parts and parts[0][1].shape == x.shape:
            return parts[0][1]
        dx = zeros(x.shape, dy)
        for cells, part in parts:
            assign(dx[cells], part)
        return dx

    def gradients(
        self, dy: Array, x: Array, y: Array, kernel: Array, bias: Array | None = None
    ) -> dict[str, Array]:
        window = self.window(x.shape[1:])
        method = self._method(x.shape, window, len(kernel), is_exact=len(x) == 1)
        found = {"kernel": method.kernel_gradient(x, dy, window, self.groups)}
        if bias is not None:
            found["bias"] = channel_sums(dy)
        return found

    def _method(
        self, shape: Shape, window: Window, filters: int, is_exact: bool = False
    ) -> ModuleType:
        """A single sample's gradients are exact, because the inspector reads weights off them."""
        if not is_exact and winograd.suits(shape, window, self.groups, filters):
            return winograd
        return row_sums if row_sums.suits(shape, window, self.groups, filters) else correlation

    def export(self, op: Any, x: Any, kernel: Any, bias: Any = None) -> Any:
        window = self.window(x.shape[1:])
        sliding = {"strides": window.stride, "dilations": window.dilation, "group": self.groups}
        pads = window.before + window.after
        return op.Conv(x, kernel, bias, kernel_shape=window.size, pads=pads, **sliding)


class _WayBack(NamedTuple):
    """Some input cells, the outputs that read them, and the kernel cells that did, last first."""

    cells: Any
    outputs: Any
    flipped: Any
    window: Window


@lru_cache(1024)
def _ways_back(window: Window, space: Shape) -> list[_WayBack]:
    """With a stride of 2, the even and the odd input cells meet different cells of the kernel.

    Each such set gets a convolution of its own. With a stride of 1 there is just one.
    """
    axes = []
    sliding = window.size, window.stride, window.dilation, window.before
    for n, count, size, stride, dilation, before in zip(
        space, window.positions(space), *sliding, strict=True
    ):
        shared, ways = math.gcd(stride, dilation), []
        every, apart = stride // shared, dilation // shared
        for first in range(min(every, size)):
            taps = range(first, size, every)[::-1]
            # Output i put the kernel cell taps[0] on the input cell (i + lag) * stride + cell.
            lag, cell = divmod(taps[0] * dilation - before, stride)
            stop = len(range(cell, n, stride)) + (len(taps) - 1) * apart - lag
            if cell < n and max(-lag, 0) < min(stop, count):
                slices = (
                    slice(cell, n, stride),
                    slice(max(-lag, 0), stop),
                    slice(taps[0], None, -every),
                )
                ways.append((*slices, len(taps), apart, (max(lag, 0), max(stop - count, 0))))
        axes.append(ways)
    found = []
    for chosen in itertools.product(*axes):
        cells, outputs, flipped, sizes, dilations, margins = zip(*chosen, strict=True)
        back = Window.over((1, *space), sizes, 1, dilations, margins)
        found.append(_WayBack((..., *cells), (..., *outputs), (..., *flipped), back))
    return found
