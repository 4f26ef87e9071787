"""How good a set of answers is."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cnnstudio.core.arrays import Array

_MOST_NAMED = 30


@dataclass(frozen=True)
class Metrics:
    """For numbers there is only the loss, which is the mean squared error."""

    samples: int
    loss: float
    accuracy: float | None = None
    balanced_accuracy: float | None = None  # the mean of the recalls
    baseline_accuracy: float | None = None  # of always answering the commonest class
    recall: dict[str, float] = field(default_factory=dict)  # of each class that has samples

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

    def recall_text(self) -> str:
        """Of many classes, only the worst are named."""
        worst = set(sorted(self.recall, key=self.recall.__getitem__)[:_MOST_NAMED])
        text = ", ".join(f"{name} {r:.0%}" for name, r in self.recall.items() if name in worst)
        return text + f", and {len(self.recall) - len(worst):,} higher" * (worst != {*self.recall})

    @property
    def headline(self) -> str:
        """The one figure to compare runs by."""
        return f"error {self.loss:.3g}" if self.accuracy is None else f"{self.accuracy:.1%}"

    def __str__(self) -> str:
        figure = f"loss {self.loss:.4g}" if self.accuracy is None else f"{self.accuracy:.1%}"
        return f"{figure} of {self.samples:,}"
