"""Fast paths of layers that treat each value on its own."""

from functools import partial

import numpy as np

from cnnstudio import Array, Shape
from cnnstudio.fast import Forward, is_small, masked, per_channel

_NUDGE = 1.2345678e-30


def relu(shape: Shape) -> Forward:
    # Both are np.maximum(x, 0), which itself takes two to three times as long.
    if is_small(shape):
        return partial(np.maximum, np.zeros(shape, np.float32))
    return lambda x: x.clip(0, np.inf)


def relu_backward(dy: Array, x: Array, y: Array) -> Array:
    return masked(dy, y > 0)  # y was read more lately than x, so is likelier to be in the cache


def silu(x: Array) -> Array:
    # The sigmoid is (1 + tanh(x / 2)) / 2, which takes fewer passes than exp and a division.
    y: Array = np.tanh(half := x * 0.5)
    y += 1
    y *= half
    return y


def silu_backward(dy: Array, x: Array, y: Array) -> Array:
    gate = gate_of(x, y)
    dx: Array = 1 - gate
    dx *= y
    dx += gate
    dx *= dy
    return dx


def gate_of(x: Array, y: Array) -> Array:
    """The gate of y = x · gate, without computing it again. At x = 0 it is a half."""
    gate: Array = y + _NUDGE / 2
    gate /= x + _NUDGE
    return gate


def scale_and_shift(shape: Shape, scale: Array, shift: Array) -> Forward:
    """x · scale + shift, with one scale and one shift a channel."""
    scales, shifts = per_channel(scale, shape), per_channel(shift, shape)

    def apply(x: Array) -> Array:
        y: Array = x * scales
        y += shifts
        return y

    return apply
