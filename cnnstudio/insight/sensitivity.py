"""Which of a layer's outputs depend on which inputs, measured by disturbing the inputs.

A unit is a channel or a single cell. The weights are made up, so the answer holds for any.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed
from cnnstudio.core.forward import checked_output
from cnnstudio.core.layer import Layer
from cnnstudio.core.plan import plan_layer

# Bounds on one measurement. Past them, every output is taken to depend on every input.
_MAX_VALUES = 12_000_000
_MAX_MACS = 3_000_000_000
_MAX_WEIGHTS = 30_000_000
_MAX_PAIRS = 5_000_000
_VALUES_AT_ONCE = 1_000_000

# NaN spreads through nearly everything; large values catch comparisons that swallow it.
_DISTURBANCES = (math.nan, 1e4, -1e4)


@dataclass(frozen=True)
class Dependence:
    """With neither `source` nor `pairs`, every output reads every input."""

    inputs: int
    source: Array | None = None  # each output's only input, or `inputs` if it has none
    pairs: Array | None = None  # a row of packed bits for each output

    def read_by(self, outputs: Array) -> Array:
        """The mask of the inputs that the masked outputs depend on."""
        if self.source is not None:
            read = np.zeros(self.inputs + 1, bool)
            read[self.source[outputs]] = True
            return read[:-1]
        if self.pairs is not None:
            bits = np.bitwise_or.reduce(self.pairs[outputs])
            return np.unpackbits(bits, count=self.inputs).astype(bool)
        return np.full(self.inputs, outputs.any())


def measure(layer: Layer, shapes: list[Shape], index: int, by_cell: bool) -> Dependence:
    """How the output depends on input number `index`. The layer's own errors pass through."""
    bench = _Bench(layer, shapes, index, by_cell)
    count, everything = bench.inputs, Dependence(bench.inputs)
    bits = max(1, (count - 1).bit_length())
    if not bench.affords(2 * bits):
        return everything
    units = np.arange(count, dtype=np.int32)
    if bench.changes(units == np.array([[0], [count // 2], [count - 1]])).all():
        return everything

    # Disturb the units that have a binary digit set, then those that do not. An output that
    # never answers to both halves reads one unit, and its answers spell that unit's number.
    digits = np.array([units >> bit & 1 == 1 for bit in range(bits)])
    ones, zeros = np.split(bench.changes(np.concatenate([digits, ~digits])), 2)
    silent = ~(ones | zeros).any(0)
    source = np.asarray(sum(row.astype(np.int32) << bit for bit, row in enumerate(ones)))
    if ((ones ^ zeros).all(0) | silent).all() and source.max() < count:
        return Dependence(count, source=np.where(silent, count, source))

    if count * max(count, bench.outputs) > _MAX_PAIRS or not bench.affords(count):
        return everything
    return Dependence(count, pairs=np.packbits(bench.changes(np.eye(count, dtype=bool)).T, 1))


class _Bench:
    """Runs the layer with some inputs disturbed, and sees which outputs change."""

    def __init__(self, layer: Layer, shapes: list[Shape], index: int, by_cell: bool) -> None:
        self.layer, self.shapes, self.index = layer, shapes, index
        self.step = plan_layer(layer, shapes)
        self.shape = self.step.shape or ()
        self.inputs = math.prod(shapes[index]) if by_cell else shapes[index][0]
        self.outputs = self.step.values if by_cell else self.shape[0]
        self.values = max(self.step.values, sum(map(math.prod, shapes)))
        self.weights: dict[str, Array] = {}

    def affords(self, runs: int) -> bool:
        return (
            runs * self.values <= _MAX_VALUES
            and runs * self.step.macs <= _MAX_MACS
            and self.step.parameters + self.step.stored <= _MAX_WEIGHTS
        )

    def changes(self, groups: Array) -> Array:
        """For each mask of input units, the mask of the output units that it can change."""
        rng = np.random.default_rng(0)
        # Positive, so that they also serve as variances.
        self.weights = self.weights or {
            name: sealed((rng.random(spec.shape, np.float32) + 0.5) / math.prod(spec.shape[1:]))
            for name, spec in self.step.specs.items()
        }
        mixed = [rng.standard_normal(shape, np.float32) for shape in self.shapes]
        changed = np.zeros((len(groups), self.outputs), bool)
        part = max(1, _VALUES_AT_ONCE // self.values)
        # A gate that is shut at one starting point is open at another.
        for start in (mixed, [abs(x) for x in mixed], [-abs(x) for x in mixed]):
            for first in range(0, len(groups), part):
                changed[first : first + part] |= self._from(start, groups[first : first + part])
            if changed.all():
                break
        return changed

    def _from(self, start: list[Array], groups: Array) -> Array:
        count = len(groups)
        xs = [np.repeat(x[None], count, 0) for x in start]
        x, before = xs[self.index], self._run(xs)
        units = x.reshape(count, self.inputs, -1)
        changed = np.zeros((count, self.outputs), bool)
        for size in _DISTURBANCES:
            disturbed = size * (1 + abs(units[0]))  # unequal, or two might cancel
            xs[self.index] = np.where(groups[..., None], disturbed, units).reshape(x.shape)
            after = self._run(xs)
            differs = (after != before) & ~(np.isnan(after) & np.isnan(before))
            changed |= differs.reshape(count, self.outputs, -1).any(2)
            if changed.all():
                break
        return changed

    def _run(self, xs: list[Array]) -> Array:
        x = tuple(map(sealed, xs)) if self.layer.many else sealed(xs[0])
        with np.errstate(all="ignore"):
            # Not by the fast path, which may multiply by 0 a cell that it does not need.
            y = self.layer.forward(x, **self.weights)
        return checked_output(y, (len(xs[0]), *self.shape))
