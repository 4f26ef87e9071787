"""The confusion matrix: a row for each true class, a column for each answer."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

from cnnstudio.core.arrays import Array, printable
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.figures import CENTRED, image_of
from cnnstudio.gui.widgets import tip
from cnnstudio.learn.evaluation import confusion
from cnnstudio.learn.events import Predictions

_STEPS = {
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
}
_SMALLEST_TEXT = 7


class ConfusionMatrix(QWidget):
    chosen = Signal(object, object)  # a title, and the indices of a cell's samples

    def __init__(self) -> None:
        super().__init__()
        self.predictions: Predictions | None = None
        self.names: tuple[str, ...] = ()
        self.counts: Array = np.zeros((0, 0), int)
        self._cursor = (0, 0)
        self.setAccessibleName("Confusion matrix")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def show_predictions(self, predictions: Predictions | None, names: tuple[str, ...]) -> None:
        if predictions is not self.predictions:
            self.predictions, self._cursor = predictions, (0, 0)
            self.names = names
            if predictions:
                self.counts = confusion(predictions.truth, predictions.predicted, len(self.names))
            self.update()

    def cell_rect(self, truth: int, answer: int) -> QRectF:
        metrics = self.fontMetrics()
        left = min(max(map(metrics.horizontalAdvance, self.names)) + 4, self.width() / 4)
        top, count = min(metrics.height(), self.height() / 8), len(self.names)
        height = (self.height() - top) / count
        width = min((self.width() - left - self._recall_width) / count, 3 * height)
        return QRectF(left + answer * width, top + truth * height, width, height)

    @property
    def _recall_width(self) -> int:
        return self.fontMetrics().horizontalAdvance(" 100% ")

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (count := len(self.names)):
            return
        colours, first = theme.current(), self.cell_rect(0, 0)
        # A root makes a few mistakes visible beside the many right answers.
        shares = np.sqrt(self.counts / np.maximum(self.counts.sum(1, keepdims=True), 1))
        pixels = colours.colours((shares * (1 - 2 * np.eye(count))).astype(np.float32), 1.25)
        with QPainter(self) as painter:
            painter.drawImage(first | self.cell_rect(count - 1, count - 1), image_of(pixels))
            digits = len(str(self.counts.max()))
            size = int(min(13, first.height() - 1, first.width() / digits * 1.55))
            if size >= _SMALLEST_TEXT:
                painter.setFont(theme.font(size))
                self._paint_names(painter, colours)
                self._paint_recalls(painter)
                for truth, answer in np.argwhere(self.counts).tolist():
                    painter.setPen(colours.ink_on(int(pixels[truth, answer])))
                    text = str(self.counts[truth, answer])
                    painter.drawText(self.cell_rect(truth, answer), CENTRED, text)
            if self.hasFocus():
                painter.setPen(QPen(colours.ink, 1.5))
                painter.drawRect(self.cell_rect(*self._cursor))

    def _paint_names(self, painter: QPainter, colours: theme.Theme) -> None:
        painter.setPen(colours.faint)
        for index, name in enumerate(self.names):
            beside, above = self.cell_rect(index, 0), self.cell_rect(0, index)
            for box in (
                QRectF(0, beside.top(), beside.left(), beside.height()),
                QRectF(above.left(), 0, above.width(), above.top()),
            ):
                cut = Qt.TextElideMode.ElideRight
                text = painter.fontMetrics().elidedText(printable(name), cut, int(box.width()))
                painter.drawText(box, CENTRED, text)

    def _paint_recalls(self, painter: QPainter) -> None:
        first, totals = self.cell_rect(0, len(self.names)), self.counts.sum(1)
        painter.drawText(
            QRectF(first.left(), 0, self._recall_width, first.top()), CENTRED, "recall"
        )
        first.setWidth(self._recall_width)
        for index in np.flatnonzero(totals).tolist():
            text = f"{self.counts[index, index] / totals[index]:.0%}"
            painter.drawText(first.translated(0, index * first.height()), CENTRED, text)

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        if not self.names:
            return None
        first = self.cell_rect(0, 0)
        truth = int((point.y() - first.top()) // first.height())
        answer = int((point.x() - first.left()) // first.width())
        return (
            (truth, answer)
            if 0 <= min(truth, answer) <= max(truth, answer) < len(self.names)
            else None
        )

    def _title(self, truth: int, answer: int) -> str:
        return f"{self.names[truth]} read as {self.names[answer]}"

    def _choose(self, truth: int, answer: int) -> None:
        if (found := self.predictions) and self.counts[truth, answer]:
            members = (found.truth == truth) & (found.predicted == answer)
            self.chosen.emit(self._title(truth, answer), found.indices[members])

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if cell := self._cell_at(event.position()):
            self._choose(*cell)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if self.names and key in _STEPS:
            truth, answer = np.add(self._cursor, _STEPS[key]).clip(0, len(self.names) - 1).tolist()
            self._cursor = truth, answer
            self.update()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            self._choose(*self._cursor)
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (cell := self._cell_at(QPointF(event.pos()))):
            text = f"{self._title(*cell)}: {self.counts[cell]:,}. Click to see them."
            QToolTip.showText(event.globalPos(), tip(text), self)
            return True
        return super().event(event)
