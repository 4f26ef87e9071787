"""A grid of cells as named columns of numbers."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NoReturn

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.progress import report
from cnnstudio.data.grid import PROBED_ROWS, Grid
from cnnstudio.data.names import listed, name_key, places_of

_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,'’\xa0\u202f]*([eE][-+−]?\d+)?")
_DATE = re.compile(r"\d\d?\.\d\d?\.\d\d(\d\d)?")
_MISSING = re.compile(r"(?i)|[-+]?(nan|inf)|#?n/?a|null|none|#\S+[!?]|[-?]")
_PLAIN = str.maketrans("−", "-", "'’\xa0\u202f")
_UNIT = re.compile(
    r"(?i)[(\[].*[)\]]|[-%°].{0,2}|[kmµμunc]?(?:[sgvatmn]|sec|hz|pa|db)|.{1,4}/.{1,5}|deg|rad|dps|min|rpm|"
)
_CHARACTERS_AT_ONCE = 8_000_000
_LARGEST = float(np.finfo(np.float32).max)
# What a mark looks like where it cannot be one that groups thousands.
_DECIMAL = r"{0}(?!\d{{3}}(?![\deE]))|(?<![\d.,])0?{0}|\d{{4}}{0}|[.,]\d{{3}}(?<!{0}\d{{3}}){0}"


@dataclass(frozen=True, eq=False)
class Table:
    grid: Grid
    first_row: int  # the grid's first row of data
    header: tuple[str, ...]  # one cell a column, or none at all
    probe: list[list[str]]  # the first rows of data, all equally wide
    units: tuple[str, ...] = ()  # a row of them under the headings

    @property
    def name(self) -> str:
        return self.grid.name

    @property
    def rows(self) -> range:
        return range(self.first_row, len(self.grid.lines))

    @cached_property
    def names(self) -> tuple[str, ...]:
        """A name of its own for each column: its heading, or else its number."""
        header = self.header or [""] * len(self.probe[0])
        uses = Counter(header)
        return tuple(
            f"column {i}" if not text else text if uses[text] == 1 else f"{text} (column {i})"
            for i, text in enumerate(header, 1)
        )

    def find(self, chosen: Iterable[str]) -> list[int]:
        """By name, by number from 1, by a range such as 2-151, or as first or last."""
        places = {"first": 0, "last": len(self.names) - 1}
        places |= {name_key(name): c for c, name in enumerate(self.names)}
        places |= {name: c for c, name in enumerate(self.names)}
        columns = []
        for text in map(str.strip, chosen):
            span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)
            if (place := places.get(text, places.get(name_key(text)))) is not None:
                columns.append(place)
            elif span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(self.names):
                columns += range(int(span[1]) - 1, int(span[2] or span[1]))
            elif "," in text:
                columns += self.find(text.split(","))
            elif text:
                raise StudioError(
                    f"{self.name} has no column {text!r}. It has: {listed(self.names)}."
                )
        return columns

    def named(self, names: Sequence[str]) -> list[int] | None:
        """The columns with these names, whatever their case and order; None unless all are here."""
        return places_of(names, self.names)

    def texts(self, column: int) -> list[str]:
        return [self.grid.cell(row, column) for row in self.rows]

    def numbers(self, columns: Sequence[int], dtype: type = np.float32) -> Array:
        """(rows, columns). A cell that is no finite number is named in the error."""
        return self.compact_numbers(columns, dtype).astype(dtype, copy=False)

    def compact_numbers(self, columns: Sequence[int], dtype: type = np.float32) -> Array:
        """As bytes if they all are, which take a quarter of the room."""
        grid, lines = self.grid, self.grid.lines[self.first_row :]
        if self._too_wide:
            raise StudioError(self._too_wide)
        # Bytes, such as pixels, parse ten times faster. Older NumPy cuts off fractions, and warns.
        with warnings.catch_warnings(action="error", category=DeprecationWarning):
            for kind in (np.uint8, dtype):
                if (values := self._in_parts(lines, columns, kind)) is not None:
                    return values
        width = len(self.probe[0])
        rows = (_padded(grid.cells(row), width) for row in self.rows)
        text = "\n".join("\t".join([cells[c] or "?" for c in columns]) for cells in rows)
        lines = self._with_decimal_points(text.translate(_PLAIN), columns).split("\n")
        every = range(len(columns))
        if (values := _parsed(lines, "\t", every, dtype)) is not None:
            return values
        row = _first_fault(lines, dtype)
        column = _first_fault(lines[row].split("\t"), dtype)
        self._refuse(row, columns[column], "is not a number that a network can take")

    def _in_parts(self, lines: list[str], columns: Sequence[int], dtype: type) -> Array | None:
        values: Array = np.empty((len(lines), len(columns)), dtype)
        size = _CHARACTERS_AT_ONCE // len(lines[-1]) + 1
        for start in range(0, len(lines), size):
            report(f"Reading {self.name}", start, len(lines))
            part = _parsed(lines[start : start + size], self.grid.delimiter, columns, dtype)
            if part is None:
                return None
            values[start : start + size] = part
        return values

    @cached_property
    def _too_wide(self) -> str:
        """A cell too many has pushed its neighbours into the wrong columns."""
        grid, width = self.grid, len(self.probe[0])
        for row in self.rows:
            if grid.delimiter and grid.lines[row].count(grid.delimiter) < width:
                continue
            if (found := _width(grid.cells(row))) > width:
                return (
                    f"{self.name}, row {grid.row_numbers[row]} has {found} cells, where the "
                    f"table has {width} column(s)."
                )
        return ""

    def _with_decimal_points(self, text: str, columns: Sequence[int]) -> str:
        if "," not in text:
            return text
        comma, point = (m in text and re.search(_DECIMAL.format(f"[{m}]"), text) for m in ",.")
        if point and not comma:
            return text.replace(",", "")
        if comma and not point and re.search(r"\.\d{3},", text):
            return text.replace(".", "").replace(",", ".")
        if (comma or self.grid.delimiter == ";") and (point or "." not in text):
            return text.replace(",", ".")
        before = text[: text.index("." if comma else ",")]
        column = columns[before.rpartition("\n")[2].count("\t")]
        advice = "may hold decimals or thousands. Save it with decimal points and no grouping"
        self._refuse(before.count("\n"), column, advice)

    def _refuse(self, row: int, column: int, fault: str) -> NoReturn:
        cell = self.grid.cell(self.rows[row], column)
        heading = f" ({self.header[column]})" if self.header and self.header[column] else ""
        place = f"row {self.grid.row_numbers[self.rows[row]]}, column {column + 1}{heading}"
        problem = f"{cell[:40]!r} {fault}" if cell else "the cell is empty"
        raise StudioError(f"{self.name}, {place}: {problem}.")


@lru_cache(4096)  # wide tables repeat a few values
def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and not _DATE.fullmatch(cell)


@lru_cache(4096)
def is_text(cell: str) -> bool:
    return not is_number(cell) and not _MISSING.fullmatch(cell)


def table_of(grid: Grid, above: int | None = None) -> Table:
    """`above` is how many rows stand above the data. Without it, that is found from the cells."""
    rows = [grid.cells(row) for row in range(min(len(grid.lines), PROBED_ROWS + (above or 0)))]
    if above is None:
        first, headers = _first_data(grid, rows)
    elif above >= len(rows):
        raise StudioError(f"{grid.name} has no rows below the first {above:,}.")
    else:
        first = above
        headers = [cells for cells in rows[:above] if 2 * _width(cells) >= _width(rows[above])]
    widths = Counter(_width(cells) for cells in rows[first:])
    width = max(widths, key=lambda w: (widths[w], w))
    has_units = len(headers) > 1 and _are_units(headers[-1])
    units = headers.pop() if has_units else []
    header = headers[-1] if headers else []
    if grid.delimiter is None and len(header) != _width(rows[first]):
        header = []
    width = max(_width(header), width)
    probe = [_padded(cells, width)[:width] for cells in rows[first:]]
    header, units = (_padded(cells, width)[:width] if cells else [] for cells in (header, units))
    return Table(grid, first, tuple(header), probe, tuple(units))


def _first_data(grid: Grid, rows: list[list[str]]) -> tuple[int, list[list[str]]]:
    """The first row of data, and the rows above it that may be headings or units."""
    patterns = [tuple(i for i, cell in enumerate(cells) if is_number(cell)) for cells in rows]
    # Of equally common patterns the later one wins, since titles come first.
    usual = Counter(pattern for pattern in reversed(patterns) if pattern).most_common(1)
    if not usual:
        raise StudioError(f"{grid.name} holds no numbers.")
    numeric = usual[0][0]
    first = patterns.index(numeric)
    first += len(rows) > first + 1 and _heads_labels(rows[first], rows[first + 1])
    width = _width(rows[first])
    # Faulty rows at the top are data too, and must be reported rather than skipped.
    while first and _is_data(rows[first - 1], numeric, width):
        first -= 1
    headers = [cells for cells in rows[:first] if _is_header(cells, numeric)]
    if headers and headers[-1] is not rows[first - 1] and _are_units(rows[first - 1]):
        headers.append(rows[first - 1])  # with gaps, where a column has no unit
    return first, headers


def _are_units(cells: list[str]) -> bool:
    named = [cell for cell in cells if cell]
    units = sum(bool(_UNIT.fullmatch(cell)) for cell in named)
    return 2 * units > len(named) or 2 * len({*named}) <= len(named)


def with_numbered_header(table: Table) -> Table:
    """In a data set, a first row of 0, 1, 2 and so on is pandas' header, and no sample."""
    cells = table.probe[0]
    counting = [cell for cell in cells if is_number(cell)]
    starts = (0, 1) if len(counting) > 3 and len(table.probe) > 1 and not table.header else ()
    if any(counting == [str(i + s) for i in range(len(counting))] for s in starts):
        return Table(table.grid, table.first_row + 1, tuple(cells), table.probe[1:])
    return table


