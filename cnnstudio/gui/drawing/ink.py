"""The words and lines between the maps. One item holds hundreds, where an item each is too slow."""

from functools import lru_cache
from itertools import zip_longest
from typing import Any, NamedTuple

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QStaticText, QTransform

from cnnstudio.core.arrays import printable
from cnnstudio.gui.drawing.text import CENTRED, LEFT, RIGHT, WRAPPED, fitted, font

_SMALLEST_TEXT = 6  # pixels
_MOST_COMPARED = 400
_ANTIALIASING = QPainter.RenderHint.Antialiasing
_WRAPS = int(Qt.TextFlag.TextWordWrap)
_SHARES = {LEFT: 0.0, CENTRED: 0.5, RIGHT: 1.0}  # of the spare width, that lie before a line


class Words(NamedTuple):
    rect: QRectF
    text: str
    size: float
    colour: QColor
    bold: bool
    flags: int
    is_upright: bool = False


class Shape(NamedTuple):
    path: QPainterPath
    pen: QColor | None
    width: float  # in pixels, at any zoom
    fill: QColor | None
    is_smooth: bool

    @property
    def rect(self) -> QRectF:
        return self.path.controlPointRect()


class Ink(pg.GraphicsObject):  # type: ignore[misc]
    """Between `begin` and `end`, all that it shows is given anew."""

    def __init__(self, is_cached: bool = False) -> None:
        """Caching suits what seldom changes: it is painted again only if it has."""
        super().__init__()
        self.marks: list[Words | Shape] = []
        self._next: list[Words | Shape] = []
        self._bounds = QRectF()
        if is_cached:
            self.setCacheMode(self.CacheMode.DeviceCoordinateCache)

    def begin(self) -> None:
        self._next = []

    def end(self, bounds: QRectF) -> list[QRectF]:
        """Gives the places that have changed."""
        is_moved = bounds != self._bounds
        if is_moved:
            self.prepareGeometryChange()
            self._bounds = QRectF(bounds)
        elif self._next == self.marks:
            return []
        pairs, self.marks = zip_longest(self.marks, self._next), self._next
        self.setVisible(bool(self.marks))
        self.update(bounds)  # without a rectangle, Qt keeps stale parts of a cache that scrolls
        if is_moved or len(self.marks) > _MOST_COMPARED:
            return [bounds]
        return [mark.rect for old, new in pairs if old != new for mark in (old, new) if mark]

    def text(
        self,
        rect: QRectF,
        text: str,
        size: float,
        colour: QColor,
        bold: bool = False,
        align: int = CENTRED,
    ) -> None:
        """One line, made to fit the rectangle's width."""
        if text:
            size, text = fitted(text, size, bold, rect.width())
            self._next.append(Words(QRectF(rect), text, size, colour, bold, align))

    def upright_text(self, rect: QRectF, text: str, size: float, colour: QColor) -> None:
        size, text = fitted(text, size, False, rect.height())
        self._next.append(Words(rect, text, size, colour, False, CENTRED, True))

    def paragraph(self, rect: QRectF, text: str, size: float, colour: QColor) -> None:
        lines = "\n".join(map(printable, text.split("\n")))
        self._next.append(Words(rect, lines, size, colour, False, WRAPPED))

    def path(
        self,
        path: QPainterPath,
        pen: QColor | None,
        width: float = 1,
        fill: QColor | None = None,
        is_smooth: bool = True,
    ) -> None:
        self._next.append(Shape(path, pen, width, fill, is_smooth))

    def box(
        self,
        rect: QRectF,
        pen: QColor | None,
        width: float = 1,
        fill: QColor | None = None,
        radius: float = 0,
    ) -> None:
        path = QPainterPath()
        path.addRoundedRect(rect, radius, radius)
        self.path(path, pen, width, fill, radius > 0)

    def line(self, points: list[QPointF], pen: QColor, width: float = 1) -> None:
        path = QPainterPath()
        path.addPolygon(points)
        self.path(path, pen, width)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        # In the device's own pixels, text is sharp and lines keep their width.
        matrix = painter.worldTransform()
        zoom, last = matrix.m11(), None
        painter.setWorldTransform(QTransform())
        for mark in self.marks:
            if isinstance(mark, Shape):
                painter.setRenderHint(_ANTIALIASING, mark.is_smooth)
                painter.setPen(_pen(mark.pen, mark.width))
                painter.setBrush(Qt.BrushStyle.NoBrush if mark.fill is None else mark.fill)
                painter.drawPath(matrix.map(mark.path))
            elif (pixels := min(int(mark.size * zoom + 0.4), 400)) >= _SMALLEST_TEXT:
                if last != (pixels, mark.bold):
                    painter.setFont(font(*(last := (pixels, mark.bold))))
                painter.setPen(mark.colour)
                _write(painter, matrix.mapRect(mark.rect), mark, pixels)
        painter.setWorldTransform(matrix)


def curved(start: QPointF, end: QPointF, path: QPainterPath | None = None) -> QPainterPath:
    """A link that leaves and arrives level."""
    path = QPainterPath() if path is None else path
    middle = (start.x() + end.x()) / 2
    path.moveTo(start)
    path.cubicTo(middle, start.y(), middle, end.y(), end.x(), end.y())
    return path


def add_arrowhead(path: QPainterPath, tip: QPointF, heading: QPointF) -> None:
    side = QPointF(heading.y(), heading.x()) * 3.2
    path.moveTo(tip - heading * 4 + side)
    path.lineTo(tip)
    path.lineTo(tip - heading * 4 - side)


def _pen(colour: QColor | None, width: float) -> QPen:
    if colour is None:
        return QPen(Qt.PenStyle.NoPen)
    return QPen(colour, width, c=Qt.PenCapStyle.FlatCap, j=Qt.PenJoinStyle.MiterJoin)


def _write(painter: QPainter, rect: QRectF, words: Words, pixels: int) -> None:
    if words.flags & _WRAPS:
        painter.drawText(rect, words.flags, words.text)
    elif words.is_upright:
        painter.translate(rect.bottomLeft())
        painter.rotate(-90)
        painter.drawText(QRectF(0, 0, rect.height(), rect.width()), words.flags, words.text)
        painter.setWorldTransform(QTransform())
    else:
        text, width, height = _laid_out(words.text, pixels, words.bold)
        x = rect.x() + (rect.width() - width) * _SHARES[words.flags]
        painter.drawStaticText(QPointF(x, round(rect.center().y() - height / 2)), text)


@lru_cache(4096)
def _laid_out(words: str, pixels: int, bold: bool) -> tuple[QStaticText, float, float]:
    text = QStaticText(words)
    text.setTextFormat(Qt.TextFormat.PlainText)
    text.prepare(QTransform(), font(pixels, bold))
    return text, text.size().width(), text.size().height()
