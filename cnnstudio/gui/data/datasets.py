"""Choosing the project's data, and suiting the network to it. Files are read off this thread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog

from cnnstudio.core.errors import explain
from cnnstudio.core.network import Network
from cnnstudio.core.template import Template
from cnnstudio.data.reading import SELF, Reading, Unclear
from cnnstudio.data.sets import BUNDLED, DataSet, Hints, misfit, shaped_for
from cnnstudio.data.sets.dataset import Target
from cnnstudio.data.sets.fitting import can_fit
from cnnstudio.data.sets.settling import Changed
from cnnstudio.gui.dialogs import ask, chosen, message_box, reporting
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.status import Status
from cnnstudio.gui.worker import Worker, in_background
from cnnstudio.learn.starting import refitted
from cnnstudio.project.data import DataChoice, DataMoved, OpenData, Place, relocated
from cnnstudio.project.opening_data import reopen_data, with_test
from cnnstudio.project.starting import start_within
from cnnstudio.project.state import Origin, Source


class DataSets(QObject):
    opened = Signal()
    training_asked = Signal()

    def __init__(self, incoming: Incoming, status: Status) -> None:
        super().__init__(incoming.window)
        self.session, self.window = incoming.session, incoming.window
        self._incoming, self._status = incoming, status
        self._chosen: OpenData | None = None  # by the user, so it stays when another network opens
        self._waiting: Callable[[], None] | None = None
        self._reader, self._reopener = (Worker(self, 0.05, shows_wait=True) for _ in range(2))
        self._reader.finished.connect(self._take_chosen)
        self._reopener.finished.connect(self._take_saved)
        for reader in (self._reader, self._reopener):
            reader.failed.connect(self._report)
            status.follow(reader, self.cancel)
        self.session.started.connect(self.follow_project)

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
        self.cancel()
        if choice := self.session.project.choice:
            self._chosen = None
            self._reopener.submit(partial(reopen_data, choice))
        elif self._chosen:
            self._take_saved(self._chosen)

    def open_own(self) -> None:
        """The bundled set that the network was made for, unless the project has data."""
        project, name = self.session.project, self.session.network.samples
        if project.choice is None and name in BUNDLED and not self._reader.is_busy:
            self._take_saved(reopen_data(DataChoice(name)))

    def open(self, place: Place) -> None:
        """The user's own data is first shown as it would be read."""
        if isinstance(place, Path):
            self._show_reading(DataChoice(place), self.session.project.hints())
        else:
            self._reader.submit(partial(reopen_data, DataChoice(place)))

    def change_reading(self) -> None:
        self.open_own()
        if choice := self.session.project.choice:
            self._show_reading(choice, Hints(choice.reading.with_options(columns=None, shape=None)))
        else:
            self._status.warn("Open a data set first.")

    def open_test(self, path: Path | None) -> None:
        self.open_own()
        if self.postpone(partial(self.open_test, path)):
            return
        if opened := self.session.project.opened:
            self._reader.submit(partial(with_test, replace(opened.choice, test=path), opened.data))
        else:
            self._status.warn("Open the data to train on first.")

    def postpone(self, command: Callable[[], None]) -> bool:
        """Whether data is being read. The command then follows, unless that fails."""
        if is_reading := self._reader.is_busy or self._reopener.is_busy:
            self._waiting = command
            self._status.say("Waiting for the data to be read…")
        return is_reading

    def cancel(self) -> None:
        self._waiting = None
        self._reader.cancel()
        self._reopener.cancel()

    def choose(self, take: Callable[[Path], None], is_folder: bool) -> None:
        if is_folder:
            path = QFileDialog.getExistingDirectory(self.window, "Open a folder of samples")
        else:
            path, _ = QFileDialog.getOpenFileName(self.window, "Open a data set")
        if path:
            take(Path(path))

    @property
    def can_fit(self) -> bool:
        return self.data is not None and can_fit(self.session.network, self.data)

    @property
    def can_reconstruct(self) -> bool:
        """Whether the network would fit the data if each sample were its own target."""
        data, network = self.data, self.session.network
        if data is None or data.target or network.output_shape is None:
            return False
        return not misfit(network, data.with_target(Target()))

    def reconstruct(self) -> bool:
        """Makes each sample its own target."""
        if choice := self.session.project.choice:
            with reporting(self.window):
                choice = choice.changed(Reading(target=SELF))
                self._take_chosen(in_background(partial(reopen_data, choice)))
                return True
        return False

    def fit_network(self) -> bool:
        return self._replace_network("fit to the data", refitted)

    def start_network(self, template: Template | None = None) -> bool:
        budget = self.session.project.preferences
        return self._replace_network(
            "starting network",
            lambda _, data: start_within(data, template, budget.flash, budget.ram),
        )

    def offer_to_fit(self) -> bool:
        """Whether the network fits the data, once the user has answered."""
        if self.data is None or not (why := misfit(self.session.network, self.data)):
            return self.data is not None
        remedies: dict[str, Callable[[], bool]] = {}
        if (own := self.session.network.samples) in BUNDLED and own != self.data.name:
            remedies[f"Train on the {own}"] = self._return_to_own
        if self.can_reconstruct:
            remedies["Reconstruct the input"] = self.reconstruct
        if self.can_fit:
            remedies["Fit this network"] = self.fit_network
        remedies["Use a starting network"] = self.start_network
        return bool(answer := chosen(self.window, why, *remedies)) and remedies[answer]()

    def _return_to_own(self) -> bool:
        self._chosen = None
        self.session.project.use_data(reopen_data(DataChoice(self.session.network.samples)))
        self.session.announce()
        return self.offer_to_fit()

    def _replace_network(self, label: str, make: Callable[[Network, DataSet], Changed]) -> bool:
        if (data := self.data) is None:
            return False
        with reporting(self.window):
            network, notes = in_background(partial(make, self.session.network, data))
            source = Source(shaped_for(network, data).samples, Origin(kind="data"))
            is_done = self.session.edit(label, lambda _: network, source)
            self._status.say(" ".join(notes))
            return is_done
        return False

    def _show_reading(self, choice: DataChoice, hints: Hints) -> None:
        from cnnstudio.gui.data.reading_dialog import ReadingDialog  # not needed to start

        dialog = ReadingDialog(choice, hints, self._incoming, self.window)
        dialog.chosen.connect(self._take_shown)
        dialog.open()

    def _take_shown(self, opened: OpenData, wants_training: bool) -> None:
        self.cancel()
        self._take_chosen(opened)
        if wants_training:
            self.training_asked.emit()

    def _take_chosen(self, opened: OpenData) -> None:
        self._chosen = self.session.project.use_data(opened)
        self._status.calm()
        self.session.announce()
        self._show_noise(opened.data)
        self.opened.emit()
        self._go_on()

    def _show_noise(self, data: DataSet) -> None:
        """A denoiser's input is shown as noisy as it is trained on."""
        change = self.session.state.perturbation
        if data.target and data.target.noise not in (0, change.noise):
            self.session.change("noise", perturbation=change.with_options(noise=data.target.noise))

    def _take_saved(self, opened: OpenData) -> None:
        if (project := self.session.project).opened is None:
            project.take_as_given(partial(project.use_data, opened))
            self.session.announce()
        self._go_on()

    def _go_on(self) -> None:
        command, self._waiting = self._waiting, None
        if command:
            self._status.say("")
            command()

    def _report(self, error: BaseException) -> None:
        self._waiting = None
        if isinstance(error, Unclear) and self.data is None:  # the saved data has changed
            self.change_reading()
        elif isinstance(error, DataMoved):
            found = partial(self._relocate, error.place)
            is_folder = not error.place.suffix
            answer = f"Find the {'folder' if is_folder else 'file'}…"
            choices = {answer: partial(self.choose, found, is_folder)}
            ask(self.window, f"{error} Where is it now?", choices, "Later").open()
        else:
            message_box(self.window, explain(error)).open()

    def _relocate(self, old: Path, new: Path) -> None:
        if choice := self.session.project.choice:
            self.session.project.choice = relocated(choice, old, new)
            self.session.announce()
            self.follow_project()
