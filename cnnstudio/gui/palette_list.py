"""The palette's list: its entries, how they look, and a drag out of it."""

from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractListModel, QPoint, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen
from PySide6.QtWidgets import (
    QApplication,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from cnnstudio.core.arrays import printable
from cnnstudio.core.layer import Layer
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.text import LEFT, fitted, font
from cnnstudio.gui.icons import paint_icon
from cnnstudio.gui.style import text_scale
from cnnstudio.gui.widgets import Index, tip
from cnnstudio.project.group_palette import Offer


@dataclass(frozen=True)
class Entry:
    """A layer or a group to add or, without either, the heading of a family."""

    name: str
    family: str
    about: str = ""
    block: type[Layer] | Offer | None = None
    motif: str = ""  # of its icon, if it is an everyday block
    is_open: bool = False


class PaletteList(QListView):
    """Follows the mouse itself: the system's drag and drop would stop the maps while it lasts."""

    chosen = Signal()
    toggled = Signal(object)  # a family
    dragged = Signal(object)
    dropped = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("plain")
        self.setMouseTracking(True)
        self.entries: list[Entry] = []
        self._pressed: QPoint | None = None
        self.setAccessibleName("Blocks")
        self.setModel(_Names(self))
        self.setItemDelegate(_Painter(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)

    @property
    def current(self) -> Entry | None:
        index = self.currentIndex()
        return self.entries[index.row()] if index.isValid() else None

    def show_entries(self, entries: list[Entry]) -> None:
        scrolled, model = self.verticalScrollBar().value(), self.model()
        model.beginResetModel()
        self.entries = entries
        model.endResetModel()
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def choose(self, row: int) -> None:
        self.setCurrentIndex(self.model().index(row, 0))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        entry = self.current if self.indexAt(event.position().toPoint()).isValid() else None
        if entry and entry.block is None:
            self.toggled.emit(entry.family)
        elif entry and event.button() == Qt.MouseButton.LeftButton:
            self._pressed = event.position().toPoint()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        is_on_entry = self.indexAt(event.position().toPoint()).isValid()
        if is_on_entry and self.current and self.current.block:
            self.chosen.emit()
        else:
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is None:
            if not event.buttons():
                super().mouseMoveEvent(event)
            return
        distance = (event.position().toPoint() - self._pressed).manhattanLength()
        if distance >= QApplication.startDragDistance():
            self.dragged.emit(event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self._pressed is not None:
            self._pressed = None
            self.dropped.emit(event.globalPosition().toPoint())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entry, is_enter = self.current, event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and entry and entry.block is None:
            self.toggled.emit(entry.family)
        elif is_enter:
            self.chosen.emit()
        elif event.key() == Qt.Key.Key_Escape and self._pressed is not None:
            self._pressed = None
            self.dropped.emit(None)
        else:
            super().keyPressEvent(event)


class _Names(QAbstractListModel):
    def __init__(self, view: PaletteList) -> None:
        super().__init__(view)
        self._view = view

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self._view.entries)

    def data(self, index: Index, role: int = 0) -> Any:
        entry, roles = self._view.entries[index.row()], Qt.ItemDataRole
        if role == roles.ToolTipRole:
            return tip(entry.about)
        return entry.name if role == roles.DisplayRole else None


class _Painter(QStyledItemDelegate):
    def __init__(self, view: PaletteList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        entry = self._view.entries[index.row()]
        return QSize(60, round((42 if entry.motif else 23 if entry.block else 27) * text_scale()))

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        entry, colours, scale = self._view.entries[index.row()], theme.current(), text_scale()
        states, box = QStyle.StateFlag, QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5)
        is_lit = bool(option.state & (states.State_MouseOver | states.State_Selected))
        hue = theme.category_colour(entry.family)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if entry.motif:
            box.adjust(0, 3 * scale, 0, -2 * scale)
            painter.setPen(colours.accent if is_lit else colours.line)
            painter.setBrush(colours.card)
            painter.drawRoundedRect(box, 7, 7)
            icon = QRectF(
                box.x() + 10 * scale, box.center().y() - 9 * scale, 18 * scale, 18 * scale
            )
            paint_icon(painter, icon, entry.motif, hue)
        elif is_lit:
            painter.fillRect(box, theme.faded(colours.accent, 0.12))
        if entry.block is None:
            painter.setPen(QPen(colours.faint, 1.3))
            turn = [(-3, -1.5), (0, 1.5), (3, -1.5)]
            points = [QPointF(*(xy if entry.is_open else xy[::-1])) * scale for xy in turn]
            painter.drawPolyline(
                [p + QPointF(box.x() + 6 * scale, box.center().y()) for p in points]
            )
        elif not entry.motif:
            painter.fillRect(QRectF(box.x() + 5 * scale, box.y(), 2, box.height() + 1), hue)
        box.setLeft(box.left() + (38 if entry.motif else 15) * scale)
        size, text = fitted(printable(entry.name), 13 * scale, False, box.width())
        painter.setFont(font(int(size)))
        painter.setPen(colours.ink if entry.block else colours.faint)
        painter.drawText(box, LEFT, text)
