"""All that the close-up shows of one cell. What kind of block it is, is found by trying it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.block import INPUT
from cnnstudio.core.trace import Trace
from cnnstudio.insight.arithmetic import Arithmetic, arithmetic, is_softmax
from cnnstudio.insight.cell_inputs import CellInputs
from cnnstudio.insight.convolution import Convolution, convolution_of
from cnnstudio.insight.elementwise import curve_of
from cnnstudio.insight.links import slopes_of

Kind = Literal["input", "convolution", "window", "curve", "flatten", "dense", "softmax", "other"]


@dataclass(frozen=True)
class CloseUp:
    trace: Trace
    block: int
    cell: Shape
    kind: Kind
    arithmetic: Arithmetic | None = None  # of all but a convolution
    convolution: Convolution | None = None
    curve: tuple[Array, Array] | None = None
    winners: Array | None = None  # the input cells that this channel's windows pass on
    matrix: str = ""  # the name of a dense block's weights

    @property
    def output(self) -> Array:
        return np.asarray(self.trace.outputs[self.block][0])

    @property
    def sources(self) -> tuple[int, ...]:
        return self.trace.network.steps[self.block].sources

    @property
    def value(self) -> float:
        return float(self.output[self.cell])


def close_up(trace: Trace, block_id: int, cell: Shape, earlier: CloseUp | None = None) -> CloseUp:
    """An `earlier` one of the same map saves work while the kernel slides."""
    trace = trace.as_float()
    known = earlier and (earlier.block, earlier.cell[0]) == (block_id, cell[0])
    if earlier and known and earlier.trace is trace and earlier.convolution:
        return replace(earlier, cell=cell)
    if convolution := convolution_of(trace, block_id, cell[0]):
        return CloseUp(trace, block_id, cell, "convolution", convolution=convolution)
    found = arithmetic(trace, block_id, cell)
    plain = CloseUp(trace, block_id, cell, "input" if block_id == INPUT else "other", found)
    if (inputs := found.inputs) is None or len(inputs.xs) > 1:
        return plain
    if found.patches:
        return replace(plain, kind="window", winners=_winners(plain, inputs))
    if matrix := _matrix_name(inputs):
        return replace(plain, kind="dense", matrix=matrix)
    if len(inputs.values) > 1:
        return replace(plain, kind="softmax") if is_softmax(inputs) else plain
    if inputs.y.ndim == 2 < inputs.xs[0].ndim and np.array_equal(inputs.xs[0].ravel(), inputs.y[0]):
        return replace(plain, kind="flatten")
    curve = curve_of(trace, block_id, cell[0])
    return replace(plain, kind="curve", curve=curve) if curve else plain


def _winners(found: CloseUp, inputs: CellInputs) -> Array | None:
    if inputs.winner is None:
        return None
    dy = np.zeros_like(found.output)
    dy[found.cell[0]] = 1
    slopes = slopes_of(found.trace, found.block, dy)
    return np.asarray(slopes[0] != 0) if slopes else None


def _matrix_name(inputs: CellInputs) -> str:
    """The weight whose row for this unit holds the factors that `backward` gives."""
    if inputs.slopes is None or inputs.y.ndim != 2:
        return ""
    shape = inputs.y.shape[1], inputs.xs[0].size
    for name, weight in inputs.weights.items():
        if weight.shape == shape and np.allclose(weight[inputs.cell[0]], inputs.slopes[0].ravel()):
            return name
    return ""
