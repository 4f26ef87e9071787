"""The int8 functions without weights, and the way into and out of integers."""

from collections.abc import Callable, Sequence

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.int8.fixed_point import EVERY_INTEGER, HIGHEST, LOWEST, Grid, Multiplier
from cnnstudio.core.int8.stages import SUM_HEADROOM, Mean, Product, Sum
from cnnstudio.core.onnx_operators import Value
from cnnstudio.formats.c.call import INT8, Call, Integers, Names, constant, in_maps, size_of
from cnnstudio.formats.c.text import Lines, flat, grouped, loops, number, plus, unrolled

_MOST_SHIFT = 22  # at which a zero point, shifted, still fits beside a sum


def rescaled(terms: str, shifts: Array, zero: int = 0, function: str = "rescale") -> str:
    """`Multiplier.times` in C. `terms` names the sum, the bias, the mantissa and the shift."""
    usual, wide = f"{function}({terms}, {zero})", f"rescale_once({terms}, {zero})"
    if function == "rescale_once" or np.all(shifts <= 0):
        return wide
    if np.any(shifts > _MOST_SHIFT):
        usual = plus(f"{function}({terms}, 0)", zero)
    return usual if np.all(shifts > 0) else f"(shift > 0 ? {usual} : {wide})"


def saturated(value: str, limits: tuple[int, int]) -> str:
    if limits == (LOWEST, HIGHEST):
        return f"saturate({value})"
    return f"clamp({value}, {limits[0]}, {limits[1]})"


def conversion(x: Value, y: Value, grid: Grid) -> Call:
    """From floats to integers, from integers to floats, or between two orders of integers."""
    orders = [value.channels if isinstance(value, Integers) else 1 for value in (x, y)]
    shape = (max(orders), size_of(x) // max(orders))
    cell = ["channel" if shape[0] > 1 else "0", "i"]
    source, target = (flat(cell[::-1], shape[::-1]) if n > 1 else flat(cell, shape) for n in orders)
    scale, half = number(grid.scale), number(grid.scale / 2)
    if x.dtype == y.dtype:
        name, formula, cost = "Transpose", "{}", 3
    elif y.dtype == INT8:
        name, formula, cost = "Quantise", f"quantise({{}} / {half}, {grid.zero})", 10
    else:
        name, formula, cost = "Dequantise", f"(float)({plus('{}', -grid.zero)}) * {scale}", 7

    def body(names: Names) -> Lines:
        each = f"y[{target}] = {formula.format(f'{names[x]}[{source}]')};"
        return loops(cell[:1], shape[:1], unrolled(cell[1:], shape[1:], [each], 4))

    return Call((y.block,), name, {x: ""}, y, body, cost * size_of(y), 20 * cost)


def lookup(x: Value, y: Value, operators: str, answers: Callable[[], Array]) -> Call:
    table = constant(y, "table", EVERY_INTEGER.shape, INT8, answers)

    def body(names: Names) -> Lines:
        return loops(["i"], [size_of(y)], [f"y[i] = {names[table]}[{names[x]}[i] + {-LOWEST}];"])

    reads = {x: "", table: "table"}
    return Call((y.block,), operators, reads, y, body, 6 * size_of(y), 40, in_place=True)


def merge(stage: Sum | Product, xs: Sequence[Value], y: Value, operators: str) -> Call:
    shape = (size_of(y) // stage.shape[0], stage.shape[0])

    def body(names: Names) -> Lines:
        terms = []
        for x, grid in zip(xs, stage.inputs, strict=True):
            cell = in_maps(x, "channel", "i" if size_of(x) > shape[1] else "0")
            terms.append(f"(int32_t){grouped(plus(f'{names[x]}[{cell}]', -grid.zero))}")
        if isinstance(stage, Sum):
            *each, last = stage.multipliers
            lines = ["int32_t total = 0;"]
            for term, sign, multiplier in zip(terms, stage.signs, each, strict=True):
                raised = _times(f"{term} * {2**SUM_HEADROOM}", multiplier)
                lines.append(f"total {'+' if sign > 0 else '-'}= {raised};")
        else:
            lines, last = [f"const int32_t total = {' * '.join(terms)};"], stage.multiplier
        result = saturated(_times("total", last, stage.grid.zero), stage.limits)
        target = f"y[{in_maps(y, 'channel', 'i')}]"
        return loops(["i", "channel"], shape, [*lines, f"{target} = {result};"])

    cost = 10 + 8 * len(xs) if isinstance(stage, Sum) else 16
    reads = dict.fromkeys(xs, "")
    return Call(stage.blocks, operators, reads, y, body, cost * size_of(y), 6 * cost, in_place=True)


def mean(stage: Mean, x: Value, y: Value, operators: str) -> Call:
    channels = size_of(y)
    cells = size_of(x) // channels

    def body(names: Names) -> Lines:
        result = _times("sum", stage.multiplier, stage.grid.zero)
        each = [
            f"int32_t sum = {-stage.inputs[0].zero * cells};",
            *loops(["i"], [cells], [f"sum += {names[x]}[{in_maps(x, 'channel', 'i')}];"]),
            f"y[channel] = {saturated(result, stage.limits)};",
        ]
        return loops(["channel"], [channels], each)

    return Call(stage.blocks, operators, {x: ""}, y, body, channels * (16 + 4 * cells), 80)


def _times(total: str, multiplier: Multiplier, zero: int = 0) -> str:
    terms = f"{total}, 0, {multiplier.mantissa}, {multiplier.shift}"
    return rescaled(terms, multiplier.shift, zero)
