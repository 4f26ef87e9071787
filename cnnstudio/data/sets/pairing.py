"""Which pictures are the targets of which others, told by their folders and names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

MASK_WORDS = ("mask", "masks", "label", "labels", "annotation", "annotations", "seg", "trimaps")
PICTURE_WORDS = ("clean", "sharp", "hr")
TARGET_WORDS = (*MASK_WORDS, *PICTURE_WORDS, "target", "targets", "gt", "ground_truth", "y")
_INPUT_WORDS = (
    *("image", "images", "img", "imgs", "input", "inputs", "source", "x"),
    *("noisy", "blur", "blurred", "lr"),
)

_Key = tuple[str, ...]


@dataclass(frozen=True)
class Pairs:
    targets: dict[str, str]  # by input
    is_sure: bool  # or else the two folders may be classes whose files are numbered alike


def pairs_by(word: str, files: Sequence[str]) -> Pairs:
    """`word` is the targets' folder, as in masks/a.png, or ends their names, as in a_mask.png."""
    word = word.lower().strip("/_")
    endings = "|".join(map(re.escape, (word, *TARGET_WORDS, *_INPUT_WORDS)))
    role = re.compile(rf"(^|[-_. ])({endings})$")
    paths = {file: file.lower().rpartition(".")[0].split("/") for file in files}

    def key(file: str, depth: int | None = None) -> _Key:
        *folders, stem = paths[file]
        return *(each for i, each in enumerate(folders) if i != depth), role.sub("", stem)

    depths = Counter(path.index(word) for path in paths.values() if word in path[:-1])
    if not depths:
        ending = re.compile(rf"(^|[-_. ]){re.escape(word)}$")
        named = {key(file): file for file in files if ending.search(paths[file][-1])}
        others = (file for file in files if named.get(key(file), file) != file)
        return Pairs({file: named[key(file)] for file in others}, is_sure=True)
    depth = depths.most_common(1)[0][0]
    deep = [file for file in files if len(paths[file]) > depth + 1]
    known = {key(file, depth): file for file in deep if paths[file][depth] == word}
    inputs = [file for file in deep if paths[file][depth] != word and key(file, depth) in known]
    folders = Counter(paths[file][depth] for file in inputs)
    folder = max(folders, key=lambda name: (name in _INPUT_WORDS, folders[name]), default="")
    found = {file: known[key(file, depth)] for file in inputs if paths[file][depth] == folder}
    return Pairs(found, folder in _INPUT_WORDS)


def likely_pairs(files: Sequence[str]) -> dict[str, Pairs]:
    """By each usual word that pairs off a good part of the files."""
    text = "\n".join(files).lower()
    words = (w for w in TARGET_WORDS if re.search(rf"(?m)(^|[-_. /]){w}[./]", text))
    found = {word: pairs_by(word, files) for word in words}
    return {word: pairs for word, pairs in found.items() if 5 * len(pairs.targets) >= len(files)}
