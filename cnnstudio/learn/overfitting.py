"""What a run's curves say of overfitting."""

from collections.abc import Sequence
from statistics import fmean

from cnnstudio.learn.events import Record

_LATEST = 3  # epochs, whose mean is less noisy than any one
_RISE = 1.1  # times the lowest validation loss
_GAP = 1.5  # times the training loss


def best_epoch(history: Sequence[Record]) -> int | None:
    """The epoch with the lowest validation loss; None if nothing was held back."""
    losses = {r.epoch: r.validation_loss for r in history if r.validation_loss is not None}
    return min(losses, key=losses.__getitem__, default=None)


def overfitting(history: Sequence[Record]) -> str:
    """A sentence, if the validation loss has risen for good while the training loss fell."""
    if (epoch := best_epoch(history)) is None:
        return ""
    best = next(record for record in history if record.epoch == epoch)
    later = [record for record in history if record.epoch > epoch][-_LATEST:]
    if len(later) < _LATEST:
        return ""
    lowest, last = best.validation_loss or 0, later[-1]
    held, trained = min(r.validation_loss or 0 for r in later), fmean(r.loss for r in later)
    # A loss near zero may double and mean nothing, so the rise is held against the first loss too.
    has_risen = held > max(_RISE * lowest, lowest + history[0].loss / 100)
    if not (has_risen and trained < best.loss and held > _GAP * trained):
        return ""
    return (
        f"Overfitting began after epoch {epoch}: the training loss went on falling, from "
        f"{best.loss:.3g} to {last.loss:.3g}, while the validation loss rose from {lowest:.3g} "
        f"to {last.validation_loss:.3g}."
    )
