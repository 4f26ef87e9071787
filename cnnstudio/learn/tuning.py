"""Settings of the whole process that hold while it trains."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from threadpoolctl import threadpool_limits

_M_TRIM_THRESHOLD = -1
_KEPT_WHILE_TRAINING = 2**30
_KEPT_OTHERWISE = 2**26  # what glibc has already arrived at: see core/arrays.py


@contextmanager
def set_for_training() -> Iterator[None]:
    with ExitStack() as undo:
        # BLAS's own threads spin while they wait, which on a busy machine is ten times slower.
        undo.enter_context(threadpool_limits(1))
        if platform.libc_ver()[0] == "glibc":
            # Or each step's maps go back to the system, and the next step faults them in again.
            libc = ctypes.CDLL(None)
            libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_WHILE_TRAINING)
            undo.callback(libc.malloc_trim, 0)
            undo.callback(libc.mallopt, _M_TRIM_THRESHOLD, _KEPT_OTHERWISE)
        yield
