"""Long recordings, cut into windows that each have one label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.data.folders import check_count
from cnnstudio.data.lazy import Lazy
from cnnstudio.data.names import listed
from cnnstudio.data.reading import Question, Reading
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.fingerprints import fingerprint
from cnnstudio.data.sets.labels import without_empty_classes
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.sets.stores import Windows

WINDOW_OPTIONS = ("window", "hop")

_SECONDS, _STEPS, _MOST_STEPS, _FEWEST_STEPS = 2, 128, 1024, 8
_MANY_TAKES = 6


@dataclass(frozen=True, eq=False)
class Steps:
    """Recordings end to end. Labels and groups have an entry a step, or one a recording."""

    values: Array  # (channels, steps)
    labels: Array
    classes: tuple[str, ...]
    names: Sequence[str]  # of the recordings
    firsts: Array  # each recording's first step
    breaks: Array  # further steps at which a window must not go on, such as a clock's restart
    groups: Array | None = None
    rate: float | None = None

    @property
    def edges(self) -> Array:
        """Of the stretches in which nothing changes."""
        edges, total = [self.firsts, self.breaks], self.values.shape[1]
        for marks in (self.labels if self.classes else None, self.groups):
            if marks is not None and len(marks) == total:
                edges.append(np.flatnonzero(marks[1:] != marks[:-1]) + 1)
        return np.unique(np.concatenate([*edges, [total]])).astype(np.int64)


def asked_layout(name: str) -> Question:
    text = f"Is each row of {name} a sample (rows), or a moment in a recording (steps)?"
    return Question.about("layout", text, ["steps", "rows"])


def propose_window(proposal: Proposal, steps: Steps, hints: Hints) -> None:
    given, lengths = proposal.reading, np.diff(steps.edges)
    window = given.window
    if window is None and hints.shape[:-1] == (len(steps.values),):
        faster = steps.rate / hints.rate if steps.rate and hints.rate else 1
        window = max(1, round(hints.shape[1] * faster))
    window = window or hints.usual.window
    if window is None:
        typical = int(np.median(np.repeat(lengths, lengths)))
        is_in_takes = (lengths == typical).sum() >= max(_MANY_TAKES, 0.8 * len(lengths))
        window = min(round(_SECONDS * steps.rate), _MOST_STEPS) if steps.rate else _STEPS
        window = typical if is_in_takes and typical <= 2 * window else min(window, typical // 2)
        window = max(window, min(_FEWEST_STEPS, typical))
    hop = given.hop or (hints.usual.hop if window == hints.usual.window else None)
    proposal.settle(window=window, hop=hop or max(1, window // 2))


def window_set(steps: Steps, reading: Reading, name: str) -> DataSet:
    window, hop, edges = reading.window or 1, reading.hop or 1, steps.edges
    counts = np.maximum((np.diff(edges) - window) // hop + 1, 0)
    if not counts.any():
        raise StudioError(
            f"A window of {window:,} steps is longer than every stretch of one label in {name}. "
            f"The longest has {np.diff(edges).max():,}."
        )
    check_count(int(counts.sum()), name)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    starts = np.repeat(edges[:-1], counts) + within * hop
    recordings = np.searchsorted(steps.firsts, starts, "right") - 1
    begins = starts - steps.firsts[recordings]
    # Whatever the order of the channels, it is the same recording.
    channels = [
        [fingerprint(channel) for channel in part]
        for part in np.split(steps.values, steps.firsts[1:], 1)
    ]
    # A window takes the label and the group of its last step.
    rows = starts + window - 1 if len(steps.labels) == steps.values.shape[1] else recordings
    labels, classes = without_empty_classes(steps.labels[rows], steps.classes)
    notes = [f"Windows of {window:,} steps begin every {hop:,}, and are split in time."]
    if steps.groups is not None:
        notes = [f"Windows of {window:,} steps begin every {hop:,}."]
    skipped = []
    if short := int(np.diff(edges)[counts == 0].sum()):
        lost = [each for each in steps.classes if each not in classes]
        whole = f" So there is no class {listed(lost)}." if lost else ""
        skipped = [(f"{short:,} step(s)", f"Their label changes before a window is full.{whole}")]
    data = DataSet(
        name,
        Windows(steps.values, starts, window),
        labels,
        classes,
        (len(steps.values), window),
        names=Lazy(partial(_window_name, steps.names, recordings, begins), range(len(starts))),
        rate=steps.rate,
        spans=np.column_stack(
            [np.array(channels, np.int64).sum(1)[recordings], begins, begins + window]
        ),
        skipped=skipped,
        notes=notes,
    )
    return data if steps.groups is None else data.with_groups(steps.groups[rows])


def _window_name(files: Sequence[str], recordings: Array, begins: Array, index: int) -> str:
    return f"{files[recordings[index]]} at step {begins[index]}"


def steps_of(
    signals: Sequence[Array],
    labels: Array,
    classes: tuple[str, ...],
    names: Sequence[str],
    groups: Array | None = None,
    rate: float | None = None,
) -> Steps:
    """Of (channels, steps) recordings that have one label, and one group, each."""
    lengths = np.array([signal.shape[1] for signal in signals])
    values, firsts = np.concatenate(signals, 1, dtype=np.float32), lengths.cumsum() - lengths
    return Steps(values, labels, classes, names, firsts, firsts, groups, rate)


def is_smooth(values: Array, labels: Array | None = None) -> bool:
    """Whether each row of (steps, channels) follows from the last, as in a recording."""
    is_whole = np.isfinite(values).all(1)
    if is_whole.sum() <= _FEWEST_STEPS:
        return False
    values = np.asarray(values[is_whole], float)
    if labels is not None:  # or sorting by class would pass for it
        _, places, counts = np.unique(labels[is_whole], return_inverse=True, return_counts=True)
        means = np.stack([np.bincount(places, channel) / counts for channel in values.T], 1)
        values = values - means[places]
    with np.errstate(all="ignore"):  # a cell such as 1e200
        varied = values[:, values.var(0) > 0]
        return bool(varied.size and np.median(np.diff(varied, axis=0).var(0) / varied.var(0)) < 1)
