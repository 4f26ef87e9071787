"""TFLite files: real ones, what is kept of their quantisation, and damaged ones."""

import numpy as np
import pytest

from cnnstudio import StudioError, load, save
from support.tflite_files import Model, quantised_classifier, window


@pytest.mark.parametrize("name", ["resnet8", "resnet8-int8", "kws-int8", "kws-hybrid"])
def test_real_files_give_their_recorded_outputs(name, shared):
    path = shared / "keras-tflite" / f"mlperf-{name}.tflite"
    recorded = np.load(f"{path}.npz")
    found = load(path)(recorded["x"])
    assert (found.argmax(1) == recorded["y"].argmax(1)).all()
    if name == "resnet8":
        np.testing.assert_allclose(found, recorded["y"], atol=1e-4)
    elif name.endswith("int8"):
        np.testing.assert_allclose(found, recorded["y"], atol=1.001 / 256)


def test_it_opens_as_ordinary_blocks_with_the_relu_that_a_range_stands_for(tmp_path):
    network = load(quantised_classifier().saved(tmp_path))
    kinds = [type(block.layer).__name__ for block in network.blocks]
    assert kinds == ["Conv", "Clip", "Conv", "Clip", "GlobalAveragePool", "Dense"]
    limits = [(block.layer.low, block.layer.high) for block in network.blocks[1:4:2]]
    np.testing.assert_allclose(limits, [(0, 255 * 0.01), (0, 255 * 0.008)], rtol=1e-6)
    assert network.input.shape == (3, 8, 8) and network.blocks[0].name == "first"


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_the_saved_scales_give_back_the_files_integers(dtype, tmp_path):
    model = quantised_classifier(dtype)
    save(load(model.saved(tmp_path)), tmp_path / "m.cnn")
    network = load(tmp_path / "m.cnn")
    ids, scales, zeros = zip(*network.int8.activations, strict=True)
    assert ids == (0, 2, 4, 5, 6) and zeros == (-128, -128, -128, -128, 3)
    assert scales == tuple(np.float32([1 / 255, 0.01, 0.008, 0.004, 0.004]).tolist())
    stored = [t["values"] for t in model.tensors if t["dtype"] == dtype and t["values"] is not None]
    orders = [(0, 3, 1, 2), (3, 0, 1, 2), (0, 1)]
    zeros = {block_id: each for block_id, _, each in network.int8.weight_zeros}
    for entry, integers, order in zip(network.int8.weights, stored, orders, strict=True):
        block_id, name, axis, scales = entry
        found = np.rint(network.block(block_id).weights[name].T / scales + zeros.get(block_id, 0)).T
        assert axis == 0
        assert (found + 128 * (dtype == "uint8") == integers.transpose(order)).all()
    assert network.rename(1, "other").is_int8
    assert not network.with_weights(1, bias=np.ones(4)).is_int8


@pytest.mark.parametrize(
    ("dtype", "grid", "black", "white"),
    [
        ("int8", (1, -128), 0, 255),
        ("int8", (0.95 / 255, -128), 0, 1),
        ("int8", (2 / 255, -1), -1, 1),
        ("uint8", (1 / 128, 0), -1, 127 / 128),
    ],
)
def test_a_quantised_input_sets_the_range_of_pixels(dtype, grid, black, white, tmp_path):
    spec = load(quantised_classifier(dtype, grid).saved(tmp_path)).input
    assert (spec.black, spec.white) == (black, white)


def test_mediapipes_transposed_convolution_stamps_its_kernel(tmp_path):
    model, kernel = Model((1, 5, 6, 1)), np.array([[1.0, 2], [3, 4], [5, 6]])
    inputs = [model.x, kernel.reshape(1, 3, 2, 1), [0.5]]
    options = np.array([1, 2, 3], "<i4").view(np.uint8)
    model.op("Convolution2DTransposeBias", inputs, shape=(1, 15, 12, 1), Custom=options)
    x = np.arange(30.0).reshape(5, 6)
    found = load(model.saved(tmp_path))(x)
    np.testing.assert_allclose(found.squeeze(), np.kron(x, kernel) + 0.5, rtol=1e-6)


def test_sparse_weights_are_made_dense(tmp_path):
    model = Model((1, 4))
    stored = model.constant([1.0, 2, 3, 4, 5, 6])
    model.tensors[stored] |= {"shape": (3, 4), "block_rows": ([0, 1, 1, 3], [1, 0, 1])}
    matrix = model.op("DENSIFY", [stored], shape=(3, 4))
    model.op("FULLY_CONNECTED", [model.x, matrix, -1], "FullyConnected", (1, 3))
    [dense] = load(model.saved(tmp_path)).blocks
    assert dense.weights["matrix"].tolist() == [[0, 0, 1, 2], [0, 0, 0, 0], [3, 4, 5, 6]]


def test_an_open_size_stays_open(tmp_path):
    model = Model((1, 1, 1, 3), signature=(-1, -1, -1, 3))
    y = model.op(
        "CONV_2D", [model.x, np.ones((2, 3, 3, 3)), -1], "Conv2D", (1, 1, 1, 2), **window()
    )
    model.op("MEAN", [y, [1, 2]], "Reducer", (1, 2))
    network = load(model.saved(tmp_path))
    assert network.input.fit == "own"
    np.testing.assert_allclose(network(np.ones(network.input.shape)), [[27, 27]], rtol=1e-5)


@pytest.mark.parametrize("op", ["ARG_MAX", "TFLite_Detection_PostProcess"])
def test_an_operator_without_a_block_is_named_and_the_part_before_it_opens(op, tmp_path):
    model = Model((1, 4))
    model.op(op, [model.op("TANH", [model.x])], name="model/last/Op")
    with pytest.raises(StudioError, match=f"'last'.*{op}.*part before it opens, as 1 block"):
        load(model.saved(tmp_path))


def test_weights_past_the_limit_are_refused_by_their_stated_size(tmp_path):
    model = quantised_classifier()
    model.tensors[1]["shape"] = (40_000, 3, 3, 40_000)
    with pytest.raises(StudioError, match="past the limit"):
        load(model.saved(tmp_path))


def test_a_damaged_file_opens_or_gets_one_message(tmp_path):
    data, path = quantised_classifier().to_bytes(), tmp_path / "damaged.tflite"
    for length in range(0, len(data) - 16, 37):
        path.write_bytes(data[:length])
        with pytest.raises(StudioError, match=r"cut short|not a TFLite"):
            load(path)
    rng, refused = np.random.default_rng(0), 0
    for _ in range(300):
        flipped = bytearray(data)
        flipped[rng.integers(len(data))] ^= 1 << rng.integers(8)
        path.write_bytes(flipped)
        try:
            load(path)
        except StudioError as error:
            refused += 1
            assert "failed:" not in str(error) and "\n" not in str(error)
    assert refused > 30
