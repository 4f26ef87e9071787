"""The samples that a network gets wrong, among those that it was not trained on."""

from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
from cnnstudio.core.task import Task
from cnnstudio.core.trace import Trace
from cnnstudio.data.sets import DataSet, examples_for, misfit, named, shaped_for
from cnnstudio.learn.evaluation import affordable, at_most, traces_over

WORK = 100_000_000_000  # as `Step.work` counts it

_FEWEST, _MOST = 100, 10_000  # samples
_SHORT_NAME = 4  # letters
_MOST_ERRORS = 200  # every number is a little wrong, so only the worst are listed


@dataclass(frozen=True, eq=False)
class Trial:
    """The samples that a network is judged on."""

    data: DataSet
    indices: Array
    name: str  # such as "test samples"
    caveat: str = ""  # why they may be no fair test


@dataclass(frozen=True, eq=False)
class Mistakes:
    """Each array has a row for each sample that was run. A place is such a row's number."""

    trial: Trial
    task: Task
    indices: Array  # in the trial's data
    truth: Array  # classes as the network numbers them, or the number, if there is only one
    answers: Array
    sizes: Array  # the confidence in a class, or else the loss
    metrics: Metrics

    @property
    def worst(self) -> Array:
        """The places of the wrong classes, most confident first, or of the largest errors."""
        order = np.argsort(-self.sizes, kind="stable")
        if self.task.classes:
            return order[np.not_equal(self.truth, self.answers)[order].nonzero()]
        return order[:_MOST_ERRORS]

    @property
    def samples(self) -> str:
        """Such as '500 held-back samples', or '100 of the 900 test samples'."""
        count, there = len(self.indices), len(self.trial.indices)
        return f"{count:,}{f' of the {there:,}' * (count < there)} {self.trial.name}"

    @property
    def summary(self) -> str:
        if not self.task.classes:
            return f"The largest errors in {self.samples}"
        count = len(self.worst)
        return f"{f'{count:,}' if count else 'No'} mistake{'s' * (count != 1)} in {self.samples}"

    @property
    def key(self) -> str:
        """What a caption says."""
        if self.task.classes:
            return "true class → answer and confidence"
        return "true value → answer" if self._is_one_number else ""

    def caption(self, place: int) -> tuple[str, ...]:
        truth, answer, size = self.truth[place], self.answers[place], self.sizes[place]
        if names := self.task.classes:
            if max(map(len, names)) > _SHORT_NAME:
                return f"{names[truth]} →", f"{names[answer]} ({size:.0%})"
            return f"{names[truth]} → {names[answer]}", f"{size:.0%}"
        if self._is_one_number:
            return f"{truth[0]:.4g} → {answer[0]:.4g}", f"off by {abs(answer - truth)[0]:.3g}"
        return (f"loss {size:.3g}",)

    @property
    def _is_one_number(self) -> bool:
        return self.truth.shape[1:] == (1,)


def trial_for(network: Network, data: DataSet, test: DataSet | None = None) -> Trial:
    """The test set, or else what was held back. Failing both it takes the data, and says so."""
    network.check()
    is_untrained = network.is_untrained
    caveat = "The network is untrained." if is_untrained else ""
    if not (is_untrained or network.trained_on.is_complete):
        caveat = "The network does not say whether it was trained on these."

    def unseen(each: DataSet) -> Array:
        if is_untrained:
            return np.arange(len(each))
        return np.flatnonzero(~shaped_for(network, each).akin_to(network.trained_on))

    if test is not None and not misfit(network, test) and len(indices := unseen(test)):
        return Trial(test, indices, "test samples", caveat)
    if cause := misfit(network, data):
        raise StudioError(cause)
    if not len(indices := unseen(data)):
        flattery = "None were held back, so this is no test."
        return Trial(data, np.arange(len(data)), "training samples", flattery)
    if len(indices) < len(data):
        return Trial(data, indices, "held-back samples")
    return Trial(data, indices, "samples" if caveat else "unseen samples", caveat)


def mistakes_of(
    network: Network, data: DataSet, test: DataSet | None = None, work: int = WORK
) -> Mistakes:
    """Of many samples, or for a costly network, a fixed random part is run."""
    trial = trial_for(network, data, test)
    indices = at_most(trial.indices, min(_MOST, max(_FEWEST, affordable(network, work))))
    examples, task = examples_for(network, trial.data), named(network, trial.data).task
    rows = [
        _judged(task, trace, examples.targets_at(part))
        for part, trace in traces_over(network, examples, indices)
    ]
    truth, answers, tallies = map(np.concatenate, zip(*rows, strict=True))
    if not task.classes:
        return Mistakes(
            trial, task, indices, truth, answers, tallies[:, 0], task.metrics_of(tallies)
        )
    metrics = Metrics.of_classes(float(tallies[:, 1].mean()), truth, answers, task.classes)
    return Mistakes(trial, task, indices, truth, answers, tallies[:, 0], metrics)


def _judged(task: Task, trace: Trace, targets: Array) -> tuple[Array, Array, Array]:
    """The truth, the answers, and a short row for each sample that begins with its size."""
    scores = task.scores(trace).astype(float)  # in float32, many would tie at a confidence of 1
    if not np.isfinite(scores).all():
        raise StudioError("The network's outputs are not all finite numbers.")
    if task.classes:
        answers = task.predicted(scores)
        confidences = task.probabilities(scores)[np.arange(len(scores)), answers]
        losses = np.full(len(scores), task.loss(scores, targets)[0])
        return targets, answers, np.column_stack([confidences, losses])
    tallies, targets = task.tallies(scores, targets), targets.reshape(len(scores), -1)
    kept = int(scores.shape[1] == 1)
    return targets[:, :kept].copy(), scores[:, :kept].copy(), tallies
