"""A data set as one network takes it: prepared inputs, and targets in its own numbering."""

import math
from collections import Counter
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.pictures import in_range, need_more_than_range, prepared_array
from cnnstudio.data.images import side_by_side
from cnnstudio.data.names import taken_in_order
from cnnstudio.data.perturb import noisy
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.matching import assumption, input_fault, shaped_for, targets_for
from cnnstudio.data.sets.sounds import nothing_among
from cnnstudio.data.sets.targets import map_shape, paired_map

_CACHED_VALUES = 250_000_000
_UNKNOWN = -1


class Examples:
    """Samples that need preparing one by one are kept, up to a gigabyte, for the next epoch."""

    def __init__(self, network: Network, data: DataSet) -> None:
        self.data, self._network, self._spec = shaped_for(network, data), network, network.input
        if fault := input_fault(self._spec, self.data):
            raise StudioError(fault)
        self._cache: dict[int, Array] = {}
        self._maps: dict[int, Array] = {}
        self._needs_more = np.full(len(data), _UNKNOWN, np.int8)  # than the input's range

    def __len__(self) -> int:
        return len(self.data)

    @cached_property
    def targets(self) -> Array:
        return targets_for(self._network, self.data)

    @cached_property
    def nothing(self) -> int | None:
        """For sounds, the network's class for silence and noise."""
        return nothing_among(self._network.task.classes) if self.data.is_sound else None

    def targets_at(self, indices: ArrayLike) -> Array:
        """Of any task. Maps come in the output's shape."""
        chosen, target = np.asarray(indices, np.intp), self.data.target
        if target is None:
            return np.asarray(self.targets[chosen])
        if target.values is None:
            return self.clean(chosen).reshape(-1, *self.output_shape)
        return np.array([self._paired(index) for index in chosen.tolist()], np.float32)

    def _paired(self, index: int) -> Array:
        if (values := self._maps.get(index)) is None:
            values = paired_map(self._network, self.data, index)
            if len(self._maps) * values.size < _CACHED_VALUES:
                self._maps[index] = values
        return values

    @property
    def output_shape(self) -> Shape:
        return self._network.output_shape or ()

    @property
    def map_shape(self) -> Shape:
        return map_shape(self._network, self.data)

    def inputs(self, indices: ArrayLike) -> Array:
        """What the network is scored on. For a denoiser, each sample has its own lasting noise."""
        batch, target = self.clean(indices), self.data.target
        if not (target and target.noise):
            return batch
        rngs = map(np.random.default_rng, np.asarray(indices).tolist())
        pairs = zip(batch, rngs, strict=True)
        return np.concatenate([noisy(values[None], target.noise, rng) for values, rng in pairs])

    def clean(self, indices: ArrayLike) -> Array:
        """A batch of what `prepare` gives for these samples."""
        data, spec, chosen = self.data, self._spec, np.asarray(indices, np.intp)
        is_resampled = data.rate and spec.sample_rate not in (None, data.rate)
        if isinstance(data.values, list) or data.shape != spec.shape or is_resampled:
            wanted = chosen.tolist()
            is_unread = isinstance(data.values, list) and any(
                i not in self._cache and isinstance(data.values[i], Path) for i in wanted
            )
            each = side_by_side if is_unread else map
            return np.array(list(each(self._prepared, wanted)), np.float32)
        batch = np.ascontiguousarray(data.values[chosen], np.float32)
        if data.is_raw or not data.white:
            return prepared_array(batch, spec)
        batch /= np.float32(data.white)
        needs_more = spec.centre or spec.trims or spec.invert == "auto"
        rows = self._beyond_range(batch, chosen) if needs_more else ()
        batch = in_range(1 - batch if spec.invert == "yes" else batch, spec)
        for row in rows:
            batch[row] = self._prepared(int(chosen[row]))
        return batch

    def _beyond_range(self, brightness: Array, chosen: Array) -> Array:
        """The rows that have to be centred, trimmed or inverted. Each sample is looked at once."""
        if (self._needs_more[chosen] == _UNKNOWN).any():
            self._needs_more[chosen] = need_more_than_range(brightness, self._spec)
        return np.flatnonzero(self._needs_more[chosen])

    def _prepared(self, index: int) -> Array:
        if (values := self._cache.get(index)) is None:
            values = prepare(self.data.sample(index), self._spec)
            if len(self._cache) * math.prod(self._spec.shape) < _CACHED_VALUES:
                self._cache[index] = values
        return values

    @cached_property
    def notes(self) -> list[str]:
        """What is done to the samples to make them fit, and what is assumed of the classes."""
        data, is_image = self.data, len(self._spec.shape) == 3
        things = "images" if is_image else "sounds" if data.rates else "signals"
        done = self._done_to_images() if is_image else self._done_to_signals()
        notes = [
            f"{count:,} of {len(data):,} {things} {'was' if count == 1 else 'were'} {what}."
            for what, count in done.items()
            if count
        ]
        if data.given.columns is None:
            wanted = self._spec.columns or self._spec.channel_names
            notes += filter(
                None, [taken_in_order(wanted, data.columns or data.channels, data.name)]
            )
        return notes + assumption(self._network, data)

    def _done_to_images(self) -> dict[str, int]:
        data, spec = self.data, self._spec
        shapes = {data.shape: len(data)}
        if isinstance(data.values, list):
            shapes = Counter(data.shape if isinstance(v, Path) else v.shape for v in data.values)
        resized = sum(count for shape, count in shapes.items() if shape[1:] != spec.shape[1:])
        done = {f"scaled to {shape_text(spec.shape[1:])}": resized}
        if data.white and not data.is_raw:
            done["centred as handwriting"] = len(data) * (spec.centre and not data.is_like_mnist)
            coloured = sum(count for shape, count in shapes.items() if shape[0] == 3)
            done["made grey"] = coloured * (spec.shape[0] == 1)
        return done

    def _done_to_signals(self) -> dict[str, int]:
        data, spec, done = self.data, self._spec, {}
        lengths = np.full(len(data), data.shape[-1])
        if isinstance(data.values, list):
            held = enumerate(data.values)
            signals = (data.sample(i).values if isinstance(v, Path) else v for i, v in held)
            lengths = np.array([each.shape[-1] for each in signals])
        if data.rate and spec.sample_rate:
            rates = np.array(data.rates or [data.rate] * len(data))
            lengths = np.rint(lengths * spec.sample_rate / rates)
            done[f"resampled to {spec.sample_rate:,.7g} Hz"] = int(sum(rates != spec.sample_rate))
        done[f"padded to {spec.shape[-1]:,}"] = int((lengths < spec.shape[-1]).sum())
        done[f"cropped to {spec.shape[-1]:,}"] = int((lengths > spec.shape[-1]).sum())
        return done


def examples_for(network: Network, data: DataSet) -> Examples:
    return Examples(network, data)
