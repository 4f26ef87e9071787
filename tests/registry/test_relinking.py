"""A network keeps its options and weights while plugins come, change and go."""

import numpy as np
import pytest

from cnnstudio import Network, load, save
from cnnstudio.formats.document import document_bytes
from cnnstudio.formats.saved_layer import relinked
from cnnstudio.registry.catalogue import reload_plugins
from cnnstudio.registry.install import install
from cnnstudio.registry.store import remove
from cnnstudio_layers import Dense
from support.plugins import source

X = np.ones(3)


def scaling(options="gain: float = 1.0", weights="'w': Weight(shape)", more="", **parts):
    members = f"{options}\n    def weights(self, shape): return {{{weights}}}\n    {more}"
    kernel = parts.pop("forward", "return x * weights.get('w', 1)")
    return source(kernel, members=members, **parts)


@pytest.fixture
def publish(index):
    def write(code, editable=False):
        (index / "acme.py").write_text(code)
        install(str(index / "acme.py"), editable=editable)
        return reload_plugins()

    return write


def trained(found):
    network = Network((3,), [found.layers["acme.mine"](gain=5), Dense(units=2)])
    return network.with_weights("Mine", w=[1, 2, 3])


def test_a_block_waits_for_its_plugin_through_a_save(publish, tmp_path):
    network = trained(publish(scaling()))
    original = document_bytes(network)
    assert relinked(network) is network
    remove("acme")
    reload_plugins()
    waiting = relinked(network)
    assert "needs the plugin acme" in waiting.trace(X).faults[network.ids[1]].message
    assert relinked(waiting) is waiting
    save(waiting, tmp_path / "mine.cnn")
    reopened = load(tmp_path / "mine.cnn")
    assert len(reload_plugins().plugins) == 1
    publish(scaling())
    for each in relinked(waiting), relinked(reopened), load(tmp_path / "mine.cnn"):
        assert document_bytes(each) == original
        np.testing.assert_array_equal(each(X), network(X))


@pytest.mark.parametrize(
    "change", [{"weights": "'w': Weight((1,))"}, {"more": "def output_shape(self, s): return (2,)"}]
)
def test_a_release_with_other_shapes_loses_no_weights(publish, tmp_path, change):
    network = trained(publish(scaling()))
    remove("acme")
    reload_plugins()
    save(relinked(network), tmp_path / "waiting.cnn")
    publish(scaling(**change))
    held = relinked(network)
    with pytest.raises(ValueError, match="The saved weights"):
        held.check()
    assert relinked(held) is held
    for each in held, load(tmp_path / "waiting.cnn"):
        assert [b.weights for b in each.blocks] == [b.weights for b in network.blocks]
    publish(scaling())
    np.testing.assert_array_equal(relinked(held)(X), network(X))


def test_a_release_upgrades_what_the_last_one_saved(publish):
    network = trained(publish(scaling()))
    upgrade = "upgrade = classmethod(lambda cls, o, w, v: ({'k': o['gain']}, {'w': w['w'] * 2}))"
    publish(scaling("k: float = 0.0", more=upgrade, traits=", version=2"))
    block = relinked(network).block("Mine")
    assert block.layer.k == 5 and block.weights["w"].tolist() == [2, 4, 6]


def test_a_block_stays_alive_while_its_author_adds_and_removes(publish, index):
    network = trained(publish(scaling(), editable=True))
    for code, output in [
        (scaling("gain: float = 1.0; new: int = 0", "'w': Weight(shape), 'b': Weight((1,))"), 3),
        ("def (", None),
        (scaling("", ""), 1),
        (scaling(), 3),
    ]:
        (index / "acme.py").write_text(code)
        reload_plugins()
        network = relinked(network)
        trace = network.trace(X)
        assert (trace["Mine"].max() if "Mine" in trace else None) == output