def series_in(grid: Grid, first: int) -> list[Array]:
    """Each row's numbers from column `first` on. Rows of one length are parsed together."""
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for row in range(len(grid.lines)):
        cells = grid.cells(row)
        groups[max(filled_length(cells), first + 1), len(cells)].append(row)
    found: dict[int, Array] = {}
    for (length, width), rows in groups.items():
        lines, numbers = [grid.lines[r] for r in rows], [grid.row_numbers[r] for r in rows]
        blank = [""] * max(width, length)
        table = Table(replace(grid, lines=lines, row_numbers=numbers), 0, (), [blank])
        found.update(zip(rows, table.numbers(range(first, length)), strict=True))
    return [found[row] for row in range(len(found))]


def filled_length(cells: list[str]) -> int:
    ends = (i for i in range(len(cells), 0, -1) if cells[i - 1].lower() not in ("", "nan", "?"))
    return next(ends, 0)


def _is_data(cells: list[str], numeric: tuple[int, ...], width: int) -> bool:
    if not numeric[0] and is_text(cells[0]) and _width(cells) != width:
        return False  # a title that holds a number
    if _heads_labels(cells, []):
        return False
    own = [_padded(cells, width)[i] for i in numeric]
    counting = [cell for cell in own if is_number(cell)]
    if not is_number(cells[0]) and len(counting) > 1:
        starts = (0, 1) if len(counting) > 3 else (0,)
        if any(counting == [str(i + s) for i in range(len(counting))] for s in starts):
            return False  # columns headed by their numbers
    is_unit = {*own} <= {"", "-"}  # of a number that has none
    return bool(counting) or not (is_unit or any(map(is_text, own)))


