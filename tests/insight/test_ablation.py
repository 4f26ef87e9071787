import numpy as np
import pytest

from cnnstudio import Network, StudioError, Trace
from cnnstudio.insight.ablation import Ablation, ablated
from cnnstudio.insight.arithmetic import arithmetic
from cnnstudio.insight.field import field_of
from cnnstudio_layers import Add, Conv, Dense, Flatten, MaxPool, ReLU, Softmax, Spectrogram

LAYERS = [Conv(filters=2, padding="same"), Add(), ReLU(), MaxPool(), Flatten(), Dense(units=3)]
NETWORK = Network((2, 8), LAYERS).wire(2, 1, 0)
X = np.random.default_rng(0).normal(size=(2, 8))


def test_ablating_nothing_leaves_the_network_as_it_is():
    assert ablated(NETWORK, Ablation()) is NETWORK
    assert ablated(NETWORK, Ablation(frozenset({(1, 2), (9, 0)}), frozenset({9}))) is NETWORK


def test_muting_a_filter_is_like_zeroing_its_weights():
    kernel = NETWORK.block(1).weights["kernel"] * [[[0]], [[1]]]
    variant = ablated(NETWORK, Ablation(frozenset({(1, 0)})))
    np.testing.assert_allclose(variant(X), NETWORK.with_weights(1, kernel=kernel)(X))
    assert variant.ids_by_name == NETWORK.ids_by_name


@pytest.mark.parametrize("block_id", [1, 2, 3])
def test_bypassing_a_block_is_like_removing_it(block_id):
    variant = ablated(NETWORK, Ablation(bypassed=frozenset({block_id})))
    np.testing.assert_allclose(variant(X), NETWORK.remove(block_id)(X))
    assert field_of(variant, block_id, (1, 3))[block_id - 1].sum() == 1
    assert "bypassed" in arithmetic(variant.trace(X), block_id, (1, 3)).formula


@pytest.mark.parametrize(("block_id", "reason"), [(4, "matrix of Dense is 3×8"), (5, "flat list")])
def test_a_bypass_that_breaks_later_blocks_is_refused(block_id, reason):
    with pytest.raises(StudioError, match=reason):
        ablated(NETWORK, Ablation(bypassed=frozenset({block_id})))


def test_equal_variants_are_not_computed_again():
    ablation = Ablation(frozenset({(2, 1), (1, 0)}), frozenset({1}))
    first = ablated(NETWORK, ablation).trace(X)
    assert Trace(ablated(NETWORK, ablation), first.batch, first).output is first.output


def test_a_muted_layer_has_the_right_gradient():
    layer = ablated(Network((4,), [Softmax()]), Ablation(frozenset({(1, 2)}))).block(1).layer
    x, dy = X[:1, :4], X[1:, :4]
    steps = 1e-6 * np.eye(4)
    slopes = (layer.forward(x + steps) - layer.forward(x - steps)) @ dy[0] / 2e-6
    np.testing.assert_allclose(layer.backward(dy, x, layer.forward(x))[0], slopes, atol=1e-6)


def test_a_muted_spectrogram_keeps_its_axes():
    network = Network((2, 4000), [Spectrogram()])
    before, after = (n.steps[1].axes for n in (network, ablated(network, Ablation({(1, 0)}))))
    assert [axis.title for axis in after] == [axis.title for axis in before] != []
