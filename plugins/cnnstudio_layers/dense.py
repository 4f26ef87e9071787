"""The fully connected layer."""

from typing import Annotated

import numpy as np

from cnnstudio import (
    Array,
    Fix,
    Layer,
    Operators,
    Range,
    Shape,
    ShapeError,
    Value,
    Weight,
    Window,
    shape_text,
)
from cnnstudio.fast import Backward, Forward, Gradients
from cnnstudio_layers.kernels import dense as kernels
from cnnstudio_layers.reshaping import Flatten


class Dense(Layer, id="cnnstudio.dense", category="Learning", piecewise_linear=True):
    """Give each output a learned weight for every input."""

    units: Annotated[int, Range(1, 1_000_000, slider=(1, 256)), "How many numbers come out."] = 10
    bias: Annotated[bool, "Add a learned number to each output."] = True

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) > 1:
            raise ShapeError(
                f"Dense needs a flat list of numbers, but gets {shape_text(shape)} maps.",
                Fix("Insert Flatten", insert=Flatten()),
            )
        return (self.units,)

    def weights(self, shape: Shape) -> dict[str, Weight]:
        matrix = Weight((self.units, shape[0]), "glorot")
        return {"matrix": matrix} | ({"bias": Weight((self.units,), 0)} if self.bias else {})

    def window(self, shape: Shape) -> Window:
        return Window.whole(shape)

    def macs(self, shape: Shape) -> int:
        return self.units * shape[0]

    def formula(self, shape: Shape) -> str:
        return "y = Σ input × weight" + (" + bias" if self.bias else "")

    def forward(self, x: Array, matrix: Array, bias: Array | None = None) -> Array:
        y: Array = x @ matrix.T
        return y if bias is None else y + bias

    def backward(
        self, dy: Array, x: Array, y: Array, matrix: Array, bias: Array | None = None
    ) -> Array:
        # Each input collects the outputs' gradients, times the weights that join it to them.
        return np.asarray(dy @ matrix)

    def gradients(
        self, dy: Array, x: Array, y: Array, matrix: Array, bias: Array | None = None
    ) -> dict[str, Array]:
        found = {"matrix": dy.T @ x}
        return found if bias is None else found | {"bias": dy.sum(axis=0)}

    def forward_for(self, shape: Shape, matrix: Array, bias: Array | None = None) -> Forward:
        return kernels.forward(matrix, bias)

    def backward_for(self, shape: Shape, matrix: Array, bias: Array | None = None) -> Backward:
        return kernels.backward(matrix)

    def gradients_for(self, shape: Shape, matrix: Array, bias: Array | None = None) -> Gradients:
        return kernels.gradients(bias is not None)

    def export(self, op: Operators, x: Value, matrix: Value, bias: Value | None = None) -> Value:
        return op.Gemm(x, matrix, bias, transB=1)
