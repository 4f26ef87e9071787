"""Weights that are broadcast over a batch, and their gradients."""

from typing import TypeVar

import numpy as np

from cnnstudio import Array, Shape, Value
from cnnstudio.fast import channel_sums

ArrayOrValue = TypeVar("ArrayOrValue", Array, Value)  # for what `forward` and `export` share


def shape_per(per: str, shape: Shape) -> Shape:
    return {"block": (1,), "channel": shape[:1], "cell": shape}[per]


def broadcastable(weight: ArrayOrValue, x: ArrayOrValue) -> ArrayOrValue:
    """A weight for the first axes of a sample, shaped to repeat along the others."""
    missing = x.ndim - 1 - weight.ndim
    return weight.reshape(*weight.shape, *[1] * missing) if missing else weight


def unbroadcast(values: Array, weight: Array) -> Array:
    """The sum over all the cells that share each of a weight's values."""
    if weight.shape == values.shape[1:2]:
        return channel_sums(values)
    repeated = [axis for axis, n in enumerate((1, *broadcastable(weight, values).shape)) if n == 1]
    return np.asarray(values.sum(tuple(repeated))).reshape(weight.shape)
