"""The operators that have no fast form: plain loops with the sizes written out.

A kernel takes the node and the C name of each input, and writes to `y`.
"""

import math
import re
from collections.abc import Callable
from itertools import compress

from cnnstudio.core.naming import role_of
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.shapes import REDUCTIONS
from cnnstudio.formats.c.call import Call, Names, in_maps, size_of
from cnnstudio.formats.c.data_movement import MOVES
from cnnstudio.formats.c.taps import CELLS, STEPS, Taps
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

_SOURCES = {1: ["from"], 2: ["from_row", "from_col"]}
_SHORT_SUM = 256
# These read a cell for the last time before they write it.
_IN_PLACE = ("Softmax", "LogSoftmax", "InstanceNormalization", "LayerNormalization")


def plain(node: Node) -> Call:
    def body(names: Names) -> Lines:
        return _KERNELS[node.kind](node, *(names[value] for value in node.operands))

    reads = {value: role_of(value, node) for value in node.operands}
    output, in_place = node.output, node.kind in _IN_PLACE
    return Call((output.block,), node.kind, reads, output, body, _cost(node), 150, 0, in_place)


def _cost(node: Node) -> int:
    """About how many instructions it takes."""
    x, outputs = node.operands[0], size_of(node.output)
    match node.kind:
        case "Conv":
            return outputs * 10 * math.prod(node.operands[1].shape[1:])
        case "ConvTranspose":
            taps: int = (
                math.prod(node.settings["window"].size) * x.shape[1] // node.settings["groups"]
            )
            return outputs * (10 + 8 * taps)
        case "Gemm" | "MatMul":
            return outputs * (6 + 6 * x.shape[-1])
        case "Softmax" | "LogSoftmax":
            return outputs * 130
        case "InstanceNormalization" | "LayerNormalization":
            return outputs * 35
        case "Resize":
            return outputs * (8 if node.settings["mode"] == "nearest" else 30)
        case kind if kind in MOVES:
            return outputs * (8 if kind == "Pad" else 5)
    by_term = 14 if size_of(x) > _SHORT_SUM * outputs else 4
    by_input = 7 if re.search("Max|Min", node.kind) else by_term
    return size_of(x) * by_input + 4 * outputs


def _input_channel(node: Node) -> str:
    groups = node.settings["groups"]
    channels, filters = node.operands[0].shape[1], node.output.shape[1]
    group = "filter" if filters == groups else f"filter / {filters // groups}"
    return plus(times(group, channels // groups) if groups > 1 else "0", "channel")


def _conv(node: Node, x: str, kernel: str, bias: str | None = None) -> Lines:
    """For a kernel that is computed from the input."""
    source, weights = node.operands[:2]
    taps, cells = Taps(node.settings["window"], source.shape[2:]), CELLS[source.ndim - 2]
    value = f"{x}[{in_maps(source, _input_channel(node), taps.cell)}]"
    weight = f"{kernel}[{flat(['filter', 'channel', *taps.steps], weights.shape)}]"
    body = [
        f"float sum = {f'{bias}[filter]' if bias else '0.0f'};",
        *taps.corner(cells),
        *taps.bounds(),
        *loops(["channel"], weights.shape[1:2], taps.on_the_map([f"sum += {value} * {weight};"])),
        f"y[{flat(['filter', *cells], node.output.shape[1:])}] = sum;",
    ]
    return loops(["filter", *cells], node.output.shape[1:], body)


def _conv_transpose(node: Node, x: str, kernel: str, bias: str | None = None) -> Lines:
    """For one in groups, or with a computed kernel."""
    source, weights = node.operands[:2]
    window, groups = node.settings["window"], node.settings["groups"]
    cells, steps, sources = (names[source.ndim - 2] for names in (CELLS, STEPS, _SOURCES))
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
    body = [
        f"float sum = {f'{bias}[filter]' if bias else '0.0f'};",
        *loops(["channel", *steps], [source.shape[1] // groups, *window.size], tap),
        f"y[{flat(['filter', *cells], node.output.shape[1:])}] = sum;",
    ]
    return loops(["filter", *cells], node.output.shape[1:], body)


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
        if self.count <= _SHORT_SUM:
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


_KERNELS: dict[str, Callable[..., Lines]] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Gemm": _dense,
    "MatMul": _matmul,
    **dict.fromkeys((*REDUCTIONS, "GlobalMaxPool", "GlobalAveragePool"), _reduce),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("InstanceNormalization", "LayerNormalization"), _normalise),
    **MOVES,
}
