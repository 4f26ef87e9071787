"""The commands for live input, and the bar that is built when they are first used."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QCursor
from PySide6.QtWidgets import QMenu

from cnnstudio.gui.actions import Actions
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.live.live import KINDS, Live
from cnnstudio.gui.views import Views

if TYPE_CHECKING:
    from cnnstudio.gui.live.bar import LiveBar


class LiveMenu(QMenu):
    teaching_began = Signal()

    def __init__(self, live: Live, controls: Controls, views: Views) -> None:
        super().__init__("Live", live.window)
        self._live, self._controls, self._place = live, controls, views.column
        self.bar: LiveBar | None = None
        self._while_live: list[QAction] = []
        views.canvas.caption.tools["Live"] = (
            self.pop_up,
            "A camera, microphone, video or serial port",
        )
        live.changed.connect(self._follow)

    def add_actions(self, actions: Actions) -> None:
        for kind in KINDS:
            text = kind.name + "…" * kind.asks
            self.addAction(actions.add("live", text, partial(self._live.open, kind)))
        self._while_live = [
            actions.add("while live", "Freeze", self._live.freeze, "F8"),
            actions.add("while live", "Teach", self._teach),
            actions.add("while live", "Stop live input", self._live.stop, "Shift+F8"),
        ]
        self.addSeparator()
        self.addActions(self._while_live)
        self._follow()

    @property
    def is_teaching(self) -> bool:
        return bool(self.bar and self.bar.teaching and self.bar.teaching.isVisible())

    def pop_up(self) -> None:
        self.popup(QCursor.pos())

    def _teach(self) -> None:
        if self.bar:
            self.bar.teach.click()

    def _tell_of_teaching(self, is_on: bool) -> None:
        if is_on:
            self.teaching_began.emit()

    def _follow(self) -> None:
        for action in self._while_live:
            action.setEnabled(self._live.feed is not None)
        if self._live.feed and self.bar is None:
            from cnnstudio.gui.live.bar import LiveBar

            self.bar = LiveBar(self._live, self._controls)
            self.bar.teach.clicked.connect(self._tell_of_teaching)
            self._place.addWidget(self.bar)
        if self.bar:
            self.bar.refresh()
