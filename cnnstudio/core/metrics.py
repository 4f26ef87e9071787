"""How good a set of answers is."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cnnstudio.core.arrays import Array

_MOST_NAMED = 30


@dataclass(frozen=True)
class Metrics:
    """For numbers and maps of values, the loss is the mean squared error."""

    samples: int
    loss: float
    accuracy: float | None = None
    balanced_accuracy: float | None = None  # the mean of the recalls
    baseline_accuracy: float | None = None  # of always answering the commonest class
    recall: dict[str, float] = field(default_factory=dict)  # of each class that has samples
    baseline_loss: float | None = None  # of handing back the input, where it is the target's shape
    iou: dict[str, float] = field(default_factory=dict)  # of each class in the masks or the answers
    baseline_iou: float | None = None  # the mean, of giving every cell the commonest class

    @classmethod
    def of_classes(
        cls, loss: float, truth: Array, predicted: Array, classes: tuple[str, ...]
    ) -> Metrics:
        counts = np.bincount(truth, minlength=len(classes))
        right = np.bincount(truth[truth == predicted], minlength=len(classes))
        present = np.flatnonzero(counts)
        recalls = right[present] / counts[present]
        return cls(
            len(truth),
            loss,
            float(right.sum() / len(truth)),
            float(recalls.mean()),
            float(counts.max() / len(truth)),
            {classes[i]: recall for i, recall in zip(present, recalls.tolist(), strict=True)},
        )

    @classmethod
    def of_masks(cls, samples: int, loss: float, cells: Array, classes: tuple[str, ...]) -> Metrics:
        """`cells` has three rows of counts by class: true, predicted, and both."""
        true, predicted, both = cells
        either = true + predicted - both
        iou = {classes[i]: float(both[i] / either[i]) for i in np.flatnonzero(either)}
        baseline = float(true.max() / true.sum() / np.count_nonzero(true))
        return cls(samples, loss, iou=iou, baseline_iou=baseline)

    @property
    def mean_iou(self) -> float | None:
        return sum(self.iou.values()) / len(self.iou) if self.iou else None

    def recall_text(self) -> str:
        return _by_class(self.recall)

    def iou_text(self) -> str:
        return _by_class(self.iou)

    @property
    def headline(self) -> str:
        """The one figure to compare runs by."""
        if self.iou:
            return f"IoU {self.mean_iou:.0%}"
        return f"error {self.loss:.3g}" if self.accuracy is None else f"{self.accuracy:.1%}"

    def __str__(self) -> str:
        if self.accuracy is not None:
            return f"{self.headline} of {self.samples:,}"
        beside = f" (the input's is {self.baseline_loss:.3g})" if self.baseline_loss else ""
        return f"{self.headline} on {self.samples:,}{beside}"


def _by_class(shares: dict[str, float]) -> str:
    """Of many classes, only the worst are named."""
    worst = set(sorted(shares, key=shares.__getitem__)[:_MOST_NAMED])
    text = ", ".join(f"{name} {share:.0%}" for name, share in shares.items() if name in worst)
    return text + f", and {len(shares) - len(worst):,} higher" * (worst != {*shares})
