"""Tables and arrays of which each is one sample."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_ARRAY_BYTES
from cnnstudio.data.arrays import check_finite, read_array
from cnnstudio.data.file_kinds import is_table
from cnnstudio.data.grid import read_grid
from cnnstudio.data.names import LABEL_HEADINGS, listed, name_key, places_of, words_of
from cnnstudio.data.reading import NONE, OF_TEXT, Reading
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.media import each_file
from cnnstudio.data.sets.shapes import (
    SHAPE_OPTIONS,
    array_set,
    commonest,
    propose_shape,
    signal_set,
)
from cnnstudio.data.sets.source import PREVIEW_ROWS, Hints, Preview, Proposal, Role
from cnnstudio.data.signals import whole_signal
from cnnstudio.data.survey import GROUP_WORDS, Column, Survey
from cnnstudio.data.table import Table, table_of
from cnnstudio.data.unpacking import check_size

_TABLE_OPTIONS = (*OF_TEXT, "columns", "ignore", "keep", "time")
_SHORTEST = 8  # rows, to tell that a column stays the same


@dataclass(frozen=True)
class _Recording:
    values: Array  # as the file lays them out; a signal has two axes
    names: tuple[str, ...] = ()  # of a table's columns that hold numbers
    is_headed: bool = False
    reasons: tuple[str, ...] = ()  # for each of those, why it may be no channel
    rates: tuple[tuple[str, float], ...] = ()  # by the column that gives each
    steady: dict[str, str] = field(default_factory=dict)  # the one whole number or word in a column


class Recordings:
    """What most of a folder's recordings have in common, and each one brought into that form."""

    def __init__(self, folder: Path, given: Reading, faults: dict[str, str], title: str) -> None:
        self._folder, self._given, self._faults, self._title = folder, given, faults, title
        self._read: dict[str, _Recording] = {}

    def propose(self, proposal: Proposal, files: Sequence[str], hints: Hints) -> None:
        if not (recordings := self._all(files)):
            return
        usual = Counter(each.names for each in recordings.values()).most_common(1)[0][0]
        alike = {name: each for name, each in recordings.items() if each.names == usual}
        name, first = next(iter(alike.items()))
        # A channel may happen to rise in some files. A time does so in nearly all.
        doubts = Counter(c for each in alike.values() for c, why in enumerate(each.reasons) if why)
        reasons = {usual[c]: first.reasons[c] for c, n in doubts.items() if n > 0.9 * len(alike)}
        for column in first.steady if len(first.steady) < len(usual) else ():
            texts = [each.steady.get(column) for each in alike.values()]
            if None not in texts and (count := len(set(texts))) > 1:
                reasons[column] = "it only tells the files apart"
                if 2 * count <= len(texts) and {*words_of(column)} & GROUP_WORDS:
                    proposal.groups[column] = f"{count:,} of {column}"
        given, shapes = proposal.reading, [each.values.shape for each in recordings.values()]
        is_named = given.columns or given.ignore or given.keep
        if usual and (first.is_headed or is_named or not _are_transposed(shapes)):
            is_open = not (first.is_headed or is_named or reasons) and len(set(shapes)) == 1
            if not is_open:
                self._propose_columns(proposal, name, first, reasons, hints)
                return
        proposal.options += OF_TEXT * bool(usual)
        if len(set(shapes)) == 1 or len(commonest(shapes)) == 3:
            proposal.options += SHAPE_OPTIONS
            propose_shape(proposal, self._stacked(recordings)[1], hints, self._title, not usual)

    def data_set(self, files: Sequence[str], reading: Reading) -> DataSet | None:
        """Without labels yet. None if no file can be read."""
        if not (recordings := self._all(files)):
            return None
        if reading.shape:
            names, stored = self._stacked(recordings)
            return replace(array_set(stored, (np.zeros(len(names)), ()), "", reading), names=names)
        shapes = [each.values.shape for each in recordings.values()]
        is_transposed = not reading.columns and _are_transposed(shapes)
        width = commonest([shape[not is_transposed :][:1] for shape in shapes])[0]
        rates = sorted(
            rate
            for each in recordings.values()
            if (rate := dict(each.rates).get(reading.time or ""))
        )
        rate = rates[len(rates) // 2] if rates else None

        def signal(name: str) -> Array:
            recording = recordings[name]
            values = recording.values.T if is_transposed else recording.values
            if reading.columns:
                values = values[:, _places(reading, recording)]
            elif values.shape[1:] != (width,):
                raise StudioError(f"It has {values.shape[1]} column(s), where most have {width}.")
            own = dict(recording.rates).get(reading.time or "")
            sample = Sample(name, np.ascontiguousarray(values.T, np.float32), rate=own)
            return whole_signal(sample, values.shape[1], rate)

        if not (signals := dict(each_file(signal, list(recordings), self._faults))):
            return None
        data = signal_set(list(signals.values()), (np.zeros(len(signals)), ()), "")
        is_headed = any(recordings[name].is_headed for name in signals)
        channels = (reading.columns or ()) if is_headed else ()
        data = replace(data, names=list(signals), rate=rate, channels=channels)
        return data.with_notes(f"The channels are {listed(channels)}." if channels else "")

    def texts_by_file(self, column: str) -> dict[str, str]:
        """What stands all the way down a column."""
        named = ((name, each.steady) for name, each in self._read.items())
        return {
            name: own[key]
            for name, own in named
            for key in own
            if name_key(key) == name_key(column)
        }

    def _propose_columns(
        self,
        proposal: Proposal,
        name: str,
        first: _Recording,
        reasons: dict[str, str],
        hints: Hints,
    ) -> None:
        given, table = proposal.reading, self._table(name)
        chosen, ignored, kept = (
            [table.names[c] for c in table.find(names or ())]
            for names in (given.columns, given.ignore, given.keep)
        )
        hinted = (
            places_of(hints.usual.columns or (), first.names)
            if first.is_headed and not kept
            else None
        )
        usual = [n for n in first.names if n not in reasons or n in kept] or list(first.names)
        columns = chosen or ([first.names[i] for i in hinted] if hinted else usual)
        columns = [n for n in columns if n not in ignored]
        if not columns:
            raise StudioError(f"No column of {name} is left as a channel.")
        time = given.time or next((n for n, _ in first.rates if n not in columns), NONE)
        time = time if time == NONE else table.names[table.find([time])[0]]
        others = [n for n in table.names if n not in (*columns, time)]
        proposal.options += _TABLE_OPTIONS
        proposal.settle(columns=tuple(columns), ignore=tuple(others), keep=None, time=time)
        known: dict[str | None, Role] = {time: "time", given.group: "group"}
        roles = ["value" if name in columns else known.get(name, "ignored") for name in table.names]
        why = [reasons.get(n, "") * (n in others) for n in table.names]
        proposal.preview = proposal.preview or Preview(
            table.names, table.probe[:PREVIEW_ROWS], roles, why
        )

    def _stacked(self, recordings: dict[str, _Recording]) -> tuple[list[str], Array]:
        shape = commonest([each.values.shape for each in recordings.values()])

        def checked(name: str) -> Array:
            if (values := recordings[name].values).shape != shape:
                raise StudioError(f"It is {shape_text(values.shape)}, not {shape_text(shape)}.")
            return values.ravel() if len(shape) == 2 and 1 in shape else values

        samples = dict(each_file(checked, list(recordings), self._faults))
        return list(samples), np.stack(list(samples.values()))

    def _all(self, files: Sequence[str]) -> dict[str, _Recording]:
        held = sum(each.values.nbytes for each in self._read.values())
        new = [name for name in files if name not in self._read and name not in self._faults]
        for name, recording in each_file(self._recording, new, self._faults):
            self._read[name] = recording
            check_size(held := held + recording.values.nbytes, MAX_ARRAY_BYTES, self._title)
        return {name: self._read[name] for name in files if name in self._read}

    def _table(self, name: str) -> Table:
        return table_of(read_grid(self._folder / name, name, self._given), self._given.header)

    def _recording(self, name: str) -> _Recording:
        if not is_table(path := self._folder / name):
            values = read_array(path).squeeze()
            if not values.size or not 1 <= values.ndim <= 3:
                raise StudioError(f"{name} holds no signal or image.")
            check_finite(values, name)
            return _Recording(values[:, None] if values.ndim == 1 else values)
        survey = Survey(table := self._table(name))
        columns = [c for c in range(survey.width) if survey.holds_numbers(c)]
        if not columns:
            raise StudioError(f"{name} holds no column of measurements.")
        reasons = [
            "it is named like a label"
            if name_key(table.names[c]) in LABEL_HEADINGS
            else survey.verdicts[c].reason
            for c in columns
        ]
        timed = [(table.names[c], survey.rate_of([c])) for c in survey.looking("time", "doubt")]
        return _Recording(
            table.numbers(columns),
            tuple(table.names[c] for c in columns),
            bool(table.header),
            tuple(reasons),
            tuple((column, rate) for column, rate in timed if rate),
            {
                table.names[c]: own.texts[0]
                for c in range(survey.width)
                if _is_one_name(own := survey[c])
            },
        )


def _is_one_name(column: Column) -> bool:
    return column.may_name and column.distinct == 1 and len(column.texts) >= _SHORTEST


def _are_transposed(shapes: list[tuple[int, ...]]) -> bool:
    """The channels lie along the axis that stays the same, or else along the shorter one."""
    shape = commonest(shapes)
    rows, columns = (sum(other[axis] == shape[axis] for other in shapes) for axis in (0, 1))
    return rows > columns if abs(rows - columns) > len(shapes) / 4 else shape[0] < shape[1]


def _places(reading: Reading, recording: _Recording) -> list[int]:
    wanted = reading.columns or ()
    if (places := places_of(wanted, recording.names)) is None:
        missing = [name for name in wanted if not places_of([name], recording.names)]
        raise StudioError(f"It has no column {listed(missing)}.")
    return places
