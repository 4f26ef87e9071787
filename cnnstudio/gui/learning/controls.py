"""The commands that start and steer training, and the timer that brings its news to the window."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from cnnstudio.core.errors import explain
from cnnstudio.data.sets import DataSet
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.data.datasets import DataSets
from cnnstudio.gui.dialogs import chosen, message_box, reporting
from cnnstudio.gui.status import Status
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.engines import check_engine
from cnnstudio.learn.settings import Settings
from cnnstudio.project.comparison import RunRow, rename
from cnnstudio.project.curves import MOST_CHARTED, Curve
from cnnstudio.project.reopening import with_data_sample
from cnnstudio.project.repeats import Repeats
from cnnstudio.project.runs import RunLog
from cnnstudio.project.shifts import shift_curves
from cnnstudio.project.trainer import Trainer
from cnnstudio.project.variations import Variation

_POLL = 80  # milliseconds

Shifts = list[Curve]  # accuracy by shift, of a CNN and an MLP


class Controls(QObject):
    changed = Signal()
    began = Signal()
    data_wanted = Signal()
    compared = Signal()
    repeated = Signal()  # news of the repeats, which are not of the open network

    def __init__(self, sets: DataSets, status: Status) -> None:
        super().__init__(sets)
        self.sets, self.session, self._status = sets, sets.session, status
        self.trainer, self.repeats = Trainer(self.session.project), Repeats(self.session.project)
        self.shifts: Shifts = []
        self._timer = QTimer(self, interval=_POLL)
        self._timer.timeout.connect(self._poll)
        self._shift_worker = Worker(self)
        self._shift_worker.finished.connect(self._take_shifts)
        self._shift_worker.failed.connect(self._refuse)
        self.session.network_changed.connect(self._follow_network)
        self.sets.training_asked.connect(self._start_if_idle)
        self.session.leaving.connect(self.close)
        self.session.started.connect(self._follow_project)

    def add_actions(self, actions: Actions) -> None:
        self._train = actions.add("training", "Train", self.start_or_pause, "F5")
        actions.add("training", "One step", self.step, "F6")
        actions.add("training", "Stop", self.stop, "Shift+F5")
        self.changed.connect(self._show_next_move)

    @property
    def charted(self) -> list[RunLog]:
        """The newest runs on the open data, or else on the data that was trained on last."""
        runs = [r for r in self.session.project.runs if r.base is None or r is self.trainer.own]
        runs, data = runs or self.session.project.runs, self.sets.data
        own = [run for run in runs if data and run.data_name == data.name]
        if not own or self.trainer.is_running:
            own = [run for run in runs if run.data_name == runs[-1].data_name]
        return own[-MOST_CHARTED:]

    @property
    def next_move(self) -> str:
        """What `start_or_pause` would do."""
        trainer = self.trainer
        return ("Continue" if trainer.is_paused else "Pause") if trainer.is_running else "Train"

    def judged_on(self, run: RunLog) -> DataSet | None:
        """The open set that a run's predictions are for, if it is still that one."""
        found = run.predictions
        data = self.sets.test if found and found.of_test else self.sets.data
        is_same = self.session.project.is_on_open_data(run)
        return (
            data if data and is_same and (not found or (found.indices < len(data)).all()) else None
        )

    def set_settings(self, settings: Settings) -> None:
        self.session.project.settings = settings
        self._announce()

    def start_or_pause(self) -> None:
        if self.trainer.is_running:
            self.trainer.pause(not self.trainer.is_paused)
        elif self._is_ready(self.start_or_pause):
            self.trainer.start()
            self._begin()
        self._announce()

    def step(self) -> None:
        if not self.trainer.is_running and self._is_ready(self.step):
            self.trainer.pause(True)
            self.trainer.start()
            self._begin()
        if self.trainer.is_running:
            self.trainer.step()
        self._announce()

    def stop(self) -> None:
        self.trainer.stop()

    def compare(self) -> None:
        if not self.trainer.pair and self._is_ready(self.compare):
            with reporting(self.sets.window):
                self.trainer.compare()
                self._begin()
            self._announce()

    def forget(self) -> None:
        if ended := [run for run in self.session.project.runs if run.message]:
            self._remove(ended, f"{len(ended):,} run{'s' * (len(ended) > 1)}")

    def remove(self, row: RunRow) -> None:
        self._remove(row.runs, row.name)

    def rename(self, row: RunRow, name: str) -> None:
        with self.session.warning_on_error():
            rename(self.session.project.runs, row, name)
        self._announce()

    def go_back(self, run: RunLog) -> None:
        """One undo step."""
        with reporting(self.sets.window):
            self.session.project.edit(f"go back to {run.name}", lambda _: run.network)
        self._announce()
        if run.has_weights:
            self._status.say(f"This is the network as {run.name} left it.")
        else:
            self._status.warn(f"The weights of {run.name} were not saved, so these are untrained.")

    def repeat(self, variation: Variation, values: Sequence[Any]) -> None:
        self.repeats.add(variation, values)
        self._timer.start()
        self._announce()

    def cancel_repeats(self) -> None:
        self.repeats.cancel()
        self._announce()

    def close(self) -> None:
        self.repeats.cancel()
        self.trainer.close()
        self._shift_worker.cancel()
        self._timer.stop()

    def _remove(self, runs: Sequence[RunLog], name: str) -> None:
        question = f"Remove {name}? That cannot be undone. The open network stays."
        if chosen(self.sets.window, question, "Remove"):
            self.repeats.cancel(runs)
            self.trainer.forget(runs)
            self.shifts = [curve for curve in self.shifts if curve.run not in runs]
            self._announce()

    def _start_if_idle(self) -> None:
        if not self.trainer.is_running:
            self.start_or_pause()

    def _follow_project(self) -> None:
        self.trainer, self.shifts = Trainer(self.session.project), []
        self.repeats = Repeats(self.session.project)
        self.changed.emit()

    def _is_ready(self, command: Callable[[], None]) -> bool:
        if self.sets.postpone(command):
            return False
        self.sets.open_own()
        if self.sets.data is None:
            self.data_wanted.emit()
            self.sets.follow_project()
            self._status.warn("Open a data set to train on.")
            return False
        with reporting(self.sets.window):
            if self.session.project.settings.fine_tune or self.sets.offer_to_fit():
                self.session.network.check()
                check_engine(self.session.network, self.session.project.settings)
                self.session.revise(with_data_sample(self.session.state, self.sets.data))
                return True
        return False

    def _begin(self) -> None:
        self.shifts = []
        self._shift_worker.cancel()
        self._timer.start()
        self.began.emit()

    def _announce(self) -> None:
        self.session.announce()
        self.changed.emit()

    def _poll(self) -> None:
        trainer = self.trainer
        has_news, ended = trainer.poll(wants_weights=not self.session.is_computing)
        if self.repeats.poll():
            self.session.announce()
            self.repeated.emit()
        if not (trainer.is_running or self.repeats.queue):
            self._timer.stop()
        if not trainer.is_running:
            pair, trainer.pair = trainer.pair, None
            if pair and all(run.has_weights for run in pair) and (data := self.judged_on(pair[1])):
                self._shift_worker.submit(partial(shift_curves, *pair, data))
        if has_news:
            self._announce()
        for run in ended:
            if run.failed:
                message_box(self.sets.window, run.message).open()

    def _follow_network(self) -> None:
        before = self.trainer.is_running, self.trainer.own
        self.trainer.follow_network()
        if before != (self.trainer.is_running, self.trainer.own):
            self.changed.emit()

    def _show_next_move(self) -> None:
        self._train.setText(self.next_move)
        self._train.setIconText(self.next_move)

    def _take_shifts(self, shifts: Shifts) -> None:
        self.shifts = [curve for curve in shifts if curve.run in self.session.project.runs]
        self.compared.emit()
        self.changed.emit()

    def _refuse(self, error: BaseException) -> None:
        self._status.warn(explain(error))
