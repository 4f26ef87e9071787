"""The rows that need a real window. Each figure comes from a new process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.speed.networks import SUITE, ours
from benchmarks.speed.tables import Row
from benchmarks.speed.timing import thread_counts

_FRAME = 1000 / 60
_FREEZE = 100
_LAUNCHES = 5


def stroke(names):
    yield "a pen stroke, to pixels", (row for name in _images(names) for row in _stroked(name))


def launch(names):
    yield "launch, to the first maps", map(_launched, _images(names))


def frames(names):
    def rows():
        for name in (name for name in SUITE if name in names or not names):
            with _saved(name) as model:
                yield _against_a_frame(f"drawing on {name}", "stroke_ours", model)
        yield _against_a_frame("drawing on lenet while it trains", "stroke_ours", "lenet", "train")
        with _saved("resnet-50") as model:
            yield _against_a_frame("pan and zoom on resnet-50, unfolded", "pan_and_zoom", model)
            yield _against_a_frame("folding on resnet-50", "fold", model)
            yield _against_a_frame("pointing at cells of resnet-50", "point", model)
        yield _against_a_frame("sliding a kernel in lenet's close-up", "slide", "lenet")
        yield _against_a_frame("pointing at cells of lenet", "point", "lenet")
        yield _against_a_frame("undo and redo on lenet", "undo_and_redo", "lenet")

    yield "frame time, 95th percentile", rows()


def pauses(names):
    def rows():
        with _saved("resnet-50") as model:
            for job in ("onnx", "png", "svg", "open"):
                what = "opening its ONNX file" if job == "open" else f"exporting it as {job}"
                longest = 1000 * _probe("pause", model, job)[0]
                yield Row(what, longest, _FREEZE, "ms", "a pause that is felt")

    yield "the window's longest pause, with resnet-50 unfolded", rows()


def _images(names):
    return [name for name in ("lenet", "tiny-vgg") if name in names or not names]


@contextmanager
def _saved(name):
    from cnnstudio import save
    from cnnstudio.core.grouping import grouped_by_structure

    with tempfile.TemporaryDirectory() as folder:
        network = grouped_by_structure(ours(name)) if name == "resnet-50" else ours(name)
        save(network, path := Path(folder) / f"{name}.cnn")
        yield path


def _probe(*arguments):
    if "DISPLAY" not in os.environ:
        sys.exit("The window's rows need a display. Start this with xvfb-run.")
    with tempfile.TemporaryDirectory() as home:
        # Installed programs start from cached bytecode.
        environment = os.environ | {"CNNSTUDIO_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
        command = [sys.executable, "-m", "benchmarks.speed.window_probe", *map(str, arguments)]
        return np.array(json.loads(subprocess.check_output(command, env=environment)))


def _stroked(name):
    with _saved(name) as model:
        mine = 1000 * _probe("stroke_ours", model)
    peers = {
        f"matplotlib, {way}, {threads} thread(s)": 1000 * _probe("stroke_peer", name, way, threads)
        for way in ("draw", "blit")
        for threads in thread_counts()
    }
    for what, share in (("median", 50), ("95th percentile", 95)):
        theirs, best = min((np.percentile(taken, share), key) for key, taken in peers.items())
        yield Row(f"{name}, {what}", np.percentile(mine, share), theirs, "ms", best)


def _launched(name):
    def milliseconds(*arguments):
        start = time.time()
        return 1000 * (_probe(*arguments)[0] - start)

    with _saved(name) as model:
        pairs = [
            (milliseconds("launch_ours", model), milliseconds("launch_peer", name))
            for _ in range(1 + _LAUNCHES)
        ]
    mine, theirs = np.median(pairs[1:], 0)  # the first fills the caches
    return Row(name, mine, theirs, "ms", "PyTorch and matplotlib")


def _against_a_frame(what, *arguments):
    return Row(what, 1000 * np.percentile(_probe(*arguments), 95), _FRAME, "ms", "60 a second")
