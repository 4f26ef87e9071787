"""The C kernels of operators that move values about."""

from collections.abc import Callable
from itertools import product

from cnnstudio.core.operators.nodes import Node
from cnnstudio.formats.c.call import INT8, position
from cnnstudio.formats.c.text import Lines, counters, flat, grouped, loops, number, plus, times


def _filled(node: Node, value: str, *before: str) -> Lines:
    shape = node.output.shape
    names = counters(shape)
    return loops(names, shape, [*before, f"y[{position(node.output, names)}] = {value};"])


def _cell(node: Node, x: str, indices: list[str]) -> str:
    return f"{x}[{position(node.operands[0], indices)}]"


def transpose(node: Node, x: str) -> Lines:
    by_source = sorted(zip(node.settings["order"], counters(node.output.shape), strict=True))
    return _filled(node, _cell(node, x, [name for _, name in by_source]))


def strided_slice(node: Node, x: str) -> Lines:
    axes = zip(counters(node.output.shape), node.settings["ranges"], strict=True)
    return _filled(node, _cell(node, x, [plus(times(i, r.step), r.start) for i, r in axes]))


def gather(node: Node, x: str, cells: str) -> Lines:
    names, first, table = counters(node.output.shape), node.settings["axis"], node.operands[1]
    own = slice(first, first + table.ndim)
    names[own] = [f"{cells}[{flat(names[own], table.shape)}]"]
    return _filled(node, _cell(node, x, names))


def concat(node: Node, *xs: str) -> Lines:
    lines, axis, start = [], node.settings["axis"], 0
    for x, source in zip(xs, node.operands, strict=True):
        names = counters(source.shape)
        moved = [plus(name, start) if i == axis else name for i, name in enumerate(names)]
        copy = f"y[{position(node.output, moved)}] = {x}[{position(source, names)}];"
        lines += loops(names, source.shape, [copy])
        start += source.shape[axis]
    return lines


def pad(node: Node, x: str) -> Lines:
    names, mode = counters(node.output.shape), node.settings["mode"]
    lines, inside = [], []
    for axis, (n, margins) in enumerate(
        zip(node.operands[0].shape, node.settings["margins"], strict=True)
    ):
        if any(margins):
            place, names[axis] = plus(names[axis], -margins[0]), f"at{axis}"
            at = names[axis]
            lines.append(f"long {at} = {place};")
            below, above = {
                "reflect": (f"-{at}", f"{2 * n - 2} - {at}"),
                "wrap": (f"{at} + {n}", f"{at} - {n}"),
            }.get(mode, (0, n - 1))
            if mode == "constant":
                inside.append(f"{at} >= 0 && {at} < {n}")
            else:
                lines += [f"if ({at} < 0) {at} = {below};", f"if ({at} >= {n}) {at} = {above};"]
    value = _cell(node, x, names)
    if inside:
        lines.append(f"const int inside = {' && '.join(inside)};")
        blank = node.settings["value"]
        value = f"inside ? {value} : {blank if node.output.dtype == INT8 else number(blank)}"
    return _filled(node, value, *lines)


def resize(node: Node, x: str) -> Lines:
    names, lines, choices = counters(node.output.shape), [], []
    sizes = zip(node.operands[0].shape[2:], node.output.shape[2:], strict=True)
    for axis, ((a, b, d), (n, m)) in enumerate(zip(node.settings["lines"], sizes, strict=True), 2):
        at, place = f"at{axis}", plus(times(names[axis], a), b)
        # Places count in steps of 1/d, which a 32-bit long may not hold.
        if (is_wide := a * m + abs(b) >= 2**31) and names[axis] != "0":
            place = plus(times(f"(int64_t){names[axis]}", a), b)
        if node.settings["mode"] == "nearest" and b >= 0 and (a * (m - 1) + b) // d < n:
            choices.append([(f"{grouped(place)} / {d}", "")])
            continue
        lines += [
            f"{'int64_t' if is_wide else 'long'} {at} = {place};",
            f"if ({at} < 0) {at} = 0;",
            f"if ({at} > {(n - 1) * d}) {at} = {(n - 1) * d};",
        ]
        if node.settings["mode"] == "nearest":
            choices.append([(f"{at} / {d}", "")])
            continue
        lines.append(f"const float share{axis} = (float)({at} % {d}) / {number(d)};")
        low, high = f"{at} / {d}", f"({at} + {d - 1}) / {d}"
        choices.append([(low, f"(1.0f - share{axis}) * "), (high, f"share{axis} * ")])
    terms = [
        "".join(share for _, share in corner) + _cell(node, x, names[:2] + [i for i, _ in corner])
        for corner in product(*choices)
    ]
    if len(terms) == 1:
        return _filled(node, terms[0], *lines)
    return _filled(node, "sum", *lines, "float sum = 0.0f;", *(f"sum += {term};" for term in terms))


MOVES: dict[str, Callable[..., Lines]] = {
    "Transpose": transpose,
    "Slice": strided_slice,
    "Gather": gather,
    "Concat": concat,
    "Pad": pad,
    "Resize": resize,
}
