"""A sample made into what a network takes."""

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.images import Picture, background, resized
from cnnstudio.data.ink import centred_ink
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import signal_window, step_of

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def prepare(sample: Sample, spec: InputSpec) -> Array:
    """An array of the input's shape, before `InputSpec.standardise` is applied."""
    return prepared(sample, spec)[0]


def prepared(sample: Sample, spec: InputSpec) -> tuple[Array, list[str]]:
    """What `prepare` gives, and a short phrase for each thing that was done."""
    are_images = sample.values.ndim == len(spec.shape) == 3
    values, done = _image(sample, spec) if are_images else signal_window(sample, spec)
    return sealed(values), done


def sized_for(network: Network, sample: Sample) -> Network:
    """With fit="own", the network at this sample's size and with the same weights."""
    spec = network.input
    shape = (spec.shape[0], *sample.values.shape[1:])
    if len(shape) == 2:
        shape = (shape[0], max(1, round(shape[1] / step_of(sample, spec))))
    if spec.fit != "own" or len(shape) != len(spec.shape) or shape == spec.shape:
        return network
    refusal = f"{sample.name} cannot keep its own size of {shape_text(shape[1:])}."
    advice = "Choose another fit on the Input block."
    try:
        sized = network.with_input(shape=shape)
    except StudioError as error:
        raise StudioError(f"{refusal} {error} {advice}") from None
    for before, after in zip(network.blocks, sized.blocks, strict=True):
        fault = sized.steps[after.id].fault
        if fault and network.steps[before.id].shape:
            raise StudioError(f"{refusal} {after.name}: {fault.message} {advice}")
        if before.weights and after.weights.shapes != before.weights.shapes:
            raise StudioError(
                f"{refusal} The weights of {after.name} are for an input of "
                f"{shape_text(spec.shape[1:])}. {advice}"
            )
    return sized


def thumbnail(sample: Sample, side: int) -> Array:
    """A picture as it came, in (height, width, 3) bytes, with its longer side `side` long."""
    values = sample.values
    if values.ndim != 3:
        raise StudioError(f"{sample.name} is not a picture.")
    height, width = (max(1, round(n * side / max(values.shape[1:]))) for n in values.shape[1:])
    small = resized(values if len(values) == 3 else values[:1], height, width)
    if sample.kind == "values":
        small = (small - small.min()) / (np.ptp(small) or 1)
    pixels = np.rint(np.clip(_with_channels(small, 3), 0, 1) * 255)
    return np.ascontiguousarray(pixels.transpose(1, 2, 0), np.uint8)


def _image(sample: Sample, spec: InputSpec) -> tuple[Array, list[str]]:
    values, done = sample.values, []
    channels, height, width = spec.shape
    is_picture = sample.kind == "picture"
    centre = is_picture and spec.centre
    if sample.kind != "values" and len(values) == 3 and (channels != 3 or centre):
        values = np.einsum("c,chw->hw", _LUMA, values)[None]
        done.append("made grey")
    if centre:
        ink, was_dark, steps = centred_ink(values[0], height, width)
        inverted = was_dark if spec.invert == "auto" else spec.invert == "yes"
        values = (ink if inverted == was_dark else 1 - ink)[None]
        done += steps
    else:
        values = _fitted(values, height, width, spec.fit)
        if inverted := is_picture and _is_inverted(values, spec.invert):
            values = 1 - values
    if inverted:
        done.append("inverted")
    rows, columns = sample.values.shape[1:]
    if not centre and rows * width != columns * height:
        done.append({"crop": "cropped", "stretch": "stretched"}.get(spec.fit, "padded"))
    if isinstance(sample, Picture):
        rows, columns = sample.full_size
    if (rows, columns) != (height, width):
        done.append(f"scaled from {columns}×{rows}")
    if len(values) != channels:
        done.append(f"{len(values)} channel(s) made {channels}")
    if sample.kind != "values":
        values = spec.black + values * (spec.white - spec.black)
    return _with_channels(values, channels), done


def _with_channels(values: Array, channels: int) -> Array:
    return values if len(values) == channels else values[np.arange(channels) % len(values)]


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
    fitted[:] = background(small)[:, None, None]
    fitted[:, top : top + tall, left : left + wide] = small
    return fitted


def _is_inverted(picture: Array, invert: str) -> bool:
    if invert != "auto":
        return invert == "yes"
    # Grey paper counts as light too, as long as the ink is darker still.
    lightest, darkest = float(picture.max()), float(picture.min())
    middle = (lightest + darkest) / 2 if lightest - darkest > 0.1 else 0.5
    return bool(background(picture).mean() > middle)
