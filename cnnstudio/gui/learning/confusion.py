"""The confusion matrix: a row for each true class, a column for each answer."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QFocusEvent, QKeyEvent

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import PanelStage
from cnnstudio.gui.drawing.text import RIGHT, text_width
from cnnstudio.gui.drawing.tiling import Tiling
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.gui.widgets import tip
from cnnstudio.learn.evaluation import confusion
from cnnstudio.learn.events import Predictions

_STEPS = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}
_HEADING, _RECALL, _TEXT = 16, 40, 12
_GOOD_CELL, _NUMBER = 32, 16  # widths
_MOST_WRITTEN = 2000


class ConfusionMatrix(PanelStage):
    chosen = Signal(object, object)  # a title, and the indices of a cell's samples

    def __init__(self) -> None:
        super().__init__("Confusion matrix")
        self.predictions: Predictions | None = None
        self.names: tuple[str, ...] = ()
        self.counts: Array = np.zeros((0, 0), int)
        self._cursor = (0, 0)
        PlotMenu(self, self._rows, on_left=True)

    def _rows(self) -> Rows:
        yield "True class", *self.names
        yield from ((name, *row) for name, row in zip(self.names, self.counts, strict=False))

    def show_predictions(self, predictions: Predictions | None, names: tuple[str, ...]) -> None:
        if predictions is not self.predictions:
            self.predictions, self._cursor, self.names = predictions, (0, 0), names
            if predictions:
                self.counts = confusion(predictions.truth, predictions.predicted, len(self.names))
            self.refresh()

    @property
    def tiling(self) -> Tiling:
        count, room = len(self.names), self.bounds
        longest = max(text_width(name, _TEXT) for name in self.names)
        spare = max(room.width() - _RECALL - count * _GOOD_CELL, room.width() / 4)
        left = min(longest + 8, spare) + _NUMBER * (longest > _NUMBER)
        area = room.adjusted(left, _HEADING, -_RECALL, -1)
        tiling = Tiling.single((1, count, count), area, is_square=False)
        width, height = tiling.cell
        return replace(tiling, cell=(min(width, 3 * height), height))

    def cell_rect(self, truth: int, answer: int) -> QRectF:
        return self.tiling.cell_rect((0, truth, answer)) or QRectF()

    def draw(self, sheet: Sheet) -> None:
        if not (count := len(self.names)):
            return
        tiling, colours, totals = self.tiling, sheet.colours, self.counts.sum(1)
        # A root makes a few mistakes visible beside the many right answers.
        shares = np.sqrt(self.counts / np.maximum(totals[:, None], 1))
        pixels = colours.colours((shares * (1 - 2 * np.eye(count))).astype(np.float32), 1.25)
        sheet.image(whole := tiling.rect, pixels)
        sheet.frames.box(whole, colours.line)
        (width, height), size = tiling.cell, min(_TEXT, tiling.cell[1] * 0.95)
        if size * sheet.zoom < 6:
            return
        for truth, answer in np.argwhere(self.counts)[:_MOST_WRITTEN].tolist():
            box = QRectF(whole.x() + answer * width, whole.y() + truth * height, width, height)
            colour = theme.ink_on(int(pixels[truth, answer]))
            sheet.ink.text(box, str(self.counts[truth, answer]), size, colour)
        # Names that are too long for the columns give way to numbers, which the rows explain.
        longest = max(text_width(name, size) for name in self.names)
        is_numbered = 0.82 * longest > max(width, text_width(str(count), size))
        for index, name in enumerate(self.names):
            beside = QRectF(0, whole.y() + index * height, whole.x() - 4, height)
            above = QRectF(whole.x() + index * width, 0, width, _HEADING)
            sheet.ink.text(above, str(index) if is_numbered else name, size, colours.faint)
            if is_numbered:
                sheet.ink.text(beside, str(index), size, colours.faint, align=RIGHT)
                beside.setWidth(beside.width() - text_width(f"{count - 1} ", size))
            sheet.ink.text(beside, name, size, colours.faint, align=RIGHT)
            recall = f"{self.counts[index, index] / totals[index]:.0%}" if totals[index] else ""
            after = QRectF(whole.right(), beside.y(), _RECALL, height)
            sheet.ink.text(after, recall, size, colours.faint, align=RIGHT)
        sheet.ink.text(
            QRectF(whole.right(), 0, _RECALL, _HEADING), "recall", 11, colours.faint, align=RIGHT
        )
        if self.hasFocus():
            sheet.ink.box(self.cell_rect(*self._cursor), colours.ink, 2)

    def _cell_at(self, point: QPointF) -> tuple[int, ...] | None:
        cell = self.tiling.cell_at(point) if self.names else None
        return cell and cell[1:]

    def _title(self, truth: int, answer: int) -> str:
        return f"{self.names[truth]} read as {self.names[answer]}"

    def _choose(self, truth: int, answer: int) -> None:
        if (found := self.predictions) and self.counts[truth, answer]:
            members = (found.truth == truth) & (found.predicted == answer)
            self.chosen.emit(self._title(truth, answer), found.indices[members])

    def hover(self, point: QPointF) -> None:
        cell = self._cell_at(point)
        text = f"{self._title(*cell)}: {self.counts[cell]:,}. Click to see them." if cell else ""
        self.setToolTip(tip(text))

    def click(self, point: QPointF) -> None:
        if cell := self._cell_at(point):
            self._choose(*cell)

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.refresh()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if self.names and key in _STEPS:
            truth, answer = np.add(self._cursor, _STEPS[key]).clip(0, len(self.names) - 1).tolist()
            self._cursor = truth, answer
            self.refresh()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            self._choose(*self._cursor)
        else:
            super().keyPressEvent(event)
