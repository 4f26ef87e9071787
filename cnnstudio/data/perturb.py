"""Small changes to a prepared sample, to see what a network's answer withstands."""

from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.options import Options, Range
from cnnstudio.core.resizing import background

_FAR = 10**8


class Perturbation(Options):
    shift: Annotated[
        int,
        Range(-_FAR, _FAR, slider=(-14, 14)),
        "Cells along a signal, or to the right across an image.",
    ] = 0
    shift_down: Annotated[int, Range(-_FAR, _FAR, slider=(-14, 14)), "Cells down an image."] = 0
    rotation: Annotated[
        float, Range(-360, 360, slider=(-180, 180)), "Degrees clockwise, about an image's middle."
    ] = 0.0
    noise: Annotated[
        float,
        Range(0, 100, slider=(0, 1)),
        "The deviation of added noise, as a share of the sample's range.",
    ] = 0.0
    gain: Annotated[
        float,
        Range(-1000, 1000, slider=(0, 4)),
        "Multiplies a signal, or an image's distance from black.",
    ] = 1.0


def perturbed(values: Array, perturbation: Perturbation, spec: InputSpec) -> Array:
    """One prepared sample rotated, shifted, multiplied and made noisy, in that order."""
    change, result, is_image = perturbation, values, values.ndim == 3
    fill = background(values) if is_image else np.zeros(1)
    if is_image and change.rotation % 360:
        result = rotated(result, change.rotation, fill)
    offsets = (change.shift_down, change.shift) if is_image else (change.shift,)
    if any(offsets):
        channels = result[None] if values.ndim == 1 else result
        # A signal need not rest at zero, and a gap of zeros would add an edge to it.
        fill = fill if is_image else np.median(channels, 1)
        result = shifted(channels[None], offsets, fill).reshape(values.shape)
    if change.gain != 1:
        zero = spec.black if is_image else 0
        result = zero + (result - zero) * change.gain
    if change.noise:
        span = float(np.ptp(values)) or (abs(spec.white - spec.black) if is_image else 1)
        # The same pattern every time, so that a slider changes its strength and nothing else.
        pattern = np.random.default_rng(0).standard_normal(values.shape, np.float32)
        result = result + change.noise * span * pattern
    return values if result is values else sealed(result)


def noisy(batch: Array, share: float, rng: np.random.Generator) -> Array:
    """With Gaussian noise, whose deviation is this share of each sample's range."""
    if not share:
        return batch
    spans = np.ptp(batch, tuple(range(1, batch.ndim)), keepdims=True)
    return np.asarray(batch + share * spans * rng.standard_normal(batch.shape, np.float32))


def shifted(batch: Array, offsets: ArrayLike, fill: ArrayLike = 0) -> Array:
    """(batch, channels, *space) moved by whole cells towards higher indices.

    `offsets` has a number for each space axis, or a row of them for each sample. `fill` is one
    number, one a channel, or a row of those for each sample.
    """
    space = batch.shape[2:]
    moves = np.clip(np.broadcast_to(offsets, (len(batch), len(space))), np.negative(space), space)
    reach = np.abs(moves).max(0, initial=0)
    rimmed = np.empty((*batch.shape[:2], *(2 * reach + space)), batch.dtype)
    rimmed[:] = np.reshape(fill, (*np.shape(fill), *[1] * len(space)))
    rimmed[:, :, *map(slice, reach, reach + space)] = batch
    views = sliding_window_view(rimmed, space, tuple(range(2, batch.ndim)))
    corners: tuple[Any, ...] = (np.arange(len(batch)), slice(None), *(reach - moves).T)
    return np.asarray(views[corners])


def rotated(picture: Array, degrees: float, fill: Array) -> Array:
    """(channels, height, width) turned clockwise, with each channel's `fill` in the corners."""
    from PIL import Image

    def turned(plane: Array, rest: float) -> Array:
        # A rim of the fill, or Pillow would leave the turned edge jagged.
        rimmed = np.pad(plane.astype(np.float32) - np.float32(rest), 1)
        image = Image.fromarray(rimmed).rotate(-degrees, Image.Resampling.BILINEAR)
        return np.asarray(np.asarray(image)[1:-1, 1:-1] + np.float32(rest))

    return np.stack([turned(plane, rest) for plane, rest in zip(picture, fill, strict=True)])
