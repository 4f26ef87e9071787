"""What a block remembers to be quick never shows in its results."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Network
from cnnstudio.core.weights import Weight
from cnnstudio_layers import Conv, ReLU
from support.networks import random_batch, random_edit, random_network


@pytest.mark.parametrize("seed", range(25))
def test_an_edited_network_computes_what_a_new_one_does(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    x = random_batch(rng, network, 1)
    for _ in range(6):
        network.trace(x)
        network = random_edit(rng, network)
        new = replace(network, blocks=tuple(replace(block) for block in network.blocks))
        assert network.steps == new.steps
        found, expected = network.trace(x), new.trace(x)
        assert found.keys() == expected.keys()
        for name in found:
            assert_array_equal(found[name], expected[name])


@pytest.mark.parametrize("seed", range(10))
def test_single_samples_on_several_threads_keep_their_own_read_only_outputs(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    batch = random_batch(rng, network, 8)
    with ThreadPoolExecutor(4) as threads:
        traces = list(threads.map(network.trace, batch))
    for name, expected in network.trace(batch).items():
        assert not any(trace[name].flags.writeable for trace in traces)
        assert {trace[name].dtype.name for trace in traces} == {"float32"}
        assert_allclose([trace[name][0] for trace in traces], expected, rtol=1e-3, atol=1e-4)


def test_a_subclass_of_a_built_in_layer_is_run_by_its_own_forward():
    class Doubled(ReLU, id="test.doubled"):
        def forward(self, x):
            return 2 * super().forward(x)

    network = Network((2,), [Doubled()])
    assert [network([-1, 3]).tolist() for _ in range(2)] == [[[0, 6]]] * 2


def test_a_network_that_has_run_can_be_pickled():
    network, x = Network((1, 5), [Conv(), ReLU()]), np.arange(5)[None]
    y = network(x)
    assert_array_equal(pickle.loads(pickle.dumps(network))(x), y)


@pytest.mark.parametrize("count", [3, 64, 70_000])
def test_new_weights_are_those_of_their_seed_whatever_their_size(count):
    expected = (np.random.default_rng((1, 2)).random(count, np.float32) - 0.5) * 2
    assert_allclose(Weight((count, 6)).draw((1, 2)).ravel()[:count], expected, rtol=1e-6)
