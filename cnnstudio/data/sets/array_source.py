"""Data sets in arrays: samples and their labels, or an array for each class."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.data.folders import check_count
from cnnstudio.data.names import class_name, listed, name_key, places_of, words_of
from cnnstudio.data.reading import BY_FILE, NONE, Question, Reading
from cnnstudio.data.sets import stores
from cnnstudio.data.sets.array_files import Arrays, read_npy_store
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.label_column import CLASS_WORDS
from cnnstudio.data.sets.labels import Labels, labels_as, proposed_task, tidied
from cnnstudio.data.sets.parts import HELD_OUT, TRAIN
from cnnstudio.data.sets.shapes import SHAPE_OPTIONS, array_set, propose_shape
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.sets.stores import Store, check_all_finite, joined
from cnnstudio.data.sets.windows import (
    WINDOW_OPTIONS,
    Steps,
    asked_layout,
    is_smooth,
    propose_window,
    window_set,
)
from cnnstudio.data.survey import GROUP_WORDS

_SAMPLES = {"x", "images", "image", "imgs", "data", "signals", "inputs", "features", "fea", "arr 0"}
_LABELS = {"y", "labels", "label", "targets", "target", "classes", "gnd", "arr 1"}
_OPTIONS = ("layout", "label", "task", "columns", "group")
_MOST_CHANNELS, _LONG_RUN, _STEPS_LOOKED_AT = 16, 64, 20_000


class ArraySource:
    """Named arrays, of which one holds the samples and one their labels."""

    def __init__(
        self, arrays: Arrays, name: str, part: str = "train", files: Sequence[tuple[str, int]] = ()
    ) -> None:
        """Where the rows come from several `files`, each has its name and its first row there."""
        self.name, self._files = name, files
        self._arrays: dict[str, Callable[[], Store]] = {
            key: cache(read) for key, read in arrays.items()
        }
        self._samples = cache(self._read_samples)
        tested = [key for key in arrays if _part_of(key) == "test"]
        self.has_test_part = len(tested) > 1 and len(arrays) - len(tested) > 1
        others = ("train", "") if part == "test" and self.has_test_part else ("test", "val")
        own = [key for key in arrays if _part_of(key) not in (*others, "val")]
        self.keys = own if len(own) > 1 else list(arrays)

    def propose(self, given: Reading, hints: Hints) -> Proposal:
        proposal = Proposal(given, (*_OPTIONS, *SHAPE_OPTIONS, *WINDOW_OPTIONS), labels=self.keys)
        x, y = self._named(given.columns, _SAMPLES), self._named(given.label, _LABELS)
        shapes = {key: self._arrays[key]().shape for key in self.keys if not (x and y)}
        wide = [key for key, shape in shapes.items() if math.prod(shape) > max(shape, default=1)]
        x = x or (wide[0] if len(wide) == 1 and wide != [y] else "")
        if len(rest := [key for key in self.keys if key not in (x, y)]) == 2 and not (x or y):
            y, x = sorted(rest, key=lambda key: math.prod(shapes[key]))
        elif len(rest) == 1 and bool(x) != bool(y):
            x, y = x or rest[0], y or rest[0]
        sizes = listed([f"{key} is {shape_text(shapes.get(key, ()))}" for key in rest])
        if len(self.keys) < 2:
            raise StudioError(
                f"{self.name} holds the arrays {listed(self.keys) or '(none)'}, and no labels."
            )
        for option, key, what in (("columns", x, "the samples"), ("label", y, "the labels")):
            asked = Question.about(
                option, f"Which array of {self.name} holds {what}? {sizes}.", rest
            )
            proposal.settle(**{option: (key,) if key else asked})
        if proposal.questions:
            return proposal
        labels, samples = self._labels(y), self._samples(x, y)
        named = [
            key for key in self.keys if {word.rstrip("s") for word in words_of(key)} & GROUP_WORDS
        ]
        proposal.groups = {key: f"the array {key}" for key in named if key not in (x, y)}
        if given.group not in (None, NONE):
            proposal.settle(group=self._named((given.group,), set()))
        says_classes = bool({*words_of(y)} & CLASS_WORDS) or (
            labels.dtype.kind != "U" and not labels.min()
        )
        proposal.settle(
            task=given.task
            or proposed_task(labels, f"The label of {self.name}", hints, says_classes)
        )
        proposal.settle(layout=self._layout(given, samples, labels, hints))
        if proposal.questions:
            return proposal
        if proposal.reading.layout == "steps":
            proposal.options = (*_OPTIONS, *WINDOW_OPTIONS)
            propose_window(proposal, self._steps(proposal.reading), hints)
        elif len(samples.shape) < 2 or proposal.reading.layout == "files":
            raise _no_samples(self.name, samples)
        else:
            proposal.options = (*_OPTIONS, *SHAPE_OPTIONS)
            propose_shape(proposal, samples, hints, self.name, is_typed=True)
        return proposal

    def apply(self, reading: Reading) -> DataSet:
        (x,), (y,) = reading.columns or ("",), reading.label or ("",)
        if reading.layout == "steps":
            data = window_set(self._steps(reading), reading, self.name)
        else:
            check_count(len(samples := self._samples(x, y)), self.name)
            data = array_set(samples, self._labelled(reading), self.name, reading)
            if (groups := self._groups(reading)) is not None:
                data = data.with_groups(groups)
        return data.with_notes(f"Only {x} and {y} are read." * (len(self._arrays) > 2))

    def array(self, key: str) -> Store:
        return self._arrays[key]()

    def key_named(self, name: str) -> str:
        """A test part has y_test, where the training part had y_train."""
        alike = [key for key in self.keys if _stem(key) == _stem(name)]
        return alike[0] if len(alike) == 1 else self._named((name,), set())

    def samples_key(self, given: Sequence[str] | None) -> str:
        return self._named(given, _SAMPLES | {"noisy"})

    def labels_key(self) -> str:
        return self._named(None, _LABELS)

    def _named(self, given: Sequence[str] | None, usual: set[str]) -> str:
        keys = list(self._arrays)
        if given is not None:
            if len(given) != 1 or not (found := places_of(given, keys)):
                raise StudioError(
                    f"{self.name} has no array {','.join(given)!r}. It has: {listed(keys)}."
                )
            return keys[found[0]]
        named = [key for key in self.keys if _stem(key) in usual]
        return (
            min(named, key=len)
            if named and (len(named) == 1 or len(_stem(min(named, key=len))) == 1)
            else ""
        )

    def _labels(self, key: str) -> Array:
        store = self._arrays[key]()
        return tidied(store[:] if store.shape else np.atleast_1d(store[()]), self.name)

    def _read_samples(self, x: str, y: str) -> Store:
        samples, count = self._arrays[x](), len(self._labels(y))
        shape = samples.shape
        if samples.dtype.kind not in "fiub" or not 1 <= len(shape) <= 4 or 0 in shape:
            raise _no_samples(self.name, samples)
        if shape[0] != count == shape[-1] and self.name.lower().endswith(".mat"):
            samples = np.moveaxis(samples[:], -1, 0)  # MATLAB counts samples along the last axis
        if len(samples) != count:
            raise StudioError(f"{self.name} has {len(samples):,} samples, but {count:,} labels.")
        check_all_finite(samples, self.name)
        return samples

    def _labelled(self, reading: Reading) -> Labels:
        return labels_as(self._labels((reading.label or ("",))[0]), reading.task, self.name)

    def _groups(self, reading: Reading) -> Array | None:
        if reading.group in (None, NONE):
            return None
        groups = self._labels(reading.group)
        if groups.shape != (len(self._labelled(reading)[0]),):
            raise StudioError(f"The array {reading.group} does not give each sample one group.")
        found, places = np.unique(groups, return_inverse=True)
        return np.asarray(np.array([class_name(str(each)) for each in found.tolist()])[places])

    def _layout(self, given: Reading, x: Store, y: Array, hints: Hints) -> str | Question:
        if given.layout or given.window or given.hop:
            return given.layout or "steps"
        is_several = bool(self._files)
        if len(x.shape) == 1 and is_several:
            return "steps"
        is_narrow = len(x.shape) == 2 and x.shape[1] <= _MOST_CHANNELS and y.ndim == 1
        if not is_narrow or given.shape or np.prod(hints.shape or 0) == x.shape[1]:
            return "rows"
        if hints.usual.layout in ("rows", "steps"):
            return hints.usual.layout
        is_lasting = _LONG_RUN * (1 + (y[1:] != y[:-1]).sum()) <= len(y)
        is_recording = is_lasting and is_smooth(x[:_STEPS_LOOKED_AT], y[:_STEPS_LOOKED_AT])
        if is_recording and (is_several or hints.shape[:-1] == x.shape[1:]):
            return "steps"
        may_be = is_recording or (is_several and is_lasting and x.shape[1] < _MOST_CHANNELS // 2)
        return asked_layout(self.name) if may_be else "rows"

    def _steps(self, reading: Reading) -> Steps:
        x = self._samples((reading.columns or ("",))[0], (reading.label or ("",))[0])
        if len(x.shape) > 2:
            raise StudioError(
                f"{self.name} holds {shape_text(x.shape)} values, which are no recording."
            )
        values = np.ascontiguousarray(x[:].reshape(len(x), -1).T, np.float32)
        names, rows = zip(*self._files or [(self.name, 0)], strict=True)
        firsts = np.array(rows)
        return Steps(values, *self._labelled(reading), names, firsts, firsts, self._groups(reading))


def pair_source(x: ArrayLike, y: ArrayLike, name: str) -> ArraySource:
    try:
        samples, labels = np.asarray(x), np.asarray(y)
    except ValueError:
        raise StudioError(f"The samples or the labels of {name} differ in size.") from None
    return ArraySource({"x": lambda: samples, "y": lambda: labels}, name)


def class_files_source(paths: Sequence[Path], name: str) -> ArraySource:
    """A .npy file for each class, which is named after it."""
    is_large = sum(path.stat().st_size for path in paths) > stores.MOST_HELD
    parts = [read_npy_store(path, 1 if is_large else None) for path in paths]
    is_wide = all(len(p.shape) == 2 and len(p) <= _MOST_CHANNELS < p.shape[1] // 32 for p in parts)
    if is_wide and len({len(p) for p in parts}) == 1 < len({p.shape for p in parts}):
        parts = [part[:].T for part in parts]  # recordings of unequal length, a row a channel
    if len({part.shape[1:] for part in parts}) > 1 or not parts[0].shape:
        sizes = listed(
            [f"{path.name} {shape_text(p.shape)}" for path, p in zip(paths, parts, strict=True)]
        )
        raise StudioError(f"The arrays in {name} hold samples of different sizes: {sizes}.")
    counts = np.array([len(part) for part in parts])
    stems, firsts = [path.stem for path in paths], (counts.cumsum() - counts).tolist()
    labels = np.repeat(stems, counts)
    arrays: Arrays = {"x": partial(joined, parts), BY_FILE: lambda: labels}
    return ArraySource(arrays, name, files=list(zip(stems, firsts, strict=True)))


def _part_of(key: str) -> str:
    spaced = " ".join(words_of(key)).replace("train", " train ").replace("test", " test ")
    if TRAIN.search(spaced):
        return "train"
    if held := HELD_OUT.search(spaced):
        return "val" if held[0].startswith("val") else "test"
    return ""


def _stem(key: str) -> str:
    """'x' for x_train, trainX and train.x."""
    plain = " ".join(words_of(key))
    for word in ("training", "train", "testing", "test"):
        plain = plain.replace(word, "")
    return name_key(plain)


def _no_samples(name: str, samples: Store) -> StudioError:
    return StudioError(
        f"{name} must hold signals or images of real numbers, one after another, but holds "
        f"{shape_text(samples.shape) or 1} {samples.dtype.name} value(s)."
    )
