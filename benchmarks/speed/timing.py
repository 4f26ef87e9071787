"""Sides take turns, each library in a process of its own, and each side's best turn counts."""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import pairwise

_TURNS = 5
_SECONDS_A_TURN = 0.1
_SECONDS_TO_REST = 0.12  # idle BLAS and OpenMP threads spin for a while, and would slow the next
_HOPELESS = 1.5  # times the best of a peer's settings
_HOPELESS_AT_FIRST = 5  # the first turn includes warming up

_calls = {}


def thread_counts():
    cores = os.cpu_count()
    return sorted({cores, *(n for n in (1, 2, 4, 8, 16) if n < cores)})


def new_process():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def race(ours, peers):
    """Our seconds a call in each turn, and those of the best of `peers` with its key.

    A side is a function of `contests` followed by its arguments.
    """
    mine, theirs = [], {key: [] for key in peers}
    # A new process for us, so that nothing that ran before has warmed a cache or the heap.
    with new_process() as process:
        for turn in range(_TURNS):
            mine.append(process.submit(_turn, ours).result())
            for key, times in theirs.items():
                times.append(_peers_process().submit(_turn, peers[key]).result())
            limit = min(map(min, theirs.values())) * (_HOPELESS if turn else _HOPELESS_AT_FIRST)
            theirs = {key: times for key, times in theirs.items() if min(times) < limit}
    _peers_process().submit(_forget).result()
    best = min(theirs, key=lambda key: min(theirs[key]))
    return mine, min(theirs[best]), best


@cache
def _peers_process():
    return new_process()


def _turn(side):
    """The median of as many calls as fit in a turn, and at least one."""
    if side not in _calls:
        _calls[side] = side[0](*side[1:])
    call, marks = _calls[side], [time.perf_counter()]
    while marks[-1] - marks[0] < _SECONDS_A_TURN:
        call()
        marks.append(time.perf_counter())
    time.sleep(_SECONDS_TO_REST)
    return statistics.median(after - before for before, after in pairwise(marks))


def _forget():
    _calls.clear()
