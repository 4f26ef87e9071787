"""Ways to draw a block's output: mosaics for images, curves for signals, bars for vectors."""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QImage, QPaintEngine, QPainter, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from cnnstudio.core.arrays import Array, printable
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.tiling import MOST_BARS, Cell, Tiling, extremes, thinned
from cnnstudio.gui.charts import pyqtgraph
from cnnstudio.insight.statistics import dead_channels

CENTRED = Qt.AlignmentFlag.AlignCenter
MOST_CURVES = 16

_ARGB = QImage.Format.Format_ARGB32_Premultiplied
_NUMBER_WIDTH = 30  # pixels that a cell needs before its value is written in it
_CURVE_SHARE = 0.72  # of a channel's row; its colour strip gets most of the rest


def number(value: float) -> str:
    """Short enough for a cell."""
    if value == 0 or 0.005 <= abs(value) < 10:
        return f"{value + 0.0:.2f}".rstrip("0").rstrip(".").replace("-", "−")
    digits = ".3g" if 10 <= abs(value) < 999 else ".0e"
    return f"{value:{digits}}".replace("e-0", "e-").replace("e+0", "e").replace("-", "−")


def image_of(pixels: Array) -> QImage:
    height, width = pixels.shape
    return QImage(np.ascontiguousarray(pixels).data, width, height, 4 * width, _ARGB).copy()


def draw_cells(painter: QPainter, rect: QRectF, image: QImage) -> None:
    if painter.paintEngine().type() == QPaintEngine.Type.SVG:
        # Slide programs blur an image that they enlarge, whatever the file asks for.
        across, down = (
            max(1, int(3 * a / b))
            for a, b in ((rect.width(), image.width()), (rect.height(), image.height()))
        )
        image = image.scaled(image.width() * across, image.height() * down)
    painter.drawImage(rect, image)


def polygon(xs: Array, ys: Array) -> QPolygonF:
    """Making a QPointF for each point would take longer than drawing it."""
    points: QPolygonF = pyqtgraph().functions.arrayToQPolygonF(xs, ys)
    return points


def hairline(colour: QColor) -> QPen:
    return QPen(colour, 0)  # any wider pen is many times slower


@dataclass
class Mosaic:
    """One tile a channel. A figure lives as long as its values, and keeps its image."""

    tiling: Tiling
    values: Array
    limit: float
    colours: theme.Theme
    _image: tuple[int, QImage] | None = field(default=None, init=False)

    @property
    def rect(self) -> QRectF:
        return QRectF(0, 0, *self.tiling.size)

    @cached_property
    def dead(self) -> Array:
        return np.flatnonzero(dead_channels(self.values))

    @cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.values).all())

    def cell_rect(self, cell: Cell) -> QRectF:
        tiling = self.tiling
        return QRectF(*tiling.corner_of(cell), tiling.cell_width, tiling.cell_height)

    def pixels(self, values: Array) -> Array:
        return self.colours.colours(values, self.limit)

    def paint(self, painter: QPainter, zoom: float, exposed: QRectF) -> None:
        """`zoom` is in screen pixels for one unit of the scene."""
        draw_cells(painter, self.rect, self.image(painter, zoom))
        if self.tiling.cell_width * zoom >= _NUMBER_WIDTH:
            self.paint_numbers(painter, exposed)

    def image(self, painter: QPainter, zoom: float) -> QImage:
        density = self.tiling.cell_width * zoom * painter.device().devicePixelRatioF()
        step = 2 ** max(0, math.floor(-math.log2(density)))
        if self._image is None or self._image[0] != step:
            pixels = self.pixels(thinned(self.values, step))
            self._image = step, image_of(self.tiling.arrange(pixels))
        return self._image[1]

    def number_rect(self, cell: QRectF) -> QRectF:
        return cell

    def paint_numbers(self, painter: QPainter, exposed: QRectF) -> None:
        tiling = self.tiling
        width, height = tiling.cell_width, tiling.cell_height
        room = self.number_rect(QRectF(0, 0, width, height))
        scale = min(room.width() / 40, room.height() / 15)
        if scale * painter.worldTransform().m11() < 0.55:
            return
        seen = exposed & self.rect
        painter.save()
        painter.scale(scale, scale)
        painter.setFont(theme.font(12))
        for row in range(int(seen.top() / height), math.ceil(seen.bottom() / height)):
            for column in range(int(seen.left() / width), math.ceil(seen.right() / width)):
                if (cell := tiling.cell_in(row, column)) is not None:
                    place = room.translated(column * width, row * height)
                    pixel = self.pixels(self.values[cell].reshape(1, 1)).item()
                    painter.setPen(self.colours.ink_on(pixel))
                    text = number(float(self.values[cell]))
                    painter.drawText(
                        QRectF(place.topLeft() / scale, place.size() / scale), CENTRED, text
                    )
        painter.restore()


@dataclass
class Picture(Mosaic):
    """An input of one or three channels, in its own grey or colour."""

    brightness: Array = field(kw_only=True)

    def pixels(self, values: Array) -> Array:
        return np.full(values.shape, 0xFF000000, np.uint32)

    def image(self, painter: QPainter, zoom: float) -> QImage:
        if self._image is None:
            levels = np.nan_to_num(self.brightness).clip(0, 1) * 255 + 0.5
            self._image = 1, image_of(theme.packed(levels))
        is_reduced = self.tiling.cell_width * zoom < 1
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_reduced)
        return self._image[1]

    def paint_numbers(self, painter: QPainter, exposed: QRectF) -> None:
        if len(self.values) == 1:
            # Light and dark cells alike need readable numbers.
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Difference)
            super().paint_numbers(painter, exposed)
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_SourceOver)


