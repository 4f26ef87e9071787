"""Early stopping: when more epochs would gain nothing."""

from collections.abc import Sequence

from cnnstudio.learn.events import Record
from cnnstudio.learn.job import Job
from cnnstudio.learn.overfitting import overfitting

_FEWEST_HELD = 50  # samples; the loss of fewer is too noisy to choose weights by
_LEAST_PATIENCE = 10


def has_stalled(job: Job, history: Sequence[Record], waited: int) -> bool:
    """`waited` is how many epochs have passed since the loss was lowest."""
    if job.settings.patience:
        return waited >= job.settings.patience
    if job.settings.epochs or len(job.validation) < _FEWEST_HELD:
        return False
    # What took long to reach is given as long again to improve.
    patience = max(_LEAST_PATIENCE, job.epochs // 10, len(history) - waited)
    # Later there is little time to save, and the falling rate is about to settle the weights.
    is_early = 2 * len(history) <= job.epochs
    return waited >= patience and is_early and bool(overfitting(history))
