"""The forms that Keras 2 wrote, and files that must be refused."""

import base64
import marshal

import h5py
import numpy as np
import pytest

from cnnstudio import StudioError, Unclear, load
from support.keras_files import functional, layer, two_heads, with_lambda, write_h5, write_zip

RANDOM = np.random.default_rng(0)
X, A, B = (RANDOM.normal(size=shape).astype("f4") for shape in [(3, 4), (4, 4), (4, 4)])
DENSE = functional([4], layer("Dense", "a", "image", use_bias=False))


@pytest.mark.parametrize(
    "name", ["digits.keras", "mini-xception.hdf5", "mlperf-resnet8.h5", "mlperf-wakeword.h5"]
)
def test_real_files_give_their_recorded_outputs(shared, name):
    recorded = np.load(shared / "keras-tflite" / f"{name}.npz")
    network = load(shared / "keras-tflite" / name)
    np.testing.assert_allclose(network(recorded["x"]), recorded["y"], atol=1e-4, rtol=0)
    assert any(block.group for block in network.blocks)


def test_a_sequential_of_keras_2_0_has_its_own_hard_sigmoid(tmp_path):
    first = layer("Dense", "a", batch_input_shape=[None, 4], activation="hard_sigmoid")
    model = {"class_name": "Sequential", "config": [first]}
    weights = {"a": {"a/kernel:0": A, "a/bias:0": B[0]}}
    network = load(write_h5(tmp_path / "old.keras", model, weights, "2.0.8"))
    np.testing.assert_allclose(network(X), np.clip((X @ A + B[0]) / 5 + 0.5, 0, 1), atol=1e-6)
    assert [block.name for block in network.blocks] == ["a", "a_hard_sigmoid"]


@pytest.mark.parametrize("scopes", [("b", "a"), ("b_1", "a_1"), ("outer/b", "outer/a"), "yz"])
def test_an_inner_model_lists_its_frozen_weights_last(scopes, tmp_path):
    frozen = layer("Dense", "a", "start", use_bias=False, trainable=False)
    last = layer("Dense", "b", "a", use_bias=False)
    inner = functional([4], frozen, last, name="inner", first="start")
    model = functional([4], inner | {"inbound_nodes": [[["image", 0, 0, {}]]]})
    model["config"]["output_layers"] = [["inner", 1, 0]]
    weights = {"inner": {f"{scopes[0]}/kernel:0": B, f"{scopes[1]}/kernel:0": A}}
    network = load(write_h5(tmp_path / "model.h5", model, weights))
    np.testing.assert_allclose(network(X), X @ A @ B, atol=1e-5)


@pytest.mark.parametrize(
    "names",
    [
        ("layers/dense", "layers/dense_1"),
        ("layers\\dense", "layers\\dense_1"),
        ("_layer_checkpoint_dependencies/dense", "_layer_checkpoint_dependencies/dense_2"),
    ],
)
def test_the_zip_files_of_keras_2_open(names, tmp_path):
    dense = (layer("Dense", *pair, use_bias=False) for pair in [("a", "image"), ("b", "a")])
    arrays = {f"{names[0]}/vars/0": A, f"{names[1]}/vars/0": B}
    network = load(write_zip(tmp_path / "model.keras", functional([4], *dense), arrays))
    np.testing.assert_allclose(network(X), X @ A @ B, atol=1e-5)


IMAGE = ["image", 0, 0]
EVERY = {"start": None, "stop": None, "step": None}


@pytest.mark.parametrize(
    ("function", "node", "wanted"),
    [
        ("__operators__.add", [*IMAGE, {"y": 3.0, "name": None}], X + 3),
        ("math.truediv", [*IMAGE, {"y": [1.0, 2.0, 3.0, 4.0]}], X / [1, 2, 3, 4]),
        ("math.multiply", [*IMAGE, {"y": IMAGE}], X * X),
        ("math.subtract", ["_CONSTANT_VALUE", -1, 1.0, {"y": IMAGE}], 1 - X),
        ("nn.relu6", [*IMAGE, {}], X.clip(0, 6)),
        ("math.reduce_mean", [*IMAGE, {"axis": 1, "keepdims": True}], X.mean(1, keepdims=True)),
        ("concat", [[*IMAGE, {"axis": 1}], [*IMAGE, {"axis": 1}]], np.hstack([X, X])),
        ("__operators__.getitem", [*IMAGE, {"slice_spec": [EVERY, EVERY | {"stop": 2}]}], X[:, :2]),
    ],
)
def test_tensorflow_s_functions_between_layers_are_followed(function, node, wanted, tmp_path):
    step = layer("TFOpLambda", "step", function=function) | {"inbound_nodes": [node]}
    network = load(write_h5(tmp_path / "model.h5", functional([4], step)))
    np.testing.assert_allclose(network(X), wanted, atol=1e-6)


