"""A sample made into what a network takes."""

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.core.pictures import are_bytes, fitted_picture, prepared_picture, with_channels
from cnnstudio.core.resizing import resized
from cnnstudio.data.images import Picture
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import signal_window, step_of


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
    pixels = np.rint(np.clip(with_channels(small, 3), 0, 1) * 255)
    return np.ascontiguousarray(pixels.transpose(1, 2, 0), np.uint8)


def _image(sample: Sample, spec: InputSpec) -> tuple[Array, list[str]]:
    values, kind = sample.values, sample.kind
    if kind == "values" and are_bytes(values[None], spec) is not None:
        values, kind = values.astype(np.float32) / np.float32(255), "picture"
    elif kind == "values" and spec.arrays == "pixels" and values.shape != spec.shape:
        values, kind = (values - spec.black) / np.float32(spec.white - spec.black or 1), "drawing"
    if kind == "values":
        values, done = fitted_picture(np.asarray(values, np.float32), spec)
    else:
        values, done = prepared_picture(values, spec, is_drawn=kind == "drawing")
    rows, columns = sample.full_size if isinstance(sample, Picture) else sample.values.shape[1:]
    if (rows, columns) != spec.shape[1:]:
        done.append(f"scaled from {columns}×{rows}")
    if len(sample.values) != spec.shape[0] and "made grey" not in done:
        done.append(f"{len(sample.values)} channel(s) made {spec.shape[0]}")
    return with_channels(values, spec.shape[0]), done
