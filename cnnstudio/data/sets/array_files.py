"""A set's arrays in .npy, .npz, .mat and IDX files. A large one stays on disk."""

import gzip
import math
import struct
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SET_BYTES
from cnnstudio.core.progress import report
from cnnstudio.data.arrays import archive_of, cut_short, npy_header, read_npy
from cnnstudio.data.matlab import matlab_arrays
from cnnstudio.data.sets import stores
from cnnstudio.data.sets.stores import DiskArray, Store
from cnnstudio.data.unpacking import GZIP_DAMAGE, check_size, open_member, read_up_to

Arrays = dict[str, Callable[[], Store]]  # each is read only when it is asked for

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_BYTES_AT_ONCE = 1 << 22


def arrays_in(path: Path) -> Arrays:
    if path.suffix.lower() == ".mat":
        return {name: partial(np.asarray, array) for name, array in matlab_arrays(path).items()}
    with archive_of(path) as (_, members):
        return {name: partial(_read_member, path, name) for name in members}


def read_npy_store(path: Path, most_held: int | None = None) -> Store:
    size = path.stat().st_size
    check_size(size, MAX_SET_BYTES, path.name)
    with path.open("rb") as file:
        header = npy_header(file, size, path.name, words=True)
        if size <= (most_held or stores.MOST_HELD) or header.is_fortran or len(header.shape) < 2:
            return read_npy(file, size, path.name, words=True)
    return DiskArray.within(path, header.length, header.shape, header.dtype)


def _read_member(path: Path, name: str) -> Store:
    with archive_of(path) as (archive, members), open_member(archive, members[name]) as stream:
        member, size = members[name], members[name].file_size
        check_size(size, MAX_SET_BYTES, path.name)
        header = npy_header(stream, size, path.name, words=True)
        if size <= stores.MOST_HELD or header.is_fortran or len(header.shape) < 2:
            return read_npy(stream, size, path.name, words=True)
        if member.compress_type != zipfile.ZIP_STORED:
            stream.read(header.length)
            if (found := DiskArray.copied(stream, path.name, header.shape, header.dtype)) is None:
                raise cut_short(path.name, header.shape)
            return found
        while stream.read(_BYTES_AT_ONCE):  # so that its checksum is tested
            report(f"Checking {path.name}", stream.tell(), size)
        if stream.tell() != size:
            raise cut_short(path.name, header.shape)
    return DiskArray.within(
        path, _start_of(member, path) + header.length, header.shape, header.dtype
    )


def _start_of(member: zipfile.ZipInfo, path: Path) -> int:
    """Its data follows a header of 30 bytes, which ends in the lengths of two more fields."""
    with path.open("rb") as file:
        file.seek(member.header_offset + 26)
        lengths: tuple[int, int] = struct.unpack("<HH", file.read(4))
    return member.header_offset + 30 + sum(lengths)


def read_idx(path: Path) -> Store:
    damaged = f"{path.name} is damaged, or is not an IDX file"
    with path.open("rb") as raw:
        # Browsers unpack such files and leave the name as it was.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            magic = file.read(4)
            if len(magic) < 4 or any(magic[:2]) or magic[2] not in _IDX_TYPES or magic[3] > 4:
                raise StudioError(f"{damaged}.")
            shape = tuple(int.from_bytes(file.read(4)) for _ in range(magic[3]))
            dtype = np.dtype(_IDX_TYPES[magic[2]])
            promise = f"its header promises {shape_text(shape)} values"
            if (size := math.prod(shape) * dtype.itemsize) > MAX_SET_BYTES:
                raise StudioError(
                    f"{path.name} is past the limit of {MAX_SET_BYTES:,} bytes: {promise}."
                )
            found: Store | None
            if size > stores.MOST_HELD:
                found = DiskArray.copied(file, path.name, shape, dtype)  # type: ignore[arg-type]
            else:
                data = read_up_to(file, size + 1)
                found = np.frombuffer(data, dtype).reshape(shape) if 0 < size == len(data) else None
        except GZIP_DAMAGE:
            raise StudioError(f"{damaged}.") from None
    if found is None:
        raise StudioError(f"{damaged}: {promise}, which is not what it holds.")
    return found
