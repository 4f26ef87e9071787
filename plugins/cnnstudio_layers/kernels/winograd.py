"""`correlation` with half the multiplications, for layers with many channels and a kernel of
height 3. It is F(4, 3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks".

Four output rows read six input rows, which takes 4 × 3 products of a row with a kernel row. Six
mixtures of the input rows and six of the kernel rows need only one product each, and mixing the
six results gives the same four rows. Those products are a convolution of height 1 in six groups.
Its rounding errors are two to four times as large, and reach across the four rows.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from cnnstudio import Array, Shape, Window
from cnnstudio.fast import Forward, batch_first, batch_last
from cnnstudio_layers.kernels import correlation

# Below these, mixing costs more than it saves.
_FEWEST_CHANNELS = 16
_FEWEST_CHANNELS_ALONE = 32  # for a single sample
_FEWEST_CELLS = 192

# A correlation is a product of polynomials, transposed. They are multiplied at five points and at
# infinity, and the three matrices go to and from the values there.
_POINTS = np.array([1, 0, -1, 2, -0.5])


def _powers(count: int) -> Array:
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


_MIX_INPUT, _MIX_KERNEL, _MIX_OUTPUT = np.linalg.inv(_powers(6)).T, _powers(3), _powers(4).T


def suits(shape: Shape, window: Window, groups: int, filters: int) -> bool:
    fewest = _FEWEST_CHANNELS if shape[0] > 1 else _FEWEST_CHANNELS_ALONE
    if shape[1] < fewest or filters < fewest or len(shape) != 4 or groups > 1:
        return False
    rows, columns = window.positions(shape[2:])
    is_plain = (window.size[0], window.stride[0], window.dilation[0]) == (3, 1, 1)
    return is_plain and -rows % 4 <= rows / 6 and rows * columns * shape[0] >= _FEWEST_CELLS


def correlator(
    shape: Shape, window: Window, groups: int, kernel: Array, bias: Array | None = None
) -> Forward:
    (filters, channels), (rows, columns) = kernel.shape[:2], window.positions(shape[2:])
    mix_input, mixed_shape, along = _input_mixer(shape, window, kernel.dtype)
    mixed = _mixed(_MIX_KERNEL, kernel.transpose(2, 0, 1, 3)).reshape(6 * filters, channels, 1, -1)
    multiply = correlation.correlator(mixed_shape, along, 6, mixed)
    mix_output = _MIX_OUTPUT.astype(kernel.dtype)

    def correlate(x: Array) -> Array:
        products = batch_last(multiply(mix_input(x))).reshape(6, filters, -1)
        if bias is not None:
            products[0] += bias[:, None]  # each of the four rows takes this mixture once
        y = mix_output @ products.reshape(6, -1, columns * len(x)).swapaxes(0, 1)
        return batch_first(y.reshape(filters, -1, columns, len(x))[:, :rows])

    return correlate


def kernel_gradient(x: Array, dy: Array, window: Window, groups: int) -> Array:
    batch, filters, rows, columns = dy.shape
    mix_input, _, along = _input_mixer(x.shape, window, dy.dtype)
    whole = Window.over(dy.shape[1:], padding=((0, -rows % 4), (0, 0))).pad(dy)
    fours = np.ascontiguousarray(batch_last(whole)).reshape(filters, -1, 4, columns * batch)
    products = _as_groups(_MIX_OUTPUT.T.astype(dy.dtype), fours, batch)
    found = correlation.kernel_gradient(mix_input(x), products, along, 6)
    return _mixed(_MIX_KERNEL.T, found.reshape(6, filters, x.shape[1], -1)).transpose(1, 2, 0, 3)


@lru_cache(256)
def _input_mixer(shape: Shape, window: Window, kind: Any) -> tuple[Forward, Shape, Window]:
    """The function that mixes, the shape that it gives, and what is then left of the window."""
    batch, channels, space = shape[0], shape[1], shape[2:]
    fours, width = -(-window.positions(space)[0] // 4), window.padded(space)[1]
    mix, inside = _MIX_INPUT.astype(kind), window.inside(space)

    def mix_input(x: Array) -> Array:
        padded = np.zeros((channels, 4 * fours + 2, width, batch), kind)
        batch_first(padded)[inside] = x
        plane, line, _, item = padded.strides
        sixes = np.ndarray(
            (channels, fours, 6, width * batch), kind, padded, 0, (plane, 4 * line, line, item)
        )
        return _as_groups(mix, sixes, batch)

    return mix_input, (batch, 6 * channels, fours, width), correlation.row_window(shape, window)


def _as_groups(mix: Array, stacks: Array, batch: int) -> Array:
    """Mixes the rows of (channel, four, row, cells), and makes each mixture a group of channels."""
    channels, fours, _, cells = stacks.shape
    mixed = np.empty((6, channels, fours, cells), mix.dtype)
    np.matmul(mix, stacks, mixed.transpose(1, 2, 0, 3))
    return batch_first(mixed.reshape(6 * channels, fours, -1, batch))


def _mixed(mix: Array, values: Array) -> Array:
    flat: Array = mix.astype(values.dtype) @ values.reshape(len(values), -1)
    return flat.reshape(-1, *values.shape[1:])
