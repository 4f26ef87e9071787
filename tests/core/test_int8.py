import math
import pickle
from fractions import Fraction

import numpy as np
import pytest

from cnnstudio import Layer, Network, StudioError
from cnnstudio.core.int8.calibration import calibrated, provisional_plan
from cnnstudio.core.int8.fixed_point import Grid, Multiplier
from cnnstudio.core.trace import Trace
from cnnstudio_layers import BatchNorm, Conv, Dense, Flatten, MaxPool, Pad, ReLU, Softmax, Tanh
from support.int8 import integer_case
from support.networks import random_batch, with_layer


class Doubling(Layer, id="test.doubling"):
    """It has no export method."""

    def forward(self, x):
        return 2 * x


class Softsign(Layer, id="test.softsign"):
    def forward(self, x):
        return x / (1 + abs(x))

    def export(self, op, x):
        return x / (1 + abs(x))


class AddToColumns(Layer, id="test.add_to_columns", many=True):
    def forward(self, x):
        return x[0] + x[1][:, None]

    def export(self, op, x):
        return x[0] + x[1].reshape(0, 1, -1)


def quantised(*layers, shape=(2, 8)):
    rng, network = np.random.default_rng(0), Network(shape)
    for layer in layers:
        network = with_layer(rng, network, layer)
    x = random_batch(rng, network, 16)
    return calibrated(network, [x]), x


def away_from_zero(value):
    return int(math.copysign(math.floor(abs(value) + Fraction(1, 2)), value))


def test_a_grid_holds_zero_exactly_and_rounds_halves_away_from_it():
    assert Grid.over(1, 51) == Grid(np.float32(0.2), -128)
    x = [-np.inf, -1.25, -0.25, 0.24, 0.25, 0.75, 1e30, np.nan]
    assert Grid(0.5, 3).integers(x).tolist() == [-128, 0, 2, 3, 4, 5, 127, 3]


def test_fixed_point_rescaling_equals_exact_fractions_rounded_twice():
    rng = np.random.default_rng(0)
    for factor in 2 ** rng.uniform(-30, -1, 200):
        multiplier, sums = Multiplier.of(factor), rng.integers(-(2**30), 2**30, 20) >> 9
        mantissa, shift = int(multiplier.mantissa), int(multiplier.shift)
        assert mantissa / 2 ** (31 + shift) == pytest.approx(factor, rel=2**-31)
        highs = (math.floor(Fraction(int(n) * mantissa, 2**31) + Fraction(1, 2)) for n in sums)
        wanted = [away_from_zero(Fraction(high, 2**shift)) for high in highs]
        assert multiplier.times(sums).tolist() == wanted


def test_a_convolution_is_plain_loops_over_integers_with_its_batch_norm_folded_in():
    network, x = quantised(Conv(filters=3, padding="same"), BatchNorm(), ReLU())
    (stage,), trace = network.int8_plan.stages, network.trace(x[:1])
    conv, norm = (block.weights for block in network.blocks[:2])
    factors = norm["scale"] / np.sqrt(norm["variance"] + 1e-5)
    (source,), inputs = stage.inputs, trace.integers[0][0].astype(int)
    assert trace.integers.keys() == {0, 3}
    for f, factor in enumerate(factors):
        scale = abs(conv["kernel"][f] * factor).max() / 127
        kernel = np.rint(conv["kernel"][f] * factor / scale)
        bias = ((conv["bias"][f] - norm["mean"][f]) * factor + norm["shift"][f]) / scale
        for at in range(8):
            taps = [(c, k) for c in range(2) for k in range(3) if 0 <= at + k - 1 < 8]
            total = sum((inputs[c, at + k - 1] - source.zero) * kernel[c, k] for c, k in taps)
            real = max(0, total + round(bias / source.scale)) * source.scale * scale
            found = int(trace.integers[3][0, f, at]) - stage.grid.zero
            assert abs(found - real / stage.grid.scale) <= 0.51


