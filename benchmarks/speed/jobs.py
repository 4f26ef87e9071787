"""Files, explanations and commands. As in `contests`, each side returns the call to be timed."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.speed.contests import samples
from benchmarks.speed.networks import NETWORKS, ours, pytorch
from benchmarks.speed.tables import Row
from benchmarks.speed.timing import race

# Installed programs start from cached bytecode.
_ENVIRONMENT = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
_COMMANDS = [
    "--help",
    "summary lenet",
    "run lenet digit.npy",
    "convert lenet net.onnx",
    "convert lenet net.c",
    "render lenet -o net.png",
    "train lenet digits.npz --epochs 1 -o net.cnn",
    "plugins list",
]


def files(names):
    peers = {
        "save": "torch.save",
        "open": "torch.load",
        "export": "torch.onnx.export",
        "import": "an onnxruntime session",
        "saliency": "autograd",
    }

    def rows(folder):
        for name in (name for name in ("lenet", "resnet-18") if name in names or not names):
            for job, peer in peers.items():
                case = job, name, folder
                mine, theirs, _ = race((our_job, *case), {peer: (their_job, *case)})
                yield Row(f"{job}, {name}", 1000 * min(mine), 1000 * theirs, "ms", peer)

    with tempfile.TemporaryDirectory() as folder:
        yield "files and explanations", rows(Path(folder))


def commands(_):
    def row(command, folder):
        mine = python, folder, "-m", "cnnstudio", *command.split()
        ours, theirs, peer = race(mine, {"import torch": (python, folder, "-c", "import torch")})
        return Row(f"`{command}`", 1000 * min(ours), 1000 * theirs, "ms", peer)

    with tempfile.TemporaryDirectory() as folder:
        digits = samples((1, 28, 28), 100)
        np.save(Path(folder, "digit.npy"), digits[0])
        np.savez(Path(folder, "digits.npz"), x=digits, y=np.arange(100) % 10)
        yield "a whole command", (row(command, folder) for command in _COMMANDS)


def python(folder, *arguments):
    settings = {"cwd": folder, "env": _ENVIRONMENT | {"CNNSTUDIO_HOME": folder}}
    command = [sys.executable, *arguments]
    return lambda: subprocess.run(command, capture_output=True, check=True, **settings)


def our_job(job, name, folder):
    from cnnstudio import export, load, save
    from cnnstudio.learn.attribution import saliency

    network, x = ours(name), samples(NETWORKS[name][0], 1)
    return {
        "save": lambda: save(network, folder / "net.cnn"),
        "open": lambda: load(folder / "net.cnn"),
        "export": lambda: export(network, folder / "net.onnx"),
        "import": lambda: load(folder / "net.onnx"),
        "saliency": lambda: saliency(network.trace(x), 0),
    }[job]


def their_job(job, name, folder):
    import onnxruntime
    import torch

    model = pytorch(name).requires_grad_(False)
    x = torch.from_numpy(samples(NETWORKS[name][0], 1)).requires_grad_()
    return {
        "save": lambda: torch.save(model.state_dict(), folder / "net.pt"),
        "open": lambda: model.load_state_dict(torch.load(folder / "net.pt")),
        "export": lambda: torch.onnx.export(model, (x,), folder / "peer.onnx", verbose=False),
        "import": lambda: onnxruntime.InferenceSession(folder / "net.onnx"),
        "saliency": lambda: torch.autograd.grad(model(x)[0, 0], x)[0].abs().amax(1),
    }[job]
