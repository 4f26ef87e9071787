"""The commands that start and steer training, and the timer that brings its news to the window."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from cnnstudio.core.errors import explain
from cnnstudio.data.sets import DataSet
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.data.datasets import DataSets
from cnnstudio.gui.status import Status
from cnnstudio.gui.widgets import chosen, message_box, reporting
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.evaluation import accuracy_by_shift
from cnnstudio.learn.settings import Settings
from cnnstudio.project.curves import Curve
from cnnstudio.project.runs import RunLog
from cnnstudio.project.trainer import Trainer

_POLL = 80  # milliseconds
_MOST_CHARTED = 7

Shifts = list[Curve]  # accuracy by shift, of a CNN and an MLP


class Controls(QObject):
    changed = Signal()
    began = Signal()
    data_wanted = Signal()
    compared = Signal()

    def __init__(self, sets: DataSets, status: Status) -> None:
        super().__init__(sets)
        self.sets, self.session, self._status = sets, sets.session, status
        self.trainer = Trainer(self.session.project)
        self.shifts: Shifts = []
        self._timer = QTimer(self, interval=_POLL)
        self._timer.timeout.connect(self._poll)
        self._shifter = Worker(self)
        self._shifter.finished.connect(self._take_shifts)
        self._shifter.failed.connect(self._refuse)
        self.session.network_changed.connect(self._stop_if_edited)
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
        runs, data = self.session.project.runs, self.sets.data
        own = [run for run in runs if data and run.data_name == data.name]
        if not own or self.trainer.is_running:
            own = [run for run in runs if run.data_name == runs[-1].data_name]
        return own[-_MOST_CHARTED:]

    @property
    def next_move(self) -> str:
        """What `start_or_pause` would do."""
        trainer = self.trainer
        return ("Continue" if trainer.is_paused else "Pause") if trainer.is_running else "Train"

    def judged_on(self, run: RunLog) -> DataSet | None:
        """The open set that a run's predictions are for, if it is still that one."""
        found = run.predictions
        data = self.sets.test if found and found.of_test else self.sets.data
        is_same = self.sets.data and self.sets.data.name == run.data_name
        return data if data and is_same and (not found or found.indices.max() < len(data)) else None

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
        count = len(self.session.project.runs) - len(self.trainer.runs)
        question = f"Remove {count:,} run(s), with their curves and scores? The network stays."
        if count and chosen(self.sets.window, question, "Remove"):
            self.trainer.forget()
            self.shifts = []
            self._announce()

    def close(self) -> None:
        self.trainer.close()
        self._timer.stop()

    def _start_if_idle(self) -> None:
        if not self.trainer.is_running:
            self.start_or_pause()

    def _follow_project(self) -> None:
        self.trainer, self.shifts = Trainer(self.session.project), []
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
                return True
        return False

    def _begin(self) -> None:
        self.shifts = []
        self._timer.start()
        self.began.emit()

    def _announce(self) -> None:
        self.session.announce()
        self.changed.emit()

    def _poll(self) -> None:
        trainer = self.trainer
        has_news, ended = trainer.poll(wants_weights=not self.session.is_computing)
        if not trainer.is_running:
            self._timer.stop()
            pair, trainer.pair = trainer.pair, None
            if pair and all(run.has_weights for run in pair) and (data := self.judged_on(pair[1])):
                self._shifter.submit(partial(_shifts, *pair, data))
        if has_news:
            self._announce()
        for run in ended:
            if run.failed:
                message_box(self.sets.window, run.message).open()

    def _stop_if_edited(self) -> None:
        was_running = self.trainer.is_running
        self.trainer.stop_if_edited()
        if was_running != self.trainer.is_running:
            self.changed.emit()

    def _show_next_move(self) -> None:
        self._train.setText(self.next_move)
        self._train.setIconText(self.next_move)

    def _take_shifts(self, shifts: Shifts) -> None:
        self.shifts = shifts
        self.compared.emit()
        self.changed.emit()

    def _refuse(self, error: BaseException) -> None:
        self._status.warn(explain(error))


def _shifts(own: RunLog, rival: RunLog, data: DataSet) -> Shifts:
    indices = rival.predictions.indices if rival.predictions else range(len(data))
    part = "test" if rival.predictions and rival.predictions.of_test else "validation"
    found = {run: accuracy_by_shift(run.network, data, indices) for run in (own, rival)}
    return [Curve(run, shifts, 100 * shares, part) for run, (shifts, shares) in found.items()]
