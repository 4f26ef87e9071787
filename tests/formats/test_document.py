import copy
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cnnstudio import Layer, Network, StudioError, Weight, load, save
from cnnstudio.formats.document import MANIFEST, document_bytes, read_document
from cnnstudio.formats.maps import save_maps
from cnnstudio.registry.catalogue import catalogue
from cnnstudio_layers import Conv, Dense, Flatten, ReLU
from support import damage
from support.damage import npy
from support.networks import random_batch, random_edit, random_network

SMALL = Network((1, 4), [Conv(filters=2, padding="same")], classes=["a"])
KERNEL = "weights/1-0.npy"


class Gain(Layer, id="test.gain"):
    start: float = 1.0

    def weights(self, shape):
        return {"gain": Weight((1,), self.start)}

    def forward(self, x, gain):
        return x * gain


class NewerGain(Layer, id="test.gain", version=2):
    def weights(self, shape):
        return {"factor": Weight((1,))}

    @classmethod
    def upgrade(cls, options, weights, version):
        return {}, {"factor": weights["gain"]}


def opened(data):
    return read_document(io.BytesIO(data), "mine.cnn", catalogue().layers)


def members_of(network):
    return damage.members_of(document_bytes(network))


def zipped(members, compression=zipfile.ZIP_STORED):
    return damage.zipped(members, compression)


def with_manifest(change):
    members = members_of(SMALL)
    manifest = json.loads(members[MANIFEST])
    change(manifest)
    return zipped(members | {MANIFEST: json.dumps(manifest)})


@pytest.mark.parametrize("seed", range(20))
def test_a_network_comes_back_the_same_valid_or_not(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng).with_block(1, name='層 "1"/<b>', frozen=True)
    network = replace(network, classes=("é", "b"), samples="spikes")
    batch = random_batch(rng, network)
    assert_array_equal(opened(document_bytes(network))(batch), network(batch))
    for _ in range(5):
        data = document_bytes(network)
        assert opened(data) == network and document_bytes(opened(data)) == data
        network = random_edit(rng, network)


def test_every_option_is_saved_and_same_stays_symbolic():
    options = json.loads(members_of(SMALL)[MANIFEST])["blocks"][0]["options"]
    assert options.keys() == Conv.options.keys() and options["padding"] == "same"


def test_a_document_zipped_again_with_compression_opens():
    assert opened(zipped(members_of(SMALL), zipfile.ZIP_DEFLATED)) == SMALL


def test_a_block_without_its_plugin_is_kept_through_an_edit_and_a_save(tmp_path):
    path = tmp_path / "mine.cnn"
    network = Network((1, 4), [ReLU(), Gain(start=3), Flatten(), Dense()], seed=5)
    save(network, path)
    without = load(path)
    assert "test.gain needs its plugin" in without.steps[2].fault.message
    save(without.rename("ReLU", "First"), path)
    assert load(path, layers=[Gain]) == network.rename("ReLU", "First")


def test_an_older_layer_is_upgraded_and_a_newer_one_is_kept(tmp_path):
    path = tmp_path / "mine.cnn"
    save(Network((4,), [Gain(start=3)]), path)
    upgraded = load(path, layers=[NewerGain])
    assert upgraded.block(1).weights["factor"].tolist() == [3]
    save(upgraded, path)
    assert "newer version" in load(path, layers=[Gain]).steps[1].fault.message


def test_saved_weights_are_never_silently_swapped_for_new_ones():
    network = opened(with_manifest(lambda m: m["blocks"][0]["options"].update(filters=3)))
    for each in (network, opened(document_bytes(network))):
        assert "are not those that the layer" in each.steps[1].fault.message
        assert each.block(1).weights == SMALL.block(1).weights


def test_a_failed_save_keeps_the_old_file(tmp_path):
    class Nameless(Layer):
        pass

    save(SMALL, tmp_path / "mine.cnn")
    with pytest.raises(StudioError, match="has no id"):
        save(Network((4,), [Nameless()]), tmp_path / "mine.cnn")
    assert load(tmp_path / "mine.cnn") == SMALL


DAMAGED = {
    "not a CNN Studio document": lambda: zipped({"notes.txt": "hello"}),
    "cut short": lambda: document_bytes(SMALL)[:-30],
    "newer CNN Studio": lambda: with_manifest(lambda m: m.update(version=99)),
    "seed is missing": lambda: with_manifest(lambda m: m.pop("seed")),
    "one input and one output": lambda: with_manifest(lambda m: m.update(inputs=[])),
    "come before": lambda: with_manifest(lambda m: m["blocks"][0].update(inputs=[7])),
    "past the limit": lambda: with_manifest(
        lambda m: m["blocks"][0]["weights"][0].update(shape=[10**6, 10**6])
    ),
    "is damaged": lambda: zipped({MANIFEST: "[" * 100_000}),
    "npy is missing": lambda: zipped({MANIFEST: members_of(SMALL)[MANIFEST]}),
    "object values": lambda: zipped(members_of(SMALL) | {KERNEL: npy(np.array([print]))}),
    "float32": lambda: zipped(members_of(SMALL) | {KERNEL: npy(np.ones((2, 1, 3)))}),
    "at most": lambda: zipped(members_of(SMALL) | {KERNEL: bytes(10**6)}, zipfile.ZIP_DEFLATED),
    "compression": lambda: zipped(members_of(SMALL), zipfile.ZIP_BZIP2),
}


@pytest.mark.parametrize("words", DAMAGED)
def test_a_damaged_document_is_refused_by_name_and_cause(words):
    with pytest.raises(StudioError, match=rf"^mine\.cnn.*{words}"):
        opened(DAMAGED[words]())


def test_a_flipped_bit_never_gives_another_network():
    data, rng, refused = document_bytes(SMALL), np.random.default_rng(0), 0
    for index in range(len(data)):
        flipped = bytearray(data)
        flipped[index] ^= 1 << int(rng.integers(8))
        try:
            assert opened(flipped) == SMALL
        except StudioError:
            refused += 1
    assert refused > len(data) * 0.8


def paths_in(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (key,)
            yield from ((key, *rest) for rest in paths_in(value[key]))


def test_any_odd_value_in_the_manifest_is_refused_or_opens_as_a_network_that_saves():
    members, refused = members_of(SMALL), 0
    original = json.loads(members[MANIFEST])
    for *parents, key in paths_in(original):
        for odd in (None, -1, 0, 10**30, float("nan"), "", "\ud800", [], [[]], {}, True):
            manifest = entry = copy.deepcopy(original)
            for parent in parents:
                entry = entry[parent]
            entry[key] = odd
            try:
                network = opened(zipped(members | {MANIFEST: json.dumps(manifest)}))
            except StudioError:
                refused += 1
                continue
            faults = network.trace(np.ones(network.input.shape)).faults
            assert not any(fault.details for fault in faults.values())
            assert opened(document_bytes(network)).ids == network.ids
    assert refused > 300


def test_a_file_comes_before_an_example_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load("Spikes").parameters == 57
    save(SMALL, "spikes")
    assert load("spikes") == SMALL


def test_maps_keep_any_block_name(tmp_path):
    maps = {name: np.full((1, 2), i) for i, name in enumerate(["file", "allow_pickle", "層/1"])}
    save_maps(maps, tmp_path / "maps.npz")
    with np.load(tmp_path / "maps.npz") as saved:
        assert {name: saved[name][0, 0] for name in saved} == dict(zip(maps, range(3), strict=True))
