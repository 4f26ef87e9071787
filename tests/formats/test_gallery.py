import json
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file

from cnnstudio import StudioError, load, read_dataset, read_input, save
from cnnstudio.cli import main
from cnnstudio.core.progress import Cancelled, watched
from cnnstudio.data.sets import examples_for
from cnnstudio.formats import hub as client
from cnnstudio.formats.gallery import gallery, taken_from
from support.hub import made_up, offline, serving

PHOTOS = Path(str(files("cnnstudio_assets") / "data" / "photos"))


@pytest.fixture
def hub(tmp_path):
    with serving(tmp_path / "cache") as served:
        yield served


def has_made_up_weights(network):
    matrix = network.blocks[-2].weights["matrix"]
    return np.array_equal(matrix, made_up("mobilenet")["classifier.weight"])


def test_weights_are_downloaded_once_and_without_a_token(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_made_up")
    reports = []
    with watched(lambda *report: reports.append(report)):
        assert has_made_up_weights(load("mobilenet"))
    assert reports[0] == ("Downloading mobilenet (10 MB)", 0, 10_241_912)
    assert [token for method, _, token in hub.requests if method == "GET"] == [None]
    hub.requests.clear()
    assert has_made_up_weights(load("MobileNet"))
    assert not hub.requests


def test_a_stalled_download_can_be_cancelled_and_leaves_nothing(hub):
    def cancel_half_way(what, done, total):
        if done > total / 3:
            raise Cancelled

    hub.flowing.clear()
    with pytest.raises(Cancelled), watched(cancel_half_way):
        load("mobilenet")
    assert client.cached(gallery()["mobilenet"].repository) is None
    hub.flowing.set()
    assert has_made_up_weights(load("mobilenet"))


def test_a_damaged_copy_is_downloaded_again(hub):
    load("mobilenet")
    client.cached(gallery()["mobilenet"].repository).write_bytes(b"damaged")
    assert has_made_up_weights(load("mobilenet"))


def test_a_refusal_is_told_apart_from_being_offline(hub):
    with pytest.raises(StudioError, match=r"resnet18 \(47 MB\).*refused them \(HTTP 404\)"):
        load("resnet18")


@pytest.mark.parametrize("is_silent", [False, True])
def test_offline_it_says_so_soon(tmp_path, capsys, monkeypatch, is_silent):
    monkeypatch.setattr(client, "_SECONDS_TO_ANSWER", 0.3)
    began = time.monotonic()
    with offline(tmp_path, is_silent):
        assert main(["summary", "mobilenet"]) == 2
        assert time.monotonic() - began < 8
        assert main(["summary", "lenet"]) == 0
    said = capsys.readouterr().err
    assert "cannot be reached" in said
    assert "CNNSTUDIO_WEIGHTS" in said


def test_the_command_line_announces_the_size_apart_from_its_json(hub, capsys):
    assert main(["summary", "mobilenet", "--json"]) == 0
    printed = capsys.readouterr()
    assert "Downloading mobilenet (10 MB)" in printed.err
    assert "stage 5" in json.dumps(json.loads(printed.out)["groups"])


def test_a_named_folder_needs_no_hub(hub, tmp_path, monkeypatch):
    save_file(made_up("resnet18"), tmp_path / "resnet18.safetensors")
    monkeypatch.setenv("CNNSTUDIO_WEIGHTS", str(tmp_path))
    network = load("resnet18")
    assert network.parameters == 11_689_512  # as published
    assert network.class_names[285] == "Egyptian cat"
    assert not hub.requests
    save(network, tmp_path / "saved.cnn")
    assert load(tmp_path / "saved.cnn").input == network.input


def test_a_folder_of_other_things_is_refused(hub, tmp_path):
    entry, path = gallery()["resnet18"], tmp_path / "model.safetensors"
    with pytest.raises(StudioError, match="holds neither"):
        taken_from(tmp_path, entry)
    path.write_bytes(hub.file)
    with pytest.raises(StudioError, match=r"no conv1\.weight of 64×3×7×7"):
        taken_from(tmp_path, entry)
    path.write_bytes(hub.file[:-9])
    with pytest.raises(StudioError, match="damaged"):
        taken_from(tmp_path, entry)


def test_a_photo_is_resized_and_cropped_alike_alone_and_in_a_set(hub, tmp_path):
    network, cat = load("mobilenet"), Image.open(PHOTOS / "cat.jpg").resize((224, 224))
    for name, photo in (("a", cat), ("b", cat.rotate(90))):
        (tmp_path / "set" / name).mkdir(parents=True)
        photo.save(tmp_path / "set" / name / "photo.png")
    wanted = np.asarray(cat.resize((256, 256), Image.Resampling.BICUBIC))[16:240, 16:240]
    alone = read_input(tmp_path / "set/a/photo.png", network)
    in_set = examples_for(network, read_dataset(tmp_path / "set")).inputs([0])
    for found in (alone, in_set, network.as_batch(np.asarray(cat))):
        assert np.allclose(found.reshape(3, 224, 224), wanted.transpose(2, 0, 1) / 255, atol=1e-6)


def test_of_a_long_strip_the_middle_is_kept(hub, tmp_path):
    strip = Image.new("L", (60_000, 2))
    strip.paste(255, (29_990, 0, 30_010, 2))
    strip.save(tmp_path / "strip.png")
    assert read_input(tmp_path / "strip.png", load("mobilenet")).min() == 1


TIMM = """
import sys
sys.path.append(sys.argv[1])
import numpy, torch
from PIL import Image
try:
    import torchvision
except RuntimeError:  # its compiled operators are for another build of PyTorch
    for module in [m for m in sys.modules if m.startswith("torchvision")]:
        del sys.modules[module]
    for name in ("nms", "qnms"):
        schema = "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
        torch.library.define(f"torchvision::{name}", schema)
import timm
found, photos = {}, [Image.open(path).convert("RGB") for path in sys.argv[3:]]
for name in ("mobilenetv3_small_100.lamb_in1k", "resnet18.a1_in1k"):
    model = timm.create_model(name, pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    found[name] = model(torch.stack([*map(prepare, photos)])).softmax(1).detach().numpy()
numpy.savez(sys.argv[2], **found)
"""


@pytest.mark.peers
def test_the_same_photo_files_give_timms_probabilities(tmp_path):
    """With the real weights. timm is kept apart, as its torchvision may not suit this PyTorch."""
    install = ["install", "--quiet", "--no-deps", "--target", tmp_path / "site"]
    packages = ["timm==1.0.32", "torchvision==0.29.1"]
    subprocess.run([sys.executable, "-m", "pip", *install, *packages], check=True)
    paths = sorted(PHOTOS.glob("*.jpg"))
    for i, size in enumerate([(640, 427), (333, 1001), (224, 224), (100, 75), (1920, 1080)]):
        paths.append(tmp_path / f"{i}.{'png' if i % 2 else 'jpg'}")
        Image.open(paths[i]).resize(size).convert("L" if i == 3 else "RGB").save(paths[-1])
    command = [sys.executable, "-c", TIMM, tmp_path / "site", tmp_path / "timm.npz", *paths]
    subprocess.run(command, check=True)
    with np.load(tmp_path / "timm.npz") as wanted:
        for name, entry in gallery().items():
            network = load(name)
            found = np.concatenate([network(read_input(path, network)) for path in paths])
            error = np.abs(found - wanted[entry.repository.removeprefix("timm/")]).max(1)
            assert error.max() < 1e-4, name
