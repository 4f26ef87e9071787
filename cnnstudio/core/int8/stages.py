"""The integer arithmetic of each kind of stage. The exported C does the same, bit for bit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.forward import forward
from cnnstudio.core.int8.fixed_point import EVERY_INTEGER, HIGHEST, LOWEST, Grid, Multiplier
from cnnstudio.core.int8.forms import Form, Kind
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.sliding import cells_averaged, rows_first, rows_shape, transposed_sums
from cnnstudio.core.window import Window

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

SUM_HEADROOM = 20  # bits by which addends are raised, so that rescaling them loses nothing
_LARGEST_SUM = 2**30 - 1


@dataclass(frozen=True, eq=False)
class Stage:
    """A block and those fused into it, from int8 to int8. No weight is read until it is needed."""

    network: Network
    forms: dict[int, Form]  # by block id, in order
    inputs: tuple[Grid, ...]
    grid: Grid

    @property
    def blocks(self) -> tuple[int, ...]:
        return tuple(self.forms)

    @property
    def form(self) -> Form:
        return self.forms[self.blocks[0]]

    @property
    def sources(self) -> tuple[int, ...]:
        return self.network.steps[self.blocks[0]].sources

    @property
    def input_shape(self) -> Shape:
        return self.network.steps[self.sources[0]].shape or ()

    @property
    def shape(self) -> Shape:
        return self.network.steps[self.blocks[-1]].shape or ()

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The lowest and the highest output. A fused ReLU is no more than this."""
        last = self.forms[self.blocks[-1]]
        if last.kind is not Kind.CLAMP:
            return LOWEST, HIGHEST
        bounds = last.nodes[0].settings
        low, high = self.grid.integers([bounds.get("low", 0), bounds.get("high", math.inf)])
        return min(int(low), int(high)), int(high)

    def run(self, *xs: Array) -> Array:
        raise NotImplementedError

    def _output(self, steps: Array) -> Array:
        return np.asarray(np.clip(steps + self.grid.zero, *self.limits).astype(np.int8))

    def _in_floats(self, block_id: int, *xs: Array) -> Array:
        block, shape = self.network.block(block_id), self.network.steps[block_id].shape or ()
        x = xs if block.layer.many else xs[0]
        return forward(block.layer, x, block.weights.arrays, (len(xs[0]), *shape))


@dataclass(frozen=True)
class IntegerWeights:
    kernel: Array  # int8, an output channel a row
    scales: Array  # of the kernel, one a row
    bias: Array  # int32, in steps of the input's scale times the row's


