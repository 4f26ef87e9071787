"""A box that opens over a cell, to type its number."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QEvent, QRectF, Qt
from PySide6.QtGui import QFocusEvent, QKeyEvent
from PySide6.QtWidgets import QLineEdit

from cnnstudio.core.errors import StudioError
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.drawing.text import font, parse_number
from cnnstudio.gui.drawing.tiling import Cell

Finder = Callable[[], Maps | None]
Keeper = Callable[[Cell, float], None]

_STEPS = {Qt.Key.Key_Tab: 1, Qt.Key.Key_Backtab: -1, Qt.Key.Key_Return: 0, Qt.Key.Key_Enter: 0}


class NumberBox(QLineEdit):
    """Enter keeps the number, Tab goes on to the next cell, and Esc leaves it as it was."""

    def __init__(self, stage: Stage, warn: Callable[[str], None]) -> None:
        super().__init__(stage, alignment=Qt.AlignmentFlag.AlignCenter, maxLength=40)
        self._stage, self._warn = stage, warn
        self._open: tuple[Finder, Cell, Keeper] | None = None
        self.setAccessibleName("The cell's number")
        self.hide()

    def open(self, find: Finder, cell: Cell, keep: Keeper) -> None:
        """`find` gives the figure as it is now, since each typed number replaces it."""
        (stage := self._stage).catch_up()
        if (figure := find()) is None or (rect := figure.cell_rect(cell)) is None:
            return
        self._open = find, cell, keep
        rect.setTop(rect.top() + figure.tiling.lane)
        box = QRectF(stage.to_view(rect.topLeft()), stage.to_view(rect.bottomRight()))
        wider, taller = max(0, 56 - box.width()) / 2, max(0, 26 - box.height()) / 2
        self.setGeometry(box.adjusted(-wider, -taller, wider, taller).toRect())
        self.setFont(font(int(min(max(self.width() / 3.6, 13), 28))))
        self.setText(f"{figure.values[cell]:.6g}")
        self.setModified(False)
        self.show()
        self.setFocus()
        self.selectAll()

    def cancel(self) -> None:
        self._open = None
        if self.hasFocus():
            self._stage.setFocus()
        self.hide()

    def _keep(self, step: int) -> None:
        if self._open is None:
            return
        (find, cell, keep), text, is_typed = self._open, self.text(), self.isModified()
        self.cancel()
        try:
            if is_typed:
                keep(cell, parse_number(text))
        except StudioError as error:
            self._warn(str(error))
            return
        if step and (figure := find()):
            shape = figure.values.shape
            flat = (np.ravel_multi_index(cell, shape) + step) % figure.values.size
            self.open(find, tuple(map(int, np.unravel_index(flat, shape))), keep)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress:
            if (key := Qt.Key(event.key())) in _STEPS:
                self._keep(_STEPS[key])
                return True
            if key == Qt.Key.Key_Escape:
                self.cancel()
                return True
        return super().event(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._keep(0)
