"""Small widgets that the panels share. Text in them is always plain, never markup."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import (
    QEvent,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QSettings,
    Qt,
    Signal,
    SignalInstance,
)
from PySide6.QtGui import (
    QFont,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QPalette,
    QShowEvent,
)
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QBoxLayout,
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from cnnstudio.core.home import home
from cnnstudio.gui.keys import with_native_keys

FAINT = QPalette.ColorRole.PlaceholderText
DANGER = QPalette.ColorRole.BrightText
STRETCH = None

Index = QModelIndex | QPersistentModelIndex


class Page(QWidget):
    """Follows signals only while it can be seen, and catches up when it is shown."""

    def refresh(self) -> None:
        raise NotImplementedError

    def follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self._refresh_if_seen)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_if_seen(self) -> None:
        if self.isVisible():
            self.refresh()


class Line(QLabel):
    """One line that takes what room there is. Its tooltip holds all of it."""

    def __init__(self, role: QPalette.ColorRole | None = None, text: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if role is not None:
            self.setForegroundRole(role)
        self.say(text)

    def say(self, text: str, more: str = "", shorter: Sequence[str] = ()) -> None:
        """Where the text does not fit, the first of `shorter` that does is shown instead."""
        self._shorter = shorter
        self.setText(" ".join(text.split("\n")))
        self.setToolTip(tip(f"{text}\n{more}".strip()))

    @property
    def shown(self) -> str:
        for text in (self.text(), *self._shorter):
            cut = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, self.width())
            if cut == text:
                break
        return cut

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), self.shown)


class Switch(QFrame):
    """A few words side by side, of which one is chosen."""

    chosen = Signal(int)

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.setObjectName("views")
        self._group = QButtonGroup(self)
        self.buttons = [toggle(name) for name in names]
        for index, each in enumerate(self.buttons):
            self._group.addButton(each, index)
        layout = row(*self.buttons, margin=1)
        layout.setSpacing(0)
        self.setLayout(layout)
        self.choose(0)
        self._group.idClicked.connect(self.chosen)

    @property
    def index(self) -> int:
        return self._group.checkedId()

    def choose(self, index: int) -> None:
        self.buttons[index].setChecked(True)


def settings() -> QSettings:
    return QSettings(str(home() / "settings.ini"), QSettings.Format.IniFormat)


def label(
    text: str = "", role: QPalette.ColorRole | None = None, bold: bool = False, wrap: bool = False
) -> QLabel:
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    if role is not None:
        made.setForegroundRole(role)
    if bold:
        heavy = made.font()
        heavy.setWeight(QFont.Weight.DemiBold)
        made.setFont(heavy)
    return made


def show_text(label: QLabel, text: str) -> None:
    """With no text, the label takes no room."""
    label.setText(text)
    label.setVisible(bool(text))


def tip(text: str) -> str:
    """A tooltip that wraps, and shows markup as it was typed."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def menu_text(text: str) -> str:
    """Menus and buttons would take an ampersand for a shortcut."""
    return text.replace("&", "&&")


def describe(widget: QWidget, name: str, help: str = "") -> None:
    widget.setAccessibleName(name)
    widget.setToolTip(tip(with_native_keys(help or name)))


def leaves_undo(event: QEvent) -> bool:
    """Passes on the keys for undo and redo, which belong to the network and not to a text box."""
    keys = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)
    if is_undo := isinstance(event, QKeyEvent) and any(map(event.matches, keys)):
        event.ignore()
    return is_undo


def commit_typing() -> None:
    """A command that takes no focus must still see the value that is being typed."""
    if isinstance(box := QApplication.focusWidget(), QAbstractSpinBox | QLineEdit):
        box.editingFinished.emit()


class _Width(QObject):
    def __init__(self, widget: QWidget, text: str) -> None:
        super().__init__(widget)
        self._widget, self._text = widget, text
        self.fit()

    def fit(self) -> None:
        self._widget.setFixedWidth(self._widget.fontMetrics().horizontalAdvance(self._text))


def fix_width(widget: QWidget, digits: int) -> None:
    """As wide as so many digits. `refit_widths` keeps that true when the text's size changes."""
    _Width(widget, "0" * digits)


def refit_widths(window: QWidget) -> None:
    for width in window.findChildren(_Width):
        width.fit()


def button(text: str, slot: Callable[[], Any], help: str = "") -> QPushButton:
    made = QPushButton(text, autoDefault=False)
    describe(made, text or help, help)
    made.clicked.connect(slot)
    return made


def tool(text: str, slot: Callable[[], Any], help: str) -> QToolButton:
    made = QToolButton(autoRaise=True)
    made.setText(text)
    describe(made, help)
    made.clicked.connect(slot)
    return made


def toggle(text: str) -> QToolButton:
    made = QToolButton()
    made.setText(text)
    made.setCheckable(True)
    return made


def on_canvas(widget: QWidget) -> None:
    """Gives it the canvas's colour, from the style sheet."""
    widget.setObjectName("on_canvas")
    widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)


def row(*parts: QWidget | QLayout | None, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin)


def column(*parts: QWidget | QLayout | None, margin: int = 0) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin)


def boxed(layout: QLayout) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    return box


def scrolling(*parts: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(boxed(column(*parts, margin=2)))
    return area


def _filled(
    box: QBoxLayout, parts: tuple[QWidget | QLayout | None, ...], margin: int
) -> QBoxLayout:
    box.setContentsMargins(margin, margin, margin, margin)
    box.setSpacing(5)
    for part in parts:
        if part is STRETCH:
            box.addStretch()
        elif isinstance(part, QLayout):
            box.addLayout(part)
        else:
            box.addWidget(part)
    return box
