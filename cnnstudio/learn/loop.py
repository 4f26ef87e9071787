"""The training loop, a batch at a time, so that whoever drives it can pause between any two."""

import math
import time
from collections.abc import Generator
from dataclasses import replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
from cnnstudio.data.sets import DataSet, Examples
from cnnstudio.learn.augment import is_augmented, training_batch
from cnnstudio.learn.engines import engine_for
from cnnstudio.learn.evaluation import parts
from cnnstudio.learn.events import (
    BlockWeights,
    Epoch,
    Event,
    Finished,
    Predictions,
    Progress,
    Record,
    Snapshot,
    Started,
)
from cnnstudio.learn.job import job_for
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.stopping import has_stalled
from cnnstudio.learn.units import Units

_SECONDS_BETWEEN_PROGRESS = 0.1
_SECONDS_TO_STOP = 1.5
_EXPLOSION = 1000  # times the first loss
_VALUES_AT_ONCE = 2_000_000
_TRIED = 8  # samples, to see whether something works at all
_ANEW = "Augmentation changes the samples, so the frozen blocks are computed again in every epoch."


class _Diverged(Exception):
    pass


class Training:
    """Raises StudioError if it cannot start. After that, every ending is a Finished event."""

    def __init__(
        self,
        network: Network,
        data: DataSet,
        settings: Settings,
        test: DataSet | None = None,
        threads: int = 1,
    ) -> None:
        self._job = job = job_for(network, data, settings, test)
        front, learner = engine_for(job.network, settings)
        some = next(parts(job.network, job.training)) if data.target else job.training
        self._units = Units.of(job.network, targets := job.examples.targets_at(some))
        # In regression, one far-off target gives a high loss that is no sign of trouble.
        is_far = targets.dtype.kind == "f"
        self._far = float(np.abs(self._units.targets(targets)).max()) ** 2 if is_far else 0
        self._task = job.network.task
        self._front = front(self._units.inward(job.network), job.examples, threads)
        self._is_augmented = is_augmented(job.examples, job.settings)
        sample = self._front.features_at(job.examples, job.training[:2])
        self._front.seconds = 0.0  # as the clock starts now
        self._learner = learner(self._front.rest, job.settings, sample, threads, job.class_weights)
        notes = [_ANEW] * bool(self._front and self._is_augmented)
        self.started = Started(job.network, job.epochs, (*job.notes, *notes, *self._learner.notes))
        size = _VALUES_AT_ONCE // sum(step.values for step in job.network.steps.values()) + 1
        likes_batches = bool(self._front) or settings.engine == "torch"
        self._measured_at_once = max(size, len(job.training) // job.batches * likes_batches)
        self.finished: Finished | None = None
        self._steps, self._seconds, self._shown_at = 0, 0.0, -math.inf
        self._recent_loss = self._highest_loss = 0.0
        self._is_due = False  # whether Progress follows this step
        self._good: tuple[int, BlockWeights] = 0, {}
        self._loop = self._epochs()

    def advance(self, show: bool = False) -> list[Event]:
        """Learn from one batch. With `show`, Progress and a Snapshot are sure to come."""
        before = time.perf_counter()
        self._is_due = show or self._seconds - self._shown_at >= _SECONDS_BETWEEN_PROGRESS
        self._shown_at = self._seconds if self._is_due else self._shown_at
        events: list[Event]
        try:
            events = list(next(self._loop))
        except _Diverged:
            events = [self._fail(self._advice())]
        except (StudioError, MemoryError) as error:
            events = [self._fail(explain(error))]
        self._seconds += time.perf_counter() - before  # so that a pause does not count
        if isinstance(last := events[-1] if events else None, Finished):
            self.finished = last
            self._loop.close()  # or it would keep this run's memory until garbage is collected
        shown: list[Event] = []
        if self._is_due and not (self.finished and self.finished.failed):
            job, loss = self._job, self._reported(self._recent_loss)
            recurring = self._seconds - self._front.seconds
            left = recurring * (job.epochs * job.batches / self._steps - 1)
            left += 0 if self._is_augmented else self._front.seconds_left
            shown = [Progress(self._steps / job.batches, loss, left, self._learner.sizes)]
            shown += [self.snapshot()] if show else []
        return shown + events

    def snapshot(self) -> Snapshot:
        return Snapshot(self._units.outward(self._learner.weights()))

    def stop(self) -> Finished:
        """End with the current weights. They are measured only if that is quick."""
        message = f"Stopped after {self._steps / self._job.batches:.4g} epochs."
        try:
            if not self._steps:
                self.finished = Finished({}, "Stopped before the first step.")
            else:
                self._check_weights()
                self.finished = self._finish(message, time.perf_counter() + _SECONDS_TO_STOP)
        except _Diverged:
            self.finished = self._fail(self._advice())
        except (StudioError, MemoryError) as error:
            self.finished = self._fail(explain(error))
        return self.finished

    def _epochs(self) -> Generator[tuple[Event, ...], None, None]:
        """Yields once a batch."""
        job, settings = self._job, self._job.settings
        rng = np.random.default_rng([settings.seed, 0])
        best, lowest, history = self._good, math.inf, list[Record]()
        for epoch in range(1, job.epochs + 1):
            began, total, right = self._seconds, 0.0, 0
            first_rate = settings.rate_at((epoch - 1) / job.epochs)
            # Batches of even size: a last one of a few samples would upset batch norm.
            for i, part in enumerate(np.array_split(rng.permutation(job.training), job.batches)):
                if i:
                    yield ()
                resumed = time.perf_counter()
                loss, hits = self._step(part, rng)
                total, right = total + loss * len(part), right + (hits or 0)
            held, predictions = self._measure(job.examples, job.validation)
            held_loss = held.loss if held else None
            if held_loss is None or not held_loss <= self._highest_loss:
                self._check_weights()
            record = Record(
                epoch,
                self._reported(total / len(job.training)),
                None if hits is None else right / len(job.training),
                None if held_loss is None else self._reported(held_loss),
                held.accuracy if held else None,
                first_rate,
                self._seconds - began + time.perf_counter() - resumed,
            )
            if not (self._learner.is_finite() and math.isfinite(held_loss or 0)):
                raise _Diverged
            self._good = epoch, self._learner.weights()
            done = Epoch(record, self._units.outward(self._good[1]), predictions)
            if (watched := total if held_loss is None else held_loss) < lowest:
                best, lowest = self._good, watched
            history.append(record)
            is_stalled = has_stalled(job, history, epoch - best[0])
            if epoch == job.epochs or is_stalled:
                break
            yield (done,)
        message = f"Trained for {epoch} epoch{'s' * (epoch > 1)}."
        kept = None
        if settings.patience or is_stalled:
            kept = best[0] if best[0] != epoch else None
            self._learner.restore(best[1])
            message += f" The loss was lowest at epoch {best[0]}, whose weights are kept."
        try:
            last = replace(self._finish(message), best_epoch=kept)
        except (StudioError, MemoryError) as error:
            last = self._fail(explain(error))
        yield done, last

    def _step(self, part: Array, rng: np.random.Generator) -> tuple[float, int | None]:
        """The loss, and how many answers were the right class."""
        job = self._job
        if self._front and not self._is_augmented:
            batch = self._front.features_at(job.examples, part)
            targets = job.examples.targets_at(part)
        else:
            inputs, targets = training_batch(job.examples, part, job.settings, rng)
            batch = self._front.features(inputs)
        rate = job.settings.rate_at(self._steps / (job.epochs * job.batches))
        loss, scores = self._learner.step(batch, self._units.targets(targets), rate, self._is_due)
        if not self._steps:
            self._highest_loss, self._recent_loss = _EXPLOSION * max(loss, 1, self._far), loss
        if not (math.isfinite(loss) and loss <= self._highest_loss):
            raise _Diverged
        self._steps += 1
        self._recent_loss += (loss - self._recent_loss) / min(self._job.batches, 10)
        if not self._task.classes:
            return loss, None
        return loss, int((self._task.predicted(scores) == targets).sum())

    def _check_weights(self) -> None:
        """A step's loss is from before its change, so it cannot vouch for the weights after it."""
        part = self._job.training[:_TRIED]
        features = self._front.features_at(self._job.examples, part)
        scores = self._learner.scores(features, as_in_training=True)
        targets = self._units.targets(self._job.examples.targets_at(part))
        with np.errstate(all="ignore"):
            loss = self._task.loss(scores, targets)[0]
        if not (loss <= self._highest_loss and self._learner.is_finite()):
            raise _Diverged

    def _measure(
        self, examples: Examples, indices: Array, deadline: float = math.inf
    ) -> tuple[Metrics | None, Predictions | None]:
        if not len(indices):
            return None, None
        size, found = self._measured_at_once, []
        for start in range(0, len(indices), size):
            if time.perf_counter() > deadline:
                return None, None
            found.append(self._scores(examples, indices[start : start + size]))
        if examples.data.target:
            return self._task.metrics_of(np.concatenate(found)), None
        scores, truth = np.concatenate(found), examples.targets[indices]
        is_test = examples is self._job.test
        # The validation loss is drawn beside the training loss, so is weighted as that is.
        weights = None if is_test else self._job.class_weights
        metrics = self._task.metrics(scores, self._units.targets(truth), weights)
        if not self._task.classes:
            return metrics, None
        classes = self._task.predicted(scores)
        return metrics, Predictions(indices, truth, classes, is_test)

    def _scores(self, examples: Examples, indices: Array) -> Array:
        """Maps are too large to gather, so only their tallies are given."""
        scores = self._learner.scores(features := self._front.features_at(examples, indices))
        if not examples.data.target:
            return scores
        inputs = examples.inputs(indices) if self._front else features
        targets, scaled = examples.targets_at(indices), self._units.targets
        alike = scaled(inputs.reshape(targets.shape)) if inputs.size == targets.size else None
        return self._task.tallies(scores, scaled(targets), alike)

    def _finish(self, message: str, deadline: float = math.inf) -> Finished:
        job, weights, test = self._job, self.snapshot().weights, None
        validation, predictions = self._measure(job.examples, job.validation, deadline)
        if job.test is not None:
            test, tested = self._measure(job.test, job.tested, deadline)
            predictions = tested or predictions
        return Finished(
            weights, message, self._in_units(validation), self._in_units(test), predictions
        )

    def _in_units(self, metrics: Metrics | None) -> Metrics | None:
        if metrics is None or not math.isfinite(metrics.loss):
            return None
        baseline = metrics.baseline_loss and self._reported(metrics.baseline_loss)
        return replace(metrics, loss=self._reported(metrics.loss), baseline_loss=baseline)

    def _fail(self, cause: str) -> Finished:
        epoch, weights = self._good
        if not epoch:
            return Finished({}, f"{cause} No epoch was completed.", failed=True)
        message = f"{cause} The weights of epoch {epoch} are kept."
        return Finished(self._units.outward(weights), message, failed=True)

    def _advice(self) -> str:
        if not self._steps:
            return "The first loss is not finite: the inputs or the weights are too large."
        return (
            "Training diverged: the loss shot up. Try a lower learning rate, such as "
            f"{min(self._job.settings.rate_at(0) / 10, 0.01):.2g}, or scale the input."
        )

    def _reported(self, loss: float) -> float:
        return loss * self._units.deviation**2
