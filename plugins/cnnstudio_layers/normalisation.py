"""Scaling and shifting, by stored amounts or by each sample's own statistics."""

import math
from typing import Annotated, Literal

import numpy as np

from cnnstudio import Array, Layer, Operators, Range, Shape, Value, Weight, Window
from cnnstudio.fast import Backward, Forward, Gradients
from cnnstudio_layers.broadcasting import broadcastable, shape_per, unbroadcast
from cnnstudio_layers.checks import require_groups, require_map
from cnnstudio_layers.kernels.sample_norm import standardised, through


class Scale(Layer, id="cnnstudio.scale", category="Regularisation", piecewise_linear=True):
    """Multiply by one number and add another."""

    per: Annotated[Literal["channel", "cell", "block"], "What has numbers of its own."] = "channel"
    learned: Annotated[bool, "Let training change them."] = True

    def weights(self, shape: Shape) -> dict[str, Weight]:
        each = shape_per(self.per, shape)
        return {"scale": Weight(each, 1, self.learned), "shift": Weight(each, 0, self.learned)}

    def window(self, shape: Shape) -> Window:
        return Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return "y = scale · x + shift"

    def forward(self, x: Array, scale: Array, shift: Array) -> Array:
        return np.asarray(x * broadcastable(scale, x) + broadcastable(shift, x))

    def backward(self, dy: Array, x: Array, y: Array, scale: Array, shift: Array) -> Array:
        return np.asarray(dy * broadcastable(scale, x))

    def gradients(
        self, dy: Array, x: Array, y: Array, scale: Array, shift: Array
    ) -> dict[str, Array]:
        if not self.learned:
            return {}
        return {"scale": unbroadcast(dy * x, scale), "shift": unbroadcast(dy, shift)}

    def export(self, op: Operators, x: Value, scale: Value, shift: Value) -> Value:
        return op.Add(op.Mul(x, broadcastable(scale, x)), broadcastable(shift, x))


class _SampleNorm(Layer, category="Regularisation"):
    """Standardises sets of cells within each sample, then applies a Scale."""

    epsilon: Annotated[float, Range(1e-30), "Added to the variance, to avoid dividing by 0."] = 1e-5

    def sets(self, shape: Shape) -> tuple[Shape, tuple[int, ...]]:
        """A shape for one sample, and the axes of a batch of those that each set runs along."""
        raise NotImplementedError

    def formula(self, shape: Shape) -> str:
        return "y = scale · (x − mean) / √(variance + ε) + shift"

    def forward(self, x: Array, **weights: Array) -> Array:
        return Scale().forward(self._standard(x)[0].reshape(x.shape), **weights)

    def backward(self, dy: Array, x: Array, y: Array, scale: Array, shift: Array) -> Array:
        (standard, deviation), axes = self._standard(x), self.sets(x.shape[1:])[1]
        ds = (dy * broadcastable(scale, x)).reshape(standard.shape)
        # Every value also moves its set's mean and variance; those two effects are taken off.
        dx = ds - ds.mean(axes, keepdims=True)
        dx -= standard * (ds * standard).mean(axes, keepdims=True)
        return np.asarray((dx / deviation).reshape(x.shape))

    def gradients(self, dy: Array, x: Array, y: Array, **weights: Array) -> dict[str, Array]:
        return Scale().gradients(dy, self._standard(x)[0].reshape(x.shape), y, **weights)

    def forward_for(self, shape: Shape, **weights: Array) -> Forward:
        if not (groups := self._groups(shape)):
            return super().forward_for(shape, **weights)
        return lambda x: Scale().forward(standardised(x, groups, self.epsilon)[0], **weights)

    def backward_for(self, shape: Shape, scale: Array, shift: Array) -> Backward:
        if not (groups := self._groups(shape)):
            return super().backward_for(shape, scale=scale, shift=shift)
        return lambda dy, x, y: through(dy * broadcastable(scale, x), x, groups, self.epsilon)

    def gradients_for(self, shape: Shape, **weights: Array) -> Gradients:
        if not (groups := self._groups(shape)):
            return super().gradients_for(shape, **weights)
        return lambda dy, x, y: Scale().gradients(
            dy, standardised(x, groups, self.epsilon)[0], y, **weights
        )

    def _groups(self, batch: Shape) -> int:
        """How many sets a sample has, where the fast paths suit them. Otherwise 0."""
        grouped, axes = self.sets(batch[1:])
        is_whole = axes == tuple(range(axes[0], len(grouped) + 1))
        return math.prod(grouped[: axes[0] - 1]) if is_whole and batch[0] > 1 else 0

    def export(self, op: Operators, x: Value, **weights: Value) -> Value:
        shape = x.shape[1:]
        grouped, axes = self.sets(shape)
        sets = x if grouped == shape else op.Reshape(x, np.array([-1, *grouped]))
        centred = op.Sub(sets, op.ReduceMean(sets, np.array(axes), keepdims=1))
        variance = op.ReduceMean(op.Mul(centred, centred), np.array(axes), keepdims=1)
        y = op.Div(centred, op.Sqrt(op.Add(variance, np.float32(self.epsilon))))
        y = y if grouped == shape else op.Reshape(y, np.array([-1, *shape]))
        return Scale().export(op, y, **weights)

    def _standard(self, x: Array) -> tuple[Array, Array]:
        grouped, axes = self.sets(x.shape[1:])
        sets = x.reshape(len(x), *grouped)
        centred = sets - sets.mean(axes, keepdims=True)
        deviation = np.sqrt((centred * centred).mean(axes, keepdims=True) + self.epsilon)
        return centred / deviation, deviation


