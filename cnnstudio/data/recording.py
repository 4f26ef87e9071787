"""A signal that is longer than the input, seen one window at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import as_floats, signal_window, step_of

_VALUES_AT_ONCE = 1_000_000


def length_of(sample: Sample) -> int:
    return int(sample.values.shape[-1])


def window_length(sample: Sample, spec: InputSpec) -> int:
    """How many of the sample's own samples the input covers."""
    return max(1, round(spec.shape[-1] * step_of(sample, spec)))


def is_long(sample: Sample, spec: InputSpec) -> bool:
    if sample.values.ndim > 2 or len(spec.shape) > 2:
        return False
    return round(length_of(sample) / step_of(sample, spec)) > spec.shape[-1]


def windows(sample: Sample, spec: InputSpec, hop: int | None = None) -> Iterator[Sample]:
    """Named by their time, and side by side unless `hop` says. The last ends with the signal."""
    if not is_long(sample, spec):
        yield sample
        return
    width = window_length(sample, spec)
    last = max(0, length_of(sample) - width)
    for start in range(0, last + (hop or width), hop or width):
        begins = min(start, last)
        yield replace(sample, name=f"{sample.name} at {time_text(sample, begins)}", start=begins)


def time_text(sample: Sample, position: int) -> str:
    """Seconds, with the digits that tell one sample from the next; without a rate, a count."""
    if not sample.rate:
        return f"sample {position}"
    digits = max(1, math.ceil(math.log10(sample.rate)))
    return f"{position / sample.rate:.{digits}f}".rstrip("0").rstrip(".") + " s"


def overview(sample: Sample, bins: int) -> tuple[Array, Array]:
    """The lowest and the highest value in each of `bins` equal stretches, as (channels, bins)."""
    values = np.asarray(np.atleast_2d(sample.values))
    edges = np.arange(bins + 1) * length_of(sample) // bins
    low, high = np.empty((2, len(values), bins), values.dtype)
    for i, (first, last) in enumerate(pairwise(edges)):
        # Interleaved channels reduce many times faster once they are copied apart.
        part = np.ascontiguousarray(values[:, first : max(last, first + 1)])
        low[:, i], high[:, i] = part.min(1), part.max(1)
    return as_floats(sample, low), as_floats(sample, high)


def scores_over_time(network: Network, sample: Sample, most: int = 600) -> tuple[Array, Array]:
    """Up to `most` evenly spread starts from first to last, and the flat output at each."""
    spec = network.input
    last = max(0, length_of(sample) - window_length(sample, spec))
    starts = np.linspace(0, last, min(most, last + 1)).round().astype(np.int64)
    part = max(1, _VALUES_AT_ONCE // math.prod(spec.shape))
    scores = []
    for i in range(0, len(starts), part):
        moved = (replace(sample, start=int(start)) for start in starts[i : i + part])
        scores.append(network(np.stack([signal_window(each, spec)[0] for each in moved])))
    return starts, np.concatenate(scores).reshape(len(starts), -1)
