"""Reading packed files without trusting the sizes that they state."""

import gzip
import mmap
import os
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from cnnstudio.core.errors import StudioError

GZIP_DAMAGE = (gzip.BadGzipFile, EOFError, zlib.error)
# RuntimeError is zipfile's word for encrypted members; a wrong offset gives ValueError or OSError.
ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)

_BYTES_AT_ONCE = 1 << 22
# A gzip header: the signature, the flags, a time, the level and the system.
_GZIP_PART = re.compile(rb"\x1f\x8b\x08[\0-\x1f]....[\0\2\4][\0-\x13\xff]", re.DOTALL)


def read_up_to(file: IO[bytes] | gzip.GzipFile, size: int) -> bytearray:
    """Unlike `read`, takes memory only for the bytes that are really there."""
    data = bytearray()
    while part := file.read(min(size - len(data), _BYTES_AT_ONCE)):
        data += part
    return data


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile puts no bound on what one step of the other kinds unpacks.
        raise ValueError(f"{member.filename} has a kind of compression other than deflate")
    return archive.open(member)


def check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise StudioError(f"{name} is past the limit of {limit:,} bytes.")


def unpacked(path: Path, limit: int) -> bytes | bytearray:
    """A file's bytes, gzipped or not. Browsers unpack files and leave the name as it was."""
    with path.open("rb") as raw:
        if raw.peek(2)[:2] != b"\x1f\x8b" or path.stat().st_size < 4:
            check_size(path.stat().st_size, limit, path.name)
            return raw.read()
        raw.seek(-4, os.SEEK_END)
        if (stated := int.from_bytes(raw.read(), "little")) > limit:
            raise StudioError(f"{path.name} is cut short, or past the limit of {limit:,} bytes.")
        _check_parts(raw, limit - stated, f"{path.name} is past the limit of {limit:,} bytes.")
        raw.seek(0)
        try:
            with gzip.GzipFile(fileobj=raw) as file:
                if len(data := read_up_to(file, stated + 1)) <= stated:
                    return data
                # The stated size is only that of the last part, and wraps round at 4 GB.
                size = len(data)
                while size <= limit and (part := file.read(_BYTES_AT_ONCE)):
                    size += len(part)
                check_size(size, limit, path.name)
                file.seek(0)
                return read_up_to(file, size)
        except GZIP_DAMAGE:
            raise StudioError(f"{path.name} is damaged, or is not a gzip file.") from None


def _check_parts(raw: IO[bytes], room: int, refusal: str) -> None:
    """Each part of a gzip file ends in its size, so their sum is known without unpacking any."""
    with mmap.mmap(raw.fileno(), 0, access=mmap.ACCESS_READ) as data:
        start = 4
        while found := _GZIP_PART.search(data, start):
            place, start = found.span()
            if size := int.from_bytes(data[place - 4 : place], "little"):
                with suppress(zlib.error):  # packed data that only looks like a header
                    zlib.decompressobj(wbits=31).decompress(data[place : place + 1024], 4096)
                    room -= size
            if room < 0:
                raise StudioError(refusal)
