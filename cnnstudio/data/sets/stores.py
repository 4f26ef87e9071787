"""Where a set's samples lie. Each store indexes as an array does, so the trainer sees one kind."""

from __future__ import annotations

import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.input_spec import Axes
from cnnstudio.core.layouts import laid_out
from cnnstudio.core.progress import report
from cnnstudio.data.arrays import check_finite

MOST_HELD = 64_000_000  # bytes; a larger array is read a batch at a time
_BYTES_AT_ONCE = 1 << 22


class Store(Protocol):
    """Samples of one shape, along the first axis."""

    @property
    def shape(self) -> Shape: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: Any, /) -> Array: ...


class Scratch:
    """A temporary folder that lasts as long as this does. A pickled copy does not own it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="cnnstudio-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@dataclass(frozen=True)
class _Part:
    path: Path
    offset: int
    count: int
    stamp: tuple[int, int]


@dataclass(frozen=True, eq=False)
class DiskArray:
    """Rows in one or more files. They are read, not mapped: a mapped file that shrinks crashes."""

    parts: tuple[_Part, ...]
    shape: Shape
    dtype: np.dtype[Any]
    owners: tuple[Scratch, ...] = field(default=(), repr=False)

    @classmethod
    def within(cls, path: Path, offset: int, shape: Shape, dtype: np.dtype[Any]) -> DiskArray:
        return cls((_Part(path.absolute(), offset, shape[0], _stamp(path.stat())),), shape, dtype)

    @classmethod
    def copied(
        cls, stream: IO[bytes], name: str, shape: Shape, dtype: np.dtype[Any]
    ) -> DiskArray | None:
        """The rest of a packed stream, unpacked. None unless that is just these values."""
        scratch, size, copied = Scratch(), math.prod(shape) * dtype.itemsize, 0
        with (path := scratch.path / "values").open("wb") as file:
            while copied <= size and (part := stream.read(_BYTES_AT_ONCE)):
                report(f"Unpacking {name}", copied := copied + file.write(part), size)
        if copied != size:
            return None
        return replace(cls.within(path, 0, shape, dtype), owners=(scratch,))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Array:
        chosen = (
            np.arange(*index.indices(len(self))) if isinstance(index, slice) else np.asarray(index)
        )
        rows = np.empty((chosen.size, *self.shape[1:]), self.dtype)
        places, first = chosen.ravel() % len(self), 0
        for part in self.parts:
            if len(own := np.flatnonzero((places >= first) & (places < first + part.count))):
                self._read(part, places[own] - first, rows, own)
            first += part.count
        return rows.reshape(*chosen.shape, *self.shape[1:])

    def _read(self, part: _Part, places: Array, rows: Array, targets: Array) -> None:
        breaks = np.flatnonzero((np.diff(places) != 1) | (np.diff(targets) != 1)) + 1
        edges, size = [0, *breaks.tolist(), len(places)], rows[0].nbytes
        try:
            with part.path.open("rb") as file:
                if _stamp(os.fstat(file.fileno())) != part.stamp:
                    raise StudioError(
                        f"{part.path.name} has changed since it was opened. Open it again."
                    )
                for start, stop in pairwise(edges):
                    file.seek(part.offset + int(places[start]) * size)
                    file.readinto(
                        rows[targets[start] :][: stop - start].reshape(-1).view(np.uint8).data
                    )
        except OSError as error:
            raise StudioError(explain(error)) from None


def joined(stores: Sequence[Store]) -> Store:
    """One after another. They stay on disk if they all lie there alike."""
    on_disk = [store for store in stores if isinstance(store, DiskArray)]
    if len(stores) == 1:
        return stores[0]
    if len(on_disk) < len(stores) or len({store.dtype for store in stores}) > 1:
        return np.concatenate([store[:] for store in stores])
    parts = tuple(part for store in on_disk for part in store.parts)
    return DiskArray(parts, (sum(map(len, stores)), *stores[0].shape[1:]), stores[0].dtype)


@dataclass(frozen=True, eq=False)
class LaidOut:
    """Another store's samples in another shape."""

    stored: Store
    own: Shape
    axes: Axes

    @property
    def shape(self) -> Shape:
        return (len(self.stored), *self.own)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.stored.dtype

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, index: Any) -> Array:
        rows = self.stored[index]
        batch = laid_out(rows, self.own, self.axes)
        return batch if rows.ndim == len(self.stored.shape) else batch[0]


@dataclass(frozen=True, eq=False)
class Windows:
    """Stretches of a (channels, steps) recording, which may overlap and are never copied out."""

    recording: Array
    starts: Array
    length: int

    @property
    def shape(self) -> Shape:
        return len(self.starts), len(self.recording), self.length

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.recording.dtype

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Array:
        every = sliding_window_view(self.recording, self.length, 1).swapaxes(0, 1)
        return np.asarray(every[self.starts[index]])


def in_shape(stored: Store, shape: Shape, axes: Axes) -> Store:
    if isinstance(stored, np.ndarray):
        return laid_out(stored, shape, axes)
    return LaidOut(stored, shape, axes)


def chunks(store: Store, what: str) -> Iterator[Array]:
    """All samples, a bounded number at a time."""
    size = _BYTES_AT_ONCE // (4 * math.prod(store.shape[1:])) + 1
    for start in range(0, len(store), size):
        report(what, start, len(store))
        yield store[start : start + size]


def check_all_finite(store: Store, name: str) -> None:
    if store.dtype.kind == "f":
        for part in chunks(store, f"Checking {name}"):
            check_finite(part, name)


def spread(store: Store, most: int = 500) -> Array:
    """Some samples, from all over the set."""
    most = max(8, min(most, 4 * _BYTES_AT_ONCE // math.prod(store.shape[1:])))
    if len(store) <= most:
        return store[:]
    return store[np.sort(np.random.default_rng(0).choice(len(store), most, replace=False))]


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
