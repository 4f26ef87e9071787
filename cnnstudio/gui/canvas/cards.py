"""The blocks themselves, and what a block that does not fit says in place of its maps."""

from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from cnnstudio.core.arrays import compact, printable, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import Fault
from cnnstudio.core.network import Network
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.columns import NAME_SIZE
from cnnstudio.gui.canvas.figures import CENTRED, text_width

WRAPPED = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
_PORT_RADIUS = 4


@dataclass(frozen=True)
class Card:
    name: str
    category: str
    shape: str
    parameters: str
    fault: Fault | None = None
    is_selected: bool = False
    has_note: bool = False
    has_port: bool = True

    @classmethod
    def of(cls, network: Network, block_id: int, fault: Fault | None, is_selected: bool) -> "Card":
        step, count = network.steps[block_id], network.steps[block_id].parameters
        category = "Input" if block_id == INPUT else network.block(block_id).layer.category
        unit = "frozen" if count and network.block(block_id).frozen else "par"
        parameters = f"{count:,} {unit}" if count < 10_000 else f"{compact(count)} {unit}"
        return cls(
            network.name_of(block_id),
            category,
            shape_text(step.shape) if step.shape else "?",
            parameters if step.shape and block_id != INPUT else "",
            fault,
            is_selected,
            bool(network.note_of(block_id)),
        )


def paint_fitted(painter: QPainter, box: QRectF, text: str, size: int, bold: bool = False) -> None:
    """One line, a little smaller if that makes it fit, and else cut short."""
    pixels, line = _fitted(text, size, bold, box.width())
    painter.setFont(theme.font(pixels, bold))
    painter.drawText(box, CENTRED, line)


@lru_cache(4096)
def _fitted(text: str, size: int, bold: bool, width: float) -> tuple[int, str]:
    pixels = next((n for n in (size, size - 1) if text_width(text, n, bold) <= width), size - 2)
    metrics = QFontMetricsF(theme.font(pixels, bold))
    return pixels, metrics.elidedText(printable(text), Qt.TextElideMode.ElideMiddle, width + 1)


class CardItem(QGraphicsItem):
    def __init__(self) -> None:
        super().__init__()
        self.card = Card("", "", "", "")
        self._rect = self._message = self._button = self._bounds = QRectF()

    def show_card(self, card: Card, rect: QRectF) -> None:
        self.setPos(rect.topLeft())
        if card == self.card and rect.size() == self._rect.size():
            return
        self.prepareGeometryChange()
        self.card, self._rect = card, QRectF(QPointF(), rect.size())
        self._message = self._button = QRectF()
        if card.fault:
            self._message = self._text_box(card.fault.message[:400], rect.height() + 10)
            if card.fault.fix:
                top = self._message.bottom() + 8
                self._button = self._text_box(card.fault.fix.label, top).adjusted(0, 0, 0, 10)
        whole = self._rect | self._message | self._button
        self._bounds = whole.adjusted(-2, -_PORT_RADIUS - 2, 2, 2)
        self.update()

    def boundingRect(self) -> QRectF:
        return self._bounds

    @property
    def port(self) -> QPointF:
        """Where arcs start, in the scene."""
        return self.pos() + QPointF(self._rect.width() - 12, 0)

    @property
    def fix_button(self) -> QRectF:
        return self._button.translated(self.pos())

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        card, colours, rect = self.card, theme.current(), self._rect
        hue = colours.danger if card.fault else theme.category_colour(card.category)
        tint = QColor(hue)
        tint.setAlpha(70 if card.fault else 42)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colours.card)
        painter.drawRoundedRect(rect, 6, 6)
        painter.setBrush(tint)
        outline = colours.ink if card.is_selected and not card.fault else hue
        painter.setPen(QPen(outline, 2.4 if card.is_selected else 1.1))
        painter.drawRoundedRect(rect, 6, 6)
        if painter.worldTransform().m11() < 0.25:
            return
        painter.setPen(QPen(hue, 1.3))
        painter.setBrush(colours.card)
        if card.has_port:
            painter.drawEllipse(self.port - self.pos(), _PORT_RADIUS, _PORT_RADIUS)
        if card.has_note and card.has_port:
            painter.setPen(QPen(QColor(theme.SERIES[1]), 1))
            painter.setBrush(colours.note)
            painter.drawRoundedRect(QRectF(6, -4, 11, 8), 2, 2)
        line = QRectF(2, 5, rect.width() - 4, 16)
        painter.setPen(colours.ink)
        paint_fitted(painter, line, card.name, NAME_SIZE, bold=True)
        paint_fitted(painter, line.translated(0, 16), card.shape, 12)
        painter.setPen(colours.faint)
        paint_fitted(painter, line.translated(0, 31), card.parameters, 11)
        if card.fault:
            self._paint_fault(painter, card.fault, colours)

    def _text_box(self, text: str, top: float) -> QRectF:
        room = QRectF(0, top, self._rect.width(), 1000)
        room.setHeight(QFontMetricsF(theme.font(12)).boundingRect(room, WRAPPED, text).height())
        return room

    def _paint_fault(self, painter: QPainter, fault: Fault, colours: theme.Theme) -> None:
        painter.setFont(theme.font(12))
        painter.setPen(colours.danger)
        painter.drawText(self._message, WRAPPED, printable(fault.message[:400]))
        if fault.fix:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colours.accent)
            painter.drawRoundedRect(self._button, 5, 5)
            painter.setPen(colours.card)
            painter.drawText(self._button, WRAPPED | CENTRED, fault.fix.label)