class Curves(Mosaic):
    """One curve a channel, over a strip of its colours."""

    def value_at(self, channel: int, y: float) -> float:
        middle, reach = self._axis(channel)
        return (middle - y) / reach * self.limit

    def _axis(self, channel: int) -> tuple[float, float]:
        height = self.tiling.cell_height
        return (channel + _CURVE_SHARE / 2) * height, 0.44 * _CURVE_SHARE * height

    def number_rect(self, cell: QRectF) -> QRectF:
        height = cell.height()
        return QRectF(cell.left(), cell.top() + _CURVE_SHARE * height, cell.width(), 0.18 * height)

    def paint(self, painter: QPainter, zoom: float, exposed: QRectF) -> None:
        image, width, height = self.image(painter, zoom), self.rect.width(), self.tiling.cell_height
        xs, levels = self._outline(zoom, exposed)
        has_dots = self.tiling.cell_width * zoom >= 5
        on_screen = isinstance(painter.device(), QWidget)
        ink = hairline(self.colours.ink) if on_screen else QPen(self.colours.ink, 1.2)
        dots = QPen(self.colours.ink, 3.5 / zoom, c=Qt.PenCapStyle.RoundCap)
        for channel, row in enumerate(levels):
            box = QRectF(0, channel * height, width, height)
            middle, reach = self._axis(channel)
            painter.fillRect(box.adjusted(0, 0, 0, -0.1 * height), self.colours.card)
            draw_cells(painter, self.number_rect(box), image.copy(0, channel, image.width(), 1))
            painter.setPen(hairline(self.colours.line))
            painter.drawLine(QPointF(0, middle), QPointF(width, middle))
            points = polygon(xs, middle - row * reach)
            painter.setPen(ink)
            painter.drawPolyline(points)
            if has_dots:
                painter.setPen(dots)
                painter.drawPoints(points)
        if self.tiling.cell_width * zoom >= _NUMBER_WIDTH:
            self.paint_numbers(painter, exposed)

    def _outline(self, zoom: float, exposed: QRectF) -> tuple[Array, Array]:
        """The visible samples, or their envelope where they outnumber the pixels."""
        width, length = self.tiling.cell_width, self.values.shape[1]
        first = min(max(int(exposed.left() / width) - 1, 0), length - 1)
        last = min(max(int(exposed.right() / width) + 2, first + 1), length)
        seen, bins = self.values[:, first:last], max(1, int((last - first) * width * zoom))
        if last - first > 2 * bins:
            seen = np.stack(extremes(seen, bins), 2).reshape(len(seen), -1)
        xs = np.linspace(first + 0.5, last - 0.5, seen.shape[1]) * width
        return xs, np.nan_to_num(seen / self.limit).clip(-1.1, 1.1)


@dataclass
class Bars(Mosaic):
    """One labelled bar a value."""

    names: tuple[str, ...] = ()

    def paint(self, painter: QPainter, zoom: float, exposed: QRectF) -> None:
        width, height, colours = self.tiling.cell_width, self.tiling.cell_height, self.colours
        values = np.nan_to_num(self.values / self.limit).clip(-1, 1).tolist()
        zero = width / 2 if min(values) < 0 else 0
        best = int(self.values.argmax()) if self.names else -1
        size = max(1, min(12, int(height * 0.7)))
        fills = QColor(colours.scale[1]), QColor(colours.scale[3])
        for fill in fills:
            fill.setAlpha(170)  # the numbers lie on top
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for index, share in enumerate(values):
            top = index * height
            painter.fillRect(QRectF(0, top, width, height * 0.9), colours.card)
            painter.fillRect(
                QRectF(zero, top, share * (width - zero), height * 0.9), fills[share > 0]
            )
        names = self.names or tuple(map(str, range(len(values))))
        are_shares = self.names and self.limit == 1 and zero == 0  # 3e−12 would only distract
        numbers = self.values.round(2) if are_shares else self.values
        numbers = np.where(np.abs(numbers) < 1e-6 * self.limit, 0, numbers)  # rounding errors
        for index, (name, value) in enumerate(zip(names, numbers.tolist(), strict=True)):
            if index in (0, best, best + 1):
                painter.setFont(theme.font(size, index == best))
            text, baseline = number(value), (index + 0.45) * height + 0.36 * size
            left = width - 3 - text_width(text, size, index == best)
            painter.setPen(colours.ink)
            painter.drawText(QPointF(left, baseline), text)
            if not self.names:
                painter.setPen(colours.faint)
            painter.drawText(QPointF(3, baseline), _cut(name, size, index == best, int(left) - 6))


@lru_cache(4096)
def text_width(text: str, size: int, bold: bool = False) -> float:
    return QFontMetricsF(theme.font(size, bold)).horizontalAdvance(text)


@lru_cache(4096)
def _cut(text: str, size: int, bold: bool, room: int) -> str:
    metrics = QFontMetricsF(theme.font(size, bold))
    return metrics.elidedText(printable(text), Qt.TextElideMode.ElideRight, room)


def figure_for(
    tiling: Tiling, values: Array, limit: float, colours: theme.Theme, names: tuple[str, ...] = ()
) -> Mosaic:
    if values.ndim == 2 and len(values) <= MOST_CURVES:
        return Curves(tiling, values, limit, colours)
    if values.ndim == 1 and len(values) <= MOST_BARS:
        return Bars(tiling, values, limit, colours, names)
    return Mosaic(tiling, values, limit, colours)
