from typing import Annotated

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from cnnstudio import Layer, Range, ShapeError, Weight, Window
from cnnstudio.testing import check_layer
from cnnstudio_layers import cnnstudio_layers


class Cellwise(Layer):
    def window(self, shape):
        return Window.over(shape)


class HardSwish32(Cellwise, id="test.hard_swish"):
    def forward(self, x):
        x = x.astype(np.float32)
        return x * np.clip(x + 3, 0, 6) / 6

    def backward(self, dy, x, y):
        return dy * np.where(x < -3, 0, np.where(x > 3, 1, x / 3 + 0.5))


class Shrink32(Cellwise, id="test.shrink", piecewise_linear=True):
    margin: Annotated[float, Range(0, 5)] = 0.5

    def forward(self, x):
        return (np.sign(x) * np.maximum(abs(x) - self.margin, 0)).astype(np.float32)

    def backward(self, dy, x, y):
        return dy * (abs(x) > self.margin)


class Quantise(Cellwise, id="test.quantise"):
    levels: Annotated[int, Range(1, 256)] = 4

    def forward(self, x):
        return np.round(x * self.levels) / self.levels

    def backward(self, dy, x, y):
        return dy


class Threshold(Cellwise, id="test.threshold"):
    def forward(self, x):
        return x > 0


class Sine(Cellwise, id="test.sine"):
    frequency: Annotated[float, Range(0, 100)] = 30.0

    def forward(self, x):
        return np.sin(self.frequency * x)

    def backward(self, dy, x, y):
        return dy * self.frequency * np.cos(self.frequency * x)


class PReLU(Cellwise, id="test.prelu", piecewise_linear=True):
    def weights(self, shape):
        return {"slope": Weight((), 0.25)}

    def forward(self, x, slope):
        return np.where(x > 0, x, slope * x)

    def backward(self, dy, x, y, slope):
        return np.where(x > 0, dy, slope * dy)

    def gradients(self, dy, x, y, slope):
        return {"slope": (dy * np.minimum(x, 0)).sum()}


class SeededNoise(Cellwise, id="test.noise"):
    seed: Annotated[int, Range(0)] = 7

    def forward(self, x):
        return x + np.random.default_rng(self.seed).normal(size=x.shape[1:])


class LayerNorm32(Layer, id="test.layer_norm"):
    def window(self, shape):
        space = shape[1:] or shape
        return Window.over(shape, space, repeat=space)

    def forward(self, x):
        x, axes = x.astype(np.float32), tuple(range(1, x.ndim))
        return (x - x.mean(axes, keepdims=True)) / x.std(axes, keepdims=True)

    def backward(self, dy, x, y):
        over = {"axis": tuple(range(1, x.ndim)), "keepdims": True}
        return (dy - dy.mean(**over) - y * (dy * y).mean(**over)) / x.std(**over)


class Median(Layer, id="test.median"):
    radius: Annotated[int, Range(0, 5)] = 2

    def output_shape(self, shape):
        if len(shape) != 3:
            raise ShapeError("Median needs pictures.")
        return shape

    def window(self, shape):
        return Window.over(shape, 2 * self.radius + 1, padding="same")

    def forward(self, x):
        window = self.window(x.shape[1:])
        return np.median(sliding_window_view(window.pad(x), window.size, (2, 3)), (4, 5))


class CausalFFT(Layer, id="test.causal"):
    def output_shape(self, shape):
        if len(shape) != 2:
            raise ShapeError("CausalFFT needs signals.")
        return shape

    def window(self, shape):
        return Window.over(shape, 3, padding=((2, 0),))

    def forward(self, x):
        n = x.shape[2] + 2
        return np.fft.irfft(np.fft.rfft(x, n) * np.fft.rfft([3, 2, 1], n), n)[..., :-2]


class PixelShuffle(Layer, id="test.pixel_shuffle"):
    def output_shape(self, shape):
        if len(shape) != 3 or shape[0] % 4:
            raise ShapeError("PixelShuffle needs pictures with a multiple of 4 channels.")
        return (shape[0] // 4, shape[1] * 2, shape[2] * 2)

    def window(self, shape):
        return Window.over(shape, repeat=2)

    def forward(self, x):
        n, c, h, w = x.shape
        parts = x.reshape(n, c // 4, 2, 2, h, w).transpose(0, 1, 4, 2, 5, 3)
        return parts.reshape(n, c // 4, 2 * h, 2 * w)


class Maximum(Layer, id="test.maximum", many=True, piecewise_linear=True):
    def forward(self, xs):
        return np.max(xs, 0)

    def backward(self, dy, xs, y):
        return [dy * (x == y) for x in xs]


THIRD_PARTY = [*Cellwise.__subclasses__(), LayerNorm32, Median, CausalFFT, PixelShuffle, Maximum]


@pytest.mark.parametrize("layer", [*cnnstudio_layers(), *THIRD_PARTY])
def test_a_correct_layer_raises_no_alarm(layer):
    check_layer(layer)
