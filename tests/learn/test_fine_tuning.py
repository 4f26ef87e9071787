import numpy as np
import pytest

from cnnstudio import Layer, Network, Weight, load, read_dataset, train
from cnnstudio.data.sets import dataset_of, fitted, split
from cnnstudio_layers import Conv, Flatten, ReLU, Softmax


@pytest.fixture(scope="module")
def odd_or_even():
    digits = read_dataset("digits")
    return dataset_of(digits.values[:300], np.where(digits.labels[:300] % 2, "odd", "even"))


def test_only_a_new_head_learns(odd_or_even):
    lenet = load("lenet")
    result = train(lenet, odd_or_even, fine_tune=True, epochs=15)
    assert result.history[-1].validation_accuracy > 0.9
    assert result.network.class_names == ("even", "odd")
    for before, after in zip(lenet.blocks, result.network.blocks, strict=True):
        assert (before.weights == after.weights) == (before.name != "Dense 3")


class Linear(Layer, id="acme.linear"):
    """A Dense as a plugin for 0.1.0 wrote it: it declares nothing, and has names of its own."""

    rank: int = 10  # as large as the width, and without effect on it
    width: int = 10

    def output_shape(self, shape):
        return (self.width,)

    def weights(self, shape):
        return {"w": Weight((self.width, shape[0]), "glorot"), "b": Weight((self.width,), 0)}

    def forward(self, x, w, b):
        return x @ w.T + b

    def backward(self, dy, x, y, w, b):
        return dy @ w

    def gradients(self, dy, x, y, w, b):
        return {"w": dy.T @ x, "b": dy.sum(0)}


def test_a_plugins_dense_is_the_head(odd_or_even):
    network = Network((1, 28, 28), [Conv(), ReLU(), Flatten(), Linear(), Softmax()])
    tuned = train(network, odd_or_even, fine_tune=True, epochs=2).network
    assert tuned.block("Linear").layer == Linear(width=2)
    assert tuned.block("Linear").weights["b"].any()
    assert tuned.block("Conv").weights == network.block("Conv").weights


def test_a_plugins_dense_learns_large_numbers_at_size_one():
    x = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    y = 5000 + 300 * x[:, 0]
    network = train(Network((3,), [Linear(width=1)]), (x, y), epochs=50, learning_rate=0.05).network
    assert np.abs(network(x)[:, 0] - y).mean() < 30


def test_a_head_for_other_classes_keeps_nothing_of_the_old_one(odd_or_even):
    network, _ = fitted(load("lenet"), odd_or_even)
    assert not network.block("Dense 3").weights["bias"].any()


def test_a_small_set_is_validated_on_every_class():
    labels = np.repeat(range(3), 8)
    data = dataset_of(np.random.default_rng(0).normal(size=(24, 4)), labels)
    for seed in range(10):
        assert sorted(labels[split(data, 0.1, seed).validation]) == [0, 1, 2]
