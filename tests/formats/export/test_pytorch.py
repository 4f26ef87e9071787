import re
import sys

import numpy as np
import pytest

from cnnstudio import Network, export, load, load_weights
from cnnstudio.learn.backward import calls_of
from cnnstudio_layers import (
    BatchNorm,
    Conv,
    Dense,
    Dropout,
    Flatten,
    HardSigmoid,
    PReLU,
    ReLU,
    Sigmoid,
    Softmax,
)
from support.exported import command, pytorch_script


def test_the_module_reads_as_written_by_hand(tmp_path):
    text = export(load("classic"), tmp_path / "net.py")[0].read_text()
    for line in ("self.conv = nn.Conv2d(1, 8, 3)", "x = self.max_pool(x)", "= nn.Dropout(0."):
        assert line in text


def small(*ending):
    layers = [Conv(), BatchNorm(momentum=0.3), PReLU(), Conv(), BatchNorm(), ReLU(), Flatten()]
    network = Network((2, 9), [*layers, *ending])
    for name in ("Conv 2", "BatchNorm 2", "PReLU"):
        network = network.with_block(name, frozen=True)
    return network


@pytest.mark.peers
@pytest.mark.parametrize(
    "ending",
    [
        (Dense(), Softmax()),
        (Dense(),),
        (Dense(), Sigmoid()),
        (Dense(units=1), Sigmoid()),
        (Dense(units=1), HardSigmoid(slope=0.01)),
    ],
)
def test_a_training_step_has_our_loss_and_statistics(ending, tmp_path):
    import torch

    network, rng = small(*ending), np.random.default_rng(0)
    x, y = rng.normal(size=(6, 2, 9)).astype("f4"), np.arange(6) % 2
    outputs, stored = {0: x}, {}
    for call in calls_of(network):
        layer, given = call.layer, call.inputs(outputs)
        if not network.block(call.id).frozen:
            layer, stored[call.name] = layer.training(rng, given, **call.weights)
        outputs[call.id] = layer.forward(given, **call.weights)
    task = network.with_task("classes").task

    script = pytorch_script(network, tmp_path)
    model = script["load"]().train()
    found = script["loss_of"](model, torch.from_numpy(x), torch.from_numpy(y))
    assert found.item() == pytest.approx(task.loss(outputs[task.source], y)[0], 1e-5)
    np.testing.assert_allclose(model.batch_norm.running_var, stored["BatchNorm"]["variance"], 1e-5)
    assert not model.batch_norm_2.running_mean.any()
    learning = {name.split(".")[0] for name, p in model.named_parameters() if p.requires_grad}
    assert learning == {"conv", "batch_norm", "dense"}


@pytest.mark.peers
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("link", [(), (Sigmoid(),)])
def test_masks_have_our_loss(channels, link, tmp_path):
    import torch

    rng, classes = np.random.default_rng(0), "abc"[: max(2, channels)]
    network = Network((2, 9), [Conv(filters=channels), *link], classes=classes, predicts="maps")
    x, y = rng.normal(size=(6, 2, 9)).astype("f4"), rng.integers(len(classes), size=(6, 7))
    masks = np.eye(3)[y].swapaxes(1, 2) if channels > 1 else y
    script, task = pytorch_script(network, tmp_path), network.task
    found = script["loss_of"](script["load"](), torch.from_numpy(x), torch.from_numpy(y))
    assert found.item() == pytest.approx(task.loss(task.scores(network.trace(x)), masks)[0], 1e-5)


@pytest.mark.peers
def test_two_processes_train_it_under_torchrun(tmp_path, monkeypatch):
    import torch

    x = np.random.default_rng(0).normal(size=(130, 2, 9)).astype("f4")
    y = (x[:, 0].mean(1) > 0).astype(int)
    np.savez(tmp_path / "data.npz", x=x, y=y)
    network = small(Dropout(rate=0.1), Dense(units=2), Softmax())
    script = pytorch_script(network, tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    training = ["net.py", "data.npz", "-o", "trained.npz", "--epochs", "30", "--lr", "0.03"]
    printed = command(*torchrun, *loopback, *training, cwd=tmp_path, timeout=120).decode()
    assert len(re.findall("loss", printed)) == 30
    answers = script["load"](tmp_path / "trained.npz")(torch.from_numpy(x)).argmax(1).numpy()
    assert (answers == y).mean() > 0.9
    assert (load_weights(network, tmp_path / "trained.npz")(x).argmax(1) == answers).all()


@pytest.mark.peers
@pytest.mark.parametrize(
    ("gpus", "has_nccl", "processes", "expected"),
    [
        (2, True, 2, ("cuda:1", "nccl")),
        (2, False, 2, ("cuda:1", "gloo")),  # as on Windows
        (1, True, 2, ("cuda:0", "gloo")),
        (0, True, 2, ("cpu", "gloo")),
        (0, False, 1, ("mps", "gloo")),
    ],
)
def test_the_script_names_its_backend(gpus, has_nccl, processes, expected, tmp_path, monkeypatch):
    import torch

    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: not gpus)
    monkeypatch.setattr(torch.distributed, "is_nccl_available", lambda: has_nccl)
    monkeypatch.setenv("LOCAL_RANK", str(processes - 1))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", str(processes))
    assert pytorch_script(small(), tmp_path)["device_and_backend"](processes) == expected


@pytest.mark.peers
def test_the_script_matches_labels_to_the_networks_classes(tmp_path):
    network = small(Dense(units=3), Softmax()).with_task("classes", ("1", "2", "7"))
    targets_of = pytorch_script(network, tmp_path)["targets_of"]
    for labels in ([7, 1, 2], [7.0, 1.0, 2.0], ["7", "1", "2"], np.eye(3)[[2, 0, 1]]):
        assert targets_of(np.array(labels)).tolist() == [2, 0, 1]
    with pytest.raises(SystemExit, match="classes are"):
        targets_of(np.array([1, 5]))


@pytest.mark.peers
def test_the_script_knows_the_labels_of_renamed_classes(tmp_path):
    network = small(Dense(units=3), Softmax()).with_task("classes", ("1", "2", "3"))
    renamed = network.with_task("classes", ("sit", "walk", "run"))
    targets_of = pytorch_script(renamed, tmp_path)["targets_of"]
    for labels in ([2, 1], ["walk", "sit"]):
        assert targets_of(np.array(labels)).tolist() == [1, 0]
