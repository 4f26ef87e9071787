"""Where to begin: a picture of each example and gallery network, and the user's own files."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFocusEvent, QFont, QKeyEvent, QPainter, QPen, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QDialog,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from cnnstudio.formats.gallery import gallery, size_text
from cnnstudio.formats.models import EXAMPLES
from cnnstudio.gui import theme
from cnnstudio.gui.dialogs import accept_then
from cnnstudio.gui.style import text_scale
from cnnstudio.gui.widgets import FAINT, Index, boxed, button, column, label, row, tip

PICTURE = QSize(400, 208)  # as they are bundled

_LARGEST = QSize(1240, 680)  # with normal text
_NARROWEST_CARD, _GAP, _MARGIN = 180, 5, 9
_VALUE, _ABOUT, _BADGE = (Qt.ItemDataRole.UserRole + n for n in range(3))
_ENTER = (Qt.Key.Key_Return, Qt.Key.Key_Enter)
_WRAPPED = Qt.TextFlag.TextWordWrap


class StartPage(QDialog):
    def __init__(
        self,
        parent: QWidget,
        recent: Sequence[str],
        *,
        new: Callable[[], object],
        browse: Callable[[], object],
        open_example: Callable[[str], object],
        open_file: Callable[[Path], object],
    ) -> None:
        super().__init__(parent)
        self._open_example, self._open_file = open_example, open_file
        self.setWindowTitle("Examples")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.cards, self.recent = _Cards(), _Choices("Recent files")
        self.new = button("New", lambda: accept_then(self, new), "An empty network")
        self.browse = button("Open…", lambda: accept_then(self, browse), "A model's file")
        self.back = button("Close", self.reject)
        for path in recent:
            self.recent.add(Path(path).name, path, path)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setSpacing(2)
        files_shown = self.recent if recent else label("None yet", FAINT)
        own = column(_title("Your own"), self.new, self.browse, _heading("Recent"), files_shown)
        own.setSpacing(8)
        own.addStretch(0 if recent else 1)
        own.addWidget(self.back)
        rail = boxed(own)
        rail.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 18))
        title = _title("Start from an example")
        title.setIndent(_GAP)
        layout = row(rail, column(title, self.cards), margin=14)
        layout.setSpacing(16)
        self.setLayout(layout)
        self.resize((_LARGEST * text_scale()).boundedTo(parent.size() - QSize(32, 32)))
        self.cards.setFocus()
        self.cards.chosen.connect(self._choose_example)
        self.recent.chosen.connect(self._choose_file)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """There is no default button, so Enter presses the one that has the focus."""
        if event.key() in _ENTER and isinstance(focused := self.focusWidget(), QPushButton):
            focused.click()
        else:
            super().keyPressEvent(event)

    def _choose_example(self, name: str) -> None:
        accept_then(self, partial(self._open_example, name))

    def _choose_file(self, path: str) -> None:
        accept_then(self, partial(self._open_file, Path(path)))


def _title(text: str) -> QLabel:
    made = label(text)
    made.setObjectName("title")
    return made


def _heading(text: str) -> QWidget:
    made = label(text, bold=True)
    made.setContentsMargins(0, 10, 0, 0)
    return made


class _Choices(QListWidget):
    """A click, Enter or the space bar chooses."""

    chosen = Signal(str)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setObjectName("plain")
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.itemClicked.connect(self._choose)

    def add(self, text: str, value: str, help: str = "") -> QListWidgetItem:
        item = QListWidgetItem(text, self)
        item.setData(_VALUE, value)
        item.setToolTip(tip(help))
        return item

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        if event.reason() != Qt.FocusReason.MouseFocusReason and (item := self.currentItem()):
            item.setSelected(True)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_choice = event.key() in (*_ENTER, Qt.Key.Key_Space)
        if is_choice and self.currentItem():
            self._choose(self.currentItem())
        else:
            super().keyPressEvent(event)

    def _choose(self, item: QListWidgetItem) -> None:
        self.chosen.emit(item.data(_VALUE))


class _Cards(_Choices):
    def __init__(self) -> None:
        super().__init__("Examples")
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setItemDelegate(_Card(self))
        published = {name: entry for name, entry in gallery().items() if name not in EXAMPLES}
        lines = {name: entry.about for name, entry in published.items()} | EXAMPLES
        for name, about in lines.items():
            item = self.add(name, name)
            item.setData(_ABOUT, about)
            item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, about)
            item.setData(Qt.ItemDataRole.DecorationRole, picture_of(name))
            item.setData(_BADGE, size_text(published[name]) if name in published else "")
        self.setCurrentRow(0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Cards fill the width, and are as tall as the longest line needs."""
        room = self.width() - self.verticalScrollBar().sizeHint().width() - 4
        width = room // max(1, round(room / (_NARROWEST_CARD * text_scale() ** 0.75) - 0.3))
        inner, metrics = width - 2 * (_GAP + _MARGIN), self.fontMetrics()
        words = max(
            metrics.boundingRect(0, 0, inner, 0, _WRAPPED, self.item(i).data(_ABOUT)).height()
            for i in range(self.count())
        )
        height = _picture_height(inner) + metrics.height() + words + 2 * _GAP + 3 * _MARGIN
        self.setGridSize(QSize(width, height))
        self.verticalScrollBar().setSingleStep(metrics.height())
        super().resizeEvent(event)


def picture_of(name: str) -> QPixmap:
    """Empty for a network of another plugin's."""
    look, picture = "dark" if theme.current() is theme.DARK else "light", QPixmap()
    if (file := files("cnnstudio_assets") / "start" / f"{name}-{look}.png").is_file():
        picture.loadFromData(file.read_bytes())
    return picture


def _picture_height(width: int) -> int:
    return width * PICTURE.height() // PICTURE.width()


class _Card(QStyledItemDelegate):
    def __init__(self, cards: QListWidget) -> None:
        super().__init__(cards)
        self._cards = cards

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        return self._cards.gridSize()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        colours, line = theme.current(), option.fontMetrics.height()
        is_current = bool(option.state & QStyle.StateFlag.State_HasFocus)
        is_marked = is_current or option.state & QStyle.StateFlag.State_MouseOver
        card = option.rect.adjusted(_GAP, _GAP, -_GAP, -_GAP)
        inner = card.adjusted(_MARGIN, _MARGIN, -_MARGIN, 0)
        place = QRect(inner.topLeft(), QSize(inner.width(), _picture_height(inner.width())))
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(colours.accent if is_marked else colours.line, 1 + is_current))
        painter.setBrush(colours.canvas)
        painter.drawRoundedRect(QRectF(card).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8)
        if not (picture := index.data(Qt.ItemDataRole.DecorationRole)).isNull():
            size = place.size() * self._cards.devicePixelRatio()
            smoothly = Qt.TransformationMode.SmoothTransformation
            fitted = picture.scaled(size, Qt.AspectRatioMode.IgnoreAspectRatio, smoothly)
            painter.drawPixmap(place, fitted)
        inner.setTop(place.bottom() + _MARGIN)
        painter.setFont(option.font)
        painter.setPen(colours.faint)
        painter.drawText(inner, Qt.AlignmentFlag.AlignRight, index.data(_BADGE))
        painter.drawText(inner.adjusted(0, line + 1, 0, 0), _WRAPPED, index.data(_ABOUT))
        heavy = QFont(option.font)
        heavy.setWeight(QFont.Weight.DemiBold)
        painter.setFont(heavy)
        painter.setPen(colours.ink)
        painter.drawText(inner, Qt.AlignmentFlag.AlignLeft, index.data())
        painter.restore()
