"""New, open, save and recent files, with a question before work is discarded or replaced."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu, QMessageBox, QWidget

from cnnstudio.core.arrays import printable
from cnnstudio.core.network import Network
from cnnstudio.data.reading import Question, Unclear
from cnnstudio.formats.converter import load_apart
from cnnstudio.formats.foreign import holds_weights
from cnnstudio.formats.gallery import at_hand, gallery
from cnnstudio.formats.models import (
    EXAMPLES,
    FIRST_EXAMPLE,
    is_example,
    is_imported,
    load_example,
    model_suffixes,
)
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.dialogs import ask, ask_where_to_save, chosen, message_box, reporting
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import commit_typing, menu_text, settings
from cnnstudio.gui.worker import in_background
from cnnstudio.project.project import ChangedOnDisk, Project
from cnnstudio.project.storage import UNREADABLE, stamp_of

_FILTER = "CNN Studio networks (*.cnn)"
_MOST_RECENT = 10
_MOST_OUTPUTS = 8  # buttons in one question
_WATCH = 1000  # milliseconds between looks at the file
_SAVE_AS, _RELOAD, _REPLACE = "Save as…", "Reload it", "Replace it"
_Button = QMessageBox.StandardButton


def recent_files() -> list[str]:
    stored = settings().value("recent", [], list)
    return [str(path) for path in stored] if isinstance(stored, list) else []


def remember(path: Path) -> None:
    others = [each for each in recent_files() if each != str(path.absolute())]
    settings().setValue("recent", [str(path.absolute()), *others][:_MOST_RECENT])


def _opened(path: Path, up_to: str | None) -> Project:
    if is_imported(path) and path.exists():
        return Project(load_apart(path, up_to), path.name)
    return Project.open(path)


def first_project(model: str | None) -> tuple[Project, str]:
    """What the window opens on, and the name of a gallery network that must first be fetched."""
    name = (model or "").lower()
    if model and (name in EXAMPLES or not is_example(model)):
        return Project.open(model), ""
    if name and (network := at_hand(gallery()[name])):
        return Project(network, name), ""
    return Project(load_example(FIRST_EXAMPLE), FIRST_EXAMPLE), name


class Documents(QObject):
    saved = Signal()
    loaded = Signal(object)  # what was loaded into the open network, in words

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self.session, self.window = session, window
        self.recent = QMenu("Open recent", window)
        self.recent.aboutToShow.connect(self._list_recent)
        self.recent.triggered.connect(self._open_recent)
        self._declined: str | None = None  # the stamp of a change on disk that was reported
        self._is_saving = False
        watcher = QTimer(self, interval=_WATCH)
        watcher.timeout.connect(self._offer_reload)
        watcher.start()
        session.changed.connect(self._show_title)
        self._show_title()

    def add_actions(self, actions: Actions) -> None:
        actions.add("open", "New", self.new, "Ctrl+N")
        actions.add("open", "Open…", self.choose_and_open, "Ctrl+O")
        actions.add_menu("open", self.recent)
        actions.add("open", "Examples…", self.show_start_page, "Ctrl+Shift+O")
        actions.add("open", "Load weights…", self.choose_weights)
        actions.add("save", "Save", self.save, "Ctrl+S")
        actions.add("save", _SAVE_AS, self.save_as, "Ctrl+Shift+S")

    @property
    def project(self) -> Project:
        return self.session.project

    @property
    def folder(self) -> Path:
        return Path(self.project.path or next(iter(recent_files()), "untitled")).absolute().parent

    def new(self) -> None:
        if self.may_discard():
            self.session.start(Project(Network((1, 28, 28)).with_input(invert="auto")))

    def choose_and_open(self) -> None:
        kinds = f"Networks (*{' *'.join(model_suffixes())})"
        path, _ = QFileDialog.getOpenFileName(self.window, "Open", str(self.folder), kinds)
        if path:
            self.open(Path(path))

    def open(self, path: Path, up_to: str | None = None) -> None:
        if holds_weights(path):
            self.load_weights(path)
            return
        with reporting(self.window):
            try:
                project = in_background(partial(_opened, path.absolute(), up_to))
            except Unclear as unclear:
                self._ask_what_to_keep(path, unclear.questions[0])
                return
            if self.may_discard():
                # Answering "Save" may just have rewritten this very file.
                is_stale = project.is_changed_on_disk
                self.session.start(Project.open(path.absolute()) if is_stale else project)
                remember(path)

    def choose_weights(self) -> None:
        kinds = "Weights from the exported PyTorch script (*.npz)"
        path, _ = QFileDialog.getOpenFileName(self.window, "Load weights", str(self.folder), kinds)
        if path:
            self.load_weights(Path(path))

    def load_weights(self, path: Path) -> None:
        from cnnstudio.formats.pytorch.weights import load_weights  # not needed to start

        with reporting(self.window):
            network = self.session.network
            loaded = in_background(partial(load_weights, network, path))
            self.session.edit("load weights", lambda _: loaded)
            what = "already has" if loaded is network else "now has"
            self.loaded.emit(f"The network {what} the weights of {path.name}.")

    def show_start_page(self) -> None:
        from cnnstudio.gui.start_page import StartPage  # here, so that launch does not wait for it

        StartPage(
            self.window,
            recent_files(),
            new=self.new,
            browse=self.choose_and_open,
            open_example=self.open_example,
            open_file=self.open,
        ).open()

    def open_example(self, name: str) -> None:
        """Or a network of the gallery, whose weights are downloaded only if the user says so."""
        with reporting(self.window):
            if name in EXAMPLES:
                if self.may_discard():
                    self.session.start(Project.example(name))
            elif network := in_background(partial(at_hand, entry := gallery()[name])):
                self._start(network, name)
            else:
                from cnnstudio.gui.weights_dialog import WeightsDialog

                WeightsDialog(entry, self.window, partial(self._start, name=name)).open()

    def _start(self, network: Network, name: str) -> None:
        if self.may_discard():
            self.session.start(Project(network, name))

    def save(self) -> bool:
        return self.save_to(self.project.path) if self.project.path else self.save_as()

    def save_as(self) -> bool:
        start = self.folder / f"{Path(self.project.name).stem}.cnn"
        path = ask_where_to_save(self.window, "Save as", start, _FILTER)
        return path is not None and self.save_to(path)

    def save_to(self, path: Path, overwrite: bool = False) -> bool:
        project, document, path = self.project, self.project.document, path.absolute()
        with reporting(self.window):
            self._is_saving = True
            try:
                stamp = in_background(partial(project.write, document, path, overwrite))
            except ChangedOnDisk as error:
                return self._settle_clash(path, str(error))
            finally:
                self._is_saving = False
            project.mark_saved(document, path, stamp)
            remember(path)
            self._show_title()
            self.saved.emit()
            return True
        return False

    def may_discard(self) -> bool:
        commit_typing()
        if not self.project.is_modified:
            return True
        box = message_box(self.window, f"Save the changes to {self.project.name}?")
        box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
        box.setDefaultButton(_Button.Save)
        answer = box.exec()
        return self.save() if answer == _Button.Save else answer == _Button.Discard

    def _ask_what_to_keep(self, path: Path, question: Question) -> None:
        names = [choice["up_to"] for choice in question.choices[:_MOST_OUTPUTS]]
        choices = {f"Keep {printable(name)}": partial(self.open, path, name) for name in names}
        if len(names) == 1:
            choices = {"Open that part": partial(self.open, path, names[0])}
        ask(self.window, question.text, choices).open()

    def _settle_clash(self, path: Path, clash: str) -> bool:
        """Whether the work is saved, once the user has said how."""
        self._declined = stamp_of(path)
        safe = _SAVE_AS if self.project.is_modified else _RELOAD
        answer = chosen(self.window, f"{clash} Replacing it loses those changes.", safe, _REPLACE)
        if answer == _RELOAD:
            self.open(path)
        if answer == _SAVE_AS:
            return self.save_as()
        return answer == _REPLACE and self.save_to(path, overwrite=True)

    def _offer_reload(self) -> None:
        project = self.project
        if project.path is None or self._is_saving or QApplication.activeModalWidget():
            return
        stamp = stamp_of(project.path)
        if (
            stamp not in (project.stamp, self._declined, None, UNREADABLE)
            and not project.is_modified
        ):
            self._declined, reload = stamp, partial(self.open, project.path)
            text = f"{project.name} has changed on disk."
            ask(self.window, text, {_RELOAD: reload}, "Keep what is open").open()

    def _show_title(self) -> None:
        mark = "*" if self.project.is_modified else ""
        self.window.setWindowTitle(f"{self.project.name}{mark} – CNN Studio")

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in recent_files():
            self.recent.addAction(menu_text(path)).setData(path)
        if self.recent.isEmpty():
            self.recent.addAction("None yet").setEnabled(False)

    def _open_recent(self, action: QAction) -> None:
        self.open(Path(action.data()))
