"""Labels and groups in files' paths: folder:1 is the first folder, name:2 a name's second word."""

import re
from collections.abc import Sequence

from cnnstudio.core.errors import StudioError
from cnnstudio.data.names import listed
from cnnstudio.data.reading import BY_FILE, Question

Parts = dict[str, str]  # by file

_PLACE = re.compile(r"(folder|name)(?::(-?\d{1,3}))?|file")
_TAKE = re.compile(r"(?i)take[-_ ]?\d+")
_DEEPEST = 6


def is_place(text: str) -> bool:
    return bool(_PLACE.fullmatch(text.lower()))


def parts_at(place: str, files: Sequence[str]) -> Parts:
    """A file that has no such part is left out. `name` alone is the name without its number."""
    found = _PLACE.fullmatch(place.lower())
    if found is None:
        raise StudioError(
            f"{place!r} is no part of a path. Use file, name, name:2, folder or folder:2."
        )
    if found[0] == "folder":
        levels = _differing_levels(files)
        return parts_at(f"folder:{levels[0] if levels else 1}", files)
    if found[0] in ("file", "name"):
        return {
            f: _stem(f) if found[0] == "file" else re.sub(r"[-_. (]*\d+\)?$", "", _stem(f))
            for f in files
        }
    number = int(found[2])
    index = number - (number > 0)
    lists = {f: f.split("/")[:-1] if found[1] == "folder" else _words(f) for f in files}
    return {
        file: parts[index] for file, parts in lists.items() if -len(parts) <= index < len(parts)
    }


def groups_of(files: Sequence[str], group: str, parts: Parts | None = None) -> list[str]:
    """Each file's group: from a table's `parts`, or else from the place `group` in its path."""
    if parts is None:
        parts = {file: file for file in files} if group == BY_FILE else parts_at(group, files)
    if missing := [file for file in files if file not in parts]:
        raise StudioError(f"{missing[0]} has no {group} to take its group from.")
    return [parts[file] for file in files]


def label_place(files: Sequence[str], title: str) -> str | Question | None:
    """Where the labels plainly are: in the folders, or else in the files' own names."""
    if levels := _differing_levels(files):
        places = [f"folder:{level}" for level in levels]
        if len(places) > 1 and _are_crossed(*(parts_at(place, files) for place in places[:2])):
            shown = (
                f"{place} ({listed(sorted(set(parts_at(place, files).values()))[:3])})"
                for place in places[:2]
            )
            return Question.about(
                "label",
                f"Which folders of {title} are the classes: {' or '.join(shown)}?",
                places[:2],
            )
        return places[0]
    first, last = (list(parts_at(place, files).values()) for place in ("name:1", "name:-1"))
    # Names of unlike numbers of words, as in ankle_boot_7 and bag_3, hold labels of several words.
    is_uneven = len({len(_words(file)) for file in files}) > 1 and not any(map(str.isdigit, first))
    ends = [] if all(map(str.isdigit, last)) else ["name:-1"]  # a number at the end only counts
    for place in (*["name"] * is_uneven, "name:1", *ends, "name"):
        texts = list(parts_at(place, files).values())
        if all(texts) and 2 <= len(set(texts)) <= len(texts) / 2:
            return place
    return (
        "folder:1"
        if len({file.partition("/")[0] for file in files}) == 1 and "/" in files[0]
        else None
    )


def places_in(files: Sequence[str]) -> dict[str, Parts]:
    """Every part that all files have, and that sorts them into sets of several."""
    places = [f"folder:{level}" for level in _differing_levels(files)]
    words = {len(_words(file)) for file in files}
    places += [f"name:{n + 1}" for n in range(min(*words, _DEEPEST))]
    found = {place: parts_at(place, files) for place in places}
    return {
        p: parts
        for p, parts in found.items()
        if len(parts) == len(files) and 2 <= len(set(parts.values())) <= len(files) / 2
    }


def offered_groups(files: Sequence[str], labels: Sequence[object]) -> dict[str, str]:
    """Parts that are not the label, and do not merely count the files."""
    offered, words = {}, max(len(_words(file)) for file in files)
    for place, parts in places_in(files).items():
        names = sorted(set(parts.values()))
        is_label = len(set(zip(parts.values(), labels, strict=True))) == len(set(labels))
        is_count = (
            place.startswith("name") and all(map(str.isdigit, names)) and place == f"name:{words}"
        )
        if not (is_label or is_count):
            offered[place] = f"{len(names):,} in {place}, such as {' and '.join(names[:2])}"
    return offered


def take_place(files: Sequence[str]) -> str | None:
    """The part that numbers takes, as in cat/take3_0001. A take's samples are nearly the same."""
    for place in (*(f"name:{n}" for n in (1, 2, 3)), "folder:-1"):
        parts = parts_at(place, files)
        takes = [part for part in parts.values() if _TAKE.fullmatch(part)]
        if len(parts) == len(files) < 2 * len(takes) and len(set(takes)) > 1:
            return place
    return None


def _differing_levels(files: Sequence[str]) -> list[int]:
    """From 1."""
    paths = [file.split("/")[:-1] for file in files]
    levels = (
        [path[level] for path in paths if len(path) > level]
        for level in range(min(max(map(len, paths)), _DEEPEST))
    )
    return [
        n
        for n, names in enumerate(levels, 1)
        if len(set(names)) > 1 and 2 * len(names) > len(files)
    ]


def _are_crossed(outer: Parts, inner: Parts) -> bool:
    """Whether the same inner folders stand in the outer ones, so that either may be the class."""
    pairs = {(outer[file], name) for file, name in inner.items()}
    return len(pairs) >= 1.5 * len(set(inner.values()))


def _stem(file: str) -> str:
    return file.rpartition("/")[2].removesuffix(".gz").rpartition(".")[0]


def _words(file: str) -> list[str]:
    return re.split(r"[-_. ]+", _stem(file))
