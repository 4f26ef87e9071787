"""Charts of training runs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from numpy.typing import ArrayLike
from PySide6.QtCore import Qt

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.project.runs import RunLog

_MOST_POINTS = 200


class Curve(NamedTuple):
    run: str
    xs: ArrayLike
    ys: ArrayLike
    is_training: bool = False


def colour_of(controls: Controls, run: str) -> str:
    names = [log.name for log in controls.charted]
    return theme.SERIES[names.index(run) if run in names else -1]


class _Curves(Chart):
    def __init__(self, controls: Controls, title: str, pause: int) -> None:
        super().__init__(title, pause)
        self.controls = controls
        self.items: list[Any] = []
        controls.changed.connect(self.refresh)

    def curves(self) -> Iterator[Curve]:
        raise NotImplementedError

    def limits(self, values: Array) -> dict[str, tuple[float, float]]:
        return {
            "xRange": (
                0,
                max((max(log.length, len(log.history)) for log in self.controls.charted), default=1)
                or 1,
            )
        }

    def build(self) -> None:
        self.plot.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance("0.000") + 4)
        self.plot.getAxis("left").setStyle(maxTickLevel=0)
        self.plot.getAxis("bottom").setStyle(maxTickLevel=0)

    def draw(self, colours: theme.Theme) -> None:
        curves = list(self.curves())
        while len(self.items) < len(curves):
            self.items.append(pg.PlotDataItem(antialias=True, connect="finite"))
            self.plot.addItem(self.items[-1])
        for item, curve in zip(self.items, curves, strict=False):
            style = Qt.PenStyle.DashLine if curve.is_training else Qt.PenStyle.SolidLine
            pen = pg.mkPen(colour_of(self.controls, curve.run), style=style)
            pen.setWidthF(1 if curve.is_training else 1.8)
            xs, ys = np.array(curve.xs, float), np.array(curve.ys, float)
            kept = np.linspace(0, len(xs) - 1, min(len(xs), _MOST_POINTS)).astype(int)
            dot = "o" if np.isfinite(ys).sum() == 1 else None  # one point makes no line
            marks = {"symbol": dot, "symbolSize": 4, "symbolPen": None, "symbolBrush": pen.color()}
            item.setData(xs[kept], ys[kept], pen=pen, **marks)
        for item in self.items[len(curves) :]:
            item.clear()
        values = np.concatenate([np.zeros(0), *(np.array(curve.ys, float) for curve in curves)])
        self.plot.setRange(**self.limits(values), padding=0.03)


def _by_epoch(log: RunLog, figure: str, factor: float = 1, is_training: bool = False) -> Curve:
    values = np.array([getattr(record, figure) for record in log.history], float)
    return Curve(log.name, [record.epoch for record in log.history], factor * values, is_training)


class LossChart(_Curves):
    def __init__(self, controls: Controls) -> None:
        super().__init__(controls, "Loss by epoch", 200)

    def curves(self) -> Iterator[Curve]:
        for log in self.controls.charted:
            # Finer than the epochs, so that a single step shows.
            steps = log.progress[:: len(log.progress) // _MOST_POINTS + 1] + log.progress[-1:]
            yield Curve(log.name, [s.epoch for s in steps], [s.loss for s in steps], True)
            yield _by_epoch(log, "validation_loss")

    def limits(self, values: Array) -> dict[str, tuple[float, float]]:
        losses = np.append(values, 0)
        return super().limits(values) | {"yRange": (0, losses[np.isfinite(losses)].max() or 1)}


class AccuracyChart(_Curves):
    def __init__(self, controls: Controls) -> None:
        super().__init__(
            controls, "Accuracy by epoch, in %", 330
        )  # seldom in the same frame as the loss

    def curves(self) -> Iterator[Curve]:
        for log in self.controls.charted:
            yield _by_epoch(log, "accuracy", 100, is_training=True)
            yield _by_epoch(log, "validation_accuracy", 100)

    def limits(self, values: Array) -> dict[str, tuple[float, float]]:
        shares = np.append(values, 90)
        return super().limits(values) | {"yRange": (np.nanmin(shares) if len(values) else 0, 100)}


class ShiftChart(_Curves):
    def __init__(self, controls: Controls) -> None:
        super().__init__(controls, "Accuracy by shift, in %", 30)

    def curves(self) -> Iterator[Curve]:
        for run, (shifts, accuracies) in self.controls.shifts.items():
            yield Curve(run, shifts, 100 * accuracies)

    def limits(self, values: Array) -> dict[str, tuple[float, float]]:
        reach = max((shifts[-1] for shifts, _ in self.controls.shifts.values()), default=1)
        return {"xRange": (-reach, reach), "yRange": (0, 100)}
