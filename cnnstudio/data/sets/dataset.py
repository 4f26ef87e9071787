"""Samples with a label each, or with a map to predict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed, shape_text
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.handwriting.ink import are_in_place
from cnnstudio.core.input_spec import Axes
from cnnstudio.core.seen import Seen
from cnnstudio.core.task import Kind
from cnnstudio.data.images import read_picture
from cnnstudio.data.lazy import Lazy
from cnnstudio.data.masks import Legend
from cnnstudio.data.reading import BY_FILE, Question, Reading
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets.fingerprints import (
    ANCHOR,
    anchors_in,
    fingerprint,
    fingerprints_of,
    name_fingerprints,
)
from cnnstudio.data.sets.stores import Scratch, Store, Windows, chunks, in_shape, spread
from cnnstudio.data.sound import read_sound

_GLANCE = 256  # pixels a side


@dataclass(frozen=True, eq=False, repr=False)
class Target:
    """The maps to predict, one a sample. Without `values`, each sample is its own target."""

    values: Store | list[Array | Path] | None = None
    shape: Shape = ()
    fingerprints: Array | None = None
    is_of_pictures: bool = False
    legend: Legend | None = None  # if they are masks
    noise: float = 0  # on the input alone

    @property
    def classes(self) -> tuple[str, ...]:
        return self.legend.classes if self.legend else ()

    def __str__(self) -> str:
        if self.classes:
            return f"with masks of {len(self.classes)} class{'es' * (len(self.classes) > 1)}"
        if self.values is not None:
            return f"with targets of {shape_text(self.shape)}"
        return f"to restore from noise of {self.noise:g}" if self.noise else "to reconstruct"


@dataclass(frozen=True, eq=False, repr=False)
class DataSet:
    """`values` are one store if the samples are alike. A path stands for one too large to hold."""

    name: str
    values: Store | list[Array | Path]
    labels: Array  # indices into `classes`, or float32 numbers to predict: (n,) or (n, outputs)
    classes: tuple[str, ...]
    shape: Shape
    white: float = 0  # the number of a white pixel; 0 if these are no pictures
    is_of_pictures: bool = False  # that came as files, and not as numbers
    names: Sequence[str] = ()
    columns: tuple[str, ...] = ()  # a table's headings, one for each value of a sample
    channels: tuple[str, ...] = ()  # the headings in recordings, one for each channel
    rate: float | None = None
    rates: Sequence[float] = ()  # each sound's own
    is_cut_from_sound: bool = False
    groups: Array | None = None  # for each sample, its place in `group_names`
    group_names: tuple[str, ...] = ()
    spans: Array | None = None  # for each window: its recording's fingerprint, a start and a stop
    skipped: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)
    given: Reading = field(default_factory=Reading)  # by the user, so no network overrules it
    stored: Store | None = None  # `values` in the file's own layout, which may be read otherwise
    axes: Axes = "first"  # in `stored`
    is_raw: bool = False  # a network takes these numbers as they are, whatever `white` says
    has_test_part: bool = False
    offer: Question | None = None  # of groups that the data suggests
    known_fingerprints: Array | None = None  # of samples that would be slow to read again
    scratch: Scratch | None = None  # holds its files, if they were unpacked
    target: Target | None = None  # in place of the labels

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"DataSet({self.name!r}, {len(self)} samples of {self.shape}, {self.classes})"

    def __str__(self) -> str:
        what = "window" if self.spans is not None else "sample"
        classes = f"in {len(self.classes):,} class{'es' * (len(self.classes) > 1)}"
        task = classes if self.classes else self.target or "with numbers to predict"
        count = f"{len(self):,} {what}{'s' * (len(self) > 1)}"
        return f"{self.name}: {count} of {shape_text(self.shape)} {task}"

    def __getstate__(self) -> dict[str, object]:
        # Pickle would write a view and its base as two arrays.
        return vars(self) | ({} if self.stored is None else {"values": None})

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        if self.stored is not None:
            vars(self)["values"] = in_shape(self.stored, self.shape, self.axes)

    @property
    def samples(self) -> Sequence[Sample]:
        return Lazy(self.sample, range(len(self)))

    @property
    def counts(self) -> tuple[int, ...]:
        """How many samples each class has."""
        if not self.classes:
            return ()
        return tuple(np.bincount(self.labels, minlength=len(self.classes)).tolist())

    @property
    def is_sound(self) -> bool:
        return bool(self.rates) or self.is_cut_from_sound

    @property
    def task(self) -> Kind:
        return "classes" if self.classes else "maps" if self.target else "numbers"

    @cached_property
    def fingerprints(self) -> Array:
        """One a sample, and the same for the same sample from any kind of file."""
        if self.known_fingerprints is not None:
            return self.known_fingerprints
        if isinstance(self.values, list):
            return np.array([fingerprint(np.asarray(each)) for each in self.values], np.int64)
        return np.concatenate(
            [fingerprints_of(part) for part in chunks(self.values, "Comparing samples")]
        )

    def seen(self, indices: Array) -> Seen:
        """These samples, as a network that was trained on them remembers them."""
        hashes = [self.fingerprints[indices]]
        if self._group_hashes is not None:
            hashes.append(self._group_hashes[indices])
        if self.spans is None:
            return Seen(np.unique(np.concatenate(hashes)))
        anchors, firsts, lasts = self._anchors
        edges = [np.bincount(each[indices], minlength=len(anchors) + 1) for each in (firsts, lasts)]
        hashes.append(anchors[(edges[0] - edges[1]).cumsum()[:-1] > 0])
        return Seen(np.concatenate(hashes)) | Seen(spans=self.spans[indices])

    def among(self, seen: Seen) -> Array:
        """For each sample, whether it is one of those, or overlaps one."""
        if not seen:
            return np.zeros(len(self), bool)
        found = seen.includes(self.fingerprints, self.spans)
        if self.spans is not None:
            anchors, firsts, lasts = self._anchors
            counts = np.r_[0, np.isin(anchors, seen.samples).cumsum()]
            found |= counts[lasts] > counts[firsts]
        return found

    def akin_to(self, seen: Seen) -> Array:
        """As `among`, or else in a group with one."""
        hashes = self._group_hashes
        return self.among(seen) | (hashes is not None and np.isin(hashes, seen.samples))

    @cached_property
    def _group_hashes(self) -> Array | None:
        if self.groups is None or self.reading.group == BY_FILE:  # other files have the same names
            return None
        return np.asarray(name_fingerprints(self.group_names)[self.groups])

    @cached_property
    def _anchors(self) -> tuple[Array, Array, Array]:
        """The recording's, and for each window the range of those that lie within it."""
        windows = self.values
        assert isinstance(windows, Windows)
        places, anchors = anchors_in(windows.recording)
        firsts = np.searchsorted(places, windows.starts)
        lasts = np.searchsorted(places, windows.starts + windows.length - ANCHOR, "right")
        return anchors, firsts, np.maximum(firsts, lasts)

    @property
    def is_of_bytes(self) -> bool:
        held = self.values
        return self.white == 255 and not isinstance(held, list) and held.dtype == np.uint8

    @cached_property
    def is_like_mnist(self) -> bool:
        """Whether its pictures are white on black, and sized and centred as MNIST's digits are."""
        if not self.white or self.shape[0] != 1 or isinstance(self.values, list):
            return False
        return bool(are_in_place(spread(self.values, 100)[:, 0] / self.white).mean() > 0.9)

    def is_like(self, other: "DataSet") -> bool:
        """Whether what learns from the other set can be tested on this one."""
        has_same_channels = self.white or self.rates or self.shape[0] == other.shape[0]
        is_same_kind = len(self.shape) == len(other.shape) and bool(has_same_channels)
        return is_same_kind and self.task == other.task and set(self.classes) <= set(other.classes)

    def label_text(self, index: int) -> str:
        if self.target:
            return ""
        if self.classes:
            return self.classes[int(self.labels[index])]
        return ", ".join(f"{value:.6g}" for value in np.ravel(self.labels[index]))

    def sample_name(self, index: int) -> str:
        return self.names[index] if self.names else f"{self.name}[{index}]"

    def sample(self, index: int, is_glance: bool = False) -> Sample:
        """For a glance, a large photo is read at a small size, which is several times quicker."""
        values, name = self.values[index], self.sample_name(index)
        if isinstance(values, Path):
            read = partial(read_picture, enough=_GLANCE) if is_glance else read_picture
            try:
                return read_sound(values, name) if self.rates else read(values, name)
            except OSError as error:
                raise StudioError(explain(error)) from None
        if self.rates:
            return Sample(name, values, rate=self.rates[index], is_sound=True)
        if self.is_raw or not self.white:
            return Sample(name, sealed(values), rate=self.rate, channel_names=self.channels)
        white = 1 if self.is_of_pictures and values.dtype != np.uint8 else self.white
        return Sample(name, sealed(values.astype(np.float32) / np.float32(white)), "picture")

    def some(self, count: int = 48) -> list[Sample]:
        """A glance at the same few samples every time, from all over the set."""
        chosen = np.random.default_rng(0).choice(len(self), min(count, len(self)), replace=False)
        return [self.sample(int(i), is_glance=True) for i in chosen]

    def with_notes(self, *notes: str) -> "DataSet":
        return replace(self, notes=[*filter(None, notes), *self.notes])

    def with_target(self, target: Target) -> "DataSet":
        data = replace(self, target=target, labels=np.zeros(len(self), np.float32), classes=())
        if target.fingerprints is None:
            return data
        # Noisy copies of one clean picture count as one sample, so that none is held back alone.
        _, firsts, twins = np.unique(self.fingerprints, return_index=True, return_inverse=True)
        return replace(data, known_fingerprints=target.fingerprints[firsts[twins]])

    def with_groups(self, texts: Sequence[str] | Array) -> "DataSet":
        names, groups = np.unique(np.asarray(texts), return_inverse=True)
        return replace(self, groups=groups, group_names=tuple(map(str, names.tolist())))
