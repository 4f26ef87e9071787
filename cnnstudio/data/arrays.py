"""NumPy's .npy and .npz files, and arrays as samples."""

import io
import math
import tokenize
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from cnnstudio.core.arrays import Array, Shape, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import Axes, InputSpec
from cnnstudio.core.layouts import batch_of, measured_axes
from cnnstudio.core.limits import MAX_ARRAY_BYTES
from cnnstudio.data.matlab import matlab_arrays
from cnnstudio.data.names import listed
from cnnstudio.data.reading import Question, Unclear
from cnnstudio.data.sample import Sample
from cnnstudio.data.unpacking import ZIP_DAMAGE, check_size, open_member, read_up_to

SMALLEST_PICTURE = 8  # cells a side

_BRIGHT = 31
_LONGEST_HEADER = 16_384


def npy_bytes(values: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(values, order="C"))
    return buffer.getvalue()


def parse_npy(data: bytes | bytearray, name: str, *, words: bool = False) -> Array:
    """A view of `data`, so that a large network's weights are not copied as it opens."""
    check_size(len(data), MAX_ARRAY_BYTES, name)
    header = npy_header(io.BytesIO(data[:_LONGEST_HEADER]), len(data), name, words)
    return _values(data, header, name)


@dataclass(frozen=True)
class Header:
    shape: Shape
    dtype: np.dtype[Any]
    is_fortran: bool
    length: int  # in bytes


def npy_header(stream: IO[bytes], size: int, name: str, words: bool = False) -> Header:
    """Unlike `np.load`, holds the header to the file's size before anything is allocated."""
    head = stream.read(_LONGEST_HEADER)
    stream.seek(0)
    length = (10 if head[6:8] == b"\1\0" else 12) + int.from_bytes(head[8:10], "little")
    try:
        shape, fortran_order, dtype = _described(head[:length])
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError):
        raise StudioError(f"{name} is not a NumPy array file.") from None
    if dtype.kind not in ("fiubUS" if words and dtype.itemsize else "fiub"):
        raise StudioError(f"{name} holds {dtype.name} values, where real numbers are needed.")
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != size - length:
        raise cut_short(name, shape)
    return Header(shape, dtype, fortran_order, length)


@lru_cache(256)
def _described(header: bytes) -> tuple[Shape, bool, np.dtype[Any]]:
    """Parsing takes longer than reading a small array, and a network repeats its shapes."""
    stream = io.BytesIO(header)
    is_first_version = npy.read_magic(stream) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    with warnings.catch_warnings(action="ignore"):
        return read_header(stream)


def cut_short(name: str, shape: Sequence[int]) -> StudioError:
    return StudioError(
        f"{name} is damaged: its header promises {shape_text(shape)} values, which is not "
        "what it holds."
    )


def read_npy(stream: IO[bytes], size: int, name: str, words: bool) -> Array:
    check_size(size, MAX_ARRAY_BYTES, name)
    header = npy_header(stream, size, name, words)
    return _values(read_up_to(stream, size), header, name)


def _values(data: bytes | bytearray, header: Header, name: str) -> Array:
    with suppress(ValueError):  # it holds less than its stated size
        values = np.frombuffer(data, header.dtype, offset=header.length)
        return values.reshape(header.shape, order="F" if header.is_fortran else "C")
    raise cut_short(name, header.shape)


def read_array(path: Path, *, words: bool = False, key: str | None = None) -> Array:
    """A .npy file's array. Of a file of several: its only one, or the one named `key` or x."""
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            return read_npy(file, path.stat().st_size, path.name, words)
    if path.suffix.lower() == ".mat":
        arrays = matlab_arrays(path)
        return arrays[_input_key(list(arrays), key, path)]
    with archive_of(path) as (archive, members):
        return read_member(
            archive, members[_input_key(list(members), key, path)], path, words=words
        )


def _input_key(keys: list[str], key: str | None, path: Path) -> str:
    wanted = [key] if key else keys if len(keys) == 1 else ["x", "X"]
    if found := next((each for each in wanted if each in keys), None):
        return found
    raise StudioError(
        f"{path.name} holds the arrays {listed(keys) or '(none)'}. Name the input x, or "
        "choose it as the column."
    )


