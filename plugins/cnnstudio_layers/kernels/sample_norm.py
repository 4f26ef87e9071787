"""The fast paths of norms whose sets are whole groups of channels in one sample.

With the batch last, a factor for each sample would leave NumPy rows of only a batch's length.
So the factors are repeated along a map's width.
"""

import numpy as np

from cnnstudio import Array
from cnnstudio.fast import batch_first, batch_last


def standardised(x: Array, groups: int, epsilon: float) -> tuple[Array, Array]:
    """Each set at mean 0 and deviation 1, and the factors that gave it that deviation."""
    rows = _rows(x, groups)
    centred = rows - _means(rows, len(x))
    factors: Array = (_means(np.square(centred), len(x)) + epsilon) ** -0.5
    centred *= factors
    return _shaped(centred, x), factors


def through(ds: Array, x: Array, groups: int, epsilon: float) -> Array:
    """The gradient of `x`, given that of its standardised values."""
    standard, factors = standardised(x, groups, epsilon)
    ds, dx = _rows(ds, groups), _rows(standard, groups)
    dx *= _means(ds * dx, len(x))
    dx += _means(ds, len(x))
    np.subtract(ds, dx, out=dx)
    dx *= factors
    return _shaped(dx, x)


def _rows(x: Array, groups: int) -> Array:
    """(group, row, a row's cells for all samples)"""
    return batch_last(x).reshape(groups, -1, len(x) * (x.shape[-1] if x.ndim > 2 else 1))


def _means(rows: Array, batch: int) -> Array:
    """Of each set, shaped to be taken off `rows`."""
    groups, height, length = rows.shape
    sums = (np.ones(height, rows.dtype) @ rows).reshape(groups, -1, batch).sum(1, keepdims=True)
    return np.tile(sums / (height * length // batch), length // batch)


def _shaped(rows: Array, like: Array) -> Array:
    return batch_first(rows.reshape(*like.shape[1:], len(like)))
