"""Text files, workbooks and pasted text as a grid of cells."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS
from cnnstudio.data.unpacking import unpacked
from cnnstudio.data.workbook import workbook_text

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", *WORKBOOK_SUFFIXES)
PROBED_ROWS = 200

# Digits give a detector little to go on, so it chooses among what spreadsheets write.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "cp1252"]
_QUOTED = re.compile(r'(?<![^,;\t\n])"(?:[^"]|"")*+"(?![^,;\t\n])')
_EMPTY = re.compile(r'[\s,;|"]*(?:$|```|#(?![A-Z/0]+[!?]|N/A))')  # a comment, but not #DIV/0!
_ONE_NUMBER = re.compile(r"\s*[-+−]?\d+(,\d+)?([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything, each kept as one line so that NumPy can parse them in bulk."""

    name: str
    lines: list[str]
    row_numbers: list[int]  # as an editor or a spreadsheet shows them
    delimiter: str | None  # None: any white space

    def cell(self, row: int, column: int) -> str:
        line = self.lines[row]
        if column > 8 and self.delimiter and '"' not in line:  # a wide table's last column
            before, _, last = line.rpartition(self.delimiter)
            if before.count(self.delimiter) == column - 1:
                return last.strip()
        cells = self.cells(row) if '"' in line else line.split(self.delimiter, column + 1)
        return cells[column].strip() if column < len(cells) else ""

    def cells(self, row: int) -> list[str]:
        line = self.lines[row]
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.delimiter)]
        reader = csv.reader([line], delimiter=self.delimiter or " ", skipinitialspace=True)
        try:
            return [cell.strip() for cell in next(reader)]
        except csv.Error:
            number = self.row_numbers[row]
            raise StudioError(f"{self.name}, row {number}: a quote is not closed.") from None


def is_table(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)


def read_grid(path: Path, name: str) -> Grid:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return text_grid(workbook_text(path), name, "\t")
    data = unpacked(path, MAX_TABLE_BYTES)
    if data.isascii() and b"\0" not in data:  # UTF-16 has zeros
        return text_grid(data.decode(), name)
    from charset_normalizer import from_bytes

    text = from_bytes(bytes(data), threshold=10, cp_isolation=_ENCODINGS).best()
    if text is None:
        raise StudioError(f"{name} is not text. Save it as CSV or XLSX.")
    return text_grid(str(text), name)


def text_grid(text: str, name: str, delimiter: str | None = None) -> Grid:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.strip("\ufeff\x1a")
    if len(text) > MAX_TABLE_ROWS and text.count("\n") > MAX_TABLE_ROWS:
        raise StudioError(f"{name} is past the limit of {MAX_TABLE_ROWS:,} rows.")
    # A heading may hold a line break, between quotes.
    head = _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), text[:65536])
    lines = (head + text[65536:]).split("\n")
    numbers = [i for i, line in enumerate(lines, 1) if not _EMPTY.match(line)]
    if not numbers:
        raise StudioError(f"{name} is empty.")
    kept = [lines[number - 1] for number in numbers]
    return Grid(name, kept, numbers, delimiter or _delimiter(kept[:PROBED_ROWS]))


def _delimiter(lines: list[str]) -> str | None:
    body = [_QUOTED.sub("0", line) for line in lines[len(lines) // 2 :]]

    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in body) >= len(body)

    for delimiter in ";\t|":
        if is_usual(re.escape(delimiter)):
            return delimiter
    if _is_one_column(lines):
        return "\t"
    spaced_decimal_commas = is_usual(r",\d+ +[-+]?\d|^\s*[-+]?\d+ +[-+]?\d+,\d")
    if is_usual(",") and not spaced_decimal_commas:
        return ","
    return None if is_usual(r"\S\s+\S") else "\t"


def _is_one_column(lines: list[str]) -> bool:
    """Whether rows such as `1,5` are one number each, and not two whole numbers."""
    first = next((i for i, line in enumerate(lines) if _ONE_NUMBER.fullmatch(line)), None)
    if first is None or any(re.search(r"\d\.\d|,.*,|,\s*$", line) for line in lines[first:]):
        return False
    if first:
        return "," not in _QUOTED.sub("", lines[first - 1])
    return any("," not in line or re.search(r",0\d|-0,", line) for line in lines)
