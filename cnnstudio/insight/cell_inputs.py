"""What one cell reads, and the factor that its layer puts on each value."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed
from cnnstudio.core.errors import PLUGIN_FAILURES
from cnnstudio.core.forward import batch_shape, forward
from cnnstudio.core.plan import plan_layer
from cnnstudio.core.trace import Trace
from cnnstudio.core.window import Window
from cnnstudio.insight.ablation import unmuted
from cnnstudio.insight.dependencies import ByChannel, dependencies_of, least_space
from cnnstudio.insight.regions import mask_of, single

_ROUNDING = 1e-5  # of a float32 sum, as a share of its terms' sizes


class CellInputs:
    """`values` and `factors` have an entry for each cell read, input by input in reading order."""

    def __init__(self, trace: Trace, block_id: int, cell: Shape) -> None:
        network = trace.network
        block, self.step = network.block(block_id), network.steps[block_id]
        self.cell, self.weights = cell, block.weights.arrays
        self.layer, muted = unmuted(block.layer)
        self.names = [network.name_of(source) for source in self.step.sources]
        self.xs = [trace.outputs[source][:1] for source in self.step.sources]
        self.y = self._forward(self.xs) if muted else trace.outputs[block_id][:1]
        self.value = float(self.y[0][cell])
        self.links = dependencies_of(self.layer, self.step.input_shape)
        here = single(self.y.shape[1:], cell)
        self.masks = [mask_of(link.back(here), link.shape) for link in self.links]
        self.values = self.gathered(self.xs)
        self.slopes = self._slopes() if self.layer.piecewise_linear else None
        self.factors = None if self.slopes is None else self.gathered(self.slopes)

    def gathered(self, batches: list[Array]) -> Array:
        parts = [batch[0][mask] for batch, mask in zip(batches, self.masks, strict=True)]
        return np.concatenate(parts, dtype=np.float64)

    @cached_property
    def _cells(self) -> list[Array]:
        return [np.flatnonzero(mask) for mask in self.masks]

    def origin(self, entry: int) -> tuple[str, Shape]:
        """The name of the block that an entry is read from, and its cell there."""
        for name, mask, cells in zip(self.names, self.masks, self._cells, strict=True):
            if entry < len(cells):
                return name, tuple(map(int, np.unravel_index(cells[entry], mask.shape)))
            entry -= len(cells)
        raise IndexError(entry)

    @cached_property
    def terms(self) -> Array:
        return np.zeros(0) if self.factors is None else self.values * self.factors

    @cached_property
    def winner(self) -> int | None:
        """The entry that a layer without weights passed on unchanged, ignoring the others."""
        if self.factors is None or self.weights or np.count_nonzero(self.factors) != 1:
            return None
        if len(self.values) == 1 and self.window and math.prod(self.window.size) > 1:
            # Alone among the padding, a mean's only cell would look like a winner too.
            with suppress(*PLUGIN_FAILURES):
                if np.count_nonzero(self._inner_factors(self.window)) > 1:
                    return None
        entry = int(np.flatnonzero(self.factors)[0])
        return entry if self.factors[entry] == 1 and self.values[entry] == self.value else None

    @cached_property
    def constant(self) -> float:
        """What is added to the terms: the output for zeros (a bias), unless a bend lies between."""
        if self.factors is None or self.winner is not None:
            return 0.0
        left = self.value - float(self.terms.sum())
        _, xs, _, cell = self._nearby
        at_zero = float(self._forward([sealed(np.zeros_like(x)) for x in xs])[0][cell])
        if not math.isfinite(left):
            return at_zero
        noise = _ROUNDING * (float(np.abs(self.terms).sum()) + abs(self.value))
        return next((exact for exact in (at_zero, 0.0) if abs(left - exact) <= noise), left)

    @cached_property
    def window(self) -> Window | None:
        """The window, if the cell is one of its stops on a single map."""
        link = self.links[0]
        if len(self.links) == 1 and isinstance(link, ByChannel):
            return self.step.window
        return None

    @cached_property
    def _channels(self) -> Array:
        link = self.links[0]
        assert isinstance(link, ByChannel)
        return np.flatnonzero(link.channels.read_by(np.arange(self.y.shape[1]) == self.cell[0]))

    def patches(self, window: Window) -> tuple[Array, Array, Array, Array | None]:
        """The channels read, the mask of the padding, and each channel's inputs and factors."""
        channels, x = self._channels, self.xs[0]
        place = self.cell[1:] or (0,) * len(window.size)
        inputs, padding = _patch(x[0], channels, window, place)
        if self.slopes is None:
            return channels, padding, inputs, None
        factors = _patch(self.slopes[0][0], channels, window, place)[0]
        if padding.any() and self.winner is None:
            # `backward` says nothing of the padding, so ask it about a stop that has none.
            with suppress(*PLUGIN_FAILURES):
                inner = self._inner_factors(window)
                if np.allclose(inner[:, ~padding], factors[:, ~padding], 1e-6, 0):
                    factors = np.where(padding, inner, factors)
        return channels, padding, inputs, factors

    def _slopes(self) -> list[Array] | None:
        crop, xs, y, cell = self._nearby
        slopes = self._backward(xs, y, cell)
        if slopes is None or not crop:
            return slopes
        full = np.zeros(self.xs[0].shape, np.float32)
        full[crop] = slopes[0]
        return [full]

    @cached_property
    def _nearby(self) -> tuple[tuple[slice, ...], list[Array], Array, Shape]:
        """A crop round the patch, with its inputs, its output and the cell's place in that.

        One cell need not cost a whole map. Whole strides are cut, which keeps the padding.
        """
        window, x = self.window, self.xs[0]
        if window and len(self.values) and self.y.ndim == x.ndim and max(window.repeat) == 1:
            crop, cell = [slice(None)] * 2, [self.cell[0]]
            axes = self.cell[1:], x.shape[2:], window.stride, window.before, window.span
            for i, n, stride, before, span in zip(*axes, strict=True):
                start = i * stride - before
                first, last = max(0, start) // stride, max(0, n - start - span) // stride
                crop.append(slice(first * stride, n - last * stride))
                cell.append(i - first)
            with suppress(*PLUGIN_FAILURES):
                xs = [x[tuple(crop)]]
                step = plan_layer(self.layer, [xs[0].shape[1:]])
                if (step.window, step.specs) == (window, self.step.specs):
                    y = self._forward(xs)
                    # A layer may also go by a cell's position, which the crop changes.
                    if math.isclose(y[0][tuple(cell)], self.value, rel_tol=1e-4):
                        return tuple(crop), xs, y, tuple(cell)
        return (), self.xs, self.y, self.cell

    def _inner_factors(self, window: Window) -> Array:
        shape = (self.xs[0].shape[1], *least_space(window))
        step, xs = plan_layer(self.layer, [shape]), [sealed(np.zeros((1, *shape)))]
        window = step.window or window
        stops = zip(window.before, window.stride, window.repeat, strict=True)
        place = tuple(-(-before // stride) * repeat for before, stride, repeat in stops)
        slopes = self._backward(xs, self._forward(xs), (self.cell[0], *place)) or xs
        return _patch(slopes[0][0], self._channels, window, place)[0]

    def _given(self, xs: list[Array]) -> Any:
        return tuple(xs) if self.layer.many else xs[0]

    def _forward(self, xs: list[Array]) -> Array:
        shape = plan_layer(self.layer, [x.shape[1:] for x in xs]).shape or ()
        return forward(self.layer, self._given(xs), self.weights, (1, *shape))

    def _backward(self, xs: list[Array], y: Array, cell: Shape) -> list[Array] | None:
        dy = np.zeros(y.shape, np.float32)
        dy[0][cell] = 1
        x = self._given(xs)
        found = self.layer.backward_for(batch_shape(x), **self.weights)(sealed(dy), x, y)
        if found is None:
            return None
        slopes = [np.asarray(dx) for dx in (found if self.layer.many else [found])]
        if [dx.shape for dx in slopes] != [x.shape for x in xs]:
            raise ValueError("backward must return a gradient of each input's shape")
        return slopes


def _patch(maps: Array, channels: Array, window: Window, place: Shape) -> tuple[Array, Array]:
    """The window's cells in these channels, with zeros for padding, and the padding's mask."""
    axes = zip(
        place,
        window.repeat,
        window.stride,
        window.before,
        window.size,
        window.dilation,
        strict=True,
    )
    cells = [i // r * s - b + np.arange(k) * d for i, r, s, b, k, d in axes]
    real = [(axis >= 0) & (axis < n) for axis, n in zip(cells, maps.shape[1:], strict=True)]
    padding = np.ones(window.size, bool)
    padding[np.ix_(*real)] = False
    patch = np.zeros((len(channels), *window.size))
    inside = [axis[kept] for axis, kept in zip(cells, real, strict=True)]
    patch[(slice(None), *np.ix_(*real))] = maps[np.ix_(channels, *inside)]
    return patch, padding
