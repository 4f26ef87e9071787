"""Weights that the exported script wrote come back into their blocks."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from cnnstudio import Project, StudioError, export, load, load_weights, save, train
from cnnstudio.cli import main
from cnnstudio.core.weights import Weights
from cnnstudio_layers import Conv, PReLU
from support.exported import assert_same, pytorch_script, random_case
from support.learning import bumps, small

FIXTURES = Path(__file__).parents[1] / "fixtures"


def emptied(network):
    blocks = (replace(block, weights=Weights()) for block in network.blocks)
    return replace(network, blocks=tuple(blocks), seed=network.seed + 1)


@pytest.fixture
def weights(tmp_path):
    """A file of other weights than `small` has."""
    return export(emptied(small()), tmp_path / "net.py")[1]


@pytest.mark.parametrize("seed", range(12))
def test_any_network_gets_its_exported_weights_back_even_if_renamed(seed, tmp_path):
    network, x = random_case(seed)
    network = network.insert(0, PReLU())
    path, other = export(network, tmp_path / "net.py")[1], emptied(network)
    assert (load_weights(other, path)(x) == network(x)).all()
    for block in other.blocks:
        other = other.rename(block.id, f"b{99 - block.id}")
    assert (load_weights(other, path)(x) == network(x)).all()


@pytest.mark.peers
def test_the_scripts_result_gives_the_scripts_answers(tmp_path, monkeypatch, capsys):
    import torch

    network, (x, y) = small(PReLU()).with_input(mean=(0.1,)), bumps()
    np.savez(tmp_path / "data.npz", x=x, y=y)
    script = pytorch_script(network, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["net.py", "data.npz", "-o", "trained.npz", "--epochs", "3"])
    script["main"]()
    assert "Load weights" in capsys.readouterr().out
    expected = script["load"]("trained.npz")(torch.from_numpy(x)).detach().numpy()
    assert not np.allclose(expected, network(x), atol=0.01)
    assert_same(expected, load_weights(network, "trained.npz"), x)
    assert_same(expected, load_weights(network.rename("Conv", "edges"), "trained.npz"), x)


def test_what_the_script_of_the_first_release_wrote():
    """`x` and `y` are a batch, and what that script's trained module made of it."""
    network = load_weights(load(FIXTURES / "script-0.1.0.cnn"), FIXTURES / "script-0.1.0.npz")
    with np.load(FIXTURES / "script-0.1.0-answers.npz") as arrays:
        assert_same(arrays["y"], network, arrays["x"])


def test_the_names_that_a_wrapper_adds_are_ignored(weights, tmp_path):
    with np.load(weights) as arrays:
        np.savez(tmp_path / "ddp.npz", **{f"module.{k}": arrays[k] for k in sorted(arrays)})
    assert load_weights(small(), tmp_path / "ddp.npz") == load_weights(small(), weights)


@pytest.mark.parametrize(
    ("network", "words"),
    [
        (small(outputs=3), "the matrix of Dense is 2×56, but 3×56 is needed"),
        (small(Conv(filters=4, padding="same")), "lacks conv_2.weight, the kernel of Conv 2"),
        (small().remove("BatchNorm"), "holds batch_norm.weight, .* which no block here has"),
    ],
)
def test_another_networks_weights_are_refused(network, words, weights):
    with pytest.raises(StudioError, match=words):
        load_weights(network, weights)


def test_other_files_are_named(weights, tmp_path):
    np.savez(tmp_path / "data.npz", x=[1], y=[2])
    (tmp_path / "cut.npz").write_bytes(weights.read_bytes()[:500])
    with np.load(weights) as arrays:
        np.savez(tmp_path / "nan.npz", **{**arrays, "dense.bias": np.float32([0, np.nan])})
        np.savez(tmp_path / "code.npz", **{**arrays, "dense.bias": np.array([print, print])})
    for name, words in {
        "data.npz": "holds x, y, which are not this network's weights",
        "cut.npz": "damaged",
        "nan.npz": "bias of Dense is not finite",
        "code.npz": "holds object values",
        "model.pt": "write one with np.savez",
    }.items():
        with pytest.raises(StudioError, match=words):
            load_weights(small(), tmp_path / name)
    with pytest.raises(StudioError, match=r"holds only weights.*--weights"):
        Project.open(weights)


def test_a_later_run_says_that_it_cannot_know_what_the_script_saw(weights, tmp_path):
    known = train(small(), bumps(), epochs=1).network
    save(load_weights(known, weights), tmp_path / "back.cnn")
    before, after = (train(n, bumps(), epochs=1) for n in (known, load(tmp_path / "back.cnn")))
    assert not any("flatter" in note for note in before.notes)
    assert any("flatter" in note for note in after.notes)
    assert after.validation.samples == before.validation.samples


def test_the_command_loads_them(weights, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(small(), "small.cnn")
    assert main(["convert", "small.cnn", "better.cnn", "--weights", str(weights)]) == 0
    assert load("better.cnn").blocks == emptied(small()).blocks != small().blocks
    assert main(["convert", "lenet", "no.cnn", "--weights", str(weights)]) == 2
    assert "the kernel of Conv is 4×1×3" in capsys.readouterr().err
    assert not Path("no.cnn").exists()
