"""The table of runs, for the window and the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple

from cnnstudio.core.errors import StudioError
from cnnstudio.core.metrics import Metrics
from cnnstudio.project.changes import changes
from cnnstudio.project.runs import RunLog, duration

COLUMNS = ("Run", "Changed", "Data", "Parameters", "MACs", "Epochs", "Validation", "Test", "Time")

_NO_WEIGHTS = "Its weights were not saved, only its architecture."


@dataclass(frozen=True)
class Score:
    """One run's headline figure, or those of several seeds."""

    measure: str  # "accuracy", "IoU" or "error"
    values: tuple[float, ...]

    @classmethod
    def of(cls, found: Sequence[Metrics | None]) -> Score | None:
        if not (known := [metrics for metrics in found if metrics]):
            return None
        if known[0].iou:
            return cls("IoU", tuple(metrics.mean_iou or 0 for metrics in known))
        if known[0].accuracy is None:
            return cls("error", tuple(metrics.loss for metrics in known))
        return cls("accuracy", tuple(metrics.accuracy or 0 for metrics in known))

    @property
    def mean(self) -> float:
        return fmean(self.values)

    @property
    def spread(self) -> float:
        """The standard deviation."""
        return stdev(self.values) if self.values[1:] else 0.0

    def __str__(self) -> str:
        figures = (self.mean, self.spread)[: len(self.values)]
        if self.measure == "error":
            return "error " + " ± ".join(f"{figure:.3g}" for figure in figures)
        shares = " ± ".join(f"{100 * figure:.1f}" for figure in figures)
        return f"{shares}%" if self.measure == "accuracy" else f"{self.measure} {shares}%"


@dataclass(frozen=True)
class RunRow:
    """A run; or a repeat over seeds, with a row for each seed in `seeds`."""

    name: str
    changed: str
    runs: tuple[RunLog, ...]
    seeds: tuple[RunRow, ...] = ()

    @property
    def run(self) -> RunLog:
        return self.runs[0]

    @property
    def validation(self) -> Score | None:
        return Score.of([run.validation for run in self.runs])

    @property
    def test(self) -> Score | None:
        return Score.of([run.test for run in self.runs])

    def cells(self) -> tuple[str, ...]:
        network = self.run.network
        return (
            self.name,
            self.changed,
            self.run.data_name,
            f"{network.parameters:,}",
            f"{network.macs:,}",
            self._epochs(),
            str(self.validation or ("failed" if self.run.failed else "")),
            str(self.test or ""),
            duration(sum(run.seconds for run in self.runs)),
        )

    def remarks(self) -> str:
        """What its cells have no room for."""
        run = self.run
        if self.seeds:
            return "The mean ± the standard deviation. Unfold it to see each seed."
        lost = _NO_WEIGHTS if run.history and not run.has_weights else ""
        told = run.message if run.failed else run.overfitting or run.message
        return " ".join(filter(None, (lost, told, run.held_back)))

    def _epochs(self) -> str:
        if going := next((run for run in self.runs if not run.message), None):
            return f"{len(going.history):,} of {going.epochs:,}" if going.epochs else "waiting"
        run, counts = self.run, sorted({len(run.history) for run in self.runs})
        if counts[1:]:
            return f"{counts[0]:,}–{counts[-1]:,}"
        best = None if self.seeds else run.best_epoch
        return f"{counts[0]:,}" + (f" (best {best:,})" if best and best != counts[0] else "")


def run_rows(runs: Sequence[RunLog]) -> list[RunRow]:
    """The oldest first. A repeat is compared with the run that it repeats."""
    by_number: dict[int | RunLog, list[RunLog]] = {}
    for run in runs:
        by_number.setdefault(run.number if run.seeds_name else run, []).append(run)
    rows: list[RunRow] = []
    before = None
    for same in by_number.values():
        first = same[0]
        base = next((row for row in rows if row.run.number == first.base), None)
        if first.seeds_name:
            seeds = tuple(RunRow(run.name, f"seed {run.network.seed}", (run,)) for run in same)
            done = sum(bool(run.message) and not run.failed for run in same)
            changed = (
                f"{done} of " * (done < len(same)) + f"{len(same)} seed{'s' * (len(same) > 1)}"
            )
            rows.append(RunRow(first.seeds_name, changed, tuple(same), seeds))
        else:
            changed = "; ".join(changes(base.run if base else before, first))
            rows.append(RunRow(first.name, changed, (first,)))
        # The open network goes on from its own last run, whatever was tried beside it.
        before = before if first.base is not None and before else first
    return rows


def verdict(runs: Sequence[RunLog]) -> str:
    """How runs on the same samples did, side by side."""
    said = []
    for part in ("validation", "test"):
        scores = [f"{run.name} {found.headline}" for run in runs if (found := getattr(run, part))]
        said += [f"{part.capitalize()}: {', '.join(scores)}."] * bool(scores)
    return " ".join(said)


def rename(runs: Sequence[RunLog], row: RunRow, name: str) -> None:
    if not (name := name.strip()):
        raise StudioError("A run needs a name.")
    if name != row.name and any(name in (run.name, run.seeds_name) for run in runs):
        raise StudioError(f"There is already a run named {name}.")
    for run in row.runs:
        run.rename(**{"seeds_name" if row.seeds else "name": name})


class BySize(NamedTuple):
    measure: str  # such as "Test accuracy (%)"
    points: list[tuple[RunRow, int, float, float]]  # parameters, a mean and a spread

    @property
    def title(self) -> str:
        return f"{self.measure} by parameters"

    @property
    def span(self) -> tuple[float, float]:
        """Wide enough that a small difference looks small."""
        low = min((mean - spread for *_, mean, spread in self.points), default=0)
        high = max((mean + spread for *_, mean, spread in self.points), default=1)
        return min(low, 0.95 * high), high or 1


def by_size(rows: Sequence[RunRow]) -> BySize:
    """Scores of one kind, which is the newest run's. They are of the test if all have one."""
    rows = [row for row in rows if row.test or row.validation]
    is_tested = bool(rows) and all(row.test for row in rows)
    scored = [(row, s) for row in rows if (s := row.test if is_tested else row.validation)]
    measure = scored[-1][1].measure if scored else "accuracy"
    factor, unit = (1, "") if measure == "error" else (100, " (%)")
    points = [
        (row, row.run.network.parameters, factor * score.mean, factor * score.spread)
        for row, score in scored
        if score.measure == measure
    ]
    return BySize(f"{'Test' if is_tested else 'Validation'} {measure}{unit}", points)
