"""The body of each operator's C function: plain loops with the sizes written out.

A kernel takes the node and the C name of each input, and writes to `y`.
"""

import math
from collections.abc import Callable
from itertools import compress

from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.shapes import REDUCTIONS
from cnnstudio.core.window import Window
from cnnstudio.formats.c import data_movement
from cnnstudio.formats.c.text import (
    Lines,
    broadcast,
    counters,
    flat,
    loops,
    merged,
    number,
    plus,
    times,
)

# For one and two space axes: the output's cell, the step within the window, the input's cell.
_AXES = {
    1: (["at"], ["i"], ["from"]),
    2: (["row", "col"], ["i", "j"], ["from_row", "from_col"]),
}


def _window_cells(node: Node) -> Lines:
    """Finds the input cell under one step of the window, and passes over padding."""
    window: Window = node.settings["window"]
    space, counts = node.operands[0].shape[2:], node.output.shape[2:]
    lines, outside = [], []
    for axis, (cell, step, source) in enumerate(zip(*_AXES[len(space)], strict=True)):
        stride, before = window.stride[axis], window.before[axis]
        place = plus(times(cell, stride), times(step, window.dilation[axis]), -before)
        lines.append(f"const long {source} = {place};")
        if before:
            outside.append(f"{source} < 0")
        if (counts[axis] - 1) * stride + window.span[axis] - before > space[axis]:
            outside.append(f"{source} >= {space[axis]}")
    return lines + ([f"if ({' || '.join(outside)}) continue; /* padding */"] if outside else [])


def _convolution_loops(node: Node, channels: int, tap: Lines, bias: str | None) -> Lines:
    """The loops that a convolution and a transposed one share."""
    shape, size = node.output.shape[1:], node.settings["window"].size
    cells, steps, _ = _AXES[len(size)]
    body = [
        f"float sum = {f'{bias}[filter]' if bias else '0.0f'};",
        *loops(["channel", *steps], [channels, *size], tap),
        f"y[{flat(['filter', *cells], shape)}] = sum;",
    ]
    return loops(["filter", *cells], shape, body)


