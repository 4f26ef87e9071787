import numpy as np
import pytest

from cnnstudio import InputSpec, Layer, Network, StudioError, load, read_dataset
from cnnstudio.data.prepare import prepare
from cnnstudio.learn.maximising import grow
from cnnstudio_layers import Conv, Dense, MaxPool, ReLU


def grown(network, name, channel):
    *_, last = grow(network, network.id_of(name), channel)
    return last


def cosine(a, b):
    return np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize("shape", [(1, 9, 9), (3, 9, 8), (2, 30), (5, 7, 7)])
def test_a_linear_filters_optimum_is_its_kernel(shape):
    network = Network(shape, [Conv(filters=3, kernel=5)])
    pattern = grown(network, "Conv", 1).pattern
    is_picture = len(shape) == 3 and shape[0] < 5
    assert cosine(pattern - 0.5 * is_picture, network.block("Conv").weights["kernel"][1]) > 0.999


def test_a_units_optimum_is_its_row_of_weights():
    network = Network((8,), [Dense(units=3)])
    row = network.block("Dense").weights["matrix"][2]
    assert cosine(grown(network, "Dense", 2).pattern, row) > 0.999


def test_a_relu_that_starts_at_zero_is_woken():
    kernel = np.array([[[1, -2, 3, -2, 1]]], np.float32)
    network = Network((1, 20), [Conv(filters=1, kernel=5), ReLU(), MaxPool()])
    network = network.with_weights("Conv", kernel=kernel, bias=[-4])
    first, *_, last = grow(network, network.ids[-1], 0)
    # The kernel scaled to a peak of 1 gives (1 + 4 + 9 + 4 + 1) / 3.
    assert first.response == 0 and last.response == pytest.approx(19 / 3 - 4, rel=0.01)


@pytest.mark.parametrize(
    "spec",
    [
        InputSpec(shape=(3, 8, 8), white=255, mean=(120, 110, 100), deviation=(50, 60, 70)),
        InputSpec(shape=(2, 16), mean=(5, -3), deviation=(10, 0.1)),
    ],
)
def test_the_sample_gives_the_response_once_it_is_prepared(spec):
    network = Network(spec, [Conv(filters=2, kernel=3)])
    last = grown(network, "Conv", 0)
    peak = network(prepare(last.sample, spec))[0, 0].max()
    assert peak == pytest.approx(last.response, rel=0.01)


def test_a_grown_digit_is_read_as_that_digit_and_outdoes_most_real_ones():
    network, digits = load("lenet"), read_dataset("digits")
    real = np.stack([prepare(digits.sample(i), network.input) for i in range(200)])
    scores = network.cut_after(network.ids[-2])
    for digit in range(10):
        x = prepare(grown(network, network.ids[-1], digit).sample, network.input)
        assert network(x).argmax() == digit
        assert scores(x)[0, digit] > np.quantile(scores(real)[:, digit], 0.9)


def test_a_block_without_backward_is_named():
    class Opaque(Layer, id="test.opaque_to_ascent"):
        def forward(self, x):
            return 2 * x

    network = Network((1, 8), [Opaque(), Conv()])
    with pytest.raises(StudioError, match="through Opaque, whose layer has no backward"):
        grown(network, "Conv", 0)
