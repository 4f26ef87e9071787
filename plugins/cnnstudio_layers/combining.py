"""More ways to combine maps: the difference of two, and one map for all channels."""

from typing import Annotated, Literal

import numpy as np

from cnnstudio import Array, Layer, Operators, Shape, Value, Window
from cnnstudio_layers.broadcasting import ArrayOrValue
from cnnstudio_layers.merging import Add


class Subtract(Add, id="cnnstudio.subtract"):
    """Take the other inputs away from the first, cell by cell."""

    def formula(self, shapes: tuple[Shape, ...]) -> str:
        return super().formula(shapes).replace("+", "−")

    def forward(self, xs: tuple[Array, ...]) -> Array:
        return super().forward(_negated(xs))

    def backward(self, dy: Array, xs: tuple[Array, ...], y: Array) -> tuple[Array, ...]:
        return _negated(super().backward(dy, xs, y))

    def export(self, op: Operators, xs: tuple[Value, ...]) -> Value:
        return super().export(op, _negated(xs))


class ChannelPool(Layer, id="cnnstudio.channel_pool", category="Pooling", piecewise_linear=True):
    """Reduce all channels to one, position by position, as spatial attention does."""

    keep: Annotated[Literal["mean", "max"], "What is kept of the channels."] = "mean"

    def output_shape(self, shape: Shape) -> Shape:
        return (1, *shape[1:])

    def window(self, shape: Shape) -> Window:
        return Window.whole(shape) if len(shape) == 1 else Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return f"y = {self.keep}(channels)"

    def forward(self, x: Array) -> Array:
        return np.asarray(getattr(x, self.keep)(1, keepdims=True))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        dx = np.zeros_like(x, dy.dtype)
        if self.keep == "mean":
            dx += dy / x.shape[1]
        else:
            np.put_along_axis(dx, x.argmax(1, keepdims=True), dy, 1)
        return dx

    def export(self, op: Operators, x: Value) -> Value:
        reduction = op.ReduceMean if self.keep == "mean" else op.ReduceMax
        return reduction(x, [1], keepdims=1)


def _negated(xs: tuple[ArrayOrValue, ...]) -> tuple[ArrayOrValue, ...]:
    return tuple(-x if i else x for i, x in enumerate(xs))
