"""Uses the window as a person does: every event goes through the window system's handle."""

import numpy as np
import PySide6
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QApplication,
    QDialogButtonBox,
    QFileDialog,
    QLineEdit,
    QListView,
    QMessageBox,
)

from cnnstudio.gui.data.reading_dialog import ReadingDialog
from cnnstudio.gui.drawing.ink import Words
from cnnstudio.gui.drawing.marks import Marks
from cnnstudio.registry.catalogue import catalogue

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class Driver:
    def __init__(self, window, qtbot):
        self.window, self.qtbot = window, qtbot
        self.session, self.canvas, self.diagram = (
            window.session,
            window.canvas,
            window.canvas.diagram,
        )

    @property
    def network(self):
        return self.session.network

    @property
    def names(self):
        return [block.name for block in self.network.blocks]

    def settle(self):
        QApplication.processEvents()
        self.qtbot.waitUntil(lambda: self.window.is_settled, timeout=30_000)
        QApplication.processEvents()

    # Places, in the window's coordinates.

    def on(self, widget, point=None):
        return widget.mapTo(self.window, widget.rect().center() if point is None else point)

    def at(self, point, stage=None):
        stage = stage or self.canvas
        return self.on(stage, stage.to_view(point).toPoint())

    def column(self, name):
        return self.diagram.columns.of_block[self.network.id_of(name)]

    def in_header(self, point):
        return self.on(self.canvas, (point * self.canvas.header.scale).toPoint())

    def card(self, name):
        return self.in_header(self.canvas.header.rect_of(self.column(name)).center())

    def port(self, name):
        return self.in_header(self.canvas.header.port_of(self.column(name)))

    def fold_button(self, *path):
        group = next(group for group in self.network.groups if group.path == path)
        return self.in_header(self.canvas.header.fold_button(group).center())

    def gap(self, index):
        return self.on(self.canvas, QPoint(round(self.canvas.gap_x(index)), self.canvas.top - 30))

    def cell(self, name, *cell):
        return self.at(self.figure(name).cell_rect(cell).center())

    def spot(self, name, stage=None):
        (stage := stage or self.canvas).catch_up()
        return self.at(next(s.rect for s in stage.sheet.spots if s.name == name).center(), stage)

    def in_close_up(self, name, *cell):
        return self.at(self.board.figures[name].cell_rect(cell).center(), self.close_up)

    def layer(self, name):
        """Its family is unfolded first, if need be."""
        blocks = self.window.blocks.list
        if not any(entry.name == name and entry.block for entry in blocks.entries):
            families = {kind.__name__: kind.category for kind in catalogue().layers.values()}
            self.click(self._entry(families.get(name, "Groups"), is_heading=True))
        return self._entry(name, is_heading=False)

    def _entry(self, name, is_heading):
        blocks = self.window.blocks.list
        rows = [(entry.name, entry.block is None) for entry in blocks.entries]
        blocks.scrollTo(index := blocks.model().index(rows.index((name, is_heading)), 0))
        return self.on(blocks.viewport(), blocks.visualRect(index).center())

    # What is shown.

    def figure(self, name):
        return self.diagram.figure(self.network.id_of(name))

    def shown(self, name):
        return self.figure(name).values

    def marks(self, name):
        return self.diagram.showing.marks.get(self.network.id_of(name), Marks())

    def card_of(self, name):
        return self.canvas.header.card_of(self.column(name))

    def fault_of(self, name):
        return self.diagram.faults.get(self.network.id_of(name))

    @property
    def close_up(self):
        return self.window.views.close_up.stage

    @property
    def board(self):
        self.close_up.catch_up()
        return self.close_up.board

    def words(self, stage=None):
        """All that is written in a scene."""
        (stage := stage or self.canvas).catch_up()
        inks = [stage.sheet.ink, *([stage.header.ink] if hasattr(stage, "header") else [])]
        return [mark.text for ink in inks for mark in ink.marks if isinstance(mark, Words)]

    def screen(self):
        """The window's pixels as ARGB, read back from the display."""
        self.qtbot.wait(30)
        image = self.window.screen().grabWindow(self.window.winId()).toImage()
        image = image.convertToFormat(QImage.Format.Format_ARGB32)
        return np.frombuffer(image.bits(), np.uint32).reshape(image.height(), -1).copy()

    def message(self):
        """The text of the message on screen, which is then dismissed."""
        self.qtbot.waitUntil(lambda: isinstance(QApplication.activeModalWidget(), QMessageBox))
        box = QApplication.activeModalWidget()
        text = box.text()
        box.accept()
        self.activate()
        return text

    # Actions.

    def activate(self):
        self.window.activateWindow()
        self.qtbot.waitUntil(lambda: QApplication.activeWindow() is self.window)

    def hover(self, point):
        QTest.mouseMove(self.window.windowHandle(), point)
        self.settle()

    def press(self, point, button=LEFT, keys=NO_KEYS):
        self.hover(point)
        QTest.mousePress(self.window.windowHandle(), button, keys, point)

    def release(self, point, button=LEFT, keys=NO_KEYS):
        QTest.mouseRelease(self.window.windowHandle(), button, keys, point)
        self.settle()

    def click(self, target, button=LEFT, keys=NO_KEYS):
        point = target if isinstance(target, QPoint) else self.on(target)
        self.press(point, button, keys)
        self.release(point, button, keys)

    def double_click(self, point):
        self.hover(point)
        QTest.mouseDClick(self.window.windowHandle(), LEFT, NO_KEYS, point)
        self.settle()

    def turn_to(self, panel):
        if self.window.parts.panel is not panel:
            self.click(self.window.parts.tabs[panel])

    def command(self, name):
        self.window.commands.by_name[name].trigger()
        self.settle()

    def drag(self, *points, button=LEFT, release=True):
        self.press(points[0], button)
        for start, end in zip(points, points[1:], strict=False):  # noqa: RUF007
            for step in range(1, 5):
                self.hover(start + (end - start) * (step / 4))
        if release:
            self.release(points[-1], button)

    def keys(self, *sequences):
        for sequence in sequences:
            key = QKeySequence(sequence)[0]
            target = QApplication.activePopupWidget() or self.window.windowHandle()
            QTest.keyClick(target, key.key(), key.keyboardModifiers())
            self.settle()

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)
        self.keys("Return")

    def enter(self, box, text):
        self.click(self.on(box, QPoint(8, 8)))
        self.keys("Ctrl+A")
        self.type(text)

    def choose(self, combo, text):
        """With the arrow keys, one entry at a time."""
        combo.setFocus()
        steps = combo.findText(text) - combo.currentIndex()
        self.keys(*["Down" if steps > 0 else "Up"] * abs(steps))
        assert combo.currentText() == text

    def drop(self, *paths, on=None):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        place, copy = self.on(on or self.canvas), Qt.DropAction.CopyAction
        place = QPointF(place) if PySide6.__version_info__ >= (6, 12) else place
        for event in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(
                self.window.windowHandle(), event(place, copy, data, LEFT, NO_KEYS)
            )
        self.qtbot.wait(5)
        self.settle()

    def open_data(self, path):
        self.turn_to(self.window.data)
        self.drop(path, on=self.window.data.summary)
        self.accept_reading()

    def accept_reading(self):
        if dialog := self.reading_dialog():
            QTest.mouseClick(dialog.buttons.button(QDialogButtonBox.StandardButton.Open), LEFT)
            self.activate()  # as a window manager would
            self.settle()

    def reading_dialog(self):
        self.settle()
        return next((d for d in self.window.findChildren(ReadingDialog) if d.isVisible()), None)

    def answer(self, *answers, answered=None):
        """Deals with the next dialogs: a path for a file, a button or its text for a question."""

        def respond():
            dialog = QApplication.activeModalWidget()
            if dialog is None or dialog is answered:
                QTimer.singleShot(10, respond)
                return
            if answers[1:]:
                self.answer(*answers[1:], answered=dialog)
            if isinstance(dialog, QFileDialog):
                # A selected file wins over the text, until the dialog has the focus.
                dialog.findChild(QListView, "listView").clearSelection()
                dialog.findChild(QLineEdit, "fileNameEdit").setText(str(answers[0]))
                dialog.accept()
            elif isinstance(answers[0], str):
                named = {button.text(): button for button in dialog.buttons()}
                QTest.mouseClick(named[answers[0]], LEFT)
            else:
                QTest.mouseClick(dialog.button(answers[0]), LEFT)

        QTimer.singleShot(10, respond)
