"""Starts and steers training runs, and brings their weights into the document."""

from __future__ import annotations

from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import explain
from cnnstudio.core.network import Network
from cnnstudio.gui.learning.datasets import DataSets
from cnnstudio.gui.learning.run_log import RunLog
from cnnstudio.gui.widgets import message_box, reporting
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.evaluation import accuracy_by_shift
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.starting import baseline_for

if TYPE_CHECKING:
    from cnnstudio.learn.run import Run

_POLL = 80  # milliseconds
_MOST_LOGS = 7

Shifts = dict[str, tuple[Array, Array]]  # shifts and their accuracies, by a run's name


class Trainer(QObject):
    changed = Signal()
    began = Signal()
    data_wanted = Signal()
    compared = Signal()

    def __init__(self, sets: DataSets) -> None:
        super().__init__(sets)
        self.sets, self.session = sets, sets.session
        self.settings = Settings()
        self.logs: list[RunLog] = []
        self.own: RunLog | None = None  # the open network's newest run
        self.pair: tuple[RunLog, RunLog] | None = None  # a CNN and an MLP that are being compared
        self.shifts: Shifts = {}
        self.is_paused = False
        self._runs: dict[RunLog, Run] = {}
        self._given = self.session.network  # as this last put it into the document
        self._numbers = count(1)
        self._timer = QTimer(self, interval=_POLL)
        self._timer.timeout.connect(self._poll)
        self._shifter = Worker(self)
        self._shifter.finished.connect(self._take_shifts)
        self._shifter.failed.connect(self._refuse)
        self.session.network_changed.connect(self._stop_if_edited)
        self.session.started.connect(self._follow_document)

    @property
    def is_running(self) -> bool:
        return bool(self._runs)

    @property
    def is_current(self) -> bool:
        """Whether the open network is as its last run left it."""
        return self.own is not None and _as_trained(self.session.network) == _as_trained(
            self._given
        )

    @property
    def next_move(self) -> str:
        """What `start_or_pause` would do."""
        return ("Continue" if self.is_paused else "Pause") if self._runs else "Train"

    def start_or_pause(self) -> None:
        if self._runs:
            self._pause(not self.is_paused)
        elif self._is_ready():
            self._start_own()

    def step(self) -> None:
        """One batch."""
        if not self._runs and self._is_ready():
            self.is_paused = True
            self._start_own()
        if self._runs:
            self._pause(True)
        for run in self._runs.values():
            run.step()

    def stop(self) -> None:
        for run in self._runs.values():
            run.stop()

    def compare(self, hidden: int) -> None:
        """Trains an MLP beside the network. Both start from new weights, or the trial is unfair."""
        if self.pair or not self._is_ready():
            return
        own, network = self.own, self.session.network
        with reporting(self.sets.window):
            mlp = baseline_for(network, hidden)
            if not (own and own.settings.reset and self.is_current and own.data is self.sets.data):
                # A copy, so that the open network keeps what it has learned.
                own = self._start("CNN", network, self.settings.with_options(reset=True))
            anew = own.settings.with_options(fine_tune=False)
            self.pair = own, self._start(f"MLP {hidden}", mlp, anew)
            self.changed.emit()

    def forget(self) -> None:
        self.logs = [log for log in self.logs if log in self._runs]
        self.own = self.own if self.own in self._runs else None
        self.shifts = {}
        self.changed.emit()

    def close(self) -> None:
        for run in self._runs.values():
            run.close()
        self._runs.clear()
        self.own = self.pair = None
        self._rest()

    def _follow_document(self) -> None:
        # These two discard weights, and were meant for the last network.
        self.settings = self.settings.with_options(reset=False, fine_tune=False)
        self.close()
        self.forget()

    def _is_ready(self) -> bool:
        self.sets.open_own()
        if self.sets.data is None:
            self.data_wanted.emit()
            self.session.refused.emit("Open a data set to train on.")
            return False
        with reporting(self.sets.window):
            if self.settings.fine_tune or self.sets.offer_to_fit():
                self.session.network.check()
                return True
        return False

    def _start_own(self) -> None:
        self._given = self.session.network
        self.own = self._start(f"Run {next(self._numbers)}", self._given, self.settings)
        self.changed.emit()

    def _start(self, name: str, network: Network, settings: Settings) -> RunLog:
        from cnnstudio.learn.run import Run  # multiprocessing is slow to import

        data, self.shifts = self.sets.data, {}
        assert data is not None
        log = RunLog(name, network, data, self.sets.test, settings)
        self._runs[log] = Run(network, data, settings, log.test, self.is_paused)
        alike = [
            each
            for each in self.logs
            if each in self._runs or (each.data.name == data.name and each.name != name)
        ]
        self.logs = [*alike, log][-_MOST_LOGS:]
        self._timer.start()
        self.began.emit()
        return log

    def _pause(self, paused: bool) -> None:
        self.is_paused = paused
        for run in self._runs.values():
            (run.pause if paused else run.resume)()
        self.changed.emit()

    def _poll(self) -> None:
        for log, run in list(self._runs.items()):
            events = run.poll()
            if log.take(events) and log is self.own:
                self._give(log)
            if log.end:
                self._runs.pop(log).close()
                self._conclude(log)
            elif log is self.own and not (self.is_paused or self.session.is_computing):
                run.ask_weights()
            if events:
                self.changed.emit()

    def _give(self, log: RunLog) -> None:
        earlier, self._given = self._given, log.network
        self.session.take_training(log, earlier, log.network)

    def _stop_if_edited(self) -> None:
        if (
            (log := self.own) is None
            or log not in self._runs
            or self.session.network is self._given
        ):
            return
        if not log.has_learned:  # there is nothing to keep
            self._runs.pop(log).close()
            self.logs.remove(log)
            self.own = self.pair = None
            self._rest()
        elif not self.is_current:
            self._runs[log].stop()

    def _conclude(self, log: RunLog) -> None:
        if log.end and log.end.failed:
            message_box(self.sets.window, log.end.message).open()
        if not log.has_learned and log in self.logs:
            self.logs.remove(log)
        if self.pair and not self._runs:
            if all(each.has_learned for each in self.pair):
                self._shifter.submit(partial(_shifts, *self.pair))
            self.pair = None
        self._rest()

    def _rest(self) -> None:
        if not self._runs:
            self._timer.stop()
            self.is_paused = False
        self.changed.emit()

    def _take_shifts(self, shifts: Shifts) -> None:
        self.shifts = shifts
        self.compared.emit()
        self.changed.emit()

    def _refuse(self, error: BaseException) -> None:
        self.session.refused.emit(explain(error))


def _as_trained(network: Network) -> object:
    """All that a run depends on. A new name does not disturb it."""
    blocks = [(b.id, b.layer, b.inputs, b.frozen, id(b.weights)) for b in network.blocks]
    return network.input.fit == "own" or network.input, blocks


def _shifts(own: RunLog, rival: RunLog) -> Shifts:
    data = rival.judged_on
    indices = rival.predictions.indices if rival.predictions else range(len(data))
    return {log.name: accuracy_by_shift(log.network, data, indices) for log in (own, rival)}
