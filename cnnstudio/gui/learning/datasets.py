"""The data set and the test set that are open. They are read off the window's thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMessageBox, QWidget

from cnnstudio.core.errors import explain
from cnnstudio.core.head import head_of
from cnnstudio.core.network import Network
from cnnstudio.data.sets import (
    BUNDLED,
    ChooseLabel,
    DataSet,
    fitted,
    found_test,
    misfit,
    read_dataset,
    scaled,
    shaped_for,
    sibling_test,
    split,
)
from cnnstudio.data.sets.fitting import Changed
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import message_box, reporting, tip
from cnnstudio.gui.worker import Worker, in_background
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.starting import starting_network

_Origin = str | Path  # a bundled set's name, or a file or folder
_Read = tuple[_Origin, DataSet, DataSet | None, str]  # the last is why the test set is missing


class DataSets(QObject):
    changed = Signal()
    opened = Signal()
    told = Signal(object)  # what fitting changed, in words

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self.session, self.window = session, window
        self.data: DataSet | None = None
        self.test: DataSet | None = None
        self._origin: _Origin | None = None
        self._label: str | None = None
        self._is_chosen = False  # by the user, so that it stays when another network opens
        self._reader, self._test_reader = (Worker(self, 0.05, shows_wait=True) for _ in range(2))
        self._reader.finished.connect(self._take_chosen)
        self._test_reader.finished.connect(self._take_test)
        for reader in (self._reader, self._test_reader):
            reader.failed.connect(self._report)
        session.started.connect(self._follow_document)

    def open_own(self) -> None:
        """The bundled set that the network was made for, unless a set is open."""
        name = self.session.network.samples
        if self.data is None and name in BUNDLED and not self._reader.is_busy:
            self._take(_read(name, None))

    def open(self, origin: _Origin, label: str | None = None) -> None:
        self._origin, self._label = origin, label
        self._reader.submit(partial(_read, origin, label))

    def open_test(self, path: Path) -> None:
        self._test_reader.submit(partial(read_dataset, path, self._label))

    def close_test(self) -> None:
        self._take_test(None)

    def choose(self, take: Callable[[Path], None], is_folder: bool) -> None:
        if is_folder:
            chosen = QFileDialog.getExistingDirectory(self.window, "Open a folder of samples")
        else:
            chosen, _ = QFileDialog.getOpenFileName(self.window, "Open a data set")
        if chosen:
            take(Path(chosen))

    def choose_label(self, why: str = "") -> None:
        if not isinstance(self._origin, Path):
            self.session.refused.emit("Open a table first.")
            return
        question = tip(f"{why}The label column's name, or its number from 1:")
        label, is_given = QInputDialog.getText(self.window, "Label column", question)
        if is_given:
            self.open(self._origin, label.strip() or None)

    @property
    def can_fit(self) -> bool:
        return head_of(self.session.network) is not None

    def fit_network(self) -> bool:
        return self._replace_network("fit to the data", fitted)

    def start_network(self) -> bool:
        return self._replace_network(
            "starting network", lambda _, data: (starting_network(data), [])
        )

    def offer_to_fit(self) -> bool:
        """Whether the network fits the data, once the user has answered."""
        if self.data is None or not (why := misfit(self.session.network, self.data)):
            return self.data is not None
        box, accept = message_box(self.window, why), QMessageBox.ButtonRole.AcceptRole
        box.setIcon(QMessageBox.Icon.Question)
        remedies: dict[str, Callable[[], bool]] = {
            "Fit this network": self.fit_network,
            "Use a starting network": self.start_network,
        }
        if (own := self.session.network.samples) in BUNDLED and own != self.data.name:
            remedies = {f"Train on the {own}": self._return_to_own} | remedies
        if not self.can_fit:
            del remedies["Fit this network"]
        chosen: list[Callable[[], bool]] = []
        for text, remedy in remedies.items():
            box.addButton(text, accept).pressed.connect(partial(chosen.append, remedy))
        box.addButton(QMessageBox.StandardButton.Cancel)
        return box.exec() != QMessageBox.StandardButton.Cancel and bool(chosen) and chosen[-1]()

    def _return_to_own(self) -> bool:
        self._is_chosen = False
        self._take(_read(self.session.network.samples, None))
        return self.offer_to_fit()

    def _replace_network(self, label: str, make: Callable[[Network, DataSet], Changed]) -> bool:
        if (data := self.data) is None:
            return False
        with reporting(self.window):
            before = self.session.network
            network, notes = in_background(partial(make, before, data))
            if network.input.shape != before.input.shape:  # its old scaling was for other data
                usual = Settings()
                training, _ = split(data.labels, usual.validation, usual.seed)
                network, more = scaled(network, data, training)
                notes += more
            is_done = self.session.edit(label, lambda _: network, shaped_for(network, data).samples)
            self.told.emit(" ".join(notes))
            return is_done
        return False

    def _follow_document(self) -> None:
        if not self._is_chosen:
            self.data = self.test = None
            self.changed.emit()

    def _take_chosen(self, read: _Read) -> None:
        self._is_chosen = True
        self._take(read)
        self.opened.emit()

    def _take(self, read: _Read) -> None:
        self._origin, self.data, self.test, problem = read
        self.changed.emit()
        if problem:
            self.session.refused.emit(problem)

    def _take_test(self, test: DataSet | None) -> None:
        self.test = test
        self.changed.emit()

    def _report(self, error: BaseException) -> None:
        if isinstance(error, ChooseLabel):
            self.choose_label(f"{error}\n")
        else:
            message_box(self.window, explain(error)).open()


def _read(origin: _Origin, label: str | None) -> _Read:
    data = read_dataset(origin, label)
    beside = sibling_test(origin) if isinstance(origin, Path) else None
    return origin, data, *found_test(data, beside, label)
