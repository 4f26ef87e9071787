"""Making a network int8 on some of its data, and measuring on the rest what that costs."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.int8.calibration import calibrated
from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
from cnnstudio.core.progress import report
from cnnstudio.core.task import Task
from cnnstudio.core.trace import Trace
from cnnstudio.data.inputs import Skipped, every_sample
from cnnstudio.data.prepare import prepare
from cnnstudio.data.reading import Reading, Unclear
from cnnstudio.data.recording import windows
from cnnstudio.data.sets import (
    DataSet,
    Examples,
    Hints,
    Reader,
    examples_for,
    found_test,
    misfit,
    named,
    read_test,
    shaped_for,
    split,
)
from cnnstudio.data.sets.reader import Data
from cnnstudio.learn.evaluation import affordable, at_most, parts
from cnnstudio.learn.mistakes import trial_for

_WORK = 30_000_000_000  # for calibrating, and again for measuring, as `Step.work` counts it
_FEWEST, _MOST_CALIBRATING, _MOST_MEASURED = 100, 500, 10_000
_MOST_UNLABELLED_VALUES = 50_000_000
_NOT_APART = "These were calibrated on too, so this is no test."


@dataclass(frozen=True, eq=False)
class Samples:
    inputs: Callable[[Array], Array]
    indices: Array
    name: str
    caveat: str = ""  # why they are no fair test, or have no score
    labelled: Examples | None = None

    def batches(self, network: Network, most: int, doing: str) -> Iterator[tuple[Array, Array]]:
        """Indices and inputs, of a fixed random part if they are many or the network is costly."""
        chosen, done = at_most(self.indices, _count(network, most)), 0
        for part in parts(network, chosen):
            report(doing, done, len(chosen))
            yield part, self.inputs(part)
            done += len(part)


@dataclass(frozen=True)
class Quantized:
    """An int8 network against its floats. Without labels that suit it, there are no metrics."""

    network: Network
    samples: int  # that were measured
    measured_on: str  # such as "test samples"
    caveat: str
    float_metrics: Metrics | None
    int8_metrics: Metrics | None
    agreement: float | None  # the share of the samples that get the same class from both
    # For each block by name, how far its output is from the float one, as a share of that (RMS).
    errors: dict[str, float] = field(repr=False)

    @property
    def float_accuracy(self) -> float | None:
        return self.float_metrics.accuracy if self.float_metrics else None

    @property
    def int8_accuracy(self) -> float | None:
        return self.int8_metrics.accuracy if self.int8_metrics else None

    @property
    def headline(self) -> tuple[str, str, str]:
        """The name of the figure to compare by, then its value as float and as int8."""
        a, b = self.float_metrics, self.int8_metrics
        if a is None or b is None:
            same = "" if self.agreement is None else f"{self.agreement:.2%}"
            return ("Same class", "", same) if same else ("Accuracy", "?", "?")
        if a.iou:
            return "Mean IoU", f"{a.mean_iou:.2%}", f"{b.mean_iou:.2%}"
        if a.accuracy is None:
            return "Squared error", f"{a.loss:.4g}", f"{b.loss:.4g}"
        return "Accuracy", f"{a.accuracy:.2%}", f"{b.accuracy:.2%}"

    @property
    def about(self) -> str:
        return f"Measured on {self.samples:,} {self.measured_on}. {self.caveat}".strip()


def quantize(
    network: Network, data: DataSet | Data | Array, *, test: DataSet | Data | None = None
) -> Quantized:
    """Calibrates a network for int8. `data` is as for `train`, or inputs without labels.

    The result has the int8 `network`, its `int8_accuracy` beside the `float_accuracy`, and each
    block's `errors`.
    """
    network.check()
    if isinstance(data, np.ndarray):
        return quantized(network, network.as_batch(data))
    try:
        found = data if isinstance(data, DataSet) else Reader(data).read(hints=Hints.of(network))
    except StudioError as error:
        if not isinstance(data, str | os.PathLike) or test is not None:
            raise
        return quantized(network, unlabelled(network, Path(data), Reading(), error))
    tested = test if test is None or isinstance(test, DataSet) else read_test(test, found)
    if test is None and isinstance(data, str | os.PathLike):
        tested = found_test(Path(data), found)[1]
    return quantized(network, found, tested)


def unlabelled(network: Network, path: Path, given: Reading, why_no_set: StudioError) -> Array:
    """A file or folder that is no data set as a batch of inputs, unless it may yet be one."""
    spec = network.input
    if not isinstance(why_no_set, Unclear):
        with suppress(StudioError, OSError):
            found = every_sample([path], spec, given, Skipped())
            cut = (window for sample in found for window in windows(sample, spec, given.hop))
            most = max(_FEWEST, _MOST_UNLABELLED_VALUES // math.prod(spec.shape))
            if prepared := [prepare(window, spec) for window in islice(cut, most)]:
                return np.stack(prepared)
    raise why_no_set


def quantized(network: Network, data: DataSet | Array, test: DataSet | None = None) -> Quantized:
    return compared(as_int8(network, data, test), data, test)


def as_int8(network: Network, data: DataSet | Array, test: DataSet | None = None) -> Network:
    batches = _parted(network, data, test)[0].batches(network, _MOST_CALIBRATING, "Calibrating")
    return calibrated(network, (batch for _, batch in batches))


@np.errstate(all="ignore")
def compared(network: Network, data: DataSet | Array, test: DataSet | None = None) -> Quantized:
    """An int8 network against its floats, on samples that `as_int8` leaves alone."""
    samples, floats = _parted(network, data, test)[1], network.as_float()
    examples = samples.labelled
    task = named(floats, examples.data).task if examples else floats.task
    rows: tuple[list[Array], list[Array]] = [], []
    squares, measured = np.zeros((2, len(network.ids))), list[int]()
    for part, batch in samples.batches(network, _MOST_MEASURED, "Measuring int8"):
        for rounded in network.traces(batch):
            exact, here = Trace(floats, rounded.batch), part[: len(rounded.batch)]
            for found, trace in zip(rows, (exact, rounded), strict=True):
                found.append(_row(task, trace, examples, here))
            for place, block_id in enumerate(network.ids):
                y = exact.outputs[block_id]
                for total, values in zip(squares, (rounded.outputs[block_id] - y, y), strict=True):
                    total[place] += np.square(values).sum(dtype=np.float64)
            measured, part = measured + here.tolist(), part[len(here) :]
    a, b = map(np.concatenate, rows)
    if not (np.isfinite(a).all() and np.isfinite(b).all()):
        raise StudioError("The network's outputs are not all finite numbers.")
    errors = np.nan_to_num(np.sqrt(squares[0] / np.where(squares[1] > 0, squares[1], 1)))
    return Quantized(
        network,
        len(measured),
        samples.name,
        samples.caveat,
        _metrics(task, a, examples, measured),
        _metrics(task, b, examples, measured),
        float(np.mean(task.predicted(a) == task.predicted(b))) if task.classes else None,
        dict(zip(map(network.name_of, network.ids), errors.tolist(), strict=True)),
    )


def _row(task: Task, trace: Trace, examples: Examples | None, indices: Array) -> Array:
    """The scores. Maps would fill the memory, so they are tallied at once."""
    scores = task.scores(trace)
    if examples and examples.data.target:
        return task.tallies(scores, examples.targets_at(indices), trace.batch)
    return scores[:, :1].copy() if task.kind == "maps" else scores


def _metrics(task: Task, rows: Array, examples: Examples | None, at: list[int]) -> Metrics | None:
    if examples is None:
        return None
    return (
        task.metrics_of(rows) if examples.data.target else task.metrics(rows, examples.targets[at])
    )


def _parted(
    network: Network, data: DataSet | Array, test: DataSet | None
) -> tuple[Samples, Samples]:
    """The samples to calibrate on, and those to measure on."""
    network.check()
    if isinstance(data, np.ndarray):
        return _halves(network, data.__getitem__, len(data), "They have no labels.")
    examples = examples_for(network, data)
    if cause := misfit(network, data):
        return _halves(network, examples.inputs, len(data), f"No score is given. {cause}")
    trial, everything = trial_for(network, data, test), np.arange(len(data))
    on_trial = examples if trial.data is data else examples_for(network, trial.data)
    measuring = Samples(on_trial.inputs, trial.indices, trial.name, trial.caveat, on_trial)
    calibrating = everything
    is_trained_on = shaped_for(network, data).akin_to(network.trained_on)
    if is_trained_on.any():
        calibrating = np.flatnonzero(is_trained_on)
    elif trial.data is data:
        measuring = replace(measuring, caveat=_NOT_APART)
        with suppress(StudioError):  # all are of one group
            parted = split(examples.data, 1 - _calibrating(network, len(data)) / len(data), 0)
            if len(parted.validation):
                calibrating = np.sort(parted.training)
                held = np.sort(parted.validation)
                measuring = replace(measuring, indices=held, caveat=trial.caveat)
    elif on_trial.data.among(examples.data.seen(everything))[trial.indices].all():
        measuring = replace(measuring, caveat=_NOT_APART)
    return Samples(examples.inputs, calibrating, ""), measuring


def _halves(
    network: Network, inputs: Callable[[Array], Array], count: int, caveat: str
) -> tuple[Samples, Samples]:
    """With no score to flatter, a few samples are better all spent on calibrating."""
    everything = np.arange(count)
    some = at_most(everything, max(_calibrating(network, count), _FEWEST))
    others = np.setdiff1d(everything, some)
    if not len(others):
        others, caveat = some, f"{caveat} {_NOT_APART}"
    return Samples(inputs, some, ""), Samples(inputs, others, "samples", caveat)


def _calibrating(network: Network, count: int) -> int:
    return min(_count(network, _MOST_CALIBRATING), -(-count // 2))


def _count(network: Network, most: int) -> int:
    return min(most, max(_FEWEST, affordable(network, _WORK)))
