"""Layers that move values about without changing them."""

import math
from functools import reduce
from operator import methodcaller
from typing import Annotated

import numpy as np

from cnnstudio import (
    Array,
    Layer,
    Margins,
    Operators,
    PerAxis,
    Range,
    Shape,
    Value,
    Window,
    shape_text,
)
from cnnstudio.fast import Forward, batch_first, batch_last, packed
from cnnstudio_layers.checks import require_map


class Flatten(Layer, id="cnnstudio.flatten", category="Shape", piecewise_linear=True):
    """Lay all maps end to end as one list, channel after channel."""

    def output_shape(self, shape: Shape) -> Shape:
        return (math.prod(shape),)

    def window(self, shape: Shape) -> Window:
        return Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return f"{shape_text(shape)} = {math.prod(shape):,} values in a row"

    def forward(self, x: Array) -> Array:
        return x.reshape(len(x), -1)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return dy.reshape(x.shape)

    def forward_for(self, shape: Shape) -> Forward:
        return methodcaller("reshape", shape[0], -1)

    def export(self, op: Operators, x: Value) -> Value:
        return op.Flatten(x)


class Pad(Layer, id="cnnstudio.pad", category="Shape", piecewise_linear=True):
    """Put a border round each map."""

    padding: Annotated[Margins, Range(0, 65536, slider=(0, 8)), "The border's width."] = 1
    value: Annotated[float, "What the border is filled with."] = 0.0

    def window(self, shape: Shape) -> Window:
        return Window.over(shape, padding=self.padding)

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        return (shape[0], *self.window(shape).output(shape[1:]))

    def formula(self, shape: Shape) -> str:
        return f"y = x inside, {self.value:g} on the border"

    def forward(self, x: Array) -> Array:
        return self.window(x.shape[1:]).pad(x, self.value)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return dy[self.window(x.shape[1:]).inside(x.shape[2:])]

    def export(self, op: Operators, x: Value) -> Value:
        window = self.window(x.shape[1:])
        return op.Pad(x, [0, 0, *window.before, 0, 0, *window.after], self.value)


class Upsample(Layer, id="cnnstudio.upsample", category="Shape", piecewise_linear=True):
    """Enlarge each map by repeating its cells."""

    factor: Annotated[PerAxis, Range(1, 1024, slider=(1, 8)), "Copies of each cell."] = 2

    def window(self, shape: Shape) -> Window:
        return Window.over(shape, repeat=self.factor)

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        return (shape[0], *self.window(shape).output(shape[1:]))

    def formula(self, shape: Shape) -> str:
        return "y = the nearest x"

    def forward(self, x: Array) -> Array:
        y = batch_last(x)
        for axis, factor in reversed(list(enumerate(self.window(x.shape[1:]).repeat, 1))):
            y = y.repeat(factor, axis)
        return batch_first(y)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        for axis, factor in enumerate(self.window(x.shape[1:]).repeat, 2):
            copies = (dy[(*[slice(None)] * axis, slice(k, None, factor))] for k in range(factor))
            dy = reduce(np.add, map(packed, copies))
        return dy

    def export(self, op: Operators, x: Value) -> Value:
        scales = [1, 1, *self.window(x.shape[1:]).repeat]
        return op.Resize(
            x, None, scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )
