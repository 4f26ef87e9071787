"""One step back through a layer: from some of its output cells to the input cells they read."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import PLUGIN_FAILURES, ShapeError
from cnnstudio.core.layer import Layer
from cnnstudio.core.plan import plan_layer
from cnnstudio.core.window import Window
from cnnstudio.insight.regions import Region, mask_of, region_of, whole
from cnnstudio.insight.sensitivity import Dependence, measure


@dataclass(frozen=True)
class Dependency:
    """How an output reads one input. This base knows nothing, so it reads everything."""

    shape: Shape
    output: Shape

    def back(self, region: Region) -> Region:
        return whole(self.shape) if region else []


@dataclass(frozen=True)
class ByCell(Dependency):
    cells: Dependence

    def back(self, region: Region) -> Region:
        read = self.cells.read_by(mask_of(region, self.output).ravel())
        return region_of(read.reshape(self.shape))


@dataclass(frozen=True)
class ByChannel(Dependency):
    """Channels and places apart. Without a window, a cell reads its own place, or its copy's."""

    channels: Dependence
    window: Window | None

    def back(self, region: Region) -> Region:
        parts = [(self.channels.read_by(ours), self._places(places)) for ours, places in region]
        return [(channels, places) for channels, places in parts if channels.any() and places.any()]

    def _places(self, places: Array) -> Array:
        space = self.shape[1:]
        if self.window:
            places = places.reshape(places.shape or (1,) * len(space))
            for axis, size in enumerate(space):
                places = _read_along(places.swapaxes(0, axis), self.window, axis, size)
                places = places.swapaxes(0, axis)
        elif places.shape != space:
            repeated = tuple(axis for axis, size in enumerate(space) if size == 1)
            places = np.asarray(places.any(repeated, keepdims=True) if space else places.any())
        return places


def _read_along(places: Array, window: Window, axis: int, size: int) -> Array:
    """The cells that the masked places read along the mask's first axis."""
    stride, dilation, before = window.stride[axis], window.dilation[axis], window.before[axis]
    span, others = window.span[axis], places.shape[1:]
    if window.repeat[axis] > 1:
        places = np.asarray(places.reshape(-1, window.repeat[axis], *others).any(1))
    reach = (len(places) - 1) * stride + 1
    padded = np.zeros((max(reach + span, before + size), *others), bool)
    if window.size[axis] <= len(places):
        for offset in range(0, span, dilation):
            padded[offset : offset + reach : stride] |= places
    else:
        for start, row in zip(range(0, reach, stride), places, strict=True):
            padded[start : start + span : dilation] |= row
    return padded[before : before + size]


@lru_cache(maxsize=1024)
def dependencies_of(layer: Layer, input_shape: Any) -> tuple[Dependency, ...]:
    """One for each of the layer's inputs."""
    shapes = list(input_shape) if layer.many else [input_shape]
    step = plan_layer(layer, shapes)
    return tuple(
        _dependency(layer, shapes, i, step.window, step.shape or ()) for i in range(len(shapes))
    )


def slides(window: Window, shape: Shape, output: Shape) -> bool:
    """Whether the window's stops on a map of `shape` are the output's places."""
    if len(window.size) == len(shape) - 1:
        with suppress(ShapeError):
            return window.output(shape[1:]) == (output[1:] or (1,) * len(window.size))
    return False


def least_space(window: Window) -> Shape:
    """A size at which at least one stop of the window is clear of the padding."""
    return tuple(max(2, n + s - 1) for n, s in zip(window.span, window.stride, strict=True))


def _dependency(
    layer: Layer, shapes: list[Shape], index: int, window: Window | None, output: Shape
) -> Dependency:
    shape, largest = shapes[index], max(shapes, key=len)
    if window and len(largest) == 1 and window.size == shape != (1,):
        return Dependency(shape, output)
    if window and len(largest) > 1:
        in_place = window == Window.over(largest) and len(output) == len(largest)
        if in_place and all(n in (1, m) for n, m in zip(shape[1:], output[1:], strict=False)):
            return ByChannel(shape, output, _channels(layer, shapes, index, window, output), None)
        if slides(window, shape, output):
            return ByChannel(shape, output, _channels(layer, shapes, index, window, output), window)
    with suppress(*PLUGIN_FAILURES):
        cells = measure(layer, shapes, index, by_cell=True)
        if cells.source is not None or cells.pairs is not None:
            return ByCell(shape, output, cells)
    return Dependency(shape, output)


def _channels(
    layer: Layer, shapes: list[Shape], index: int, window: Window, output: Shape
) -> Dependence:
    """Measured on the smallest maps that the layer takes, since their size does not matter."""
    spaces = [least_space(window), (math.inf,) * len(window.size)]
    if window.size == shapes[index][1:] and len(output) == 1:
        spaces.insert(0, (2,) * len(window.size))
    for space in spaces:
        small = [(shape[0], *map(int, map(min, shape[1:], space))) for shape in shapes]
        with suppress(*PLUGIN_FAILURES):
            if layer.output_shape(tuple(small) if layer.many else small[0])[0] == output[0]:
                return measure(layer, small, index, by_cell=False)
    return Dependence(shapes[index][0])
