"""The table of blocks as CSV, for a spreadsheet, or as Markdown."""

import csv
import io
import re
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


def _csv(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_CSV_COLUMNS)
    for row in rows:
        # A spreadsheet would run a name such as "=1+1", and may start a cell at a semicolon.
        name = re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", printable(row.name))
        shape, field = shape_text(row.shape or ()), shape_text(row.receptive_field or ())
        writer.writerow((name, shape, row.parameters, row.stored, row.macs, row.memory, field))
    return text.getvalue().encode("utf-8-sig")  # Excel needs the mark to read "×"


def _markdown(rows: list[Row]) -> bytes:
    lines = [COLUMNS, ("---", *["---:"] * (len(COLUMNS) - 1))]
    for row in rows:
        name = re.sub(r"[\\`*_\[\]<>|&~$:@]", r"\\\g<0>", printable(row.name))
        lines.append((name, *row.cells()[1:]))
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines).encode()
