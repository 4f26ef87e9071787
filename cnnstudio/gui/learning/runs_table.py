"""The table of runs. It is also the key to their colours."""

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QIcon, QPixmap, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from cnnstudio.core.arrays import printable
from cnnstudio.gui.learning.curves import colour_of
from cnnstudio.gui.widgets import tip
from cnnstudio.project.comparison import COLUMNS, RunRow

_NAME, _CHANGED, _DATA = range(3)
_WIDEST_NAME, _LEAST_CHANGED = 26, 18  # digits
_LESSER = ("Time", "MACs", "Epochs")
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# A pale selection, on which a run's colour can still be told.
_STYLE = """
QTreeView { selection-background-color: transparent; }
QTreeView::item { padding: 2px 0; }
QTreeView::item:selected { background: rgba(60, 150, 220, 45); color: palette(text); }
"""


class RunsTable(QTreeWidget):
    """The newest comes first. A repeat over seeds unfolds to show each of them."""

    ticked = Signal(object, object)  # a row, and whether it is now ticked
    renamed = Signal(object, object)  # a row, and what was typed

    def __init__(self) -> None:
        super().__init__()
        self._rows: dict[QTreeWidgetItem, RunRow] = {}
        self._outline: object = None
        self._hidden: set[str] = set()
        self.setObjectName("plain")
        self.setStyleSheet(_STYLE)
        self.setAccessibleName("Runs")
        self.setHeaderLabels(COLUMNS)
        self.setUniformRowHeights(True)
        self.setExpandsOnDoubleClick(False)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        header = self.header()
        header.setStretchLastSection(False)
        header.setSectionsMovable(False)
        header.setResizeContentsPrecision(50)
        # Left to fit its contents, the header would measure every row for each cell that is set.
        header.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header.setSectionResizeMode(_CHANGED, QHeaderView.ResizeMode.Stretch)
        for index in range(_DATA + 1, len(COLUMNS)):
            self.headerItem().setTextAlignment(index, _RIGHT)
        self.itemChanged.connect(self._tell)
        self.expanded.connect(self._fit_columns)
        self.itemDoubleClicked.connect(self.start_renaming)

    @property
    def chosen(self) -> RunRow | None:
        item = self.currentItem()
        return self._rows.get(item) if item else None

    def show_rows(self, rows: list[RunRow], ticked: list[RunRow], hidden: set[str]) -> None:
        """In place if it can, so that a run's news does not disturb typing or scrolling."""
        rows = rows[::-1]
        with QSignalBlocker(self):
            if (outline := [row.runs for row in rows]) != self._outline:
                self._outline = outline
                self._build(rows)
            flat = (each for row in rows for each in (row, *row.seeds))
            self._rows = dict(zip(self._rows, flat, strict=True))
            for item, row in self._rows.items():
                for index, text in enumerate(map(printable, row.cells())):
                    item.setText(index, text)
                    item.setToolTip(index, tip(text) if index <= _DATA else "")
                if item.parent() is None:
                    state = Qt.CheckState.Checked if row in ticked else Qt.CheckState.Unchecked
                    item.setCheckState(_NAME, state)
        self._hidden = hidden
        self._fit_columns()

    def cuts_short(self, row: RunRow) -> bool:
        return self.fontMetrics().horizontalAdvance(row.changed) + 8 > self.columnWidth(_CHANGED)

    def start_renaming(self) -> None:
        if item := self.currentItem():
            self.editItem(item, _NAME)

    def sizeHintForColumn(self, column: int) -> int:
        widest = self.fontMetrics().horizontalAdvance("0" * _WIDEST_NAME)
        return min(super().sizeHintForColumn(column) + 10, widest)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._colour()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Where room is short, the lesser figures give way to what has changed."""
        widths = {
            title: max(self.sizeHintForColumn(index), self.header().sectionSizeHint(index))
            for index, title in enumerate(COLUMNS)
            if index != _CHANGED and title not in self._hidden
        }
        room = self.width() - self.fontMetrics().horizontalAdvance("0" * _LEAST_CHANGED)
        for title in _LESSER:
            if sum(widths.values()) > room:
                del widths[title]
        for index, title in enumerate(COLUMNS):
            self.setColumnHidden(index, index != _CHANGED and title not in widths)
            if title in widths:
                self.setColumnWidth(index, widths[title])

    def _build(self, rows: list[RunRow]) -> None:
        chosen, known = self.chosen, {row.run for row in self._rows.values()}
        unfolded = {row.run for item, row in self._rows.items() if item.isExpanded()}
        self._rows = {}
        self.clear()
        for row in rows:
            self._rows[item := QTreeWidgetItem(self)] = row
            self._rows |= {QTreeWidgetItem(item): seed for seed in row.seeds}
            item.setExpanded(row.run in unfolded)
        for item, row in self._rows.items():
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            for index in range(_DATA + 1, len(COLUMNS)):
                item.setTextAlignment(index, _RIGHT)
            if chosen and row.runs == chosen.runs and rows[0].run in known:
                self.setCurrentItem(item)
        if rows and self.currentItem() is None:
            self.setCurrentItem(next(iter(self._rows)))
        self.setRootIsDecorated(any(row.seeds for row in rows))
        self._colour()

    def _colour(self) -> None:
        with QSignalBlocker(self):
            for item, row in self._rows.items():
                (swatch := QPixmap(12, 12)).fill(colour_of(row.run))
                (icon := QIcon(swatch)).addPixmap(swatch, QIcon.Mode.Selected)
                item.setIcon(_NAME, icon)

    def _tell(self, item: QTreeWidgetItem) -> None:
        row = self._rows[item]
        if item.text(_NAME) != printable(row.name):
            self.renamed.emit(row, item.text(_NAME))
        else:
            self.ticked.emit(row, item.checkState(_NAME) == Qt.CheckState.Checked)
