import subprocess
import sys

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from cnnstudio import load, save
from cnnstudio.gui.accidents import Accidents
from support.driver import LEFT

ANSWER = QMessageBox.StandardButton

EDIT_AND_CRASH = """
import os, sys
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from cnnstudio.core.home import home
from cnnstudio.gui.main_window import MainWindow

app = QApplication([])
window = MainWindow(sys.argv[1])
window.session.edit("", lambda network: network.with_weights("Conv", bias=[1, 2, 3, 4]))
while not list(home().glob("recovery/*/origin.json")):
    QTest.qWait(20)
os._exit(9)
"""


def copies(home):
    return list(home.glob("recovery/*/network.cnn"))


def edit(app, home, expected):
    app.click(app.card("ReLU"))
    app.keys("Del")
    app.qtbot.waitUntil(lambda: len(copies(home)) == expected)
    app.settle()


def test_the_next_start_offers_what_a_crash_left(studio, studio_home, tmp_path):
    save(load("spikes"), path := tmp_path / "mine.cnn")
    crashed = subprocess.run([sys.executable, "-c", EDIT_AND_CRASH, path], timeout=60)
    assert crashed.returncode == 9

    app = studio()
    app.answer(ANSWER.Cancel)
    app.window.recovery.offer()
    assert app.network == load("lenet")
    app.answer(ANSWER.Open)
    app.window.recovery.offer()
    app.activate()
    assert app.network.block("Conv").weights["bias"].tolist() == [1, 2, 3, 4]
    assert app.window.windowTitle().startswith("mine.cnn*")
    app.settle()
    assert len(copies(studio_home)) == 1
    app.keys("Ctrl+S")
    app.settle()
    assert load(path) == app.network
    assert not copies(studio_home)


def test_two_windows_leave_each_others_copies_alone(studio, studio_home):
    first = studio("spikes")
    edit(first, studio_home, 1)
    second = studio("tiny-digits")
    second.window.recovery.offer()
    assert second.network == load("tiny-digits")
    edit(second, studio_home, 2)
    second.answer(ANSWER.Discard)
    second.keys("Ctrl+Q")

    assert [load(path) for path in copies(studio_home)] == [first.network]


def test_undoing_every_edit_removes_the_copy(studio, studio_home):
    app = studio("spikes")
    edit(app, studio_home, 1)
    app.keys("Ctrl+Z")
    app.qtbot.waitUntil(lambda: not copies(studio_home))
    assert not app.window.session.project.is_modified


@pytest.mark.qt_no_exception_capture
def test_an_unexpected_error_is_told_and_the_app_goes_on(studio, monkeypatch):
    app = studio("spikes")
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    Accidents(app.window)
    QTimer.singleShot(0, lambda: {}["nothing"])
    app.qtbot.waitUntil(lambda: QApplication.activeModalWidget() is not None)
    box = QApplication.activeModalWidget()
    assert "still open" in box.text()
    QTest.mouseClick(next(b for b in box.buttons() if b.text() == "Copy details"), LEFT)

    assert "KeyError: 'nothing'" in QApplication.clipboard().text()
    assert "Traceback" in QApplication.clipboard().text()
    app.activate()
    app.qtbot.waitUntil(lambda: QApplication.focusWidget() is not None)  # later, on Windows
    app.keys("PgDown")
    assert app.shown("Softmax").argmax() == 1
