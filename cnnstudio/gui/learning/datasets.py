"""Choosing the project's data, and suiting the network to it. Files are read off this thread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog, QWidget

from cnnstudio.core.errors import explain
from cnnstudio.core.head import head_of
from cnnstudio.core.network import Network
from cnnstudio.core.template import Template
from cnnstudio.data.sets import (
    BUNDLED,
    ChooseLabel,
    DataSet,
    fitted,
    misfit,
    scaled,
    shaped_for,
    split,
)
from cnnstudio.data.sets.fitting import Changed
from cnnstudio.data.sets.reading import Reading
from cnnstudio.gui.session import Session
from cnnstudio.gui.status import Status
from cnnstudio.gui.widgets import ask, chosen, message_box, reporting, tip
from cnnstudio.gui.worker import Worker, in_background
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.starting import starting_network
from cnnstudio.project.data import (
    DataChoice,
    DataMoved,
    OpenData,
    Place,
    open_data,
    relocated,
    reopen_data,
)
from cnnstudio.project.project import Project
from cnnstudio.project.state import Origin, Source

_Read = tuple[Project, OpenData]


class DataSets(QObject):
    opened = Signal()

    def __init__(self, session: Session, window: QWidget, status: Status) -> None:
        super().__init__(window)
        self.session, self.window, self._status = session, window, status
        self._asked: DataChoice | None = None
        self._chosen: OpenData | None = None  # by the user, so it stays when another network opens
        self._reader, self._reopener = (Worker(self, 0.05, shows_wait=True) for _ in range(2))
        self._reader.finished.connect(self._take_chosen)
        self._reopener.finished.connect(self._take_saved)
        for reader in (self._reader, self._reopener):
            reader.failed.connect(self._report)
        session.started.connect(self.follow_project)

    @property
    def data(self) -> DataSet | None:
        opened = self.session.project.opened
        return opened.data if opened else None

    @property
    def test(self) -> DataSet | None:
        opened = self.session.project.opened
        return opened.test if opened else None

    def follow_project(self) -> None:
        """Opens the data that the project remembers."""
        project = self.session.project
        if choice := project.choice:
            self._chosen = None
            self._reopener.submit(lambda: (project, reopen_data(choice)))
        elif self._chosen:
            self._take_saved((project, self._chosen))

    def open_own(self) -> None:
        """The bundled set that the network was made for, unless the project has data."""
        project, name = self.session.project, self.session.network.samples
        if project.choice is None and name in BUNDLED and not self._reader.is_busy:
            self._take_saved((project, open_data(DataChoice(name))))

    def open(self, place: Place, label: str | None = None) -> None:
        self._read(DataChoice(place, Reading(label=label)), finds_test=True)

    def open_test(self, path: Path | None) -> None:
        self.open_own()
        if choice := self.session.project.choice:
            self._read(replace(choice, test=path))
        else:
            self._status.warn("Open the data to train on first.")

    def choose(self, take: Callable[[Path], None], is_folder: bool) -> None:
        if is_folder:
            path = QFileDialog.getExistingDirectory(self.window, "Open a folder of samples")
        else:
            path, _ = QFileDialog.getOpenFileName(self.window, "Open a data set")
        if path:
            take(Path(path))

    def choose_label(self, why: str = "") -> None:
        if not (self._asked and isinstance(self._asked.place, Path)):
            self._status.warn("Open a table first.")
            return
        question = tip(f"{why}The label column's name, or its number from 1:")
        label, is_given = QInputDialog.getText(self.window, "Label column", question)
        if is_given:
            self.open(self._asked.place, label.strip() or None)

    @property
    def can_fit(self) -> bool:
        return head_of(self.session.network) is not None

    def fit_network(self) -> bool:
        return self._replace_network("fit to the data", fitted)

    def start_network(self, template: Template | None = None) -> bool:
        return self._replace_network(
            "starting network", lambda _, data: (starting_network(data, template), [])
        )

    def offer_to_fit(self) -> bool:
        """Whether the network fits the data, once the user has answered."""
        if self.data is None or not (why := misfit(self.session.network, self.data)):
            return self.data is not None
        remedies: dict[str, Callable[[], bool]] = {}
        if (own := self.session.network.samples) in BUNDLED and own != self.data.name:
            remedies[f"Train on the {own}"] = self._return_to_own
        if self.can_fit:
            remedies["Fit this network"] = self.fit_network
        remedies["Use a starting network"] = self.start_network
        return bool(answer := chosen(self.window, why, *remedies)) and remedies[answer]()

    def _return_to_own(self) -> bool:
        self._chosen = None
        self.session.project.use_data(open_data(DataChoice(self.session.network.samples)))
        self.session.announce()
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
            source = Source(shaped_for(network, data).samples, Origin(kind="data"))
            is_done = self.session.edit(label, lambda _: network, source)
            self._status.say(" ".join(notes))
            return is_done
        return False

    def _read(self, choice: DataChoice, finds_test: bool = False) -> None:
        self._asked, project = choice, self.session.project
        self._reader.submit(lambda: (project, open_data(choice, finds_test)))

    def _take_chosen(self, read: _Read) -> None:
        project, opened = read
        if project is self.session.project:
            self._chosen = project.use_data(opened)
            self.session.announce()
            if opened.problem:
                self._status.warn(opened.problem)
            self.opened.emit()

    def _take_saved(self, read: _Read) -> None:
        project, opened = read
        if project is self.session.project and project.opened is None:
            project.take_as_given(partial(project.use_data, opened))
            self.session.announce()

    def _report(self, error: BaseException) -> None:
        if isinstance(error, ChooseLabel):
            self.choose_label(f"{error}\n")
        elif isinstance(error, DataMoved):
            found = partial(self._relocate, error.place)
            places = {
                "Find the file…": partial(self.choose, found, False),
                "Find the folder…": partial(self.choose, found, True),
            }
            del places["Find the folder…" if error.place.suffix else "Find the file…"]
            ask(self.window, f"{error} Where is it now?", places, "Later").open()
        else:
            message_box(self.window, explain(error)).open()

    def _relocate(self, old: Path, new: Path) -> None:
        if choice := self.session.project.choice:
            self.session.project.choice = relocated(choice, old, new)
            self.session.announce()
            self.follow_project()
