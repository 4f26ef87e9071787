"""Tables as CSV, for a spreadsheet, and the table of blocks as Markdown too."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from cnnstudio.core.arrays import printable, shape_text
from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.summary import COLUMNS, Row, block_rows, total_row

_CSV_COLUMNS = (
    "Block",
    "Shape",
    "Parameters",
    "Stored",
    "MACs",
    "Memory (bytes)",
    "Receptive field",
)


def save_table(network: Network, path: Path) -> None:
    write = {".csv": _csv, ".md": _markdown}.get(path.suffix.lower())
    if write is None:
        raise StudioError(f"{path.name} must end in .csv or .md.")
    rows = block_rows(network)
    with replacing(path) as file:
        file.write(write([*rows, total_row(rows)]))


def csv_of(rows: Iterable[Sequence[object]]) -> bytes:
    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        # A spreadsheet would run a name such as "=1+1", and may start a cell at a semicolon.
        return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", printable(value))

    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read "×"


def _csv(rows: list[Row]) -> bytes:
    lines: list[Sequence[object]] = [_CSV_COLUMNS]
    for row in rows:
        shape, field = shape_text(row.shape or ()), shape_text(row.receptive_field or ())
        lines.append((row.name, shape, row.parameters, row.stored, row.macs, row.memory, field))
    return csv_of(lines)


def _markdown(rows: list[Row]) -> bytes:
    lines = [COLUMNS, ("---", *["---:"] * (len(COLUMNS) - 1))]
    for row in rows:
        name = re.sub(r"[\\`*_\[\]<>|&~$:@]", r"\\\g<0>", printable(row.name))
        lines.append((name, *row.cells()[1:]))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines).encode()
