"""Sliding-window geometry, shared by convolutions, pools and the receptive field."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from types import EllipsisType
from typing import Any, Literal

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import ShapeError, StudioError

PerAxis = int | tuple[int, ...]
"""An option's type: one number for all space axes, or one for each."""
Margins = int | tuple[int, ...] | tuple[tuple[int, int], ...]
"""An option's type: cells on every side, for each axis, or as `(before, after)` for each axis."""
Padding = Literal["valid", "same"] | Margins
"""An option's type: "valid" adds no cells, "same" keeps the size at stride 1, or `Margins`."""
Index = tuple[EllipsisType | slice, ...]


def axes_of(shape: Shape) -> Shape:
    """The axes that a window slides along: a map's space, or a vector's features."""
    return shape[1:] or shape


def per_axis(value: Any, rank: int, name: str) -> tuple[Any, ...]:
    if not isinstance(value, tuple):
        return (value,) * rank
    if len(value) != rank:
        raise ShapeError(f"The {name} is set for {len(value)}D, but the input is {rank}D.")
    return value


@dataclass(frozen=True)
class Window:
    """The input cells that one output cell reads. Every tuple has one entry an axis.

    Output cell `i` reads the cells `(i // repeat) * stride - before + k * dilation` for each
    `k < size`. With `ceil`, a last window that hangs over the end is kept.
    """

    size: Shape
    stride: Shape
    dilation: Shape
    before: Shape
    after: Shape
    repeat: Shape
    ceil: bool = False

    @classmethod
    def over(
        cls,
        shape: Shape,
        size: PerAxis = 1,
        stride: PerAxis = 1,
        dilation: PerAxis = 1,
        padding: Padding = 0,
        ceil: bool = False,
        repeat: PerAxis = 1,
    ) -> Window:
        """The window for an input of `shape`. By default a cell reads only its own position."""
        return _window(tuple(shape[1:] or shape), size, stride, dilation, padding, ceil, repeat)

    @classmethod
    def whole(cls, shape: Shape) -> Window:
        """One window that covers every position."""
        return cls.over(shape, size=axes_of(shape))

    @classmethod
    def from_onnx(
        cls,
        shape: Shape,
        kernel_shape: Sequence[int],
        strides: Sequence[int] | None = None,
        dilations: Sequence[int] | None = None,
        pads: Sequence[int] | None = None,
        auto_pad: str | None = None,
        ceil_mode: int = 0,
    ) -> Window:
        """The window that the attributes of an ONNX Conv or pool describe."""
        rank = len(shape) - 1
        size, stride = tuple(kernel_shape), tuple(strides or [1] * rank)
        dilation, pads = tuple(dilations or [1] * rank), pads or [0] * 2 * rank
        mode = auto_pad or "NOTSET"
        is_known = mode in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        if len(pads) != 2 * rank or min(size + stride + dilation) < 1 or not is_known:
            raise StudioError("Its kernel, strides and padding do not fit together.")
        given = tuple(zip(pads[:rank], pads[rank:], strict=True))
        padding: Padding = given if mode == "NOTSET" else 0 if mode == "VALID" else "same"
        window = cls.over(shape, size, stride, dilation, padding, bool(ceil_mode))
        if mode == "SAME_LOWER":
            return replace(window, before=window.after, after=window.before)
        return window

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Kernels look their plans up by window at every call."""
        return hash((self.size, self.stride, self.dilation, self.before, self.after))

    @cached_property
    def span(self) -> Shape:
        """The distance from the first cell read to the last, both included."""
        return tuple((k - 1) * d + 1 for k, d in zip(self.size, self.dilation, strict=True))

    def padded(self, space: Shape) -> Shape:
        """The size along each axis with the padding added."""
        return tuple([n + b + a for n, b, a in zip(space, self.before, self.after, strict=True)])

    def positions(self, space: Shape) -> Shape:
        """How many places the window stops at, along each axis."""
        return _positions(self, tuple(space))

    def output(self, space: Shape) -> Shape:
        """The output's size along each axis, or `ShapeError` if the window does not fit."""
        return tuple(map(operator.mul, self.positions(space), self.repeat))

    def overhang(self, space: Shape) -> Shape:
        """How far ceil mode's last window reaches past the padding, along each axis."""
        axes = zip(self.positions(space), self.stride, self.span, self.padded(space), strict=True)
        return tuple(max(0, (count - 1) * stride + span - n) for count, stride, span, n in axes)

    def inside(self, space: Shape) -> Index:
        """The index of the real cells within a padded array."""
        return (..., *(slice(b, b + n) for b, n in zip(self.before, space, strict=True)))

    def pad(self, x: Array, value: float = 0.0) -> Array:
        """A batch with its padding, and room for ceil mode's last window. May be `x` itself."""
        if not (self.ceil or any(self.before) or any(self.after)):
            return x
        space = x.shape[2:]
        needed = self.padded(space)
        if self.ceil:
            needed = tuple(map(operator.add, needed, self.overhang(space)))
        if needed == space:
            return x
        padded = np.full_like(x, value, shape=x.shape[:2] + needed)
        padded[self.inside(space)] = x
        return padded

    def slices(self, space: Shape) -> list[list[slice]]:
        """For each axis and each offset in the window, the padded cells that the offset visits."""
        return [
            [slice(k * d, k * d + (count - 1) * s + 1, s) for k in range(size)]
            for size, s, d, count in zip(
                self.size, self.stride, self.dilation, self.positions(space), strict=True
            )
        ]

    def taps(self, space: Shape) -> list[Index]:
        """One index into the padded batch for each cell of the window, in reading order."""
        return [(..., *tap) for tap in itertools.product(*self.slices(space))]

    def patches(self, x: Array, value: float = 0.0) -> Array:
        """The cells under each stop of the window (im2col): (batch, channels, cell, *stops)."""
        padded = self.pad(x, value)
        return np.stack([padded[tap] for tap in self.taps(x.shape[2:])], axis=2)

    def add_patches(self, patches: Array, space: Shape) -> Array:
        """The reverse of `patches` (col2im): each value is added to the cell that it stands for."""
        total = self.pad(np.zeros((*patches.shape[:2], *space), patches.dtype))
        for cell, tap in enumerate(self.taps(space)):
            total[tap] += patches[:, :, cell]
        return total[self.inside(space)]


