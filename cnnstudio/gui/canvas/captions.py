"""A few words in the scene."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from cnnstudio.gui import theme
from cnnstudio.gui.canvas.cards import paint_fitted

_HEADLINE_HEIGHT = 28


class CaptionItem(QGraphicsItem):
    def __init__(self) -> None:
        super().__init__()
        self.headline = self.text = ""
        self._rect = QRectF()

    def show_text(self, rect: QRectF, headline: str, text: str) -> None:
        if (rect, headline, text) != (self._rect, self.headline, self.text):
            self.prepareGeometryChange()
            self._rect, self.headline, self.text = rect, headline, text
            self.update()

    def boundingRect(self) -> QRectF:
        return self._rect

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        colours, rest = theme.current(), QRectF(self._rect)
        if self.headline:
            painter.setPen(colours.ink)
            line = QRectF(rest.left(), rest.top(), rest.width(), _HEADLINE_HEIGHT - 4)
            paint_fitted(painter, line, self.headline, 17, bold=True)
            rest.setTop(rest.top() + _HEADLINE_HEIGHT)
        painter.setFont(theme.font(12))
        painter.setPen(colours.faint)
        painter.drawText(rest, Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap, self.text)
