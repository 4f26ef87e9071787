"""NumPy's .npy and .npz files, and arrays laid out as a network takes them."""

import io
import math
import tokenize
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from cnnstudio.core.arrays import Array, Shape, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.limits import MAX_ARRAY_BYTES
from cnnstudio.data.sample import Sample
from cnnstudio.data.unpacking import ZIP_DAMAGE, check_size, open_member, read_up_to

ARRAY_SUFFIXES = (".npy", ".npz")

_LONGEST_HEADER = 16_384


def npy_bytes(values: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(values, order="C"))
    return buffer.getvalue()


def parse_npy(data: bytes | bytearray, name: str, *, words: bool = False) -> Array:
    return _read_npy(io.BytesIO(data), len(data), name, words)


def _read_npy(stream: IO[bytes], size: int, name: str, words: bool) -> Array:
    """Unlike `np.load`, holds the header to the file's size before allocating anything."""
    check_size(size, MAX_ARRAY_BYTES, name)
    head = io.BytesIO(stream.read(_LONGEST_HEADER))
    try:
        is_first_version = npy.read_magic(head) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        with warnings.catch_warnings(action="ignore"):
            shape, fortran_order, dtype = read_header(head)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError):
        raise StudioError(f"{name} is not a NumPy array file.") from None
    if dtype.kind not in ("fiubUS" if words and dtype.itemsize else "fiub"):
        raise StudioError(f"{name} holds {dtype.name} values, where real numbers are needed.")
    if min(shape, default=0) >= 0 and math.prod(shape) * dtype.itemsize == size - head.tell():
        stream.seek(0)
        data = read_up_to(stream, size)
        with suppress(ValueError):  # it holds less than its stated size
            values = np.frombuffer(data, dtype, offset=head.tell())
            return values.reshape(shape, order="F" if fortran_order else "C")
    raise StudioError(
        f"{name} is damaged: its header promises {shape_text(shape)} values, which is not "
        "what it holds."
    )


def batch_of(values: Array, shape: Shape) -> Array | None:
    """One sample or many as (batch, *shape), if they are laid out in any of the usual ways."""
    channels_last = (*shape[1:], shape[0])
    layouts = [shape, channels_last, *([shape[1:]] if shape[0] == 1 and shape[1:] else [])]
    layouts += [(math.prod(shape),)] if len(shape) == 3 else []  # images as rows of pixels
    for has_batch in (False, True):
        for layout in layouts:
            if values.shape[has_batch:] == layout:
                batch = values.reshape(-1, *layout)
                turned = layout is channels_last
                return np.moveaxis(batch, -1, 1) if turned else batch.reshape(-1, *shape)
    return None


def read_array(path: Path, *, words: bool = False) -> Array:
    """A .npy file's array. Of a .npz file, its only array or the one named x."""
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            return _read_npy(file, path.stat().st_size, path.name, words)
    with archive_of(path) as (archive, members):
        key = next(iter(members)) if len(members) == 1 else "x" if "x" in members else "X"
        if key not in members:
            raise StudioError(
                f"{path.name} holds the arrays {', '.join(members) or '(none)'}. Name the "
                "input x, or save it alone with numpy.save."
            )
        return read_member(archive, members[key], path, words=words)


def read_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path, *, words: bool = False
) -> Array:
    with open_member(archive, member) as file:
        return _read_npy(file, member.file_size, path.name, words)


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


def array_samples(values: Array, name: str, spec: InputSpec) -> list[Sample]:
    batch = batch_of(values, spec.shape) if values.size else None
    if batch is None and values.size:
        batch = _of_other_size(values, spec)
    if batch is None:
        raise StudioError(
            f"{name} holds {shape_text(values.shape) or 'one number'}, but the network takes "
            f"{shape_text(spec.shape)}, or a batch of those."
        )
    check_finite(batch, name)
    return batch_samples(batch, name)


def check_finite(batch: Array, name: str) -> None:
    extremes = np.array([batch.min(), batch.max()], np.float64)
    if not np.isfinite(extremes).all():
        raise StudioError(f"{name} holds values that are not finite (NaN or infinity).")
    if np.abs(extremes).max() > float(np.finfo(np.float32).max):
        raise StudioError(f"{name} holds values that are too large for float32.")


def batch_samples(batch: Array, name: str) -> list[Sample]:
    names = [name] if len(batch) == 1 else [f"{name}[{i}]" for i in range(len(batch))]
    if batch.dtype == np.uint8 and batch.ndim == 4:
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
