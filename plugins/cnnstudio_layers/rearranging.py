"""Layers that pick cells out or put them in another order."""

import math
from typing import Annotated, Literal

import numpy as np

from cnnstudio import (
    Array,
    Fix,
    Layer,
    Margins,
    Operators,
    Range,
    Shape,
    ShapeError,
    Value,
    Window,
    shape_text,
)
from cnnstudio_layers.broadcasting import ArrayOrValue
from cnnstudio_layers.checks import require_groups, require_map
from cnnstudio_layers.conv import Conv


class _Rearrangement(Layer, category="Shape", piecewise_linear=True):
    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        # Run on the cells' own numbers, forward tells where each output came from.
        size = math.prod(x.shape[1:])
        sources = self.forward(np.arange(size).reshape(1, *x.shape[1:])).ravel()
        sums = [np.bincount(sources, sample.ravel(), size) for sample in dy]
        return np.array(sums, dy.dtype).reshape(x.shape)


class Reshape(_Rearrangement, id="cnnstudio.reshape"):
    """Give the same values, in the same order, another shape."""

    shape: Annotated[
        tuple[int, ...], Range(-1), "The channels, then the size. One may be -1, for what is left."
    ] = (1, -1)

    def output_shape(self, shape: Shape) -> Shape:
        size, known = math.prod(shape), math.prod(n for n in self.shape if n != -1)
        sizes = tuple(size // max(known, 1) if n == -1 else n for n in self.shape)
        if not 1 <= len(sizes) <= 3 or self.shape.count(-1) > 1:
            raise ShapeError("The shape must have one to three sizes, and at most one of -1.")
        if math.prod(sizes) != size:
            raise ShapeError(
                f"The {size:,} values of {shape_text(shape)} do not fill {shape_text(self.shape)}."
            )
        return sizes

    def formula(self, shape: Shape) -> str:
        return f"{shape_text(shape)} read as {shape_text(self.output_shape(shape))}"

    def forward(self, x: Array) -> Array:
        return x.reshape(len(x), *self.shape)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return dy.reshape(x.shape)

    def export(self, op: Operators, x: Value) -> Value:
        return op.Reshape(x, np.array([-1, *self.output_shape(x.shape[1:])]))


class Transpose(_Rearrangement, id="cnnstudio.transpose"):
    """Put the axes in another order."""

    order: Annotated[
        tuple[int, ...] | None, Range(0, 2), "0 is the channels. Auto moves them to the end."
    ] = None

    def output_shape(self, shape: Shape) -> Shape:
        if self.order is not None and sorted(self.order) != list(range(len(shape))):
            raise ShapeError(
                f"The order must name each axis of {shape_text(shape)} once, counting from 0.",
                Fix("Move the channels to the end", replace=Transpose()),
            )
        return tuple(shape[axis - 1] for axis in self._axes(len(shape))[1:])

    def formula(self, shape: Shape) -> str:
        return f"{shape_text(shape)} turned to {shape_text(self.output_shape(shape))}"

    def forward(self, x: Array) -> Array:
        return x.transpose(self._axes(x.ndim - 1))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return dy.transpose(np.argsort(self._axes(x.ndim - 1)))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Transpose(x, perm=self._axes(len(x.shape) - 1))

    def _axes(self, rank: int) -> list[int]:
        return [0, *(axis + 1 for axis in self.order or (*range(1, rank), 0))]


class Slice(_Rearrangement, id="cnnstudio.slice"):
    """Keep some of the channels, or crop along one axis."""

    axis: Annotated[int, Range(0, 2), "0 is the channels, 1 the length or height, 2 the width."] = 0
    start: Annotated[int, "The first that is kept. Below 0 it counts from the end."] = 0
    stop: Annotated[int | None, "The first that is left out. Auto is the end."] = None
    step: Annotated[int, Range(1, 65536), "2 keeps every other one."] = 1

    def output_shape(self, shape: Shape) -> Shape:
        if self.axis >= len(shape):
            raise ShapeError(f"An input of {shape_text(shape)} has no axis {self.axis}.")
        if not (kept := self._kept(shape)):
            raise ShapeError(f"This keeps none of the {shape[self.axis]} along axis {self.axis}.")
        return (*shape[: self.axis], len(kept), *shape[self.axis + 1 :])

    def window(self, shape: Shape) -> Window | None:
        if len(shape) == 1:
            return Window.whole(shape)
        return Window.over(shape) if self.axis == 0 else None

    def formula(self, shape: Shape) -> str:
        kept = self._kept(shape)
        return f"y = {len(kept)} of the {shape[self.axis]}, from {kept[0]} to {kept[-1]}"

    def forward(self, x: Array) -> Array:
        return x[self._index()]

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        dx = np.zeros_like(x, dy.dtype)
        dx[self._index()] = dy
        return dx

    def export(self, op: Operators, x: Value) -> Value:
        kept = self._kept(x.shape[1:])
        return op.Slice(x, *np.array([[kept.start], [kept.stop], [self.axis + 1], [kept.step]]))

    def _index(self) -> tuple[slice, ...]:
        return (*[slice(None)] * (self.axis + 1), slice(self.start, self.stop, self.step))

    def _kept(self, shape: Shape) -> range:
        return range(shape[self.axis])[self.start : self.stop : self.step]


class ChannelShuffle(_Rearrangement, id="cnnstudio.channel_shuffle"):
    """Deal the groups' channels out in turn, so that the next grouped Conv sees all groups."""

    groups: Annotated[int, Range(1, 65536, slider=(1, 8)), "How many groups come in."] = 2

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        require_groups(self, self.groups, shape)
        return shape

    def window(self, shape: Shape) -> Window:
        return Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return "y = each group's first channel, then each group's second, …"

    def forward(self, x: Array) -> Array:
        return x[:, np.arange(x.shape[1]).reshape(self.groups, -1).T.ravel()]

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return ChannelShuffle(groups=x.shape[1] // self.groups).forward(dy)

    def export(self, op: Operators, x: Value) -> Value:
        channels, *space = x.shape[1:]
        grouped = np.array([-1, self.groups, channels // self.groups, math.prod(space)])
        turned = op.Transpose(op.Reshape(x, grouped), perm=[0, 2, 1, 3])
        return op.Reshape(turned, np.array([-1, channels, *space]))


class PixelShuffle(_Rearrangement, id="cnnstudio.pixel_shuffle"):
    """Weave several maps into one larger map, as super-resolution networks do."""

    factor: Annotated[int, Range(1, 64, slider=(1, 4)), "How many times larger each axis gets."] = 2

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        woven = self.factor ** (len(shape) - 1)
        if shape[0] % woven:
            raise ShapeError(
                f"Each new map takes {woven} channels, but there are {shape[0]}.",
                Fix("Insert a Conv that makes them", insert=Conv(filters=woven, kernel=1)),
            )
        return (shape[0] // woven, *(n * self.factor for n in shape[1:]))

    def window(self, shape: Shape) -> Window:
        return Window.over(shape, repeat=self.factor)

    def formula(self, shape: Shape) -> str:
        return f"y = {self.factor ** (len(shape) - 1)} channels' cells side by side"

    def forward(self, x: Array) -> Array:
        return self._shuffled(x)

    def export(self, op: Operators, x: Value) -> Value:
        return self._shuffled(x)

    def _shuffled(self, x: ArrayOrValue) -> ArrayOrValue:
        rank: int = x.ndim - 2
        output = self.output_shape(x.shape[1:])
        order = [0, 1, *(axis for i in range(2, 2 + rank) for axis in (i + rank, i))]
        split = x.reshape(-1, output[0], *[self.factor] * rank, *x.shape[2:])
        return split.transpose(order).reshape(-1, *output)


class MirrorPad(_Rearrangement, id="cnnstudio.mirror_pad"):
    """Put a border round each map that is made of its own cells."""

    padding: Annotated[Margins, Range(0, 65536, slider=(0, 8)), "The border's width."] = 1
    mode: Annotated[
        Literal["reflect", "edge", "wrap"],
        "Mirror the map, repeat its edge, or go on from its other side.",
    ] = "reflect"

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        return (shape[0], *Window.over(shape, padding=self.padding).padded(shape[1:]))

    def formula(self, shape: Shape) -> str:
        return f"y = x inside, cells of x on the border ({self.mode})"

    def forward(self, x: Array) -> Array:
        for axis, sources in enumerate(self._sources(x.shape[1:]), 2):
            x = x.take(sources, axis)
        return x

    def export(self, op: Operators, x: Value) -> Value:
        for axis, sources in enumerate(self._sources(x.shape[1:]), 2):
            x = op.Gather(x, sources, axis=axis)
        return x

    def _sources(self, shape: Shape) -> list[Array]:
        window = Window.over(shape, padding=self.padding)
        axes = zip(shape[1:], window.before, window.after, strict=True)
        return [np.pad(np.arange(n), (before, after), self.mode) for n, before, after in axes]
