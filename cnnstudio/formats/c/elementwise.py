"""Elementwise operators as C expressions. A boolean is held as 0 or 1."""

import re
from collections.abc import Mapping, Sequence

from cnnstudio.core.naming import role_of
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.elementwise import ARITHMETIC, COMPARISONS, FUNCTIONS
from cnnstudio.core.operators.nodes import Node
from cnnstudio.formats.c.call import Call, Names, size_of
from cnnstudio.formats.c.text import Lines, counters, flat, loops, merged, number

_SOFTPLUS = "fmaxf({0}, 0.0f) + log1pf(expf(-fabsf({0})))"  # cannot overflow
FORMULAS = {
    **{kind: kind.lower() + "f({0})" for kind in (*FUNCTIONS, "Tanh")},
    **{kind: f"{{0}} {sign} {{1}}" for kind, sign in (ARITHMETIC | COMPARISONS).items()},
    "Abs": "fabsf({0})",
    "Neg": "-{0}",
    "Reciprocal": "1.0f / {0}",
    "Round": "rintf({0})",
    "Sign": "({0} > 0.0f) - ({0} < 0.0f)",
    "Pow": "powf({0}, {1})",
    "Max": "fmaxf({0}, {1})",
    "Min": "fminf({0}, {1})",
    "Not": "{0} == 0.0f",
    "And": "{0} * {1}",
    "Or": "fmaxf({0}, {1})",
    "Xor": "{0} != {1}",
    "Where": "{0} != 0.0f ? {1} : {2}",
    "Cast": "{0}",
    "Clip": "{0} < {low} ? {low} : {0} > {high} ? {high} : {0}",
    "Relu": "{0} < 0.0f ? 0.0f : {0}",
    "LeakyRelu": "{0} < 0.0f ? {alpha} * {0} : {0}",
    "PRelu": "{0} < 0.0f ? {1} * {0} : {0}",
    "ThresholdedRelu": "{0} > {alpha} ? {0} : 0.0f",
    "Elu": "{0} < 0.0f ? {alpha} * expm1f({0}) : {0}",
    "Celu": "{0} < 0.0f ? {alpha} * expm1f({0} / {alpha}) : {0}",
    "Selu": "{gamma} * ({0} < 0.0f ? {alpha} * expm1f({0}) : {0})",
    "Sigmoid": "1.0f / (1.0f + expf(-{0}))",
    "HardSigmoid": "fminf(fmaxf({alpha} * {0} + {beta}, 0.0f), 1.0f)",
    "HardSwish": "{0} * fminf(fmaxf({0} / 6.0f + 0.5f, 0.0f), 1.0f)",
    "Softsign": "{0} / (1.0f + fabsf({0}))",
    "Softplus": _SOFTPLUS,
    "Mish": f"{{0}} * tanhf({_SOFTPLUS})",
    "Gelu": "0.5f * {0} * (1.0f + erff({0} * 0.70710678f))",
    "BatchNormalization": "{0} * {1} + {2}",  # its four arrays are two by now
}
_TANH_GELU = "0.5f * {0} * (1.0f + tanhf(0.79788456f * {0} * (1.0f + 0.044715f * {0} * {0})))"
# Instructions of newlib's functions on a Cortex-M4. Those that are left out take about 100.
_COSTS = {"fabsf": 1, "sqrtf": 5, "fmaxf": 30, "fminf": 30, "rintf": 30, "floorf": 20, "ceilf": 20}
_COSTS |= {"expf": 65, "logf": 65, "log1pf": 55, "tanhf": 90, "erff": 70, "powf": 220}
_COSTS |= {"expm1f": 35}  # it is called for the negative half only


def elementwise(nodes: list[Node]) -> Call:
    """One pass over the output."""
    output, inner = nodes[-1].output, {node.output for node in nodes}
    reads = {
        value: role_of(value, node)
        for node in nodes
        for value in node.operands
        if value not in inner and not is_literal(value, node)
    }

    def body(names: Names) -> Lines:
        padded = [(1,) * (output.ndim - value.ndim) + value.shape for value in reads]
        spans = [[n > 1 for n in axis] for axis in zip(*padded, strict=True)]
        sizes, roles = merged(output.shape, spans)
        indices, terms = counters(sizes), {}
        for position, value in enumerate(reads):
            own = [axis for axis, role in enumerate(roles) if role[position]]
            cell = flat([indices[axis] for axis in own], [sizes[axis] for axis in own])
            terms[value] = f"{names[value]}[{cell}]"
        return loops(indices, sizes, statements(nodes, terms, f"y[{flat(indices, sizes)}]"))

    operators = ", ".join(dict.fromkeys(node.kind for node in nodes))
    instructions = size_of(output) * (3 + len(reads) + cost_of(nodes))
    code_bytes = 30 + 20 * len(nodes)
    return Call(
        (output.block,), operators, reads, output, body, instructions, code_bytes, in_place=True
    )


def statements(nodes: Sequence[Node], known: Mapping[Value, str], target: str) -> Lines:
    """For one cell. `known` has the terms that are read; the other operands are numbers."""
    lines, terms = [], dict(known)
    for step, node in enumerate(nodes, 1):
        operands = [terms[v] if v in terms else _literal(v) for v in node.operands]
        terms[node.output] = f"t{step}"
        result = target if step == len(nodes) else f"const float t{step}"
        lines.append(f"{result} = {_formula(node, operands)};")
    return lines


def cost_of(nodes: Sequence[Node]) -> int:
    """About how many instructions one cell takes."""
    text = " ".join(
        _formula(node, [_literal(v) if is_literal(v, node) else "x" for v in node.operands])
        for node in nodes
    )
    calls = sum(_COSTS.get(name, 100) for name in re.findall(r"(\w+)\(", text))
    return calls + len(re.findall(" [-+*/] ", text)) + 4 * len(re.findall(" [<>=!]", text))


def is_literal(value: Value, reader: Node) -> bool:
    """One number in a formula is written where it is used."""
    return value.array is not None and value.array.size == 1 and reader.kind in FORMULAS


def _literal(value: Value) -> str:
    assert value.array is not None
    text = number(value.array.item())
    return f"({text})" if text.startswith("-") else text


def _formula(node: Node, operands: list[str]) -> str:
    settings, formula = node.settings, FORMULAS[node.kind]
    if settings.get("approximate") == "tanh":
        formula = _TANH_GELU
    elif settings.get("to_bool"):
        formula = "{0} != 0.0f"
    elif node.kind == "Pow" and operands[1] == "2.0f":
        formula = "{0} * {0}"
    literals = {name: number(v) for name, v in settings.items() if not isinstance(v, str)}
    return formula.format(*operands, **literals)
