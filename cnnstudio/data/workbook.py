"""A spreadsheet's cells as text."""

import re
import zipfile
from pathlib import Path
from typing import IO

from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SHEET_CELLS, MAX_TABLE_BYTES
from cnnstudio.data.unpacking import ZIP_DAMAGE, check_size, open_member

# A cell that has only a style closes its own tag, and takes no room.
_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,9})(\d{1,12})["'][^<>/]{0,200}>""")
_NUMBER = re.compile(r"(?m)(^|\t)-?\d[-+\d.,e]*(\t|$)")
_BYTES_AT_ONCE = 1 << 22
_LONGEST_TAG = 256


def workbook_text(path: Path) -> str:
    """The first visible sheet that holds numbers, with tabs between its cells; else the first."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    first = ""
    with path.open("rb") as file:
        try:
            _check_archive(file, path.name)
            file.seek(0)
            book = CalamineWorkbook.from_filelike(file)
            for sheet in book.sheets_metadata:
                if sheet.visible == SheetVisibleEnum.Visible:
                    cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                    rows = cells.to_python(skip_empty_area=False)
                    text = "\n".join("\t".join(map(_cell_text, row)) for row in rows)
                    if _NUMBER.search(text):
                        return text
                    first = first or text
        except StudioError:
            raise
        except (CalamineError, *ZIP_DAMAGE):
            raise StudioError(f"{path.name} is damaged, locked, or is not a workbook.") from None
    return first


def _check_archive(file: IO[bytes], name: str) -> None:
    """The parser tests no checksum, and ends the process if a sheet does not fit in memory."""
    if file.read(2) != b"PK":
        return
    with zipfile.ZipFile(file) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), MAX_TABLE_BYTES, name)
        for member in archive.infolist():
            with open_member(archive, member) as stream:
                rows, columns = _extent(stream)
            if rows * columns > MAX_SHEET_CELLS:
                raise StudioError(
                    f"{name} has a sheet of {rows:,} rows and {columns:,} columns, which is past "
                    f"the limit of {MAX_SHEET_CELLS:,} cells. Is there a stray cell far out?"
                )


def _extent(stream: IO[bytes]) -> tuple[int, int]:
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
