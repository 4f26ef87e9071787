"""The pyqtgraph items that a sheet draws with. Each remembers what it has `shown`, and where."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QTransform

from cnnstudio.core.arrays import Array

_FEW_POINTS = 5000  # with more, antialiasing takes too long
_QUICKEST = QImage.Format.Format_ARGB32_Premultiplied  # for Qt to enlarge
_SMOOTH = QPainter.RenderHint.SmoothPixmapTransform


class Image(pg.ImageItem):  # type: ignore[misc]
    def __init__(self) -> None:
        self._cells, self.area, self.is_smooth = QRectF(), QRectF(), False
        super().__init__(axisOrder="row-major", autoLevels=False)

    def show_pixels(self, pixels: Array, area: QRectF) -> None:
        height, width = pixels.shape
        rgba = np.ascontiguousarray(pixels).view(np.uint8).reshape(height, width, 4)
        self.setImage(rgba, autoLevels=False)
        if area != self.area or self._cells.size().toTuple() != (width, height):
            across, down = area.width() / width, area.height() / height
            self._cells = QRectF(0, 0, width, height)
            self.setTransform(QTransform(across, 0, 0, down, area.x(), area.y()))
        self.shown, self.area = pixels, area

    def boundingRect(self) -> QRectF:
        return self._cells

    def render(self) -> None:
        super().render()
        if self.qimage is not None:
            self.qimage.convertTo(_QUICKEST)

    def paint(self, painter: QPainter, *args: Any) -> None:
        if self.is_smooth:
            painter.setRenderHint(_SMOOTH)
        super().paint(painter, *args)


class Curves(pg.PlotCurveItem):  # type: ignore[misc]
    def show_points(self, points: Array, colour: QColor, width: float) -> None:
        """The rows are x, y, and whether a point is joined to the next."""
        pen, (xs, ys, joined) = QPen(colour, width), points
        pen.setCosmetic(True)
        style = {"pen": pen, "antialias": len(xs) <= _FEW_POINTS, "skipFiniteCheck": True}
        self.setData(xs, ys, connect=joined.astype(np.int32), **style)


class Bars(pg.BarGraphItem):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(x0=[0], x1=[0], y0=[0], y1=[0], pen=pg.mkPen(None))

    def show_points(self, points: Array, colour: QColor, _: float) -> None:
        """Two opposite corners for each bar."""
        xs, ys = points
        self.setOpts(x0=xs[::2], x1=xs[1::2], y0=ys[::2], y1=ys[1::2], brush=colour)


class Dots(pg.ScatterPlotItem):  # type: ignore[misc]
    def show_points(self, points: Array, colour: QColor, size: float) -> None:
        self.setData(x=points[0], y=points[1], size=size, pen=None, brush=pg.mkBrush(colour))


class Pool:
    """Items of one kind. Those that a drawing leaves over are hidden until the next needs them."""

    def __init__(self, make: Callable[[], Any], add: Callable[[Any], None]) -> None:
        self._make, self._add = make, add
        self.items: list[Any] = []
        self.used = self._visible = 0

    def take(self) -> Any:
        if self.used == len(self.items):
            self.items.append(self._make())
            self._add(self.items[-1])
        item, self.used = self.items[self.used], self.used + 1
        if self.used > self._visible:
            item.shown, item.area, self._visible = None, QRectF(), self.used
            item.show()
        return item

    def hide_the_rest(self) -> list[QRectF]:
        """Gives the places where they were."""
        rest, self._visible = self.items[self.used : self._visible], self.used
        for item in rest:
            item.hide()
        return [item.area for item in rest]
