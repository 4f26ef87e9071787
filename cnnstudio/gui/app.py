"""Starting Qt and the window."""

import gc
import os
import signal
import sys
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication
from threadpoolctl import threadpool_limits

from cnnstudio.data.reading import Unclear
from cnnstudio.gui import desktop, style
from cnnstudio.gui.accidents import Accidents
from cnnstudio.gui.dialogs import message_box
from cnnstudio.gui.main_window import MainWindow


def launch(model: str | None, input_path: Path | None, instead: str) -> int:
    """`instead` says what works without a window, should there be no display."""
    app = _start_qt(instead)
    if input_path:
        input_path.stat()  # a mistyped name is told on the command line
    window = open_window(app, model)
    if input_path:
        window.incoming.open([input_path])
    signal.signal(signal.SIGINT, lambda *_: window.close())
    Accidents(window)
    QTimer.singleShot(0, window, window.recovery.offer)
    return app.exec()


def show_failure(message: str) -> None:
    """Why the window did not open, for a user who has no terminal to read it in."""
    app = QApplication.instance()
    dress(app if isinstance(app, QApplication) else _start_qt(""))
    message_box(None, message).exec()


def open_window(app: QApplication, model: str | None) -> MainWindow:
    dress(app)
    Collector(app)
    threadpool_limits(1)  # more BLAS threads only fight with the window's
    sys.setswitchinterval(0.0005)  # or each call into Qt waits 5 ms for a busy worker
    try:
        window = MainWindow(model)
    except Unclear:  # the question needs a window to be asked in
        window = MainWindow()
        QTimer.singleShot(0, window, lambda: window.documents.open(Path(str(model))))
    window.show()
    return window


def dress(app: QApplication) -> None:
    app.setApplicationName("CNN Studio")
    app.setStyle("Fusion")
    style.follow_settings()
    app.setWindowIcon(QIcon(str(files("cnnstudio_assets") / "icon.svg")))


class Collector(QObject):
    """Collects garbage on the window's thread alone: freeing a Qt object elsewhere crashes."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._ticks = 0
        timer = QTimer(self, interval=500)
        timer.timeout.connect(self._collect)
        timer.start()

    def _collect(self) -> None:
        self._ticks += 1
        if self._ticks == 1:
            gc.freeze()  # what start-up made lives on, and would make each full pass a stutter
        gc.collect(1 if self._ticks % 20 else 2)


def _start_qt(instead: str) -> QApplication:
    def stop_if_fatal(kind: QtMsgType, _: object, __: str) -> None:
        if kind == QtMsgType.QtFatalMsg:  # Qt aborts as soon as this returns
            print(
                "cnnstudio: The window cannot open: the display does not answer, or a system "
                f"library that Qt needs is missing (see docs/install.md). {instead}",
                file=sys.stderr,
                flush=True,
            )
            os._exit(2)

    desktop.system.identify_windows()
    qInstallMessageHandler(stop_if_fatal)
    app = QApplication(["cnnstudio"])
    qInstallMessageHandler(None)
    return app
