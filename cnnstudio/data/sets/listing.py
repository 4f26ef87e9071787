"""A table that names files and gives each its label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cnnstudio.core.errors import StudioError
from cnnstudio.data.file_kinds import kind_by_name
from cnnstudio.data.grid import PROBED_ROWS, Grid
from cnnstudio.data.names import listed, name_key
from cnnstudio.data.reading import Question, Reading
from cnnstudio.data.sets.file_names import Parts, parts_at
from cnnstudio.data.sets.label_column import CLASS_WORDS, headed_as_label, subject_columns
from cnnstudio.data.sets.label_files import label_cells
from cnnstudio.data.sets.labels import Labels, is_one_hot, labels_as, proposed_task, tidied
from cnnstudio.data.sets.parts import HELD_OUT
from cnnstudio.data.sets.source import PREVIEW_ROWS, Hints, Preview, Proposal, Role
from cnnstudio.data.survey import Survey
from cnnstudio.data.table import Table, is_text

_FILE_HEADING = re.compile(r"(?i)file|image|img|path|clip|fname")
_TITLE_ROWS = 10


@dataclass(frozen=True)
class Listing:
    table: Table
    column: int  # of the files' names
    files: list[str | None]  # the file that each row names, if it is there

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.table)

    @property
    def missing(self) -> dict[str, str]:
        pairs = zip(self.table.texts(self.column), self.files, strict=True)
        why = f"It is in {self.table.name}, but no one file has that name."
        return {cell: why for cell, file in pairs if file is None}

    def within(self, folder: str) -> "Listing | None":
        """For the files of one subfolder. Rows that name a file elsewhere are passed over."""
        prefix = f"{folder}/"
        files = [f and (f[len(prefix) :] if f.startswith(prefix) else "") for f in self.files]
        return replace(self, files=files) if any(files) else None

    def proposed_label(
        self, place: str | Question | None, files: Sequence[str], hints: Hints
    ) -> tuple[str, ...] | str | Question:
        """A column; or `place`, if that is the folders and the table only describes the files."""
        table, survey = self.table, self.survey
        if usual := table.named(hints.usual.label or ()):
            return tuple(table.names[c] for c in usual)
        unused = {self.column, *survey.looking("empty")}
        others = [c for c in range(survey.width) if c not in unused]
        others = [c for c in others if not table.header or table.header[c]]
        chosen = headed_as_label(survey, others) or subject_columns(survey, others)
        chosen = chosen or [c for c in others if name_key(table.names[c]) == "y"]
        names = tuple(table.names[c] for c in chosen or others)
        if isinstance(place, str) and not chosen and "label" not in table.name.lower():
            folders = parts_at(place, files)
            if place.startswith("folder") and len(set(folders.values())) > 1:
                return self._folders_or_column(place, folders, others)
        is_binary = {row[c] for row in table.probe for c in others} <= {"0", "1", "0.0", "1.0"}
        if len(names) == 1 or (names and is_binary and is_one_hot(label_cells(table, others))):
            return names
        if not names:
            raise StudioError(f"{table.name} lists the files, but has no column of labels.")
        text = f"It is not clear which column of {table.name} holds the labels: {listed(names)}."
        return Question.about("label", text, names)

    def _folders_or_column(self, place: str, folders: Parts, others: list[int]) -> str | Question:
        survey, table = self.survey, self.table
        words = [c for c in survey.looking("text") if c in others]
        words = [c for c in words if 1 < survey[c].distinct <= len(survey.rows) / 2]
        if not words or any(self._agrees(c, folders) for c in words):
            return place
        text = f"Are the classes the folders, or in {table.name}?"
        return Question.about("label", text, [*(table.names[c] for c in words), place])

    def settle(self, proposal: Proposal, hints: Hints) -> None:
        """The label's own names, and its task."""
        given, table = proposal.reading, self.table
        columns = table.find(given.label or ())
        says_classes = any({*self.survey[c].words} & CLASS_WORDS for c in columns)
        labels = tidied(label_cells(table, columns), table.name)
        task = given.task or proposed_task(
            labels, f"The label in {table.name}", hints, says_classes
        )
        proposal.settle(label=tuple(table.names[c] for c in columns), task=task)

    def labelled(self, reading: Reading) -> tuple[list[str], Labels]:
        table, names = self.table, reading.label or ()
        cells = tidied(label_cells(table, table.find(names)), table.name)
        labels, classes = labels_as(cells, reading.task, table.name, names if table.header else ())
        rows: dict[str, int] = {}
        for row, file in enumerate(self.files):
            first = rows.setdefault(file, row) if file else row
            if first != row and not np.array_equal(labels[first], labels[row]):
                raise StudioError(f"{table.name} gives {file} more than one label.")
        return list(rows), (labels[list(rows.values())], classes)

    def texts_by_file(self, name: str) -> dict[str, str]:
        texts = self.table.texts(self.table.find([name])[0])
        return {file: text for file, text in zip(self.files, texts, strict=True) if file}

    def offered_groups(self, label: Sequence[str]) -> dict[str, str]:
        survey, names = self.survey, self.table.names
        ids = [
            c
            for c in range(survey.width)
            if c != self.column and names[c] not in label and survey.may_group(c)
        ]
        return {names[c]: f"{survey[c].distinct:,} of {names[c]}" for c in ids}

    def preview(self, reading: Reading) -> Preview:
        table = self.table
        roles: dict[int, Role] = dict.fromkeys(table.named([reading.group or ""]) or (), "group")
        roles |= dict.fromkeys(table.find(reading.label or ()), "label")
        every = range(len(table.names))
        reasons = ["it names the files" * (c == self.column) for c in every]
        return Preview(
            table.names,
            table.probe[:PREVIEW_ROWS],
            [roles.get(c, "ignored") for c in every],
            reasons,
        )

    def _agrees(self, column: int, folders: dict[str, str]) -> bool:
        rows = zip(self.files, self.table.texts(column), strict=True)
        pairs = {(folders[file], text) for file, text in rows if file in folders}
        return (
            len(pairs) == len({folder for folder, _ in pairs}) == len({text for _, text in pairs})
        )


