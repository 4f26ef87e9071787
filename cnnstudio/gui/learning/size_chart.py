"""Each run's score against its number of parameters."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor

from cnnstudio.core.arrays import compact
from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.learning.curves import colour_of, key_of
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.project.comparison import BySize, RunRow, by_size


class SizeChart(Chart):
    def __init__(self, rows: Callable[[], list[RunRow]]) -> None:
        super().__init__("Score by size", 200)
        self._rows = rows
        self._bars: list[Any] = []
        PlotMenu(self, self.rows)

    @property
    def found(self) -> BySize:
        return by_size(self._rows())

    def rows(self) -> Rows:
        found = self.found
        yield "Run", "Parameters", found.measure, "Standard deviation"
        yield from ((row.name, *figures) for row, *figures in found.points)

    def key(self) -> list[tuple[str, QColor]]:
        return key_of([row.run for row, *_ in self.found.points])

    def build(self) -> None:
        self.plot.getAxis("left").setStyle(maxTickLevel=0)
        self.dots = pg.ScatterPlotItem(size=12, antialias=True, useCache=False)
        self.dots.setZValue(1)
        self.plot.addItem(self.dots)

    def draw(self, colours: theme.Theme) -> None:
        found, spots = self.found, []
        self.setAccessibleName(found.title)
        while self._bars:
            self.plot.removeItem(self._bars.pop())
        for row, parameters, mean, spread in found.points:
            x, colour = math.log10(max(parameters, 1)), colour_of(row.run)
            spots.append({"pos": (x, mean), "brush": colour})
            if spread:
                ends = [mean - spread, mean + spread]
                self._bars.append(self.plot.plot([x, x], ends, pen=pg.mkPen(colour, width=2)))
        self.dots.setData(spots, pen=pg.mkPen(colours.window))
        xs = self.dots.getData()[0] if spots else np.array([2, 4])
        low, high = xs.min() - 0.35, xs.max() + 0.35
        self.plot.getAxis("bottom").setTicks([_ticks(low, high)])
        self.plot.setRange(xRange=(low, high), yRange=found.span, padding=0.06)
        self.fit_labels(*found.span)


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Round numbers on a logarithmic axis."""
    steps = (1,) if high - low > 2.5 else (1, 3) if high - low > 1.2 else (1, 2, 5)
    counts = (step * 10**power for power in range(math.ceil(high) + 1) for step in steps)
    return [(math.log10(count), compact(count)) for count in counts]
