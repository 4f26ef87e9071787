import json
from pathlib import Path

import numpy as np
import onnx
import pytest

from cnnstudio import InputSpec, Network, load
from cnnstudio.formats.onnx_out import own_network, to_onnx
from cnnstudio.registry.catalogue import catalogue
from cnnstudio_layers import Conv, Dense, Flatten
from support.networks import random_batch, random_network
from support.onnx_files import kinds, ours, saved


@pytest.mark.parametrize("seed", range(60))
def test_our_own_files_open_with_or_without_their_description(seed, tmp_path):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    model, batch = to_onnx(network), random_batch(rng, network)
    assert load(saved(model, tmp_path)) == network
    if {"Resize", "MirrorPad"} & set(kinds(network).split()):
        return  # these are written as tables of positions, which only the description explains
    del model.metadata_props[:]
    rebuilt, expected = load(saved(model, tmp_path)), network(batch)
    y = ours(rebuilt, batch).reshape(expected.shape)
    assert abs(y - expected).max() <= 1e-4 * abs(expected).max() + 1e-6


def test_the_preparation_survives_a_tool_that_rewrites_the_graph(tmp_path):
    spec = InputSpec(shape=(1, 6, 6), invert="auto", centre=True, white=2, mean=0.5, deviation=4)
    network = Network(spec, [Conv(), Flatten(), Dense(units=2)], classes=["no", "yes"])
    model = to_onnx(network)
    model.graph.node[-1].output[0] = model.graph.output[0].name = "scores"
    rebuilt = load(saved(model, tmp_path))
    assert (rebuilt.input, rebuilt.classes) == (spec, ("no", "yes"))
    assert kinds(rebuilt) == "Conv Flatten Dense"


@pytest.mark.parametrize("task", ["classes", "numbers", "maps", None])
def test_the_task_survives_a_tool_that_rewrites_the_graph(task, tmp_path):
    layers = [Conv()] if task == "maps" else [Flatten(), Dense(units=2)]
    model = to_onnx(Network((1, 6, 6), layers, predicts=task))
    written = [json.loads(entry.value) for entry in model.metadata_props if entry.key == "task"]
    assert written == ([task] if task else [])
    model.graph.node[-1].output[0] = model.graph.output[0].name = "scores"
    assert own_network(model, catalogue().layers) is None
    assert load(saved(model, tmp_path)).predicts == task


@pytest.mark.parametrize("text", ["classify", '"detect"', "[]", ""])
def test_another_tool_s_task_is_passed_over(text, tmp_path):
    model = to_onnx(Network((4,), [Dense()]))
    onnx.helper.set_model_props(model, {"task": text})
    assert load(saved(model, tmp_path)).predicts is None


def test_a_file_that_the_first_release_wrote_opens_as_the_network_that_it_was():
    """It is that release's export of version-1.cnn. Never write it again."""
    fixtures = Path(__file__).parents[1] / "fixtures"
    model = onnx.load(fixtures / "release-0.1.0.onnx")
    assert own_network(model, catalogue().layers) == load(fixtures / "version-1.cnn")
