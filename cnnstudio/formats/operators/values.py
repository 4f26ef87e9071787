"""The values that a layer's `export` handles, and the operators between them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError

OPSET = 20
# The batch's size in a shape. To Reshape, 0 means "as it was", so `x.shape` can be passed on.
BATCH = 0

Result = tuple[Shape, dict[str, Any]]  # of a shape rule: the output's shape, and `Node.settings`


class UnknownOperatorError(Exception):
    """Valid ONNX, perhaps, but beyond what is worked out here. Says what: 'the operator Det'."""


def _operator(kind: str, swapped: bool = False) -> Callable[..., Any]:
    def apply(*values: Any) -> Any:
        return getattr(values[0].op, kind)(*(values[::-1] if swapped else values))

    return apply


@dataclass(eq=False)
class Value:
    """An array of which the shape is known. Arithmetic on it records the matching operator."""

    op: Any
    shape: Shape
    dtype: np.dtype[Any]
    block: int
    fixed: bool = False  # the same for every input
    weight: str = ""  # its name, if it is one of the block's weights
    array: Array | None = None  # its numbers, if `export` gave them

    __add__, __radd__ = _operator("Add"), _operator("Add", swapped=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", swapped=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", swapped=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", swapped=True)
    __pow__, __rpow__ = _operator("Pow"), _operator("Pow", swapped=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", swapped=True)
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __neg__, __abs__ = _operator("Neg"), _operator("Abs")
    T = property(_operator("Transpose"))
    __array_priority__ = 1000  # so that `array * value` comes here too

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def reshape(self, *shape: Any) -> Any:
        return self.op.Reshape(self, np.hstack(shape))

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise StudioError(
            "Its export method needs the numbers of an input or a weight, but only their shapes "
            "are known there. Compute with the operators of op, not with NumPy."
        )

    __float__ = __array__

    def __repr__(self) -> str:
        return f"Value({self.shape})"


@dataclass(eq=False)
class Node:
    """One operator as ONNX has it. `settings` is its attributes and constant inputs, parsed."""

    kind: str
    inputs: tuple[Value | None, ...]
    attributes: dict[str, Any]
    output: Value
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def operands(self) -> list[Value]:
        return [value for value in self.inputs if value is not None]

    def optional(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None


def numbers(value: Value | None, default: Any = None) -> Any:
    """A setting that ONNX passes as an input, as Python numbers."""
    if value is None:
        return default
    if value.array is None:
        raise UnknownOperatorError("a setting that is computed rather than given")
    return value.array.tolist()


def axes_in(shape: Shape, axes: Any) -> tuple[int, ...]:
    """Counted from the front. Samples must stay apart, so the batch is none of them."""
    found = tuple(range(len(shape))[axis] for axis in np.ravel(axes).astype(int).tolist())
    if any(shape[axis] == BATCH for axis in found):
        raise ValueError("it must leave the batch's axis alone")
    return found
