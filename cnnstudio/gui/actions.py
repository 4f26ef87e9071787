"""The menus' outline. Each feature adds its own commands, with their keys."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QPoint
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from cnnstudio.core.errors import StudioError
from cnnstudio.gui.keys import key_for
from cnnstudio.gui.status import Status
from cnnstudio.gui.widgets import commit_typing

# Each menu's sections, from the top.
_OUTLINE = {
    "&File": ("open", "save", "plugins", "quit"),
    "&Edit": ("history", "clipboard", "blocks", "groups", "naming", "order", "ablation"),
    "&Input": ("input", "live", "while live"),
    "&Train": ("data", "training"),
    "&View": ("views", "zoom", "folding", "maps", "parts", "appearance"),
    "&Help": ("help",),
}


class Actions(QObject):
    """A command that cannot be done raises StudioError, and the status line says why."""

    def __init__(self, bar: QMenuBar, status: Status) -> None:
        super().__init__(bar)
        self._status = status
        self.by_name: dict[str, QAction] = {}
        self.menus: dict[str, QMenu] = {}
        self.popped = QMenu(bar)
        self._ends: dict[str, tuple[QMenu, QAction]] = {}
        for title, sections in _OUTLINE.items():
            menu = self.menus[title.lstrip("&")] = bar.addMenu(title)
            self._ends |= {section: (menu, menu.addSeparator()) for section in sections}
            menu.actions()[-1].setVisible(False)

    def add(
        self, section: str, text: str, slot: Callable[[], Any], *keys: str, commits: bool = True
    ) -> QAction:
        """Unless it `commits`, a value that is being typed is left as it is."""
        menu, end = self._ends[section]
        action = self.by_name[text.rstrip("…")] = QAction(text, menu)
        action.setShortcuts([QKeySequence(key_for(key)) for key in keys])
        action.triggered.connect(partial(self._run, slot, commits))
        menu.insertAction(end, action)
        return action

    def add_switch(
        self, section: str, text: str, slot: Callable[[bool], Any], is_on: bool, *keys: str
    ) -> None:
        action: QAction = self.add(section, text, lambda: slot(action.isChecked()), *keys)
        action.setCheckable(True)
        action.setChecked(is_on)

    def add_menu(self, section: str, submenu: QMenu) -> None:
        menu, end = self._ends[section]
        menu.insertMenu(end, submenu)

    def pop_up(self, place: QPoint, sections: Iterable[Iterable[str]]) -> None:
        """Some of the commands, by their names."""
        self.popped.clear()
        for names in sections:
            self.popped.addSeparator()
            self.popped.addActions([self.by_name[name] for name in names])
        self.popped.popup(place)

    def _run(self, slot: Callable[[], Any], commits: bool, *_: object) -> None:
        if commits:
            commit_typing()
        try:
            slot()
        except StudioError as error:
            self._status.warn(str(error))
