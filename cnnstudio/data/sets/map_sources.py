"""Files and arrays without labels, whose targets are other files or arrays, or themselves."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.data.file_kinds import kind_by_name
from cnnstudio.data.folders import check_count
from cnnstudio.data.masks import Legend, checked, is_plain, legend_of, read_mask
from cnnstudio.data.names import listed, words_of
from cnnstudio.data.reading import NONE, SELF, Question, Reading
from cnnstudio.data.sets.array_source import ArraySource
from cnnstudio.data.sets.dataset import DataSet, Target
from cnnstudio.data.sets.file_names import groups_of, offered_groups
from cnnstudio.data.sets.fingerprints import fingerprints_of
from cnnstudio.data.sets.media import each_file, media_set
from cnnstudio.data.sets.pairing import MASK_WORDS, PICTURE_WORDS, Pairs, likely_pairs, pairs_by
from cnnstudio.data.sets.shapes import SHAPE_OPTIONS, array_set, propose_shape
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.sets.stores import Store, check_all_finite, chunks, in_shape, spread

_LOOKED_AT = 20


class MapFiles:
    """Pictures or sounds."""

    def __init__(self, folder: Path, files: Sequence[str], name: str) -> None:
        self._folder, self._files, self._name = folder, files, name
        self._pairs, self._read = cache(self._pairs_by), cache(self._read_set)

    @cached_property
    def likely(self) -> dict[str, bool]:
        """What the target may be, and whether the files could hardly be meant otherwise."""
        if kind_by_name(self._files[0]) != "image":
            return {}
        return {word: pairs.is_sure for word, pairs in likely_pairs(self._files).items()}

    def propose(self, given: Reading, hints: Hints) -> Proposal:
        proposal, target = Proposal(given, ("task", "group")), given.target or SELF
        files = list(self._pairs(target).targets)
        proposal.groups = offered_groups(files, [""] * len(files))
        if given.group is None and hints.usual.group in proposal.groups:
            proposal.settle(group=hints.usual.group)
        if task := "maps" if target == SELF else given.task or hints.usual.task:
            proposal.settle(task=task)
        else:
            some = files[:: len(files) // _LOOKED_AT + 1]
            masks = [self._pairs(target).targets[file] for file in some]
            own, theirs = (legend_of(self._masks(each, {})) for each in (some, masks))
            proposal.settle(task=_likely_task(target, own, theirs, self._name))
        return proposal

    def apply(self, reading: Reading) -> DataSet:
        data, group = self._read(reading.target, reading.task), reading.group or NONE
        return data if group.lower() == NONE else data.with_groups(groups_of(data.names, group))

    def _pairs_by(self, target: str) -> Pairs:
        if target == SELF:
            word = next((word for word, is_sure in self.likely.items() if is_sure), "")
            files = self._pairs(word).targets if word else self._files
            return Pairs({file: file for file in files}, is_sure=True)
        pairs = pairs_by(target, self._files)
        if not pairs.targets or kind_by_name(self._files[0]) != "image":
            raise StudioError(
                f"No picture in {self._name} has a target named {target!r}. Give each the same "
                f"name in a folder {target}, or put a_{target}.png beside a.png."
            )
        return pairs

    def _masks(self, names: Sequence[str], faults: dict[str, str]) -> Iterator[Array]:
        read = each_file(lambda name: read_mask(self._folder / name, name), names, faults)
        return (mask for _, mask in read)

    def _read_set(self, word: str, task: str) -> DataSet:
        pairs, faults = self._pairs(word).targets, dict[str, str]()
        data = self._media(list(pairs), faults)
        target = Target()
        if word != SELF:
            maps = self._media([pairs[name] for name in data.names], faults)
            if len(maps) < len(data):
                data = self._media([n for n in data.names if pairs[n] not in faults], faults)
            target = Target(maps.values, maps.shape, maps.fingerprints, is_of_pictures=True)
            if task == "masks":
                legend = checked(legend_of(self._masks(maps.names, faults)), self._name)
                paths: list[Array | Path] = [(self._folder / n).absolute() for n in maps.names]
                target = Target(paths, (1, *maps.shape[1:]), legend=legend)
        used = {name for file in data.names for name in (file, pairs[file])}
        reasons = dict.fromkeys(self._files, "It is not one of a pair.") | faults
        skipped = [pair for pair in reasons.items() if pair[0] not in used]
        first = data.names[0]
        note = f"The target of {first} is {pairs[first]}, and so on." * (word != SELF)
        return replace(data.with_notes(note), name=self._name, skipped=skipped).with_target(target)

    def _media(self, names: Sequence[str], faults: dict[str, str]) -> DataSet:
        if not names or (data := media_set(self._folder, names, faults)) is None:
            why = next(iter(faults.values()), "")
            raise StudioError(f"No sample in {self._name} can be read. {why}".strip())
        return data


class MapArrays:
    def __init__(self, source: ArraySource) -> None:
        self._source, self._name = source, source.name

    @cached_property
    def likely(self) -> dict[str, bool]:
        """Rows of numbers are labels, unless they are asked for as maps."""
        source = self._source
        masks = [key for key in source.keys if {*words_of(key)} & {*MASK_WORDS, *PICTURE_WORDS}]
        with suppress(StudioError):
            for key in filter(None, (source.labels_key(), *masks)):
                shape = source.array(key).shape
                if len(shape) > 2 and max(shape[1:]) > 1 and len(source.keys) > 1:
                    return {key: True}
        return {}

    @property
    def has_labels(self) -> bool:
        return len(self._source.keys) > 1 and not self.likely

    def propose(self, given: Reading, hints: Hints) -> Proposal:
        source, is_own = self._source, given.target == SELF
        proposal = Proposal(given, ("task", "columns", *SHAPE_OPTIONS), labels=source.keys)
        y = SELF if is_own else source.key_named(given.target or "")
        rest = [key for key in source.keys if key != y and key not in self.likely]
        x = source.samples_key(given.columns) or (rest[0] if len(rest) == 1 else "")
        asked = Question.about("columns", f"Which array of {self._name} holds the samples?", rest)
        proposal.settle(target=y, columns=(x,) if x else asked)
        if proposal.questions:
            return proposal
        samples = self._checked(x)
        propose_shape(proposal, samples, hints, self._name, is_typed=True)
        if task := "maps" if is_own else given.task or hints.usual.task:
            proposal.settle(task=task)
        elif not proposal.questions:
            maps = spread(self._maps(proposal.reading))
            legend = legend_of([maps]) if maps.shape[1] == 1 or _is_one_hot(maps) else None
            proposal.settle(task=_likely_task(y, legend_of([spread(samples)]), legend, self._name))
        return proposal

    def apply(self, reading: Reading) -> DataSet:
        samples = self._checked((reading.columns or ("",))[0])
        data = array_set(samples, (np.zeros(len(samples)), ()), self._name, reading)
        if reading.target == SELF:
            return data.with_target(Target())
        maps = self._maps(reading)
        if reading.task == "maps":
            marks = [fingerprints_of(part) for part in chunks(maps, "Comparing targets")]
            return data.with_target(Target(maps, maps.shape[1:], np.concatenate(marks)))
        if maps.shape[1] > 1:
            if not all(map(_is_one_hot, chunks(maps, "Checking masks"))):
                raise StudioError(
                    f"The masks of {self._name} have {maps.shape[1]} channels, but are not one-hot."
                )
            maps = np.concatenate([each.argmax(1)[:, None] for each in chunks(maps, "Reading")])
        legend = checked(legend_of(chunks(maps, "Checking masks")), self._name)
        return data.with_target(Target(maps, maps.shape[1:], legend=legend))

    def _checked(self, key: str) -> Store:
        store = self._source.array(key)
        if store.dtype.kind not in "fiub" or not 2 <= len(store.shape) <= 4 or 0 in store.shape:
            raise StudioError(
                f"The array {key} of {self._name} must hold signals or images of real numbers, "
                f"one after another, but holds {shape_text(store.shape) or 1} value(s)."
            )
        check_count(len(store), self._name)
        check_all_finite(store, self._name)
        return store

    def _maps(self, reading: Reading) -> Store:
        """The targets, channels first. They are stored as the samples are."""
        x, y = (self._checked(key or "") for key in ((reading.columns or ("",))[0], reading.target))
        if len(x) != len(y):
            raise StudioError(f"{self._name} has {len(x):,} samples, but {len(y):,} targets.")
        shape, own = reading.shape or x.shape[1:], y.shape[1:]
        if own == x.shape[1:]:
            return in_shape(y, shape, reading.axes or "first")
        if len(own) == len(shape) - 1:
            return in_shape(y, (1, *own), "first")
        if len(own) != len(shape):
            sizes = listed([shape_text(shape), shape_text(own)])
            raise StudioError(f"The samples and the targets of {self._name} are unlike: {sizes}.")
        is_last = own[1:] != shape[1:] and (own[:-1] == shape[1:] or own[-1] < own[0])
        return in_shape(y, (own[-1], *own[:-1]), "last") if is_last else y


def _is_one_hot(maps: Array) -> bool:
    return bool(np.isin(maps, (0, 1)).all() and (maps.sum(1) == 1).all())


def _likely_task(
    word: str, of_inputs: Legend | None, of_targets: Legend | None, name: str
) -> str | Question:
    """Masks hold few values, where their pictures hold many."""
    words = {*words_of(word)}
    if words & {*MASK_WORDS}:
        if of_targets and (is_plain(of_targets) or of_targets.is_blurred):
            return "masks"
    elif not is_plain(of_targets):
        return "maps"
    elif not (is_plain(of_inputs) or words & {*PICTURE_WORDS}):
        return "masks"
    text = f"Are the targets of {name} masks, with a class in each cell, or maps of values?"
    return Question.about("task", text, ["masks", "maps"])
