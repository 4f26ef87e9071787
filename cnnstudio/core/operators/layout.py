"""ONNX's rules for the operators that only move cells, shared by the import and the export."""

import math
from collections.abc import Sequence
from typing import TypeVar

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError
from cnnstudio.core.onnx_operators import Value

Maps = TypeVar("Maps", Array, Value)


def reshaped(shape: Shape, sizes: Sequence[int], allow_zero: bool = False) -> Shape:
    """0 keeps a size, and -1 takes what is left. The caller checks that the values fill it."""
    sizes = [n if n or allow_zero else shape[axis] for axis, n in enumerate(sizes)]
    if sizes.count(-1) > 1 or min(sizes, default=0) < -1:
        raise StudioError(f"{sizes} is not a shape.")
    rest = math.prod(shape) // max(abs(math.prod(sizes)), 1)
    return tuple(rest if n == -1 else n for n in sizes)


def unsqueezed(shape: Shape, axes: Sequence[int]) -> Shape:
    sizes = list(shape)
    for axis in sorted(axis % (len(shape) + len(axes)) for axis in axes):
        sizes.insert(axis, 1)
    return tuple(sizes)


def slices(
    shape: Shape, axes: Sequence[int], starts: list[int], ends: list[int], steps: list[int] | None
) -> dict[int, slice]:
    """By axis. Unlike Python, ONNX clamps a start before the first cell for a negative step too."""
    steps = steps or [1] * len(starts)
    if not len(axes) == len(starts) == len(ends) == len(steps):
        raise StudioError("Its starts, ends, axes and steps must have as many values each.")
    parts = zip(axes, starts, ends, steps, strict=True)
    return {axis: slice(max(start, -shape[axis]), end, step) for axis, start, end, step in parts}


def depth_to_space(x: Maps, k: int, mode: str = "DCR") -> Maps:
    batch, depth, rows, columns = x.shape
    if {"DCR": True, "CRD": False}[mode]:
        y = x.reshape(batch, k, k, depth // k**2, rows, columns).transpose(0, 3, 4, 1, 5, 2)
    else:
        y = x.reshape(batch, depth // k**2, k, k, rows, columns).transpose(0, 1, 4, 2, 5, 3)
    return y.reshape(batch, depth // k**2, rows * k, columns * k)


def space_to_depth(x: Maps, k: int, mode: str = "DCR") -> Maps:
    batch, channels, rows, columns = x.shape
    tiles = x.reshape(batch, channels, rows // k, k, columns // k, k)
    order = {"DCR": (0, 3, 5, 1, 2, 4), "CRD": (0, 1, 3, 5, 2, 4)}[mode]
    return tiles.transpose(order).reshape(batch, -1, rows // k, columns // k)
