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
        if spans is None:
            return found
        for recording in np.intersect1d(self.spans[:, 0], spans[:, 0]):
            own = _merged(self.spans[self.spans[:, 0] == recording])
            asked = spans[:, 0] == recording
            # The first stretch that ends after a sample starts must also start before it ends.
            first = np.searchsorted(own[:, 2], spans[asked, 1], "right")
            found[asked] |= np.append(own[:, 1], np.iinfo(np.int64).max)[first] < spans[asked, 2]
        return found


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
