"""The shards of a batch, each on a core of its own: in this process, and in worker processes.

Threads would mostly wait for the interpreter's lock. The weights, the batch and the gradients lie
in shared memory, so only a few bytes are sent. This process can also do every shard itself, with
the same result. It does so while the workers start, when they fail, and when they do not help.
"""

import pickle
import struct
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import PLUGIN_FAILURES, PLUGIN_OF
from cnnstudio.learn.cores import usable_cores
from cnnstudio.learn.pace import Pace
from cnnstudio.learn.shards import Aim, ByPlace, Lesson, Order, Shards, added, in_lockstep
from cnnstudio.learn.shared_memory import (
    CACHE_LINE,
    Layout,
    Link,
    Memory,
    arrays_in,
    in_whole_lines,
    size_of,
)
from cnnstudio.learn.worker_pool import POOL

CORES = usable_cores()

# A command is one of these, then the count of processes that work, then an Order.
WORK, PROVE, LEAVE = range(3)
COMMAND = struct.Struct("6q")
SUMS_ARE_IN, DONE = b"s", b"d"
# Each worker has three counts: of commands and other messages to it, of its own, and 1 when ready.
TO, FROM, READY = range(3)

_WORK_A_SECOND = 50_000_000_000  # multiply-accumulates on one core, roughly
_WORK_WORTH_A_START = 3_000_000_000
_SECONDS_TO_JOIN = 0.02
_TRIES = 2  # the first processes may be stale ones from an earlier run
_SECONDS_TO_RESERVE = 1.0  # after their last step, from a run on another thread


