import numpy as np
import pytest

from cnnstudio import InputSpec, Network, load
from cnnstudio.formats.onnx_out import to_onnx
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
