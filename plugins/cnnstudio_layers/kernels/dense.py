"""Dense's fast paths. With a column a sample, the batch stays last in memory."""

import numpy as np

from cnnstudio import Array
from cnnstudio.fast import Backward, Forward, Gradients


def forward(matrix: Array, bias: Array | None) -> Forward:
    biases = None if bias is None else bias[:, None]

    def weigh(x: Array) -> Array:
        y: Array = matrix.dot(x.T)
        if biases is not None:
            y += biases
        return y.T

    return weigh


def backward(matrix: Array) -> Backward:
    return lambda dy, x, y: (matrix.T @ dy.T).T


def gradients(has_bias: bool) -> Gradients:
    def weight_gradients(dy: Array, x: Array, y: Array) -> dict[str, Array]:
        dy = np.ascontiguousarray(dy)  # the order in which BLAS is twice as quick here
        return {"matrix": dy.T.dot(x)} | ({"bias": np.add.reduce(dy)} if has_bias else {})

    return weight_gradients