def may_name_files(grid: Grid) -> bool:
    """Without their suffixes, names could be any numbers, unless little else is in the table."""
    rows = [grid.cells(row) for row in range(min(len(grid.lines), _TITLE_ROWS))]
    cells = [cell for row in rows for cell in row[:50]]
    has_names = any(_has_suffix(c) or _FILE_HEADING.search(c) for c in cells)
    is_headed = "label" in grid.name.lower() or any(c.casefold() == "id" for c in cells)
    return has_names or (len(rows[-1]) == 2 and (is_headed or is_text(rows[-1][0])))


def listing_of(grid: Grid, files: Sequence[str]) -> Listing | None:
    """If a column names these files: by path or by name, with or without the suffix."""
    known = _by_any_name(files, is_held_out=bool(HELD_OUT.search(grid.name)))

    def file_of(cell: str) -> str | None:
        parts = name_key(cell).replace("\\", "/").split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((known[ending] for ending in endings if ending in known), None)

    rows = [grid.cells(row) for row in range(min(len(grid.lines), PROBED_ROWS))]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    # Only some of the files that it lists may be here, so words are looked for in all rows.
    depths = [len(grid.lines) if is_text(cell) else len(rows) for cell in rows[-1]]
    found = [{file_of(grid.cell(r, c)) for r in range(n)} - {None} for c, n in enumerate(depths)]
    # Row numbers and labels can pass for names without a suffix, so a suffix counts for more.
    has_suffix = [any(_has_suffix(row[c]) for row in rows) for c in range(width)]
    column = max(range(width), key=lambda c: (has_suffix[c] and bool(found[c]), len(found[c])))
    needed = min(len(rows), len(files)) if is_text(rows[-1][column]) else len(rows)
    if 2 * len(found[column]) < (1 if has_suffix[column] else max(needed, 1)):
        return None
    # A row is data if its cell is spelled as the names of files are: the same but for its digits.
    cells = [row[column] for row in rows]
    forms = [re.sub(r"\d+", "#", cell) for cell in cells]
    usual = {form for form in forms[len(rows) // 2 :] if "#" in form}
    is_data = [bool(file_of(c)) or _has_suffix(c) or forms[i] in usual for i, c in enumerate(cells)]
    first = is_data.index(True) if True in is_data else 1
    header = next((row for row in reversed(rows[:first]) if row[column]), [])
    table = Table(grid, first, tuple(header), rows[first:])
    return Listing(table, column, [file_of(cell) for cell in table.texts(column)])


def _has_suffix(cell: str) -> bool:
    return "." in cell and kind_by_name(cell) in ("image", "sound", "table", "array")


def _by_any_name(files: Sequence[str], is_held_out: bool) -> dict[str, str | None]:
    """A name that several files share stands for none, unless one is in the table's own part."""
    sharing: dict[str, list[str]] = defaultdict(list)
    for file in files:
        parts = name_key(file).split("/")
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            sharing[ending].append(file)
            stem = ending.rpartition(".")[0]
            for name in {stem, str(int(stem)) if stem.isdecimal() else stem}:  # 7 for 0007.png
                sharing[name].append(file)
    known: dict[str, str | None] = {}
    for name, those in sharing.items():
        if len(those) > 1:
            those = [file for file in those if bool(HELD_OUT.search(file)) == is_held_out]
        known[name] = those[0] if len(those) == 1 else None
    return known | {name_key(file): file for file in files}
