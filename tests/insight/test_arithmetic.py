import numpy as np
import pytest

import cnnstudio_layers as layers
from cnnstudio import Layer, Network, StudioError, Window
from cnnstudio.insight.ablation import Ablation, ablated
from cnnstudio.insight.arithmetic import arithmetic
from support.networks import random_batch, random_network
from support.strangers import Difference, random_cell, with_strangers


def read(text):
    return float(text.replace("−", "-").replace(" ", "").strip("()"))


def near(value):
    return pytest.approx(value, rel=1e-3, abs=1e-5)


def cell_in(label):
    return tuple(map(int, label.strip("[]").split(",")))


def under_window(x, window, place):
    """One channel's patch by plain loops, with NaN on the padding."""
    patch = np.full(window.size, np.nan)
    for tap in np.ndindex(window.size):
        at = np.multiply(place, window.stride) - window.before + np.multiply(tap, window.dilation)
        if (at >= 0).all() and (at < x.shape).all():
            patch[tap] = x[tuple(at)]
    return np.atleast_2d(patch)


def check_patches(shown, block, step, x, cell):
    for patch in shown.patches:
        channel = patch.channel
        expected = under_window(x[channel], step.window, cell[1:] or (0,) * (x.ndim - 1))
        assert np.array_equal(patch.padding, np.isnan(expected))
        assert np.array_equal(patch.inputs, np.nan_to_num(expected))
        if "Max" in block.name:
            assert patch.inputs[patch.winner].tolist() == [np.nanmax(expected)] == [patch.total]
            continue
        assert patch.total == near((patch.inputs * patch.weights).sum())
        if "kernel" in block.weights:
            kernel = block.weights["kernel"][cell[0]]
            assert np.array_equal(patch.weights, np.atleast_2d(kernel[channel % len(kernel)]))
            assert len(shown.patches) == min(16, len(kernel))
    assert sum(p.total for p in shown.patches) + shown.rest + shown.constant == near(shown.value)


def check_table(shown, block, x, cell):
    header, *rows = shown.table
    assert all(read(row[1]) == near(x[cell_in(row[0])]) for row in rows)
    if "weight" in header:
        terms = [read(row[3]) for row in rows]
        total = sum(terms) + shown.rest + shown.constant
        assert total == pytest.approx(shown.value, abs=1e-3 * np.abs(terms).sum() + 1e-5)
    if "matrix" in block.weights:
        weights = block.weights["matrix"][cell]
        assert all(read(row[2]) == near(weights[cell_in(row[0])]) for row in rows)
        assert np.abs(terms) == near(np.sort(np.abs(weights * x))[::-1][:16])
    if block.name.startswith("Softmax"):
        assert header[2].startswith("exp")


def check_lines(shown, trace):
    for line in shown.lines:
        if ", from " in line:
            value, origin = line.split(" = ")[1].split(", from ")
            name, *axes = origin.split(", ")
            source = trace.outputs[trace.network.id_of(name)][0]
            assert read(value) == near(source[tuple(int(axis.split()[1]) for axis in axes)])
    _, *working, result = shown.lines[-1].split(" = ")
    assert read(result) == near(shown.value)
    if working and "/" not in working[0]:
        parts = working[0].replace(" − ", " + −").split(" + ")
        terms = [np.prod([read(factor) for factor in part.split("×")]) for part in parts]
        assert sum(terms) == pytest.approx(shown.value, abs=2e-3 * np.abs(terms).sum() + 1e-5)


@pytest.mark.parametrize("seed", range(90))
def test_the_terms_are_the_real_weights_and_inputs_and_give_the_value(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng) if seed < 70 else with_strangers(rng)
    trace = network.trace(random_batch(rng, network, 1))
    for block in network.blocks:
        step = network.steps[block.id]
        x = trace.outputs[step.sources[0]][0]
        for cell in ((0,) * len(step.shape), *(random_cell(rng, step.shape) for _ in range(3))):
            shown = arithmetic(trace, block.id, cell)
            assert shown.value == trace[block.name][0][cell]
            check_lines(shown, trace)
            if (shown.patches or "kernel" in block.weights) and "Transpose" not in block.name:
                check_patches(shown, block, step, x, cell)
            if shown.table:
                check_table(shown, block, x, cell)
            if "bias" in block.weights:
                assert shown.constant == block.weights["bias"][cell[0]]


