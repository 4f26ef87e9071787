"""How one sample's values in a block are spread."""

import math
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array

BINS = 40


@dataclass(frozen=True)
class Statistics:
    """The histogram, `low`, `high` and `mean` cover the finite values; with none they are NaN."""

    counts: Array
    edges: Array
    zero_share: float
    dead: tuple[int, ...]
    non_finite: int
    low: float
    high: float
    mean: float


def dead_channels(values: Array) -> Array:
    """Whether each channel of one sample (no batch axis) is zero all over."""
    return np.asarray(~values.any(tuple(range(1, values.ndim))))


def statistics(values: Array) -> Statistics:
    """The statistics of one sample (no batch axis)."""
    flat = values.ravel("K")
    usable = np.isfinite(flat)
    finite = (flat if usable.all() else flat[usable]).astype(np.float64)
    low = high = mean = math.nan
    ends = (0.0, 1.0)
    if finite.size:
        low, high, mean = float(finite.min()), float(finite.max()), float(finite.mean())
        margin = 0.0 if high > low else max(0.5, abs(low) / 2)
        ends = (low - margin, high + margin)
    counts, edges = np.histogram(finite, BINS, ends)
    return Statistics(
        counts,
        edges,
        zero_share=1 - int(np.count_nonzero(flat)) / flat.size,
        dead=tuple(np.flatnonzero(dead_channels(values)).tolist()),
        non_finite=flat.size - finite.size,
        low=low,
        high=high,
        mean=mean,
    )
