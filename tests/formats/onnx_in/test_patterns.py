"""What exporters write, each against onnxruntime, and the blocks that it should read as."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest

from cnnstudio import StudioError, load, save
from cnnstudio.cli import main
from support.onnx_files import kinds, model_of, opened, saved, session_of

REAL = sorted((Path(__file__).parents[4] / "shared" / "data" / "onnx").glob("*.onnx"))
FIRST, LAST = "Transpose<perm=[0,3,1,2]>", "Transpose<perm=[0,2,3,1]>"

KERAS = model_of(
    "N,7,6,3",
    f"""a = Div(x, top)  b = {FIRST}(a)  c = Conv<auto_pad="SAME_UPPER", strides=[2,2]>(b, k)
    d = {LAST}(c)  e = Mul(d, gain)  f = Add(e, offset)  g = Relu(f)  h = {FIRST}(g)
    i = MaxPool<kernel_shape=[2,1]>(h)  j = {LAST}(i)  l = Reshape(j, flat)  m = Dropout(l)
    n = MatMul(m, w)  o = Add(n, bias)  y = Softmax(o)""",
    opset=9,
    **{"top": 255.0, "k": (4, 3, 3, 3), "gain": (4,), "offset": (4,), "flat": [-1, 36]},
    **{"w": (36, 5), "bias": (5,)},
)
PATTERNS = {
    "channels last": (KERAS, "Conv Scale ReLU MaxPool Flatten Dropout Dense Softmax"),
    "a 1D layer run in 2D": (
        model_of(
            "N,20,6",
            f"""a = Unsqueeze(x, one)  b = {FIRST}(a)  c = Conv(b, k)  d = {LAST}(c)
            e = Squeeze(d, one)  f = Add(e, bias)  y = ReduceMean<axes=[1], keepdims=0>(f)""",
            **{"one": [1], "k": (4, 6, 1, 3), "bias": (4,)},
        ),
        "Conv GlobalAveragePool",
    ),
    "MATLAB": (
        model_of(
            "1,1,6,6",
            """a = Sub(x, average)  b = Conv(a, k)  [fc_1] c = Conv(b, w, bias)
            d = Softmax(c)  y = Flatten(d)""",
            opset=8,
            **{"average": (1, 1, 6, 6), "k": (2, 1, 3, 3), "w": (5, 2, 4, 4), "bias": (5,)},
        ),
        "Scale Conv Flatten Dense Softmax",
    ),
    "a flat input": (
        model_of("4,36", "a = Reshape(x, s)  y = Conv(a, k)", s=[4, 1, 6, 6], k=(2, 1, 3, 3)),
        "Conv",
    ),
    "an open batch that is written in as 1": (
        model_of(
            "N,2,3", "a = Reshape(x, s)  b = Squeeze(a)  y = MatMul(b, w)", s=[1, 6], w=(6, 2)
        ),
        "Flatten Dense",
    ),
    "axes of equal sizes": (
        model_of("N,3,3,3", f"a = {FIRST}(x)  y = Conv(a, k)", k=(2, 3, 2, 2)),
        "Transpose Conv",
    ),
    "a gate, channels last": (
        model_of(
            "N,5,6,3",
            """a = ReduceMean<axes=[1,2], keepdims=0>(x)  b = MatMul(a, w)  c = Sigmoid(b)
            d = Reshape(c, s)  e = Mul(d, x)  y = ReduceMax<axes=[1,2]>(e)""",
            **{"w": (3, 3), "s": [-1, 1, 1, 3]},
        ),
        "GlobalAveragePool Dense Sigmoid Multiply GlobalMaxPool",
    ),
    "Keras's PReLU": (
        model_of(
            "N,6,5", "a = Relu(x) b = Neg(x) c = Relu(b) d = Mul(s, c) y = Add(a, d)", s=(6, 1)
        ),
        "PReLU",
    ),
    "a convolution that is also read without its bias": (
        model_of("N,2,5", "a = Conv(x, k) b = Add(a, s) y = Mul(a, b)", k=(3, 2, 2), s=(3, 1)),
        "Conv Scale Multiply",
    ),
    "swapped colours": (
        model_of("N,3,5,5", "y = Gather<axis=1>(x, order)", order=[2, 1, 0]),
        "Slice Slice Slice Concat",
    ),
    "bytes": (model_of("N,1,5,5", "a = Cast<to=1>(x) y = Tanh(a)", kind="uint8"), "Tanh"),
    "doubles": (model_of("N,4", "y = MatMul(x, w)", kind="double", w=(4, 2)), "Dense"),
}
NUMBERS = {"one": 1.0, "three": 3.0, "six": 6.0, "zero": 0.0, "half": 0.5, "root": 2**0.5}
SPELLINGS = {
    "a = Sigmoid(x) y = Mul(a, x)": "SiLU",
    "a = Add(x, three) b = Clip(a, zero, six) c = Mul(x, b) y = Div(c, six)": "HardSwish",
    "a = Add(x, three) b = Min(a, six) c = Max(b, zero) y = Div(c, six)": "HardSigmoid",
    "a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, half) y = Mul(d, c)": "GELU",
    "a = Exp(x) b = Add(a, one) c = Log(b) d = Tanh(c) y = Mul(x, d)": "Mish",
    "a = Mul(x, half) y = Max(a, x)": "LeakyReLU",
    "a = Relu(x) y = Min(a, six)": "Clip",
    "a = Softmax(x) y = Log(a)": "LogSoftmax",
    "a = Relu(x) b = Add(a, tiny) y = Log(b)": "ReLU Scale Function",
    "a = Mul(x, nearly) b = Sigmoid(a) y = Mul(x, b)": "Scale Sigmoid Multiply",
}


@pytest.mark.parametrize("name", PATTERNS)
def test_a_pattern_reads_as_its_author_wrote_it(name, tmp_path):
    model, expected = PATTERNS[name]
    shape = (1, 2, 3) if "written in" in name else None
    assert kinds(opened(saved(model, tmp_path), shape)) == expected


@pytest.mark.parametrize("body", SPELLINGS)
def test_an_activation_is_known_by_its_curve_and_a_near_miss_is_not(body, tmp_path):
    model = model_of("N,40", body, tiny=1e-8, nearly=1.001, **NUMBERS)
    assert kinds(opened(saved(model, tmp_path))) == SPELLINGS[body]


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.stem)
def test_published_networks_match_and_can_be_saved(path, tmp_path):
    network = opened(path, tolerance=1e-2 if "fp16" in path.name else 1e-4)
    assert not {"Reshape", "Transpose"} & set(kinds(network).split())
    save(network, tmp_path / "saved.cnn")
    assert load(tmp_path / "saved.cnn") == network


def assert_run_matches_onnxruntime(path, x, capsys):
    np.save(path.with_name("x.npy"), x)
    main(["run", str(path), str(path.with_name("x.npy")), "--json"])
    outputs = json.loads(capsys.readouterr().out)["outputs"]
    np.testing.assert_allclose(outputs, session_of(path).run(None, {"x": x})[0], atol=1e-5)


def test_the_command_line_takes_the_arrays_that_the_file_takes(tmp_path, capsys):
    path = saved(KERAS, tmp_path, "Model.ONNX")
    x = np.random.default_rng(0).uniform(0, 255, (4, 7, 6, 3)).astype(np.float32)
    assert_run_matches_onnxruntime(path, x, capsys)
    spec = load(path).input
    assert (spec.shape, spec.deviation, spec.white) == ((3, 7, 6), 255, 255)


@pytest.mark.parametrize(
    "text", ['["a", "b"]', "{1: 'b', 0: 'a'}", '{"0": "a", "1": "b"}', "a, b", "a\nb\n"]
)
def test_class_names_come_from_the_metadata(text, tmp_path):
    model = model_of("N,4", "y = MatMul(x, w)", w=(4, 2))
    onnx.helper.set_model_props(model, {"Labels": text})
    assert load(saved(model, tmp_path)).classes == ("a", "b")


def test_an_open_size_is_chosen_and_reported(tmp_path, caplog):
    free = model_of("N,3,H,W", "a = Conv(x, k) y = GlobalMaxPool(a)", k=(2, 3, 3, 3))
    spec = opened(saved(free, tmp_path), (2, 3, 224, 224)).input
    assert spec.fit == "own" and "3×224×224" in caplog.text
    bound = model_of(
        "N,1,L", "a = Conv(x, k) b = Flatten(a) y = MatMul(b, w)", k=(2, 1, 3), w=(370, 2)
    )
    assert opened(saved(bound, tmp_path), (2, 1, 187)).input.fit != "own"


def test_weights_in_a_side_file_are_read_only_from_the_model_s_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    model, path = model_of("N,4", "y = MatMul(x, w)", w=(4, 2)), folder / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="w.data", size_threshold=0)
    opened(path)
    (folder / "w.data").rename(tmp_path / "w.data")
    with pytest.raises(StudioError, match=r"weights are in w\.data"):
        load(path)
    model.graph.initializer[0].external_data[0].value = "../w.data"
    with pytest.raises(StudioError, match="cannot be read"):
        load(saved(model, folder))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[wave] a = Sin(x) b = Relu(a) y = Add(b, x)", r"'wave' \(Sin\)"),
        ("[memory] y = LSTM<hidden_size=1>(x, w, w)", r"'memory' \(LSTM\)"),
        ("a = QuantizeLinear(x, one) [q] y = Cast<to=1>(a)", "'q'.*quantised"),
        ("[mine] y = acme.Relu(x)", r"'mine' \(acme.Relu\)"),
        ("[whole] a = Cast<to=7>(x) y = Cast<to=1>(a)", r"'whole' \(Cast\)"),
        ("[across] y = Softmax<axis=0>(x)", "'across'.*batch"),
        ("[typo] y = LeakyRelu<alpah=0.5>(x)", "'typo'.*alpah"),
        ("[pool] a, at = MaxPool<kernel_shape=[2]>(x) y = Cast<to=1>(at)", "'pool'.*'at'"),
        ("a = ConstantOfShape(vast) y = Add(x, a)", "past the limit"),
        ("y = Tile(x, vast)", "past the limit"),
        ("y = Resize(x, , , wide)", "Resize"),
        ("y = Add(x, nothing)", "damaged"),
        ("a = Relu(y) y = Add(x, a)", "circle"),
    ],
)
def test_what_cannot_be_represented_is_refused_by_name(body, words, tmp_path):
    constants = {"one": 1.0, "w": (1, 4, 4), "vast": [1, 10**6, 10**6], "wide": [2, 3, 10**12]}
    with pytest.raises(StudioError, match=words):
        load(saved(model_of("N,3,4", body, **constants), tmp_path))


def test_headers_that_claim_terabytes_allocate_nothing(tmp_path):
    heavy = model_of("N,4", "y = MatMul(x, w)", w=(4, 2))
    heavy.graph.initializer[0].dims[1] = 10**12
    load(saved(model_of("N,4", "y = Relu(x)"), tmp_path))
    tracemalloc.start()
    for model in (heavy, model_of("N,3,1000000,1000000", "y = Relu(x)")):
        with pytest.raises(StudioError, match="past the limit"):
            load(saved(model, tmp_path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000


@pytest.mark.parametrize(
    ("size", "first", "shape"),
    [
        ("N,36", "Reshape(x, s)", (3, 36)),
        ("N,1,H,W", "Identity(x)", (2, 1, 9, 7)),
        ("N,H,W,1", f"{FIRST}(x)", (2, 9, 7, 1)),
    ],
)
def test_arrays_may_be_flat_or_of_any_size_if_the_file_says_so(
    size, first, shape, tmp_path, capsys
):
    body = f"a = {first}  b = Conv(a, k)  c = GlobalAveragePool(b)  y = Flatten(c)"
    path = saved(model_of(size, body, s=[-1, 1, 6, 6], k=(2, 1, 3, 3)), tmp_path)
    x = np.random.default_rng(0).random(shape, np.float32)
    assert_run_matches_onnxruntime(path, x, capsys)
