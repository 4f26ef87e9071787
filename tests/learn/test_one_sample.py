"""Every gradient, chain rule and update of the backward view, held to finite differences."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from cnnstudio import Layer, Network, StudioError
from cnnstudio.insight.close_up import close_up
from cnnstudio.learn.chain_rule import chain_rule
from cnnstudio.learn.one_sample import backpropagate, loss_of, updated
from cnnstudio_layers import Add, Conv, Dense, Flatten, Sigmoid, Softmax
from support.differences import Wave, loss_by_formula, outputs_of, slope
from support.networks import random_network


def case(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, head=seed % 3 > 0)
    network = network.insert(int(rng.integers(len(network.blocks) + 1)), Wave())
    if seed % 3:
        ending = [Dense(units=3), Softmax()][: seed % 3]
        network = network.insert(len(network.blocks), *ending).with_task("classes", "abc")
        target = int(rng.integers(3))
    else:
        network = network.insert(len(network.blocks), Wave())
        network = network.with_task("numbers") if len(network.output_shape) == 1 else network
        target = rng.normal(size=network.output_shape).astype(np.float32)
    trace = network.trace(rng.normal(size=network.input.shape))
    if not all(np.isfinite(values).all() for values in trace.outputs.values()):
        return case(seed + 300)
    return rng, trace, target


def some_cell(rng, values):
    """The one with the largest value, or any."""
    flat = np.abs(values).argmax() if rng.random() < 0.5 else rng.integers(values.size)
    return tuple(map(int, np.unravel_index(flat, values.shape)))


@pytest.mark.parametrize("seed", range(45))
def test_gradients_and_updates(seed):
    rng, trace, target = case(seed)
    network, found, checked = trace.network, backpropagate(trace, target), 0
    loss = partial(loss_by_formula, network, trace.outputs[0], target)
    assert found.loss == pytest.approx(loss(), rel=1e-3, abs=1e-5)
    after = updated(network, found, 0.5)
    shown = [(i, None, values[0]) for i, values in found.outputs.items()]
    shown += [(i, name, each) for i, own in found.weights.items() for name, each in own.items()]
    for block_id, name, values in shown * 3:
        cell = some_cell(rng, values)
        if (due := slope(loss, block_id, name, cell)) is not None:
            close = partial(pytest.approx, rel=5e-3, abs=2e-5 * float(np.abs(values).max()) + 1e-6)
            assert values[cell] == close(due), (network.name_of(block_id), name)
            checked += 1
            if name:
                old, new = (each.block(block_id).weights[name][cell] for each in (network, after))
                assert (old - new) / 0.5 == close(due)
    assert checked > len(shown) and network.id_of("Wave") in found.weights


@pytest.mark.parametrize("seed", range(45))
def test_each_term_of_the_chain_rule(seed):
    rng, trace, target = case(seed)
    network, gradients = trace.network, backpropagate(trace, target)
    for block_id in gradients.outputs.keys() - {0}:
        found = close_up(trace, block_id, some_cell(rng, gradients.outputs[block_id][0]))
        rule = chain_rule(found, gradients)
        assert rule.total == gradients.outputs[rule.source][0][rule.cell]
        size = np.abs(rule.terms).sum() + abs(rule.total)
        assert rule.terms.sum() + rule.rest + rule.elsewhere == pytest.approx(
            rule.total, abs=1e-4 * size
        )
        if found.kind in ("convolution", "dense", "curve", "flatten"):
            assert rule.rest == 0
        if len(found.sources) > 1:
            continue  # a nudge would arrive by the other inputs too
        for index in rng.permutation(len(rule.readers))[:3]:
            reader = tuple(rule.readers[index])
            assert rule.gradients[index] == gradients.outputs[block_id][0][reader]

            def output(nudge, block_id=block_id, reader=reader):
                return outputs_of(network, trace.outputs[0], nudge)[block_id][0][reader]

            if (due := slope(output, rule.source, None, rule.cell)) is not None:
                assert rule.slopes[index] == pytest.approx(due, rel=5e-3, abs=1e-4)


def test_one_sigmoid_starts_from_p_minus_y():
    network = Network((4,), [Dense(units=1), Sigmoid()], classes="ab")
    trace = network.trace([1, 2, -1, 0.5])
    found, p = backpropagate(trace, 0), trace.output[0, 0]
    assert (found.loss, found.outputs[1][0, 0]) == pytest.approx((-np.log(1 - p), p))


def test_a_small_step_lowers_the_loss_and_leaves_frozen_blocks():
    network = Network((1, 8), [Conv(), Flatten(), Dense(units=2)]).with_block("Conv", frozen=True)
    found = backpropagate(network.trace(np.ones((1, 8))), 1)
    after = updated(network, found, 0.01)
    assert loss_of(after.trace(np.ones((1, 8))), 1)[0] < found.loss
    assert after.block("Conv") == network.block("Conv") and list(found.steps(0.01)) == [3]
    frozen = replace(network, blocks=[replace(block, frozen=True) for block in network.blocks])
    with pytest.raises(StudioError, match="frozen"):
        updated(frozen, found, 0.01)


def test_nothing_is_shown_behind_a_block_without_backward_even_by_an_arc():
    class Wall(Layer, id="test.wall"):
        def forward(self, x):
            return x**2

    network = Network((3,), [Dense(), Wall(), Add(), Dense()]).wire("Add", "Wall", "Dense")
    found = backpropagate(network.trace(np.ones(3)), 0)
    assert (found.walls, sorted(found.outputs), list(found.weights)) == ((2,), [2, 3, 4], [4])
