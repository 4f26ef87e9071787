"""Files saved in each format version must always open. Never write the fixtures again."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Layer, Project, StudioError, Weight, load, save
from cnnstudio.formats.document import MANIFEST, VERSION, manifest_of
from cnnstudio_layers import Flatten

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_every_block_of_a_saved_file_computes_what_it_did(version):
    network = load(FIXTURES / f"version-{version}.cnn")
    with np.load(FIXTURES / "version-1.npz") as expected:
        trace = network.trace(expected["Input"])
        assert {"Input", *trace} == set(expected)
        for name in trace:
            assert_allclose(trace[name], expected[name], 1e-4, 1e-4, err_msg=name)


def test_all_that_version_1_holds_beside_numbers_is_read():
    network = load(FIXTURES / "version-1.cnn")
    assert (network.seed, network.samples, network.classes) == (7, "digits", ("eins", "två", "三"))
    assert network.note == "Every built-in block,\nonce or more."
    assert [(b.id, b.note) for b in network.blocks if b.frozen] == [
        (1, "A frozen block with a note: “Σ”.")
    ]
    spec = network.input
    assert (spec.fit, spec.invert, spec.centre) == ("crop", "auto", True)
    assert (spec.black, spec.white, spec.sample_rate) == (-1, 2, 50)
    assert spec.channel_names == ("left", "right")


def test_a_file_of_version_1_is_a_project_with_nothing_else(tmp_path):
    project = Project.open(FIXTURES / "version-1.cnn")
    assert (project.choice, project.runs, project.has_unsaved) == (None, [], False)
    project.save(tmp_path / "a.cnn")
    assert load(tmp_path / "a.cnn") == load(FIXTURES / "version-1.cnn")


def test_all_that_version_2_adds_is_read():
    project = Project.open(FIXTURES / "version-2.cnn")
    network, (run,) = project.network, project.runs
    assert (network.predicts, network.blocks[0].group) == ("classes", ("front", "stem"))
    assert network.int8.activations == ((0, 0.5, -128),)
    assert (network.trained_on.samples.tolist(), network.trained_on.spans.tolist()) == (
        [5],
        [[1, 2, 3]],
    )
    assert (project.state.sample.name, project.state.perturbation.shift) == ("your drawing", 1)
    assert project.choice.place == FIXTURES / "data" / "walks.csv"
    assert (project.settings.epochs, project.preferences.flash) == (7, "64 KiB")
    assert (run.network.parameters, run.has_weights, len(run.history)) == (57, True, 2)
    assert run.validation.samples == len(run.predictions.truth) == 60


def test_an_int8_network_of_version_2_is_not_stale_and_gives_the_same_integers():
    network, recorded = (
        load(FIXTURES / "version-2-int8.cnn"),
        np.load(FIXTURES / "version-2-int8.npz"),
    )
    assert network.is_int8
    integers = network.trace(recorded["x"]).integers[network.ids[-1]]
    np.testing.assert_array_equal(integers, recorded["integers"])


def test_an_unfinished_network_with_a_missing_plugin_keeps_its_weights(tmp_path):
    class Gain(Layer, id="someone.gain", version=3):
        start: float = 0.0

        def weights(self, shape):
            return {"gain": Weight((1,))}

        def forward(self, x, gain):
            return x * gain

    network = load(FIXTURES / "version-1-unfinished.cnn").insert(0, Flatten())
    assert "needs the plugin cnnstudio-gain" in network.steps[network.ids[-1]].fault.message
    save(network, tmp_path / "a.cnn")
    assert_array_equal(load(tmp_path / "a.cnn", layers=[Gain])(np.ones((1, 6))), [[22.5, 76.5]])


def test_a_newer_file_is_refused_as_such_whatever_else_has_changed(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.cnn", "w") as archive:
        archive.writestr(MANIFEST, json.dumps({"format": "cnnstudio", "version": VERSION + 1}))
    with pytest.raises(StudioError, match="saved by a newer CNN Studio"):
        load(tmp_path / "a.cnn")


def test_the_format_page_names_every_key():
    manifest = manifest_of(load("spikes"))
    (source,), (output,), block = manifest["inputs"], manifest["outputs"], manifest["blocks"][0]
    page = (Path(__file__).parents[2] / "docs" / "format.md").read_text("utf-8")
    keys = {*manifest, *source, *source["options"], *output, *block, *block["weights"][0]}
    with zipfile.ZipFile(FIXTURES / "version-2.cnn") as archive:
        project = json.loads(archive.read("project.json"))
    for part in (
        project,
        project["input"],
        project["data"],
        project["preferences"],
        project["runs"][0],
    ):
        keys |= set(part)
    assert keys <= set(re.findall(r"`(\w+)`", page))
