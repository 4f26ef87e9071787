"""A project in a .cnn file: project.json and its arrays, beside the network's own members."""

import json
import os
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.limits import MAX_PROJECT_BYTES
from cnnstudio.data.bundled import BUNDLED
from cnnstudio.data.reading import Reading
from cnnstudio.formats.document import (
    DAMAGE,
    field_of,
    items_of,
    opened,
    read_member,
    read_network,
    write_document,
)
from cnnstudio.learn.settings import Settings
from cnnstudio.project.data import DataChoice, Place
from cnnstudio.project.document import Document, Preferences
from cnnstudio.project.saved_input import input_entry, read_input_entry
from cnnstudio.project.saved_runs import read_runs, run_entries
from cnnstudio.project.state import Origin, State

PROJECT = "project.json"
UNREADABLE = "unreadable"  # the stamp of a file that is no zip, or is still being copied


def write_project(document: Document, file: IO[bytes], folder: Path) -> None:
    """Paths are written relative to `folder`, so that it can be moved as a whole."""
    state, data = document.state, document.data
    members: dict[str, Array] = {}
    origin = state.source.origin
    files = [_relative(Path(name), folder) for name in origin.files]
    entries = {
        "input": input_entry(state, members) | {"from": origin.option_values() | {"files": files}},
        "data": data
        and {
            "place": _place_entry(data.place, folder),
            "given": data.given.given,
            "reading": data.reading.given,
            "test": data.test and _place_entry(data.test, folder),
        },
        "settings": document.settings.option_values(),
        "preferences": document.preferences.option_values(),
        "runs": run_entries(document.runs, state.network, members),
    }
    text = json.dumps(entries, separators=(",", ":"), allow_nan=False)
    if len(text) > MAX_PROJECT_BYTES:  # it could not be opened again
        raise StudioError(f"The runs take over {MAX_PROJECT_BYTES:,} bytes. Clear them.")
    write_document(state.network, file, {PROJECT: text, **members})


def read_project(
    file: IO[bytes], name: str, folder: Path, layers: Mapping[str, type[Layer]]
) -> Document:
    with opened(file, name) as archive:
        network = read_network(archive, layers)
        if PROJECT not in archive.NameToInfo:  # a network alone, as in every file of version 1
            return Document(State.of(network))
        entries = json.loads(read_member(archive, PROJECT, MAX_PROJECT_BYTES))
        shown = field_of(entries, "input", dict)
        origin = Origin.from_options(field_of(shown, "from", dict))
        origin = replace(origin, files=tuple(str(_absolute(f, folder)) for f in origin.files))
        return Document(
            read_input_entry(shown, archive, network, origin),
            entries["data"] and _read_choice(field_of(entries, "data", dict), folder),
            Settings.from_options(field_of(entries, "settings", dict)),
            Preferences.from_options(field_of(entries, "preferences", dict)),
            read_runs(items_of(entries, "runs", dict), archive, network, layers),
        )


def stamp_of(file: Path | IO[bytes]) -> str | None:
    """Differs whenever a file's contents do, and is quick to find. None if there is no file."""
    try:
        with zipfile.ZipFile(file) as archive:
            return "".join(f"{member.CRC:08x}" for member in archive.infolist())
    except FileNotFoundError:
        return None
    except (*DAMAGE, OSError):
        return UNREADABLE


def _read_choice(entry: dict[str, Any], folder: Path) -> DataChoice:
    return DataChoice(
        _read_place(field_of(entry, "place", dict), folder),
        Reading.from_options(field_of(entry, "given", dict)),
        None if entry["test"] is None else _read_place(field_of(entry, "test", dict), folder),
        Reading.from_options(field_of(entry, "reading", dict)),
    )


def _place_entry(place: Place, folder: Path) -> dict[str, str]:
    return {"path": _relative(place, folder)} if isinstance(place, Path) else {"bundled": place}


def _read_place(entry: dict[str, Any], folder: Path) -> Place:
    if entry.get("bundled") in BUNDLED:
        return field_of(entry, "bundled", str)
    return _absolute(field_of(entry, "path", str), folder)


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()


def _absolute(text: str, folder: Path) -> Path:
    # Even to look at another computer's share would sign the user in to it. So it counts as moved.
    is_shared = text.replace("\\", "/").startswith("//")
    name = Path(text).name if is_shared else text
    return Path(os.path.normpath(folder / name.replace("\0", "")))
