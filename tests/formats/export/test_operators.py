"""Every operator that plugins are promised, against onnxruntime running that operator itself."""

import re
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from cnnstudio import Layer, Network, StudioError, Weight, export
from cnnstudio.core.operators.decompositions import DECOMPOSITIONS
from cnnstudio.core.operators.shapes import RULES
from cnnstudio.formats.c import footprint
from cnnstudio_layers import ReLU
from support.exported import assert_same, run_c, run_onnx, run_pytorch

RNG = np.random.default_rng(0)
MAP = RNG.uniform(-0.95, 0.95, (2, 4, 4, 6)).astype("f4")


def floats(*shape):
    return RNG.uniform(0.5, 1.5, shape).astype("f4")


def ints(*values):
    return np.array(values)


def by_onnxruntime(kind, x, constants, attributes):
    names = ["" if each is None else f"c{i}" for i, each in enumerate(constants)]
    tensors = [
        numpy_helper.from_array(np.asarray(c), n)
        for c, n in zip(constants, names, strict=True)
        if n
    ]
    node = helper.make_node(kind, ["x", *names], ["y"], **attributes)
    ends = [helper.make_tensor_value_info("x", 1, None)], [helper.make_empty_tensor_value_info("y")]
    graph = helper.make_graph([node], "g", *ends, tensors)
    opset = helper.make_opsetid("", 21 if kind == "GroupNormalization" else 20)
    model = helper.make_model(graph, opset_imports=[opset], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": x})[0]


def network_of(forward, exported, x=MAP, **specs):
    def shaped(y):
        return y.reshape(y.shape[0], -1) if getattr(y, "ndim", 0) > 4 else y

    class Plugin(Layer, id="test.plugin"):
        def weights(self, shape):
            return specs

        def output_shape(self, shape):
            return self.forward(x, **{n: floats(*w.shape) for n, w in specs.items()}).shape[1:]

        def forward(self, x, **weights):
            return shaped(forward(x, **weights))

        def export(self, op, x, **weights):
            return shaped(exported(op, x, **weights))

    return Network(x.shape[1:], [Plugin()]), x


def single(kind, *constants, x=MAP, **attributes):
    return kind, lambda: network_of(
        lambda x: by_onnxruntime(kind, np.ascontiguousarray(x), constants, attributes),
        lambda op, x: getattr(op, kind)(x, *constants, **attributes),
        x,
    )


def composed(kinds, *arguments, **specs):
    return kinds, lambda: network_of(*arguments, **specs)


def logic(op, x):
    a, b = x > 0, abs(x) <= 0.5
    return op.Where(op.Or(op.And(a, b), op.Not(op.Xor(a, b))), x, -2) * op.Cast(
        op.Cast(x, to=9), to=1
    )


def swapped_halves(op, x):
    first, second = op.Split(x, axis=3, num_outputs=2)
    return op.Concat(second, first, second, axis=-1) + op.Constant(value_float=1.0)


UNARY = (
    "Abs Acos Asin Atan Ceil Cos Cosh Erf Exp Floor HardSwish Identity Mish Neg Reciprocal Relu "
    "Round Sigmoid Sign Sin Sinh Softplus Softsign Tan Tanh LeakyRelu Elu Celu Selu HardSigmoid "
    "Gelu Softmax LogSoftmax GlobalMaxPool GlobalAveragePool Flatten Dropout Clip"
)
BINARY = "Add Sub Mul Div Max Min PRelu Equal Greater Less GreaterOrEqual LessOrEqual Sum Mean"
REDUCING = "Sum Mean Max Min Prod L1 L2 SumSquare"
RESIZES = [
    {"mode": "linear"},
    {"mode": "linear", "coordinate_transformation_mode": "align_corners"},
    {"mode": "linear", "coordinate_transformation_mode": "asymmetric"},
    {},
    {"nearest_mode": "ceil", "coordinate_transformation_mode": "asymmetric"},
]
CASES = [
    *map(single, UNARY.split()),
    *(single(kind, x=abs(MAP)) for kind in ("Log", "Sqrt")),
    *(single(kind, floats(4, 1, 6) - 1) for kind in BINARY.split()),
    *(
        single(f"Reduce{kind}", ints(1, -1), keepdims=i % 2)
        for i, kind in enumerate(REDUCING.split())
    ),
    *(single("Pad", ints(0, 0, 1, 0, 0, 0, 2, 3), mode=m) for m in ("reflect", "edge", "wrap")),
    *(single("Resize", None, None, ints(8, 4), axes=[2, 3], **each) for each in RESIZES),
    single("Pad", ints(1, -1, 0, 2), np.float32(3), ints(1, 3)),
    single("Pad", ints(1, 2), None, ints(1), mode="reflect"),
    single("Pow", floats(6), x=abs(MAP)),
    single("ThresholdedRelu", alpha=0.3),
    single("Softmax", axis=2),
    single("Conv", floats(4, 2, 2, 3), floats(4), group=2, auto_pad="SAME_LOWER", strides=[1, 2]),
    single("ConvTranspose", floats(4, 3, 2, 3), group=2, strides=[2, 2], pads=[1, 0, 0, 2]),
    single("MaxPool", kernel_shape=[2, 2], dilations=[2, 1], pads=[1, 0, 0, 1]),
    single("AveragePool", kernel_shape=[3, 3], strides=[2, 2], auto_pad="SAME_UPPER"),
    single("MatMul", floats(4, 6, 2)),
    single("MatMul", floats(6)),
    single("Gemm", floats(6, 3), floats(1, 3), alpha=2.0, beta=0.5, x=MAP[:, 0, 0].copy()),
    single("BatchNormalization", *(floats(4) for _ in range(4))),
    single("InstanceNormalization", floats(4), floats(4), epsilon=0.1),
    single("LayerNormalization", floats(4, 6), floats(4, 6), axis=2),
    single("GroupNormalization", floats(4), floats(4), num_groups=2),
    single("LRN", size=3, alpha=0.9),
    single("Reshape", ints(0, 2, -1)),
    single("Transpose", perm=[0, 3, 1, 2]),
    single("Slice", ints(1, -1), ints(99, -99), ints(1, 3), ints(2, -2)),
    single("Slice", ints(-99), ints(-99), ints(3), ints(-1)),
    single("Gather", ints([0, -1], [2, 2]), axis=2),
    single("Gather", np.int64(1), axis=1),
    single("Unsqueeze", ints(2)),
    single("Squeeze", ints(1), x=MAP[:, :1].copy()),
    single("Expand", ints(1, 3, 1, 1), x=MAP[:, :1].copy()),
    single("Tile", ints(1, 2, 1, 3)),
    single("DepthToSpace", blocksize=2),
    single("DepthToSpace", blocksize=2, mode="CRD"),
    single("SpaceToDepth", blocksize=2),
    composed(
        "Where And Or Xor Not Cast", lambda x: np.where((x > 0) == (abs(x) <= 0.5), x, -2), logic
    ),
    composed(
        "Split Concat Constant", lambda x: x[..., [3, 4, 5, 0, 1, 2, 3, 4, 5]] + 1, swapped_halves
    ),
    composed("Pow", lambda x: (-2 - x) ** 2 / 2**x, lambda op, x: (-2 - x) ** 2 / 2**x),
    composed(
        "Sub", lambda x: x - x.mean(3, keepdims=True), lambda op, x: x - op.ReduceMean(x, [3])
    ),
    composed(
        "MatMul",
        lambda x: x @ x.swapaxes(2, 3),
        lambda op, x: x @ op.Transpose(x, perm=[0, 1, 3, 2]),
    ),
    composed(
        "Exp",
        lambda x, w, unused: x @ np.exp(w).T + x @ w.T,
        lambda op, x, w, unused: x @ op.Exp(w).T + x @ w.T,
        w=Weight((3, 6)),
        unused=Weight((2,)),
    ),
]


@pytest.fixture(scope="module")
def cases():
    return [make() for _, make in CASES]


def test_every_known_operator_is_tried_and_listed_in_the_guide():
    known = {*RULES, *DECOMPOSITIONS}
    tried = {kind for kinds, _ in CASES for kind in kinds.split()}
    assert known == tried | {"PowerSpectrum"}  # which test_spectra.py tries
    guide = (Path(__file__).parents[3] / "docs" / "writing-plugins.md").read_text(encoding="utf-8")
    assert known <= set(re.findall(r"\w+", guide.partition("\n## Export")[2]))


@pytest.mark.parametrize("run", [run_onnx, pytest.param(run_pytorch, marks=pytest.mark.peers)])
def test_each_operator_keeps_its_meaning(run, cases, tmp_path):
    for (kind, _), (network, x) in zip(CASES, cases, strict=True):
        assert_same(run(network, x, tmp_path), network, x, kind)


@pytest.mark.parametrize("opset", [13, 17, 18, 19])
def test_each_operator_keeps_its_meaning_in_an_older_opset(opset, cases, tmp_path):
    for (kind, _), (network, x) in zip(CASES, cases, strict=True):
        assert_same(run_onnx(network, x, tmp_path, opset), network, x, kind)


def test_an_operator_that_is_newer_than_the_opset_is_named(tmp_path):
    network, _ = single("Trilu")[1]()
    with pytest.raises(StudioError, match=r"Plugin cannot be written as ONNX of opset 13.*Trilu"):
        export(network, tmp_path / "net.onnx", opset=13)


def test_each_operator_keeps_its_meaning_in_c(cases, tmp_path):
    for (kind, _), found, case in zip(CASES, run_c(cases, tmp_path), cases, strict=True):
        assert_same(found, *case, kind)


def test_an_operator_that_only_onnx_has_stops_the_others_by_the_blocks_name(tmp_path):
    network, x = single("CumSum", np.int64(2))[1]()
    network = network.rename(1, "Running total")
    for suffix in (".c", ".py"):
        with pytest.raises(StudioError, match=r"Running total cannot .* CumSum"):
            export(network, tmp_path / f"net{suffix}")
    with pytest.raises(StudioError, match="Running total"):
        footprint(network)
    assert not list(tmp_path.iterdir())
    assert_same(run_onnx(network, x, tmp_path), network, x)


@pytest.mark.parametrize(
    ("words", "exported"),
    [
        ("no export method", lambda op, x: None),
        ("Invented", lambda op, x: op.Invented(x)),
        ("promises", lambda op, x: op.Flatten(x)),
        ("misuses Relu", lambda op, x: op.Relu(x, alpha=1)),
        ("batch", lambda op, x: x - op.ReduceMean(x)),
        ("not with NumPy", lambda op, x: np.asarray(x)),
        ("not with NumPy", lambda op, x: np.tanh(x)),
        ("ZeroDivisionError", lambda op, x: 1 / 0),
    ],
)
@pytest.mark.parametrize("suffix", [".onnx", ".py", ".c"])
def test_a_faulty_export_method_is_named_and_leaves_no_file(words, exported, suffix, tmp_path):
    network, _ = network_of(lambda x: x, exported)
    with pytest.raises(StudioError, match=f"Plugin cannot be written.*{words}"):
        export(network.insert(0, ReLU()), tmp_path / f"net{suffix}")
    assert not list(tmp_path.iterdir())
