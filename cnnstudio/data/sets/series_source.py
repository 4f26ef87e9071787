"""Data sets in the .ts files of the UCR and UEA archives."""

from pathlib import Path

import numpy as np

from cnnstudio.core.errors import StudioError
from cnnstudio.data.folders import check_count
from cnnstudio.data.reading import Reading
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import labels_as, tidied
from cnnstudio.data.sets.shapes import signal_set
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.ts import read_series


class SeriesSource:
    def __init__(self, path: Path, given: Reading) -> None:
        self.name, self._series = path.name, read_series(path, path.name, given)
        check_count(len(self._series.signals), self.name)
        if self._series.labels is None:
            raise StudioError(f"{self.name} has no labels.")

    def propose(self, given: Reading, hints: Hints) -> Proposal:
        proposal = Proposal(given, ("encoding", "task"))
        stated = "classes" if isinstance(self._series.labels, list) else "numbers"
        proposal.settle(encoding=self._series.encoding, task=given.task or stated)
        return proposal

    def apply(self, reading: Reading) -> DataSet:
        labels = labels_as(
            tidied(np.asarray(self._series.labels), self.name), reading.task, self.name
        )
        return signal_set(self._series.signals, labels, self.name)
