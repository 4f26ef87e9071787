"""Data sets with one sample a row: tables, as in the UCR archive."""

import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.data.columns import LABEL_HEADINGS, find_columns
from cnnstudio.data.grid import Grid
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import are_classes, labels_of, number_in
from cnnstudio.data.sets.layout import array_set, check_count, signal_set
from cnnstudio.data.sets.parts import ARCHIVE_NAME
from cnnstudio.data.table import Table, is_number, is_text, table_of
from cnnstudio.data.time_columns import is_time_or_index

_HEADINGS = (LABEL_HEADINGS, ("labels", "classes", "y", "digit", "species", "outcome"))


class ChooseLabel(StudioError):
    """Nothing shows which column of a table holds the labels."""


def table_set(grid: Grid, label: str | int | None) -> DataSet:
    table = samples_table(grid)
    width, names, columns = len(table.probe[0]), table.names, data_columns(table)
    numeric = [c for c in columns if any(r[c] for r in table.probe) and is_numeric(table, c)]
    chosen = (
        [_label_column(table, columns, numeric)] if label is None else given_columns(table, label)
    )
    inputs = [c for c in numeric if c not in chosen]
    if not inputs:
        raise StudioError(f"{table.name} holds no numbers beside its labels.")
    labels = labels_of(label_cells(table, chosen), table.name)
    try:
        data = array_set(table.numbers(inputs), labels, table.name)
    except StudioError:
        if chosen != [0] or not (signals := _unequal_rows(table)):
            raise
        data = signal_set(signals, labels, table.name)
    notes = [f"The labels are in {', '.join(names[c] for c in chosen)}.", *data.notes]
    used = {*inputs, *chosen}
    if unused := [names[c] for c in range(width) if c not in used and table.header]:
        notes.append(f"Not used: {', '.join(unused)}.")
    headings = tuple(names[c] for c in inputs) if table.header else ()
    return replace(data, notes=notes, columns=headings)


def samples_table(grid: Grid) -> Table:
    table = without_units(_with_numbered_header(table_of(grid)))
    check_count(len(table.rows), table.name)
    return table


def without_units(table: Table) -> Table:
    if table.header and len(table.probe) > 1 and not any(map(is_number, table.probe[0])):
        return replace(table, first_row=table.first_row + 1, probe=table.probe[1:])
    return table


def data_columns(table: Table) -> list[int]:
    """All but empty ones, times and indices."""
    filled = [any(cells) for cells in zip(*table.probe, strict=True)]
    if not table.header:
        return [c for c, is_filled in enumerate(filled) if is_filled]
    columns = [c for c, heading in enumerate(table.header) if heading or filled[c]]
    return [c for c in columns if not is_time_or_index(table, c)]


def _with_numbered_header(table: Table) -> Table:
    """pandas heads its columns 0, 1, 2 and so on, which would pass for a sample."""
    cells = table.probe[0]
    counting = [cell for cell in cells if is_number(cell)]
    starts = (0, 1) if len(counting) > 3 and len(table.probe) > 1 and not table.header else ()
    if any(counting == [str(i + s) for i in range(len(counting))] for s in starts):
        return Table(table.grid, table.first_row + 1, tuple(cells), table.probe[1:])
    return table


def is_numeric(table: Table, column: int) -> bool:
    """A mistyped number must be reported, and not make its column one of text."""
    return 2 * sum(is_text(row[column]) for row in table.probe) < len(table.probe)


def given_columns(table: Table, label: str | int) -> list[int]:
    text = str(label).strip()
    if text.lower() in ("first", "last") and text not in table.names:
        return [0 if text.lower() == "first" else len(table.names) - 1]
    return find_columns(table, [text] if text in table.names else text.split(","))


def _label_column(table: Table, columns: list[int], numeric: list[int]) -> int:
    if table.header and not table.header[-1] and all(row[-1] for row in table.probe):
        _refuse_shifted_header(table, numeric)
    for headings in _HEADINGS if table.header else ():
        if len(found := [c for c in columns if table.header[c].casefold() in headings]) == 1:
            return found[0]
    # Words that never repeat name the samples rather than their classes.
    found = [c for c in sorted({*columns} - {*numeric}) if _repeats(table.texts(c))]
    if not found and numeric:
        found = _numbered_ends(table, numeric)
    if len(found) == 1:
        return found[0]
    if ARCHIVE_NAME.search(table.name) and not table.header:
        return 0
    either = " or ".join(table.names[c] for c in found)
    raise ChooseLabel(
        f"It is not clear which column of {table.name} holds the labels"
        f'{f": {either}" if found else ""}. Choose it by name or number, or head it "label".'
    )


