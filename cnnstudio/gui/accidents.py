"""The handler of uncaught exceptions: each is shown once, and the app goes on."""

import platform
import sys
import traceback
from importlib.metadata import version
from types import TracebackType

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox, QWidget

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.gui.dialogs import message_box


class Accidents(QObject):
    _happened = Signal(object, object)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.window = window
        self._places: set[object] = set()
        self._box: QMessageBox | None = None
        # Queued, since it may strike while painting or on another thread.
        self._happened.connect(self._show, Qt.ConnectionType.QueuedConnection)
        sys.excepthook = self._catch

    def _catch(self, _: object, error: BaseException, trace: TracebackType | None) -> None:
        if isinstance(error, StudioError | OSError | MemoryError):
            text, details = explain(error), ""
        else:
            text = f"Something went wrong, but your work is still open.\n\n{explain(error)[:300]}"
            about = f"CNN Studio {version('cnnstudio')}, Python {platform.python_version()}"
            details = (
                f"{about}, {platform.platform()}\n{''.join(traceback.format_exception(error))}"
            )
        place = tuple((frame.f_code, line) for frame, line in traceback.walk_tb(trace))
        is_painting = any(code.co_name.startswith("paint") for code, _ in place)
        if not (is_painting and place in self._places):  # closing the message paints again
            self._places.add(place)
            self._happened.emit(text, details)

    def _show(self, text: str, details: str) -> None:
        if self._box is not None:
            return
        self._box = box = message_box(self.window, text, details)
        box.addButton(QMessageBox.StandardButton.Ok)
        if details:
            box.addButton("Copy details", QMessageBox.ButtonRole.ActionRole).pressed.connect(
                self._copy
            )
        box.finished.connect(self._forget)
        box.open()

    def _copy(self) -> None:
        if self._box:
            QGuiApplication.clipboard().setText(self._box.detailedText())

    def _forget(self) -> None:
        self._box = None
