"""The stretch of a signal that a network sees."""

import math
from fractions import Fraction

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.sample import Sample

_MOST_RESAMPLING = 4096
_FILTER_REACH = 128  # samples at the lower rate, to either side


def signal_window(sample: Sample, spec: InputSpec) -> tuple[Array, list[str]]:
    """The values from `sample.start` on, in the input's shape, and what was done to them."""
    if sample.values.ndim > 2 or len(spec.shape) > 2:
        kinds = {1: "a flat list", 2: "a signal", 3: "an image"}
        raise StudioError(
            f"{sample.name} is {kinds[sample.values.ndim]}, but the network takes "
            f"{kinds[len(spec.shape)]} of {shape_text(spec.shape)}."
        )
    length, total, step = spec.shape[-1], sample.values.shape[-1], step_of(sample, spec)
    start = min(max(0, sample.start), total)
    kept = min(length, round((total - start) / step))
    done = []
    if step == 1:
        values = as_floats(sample, np.atleast_2d(sample.values)[:, start : start + kept])
    else:
        values = _resampled(sample, start, kept, step)
        done.append(f"resampled from {sample.rate:,.7g} to {spec.sample_rate:,.7g} Hz")
    values, mixing = _with_channels(values, channels_of(spec), sample.is_sound)
    done += mixing
    if start or round(total / step) > length:
        done.append(f"cut to {min(total - start, round(length * step)):,} of {total:,} samples")
    if missing := length - values.shape[1]:
        values = np.pad(values, ((0, 0), (0, missing)))
        done.append(f"padded with {missing:,} zero{'s' * (missing > 1)}")
    return sealed(values.reshape(spec.shape)), done


def whole_signal(sample: Sample, channels: int, rate: float | None) -> Array:
    """All of it, with so many channels and at this rate."""
    spec = InputSpec(shape=(channels, 1), sample_rate=rate)
    if (step := step_of(sample, spec)) == 1 and len(sample.values) == channels:
        return as_floats(sample, sample.values)
    length = max(1, round(sample.values.shape[-1] / step))
    return signal_window(sample, spec.with_options(shape=(channels, length)))[0]


def channels_of(spec: InputSpec) -> int:
    """A flat input counts as one channel."""
    return spec.shape[0] if len(spec.shape) > 1 else 1


def step_of(sample: Sample, spec: InputSpec) -> float:
    """How many of the sample's own samples make one of the input's."""
    if not sample.rate or not spec.sample_rate:
        return 1
    # A table's rate comes from rounded times, so a near miss means the same rate.
    near = math.isclose(sample.rate, spec.sample_rate, rel_tol=0 if sample.is_sound else 1e-3)
    return 1 if near else sample.rate / spec.sample_rate


def as_floats(sample: Sample, part: Array) -> Array:
    """Some of the sample's values as float32; sound runs from -1 to 1."""
    if sample.is_sound and part.dtype == np.int16:
        return np.asarray(part / np.float32(32768))
    return np.asarray(part, np.float32)


def _resampled(sample: Sample, start: int, count: int, step: float) -> Array:
    import soxr

    if not 1 / _MOST_RESAMPLING <= step <= _MOST_RESAMPLING:
        raise StudioError(
            f"{sample.name} has {sample.rate:,.7g} samples a second, which is too far from the "
            "input's sample rate to resample."
        )
    values = np.atleast_2d(sample.values)
    if not count:
        return np.zeros((len(values), 0), np.float32)
    # The filter needs the window's neighbours: as many as make a whole number of new samples.
    ratio = Fraction(step).limit_denominator(math.ceil(1000 / step))
    periods = math.ceil(_FILTER_REACH / min(ratio.numerator, ratio.denominator))
    margin, skipped = periods * ratio.numerator, periods * ratio.denominator
    first, last = start - margin, start + math.ceil(count * step) + margin
    part = as_floats(sample, values[:, max(0, first) : last])
    beyond = ((0, 0), (max(0, -first), max(0, last - values.shape[1])))
    # Silence surrounds a sound, but a jump to zero would make a sensor's signal ring.
    part = np.pad(part, beyond) if sample.is_sound else np.pad(part, beyond, "edge")
    return np.asarray(soxr.resample(part.T, step, 1).T[:, skipped : skipped + count])


def _with_channels(values: Array, channels: int, is_sound: bool) -> tuple[Array, list[str]]:
    held = len(values)
    if held == channels:
        return values, []
    if is_sound and channels == 1:
        return values.mean(0, keepdims=True), [f"{held} channels mixed to mono"]
    if held > channels:
        return values[:channels], [f"only the first {channels} of {held} channels used"]
    repeated = f"{held} channel{'s' * (held > 1)} repeated to make {channels}"
    return values[np.arange(channels) % held], [repeated]