def read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path, *, words: bool = False
) -> Array:
    with open_member(archive, member) as file:
        return read_npy(file, member.file_size, path.name, words)


@contextmanager
def archive_of(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]]:
    """An open .npz file and its arrays by name. Damage met while reading it becomes a message."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive, {m.filename.removesuffix(".npy"): m for m in archive.infolist()}
        except StudioError:
            raise
        except ZIP_DAMAGE:
            raise StudioError(f"{path.name} is damaged, or is not a NumPy archive.") from None


def array_samples(
    values: Array, name: str, spec: InputSpec, axes: Axes | None = None
) -> list[Sample]:
    axes = axes or spec.axes
    if not axes and values.size and values.shape[-1:] == (size := math.prod(spec.shape),):
        axes = row_axes(values.reshape(-1, size), spec.shape, name)
    batch = batch_of(values, spec.shape, axes)
    if batch is None and values.size:
        batch = _of_other_size(values, spec)
    if batch is None:
        raise StudioError(
            f"{name} holds {shape_text(values.shape) or 'one number'}, but the network takes "
            f"{shape_text(spec.shape)}, or a batch of those."
        )
    check_finite(batch, name)
    return batch_samples(batch, name, spec)


def row_axes(rows: Array, shape: Shape, name: str) -> Axes:
    """For rows that each hold a sample. Only pixels are often saved with their channels last."""
    if len(shape) < 3 or shape[0] == 1:
        return "first"
    if found := measured_axes(rows, shape):
        return found
    if min(shape[1:]) >= SMALLEST_PICTURE and are_whole_bytes(rows):
        raise Unclear(asked_axes(name))
    return "first"


def asked_axes(name: str) -> Question:
    text = f"Does a row of {name} hold colour after colour (first), or pixel after pixel (last)?"
    return Question.about("axes", text, ["first", "last"])


def are_whole_bytes(values: Array) -> bool:
    return bool(values.min() >= 0 and 1 < values.max() <= 255 and not (values % 1).any())


def is_bright(highest: float, shape: Shape) -> bool:
    """Whether numbers up to this are plainly a picture's, and not small ones to work a sum with."""
    return highest == 255 or (highest > _BRIGHT and min(shape[1:]) >= SMALLEST_PICTURE)


def check_finite(batch: Array, name: str) -> None:
    extremes = np.array([batch.min(), batch.max()], np.float64)
    if not np.isfinite(extremes).all():
        raise StudioError(f"{name} holds values that are not finite (NaN or infinity).")
    if np.abs(extremes).max() > float(np.finfo(np.float32).max):
        raise StudioError(f"{name} holds values that are too large for float32.")


def batch_samples(batch: Array, name: str, spec: InputSpec) -> list[Sample]:
    names = [name] if len(batch) == 1 else [f"{name}[{i}]" for i in range(len(batch))]
    if batch.dtype == np.uint8 and batch.ndim == 4 and spec.arrays != "values":
        pixels = sealed(batch / np.float32(255))
        return [Sample(n, each, "picture") for n, each in zip(names, pixels, strict=True)]
    return [Sample(n, each) for n, each in zip(names, sealed(batch), strict=True)]


def _of_other_size(values: Array, spec: InputSpec) -> Array | None:
    """Signals of any length, and images if they keep their size, with the network's channels."""
    if len(spec.shape) == 3 and spec.fit == "own" and values.ndim in (3, 4):
        batch = values.reshape(-1, *values.shape[-3:])
        if batch.shape[1] == spec.shape[0]:
            return batch
        return np.moveaxis(batch, -1, 1) if batch.shape[-1] == spec.shape[0] else None
    if len(spec.shape) != 2:
        return None
    channels = spec.shape[0]
    if values.ndim == 1 and channels == 1:
        return values[None, None]
    batch = values[None] if values.ndim == 2 else values
    if batch.ndim != 3 or channels not in batch.shape[1:]:
        return None
    return batch if batch.shape[1] == channels else batch.transpose(0, 2, 1)
