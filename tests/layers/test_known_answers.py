"""Small cases that can be checked by hand, most of which other tools have got wrong."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cnnstudio_layers
from cnnstudio import Network, StudioError
from cnnstudio_layers import (
    Add,
    AveragePool,
    BatchNorm,
    Concat,
    Conv,
    Dense,
    Flatten,
    MaxPool,
    ReLU,
    Sigmoid,
    Softmax,
)
from support.networks import KINDS, MERGES


def signal(values):
    return np.array([[values]], np.float32)


def on_signal(layer, values, **weights):
    network = Network((1, len(values)), [layer]).with_weights(1, **weights)
    return network(signal(values))[0, 0].tolist()


def gradient_of_sum(layer, values, **weights):
    x = signal(values)
    y = layer.forward(x, **weights)
    return layer.backward(np.ones_like(y), x, y, **weights)[0, 0].tolist()


@pytest.mark.parametrize(
    ("values", "kernel", "options", "expected"),
    [
        ([1, 2, 3, 4], [1, 10], {"padding": "same"}, [21, 32, 43, 4]),
        ([1, 2, 3, 4, 5, 6], [1, 1, 1], {"padding": "same", "stride": 2}, [6, 12, 11]),
        ([1, 2, 3, 4, 5, 6], [1, 1, 1], {"padding": 1, "stride": 2}, [3, 9, 15]),
        ([1, 2, 3], [1, 10], {"padding": ((2, 0),)}, [0, 10, 21, 32]),
    ],
)
def test_convolution_pads_at_the_right_end(values, kernel, options, expected):
    conv = Conv(filters=1, kernel=len(kernel), **options)
    assert on_signal(conv, values, kernel=signal(kernel)) == expected


UPS_AND_DOWNS = [1, 3, 2, 4, 6, 1, 3, 5, 2, 0]


@pytest.mark.parametrize(
    ("pool", "values", "expected"),
    [
        (MaxPool(), UPS_AND_DOWNS, [3, 4, 6, 5, 2]),
        (AveragePool(), UPS_AND_DOWNS, [2, 3, 3.5, 4, 1]),
        (MaxPool(size=3), UPS_AND_DOWNS, [3, 6, 5]),
        (MaxPool(size=3, ceil_mode=True), UPS_AND_DOWNS, [3, 6, 5, 0]),
        (MaxPool(size=3, stride=2, padding=1), [-1, -2, -3, -4], [-1, -2]),
        (AveragePool(size=3, stride=1, padding=1), [3, 6, 9], [3, 6, 5]),
        (AveragePool(size=3, stride=1, padding=1, count_padding=False), [3, 6, 9], [4.5, 6, 7.5]),
    ],
)
def test_pools(pool, values, expected):
    assert on_signal(pool, values) == expected


@pytest.mark.parametrize("ceil_mode", [False, True])
def test_a_window_larger_than_the_input_is_an_error(ceil_mode):
    with pytest.raises(StudioError, match="spans 3 cells, but the input is only 2"):
        on_signal(MaxPool(size=3, ceil_mode=ceil_mode), [1, 2])


def test_stacked_convolutions_find_the_gap_between_two_bumps():
    conv = Conv(filters=1)
    network = Network((1, 16), [conv, ReLU(), MaxPool(), conv, ReLU()])
    network = network.with_weights("Conv", kernel=signal([-1, 2, -1]))
    network = network.with_weights("Conv 2", kernel=signal([1, -1, 1]))
    trace = network.trace([[0, 0, 1, 3, 1, 0, 0, 0, 0, 0, 0, 1, 3, 1, 0, 0]])
    assert trace["MaxPool"].ravel().tolist() == [0, 4, 0, 0, 0, 4, 0]
    assert trace.output.ravel().tolist() == [0, 4, 0, 4, 0]
    assert [network.receptive_fields[i] for i in (1, 3, 4)] == [(3,), (4,), (8,)]


def test_dilation_widens_the_receptive_field():
    network = Network((1, 32), [Conv(dilation=d) for d in (1, 2, 3)])
    assert network.receptive_fields[3] == (13,)


def test_depthwise_convolution_counts():
    network = Network((7, 8, 8), [Conv(filters=7, groups=7, bias=False)])
    assert (network.parameters, network.macs) == (63, 2268)


def test_batch_norm_counts_its_statistics_apart():
    step = Network((64, 4, 4), [BatchNorm()]).steps[1]
    assert (step.parameters, step.stored) == (128, 128)


def test_softmax_and_sigmoid_take_any_range():
    assert_allclose(Softmax().forward(signal([-1000, -1001])[0]), [[0.731, 0.269]], atol=1e-3)
    assert Softmax().forward(signal([-250, 378, -293])[0]).tolist() == [[0, 1, 0]]
    with np.errstate(over="raise"):
        assert Sigmoid().forward(signal([-1000, 0, 1000])).tolist() == [[[0, 0.5, 1]]]


def test_cells_that_no_window_covers_get_no_gradient():
    found = gradient_of_sum(Conv(filters=1, stride=2), [0] * 6, kernel=signal([1, 1, 1]))
    assert found == [1, 1, 2, 1, 1, 0]


@pytest.mark.parametrize(
    ("pool", "values", "expected"),
    [
        (MaxPool(stride=1), [1, 3, 2], [0, 2, 0]),
        (MaxPool(), [5, 5], [1, 0]),
        (MaxPool(), UPS_AND_DOWNS, [0, 1, 0, 1, 1, 0, 0, 1, 1, 0]),
    ],
)
def test_a_max_pool_sends_the_gradient_to_its_first_winner(pool, values, expected):
    assert gradient_of_sum(pool, values) == expected


def test_flatten_is_channel_major():
    maps = [[2.1, 0, 1.5], [0, 3.2, 0], [1.1, 1.1, 0], [0, 0, 2.8]]
    expected = [[2.1, 0, 1.5, 0, 3.2, 0, 1.1, 1.1, 0, 0, 0, 2.8]]
    assert_allclose(Network((4, 3), [Flatten()])(maps), expected, rtol=1e-6)


def test_dense_weights_follow_the_channel_major_order():
    network = Network((2, 2, 2), [Flatten(), Dense(units=1)])
    x, weights = np.arange(1, 9).reshape(2, 2, 2), np.arange(8)
    from_keras = weights.reshape(2, 2, 2).transpose(2, 0, 1).ravel()
    assert network.with_weights("Dense", matrix=[weights])(x).item() == 168
    assert network.with_weights("Dense", matrix=[from_keras])(x).item() == 154


@pytest.mark.parametrize("shape", [(1, 16), (1, 28, 28), (3, 32, 32)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_default_layer_works_at_once_or_after_one_click(kind, shape):
    network = Network(shape, [ReLU(), getattr(cnnstudio_layers, kind)()])
    if fault := network.steps[2].fault:
        assert kind in ("Dense", "ChannelShuffle", "PixelShuffle", *MERGES)
        network = network.apply_fix(2, fault.fix)
    y = network(np.random.default_rng(0).uniform(-1, 1, shape))
    assert np.isfinite(y).all() and (y.any() or (kind == "LogSoftmax" and shape[0] == 1))


@pytest.mark.parametrize("merge", [Add(), Concat()])
def test_merging_maps_of_other_sizes_names_both(merge):
    network = Network((2, 8), [Conv(filters=2), merge]).wire(2, "Conv", "Input")
    assert "2×6 and 2×8" in network.steps[2].fault.message
