"""Text files, workbooks and pasted text as a grid of cells."""

import csv
import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_TABLE_BYTES, MAX_TABLE_ROWS
from cnnstudio.data.file_kinds import WORKBOOK_SUFFIXES
from cnnstudio.data.reading import Delimiter, Question, Reading, Unclear
from cnnstudio.data.unpacking import unpacked
from cnnstudio.data.workbook import workbook_text

PROBED_ROWS = 200
DELIMITERS: dict[Delimiter, str | None] = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "space": None,
    "bar": "|",
}

_FOREIGN_CELL = re.compile(rb"(?<![^,;\t\r\n])[^,;\t\r\n\x80-\xff]*+[\x80-\xff][^,;\t\r\n]*")
_PACKED = re.compile(r"[\[(]?\s*(?:[-+]?[\d.]+(?:[eE][-+]?\d+)?(?:[\s,]+|[\])]?$)){8,}+[\])]?")
_QUOTED = re.compile(r'(?<![^,;\t\n])"(?:[^"]|"")*+"(?![^,;\t\n])')
_EMPTY = re.compile(r'[\s,;|"]*(?:$|```|#(?![A-Z/0]+[!?]|N/A))')  # a comment, but not #DIV/0!
_OPEN = Reading()
_WESTERN = "cp1252"
_ONE_NUMBER = re.compile(r"\s*[-+−]?\d+(,\d+)?([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything, each kept as one line so that NumPy can parse them in bulk."""

    name: str
    lines: list[str]
    row_numbers: list[int]  # as an editor or a spreadsheet shows them
    delimiter: str | None  # None: any white space
    encoding: str = ""  # of a text file
    is_unpacked: bool = False  # cells that held many numbers are now a column for each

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


def read_grid(path: Path, name: str, given: Reading = _OPEN) -> Grid:
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        if given.encoding or given.delimiter:
            raise StudioError(f"{name} is a workbook, which has no encoding or delimiter to set.")
        return text_grid(workbook_text(path), name, "tab")
    data = unpacked(path, MAX_TABLE_BYTES)
    encoding = given.encoding or _encoding_of(data, name)
    try:
        text = data.decode(encoding)
    except LookupError:
        raise StudioError(f"There is no text encoding named {encoding!r}.") from None
    except ValueError:
        raise StudioError(f"{name} is not {encoding} text. Set its encoding.") from None
    del data
    return replace(text_grid(text, name, given.delimiter), encoding=encoding)


def _encoding_of(data: bytes | bytearray, name: str) -> str:
    is_wide = b"\0" in data[:4096]  # as UTF-16 is
    if data.isascii() and not is_wide:
        return "utf-8"
    import chardet

    # Digits and repeats would drown the few words that tell.
    cells = [data] if is_wide else [*dict.fromkeys(map(bytes, _FOREIGN_CELL.findall(data)))]
    words, era = b" ".join(cells), chardet.EncodingEra.MODERN_WEB
    guesses = chardet.detect_all(
        words, True, encoding_era=era, prefer_superset=True, compat_names=False
    )
    if guesses[0]["encoding"] is None:
        raise StudioError(f"{name} is not text. Save it as CSV or XLSX.")
    # A word or two hardly tell Western Europe's code page from its neighbours', which are rarer.
    scores = {_WESTERN: 0.0} | {str(guess["encoding"]): guess["confidence"] for guess in guesses}
    best = max(scores, key=lambda each: scores[each] + 0.01 * (each == _WESTERN))
    if best not in (_WESTERN, "utf-8") and max(map(len, cells)) <= 2:
        ways = [str(guess["encoding"]) for guess in guesses[:5]]
        shown = " or ".join(f"{words[:20].decode(way, 'replace')} ({way})" for way in ways)
        raise Unclear(Question.about("encoding", f"Does {name} hold {shown}?", ways))
    return best


def text_grid(text: str, name: str, delimiter: Delimiter | None = None) -> Grid:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)  # macOS spells é as two characters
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
    last = [line.rstrip() for line in kept[-PROBED_ROWS:]]
    closed = sum(line.find(";") == len(line) - 1 and line.count(",") > 1 for line in last)
    if delimiter != "semicolon" and 2 * closed > len(last):
        kept = [line.rstrip().rstrip(";") for line in kept]  # it only ends the row
    found = DELIMITERS[delimiter] if delimiter else _delimiter(kept[:PROBED_ROWS], name)
    return _unpacked(Grid(name, kept, numbers, found))


def _unpacked(grid: Grid) -> Grid:
    """A cell that holds a whole sample, such as "70 80 82 …", becomes a column for each number."""
    last = grid.cells(len(grid.lines) - 1) if grid.delimiter else []
    packed = [c for c, cell in enumerate(last) if len(cell) > 14 and _PACKED.fullmatch(cell)]
    if not packed:
        return grid

    def numbers(cell: str) -> list[str]:
        return cell.strip("[]()").replace(",", " ").split()

    lines, counts = [], {c: len(numbers(last[c])) for c in packed}
    for row in range(len(grid.lines)):
        cells = grid.cells(row)
        for c in (c for c in packed if c < len(cells)):
            is_heading = row < PROBED_ROWS and cells[c][:1].isalpha()
            parts = (
                [f"{cells[c]} {i}" for i in range(counts[c])] if is_heading else numbers(cells[c])
            )
            cells[c] = "\t".join(parts)
        lines.append("\t".join(cells))
    return replace(grid, lines=lines, delimiter="\t", is_unpacked=True)


def _delimiter(lines: list[str], name: str) -> str | None:
    body = [_QUOTED.sub("0", line) for line in lines[len(lines) // 2 :]]

    def is_usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in body) >= len(body)

    # Beside tabs, spaces between numbers part columns too, unless one heading stands over them.
    is_mixed = any(re.search(r"(?:^|\s)[-+]?[\d.]+ +[-+]?[\d.]+(?:\s|$)", line) for line in body)
    top, last = lines[0], body[-1]
    is_packed = 2 * len(top.split()) < len(last.split()) and top.count("\t") == last.count("\t")
    for delimiter in ";\t|":
        if is_usual(re.escape(delimiter)):
            return None if delimiter == "\t" and is_mixed and not is_packed else delimiter
    if _is_one_column(lines, name):
        return "\t"
    is_spaced = is_usual(r",\d+ +[-+]?\d|^\s*[-+]?\d+ +[-+]?\d+,\d")
    has_decimal_commas = is_spaced and 4 * body[-1].count(",") >= len(body[-1].split()) - 4
    if is_usual(",") and not has_decimal_commas:
        return ","
    return None if is_usual(r"\S\s+\S") else "\t"


def _is_one_column(lines: list[str], name: str) -> bool:
    """Whether rows such as `1,5` are one number each, and not two whole numbers."""
    first = next((i for i, line in enumerate(lines) if _ONE_NUMBER.fullmatch(line)), None)
    if first is None or any(re.search(r"\d\.\d|,.*,|,\s*$", line) for line in lines[first:]):
        return False
    if first:
        return "," not in _QUOTED.sub("", lines[first - 1])
    if any("," not in line or re.search(r"-0,|[eE]", line) for line in lines):
        return True
    if odd := next((line.strip() for line in lines if re.search(r",0\d", line)), ""):
        text = f"In {name}, {odd} may be two columns (comma) or one number (semicolon)."
        raise Unclear(Question.about("delimiter", text, ["comma", "semicolon"]))
    return False
