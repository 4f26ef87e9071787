"""Resize a network's input and last layer for a data set."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cnnstudio.core.arrays import Shape, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.head import head_of, is_pretrained, with_outputs
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.core.resizing import background
from cnnstudio.core.weights import Weights
from cnnstudio.data.bundled import BUNDLED
from cnnstudio.data.names import listed, name_key
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.matching import (
    assumed_classes,
    column_names,
    input_fault,
    shape_fault,
    shaped_for,
    targets_for,
)
from cnnstudio.data.sets.settling import Changed
from cnnstudio.data.sets.sounds import is_set_in_hertz, with_nothing
from cnnstudio.data.sets.targets import wanted_shape

_LARGEST_SIDE = 64
_LONGEST_SIGNAL = 200_000
_MOST_CROPPED = 1.25  # the usual length of the sounds, over the input's


def misfit(network: Network, data: DataSet) -> str:
    """Why the network cannot learn from this set as it is; empty if it can."""
    data, spec = shaped_for(network, data), network.input
    if fault := input_fault(spec, data):
        return fault
    # Pictures are scaled and unequal signals padded anyway, but a fixed length is meant.
    is_fixed = len(data.shape) < 3 and not isinstance(data.values, list)
    faster = data.rate / spec.sample_rate if data.rate and spec.sample_rate else 1
    if is_fixed and data.shape[-1] > math.ceil(spec.shape[-1] * faster):
        return shape_fault(spec, data)
    try:
        targets_for(network, data)
    except StudioError as error:
        return str(error)
    if not (data.classes or _mask_classes(data)) and (softmax := _last_softmax(network)):
        return f"{data.name} holds numbers to predict, but the last block, {softmax}, is a softmax."
    return ""


def named(network: Network, data: DataSet) -> Network:
    """The network with the data's task. Outputs without names get those of its classes."""
    data = shaped_for(network, data)
    if data.target:
        names = _mask_classes(data) and (network.task.mask_classes or _mask_classes(data))
        return replace(network.with_task("maps", names), labels=())
    return network.with_task(data.task, assumed_classes(network, data) or None)


def can_fit(network: Network, data: DataSet) -> bool:
    """Whether `fitted` may help. It makes no classifier of an autoencoder, nor the reverse."""
    gives_maps = len(network.output_shape or ()) > 1
    is_unlike = network.output_shape is not None and gives_maps != bool(data.target)
    return head_of(network) is not None and not is_unlike


def fitted(network: Network, data: DataSet, adds_nothing: bool = True) -> Changed:
    """The network with its input and its last Dense suited to the data, and what was changed."""
    notes = list[str]()
    if not is_pretrained(network) or input_fault(network.input, shaped_for(network, data)):
        network = replace(network, input=_without_other_names(network.input, data))
        data = shaped_for(network, data)
        if len(network.input.shape) == 1 and data.stored is not None:
            data = shaped_for(Network((math.prod(data.shape),)), data)
        if not _is_sized_for(network, data):
            network = _with_shape(network, data, notes)
        network = with_preparation(network, data, notes)
    data = shaped_for(network, data)
    if data.target:
        network = _with_channels(network, data, notes)
    else:
        is_binary = network.output_shape == (1,) and network.task.link == "sigmoid"
        classes = with_nothing(data) if adds_nothing and not is_binary else data.classes
        network = _with_outputs(network, replace(data, classes=classes), notes)
    if fault := misfit(network, data):
        raise StudioError(f"The network cannot be fitted to the data. {fault}")
    return network, notes


def input_shape(data: DataSet, side: int = _LARGEST_SIDE) -> Shape:
    """The data's own shape, with photos and long recordings cut down to what trains in time."""
    if len(data.shape) == 2 and isinstance(data.values, list):
        return (data.shape[0], min(data.shape[1], _LONGEST_SIGNAL))
    if not (data.is_of_pictures or data.is_of_bytes) or max(data.shape[1:]) <= side:
        return data.shape
    scale = side / max(data.shape[1:])
    return (data.shape[0], *(max(1, round(n * scale)) for n in data.shape[1:]))


def at_rate(data: DataSet, rate: float) -> DataSet:
    """Only for sizing an input: the set's shape and rate, were its sounds resampled."""
    length = math.ceil(data.shape[1] * rate / (data.rate or rate))
    return replace(data, shape=(data.shape[0], length), rate=rate)


def _without_other_names(spec: InputSpec, data: DataSet) -> InputSpec:
    """Names that are not just the data's would pick some of its columns, or ask for more."""
    own, here = column_names(spec) or spec.channel_names, data.columns or data.channels
    is_same = not here or {*map(name_key, own)} == {*map(name_key, here)}
    return spec if is_same else spec.with_options(columns=(), channel_names=())


def _is_sized_for(network: Network, data: DataSet) -> bool:
    """Whether its input was chosen for such data, perhaps smaller so as to fit a device."""
    if not (data.rates or data.is_of_pictures or data.is_of_bytes) or data.target:
        return False
    is_same_task = network.predicts == data.task and {*data.classes} <= {*network.classes}
    if not is_same_task or misfit(network, data):
        return False
    if data.rates:
        length = at_rate(data, network.input.sample_rate or data.rates[0]).shape[1]
        return is_set_in_hertz(network) and length <= _MOST_CROPPED * network.input.shape[-1]
    is_smaller = network.input.shape[0] == data.shape[0] and network.input.shape < data.shape
    return is_smaller and (network.is_untrained or bool(data.among(network.trained_on).any()))


