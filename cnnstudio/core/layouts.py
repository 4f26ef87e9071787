"""The usual ways to lay samples out in an array: channels first or last, or flat in a row."""

import math

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.input_spec import Axes

_MEASURED_VALUES = 1_000_000
_CLEARLY_SMOOTHER = 0.9


def batch_of(values: Array, shape: Shape, axes: Axes | None = None) -> Array | None:
    """One sample or many as (batch, *shape); None if they are laid out in no usual way."""
    for has_batch in (False, True):
        if values.size and fits(own := values.shape[has_batch:], shape):
            stored = values.reshape(-1, *own)
            return laid_out(stored, shape, axes_in(stored, shape, axes))
    return None


def fits(own: Shape, shape: Shape) -> bool:
    """Whether a sample that is stored as `own` can be read as `shape` without a doubt."""
    layouts = [shape, (*shape[1:], shape[0]), *([shape[1:]] if shape[0] == 1 and shape[1:] else [])]
    return own in layouts or (len(shape) == 3 and own == (math.prod(shape),))


def is_open(own: Shape, shape: Shape) -> bool:
    """Whether the stored shape does not show where the channels lie."""
    return len(shape) > 1 and shape[0] > 1 and own not in (shape, (*shape[1:], shape[0]))


def axes_in(stored: Array, shape: Shape, usual: Axes | None = None) -> Axes:
    """Where the channels lie: as the shape shows, or else as usual, or else as the values show."""
    own = stored.shape[1:]
    if not is_open(own, shape):
        return "first" if own == shape else "last"
    return usual or measured_axes(stored, shape) or "first"


def measured_axes(stored: Array, shape: Shape) -> Axes | None:
    """The order in which neighbouring cells are clearly more alike, if there is one."""
    some = np.asarray(stored[:: len(stored) * math.prod(shape) // _MEASURED_VALUES + 1], np.float32)

    def roughness(axes: Axes) -> float:
        batch = laid_out(some, shape, axes)
        steps = (np.diff(batch, axis=axis) for axis in range(2, batch.ndim))
        return sum(float(np.abs(step).mean()) for step in steps if step.size)

    first, last = roughness("first"), roughness("last")
    if first < _CLEARLY_SMOOTHER * last:
        return "first"
    return "last" if last < _CLEARLY_SMOOTHER * first else None


def laid_out(stored: Array, shape: Shape, axes: Axes) -> Array:
    if axes == "first" or shape[0] == 1:
        return stored.reshape(-1, *shape)
    return np.moveaxis(stored.reshape(-1, *shape[1:], shape[0]), -1, 1)
