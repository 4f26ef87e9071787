import itertools
from typing import Annotated, Literal

import numpy as np
import pytest

from cnnstudio import Layer, Range, ShapeError, StudioError, Weight, Window
from cnnstudio.testing import check_layer, examine
from cnnstudio_layers import Add, AveragePool, BatchNorm, Conv, Dense, Dropout, ReLU, Tanh


def layer(base=Layer, claims=None, **methods):
    return type("Faulty", (base,), methods, **{"id": "test.faulty"} | (claims or {}))


def refuse(self, shape):
    raise ShapeError("No.")


def same(self, x):
    return x


def through_ravel(self, dy, x, y):
    dx = np.zeros_like(x)
    dx.ravel()[:] = dy.ravel()
    return dx


def into_one_buffer(self, shape):
    buffer = np.empty(shape, np.float32)
    return lambda x: np.positive(x, out=buffer)


def by_each_part_alone(self, rng, x, **weights):
    yield from ()
    return self.training(rng, x, **weights)


def mean_bias(self, dy, x, y, **weights):
    return Dense.gradients(self, dy, x, y, **weights) | {"bias": dy.mean(0)}


def wrong_corner(self, dy, x, y):
    dx = dy.copy()
    dx[(..., *[0] * (x.ndim - 1))] = 0
    return dx


class Slope(Layer, id="test.slope"):
    slope: Annotated[float, Range(0, 2)] = 1.0

    def forward(self, x):
        return x * self.slope

    def backward(self, dy, x, y):
        return dy


class Mode(Layer, id="test.mode"):
    mode: Literal["plain", "root"] = "plain"

    def forward(self, x):
        return x if self.mode == "plain" else np.sqrt(x)


class NoDefault(Layer, id="test.no_default"):
    size: int


class Drifting(Layer, id="test.drifting"):
    size: int = 1
    forward = same

    def __post_init__(self):
        object.__setattr__(self, "size", self.size * 2)


class ForgetsMask(Layer):
    def forward(self, x):
        return 2 * x

    def backward(self, dy, x, y):
        return dy


calls = itertools.count()
FAULTS = [
    ("shapes", "none of the shapes", layer(output_shape=refuse)),
    ("shapes", "ShapeError", layer(forward=same, output_shape=lambda s, n: (n[0], n[1], n[2]))),
    ("options", "default", NoDefault),
    ("output", "no forward", layer()),
    ("output", "output_shape promises", layer(forward=lambda s, x: x[..., 1:])),
    ("output", "real numbers", layer(forward=lambda s, x: x * 1j)),
    ("output", "SystemExit", layer(forward=lambda s, x: __import__("sys").exit())),
    ("output", "mode='root'", Mode),
    ("purity", "shared", layer(forward=lambda s, x: np.negative(x, out=x))),
    ("purity", "shared", layer(ReLU, backward=lambda s, dy, x, y: np.negative(dy, out=dy))),
    ("purity", "no state", layer(forward=lambda s, x: x + next(calls))),
    ("batch", "axis 0", layer(forward=lambda s, x: x - x.mean())),
    ("memory order", "transposed", layer(forward=lambda s, x: x.ravel("K").reshape(x.shape))),
    ("gradients", "transposed", layer(forward=same, backward=through_ravel)),
    ("gradients", "slope=", Slope),
    ("gradients", "finite differences", layer(ReLU, backward=lambda s, dy, x, y: dy)),
    ("gradients", "finite differences", layer(forward=same, backward=wrong_corner)),
    ("gradients", "finite differences", layer(forward=same, backward=lambda s, d, x, y: d * 1.03)),
    ("gradients", "'bias'", layer(Dense, gradients=mean_bias)),
    (
        "gradients",
        "trainable",
        layer(forward=lambda s, x, w: x, weights=lambda s, n: {"w": Weight(n)}),
    ),
    ("gradients", "each input", layer(Add, backward=lambda s, dy, xs, y: dy)),
    ("gradients", "finite differences", layer(Add, backward=lambda s, dy, xs, y: (dy, -dy))),
    (
        "training",
        "finite differences",
        layer(Dropout, training=lambda s, r, x: (ForgetsMask(), {})),
    ),
    ("training", "layer and a dict", layer(Dropout, training=lambda s, r, x: s)),
    ("training", "trainable=False", layer(BatchNorm, training=lambda s, r, x, **w: (s, w))),
    (
        "training",
        "mixes_batch",
        layer(BatchNorm, {"mixes_batch": False}, training=BatchNorm.training),
    ),
    ("fast paths", "forward_for", layer(forward=same, forward_for=lambda s, n: lambda x: x + 1)),
    (
        "fast paths",
        "batch of 1",
        layer(forward=same, forward_for=lambda s, n: lambda x: x + (n[0] == 1)),
    ),
    ("fast paths", "two parts", layer(BatchNorm, training_in_parts=by_each_part_alone)),
    ("fast paths", "new array", layer(forward=same, forward_for=into_one_buffer)),
    ("fast paths", "backward_for", layer(Tanh, backward_for=lambda s, n: lambda dy, x, y: dy)),
    ("fast paths", "gradients_for", layer(Dense, gradients_for=lambda s, n, **w: lambda *_: w)),
    ("window", "outside", layer(ReLU, forward=lambda s, x: np.roll(x, 1, -1))),
    ("window", "smaller", layer(ReLU, window=lambda s, n: Window.over(n, 3, padding=1))),
    ("window", "stride", layer(ReLU, window=lambda s, n: Window.over(n, stride=2))),
    ("piecewise linear", "curved", layer(Tanh, {"piecewise_linear": True})),
    ("piecewise linear", "needs backward", layer(Layer, {"piecewise_linear": True}, forward=same)),
    ("saving", "id=", layer(ReLU, {"id": ""})),
    ("saving", "saved and loaded", Drifting),
    ("export", "differs from forward", layer(ReLU, export=lambda s, op, x: op.LeakyRelu(x))),
    ("export", "differs", layer(Dense, export=lambda s, op, x, matrix, **_: x @ matrix.T)),
    ("export", "output_shape promises", layer(ReLU, export=lambda s, op, x: op.Flatten(x))),
    ("export", "Invented", layer(ReLU, export=lambda s, op, x: op.Invented(x))),
]


@pytest.mark.parametrize(("check", "words", "faulty"), FAULTS)
def test_a_fault_is_named_with_its_cure(check, words, faulty):
    assert words in examine(faulty).failures[check]
    with pytest.raises(AssertionError, match=check):
        check_layer(faulty)


def test_given_shapes_are_the_ones_tried_and_must_fit():
    assert set(examine(AveragePool(size=3), [(2, 10)]).tried) == {(2, 10)}
    check_layer(Add, [((3, 4, 6), (3,))])
    with pytest.raises(AssertionError, match="leave it out"):
        check_layer(Conv, [(7,)])


@pytest.mark.parametrize("arguments", [(print,), (ReLU, (3, 8, 8))])
def test_a_mistaken_call_is_explained(arguments):
    with pytest.raises(StudioError):
        check_layer(*arguments)
