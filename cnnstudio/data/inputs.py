"""Whatever a user brings, as samples for a network."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.arrays import array_samples, read_array
from cnnstudio.data.columns import ColumnChoice, choice_for, table_samples
from cnnstudio.data.file_kinds import is_note, is_table, kind_by_name, kind_of
from cnnstudio.data.folders import files_in
from cnnstudio.data.grid import read_grid, text_grid
from cnnstudio.data.images import read_picture
from cnnstudio.data.lazy import Lazy
from cnnstudio.data.prepare import prepare, sized_for
from cnnstudio.data.reading import OF_TEXT, Reading
from cnnstudio.data.recording import windows
from cnnstudio.data.sample import Sample
from cnnstudio.data.sound import read_sound
from cnnstudio.data.table import table_of
from cnnstudio.data.ts import read_series

_PASTED = "The pasted table"
_OPEN = Reading()
# The options that say something of an input without labels, by its kind.
_OPTIONS = {
    "table": (*OF_TEXT, "columns", "ignore", "keep", "time", "axes"),
    "array": ("columns", "axes"),
    "series": ("encoding",),
}

Skipped = list[tuple[str, str]]  # a file's name, and why


def read_input(
    path: str | os.PathLike[str],
    network: Network,
    columns: Sequence[str] | None = None,
    **reading: Any,
) -> Array:
    """A file or a folder as a batch for this network, prepared as its Input block says.

    A recording that is longer than the input gives one sample a window. With fit="own" the batch
    has the file's size, for `network.with_input(shape=batch.shape[1:])`.
    """
    batch: list[Array] = []
    given = Reading.from_options(reading | {"columns": columns})
    for sample in every_sample([Path(path)], network.input, given):
        spec = sized_for(network, sample).input
        if batch and batch[0].shape != spec.shape:
            raise StudioError(
                f"A batch has one size, but {sample.name} is {shape_text(spec.shape)} and those "
                f"before it are {shape_text(batch[0].shape)}. Read the files one by one."
            )
        batch += [prepare(window, spec) for window in windows(sample, spec, given.hop)]
    return np.stack(batch)


def read_samples(path: Path, spec: InputSpec, given: Reading = _OPEN) -> Sequence[Sample]:
    if path.is_dir():
        return read_many([path], spec, given)
    return _read_file(path, path.name, spec, given)


def read_many(paths: Iterable[Path], spec: InputSpec, given: Reading = _OPEN) -> Sequence[Sample]:
    """Files and folders. Pictures and sounds are read only when they are asked for."""
    entries: list[Sample | tuple[Path, str]] = []
    for path, name in _files(paths, spec):
        if kind_by_name(name) in ("image", "sound"):
            entries.append((path, name))
            continue
        # Only reading a table or an array tells how many samples it holds.
        try:
            entries += _read_file(path, name, spec, given)
        except (StudioError, OSError):
            entries.append((path, name))  # fails again in its turn, and spares the others
    return _Files(partial(_read_entry, entries, spec, given), range(len(entries)), entries)


def every_sample(
    paths: Iterable[Path], spec: InputSpec, given: Reading, skipped: Skipped | None = None
) -> Iterator[Sample]:
    """Like `read_many`, with one file in memory at a time.

    Given `skipped`, a folder's files that are of no use go into it, and stop nothing.
    """
    paths, failure, count = list(paths), None, 0
    for path, name in _files(paths, spec, skipped):
        try:
            samples = _read_file(path, name, spec, given)
        except (StudioError, OSError) as error:
            if skipped is None or path in paths:
                raise
            failure = failure or error
            skipped.append((name, explain(error)))
        else:
            count += 1
            yield from samples
    if failure and not count:
        raise failure


def sample_name(samples: Sequence[Sample], index: int) -> str:
    """Reads no file."""
    entry = samples.entries[index] if isinstance(samples, _Files) else samples[index]
    return entry.name if isinstance(entry, Sample) else entry[1]


def pasted_samples(text: str, spec: InputSpec, given: Reading = _OPEN) -> Sequence[Sample]:
    return table_samples(table_of(text_grid(text, _PASTED, given.delimiter)), spec, given)


def column_choice(source: Path | str, spec: InputSpec) -> ColumnChoice | None:
    """The columns of a file or of pasted text; None for a file that is no table."""
    if isinstance(source, str):
        return choice_for(table_of(text_grid(source, _PASTED)), spec)
    if source.is_dir() or not is_table(source):
        return None
    return choice_for(table_of(read_grid(source, source.name)), spec)


@dataclass(frozen=True, eq=False)
class _Files(Lazy[Sample]):
    entries: list[Sample | tuple[Path, str]]


def _read_entry(
    entries: list[Sample | tuple[Path, str]], spec: InputSpec, given: Reading, index: int
) -> Sample:
    if isinstance(entry := entries[index], Sample):
        return entry
    try:
        return _read_file(*entry, spec, given)[0]
    except OSError as error:
        raise StudioError(explain(error)) from None


def _read_file(path: Path, name: str, spec: InputSpec, given: Reading) -> list[Sample]:
    kind = kind_of(path)
    _check_options(given, kind, name, spec)
    if kind == "table":
        return table_samples(table_of(read_grid(path, name, given), given.header), spec, given)
    if kind == "array":
        values = read_array(path, key=",".join(given.columns or ()))
        return array_samples(values, name, spec, given.axes)
    if kind == "series":
        signals = read_series(path, name, given).signals
        return [Sample(f"{name}[{i}]", signal) for i, signal in enumerate(signals)]
    if kind == "sound":
        return [read_sound(path, name)]
    if kind == "image":
        return [read_picture(path, name, max(1024, *spec.shape))]
    what = "a zip archive" if kind == "zip" else "an IDX file"
    raise StudioError(f"{name} is {what}, which can only be opened as a labelled data set.")


def _check_options(given: Reading, kind: str, name: str, spec: InputSpec) -> None:
    is_signal = len(spec.shape) < 3
    allowed = ("shape", *("window", "hop") * is_signal, *_OPTIONS.get(kind, ()))
    given.refuse_all_but(allowed, f"{name}, as an input without labels")
    for option, own in (("shape", spec.shape), ("window", spec.shape[-1])):
        if getattr(given, option) not in (None, own):
            raise StudioError(
                f"That {option} is not the network's, which takes {shape_text(spec.shape)}."
            )


def _files(
    paths: Iterable[Path], spec: InputSpec, skipped: Skipped | None = None
) -> Iterator[tuple[Path, str]]:
    paths = list(paths)
    are_named_apart = len({path.name for path in paths}) == len(set(paths))
    for path in paths:
        if path.is_dir():
            names = _inputs_in(path, spec, [] if skipped is None else skipped)
            yield from ((path / name, name) for name in names)
        else:
            yield path, path.name if are_named_apart else str(path)


def _inputs_in(folder: Path, spec: InputSpec, skipped: Skipped) -> list[str]:
    media, a_medium = ("image", "an image") if len(spec.shape) == 3 else ("sound", "a sound")
    names = files_in(folder)
    kinds = {n: kind_by_name(n) for n in names if not is_note(n.rpartition("/")[2])}
    # Beside pictures or sounds, a table is a list of labels rather than an input.
    for wanted, what in (
        ({media}, a_medium),
        ({"table", "array", "series"}, "a table or an array"),
    ):
        if found := [name for name, kind in kinds.items() if kind in wanted]:
            skipped += [(n, f"It is not {what}.") for n in names if kinds.get(n) not in wanted]
            return found
    raise StudioError(f"The folder {folder} holds no {media}s, tables or arrays.")
