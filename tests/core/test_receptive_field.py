from itertools import islice

import numpy as np
import pytest

from cnnstudio import Layer, Network, Window
from cnnstudio.testing import check_layer
from cnnstudio_layers import (
    AveragePool,
    Conv,
    ConvTranspose,
    Dense,
    Flatten,
    GlobalAveragePool,
    MaxPool,
    Multiply,
    ReLU,
    Upsample,
)
from support.networks import random_network


def measured(network, axis):
    """By block, the widest stretch of the input that reaches one position. NaN is the dye."""
    size = network.input.shape[1 + axis]
    batch = np.ones((size, *network.input.shape), np.float32)
    np.moveaxis(batch, 2 + axis, 1)[range(size), range(size)] = np.nan
    trace, widths = network.trace(batch), {}
    for block in network.blocks:
        reached = np.isnan(trace[block.name]).any(1).reshape(size, -1)
        stretch = size - reached[::-1].argmax(0) - reached.argmax(0)
        widths[block.id] = (stretch * reached.any(0)).max()
    return widths


@pytest.mark.parametrize(("rank", "size", "count"), [(1, 150, 60), (2, 36, 8)])
def test_the_receptive_field_is_what_a_cell_really_sees(rank, size, count):
    compared = 0
    shapes = {"rank": rank, "sizes": (size, size + 5), "depth": (2, 6), "head": False}
    drawn = ((seed, random_network(np.random.default_rng(seed), **shapes)) for seed in range(999))
    # Some blocks, such as Resize, have no window.
    windowed = (pair for pair in drawn if None not in pair[1].receptive_fields.values())
    for seed, network in islice(windowed, count):
        for axis in range(rank):
            for block_id, width in measured(network, axis).items():
                field = network.receptive_fields[block_id][axis]
                assert width <= field, seed
                # Only a cell whose field holds no padding can show all of it.
                if 3 * field <= size and network.steps[block_id].shape[1 + axis] >= 8:
                    assert width == field, seed
                    compared += 1
    assert compared > 3 * count


def test_dense_sees_what_the_pools_did_not_drop():
    network = Network((1, 16), [Conv(), MaxPool(), Conv(), MaxPool(), Flatten(), Dense()])
    assert [network.receptive_fields[i] for i in (4, 5, 6)] == [(10,), (10,), (14,)]
    assert measured(network, 0)[6] == 14


def test_a_gate_from_global_pooling_sees_the_input_and_no_more():
    network = Network((2, 20), [ReLU(), GlobalAveragePool(), Multiply(), Conv()])
    network = network.wire("Multiply", "GlobalAveragePool", "ReLU")
    assert network.receptive_fields[4] == (20,) == (measured(network, 0)[4],)


def test_a_layer_without_a_window_makes_the_field_unknown():
    class Opaque(Layer):
        pass

    fields = Network((1, 9), [Conv(), Opaque(), ReLU()]).receptive_fields
    assert [fields[i] for i in (1, 2, 3)] == [(3,), None, None]


def test_a_pattern_too_long_to_follow_makes_the_field_unknown():
    network = Network((1, 4), [Upsample(factor=1024), AveragePool(size=1023)] * 4)
    assert network.receptive_fields[2] == (2,) and network.receptive_fields[8] is None


def test_a_transposed_convolution_passes_the_field_on():
    up = ConvTranspose(kernel=4, stride=2, padding=1)
    network = Network((1, 96), [Conv(stride=2, padding=1), Conv(padding=1), up, Conv(padding=1)])
    assert [network.receptive_fields[i] for i in network.ids[1:]] == [(3,), (7,), (9,), (11,)]


def summing_chain(rng):
    """Every weight is 1, so a cell is positive just where the input reaches it."""
    layers = []
    for kind in rng.choice([Conv, ConvTranspose, ConvTranspose, Upsample], rng.integers(2, 5)):
        kernel, stride, dilation, padding = rng.integers(1, [6, 4, 4, 4]).tolist()
        options = {"kernel": kernel, "stride": stride, "dilation": dilation, "padding": padding - 1}
        layers.append(Upsample() if kind is Upsample else kind(filters=1, bias=False, **options))
    network = Network((1, 400), layers)
    for block in network.blocks:
        if shape := block.weights.shapes.get("kernel"):
            network = network.with_weights(block.id, kernel=np.ones(shape))
    return network


@pytest.mark.parametrize("seed", range(60))
def test_fields_after_stamps_that_overlap_or_leave_gaps_are_exact(seed):
    network = summing_chain(np.random.default_rng(seed))
    trace = network.trace(np.eye(400, dtype=np.float32)[:, None])
    for block in network.blocks:
        reached = trace[block.name][:, 0] > 0.5
        stretch = (400 - reached[::-1].argmax(0) - reached.argmax(0)) * reached.any(0)
        assert network.receptive_fields[block.id] == (stretch.max(),), block.name


def test_a_plugins_transposed_window_is_held_to_its_forward():
    class Narrow(ConvTranspose, id="test.narrow"):
        """Claims a smaller stamp than it has."""

        def window(self, shape):
            return None

        def transposed_window(self, shape):
            return Window.over(shape, 1, self.stride)

    with pytest.raises(AssertionError, match="outside the declared transposed window"):
        check_layer(Narrow)
