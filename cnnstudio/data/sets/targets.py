"""A set's maps as one network should give them."""

import math
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.core.pictures import fitted_picture, in_range, prepared_picture
from cnnstudio.data.images import read_image
from cnnstudio.data.masks import read_mask
from cnnstudio.data.names import listed
from cnnstudio.data.sets.dataset import DataSet


def wanted_shape(data: DataSet, given: Shape) -> Shape:
    """Of the output, for an input of the `given` shape. A mask has a channel for each class."""
    target = data.target
    assert target is not None
    if target.values is None:
        return given
    sides = zip(given[1:], target.shape[1:], data.shape[1:], strict=False)
    channels = len(target.classes) or target.shape[0]
    return (channels, *(max(1, round(n * theirs / own)) for n, theirs, own in sides))


def map_shape(network: Network, data: DataSet) -> Shape:
    """The output's shape, or what it stands for if it is flat. Empty for a set with labels."""
    if data.target is None:
        return ()
    shape = network.output_shape or ()
    return shape if len(shape) > 1 else wanted_shape(data, network.input.shape)


def target_fault(network: Network, data: DataSet) -> str:
    """Why the network's output cannot be held against the set's maps."""
    target, spec, shape = data.target, network.input, network.output_shape or ()
    assert target is not None
    wanted, link = wanted_shape(data, spec.shape), network.task.link
    if target.values is not None and len(spec.shape) < 3 and spec.shape != data.shape:
        return f"Paired signals cannot be resized to {shape_text(spec.shape)}."
    if target.values is not None and spec.centre:
        return "The input is centred as handwriting, which would move it away from its target."
    if target.classes:
        is_binary = len(target.classes) == 2 and link != "softmax"
        has_channels = network.task.mask_classes or shape[:1] in (wanted[:1], (1,) * is_binary)
        fits = bool(has_channels) and _is_reduced(shape[1:], wanted[1:])
    else:
        is_recoloured = target.is_of_pictures and shape[:1] in ((1,), (3,))
        fits = shape in (wanted, (math.prod(wanted),))
        fits |= is_recoloured and shape[1:] == wanted[1:]
    if not fits:
        what = "masks" if target.classes else "targets"
        return (
            f"The {what} of {data.name} need an output of {shape_text(wanted)}, but the network "
            f"gives {shape_text(shape)}."
        )
    if unknown := [name for name in target.classes if name not in _class_places(network, data)]:
        return (
            f"The masks of {data.name} have classes that the network does not know: "
            f"{listed(unknown)}. It knows {listed(network.classes)}."
        )
    return ""


def paired_map(network: Network, data: DataSet, index: int) -> Array:
    """In the output's shape. A mask is one-hot, or 0 and 1 where there is one channel."""
    target, spec, shape = data.target, network.input, network.output_shape or ()
    assert target is not None
    assert target.values is not None
    own = map_shape(network, data)
    sized = spec.with_options(shape=own, invert="no")
    if isinstance(values := target.values[index], Path):
        try:
            values = (read_mask if target.legend else read_image)(values, values.name)
        except OSError as error:
            raise StudioError(explain(error)) from None
    if target.legend:
        cells = target.legend.classes_in(values)
        if cells.ndim == 3:
            cells = fitted_picture(cells, sized, is_mask=True)[0].astype(np.intp)
        else:
            cells = cells[:, :: cells.shape[1] // own[1]]
        places = _class_places(network, data)
        cells = np.array([places[name] for name in target.classes])[cells]
        channels = np.arange(own[0]) if own[0] > 1 else np.ones(1)
        return np.asarray(cells == channels.reshape(-1, *[1] * (len(own) - 1)), np.float32)
    white = _white(data, values)
    values = values.astype(np.float32) / np.float32(white or 1)
    if target.is_of_pictures:
        values = prepared_picture(values, sized)[0]
    elif values.ndim == 3:
        values = fitted_picture(in_range(values, spec) if white else values, sized)[0]
    return np.asarray(values.reshape(shape), np.float32)


def _white(data: DataSet, values: Array) -> float:
    """Targets are scaled as their inputs are. 0 for numbers that go as they are."""
    if values.dtype == np.uint8 and values.ndim == 3 and not (data.is_raw and data.is_of_bytes):
        return 255
    is_alike = not isinstance(data.values, list) and data.values.dtype == values.dtype
    return data.white if is_alike and not (data.is_raw or data.is_of_pictures) else 0


def _class_places(network: Network, data: DataSet) -> dict[str, int]:
    """A network that names no classes takes the set's, in their order."""
    names = network.task.mask_classes or (data.target.classes if data.target else ())
    return {name: i for i, name in enumerate(names)}


def _is_reduced(size: Shape, whole: Shape) -> bool:
    """Whether it is that size, or a half, a third and so on. A cropped map would be misaligned."""
    times = whole[0] // size[0] if size and len(size) == len(whole) else 0
    return bool(times) and tuple(n * times for n in size) == whole