def explained(layer, x, cell, **weights):
    network = Network(np.shape(x), [layer]).with_weights(1, **weights)
    return arithmetic(network.trace(x), 1, cell)


def test_zero_weights_and_the_weights_on_the_padding_are_shown():
    conv = layers.Conv(filters=1, padding=1)
    shown = explained(conv, [[1, 2], [3, 4]], (0, 0), kernel=[[[5, 0, 7], [0, 0, 0]]], bias=[-1])
    assert [p.weights.tolist() for p in shown.patches] == [[[5, 0, 7]], [[0, 0, 0]]]
    assert shown.lines == ["14 + 0 = 14", "bias: −1", "y = 14 − 1 = 13"]


def test_channels_past_the_sixteen_largest_are_summed():
    x = np.arange(20.0)[:, None]
    shown = explained(layers.Conv(filters=1, kernel=1), x, (0, 0), kernel=np.ones((1, 20, 1)))
    assert [patch.total for patch in shown.patches] == list(range(4, 20))
    assert shown.rest == 6
    assert "4 other channels: 6" in shown.lines


def test_long_windows_become_tables():
    x = np.arange(40.0)[None]
    assert explained(layers.Conv(kernel=17), x, (0, 0)).table[0][2] == "weight"
    shown = explained(layers.GlobalMaxPool(), x, (0,))
    assert shown.table[1] == ("[0, 39]", "39")
    assert "The winner is Input, channel 0, position 39." in shown.lines


def test_softmax_shows_its_exponentials_even_for_huge_scores():
    shown = explained(layers.Softmax(), [0, np.log(3)], (1,))
    assert [row[2:] for row in shown.table[1:]] == [("1", "0.25"), ("3", "0.75")]
    assert shown.lines == ["Σ exp(x) = 4", "y = 3 / 4 = 0.75"]
    assert explained(layers.Softmax(), [900, 900], (0,)).lines[-1] == "y = 1 / 2 = 0.5"


def test_a_moved_value_says_where_it_came_from():
    x = np.arange(12).reshape(2, 2, 3)
    origin = "x = 10, from Input, channel 1, row 1, column 1"
    assert explained(layers.Flatten(), x, (10,)).lines == [origin, "y = 10"]
    assert explained(layers.Upsample(), x, (1, 3, 2)).lines == [origin, "y = 10"]
    border = explained(layers.Pad(value=2), x, (0, 0, 0))
    assert border.lines == ["This cell lies on the padding.", "y = 2"]


def test_a_third_party_layer_shows_its_coefficients():
    shown = explained(Difference(), [[2, 7, 1]], (0, 1))
    assert shown.table[1:] == [("[0, 1]", "7", "1", "7"), ("[0, 0]", "2", "−1", "−2")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["Conv", "MaxPool", "AveragePool", "Softmax", "ReLU"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_shown_as_they_are(kind, bad):
    shown = explained(getattr(layers, kind)(), [[bad, 1, 2], [1, 2, 3]], (0, 0))
    assert shown.lines[-1].endswith(("nan", "inf"))


def test_a_muted_block_explains_both_kinds_of_channel():
    network = Network((1, 5), [layers.Conv(filters=2)])
    x = np.arange(5.0)[None]
    trace = ablated(network, Ablation(frozenset({(1, 0)}))).trace(x)
    silent = arithmetic(trace, 1, (0, 1))
    assert (silent.value, silent.formula) == (0, "y = 0 (muted)")
    assert arithmetic(trace, 1, (1, 1)).lines == arithmetic(network.trace(x), 1, (1, 1)).lines


def test_a_failing_plugin_is_named():
    class Failing(Layer, id="test.failing", piecewise_linear=True):
        def forward(self, x):
            return x

        def backward(self, dy, x, y):
            raise SystemExit(3)

    with pytest.raises(StudioError, match=r"Failing: The layer test\.failing failed"):
        explained(Failing(), [[1, 2]], (0, 0))


def test_a_factor_that_goes_by_position_is_the_real_one():
    class Ramp(Layer, id="test.ramp", piecewise_linear=True):
        def window(self, shape):
            return Window.over(shape)

        def forward(self, x):
            return x * np.arange(2, 2 + x.shape[-1])

        def backward(self, dy, x, y):
            return self.forward(dy)

    assert explained(Ramp(), [[3, 3, 3, 3]], (0, 2)).lines[-1] == "y = 3 × 4 = 12"
