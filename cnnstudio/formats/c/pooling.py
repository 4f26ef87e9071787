"""Max and average pooling, of floats or of integers."""

import math

from cnnstudio.core.int8.fixed_point import HIGHEST, LOWEST
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.formats.c.call import INT8, Call, Names, in_maps, size_of
from cnnstudio.formats.c.integers import saturated
from cnnstudio.formats.c.taps import CELLS, Taps
from cnnstudio.formats.c.text import Lines, flat, grouped, loops, plus

POOLS = ("MaxPool", "AveragePool")


def mean_of(total: str, count: str, is_int8: bool) -> str:
    return f"(int8_t)divide({total}, {count})" if is_int8 else f"{total} / (float){grouped(count)}"


def pooling(
    node: Node,
    x: Value,
    y: Value,
    blocks: tuple[int, ...],
    zero: int = 0,
    limits: tuple[int, int] = (LOWEST, HIGHEST),
) -> Call:
    """`zero` and `limits` are those of integers."""
    window, is_int8 = node.settings["window"], x.dtype == INT8
    taps, cells = Taps(window, x.shape[2:]), CELLS[x.ndim - 2]

    def body(names: Names) -> Lines:
        value = f"{names[x]}[{in_maps(x, 'channel', taps.cell)}]"
        kind, setup = "int32_t" if is_int8 else "float", []
        if node.kind == "MaxPool":
            start = f"{kind} best = {LOWEST if is_int8 else '-INFINITY'};"
            step, result = f"if ({value} > best) best = {value};", "best"
        else:
            counts = [end if first == "0" else f"{end} - {first}" for first, end in taps.ranges()]
            if node.settings["count_padding"] and taps.reaches_padding:
                # Padding counts, but never what hangs over its end.
                counts = [taps.steps_before(axis, n) for axis, n in enumerate(window.after)]
            setup = [f"const long cells = {' * '.join(map(grouped, counts))};"]
            start = f"{kind} sum = {f'(int32_t)cells * {zero}' if zero else 0};"
            step = f"sum += {plus(value, -zero)};"
            result = mean_of("sum", "cells", is_int8)
            result = result if limits == (LOWEST, HIGHEST) else saturated(result, limits)
        target = f"y[{in_maps(y, 'channel', flat(cells, y.shape[2:]))}]"
        each = [start, *taps.on_the_map([step]), f"{target} = {result};"]
        by_cell = [*taps.corner(cells), *taps.bounds(), *setup]
        return loops(cells, y.shape[2:], by_cell + loops(["channel"], y.shape[1:2], each))

    steps = taps.mean_steps()
    by_tap = 7 if node.kind == "MaxPool" else 4.5
    by_output = 4 + 4 * (is_int8 and node.kind != "MaxPool") + 4 * math.prod(steps[:-1])
    instructions = round(size_of(y) * (by_output + by_tap * math.prod(steps)))
    return Call(blocks, node.kind, {x: ""}, y, body, instructions, 170)
