"""What each block costs, beside an MLP on the same input."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, Qt
from PySide6.QtGui import QFont, QResizeEvent
from PySide6.QtWidgets import QComboBox, QHeaderView, QSpinBox, QTableView, QWidget

from cnnstudio.core.arrays import bytes_text, compact
from cnnstudio.core.summary import COLUMNS, Row, block_rows, mlp_row, total_row
from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.panels.budget import BudgetRow
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import Index, Line, Page, column, describe, label, row

_MEASURES = dict(zip(COLUMNS[2:], ("parameters", "macs", "memory", "receptive_field"), strict=True))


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
        self.hidden = QSpinBox(minimum=1, maximum=100_000, value=32)
        describe(self.hidden, "Hidden units", "The size of the MLP's one hidden layer.")
        self.comparison = Line()
        self.measure = QComboBox()
        self.measure.addItems(list(_MEASURES))
        describe(self.measure, "What the chart shows")
        self.chart = _CostChart()
        top = row(label("An MLP with"), self.hidden, self.comparison, self.measure)
        top.setStretch(2, 1)
        body = row(self.table, self.chart)
        body.setStretch(0, 5)
        body.setStretch(1, 2)
        self.budget = BudgetRow(session)
        self.setLayout(column(top, body, self.budget, margin=4))
        self.hidden.valueChanged.connect(self._keep_hidden)
        self.follow(
            session.design_changed,
            session.started,
            self.hidden.valueChanged,
            self.measure.activated,
        )
        self.table.clicked.connect(self._select)

    def _keep_hidden(self, units: int) -> None:
        self.session.prefer(mlp_hidden=units)

    def refresh(self) -> None:
        network = self.session.network
        self.hidden.setValue(self.session.project.preferences.mlp_hidden)
        blocks = block_rows(network)
        total, mlp = total_row(blocks), mlp_row(network, self.hidden.value())
        self.rows.show_rows([total, replace(mlp, name="MLP"), *blocks])
        times = mlp.parameters / (total.parameters or 1)
        ratio = f" ({times:{',.1f' if times > 1 else '.2g'}}×)" if total.parameters else ""
        self.comparison.say(
            f"hidden units has {mlp.parameters:,} parameters{ratio}, "
            f"against this network's {total.parameters:,}."
        )
        categories = [block.layer.category for block in network.blocks]
        self.chart.show_rows([*blocks, total, mlp], categories, self.measure.currentText())

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.FontChange:
            self._fit_rows()

    def _fit_rows(self) -> None:
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 3)

    def _select(self, index: QModelIndex) -> None:
        if index.row() >= 2:
            self.session.select([self.session.network.blocks[index.row() - 2].id])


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
            heavy.setBold(True)
            return heavy
        return None


class _CostChart(Chart):
    def __init__(self) -> None:
        super().__init__("Costs by block, as bars")
        self.heights: list[int] = []
        self._names: list[str] = []
        self._categories: list[str] = []
        self._in_bytes = False

    def show_rows(self, rows: list[Row], categories: list[str], measure: str) -> None:
        values = [getattr(each, _MEASURES[measure]) or 0 for each in rows]
        self.heights = [max(value) if isinstance(value, tuple) else value for value in values]
        self._names = [*(each.name for each in rows[:-1]), "MLP"]
        self._categories, self._in_bytes = categories, measure == "Memory"
        self.refresh()

    def build(self, pg: Any) -> None:
        self.bars = pg.BarGraphItem(x=[0], height=[0], width=0.75, pen=pg.mkPen(None))
        self.plot.addItem(self.bars)
        self.plot.getAxis("left").setWidth(54)

    def draw(self, colours: theme.Theme) -> None:
        blocks, top = len(self._categories), max(*self.heights, 1)
        # The total and the MLP stand apart, wide enough for their labels.
        needed = self.fontMetrics().horizontalAdvance("  ".join(self._names[-2:])) / 2
        wide = max(1, blocks / 5, blocks * needed / max(self._room - 2 * needed, needed))
        places = [*range(blocks), blocks + wide / 2, blocks + wide * 3 / 2]
        brushes = [*map(theme.category_colour, self._categories), colours.ink, colours.faint]
        widths = [0.75] * blocks + [0.7 * wide] * 2
        self.bars.setOpts(x=places, height=self.heights, width=widths, brushes=brushes)
        self.plot.setRange(xRange=(-0.6, blocks + 2 * wide), yRange=(0, top * 1.1), padding=0)
        text = bytes_text if self._in_bytes else compact
        self.plot.getAxis("left").setTicks([[(v, text(v)) for v in (top // 2, top)]])
        self.plot.getAxis("bottom").setTicks([self._labels(places, blocks + 2 * wide)])

    @property
    def _room(self) -> int:
        """The width that the left axis leaves to the bars."""
        return self.width() - 60

    def _labels(self, places: list[float], span: float) -> list[tuple[float, str]]:
        """As many names as fit, those of the tallest bars first."""
        unit, metrics = self._room / span, self.fontMetrics()
        blocks = sorted(range(len(places) - 2), key=lambda i: -self.heights[i])
        taken: list[tuple[float, str]] = []
        for i in (-1, -2, *blocks[:30]):
            name = self._names[i][:14]
            if all(
                abs(places[i] - x) * unit > metrics.horizontalAdvance(f"{name} {other}") / 2
                for x, other in taken
            ):
                taken.append((places[i], name))
        return taken

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresh()
