"""Layers that join a skip arc back into the chain."""

from functools import reduce

import numpy as np

from cnnstudio import Array, Layer, Operators, Shape, ShapeError, Value, Window, shape_text
from cnnstudio_layers.broadcasting import ArrayOrValue


class _Merge(Layer, category="Merging", many=True):
    def window(self, shapes: tuple[Shape, ...]) -> Window:
        return Window.over(max(shapes, key=len))


class _Elementwise(_Merge):
    """A vector gives one value a channel, and an axis of size 1 is repeated to fit."""

    def output_shape(self, shapes: tuple[Shape, ...]) -> Shape:
        rank = max(map(len, shapes))
        aligned = [shape + (1,) * (rank - 1) if len(shape) == 1 else shape for shape in shapes]
        if all(len(shape) == rank for shape in aligned):
            sizes = [set(axis) for axis in zip(*aligned, strict=True)]
            if all(len(axis - {1}) <= 1 for axis in sizes):
                return tuple(map(max, sizes))
        raise ShapeError(
            f"{type(self).__name__} needs inputs of the same shape, but gets {_listed(shapes)}. "
            "Padding 'same' keeps a map's size, and a 1×1 Conv changes its channels."
        )


class Add(_Elementwise, id="cnnstudio.add", piecewise_linear=True):
    """Add the inputs cell by cell, as a residual connection does."""

    def formula(self, shapes: tuple[Shape, ...]) -> str:
        return "y = " + " + ".join(f"x{n + 1}" for n in range(len(shapes)))

    def forward(self, xs: tuple[Array, ...]) -> Array:
        return reduce(np.add, _aligned(xs))

    def backward(self, dy: Array, xs: tuple[Array, ...], y: Array) -> tuple[Array, ...]:
        return tuple(_unbroadcast(x, dy) for x in xs)

    def export(self, op: Operators, xs: tuple[Value, ...]) -> Value:
        return reduce(op.Add, _aligned(xs))


class Multiply(_Elementwise, id="cnnstudio.multiply"):
    """Multiply the inputs cell by cell, as a gate does."""

    def formula(self, shapes: tuple[Shape, ...]) -> str:
        return "y = " + " · ".join(f"x{n + 1}" for n in range(len(shapes)))

    def forward(self, xs: tuple[Array, ...]) -> Array:
        return reduce(np.multiply, _aligned(xs))

    def backward(self, dy: Array, xs: tuple[Array, ...], y: Array) -> tuple[Array, ...]:
        factors = _aligned(xs)
        return tuple(
            _unbroadcast(x, reduce(np.multiply, factors[:i] + factors[i + 1 :], dy))
            for i, x in enumerate(xs)
        )

    def export(self, op: Operators, xs: tuple[Value, ...]) -> Value:
        return reduce(op.Mul, _aligned(xs))


class Concat(_Merge, id="cnnstudio.concat", piecewise_linear=True):
    """Stack the inputs' channels one after the other."""

    def output_shape(self, shapes: tuple[Shape, ...]) -> Shape:
        if len({shape[1:] for shape in shapes}) > 1:
            raise ShapeError(
                f"Concat needs maps of the same size, but gets {_listed(shapes)}. Only the "
                "number of channels may differ."
            )
        return (sum(shape[0] for shape in shapes), *shapes[0][1:])

    def formula(self, shapes: tuple[Shape, ...]) -> str:
        counts = [shape[0] for shape in shapes]
        return f"{' + '.join(map(str, counts))} = {sum(counts)} channels"

    def forward(self, xs: tuple[Array, ...]) -> Array:
        return np.concatenate(xs, 1)

    def backward(self, dy: Array, xs: tuple[Array, ...], y: Array) -> tuple[Array, ...]:
        return tuple(np.split(dy, np.cumsum([x.shape[1] for x in xs[:-1]]), 1))

    def export(self, op: Operators, xs: tuple[Value, ...]) -> Value:
        return op.Concat(*xs, axis=1)


def _listed(shapes: tuple[Shape, ...]) -> str:
    return " and ".join(map(shape_text, shapes))


def _aligned(xs: tuple[ArrayOrValue, ...]) -> list[ArrayOrValue]:
    rank = max(x.ndim for x in xs)
    return [x if x.ndim == rank else x.reshape(x.shape + (1,) * (rank - x.ndim)) for x in xs]


def _unbroadcast(x: Array, gradient: Array) -> Array:
    """A value that was repeated to fit collects the gradient of all its copies."""
    shape = x.shape + (1,) * (gradient.ndim - x.ndim)
    repeated = tuple(axis for axis, n in enumerate(shape) if n != gradient.shape[axis])
    return (gradient.sum(repeated) if repeated else gradient).reshape(x.shape)
