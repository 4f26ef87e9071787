"""The activations of newer networks, and plain functions of each value."""

import math
from typing import Annotated, Literal

import numpy as np

from cnnstudio import Array, Layer, Operators, Range, Shape, Value, Weight, Window
from cnnstudio.fast import Backward, Forward, masked
from cnnstudio_layers.activations import Activation, Sigmoid, Softmax, leak
from cnnstudio_layers.broadcasting import broadcastable, shape_per, unbroadcast
from cnnstudio_layers.kernels import elementwise

_TINY = 1e-37
# The normal distribution's share below x is (1 + tanh(x · p(x²))) / 2, for a polynomial p. These
# are its terms, lowest first: the usual two, and seven fitted to within float32's own precision.
_ROUGH = (math.sqrt(2 / math.pi), 0.044715 * math.sqrt(2 / math.pi))
_EXACT = (0.79788449, 0.03633391, -3.295472e-5, -5.527795e-5, 3.973115e-6, -1.33647e-7, 1.809366e-9)

_sigmoid = Sigmoid().forward


class SiLU(Activation, id="cnnstudio.silu"):
    """A smooth ReLU, also called Swish: each value is masked by its own sigmoid."""

    def formula(self, shape: Shape) -> str:
        return "y = x · sigmoid(x)"

    def forward(self, x: Array) -> Array:
        return np.asarray(x * _sigmoid(x))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        gate = _sigmoid(x)
        return np.asarray(dy * (gate + y * (1 - gate)))

    def forward_for(self, shape: Shape) -> Forward:
        return elementwise.silu

    def backward_for(self, shape: Shape) -> Backward:
        return elementwise.silu_backward

    def export(self, op: Operators, x: Value) -> Value:
        return op.Mul(x, op.Sigmoid(x))


class GELU(Activation, id="cnnstudio.gelu"):
    """A smooth ReLU: each value is masked by the normal distribution's share below it."""

    approximate: Annotated[bool, "Use the tanh formula in place of the exact one."] = False

    def formula(self, shape: Shape) -> str:
        if self.approximate:
            return "y = x · (1 + tanh(√(2/π) · (x + 0.044715·x³))) / 2"
        return "y = x · (1 + erf(x / √2)) / 2"

    def forward(self, x: Array) -> Array:
        y = self._gate(x)
        y *= x
        return y

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return self._through(dy, x, self._gate(x))

    def backward_for(self, shape: Shape) -> Backward:
        return lambda dy, x, y: self._through(dy, x, elementwise.gate_of(x, y))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Gelu(x, approximate="tanh" if self.approximate else "none")

    @np.errstate(over="ignore")  # the tanh of infinity is 1, which is right
    def _gate(self, x: Array) -> Array:
        *terms, highest = _ROUGH if self.approximate else _EXACT
        square = np.square(x)
        gate: Array = square * highest
        for term in terms[:0:-1]:  # Horner's rule
            gate += term
            gate *= square
        gate += terms[0]
        gate *= x
        np.tanh(gate, out=gate)
        gate += 1
        gate *= 0.5
        return gate

    def _through(self, dy: Array, x: Array, gate: Array) -> Array:
        """dy · (gate + x · the gate's slope)"""
        slope: Array = np.square(x)
        if self.approximate:
            slope = 2 * gate * (1 - gate) * (_ROUGH[0] + 3 * _ROUGH[1] * slope)
        else:  # the normal distribution's bell
            slope *= -0.5
            np.exp(slope, out=slope)
            slope *= 1 / math.sqrt(2 * math.pi)
        slope *= x
        slope += gate
        slope *= dy
        return slope


class HardSigmoid(Activation, id="cnnstudio.hard_sigmoid", piecewise_linear=True):
    """A ramp from 0 to 1: a sigmoid that is cheap to compute."""

    slope: Annotated[
        float, Range(-10, 10, slider=(0, 1)), "1/6 in PyTorch and Keras 3, 0.2 in Keras 2."
    ] = 1 / 6
    offset: Annotated[float, Range(slider=(0, 1)), "The output where the input is 0."] = 0.5

    def formula(self, shape: Shape) -> str:
        return f"y = min(max({self.slope:.4g}·x + {self.offset:g}, 0), 1)"

    def forward(self, x: Array) -> Array:
        return np.clip(x * self.slope + self.offset, 0, 1)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return dy * self.slope * ((y > 0) & (y < 1))

    def export(self, op: Operators, x: Value) -> Value:
        return op.HardSigmoid(x, alpha=self.slope, beta=self.offset)


class HardSwish(Activation, id="cnnstudio.hard_swish"):
    """SiLU with a ramp in place of the sigmoid, as in MobileNetV3."""

    def formula(self, shape: Shape) -> str:
        return "y = x · min(max(x/6 + 0.5, 0), 1)"

    def forward(self, x: Array) -> Array:
        return np.asarray(x * HardSigmoid().forward(x))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy * (masked(x.clip(-3, 3) / 3 + 0.5, np.abs(x) < 3) + (x >= 3)))

    def export(self, op: Operators, x: Value) -> Value:
        return op.HardSwish(x)


