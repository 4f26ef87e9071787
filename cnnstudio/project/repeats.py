"""Repeats of a run, trained one after another in the background. The open network is left alone."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from cnnstudio.core.block import unused_name
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.data.sets import misfit
from cnnstudio.learn.events import Finished
from cnnstudio.learn.settings import Settings
from cnnstudio.project.changes import option_words
from cnnstudio.project.data import OpenData
from cnnstudio.project.project import Project
from cnnstudio.project.runs import RunLog
from cnnstudio.project.variations import Variation

if TYPE_CHECKING:
    from cnnstudio.learn.run import Run


class Repeats:
    """Never waits for a run. Whoever drives it calls `poll` until `queue` is empty."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.queue: dict[RunLog, OpenData] = {}  # the first is under way
        self._run: Run | None = None

    def check(self, run: RunLog) -> OpenData:
        """Raises StudioError unless it can be repeated on the open data."""
        opened = self.project.opened
        if opened is None or not self.project.is_on_open_data(run):
            how = f", read with {', '.join(run.reading)}" if run.reading else ""
            raise StudioError(f"{run.name} trained on {run.data_name}{how}. Open that data first.")
        if not run.has_weights and any(block.frozen for block in run.network.blocks):
            raise StudioError(f"The weights of the frozen blocks of {run.name} were not saved.")
        return opened

    def add(self, variation: Variation, values: Sequence[Any]) -> list[RunLog]:
        """Nothing is queued unless every value gives a network that fits the data."""
        base, project = variation.run, self.project
        opened = self.check(base)
        plans = [_checked(variation, value, opened) for value in values]
        taken = {run.seeds_name for run in project.runs}
        seeds_name = unused_name(f"{base.name} over seeds", taken)
        logs: list[RunLog] = []
        for value, (network, settings) in zip(values, plans, strict=True):
            name = f"{base.name}, seed {value}" if variation.is_seed else ""
            logs.append(log := project.new_run(network, settings, name))
            log.base = base.number
            if variation.is_seed:
                log.number, log.seeds_name = logs[0].number, seeds_name
            self.queue[log] = opened
        return logs

    def poll(self) -> bool:
        """Whether there is any news."""
        from cnnstudio.learn.run import Run  # subprocess is slow to import

        if (log := next(iter(self.queue), None)) is None:
            return False
        opened = self.queue[log]
        try:
            self._run = self._run or Run(log.network, opened.data, log.settings, opened.test)
            events = self._run.poll()
        except OSError as error:  # or each later poll would raise it again
            events = [Finished({}, f"It could not be started. {explain(error)}", failed=True)]
        log.take(events)
        if log.message:
            self._leave(log)
        return bool(events)

    def cancel(self, runs: Collection[RunLog] | None = None) -> None:
        """These or all, as far as they have not ended. A half-trained repeat would mislead."""
        for log in [log for log in self.queue if runs is None or log in runs]:
            self._leave(log)
            self.project.runs.remove(log)

    def _leave(self, log: RunLog) -> None:
        if self._run and log is next(iter(self.queue)):
            self._run.close()
            self._run = None
        del self.queue[log]


def _checked(variation: Variation, value: Any, opened: OpenData) -> tuple[Network, Settings]:
    try:
        network, settings = variation.applied(value)
        network.check()
        if cause := misfit(network, opened.data):
            raise StudioError(cause)
    except StudioError as error:
        raise StudioError(f"With {option_words(variation.name, value)}: {error}") from None
    return network, settings
