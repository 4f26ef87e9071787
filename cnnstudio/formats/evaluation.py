"""Running recorded operators: to fold constants, and to check a layer's `export`."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper
from onnx.reference import ReferenceEvaluator

from cnnstudio.core.arrays import Array
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import OPSET, Node
from cnnstudio.core.operators.sliding import cells_averaged, transposed_sums
from cnnstudio.core.operators.spectrum import SPECTRUM
from cnnstudio.formats.onnx_out import declared, node_proto


def evaluate(nodes: Iterable[Node], known: Mapping[Value, Array], result: Value) -> Array:
    """`known` holds the inputs and the weights."""
    arrays = dict(known)
    for node in nodes:
        run = _OWN.get(node.kind, _by_reference) if node.settings else _by_reference
        output = run(node, *(arrays[v] if v.array is None else v.array for v in node.operands))
        arrays[node.output] = np.asarray(output, node.output.dtype)
    return arrays[result]


def _by_reference(node: Node, *arrays: Array) -> Array:
    names = {value: f"x{i}" for i, value in enumerate(node.operands)}
    inputs = [declared(name, value) for value, name in names.items()]
    written = node_proto(node, names | {node.output: "y"})
    graph = helper.make_graph([written], "", inputs, [declared("y", node.output)])
    feed = {names[value]: array for value, array in zip(node.operands, arrays, strict=True)}
    return np.asarray(next(iter(ReferenceEvaluator(graph, opsets={"": OPSET}).run(None, feed))))


def _pool(node: Node, x: Array) -> Array:
    window = node.settings["window"]
    if node.kind == "MaxPool":
        return np.asarray(window.patches(x, -np.inf).max(2))
    return np.asarray(window.patches(x).sum(2) / cells_averaged(node))


def _conv_transpose(node: Node, x: Array, kernel: Array, bias: Array | None = None) -> Array:
    y = transposed_sums(node, x, kernel)
    return y if bias is None else y + bias.reshape(-1, *[1] * (x.ndim - 2))


def _spectrum(node: Node, x: Array, window: Array, bands: Array | None = None) -> Array:
    frames = sliding_window_view(x, len(window), axis=2)[:, :, :: node.settings["hop"]]
    power = np.abs(np.fft.rfft(frames * window)).mT ** 2
    return np.asarray(power[:, :, node.settings["bins"]] if bands is None else bands @ power)


# ONNX's reference lacks the last of these, and gets ceil mode and groups wrong in the others.
_OWN: dict[str, Callable[..., Array]] = {
    "MaxPool": _pool,
    "AveragePool": _pool,
    "ConvTranspose": _conv_transpose,
    SPECTRUM: _spectrum,
}