class Workers:
    """Runs orders on `arrays`, which has the `layout` given. A sample takes `work`, and a layer
    yields up to `most_sums` values."""

    def __init__(
        self, lesson: Lesson, layout: Layout, cores: int, work: int, most_sums: int
    ) -> None:
        shards = layout["losses"][0][0]
        self._count = processes_for(shards, min(cores, usable_cores()) if shards > 1 else 1) - 1
        self._work, self._tries, self._pace = work, 0, Pace()
        self._links: list[Link] = []
        self._is_proven = self._was_invited = False
        # Every process must have read some sums before any writes the next but one.
        layout = layout | {
            "sums": ((2, shards, in_whole_lines(8 * most_sums) // 8), np.dtype(np.float64)),
            "counts": ((self._count, 3, CACHE_LINE // 8), np.dtype(np.int64)),
        }
        if self._count and sys.executable and not getattr(sys, "frozen", False):
            with suppress(*PLUGIN_FAILURES):  # a layer that cannot be sent, or no room
                sent = _pickled(lesson, layout)
                start = in_whole_lines(len(sent))
                self._memory = Memory(start + size_of(layout))
                self._memory.bytes.write(sent)
                self.arrays, self._tries = arrays_in(self._memory.bytes, layout, start), _TRIES
        if not self._tries:
            self.arrays = {name: np.zeros(*each) for name, each in layout.items()}
        self._shards = Shards(lesson, self.arrays)

    def run(self, order: Order) -> ByPlace:
        """Gives the new values of stored weights."""
        if order.shards == 1 or not self._tries or not POOL.lock.acquire(blocking=False):
            return self._alone(order)
        try:
            try:
                is_ready = self._are_ready(order)
                if is_ready and self._pace.is_together:
                    return self._together(order)
            except BaseException as error:
                # Nothing has changed yet. If a layer is at fault, it fails again below.
                POOL.end()
                POOL.work_alone, self._tries, is_ready = _WORK_WORTH_A_START, self._tries - 1, False
                if not isinstance(error, PLUGIN_FAILURES):
                    raise
            began, stored = time.perf_counter(), self._alone(order)
            if is_ready and order.aim == Aim.LEARN:
                self._pace.note(order.samples, time.perf_counter() - began)
            return stored
        finally:
            if POOL.user is self:
                POOL.used_at = time.monotonic()
            POOL.lock.release()

    def _alone(self, order: Order) -> ByPlace:
        return in_lockstep([self._shards.work(order, i) for i in range(order.shards)])[0]

    def _together(self, order: Order) -> ByPlace:
        count = processes_for(order.shards, self._count + 1)
        links = self._links[: count - 1]
        began, spent = time.perf_counter(), self._seconds_at_work()
        for link in links:
            link.send(COMMAND.pack(WORK, count, *order))
        stored = share_of(self._shards, self.arrays["sums"], order, 0, count, partial(_meet, links))
        for link in links:
            _expect(link, DONE)
        if order.aim == Aim.LEARN:
            alone = (self._seconds_at_work() - spent) * order.shards / -(-order.shards // count)
            self._pace.note(order.samples, time.perf_counter() - began, alone)
        return stored

    def _seconds_at_work(self) -> float:
        return time.thread_time() - sum([link.seconds_spinning for link in self._links])

    def _are_ready(self, order: Order) -> bool:
        if POOL.user is not self:
            POOL.work_alone += order.samples * self._work
            is_idle = POOL.user is None or time.monotonic() - POOL.used_at > _SECONDS_TO_RESERVE
            is_worth_it = POOL.processes or POOL.work_alone >= _WORK_WORTH_A_START
            if not (is_worth_it and (is_idle or not self._was_invited)):
                return False
            are_started = len(POOL.processes) >= self._count
            self._invite()
            if are_started:  # they then join in a moment, which is sooner than a long step ends
                seconds = min(order.samples * self._work / _WORK_A_SECOND, _SECONDS_TO_JOIN)
                deadline = time.perf_counter() + seconds
                while not self._have_joined() and time.perf_counter() < deadline:
                    time.sleep(_SECONDS_TO_JOIN / 100)
        if not self._is_proven:
            if any(process.has_ended for process in POOL.processes):
                raise EOFError
            if not self._have_joined():
                return False
            self._prove()
        return True

    def _have_joined(self) -> bool:
        return bool(self.arrays["counts"][:, READY, 0].all())

    def _invite(self) -> None:
        _release()
        POOL.fill(self._count)
        counts, self._links = self.arrays["counts"], []
        counts[...], self._is_proven, self._was_invited, POOL.user = 0, False, True, self
        for rank, (process, own) in enumerate(zip(POOL.processes, counts, strict=False), 1):
            process.invite(self._memory, rank)
            self._links.append(Link(process.incoming, process.outgoing, own[FROM], own[TO]))

    def _prove(self) -> None:
        """A worker imports its code anew, and this process may have an older or a patched one."""
        self._tell(PROVE)
        fingerprint = self._shards.fingerprint().to_bytes(4)
        for link in self._links:
            _expect(link, fingerprint)
        self._is_proven = True

    def _tell(self, what: int) -> None:
        for link in self._links:
            link.send(COMMAND.pack(what, 0, 0, 0, 0, 0))


@contextmanager
def workers_released() -> Iterator[None]:
    """Round a run. Its workers then let go of their memory, or after an exception they end."""
    try:
        yield
    except BaseException:
        POOL.end()
        raise
    with POOL.lock:
        _release()


def _release() -> None:
    if isinstance(user := POOL.user, Workers):
        POOL.user = None
        try:
            user._tell(LEAVE)
        except OSError:
            POOL.end()


def processes_for(shards: int, cores: int) -> int:
    """The fewest that finish as soon as all the cores would."""
    return -(-shards // -(-shards // max(cores, 1)))


def share_of(
    shards: Shards, slots: Array, order: Order, rank: int, count: int, meet: Callable[[], None]
) -> ByPlace:
    """One process's shards of an order. `meet` returns once every process has called it."""
    own, turn = range(rank, order.shards, count), 0

    def total(sums: list[Array]) -> Array:
        nonlocal turn
        turn = 1 - turn
        rows = slots[turn, : order.shards, : sums[0].size]
        for shard, values in zip(own, sums, strict=True):
            rows[shard] = values.ravel()
        meet()
        return added(rows).reshape(sums[0].shape)

    return in_lockstep([shards.work(order, shard) for shard in own], total)[0]


def _meet(links: list[Link]) -> None:
    for link in links[:-1]:
        _expect(link, SUMS_ARE_IN)
    links[-1].send(SUMS_ARE_IN)  # the last need not wait to be told of itself
    _expect(links[-1], SUMS_ARE_IN)
    for link in links[:-1]:
        link.send(SUMS_ARE_IN)


def _expect(link: Link, message: bytes) -> None:
    if link.receive(len(message)) != message:
        raise EOFError


def _pickled(lesson: Lesson, layout: Layout) -> bytes:
    """A layer that is no plugin's goes as code, since to import it could run the user's script."""
    import cloudpickle

    kinds = {type(call.owner) for call in lesson.chain.calls}.difference(PLUGIN_OF)
    own = {base.__module__ for kind in kinds for base in kind.__mro__[:-1]}
    own -= {"__main__", "abc", "typing", *cloudpickle.list_registry_pickle_by_value()}
    with ExitStack() as undo:
        for name in own & sys.modules.keys():
            if not name.startswith("cnnstudio"):
                cloudpickle.register_pickle_by_value(sys.modules[name])
                undo.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
        return bytes(cloudpickle.dumps((lesson, layout), pickle.HIGHEST_PROTOCOL))
