"""The ONNX nodes that the built-in blocks stand for."""

from cnnstudio import Node, StudioError, Tensor
from cnnstudio_layers.claims import activations, arithmetic, layout, sliding, statistics

_CLAIMS = (
    activations.CLAIMS | arithmetic.CLAIMS | layout.CLAIMS | sliding.CLAIMS | statistics.CLAIMS
)
_JOINS = ("Add", "Sub", "Mul", "Div", "Sum", "Mean", "Max", "Min", "Concat")


def claim(node: Node) -> Tensor | None:
    for pattern in (activations.spelled_out, statistics.spelled_out):
        if y := pattern(node):
            return y
    if node.op not in _CLAIMS:
        return None
    if node.op not in _JOINS and any(isinstance(x, Tensor) for x in node.inputs[1:]):
        raise StudioError("Its weights or settings are computed from the input.")
    return _CLAIMS[node.op](node, *node.inputs)
