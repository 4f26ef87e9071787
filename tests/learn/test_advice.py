import json

import numpy as np
import pytest

from cnnstudio import Layer, Network, Weight, load, read_dataset, save
from cnnstudio.cli import main
from cnnstudio.formats.models import EXAMPLES
from cnnstudio.insight.kernels import reinitialised
from cnnstudio.learn.advice import advice_for
from cnnstudio_layers import Conv, Dense, Dropout, Flatten, Multiply, ReLU, Softmax, Tanh


def trained(network):
    """With weights that are not those it began with."""
    for block in network.blocks:
        network = network.with_weights(block.id, **{n: w * 1.01 for n, w in block.weights.items()})
    return network


class Squash(Layer, id="test.squash"):
    def forward(self, x):
        powers = np.exp(x - x.max(1, keepdims=True))
        return powers / powers.sum(1, keepdims=True)


class BentDense(Layer, id="test.bent_dense", piecewise_linear=True):
    def output_shape(self, shape):
        return (5,)

    def weights(self, shape):
        return {"w": Weight((5, shape[0]))}

    def forward(self, x, w):
        return np.abs(x @ w.T)


WRONG = {
    "another softmax": ([Dense(), Softmax(), Softmax()], "Softmax"),
    "by another softmax": ([Dense(), Squash(), Softmax()], "Squash"),
    "before the end": ([Dense(), Softmax(), Dense(units=3)], "Softmax"),
    "comes before": ([Dense(), Softmax(), Dense(units=3), Softmax()], "Softmax"),
    "always answers 1": ([Dense(units=1), Softmax()], "Softmax"),
    "no activation": ([Dense(), Dropout(), Dense(units=3)], "Dense 2"),
}


@pytest.mark.parametrize("words", WRONG)
def test_a_wrong_chain_gets_one_sentence_and_a_fix_that_ends_it(words):
    layers, name = WRONG[words]
    network = trained(Network((6,), layers))
    [advice] = advice_for(network)
    assert words in advice.text and network.name_of(advice.block) == name
    assert words not in " ".join(each.text for each in advice_for(advice.fix(network)))


def test_sound_chains_get_none():
    gate = Network((6,), [Dense(units=6), Softmax(), Multiply(), Dense()]).wire("Multiply", 2, 0)
    mlp = Network((1, 28, 28), [Flatten(), Dense(units=300), Tanh(), Dense()])
    for network in (gate, mlp, Network((6,), [BentDense(), Dense()])):
        assert advice_for(trained(network)) == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_trained_examples_get_none(name):
    network = load(name)
    data = read_dataset(network.samples) if network.samples in ("digits", "spikes") else None
    for found in (advice_for(network), advice_for(network, data)):
        assert [advice.text for advice in found if not network.is_untrained] == []


def test_a_heavy_dense_is_lightened_by_global_pooling():
    network = trained(Network((1, 28, 28), [Conv(filters=32), Tanh(), Flatten(), Dense()]))
    [advice] = advice_for(network)
    assert "100%" in advice.text and "21,632 values" in advice.text
    assert advice.fix(network).parameters == 320 + 330


def test_outputs_are_held_to_the_classes():
    network = trained(Network((1, 16), [Flatten(), Dense(units=5), Softmax()]))
    [advice] = advice_for(network, read_dataset("spikes"))
    assert "5 outputs," in advice.text and advice.fix(network).output_shape == (3,)
    assert len(advice_for(network.with_task("classes", "abcd"))) == 1


def test_dead_channels_are_counted_where_they_die():
    network = Network((1, 12, 12), [Conv(), ReLU(), Conv(), Tanh()])
    network = trained(network).with_weights("Conv", bias=[*[-1e4] * 3, *[0.5] * 5])
    [advice] = advice_for(network)
    assert advice.text.startswith("3 of the 8 channels of ReLU are dead")


def test_untrained_weights_are_named_and_summary_lists_it(tmp_path, capsys):
    grown = load("lenet").insert(1, Conv(filters=6, padding="same"))
    random = [advice.block for advice in advice_for(grown) if "random" in advice.text]
    assert random == [grown.id_of("Conv 3")]
    assert advice_for(reinitialised(load("tiny-digits"), None, "he", 3))
    save(Network((6,), [Dense()]), tmp_path / "new.cnn")
    main(["summary", str(tmp_path / "new.cnn"), "--json"])
    [sentence] = json.loads(capsys.readouterr().out)["advice"]
    assert "random weights" in sentence


def test_a_block_that_nothing_reads_is_named_and_can_be_joined_again():
    whole = trained(Network((4,), [Dense(units=4), Tanh(), Dense(units=2)]))
    [advice] = advice_for(cut := whole.wire("Dense 2", "Input"))
    assert advice.text.startswith("Nothing reads Tanh")
    assert advice.fix(cut).steps[whole.ids[-1]].sources == (whole.id_of("Tanh"),)


def test_random_weights_are_not_named_until_the_chain_gives_an_answer():
    begun = Network((1, 28, 28), [Conv(), ReLU(), Flatten()])
    for count in (1, 2, 3):
        assert not advice_for(Network((1, 28, 28), [b.layer for b in begun.blocks[:count]]))
    [advice] = advice_for(begun.insert(3, Dense()))
    assert "random weights" in advice.text


def test_the_outputs_are_not_blamed_for_data_that_the_input_cannot_take():
    spikes = read_dataset("spikes")
    assert not any("classes" in each.text for each in advice_for(load("lenet"), spikes))
    fitting = Network(spikes.shape, [Flatten(), Dense(units=10)])
    assert "Give it 3" in [each.label for each in advice_for(fitting, spikes)]
