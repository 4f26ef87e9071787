"""A table's first rows, under each column's role."""

from typing import Any, get_args

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QAction, QColor, QFont, QMouseEvent
from PySide6.QtWidgets import QMenu, QTableView

from cnnstudio.core.arrays import printable
from cnnstudio.data.sets.source import Preview, Role
from cnnstudio.gui import theme
from cnnstudio.gui.widgets import Index, tip

_Data = Qt.ItemDataRole
_MEANINGS: dict[Role, str] = {
    "value": "the network learns from it",
    "label": "the network learns to predict it",
    "group": "such as a speaker, held back as a whole",
    "time": "gives the sample rate",
    "ignored": "not used",
}
_HUES: dict[Role, int] = {"value": 210, "label": 30, "group": 280, "time": 140}
_LONGEST_CELL, _SIZED_COLUMNS = 24, 40


class ColumnsView(QTableView):
    role_chosen = Signal(object, object)  # some columns' places, and their new role

    def __init__(self) -> None:
        super().__init__()
        self.cells, self.menu = _Cells(self), QMenu(self)
        self.setModel(self.cells)
        self.setAccessibleName("Columns and their roles")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectColumns)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        for role in get_args(Role):
            self.menu.addAction(f"{role}: {_MEANINGS[role]}").setData(role)
        self._clicked: list[int] = []
        self.activated.connect(self._offer)
        self.menu.triggered.connect(self._choose)

    def show_preview(self, preview: Preview) -> None:
        scrolled = self.horizontalScrollBar().value()
        self.cells.beginResetModel()
        self.cells.preview = preview
        self.cells.endResetModel()
        for place in range(min(len(preview.names), _SIZED_COLUMNS)):
            self.resizeColumnToContents(place)
            self.setColumnWidth(place, self.columnWidth(place) + 16)
        self.horizontalScrollBar().setValue(scrolled)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A press on a role leaves the selected columns selected, so that it is for all of them."""
        index = self.indexAt(event.position().toPoint())
        is_asked = not index.row() or event.button() == Qt.MouseButton.RightButton
        if index.isValid() and is_asked and not event.modifiers():
            self._offer(index)
        else:
            super().mousePressEvent(event)

    def _offer(self, index: QModelIndex) -> None:
        selected = sorted(each.column() for each in self.selectionModel().selectedColumns())
        self._clicked = selected if index.column() in selected else [index.column()]
        corner = self.visualRect(index.siblingAtRow(0)).bottomLeft()
        self.menu.popup(self.viewport().mapToGlobal(corner))

    def _choose(self, action: QAction) -> None:
        self.clearSelection()
        self.role_chosen.emit(self._clicked, action.data())


class _Cells(QAbstractTableModel):
    """Its first row holds the roles."""

    preview = Preview((), [], [], [])

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.preview.rows) + 1

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self.preview.names)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_name = role == _Data.DisplayRole and orientation == Qt.Orientation.Horizontal
        return printable(self.preview.names[section][:_LONGEST_CELL]) if is_name else None

    def data(self, index: Index, role: int = 0) -> Any:
        row, place = index.row(), index.column()
        own, reason = self.preview.roles[place], self.preview.reasons[place]
        if role == _Data.DisplayRole:
            return self.preview.rows[row - 1][place][:_LONGEST_CELL] if row else f"{own} ▾"
        if role == _Data.ToolTipRole:
            return tip(f"{own}: {reason or _MEANINGS[own]}. Click the role to change it.")
        if role == _Data.BackgroundRole and own in _HUES:
            return QColor.fromHsv(_HUES[own], 200, 240, 22 if row else 80)
        if role == _Data.ForegroundRole and own not in _HUES:
            return theme.current().faint
        if role == _Data.FontRole and not row:
            bold = QFont()
            bold.setBold(True)
            return bold
        return Qt.AlignmentFlag.AlignCenter if role == _Data.TextAlignmentRole else None
