"""Parts of a batch on several threads. NumPy lets go of the GIL while it computes."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import lru_cache
from typing import TypeVar

import numpy as np

from cnnstudio.core.arrays import Array

T = TypeVar("T")

CORES = os.cpu_count() or 1

_WORK_A_PART = 30_000_000  # with less, threads mostly wait for the GIL
_SAMPLES_A_PART = 16  # with fewer, rows are short


def is_worth_a_thread(work: int) -> bool:
    return work >= _WORK_A_PART


@lru_cache
def cut(samples: int, work: int) -> list[slice]:
    """A batch's parts, given one sample's work.

    They do not depend on the cores, so that a seed gives the same result with any number.
    """
    most = min(samples // _SAMPLES_A_PART, samples * work // _WORK_A_PART)
    count = 1 << max(most.bit_length() - 1, 0)
    return [slice(samples * i // count, samples * (i + 1) // count) for i in range(count)]


def joined(parts: list[Array]) -> Array:
    """Parts of a batch as one, with the batch still last in memory."""
    if len(parts) == 1:
        return parts[0]
    return np.moveaxis(np.concatenate([np.moveaxis(part, 0, -1) for part in parts], -1), -1, 0)


class Workers:
    """The calling thread, and `threads - 1` that help it."""

    def __init__(self, threads: int) -> None:
        self._threads = max(threads, 1)
        self._helpers = ThreadPoolExecutor(threads - 1) if threads > 1 else None

    def run(self, jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
        """The results, in order. A job that no helper has begun in time is done by the caller."""
        for first in range(0, len(jobs), self._threads):
            own, *others = jobs[first : first + self._threads]
            results = [self.start(job) for job in others]
            yield own()
            for result in results:
                yield result()

    def start(self, job: Callable[[], T]) -> Callable[[], T]:
        """Offer a job to the helpers. The function that comes back gives its result."""
        if self._helpers is None:
            return job
        future = self._helpers.submit(copy_context().run, job)  # np.errstate lives in the context
        return lambda: job() if future.cancel() else future.result()
