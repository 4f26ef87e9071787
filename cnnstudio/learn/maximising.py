"""Activation maximisation: an input grown by gradient ascent until it excites a channel.

Plain ascent finds fine noise that only the network can see. Where a cell sees enough of the input,
the gradient is therefore smoothed, and the input shaken at each step
(Olah et al., "Feature Visualization", 2017).
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from cnnstudio.core.arrays import Array, Shape, sealed
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.sample import Sample
from cnnstudio.learn.backward import calls_of, walk_back
from cnnstudio.learn.evaluation import score_id

STEPS = 120
_SMALLEST_SMOOTHED, _SMALLEST_TURNED = 12, 20  # sides of a receptive field
_LARGEST_WHOLE = 32
_RATE, _MOMENTUM = 0.25, 0.7
_CLIPPED, _INKED = 0.01, 0.12  # the share of the field that may reach the end of the range
_COLOURFULNESS = 0.3  # in photos, red, green and blue mostly change together


@dataclass(frozen=True, eq=False)
class Growth:
    """The input after a step."""

    step: int
    sample: Sample
    pattern: Array  # the part of the sample's values that matters to the cell
    response: float  # of the cell, to the input before this step


def grow(network: Network, block_id: int, channel: int, steps: int = STEPS) -> Iterator[Growth]:
    """Raises the channel's middle cell. For probabilities, it raises the score behind them."""
    network = network.as_float()
    last = min(block_id, score_id(network), key=network.ids.index)
    front = network.cut_after(last).with_input(normalise="no", mean=0.0, deviation=1.0)
    front.check()
    spec, (channels, *sizes) = network.input, front.output_shape or (0,)
    name = f"{network.name_of(block_id)}, channel {channel}"
    if not 0 <= channel < channels:
        raise StudioError(
            f"{network.name_of(block_id)} has no channel {channel}. "
            f"They run from 0 to {channels - 1}."
        )
    cell, space = (0, channel, *(n // 2 for n in sizes)), spec.shape[1:]
    field = network.receptive_fields.get(last) or space
    side = min(max(field, default=1), max(space, default=1))
    (blank, reach), is_ink = _range(spec), _is_ink(spec)
    lowest, clipped = (0, _INKED) if is_ink else (-1, _CLIPPED)
    rng, smoothed = np.random.default_rng(0), _smoother(spec, side)
    pattern = smoothed(rng.standard_normal(spec.shape, np.float32))
    pattern *= 0.02 / abs(pattern).max()
    velocity, seen = np.zeros_like(pattern), np.zeros(spec.shape, bool)
    for step in range(steps):
        left = 1 - step / steps
        shake, shake_back = _shaking(space, side, rng)
        response, gradient = _slope(front, blank + reach * shake(pattern), cell)
        gradient = shake_back(gradient * reach)
        seen |= gradient != 0
        box = _box(seen)
        direction = smoothed(gradient)[box]
        velocity *= _MOMENTUM
        velocity[box] += (1 - _MOMENTUM) * direction / _peak(direction, _CLIPPED)
        pattern += _RATE * min(1, 0.1 + 2 * left) * velocity
        # Scaled down before it is clipped, so that it keeps its shades.
        pattern = np.clip(pattern / max(1, _peak(pattern[box], clipped)), lowest, 1)
        shown = np.zeros_like(pattern)
        shown[box] = pattern[box]
        sample = _sample(f"Grown for {name}", shown, spec)
        yield Growth(step + 1, sample, sample.values[_cropped(shown, box)], response)


def _is_picture(spec: InputSpec) -> bool:
    return len(spec.shape) == 3 and spec.shape[0] in (1, 3)


def _is_ink(spec: InputSpec) -> bool:
    """Such a network has only seen light strokes on black, so grey would mean nothing to it."""
    return _is_picture(spec) and spec.normalise == "no" and (spec.centre or spec.invert == "auto")


def _range(spec: InputSpec) -> tuple[Array, Array]:
    """What the first block gets for a blank input, and how far from that its values usually go."""
    if _is_picture(spec) and spec.normalise == "no":
        ends = (np.full((1, *spec.shape), v, np.float32) for v in (spec.black, spec.white))
        black, white = (spec.standardise(each)[0] for each in ends)
        blank = black if _is_ink(spec) else (black + white) / 2
        return blank, white - blank
    is_standard = spec.normalise.startswith("standard") or spec.deviation != 1
    return np.zeros((), np.float32), np.array(2 if is_standard else 1, np.float32)


def _sample(name: str, pattern: Array, spec: InputSpec) -> Sample:
    if _is_picture(spec):
        return Sample(name, pattern if _is_ink(spec) else (pattern + 1) / 2, "drawing")
    mean, deviation = (np.asarray(each, np.float32) for each in (spec.mean, spec.deviation))
    return Sample(name, (pattern.T * _range(spec)[1] * deviation + mean).T, rate=spec.sample_rate)


@np.errstate(all="ignore")
def _slope(network: Network, x: Array, cell: tuple[int, ...]) -> tuple[float, Array]:
    """A cell of the last block, and its gradient at the input."""
    trace = network.trace(x[None])
    dy = np.zeros_like(trace.output)
    dy[cell] = 1
    waiting = {network.ids[-1]: sealed(dy)}
    for call, dy, stops in walk_back(calls_of(network), trace.outputs, waiting, {*network.ids}):
        if stops:
            raise StudioError(
                f"No gradient passes back through {call.name}, whose layer has no backward."
            )
        # A ReLU at zero would stop the ascent before it starts, so the gradient is let through.
        dx = waiting[call.sources[0]]
        if not (call.weights or call.owner.many) and dx.shape == dy.shape and not dx.any():
            waiting[call.sources[0]] = dy
    if not np.isfinite(gradient := waiting[INPUT][0]).all():
        raise StudioError("The gradient is not a finite number, so it cannot be followed.")
    return float(trace.output[cell]), gradient


def _peak(values: Array, left_out: float) -> float:
    sizes = abs(values)
    return float(np.quantile(sizes, 1 - left_out, method="higher") or sizes.max() or 1)


def _box(seen: Array) -> tuple[slice, ...]:
    """All channels, at the positions that a gradient has reached."""
    places = np.nonzero(seen.any(0)) if seen.ndim > 1 and seen.any() else ()
    return slice(None), *(slice(at.min(), at.max() + 1) for at in places)


def _cropped(pattern: Array, box: tuple[slice, ...]) -> tuple[slice, ...]:
    """A large field's rim has next to no effect, and stays blank."""
    if pattern.ndim != 3 or min(pattern[box].shape[1:]) <= _LARGEST_WHOLE:
        return box
    return _box(abs(pattern) > 0.12 * abs(pattern).max())


def _smoother(spec: InputSpec, side: int) -> Callable[[Array], Array]:
    """Weights each frequency by about its share in natural pictures and signals."""
    if side < _SMALLEST_SMOOTHED:
        return lambda values: values
    axes, space = range(1, len(spec.shape)), spec.shape[1:]
    frequencies = np.meshgrid(*(np.arange(n) / (2 * n) for n in space), indexing="ij")
    # A signal's meaning often lies in its high frequencies, so they lose less.
    lowest, power = (min(4 / side, 0.12), 1.8) if len(space) == 2 else (0.15, 1.0)
    gains = (1 + sum(f**2 for f in frequencies) / lowest**2) ** (-power / 2)

    def smoothed(values: Array) -> Array:
        if _is_picture(spec):
            values = _COLOURFULNESS * values + (1 - _COLOURFULNESS) * values.mean(0)
        return np.asarray(fft.idctn(fft.dctn(values, axes=axes) * gains, axes=axes), np.float32)

    return smoothed


def _shaking(
    space: Shape, side: int, rng: np.random.Generator
) -> tuple[Callable[[Array], Array], Callable[[Array], Array]]:
    """A random small move of the input, and the move back."""
    if len(space) != 2 or side < _SMALLEST_TURNED:
        return (lambda x: x), (lambda x: x)
    angle, centre = rng.uniform(-0.15, 0.15), (np.array(space) - 1) / 2
    cos, sin = math.cos(angle), math.sin(angle)
    matrix = np.eye(3)
    matrix[:2, :2] = rng.uniform(0.9, 1.1) * np.array([[cos, -sin], [sin, cos]])
    matrix[:2, 2] = centre - matrix[:2, :2] @ centre + rng.uniform(-1, 1, 2) * side / 24

    def moved(x: Array, by: Array) -> Array:
        return np.stack([ndimage.affine_transform(each, by, order=1) for each in x])

    return (lambda x: moved(x, matrix)), (lambda x: moved(x, np.linalg.inv(matrix)))
