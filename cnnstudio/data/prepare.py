"""A sample made into what a network takes."""

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.images import resized
from cnnstudio.data.sample import Sample

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def prepare(sample: Sample, spec: InputSpec) -> Array:
    """An array of the input's shape, before its mean and deviation are applied."""
    values, shape = sample.values, spec.shape
    if values.ndim != len(shape):
        kinds = {1: "a flat list", 2: "a signal", 3: "an image"}
        raise StudioError(
            f"{sample.name} is {kinds[values.ndim]}, but the network takes {kinds[len(shape)]} "
            f"of {shape_text(shape)}."
        )
    if len(shape) < 3:
        return sealed(_padded_or_cut(_with_channels(values, shape[0]), shape))
    if sample.kind != "values" and len(values) == 3 and shape[0] != 3:
        values = np.tensordot(_LUMA, values, 1)[None]
    values = _fitted(values, shape[1], shape[2], spec.fit)
    if sample.kind == "picture" and _is_inverted(values, spec.invert):
        values = 1 - values
    if sample.kind != "values":
        values = spec.black + values * (spec.white - spec.black)
    return sealed(_with_channels(values, shape[0]))


def _with_channels(values: Array, channels: int) -> Array:
    return values if len(values) == channels else values[np.arange(channels) % len(values)]


def _padded_or_cut(values: Array, shape: Shape) -> Array:
    kept = values[..., : shape[-1]]
    fitted = np.zeros(shape, np.float32)
    fitted[..., : kept.shape[-1]] = kept
    return fitted


def _fitted(picture: Array, height: int, width: int, fit: str) -> Array:
    rows, columns = picture.shape[1:]
    if fit == "stretch" or rows * width == columns * height:
        return resized(picture, height, width)
    if fit == "crop":
        scale = max(height / rows, width / columns)
        tall, wide = max(1, round(height / scale)), max(1, round(width / scale))
        top, left = (rows - tall) // 2, (columns - wide) // 2
        return resized(picture[:, top : top + tall, left : left + wide], height, width)
    scale = min(height / rows, width / columns)
    tall, wide = max(1, round(rows * scale)), max(1, round(columns * scale))
    small = resized(picture, tall, wide)
    top, left = (height - tall) // 2, (width - wide) // 2
    fitted = np.empty((len(small), height, width), np.float32)
    fitted[:] = _background(small)[:, None, None]
    fitted[:, top : top + tall, left : left + wide] = small
    return fitted


def _background(picture: Array) -> Array:
    """Each channel's usual value along the edges."""
    edges = (picture[:, 0], picture[:, -1], picture[:, :, 0], picture[:, :, -1])
    return np.asarray(np.median(np.concatenate(edges, 1), 1))


def _is_inverted(picture: Array, invert: str) -> bool:
    if invert != "auto":
        return invert == "yes"
    # Grey paper counts as light too, as long as the ink is darker still.
    lightest, darkest = float(picture.max()), float(picture.min())
    middle = (lightest + darkest) / 2 if lightest - darkest > 0.1 else 0.5
    return bool(_background(picture).mean() > middle)