def test_the_operations_of_tensorflow_2_0_have_their_constants(tmp_path):
    step = layer("TensorFlowOpLayer", "step", "image", node_def={"op": "Sub"}, constants={"0": 2})
    network = load(write_h5(tmp_path / "model.h5", functional([4], step)))
    np.testing.assert_allclose(network(X), 2 - X, atol=1e-6)


def test_a_rescaling_after_a_resizing_still_asks_for_pixels_up_to_255(tmp_path):
    resizing = layer("Resizing", "small", "image", height=4, width=4)
    model = functional([8, 8, 3], resizing, layer("Rescaling", "unit", "small", scale=1 / 255))
    assert load(write_h5(tmp_path / "model.h5", model)).input.white == 255


def test_an_output_is_chosen_by_its_layer_s_name(tmp_path):
    with pytest.raises(Unclear, match=r"2 outputs.*up_to='tanh' or up_to='sigmoid'"):
        load(path := two_heads(tmp_path / "model.h5"))
    np.testing.assert_allclose(load(path, up_to="tanh")(X), np.tanh(X.clip(0)), atol=1e-6)


def test_a_lambda_is_named_and_never_run(tmp_path):
    code = compile(f"open({str(tmp_path / 'ran')!r}, 'w')", "lambda", "exec")
    path = with_lambda(tmp_path / "model.h5", base64.b64encode(marshal.dumps(code)).decode())
    with pytest.raises(Unclear, match=r"'mine'.*Lambda layer is Python code.*up_to='stem'"):
        load(path)
    np.testing.assert_array_equal(load(path, up_to="stem")(X), X.clip(0))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "words"), [("layer_names", "only weights.*load_weights"), ("x", "no Keras model")]
)
def test_a_file_without_layers_is_named(name, words, tmp_path):
    with h5py.File(path := tmp_path / "model.h5", "w") as file:
        file.attrs[name] = ["a"]
    with pytest.raises(StudioError, match=words):
        load(path)


@pytest.mark.parametrize("way", ["link", "storage", "virtual"])
def test_no_other_file_is_read(way, tmp_path):
    with h5py.File(other := str(tmp_path / "other.h5"), "w") as file:
        file["kernel"] = A
    with h5py.File(write_h5(path := tmp_path / "m.h5", DENSE, {"a": {"k": A}}), "a") as file:
        del (group := file["model_weights/a"])["k"]
        if way == "link":
            group["k"] = h5py.ExternalLink(other, "kernel")
        elif way == "storage":
            group.create_dataset("k", A.shape, "f4", external=[(other, 0, A.nbytes)])
        else:
            layout = h5py.VirtualLayout(A.shape, "f4")
            layout[:] = h5py.VirtualSource(other, "kernel", A.shape)
            group.create_virtual_dataset("k", layout)
    with pytest.raises(StudioError, match="points to another file"):
        load(path)


def test_weights_past_the_limit_are_refused_unread(tmp_path):
    with h5py.File(write_h5(path := tmp_path / "m.h5", DENSE, {"a": {"k": A}}), "a") as file:
        del file["model_weights/a/k"]
        file.create_dataset("model_weights/a/k", (10**6, 10**6), "f4", chunks=(8, 8))
    with pytest.raises(StudioError, match="1,000,000,000,000 weights, past the limit"):
        load(path)


def test_a_zip_member_is_not_unpacked_past_the_limit(tmp_path):
    path = write_zip(tmp_path / "m.keras", DENSE, {"vars/0": np.zeros(14_000_000, "f4")})
    with pytest.raises(StudioError, match=r"unpacks to 56,0.* past the limit"):
        load(path)


@pytest.mark.parametrize("suffix", [".h5", ".keras"])
def test_a_file_that_is_cut_short_gets_one_message(suffix, tmp_path):
    path = tmp_path / f"model{suffix}"
    if suffix == ".h5":
        whole = write_h5(path, DENSE, {"a": {"k": A}}).read_bytes()
    else:
        whole = write_zip(path, DENSE, {"layers/dense/vars/0": A}).read_bytes()
    for size in range(0, len(whole), len(whole) // 20):
        path.write_bytes(whole[:size])
        with pytest.raises(StudioError, match="damaged or cut short"):
            load(path)


def test_a_heap_on_which_hdf5_would_hang_is_refused(tmp_path):
    data = bytearray(write_h5(path := tmp_path / "m.h5", DENSE, {"a": {"k": A}}).read_bytes())
    first = data.index(b"GCOL") + 16
    data[first : first + 16] = bytes(16)
    path.write_bytes(data)
    with pytest.raises(StudioError, match="damaged"):
        load(path)
