"""The curves of a list of runs, as numbers. A chart needs nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.project.runs import RunLog

MOST_CHARTED = 7  # runs
MOST_POINTS = 600

_FEWEST_EPOCHS = 3  # that make a curve; a shorter run is drawn by its steps


@dataclass(frozen=True, eq=False)
class Curve:
    run: RunLog
    xs: Array
    ys: Array
    part: str = "validation"  # or "training", or "test"

    @property
    def is_training(self) -> bool:
        return self.part == "training"

    @property
    def best(self) -> tuple[float, float] | None:
        """The point at its run's best epoch."""
        found = np.flatnonzero((self.xs == self.run.best_epoch) & (not self.is_training))
        return (float(self.xs[found[0]]), float(self.ys[found[0]])) if len(found) else None

    def thinned(self, most: int = MOST_POINTS) -> "Curve":
        """Its ends, and the lowest and highest point of each stretch, so that no spike is lost."""
        if (count := len(self.xs)) <= most:
            return self
        size = -(-count // (most // 2 - 1))
        stretches = np.pad(self.ys, (0, -count % size), "edge").reshape(-1, size)
        starts = np.arange(0, count, size)
        found = [0], starts + stretches.argmin(1), starts + stretches.argmax(1), [count - 1]
        kept = np.unique(np.concatenate(found))
        return replace(self, xs=self.xs[kept], ys=self.ys[kept])


def loss_curves(runs: Sequence[RunLog]) -> list[Curve]:
    """Each run's training loss, then its validation loss if it has one."""
    found = [(_training_loss(run), _by_epoch(run, "validation_loss")) for run in _layered(runs)]
    return [curve for pair in found for curve in pair if len(curve.xs)]


def score_curves(runs: Sequence[RunLog]) -> list[Curve]:
    """In per cent. A run that is judged by its error alone has none."""
    found = [
        _by_epoch(run, figure, part, 100)
        for run in _layered(runs)
        for figure, part in (("accuracy", "training"), ("validation_accuracy", "validation"))
    ]
    return [curve for curve in found if len(curve.xs)]


def has_accuracy(runs: Sequence[RunLog]) -> bool:
    """Or else only their loss is measured at each epoch."""
    return not runs or any(run.network.task.classes for run in runs)


def curve_rows(curves: Sequence[Curve], x: str, y: str) -> list[Sequence[object]]:
    """Every point, under a row of headings."""
    points = (
        (curve.run.name, curve.part, *point)
        for curve in curves
        for point in zip(curve.xs.tolist(), curve.ys.tolist(), strict=True)
    )
    return [("Run", "Samples", x, y), *points]


def _layered(runs: Sequence[RunLog]) -> list[RunLog]:
    """Repeats over seeds are drawn first, or one of them would hide the run that they repeat."""
    return sorted(runs, key=lambda run: not run.seeds_name)


def _by_epoch(run: RunLog, figure: str, part: str = "validation", factor: float = 1) -> Curve:
    values = np.array([getattr(record, figure) for record in run.history], float)
    epochs, is_known = np.array([r.epoch for r in run.history], float), np.isfinite(values)
    return Curve(run, epochs[is_known], factor * values[is_known], part)


def _training_loss(run: RunLog) -> Curve:
    """The first loss, each epoch's mean, then the steps of an epoch that is under way."""
    whole, steps = _by_epoch(run, "loss", "training"), run.progress
    if len(run.history) < _FEWEST_EPOCHS and len(steps) > 2 * len(run.history):
        whole = replace(whole, xs=whole.xs[:0], ys=whole.ys[:0])
    first = [step for step in steps[:1] if len(whole.xs) and step.epoch < 1]
    latest = [step for step in steps if step.epoch > len(whole.xs)]
    xs = np.concatenate([[step.epoch for step in first], whole.xs, [s.epoch for s in latest]])
    ys = np.concatenate([[step.loss for step in first], whole.ys, [s.loss for s in latest]])
    return replace(whole, xs=xs[np.isfinite(ys)], ys=ys[np.isfinite(ys)])
