"""A folder's images or sounds, each one sample. Those that are too large stay on disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.progress import report
from cnnstudio.data.file_kinds import kind_by_name
from cnnstudio.data.images import read_pixels
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.fingerprints import fingerprint
from cnnstudio.data.sets.shapes import commonest, unequal, usual_length
from cnnstudio.data.sound import read_sound

_BYTES_HELD = 500_000_000
_LARGEST_HELD_SIDE = 128  # twice this is read without any reduction

T = TypeVar("T")


def each_file(
    read: Callable[[str], T], names: Sequence[str], faults: dict[str, str]
) -> Iterator[tuple[str, T]]:
    """A file that cannot be used stops nothing, and leaves its reason."""
    for number, name in enumerate(names):
        report("Reading files", number, len(names))
        try:
            yield name, read(name)
        except (StudioError, OSError) as error:
            faults[name] = explain(error)


def media_set(folder: Path, names: Sequence[str], faults: dict[str, str]) -> DataSet | None:
    """Without labels yet. None if no file can be read."""
    is_sound = kind_by_name(names[0]) == "sound"
    read = _sound if is_sound else _picture
    values: list[Array | Path] = []
    kept, shapes, rates, marks, held = list[str](), list[Shape](), list[float](), list[int](), 0
    for name, (array, shape, rate) in each_file(lambda n: read(folder / n, n), names, faults):
        is_whole = array.shape == shape
        held += array.nbytes * is_whole
        values.append(array if is_whole and held <= _BYTES_HELD else (folder / name).absolute())
        kept.append(name)
        shapes.append(shape)
        rates.append(rate)
        marks.append(fingerprint(array))
    if not kept:
        return None
    data = DataSet(
        "",
        values,
        np.zeros(len(kept)),
        (),
        (),
        names=kept,
        known_fingerprints=np.array(marks, np.int64),
    )
    return _as_sounds(data, shapes, rates) if is_sound else _as_pictures(data, values, shapes)


def _sound(path: Path, name: str) -> tuple[Array, Shape, float]:
    sound = read_sound(path, name)
    return sound.values, sound.values.shape, sound.rate or 0


def _picture(path: Path, name: str) -> tuple[Array, Shape, float]:
    pixels, size = read_pixels(path, name, _LARGEST_HELD_SIDE)
    return pixels, (len(pixels), *size), 0


def _as_sounds(data: DataSet, shapes: list[Shape], rates: list[float]) -> DataSet:
    rate = max(sorted(set(rates)), key=rates.count)
    lengths = [max(1, round(s[1] * rate / own)) for s, own in zip(shapes, rates, strict=True)]
    shape = (*commonest([shape[:1] for shape in shapes]), usual_length(lengths))
    return replace(data, shape=shape, rate=rate, rates=rates, notes=unequal(lengths))


def _as_pictures(data: DataSet, values: list[Array | Path], shapes: list[Shape]) -> DataSet:
    data = replace(data, shape=commonest(shapes), white=255, is_of_pictures=True)
    arrays = [each for each in values if isinstance(each, np.ndarray) and each.dtype == np.uint8]
    is_uniform = len(arrays) == len(values) and len(set(shapes)) == 1
    return replace(data, values=np.stack(arrays)) if is_uniform else data
