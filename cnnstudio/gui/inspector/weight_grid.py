"""One kernel or matrix as numbers that can be typed or painted."""

from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.text import CENTRED, number, parse_number
from cnnstudio.gui.drawing.tiling import largest
from cnnstudio.gui.widgets import Index

_Role = Qt.ItemDataRole
_MOST_ROWS, _MOST_STRETCHED = 7, 5


class WeightGrid(QTableView):
    edited = Signal(object, object)  # a (row, column) and its new value
    refused = Signal(object)
    painting = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.brush: float | None = None
        self._numbers = _Numbers(self)
        self.setModel(self._numbers)
        self.setAccessibleName("Weights")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setMinimumSectionSize(10)
        self.horizontalHeader().setDefaultSectionSize(
            self.fontMetrics().horizontalAdvance("−0.000")
        )
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)

    def show_values(self, values: Array) -> None:
        self._numbers.show_values(values)
        rows, columns = values.shape
        is_small, modes = columns <= _MOST_STRETCHED, QHeaderView.ResizeMode
        self.horizontalHeader().setSectionResizeMode(modes.Stretch if is_small else modes.Fixed)
        self.horizontalHeader().setVisible(not is_small)
        self.verticalHeader().setVisible(rows > _MOST_ROWS)
        lines = min(rows, _MOST_ROWS) + (0 if is_small else 1.7)
        self.setFixedHeight(int(lines * self.verticalHeader().defaultSectionSize()) + 4)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.brush is None:
            super().mousePressEvent(event)
        else:
            self.painting.emit(True)
            self.mouseMoveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        (super().mouseDoubleClickEvent if self.brush is None else self.mousePressEvent)(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index = self.indexAt(event.position().toPoint())
        if self.brush is None:
            super().mouseMoveEvent(event)
        elif event.buttons() and index.isValid():
            erases = event.buttons() & Qt.MouseButton.RightButton
            self.edited.emit((index.row(), index.column()), 0.0 if erases else self.brush)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.painting.emit(False)


class _Numbers(QAbstractTableModel):
    def __init__(self, grid: WeightGrid) -> None:
        super().__init__(grid)
        self._grid, self._values, self._limit = grid, np.zeros((0, 0), np.float32), 1.0

    def show_values(self, values: Array) -> None:
        self._limit = largest(values) or 1
        if values.shape == self._values.shape:
            self._values = values
            self._grid.viewport().update()
        else:
            self.beginResetModel()
            self._values = values
            self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._values)

    def columnCount(self, parent: Index | None = None) -> int:
        return int(self._values.shape[1])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        return str(section) if role == _Role.DisplayRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: Index, role: int = 0) -> Any:
        value = self._values[index.row(), index.column()]
        if role == _Role.DisplayRole:
            return number(float(value))
        if role in (_Role.EditRole, _Role.ToolTipRole):
            return str(value)
        if role in (_Role.BackgroundRole, _Role.ForegroundRole):
            pixel = theme.current().colours(value.reshape(1), self._limit * 1.6).item()
            return (theme.colour_of if role == _Role.BackgroundRole else theme.ink_on)(pixel)
        return CENTRED if role == _Role.TextAlignmentRole else None

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        try:
            typed = parse_number(str(value))
        except StudioError as error:
            self._grid.refused.emit(str(error))
            return False
        self._grid.edited.emit((index.row(), index.column()), typed)
        return True
