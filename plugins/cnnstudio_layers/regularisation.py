"""Layers that behave differently while training. Each hands that step to a stand-in."""

from typing import Annotated

import numpy as np

from cnnstudio import Array, Layer, Operators, Range, Shape, Value, Weight, Window
from cnnstudio.fast import Forward, InParts, batch_first, batch_last, channel_sums, per_channel
from cnnstudio_layers.kernels import batch_norm, elementwise


class Dropout(
    Layer,
    id="cnnstudio.dropout",
    category="Regularisation",
    piecewise_linear=True,
    mixes_batch=False,
):
    """While training, zero a random share of the values. Otherwise pass everything on."""

    rate: Annotated[float, Range(0, 0.99), "The share of values that is dropped."] = 0.5

    def window(self, shape: Shape) -> Window:
        return Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return f"y = x (training drops {100 * self.rate:.3g}%)"

    def forward(self, x: Array) -> Array:
        return x

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return dy

    def training(self, rng: np.random.Generator, x: Array) -> tuple[Layer, dict[str, Array]]:
        # The survivors are scaled up, so that the mean is the same as without dropout.
        kept = self.rate <= batch_first(rng.random(batch_last(x).shape, np.float32))
        return _Masked(mask=kept * np.float32(1 / (1 - self.rate))), {}

    def export(self, op: Operators, x: Value) -> Value:
        return op.Dropout(x, self.rate)


class _Masked(Layer):
    mask: Array

    def forward(self, x: Array) -> Array:
        return np.asarray(x * self.mask)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return np.asarray(dy * self.mask)


class BatchNorm(Layer, id="cnnstudio.batch_norm", category="Regularisation", piecewise_linear=True):
    """Bring each channel to mean 0 and deviation 1, then apply a learned scale and shift."""

    momentum: Annotated[
        float, Range(0, 1), "How far each training batch moves the stored mean and variance."
    ] = 0.1
    epsilon: Annotated[float, Range(0), "Added to the variance, to avoid dividing by 0."] = 1e-5

    def weights(self, shape: Shape) -> dict[str, Weight]:
        return {
            "scale": Weight(shape[:1], 1),
            "shift": Weight(shape[:1], 0),
            "mean": Weight(shape[:1], 0, trainable=False),
            "variance": Weight(shape[:1], 1, trainable=False),
        }

    def window(self, shape: Shape) -> Window:
        return Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return "y = scale · (x − mean) / √(variance + ε) + shift"

    def forward(self, x: Array, scale: Array, shift: Array, mean: Array, variance: Array) -> Array:
        mean, variance = per_channel(mean, x.shape), per_channel(variance, x.shape)
        standard = (x - mean) / np.sqrt(variance + self.epsilon)
        return np.asarray(standard * per_channel(scale, x.shape) + per_channel(shift, x.shape))

    def forward_for(
        self, shape: Shape, scale: Array, shift: Array, mean: Array, variance: Array
    ) -> Forward:
        gain = scale / np.sqrt(variance + self.epsilon)
        return elementwise.scale_and_shift(shape, gain, shift - mean * gain)

    def backward(
        self, dy: Array, x: Array, y: Array, scale: Array, variance: Array, **_: Array
    ) -> Array:
        return np.asarray(dy * per_channel(scale / np.sqrt(variance + self.epsilon), x.shape))

    def gradients(
        self, dy: Array, x: Array, y: Array, mean: Array, variance: Array, **_: Array
    ) -> dict[str, Array]:
        spread = channel_sums(dy, x - per_channel(mean, x.shape))
        return {"scale": spread / np.sqrt(variance + self.epsilon), "shift": channel_sums(dy)}

    def training(
        self, rng: np.random.Generator, x: Array, mean: Array, variance: Array, **_: Array
    ) -> tuple[Layer, dict[str, Array]]:
        count = x.size // x.shape[1]
        if count == 1:  # one value has no spread, so the stored statistics serve
            return self, {}
        batch_mean = channel_sums(x) / count
        centred = x - per_channel(batch_mean, x.shape)
        batch_variance = channel_sums(centred, centred) / count
        deviation = np.sqrt(batch_variance + self.epsilon)
        stand_in = _BatchStatistics(centred=centred, deviation=deviation)
        return stand_in, self._moved(mean, variance, count, batch_mean, batch_variance)

    def training_in_parts(
        self, rng: np.random.Generator, x: Array, mean: Array, variance: Array, **_: Array
    ) -> InParts[tuple[Layer, dict[str, Array]]]:
        stand_in, count, *found = yield from batch_norm.statistics(x, self.epsilon)
        return (stand_in, self._moved(mean, variance, count, *found)) if count > 1 else (self, {})

    def _moved(self, mean: Array, variance: Array, count: int, *found: Array) -> dict[str, Array]:
        """The stored statistics, a step nearer to the batch's mean and variance."""
        unbiased = found[1] * (count / (count - 1))
        return {
            "mean": mean + self.momentum * (found[0] - mean),
            "variance": variance + self.momentum * (unbiased - variance),
        }

    def export(
        self, op: Operators, x: Value, scale: Value, shift: Value, mean: Value, variance: Value
    ) -> Value:
        kept = 1 - self.momentum  # ONNX counts the share that stays
        return op.BatchNormalization(
            x, scale, shift, mean, variance, epsilon=self.epsilon, momentum=kept
        )


class _BatchStatistics(Layer):
    """Batch norm on the one batch that `centred` was made from."""

    centred: Array
    deviation: Array

    def forward(self, x: Array, scale: Array, shift: Array, **_: Array) -> Array:
        y: Array = self.centred * per_channel(scale / self.deviation, x.shape)
        y += per_channel(shift, x.shape)
        return y

    def backward(self, dy: Array, x: Array, y: Array, scale: Array, **_: Array) -> Array:
        # Every value also moves the batch's mean and variance; those two effects are taken off.
        count, sums = x.size // x.shape[1], self.gradients(dy, x, y)
        dx: Array = self.centred * per_channel(sums["scale"] / (-count * self.deviation), x.shape)
        dx += dy
        dx -= per_channel(sums["shift"] / count, x.shape)
        dx *= per_channel(scale / self.deviation, x.shape)
        return dx

    def gradients(self, dy: Array, x: Array, y: Array, **_: Array) -> dict[str, Array]:
        return {"scale": channel_sums(dy, self.centred) / self.deviation, "shift": channel_sums(dy)}
