"""The ONNX nodes that the built-in blocks stand for."""

from collections.abc import Callable

from cnnstudio import Node, StudioError, Tensor
from cnnstudio_layers.onnx_import import (
    activations,
    arithmetic,
    layout,
    patterns,
    sliding,
    statistics,
)

CLAIMS: dict[str, Callable[..., Tensor]] = (
    activations.CLAIMS | arithmetic.CLAIMS | layout.CLAIMS | sliding.CLAIMS | statistics.CLAIMS
)
_JOINS = ("Add", "Sub", "Mul", "Div", "Sum", "Mean", "Max", "Min", "Concat", "BatchNormalization")


def claim(node: Node) -> Tensor | None:
    for pattern in (activations.spelled_out, patterns.spelled_out):
        if y := pattern(node):
            return y
    if node.op not in CLAIMS:
        return None
    if node.op not in _JOINS and any(isinstance(x, Tensor) for x in node.inputs[1:]):
        raise StudioError("Its weights or settings are computed from the input.")
    if flat := patterns.along_depth(node):
        y = CLAIMS[node.op](flat, *flat.inputs)
        return y.viewed(y.cells.reshape(*y.sample[:3], *node.inputs[0].sample[3:]))
    return CLAIMS[node.op](node, *node.inputs)
