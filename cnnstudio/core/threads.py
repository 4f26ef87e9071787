"""Independent jobs on several threads. NumPy and Pillow let go of Python's lock as they work."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_BLAS_IS_HELD = threading.Lock()  # its limit is the whole process's, so one caller sets it


def in_threads(function: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """The results in order. No thread outlives the call."""
    if min(threads, len(items)) <= 1:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads - 1)
    try:
        jobs = [pool.submit(function, item) for item in items]
        # The caller works from the other end, on the jobs that no thread has begun.
        own = {i: function(items[i]) for i in reversed(range(len(jobs))) if jobs[i].cancel()}
        return [own[i] if i in own else job.result() for i, job in enumerate(jobs)]
    finally:
        pool.shutdown(cancel_futures=True)


def in_place_of_blas(function: Callable[[T], R], items: Sequence[T], most: int) -> Iterator[R]:
    """The results in order, a few at a time, on the threads that BLAS may use.

    So the window, a training run and OMP_NUM_THREADS=1, which hold BLAS to one, get one.
    """
    threads = min(most, len(items))
    threads = max(min([threads, *_blas_threads()]), 1) if threads > 1 else 1
    for first in range(0, len(items), threads):
        some = items[first : first + threads]
        if len(some) > 1 and _BLAS_IS_HELD.acquire(blocking=False):
            try:
                with _blas().limit(limits=1):
                    results = in_threads(function, some, threads)
            finally:
                _BLAS_IS_HELD.release()
            yield from results
        else:
            yield from map(function, some)


def _blas_threads() -> list[int]:
    """Apple's Accelerate cannot be asked, and is left to its own threads."""
    return [library.num_threads or 1 for library in _blas().lib_controllers] or [1]


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
