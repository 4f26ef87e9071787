"""The choice of light or dark, and of the text's size."""

from collections.abc import Sequence

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QApplication, QMenu, QWidget

from cnnstudio.gui import style
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.widgets import refit_widths, settings


class Appearance(QObject):
    resized = Signal()  # the text, so that the parts need other shares of the window

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window, self._scale = window, style.text_scale()
        self.colours = self._choice("Appearance", style.APPEARANCES)
        self.text_size = self._choice("Text size", tuple(style.TEXT_SIZES))
        QApplication.styleHints().colorSchemeChanged.connect(self._apply)

    def add_actions(self, actions: Actions) -> None:
        actions.add_menu("appearance", self.colours)
        actions.add_menu("appearance", self.text_size)

    def _choice(self, title: str, names: Sequence[str]) -> QMenu:
        """A setting, whose first name is its default."""
        menu, group, key = QMenu(title, self._window), QActionGroup(self), title.lower()
        for name in names:
            action = group.addAction(menu.addAction(name))
            action.setCheckable(True)
            action.setChecked(name == settings().value(key, names[0]))
            action.setData([key, name])
        group.triggered.connect(self._choose)
        return menu

    def _choose(self, action: QAction) -> None:
        settings().setValue(*action.data())
        self._apply()

    def _apply(self) -> None:
        self._window.setStyleSheet("")  # or its widgets would keep their font and palette
        style.follow_settings()
        QApplication.sendPostedEvents()  # which bring them the new ones
        self._window.setStyleSheet(style.style_sheet())
        QTimer.singleShot(0, self, self._refit)  # once the widgets have the font

    def _refit(self) -> None:
        refit_widths(self._window)
        if self._scale != style.text_scale():
            self._scale = style.text_scale()
            QTimer.singleShot(50, self, self.resized.emit)
