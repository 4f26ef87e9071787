"""The declared window against the cells that really move the output."""

import math
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.window import axes_of
from cnnstudio.testing.case import Case, ContractError

_UNKNOWN = "or return None from window"


def check_window(case: Case) -> None:
    window, output = case.step.window, case.step.shape or ()
    if window is None:
        _check_transposed(case)
        return
    shape = max((x.shape[1:] for x in case.inputs), key=len)
    space = axes_of(shape)
    cells = window.output(space)
    if len(output) > 1 and len(output) != len(shape):
        if window.span == space and len(output) < len(shape):
            return
        if len(shape) > 1:
            raise ContractError(
                "A window cannot describe a change of axes. Return None from window."
            )
    if math.prod(cells) == 1 and window.span == space:
        return  # it claims the whole input, so nothing lies outside
    if len(shape) == 1 and output != cells:
        return  # features have no positions to follow
    if output[1:] != cells and (len(output) > 1 or output[0] % math.prod(cells)):
        raise ContractError(
            f"The window gives {shape_text(cells)} cells, but the output is {shape_text(output)}. "
            f"Correct its size, stride and padding, {_UNKNOWN}."
        )
    for axis, length in enumerate(space):
        change = _changes(case, space, cells, axis)
        starts = np.arange(cells[axis]) // window.repeat[axis] * window.stride[axis]
        offsets = np.arange(length)[:, None] - starts + window.before[axis]
        inside = (offsets >= 0) & (offsets < window.span[axis])
        inside &= offsets % window.dilation[axis] == 0
        if len(stray := np.argwhere((change > 1e-4) & ~inside)):
            advice = "For a vector, return Window.whole(shape)" if len(shape) == 1 else "Widen it"
            raise ContractError(
                f"Along axis {axis}, output cell {stray[0][1]} reads input cell {stray[0][0]}, "
                f"which is outside the declared window. {advice}, {_UNKNOWN}."
            )
        # Another option's value, such as a strength of 0, may rightly silence part of a window.
        read = offsets[inside & (change > 0)]
        if not case.varied and read.size and np.ptp(read) < np.ptp(offsets[inside]):
            raise ContractError(
                f"Along axis {axis}, the window spans {window.span[axis]} cells, but forward reads "
                f"only {np.ptp(read) + 1}. Make the window smaller."
            )


def _check_transposed(case: Case) -> None:
    window, cells = case.step.transposed_window, (case.step.shape or ())[1:]
    if window is None:
        return
    space = max((x.shape[2:] for x in case.inputs), key=len)
    if not len(space) == len(cells) > 0:
        raise ContractError("A transposed window leads from a map to a map with the same axes.")
    for axis, length in enumerate(space):
        starts = np.arange(length)[:, None] * window.stride[axis] - window.before[axis]
        offsets = np.arange(cells[axis]) - starts
        inside = np.isin(offsets, range(0, window.span[axis], window.dilation[axis]))
        if len(stray := np.argwhere((_changes(case, space, cells, axis) > 1e-4) & ~inside)):
            raise ContractError(
                f"Along axis {axis}, input cell {stray[0][0]} moves output cell {stray[0][1]}, "
                "which is outside the declared transposed window."
            )


def _changes(case: Case, space: Shape, cells: Shape, axis: int) -> Array:
    """How far each input position (rows) moves each output position (columns), relatively."""
    rng = np.random.default_rng(4)
    inputs = tuple(x[:2] for x in case.inputs)
    y = case.forward(inputs).astype(float)
    change = np.zeros((space[axis], cells[axis]))
    for position in range(space[axis]):
        index: Any = (..., position, *[slice(None)] * (len(space) - axis - 1))
        for push in (-6, 6):  # far enough, both ways, to win a maximum or wake a ReLU
            moved = tuple(x.copy() for x in inputs)
            for x in moved:
                if axes_of(x.shape[1:]) == space:
                    x[index] += push * rng.uniform(0.5, 1.5, x[index].shape)
            after = case.forward(moved)
            gap = (abs(after - y) / max(1, abs(after).max())).reshape(-1, *cells)
            others = tuple(a for a in range(gap.ndim) if a != axis + 1)
            change[position] = np.fmax(change[position], gap.max(others))
    return change
