"""The widgets, threads and child processes that are alive."""

import gc
import sys
import threading
import time

import psutil

_PATIENCE = 2  # seconds for what has been told to end


def qt_application():
    widgets = sys.modules.get("PySide6.QtWidgets")
    return widgets and widgets.QApplication.instance()


def alive():
    """Each with its description."""
    found = {thread: f"the thread {thread.name}" for thread in threading.enumerate()}
    for child in psutil.Process().children(recursive=True):
        try:
            command = " ".join(child.cmdline())
        except psutil.Error:
            command = "that was never waited for"
        # These two serve all tests, and end with this process.
        is_shared = "from multiprocessing." in command and child.ppid() == psutil.Process().pid
        if not is_shared:
            found[child] = f"the process {command[:80]}"
    if application := qt_application():
        for widget in application.topLevelWidgets():
            if widget.metaObject().className() != "QTipLabel":  # Qt's own, which it reuses
                found[widget] = f"the widget {widget.metaObject().className()}"
    return found


def left_since(before, patience=_PATIENCE):
    deadline = time.monotonic() + patience
    while (left := [text for each, text in alive().items() if each not in before]) and (
        time.monotonic() < deadline
    ):
        if application := qt_application():
            from PySide6.QtCore import QEvent

            application.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        time.sleep(0.01)
    return left
