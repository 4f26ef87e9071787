"""One function of the generated C, and the arrays that it reads and writes."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.onnx_operators import Value
from cnnstudio.formats.c.text import Lines, flat

INT8 = np.dtype(np.int8)

Names = Mapping[Value, str]  # what a function calls each array that it reads


@dataclass(eq=False)
class Constant(Value):
    """An array that is made from the weights only when the text is written."""

    compute: Callable[[], Array] = lambda: np.zeros(0)


@dataclass(eq=False)
class Integers(Value):
    """An int8 array. Unless `channels` is 1, that many lie side by side at each position."""

    channels: int = 1


@dataclass
class Call:
    """All but `body` is known from shapes alone. A call without one is a view of what it reads."""

    blocks: tuple[int, ...]
    operators: str  # for its comment
    reads: dict[Value, str]  # each constant with its role, such as "kernel"
    output: Value
    body: Callable[[Names], Lines] | None = None  # writes to `y`, and may use `float *scratch`
    instructions: int = 0  # an estimate for a Cortex-M4
    code_bytes: int = 0  # likewise
    scratch_bytes: int = 0
    in_place: bool = False  # whether the output may overwrite an input of its size


def constant(
    like: Value, role: str, shape: Shape, dtype: DTypeLike, compute: Callable[[], Array]
) -> Constant:
    return Constant(like.op, shape, np.dtype(dtype), like.block, True, role, compute=compute)


def integers_like(value: Value, channels: int) -> Integers:
    is_plain = channels == size_of(value)  # at one position, both orders are the same
    return Integers(value.op, value.shape, INT8, value.block, channels=1 if is_plain else channels)


def size_of(value: Value) -> int:
    return math.prod(filter(None, value.shape))


def bytes_of(value: Value) -> int:
    return size_of(value) * (1 if value.dtype == INT8 else 4)


def type_of(value: Value) -> str:
    return "int8_t" if value.dtype == INT8 else "int32_t" if value.dtype.kind == "i" else "float"


def position(value: Value, indices: Sequence[str]) -> str:
    """Where a cell lies in memory. There is an index for each axis, the batch's too."""
    order = list(range(value.ndim))
    if isinstance(value, Integers) and value.channels > 1:
        order.append(order.pop(1))
    return flat([indices[axis] for axis in order], [value.shape[axis] for axis in order])


def in_maps(value: Value, channel: str, cell: str) -> str:
    """As `position`, with the cells of a map counted row after row."""
    channels = value.shape[1]
    shape = (channels, size_of(value) // channels)
    if isinstance(value, Integers) and value.channels > 1:
        return flat([cell, channel], shape[::-1])
    return flat([channel, cell], shape)
