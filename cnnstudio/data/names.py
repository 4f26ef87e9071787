"""The names of columns and classes: when two are the same, and how a list of them is shown."""

import math
import re
import unicodedata
from collections.abc import Sequence

LABEL_HEADINGS = ("label", "class", "target", "category")

_MOST_LISTED = 12
_UNIT = re.compile(r"\s*[(\[].*[)\]]$")


def name_key(name: str) -> str:
    """The same for names that differ only in letter case, or in how an accent is stored."""
    return unicodedata.normalize("NFC", name).strip().casefold()


def column_key(name: str) -> str:
    """The same for `acc_x` and `Acc X (g)`."""
    return re.sub(r"[\s_]", "", _UNIT.sub("", name_key(name))) or name


def missing_among(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    here = set(map(column_key, names))
    return [name for name in wanted if column_key(name) not in here]


def taken_in_order(wanted: Sequence[str], names: Sequence[str], source: str) -> str:
    """What to say where a table has headings, but none of those that are wanted."""
    if not names or not wanted or len(missing_among(wanted, names)) < len(wanted):
        return ""
    return f"{source} has no column {listed(wanted)}. Its own are taken in their order."


def places_of(wanted: Sequence[str], names: Sequence[str]) -> list[int] | None:
    """Where each wanted name stands among the names; None unless all do."""
    found = [-1] * len(wanted)
    for key in (str, name_key, column_key):
        places = {key(name): i for i, name in enumerate(names)} if -1 in found else {}
        found = [
            places.get(key(name), -1) if at < 0 else at
            for name, at in zip(wanted, found, strict=True)
        ]
    return None if -1 in found or len(set(found)) < len(found) or not found else found


def words_of(name: str) -> list[str]:
    """'patientID (old)' as patient, id, old."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def number_in(text: str) -> float | None:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def class_name(text: str) -> str:
    """1, 1.0 and 1.0000e+00 are one class."""
    number = number_in(text)
    is_whole = number is not None and number.is_integer()
    return str(int(number or 0)) if is_whole else unicodedata.normalize("NFC", text.strip())


def listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= _MOST_LISTED else [*names[:6], "…", names[-1]])
