"""A line above the canvas, with a tail that points at a block's card."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from cnnstudio.gui import theme
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.widgets import row

_TAIL = 5


class Bubble(QWidget):
    def __init__(self, canvas: Canvas, *parts: QWidget) -> None:
        super().__init__()
        self.canvas = canvas
        layout = row(*parts)
        layout.setStretch(0, 1)
        layout.setContentsMargins(18, 8, 14, _TAIL + 1)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        canvas.looked.connect(self._repaint)

    def pointed_at(self) -> int | None:
        raise NotImplementedError

    def colour(self, colours: theme.Theme) -> QColor:
        raise NotImplementedError

    def _repaint(self) -> None:
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, header, path = theme.current(), self.canvas.header, QPainterPath()
        path.addRoundedRect(box := QRectF(self.rect()).adjusted(12, 7, -12, -_TAIL), 6, 6)
        block_id = self.pointed_at()
        if block_id is not None and (column := self.canvas.diagram.columns.of_block.get(block_id)):
            x, y = header.rect_of(column).center().x() * header.scale, box.bottom()
            if box.left() + 12 < x < box.right() - 12:
                path.addPolygon([QPointF(x - 8, y), QPointF(x + 8, y), QPointF(x, y + _TAIL)])
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.canvas)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillPath(path, self.colour(colours))
