"""Teach it on the spot: name classes, hold a button to record each, and train."""

import itertools
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QFileDialog, QGridLayout, QLineEdit, QPushButton, QWidget

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.data.live.takes import Take, advice_on, takes_in
from cnnstudio.data.names import name_key
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets import DataSet, misfit
from cnnstudio.gui.dialogs import chosen, reporting
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.live.live import Live
from cnnstudio.gui.widgets import DANGER, FAINT, Line, button, column, describe, label, row
from cnnstudio.gui.worker import in_background
from cnnstudio.project.runs import RunLog
from cnnstudio.project.teaching import open_takes, settings_for

_ACROSS, _MOST_CLASSES = 4, 12
_HOLD = "Hold to record"


class ClassCard(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.count = QLineEdit(name, placeholderText="Name of a class"), Line(FAINT)
        self.record = QPushButton(_HOLD, autoDefault=False)
        self.name.setAccessibleName("Name of a class")
        describe(self.record, _HOLD, "Each press is one take. The space bar holds it too.")
        self.setLayout(column(row(self.name, self.record), self.count))

    def show_takes(self, takes: Counter[int]) -> None:
        counts = (len(takes), "take"), (takes.total(), "sample")
        words = " · ".join(f"{count:,} {what}{'s' * (count != 1)}" for count, what in counts)
        self.count.say(words if takes else "Nothing recorded yet")
        self.name.setReadOnly(bool(takes))  # it is a folder's name by now


class Teaching(QWidget):
    def __init__(self, live: Live, controls: Controls) -> None:
        super().__init__()
        self.kind, self._live, self._controls = live.kind, live, controls
        self.cards: list[ClassCard] = []
        self._run: RunLog | None = None
        self._recording: tuple[ClassCard, Take] | None = None
        self._grid, self.advice = QGridLayout(), label(wrap=True)
        self._grid.setHorizontalSpacing(18)
        self.more = button("Add a class", self._add_class)
        self.place = button("Folder…", self._choose_folder)
        self.train = button("Train", self._train, "Train on all takes, while the input stays live")
        foot = row(self.advice, self.more, self.place, self.train)
        foot.setStretchFactor(self.advice, 1)
        self.setLayout(column(self._grid, foot))
        self._use(self._first_folder())
        live.arrived.connect(self._add_piece)
        controls.changed.connect(self._show_run)

    def hideEvent(self, event: QHideEvent) -> None:
        self._end_take()

    def _first_folder(self) -> Path:
        """The project's own takes, or else a new folder, which the first take makes."""
        choice = self._live.session.project.choice
        if choice and isinstance(choice.place, Path) and takes_in(choice.place):
            return choice.place
        documents = QStandardPaths.StandardLocation.DocumentsLocation
        root = Path(QStandardPaths.writableLocation(documents), "CNN Studio")
        folders = (root / f"{self.kind.name} {number}" for number in itertools.count(1))
        return next(folder for folder in folders if not folder.exists())

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Keep the takes in"):
            self._use(Path(folder))

    def _use(self, folder: Path) -> None:
        self.folder, names = folder, list(takes_in(folder))
        names += [card.name.text() for card in self.cards if not (names or card.name.isReadOnly())]
        describe(self.place, "Folder", f"The takes are kept in {folder}")
        while self.cards:
            self._grid.removeWidget(card := self.cards.pop())
            card.deleteLater()
        for name in names + [""] * (2 - len(names)):
            self._add_card(name)
        self._show_takes()

    def _add_class(self) -> None:
        self._add_card("").name.setFocus()
        self._show_takes()

    def _add_card(self, name: str) -> ClassCard:
        self._grid.addWidget(card := ClassCard(name), *divmod(len(self.cards), _ACROSS))
        self.cards.append(card)
        card.record.pressed.connect(partial(self._begin_take, card))
        card.record.released.connect(self._end_take)
        return card

    def _show_takes(self) -> None:
        takes = takes_in(self.folder)
        by_key = {name_key(name): own for name, own in takes.items()}
        for card in self.cards:
            card.show_takes(by_key.get(name_key(card.name.text()), Counter()))
        self.more.setEnabled(len(self.cards) < _MOST_CLASSES)
        self.train.setEnabled(len(takes) > 1)
        self._say(advice_on(takes) or f"Ready to train. The takes are in {self.folder}.")

    def _say(self, text: str, is_problem: bool = False) -> None:
        self.advice.setText(text)
        self.advice.setForegroundRole(DANGER if is_problem else FAINT)

    def _begin_take(self, card: ClassCard) -> None:
        try:
            spec = self._live.session.network.input
            self._recording = card, Take(self.folder, card.name.text(), spec)
        except (StudioError, OSError) as error:
            self._say(explain(error), is_problem=True)

    def _add_piece(self, piece: Sample) -> None:
        if self._recording is None:
            return
        card, take = self._recording
        try:
            take.add(piece, time.monotonic())
        except (StudioError, OSError) as error:
            self._end_take()
            self._say(explain(error), is_problem=True)
        else:
            card.count.say(f"● Recording: {take.count:,}")
            card.count.setForegroundRole(DANGER)

    def _end_take(self) -> None:
        if self._recording is None:
            return
        (card, take), self._recording = self._recording, None
        card.count.setForegroundRole(FAINT)
        self._show_takes()
        if not take.count:
            self._say(f"Hold the button for longer: one sample needs {take.needed}.", True)

    def _train(self) -> None:
        controls, session = self._controls, self._live.session
        if controls.trainer.is_running:
            self._say("It is training already. Wait for that, or stop it.", is_problem=True)
            return
        with reporting(self):
            project = session.project
            data = project.use_data(in_background(partial(open_takes, self.folder))).data
            session.announce()
            own, wanted = project.settings, settings_for(project, data)
            if wanted.fine_tune or self._make_fit(data):
                controls.set_settings(wanted)
                controls.start_or_pause()
                self._run = controls.trainer.own if controls.trainer.is_running else None
                controls.set_settings(own)

    def _show_run(self) -> None:
        if run := self._run:
            status = run.status(self._controls.trainer.is_paused)
            advice = advice_on(takes_in(self.folder)) if run.message else ""
            self._say(f"{run.name}: {status}{'. ' * bool(advice)}{advice}")
            self._run = None if run.message else run

    def _make_fit(self, data: DataSet) -> bool:
        sets = self._controls.sets
        if not misfit(sets.session.network, data):
            return True
        remedies: dict[str, Callable[[], bool]] = {"Use a starting network": sets.start_network}
        if sets.can_fit:
            remedies["Fit this network"] = sets.fit_network
        answer = chosen(self, "This network was made for other data.", *remedies)
        return bool(answer) and remedies[answer]()
