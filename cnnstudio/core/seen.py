"""What a network's weights were trained on, so that no score is later measured on it."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from cnnstudio.core.arrays import Array

_ELSEWHERE = np.iinfo(np.int64).min  # stands for whatever another program trained on


@dataclass(frozen=True, eq=False)
class Seen:
    """Samples are known by 64-bit fingerprints of their values, which cannot be turned back."""

    samples: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # sorted
    # Stretches of long recordings, a row each: the recording's fingerprint, a start and a stop.
    spans: Array = field(default_factory=lambda: np.zeros((0, 3), np.int64))

    def __bool__(self) -> bool:
        return bool(len(self.samples) or len(self.spans))

    @property
    def is_complete(self) -> bool:
        """Whether it says what trained weights have seen, and none were trained elsewhere."""
        return bool(self) and _ELSEWHERE not in self.samples[:1]

    def __or__(self, other: Seen) -> Seen:
        spans = np.concatenate([self.spans, other.spans])
        return Seen(np.union1d(self.samples, other.samples), _merged(spans))

    def includes(self, fingerprints: Array, spans: Array | None = None) -> Array:
        """For each sample, whether it is one of these or overlaps one of these stretches."""
        found = np.isin(fingerprints, self.samples)
        if spans is None or not len(self.spans):
            return found
        # With the recordings laid end to end, one search serves them all.
        both = np.concatenate([own := _merged(self.spans), spans])
        ranks = np.unique(both[:, 0], return_inverse=True)[1]
        own, asked = np.split(both[:, 1:] + ranks[:, None] * both[:, 2].max(), [len(own)])
        # The first stretch that ends after a sample starts must also start before it ends.
        first = np.searchsorted(own[:, 1], asked[:, 0], "right")
        return found | (np.append(own[:, 0], np.iinfo(np.int64).max)[first] < asked[:, 1])


UNKNOWN = Seen(np.array([_ELSEWHERE]))


def _merged(spans: Array) -> Array:
    """In order, with those that touch or overlap joined."""
    rows: list[list[int]] = []
    for recording, start, stop in sorted(spans.tolist()):
        if rows and rows[-1][0] == recording and start <= rows[-1][2]:
            rows[-1][2] = max(rows[-1][2], stop)
        else:
            rows.append([recording, start, stop])
    return np.array(rows, np.int64).reshape(-1, 3)
