"""Memory order. Arrays are indexed (batch, channels, *space), but kept with the batch last.

A cell's values for all samples then lie side by side, so NumPy's loops run over long rows even
where the maps are small. Any order gives the same results; this one gives them soonest.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from cnnstudio import Array, Shape

Forward = Callable[[Array], Array]

_FEW_VALUES = 8192
_BY_CHANNEL = {(r, n): ",".join(["ncyx"[:r]] * n) + "->c" for r in (2, 3, 4) for n in (1, 2)}
_TO_STORED = [(*range(1, rank), 0) for rank in range(6)]
_TO_SHOWN = [(rank - 1, *range(rank - 1)) for rank in range(6)]


def stored(x: Array) -> Array:
    """A batch seen as (channels, *space, batch)."""
    return x.transpose(_TO_STORED[x.ndim])


def shown(values: Array) -> Array:
    """The reverse of `stored`."""
    return values.transpose(_TO_SHOWN[values.ndim])


def zeros(shape: Shape, like: Array) -> Array:
    return shown(np.zeros((*shape[1:], shape[0]), like.dtype))


def empty(shape: Shape, like: Array) -> Array:
    return shown(np.empty((*shape[1:], shape[0]), like.dtype))


def assign(target: Array, source: Array) -> None:
    """`target[...] = source`, but thrice as quick where either takes only every other cell."""
    size, order = source.itemsize, _TO_STORED[source.ndim]
    if len(source) > 1 and target.strides[0] == source.strides[0] == size == target.itemsize:
        cell = lump(len(source) * size)
        target, source = target.transpose(order).view(cell), source.transpose(order).view(cell)
    target[...] = source


def packed(x: Array) -> Array:
    """A batch without gaps between its cells, on which arithmetic is several times quicker."""
    count, size, rank = len(x), x.itemsize, x.ndim
    if count == 1 or x.strides[0] != size:
        return x
    cells = x.transpose(_TO_STORED[rank]).view(lump(count * size))
    return np.ascontiguousarray(cells).view(x.dtype).transpose(_TO_SHOWN[rank])


def gated(values: Array, mask: Array) -> Array:
    """`values * mask`, which NumPy would convert bit by bit."""
    kept = mask.astype(values.dtype)
    kept *= values
    return kept


@lru_cache(1024)
def lump(size: int) -> np.dtype[Any]:
    """A type of this many bytes, to copy a short row as one item."""
    return np.dtype(np.uint32 if size == 4 else (np.void, size))


def is_small(shape: Shape) -> bool:
    """Whether setting NumPy's broadcasting up would take longer than the arithmetic."""
    return shape[0] == 1 and math.prod(shape) <= _FEW_VALUES


def over_maps(values: Array, shape: Shape) -> Array:
    """One value a channel, to add to or multiply with any batch of `shape`."""
    if is_small(shape):
        return values.repeat(math.prod(shape[2:])).reshape(shape)
    return values.reshape(-1, *[1] * (len(shape) - 2))


def channel_sums(*factors: Array) -> Array:
    """The sum of the factors' product over the batch and the space, with no array in between."""
    sums: Array = np.einsum(_BY_CHANNEL[factors[0].ndim, len(factors)], *factors)
    return sums
