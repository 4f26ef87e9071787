"""Digits drawn with the window's pen, as a mouse would move it."""

from itertools import pairwise

import numpy as np

from cnnstudio.data.pen import blank, stroked
from cnnstudio.data.prepare import prepare

# Two ways to write each digit. A point is its column and row on a grid of 10 by 10.
HANDS = [
    ["40 21 13 16 28 49 68 76 73 61 40", "50 21 04 07 29 59 87 93 81 50"],
    ["40 49", "22 50 59"],
    ["12 21 40 61 72 64 19 89", "11 30 60 72 65 38 19 49 88"],
    ["11 40 61 62 53 34 65 77 68 49 18", "10 50 71 63 34 64 86 78 59 19"],
    ["20 15 85, 61 69", "60 06 96, 60 69"],
    ["70 20 14 44 65 77 68 49 18", "20 24 54 76 78 49 19, 20 80"],
    ["60 31 14 17 39 59 77 65 45 17", "50 23 16 28 49 78 76 55 26"],
    ["10 80 54 39", "10 80 39, 35 85"],
    ["40 21 23 66 68 49 28 26 63 61 40", "40 11 13 44 76 78 49 18 16 44 73 71 40"],
    ["71 50 30 12 24 45 64 71 69", "72 50 20 12 24 54 72 76 68 49 28"],
]
PLACES = {
    "middle": (0.5, 0.5),
    "top left": (0, 0),
    "top right": (0, 1),
    "bottom left": (1, 0),
    "bottom right": (1, 1),
}
_MARGIN = 1.5  # cells from the edge to the middle of the pen


def drawn(spec, digit, height, place, rng):
    """The network's input. `height` counts cells, and includes the pen's own width."""
    lean, width = rng.uniform(-0.25, 0.1), rng.uniform(0.75, 1)
    strokes = []
    for stroke in rng.choice(HANDS[digit]).split(","):
        points = np.array([[int(row), int(column)] for column, row in stroke.split()], float)
        points += rng.normal(0, 0.2, points.shape)
        strokes.append(points @ [[1, lean], [0, width]] * (height - 2) / 9)
    low, high = np.vstack(strokes).min(0), np.vstack(strokes).max(0)
    room = np.subtract(spec.shape[1:], 2 * _MARGIN) - (high - low)
    offset = _MARGIN + room * PLACES[place] - low
    sample = blank(spec)
    for points in strokes:
        for start, end in pairwise(points + offset):
            sample = stroked(sample, spec, tuple(start), tuple(end), erase=False)
    return prepare(sample, spec)


def share_read(network, height, places, each, rng):
    """The share that the network gets right, of `each` drawings a digit and place."""
    cases = [(digit, place) for digit in range(10) for place in places] * each
    batch = [drawn(network.input, digit, height, place, rng) for digit, place in cases]
    return np.mean(network(batch).argmax(1) == [digit for digit, _ in cases])
