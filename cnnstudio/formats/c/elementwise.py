"""Elementwise operators as C expressions. A boolean is held as 0 or 1."""

from collections.abc import Mapping

from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.elementwise import ARITHMETIC, COMPARISONS, FUNCTIONS
from cnnstudio.core.operators.nodes import Node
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


def elementwise(nodes: list[Node], arrays: Mapping[Value, str]) -> Lines:
    """One pass over the output. `arrays` names what is read; the other operands are numbers."""
    shape = nodes[-1].output.shape
    padded = [(1,) * (len(shape) - value.ndim) + value.shape for value in arrays]
    sizes, roles = merged(shape, [[n > 1 for n in axis] for axis in zip(*padded, strict=True)])
    indices, terms = counters(sizes), {}
    for position, (value, name) in enumerate(arrays.items()):
        own = [axis for axis, role in enumerate(roles) if role[position]]
        terms[value] = f"{name}[{flat([indices[a] for a in own], [sizes[a] for a in own])}]"
    body = []
    for step, node in enumerate(nodes, 1):
        operands = [terms[v] if v in terms else _literal(v) for v in node.operands]
        terms[node.output] = f"t{step}"
        target = f"y[{flat(indices, sizes)}]" if step == len(nodes) else f"const float t{step}"
        body.append(f"{target} = {_formula(node, operands)};")
    return loops(indices, sizes, body)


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
