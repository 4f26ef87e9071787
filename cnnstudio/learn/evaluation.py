"""What a network does over a data set: its mistakes, its favourites, and what shifts do to it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.progress import report
from cnnstudio.core.resizing import background
from cnnstudio.core.trace import Trace
from cnnstudio.data.perturb import shifted
from cnnstudio.data.sets import DataSet, Examples, examples_for

_EXCITING_WORK = 20_000_000_000  # as `Step.work` counts it
_MOST_LOOKED_AT = 10_000
_MOST_SHIFTED = 1_000
_SHIFTS_EACH_WAY = 7
_INPUT_VALUES_AT_ONCE = 500_000


@dataclass(frozen=True)
class Excitement:
    found: list[tuple[int, float]]  # (index in the data set, value), the highest first
    looked_at: int


def most_exciting(
    network: Network, data: DataSet, block_id: int, channel: int, count: int = 24
) -> Excitement:
    """The samples on which a channel peaks highest. Of a large set, a fixed random part is read.

    A sample that leaves the channel at its lowest value is left out, so a dead one has none.
    """
    front = network.cut_after(block_id)
    front.check()
    channels = (front.output_shape or (0,))[0]
    if not 0 <= channel < channels:
        raise StudioError(
            f"{network.name_of(block_id)} has no channel {channel}. "
            f"They run from 0 to {channels - 1}."
        )
    most = min(_MOST_LOOKED_AT, max(4 * count, affordable(front, _EXCITING_WORK)))
    indices = at_most(np.arange(len(data)), most)
    highest, lowest = [], np.inf
    for _, trace in traces_over(front, examples_for(network, data), indices):
        values = trace.output[:, channel].reshape(len(trace.batch), -1)
        highest.append(values.max(1))
        lowest = np.fmin(lowest, np.fmin.reduce(values, None))
    peaks = np.concatenate(highest)
    best = [i for i in np.argsort(-peaks, kind="stable")[:count] if peaks[i] > lowest]
    return Excitement([(int(indices[i]), float(peaks[i])) for i in best], len(indices))


def confusion(truth: ArrayLike, predicted: ArrayLike, classes: int) -> Array:
    """Counts of samples: a row for each true class, a column for each predicted one."""
    rows, columns = np.asarray(truth, np.intp), np.asarray(predicted, np.intp)
    if rows.shape != columns.shape:
        raise StudioError(f"There are {rows.size:,} labels, but {columns.size:,} predictions.")
    if any(((each < 0) | (each >= classes)).any() for each in (rows, columns)):
        raise StudioError(f"Classes must be numbered from 0 to {classes - 1}.")
    counts = np.bincount((rows * classes + columns).ravel(), minlength=classes * classes)
    return counts.reshape(classes, classes)


def accuracy_by_shift(network: Network, data: DataSet, indices: ArrayLike) -> tuple[Array, Array]:
    """Shifts to the left (negative) and right, up to a quarter of the width, and the accuracies."""
    network.check()
    shape, examples = network.input.shape, examples_for(network, data)
    if len(shape) == 1:
        raise StudioError("Only signals and images can be shifted, but the input is a flat list.")
    if examples.targets.dtype.kind == "f":
        raise StudioError("Accuracy needs classes, but this data set holds numbers to predict.")
    chosen = at_most(np.asarray(indices, np.intp), _MOST_SHIFTED)
    if not len(chosen):
        raise StudioError("There are no samples to shift.")
    rightwards = np.linspace(0, max(1, shape[-1] // 4), _SHIFTS_EACH_WAY + 1).round().astype(int)
    shifts = np.union1d(-rightwards, rightwards)
    right, task = np.zeros(len(shifts)), network.with_task("classes").task
    for part in parts(network, chosen):
        batch = examples.inputs(part)
        fill = resting_values(batch)
        for i, shift in enumerate(shifts):
            moved = shifted(batch, (0, shift)[-(len(shape) - 1) :], fill)
            scores = np.concatenate([task.scores(trace) for trace in network.traces(moved)])
            right[i] += np.sum(task.predicted(scores) == examples.targets[part])
    return shifts, right / len(chosen)


def score_id(network: Network) -> int:
    """The block before a last softmax or sigmoid, or else the last."""
    if (link := network.task.link_block) is None:
        return network.ids[-1]
    source = network.steps[link].sources[0]
    # A Flatten may follow the softmax, and number the outputs anew.
    is_alike = (network.steps[source].shape or ())[:1] == (network.output_shape or ())[:1]
    return source if is_alike and not network.steps[link].specs else network.ids[-1]


def affordable(network: Network, work: int) -> int:
    """How many samples the network can compute with this much work."""
    return work // sum(step.work for step in network.steps.values())


def parts(network: Network, indices: Array) -> Iterator[Array]:
    """`indices` in runs whose inputs take little memory."""
    size = max(1, _INPUT_VALUES_AT_ONCE // math.prod(network.input.shape))
    return (indices[i : i + size] for i in range(0, len(indices), size))


def traces_over(
    network: Network, examples: Examples, indices: Array
) -> Iterator[tuple[Array, Trace]]:
    """A few of the indices at a time, with their trace. It reports its progress."""
    done = 0
    for part in parts(network, indices):
        for trace in network.traces(examples.inputs(part)):
            yield indices[done : done + len(trace.batch)], trace
            report("Running the network", done := done + len(trace.batch), len(indices))


def resting_values(batch: Array) -> Array:
    """For each sample's channels, what stands for nothing: a background, or a signal's median."""
    if batch.ndim == 4:
        return background(batch)
    return np.median(batch, 2) if batch.ndim == 3 else np.zeros((len(batch), 1))


def at_most(indices: Array, count: int) -> Array:
    """The same ones every time."""
    if len(indices) <= count:
        return indices
    # At random, since files are often sorted by label or take the labels in turn.
    return np.sort(np.random.default_rng(0).choice(indices, count, replace=False))
