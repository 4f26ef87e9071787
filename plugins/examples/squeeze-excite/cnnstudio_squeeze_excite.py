"""Squeeze-and-excitation: a layer with weights and gradients, for signals and images."""

import math
from typing import Annotated, Any

import numpy as np

from cnnstudio import Array, Layer, Range, Shape, ShapeError, Weight, Window, hookimpl


class SqueezeExcite(Layer, id="example.squeeze_excite", category="Attention"):
    """Turn each channel up or down by a gate that is learned from all channels' means."""

    reduction: Annotated[int, Range(1, 64), "Channels for each hidden unit."] = 4

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) == 1:
            raise ShapeError("SqueezeExcite needs maps. Put it before Flatten.")
        return shape

    def weights(self, shape: Shape) -> dict[str, Weight]:
        hidden = max(1, shape[0] // self.reduction)
        return {"squeeze": Weight((hidden, shape[0])), "excite": Weight((shape[0], hidden))}

    def window(self, shape: Shape) -> Window:
        # Through the means, every cell reads the same window: the whole map.
        return Window.over(shape, size=shape[1:], repeat=shape[1:])

    def macs(self, shape: Shape) -> int:
        return sum(weight.size for weight in self.weights(shape).values()) + math.prod(shape)

    def formula(self, shape: Shape) -> str:
        return "y = x · sigmoid(excite · relu(squeeze · mean(x)))"

    def forward(self, x: Array, squeeze: Array, excite: Array) -> Array:
        _, _, gate = _stages(x, squeeze, excite)
        return np.asarray(x * _over_map(gate, x))

    def backward(self, dy: Array, x: Array, y: Array, squeeze: Array, excite: Array) -> Array:
        _, hidden, gate = _stages(x, squeeze, excite)
        _, d_hidden = _stage_gradients(dy * x, hidden, gate, excite)
        through_mean = d_hidden @ squeeze / math.prod(x.shape[2:])
        return np.asarray(dy * _over_map(gate, x) + _over_map(through_mean, x))

    def gradients(
        self, dy: Array, x: Array, y: Array, squeeze: Array, excite: Array
    ) -> dict[str, Array]:
        mean, hidden, gate = _stages(x, squeeze, excite)
        d_gate, d_hidden = _stage_gradients(dy * x, hidden, gate, excite)
        return {"squeeze": d_hidden.T @ mean, "excite": d_gate.T @ hidden}

    def export(self, op: Any, x: Any, squeeze: Any, excite: Any) -> Any:
        hidden = op.Relu(op.Gemm(op.Flatten(op.GlobalAveragePool(x)), squeeze, transB=1))
        return x * _over_map(op.Sigmoid(op.Gemm(hidden, excite, transB=1)), x)


def _stages(x: Array, squeeze: Array, excite: Array) -> tuple[Array, Array, Array]:
    mean = x.mean(tuple(range(2, x.ndim)))
    hidden = np.maximum(mean @ squeeze.T, 0)
    # The sigmoid, in a form that cannot overflow.
    return mean, hidden, (1 + np.tanh(hidden @ excite.T / 2)) / 2


def _stage_gradients(dy_x: Array, hidden: Array, gate: Array, excite: Array) -> tuple[Array, Array]:
    """The gradients just before the sigmoid and just before the ReLU."""
    d_gate = dy_x.sum(tuple(range(2, dy_x.ndim))) * gate * (1 - gate)
    return d_gate, d_gate @ excite * (hidden > 0)


def _over_map(values: Array, x: Array) -> Array:
    return values.reshape(values.shape + (1,) * (x.ndim - 2))


@hookimpl
def cnnstudio_layers() -> list[type[Layer]]:
    return [SqueezeExcite]