def _with_shape(network: Network, data: DataSet, notes: list[str]) -> Network:
    spec = network.input
    if data.is_sound and spec.sample_rate and is_set_in_hertz(network):
        data = at_rate(data, spec.sample_rate)  # a higher one would only cost time and memory
    is_same_kind = len(spec.shape) == len(data.shape)
    own = input_shape(data, max(_LARGEST_SIDE, *spec.shape) if is_same_kind else _LARGEST_SIDE)
    # Samples too small for the blocks are scaled up or padded instead.
    larger = [(own[0], *(n * times for n in own[1:])) for times in (2, 4, 8)]
    present = [(own[0], *map(max, spec.shape[1:], own[1:]))] if is_same_kind else []
    for shape in (own, *present, *larger):
        with suppress(StudioError):
            sized = network.with_input(shape=shape, sample_rate=data.rate or spec.sample_rate)
            sized.check()
            break
    else:
        sized = network.with_input(shape=own, sample_rate=data.rate or spec.sample_rate)
    if len(own) == 1:
        sized = sized.with_input(channel_names=data.columns)
    elif data.channels:
        sized = sized.with_input(channel_names=data.channels)
    if sized.input.shape != spec.shape:
        notes.append(f"The input is now {shape_text(sized.input.shape)}.")
    if data.rate and data.rate != spec.sample_rate:
        notes.append(f"The sample rate is now {data.rate:,.7g} Hz.")
    return sized


def with_preparation(network: Network, data: DataSet, notes: list[str]) -> Network:
    """No longer centred or inverted as handwriting is, if the data is something else."""
    spec = network.input
    if data.target and spec.centre:
        notes.append("The input is no longer centred as handwriting.")
        return network.with_input(centre=False, invert="no")
    if not (spec.centre or spec.invert == "auto") or data.is_like_mnist:
        return network
    if len(data.shape) < 3:
        return network.with_input(centre=False, invert="no")
    is_ink = _is_ink_on_paper(data)
    # Other classes may differ by just the size or the place that centring takes away.
    if spec.centre and not (is_ink and set(data.classes) == set(network.classes)):
        network = network.with_input(centre=False)
        notes.append("The input is no longer centred as handwriting.")
    if spec.invert == "auto" and not is_ink:
        network = network.with_input(invert="no")
        notes.append("Light pictures are no longer inverted.")
    return network


def _is_ink_on_paper(data: DataSet) -> bool:
    """Whether little of each picture stands out from its background, and that is darker."""
    greys = [sample.values.mean(0) for sample in data.some(24)]
    darker = [background(grey[None])[0] - grey for grey in greys]
    marked = np.median([(np.abs(each) > np.abs(each).max() / 4).mean() for each in darker])
    return bool(marked < 0.25 and all(each.max() >= -each.min() for each in darker))


def _with_outputs(network: Network, data: DataSet, notes: list[str]) -> Network:
    if len(data.classes) == 1:
        raise StudioError(f"{data.name} has only one class, {data.classes[0]}. Two are needed.")
    count = len(data.classes) or math.prod(data.labels.shape[1:])
    if len(data.classes) == 2 and network.output_shape == (1,) and network.task.link == "sigmoid":
        count = 1
    if not data.classes and (softmax := _last_softmax(network)):
        notes.append(f"{softmax} is removed, since the targets are numbers.")
        network = network.remove(softmax)
    network = network.with_task(data.task)
    has_count = network.output_shape == (count,)
    if has_count and {*data.classes} in ({*network.classes}, {*network.labels} or None):
        return network
    classes = assumed_classes(network, data) or data.classes
    if head := head_of(network):
        if head.frozen:
            notes.append(f"{head.name} is no longer frozen.")
        # What it learned of other classes would only mislead. Unnamed ones may be these.
        weights = head.weights if has_count and not network.classes else Weights()
        layer = head.layer if has_count else with_outputs(network, head, count)
        network = network.with_block(head.id, layer=layer, weights=weights, frozen=False)
        if not has_count:
            notes.append(f"{head.name} now has {count} output{'s' * (count > 1)}.")
    if data.classes:
        notes.append(f"The classes are now {listed(classes)}.")
    return replace(
        network, classes=classes, labels=(), samples=data.name if data.name in BUNDLED else ""
    )


def _with_channels(network: Network, data: DataSet, notes: list[str]) -> Network:
    """For maps, the last block that learns gives as many channels as they have."""
    classes, shape = _mask_classes(data), network.output_shape or ()
    if len(shape) < 2:
        return network
    if not classes and (softmax := _last_softmax(network)):
        notes.append(f"{softmax} is removed, since the targets are values.")
        network = network.remove(softmax)
    is_binary = len(classes) == 2 and shape[0] == 1 and not _last_softmax(network)
    count = 1 if is_binary else wanted_shape(data, network.input.shape)[0]
    if count != shape[0] and (head := head_of(network)):
        layer = with_outputs(network, head, count)
        network = network.with_block(head.id, layer=layer, weights=Weights(), frozen=False)
        notes.append(f"{head.name} now has {count} output{'s' * (count > 1)}.")
    samples = data.name if data.name in BUNDLED else ""
    return replace(network, predicts="maps", classes=classes, labels=(), samples=samples)


def _mask_classes(data: DataSet) -> tuple[str, ...]:
    return data.target.classes if data.target else ()


def _last_softmax(network: Network) -> str:
    task = network.task
    return network.name_of(task.link_block) if task.link == "softmax" and task.link_block else ""