class GroupNorm(_SampleNorm, id="cnnstudio.group_norm"):
    """Standardise each group of maps in a sample. With one map a group it is instance norm."""

    groups: Annotated[int | None, Range(1, 65536), "Auto is one group for each channel."] = None

    def output_shape(self, shape: Shape) -> Shape:
        if self.groups is None:
            require_map(self, shape)
        else:
            require_groups(self, self.groups, shape)
        return shape

    def weights(self, shape: Shape) -> dict[str, Weight]:
        return Scale().weights(shape)

    def window(self, shape: Shape) -> Window | None:
        return None

    def sets(self, shape: Shape) -> tuple[Shape, tuple[int, ...]]:
        groups = self.groups or shape[0]
        return (groups, math.prod(shape) // groups), (2,)


class LayerNorm(_SampleNorm, id="cnnstudio.layer_norm"):
    """Standardise a whole sample, or the channels at each of its positions."""

    over: Annotated[
        Literal["sample", "channels"], "The values that share a mean and a variance."
    ] = "sample"

    def weights(self, shape: Shape) -> dict[str, Weight]:
        return Scale(per="cell" if self.over == "sample" else "channel").weights(shape)

    def window(self, shape: Shape) -> Window | None:
        if len(shape) == 1:
            return Window.whole(shape)
        return Window.over(shape) if self.over == "channels" else None

    def sets(self, shape: Shape) -> tuple[Shape, tuple[int, ...]]:
        return shape, (1,) if self.over == "channels" else tuple(range(1, len(shape) + 1))


class LocalResponseNorm(Layer, id="cnnstudio.local_response_norm", category="Regularisation"):
    """Damp a cell where the neighbouring channels respond strongly, as AlexNet does."""

    channels: Annotated[int, Range(1, 255, slider=(1, 9)), "How many channels are compared."] = 5
    alpha: Annotated[float, Range(0, 1e6), "The weight of their mean square."] = 1e-4
    beta: Annotated[float, Range(0, 4), "The exponent."] = 0.75
    offset: Annotated[float, Range(1e-6, 1e6, slider=(1, 2)), "Added before the power."] = 1.0

    def output_shape(self, shape: Shape) -> Shape:
        require_map(self, shape)
        return shape

    def window(self, shape: Shape) -> Window:
        return Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return f"y = x / ({self.offset:g} + {self.alpha:g} · mean of nearby x²)^{self.beta:g}"

    def forward(self, x: Array) -> Array:
        return np.asarray(x * self._damping(x) ** -self.beta)

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        damping = self._damping(x)
        through_others = self._nearby(dy * y / damping, self.channels // 2)
        return np.asarray(dy * damping**-self.beta - 2 * self.beta * x * through_others)

    def export(self, op: Operators, x: Value) -> Value:
        return op.LRN(x, size=self.channels, alpha=self.alpha, beta=self.beta, bias=self.offset)

    def _damping(self, x: Array) -> Array:
        return self.offset + self._nearby(x * x, (self.channels - 1) // 2)

    def _nearby(self, values: Array, before: int) -> Array:
        count = values.shape[1]
        sums = np.zeros_like(values)
        for step in range(max(-before, 1 - count), min(self.channels - before, count)):
            start, stop = max(0, -step), min(count, count - step)
            sums[:, start:stop] += values[:, start + step : stop + step]
        return sums * (self.alpha / self.channels)
