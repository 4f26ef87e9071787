"""Work off the window's thread, where only the newest request counts."""

import ctypes
import platform
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

from PySide6.QtCore import QEventLoop, QMetaMethod, QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication

from cnnstudio.core.progress import Cancelled, watched

FRAME = 0.012  # seconds that a job may hold up the window
_BETWEEN_REPORTS = 0.1  # seconds

T = TypeVar("T")

_M_ARENA_MAX = -8
if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
    # Or each worker's thread gets a heap of its own, and each heap keeps up to 64 MB once freed.
    ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


class Worker(QObject):
    """Runs one job at a time. A job that is still waiting is replaced by the next one."""

    finished = Signal(object)
    failed = Signal(object)
    progressed = Signal(str, float)  # what the job is doing, and the share of that which is done
    rested = Signal()  # after each job, however it ended
    _done = Signal()

    def __init__(self, parent: QObject, patience: float = 0.0, shows_wait: bool = False) -> None:
        """A job that ends within `patience` seconds is delivered before `submit` returns."""
        super().__init__(parent)
        self.patience, self._shows_wait = patience, shows_wait
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[Any] | None = None
        self._waiting: Callable[[], Any] | None = None
        self._is_cancelled, self._is_closed, self._reported_at = False, False, 0.0
        self._done.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def submit(self, job: Callable[[], Any]) -> None:
        if self._is_closed:  # a timer may outlast the window
            return
        if self._running:
            self._waiting = job
            return
        self._waiting, self._is_cancelled, self._reported_at = None, False, time.monotonic()
        self._running = future = self._thread.submit(self._run, job)
        if self._shows_wait:
            QGuiApplication.setOverrideCursor(Qt.CursorShape.BusyCursor)
        if self.patience and wait([future], self.patience).done:
            self._deliver()
        else:
            future.add_done_callback(self._announce)

    def cancel(self) -> None:
        """The job ends when it next reports its progress, and its result is not delivered."""
        self._is_cancelled, self._waiting = True, None

    def abandon(self) -> None:
        """As `close`, without waiting for the job."""
        self.cancel()
        self._running, self._is_closed = None, True
        self._thread.shutdown(wait=False)

    def close(self) -> None:
        self.abandon()
        self._thread.shutdown()

    def _run(self, job: Callable[[], Any]) -> Any:
        with watched(self._watch):
            return job()

    def _watch(self, what: str, done: int, total: int) -> None:
        if self._is_cancelled:
            raise Cancelled
        if time.monotonic() - self._reported_at > _BETWEEN_REPORTS:
            self._reported_at = time.monotonic()
            self.progressed.emit(what, done / max(total, 1))

    def _announce(self, future: Future[Any]) -> None:
        with suppress(RuntimeError):  # it was abandoned, and has been deleted since
            self._done.emit()

    def _deliver(self) -> None:
        future, self._running = self._running, None
        if future is None:
            return
        if self._shows_wait:
            QGuiApplication.restoreOverrideCursor()
        self.rested.emit()
        if self._is_cancelled:
            pass
        elif (error := future.exception()) is None:
            self.finished.emit(future.result())
        elif self.isSignalConnected(QMetaMethod.fromSignal(self.failed)):
            self.failed.emit(error)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        if self._waiting and not self._running:  # unless a slot has just replaced or cancelled it
            self.submit(self._waiting)


def in_background(job: Callable[[], T]) -> T:
    """The job's result. Meanwhile the window goes on painting, and the mouse and keys wait."""
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(job)
        if not wait([future], 4 * FRAME).done:
            QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
            while not wait([future], FRAME).done:
                keep_painting()
            QGuiApplication.restoreOverrideCursor()
    return future.result()


def keep_painting() -> None:
    """For long work that must be done on the window's own thread."""
    QGuiApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
