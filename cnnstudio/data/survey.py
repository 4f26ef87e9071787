"""What a table's columns look like: ids, counters and times are not measurements."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.data.names import number_in, words_of
from cnnstudio.data.table import Table, is_number, is_text

# A "doubt" may be a value or not, and only the user can tell.
Look = Literal["value", "doubt", "empty", "text", "id", "group", "time"]

TRUTHS = {"false": 0.0, "true": 1.0}
ENOUGH_ROWS = 20  # to tell a pattern from chance

_SECONDS = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "millis": 1e-3}
_SECONDS |= {"milliseconds": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60}
_SECONDS |= {"micros": 1e-6, "microseconds": 1e-6, "nanoseconds": 1e-9}
_TIME = {"t", "time", "times", "timestamp", "timestamps", "ts", "epoch", "epoc", "elapsed", "date"}
_TIME |= {"datetime", "utc", "unix", "clock", "tick", "ticks", "zeit", "temps", "tiempo"}
_TIME |= {"datum", "fecha"}
_CALENDAR = {"year", "month", "day", "hour", "minute", "second", "millisecond"}
_ID = {"id", "ids", "idx", "uid", "uuid", "rowid", "unnamed"}
# These also name measurements, such as a number of rooms or a refractive index.
_MAYBE_ID = {"i", "n", "no", "nr", "num", "number", "index", "row", "key", "serial", "counter"}
_MAYBE_ID |= {"seq", "sequence", "sequential", "sample", "step", "frame", "record"}
GROUP_WORDS = {"subject", "subj", "patient", "speaker", "user", "person", "participant", "writer"}
GROUP_WORDS |= {"volunteer", "session", "trial", "recording", "device", "group", "fold", "file"}
_STRETCHES, _MOST_ROWS, _MOST_CELLS = 20, 8_000, 2_000_000
_NARROW, _ENDS = 40, 3
_UNIX_TIME, _FIRST_DAY, _LAST_DAY = 1e9, 19_000_100, 21_000_000


@dataclass(frozen=True)
class Verdict:
    look: Look
    reason: str = ""
    is_by_values: bool = False  # and not by its name, so a signal may happen to look the same


_VALUE = Verdict("value")


@dataclass(frozen=True, eq=False)
class Column:
    """One column, in the rows that are surveyed."""

    texts: list[str]
    words: list[str]

    @cached_property
    def numbers(self) -> Array:
        """NaN where a cell is none."""
        known = {text: number_in(text.replace(",", ".")) for text in set(self.texts)}
        known |= {text: TRUTHS[text.lower()] for text in known if text.lower() in TRUTHS}
        return np.array([known[text] for text in self.texts], float)

    @cached_property
    def finite(self) -> Array:
        return np.asarray(self.numbers[np.isfinite(self.numbers)])

    @cached_property
    def distinct(self) -> int:
        return len(set(self.texts))

    @cached_property
    def is_whole(self) -> bool:
        return 2 * len(self.finite) > len(self.texts) and bool((self.finite % 1 == 0).all())

    @property
    def may_name(self) -> bool:
        """Whether it holds whole numbers or words, as an id does."""
        return self.is_whole or not len(self.finite)

    @property
    def repeats(self) -> bool:
        return any(self.texts) and (self.distinct < len(self.texts) or len(self.texts) < 5)

    @cached_property
    def rises(self) -> bool:
        """Nearly always, since a clock starts again with each recording."""
        steps = np.diff(self.finite)
        return bool(
            (steps >= 0).sum() >= 0.9 * len(steps) and (steps > 0).sum() > 0.05 * len(steps)
        )

    @cached_property
    def usual_step(self) -> float:
        """The step of most rows, give or take a little jitter; 0 if they have none in common."""
        steps = np.diff(self.finite)
        step = float(np.median(steps[steps > 0])) if self.rises else 0
        return step if step and (abs(steps - step) <= 0.25 * step).mean() >= 0.6 else 0

    @cached_property
    def run_length(self) -> float:
        """How long the stretch of equal cells is that a typical row lies in."""
        return float(np.median(self._runs))

    @cached_property
    def rare_run_length(self) -> float:
        """The same without the commonest cell, which makes long stretches even at random."""
        runs = self._runs[np.array(self.texts) != Counter(self.texts).most_common(1)[0][0]]
        return float(np.median(runs)) if len(runs) else self.run_length

    @cached_property
    def is_clock(self) -> bool:
        return bool({*self.words} & (_TIME | _CALENDAR)) or bool(len(_clock_times(self.texts[:2])))

    @cached_property
    def _runs(self) -> Array:
        texts = np.array(self.texts)
        lengths = np.diff(np.flatnonzero(np.r_[True, texts[1:] != texts[:-1], True]))
        return np.repeat(lengths, lengths)


class Survey:
    """Looks at all rows of a small table, and at stretches from all over a large one."""

    def __init__(self, table: Table) -> None:
        self.table, self.width = table, len(table.names)
        most = max(2 * _STRETCHES, min(_MOST_ROWS, _MOST_CELLS // self.width))
        self.rows: range | list[int] = table.rows
        if len(table.rows) > most:
            length = most // _STRETCHES
            starts = np.linspace(0, len(table.rows) - length, _STRETCHES).astype(int).tolist()
            self.rows = [row for start in starts for row in table.rows[start : start + length]]
        self._columns: dict[int, Column] = {}
        stems = [re.sub(r"[-+]?\d+(\.\d+)?", "#", heading) for heading in table.header]
        uses = Counter(stems)
        # Such as t_0, t_1 and t_2: one measurement at many places.
        self.family = {c for c, stem in enumerate(stems) if "#" in stem and uses[stem] > 2}
        parts = {c for c, heading in enumerate(table.header) if heading.lower() in _CALENDAR}
        self._calendar = parts if len(parts) > 1 else set()

    def __getitem__(self, column: int) -> Column:
        if column not in self._columns:
            table = self.table
            heading = " ".join(row[column] for row in (table.header, table.units) if row)
            texts = [table.grid.cell(row, column) for row in self.rows]
            self._columns[column] = Column(texts, words_of(heading))
        return self._columns[column]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return [self._judge(column) for column in range(self.width)]

    def looking(self, *looks: Look) -> list[int]:
        return [c for c, verdict in enumerate(self.verdicts) if verdict.look in looks]

    def rate_of(self, columns: Iterable[int]) -> float | None:
        """From the first of these columns that is a time and gives one."""
        looks = {column: self.verdicts[column] for column in columns}
        times = (
            c
            for c, v in looks.items()
            if v.look == "time" or (v.look == "doubt" and v.is_by_values)
        )
        return next(filter(None, map(self.rate, times)), None)

    def may_group(self, column: int) -> bool:
        """Whether it is named like an id or a subject, and several rows share one."""
        own = self[column]
        return _is_named_like_groups(own) and 1 < own.distinct <= 0.9 * len(own.texts)

    def holds_numbers(self, column: int) -> bool:
        """A mistyped number must be reported, and not make its column one of text."""
        cells = [row[column] for row in self.table.probe]
        return any(cells) and 2 * sum(map(is_text, cells)) < len(cells)

    def is_examined(self, column: int) -> bool:
        """In a long row of values, an id or a label can stand only at an end."""
        if self.table.header:
            return column not in self.family
        return self.width <= _NARROW or not _ENDS <= column < self.width - _ENDS

    def rate(self, column: int) -> float | None:
        """None where the column's unit is unknown, or its steps are uneven."""
        words, table = self[column].words, self.table
        if not any(is_number(cells[column]) for cells in table.probe):
            times = _clock_times(self[column].texts)
        else:
            times = self[column].finite
            if len(times) < len(self.rows):
                table.numbers([column], np.float64)  # names the cell, which would cost the rate
            unit = next((_SECONDS[word] for word in words if word in _SECONDS), None)
            if unit is None and (len(words) > 1 or self[column].is_whole):
                return None  # an unknown unit, or whole numbers that may count anything
            times = times * (unit or 1)
        if len(times) != len(self.rows) or len(times) < 2:
            return None
        rows = np.array(self.rows) - self.rows[0]
        step = (times[-1] - times[0]) / rows[-1]
        if step <= 0 or np.abs(times - times[0] - rows * step).max() > step:
            # The clock pauses, or starts again with each take.
            steps = np.diff(times)[np.diff(rows) == 1]
            even = steps[np.abs(steps - np.median(steps)) < 0.5 * np.median(steps)]
            step = even.mean() if len(even) >= max(0.95 * len(steps), ENOUGH_ROWS) else 0
        return float(f"{1 / step:.6g}") if step else None

    def _judge(self, column: int) -> Verdict:
        cells = [row[column] for row in self.table.probe]
        is_examined = self.is_examined(column)
        if not any(cells) and not (is_examined and any(self[column].texts)):
            return Verdict("empty", "it is empty")
        if any(cells) and not self.holds_numbers(column):
            return self._judge_text(self[column])
        if not is_examined:
            return _VALUE
        if column in self._calendar:
            return Verdict("time", "it is part of a date")
        return self._judge_by_name(self[column]) or self._judge_by_values(column)

    def _judge_text(self, column: Column) -> Verdict:
        if len(_clock_times(column.texts[:2])) or {*column.words} & _TIME:
            return Verdict("time", "it holds times")
        if _names_groups(column):
            return Verdict("group", "it names groups")
        return Verdict("text", "it holds text")

    def _judge_by_name(self, column: Column) -> Verdict | None:
        words = {*column.words}
        is_late = len(column.finite) > 0 and column.finite.min() > _UNIX_TIME
        is_time = bool(words & _TIME) or (bool(words) and column.words[0] in _SECONDS)
        if is_time and (column.rises or is_late or len(column.texts) == 1):
            return Verdict("time", "it holds times")
        if column.is_whole and _names_groups(column):
            return Verdict("group", "it names groups")
        if column.is_whole and (words & _ID or (words == {"index"} and not column.repeats)):
            return Verdict("id", "it is an id")
        if (
            words & (_ID | _MAYBE_ID)
            and column.is_whole
            and column.rises
            and (column.usual_step or len(column.texts) < ENOUGH_ROWS)
        ):
            return Verdict("id", "it counts the rows")
        if words and words <= (_TIME - {"t"}) | _SECONDS.keys() and words & _TIME:
            return Verdict("doubt", "is named like a time, but does not rise")
        return None

    def _judge_by_values(self, index: int) -> Verdict:
        column, has_header = self[index], bool(self.table.header)
        count, is_first = len(column.finite), index == 0
        is_unique = column.is_whole and column.distinct == len(column.texts)
        if is_first and has_header and not column.words and (is_unique or column.rises):
            return Verdict("id", "it is an index")
        if count < ENOUGH_ROWS:
            step = column.usual_step if is_first and not has_header and count > 2 else 0
            is_even = step and np.ptp(np.diff(column.finite)) < 0.4 * step
            return Verdict("doubt", "rises evenly, as a counter does", True) if is_even else _VALUE
        # Labels that take turns, 0 to 9 and again, rise too.
        is_varied = column.distinct > min(count / 2, 100)
        if is_varied and column.is_whole and column.usual_step == 1:
            return Verdict("id", "it counts the rows", True)
        is_late = column.finite.min() > _UNIX_TIME
        is_steady = column.usual_step and (np.diff(column.finite) < 0).mean() < 0.02
        if is_varied and column.rises and (is_steady or is_late):
            return Verdict("time", "it rises steadily", True)
        # Measurements in so small a range would almost surely repeat.
        if is_unique and count**2 > 16 * np.ptp(column.finite):
            return Verdict("id", "it numbers the rows", True)
        is_dated = (
            column.is_whole and _FIRST_DAY < column.finite.min() <= column.finite.max() < _LAST_DAY
        )
        if is_late or is_dated:
            return Verdict("doubt", "holds numbers as large as times", True)
        others = np.abs(self._probed(range(1, self.width)) if is_first else [np.inf]).max(initial=0)
        if column.is_whole and is_varied and np.median(column.finite) > 1000 * others > 0:
            return Verdict("doubt", "holds far larger numbers than the rest, as an id does", True)
        if is_first and is_unique and self._are_fractions(range(1, self.width)):
            return Verdict("doubt", "has another whole number in each row, as an id has", True)
        return _VALUE

    def _are_fractions(self, columns: range) -> bool:
        numbers = self._probed(columns)
        return bool(2 * np.count_nonzero(numbers % 1) > len(numbers))

    def _probed(self, columns: range) -> Array:
        cells = [row[c] for row in self.table.probe[:20] for c in columns if is_number(row[c])]
        return np.array([number_in(cell.replace(",", ".")) or 0.0 for cell in cells])


def _names_groups(column: Column) -> bool:
    return _is_named_like_groups(column) and column.distinct <= 0.9 * len(column.texts)


def _is_named_like_groups(column: Column) -> bool:
    words = {*column.words}
    return bool(words & _ID) or (
        bool(words & GROUP_WORDS) and words <= GROUP_WORDS | _MAYBE_ID | {"name", "code"}
    )


def _clock_times(cells: list[str]) -> Array:
    def moment(cell: str) -> datetime:
        return datetime.fromisoformat(f"2000-01-01 {cell}" if cell[2:3] == ":" else cell)

    try:
        first = moment(cells[0])
        return np.array([(moment(cell) - first).total_seconds() for cell in cells])
    except (ValueError, TypeError):
        return np.empty(0)
