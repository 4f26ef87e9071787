"""Small ONNX files written as text, and what onnxruntime makes of a file."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from cnnstudio import load
from cnnstudio.core.layouts import batch_of

onnxruntime.set_default_logger_severity(4)


def model_of(shape, body, opset=17, kind="float", **constants):
    """A graph from x to y. A tuple stands for random weights of that shape."""
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": {opset}]> g ({kind}[{shape}] x) => (y) {{ {body} }}'
    )
    rng = np.random.default_rng(0)
    for name, given in constants.items():
        values = rng.normal(size=given) if isinstance(given, tuple) else np.asarray(given)
        if values.dtype == float:
            values = values.astype({"float16": "f2", "double": "f8"}.get(kind, "f4"))
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def saved(model, folder, name="model.onnx"):
    (folder / name).write_bytes(model.SerializeToString())
    return folder / name


def session_of(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options, enable_fallback=False)


def ours(network, x):
    """The output for an array that is laid out for the ONNX file."""
    shape = network.input.shape
    is_flat = x.ndim == 2 or x.ndim > 4
    return network(x.reshape(-1, *shape) if is_flat else batch_of(x, shape))


def gap(path, network, shape=None, floor=1e-30):
    """The largest difference from onnxruntime, as a share of the largest output."""
    session = session_of(path)
    [given] = session.get_inputs()
    shape = shape or [n if isinstance(n, int) and n > 0 else 3 for n in given.shape]
    kind = {"float16": "f2", "double": "f8", "uint8": "u1"}.get(given.type[7:-1], "f4")
    x = np.random.default_rng(1).normal(0, 2, shape)
    x = (abs(x) * 30 if kind == "u1" else x).astype(kind)
    expected, y = session.run(None, {given.name: x})[0], ours(network, x)
    assert y.squeeze().shape == expected.squeeze().shape
    return abs(y.reshape(expected.shape) - expected).max() / max(abs(expected).max(), floor)


def opened(path, shape=None, tolerance=1e-4):
    network = load(path)
    assert gap(path, network, shape) < tolerance
    return network


def kinds(network):
    return " ".join(type(block.layer).__name__ for block in network.blocks)
