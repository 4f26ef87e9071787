"""The table of runs, for the window and the report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from cnnstudio.core.metrics import Metrics
from cnnstudio.project.changes import changes
from cnnstudio.project.runs import RunLog, duration

COLUMNS = ("Run", "Changed", "Data", "Parameters", "MACs", "Epochs", "Validation", "Test", "Time")


@dataclass(frozen=True)
class Score:
    """One run's headline figure, or those of several seeds."""

    measure: str  # such as "accuracy"
    values: tuple[float, ...]

    @classmethod
    def of(cls, found: Sequence[Metrics | None]) -> Score | None:
        if not (known := [metrics for metrics in found if metrics]):
            return None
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
        if self.measure == "accuracy":
            return " ± ".join(f"{100 * figure:.1f}" for figure in figures) + "%"
        return f"{self.measure} " + " ± ".join(f"{figure:.3g}" for figure in figures)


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

    def _epochs(self) -> str:
        run, counts = self.run, sorted({len(run.history) for run in self.runs})
        if counts[1:]:
            return f"{counts[0]:,}–{counts[-1]:,}"
        best = None if self.seeds or not run.message else run.best_epoch
        return f"{counts[0]:,}" + (f" (best {best:,})" if best and best != counts[0] else "")


def run_rows(runs: Sequence[RunLog]) -> list[RunRow]:
    """The oldest first. A repeat is held against the run that it repeats."""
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
            changed = f"{len(same)} seed{'s' * (len(same) > 1)}, from new weights"
            rows.append(RunRow(first.seeds_name, changed, tuple(same), seeds))
        else:
            changed = "; ".join(changes(base.run if base else before, first))
            rows.append(RunRow(first.name, changed, (first,)))
        # The open network goes on from its own last run, whatever was tried beside it.
        before = before if first.base is not None and before else first
    return rows
