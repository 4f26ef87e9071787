"""A spreadsheet's cells as text."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SHEET_CELLS, MAX_TABLE_BYTES
from cnnstudio.data.unpacking import check_size, open_member

# A cell that has only a style closes its own tag, and takes no room.
_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]{0,200}>""")
_NUMBER = re.compile(r"(?m)(^|\t)-?\d[-+\d.,e]*(\t|$)")
_BYTES_AT_ONCE = 1 << 22
_LONGEST_TAG = 256
_ODS_CELLS = "content.xml"

Sheet = Iterable[Iterable[object]]


def workbook_text(path: Path) -> str:
    """The first visible sheet that holds numbers, with tabs between its cells; else the first."""
    first = ""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
        try:
            for rows in (_zipped_sheets if is_zip else _xls_sheets)(file, path.name):
                text = "\n".join("\t".join(map(_cell_text, row)) for row in rows)
                if _NUMBER.search(text):
                    return text
                first = first or text
        except (StudioError, MemoryError):
            raise
        except Exception:  # xlrd raises whatever a damaged record leads to
            raise StudioError(f"{path.name} is damaged, locked, or is not a workbook.") from None
    return first


def _xls_sheets(file: IO[bytes], name: str) -> Iterator[Sheet]:
    """Not by calamine, which some damaged files of this kind send round a loop for ever."""
    import xlrd

    def value_of(cell: Any) -> object:
        match cell.ctype:
            case xlrd.XL_CELL_DATE:
                moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
                return moment.time() if cell.value < 1 else moment
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                return ""
        return cell.value

    check_size(file.seek(0, io.SEEK_END), MAX_TABLE_BYTES, name)
    file.seek(0)
    book = xlrd.open_workbook(file_contents=file.read(), logfile=io.StringIO(), on_demand=True)
    for sheet in map(book.sheet_by_index, range(book.nsheets)):
        if not sheet.visibility:
            yield (map(value_of, row) for row in sheet.get_rows())


def _zipped_sheets(file: IO[bytes], name: str) -> Iterator[Sheet]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    _check_archive(file, name)
    file.seek(0)
    book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            yield cells.to_python(skip_empty_area=False)


def _check_archive(file: IO[bytes], name: str) -> None:
    """The parser tests no checksum, and ends the process if a sheet does not fit in memory."""
    with zipfile.ZipFile(file) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), MAX_TABLE_BYTES, name)
        for member in archive.infolist():
            with open_member(archive, member) as stream:
                is_ods = member.filename == _ODS_CELLS
                rows, columns = (_ods_extent if is_ods else _xlsx_extent)(stream)
            if rows * columns > MAX_SHEET_CELLS:
                raise StudioError(
                    f"{name} has {rows:,} rows and {columns:,} columns, which is past "
                    f"the limit of {MAX_SHEET_CELLS:,} cells. Is there a stray cell far out?"
                )


def _ods_extent(stream: IO[bytes]) -> tuple[int, int]:
    """Of all sheets, one under another, as all are read at once. Rows and cells can be repeated."""
    top = row = column = rows = columns = 0

    def count(tag: str, attributes: dict[str, str]) -> None:
        nonlocal top, row, column, rows, columns
        if tag in ("table:table-cell", "table:covered-table-cell"):
            column += max(1, int(attributes.get("table:number-columns-repeated", 1)))
            if any(key.startswith("office:") or key == "table:formula" for key in attributes):
                rows, columns = top + row, max(columns, column)
        elif tag == "table:table-row":
            row, column = row + max(1, int(attributes.get("table:number-rows-repeated", 1))), 0
        elif tag == "table:table":
            top, row = rows, 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = count
    parser.ParseFile(stream)
    return rows, columns


def _xlsx_extent(stream: IO[bytes]) -> tuple[int, int]:
    rows, headings, part = 0, set[bytes](), b""
    while more := stream.read(_BYTES_AT_ONCE):
        part = part[-_LONGEST_TAG:] + more
        if cells := _FILLED_CELL.findall(part):
            headings |= {letters for letters, _ in cells}
            rows = max(rows, *map(int, {digits for _, digits in cells}))
    return rows, max(map(_column_number, headings), default=0)


def _column_number(letters: bytes) -> int:
    return sum((c - ord("A") + 1) * 26**i for i, c in enumerate(reversed(letters.upper())))


def _cell_text(cell: object) -> str:
    return " ".join(str(cell).replace('"', "'").split())