def test_random_networks_stay_near_their_floats_and_a_batch_equals_its_samples():
    errors = []
    for seed in range(40):
        network, x = integer_case(seed)
        found, wanted = network(x[:2]), network.as_float()(x[:2])
        np.testing.assert_array_equal(found[1], network(x[1])[0])
        errors.append(abs(found - wanted).mean() / max(np.ptp(wanted), abs(wanted).max(), 1e-6))
    assert 0 < np.median(errors) < 0.01 and max(errors) < 0.1


def test_a_plugin_is_int8_by_its_export_and_stays_float_without_one():
    network, x = quantised(Conv(), Softsign(), Doubling(), Flatten(), Dense(), Softmax())
    floats = {network.name_of(i): why for i, why in network.int8_plan.floats.items()}
    assert floats == dict.fromkeys(["Doubling", "Softmax"], "It has no integer form.")
    np.testing.assert_allclose(network(x), network.as_float()(x), atol=0.01)


def test_integers_begin_where_weights_do():
    network, _ = quantised(Tanh(), MaxPool(), Conv())
    assert network.int8_plan.floats == {1: "It reads floats."}
    assert network.int8_plan.grids.keys() == {1, 2, 3}


def test_an_edit_makes_it_stale_and_it_then_computes_in_floats():
    network, x = quantised(Conv(), ReLU())
    before = network.trace(x)
    assert network.rename(1, "first").with_note(2, "note").is_int8
    assert pickle.loads(pickle.dumps(network)).is_int8
    for edited in (
        network.insert(2, Tanh()),
        network.with_weights(1, bias=np.ones(8)),
        network.with_input(mean=3),
        network.with_input(normalise="peak"),
    ):
        assert edited.int8 and not edited.is_int8
        after = Trace(edited, before.batch, before)
        np.testing.assert_array_equal(after.output, edited.as_float()(x))
    again = Trace(network, before.batch, Trace(network.as_float(), before.batch))
    np.testing.assert_array_equal(again.output, before.output)


def test_dead_channels_and_constant_maps_are_no_trouble():
    network = Network((1, 6), [Conv(filters=3), ReLU(), Conv(filters=2)])
    kernel = np.float32([0, 1e-30, 1])[:, None, None] * np.ones((3, 1, 3))
    for bias in ([0, 5, 0], [-99, -99, -99]):
        edited, x = network.with_weights(1, kernel=kernel, bias=bias), np.eye(6)[:, None]
        np.testing.assert_allclose(calibrated(edited, [x])(x), edited(x), atol=0.05)


@pytest.mark.parametrize(
    ("layer", "batches", "words"),
    [
        (ReLU(), [np.ones((1, 4))], "No block can be int8"),
        (Dense(), [], "no samples"),
        (Dense(), [np.full((1, 4), np.inf)], "Input gives NaN or infinity"),
    ],
)
def test_what_cannot_be_calibrated_is_refused_with_the_cause(layer, batches, words):
    with pytest.raises(StudioError, match=words):
        calibrated(Network((4,), [layer]), batches)


@pytest.mark.parametrize(
    "layers",
    [
        [Conv(), ReLU(), Pad(value=-2), Conv()],
        [Conv(), ReLU(), Pad(value=-2)],
        [Pad(value=9), Conv()],
        [Conv(), Pad(value=-1e9), MaxPool(size=3)],
    ],
)
def test_padding_with_a_number_outside_the_range_of_the_maps(layers):
    network, x = quantised(*layers)
    floats = network.as_float()(x)
    assert abs(network(x) - floats).max() < 0.03 * abs(floats).max()


def test_made_up_scales_stay_usable_in_a_deep_network():
    grids = provisional_plan(Network((1, 4), [Conv(filters=1, kernel=1)] * 160)).grids.values()
    assert len({np.float32(grid.scale) for grid in grids}) == 161


def test_a_vector_that_is_added_along_the_length_is_not_taken_for_one_a_channel():
    layers = [Conv(filters=6), Flatten(), Dense(units=6), AddToColumns()]
    network = Network((2, 8), layers).wire("AddToColumns", "Conv", "Dense")
    x = random_batch(np.random.default_rng(0), network, 16)
    assert abs(calibrated(network, [x])(x) - network(x)).max() < 0.03 * abs(network(x)).max()
