"""Resize's fast paths. Along each axis, the blend is one small matrix."""

import math
from collections.abc import Sequence

import numpy as np

from cnnstudio import Array, Shape
from cnnstudio.fast import batch_first, batch_last

_LONGEST_SIDE = 512  # beyond it, the matrix's zeros cost more than is saved


def suits(batch: Shape, output: Shape) -> bool:
    return batch[0] > 1 and max(*batch[2:], *output[1:]) <= _LONGEST_SIDE


def matrix_of(taps: Sequence[tuple[Array, Array]], size: int) -> Array:
    """A row for each output cell, with its share of each of `size` input cells."""
    matrix = np.zeros((len(taps[0][0]), size))
    for cells, share in taps:
        matrix[np.arange(len(matrix)), cells] += share.ravel()
    return matrix


def blended(matrices: Sequence[Array], x: Array) -> Array:
    values = batch_last(x)
    for axis, matrix in enumerate(matrices, 1):
        before, after = values.shape[:axis], values.shape[axis + 1 :]
        stacks = values.reshape(math.prod(before), -1, math.prod(after))
        values = (matrix.astype(x.dtype) @ stacks).reshape(*before, -1, *after)
    return batch_first(values)