class Weighted(Stage):
    """A convolution, a dense layer, or a factor for each channel, with any batch norm folded in."""

    @cached_property
    def window(self) -> Window | None:
        """None for a dense layer."""
        if self.form.kind is Kind.AFFINE:
            return Window.over(self.kernel_shape[1:])
        window: Window | None = self.form.nodes[0].settings.get("window")
        return window

    @property
    def is_transposed(self) -> bool:
        return self.form.nodes[0].kind == "ConvTranspose"

    @property
    def groups(self) -> int:
        is_by_channel = self.form.kind is Kind.AFFINE
        return self.shape[0] if is_by_channel else self.form.nodes[0].settings.get("groups", 1)

    @property
    def kernel_shape(self) -> Shape:
        if self.form.kind is Kind.AFFINE:
            return (self.shape[0], 1, *[1] * max(len(self.shape) - 1, 1))
        return rows_shape(self.form.nodes[0])

    @cached_property
    def weights(self) -> IntegerWeights:
        kernel, bias = self._float_weights()
        rows, scale = kernel.reshape(len(kernel), -1), self.inputs[0].scale
        if (scales := self._given_scales()) is None:
            # A row of tiny weights gets coarser steps, so that its bias and multiplier still fit.
            floors = [
                abs(bias) / scale / 2**28,
                np.full_like(bias, self.grid.scale / scale / 2**22),
            ]
            scales = np.max([abs(rows).max(1) / HIGHEST, *floors], 0).astype(np.float32)
        scales = np.maximum(scales, np.finfo(np.float32).tiny)
        steps = np.clip(np.rint(rows / scales[:, None]), LOWEST, HIGHEST)
        room = _LARGEST_SUM - (HIGHEST - LOWEST) * abs(steps).sum(1)
        offsets = np.clip(np.rint(bias / scale / scales), -room, room)
        return IntegerWeights(
            steps.astype(np.int8).reshape(kernel.shape), scales, offsets.astype(np.int32)
        )

    @cached_property
    def multiplier(self) -> Multiplier:
        scales = self.weights.scales.astype(np.float64)
        return Multiplier.of(self.inputs[0].scale * scales / self.grid.scale)

    @cached_property
    def _matrices(self) -> Array:
        """As floats, which multiply fastest, of a width in which every sum is exact."""
        rows = self.weights.kernel.reshape(self.shape[0], -1).astype(np.float32)
        is_small = (HIGHEST - LOWEST) * abs(rows).sum(1).max() < 2**24
        return rows.reshape(self.groups, -1, rows.shape[1]).astype("f4" if is_small else "f8")

    def run(self, *xs: Array) -> Array:
        matrices, count = self._matrices, len(xs[0])
        x = xs[0].astype(matrices.dtype) - self.inputs[0].zero
        if self.window is None:
            sums = (x @ matrices[0].T)[..., None]
        elif self.is_transposed:
            node = self.form.nodes[0]
            sums = transposed_sums(node, x, rows_first(node, self.weights.kernel).astype(x.dtype))
        else:
            patches = x if self.form.kind is Kind.AFFINE else self.window.patches(x)
            sums = matrices @ patches.reshape(count, self.groups, matrices.shape[2], -1)
        sums = sums.reshape(count, self.shape[0], -1).astype(np.int64) + self.weights.bias[:, None]
        by_row = Multiplier(self.multiplier.mantissa[:, None], self.multiplier.shift[:, None])
        steps = by_row.times(sums, rounds_once=self.window is None)
        return self._output(steps).reshape(count, *self.shape)

    def _float_weights(self) -> tuple[Array, Array]:
        kernel, bias = np.ones(self.kernel_shape), np.zeros(self.shape[0])
        for block_id, form in self.forms.items():
            if form.kind is Kind.WEIGHTED:
                kernel, *given = map(self._array, form.nodes[0].operands[1:])
                kernel, bias = rows_first(form.nodes[0], kernel), bias + sum(given)
            elif form.kind is Kind.AFFINE:
                factor, offset = self._factor_and_offset(block_id)
                kernel = kernel * factor.reshape(-1, *[1] * (kernel.ndim - 1))
                bias = bias * factor + offset
        return kernel, bias

    def _array(self, value: Value) -> Array:
        stored = self.network.block(self.blocks[0]).weights
        return np.asarray(stored[value.weight] if value.weight else value.array, np.float64)

    def _factor_and_offset(self, block_id: int) -> tuple[Array, Array]:
        """Of each channel, from two inputs that lie far apart."""
        far = 2**20
        x = np.zeros((2, *self.shape), np.float32)
        x[1] = far
        start, end = self._in_floats(block_id, x).reshape(2, self.shape[0], -1)[..., 0]
        return (end.astype(np.float64) - start) / far, start.astype(np.float64)

    def _given_scales(self) -> Array | None:
        """Those of the file that the network was imported from."""
        if not self.network.int8 or any(f.kind is Kind.AFFINE for f in self.forms.values()):
            return None
        wanted = (self.blocks[0], self.form.nodes[0].operands[1].weight)
        for block_id, name, axis, scales in self.network.int8.weights:
            is_by_row = axis == int(self.is_transposed) and len(scales) == self.shape[0]
            if (block_id, name) == wanted and (is_by_row or len(set(scales)) == 1):
                return np.resize(np.array(scales, np.float32), self.shape[0])
        return None


