"""Work off the window's thread, where only the newest request counts."""

import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from PySide6.QtCore import QEventLoop, QMetaMethod, QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication

FRAME = 0.012  # seconds that a job may hold up the window

T = TypeVar("T")


class Worker(QObject):
    """Runs one job at a time. A job that is still waiting is replaced by the next one."""

    finished = Signal(object)
    failed = Signal(object)
    _done = Signal()

    def __init__(self, parent: QObject, patience: float = 0.0, shows_wait: bool = False) -> None:
        """A job that ends within `patience` seconds is delivered before `submit` returns."""
        super().__init__(parent)
        self._patience, self._shows_wait = patience, shows_wait
        self._thread = ThreadPoolExecutor(1)
        self._running: Future[Any] | None = None
        self._waiting: Callable[[], Any] | None = None
        self._done.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def submit(self, job: Callable[[], Any]) -> None:
        if self._running:
            self._waiting = job
            return
        self._running = future = self._thread.submit(job)
        if self._shows_wait:
            QGuiApplication.setOverrideCursor(Qt.CursorShape.BusyCursor)
        if self._patience and wait([future], self._patience).done:
            self._deliver()
        else:
            future.add_done_callback(self._announce)

    def close(self) -> None:
        self._running = self._waiting = None
        self._thread.shutdown()

    def _announce(self, _: Future[Any]) -> None:
        self._done.emit()

    def _deliver(self) -> None:
        future, self._running = self._running, None
        job, self._waiting = self._waiting, None
        if future is None:
            return
        if self._shows_wait:
            QGuiApplication.restoreOverrideCursor()
        if (error := future.exception()) is None:
            self.finished.emit(future.result())
        elif self.isSignalConnected(QMetaMethod.fromSignal(self.failed)):
            self.failed.emit(error)
        else:
            sys.excepthook(type(error), error, error.__traceback__)
        if job and not self._running:
            self.submit(job)


def in_background(job: Callable[[], T]) -> T:
    """The job's result. Meanwhile the window goes on painting, and the mouse and keys wait."""
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(job)
        if not wait([future], 4 * FRAME).done:
            QGuiApplication.setOverrideCursor(Qt.CursorShape.WaitCursor)
            while not wait([future], FRAME).done:
                QGuiApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            QGuiApplication.restoreOverrideCursor()
    return future.result()
