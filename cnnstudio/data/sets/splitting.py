"""Which samples are trained on, and which are held back to measure the result."""

from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.seen import Seen
from cnnstudio.data.names import listed
from cnnstudio.data.sets.dataset import DataSet

_FEWEST_TO_SPARE = 5
_NOTHING = Seen()


@dataclass(frozen=True, eq=False)
class Split:
    """Shuffled indices. A window that lies across the two parts is in neither."""

    training: Array
    validation: Array
    notes: list[str]


def split(data: DataSet, share: float, seed: int, seen: Seen = _NOTHING) -> Split:
    """Nothing is held back that was `seen` before, or that repeats or overlaps a training sample.

    Groups are held back whole, and windows are split in time. Every class is left to train on.
    """
    if not 0 <= share < 1:
        raise StudioError(f"The validation share must be at least 0 and below 1, not {share}.")
    rng = np.random.default_rng(seed)
    order, is_free = rng.permutation(len(data)), ~data.akin_to(seen)
    labels = data.labels if data.classes else np.zeros(len(data), np.int64)
    if not share:
        return Split(order, order[:0], [])
    if len(data.group_names) == 1:
        raise StudioError(f"All samples of {data.name} are in one group, so none can be held back.")
    if data.groups is not None:
        is_held = _whole_groups(labels, data.groups, is_free, share, rng)
    elif data.spans is not None:
        is_held = _latest(data, labels, is_free, share)
    else:
        is_held = _with_duplicates(labels, data.fingerprints, is_free, share, order)
    is_trained = ~is_held
    if data.spans is not None and data.groups is None:
        is_trained &= ~_overlap(data, is_held)
    is_held &= ~np.isin(data.fingerprints, data.fingerprints[is_trained])
    if data.spans is not None:
        is_held &= ~_overlap(data, is_trained)
    notes = _notes(data, is_held, is_free, share)
    return Split(order[is_trained[order]], order[is_held[order]], notes)


def _with_duplicates(
    labels: Array, fingerprints: Array, is_free: Array, share: float, order: Array
) -> Array:
    """A stratified random choice, in which a sample's duplicates go where it goes."""
    _, firsts, kinds, copies = np.unique(fingerprints[order], True, True, True)
    firsts = np.sort(firsts)
    # To hold back a sample that makes up much of the set would leave too little to learn from.
    is_rare = copies[kinds[firsts]] <= max(2, share * len(labels) / 2)
    can_go = is_free[order[firsts]] & is_rare
    going = firsts[_share_of_each_class(labels[order[firsts]], can_go, share)]
    return np.isin(fingerprints, fingerprints[order[going]])


def _share_of_each_class(labels: Array, can_go: Array, share: float) -> Array:
    """The places of the first samples in each class that can go."""
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    rank, sizes = np.empty(len(labels)), counts[classes]
    starts = np.repeat(counts.cumsum() - counts, counts)
    rank[np.lexsort((~can_go, classes))] = np.arange(len(labels)) - starts
    # Taking samples by how far into their class they are gives each class its share.
    depth = np.where(can_go & (rank + 1 < sizes), (rank + 0.5) / sizes, np.inf)
    depth[can_go & (rank == 0) & (sizes >= _FEWEST_TO_SPARE)] = 0  # so every class is measured
    wanted = max(round(share * len(labels)), 1, int((depth == 0).sum()))
    return np.argsort(depth, kind="stable")[: min(wanted, np.isfinite(depth).sum())]


def _whole_groups(
    labels: Array, groups: Array, is_free: Array, share: float, rng: np.random.Generator
) -> Array:
    members = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
    counts = np.bincount(labels)
    held, is_held = np.zeros_like(counts), np.zeros(len(labels), bool)
    for group in rng.permutation(len(members)):
        own = np.bincount(labels[members[group]], minlength=len(counts))
        main = own.argmax()
        is_wanted = not held[main] or held[main] + own[main] / 2 <= share * counts[main]
        leaves_every_class = (held + own < counts)[own > 0].all()
        if is_wanted and leaves_every_class and is_free[members[group]].all():
            held += own
            is_held[members[group]] = True
    return is_held


def _latest(data: DataSet, labels: Array, is_free: Array, share: float) -> Array:
    """The last windows of each class, as far as that leaves the class some to train on."""
    is_held = np.zeros(len(labels), bool)
    for label, count in enumerate(np.bincount(labels).tolist()):
        is_held[np.flatnonzero(is_free & (labels == label))[-max(1, round(share * count)) :]] = True
    return np.asarray(is_held & np.isin(labels, labels[~_overlap(data, is_held)]))


def _overlap(data: DataSet, is_chosen: Array) -> Array:
    assert data.spans is not None
    return Seen(spans=data.spans[is_chosen]).includes(data.fingerprints, data.spans)


def _notes(data: DataSet, is_held: Array, is_free: Array, share: float) -> list[str]:
    count, earlier = int(is_held.sum()), "the weights were trained on before"
    if not count and not is_free.all():
        return [f"No validation figure is given, since {earlier} what could be held back."]
    if not count:
        what = "group" if data.groups is not None else "sample"
        return [f"No validation figure is given, since no {what} can be spared from training."]
    notes = []
    if data.groups is not None:
        names = [data.group_names[i] for i in np.unique(data.groups[is_held])]
        notes.append(f"Held back whole: {listed(names)} ({count:,} samples).")
    if not is_free.all() and count < 0.8 * share * len(data):
        notes.append(f"Only {count:,} can be held back, since {earlier} the other samples.")
    return notes
