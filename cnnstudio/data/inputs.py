"""Whatever a user brings, as samples for a network."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import overload

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.arrays import ARRAY_SUFFIXES, array_samples, read_array
from cnnstudio.data.columns import ChooseColumns, ColumnChoice, choice_for, table_samples
from cnnstudio.data.grid import TABLE_SUFFIXES, is_table, read_grid, text_grid
from cnnstudio.data.images import read_picture
from cnnstudio.data.prepare import prepare, sized_for
from cnnstudio.data.recording import windows
from cnnstudio.data.sample import Sample
from cnnstudio.data.sound import SOUND_SUFFIXES, read_sound
from cnnstudio.data.table import table_of

__all__ = [
    "IMAGE_SUFFIXES",
    "RECORDING_SUFFIXES",
    "SUFFIXES",
    "ChooseColumns",
    "ColumnChoice",
    "column_choice",
    "every_sample",
    "is_note",
    "pasted_samples",
    "read_input",
    "read_many",
    "read_samples",
    "sample_name",
]

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"),
    *(".pgm", ".ppm", ".pbm", ".pnm"),
)
RECORDING_SUFFIXES = (*TABLE_SUFFIXES, ".csv.gz", ".tsv.gz", *ARRAY_SUFFIXES)
SUFFIXES = (*IMAGE_SUFFIXES, *SOUND_SUFFIXES, *TABLE_SUFFIXES, *ARRAY_SUFFIXES)

_PASTED = "The pasted table"
_NOTES = ("readme", "license", "licence", "credits", "notes")

Columns = Sequence[str] | None


def read_input(path: str | os.PathLike[str], network: Network, columns: Columns = None) -> Array:
    """A file or a folder as a batch for this network, prepared as its Input block says.

    A recording that is longer than the input gives one sample a window. With fit="own" the batch
    has the file's size, for `network.with_input(shape=batch.shape[1:])`.
    """
    batch: list[Array] = []
    for sample in every_sample([Path(path)], network.input, columns):
        spec = sized_for(network, sample).input
        if batch and batch[0].shape != spec.shape:
            raise StudioError(
                f"A batch has one size, but {sample.name} is {shape_text(spec.shape)} and those "
                f"before it are {shape_text(batch[0].shape)}. Read the files one by one."
            )
        batch += [prepare(window, spec) for window in windows(sample, spec)]
    return np.stack(batch)


def is_note(name: str) -> bool:
    """A hidden file, a read-me or the like."""
    return name.lower().startswith((".", "~$", *_NOTES))


def read_samples(path: Path, spec: InputSpec, columns: Columns = None) -> Sequence[Sample]:
    if path.is_dir():
        return read_many([path], spec, columns)
    return _read_file(path, path.name, spec, columns)


def read_many(paths: Iterable[Path], spec: InputSpec, columns: Columns = None) -> Sequence[Sample]:
    """Files and folders. Pictures and sounds are read only when they are asked for."""
    entries: list[Sample | tuple[Path, str]] = []
    for path, name in _files(paths, spec):
        if path.suffix.lower() in (*IMAGE_SUFFIXES, *SOUND_SUFFIXES):
            entries.append((path, name))
            continue
        # Only reading a table or an array tells how many samples it holds.
        try:
            entries += _read_file(path, name, spec, columns)
        except (StudioError, OSError):
            entries.append((path, name))  # fails again in its turn, and spares the others
    return _Files(entries, spec, columns)


def every_sample(paths: Iterable[Path], spec: InputSpec, columns: Columns) -> Iterator[Sample]:
    """Like `read_many`, with one file in memory at a time."""
    for path, name in _files(paths, spec):
        yield from _read_file(path, name, spec, columns)


def sample_name(samples: Sequence[Sample], index: int) -> str:
    """Reads no file."""
    entry = samples.entries[index] if isinstance(samples, _Files) else samples[index]
    return entry.name if isinstance(entry, Sample) else entry[1]


def pasted_samples(text: str, spec: InputSpec, columns: Columns = None) -> Sequence[Sample]:
    return table_samples(table_of(text_grid(text, _PASTED)), spec, columns)


def column_choice(source: Path | str, spec: InputSpec) -> ColumnChoice | None:
    """The columns of a file or of pasted text; None for a file that is no table."""
    if isinstance(source, str):
        return choice_for(table_of(text_grid(source, _PASTED)), spec)
    if source.is_dir() or not is_table(source):
        return None
    return choice_for(table_of(read_grid(source, source.name)), spec)


class _Files(Sequence[Sample]):
    def __init__(
        self, entries: list[Sample | tuple[Path, str]], spec: InputSpec, columns: Columns
    ) -> None:
        self.entries, self._spec, self._columns = entries, spec, columns

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | Sequence[Sample]:
        if isinstance(index, slice):
            return _Files(self.entries[index], self._spec, self._columns)
        entry = self.entries[index]
        if isinstance(entry, Sample):
            return entry
        try:
            return _read_file(*entry, self._spec, self._columns)[0]
        except OSError as error:
            raise StudioError(explain(error)) from None


def _read_file(path: Path, name: str, spec: InputSpec, columns: Columns) -> list[Sample]:
    if is_table(path):
        return table_samples(table_of(read_grid(path, name)), spec, columns)
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return array_samples(read_array(path), name, spec)
    if path.suffix.lower() in SOUND_SUFFIXES:
        return [read_sound(path, name)]
    return [read_picture(path, name, max(1024, *spec.shape))]


def _files(paths: Iterable[Path], spec: InputSpec) -> Iterator[tuple[Path, str]]:
    paths = list(paths)
    are_named_apart = len({path.name for path in paths}) == len(set(paths))
    for path in paths:
        if path.is_dir():
            yield from ((path / name, name) for name in _listing(path, spec))
        else:
            yield path, path.name if are_named_apart else str(path)


def _listing(folder: Path, spec: InputSpec) -> list[str]:
    """The inputs in a folder and below it, in the order of a file manager."""
    from natsort import natsorted, ns

    names = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__"))]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        names += [prefix + n for n in files if not is_note(n)]
    media = IMAGE_SUFFIXES if len(spec.shape) == 3 else SOUND_SUFFIXES
    # Beside pictures or sounds, a table is a list of labels rather than an input.
    for suffixes in (media, RECORDING_SUFFIXES):
        if found := [name for name in names if name.lower().endswith(suffixes)]:
            return natsorted(found, alg=ns.IGNORECASE | ns.PATH)
    kind = "images" if len(spec.shape) == 3 else "sounds"
    raise StudioError(f"The folder {folder} holds no {kind}, tables or arrays.")
