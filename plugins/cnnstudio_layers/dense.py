"""The fully connected layer."""

from typing import Annotated, Any

import numpy as np

from cnnstudio import Array, Fix, Layer, Range, Shape, ShapeError, Weight, Window, shape_text
from cnnstudio_layers.batch_last import Forward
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
        return self.forward_for(x.shape, matrix, bias)(x)

    def forward_for(self, shape: Shape, matrix: Array, bias: Array | None = None) -> Forward:
        biases = None if bias is None else bias[:, None]

        def weigh(x: Array) -> Array:
            y: Array = matrix.dot(x.T)  # a column a sample, which keeps the batch last in memory
            if biases is not None:
                y += biases
            return y.T

        return weigh

    def backward(
        self, dy: Array, x: Array, y: Array, matrix: Array, bias: Array | None = None
    ) -> Array:
        return (matrix.T @ dy.T).T

    def gradients(
        self, dy: Array, x: Array, y: Array, matrix: Array, bias: Array | None = None
    ) -> dict[str, Array]:
        dy = np.ascontiguousarray(dy)  # the order in which BLAS is twice as quick here
        return {"matrix": dy.T.dot(x)} | ({} if bias is None else {"bias": np.add.reduce(dy)})

    def export(self, op: Any, x: Any, matrix: Any, bias: Any = None) -> Any:
        return op.Gemm(x, matrix, bias, transB=1)
