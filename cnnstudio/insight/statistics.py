"""How one sample's values in a block are spread."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cnnstudio.core.arrays import Array, Shape

Order = Literal["in order", "most varied first", "highest peak first", "highest mean first"]

BINS = 40
_SIDE = 20  # cells of a map that are enough to judge it by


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


def most_varied(values: Array) -> Array:
    """One sample's channels, those with the most to see first. Units go by their size."""
    if math.prod(values.shape[1:]) == 1:
        return np.argsort(-np.abs(np.nan_to_num(values.ravel())), kind="stable")
    some = values[(slice(None), *(slice(None, None, -(-n // _SIDE)) for n in values.shape[1:]))]
    rows = (some if values.ndim == 3 else values).reshape(len(values), -1)
    with np.errstate(all="ignore"):
        return np.argsort(-np.nan_to_num(rows.std(1)), kind="stable")


def sorted_channels(values: Array, order: Order) -> Array:
    rows = np.nan_to_num(values.reshape(len(values), -1))
    if order == "most varied first":
        return most_varied(values)
    if order == "in order":
        return np.arange(len(values))
    return np.argsort(
        -(rows.max(1) if order == "highest peak first" else rows.mean(1)), kind="stable"
    )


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


def active_cell(values: Array, cell: Shape) -> Shape:
    """The highest unit; or in a map this cell, or the most unusual one if this is background."""
    if values.ndim == 1:
        return (int(values.argmax()),)
    with np.errstate(all="ignore"):
        lift = np.nan_to_num(np.abs(values[cell[0]] - np.median(values[cell[0]])))
    if lift[cell[1:]] >= lift.max() / 10:
        return cell
    return (cell[0], *map(int, np.unravel_index(lift.argmax(), lift.shape)))