def _input_channel(node: Node) -> str:
    groups = node.settings["groups"]
    channels, filters = node.operands[0].shape[1], node.output.shape[1]
    group = "filter" if filters == groups else f"filter / {filters // groups}"
    return plus(times(group, channels // groups) if groups > 1 else "0", "channel")


def _conv(node: Node, x: str, kernel: str, bias: str | None = None) -> Lines:
    source, weights = node.operands[:2]
    _, steps, sources = _AXES[source.ndim - 2]
    value = f"{x}[{flat([_input_channel(node), *sources], source.shape[1:])}]"
    weight = f"{kernel}[{flat(['filter', 'channel', *steps], weights.shape)}]"
    tap = [*_window_cells(node), f"sum += {value}", f"     * {weight};"]
    return _convolution_loops(node, weights.shape[1], tap, bias)


def _conv_transpose(node: Node, x: str, kernel: str, bias: str | None = None) -> Lines:
    source, weights = node.operands[:2]
    window, groups = node.settings["window"], node.settings["groups"]
    cells, steps, sources = _AXES[source.ndim - 2]
    tap, found = [], []
    for axis, (cell, step, name) in enumerate(zip(cells, steps, sources, strict=True)):
        stride, end = window.stride[axis], source.shape[2 + axis] * window.stride[axis]
        place = f"{plus(cell, window.before[axis])} - {times(step, window.dilation[axis])}"
        tap.append(f"const long {name} = {place};")
        tap.append(f"if ({name} < 0 || {name} >= {end} || {name} % {stride} != 0) continue;")
        found.append(f"{name} / {stride}")
    channel, own = _input_channel(node), f"filter % {weights.shape[1]}" if groups > 1 else "filter"
    tap.append(f"sum += {x}[{flat([channel, *found], source.shape[1:])}]")
    tap.append(f"     * {kernel}[{flat([channel, own, *steps], weights.shape)}];")
    return _convolution_loops(node, source.shape[1] // groups, tap, bias)


def _pool(node: Node, x: str) -> Lines:
    source, shape = node.operands[0].shape[1:], node.output.shape[1:]
    window = node.settings["window"]
    cells, steps, sources = _AXES[len(shape) - 1]
    value, tap = f"{x}[{flat(['channel', *sources], source)}]", _window_cells(node)
    if node.kind == "MaxPool":
        start, result = "float best = -INFINITY;", "best"
        tap += [f"const float value = {value};", "if (value > best) best = value;"]
    else:
        start, result = "float sum = 0.0f, cells = 0.0f;", "sum / cells"
        if node.settings["count_padding"]:  # but never what hangs over the padding's end
            ends = zip(sources, source[1:], window.after, strict=True)
            within = " && ".join(f"{name} < {n + after}" for name, n, after in ends)
            tap.insert(len(cells), f"if ({within}) cells++;" if window.ceil else "cells++;")
        else:
            tap.append("cells++;")
        tap.append(f"sum += {value};")
    body = [
        start,
        *loops(steps, window.size, tap),
        f"y[{flat(['channel', *cells], shape)}] = {result};",
    ]
    return loops(["channel", *cells], shape, body)


def _dense(node: Node, x: str, matrix: str, bias: str | None = None) -> Lines:
    (rows, inputs), units = node.operands[0].shape, node.output.shape[1]
    row = "row" if rows > 1 else "0"
    term = f"{x}[{flat([row, 'i'], (rows, inputs))}] * {matrix}[unit * {inputs} + i]"
    body = [
        f"float sum = {f'{bias}[unit]' if bias else '0.0f'};",
        *loops(["i"], [inputs], [f"sum += {term};"]),
        f"y[{flat([row, 'unit'], (rows, units))}] = sum;",
    ]
    return loops([row, "unit"], [rows, units], body)


def _matmul(node: Node, a: str, b: str) -> Lines:
    (left, right), shape = node.operands, node.output.shape
    *stack, row, column = indices = counters(shape)
    term = f"{a}[{broadcast([*stack, row, 'n'], left.shape)}]"
    term += f" * {b}[{broadcast([*stack, 'n', column], right.shape)}]"
    total = loops(["n"], left.shape[-1:], [f"sum += {term};"])
    return loops(indices, shape, ["float sum = 0.0f;", *total, f"y[{flat(indices, shape)}] = sum;"])


class _Reduction:
    """Loops over the axes that an operator works along, within loops over the others."""

    def __init__(self, node: Node) -> None:
        shape, axes = node.operands[0].shape, node.settings["axes"]
        sizes, inner = merged(shape, [axis in axes for axis in range(len(shape))])
        names = counters(sizes)
        self.cell, self.count = flat(names, sizes), math.prod(shape[axis] for axis in axes)
        self._outer, self._inner = (
            (list(compress(names, chosen)), list(compress(sizes, chosen)))
            for chosen in ([not role for role in inner], inner)
        )
        self.result = flat(*self._outer)

    def outer(self, *body: str) -> Lines:
        return loops(*self._outer, list(body))

    def inner(self, *body: str) -> Lines:
        return loops(*self._inner, list(body))

    def total(self, name: str, term: str) -> Lines:
        """A long sum in float loses digits, unless what each step rounds off is carried on."""
        if self.count <= 256:
            return [f"float {name} = 0.0f;", *self.inner(f"{name} += {term};")]
        return [
            f"float {name} = 0.0f, {name}_lost = 0.0f; /* Kahan's sum */",
            *self.inner(
                f"const float term = {term} + {name}_lost, next = {name} + term;",
                f"{name}_lost = isfinite(next) ? term - (next - {name}) : 0.0f;",
                f"{name} = next;",
            ),
        ]

    def extreme(self, value: str, largest: bool = True) -> Lines:
        start, sign = ("-INFINITY", ">") if largest else ("INFINITY", "<")
        return [f"float best = {start};", *self.inner(f"if ({value} {sign} best) best = {value};")]


def _reduce(node: Node, x: str) -> Lines:
    reduction = _Reduction(node)
    value = f"{x}[{reduction.cell}]"
    if "Max" in node.kind or "Min" in node.kind:
        body, result = reduction.extreme(value, "Max" in node.kind), "best"
    elif node.kind == "ReduceProd":
        body = ["float product = 1.0f;", *reduction.inner(f"product *= {value};")]
        result = "product"
    else:
        body = reduction.total("sum", value)
        result = "sum" if node.kind == "ReduceSum" else f"sum / {number(reduction.count)}"
    return reduction.outer(*body, f"y[{reduction.result}] = {result};")


def _softmax(node: Node, x: str) -> Lines:
    reduction = _Reduction(node)
    value = f"{x}[{reduction.cell}]"
    share = (
        f"expf({value} - best) / sum" if node.kind == "Softmax" else f"{value} - best - logf(sum)"
    )
    return reduction.outer(
        *reduction.extreme(value),
        *reduction.total("sum", f"expf({value} - best)"),
        *reduction.inner(f"y[{reduction.cell}] = {share};"),
    )


def _normalise(node: Node, x: str, scale: str, shift: str | None = None) -> Lines:
    reduction, shape = _Reduction(node), node.output.shape
    value, count, names = f"{x}[{reduction.cell}]", number(reduction.count), counters(shape)
    lines = reduction.outer(
        *reduction.total("sum", value),
        f"const float mean = sum / {count};",
        *reduction.total("squares", f"({value} - mean) * ({value} - mean)"),
        f"const float deviation = sqrtf(squares / {count} + {number(node.settings['epsilon'])});",
        *reduction.inner(f"y[{reduction.cell}] = ({value} - mean) / deviation;"),
    )
    is_by_channel = node.kind == "InstanceNormalization"
    own = [names[1] if is_by_channel else broadcast(names, v.shape) for v in node.operands[1:]]
    cell = f"y[{flat(names, shape)}]"
    scaled = f"{cell} * {scale}[{own[0]}]" + (f" + {shift}[{own[1]}]" if shift else "")
    return lines + loops(names, shape, [f"{cell} = {scaled};"])


KERNELS: dict[str, Callable[..., Lines]] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Gemm": _dense,
    "MatMul": _matmul,
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    **dict.fromkeys((*REDUCTIONS, "GlobalMaxPool", "GlobalAveragePool"), _reduce),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("InstanceNormalization", "LayerNormalization"), _normalise),
    "Transpose": data_movement.transpose,
    "Slice": data_movement.strided_slice,
    "Gather": data_movement.gather,
    "Concat": data_movement.concat,
    "Pad": data_movement.pad,
    "Resize": data_movement.resize,
}