# Every forward pass asks for its window again, which would take longer than a small kernel does.
@lru_cache(4096, typed=True)
def _window(
    space: Shape,
    size: PerAxis,
    stride: PerAxis,
    dilation: PerAxis,
    padding: Padding,
    ceil: bool,
    repeat: PerAxis,
) -> Window:
    rank = len(space)
    sizes, strides = per_axis(size, rank, "size"), per_axis(stride, rank, "stride")
    dilations = per_axis(dilation, rank, "dilation")
    if padding == "same":
        totals = [
            max(0, (-(-n // s) - 1) * s + (k - 1) * d + 1 - n)
            for n, k, s, d in zip(space, sizes, strides, dilations, strict=True)
        ]
        pairs = [(total // 2, total - total // 2) for total in totals]
    else:
        margins = per_axis(0 if padding == "valid" else padding, rank, "padding")
        pairs = [m if isinstance(m, tuple) else (m, m) for m in margins]
    before, after = zip(*pairs, strict=True)
    fields = sizes, strides, dilations, before, after, per_axis(repeat, rank, "factor")
    # Plain numbers, since one caller's NumPy integers would reach others through the cache.
    sizes, strides, dilations, before, after, repeats = (tuple(map(int, f)) for f in fields)
    return Window(sizes, strides, dilations, before, after, repeats, ceil)


@lru_cache(4096)
def _positions(window: Window, space: Shape) -> Shape:
    counts, whole = [], window.padded(space)
    for n, padded, span, stride, before in zip(
        space, whole, window.span, window.stride, window.before, strict=True
    ):
        if span > padded:
            raise ShapeError(
                f"The window spans {shape_text(window.span)} cells, but the input is only "
                f"{shape_text(whole)}{' with its padding' if whole != space else ''}."
            )
        count = (padded - span) // stride + 1
        # An extra window must start on the input, or it would read nothing but padding.
        if window.ceil and (padded - span) % stride and count * stride < before + n:
            count += 1
        counts.append(int(count))
    return tuple(counts)
