"""Tables and arrays of which each is one sample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.arrays import check_finite, read_array
from cnnstudio.data.columns import LABEL_HEADINGS
from cnnstudio.data.grid import is_table, read_grid
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import Labels, listed
from cnnstudio.data.sets.layout import array_set, commonest, signal_set
from cnnstudio.data.sets.tables import is_numeric, without_units
from cnnstudio.data.signals import signal_window, step_of
from cnnstudio.data.table import table_of
from cnnstudio.data.time_columns import is_time_or_index, rate_of


@dataclass(frozen=True)
class Recording:
    values: Array  # as the file lays them out; a signal has two axes
    headings: tuple[str, ...] = ()
    times: frozenset[int] = frozenset()  # the columns that look like a time or an index
    rate: float | None = None


def read_recording(path: Path, name: str) -> Recording:
    if not is_table(path):
        values = read_array(path).squeeze()
        if not values.size or not 1 <= values.ndim <= 3:
            raise StudioError(f"{name} holds no signal or image.")
        check_finite(values, name)
        return Recording(values[:, None] if values.ndim == 1 else values)
    table = without_units(table_of(read_grid(path, name)))
    every = range(len(table.names))
    columns = [c for c in every if any(row[c] for row in table.probe) and is_numeric(table, c)]
    columns = [c for c in columns if table.names[c].casefold() not in LABEL_HEADINGS]
    if not columns:
        raise StudioError(f"{name} holds no column of measurements.")
    times = frozenset(i for i, c in enumerate(columns) if is_time_or_index(table, c))
    rate = next(filter(None, (rate_of(table, c) for c in every)), None)
    headings = tuple(table.names[c] for c in columns) if table.header else ()
    return Recording(table.numbers(columns), headings, times, rate)


class Layout:
    """What most of a set's recordings have in common, and each one brought into that form."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        shapes = [each.values.shape for each in recordings]
        self._shape = shape = commonest(shapes)
        headings = Counter(each.headings for each in recordings).most_common(1)[0][0]
        # The channels lie along the axis that stays the same, or else along the shorter one.
        rows, columns = (sum(other[axis] == shape[axis] for other in shapes) for axis in (0, 1))
        is_clear = abs(rows - columns) > len(shapes) / 4
        is_turned = rows > columns if is_clear else shape[0] < shape[1]
        self._is_turned = is_turned and not headings
        alike = [each for each in recordings if each.headings == headings]
        # A channel may happen to rise in some files. A time does so in nearly all.
        rising = Counter(column for each in alike for column in each.times)
        times = {column for column, count in rising.items() if count > 0.9 * len(alike)}
        self._width = len(headings) or shape[not is_turned]
        every = range(self._width)
        self._columns = [c for c in every if self._is_turned or c not in times] or list(every)
        self.channels = tuple(headings[c] for c in self._columns) if headings else ()
        rates = sorted(each.rate for each in recordings if each.rate)
        is_timed = len(self._columns) < self._width or bool(headings)
        self.rate = rates[len(rates) // 2] if rates and is_timed else None
        self._is_open = not headings and not times and len(set(shapes)) == 1

    def arranged(self, recording: Recording, name: str) -> Array:
        values, shape = recording.values, self._shape
        if values.ndim == 3 or len(shape) == 3:
            if values.shape != shape:
                raise StudioError(f"It is {shape_text(values.shape)}, not {shape_text(shape)}.")
            return values
        if self._is_open:
            return values.ravel() if 1 in shape else values
        values = values.T if self._is_turned else values
        signal = np.ascontiguousarray(values[:, self._columns_of(recording, values)].T, np.float32)
        sample = Sample(name, signal, rate=recording.rate)
        spec = InputSpec(shape=signal.shape, sample_rate=self.rate)
        if (step := step_of(sample, spec)) == 1:
            return signal
        length = max(1, round(signal.shape[1] / step))
        return signal_window(sample, spec.with_options(shape=(len(signal), length)))[0]

    def data_set(self, samples: list[Array], labels: Labels, title: str) -> DataSet:
        if self._is_open or len(self._shape) == 3:
            return array_set(np.stack(samples), labels, title)
        data = signal_set(samples, labels, title)
        notes = [f"The channels are {listed(self.channels)}."] if self.channels else []
        return replace(data, rate=self.rate, channels=self.channels, notes=notes + data.notes)

    def _columns_of(self, recording: Recording, values: Array) -> list[int]:
        if self.channels and recording.headings:
            own = [heading.casefold() for heading in recording.headings]
            if missing := [name for name in self.channels if name.casefold() not in own]:
                raise StudioError(f"It has no column {listed(missing)}.")
            return [own.index(name.casefold()) for name in self.channels]
        if values.shape[1] != self._width:
            raise StudioError(f"It has {values.shape[1]} column(s), where most have {self._width}.")
        return self._columns
