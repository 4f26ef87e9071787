import numpy as np
import pytest

from cnnstudio import Layer, Network, StudioError, load
from cnnstudio.insight.ablation import Ablation, ablated
from cnnstudio.insight.field import field_of, field_text, unreachable
from cnnstudio_layers import Add, Conv, Flatten, GlobalAveragePool, MaxPool, Multiply, ReLU
from support.networks import pick, random_network
from support.strangers import Mirror, RunningSum, Switch, random_cell, with_strangers


def spread(network, start):
    """Brute force: sample i has NaN in cell i of block `start`. Where does each one get to?"""
    shape = network.steps[start].shape
    count = int(np.prod(shape))
    clean = network.trace(np.ones(network.input.shape)).outputs
    outputs = {i: np.repeat(y, count, 0) for i, y in clean.items()}
    outputs[start].reshape(count, count)[np.diag_indices(count)] = np.nan
    for block in network.blocks[network.ids.index(start) :]:
        xs = tuple(outputs[source] for source in network.steps[block.id].sources)
        outputs[block.id] = block.layer.forward(xs if block.layer.many else xs[0], **block.weights)
    return {i: np.isnan(y).reshape(*shape, *y.shape[1:]) for i, y in outputs.items()}


def check_fields(rng, network):
    for start in (0, pick(rng, network.ids)):
        reached = spread(network, start)
        for block_id in network.ids[network.ids.index(start) :]:
            for _ in range(3):
                cell = random_cell(rng, network.steps[block_id].shape)
                mask = field_of(network, block_id, cell)[start]
                np.testing.assert_array_equal(mask, reached[block_id][(..., *cell)], strict=True)
        if start == 0:
            lost = ~reached[network.ids[-1]].reshape(*network.input.shape, -1).any(-1)
            found = unreachable(network)
            assert np.array_equal(found, lost) if lost.any() else found is None


@pytest.mark.parametrize("seed", range(80))
def test_the_field_is_the_set_of_cells_that_can_affect_the_cell(seed):
    rng = np.random.default_rng(seed)
    check_fields(rng, random_network(rng, sizes=(5, 10)))


@pytest.mark.parametrize("seed", range(30))
def test_third_party_layers_get_exact_fields(seed):
    rng = np.random.default_rng(seed)
    check_fields(rng, with_strangers(rng))


@pytest.mark.parametrize("seed", range(15))
def test_nothing_passes_through_a_muted_channel(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, sizes=(5, 9))
    muted = frozenset((pick(rng, network.ids[1:]), 0) for _ in range(2))
    check_fields(rng, ablated(network, Ablation(muted)))


def test_a_gate_of_one_value_a_channel_reads_the_whole_map():
    network = Network((6, 4, 5), [Conv(filters=6, groups=3), GlobalAveragePool(), Multiply()])
    check_fields(np.random.default_rng(0), network.wire(3, 2, 1))


def test_an_axis_of_one_cell_is_read_by_all_its_copies():
    network = Network((2, 4, 5), [Conv(filters=1, kernel=(4, 1)), Add()])
    check_fields(np.random.default_rng(0), network.wire(2, 1, 0))


def test_zero_weights_do_not_shrink_the_field():
    network = Network((2, 8), [Conv(filters=1)]).with_weights(1, kernel=np.zeros((1, 2, 3)))
    assert field_of(network, 1, (0, 2))[0].sum() == 6


def test_many_groups_of_an_odd_size_stay_apart():
    network = Network((300, 9, 9), [Conv(filters=200, groups=100), ReLU(), Flatten()])
    mask = field_of(network, 3, (7 * 49,))[0]
    assert np.flatnonzero(mask.any((1, 2))).tolist() == [9, 10, 11]
    assert mask.sum() == 27


def test_a_layer_that_swallows_nan_is_still_followed():
    network = Network((2, 20), [Switch()])
    for i in range(1, 20):
        assert np.argwhere(field_of(network, 1, (1, i))[0]).tolist() == [[1, i - 1], [1, i]]


def test_what_cannot_be_measured_includes_everything():
    class Failing(Layer, id="test.failing"):
        def forward(self, x):
            raise SystemExit

    assert field_of(Network((2, 5), [Failing()]), 1, (0, 0))[0].all()
    assert field_of(Network((1, 5000), [RunningSum()]), 1, (0, 0))[0].all()
    assert field_of(Network((1, 5000), [Mirror()]), 1, (0, 0))[0].sum() == 1


def test_blocks_that_do_not_feed_the_cell_are_left_out():
    network = Network((1, 8), [ReLU(), ReLU(), ReLU()]).wire(2, 0)
    assert set(field_of(network, 2, (0, 0))) == {0, 2}


def test_spikes_drops_its_last_two_samples():
    assert np.flatnonzero(unreachable(load("spikes"))).tolist() == [14, 15]


def test_a_missing_cell_or_output_is_named():
    network = Network((1, 4), [ReLU(), Conv(kernel=9)])
    assert unreachable(network) is None
    with pytest.raises(StudioError, match="no cell"):
        field_of(network, 1, (0, -1))
    with pytest.raises(StudioError, match="Conv has no output"):
        field_of(network, 2, (0, 0))


@pytest.mark.parametrize(
    ("shape", "rate", "layer", "cell", "text"),
    [
        ((3, 20, 20), None, Conv(kernel=14), (0, 1, 1), "14×14 cells of the input"),
        ((1, 9, 9), None, Conv(dilation=2), (0, 0, 0), "9 cells of the input, spread over 5×5"),
        ((1, 200), 8000, Conv(kernel=8), (0, 100), "8 samples, 1.0 ms, from 12.5 ms"),
        ((1, 200), 1, MaxPool(size=20), (0, 1), "20 samples, 20 s, from 20 s"),
        ((1, 9), None, Conv(kernel=1, padding=1), (0, 0), "no cell of the input"),
        ((5,), None, ReLU(), (0,), "1 cell of the input"),
    ],
)
def test_the_field_in_words(shape, rate, layer, cell, text):
    network = Network(shape, [layer]).with_input(sample_rate=rate)
    assert field_text(network, field_of(network, 1, cell)[0]) == text
