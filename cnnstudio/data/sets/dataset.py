"""Samples with a label each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, overload

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.task import Kind
from cnnstudio.data.images import read_picture
from cnnstudio.data.sample import Sample
from cnnstudio.data.sound import read_sound


@dataclass(frozen=True, eq=False, repr=False)
class DataSet:
    """`values` are one array if the samples are alike. A path stands for one too large to hold."""

    name: str
    values: Array | list[Array | Path]
    labels: Array  # indices into `classes`, or float32 numbers to predict: (n,) or (n, outputs)
    classes: tuple[str, ...]
    shape: Shape
    kind: Literal["picture", "drawing", "values"] = "values"
    names: Sequence[str] = ()
    columns: tuple[str, ...] = ()  # a table's headings, one for each value of a sample
    channels: tuple[str, ...] = ()  # the headings in recordings, one for each channel
    rate: float | None = None
    rates: Sequence[float] = ()  # each sound's own
    skipped: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stored: Array | None = None  # `values` in the file's own layout, which may be read otherwise

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"DataSet({self.name!r}, {len(self)} samples of {self.shape}, {self.classes})"

    def __getstate__(self) -> dict[str, object]:
        # Pickle would write a view and its base as two arrays.
        return vars(self) | ({} if self.stored is None else {"values": None})

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if self.stored is not None:
            vars(self)["values"] = laid_out(self.stored, self.shape)

    @property
    def samples(self) -> Sequence[Sample]:
        return Samples(self, range(len(self)))

    @property
    def counts(self) -> tuple[int, ...]:
        """How many samples each class has."""
        if not self.classes:
            return ()
        return tuple(np.bincount(self.labels, minlength=len(self.classes)).tolist())

    @property
    def task(self) -> Kind:
        return "classes" if self.classes else "numbers"

    def is_like(self, other: "DataSet") -> bool:
        """Whether what learns from the other set can be tested on this one."""
        has_same_channels = self.kind != "values" or self.rates or self.shape[0] == other.shape[0]
        is_same_task = bool(self.classes) == bool(other.classes)
        is_same_kind = len(self.shape) == len(other.shape) and bool(has_same_channels)
        return is_same_kind and is_same_task and set(self.classes) <= set(other.classes)

    def label_text(self, index: int) -> str:
        if self.classes:
            return self.classes[int(self.labels[index])]
        return ", ".join(f"{value:.6g}" for value in np.ravel(self.labels[index]))

    def sample_name(self, index: int) -> str:
        return self.names[index] if self.names else f"{self.name}[{index}]"

    def sample(self, index: int) -> Sample:
        values, name = self.values[index], self.sample_name(index)
        if isinstance(values, Path):
            try:
                if self.rates:
                    return read_sound(values, name)
                return replace(read_picture(values, name), kind=self.kind)
            except OSError as error:
                raise StudioError(explain(error)) from None
        if self.rates:
            return Sample(name, values, rate=self.rates[index], is_sound=True)
        return Sample(name, sealed(self.as_floats(values)), self.kind, self.rate)

    def as_floats(self, values: Array) -> Array:
        is_pixels = self.kind != "values" and values.dtype == np.uint8
        return values / np.float32(255) if is_pixels else np.asarray(values, np.float32)

    def some(self, count: int = 48) -> list[Sample]:
        """The same few samples every time, from all over the set."""
        chosen = np.random.default_rng(0).choice(len(self), min(count, len(self)), replace=False)
        return [self.sample(int(i)) for i in chosen]


@dataclass(frozen=True)
class Samples(Sequence[Sample]):
    data: DataSet
    indices: range

    def __len__(self) -> int:
        return len(self.indices)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | Sequence[Sample]:
        if isinstance(index, slice):
            return Samples(self.data, self.indices[index])
        return self.data.sample(self.indices[index])


def laid_out(stored: Array, shape: Shape) -> Array:
    """Samples in this shape. Channels that come last are moved to the front."""
    own = stored.shape[1:]
    is_turned = own != shape and own == (*shape[1:], shape[0])
    return np.moveaxis(stored, -1, 1) if is_turned else stored.reshape(-1, *shape)
