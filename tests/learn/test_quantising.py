"""Quantising on data: what is calibrated on, what is measured, and what uses the floats."""

import json
from dataclasses import replace

import numpy as np
import pytest

from cnnstudio import Network, StudioError, export, load, quantize, read_dataset, save, train
from cnnstudio.cli import main
from cnnstudio.core.seen import Seen
from cnnstudio.insight.close_up import close_up
from cnnstudio.insight.field import field_of
from cnnstudio.learn.attribution import grad_cam, occlusion, saliency
from cnnstudio.learn.one_sample import backpropagate
from cnnstudio_layers import Conv, Dense, ReLU, Sigmoid

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def spikes():
    return quantize(load("spikes"), "spikes").network


@pytest.mark.parametrize("name", ["tiny-digits", "lenet", "classic", "tiny-resnet"])
def test_the_digit_examples_lose_at_most_half_a_point(name):
    found = quantize(load(name), "digits")
    assert (found.samples, found.measured_on, found.caveat) == (500, "held-back samples", "")
    assert found.network.is_int8 and found.float_accuracy > 0.95
    assert found.int8_accuracy >= found.float_accuracy - 0.005


def test_held_back_samples_set_no_scale_and_are_all_that_is_measured():
    x = RNG.uniform(-1, 1, (60, 4)).astype(np.float32)
    x[40:] *= 5
    y = (x[:, 0] > 0).astype(int)
    network = train(Network((4,), [Dense(units=2)]), (x[:40], y[:40]), validation=0).network
    found = quantize(network, (x, y))
    assert found.network.int8_plan.grids[0].scale == pytest.approx(np.ptp(x[:40]) / 255)
    exact, rounded = network(x[40:]), found.network(x[40:])
    assert found.samples == 20 and found.network.as_float() == network
    assert found.float_accuracy == np.mean(exact.argmax(1) == y[40:])
    assert found.int8_accuracy == np.mean(rounded.argmax(1) == y[40:])
    error = np.linalg.norm(rounded - exact) / np.linalg.norm(exact)
    assert found.errors["Dense"] == pytest.approx(error, rel=1e-4)
    assert "no test" in quantize(network, (x[:40], y[:40])).about
    assert quantize(network, (x[:40], y[:40]), test=(x[50:], y[50:])).samples == 10


def test_of_unknown_data_one_part_is_calibrated_on_and_the_rest_measured():
    data, network = read_dataset("spikes"), replace(load("spikes"), trained_on=Seen())
    found = quantize(network, data)
    assert len(data) / 2 <= found.samples < len(data) and "does not say" in found.caveat
    assert quantize(network, data).network == found.network
    assert "calibrated on too" in quantize(network, data, test="spikes").caveat


def test_numbers_and_masks_get_their_own_figures():
    x = RNG.normal(size=(40, 1, 6, 6)).astype(np.float32)
    network = Network((1, 6, 6), [Conv(filters=1, kernel=1), Sigmoid()])
    network = network.with_weights("Conv", kernel=np.ones((1, 1, 1, 1)), bias=[0])
    masks = quantize(network, (x, (x > 0).astype(np.uint8)))
    assert masks.headline[:2] == ("Mean IoU", "100.00%") and masks.int8_metrics.mean_iou > 0.97
    dense = Network((36,), [Dense(units=2), ReLU(), Dense(units=1)], predicts="numbers")
    flat = x.reshape(40, 36)
    numbers = quantize(dense, (flat, dense(flat)))
    assert numbers.float_accuracy is None and numbers.headline[0] == "Squared error"
    assert numbers.float_metrics.loss < 1e-10 < numbers.int8_metrics.loss < dense(flat).var()


def test_inputs_without_labels_are_enough(tmp_path):
    np.save(tmp_path / "some.npy", x := RNG.random((30, 1, 16), np.float32))
    found = quantize(load("spikes"), x)
    assert found.int8_accuracy is None and found.agreement > 0.8 and "no labels" in found.about
    assert quantize(load("spikes"), tmp_path / "some.npy").network == found.network
    with pytest.raises(StudioError, match="no file"):
        quantize(load("spikes"), tmp_path / "none")


def test_the_commands_use_int8_and_say_so(spikes, tmp_path, capsys):
    def printed(*arguments):
        assert main([*map(str, arguments)]) == 0
        return capsys.readouterr()

    model = tmp_path / "q.cnn"
    found = json.loads(printed("quantize", "spikes", "spikes", "-o", model, "--json").out)
    assert load(model) == spikes and found["float_blocks"] == ["Softmax"]
    assert found["int8_accuracy"] == pytest.approx(found["float_accuracy"], abs=0.02)
    assert "Int8" in printed("quantize", model, "-o", model).out and load(model) == spikes
    np.save(tmp_path / "x.npy", x := RNG.random((5, 1, 16), np.float32))
    for flags, network in (((), spikes), (("--float",), spikes.as_float())):
        out, err = printed("run", model, tmp_path / "x.npy", "--json", *flags)
        np.testing.assert_array_equal(np.float32(json.loads(out)["outputs"]), network(x))
        assert ("int8, except for Softmax" in err) == json.loads(out)["int8"] == network.is_int8
    assert json.loads(printed("summary", model, "--json").out)["float_blocks"] == ["Softmax"]
    assert "computes in int8" in printed("convert", model, tmp_path / "q.onnx").out
    assert "float weights" in printed("convert", model, tmp_path / "q.py").out


@pytest.mark.parametrize("suffix", [".c", ".onnx", ".zip"])
def test_a_stale_network_leaves_as_floats_only_on_request(suffix, spikes, tmp_path, capsys):
    stale = spikes.with_weights("Conv", bias=spikes.block("Conv").weights["bias"] + 1)
    save(stale, model := tmp_path / "stale.cnn")
    with pytest.raises(StudioError, match="stale"):
        export(stale, out := tmp_path / f"net{suffix}")
    assert main(["convert", str(model), str(out)]) == 2 and not out.exists()
    assert "--float" in capsys.readouterr().err
    assert main(["summary", str(model)]) == 0 and "stale" in capsys.readouterr().out
    assert main(["convert", str(model), str(out), "--float"]) == 0
    assert out.read_bytes() == export(stale.as_float(), out)[0].read_bytes()


def test_training_uses_the_floats_and_leaves_the_calibration_stale(spikes):
    a, b = (train(each, "spikes", epochs=1) for each in (spikes, spikes.as_float()))
    assert a.network.as_float() == b.network and a.validation == b.validation
    assert a.network.int8 and not a.network.is_int8


def test_explanations_are_those_of_the_floats(spikes):
    x = RNG.random((1, 16), np.float32)
    rounded, exact = spikes.trace(x), load("spikes").trace(x)
    assert not np.array_equal(rounded.output, exact.output)
    for method in (saliency, grad_cam, occlusion):
        np.testing.assert_array_equal(method(rounded, 1), method(exact, 1))
    assert backpropagate(rounded, 1).loss == backpropagate(exact, 1).loss
    dense = spikes.id_of("Dense")
    found = close_up(rounded, dense, (1,))
    assert (found.kind, found.value) == ("dense", exact["Dense"][0, 1])
    fields = (field_of(each.network, 1, (0, 3))[0] for each in (rounded, exact))
    np.testing.assert_array_equal(*fields)
