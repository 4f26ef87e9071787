"""A file a sample: images, sounds or recordings, labelled by folders, names or a table."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.limits import MAX_ARRAY_BYTES
from cnnstudio.data.images import read_pixels
from cnnstudio.data.inputs import IMAGE_SUFFIXES, RECORDING_SUFFIXES, is_note
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import Labels, classes_of
from cnnstudio.data.sets.layout import check_count, commonest, unequal, usual_length, with_kind
from cnnstudio.data.sets.listing import Listing
from cnnstudio.data.sets.parts import ARCHIVE_NAME
from cnnstudio.data.sets.recordings import Layout, read_recording
from cnnstudio.data.sound import SOUND_SUFFIXES, read_sound
from cnnstudio.data.unpacking import check_size

_BYTES_HELD = 500_000_000
_LARGEST_HELD_SIDE = 128  # twice this is read without any reduction

T = TypeVar("T")
_Labeller = Callable[[Sequence[str]], Labels]


def files_in(folder: Path, depth: float = math.inf) -> list[str]:
    """Every file below the folder that is not hidden, in natural order."""
    from natsort import natsorted, ns

    names, seen = list[str](), set[str]()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link that leads in a circle
            folders.clear()
            continue
        seen.add(real)
        shown = (name for name in folders if not name.startswith((".", "__")))
        folders[:] = natsorted(shown, alg=ns.IGNORECASE)
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if prefix.count("/") >= depth:
            folders.clear()
        check_count(len(names) + len(files), folder.name)
        names += [prefix + n for n in natsorted(files, alg=ns.IGNORECASE) if n[0] != "."]
    return names


def samples_in(names: Sequence[str]) -> list[str]:
    """The images, the sounds or the recordings, whichever are most."""
    media = ([n for n in names if n.lower().endswith(k)] for k in (IMAGE_SUFFIXES, SOUND_SUFFIXES))
    others = [n for n in names if is_recording(n) and not ARCHIVE_NAME.search(n)]
    others = [n for n in others if not is_note(n.rpartition("/")[2])]
    most = max(media, key=len)
    # An image may come with a text file or two that describe it.
    return others if len(others) > 3 * len(most) else most


def is_recording(name: str) -> bool:
    return name.lower().endswith(RECORDING_SUFFIXES)


def folder_set(
    folder: Path,
    names: Sequence[str],
    listing: Listing | None = None,
    label: str | int | None = None,
) -> DataSet:
    title, files = folder.resolve().name, samples_in(names)
    reasons = dict.fromkeys(names, f"It is not {_kind_of(files[0])}.")
    if listing is None:
        texts = labels_in_names(files, title)
        rows = {name: row for row, name in enumerate(texts)}
        indices, classes = classes_of(list(texts.values()), title)
        reasons |= dict.fromkeys(files, "It is in no class's folder.")
        notes = []
    else:
        indices, classes = listing.labels(label)
        rows, table = listing.rows_by_file(indices), listing.table
        reasons = {name: why for name, why in reasons.items() if not is_recording(name)}
        reasons |= dict.fromkeys(files, f"It is not in {table.name}.")
        reasons.pop(table.name, None)
        for cell, file in zip(table.texts(listing.column), listing.files, strict=True):
            if file is None:
                reasons[cell] = f"It is in {table.name}, but no one file has that name."
        notes = [f"The labels are in {table.name}."]

    def labelled(kept: Sequence[str]) -> Labels:
        """A class of which no file can be read is no class."""
        if not kept:
            raise StudioError(f"No file in {title} can be read. {reasons[next(iter(rows))]}")
        chosen = indices[[rows[name] for name in kept]]
        if not classes:
            return chosen, ()
        used, chosen = np.unique(chosen, return_inverse=True)
        return chosen, tuple(classes[i] for i in used)

    read = _recording_set if is_recording(files[0]) else _media_set
    data = read(folder, list(rows), labelled, reasons)
    for name in data.names:
        reasons.pop(name, None)
    return replace(data, skipped=[*reasons.items()], notes=[*notes, *data.notes])


def _kind_of(name: str) -> str:
    if is_recording(name):
        return "a recording"
    return "a sound" if name.lower().endswith(SOUND_SUFFIXES) else "an image"


def _each(
    read: Callable[[str], T], names: Iterable[str], reasons: dict[str, str]
) -> Iterator[tuple[str, T]]:
    """A file that cannot be used stops nothing, and leaves its reason."""
    for name in names:
        try:
            yield name, read(name)
        except (StudioError, OSError) as error:
            reasons[name] = explain(error)


def _media_set(
    folder: Path, names: list[str], labelled: _Labeller, reasons: dict[str, str]
) -> DataSet:
    is_sound = names[0].lower().endswith(SOUND_SUFFIXES)
    read = _sound if is_sound else _picture
    values: list[Array | Path] = []
    kept, shapes, rates, held = list[str](), list[Shape](), list[float](), 0
    for name, (array, shape, rate) in _each(lambda n: read(folder / n, n), names, reasons):
        held += 0 if array is None else array.nbytes
        values.append(folder / name if array is None or held > _BYTES_HELD else array)
        kept.append(name)
        shapes.append(shape)
        rates.append(rate)
    data = DataSet(folder.resolve().name, values, *labelled(kept), (), names=kept)
    return _as_sounds(data, shapes, rates) if is_sound else _as_pictures(data, shapes)


def _recording_set(
    folder: Path, names: list[str], labelled: _Labeller, reasons: dict[str, str]
) -> DataSet:
    title, recordings, held = folder.resolve().name, {}, 0
    for name, recording in _each(lambda n: read_recording(folder / n, n), names, reasons):
        recordings[name] = recording
        held += recording.values.nbytes
        check_size(held, MAX_ARRAY_BYTES, title)
    labelled(list(recordings))  # refuses a folder of which nothing is left
    layout = Layout(list(recordings.values()))
    samples = dict(_each(lambda n: layout.arranged(recordings[n], n), recordings, reasons))
    data = layout.data_set(list(samples.values()), labelled(list(samples)), title)
    return replace(data, names=list(samples))


def labels_in_folders(names: Sequence[str]) -> dict[str, str]:
    """By the first level at which the folders differ; empty if there is none."""
    paths = [name.split("/") for name in names]
    for level in range(max(map(len, paths)) - 1):
        found = {n: p[level] for n, p in zip(names, paths, strict=True) if len(p) > level + 1}
        if len(set(found.values())) > 1 and 2 * len(found) > len(names):
            return found
    return {}


def labels_in_names(names: list[str], title: str) -> dict[str, str]:
    """By their folders, or else by the files' own names."""
    if found := labels_in_folders(names):
        return found
    paths = [name.split("/") for name in names]
    stems = [path[-1].rpartition(".")[0] for path in paths]
    words = [re.split(r"[-_. ]+", stem) for stem in stems]
    unnumbered = [re.sub(r"[-_. (]*\d+\)?$", "", stem) for stem in stems]
    first, last = [each[0] for each in words], [each[-1] for each in words]
    # Names of unlike numbers of words, as in ankle_boot_7 and bag_3, hold labels of several words.
    is_uneven = len(set(map(len, words))) > 1 and not any(map(str.isdigit, first))
    ends = [] if all(map(str.isdigit, last)) else [last]  # a number at the end only counts files
    for texts in (*([unnumbered] if is_uneven else []), first, *ends, unnumbered):
        if all(texts) and 2 <= len(set(texts)) <= len(texts) / 2:
            return dict(zip(names, texts, strict=True))
    if len(only := {path[0] for path in paths}) == 1 and len(paths[0]) > 1:
        return dict.fromkeys(names, only.pop())
    raise StudioError(
        f"The files in {title} have no labels. Put each class in a folder of its own, begin "
        "each file's name with its label, as in cat_01, or list both in labels.csv."
    )


