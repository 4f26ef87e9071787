"""The options that give some columns another role."""

from collections.abc import Sequence
from typing import Any

from cnnstudio.data.reading import NONE, Reading
from cnnstudio.data.sets.source import Preview, Role

_LISTS = {"value": "keep", "ignored": "ignore"}


def with_role(given: Reading, preview: Preview, places: Sequence[int], role: Role) -> Reading:
    """What the user has said of other columns stands."""
    names, were = [preview.names[c] for c in places], {preview.roles[c] for c in places}
    changes: dict[str, Any] = {"shape": None, "axes": None}  # they were of other values
    for option in ("label", "columns", "ignore", "keep"):
        changes[option] = [name for name in getattr(given, option) or () if name not in names]
    changes |= {option: NONE for option in ("group", "time") if option in were}
    if role in _LISTS:
        changes["columns" if role == "value" and given.columns else _LISTS[role]] += names
    elif role == "label":
        changes |= {"label": names, "task": None}
    else:
        changes[role] = names[0]
    return given.with_options(**{option: value or None for option, value in changes.items()})
