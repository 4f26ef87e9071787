"""Converters from ONNX nodes to the built-in blocks."""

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

CONVERTERS: dict[str, Callable[..., Tensor]] = (
    activations.CONVERTERS
    | arithmetic.CONVERTERS
    | layout.CONVERTERS
    | sliding.CONVERTERS
    | statistics.CONVERTERS
)
_MERGES = ("Add", "Sub", "Mul", "Div", "Sum", "Mean", "Max", "Min", "Concat", "BatchNormalization")


def convert(node: Node) -> Tensor | None:
    for pattern in (activations.match_activation, patterns.match_pattern):
        if y := pattern(node):
            return y
    if node.op not in CONVERTERS:
        return None
    if node.op not in _MERGES and any(isinstance(x, Tensor) for x in node.inputs[1:]):
        raise StudioError("Its weights or settings are computed from the input.")
    if flat := patterns.along_depth(node):
        y = CONVERTERS[node.op](flat, *flat.inputs)
        return y.view(y.cells.reshape(*y.sample[:3], *node.inputs[0].sample[3:]))
    return CONVERTERS[node.op](node, *node.inputs)