def _heads_labels(cells: list[str], below: list[str]) -> bool:
    """Whether it is a header, although its other cells may be numbers such as wavelengths."""
    ends = {cells[0], cells[-1]} - {*below}
    return any(name_key(cell) in ("label", "class") for cell in ends)


def _is_header(cells: list[str], numeric: tuple[int, ...]) -> bool:
    # The column of an index often has no heading.
    blank = [i for i in numeric if not _padded(cells, numeric[-1] + 1)[i]]
    return not blank or (len(blank) == 1 and len(numeric) > (1 if blank[0] == numeric[0] else 3))


def _width(cells: list[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if cells[i - 1]), 0)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells if len(cells) >= width else cells + [""] * (width - len(cells))


def _parsed(
    lines: list[str], delimiter: str | None, columns: Sequence[int] | None, dtype: type
) -> Array | None:
    with suppress(ValueError), np.errstate(over="ignore"):
        values: Array = np.loadtxt(
            lines,
            dtype,
            comments=None,
            delimiter=delimiter,
            usecols=columns,
            ndmin=2,
            quotechar='"',
        )
        if len(values) == len(lines) and _is_in_range(values):
            return values
    return None


def _is_in_range(values: Array) -> bool:
    return -_LARGEST <= float(values.min()) <= float(values.max()) <= _LARGEST


def _first_fault(lines: list[str], dtype: type) -> int:
    """Found by halving, so that the parser itself says what is no number."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        is_faulty = _parsed(lines[low:middle], "\t", None, dtype) is None
        low, high = (low, middle) if is_faulty else (middle, high)
    return low
