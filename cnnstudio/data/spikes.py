"""The bundled sets of spikes, which are made anew each time and always come out the same."""

import numpy as np

from cnnstudio.core.arrays import Array

PLACES = ("start", "middle", "end")
SHAPES = {"up": (1, 0, 0), "down": (-1, 0, 0), "double": (1, 0, 1)}
MOVED_LENGTH = 48
# Where a spike may begin. No cell that a spike touches in one part is touched in the other.
MOVED_PLACES = {"train": range(12, 21), "test": range(24, 33)}

_NOISE = 0.15


def spikes() -> tuple[Array, Array]:
    """The class is where the spike is."""
    count, length, rng = 600, 16, np.random.default_rng(0)
    rows, labels = np.arange(count), np.arange(count) % 3
    places = np.array([0, 6, 12])[labels] + rng.integers(0, 4, count)
    heights = rng.uniform(2, 4, count)
    signals = rng.normal(0, _NOISE, (count, 1, length)).astype(np.float32)
    signals[rows, 0, places] += heights
    # The last spikes trail inwards, as in the example's own samples.
    signals[rows, 0, places + np.where(labels == 2, -1, 1)] += heights / 3
    return signals, np.array(PLACES)[labels]


def moved_spikes(part: str) -> tuple[Array, Array]:
    """The class is the spike's shape. It lies on the left to train, and on the right to test."""
    count = 600 if part == "train" else 300
    rng = np.random.default_rng(count)
    rows, labels = np.arange(count), np.arange(count) % len(SHAPES)
    places, heights = rng.choice(MOVED_PLACES[part], count), rng.uniform(2, 4, count)
    signals = rng.normal(0, _NOISE, (count, 1, MOVED_LENGTH)).astype(np.float32)
    for offset, values in enumerate(np.array([*SHAPES.values()]).T):
        signals[rows, 0, places + offset] += heights * values[labels]
    return signals, np.array([*SHAPES])[labels]
