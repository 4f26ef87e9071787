"""Runs in other processes: starting and steering them, and taking in their weights."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.learn.events import Finished
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.starting import baseline_for
from cnnstudio.project.data import OpenData
from cnnstudio.project.project import Project
from cnnstudio.project.runs import RunLog

if TYPE_CHECKING:
    from cnnstudio.learn.run import Run


class Trainer:
    """Never waits for a run. Whoever drives it calls `poll` until `is_running` is false."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.pair: tuple[RunLog, RunLog] | None = None  # a CNN and an MLP that are being compared
        self.is_paused = False
        self.runs: dict[RunLog, Run] = {}
        self._given = project.network  # as this last put it into the project
        self._own_data: OpenData | None = None
        # The open network's newest run, which may be from before the file was saved.
        self.own = self._source_run()

    @property
    def is_running(self) -> bool:
        return bool(self.runs)

    @property
    def is_current(self) -> bool:
        """Whether the open network is as its last run left it."""
        network = self.project.network
        return self.own is not None and _as_trained(network) == _as_trained(self._given)

    def start(self) -> None:
        self._given, self._own_data = self.project.network, self.project.opened
        self.own = self._start(self._given, self.project.settings)

    def compare(self) -> None:
        """Trains an MLP beside the network. Both start from new weights, or the trial is unfair."""
        project, own = self.project, self.own
        hidden = project.preferences.mlp_hidden
        mlp = baseline_for(project.network, hidden)
        is_fair = (
            own and own.settings.reset and self.is_current and self._own_data is project.opened
        )
        if not (own and is_fair):
            # A copy, so that the open network keeps what it has learned.
            own = self._start(project.network, project.settings.with_options(reset=True), "CNN")
        anew = own.settings.with_options(fine_tune=False)
        self.pair = own, self._start(mlp, anew, f"MLP ({hidden})")

    def pause(self, paused: bool) -> None:
        self.is_paused = paused
        for run in self.runs.values():
            (run.pause if paused else run.resume)()

    def step(self) -> None:
        """One batch."""
        self.pause(True)
        for run in self.runs.values():
            run.step()

    def stop(self) -> None:
        for run in self.runs.values():
            run.stop()

    def forget(self, runs: Collection[RunLog]) -> None:
        """Removes those of these runs that have ended."""
        kept = [log for log in self.project.runs if not (log.message and log in runs)]
        self.project.runs = kept
        self.own = self.own if self.own in kept else None
        self.pair = self.pair if {*(self.pair or ())} <= {*kept} else None

    def close(self) -> None:
        for log in list(self.runs):
            log.take([Finished({}, "It was ended with its window.")])
            self._end(log)
        self.pair = None

    def poll(self, wants_weights: bool = True) -> tuple[bool, list[RunLog]]:
        """Whether there is any news, and the runs that have just ended."""
        has_news, ended = False, []
        for log, run in list(self.runs.items()):
            events = run.poll()
            has_news |= bool(events)
            if log.take(events) and log is self.own:
                earlier, self._given = self._given, log.network
                self.project.take_training(log, earlier)
            if log.message:
                self._end(log)
                ended.append(log)
            elif log is self.own and wants_weights and not self.is_paused:
                run.ask_weights()
        return has_news, ended

    def follow_network(self) -> None:
        """An edit ends the network's run. Undo, or going back, may lead to an earlier run's."""
        self._stop_if_edited()
        if not (self.is_running or self.is_current) and (run := self._source_run()):
            self.own, self._given, self._own_data = run, self.project.network, None

    def _source_run(self) -> RunLog | None:
        """The newest run that left the network as it is."""
        left = (run for run in reversed(self.project.runs) if run.has_weights and run.message)
        return next((run for run in left if _is_same(run.network, self.project.network)), None)

    def _stop_if_edited(self) -> None:
        log = self.own
        if log is None or log not in self.runs or self.project.network is self._given:
            return
        if not log.has_weights:  # there is nothing to keep
            self._end(log)
            self.own = self.pair = None
        elif not self.is_current:
            self.runs[log].stop()

    def _start(self, network: Network, settings: Settings, name: str = "") -> RunLog:
        from cnnstudio.learn.run import Run  # subprocess is slow to import

        if (opened := self.project.opened) is None:
            raise StudioError("Open a data set to train on.")
        run = Run(network, opened.data, settings, opened.test, self.is_paused)
        log = self.project.new_run(network, settings, name)
        self.runs[log] = run
        return log

    def _end(self, log: RunLog) -> None:
        self.runs.pop(log).close()
        if not log.has_weights:
            self.project.runs.remove(log)
        self.is_paused &= bool(self.runs)


def _as_trained(network: Network) -> object:
    """All that a run depends on. A new name does not disturb it."""
    blocks = [(b.id, b.layer, b.inputs, b.frozen, id(b.weights)) for b in network.blocks]
    return network.input.fit == "own" or network.input, blocks


def _is_same(one: Network, other: Network) -> bool:
    return one.structure == other.structure and all(
        a.weights == b.weights for a, b in zip(one.blocks, other.blocks, strict=True)
    )
