import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

from cnnstudio import InputSpec, Layer, Network, StudioError, Trace
from cnnstudio.core import batching
from cnnstudio_layers import Conv, Dense, Dropout, ReLU, Tanh
from support.networks import KINDS, random_batch, random_edit, random_network
from support.oracles import loop_trace


def test_random_networks_use_every_block_in_1d_and_2d():
    for rank in (1, 2):
        rng = np.random.default_rng(rank)
        networks = [random_network(rng, rank=rank) for _ in range(80)]
        assert {type(b.layer).__name__ for n in networks for b in n.blocks} == set(KINDS)


@pytest.mark.parametrize("seed", range(20))
def test_every_map_matches_plain_loops(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, sizes=(4, 9))
    batch = random_batch(rng, network)
    trace, expected = network.trace(batch), loop_trace(network, batch)
    assert list(trace) == list(expected)
    for name, values in trace.items():
        assert values.dtype == np.float32 and not values.flags.writeable
        assert_allclose(values, expected[name], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("seed", range(25))
def test_an_incremental_trace_equals_a_fresh_one(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    trace = network.trace(random_batch(rng, network))
    for _ in range(12):
        network = random_edit(rng, network)
        trace, fresh = Trace(network, trace.batch, trace), Trace(network, trace.batch)
        assert list(trace) == list(fresh) and trace.faults == fresh.faults
        assert not any(fault.details for fault in fresh.faults.values())
        for name in fresh:
            assert_array_equal(trace[name], fresh[name])


def test_only_blocks_downstream_of_a_change_are_computed():
    network = Network((1, 9), [Conv(), ReLU(), Conv(), Tanh()])
    before = network.trace(np.ones((1, 9)))
    after = Trace(network.with_options("Conv 2", filters=2), before.batch, before)
    assert [after[name] is before[name] for name in after] == [True, True, False, False]


def test_blocks_before_a_fault_keep_their_maps():
    trace = Network((1, 9), [Conv(), Dense(), ReLU()]).trace(np.ones((1, 9)))
    assert list(trace) == ["Conv"] and list(trace.faults) == [2]
    assert "Conv" in trace and "ReLU" not in trace and "nothing" not in trace
    with pytest.raises(StudioError, match="Dense: Dense needs a flat list"):
        trace["ReLU"]


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (lambda x: 1 / 0, "ZeroDivisionError"),
        (lambda x: sys.exit(), "SystemExit"),
        (lambda x: None, "not NoneType"),
        (lambda x: x * 1j, "complex"),
        (lambda x: x[..., 1:], "promises 1×1×4"),
        (lambda x: x.fill(0), "read-only"),
    ],
)
def test_a_failing_plugin_faults_only_its_block(kernel, words):
    class Broken(Layer, id="test.broken"):
        def forward(self, x):
            return kernel(x)

    trace = Network((1, 4), [ReLU(), Broken()]).trace([[1, 2, 3, 4]])
    assert trace["ReLU"].ravel().tolist() == [1, 2, 3, 4]
    assert words in trace.faults[2].message and "test.broken" in trace.faults[2].message


def test_a_trace_does_not_follow_later_changes_to_the_input():
    x = np.ones((1, 4), np.float32)
    trace = Network((1, 4), [Dropout()]).trace(x)
    x[:] = 0
    assert trace.output.all()


def test_a_large_batch_run_in_parts_gives_the_same(monkeypatch):
    rng = np.random.default_rng(0)
    network = random_network(rng)
    batch = random_batch(rng, network, 7)
    three_samples = 3 * sum(step.values for step in network.steps.values())
    monkeypatch.setattr(batching, "_VALUES_A_PART", three_samples)
    assert [len(trace.batch) for trace in network.traces(batch)] == [3, 3, 1]
    assert_allclose(network(batch), network.trace(batch).output, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_trace_that_is_made_in_parts_is_whole_on_one_thread_or_two(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    batch = random_batch(rng, network, 131)
    monkeypatch.setattr(batching, "_WORK_A_PART", 1)
    assert [len(part.batch) for part in network.traces(batch)] == [33, 33, 33, 32]
    with threadpool_limits(1):
        alone = network.trace(batch)
    with threadpool_limits(2):
        before, shared = threadpool_info(), network.trace(batch)
        assert threadpool_info() == before
    expected = Trace(network, network.as_batch(batch))
    assert list(shared) == list(expected)
    assert_array_equal(shared.batch, batch)
    for name, values in expected.items():
        assert_allclose(shared[name], values, atol=1e-4 * max(1, np.abs(values).max()))
        assert_array_equal(shared[name], alone[name])
        assert not shared[name].flags.writeable


def test_parts_take_the_threads_that_blas_may_use_and_a_fault_in_one_is_named(monkeypatch):
    seen = set()

    class Picky(Layer, id="test.picky"):
        def forward(self, x):
            seen.add(threading.current_thread())
            if x.max() > 1:
                raise StudioError("Too large.")
            return x

    monkeypatch.setattr(batching, "_WORK_A_PART", 1)
    network, x = Network((2,), [ReLU(), Picky()]), np.zeros((64, 2))
    with threadpool_limits(1):
        network(x)
    assert seen == {threading.current_thread()}
    x[-1] = 2
    with threadpool_limits(2):
        assert list(network.trace(x)) == ["ReLU"]
        with pytest.raises(StudioError, match="Picky: Too large"):
            network(x)


def test_mean_and_deviation_apply_by_channel():
    network = Network(InputSpec(shape=(2, 2), mean=(1, 10), deviation=(2, 5)))
    assert network([[1, 3], [20, 0]]).tolist() == [[[0, 1], [2, -2]]]


@pytest.mark.parametrize("x", [3, np.ones((5,)), np.ones((0, 1, 4)), np.ones((2, 2, 4))])
def test_an_input_of_another_shape_is_refused(x):
    with pytest.raises(StudioError, match="takes 1×4"):
        Network((1, 4), [ReLU()])(x)


@pytest.mark.parametrize("x", ["digit.png", [[1, 2], [3]], np.ones((1, 4), complex)])
def test_an_input_that_is_not_real_numbers_is_refused(x):
    network = Network((1, 4), [ReLU()])
    for run in (network, network.trace):
        with pytest.raises(StudioError, match="array of real numbers"):
            run(x)
