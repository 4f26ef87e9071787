"""Recorded operators restated for an older opset.

ONNX's own version converter only goes down where nothing but a version number differs.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import OPSET, Node
from cnnstudio.core.operators.sliding import cells_averaged
from cnnstudio.core.operators.spectrum import SPECTRUM, as_convolution
from cnnstudio.core.recorder import Recorder, Recording


def for_opset(recording: Recording, opset: int) -> Recording:
    """An operator that has no older form is left, for the checker to refuse."""
    nodes = []
    for node in recording.nodes:
        since, restate = _OLDER.get(node.kind, (0, None))
        op = Recorder()
        op.block = node.output.block
        is_parsed = node.settings or (len(node.inputs) == 1 and not node.attributes)
        if restate and opset < since and is_parsed:
            restate(op, node)
        nodes += [*op.nodes[:-1], replace(op.nodes[-1], output=node.output)] if op.nodes else [node]
    return replace(recording, nodes=nodes)


def _gelu(op: Recorder, node: Node) -> None:
    (x,) = node.operands
    if node.settings["approximate"] == "tanh":
        inner = op.Mul(x, x) * x * 0.044715 + x
        curve = op.Tanh(inner * math.sqrt(2 / math.pi))
    else:
        curve = op.Erf(op.Div(x, math.sqrt(2)))
    op.Mul(op.Mul(x, curve + 1), 0.5)


def _mish(op: Recorder, node: Node) -> None:
    op.Mul(*node.inputs, op.Tanh(op.Softplus(*node.inputs)))


def _hard_swish(op: Recorder, node: Node) -> None:
    op.Mul(*node.inputs, op.HardSigmoid(*node.inputs, alpha=1 / 6, beta=0.5))


def _reduce(op: Recorder, node: Node) -> None:
    """Its axes were an attribute."""
    attributes = node.attributes | {"axes": list(node.settings["axes"])}
    op.nodes.append(replace(node, inputs=node.inputs[:1], attributes=attributes))


def _layer_norm(op: Recorder, node: Node) -> None:
    def mean(x: Value) -> Value:
        y = op.ReduceMean(x, node.settings["axes"])
        _reduce(op, op.nodes.pop())
        return y

    x, scale, *shift = node.operands
    centred = op.Sub(x, mean(x))
    y = centred / op.Sqrt(mean(centred * centred) + node.settings["epsilon"]) * scale
    if shift:
        op.Add(y, *shift)


def _pad(op: Recorder, node: Node) -> None:
    x, margins, mode = node.operands[0], node.settings["margins"], node.settings["mode"]
    if mode != "wrap":
        op.Pad(x, np.transpose(margins).ravel(), node.optional(2), mode=mode)
        return
    x = op.Identity(x)
    for axis, (before, after) in enumerate(margins):
        if before or after:
            x = op.Gather(x, np.arange(-before, x.shape[axis] + after) % x.shape[axis], axis=axis)


def _resize(op: Recorder, node: Node) -> None:
    """Without `axes`, it takes a factor for every axis."""
    if "axes" in node.attributes:
        x, attributes = node.operands[0], node.attributes | {"axes": None}
        factors = [_factor(n, m) for n, m in zip(x.shape, node.output.shape, strict=True)]
        op.Resize(x, None, factors, **attributes)


def _factor(cells: int, wanted: int) -> np.float32:
    """Runtimes round the product down, so the factor must not fall short."""
    factor = np.float32(wanted / cells if cells else 1)
    return factor if float(factor) * cells >= wanted else np.nextafter(factor, np.float32(np.inf))


def _average_pool(op: Recorder, node: Node) -> None:
    """It had no dilation, so a dilated one becomes a depthwise convolution."""
    (x,), window = node.operands, node.settings["window"]
    if max(window.dilation) == 1:
        op.record(node.kind, x, **node.attributes | {"dilations": None})
        return
    space, channels = x.shape[2:], x.shape[1]
    sums = op.Conv(
        x,
        np.ones((channels, 1, *window.size)),
        group=channels,
        strides=window.stride,
        dilations=window.dilation,
        pads=[*window.before, *np.add(window.after, window.overhang(space))],
    )
    op.Div(sums, cells_averaged(node))


# The first opset that has each operator as it is recorded.
_OLDER: dict[str, tuple[int, Callable[[Recorder, Node], Any]]] = {
    SPECTRUM: (OPSET + 1, as_convolution),  # no opset has it
    "Gelu": (20, _gelu),
    "AveragePool": (19, _average_pool),
    "Pad": (19, _pad),
    "Mish": (18, _mish),
    "Resize": (18, _resize),
    **dict.fromkeys(("ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"), (18, _reduce)),
    "LayerNormalization": (17, _layer_norm),
    "HardSwish": (14, _hard_swish),
}
