"""What a stage shows. It is drawn anew as a whole, and its pyqtgraph items are used again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen, QTransform

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.ink import Ink

_FEW_POINTS = 700  # with more, a wide or antialiased pen takes too long
_PRINT_PIXELS = 3  # to a unit of the scene


@dataclass(frozen=True)
class Spot:
    """A place that can be clicked."""

    rect: QRectF
    name: str
    click: Callable[[QPointF], object]
    hint: str = ""


class _Image(pg.ImageItem):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(axisOrder="row-major", autoLevels=False)
        self.pixels: Array | None = None
        self.area = QRectF()

    def show_pixels(self, pixels: Array, area: QRectF) -> None:
        height, width = pixels.shape
        self.pixels, self.area = pixels, area
        rgba = np.ascontiguousarray(pixels).view(np.uint8).reshape(height, width, 4)
        self.setImage(rgba, autoLevels=False, autoDownsample=False)
        across, down = area.width() / width, area.height() / height
        self.setTransform(QTransform(across, 0, 0, down, area.x(), area.y()))

    def paint(self, painter: QPainter, *args: Any) -> None:
        matrix = painter.worldTransform()
        is_reduced = max(matrix.m11(), matrix.m22()) < 1
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_reduced)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        super().paint(painter, *args)


class _Pool:
    """Items of one kind. Those that a drawing leaves over are hidden until the next needs them."""

    def __init__(self, make: Callable[[], Any], add: Callable[[Any], None]) -> None:
        self._make, self._add = make, add
        self.items: list[Any] = []
        self.used = 0

    def take(self) -> Any:
        if self.used == len(self.items):
            self.items.append(self._make())
            self._add(self.items[-1])
        self.used += 1
        self.items[self.used - 1].show()
        return self.items[self.used - 1]

    def hide_the_rest(self) -> None:
        for item in self.items[self.used :]:
            item.hide()


class Sheet:
    """From the bottom up: `back`, the images, `frames`, curves, bars and dots, then `ink`."""

    def __init__(self, box: Any, is_print: bool = False) -> None:
        self._box, self.is_print = box, is_print
        self.zoom, self.seen, self.colours = 1.0, QRectF(), theme.current()
        self.paper = self.colours.canvas
        self.spots: list[Spot] = []
        self.back, self.frames, self.ink = Ink(not is_print), Ink(not is_print), Ink()
        for ink, height in ((self.back, 0), (self.frames, 2), (self.ink, 5)):
            self._add(height, ink)
        self._images = _Pool(_Image, lambda item: self._add(1, item))
        self._curves = _Pool(pg.PlotCurveItem, lambda item: self._add(3, item))
        self._bars = _Pool(_bar_item, lambda item: self._add(3, item))
        self._dots = _Pool(pg.ScatterPlotItem, lambda item: self._add(4, item))

    @contextmanager
    def redrawn(self, zoom: float, seen: QRectF, bounds: QRectF) -> Iterator[None]:
        """`seen` is the part of the scene that is in sight, and `bounds` all of it."""
        self.zoom, self.seen, self.colours, self.spots = zoom, seen, theme.current(), []
        pools = self._images, self._curves, self._bars, self._dots
        inks = self.back, self.frames, self.ink
        for pool in pools:
            pool.used = 0
        for ink in inks:
            ink.begin()
        try:
            yield
        finally:
            for pool in pools:
                pool.hide_the_rest()
            for ink in inks:
                ink.end(bounds)

    def image(self, area: QRectF, pixels: Array) -> None:
        """RGBA pixels, stretched over the area. Later images lie on top."""
        if self.is_print:  # slide programs blur an image that they enlarge
            for axis, side in enumerate((area.height(), area.width())):
                times = int(_PRINT_PIXELS * side / pixels.shape[axis])
                pixels = pixels.repeat(max(1, times), axis)
        item = self._images.take()
        if item.pixels is not pixels or item.area != area:
            item.show_pixels(pixels, area)

    def curves(self, xs: Array, ys: Array, colour: QColor, width: float = 1.4) -> None:
        """One curve for each row of `ys`."""
        ys = np.atleast_2d(ys)
        joined = np.ones(ys.shape, np.int32)
        joined[:, -1] = 0
        is_fine = self.is_print or ys.size <= _FEW_POINTS
        pen = QPen(colour, width if is_fine else 1)
        pen.setCosmetic(True)
        item = self._curves.take()
        item.setData(
            np.broadcast_to(xs, ys.shape).ravel(),
            ys.ravel(),
            connect=joined.ravel(),
            pen=pen,
            antialias=is_fine,
            skipFiniteCheck=True,
        )

    def bars(self, rects: list[QRectF], colour: QColor) -> None:
        if rects:
            x0, y0, x1, y1 = np.array([rect.getCoords() for rect in rects]).T
            self._bars.take().setOpts(x0=x0, x1=x1, y0=y0, y1=y1, brush=colour)

    def dots(self, xs: Array, ys: Array, size: float, colour: QColor) -> None:
        self._dots.take().setData(x=xs, y=ys, size=size, pen=None, brush=pg.mkBrush(colour))

    def spot_at(self, point: QPointF) -> Spot | None:
        return next((spot for spot in reversed(self.spots) if spot.rect.contains(point)), None)

    def _add(self, height: int, item: Any) -> None:
        self._box.addItem(item, ignoreBounds=True)
        item.setZValue(height)


def _bar_item() -> Any:
    return pg.BarGraphItem(x0=[0], x1=[0], y0=[0], y1=[0], pen=pg.mkPen(None))
