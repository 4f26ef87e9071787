"""The rows of the table. Each function yields `Row`s as they are measured."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.speed import contests
from benchmarks.speed.networks import NETWORKS, SUITE, WIDER, ours
from benchmarks.speed.timing import new_process, race, thread_counts

# A run is sized to take a good part of a second, counted in multiply-accumulates.
_RUN_WORK = 15_000_000_000
_WORK_A_VALUE = 50
_WORK_A_STEP = 20_000_000
_EPOCHS = 5  # the fewest that `train` makes by itself


class Row(NamedTuple):
    """`ours` and `theirs` are costs, such as seconds, so their ratio is above 1 if we are ahead."""

    what: str
    ours: float
    theirs: float
    unit: str
    peer: str
    first: float | None = None  # ours, the first time in a new process


def training(names):
    six, nine = _among(SUITE, names), _among(WIDER, names)
    for optimizer in ("sgd", "adam"):
        yield f"training with {optimizer}", (_trained(name, optimizer) for name in six)
    yield "training, other networks", map(_trained, nine)
    yield "training, ten times larger", (_trained(name, larger=True) for name in nine)


def forward(names):
    yield "one input, all outputs kept", (_traced(name) for name in _among(SUITE, names))


def onnxruntime(names):
    def row(name):
        case = name, NETWORKS[name][0], 1
        return _against_onnxruntime(contests.our_trace, contests.onnxruntime_trace, case)

    yield "one input, all outputs kept", map(row, _among(SUITE, names))


def edit(names):
    def rows(peer):
        for name in _among(SUITE, names):
            yield _against_onnxruntime(contests.our_edit, peer, (name, NETWORKS[name][0]))

    yield "an option edited, against a new session", rows(contests.onnxruntime_edit)
    yield "the same, against a new model and session", rows(contests.onnxruntime_edit_and_export)


def resnet(names):
    yield "224×224, all outputs kept", map(_traced, _among(["resnet-18"], names))


def memory(names):
    def row(name):
        case = name, NETWORKS[name][0], 10_000, 1, 32, "adam"
        peers = _pytorch(contests.pytorch_training, case)
        peaks = {key: _peak_megabytes(side) for key, side in peers.items()}
        best = min(peaks, key=peaks.get)
        return Row(name, _peak_megabytes((contests.our_training, *case)), peaks[best], "MB", best)

    yield "peak memory, training on 10,000 samples", map(row, _among(["lenet"], names))


def wide_forward(names):
    chosen, batched = _among(WIDER, names), _among(["motion", "lenet", "cifar"], names)
    yield "one input, other networks", map(_traced, chosen)
    yield "one input, ten times larger", (_traced(n, larger=True) for n in chosen)
    yield "256 inputs", (_traced(name, batch=256) for name in batched)
    read = contests.our_trace_read
    yield "256 inputs, each output read", (_traced(n, batch=256, contest=read) for n in batched)


def batch_sizes(names):
    batched = _among(["motion", "lenet", "cifar"], names)
    for batch in (1, 256):
        yield f"training, batches of {batch}", (_trained(name, batch=batch) for name in batched)


def _among(networks, names):
    return [name for name in networks if name in names or not names]


def _shape(name, larger):
    channels, *space = NETWORKS[name][0]
    factor = 10 ** (1 / len(space)) if larger else 1
    return channels, *(round(n * factor) for n in space)


def _trained(name, optimizer="adam", batch=32, larger=False):
    network = ours(name, shape := _shape(name, larger))
    work = network.macs + _WORK_A_VALUE * sum(step.values for step in network.steps.values())
    steps = math.ceil(_RUN_WORK / (batch * work + _WORK_A_STEP + 20 * network.parameters))
    epochs = min(max(steps // 10, 1), _EPOCHS)
    count = batch * max(steps // epochs, 2)
    case, seen = (name, shape, count, epochs, batch, optimizer), count * epochs
    mine, theirs, best = race(
        (contests.our_training, *case), _pytorch(contests.pytorch_training, case)
    )
    costs = [1e6 * seconds / seen for seconds in (min(mine), theirs, mine[0])]
    return Row(name, *costs[:2], "µs a sample", best, costs[2])


def _traced(name, batch=1, larger=False, contest=contests.our_trace):
    case = name, _shape(name, larger), batch
    mine, theirs, best = race((contest, *case), _pytorch(contests.pytorch_trace, case))
    return Row(name, 1e6 * min(mine), 1e6 * theirs, "µs", best)


def _against_onnxruntime(our_contest, their_contest, case):
    peers = {f"onnxruntime, {n} thread(s)": (their_contest, *case, n) for n in thread_counts()}
    mine, theirs, best = race((our_contest, *case), peers)
    return Row(case[0], 1e6 * min(mine), 1e6 * theirs, "µs", best)


def _pytorch(contest, case):
    layouts = ["channels first", "channels last"][: len(case[1]) - 1]
    return {
        f"PyTorch, {threads} thread(s), {layout}": (contest, *case, threads, layout)
        for threads in thread_counts()
        for layout in layouts
    }


def _peak_megabytes(side):
    with new_process() as process:
        return process.submit(_peak_after, side).result()


def _peak_after(side):
    side[0](*side[1:])()
    # Unlike getrusage, this does not start from the parent's peak. Shared pages count twice.
    processes = [psutil.Process(), *psutil.Process().children()]
    statuses = [Path(f"/proc/{each.pid}/status").read_text() for each in processes]
    return sum(int(re.search(r"VmHWM:\s*(\d+)", each)[1]) for each in statuses) * 1024 / 1e6
