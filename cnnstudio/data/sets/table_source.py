"""Data sets in tables, with a sample or a time step in each row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.progress import report
from cnnstudio.data.file_kinds import WORKBOOK_SUFFIXES
from cnnstudio.data.folders import check_count
from cnnstudio.data.grid import DELIMITERS, Grid, read_grid
from cnnstudio.data.names import listed
from cnnstudio.data.reading import BY_FILE, NONE, OF_TEXT, Reading
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.label_column import CLASS_WORDS
from cnnstudio.data.sets.label_files import label_cells, labels_in_table
from cnnstudio.data.sets.labels import Labels, labels_as, proposed_task, tidied
from cnnstudio.data.sets.parts import ARCHIVE_NAME
from cnnstudio.data.sets.roles import Roles, proposed_roles
from cnnstudio.data.sets.row_layout import drop_steady_columns, is_steady, proposed_layout
from cnnstudio.data.sets.shapes import SHAPE_OPTIONS, array_set, propose_shape, signal_set
from cnnstudio.data.sets.source import Hints, Proposal, Unreadable
from cnnstudio.data.sets.takes import take_starts
from cnnstudio.data.sets.windows import WINDOW_OPTIONS, Steps, propose_window, window_set
from cnnstudio.data.survey import Column, Survey
from cnnstudio.data.table import (
    Table,
    filled_length,
    is_text,
    series_in,
    table_of,
    with_numbered_header,
)

_OPTIONS = (*OF_TEXT, "layout", "label", "task", "columns", "ignore", "keep", "time", "group")
_FEW_FILES = 8  # which may well be one for each class


class TableSource:
    """One table, or several alike. The labels are in a column, a file beside it, or the names."""

    def __init__(
        self,
        paths: Sequence[Path],
        name: str,
        given: Reading,
        grid: Grid | None = None,
        labels: Path | None = None,
    ) -> None:
        self.name, self._paths, self._labels = name, paths, labels
        grids = [grid] if grid else [read_grid(path, path.name, given) for path in paths]
        self.tables = [samples_table(each, given.header) for each in grids]
        self.survey = Survey(self.tables[0])
        self._numbers = lru_cache(1)(self._read_numbers)
        self._takes = cache(take_starts)
        self._targets = lru_cache(1)(self._read_targets)

    def propose(self, given: Reading, hints: Hints) -> Proposal:
        table, is_several = self.tables[0], len(self.tables) > 1
        hints = _hints_for(table, hints)
        is_by_file = is_several and self._is_by_file(given, hints)
        roles = proposed_roles(self.survey, given, hints, not (is_by_file or self._labels))
        proposal = Proposal(given, (*_OPTIONS, *SHAPE_OPTIONS, *WINDOW_OPTIONS), roles.questions)
        proposal.labels = [BY_FILE] * is_several
        if self._paths[0].suffix.lower() not in WORKBOOK_SUFFIXES:
            spelled = {mark: word for word, mark in DELIMITERS.items()}
            proposal.settle(
                encoding=given.encoding or (None if is_several else table.grid.encoding)
            )
            if not (is_several or table.grid.is_unpacked):
                proposal.settle(delimiter=spelled[table.grid.delimiter])
        proposal.settle(header=given.header if is_several else table.first_row)
        if roles.values and not roles.questions:
            proposal.settle(layout=proposed_layout(roles, given, hints, self._label_of(roles)))
        if proposal.reading.layout == "steps" and given.columns is None:
            drop_steady_columns(roles, table.find(given.keep or ()))
        proposal.preview, proposal.groups = roles.preview, roles.offered_groups
        is_one_class = roles.label and self.survey[roles.label[0]].distinct == 1
        if is_several and not is_by_file and (len(self.tables) > _FEW_FILES or not is_one_class):
            proposal.groups[BY_FILE] = f"{len(self.tables):,} files"
        try:
            if not proposal.questions:
                self._complete(proposal, roles, hints, is_by_file)
        except StudioError as error:
            raise Unreadable(error, proposal) from None
        return proposal

    def apply(self, reading: Reading) -> DataSet:
        headed = (reading.columns or ()) if self.tables[0].header else ()
        if reading.layout == "steps":
            data = replace(window_set(self._steps(reading), reading, self.name), channels=headed)
        else:
            check_count(len((labels := self._labelled(reading))[0]), self.name)
            if isinstance(rows := self._numbers(reading.columns), list):
                data = signal_set(rows, labels, self.name)
            else:
                data = replace(array_set(rows, labels, self.name, reading), columns=headed)
            if (groups := self._groups(reading)) is not None:
                data = data.with_groups(groups)
        named = listed(reading.label or ())
        column = f"the column{'s' * (',' in named)} {named}" if self.tables[0].header else named
        where = self._labels.name if self._labels else column
        unused = f"Not used: {listed(reading.ignore)}." if reading.ignore else ""
        is_by_file = reading.label == (BY_FILE,) and len(self.tables) > 1
        return data.with_notes(
            "Each file is a class." if is_by_file else f"The labels are in {where}.", unused
        )

    def _is_by_file(self, given: Reading, hints: Hints) -> bool:
        if given.label is not None:
            return given.label == (BY_FILE,)
        # A last column of class numbers, or any column named like one, outranks the names.
        roles = proposed_roles(self.survey, given, hints, has_label=True)
        if not roles.label:
            return True
        column = self.survey[roles.label[0]]
        return not (
            column.run_length > 3
            or any(map(is_text, column.texts))
            or {*column.words} & CLASS_WORDS
        )

    def _label_of(self, roles: Roles) -> Column | None:
        if self._labels is None:
            return self.survey[roles.label[0]] if roles.label else None
        places = np.array(self.survey.rows) - self.tables[0].first_row
        return Column(list(map(str, self._targets(None)[places])), [])

    def _complete(self, proposal: Proposal, roles: Roles, hints: Hints, is_by_file: bool) -> None:
        if not roles.values:
            raise StudioError(f"{self.name} holds no numbers beside its labels.")
        given, names, survey = proposal.reading, self.tables[0].names, self.survey
        is_usual = hints.usual.group == BY_FILE and BY_FILE in proposal.groups
        group = given.group or (BY_FILE if is_usual else None)
        proposal.settle(
            label=(BY_FILE,) if is_by_file else roles.names(roles.label) or None,
            columns=roles.names(roles.values),
            ignore=roles.names([c for c in roles.ignored if survey.verdicts[c].look != "empty"]),
            keep=None,
            time=NONE if roles.time is None else names[roles.time],
            group=group if roles.group is None else names[roles.group],
        )
        reading = proposal.reading
        words = {word for c in roles.label for word in survey[c].words}
        says_classes = bool(words & CLASS_WORDS) or bool(ARCHIVE_NAME.search(self.name))
        what = f"The label of {self.name}"
        task = (
            "classes"
            if is_by_file
            else proposed_task(self._targets(reading.label), what, hints, says_classes)
        )
        proposal.settle(task=given.task or task)
        if proposal.questions:
            return
        if reading.layout == "files":
            raise StudioError(f"{self.name} is a table. Its layout is rows or steps.")
        if reading.layout == "steps":
            proposal.options = (*_OPTIONS, *WINDOW_OPTIONS)
            propose_window(proposal, self._steps(proposal.reading), hints)
        elif isinstance(rows := self._numbers(reading.columns), list):
            proposal.options = _OPTIONS
        else:
            proposal.options = (*_OPTIONS, *SHAPE_OPTIONS)
            propose_shape(proposal, rows, hints, self.name, is_typed=False)

    def _columns(self, table: Table, names: Sequence[str]) -> list[int]:
        return table.named(names) or table.find(names)

    def _read_numbers(self, names: tuple[str, ...] | None) -> Array | list[Array]:
        """(rows, columns), or else a signal for each row where they differ in length."""
        parts = []
        for number, table in enumerate(self.tables):
            report(f"Reading {self.name}", number, len(self.tables))
            columns = self._columns(table, names or ())
            try:
                parts.append(table.compact_numbers(columns))
            except StudioError:
                if len(self.tables) > 1 or columns[0] != 1 or not (signals := _unequal_rows(table)):
                    raise
                return signals
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _read_targets(self, names: tuple[str, ...] | None) -> Array:
        if self._labels:
            return tidied(labels_in_table(self._labels, self.survey), self._labels.name)
        if names == (BY_FILE,) and len(self.tables) > 1:
            return self._each_row([path.name.partition(".")[0] for path in self._paths])
        parts = [label_cells(table, self._columns(table, names or ())) for table in self.tables]
        return tidied(np.concatenate(parts), self.name)

    def _labelled(self, reading: Reading) -> Labels:
        headings = (reading.label or ()) if self.tables[0].header else ()
        return labels_as(self._targets(reading.label), reading.task, self.name, headings)

    def _each_row(self, of_tables: Sequence[str]) -> Array:
        return np.repeat(of_tables, [len(table.rows) for table in self.tables])

    def _groups(self, reading: Reading) -> Array | None:
        group = reading.group or NONE
        if self.tables[0].named([group]):
            return np.concatenate([t.texts(self._columns(t, [group])[0]) for t in self.tables])
        return (
            None if group.lower() == NONE else self._each_row([path.name for path in self._paths])
        )

    def _steps(self, reading: Reading) -> Steps:
        if isinstance(rows := self._numbers(reading.columns), list):
            raise StudioError(f"The rows of {self.name} differ in length, so are no time steps.")
        lengths = np.array([len(table.rows) for table in self.tables])
        firsts, time = lengths.cumsum() - lengths, self.tables[0].named([reading.time or ""])
        ignored = self.tables[0].named(reading.ignore or ()) or ()
        ids = tuple(self.tables[0].names[c] for c in ignored if is_steady(self.survey[c]))
        breaks = [firsts[i] + self._takes(t, reading.time, ids) for i, t in enumerate(self.tables)]
        return Steps(
            np.ascontiguousarray(rows.T, np.float32),
            *self._labelled(reading),
            [table.name for table in self.tables],
            firsts,
            np.concatenate(breaks),
            self._groups(reading),
            self.survey.rate(time[0]) if time else None,
        )


def samples_table(grid: Grid, header: int | None = None) -> Table:
    table = table_of(grid, header)
    return with_numbered_header(table) if header is None else table


def _hints_for(table: Table, hints: Hints) -> Hints:
    """An earlier reading counts if this table has its columns, or is as wide and names none."""

    def is_of_such_a_table(reading: Reading) -> bool:
        roles = (reading.label, reading.columns, reading.ignore, (reading.group, reading.time))
        width = len({name for names in roles for name in names or ()} - {None, NONE, BY_FILE})
        is_of_columns = reading.time is not None  # or else its columns are arrays
        is_here = table.named(reading.columns or ()) if table.header else width == len(table.names)
        return is_of_columns and bool(is_here)

    if is_of_such_a_table(hints.earlier):
        return hints.as_earlier()
    if is_of_such_a_table(hints.usual) or (table.header and hints.usual.label is None):
        return hints
    roles = dict.fromkeys(("label", "columns", "group", "layout"))
    return replace(hints, usual=hints.usual.with_options(**roles))


def _unequal_rows(table: Table) -> list[Array]:
    """Signals that end early or in NaN. None, if it looks more like a row or two with a fault."""
    grid, first = table.grid, table.first_row
    grid = replace(grid, lines=grid.lines[first:], row_numbers=grid.row_numbers[first:])
    lengths = Counter(filled_length(grid.cells(row)) for row in range(len(grid.lines)))
    ends_in_nan = any(line.rstrip().lower().endswith("nan") for line in grid.lines)
    is_ragged = len(lengths) > 2 and not table.header
    return [row[None] for row in series_in(grid, 1)] if ends_in_nan or is_ragged else []
