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
from cnnstudio.data.images import read_pixels, side_by_side
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.fingerprints import fingerprint
from cnnstudio.data.sets.shapes import commonest, unequal, usual_length
from cnnstudio.data.sound import read_sound

_BYTES_HELD = 500_000_000
_LARGEST_HELD_SIDE = 128  # twice this is read without any reduction
_LARGE_FILE = 30_000  # bytes
_PHOTOS_AT_ONCE = 16

T = TypeVar("T")


def each_file(
    read: Callable[[str], T], names: Sequence[str], faults: dict[str, str], at_once: int = 1
) -> Iterator[tuple[str, T]]:
    """A file that cannot be used stops nothing, and leaves its reason."""

    def tried(name: str) -> T | Exception:
        try:
            return read(name)
        except (StudioError, OSError) as error:
            return error

    for first in range(0, len(names), at_once):
        report("Reading files", first, len(names))
        some = names[first : first + at_once]
        results = side_by_side(tried, some) if at_once > 1 else map(tried, some)
        for name, result in zip(some, results, strict=True):
            if isinstance(result, Exception):
                faults[name] = explain(result)
            else:
                yield name, result


def media_set(folder: Path, names: Sequence[str], faults: dict[str, str]) -> DataSet | None:
    """Without labels yet. None if no file can be read."""
    is_sound = kind_by_name(names[0]) == "sound"
    read = _sound if is_sound else _picture
    values: list[Array | Path] = []
    kept, shapes, rates, hashes, held = list[str](), list[Shape](), list[float](), list[int](), 0
    at_once = _PHOTOS_AT_ONCE if not is_sound and _is_large(folder / names[0]) else 1
    files = each_file(lambda name: read(folder / name, name), names, faults, at_once)
    for name, (array, shape, rate) in files:
        is_whole = array.shape == shape
        held += array.nbytes * is_whole
        values.append(array if is_whole and held <= _BYTES_HELD else (folder / name).absolute())
        kept.append(name)
        shapes.append(shape)
        rates.append(rate)
        hashes.append(fingerprint(array))
    if not kept:
        return None
    data = DataSet(
        "",
        values,
        np.zeros(len(kept)),
        (),
        (),
        names=kept,
        known_fingerprints=np.array(hashes, np.int64),
    )
    return _as_sounds(data, shapes, rates) if is_sound else _as_pictures(data, values, shapes)


def _is_large(path: Path) -> bool:
    """With small files, threads only wait for Python's lock."""
    try:
        return path.stat().st_size >= _LARGE_FILE
    except OSError:
        return False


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
