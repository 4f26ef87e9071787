"""A few words in the scene."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from cnnstudio.gui import theme
from cnnstudio.gui.canvas.cards import WRAPPED, paint_fitted

_HEADLINE_HEIGHT = 28


class CaptionItem(QGraphicsItem):
    def __init__(self) -> None:
        super().__init__()
        self.headline = self.text = ""
        self.original: QImage | None = None
        self._rect = QRectF()

    def show_text(
        self, rect: QRectF, headline: str, text: str, original: QImage | None = None
    ) -> None:
        if (rect, headline, text) != (
            self._rect,
            self.headline,
            self.text,
        ) or original is not self.original:
            self.original = original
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
        words = painter.boundingRect(rest, WRAPPED, self.text)
        side = min(rest.width() * 0.6, rest.height() - words.height() - 4)
        if self.original is not None and side > 16:
            box = QRectF(
                rest.topLeft(),
                self.original.size()
                .toSizeF()
                .scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio),
            )
            box.translate((rest.width() - box.width()) / 2, 0)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(box, self.original)
            rest.setTop(box.bottom() + 4)
        painter.setPen(colours.faint)
        painter.drawText(rest, WRAPPED, self.text)
