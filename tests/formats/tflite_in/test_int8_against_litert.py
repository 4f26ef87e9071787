"""Int8 models give the integers of LiteRT's reference kernels."""

import numpy as np
import pytest

from cnnstudio import load
from support.tflite_files import RELU, RELU6, SAME, VALID, Model, window

pytestmark = pytest.mark.peers

SHAPE = (1, 9, 8, 4)


class Int8Model(Model):
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        super().__init__(SHAPE, "int8", self.grid())

    def grid(self):
        return float(np.float32(self.rng.uniform(0.02, 0.06))), int(self.rng.integers(-60, 60))

    def grid_of(self, x):
        return self.tensors[x]["grid"]

    def weighted(self, op, x, shape, axis, kind, **options):
        terms, count = np.prod(shape) // shape[axis], shape[axis]
        scales = self.rng.uniform(0.5, 1, count).astype("f4") / np.float32(70 * terms**0.5)
        zeros = np.zeros(count)
        kernel = self.constant(self.rng.integers(-127, 128, shape), "int8", (scales, zeros, axis))
        steps = (scales * self.grid_of(x)[0], zeros)
        bias = self.constant(self.rng.integers(-3000, 3000, count), "int32", steps)
        return self.op(op, [x, kernel, bias], kind, grid=self.grid(), **options)

    def conv(self, x, channels=4, padding=SAME, **options):
        options = window(padding, **options)
        return self.weighted("CONV_2D", x, (4, 3, 3, channels), 0, "Conv2D", **options)


def pool(op, **options):
    sizes = {"FilterHeight": 3, "FilterWidth": 2, **window(SAME, (2, 2)), **options}
    return lambda m, x: m.op(op, [x], "Pool2D", grid=m.grid_of(x), **sizes)


def merge(op, kind, **options):
    return lambda m, x: m.op(op, [x, m.conv(x)], kind, grid=m.grid(), **options)


def function(op, grid=None, kind=None, **options):
    return lambda m, x: m.op(op, [x], kind, grid=grid or m.grid(), **options)


def excitation(m, x):
    mean = m.op("MEAN", [x, [1, 2]], "Reducer", grid=m.grid(), KeepDims=1)
    return m.op("MUL", [x, m.op("LOGISTIC", [mean], grid=(1 / 256, -128))], "Mul", grid=m.grid())


def joined(m, x):
    other = m.op("QUANTIZE", [m.conv(x)], grid=m.grid_of(x))
    return m.op("CONCATENATION", [x, other], "Concatenation", grid=m.grid_of(x), Axis=3)


def classifier(m, x):
    flat = m.op("RESHAPE", [x, [1, -1]], grid=m.grid_of(x))
    y = m.weighted("FULLY_CONNECTED", flat, (7, 9 * 8 * 4), 0, "FullyConnected")
    return m.op("SOFTMAX", [y], "Softmax", grid=(1 / 256, -128), Beta=1.0)


def padded(m, x):
    y = m.op("PAD", [x, [[0, 0], [0, 1], [0, 1], [0, 0]]], grid=m.grid_of(x))
    return m.conv(y, padding=VALID, stride=(2, 2))


EXACT = {
    "relu": lambda m, x: m.conv(x, FusedActivationFunction=RELU, DilationHFactor=2),
    "relu6": lambda m, x: m.conv(x, stride=(2, 1), FusedActivationFunction=RELU6),
    "depthwise": lambda m, x: m.weighted(
        "DEPTHWISE_CONV_2D", x, (1, 3, 3, 8), 3, "DepthwiseConv2D", **window(DepthMultiplier=2)
    ),
    "max pool": pool("MAX_POOL_2D"),
    "average pool": pool("AVERAGE_POOL_2D"),
    "average pool with relu": pool("AVERAGE_POOL_2D", FusedActivationFunction=RELU),
    "add": merge("ADD", "Add", FusedActivationFunction=RELU),
    "subtract": merge("SUB", "Sub"),
    "multiply": merge("MUL", "Mul"),
    "mean": lambda m, x: m.op("MEAN", [x, [1, 2]], "Reducer", grid=(0.003, 5)),
    "tanh": function("TANH", (1 / 128, 0)),
    "excitation": excitation,
    "padded": padded,
}
NEARLY = {
    "softmax": classifier,
    "joined": joined,
    "lone relu": function("RELU"),
    "leaky relu": function("LEAKY_RELU", kind="LeakyRelu", Alpha=0.2),
    "hard swish": function("HARD_SWISH"),
}


@pytest.mark.parametrize("name", [*EXACT, *NEARLY])
def test_each_operator_after_a_convolution(name, tmp_path):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    for seed in range(4):
        m = Int8Model(seed)
        (EXACT | NEARLY)[name](m, m.conv(m.x))
        lite = Interpreter(
            model_content=m.to_bytes(), experimental_op_resolver_type=OpResolverType.BUILTIN_REF
        )
        lite.allocate_tensors()
        x = m.rng.integers(-128, 128, SHAPE).astype(np.int8)
        lite.set_tensor(m.x, x)
        lite.invoke()
        wanted = lite.get_tensor(lite.get_output_details()[0]["index"]).astype(int)
        network = load(m.saved(tmp_path))
        assert network.is_int8 and len(network.int8_plan.floats) == (name == "softmax")
        trace = network.trace(network.int8_plan.grids[0].real(x))
        found = trace.integers[network.ids[-1]]
        found = np.moveaxis(found, 1, -1) if found.shape != wanted.shape else found
        assert np.ptp(wanted) > 5
        assert abs(found - wanted).max() <= (name in NEARLY)