class ELU(Activation, id="cnnstudio.elu"):
    """Let negative values level off. With alpha 1.6733 and gain 1.0507 it is SELU."""

    alpha: Annotated[float, Range(-100, 100, slider=(0, 3)), "How far below 0 it goes."] = 1.0
    gain: Annotated[float, Range(-100, 100, slider=(0, 3)), "Multiplies the result."] = 1.0

    def formula(self, shape: Shape) -> str:
        curve = f"x if x > 0, else {self.alpha:g}·(exp(x) − 1)"
        return f"y = {curve}" if self.gain == 1 else f"y = {self.gain:g}·({curve})"

    def forward(self, x: Array) -> Array:
        return np.asarray(
            self.gain * (x.clip(0, np.inf) + self.alpha * np.expm1(x.clip(-np.inf, 0)))
        )

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy * self.gain * leak(x, self.alpha * np.exp(x.clip(-np.inf, 0))))

    def export(self, op: Operators, x: Value) -> Value:
        y = op.Elu(x, alpha=self.alpha)
        return y if self.gain == 1 else op.Mul(y, np.float32(self.gain))


class Softplus(Activation, id="cnnstudio.softplus"):
    """A smooth ReLU that is always above zero."""

    def formula(self, shape: Shape) -> str:
        return "y = log(1 + exp(x))"

    def forward(self, x: Array) -> Array:
        return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy * _sigmoid(x))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Softplus(x)


class Mish(Activation, id="cnnstudio.mish"):
    """A smooth ReLU that dips a little below zero."""

    def formula(self, shape: Shape) -> str:
        return "y = x · tanh(log(1 + exp(x)))"

    def forward(self, x: Array) -> Array:
        return np.asarray(x * np.tanh(Softplus().forward(x)))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        gate = np.tanh(Softplus().forward(x))
        return np.asarray(dy * (gate + x * (1 - gate * gate) * _sigmoid(x)))

    def export(self, op: Operators, x: Value) -> Value:
        return op.Mul(x, op.Tanh(op.Softplus(x)))


class PReLU(Activation, id="cnnstudio.prelu", piecewise_linear=True):
    """A leaky ReLU that learns its slopes."""

    per: Annotated[Literal["channel", "cell", "block"], "What has a slope of its own."] = "channel"

    def weights(self, shape: Shape) -> dict[str, Weight]:
        return {"slope": Weight(shape_per(self.per, shape), 0.25)}

    def formula(self, shape: Shape) -> str:
        return "y = x if x > 0, else slope·x"

    def forward(self, x: Array, slope: Array) -> Array:
        return np.asarray(x * leak(x, broadcastable(slope, x)))

    def backward(self, dy: Array, x: Array, y: Array, slope: Array) -> Array:
        return np.asarray(dy * leak(x, broadcastable(slope, x)))

    def gradients(self, dy: Array, x: Array, y: Array, slope: Array) -> dict[str, Array]:
        return {"slope": unbroadcast(dy * np.minimum(x, 0), slope)}

    def export(self, op: Operators, x: Value, slope: Value) -> Value:
        return op.PRelu(x, broadcastable(slope, x))


class LogSoftmax(Layer, id="cnnstudio.log_softmax", category="Activation"):
    """The logarithm of Softmax's probabilities. On maps it works across the channels."""

    def window(self, shape: Shape) -> Window:
        return Softmax().window(shape)

    def formula(self, shape: Shape) -> str:
        return "y = x − log Σ exp(x)"

    def forward(self, x: Array) -> Array:
        lowered = x - x.max(1, keepdims=True)
        return np.asarray(lowered - np.log(np.exp(lowered).sum(1, keepdims=True)))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy - np.exp(y) * dy.sum(1, keepdims=True))

    def export(self, op: Operators, x: Value) -> Value:
        return op.LogSoftmax(x, axis=1)


class Function(Activation, id="cnnstudio.function"):
    """Apply a plain function to each value, as for a signal's power or its logarithm."""

    function: Annotated[
        Literal["abs", "square", "sqrt", "exp", "log", "reciprocal"],
        "For sqrt and log, values below zero count as zero.",
    ] = "abs"

    def formula(self, shape: Shape) -> str:
        return f"y = {self.function}(x)"

    def forward(self, x: Array) -> Array:
        floored = np.maximum(x, _TINY) if self.function in ("sqrt", "log") else x
        return np.asarray(getattr(np, self.function)(floored))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        match self.function:
            case "abs":
                slope = np.sign(x)
            case "square":
                slope = 2 * x
            case "sqrt":
                slope = (x > _TINY) / (2 * y)
            case "exp":
                slope = y
            case "log":
                slope = (x > _TINY) / np.maximum(x, _TINY)
            case "reciprocal":
                slope = -y * y
        return np.asarray(dy * slope)

    def export(self, op: Operators, x: Value) -> Value:
        if self.function == "square":
            return op.Mul(x, x)
        if self.function == "reciprocal":
            return op.Div(np.float32(1), x)
        if self.function in ("sqrt", "log"):
            x = op.Max(x, np.float32(_TINY))
        return {"abs": op.Abs, "sqrt": op.Sqrt, "exp": op.Exp, "log": op.Log}[self.function](x)
