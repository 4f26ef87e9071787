"""A table that names files and gives each its label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.data.grid import PROBED_ROWS, Grid
from cnnstudio.data.inputs import SUFFIXES
from cnnstudio.data.sets.labels import Labels, labels_of, listed
from cnnstudio.data.sets.parts import HELD_OUT
from cnnstudio.data.sets.tables import ChooseLabel, given_columns, label_cells
from cnnstudio.data.table import Table, is_text

_LABEL_HEADINGS = ("label", "class", "category", "target", "labels", "classes", "y", "species")
_FILE_HEADING = re.compile(r"(?i)file|image|img|path|clip|fname")
_TITLE_ROWS = 10


@dataclass(frozen=True)
class Listing:
    table: Table
    column: int  # of the files' names
    files: list[str | None]  # the file that each row names, if it is there

    @property
    def is_about_labels(self) -> bool:
        return "label" in self.table.name.lower() or self._headed_column() is not None

    def within(self, folder: str) -> "Listing | None":
        """For the files of one subfolder. Rows that name a file elsewhere are passed over."""
        prefix = f"{folder}/"
        files = [f and (f[len(prefix) :] if f.startswith(prefix) else "") for f in self.files]
        return replace(self, files=files) if any(files) else None

    def rows_by_file(self, labels: Array) -> dict[str, int]:
        rows: dict[str, int] = {}
        for row, file in enumerate(self.files):
            first = rows.setdefault(file, row) if file else row
            if first != row and not np.array_equal(labels[first], labels[row]):
                raise StudioError(f"{self.table.name} gives {file} more than one label.")
        return rows

    def labels(self, label: str | int | None) -> Labels:
        """One for each row."""
        table = self.table
        others = [c for c in range(len(table.names)) if any(row[c] for row in table.probe)]
        others = [c for c in others if c != self.column and (not table.header or table.header[c])]
        if label is not None:
            chosen = given_columns(table, label)
        else:
            chosen = others if (headed := self._headed_column()) is None else [headed]
        if len(chosen) == 1 or label is not None:
            return labels_of(label_cells(table, chosen), table.name)
        names = tuple(table.names[c] for c in chosen)
        if chosen and {row[c] for row in table.probe for c in chosen} <= {"0", "1", "0.0", "1.0"}:
            indices, classes = labels_of(label_cells(table, chosen), table.name)
            if classes:
                return indices, names if table.header else classes
        raise ChooseLabel(
            f"It is not clear which column of {table.name} holds the labels: "
            f"{listed(names) or 'it has no other'}. "
            'Choose it by name or number, or head it "label".'
        )

    def _headed_column(self) -> int | None:
        headings = [heading.casefold() for heading in self.table.header]
        return next((headings.index(name) for name in _LABEL_HEADINGS if name in headings), None)


def may_name_files(grid: Grid) -> bool:
    """Without their suffixes, names could be any numbers, unless little else is in the table."""
    rows = [grid.cells(row) for row in range(min(len(grid.lines), _TITLE_ROWS))]
    cells = [cell for row in rows for cell in row]
    has_names = any(c.lower().endswith(SUFFIXES) or _FILE_HEADING.search(c) for c in cells)
    is_headed = "label" in grid.name.lower() or any(c.casefold() == "id" for c in cells)
    return has_names or (len(rows[-1]) == 2 and (is_headed or is_text(rows[-1][0])))


def listing_of(grid: Grid, files: Sequence[str]) -> Listing | None:
    """If a column names these files: by path or by name, with or without the suffix."""
    known = _by_any_name(files, is_held_out=bool(HELD_OUT.search(grid.name)))

    def file_of(cell: str) -> str | None:
        parts = cell.casefold().replace("\\", "/").split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((known[ending] for ending in endings if ending in known), None)

    rows = [grid.cells(row) for row in range(min(len(grid.lines), PROBED_ROWS))]
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    found = [{file_of(row[c]) for row in rows} - {None} for c in range(width)]
    # Row numbers and labels can pass for names without a suffix, so a suffix counts for more.
    has_suffix = [any(row[c].lower().endswith(SUFFIXES) for row in rows) for c in range(width)]
    column = max(range(width), key=lambda c: (has_suffix[c] and bool(found[c]), len(found[c])))
    if 2 * len(found[column]) < (1 if has_suffix[column] else len(rows)):
        return None
    is_data = [bool(file_of(r[column])) or r[column].lower().endswith(SUFFIXES) for r in rows]
    first = is_data.index(True)
    header = next((row for row in reversed(rows[:first]) if row[column]), [])
    table = Table(grid, first, tuple(header), rows[first:])
    return Listing(table, column, [file_of(cell) for cell in table.texts(column)])


def _by_any_name(files: Sequence[str], is_held_out: bool) -> dict[str, str | None]:
    """A name that several files share stands for none, unless one is in the table's own part."""
    sharing: dict[str, list[str]] = defaultdict(list)
    for file in files:
        parts = file.casefold().split("/")
        for start in range(len(parts)):
            ending = "/".join(parts[start:])
            sharing[ending].append(file)
            sharing[ending.rpartition(".")[0]].append(file)
    known: dict[str, str | None] = {}
    for name, those in sharing.items():
        if len(those) > 1:
            those = [file for file in those if bool(HELD_OUT.search(file)) == is_held_out]
        known[name] = those[0] if len(those) == 1 else None
    return known | {file.casefold(): file for file in files}