class Table(Stage):
    """A function of one value has only 256 answers, so they are looked up."""

    @cached_property
    def table(self) -> Array:
        count = -(-len(EVERY_INTEGER) // math.prod(self.shape))
        x = np.resize(self.inputs[0].real(EVERY_INTEGER), (count, *self.shape))
        with np.errstate(all="ignore"):
            answers = self._in_floats(self.blocks[0], x)
        return self.grid.integers(answers.ravel()[: len(EVERY_INTEGER)])

    def run(self, *xs: Array) -> Array:
        return np.asarray(self.table[xs[0].astype(np.intp) - LOWEST])


class Move(Stage):
    """Picking among integers and picking among the numbers that they stand for are the same."""

    def run(self, *xs: Array) -> Array:
        real = [grid.real(x) for grid, x in zip(self.inputs, xs, strict=True)]
        return self.grid.integers(self._in_floats(self.blocks[0], *real))


class Sum(Stage):
    """Each addend is brought to one fine scale, and their sum to the output's."""

    @cached_property
    def multipliers(self) -> list[Multiplier]:
        """One for each addend, then the sum's."""
        common = 2 * max(grid.scale for grid in self.inputs)
        factors = [grid.scale / common for grid in self.inputs]
        return [*map(Multiplier.of, [*factors, common / (2**SUM_HEADROOM * self.grid.scale)])]

    @cached_property
    def signs(self) -> list[int]:
        """-1 for an input that is subtracted."""
        count, steps = len(self.sources), self.network.steps
        xs = []
        for index, source in enumerate(self.sources):
            xs.append(np.zeros((count, *(steps[source].shape or ())), np.float32))
            xs[-1][index] = 1
        return [int(y.flat[0]) for y in self._in_floats(self.blocks[0], *xs)]

    def run(self, *xs: Array) -> Array:
        *each, last = self.multipliers
        terms = zip(self.signs, each, _centred(self, xs), strict=True)
        total = sum(sign * multiplier.times(x << SUM_HEADROOM) for sign, multiplier, x in terms)
        return self._output(last.times(np.asarray(total)))


class Product(Stage):
    @cached_property
    def multiplier(self) -> Multiplier:
        a, b, result = (np.float32(grid.scale) for grid in (*self.inputs, self.grid))
        return Multiplier.of(a * b / result)

    def run(self, *xs: Array) -> Array:
        a, b = _centred(self, xs)
        return self._output(self.multiplier.times(a * b))


class Average(Stage):
    """Average pooling keeps its input's scale."""

    def run(self, *xs: Array) -> Array:
        node, zero = self.form.nodes[0], self.grid.zero
        window: Window = node.settings["window"]
        padded = window.pad(xs[0].astype(np.int32) - zero)
        cells = np.maximum(cells_averaged(node), 1)
        sums = sum(padded[tap] for tap in window.taps(self.input_shape[1:])) + zero * cells
        return self._output(np.sign(sums) * ((abs(sums) + cells // 2) // cells) - zero)


class Mean(Stage):
    @cached_property
    def multiplier(self) -> Multiplier:
        cells = math.prod(self.input_shape[1:])
        return Multiplier.of(self.inputs[0].scale / self.grid.scale).divided_by(cells)

    def run(self, *xs: Array) -> Array:
        x = xs[0].reshape(*xs[0].shape[:2], -1).astype(np.int64) - self.inputs[0].zero
        return self._output(self.multiplier.times(x.sum(2))).reshape(len(x), *self.shape)


def _centred(stage: Stage, xs: tuple[Array, ...]) -> list[Array]:
    """Without their zero points, and with as many axes as the output."""
    return [
        x.reshape(x.shape + (1,) * (1 + len(stage.shape) - x.ndim)).astype(np.int64) - grid.zero
        for x, grid in zip(xs, stage.inputs, strict=True)
    ]


STAGES: dict[Kind, type[Stage]] = {
    Kind.WEIGHTED: Weighted,
    Kind.AFFINE: Weighted,
    Kind.CLAMP: Table,
    Kind.FUNCTION: Table,
    Kind.MOVE: Move,
    Kind.SUM: Sum,
    Kind.PRODUCT: Product,
    Kind.AVERAGE: Average,
    Kind.MEAN: Mean,
}
