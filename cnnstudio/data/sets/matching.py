"""A data set matched to a network: its shape, its named columns, its pixels and its classes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.names import class_name, listed, missing_among, name_key, number_in, places_of
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.shapes import can_be, reshaped
from cnnstudio.data.sets.stores import Store, Windows
from cnnstudio.data.sets.targets import target_fault
from cnnstudio.data.signals import channels_of


def shaped_for(network: Network, data: DataSet) -> DataSet:
    """The set as this network reads it, where neither the file nor the user has settled that.

    Rows may be images or several channels, channels may come last, and whole numbers are targets
    for a network with one output. Named columns and channels are taken in the network's order.
    """
    spec, numbers = network.input, [number_in(name) for name in data.classes]
    is_one_number = network.output_shape == (1,) and network.task.link != "softmax"
    if is_one_number and len(numbers) > 2 and None not in numbers and data.given.task is None:
        data = replace(data, labels=np.array(numbers, np.float32)[data.labels], classes=())
    if data.given.columns is None and data.given.keep is None:
        data = _with_channels(_with_columns(data, spec), spec)
    is_open = data.stored is not None and data.given.shape is None and data.shape != spec.shape
    if is_open and data.stored is not None and can_be(data.stored.shape[1:], spec.shape):
        data = reshaped(data, spec.shape, spec.axes)
    is_raw = _is_raw(data, spec)
    return data if is_raw == data.is_raw else replace(data, is_raw=is_raw)


def column_names(spec: InputSpec) -> tuple[str, ...]:
    """The headings of a row that holds a whole sample."""
    return spec.channel_names if len(spec.shape) == 1 else spec.columns


def input_fault(spec: InputSpec, data: DataSet) -> str:
    """Why no preparation can make these samples into this input."""
    for wanted, here in ((column_names(spec), data.columns), (spec.channel_names, data.channels)):
        missing = missing_among(wanted, here)
        # Where some of the names are here, the other columns would not stand in their places.
        if 0 < len(missing) < len(wanted) and data.given.columns is None:
            return f"{data.name} has no column {listed(missing)}, which the network takes."
        if wanted and not missing and (more := missing_among(here, wanted)):
            return f"The network does not take the column {listed(more)} of {data.name}."
    is_same_kind = (len(spec.shape) == 3) == (len(data.shape) == 3)
    is_mixable = data.white or data.rates or data.shape[0] == channels_of(spec)
    fits = data.shape == spec.shape or (is_same_kind and is_mixable)
    return "" if fits else shape_fault(spec, data)


def shape_fault(spec: InputSpec, data: DataSet) -> str:
    return (
        f"{data.name} holds {'images' if len(data.shape) == 3 else 'signals'} of "
        f"{shape_text(data.shape)}, but the network takes {shape_text(spec.shape)}."
    )


def targets_for(network: Network, data: DataSet) -> Array:
    """One row a sample. Maps are too many to hold, so their rows are empty."""
    network.check()
    if data.target:
        if fault := target_fault(network, data):
            raise StudioError(fault)
        return np.zeros((len(data), 0), np.float32)
    if len(network.output_shape or ()) > 1:
        is_alike = network.output_shape == network.input.shape
        raise StudioError(
            f"{data.name} has {'classes' if data.classes else 'numbers'} to predict, but the "
            f"network gives maps of {shape_text(network.output_shape or ())}."
            + " To reconstruct the samples, set the target to input."
            * is_alike
        )
    shape, names = network.output_shape or (), network.with_task(data.task).task.classes
    gives = f"the network gives {shape_text(shape)} value(s)"
    if not data.classes:
        targets = data.labels.reshape(len(data), -1)
        if targets.shape[1:] != shape:
            raise StudioError(
                f"{data.name} has {targets.shape[1]} number(s) to predict, but {gives}."
            )
        return targets
    if len(names) < max(2, len(data.classes)):
        raise StudioError(
            f"{data.name} has {len(data.classes)} classes ({listed(data.classes)}), but {gives}."
        )
    names = assumed_classes(network, data) or names
    labels = network.labels if len(network.labels) == len(names) else ()
    known = {_key(name): i for each in (labels, names) for i, name in enumerate(each)}
    exact = {name: i for i, name in enumerate(names)}
    places = [exact.get(name, known.get(_key(name))) for name in data.classes]
    if unknown := [name for name, i in zip(data.classes, places, strict=True) if i is None]:
        raise StudioError(
            f"{data.name} has classes that the network does not know: {listed(unknown)}. "
            f"It knows {listed(names)}."
        )
    return np.asarray(np.array(places, np.int64)[data.labels])


def assumed_classes(network: Network, data: DataSet) -> tuple[str, ...]:
    """The set's classes in the order of outputs that have no names; empty if they have some."""
    names = network.with_task("classes").task.classes
    if names == network.classes or len(names) != len(data.classes):
        return ()
    if {*map(class_name, data.classes)} == {*names}:
        return data.classes
    are_numbers = None not in map(number_in, data.classes) and not data.names
    # PyTorch and Keras number a set's folders as strings sort, with class10 before class2.
    return data.classes if network.is_untrained or are_numbers else tuple(sorted(data.classes))


def assumption(network: Network, data: DataSet) -> list[str]:
    """Says so, if the order of a trained network's classes is assumed."""
    order = assumed_classes(network, data)
    if network.is_untrained or order in ((), network.with_task("classes").task.classes):
        return []
    return [
        "The network does not name its classes. Its outputs are taken to be in sorted order, as "
        f"PyTorch and Keras have them: {listed(order)}."
    ]


def _key(name: str) -> str:
    return name_key(class_name(name)).replace("_", " ")


def _with_columns(data: DataSet, spec: InputSpec) -> DataSet:
    order = places_of(wanted := column_names(spec), data.columns)
    if data.stored is None or order is None or order == list(range(len(data.columns))):
        return data
    data = replace(data, stored=data.stored[:][:, order], columns=wanted)
    return reshaped(data, spec.shape, spec.axes)


def _with_channels(data: DataSet, spec: InputSpec) -> DataSet:
    order, held = places_of(spec.channel_names, data.channels), data.values
    if order is None or order == list(range(len(data.channels))):
        return data
    values: Store | list[Array | Path]
    if isinstance(held, list):
        values = [np.asarray(each)[order] for each in held]
    elif isinstance(held, Windows):
        values = replace(held, recording=held.recording[order])
    else:
        values = held[:][:, order]
    shape = (len(order), *data.shape[1:])
    return replace(data, values=values, channels=spec.channel_names, shape=shape)


def _is_raw(data: DataSet, spec: InputSpec) -> bool:
    """Whether the network takes the set's numbers as they are, and not as a picture's."""
    if data.is_of_pictures:
        return False
    if data.given.white is None and spec.arrays != "pixels":
        return spec.arrays == "values" or not data.is_of_bytes
    return not data.is_of_bytes and (0, data.white) in ((0, 0), (spec.black, spec.white))