def _sound(path: Path, name: str) -> tuple[Array | None, Shape, float]:
    sound = read_sound(path, name)
    return sound.values, sound.values.shape, sound.rate or 0


def _picture(path: Path, name: str) -> tuple[Array | None, Shape, float]:
    pixels, size = read_pixels(path, name, _LARGEST_HELD_SIDE)
    return (pixels if pixels.shape[1:] == size else None), (len(pixels), *size), 0


def _as_sounds(data: DataSet, shapes: list[Shape], rates: list[float]) -> DataSet:
    rate = max(sorted(set(rates)), key=rates.count)
    lengths = [max(1, round(s[1] * rate / own)) for s, own in zip(shapes, rates, strict=True)]
    shape = (*commonest([shape[:1] for shape in shapes]), usual_length(lengths))
    return replace(data, shape=shape, rate=rate, rates=rates, notes=unequal(lengths))


def _as_pictures(data: DataSet, shapes: list[Shape]) -> DataSet:
    data = replace(data, shape=commonest(shapes), kind="picture")
    arrays = [each for each in data.values if isinstance(each, np.ndarray)]
    if len(arrays) == len(data) and len({(each.shape, each.dtype) for each in arrays}) == 1:
        data = replace(data, values=np.stack(arrays))
    return with_kind(data)
