"""Fast paths of layers that treat each value on its own."""

from functools import partial

import numpy as np

from cnnstudio import Array, Shape
from cnnstudio.fast import Forward, is_small, masked, per_channel


def relu(shape: Shape) -> Forward:
    # Both are np.maximum(x, 0), which itself takes two to three times as long.
    if is_small(shape):
        return partial(np.maximum, np.zeros(shape, np.float32))
    return lambda x: x.clip(0, np.inf)


def relu_backward(dy: Array, x: Array, y: Array) -> Array:
    return masked(dy, x > 0)


def scale_and_shift(shape: Shape, scale: Array, shift: Array) -> Forward:
    """x · scale + shift, with one scale and one shift a channel."""
    scales, shifts = per_channel(scale, shape), per_channel(shift, shape)

    def apply(x: Array) -> Array:
        y: Array = x * scales
        y += shifts
        return y

    return apply
