"""Growing, shrinking and grouping the marks on a plane."""

import numpy as np

from cnnstudio.core.arrays import Array


def extended(plane: Array, margin: int) -> Array:
    """With the edges repeated outwards. On a small plane, `np.pad` takes ten times as long."""
    return _taller(_taller(plane.T, margin).T, margin)


def _taller(plane: Array, margin: int) -> Array:
    return plane.take(np.arange(-margin, len(plane) + margin), 0, mode="clip") if margin else plane


def dilated(plane: Array, down: int, across: int) -> Array:
    """The largest value within so many rows and columns. The edges continue outwards."""
    for radius in (down, across):
        plane, covered = _taller(plane, radius), 1
        while step := min(covered, 2 * radius + 1 - covered):
            plane = np.maximum(plane[step:], plane[:-step])
            covered += step
        plane = plane.T
    return plane


def closed(plane: Array, radius: int) -> Array:
    """With every dark mark narrower than twice the radius filled in.

    A dark strip along an edge counts as wide, since it may go on beyond the picture.
    """
    grown = dilated(extended(plane, radius), radius, radius)
    return -dilated(-grown, radius, radius)[radius:-radius, radius:-radius]


def thickened(plane: Array, radius: int) -> Array:
    """Dilated by an octagon, so that slanted strokes grow as much as upright ones."""
    square = round(radius * 0.41)
    plane = dilated(plane, square, square)
    for _ in range(radius - square):
        plane = np.maximum(dilated(plane, 1, 0), dilated(plane, 0, 1))
    return plane


def labelled(mask: Array) -> Array:
    """A number from 1 for each group of touching cells, and 0 elsewhere."""
    width = mask.shape[1] + 2
    padded = np.pad(mask, 1)
    waiting = set(np.flatnonzero(padded).tolist())
    steps = [down * width + across for down in (-1, 0, 1) for across in (-1, 0, 1)]
    labels, count = np.zeros(padded.shape, np.intp), 0
    while waiting:
        group, count = [waiting.pop()], count + 1
        for cell in group:
            found = waiting.intersection([cell + step for step in steps])
            waiting -= found
            group += found
        labels.flat[group] = count
    return labels[1:-1, 1:-1]


def bounds(mask: Array, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold every marked cell. There must be one."""
    rows, columns = (np.flatnonzero(mask.any(axis)) for axis in (1, 0))
    return (
        slice(max(0, int(rows[0]) - margin), int(rows[-1]) + 1 + margin),
        slice(max(0, int(columns[0]) - margin), int(columns[-1]) + 1 + margin),
    )


def extent(mask: Array) -> int:
    """The longer side of `bounds`."""
    return max(int(part.stop - part.start) for part in bounds(mask))
