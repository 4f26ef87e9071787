"""Telling a set's training part from the part that is held out, by their names."""

import re
from collections import Counter
from pathlib import Path

from cnnstudio.data.file_kinds import is_note, kind_by_name
from cnnstudio.data.sets.label_files import labels_beside

TRAIN = re.compile(r"(?i)(?<![a-z])train(ing)?(?![a-z])")
HELD_OUT = re.compile(r"(?i)(?<![a-z])(test(ing)?|t10k|val(id(ation)?)?)(?![a-z])")
ARCHIVE_NAME = re.compile(r"_(TRAIN|TEST)\.")
MOST_SET_FILES = 50  # more tables or arrays than this are a sample each

_TEST_WORDS = ("test", "testing", "t10k", "val", "valid", "validation")
_TEST_SUFFIXES = {".tra": ".tes", ".trn": ".tst", ".data": ".test"}


def training_part(folder: Path, files: list[str]) -> Path | None:
    """Of a folder that is split for training and testing, however deep the split lies."""
    has_media = bool(files) and kind_by_name(files[0]) in ("image", "sound")
    enough = 0.75 * len(files)  # a few strays, such as a project's own plots, do not hide the data
    while True:
        paths = sorted(folder.iterdir())
        sets = [] if has_media else [path for path in paths if is_set(path.name)]
        if part := _training_among([path for path in paths if path.is_dir()]):
            return part
        if part := _training_among(sets):
            return part
        inner = Counter(file.partition("/")[0] for file in files if "/" in file).most_common(1)
        if not inner or inner[0][1] < enough:
            return None
        name = inner[0][0]
        folder, files = (
            folder / name,
            [f[len(name) + 1 :] for f in files if f.startswith(f"{name}/")],
        )


def sibling_test(path: Path) -> Path | None:
    """The test set that lies beside a training set and is named like it."""
    wanted = [TRAIN.sub(word, path.name) for word in _TEST_WORDS if TRAIN.search(path.name)]
    if suffix := _TEST_SUFFIXES.get(path.suffix.lower()):
        wanted.append(path.stem + suffix)
    if not wanted:
        return None
    beside = {plain_name(other.name): other for other in sorted(path.parent.iterdir())}
    return next(filter(None, map(beside.get, map(plain_name, wanted))), None)


def plain_name(name: str) -> str:
    """Without what differs from one download to another."""
    return name.lower().removesuffix(".gz").replace(".", "-")


def is_set(name: str) -> bool:
    """Whether a file of this name may hold a whole data set."""
    kind, own = kind_by_name(name), name.rpartition("/")[2]
    if kind == "idx":
        return "labels" not in own.lower()
    return kind in ("table", "series", "array") and not is_note(own)


def _training_among(paths: list[Path]) -> Path | None:
    """Alone, `train` may well be a class."""
    parts = [path for path in paths if _is_training(path) or _is_held_out(path)]
    if len(parts) <= MOST_SET_FILES:
        parts = [path for path in parts if labels_beside(path)] or parts
    training = list(filter(_is_training, parts))
    is_one_set = len({path.name.partition(".")[0] for path in training}) == 1
    return training[0] if is_one_set and len(training) < len(parts) else None


def _is_training(path: Path) -> bool:
    if path.suffix.lower() in _TEST_SUFFIXES.values():
        return False
    is_by_suffix = path.suffix.lower() in _TEST_SUFFIXES and not HELD_OUT.search(path.name)
    return bool(TRAIN.search(path.name)) or is_by_suffix


def _is_held_out(path: Path) -> bool:
    return bool(HELD_OUT.search(path.name)) or path.suffix.lower() in _TEST_SUFFIXES.values()
