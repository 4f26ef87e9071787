"""A recorded operator, and what its shape rule needs to read the inputs."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Shape
from cnnstudio.core.onnx_operators import Value

OPSET = 20
# The batch's size in a shape. To Reshape, 0 means "as it was", so `x.shape` can be passed on.
BATCH = 0
VIEWS = ("Reshape", "Flatten")  # the same numbers in the same place

Result = tuple[Shape, dict[str, Any]]  # of a shape rule: the output's shape, and `Node.settings`


class UnknownOperatorError(Exception):
    """Valid ONNX, perhaps, but beyond what is worked out here. Says what: 'the operator Det'."""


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
