"""Graphs in QDQ form, as onnxruntime's quantiser and PyTorch write them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization

from cnnstudio import StudioError, load
from support.onnx_files import model_of, saved

X = np.random.default_rng(0).uniform(size=(16, 1, 3, 8, 8)).astype(np.float32)
BODY = """
    a = Conv(x, k1, b1) b = Relu(a) c = Conv<pads=[1,1,1,1]>(b, k2) d = Add(b, c)
    e = Clip(d, low, high) f = MaxPool<kernel_shape=[2,2], strides=[2,2]>(e) g = Flatten(f)
    y = MatMul(g, w)
"""


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.left = iter(X)

    def get_next(self):
        return next(({"x": x} for x in self.left), None)


def quantised(folder, **options):
    weights = {"k1": (4, 3, 3, 3), "b1": (4,), "k2": (4, 4, 3, 3), "w": (36, 5)}
    model = model_of("1,3,8,8", BODY, low=0.0, high=6.0, **weights)
    quantization.quantize_static(saved(model, folder), folder / "q.onnx", Samples(), **options)
    return folder / "q.onnx"


def run(path, x):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})[0]


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("kind", [quantization.QuantType.QInt8, quantization.QuantType.QUInt8])
def test_it_matches_onnxruntime_but_for_rounding_and_keeps_the_scales(per_channel, kind, tmp_path):
    path = quantised(tmp_path, per_channel=per_channel, activation_type=kind, weight_type=kind)
    graph, network = onnx.load(path).graph, load(path)
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    assert not {"Relu", "Clip"} & {node.op_type for node in graph.node}
    wanted = np.concatenate([run(path, x) for x in X])
    np.testing.assert_allclose(network(X[:, 0]), wanted, atol=4 * stored["y_scale"])
    shift = 128 * (kind == quantization.QuantType.QUInt8)
    last = (network.ids[-1], stored["y_scale"], int(stored["y_zero_point"]) - shift)
    assert network.int8.activations[-1] == last
    for (_, _, axis, scales), name in zip(network.int8.weights, ("k1", "k2", "w"), strict=True):
        assert axis == 0 and (np.float32(scales) == stored[f"{name}_scale"]).all()


def test_float_weights_that_the_graph_quantises_are_rounded(tmp_path):
    body = """
        zero = Cast<to=3>(nought) a = QuantizeLinear(k, step, zero) b = Cast<to=3>(a)
        c = DequantizeLinear(b, step, zero) y = Conv(x, c)
    """
    path = saved(model_of("1,3,8,8", body, k=(2, 3, 3, 3), step=0.25, nought=0.0), tmp_path)
    np.testing.assert_allclose(load(path)(X[0]), run(path, X[0]), atol=1e-5)


def test_operators_on_integers_are_refused_with_what_to_do(tmp_path):
    with pytest.raises(StudioError, match=r"QLinearConv.*QDQ form"):
        load(quantised(tmp_path, quant_format=quantization.QuantFormat.QOperator))


def test_integers_read_by_another_scale_are_refused(tmp_path):
    body = "a = QuantizeLinear(x, one) y = DequantizeLinear(a, two)"
    with pytest.raises(StudioError, match="another scale"):
        load(saved(model_of("1,4", body, one=1.0, two=2.0), tmp_path))
