"""A block's live maps, with their colour scale."""

from functools import cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.figures import Mosaic, Picture, figure_for, image_of, number, text_width
from cnnstudio.gui.canvas.marks import Marks
from cnnstudio.gui.canvas.tiling import Cell, Tiling, largest

LEGEND_HEIGHT = 22


class MapsItem(QGraphicsItem):
    """Nothing is converted until it is painted, so blocks out of sight cost nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemUsesExtendedStyleOption)
        self.values: Array | None = None
        self.marks = Marks()
        self._room = self._bounds = QRectF()
        self._fit: tuple[Shape, QRectF, Tiling] | None = None
        self._figure: Mosaic | None = None
        self._own_limit: float | None = None
        self._shared_limit: float | None = None
        self._names: tuple[str, ...] = ()
        self._brightness: Array | None = None

    def boundingRect(self) -> QRectF:
        return self._bounds

    def place(self, room: QRectF) -> None:
        self.setPos(room.topLeft())
        if room.size() != self._room.size():
            self.prepareGeometryChange()
            self._room = QRectF(QPointF(), room.size())
            self._bounds = self._room.adjusted(-3, -LEGEND_HEIGHT, 3, 3)
            self.redraw()

    def show_values(
        self, values: Array | None, names: tuple[str, ...] = (), brightness: Array | None = None
    ) -> None:
        """`values` is a batch of one. With `brightness`, it is drawn as that picture."""
        if values is not self.values or names != self._names:
            self.values, self._names, self._brightness = values, names, brightness
            self._own_limit = None
            self.redraw()

    def share_limit(self, limit: float | None) -> None:
        if limit != self._shared_limit:
            self._shared_limit = limit
            self.redraw()

    def show_marks(self, marks: Marks) -> None:
        if not marks.is_like(self.marks):
            self.marks = marks
            self.update()

    def redraw(self) -> None:
        self._figure = None
        self.update()

    @property
    def own_limit(self) -> float:
        if self._own_limit is None:
            self._own_limit = 0.0 if self.values is None else largest(self.values)
        return self._own_limit

    @property
    def figure(self) -> Mosaic | None:
        if self._figure is None and self.values is not None:
            values, colours = self.values[0], theme.current()
            limit = max(self._shared_limit or 0, self.own_limit) or 1.0
            if self._names and values.min() >= 0 and abs(values.sum() - 1) < 1e-3:
                limit = max(limit, 1.0)
            if self._brightness is None:
                tiling = self._tiling(values.shape)
                self._figure = figure_for(tiling, values, limit, colours, self._names)
            else:
                tiling = self._tiling((1, *values.shape[1:]))
                self._figure = Picture(tiling, values, limit, colours, brightness=self._brightness)
        return self._figure

    def local(self, point: QPointF) -> QPointF:
        """A point of the scene, measured from the figure's corner."""
        return point - self.pos() - self._inset()

    def cell_at(self, point: QPointF) -> Cell | None:
        local = self.local(point)
        return self.figure.tiling.cell_at(local.x(), local.y()) if self.figure else None

    def cell_rect(self, cell: Cell) -> QRectF:
        """In the scene."""
        rect = self.figure.cell_rect(cell) if self.figure else QRectF()
        return rect.translated(self.pos() + self._inset())

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        if (figure := self.figure) is None:
            return
        zoom, inset = painter.worldTransform().m11(), self._inset()
        if zoom > 0.35 and not isinstance(figure, Picture):
            self._paint_legend(painter, figure)
        painter.translate(inset)
        figure.paint(painter, zoom, option.exposedRect.translated(-inset))
        self.marks.paint(painter, figure, zoom)

    def _inset(self) -> QPointF:
        figure = self.figure
        return QPointF((self._room.width() - figure.tiling.size[0]) / 2 if figure else 0, 0)

    def _tiling(self, shape: Shape) -> Tiling:
        if self._fit is None or self._fit[:2] != (shape, self._room):
            tiling = Tiling.within(shape, self._room.width(), self._room.height())
            self._fit = shape, self._room, tiling
        return self._fit[2]

    def _paint_legend(self, painter: QPainter, figure: Mosaic) -> None:
        width = self._room.width()
        painter.drawImage(QRectF(0, -8, width, 4), _ramp(figure.colours is theme.DARK))
        painter.setFont(theme.font(10))
        end, is_finite = number(figure.limit), figure.is_finite
        painter.setPen(figure.colours.faint if is_finite else figure.colours.danger)
        if not is_finite:
            texts = {"not finite": 0.5}
        else:
            texts = {f"±{end}": 0.5} if width < 70 else {f"−{end}": 0, end: 1}
        for text, share in texts.items():
            painter.drawText(QPointF((width - text_width(text, 10)) * share, -12), text)


@cache
def _ramp(dark: bool) -> QImage:
    colours = theme.DARK if dark else theme.LIGHT
    return image_of(colours.colours(np.linspace(-1, 1, 65, dtype=np.float32)[None], 1))
