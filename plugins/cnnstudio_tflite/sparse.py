"""Pruned weights, of which a file holds only the blocks that are not zero."""

import math
from typing import Any

import numpy as np
import tflite

from cnnstudio import Array, Shape

_VECTORS = {1: tflite.Int32Vector, 2: tflite.Uint16Vector, 3: tflite.Uint8Vector}
_MOST_LEVELS = 16


def densified(values: Array, shape: Shape, sparsity: Any) -> Array:
    """The values are the leaves of a tree, with a level for each axis and each axis of a block."""
    if not sparsity.DimMetadataLength() == sparsity.TraversalOrderLength() <= _MOST_LEVELS:
        raise ValueError("the levels do not fit their order")
    places, sizes, count = dict[int, Array](), dict[int, int](), 1
    for number, axis in enumerate(sparsity.TraversalOrderAsNumpy().tolist()):
        level = sparsity.DimMetadata(number)
        is_dense, sizes[axis] = level.Format() == tflite.DimensionType.DENSE, level.DenseSize()
        if is_dense:
            children = np.full(count, sizes[axis])
        else:
            children = np.diff(_vector(level.ArraySegmentsType(), level.ArraySegments()))
        if children.min(initial=0) < 0 or children.sum() > math.prod(shape):
            raise ValueError("there are more places than the tensor has")
        places = {each: at.repeat(children) for each, at in places.items()}
        if is_dense:
            places[axis] = np.tile(np.arange(sizes[axis]), count)
        else:
            places[axis] = _vector(level.ArrayIndicesType(), level.ArrayIndices())
        count = int(children.sum())
    for number in range(sparsity.BlockMapLength()):
        axis, inner = sparsity.BlockMap(number), len(shape) + number
        places[axis] = places[axis] * sizes[inner] + places.pop(inner)
    dense = np.zeros(shape, values.dtype)
    dense[tuple(places[axis] for axis in range(len(shape)))] = values
    return dense


def _vector(kind: int, place: Any) -> Array:
    vector = _VECTORS[kind]()
    vector.Init(place.Bytes, place.Pos)
    return np.asarray(vector.ValuesAsNumpy(), np.int64)