def _refuse_shifted_header(table: Table, numeric: list[int]) -> None:
    """With a heading lost, "label" would stand over a column of measurements."""
    if any(table.header[c].casefold() in (*_HEADINGS[0], *_HEADINGS[1]) for c in numeric):
        raise ChooseLabel(
            f"The header of {table.name} is shorter than its rows, so it is not clear which column "
            "holds the labels. Give each column a heading, or choose it by number."
        )


def _repeats(texts: list[str]) -> bool:
    return any(texts) and (len(set(texts)) < len(texts) or len(texts) < 5)


def _numbered_ends(table: Table, numeric: list[int]) -> list[int]:
    """The first and the last column, as far as they look like class numbers."""
    ends = {}
    for column in (numeric[0], numeric[-1]):
        cells = table.texts(column)
        known = {cell: number_in(cell.replace(",", ".")) for cell in set(cells) if is_number(cell)}
        numbers = [known[cell] for cell in cells if cell in known]
        if 2 * len(numbers) > len(cells) and None not in numbers and are_classes(np.array(numbers)):
            ends[column] = Counter(numbers)
    # An image's corner is whole too, but is nearly always blank or takes many more values.
    varied = {c: n for c, n in ends.items() if max(n.values()) < 0.9 * n.total()} or ends
    fewest = min(map(len, varied.values()), default=0)
    return [column for column, counts in varied.items() if len(counts) < 4 * fewest]


def label_cells(table: Table, chosen: list[int]) -> Array:
    texts = table.texts(chosen[0])
    found = set(texts)
    are_words = any(map(is_text, found))
    if len(chosen) > 1 or not (are_words or all(number_in(text) is not None for text in found)):
        return table.numbers(chosen, np.float64)
    if "" in found:
        number = table.grid.row_numbers[table.rows[texts.index("")]]
        raise StudioError(f"{table.name}, row {number}: the label is empty.")
    return np.array(_spelled_alike(texts) if are_words else texts)


def _spelled_alike(texts: list[str]) -> list[str]:
    """Cat and cat were typed for one class. Short labels, such as A and a, may well be two."""
    usual: dict[str, str] = {}
    spelling = {}
    for text, _ in Counter(texts).most_common():
        key = unicodedata.normalize("NFKC", text)
        spelling[text] = usual.setdefault(key.casefold().rstrip(".") if key[2:] else key, text)
    return [spelling[text] for text in texts]


def _unequal_rows(table: Table) -> list[Array]:
    """Signals that end early or in NaN. None, if it looks more like a row or two with a fault."""
    grid, first = table.grid, table.first_row
    grid = replace(grid, lines=grid.lines[first:], row_numbers=grid.row_numbers[first:])
    lengths = Counter(_length(grid.cells(row)) for row in range(len(grid.lines)))
    ends_in_nan = any(line.rstrip().lower().endswith("nan") for line in grid.lines)
    is_ragged = len(lengths) > 2 and not table.header
    return [row[None] for row in series_in(grid, 1)] if ends_in_nan or is_ragged else []


def _length(cells: list[str]) -> int:
    ends = (i for i in range(len(cells), 0, -1) if cells[i - 1].lower() not in ("", "nan", "?"))
    return next(ends, 0)


def series_in(grid: Grid, first: int) -> list[Array]:
    """Each row's numbers from column `first` on. Rows of one length are parsed together."""
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row in range(len(grid.lines)):
        cells = grid.cells(row)
        groups[max(_length(cells), first + 1), len(cells)].append(row)
    found: dict[int, Array] = {}
    for (length, width), rows in groups.items():
        lines, numbers = [grid.lines[r] for r in rows], [grid.row_numbers[r] for r in rows]
        blank = [""] * max(width, length)
        table = Table(replace(grid, lines=lines, row_numbers=numbers), 0, (), [blank])
        found.update(zip(rows, table.numbers(range(first, length)), strict=True))
    return [found[row] for row in range(len(found))]
