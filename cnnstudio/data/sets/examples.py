"""A data set as one network takes it: prepared inputs, and targets in its own numbering."""

import math
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import class_name, listed
from cnnstudio.data.sets.layout import shaped_for
from cnnstudio.data.signals import channels_of

_CACHED_VALUES = 250_000_000


class Examples:
    """Samples that need preparing one by one are kept, up to a gigabyte, for the next epoch."""

    def __init__(self, network: Network, data: DataSet) -> None:
        self.data, self._network, self._spec = shaped_for(network, data), network, network.input
        if fault := kind_fault(self._spec, self.data):
            raise StudioError(fault)
        self._cache: dict[int, Array] = {}

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def targets(self) -> Array:
        return targets_for(self._network, self.data)

    def inputs(self, indices: ArrayLike) -> Array:
        """A batch of what `prepare` gives for these samples."""
        data, spec, chosen = self.data, self._spec, np.asarray(indices, np.intp)
        is_untouched = data.kind != "picture" or (not spec.centre and spec.invert == "no")
        is_untouched &= not data.rate or spec.sample_rate in (None, data.rate)
        if isinstance(data.values, np.ndarray) and data.shape == spec.shape and is_untouched:
            batch = data.as_floats(data.values[chosen])
            if data.kind != "values" and (spec.black, spec.white) != (0, 1):
                batch = spec.black + batch * (spec.white - spec.black)
            return np.ascontiguousarray(batch)
        batch = np.empty((len(chosen), *spec.shape), np.float32)
        for row, index in enumerate(chosen.tolist()):
            held = self._cache.get(index)
            batch[row] = prepare(data.sample(index), spec) if held is None else held
            if held is None and len(self._cache) * math.prod(spec.shape) < _CACHED_VALUES:
                self._cache[index] = batch[row].copy()
        return batch

    @cached_property
    def notes(self) -> list[str]:
        """What is done to the samples to make them fit."""
        data, spec, total = self.data, self._spec, len(self.data)
        held = [each for each in data.values if isinstance(each, np.ndarray)]
        if len(spec.shape) == 3:
            other = sum(each.shape[1:] != spec.shape[1:] for each in held)
            other += (total - len(held)) * (data.shape[1:] != spec.shape[1:])
            done = {f"scaled to {shape_text(spec.shape[1:])}": other}
            if data.kind == "picture" and spec.centre:
                done["centred as handwriting"] = total
            if spec.shape[0] == 1 and data.kind != "values":
                done["made grey"] = sum(len(each) == 3 for each in held)
        else:
            signals = (
                data.sample(i).values if isinstance(each, Path) else each
                for i, each in enumerate(data.values)
            )
            lengths = np.array([each.shape[-1] for each in signals])
            rates, done = np.array(data.rates or [data.rate or 0] * total), {}
            if data.rate and spec.sample_rate:
                lengths = np.rint(lengths * spec.sample_rate / rates)
                done[f"resampled to {spec.sample_rate:,.7g} Hz"] = sum(rates != spec.sample_rate)
            done[f"padded to {spec.shape[-1]:,}"] = int((lengths < spec.shape[-1]).sum())
            done[f"cropped to {spec.shape[-1]:,}"] = int((lengths > spec.shape[-1]).sum())
        things = "images" if len(spec.shape) == 3 else "sounds" if data.rates else "signals"
        return [
            f"{count:,} of {total:,} {things} {'was' if count == 1 else 'were'} {what}."
            for what, count in done.items()
            if count
        ]


def examples_for(network: Network, data: DataSet) -> Examples:
    return Examples(network, data)


def kind_fault(spec: InputSpec, data: DataSet) -> str:
    """Why no preparation can make these samples into this input."""
    is_same_kind = (len(spec.shape) == 3) == (len(data.shape) == 3)
    is_mixable = data.kind != "values" or data.rates or data.shape[0] == channels_of(spec)
    fits = data.shape == spec.shape or (is_same_kind and is_mixable)
    return "" if fits else shape_fault(spec, data)


def shape_fault(spec: InputSpec, data: DataSet) -> str:
    return (
        f"{data.name} holds {'images' if len(data.shape) == 3 else 'signals'} of "
        f"{shape_text(data.shape)}, but the network takes {shape_text(spec.shape)}."
    )


def targets_for(network: Network, data: DataSet) -> Array:
    network.check()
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
    loose = {_key(name): i for i, name in enumerate(names)}
    exact = {name: i for i, name in enumerate(names)}
    places = [exact.get(name, loose.get(_key(name))) for name in data.classes]
    if unknown := [name for name, i in zip(data.classes, places, strict=True) if i is None]:
        if names != network.classes and len(names) == len(data.classes):
            return data.labels  # outputs without names take the classes in their order
        raise StudioError(
            f"{data.name} has classes that the network does not know: {listed(unknown)}. "
            f"It knows {listed(names)}."
        )
    return np.asarray(np.array(places, np.int64)[data.labels])


def _key(name: str) -> str:
    return class_name(name).casefold().replace("_", " ")
