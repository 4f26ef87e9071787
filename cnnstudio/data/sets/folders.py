"""Images or sounds, labelled by their folders or by their names."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.data.images import read_picture
from cnnstudio.data.inputs import IMAGE_SUFFIXES
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import classes_of
from cnnstudio.data.sets.layout import check_count, commonest, unequal, usual_length, with_kind
from cnnstudio.data.sound import SOUND_SUFFIXES, read_sound

_BYTES_HELD = 500_000_000
_LARGEST_HELD_SIDE = 128  # twice this is read without any reduction


def files_in(folder: Path) -> list[str]:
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
        check_count(len(names) + len(files), folder.name)
        names += [prefix + n for n in natsorted(files, alg=ns.IGNORECASE) if n[0] != "."]
    return names


def media_in(names: Sequence[str]) -> list[str]:
    """The images or the sounds, whichever are more."""
    kinds = (IMAGE_SUFFIXES, SOUND_SUFFIXES)
    return max(([n for n in names if n.lower().endswith(kind)] for kind in kinds), key=len)


def folder_set(folder: Path, names: Sequence[str]) -> DataSet:
    title, media = folder.resolve().name, media_in(names)
    is_sound = media[0].lower().endswith(SOUND_SUFFIXES)
    labels = _labels(media, title)
    reasons = dict.fromkeys(names, f"It is not {'a sound' if is_sound else 'an image'}.")
    reasons |= dict.fromkeys(media, "It is in no class's folder.")
    values: list[Array | Path] = []
    kept, shapes, rates, held = list[str](), list[Shape](), list[float](), 0
    for name in labels:
        path = folder / name
        try:
            array, shape, rate = _sound(path, name) if is_sound else _picture(path, name)
        except (StudioError, OSError) as error:
            reasons[name] = explain(error)
            continue
        del reasons[name]
        held += 0 if array is None else array.nbytes
        values.append(path if array is None or held > _BYTES_HELD else array)
        kept.append(name)
        shapes.append(shape)
        rates.append(rate)
    if not kept:
        raise StudioError(f"No file in {title} can be read. {reasons[next(iter(labels))]}")
    indices, classes = classes_of([labels[name] for name in kept], title)
    data = DataSet(title, values, indices, classes, (), names=kept, skipped=[*reasons.items()])
    return _as_sounds(data, shapes, rates) if is_sound else _as_pictures(data, shapes)


def _labels(names: list[str], title: str) -> dict[str, str]:
    """By the first level at which the folders differ, or else by the files' names."""
    paths = [name.split("/") for name in names]
    for level in range(max(map(len, paths)) - 1):
        found = {n: p[level] for n, p in zip(names, paths, strict=True) if len(p) > level + 1}
        if len(set(found.values())) > 1 and 2 * len(found) > len(names):
            return found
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
        f"The files in {title} have no labels. Put each class in a folder of its own, or begin "
        "each file's name with its label, as in cat_01."
    )


def _sound(path: Path, name: str) -> tuple[Array | None, Shape, float]:
    sound = read_sound(path, name)
    return sound.values, sound.values.shape, sound.rate or 0


def _picture(path: Path, name: str) -> tuple[Array | None, Shape, float]:
    picture = read_picture(path, name, _LARGEST_HELD_SIDE)
    values, shape = picture.values, (len(picture.values), *picture.full_size)
    if values.shape != shape:
        return None, shape, 0
    pixels = np.rint(values * 255).astype(np.uint8)
    return (pixels if np.array_equal(pixels / np.float32(255), values) else values), shape, 0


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
