"""Activations: elementwise functions that bend each value, without which a network is linear."""

from typing import Annotated

import numpy as np

from cnnstudio import Array, Fix, Layer, Operators, Range, Shape, ShapeError, Value, Window
from cnnstudio.fast import Backward, Forward, masked
from cnnstudio_layers.kernels import elementwise


class Activation(Layer, category="Activation"):
    def window(self, shape: Shape) -> Window:
        return Window.over(shape)


class ReLU(Activation, id="cnnstudio.relu", piecewise_linear=True):
    """Replace negative values by zero."""

    def formula(self, shape: Shape) -> str:
        return "y = max(x, 0)"

    def forward(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        # A gate: the gradient passes where the value did.
        return np.asarray(dy * (x > 0))

    def forward_for(self, shape: Shape) -> Forward:
        return elementwise.relu(shape)

    def backward_for(self, shape: Shape) -> Backward:
        return elementwise.relu_backward

    def export(self, op: Operators, x: Value) -> Value:
        return op.Relu(x)


class LeakyReLU(Activation, id="cnnstudio.leaky_relu", piecewise_linear=True):
    """Shrink negative values, so that some gradient still passes."""

    slope: Annotated[float, Range(-10, 10, slider=(0, 1)), "The factor for negative values."] = 0.01

    def formula(self, shape: Shape) -> str:
        return f"y = x if x > 0, else {self.slope:g}·x"

    def forward(self, x: Array) -> Array:
        return np.asarray(x * leak(x, self.slope))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy * leak(x, self.slope))

    def export(self, op: Operators, x: Value) -> Value:
        return op.LeakyRelu(x, alpha=self.slope)


class Clip(Activation, id="cnnstudio.clip", piecewise_linear=True):
    """Hold values between two limits. From 0 to 6 it is ReLU6."""

    low: Annotated[float, Range(slider=(-6, 6)), "Smaller values become this."] = 0.0
    high: Annotated[float, Range(slider=(-6, 6)), "Larger values become this."] = 6.0

    def output_shape(self, shape: Shape) -> Shape:
        if self.low > self.high:
            raise ShapeError(
                f"The low limit {self.low:g} is above the high limit {self.high:g}.",
                Fix("Swap the limits", replace=Clip(low=self.high, high=self.low)),
            )
        return shape

    def formula(self, shape: Shape) -> str:
        return f"y = min(max(x, {self.low:g}), {self.high:g})"

    def forward(self, x: Array) -> Array:
        return x.clip(self.low, self.high)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return masked(dy, (y > self.low) & (y < self.high))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Clip(x, self.low, self.high)


class Sigmoid(Activation, id="cnnstudio.sigmoid"):
    """Squash values into the range 0 to 1."""

    def formula(self, shape: Shape) -> str:
        return "y = 1 / (1 + exp(−x))"

    def forward(self, x: Array) -> Array:
        with np.errstate(over="ignore"):  # 1 / inf is 0, which is right
            y: Array = np.exp(-x)
        y += 1
        return np.divide(1, y, out=y)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy * y * (1 - y))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Sigmoid(x)


class Tanh(Activation, id="cnnstudio.tanh"):
    """Squash values into the range −1 to 1."""

    def formula(self, shape: Shape) -> str:
        return "y = tanh(x)"

    def forward(self, x: Array) -> Array:
        return np.tanh(x)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy * (1 - y * y))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Tanh(x)


class Softmax(Layer, id="cnnstudio.softmax", category="Activation"):
    """Turn scores into probabilities that add up to 1. On maps it works across the channels."""

    def window(self, shape: Shape) -> Window:
        return Window.whole(shape) if len(shape) == 1 else Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return "y = exp(x) / Σ exp(x)"

    def forward(self, x: Array) -> Array:
        # Taking off the largest score changes nothing, and keeps exp within range.
        powers = np.exp(x - x.max(1, keepdims=True))
        return np.asarray(powers / powers.sum(1, keepdims=True))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        # Raising one score raises its own probability and lowers all the others.
        return np.asarray(y * (dy - (dy * y).sum(1, keepdims=True)))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Softmax(x, axis=1)


def leak(x: Array, slope: Array | float) -> Array:
    """1 where x is above 0, or else `slope`. As sums, since np.where is ten times slower."""
    above = (x > 0).astype(x.dtype)
    factors: Array = 1 - above
    factors *= slope
    factors += above
    return factors
