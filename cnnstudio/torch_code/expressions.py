"""Operators that PyTorch code writes as plain expressions."""

import ast
from collections.abc import Sequence
from itertools import dropwhile
from typing import Any

import numpy as np

from cnnstudio.core.operators.elementwise import ARITHMETIC, COMPARISONS, FUNCTIONS
from cnnstudio.core.operators.nodes import BATCH, Node
from cnnstudio.torch_code.members import call, number

INFIX = ARITHMETIC | COMPARISONS | {"Pow": "**", "MatMul": "@", "And": "&", "Or": "|", "Xor": "^"}
_SAME_NAME = (*FUNCTIONS, "Abs", "Reciprocal", "Round", "Sign")
_FORMULAS = {
    **{kind: f"torch.{kind.lower()}({{0}})" for kind in _SAME_NAME},
    **{kind: f"{{0}} {sign} {{1}}" for kind, sign in INFIX.items()},
    "Identity": "{0}",
    "Neg": "-{0}",
    "Not": "~{0}",
    "Max": "torch.maximum({0}, {1})",
    "Min": "torch.minimum({0}, {1})",
    "Where": "torch.where({0}, {1}, {2})",
    "Clip": "{0}.clamp({low}, {high})",
    "ThresholdedRelu": "F.threshold({0}, {alpha}, 0.0)",
    "Selu": "{gamma} * F.elu({0}, {alpha})",
    "Flatten": "{0}.flatten(1)",
    "Transpose": "{0}.permute({order})",
    "ReduceSum": "{0}.sum({axes}, keepdim={keep})",
    "ReduceMean": "{0}.mean({axes}, keepdim={keep})",
    "ReduceMax": "{0}.amax({axes}, keepdim={keep})",
    "ReduceMin": "{0}.amin({axes}, keepdim={keep})",
}
_PAD_MODES = {"edge": "replicate", "wrap": "circular"}


def tidy(code: str) -> str:
    """Without the brackets that are not needed."""
    return ast.unparse(ast.parse(code))


def formatted_settings(node: Node) -> dict[str, Any]:
    """The node's settings, with each float as the code spells it."""
    return {k: number(v) if isinstance(v, float) else v for k, v in node.settings.items()}


def padded(
    x: str, margins: Sequence[tuple[int, int]], value: float = 0.0, mode: str = "constant"
) -> str:
    """F.pad counts from the last axis."""
    widths = [n for pair in reversed(list(dropwhile(lambda p: not any(p), margins))) for n in pair]
    if mode != "constant":
        widths += [0] * (2 * (len(margins) - 2) - len(widths))
        return call("F.pad", x, widths, mode=(repr(_PAD_MODES.get(mode, mode)), None))
    return call("F.pad", x, widths, value=(value, 0.0)) if widths else x


def expression(node: Node, operands: list[str]) -> str:
    terms = [f"({operand})" for operand in operands]
    if node.kind in _FORMULAS:
        return tidy(_FORMULAS[node.kind].format(*terms, **formatted_settings(node)))
    return tidy(_composed(node, terms, node.settings))


def _composed(node: Node, terms: list[str], settings: dict[str, Any]) -> str:
    x, shape = terms[0], node.output.shape
    match node.kind:
        case "Cast":
            return f"{x}.{'bool' if settings['to_bool'] else 'float'}()"
        case "Reshape":
            return f"{x}.reshape({', '.join(str(-1 if n == BATCH else n) for n in shape) or '()'})"
        case "Concat":
            return f"torch.cat([{', '.join(terms)}], dim={settings['axis']})"
        case "Gather":
            return f"{x}[{':, ' * settings['axis']}{terms[1]}]"
        case "ReduceProd":
            axes = reversed(settings["axes"])
            return x + "".join(f".prod({axis}, {settings['keep']})" for axis in axes)
        case "Slice":
            return _sliced(x, settings["ranges"], node.operands[0].shape)
        case "Pad" if settings["mode"] != "constant" and any(map(any, settings["margins"][:2])):
            return _padded_by_index(x, node)
    return padded(x, settings["margins"], settings["value"], settings["mode"])


def _sliced(x: str, ranges: list[range], shape: tuple[int, ...]) -> str:
    """PyTorch has no negative steps, so those axes are flipped afterwards."""
    flipped = [axis for axis, cells in enumerate(ranges) if cells.step < 0]
    parts = []
    for cells, n in zip(ranges, shape, strict=True):
        rising = cells[::-1] if cells.step < 0 else cells
        part = f"{rising.start or ''}:{rising.stop if rising.stop < n else ''}"
        parts.append(part + (f":{rising.step}" if rising.step > 1 else ""))
    return f"{x}[{', '.join(parts)}]" + (f".flip({flipped})" if flipped else "")


def _padded_by_index(x: str, node: Node) -> str:
    """F.pad mirrors only along a map's space."""
    shape, mode = node.operands[0].shape, node.settings["mode"]
    for axis, (n, margins) in enumerate(zip(shape, node.settings["margins"], strict=True)):
        if any(margins):
            x = f"{x}[{':, ' * axis}{np.pad(np.arange(n), margins, mode).tolist()}]"
    return x
