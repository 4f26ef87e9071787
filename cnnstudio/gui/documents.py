"""New, open, save and recent files, with a question before work is discarded."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.formats.models import FIRST_EXAMPLE, is_example, load, load_example, save
from cnnstudio.formats.saved_layer import relinked
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import commit_typing, message_box, reporting, settings
from cnnstudio.gui.worker import in_background

MODEL_SUFFIXES = (".cnn", ".onnx")

_FILTER = "CNN Studio networks (*.cnn)"
_ANY_MODEL = "Networks (*.cnn *.onnx)"
_MOST_RECENT = 10
_Button = QMessageBox.StandardButton


def recent_files() -> list[str]:
    stored = settings().value("recent", [], list)
    return [str(path) for path in stored] if isinstance(stored, list) else []


def ask_where_to_save(parent: QWidget, title: str, start: Path, kinds: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(start), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # Added by the dialog, so that its question about replacing a file is about the right one.
    dialog.setDefaultSuffix(start.suffix)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen


class Documents(QObject):
    saved = Signal()

    def __init__(self, session: Session, window: QWidget, model: str | None) -> None:
        super().__init__(window)
        self.session, self.window = session, window
        self.path: Path | None = None
        self.name = ""
        self._saved: Network | None = None
        path = Path(model) if model and not is_example(model) else None
        self._mark_saved(session.network, path.name if path else model or FIRST_EXAMPLE, path)
        session.network_changed.connect(self._show_title)

    @property
    def is_modified(self) -> bool:
        network, saved = self.session.network, self._saved
        return saved is None or (network != saved and network != relinked(saved))

    @property
    def folder(self) -> Path:
        return Path(self.path or next(iter(recent_files()), "untitled")).absolute().parent

    def new(self) -> None:
        if self.may_discard():
            self._start(Network((1, 28, 28)).with_input(invert="auto"), "Untitled", None)

    def choose_and_open(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self.window, "Open", str(self.folder), _ANY_MODEL)
        if path:
            self.open(Path(path))

    def open(self, path: Path) -> None:
        with reporting(self.window):
            network = in_background(partial(load, path.absolute()))
            was_modified = self.is_modified
            if self.may_discard():
                # Answering "Save" may just have rewritten this very file.
                if was_modified and path.absolute() == self.path:
                    network = load(path.absolute())
                self._start(network, path.name, path)

    def open_example(self, name: str) -> None:
        if self.may_discard():
            self._start(load_example(name), name, None)

    def resume(self, network: Network, name: str, path: Path | None) -> None:
        """Work that was never saved."""
        self.session.start(network)
        self._mark_saved(None, name, path)

    def save(self) -> bool:
        return self.save_to(self.path) if self.path else self.save_as()

    def save_as(self) -> bool:
        start = self.folder / f"{Path(self.name).stem}.cnn"
        path = ask_where_to_save(self.window, "Save as", start, _FILTER)
        return path is not None and self.save_to(path)

    def save_to(self, path: Path) -> bool:
        with reporting(self.window):
            if path.suffix.lower() == ".onnx":
                raise StudioError("Save writes .cnn files. For ONNX, use the Export menu.")
            in_background(partial(save, network := self.session.network, path))
            self._mark_saved(network, path.name, path)
            return True
        return False

    def may_discard(self) -> bool:
        commit_typing()
        if not self.is_modified:
            return True
        box = message_box(self.window, f"Save the changes to {self.name}?")
        box.setStandardButtons(_Button.Save | _Button.Discard | _Button.Cancel)
        box.setDefaultButton(_Button.Save)
        answer = box.exec()
        return self.save() if answer == _Button.Save else answer == _Button.Discard

    def _start(self, network: Network, name: str, path: Path | None) -> None:
        self.session.start(network)
        self._mark_saved(network, name, path)

    def _mark_saved(self, network: Network | None, name: str, path: Path | None) -> None:
        self._saved, self.name = network, name
        # Save must never write over an imported model.
        self.path = path.absolute() if path and path.suffix.lower() != ".onnx" else None
        if path:
            others = [each for each in recent_files() if each != str(path.absolute())]
            settings().setValue("recent", [str(path.absolute()), *others][:_MOST_RECENT])
        self._show_title()
        self.saved.emit()

    def _show_title(self) -> None:
        mark = "*" if self.is_modified else ""
        self.window.setWindowTitle(f"{self.name}{mark} – CNN Studio")
