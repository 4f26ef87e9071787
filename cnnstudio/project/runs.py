"""A training run: what it trained, how, and all that it has reported."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from datetime import datetime

from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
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
from cnnstudio.learn.overfitting import best_epoch, overfitting
from cnnstudio.learn.settings import Settings

_MOST_PROGRESS = 2000


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


@dataclass(eq=False)
class RunLog:
    name: str
    network: Network  # with the newest weights
    data_name: str
    settings: Settings
    began: str = field(default_factory=_now)
    epochs: int = 0  # as planned
    notes: tuple[str, ...] = ()
    history: list[Record] = field(default_factory=list)
    progress: list[Progress] = field(default_factory=list)
    predictions: Predictions | None = None
    validation: Metrics | None = None
    test: Metrics | None = None
    message: str = ""  # how it ended; empty while it lasts
    failed: bool = False
    has_weights: bool = False  # or else `network` gives only the architecture
    number: int = 1  # gives it its colour. The seeds of one repeat share theirs
    base: int | None = None  # the number of the run that it repeats
    seeds_name: str = ""  # of the repeat over seeds that it is one of
    reading: tuple[str, ...] = ()  # the options that its data was read with, in words
    is_continued: bool = False  # it began with weights that had been trained
    kept_epoch: int | None = None  # whose weights it ended with, unless they are the last
    _frozen: RunLog | None = field(default=None, init=False, repr=False)

    def take(self, events: list[Event]) -> bool:
        """Whether they brought new weights."""
        weights = None
        for event in events:
            self._frozen = None
            if isinstance(event, Started):
                self.network, self.epochs, self.notes = event.network, event.epochs, event.notes
                is_anew = self.settings.reset or self.settings.fine_tune or self.base is not None
                self.is_continued = not (is_anew or event.network.is_untrained)
            elif isinstance(event, Progress):
                self._note_progress(event)
            elif isinstance(event, Epoch):
                self.history.append(event.record)
            elif isinstance(event, Finished):
                self.validation, self.test = event.validation, event.test
                self.message, self.failed = event.message, event.failed
                self.kept_epoch = event.best_epoch
            if isinstance(event, Epoch | Finished):
                self.predictions = event.predictions or self.predictions
            if isinstance(event, Epoch | Finished | Snapshot):
                weights = event.weights or weights
        if weights:
            self.network, self.has_weights = with_weights(self.network, weights), True
        return bool(weights)

    def frozen(self) -> RunLog:
        """A snapshot for saving. It is cached until the next event."""
        if self._frozen is None:
            message = self.message or "It was saved before it had ended."
            history, progress = self.history.copy(), self.progress.copy()
            self._frozen = replace(self, message=message, history=history, progress=progress)
        return self._frozen

    def rename(self, **names: str) -> None:
        vars(self).update(names, _frozen=None)

    def _note_progress(self, progress: Progress) -> None:
        if self.progress:  # only the latest sizes are shown
            self.progress[-1] = replace(self.progress[-1], sizes={})
        if len(self.progress) >= _MOST_PROGRESS:
            del self.progress[1::2]
        self.progress.append(progress)

    @property
    def is_worth_saving(self) -> bool:
        """A repeat counts only once it has ended, even if it failed at once."""
        return bool(self.has_weights or self.history if self.base is None else self.message)

    @property
    def seconds(self) -> float:
        return sum(record.seconds for record in self.history)

    @property
    def length(self) -> float:
        """In epochs, so far."""
        return max(len(self.history), self.progress[-1].epoch if self.progress else 0)

    @property
    def best_epoch(self) -> int | None:
        return self.kept_epoch or best_epoch(self.history)

    @property
    def overfitting(self) -> str:
        return overfitting(self.history)

    @property
    def held_back(self) -> str:
        """The note that names the groups that were held back whole, if any were."""
        return next((note for note in self.notes if note.startswith("Held back whole")), "")

    @property
    def score(self) -> str:
        if self.validation:
            return self.validation.headline
        last = self.history[-1].validation_accuracy if self.history else None
        return "" if last is None else f"{last:.1%}"

    @property
    def about(self) -> str:
        """What sets it apart from other runs."""
        chosen = self.settings.unusual().values()
        size = f"{self.network.parameters:,} parameters"
        return " · ".join([size, *chosen, self.status(is_paused=False)])

    def status(self, is_paused: bool) -> str:
        if self.message:
            scores = {"validation": self.validation, "test": self.test}
            parts = [f"{name} {metrics}" for name, metrics in scores.items() if metrics]
            return " · ".join([*parts, self.message.rstrip(".")])
        if not self.progress:
            return "Starting…"
        now = self.progress[-1]
        left = "paused" if is_paused else f"{duration(now.seconds_left)} left"
        place = f"Epoch {now.epoch:.2f} of {self.epochs:,}"
        return " · ".join([place, f"loss {now.loss:.3g}", left])


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
