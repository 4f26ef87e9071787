"""How a block's values are spread."""

import pyqtgraph as pg

from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import STRETCH, Page, column, label
from cnnstudio.gui.worker import FRAME, Worker
from cnnstudio.insight.statistics import Statistics, statistics

_MOST_NAMED = 20


class ValuesPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.histogram, self.text = _Histogram(), label(wrap=True)
        self.setLayout(column(self.histogram, self.text, STRETCH))
        self._worker = Worker(self, FRAME)
        self._worker.finished.connect(self._show)
        self.follow(session.traced, session.selection_changed)

    def refresh(self) -> None:
        trace = self.session.trace
        values = trace.outputs.get(self.session.selected) if trace else None
        self._worker.submit(lambda: None if values is None else statistics(values[0]))

    def _show(self, found: Statistics | None) -> None:
        self.histogram.setVisible(found is not None)
        if found is None:
            self.text.setText("This block has no output.")
            return
        self.histogram.found = found
        self.histogram.refresh()
        more = " …" if len(found.dead) > _MOST_NAMED else ""
        dead = ", ".join(map(str, found.dead[:_MOST_NAMED])) + more
        lines = [
            f"From {found.low:.4g} to {found.high:.4g}, mean {found.mean:.3g}",
            f"Zeros: {found.zero_share:.1%}",
            f"Dead channels (all zero on this input, marked ×): {dead or 'none'}",
            f"Not finite (marked green): {found.non_finite or 'none'}",
        ]
        self.text.setText("\n".join(lines))


class _Histogram(Chart):
    def __init__(self) -> None:
        super().__init__("Histogram of the block's values")
        self.found: Statistics | None = None
        self.setFixedHeight(170)
        PlotMenu(self, self._rows)

    def _rows(self) -> Rows:
        yield "From", "To", "Count"
        if found := self.found:
            yield from zip(found.edges[:-1], found.edges[1:], found.counts, strict=True)

    def build(self) -> None:
        self.bars = pg.BarGraphItem(x0=[0], x1=[1], height=[0], pen=pg.mkPen(None))
        self.plot.addItem(self.bars)

    def draw(self, colours: theme.Theme) -> None:
        if found := self.found:
            edges = found.edges
            self.bars.setOpts(
                x0=edges[:-1], x1=edges[1:], height=found.counts, brush=colours.accent
            )
