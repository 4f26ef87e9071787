"""What kind of input a file is: by its name, or else by its first bytes."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cnnstudio.core.errors import StudioError
from cnnstudio.data.images import IMAGE_SUFFIXES
from cnnstudio.data.sound import SOUND_SUFFIXES

Kind = Literal["image", "sound", "table", "array", "series", "idx", "zip"]

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "image": IMAGE_SUFFIXES,
    "sound": SOUND_SUFFIXES,
    "table": (
        *(".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".arff", ".log"),
        *(".tra", ".tes", ".train", ".test", ".trn", ".tst", *WORKBOOK_SUFFIXES),
    ),
    "array": (".npy", ".npz", ".mat"),
    "series": (".ts",),
    "zip": (".zip",),
}
_KINDS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}
_IDX_NAME = re.compile(r"(?i)(idx\d[-.]\w+|ubyte|\.idx\d?)(\.gz)?$")
_NOTE = re.compile(
    r"(?i)(read_?me.*|licen[cs]e|credits|notes|copying|requirements)(\.(txt|md|rst))?"
)
_HEAD = 4096  # bytes


def kind_by_name(name: str) -> Kind | None:
    plain = name.lower()
    kind = _KINDS.get(f".{plain.removesuffix('.gz').rpartition('.')[2]}")
    if plain.endswith(".gz") and kind not in ("table", "series"):
        kind = None
    return kind or ("idx" if _IDX_NAME.search(name) else None)


def kind_of(path: Path) -> Kind:
    """Any other text is taken for a table. Any other file is named for what it is."""
    if kind := kind_by_name(path.name):
        return kind
    import puremagic

    with path.open("rb") as file:
        head = file.read(_HEAD)
    is_text = head.startswith((b"\xff\xfe", b"\xfe\xff")) or not re.search(rb"[\0-\x08]", head)
    # A signature of a few bytes also matches the start of much ordinary text.
    found = []
    with suppress(puremagic.PureError, ValueError):  # it matches nothing, or is empty
        found = [m for m in puremagic.magic_string(head) if len(m.byte_match) > 1 + 2 * is_text]
    # Many kinds share a signature: every Office document is a zip.
    found.sort(
        key=lambda match: (match.extension != path.suffix.lower(), match.extension != ".zip")
    )
    if found and (kind := kind_by_name(found[0].extension)) in ("image", "sound", "zip"):
        return kind
    if is_text and not (found and found[0].mime_type.startswith("application")):
        return "table"
    what = f"a file of the kind {found[0].name!r}" if found else "a kind of file that is not known"
    raise StudioError(
        f"{path.name} is {what}, which CNN Studio does not read. It reads images, sounds, "
        "tables, and NumPy and MATLAB arrays."
    )


def is_table(path: Path) -> bool:
    return kind_by_name(path.name) == "table"


def is_note(name: str) -> bool:
    """A hidden file, a read-me or the like. A picture is none, whatever its name."""
    return name.startswith((".", "~$")) or bool(
        _NOTE.fullmatch(name) and kind_by_name(name) in (None, "table")
    )
