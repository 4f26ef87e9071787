"""What each block costs and, on request, what an MLP on the same input would."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QRectF, Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QCheckBox, QComboBox, QHeaderView, QSpinBox, QTableView, QWidget

from cnnstudio.core.arrays import bytes_text, compact
from cnnstudio.core.summary import COLUMNS, Row, block_rows, mlp_row, total_row
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import PanelStage
from cnnstudio.gui.drawing.text import LEFT, RIGHT, text_width
from cnnstudio.gui.plot_menu import PlotMenu
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import Index, Line, Page, column, describe, row

_MEASURES = dict(zip(COLUMNS[2:], ("parameters", "macs", "memory", "receptive_field"), strict=True))
_LINE = 17


class ParametersPanel(Page):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.rows = _Rows(self)
        self.table = QTableView(showGrid=False, wordWrap=False)
        self.table.setAlternatingRowColors(True)
        self.table.setModel(self.rows)
        self.table.setAccessibleName("Costs by block")
        self.table.setTabKeyNavigation(False)
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setMinimumSectionSize(1)
        self._fit_rows()
        header = self.table.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(self.fontMetrics().horizontalAdvance("0" * 9))
        header.setResizeContentsPrecision(20)
        header.setHighlightSections(False)
        self.hidden = QSpinBox(minimum=1, maximum=100_000, value=32, suffix=" hidden units")
        describe(self.hidden, "Hidden units", "The size of the MLP's one hidden layer.")
        self.comparison = Line()
        self.measure = QComboBox()
        self.measure.addItems(list(_MEASURES))
        describe(self.measure, "What the chart shows")
        self.chart = _CostChart()
        self.compare = QCheckBox("Compare with an MLP")
        describe(self.compare, "Compare with an MLP", "Dense layers alone, on the same input.")
        top = row(self.compare, self.hidden, self.comparison, self.measure)
        top.setStretch(2, 1)
        body = row(self.table, self.chart)
        body.setStretch(0, 5)
        body.setStretch(1, 3)
        body.setSpacing(14)
        self.setLayout(column(top, body, margin=4))
        self.hidden.valueChanged.connect(self._keep_hidden)
        self.follow(
            session.design_changed,
            session.started,
            self.hidden.valueChanged,
            self.measure.activated,
            self.compare.toggled,
        )
        self.table.clicked.connect(self._select)

    def _keep_hidden(self, units: int) -> None:
        self.session.prefer(mlp_hidden=units)

    def refresh(self) -> None:
        network = self.session.network
        self.hidden.setValue(self.session.project.preferences.mlp_hidden)
        blocks = block_rows(network)
        total, mlp = total_row(blocks), mlp_row(network, self.hidden.value())
        mlps = [replace(mlp, name="MLP")] * self.compare.isChecked()
        self.rows.show_rows([total, *mlps, *blocks])
        times = mlp.parameters / (total.parameters or 1)
        ratio = f" ({times:{',.1f' if times > 1 else '.2g'}}×)" if total.parameters else ""
        words = (
            f"{mlp.parameters:,} parameters{ratio}, against this network's {total.parameters:,}."
        )
        self.comparison.say(words if mlps else "")
        self.hidden.setVisible(bool(mlps))
        categories = [block.layer.category for block in network.blocks]
        self.chart.show_rows(
            [*blocks, *mlps], [*categories, *[""] * len(mlps)], self.measure.currentText()
        )

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._fit_rows()

    def _fit_rows(self) -> None:
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)

    def _select(self, index: QModelIndex) -> None:
        if (place := index.row() - 1 - self.compare.isChecked()) >= 0:
            self.session.select([self.session.network.blocks[place].id])


class _Rows(QAbstractTableModel):
    """The total and the MLP come first, so that they stay in sight above a long chain."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.cells: list[tuple[str, ...]] = []

    def show_rows(self, rows: list[Row]) -> None:
        self.beginResetModel()
        self.cells = [each.cells() for each in rows]
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.cells)

    def columnCount(self, parent: Index | None = None) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return COLUMNS[section] if is_title else None

    def data(self, index: Index, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self.cells[index.row()][index.column()]
        if role == Qt.ItemDataRole.TextAlignmentRole and index.column():
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.FontRole and index.row() == 0:
            heavy = QFont()
            heavy.setWeight(QFont.Weight.DemiBold)
            return heavy
        return None


class _CostChart(PanelStage):
    """The costliest blocks, one to a line, so that every name can be read."""

    def __init__(self) -> None:
        super().__init__("The costliest blocks, as bars")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._rows: list[tuple[str, int, str]] = []
        self._in_bytes = False
        PlotMenu(self, lambda: [("Block", "Cost"), *(each[:2] for each in self._rows)])

    def show_rows(self, rows: list[Row], categories: list[str], measure: str) -> None:
        values = [getattr(each, _MEASURES[measure]) or 0 for each in rows]
        costs = [max(value) if isinstance(value, tuple) else value for value in values]
        self._rows = list(zip((each.name for each in rows), costs, categories, strict=True))
        self._in_bytes = measure == "Memory"
        self.refresh()

    @property
    def bars(self) -> list[tuple[str, int, str]]:
        """Names, costs and categories, in the chain's order. The MLP has no category."""
        costly = sorted((r for r in self._rows if r[1]), key=lambda r: (bool(r[2]), -r[1]))
        kept = costly[: max(int(self.bounds.height() // _LINE), 1)]
        return [each for each in self._rows if each in kept]

    def draw(self, sheet: Sheet) -> None:
        bars, colours, width = self.bars, sheet.colours, self.bounds.width()
        most = max((cost for _, cost, _ in bars), default=1)
        left = min(max((text_width(name, 12) for name, *_ in bars), default=0) + 8, width * 0.4)
        height = min(self.bounds.height() / max(len(bars), 1), 26)
        for index, (name, cost, category) in enumerate(bars):
            line = QRectF(0, index * height, left - 6, height)
            bar = QRectF(left, line.center().y() - 5, max((width - left - 56) * cost / most, 1), 10)
            sheet.ink.text(line, name, 12, colours.ink, align=RIGHT)
            sheet.bars([bar], theme.category_colour(category) if category else colours.faint)
            text = (bytes_text if self._in_bytes else compact)(cost)
            sheet.ink.text(
                QRectF(bar.right() + 5, line.y(), 52, height), text, 11, colours.faint, align=LEFT
            )
