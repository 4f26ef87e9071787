"""Charts of training runs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.project.curves import Curve, curve_rows, loss_curves, score_curves
from cnnstudio.project.runs import RunLog

MARKS = ("┈ training", "━ validation", "● best")

_GOLDEN_TURN = 0.381966  # of the colour wheel, which keeps later hues apart
_FEW_POINTS = 320  # with more, a wide pen takes too long

Limits = dict[str, tuple[float, float]]


def colour_of(run: RunLog) -> QColor:
    """A run keeps it, whichever others are shown or removed."""
    if 0 <= (index := run.number - 1) < len(theme.SERIES):
        return theme.series_colour(index)
    is_dark = theme.current() is theme.DARK
    return QColor.fromHsvF((0.75 + index * _GOLDEN_TURN) % 1, 0.7, 0.9 if is_dark else 0.62)


def key_of(runs: Sequence[RunLog]) -> list[tuple[str, QColor]]:
    named = {run.seeds_name or run.name: colour_of(run) for run in runs}
    return [(f"■ {name}", colour) for name, colour in named.items()]


class RunChart(Chart):
    """It asks for its runs whenever it is drawn."""

    axes = "Epoch", ""

    def __init__(self, runs: Callable[[], Sequence[RunLog]], title: str, pause: int = 30) -> None:
        super().__init__(title, pause)
        self.runs = runs
        self.items: list[Any] = []
        PlotMenu(self, self.rows)

    def curves(self) -> list[Curve]:
        raise NotImplementedError

    def best_points(self, curves: list[Curve]) -> list[tuple[float, float, QColor]]:
        return [(*best, colour_of(curve.run)) for curve in curves if (best := curve.best)]

    def limits(self, values: Array) -> Limits:
        # As far as there is anything to see, since a run may stop long before its plan ends.
        return {"xRange": (0, max([1, *(run.length for run in self.runs())]))}

    def rows(self) -> Rows:
        return curve_rows(self.curves(), *self.axes)

    def key(self) -> list[tuple[str, QColor]]:
        return [*key_of(self.runs()), *((mark, theme.current().faint) for mark in MARKS)]

    def build(self) -> None:
        self.plot.getAxis("left").setStyle(maxTickLevel=0)
        self.plot.getAxis("bottom").setStyle(maxTickLevel=0)
        self.marks = pg.ScatterPlotItem(size=9, antialias=True, useCache=False)
        self.marks.setZValue(1)
        self.plot.addItem(self.marks)

    def draw(self, colours: theme.Theme) -> None:
        curves = self.curves()
        while len(self.items) < len(curves):
            self.items.append(pg.PlotDataItem(antialias=True))
            self.plot.addItem(self.items[-1])
        for item, curve in zip(self.items, map(Curve.thinned, curves), strict=False):
            style = Qt.PenStyle.DashLine if curve.is_training else Qt.PenStyle.SolidLine
            pen = pg.mkPen(colour_of(curve.run), style=style)
            is_thin = curve.is_training or curve.run.seeds_name or len(curve.xs) > _FEW_POINTS
            pen.setWidthF((1 if is_thin else 1.8) * (1.7 if self.is_print else 1))
            dot = "o" if len(curve.xs) == 1 else None  # one point makes no line
            marks = {"symbol": dot, "symbolSize": 4, "symbolPen": None, "symbolBrush": pen.color()}
            item.setData(curve.xs, curve.ys, pen=pen, **marks)
        for item in self.items[len(curves) :]:
            item.clear()
        spots = [{"pos": (x, y), "brush": colour} for x, y, colour in self.best_points(curves)]
        self.marks.setData(spots, pen=pg.mkPen(colours.window))
        values = np.concatenate([np.zeros(0), *(curve.ys for curve in curves)])
        limits = self.limits(values)
        self.plot.setRange(**limits, padding=0.04)
        self.fit_labels(*limits["yRange"])


class LossChart(RunChart):
    axes = "Epoch", "Loss"

    def __init__(self, runs: Callable[[], Sequence[RunLog]]) -> None:
        super().__init__(runs, "Loss by epoch", 200)

    def curves(self) -> list[Curve]:
        return loss_curves(self.runs())

    def limits(self, values: Array) -> Limits:
        return super().limits(values) | {"yRange": (0, values.max(initial=0) or 1)}


class AccuracyChart(RunChart):
    axes = "Epoch", "Accuracy (%)"

    def __init__(self, runs: Callable[[], Sequence[RunLog]]) -> None:
        super().__init__(runs, "Accuracy by epoch, in %", 330)  # seldom in the loss's frame

    def curves(self) -> list[Curve]:
        return score_curves(self.runs())

    def limits(self, values: Array) -> Limits:
        return super().limits(values) | {
            "yRange": (values.min(initial=90 * bool(len(values))), 100)
        }


class ShiftChart(RunChart):
    axes = "Shift", "Accuracy (%)"

    def __init__(self, shifts: Callable[[], list[Curve]]) -> None:
        super().__init__(lambda: [curve.run for curve in shifts()], "Accuracy by shift, in %")
        self._shifts = shifts

    def curves(self) -> list[Curve]:
        return self._shifts()

    def best_points(self, curves: list[Curve]) -> list[tuple[float, float, QColor]]:
        return []

    def key(self) -> list[tuple[str, QColor]]:
        return key_of(self.runs())

    def limits(self, values: Array) -> Limits:
        reach = max((curve.xs[-1] for curve in self.curves()), default=1)
        return {"xRange": (-reach, reach), "yRange": (0, 100)}
