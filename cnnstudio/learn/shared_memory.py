"""Memory that several processes see, and the signals between them.

The system frees it with its last user, however that one ends, so no file or name is left behind.
`multiprocessing.shared_memory` needs a process of its own for that, and room in /dev/shm.
"""

import math
import mmap
import os
import sys
import tempfile
import time
import weakref
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape

Layout = dict[str, tuple[Shape, np.dtype[Any]]]

CACHE_LINE = 128  # bytes; two cores that write to one line slow each other down
_MOST_SPINNING = 0.002  # seconds


class Memory:
    """Zeros, or with a `handle` what another process made. That is a file descriptor, or on
    Windows the number in the memory's name."""

    def __init__(self, size: int, handle: int | None = None) -> None:
        if sys.platform == "win32":
            self.handle = int.from_bytes(os.urandom(7)) if handle is None else handle
            self.bytes = mmap.mmap(-1, size, f"cnnstudio-{self.handle}")
        else:
            self.handle = _nameless_file(size) if handle is None else handle
            weakref.finalize(self, os.close, self.handle)
            self.bytes = mmap.mmap(self.handle, size)


def _nameless_file(size: int) -> int:
    create = getattr(os, "memfd_create", None)
    with os.fdopen(create("cnnstudio"), "wb") if create else tempfile.TemporaryFile() as file:
        if create:
            file.truncate(size)
        else:  # written out, so that a full disk is an error now and not a crash later
            file.writelines(bytes(2**20) for _ in range(0, size, 2**20))
        return os.dup(file.fileno())


def size_of(layout: Layout) -> int:
    return sum(in_whole_lines(math.prod(shape) * kind.itemsize) for shape, kind in layout.values())


def arrays_in(buffer: Any, layout: Layout, start: int = 0) -> dict[str, Array]:
    arrays: dict[str, Array] = {}
    for name, (shape, kind) in layout.items():
        arrays[name] = np.ndarray(shape, kind, buffer, start)
        start += in_whole_lines(arrays[name].nbytes)
    return arrays


def in_whole_lines(size: int) -> int:
    return -(-size // CACHE_LINE) * CACHE_LINE


class Link:
    """Short messages to and from another process. Raises EOFError once that has ended.

    They go through pipes, which lets the reader sleep, and makes sure that it sees all that was
    written to shared memory before. But waking takes longer than a small block does. So each side
    also counts its messages in shared memory, and the reader first watches that count: for no
    longer than it has worked, so that a busy machine does not pay much for it.
    """

    def __init__(self, incoming: int, outgoing: int, theirs: Array, ours: Array) -> None:
        self._incoming, self._outgoing = incoming, outgoing
        self._theirs, self._ours = theirs.data, ours.data
        self._received, self._patience, self._woke_at = 0, 0.0, time.perf_counter()
        self.seconds_spinning = 0.0

    def send(self, message: bytes) -> None:
        os.write(self._outgoing, message)
        self._ours[0] += 1

    def receive(self, size: int) -> bytes:
        clock, theirs, received = time.perf_counter, self._theirs, self._received
        now = began = clock()
        deadline = began + min(self._patience + began - self._woke_at, _MOST_SPINNING)
        while theirs[0] <= received and now < deadline:
            now = clock()
        message = os.read(self._incoming, size)
        if len(message) != size:
            raise EOFError
        self.seconds_spinning += min(now, deadline) - began
        self._received, self._patience = received + 1, max(deadline - now, 0)
        self._woke_at = clock()
        return message
