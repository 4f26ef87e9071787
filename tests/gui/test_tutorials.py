"""The tutorials, step by step from their pages, and what a reader has at the end of each."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

from cnnstudio import Project, load
from cnnstudio.formats.c import footprint
from support.hub import made_up, offline
from support.sets import beeps, picture
from support.tutorial import TUTORIALS, Reader


@pytest.fixture
def reader(studio, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Reader(studio(), capsys)


def test_each_tutorial_is_followed_here():
    followed = re.findall(r'follow\("([\w-]+)"\)', Path(__file__).read_text("utf-8"))
    assert sorted(followed) == sorted(page.stem for page in TUTORIALS.glob("*.md"))


@pytest.mark.parametrize(
    "step", ["1. Click **Nonesuch**.", "1. Wiggle **New**.", "1. It says “no such thing”."]
)
def test_a_step_that_the_window_does_not_bear_out_fails(reader, step):
    with pytest.raises(AssertionError):
        reader.do(step)


def test_a_first_network_and_a_lecture(reader):
    reader.follow("first-network")

    saved = Project.open("first.cnn")
    names = [block.name for block in saved.network.blocks]
    assert names == ["Conv", "ReLU", "MaxPool", "Flatten", "Dense", "Softmax"]
    assert saved.runs[0].validation.accuracy > 0.85
    assert saved.network(saved.state.sample.values).argmax() == 7
    assert reader.user.network == load("blackboard")
    assert "MaxPool" in Path("blackboard.svg").read_text("utf-8")


def passing_colours(tensors):
    """Random weights whose features neither fade nor drown in the biases."""
    scales = (".weight", ".running_var")
    return {
        name: 1.5 * values if values.ndim > 1 else np.full_like(values, name.endswith(scales))
        for name, values in tensors.items()
    }


def test_your_own_photos(reader, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    colours = {"cup": (200, 0, 0), "key": (0, 200, 0), "pen": (0, 0, 200)}
    files = {f"photos/{name}/{i}.jpg": name for name in colours for i in range(6)}
    for file, name in (files | {"new.jpg": "cup"}).items():
        picture(tmp_path / file, colours[name] + rng.integers(0, 55, (48, 64, 3)))
    save_file(passing_colours(made_up("mobilenet")), tmp_path / "mobilenet.safetensors")

    with offline(tmp_path / "cache"):
        monkeypatch.setenv("CNNSTUDIO_WEIGHTS", str(tmp_path))
        reader.follow("your-own-photos")

    tuned = load("things.cnn")
    assert tuned.class_names == tuple(colours)
    assert all(block.frozen for block in tuned.blocks[:-2] if block.weights)
    assert reader.printed[-1] == "cup\n"
    assert Path("things.html").is_file() and Path("things.onnx").is_file()


def test_a_sensor_and_a_word_on_a_microcontroller(reader, tmp_path):
    beeps(tmp_path / "spoken", {"on": (400, 1600), "off": (1600, 400)})
    reader.follow("microcontroller")

    for file, flash, ram in [("moves.cnn", 32, 4), ("words-int8.cnn", 256, 64)]:
        needs = footprint(network := load(file))
        assert network.is_int8
        assert needs.weight_bytes <= flash * 1024 and needs.ram_bytes <= ram * 1024
    assert Project.open("moves.cnn").runs[0].validation.accuracy > 0.9
    assert network.class_names == ("off", "on", "nothing")
    assert any(name.endswith("Classify.ino") for name in zipfile.ZipFile("moves.zip").namelist())
