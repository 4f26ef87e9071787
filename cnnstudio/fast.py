"""Helpers for a layer's fast paths: `forward_for`, `backward_for` and `gradients_for`.

Arrays are indexed (batch, channels, *space), but kept with the batch last in memory. A cell's
values for all samples then lie side by side, so NumPy's loops run over long rows even where the
maps are small. Any order gives the same results; this one gives them soonest.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.layer import Backward, Forward, Gradients, InParts

__all__ = [
    "Backward",
    "Forward",
    "Gradients",
    "InParts",
    "assign",
    "batch_first",
    "batch_last",
    "channel_sums",
    "empty",
    "is_small",
    "item_type",
    "masked",
    "packed",
    "per_channel",
    "zeros",
]

_FEW_VALUES = 8192
_ONES = np.ones(2**16, np.float32)
_BY_CHANNEL = {(r, n): ",".join(["ncyx"[:r]] * n) + "->c" for r in (2, 3, 4) for n in (1, 2)}
_TO_LAST = [(*range(1, rank), 0) for rank in range(6)]
_TO_FIRST = [(rank - 1, *range(rank - 1)) for rank in range(6)]


def batch_last(x: Array) -> Array:
    """A batch seen as (channels, *space, batch)."""
    return x.transpose(_TO_LAST[x.ndim])


def batch_first(values: Array) -> Array:
    """The reverse of `batch_last`."""
    return values.transpose(_TO_FIRST[values.ndim])


def zeros(shape: Shape, like: Array) -> Array:
    """A batch of zeros of the type of `like`, with the batch last in memory."""
    return batch_first(np.zeros((*shape[1:], shape[0]), like.dtype))


def empty(shape: Shape, like: Array) -> Array:
    """As `zeros`, but not filled."""
    return batch_first(np.empty((*shape[1:], shape[0]), like.dtype))


def assign(target: Array, source: Array) -> None:
    """`target[...] = source`, but thrice as quick where either takes only every other cell."""
    size, order = source.itemsize, _TO_LAST[source.ndim]
    if len(source) > 1 and target.strides[0] == source.strides[0] == size == target.itemsize:
        cell = item_type(len(source) * size)
        target, source = target.transpose(order).view(cell), source.transpose(order).view(cell)
    target[...] = source


def packed(x: Array) -> Array:
    """A batch without gaps between its cells, on which arithmetic is several times quicker."""
    count, size, rank = len(x), x.itemsize, x.ndim
    if count == 1 or x.strides[0] != size:
        return x
    cells = x.transpose(_TO_LAST[rank]).view(item_type(count * size))
    return np.ascontiguousarray(cells).view(x.dtype).transpose(_TO_FIRST[rank])


def masked(values: Array, mask: Array) -> Array:
    """`values * mask`, which NumPy would convert bit by bit."""
    kept = mask.astype(values.dtype)
    kept *= values
    return kept


@lru_cache(1024)
def item_type(size: int) -> np.dtype[Any]:
    """A type of this many bytes, to copy a short row as one item."""
    return np.dtype(np.uint32 if size == 4 else (np.void, size))


def is_small(shape: Shape) -> bool:
    """Whether setting NumPy's broadcasting up would take longer than the arithmetic."""
    return shape[0] == 1 and math.prod(shape) <= _FEW_VALUES


def per_channel(values: Array, shape: Shape) -> Array:
    """One value a channel, to add to or multiply with any batch of `shape`."""
    if is_small(shape):
        return values.repeat(math.prod(shape[2:])).reshape(shape)
    return values.reshape(-1, *[1] * (len(shape) - 2))


def channel_sums(*factors: Array) -> Array:
    """The sum of the factors' product over the batch and the space, with no array in between."""
    if len(factors) == 1 and (cells := batch_last(factors[0])).flags.c_contiguous:
        rows = cells.reshape(len(cells), -1)
        if rows.shape[1] <= len(_ONES):  # BLAS is several times quicker
            return np.asarray(rows.dot(_ONES[: rows.shape[1]]))
    sums: Array = np.einsum(_BY_CHANNEL[factors[0].ndim, len(factors)], *factors)
    return sums
