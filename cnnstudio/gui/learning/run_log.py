"""What one training run has reported so far."""

from dataclasses import dataclass, field

from cnnstudio.core.network import Network
from cnnstudio.core.option_text import value_text
from cnnstudio.data.sets import DataSet
from cnnstudio.learn.events import (
    Epoch,
    Event,
    Finished,
    Predictions,
    Progress,
    Record,
    Snapshot,
    Started,
    with_weights,
)
from cnnstudio.learn.settings import Settings


@dataclass(eq=False)
class RunLog:
    name: str
    network: Network  # with the newest weights
    data: DataSet
    test: DataSet | None
    settings: Settings
    epochs: int = 0
    notes: tuple[str, ...] = ()
    records: list[Record] = field(default_factory=list)
    progress: list[Progress] = field(default_factory=list)
    predictions: Predictions | None = None
    held_back: int = 0
    end: Finished | None = None
    has_learned: bool = False

    def take(self, events: list[Event]) -> bool:
        """Whether they brought new weights."""
        weights = None
        for event in events:
            if isinstance(event, Started):
                self.network, self.epochs, self.notes = event.network, event.epochs, event.notes
            elif isinstance(event, Progress):
                self.progress.append(event)
            elif isinstance(event, Epoch):
                self.records.append(event.record)
                self.held_back = len(event.predictions.truth) if event.predictions else 0
            elif isinstance(event, Finished):
                self.end = event
            if isinstance(event, Epoch | Finished):
                self.predictions = event.predictions or self.predictions
            if isinstance(event, Epoch | Finished | Snapshot):
                weights = event.weights or weights
        if weights:
            self.network, self.has_learned = with_weights(self.network, weights), True
        return bool(weights)

    @property
    def judged_on(self) -> DataSet:
        """The set that the predictions are for."""
        is_test = self.predictions and self.predictions.of_test
        return self.test if is_test and self.test else self.data

    @property
    def length(self) -> float:
        """In epochs: as planned, or as it turned out."""
        return self.progress[-1].epoch if self.end and self.progress else self.epochs

    @property
    def score(self) -> str:
        accuracy = self.records[-1].validation_accuracy if self.records else None
        return "" if accuracy is None else f"{accuracy:.1%}"

    @property
    def about(self) -> str:
        """What sets it apart from other runs."""
        usual = Settings().option_values()
        chosen = [
            f"{name.replace('_', ' ')} {value_text(value)}"
            for name, value in self.settings.option_values().items()
            if value != usual[name]
        ]
        size = f"{self.network.parameters:,} parameters"
        return " · ".join([size, *chosen, self.status(is_paused=False)])

    def status(self, is_paused: bool) -> str:
        if self.end:
            parts = [f"validation {self.score} of {self.held_back:,}"] if self.score else []
            if self.end.test_accuracy is not None:
                parts.append(f"test {self.end.test_accuracy:.1%}")
            return " · ".join([*parts, self.end.message.rstrip(".")])
        if not self.progress:
            return "Starting…"
        now = self.progress[-1]
        left = "paused" if is_paused else f"{_duration(now.seconds_left)} left"
        place = f"Epoch {now.epoch:.2f} of {self.epochs:,}"
        return " · ".join([place, f"loss {now.loss:.3g}", left])


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
