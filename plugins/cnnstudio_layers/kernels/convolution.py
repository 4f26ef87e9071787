"""Conv's fast paths: the choice of a method, and the backward pass as convolutions."""

import itertools
import math
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple

from cnnstudio import Array, Shape, Window
from cnnstudio.fast import Backward, Forward, Gradients, assign, channel_sums, zeros
from cnnstudio_layers.kernels import correlation, row_sums, winograd


def forward(
    shape: Shape, window: Window, groups: int, kernel: Array, bias: Array | None = None
) -> Forward:
    method = _method(shape, window, groups, len(kernel))
    correlate: Forward = method.correlator(shape, window, groups, kernel, bias)
    return correlate


def backward(window: Window, groups: int, kernel: Array) -> Backward:
    """Each input cell collects from the outputs that read it. That is again a convolution: of dy,
    with the kernel flipped and its two channel axes swapped."""

    def input_gradient(dy: Array, x: Array, y: Array) -> Array:
        grouped = kernel.reshape(groups, -1, *kernel.shape[1:]).swapaxes(1, 2)
        swapped = grouped.reshape(x.shape[1], -1, *window.size)
        parts = []
        for cells, outputs, flipped, back in transposed_phases(window, x.shape[2:]):
            read = dy[outputs]
            method = _method(read.shape, back, groups, len(swapped), is_exact=len(x) == 1)
            collect: Forward = method.correlator(read.shape, back, groups, swapped[flipped])
            parts.append((cells, collect(read)))
        if parts and parts[0][1].shape == x.shape:
            return parts[0][1]
        dx = zeros(x.shape, dy)
        for cells, part in parts:
            assign(dx[cells], part)
        return dx

    return input_gradient


def gradients(window: Window, groups: int, has_bias: bool) -> Gradients:
    def weight_gradients(dy: Array, x: Array, y: Array) -> dict[str, Array]:
        method = _method(x.shape, window, groups, dy.shape[1], is_exact=len(x) == 1)
        found = {"kernel": method.kernel_gradient(x, dy, window, groups)}
        if has_bias:
            found["bias"] = channel_sums(dy)
        return found

    return weight_gradients


def _method(
    shape: Shape, window: Window, groups: int, filters: int, is_exact: bool = False
) -> ModuleType:
    """A single sample's gradients are exact, because the inspector reads weights off them."""
    if not is_exact and winograd.suits(shape, window, groups, filters):
        return winograd
    return row_sums if row_sums.suits(shape, window, groups, filters) else correlation


class _Phase(NamedTuple):
    """Some input cells, the outputs that read them, and the kernel cells that did, last first."""

    cells: Any
    outputs: Any
    flipped: Any
    window: Window


@lru_cache(1024)
def transposed_phases(window: Window, space: Shape) -> list[_Phase]:
    """With a stride of 2, the even and the odd input cells meet different cells of the kernel.

    Each such set gets a convolution of its own. With a stride of 1 there is just one.
    """
    axes = []
    sliding = window.size, window.stride, window.dilation, window.before
    for n, count, size, stride, dilation, before in zip(
        space, window.positions(space), *sliding, strict=True
    ):
        shared, phases = math.gcd(stride, dilation), []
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
                phases.append((*slices, len(taps), apart, (max(lag, 0), max(stop - count, 0))))
        axes.append(phases)
    found = []
    for chosen in itertools.product(*axes):
        cells, outputs, flipped, sizes, dilations, margins = zip(*chosen, strict=True)
        back = Window.over((1, *space), sizes, 1, dilations, margins)
        found.append(_Phase((..., *cells), (..., *outputs), (..., *flipped), back))
    return found
