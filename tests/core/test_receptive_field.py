from itertools import islice

import numpy as np
import pytest

from cnnstudio import Layer, Network
from cnnstudio_layers import (
    AveragePool,
    Conv,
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
