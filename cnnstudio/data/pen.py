"""Changing a sample by hand: a soft pen for images, dragged samples for signals, typed numbers."""

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample

Point = tuple[float, float]

DRAWN = "your drawing"
_RADIUS = 1 / 24  # of the image's side: about as thick as an MNIST stroke


def blank(spec: InputSpec) -> Sample:
    zeros = sealed(np.zeros(spec.shape))
    return Sample(DRAWN, zeros, "drawing" if zeros.ndim == 3 else "values")


def stroked(sample: Sample, spec: InputSpec, start: Point, end: Point, erase: bool) -> Sample:
    """A line between two (row, column) points, in cells of the input."""
    values = np.array(_brightness(sample, spec))
    radius = max(0.6, min(spec.shape[1:]) * _RADIUS) * (1.6 if erase else 1)
    softness = max(1.0, radius / 2)
    a, b = np.array(start), np.array(end)
    low = np.clip(np.minimum(a, b) - radius - softness, 0, spec.shape[1:]).astype(int)
    high = np.clip(np.maximum(a, b) + radius + softness + 1, 0, spec.shape[1:]).astype(int)
    rows, columns = np.ogrid[low[0] : high[0], low[1] : high[1]]
    down, across, line = rows + 0.5 - a[0], columns + 0.5 - a[1], b - a
    along = np.clip((down * line[0] + across * line[1]) / max(line @ line, 1e-9), 0, 1)
    distance = np.hypot(down - along * line[0], across - along * line[1])
    ink = np.clip((radius - distance) / softness + 0.5, 0, 1)
    patch = values[:, low[0] : high[0], low[1] : high[1]]
    painted = np.minimum(patch, 1 - ink) if erase else np.maximum(patch, ink)
    patch[:] = np.where(ink > 0, painted, patch)
    return Sample(DRAWN, sealed(values), "drawing")


def dragged(sample: Sample, spec: InputSpec, channel: int, start: Point, end: Point) -> Sample:
    """The samples between two (position, value) points set on the line that joins them.

    The values are those that the first block gets, after `InputSpec.standardise`.
    """
    values = np.array(prepare(sample, spec))
    row = values if values.ndim == 1 else values[channel]
    first, last = (int(min(max(point[0], 0), len(row) - 1)) for point in (start, end))
    line = np.linspace(end[1], start[1], abs(last - first) + 1)
    positions = np.linspace(last, first, len(line)).round().astype(int)
    row[positions] = _unscaled(line, values, spec, positions if values.ndim == 1 else channel)
    return Sample(DRAWN, sealed(values))


def typed(sample: Sample, spec: InputSpec, cell: tuple[int, ...], value: float) -> Sample:
    """One cell set, so that the first block gets this value."""
    values = np.array(prepare(sample, spec))
    values[cell] = _unscaled(np.float64(value), values, spec, cell[0])
    if values.ndim < 3 or spec.arrays == "values":
        return Sample(DRAWN, sealed(values))
    # As plain values, whole numbers might be taken for the bytes of a picture.
    return Sample(DRAWN, sealed((values - spec.black) / (spec.white - spec.black or 1)), "drawing")


def is_blank(sample: Sample) -> bool:
    return sample.name == DRAWN and not sample.values.any()


def _unscaled(wanted: ArrayLike, values: Array, spec: InputSpec, channel: Array | int) -> Array:
    """The reverse of `InputSpec.standardise`."""
    mean, deviation = (
        np.broadcast_to(v, len(values))[channel] for v in (spec.mean, spec.deviation)
    )
    offset, scale = (np.broadcast_to(v, (1, *spec.shape)) for v in spec.own_scale(values[None]))
    standard = np.multiply(wanted, deviation) + mean
    return np.asarray(standard * scale[0, channel].flat[0] + offset[0, channel].flat[0])


def _brightness(sample: Sample, spec: InputSpec) -> Array:
    if sample.kind == "drawing" and sample.values.shape == spec.shape:
        return sample.values
    return (prepare(sample, spec) - spec.black) / (spec.white - spec.black or 1)
