"""Keeps the palette and the open network in step with the plugins on disk."""

from PySide6.QtCore import QObject, QTimer, Signal

from cnnstudio.gui.session import Session
from cnnstudio.gui.status import Status
from cnnstudio.registry.catalogue import reload_plugins
from cnnstudio.registry.store import edit_stamp

_POLL = 400  # milliseconds; editors save in too many ways for a file watcher to follow


class Plugins(QObject):
    reloaded = Signal()

    def __init__(self, session: Session, status: Status) -> None:
        super().__init__(session)
        self.session, self._status = session, status
        self._stamp = edit_stamp()
        timer = QTimer(self, interval=_POLL)
        timer.timeout.connect(self._reload_if_edited)
        timer.start()

    def reload(self) -> None:
        self._stamp = edit_stamp()
        found = reload_plugins()
        self.session.travel(0)
        self.reloaded.emit()
        for plugin in found.plugins:
            if plugin.error and plugin.origin == "editable":
                self._status.warn(f"{plugin.name}: {plugin.error}")

    def _reload_if_edited(self) -> None:
        if edit_stamp() != self._stamp:
            self.reload()
