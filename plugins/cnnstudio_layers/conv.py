"""Convolution, for signals and images alike."""

import math
from typing import Annotated, Any

import numpy as np

from cnnstudio import Array, Fix, Layer, Padding, PerAxis, Range, Shape, ShapeError, Weight, Window
from cnnstudio_layers.checks import require_map, slide
from cnnstudio_layers.correlation import correlate, kernel_gradient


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
        return self.weights(shape)["kernel"].size * math.prod(self.output_shape(shape)[1:])

    def formula(self, shape: Shape) -> str:
        return "y = Σ patch × kernel" + (" + bias" if self.bias else "")

    def forward(self, x: Array, kernel: Array, bias: Array | None = None) -> Array:
        window = self.window(x.shape[1:])
        y = correlate(window.pad(x), kernel, window.stride, window.dilation, self.groups)
        if bias is not None:
            y += bias.reshape(-1, *[1] * (y.ndim - 2))
        return y

    def backward(
        self, dy: Array, x: Array, y: Array, kernel: Array, bias: Array | None = None
    ) -> Array:
        # Each input cell collects from the outputs that read it. That is again a convolution:
        # of dy, spread out by the stride, with the kernel flipped and its two channel axes swapped.
        window, space = self.window(x.shape[1:]), x.shape[2:]
        rims = [span - 1 for span in window.span]
        size = [n + rim for n, rim in zip(window.padded(space), rims, strict=True)]
        spread = np.zeros_like(dy, shape=(*dy.shape[:2], *size))
        stops = zip(rims, dy.shape[2:], window.stride, strict=True)
        cells = tuple(slice(rim, rim + (n - 1) * s + 1, s) for rim, n, s in stops)
        spread[np.s_[:, :] + cells] = dy
        needed = window.inside(tuple(n + rim for n, rim in zip(space, rims, strict=True)))

        grouped = kernel.reshape(self.groups, -1, *kernel.shape[1:]).swapaxes(1, 2)
        swapped = grouped.reshape(x.shape[1], -1, *window.size)
        flipped = np.flip(swapped, tuple(range(2, kernel.ndim)))
        return correlate(spread[needed], flipped, (1,) * len(space), window.dilation, self.groups)

    def gradients(
        self, dy: Array, x: Array, y: Array, kernel: Array, bias: Array | None = None
    ) -> dict[str, Array]:
        window = self.window(x.shape[1:])
        found = {"kernel": kernel_gradient(window.pad(x), dy, window, self.groups)}
        if bias is not None:
            found["bias"] = dy.sum((0, *range(2, dy.ndim)))
        return found

    def export(self, op: Any, x: Any, kernel: Any, bias: Any = None) -> Any:
        window = self.window(x.shape[1:])
        sliding = {"strides": window.stride, "dilations": window.dilation, "group": self.groups}
        pads = window.before + window.after
        return op.Conv(x, kernel, bias, kernel_shape=window.size, pads=pads, **sliding)
