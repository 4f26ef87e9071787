"""A copy of unsaved work, kept on disk so that it outlives a crash."""

import json
import secrets
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDateTime, QLockFile, QObject, QTimer
from PySide6.QtWidgets import QMessageBox

from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import explain
from cnnstudio.core.home import home
from cnnstudio.gui.dialogs import message_box, reporting
from cnnstudio.gui.documents import Documents
from cnnstudio.gui.status import Status
from cnnstudio.gui.worker import Worker, in_background
from cnnstudio.project.document import Document
from cnnstudio.project.project import Project
from cnnstudio.project.storage import write_project

_NETWORK, _ORIGIN = "network.cnn", "origin.json"
_PAUSE = 500  # milliseconds from a change to its copy
_WEIGHTS_A_MILLISECOND = 2000  # a large network is copied less often


class Recovery(QObject):
    """Each window holds a lock on a folder of its own. A folder without one is from a crash."""

    def __init__(self, documents: Documents, status: Status) -> None:
        super().__init__(documents)
        self.documents, self.session, self._status = documents, documents.session, status
        self._folder = home() / "recovery" / secrets.token_hex(8)
        self._lock = _lock_of(self._folder)
        self._writer, self._timer = Worker(self), QTimer(self, singleShot=True)
        self._writer.failed.connect(self._warn)
        self._timer.timeout.connect(self._keep)
        self.session.changed.connect(self._keep_soon)
        self.session.started.connect(self._keep)
        documents.saved.connect(self._keep)

    def offer(self) -> None:
        """Asks about what crashed windows left, the newest first, until one is taken."""
        left = [(_age(path), path.parent) for path in self._folder.parent.glob(f"*/{_NETWORK}")]
        for _, folder in sorted(left):
            lock = _lock_of(folder)
            if folder != self._folder and lock.tryLock(0):
                if found := self._ask(folder):
                    _remove(self._folder)
                    self._lock.unlock()
                    self._folder, self._lock = folder, lock
                    self.session.start(found)
                    return
                lock.unlock()

    def close(self) -> None:
        """The user has saved the work, or chosen not to."""
        self._timer.stop()
        self._writer.close()
        _remove(self._folder)
        self._lock.unlock()

    def _ask(self, folder: Path) -> Project | None:
        name, path, stamps = "Untitled", None, []
        with suppress(OSError, ValueError):  # the work matters, not where it came from
            name, path, *stamps = json.loads((folder / _ORIGIN).read_bytes())
        when = (
            QDateTime.currentDateTime().addSecs(-_age(folder / _NETWORK)).toString("d MMM, hh:mm")
        )
        box = message_box(
            self.documents.window,
            f"CNN Studio ended without saving {name} ({when}). Open the unsaved work?",
        )
        answers = QMessageBox.StandardButton
        box.setStandardButtons(answers.Open | answers.Discard | answers.Cancel)
        box.button(answers.Cancel).setText("Ask next time")
        box.setDefaultButton(answers.Open)
        answer = box.exec()
        if answer == answers.Discard:
            _remove(folder)
        elif answer == answers.Open:
            with reporting(self.documents.window):
                project = in_background(partial(Project.open, folder / _NETWORK))
                project.name, project.path = str(name), Path(path) if path else None
                project.saved, project.stamp = None, next(iter(stamps), None)
                return project
        return None

    def _keep_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start(_PAUSE + self.session.network.parameters // _WEIGHTS_A_MILLISECOND)

    def _keep(self) -> None:
        project = self.session.project
        if not project.has_unsaved:
            self._writer.submit(partial(_remove, self._folder))
            return
        try:
            self._folder.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            self._warn(error)
            return
        if not self._lock.isLocked():
            self._lock.tryLock(0)
        origin = project.name, project.path and str(project.path), project.stamp
        self._writer.submit(partial(_write, self._folder, project.document, origin))

    def _warn(self, error: BaseException) -> None:
        self._status.warn(f"No copy can be kept in case of a crash. {explain(error)}")


def _lock_of(folder: Path) -> QLockFile:
    lock = QLockFile(str(folder.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # only the end of its process frees it, however long that runs
    return lock


def _age(path: Path) -> int:
    """In seconds."""
    with suppress(OSError):  # another window has just saved
        return QDateTime.currentSecsSinceEpoch() - int(path.stat().st_mtime)
    return 0


def _write(folder: Path, document: Document, origin: object) -> None:
    folder.mkdir(exist_ok=True)
    described = json.dumps(origin).encode()
    # A crash between the two files must not pair a network with another one's path.
    with suppress(FileNotFoundError):
        if (folder / _ORIGIN).read_bytes() != described:
            (folder / _ORIGIN).unlink()
    with replacing(folder / _NETWORK) as file:
        write_project(document, file, folder)
    with replacing(folder / _ORIGIN) as file:
        file.write(described)


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
