"""What the host needs to know of a layer, found by trying it. So no layer is known by its id."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Literal

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed
from cnnstudio.core.errors import PLUGIN_FAILURES
from cnnstudio.core.forward import forward
from cnnstudio.core.layer import Layer, defines
from cnnstudio.core.plan import Step, plan_layer

# "distribution" adds up to 1 and "probability" lies from 0 to 1, by some other formula.
Behaviour = Literal[
    "reshape", "softmax", "log_softmax", "sigmoid", "distribution", "probability", "other"
]

_SIZES = (0.5, 2, 10, 1e5)  # of the values in each sample that is tried
_MOST_TRIED = 1_000_000  # values in one sample
_FEW_TRIED = 10_000  # for a layer that keeps its shape, which a small map shows as well
_SMALL_SIDE = 3


def behaviour_of(layer: Layer, step: Step) -> Behaviour:
    """What a block at the end of a chain does to the scores that it gets."""
    if layer.many or step.shape is None or (step.specs and layer.piecewise_linear):
        return "other"
    with suppress(*PLUGIN_FAILURES), np.errstate(all="ignore"):
        measure = _behaviour if layer.id else _behaviour.__wrapped__  # a stand-in may hold arrays
        return measure(layer, step.input_shape)
    return "other"


@lru_cache(256)
def _behaviour(layer: Layer, shape: Shape) -> Behaviour:
    small = (shape[0], *(min(n, _SMALL_SIDE) for n in shape[1:]))
    keeps_shape = all(plan_layer(layer, [each]).shape == each for each in (shape, small))
    if math.prod(shape) > (_FEW_TRIED if keeps_shape else _MOST_TRIED):
        shape = small
    step, rng = plan_layer(layer, [shape]), np.random.default_rng(0)
    x = _draws(shape, rng)
    y = _output(layer, step, x, {name: spec.draw(rng) for name, spec in step.specs.items()})
    if y.size == x.size and not step.specs:
        lowered = x - x.max(1, keepdims=True)
        log_softmax = lowered - np.log(np.exp(lowered).sum(1, keepdims=True))
        known: dict[Behaviour, Array] = {
            "reshape": x,
            "softmax": np.exp(log_softmax),
            "log_softmax": log_softmax,
            "sigmoid": 1 / (1 + np.exp(-x)),
        }
        # A textbook formula overflows on the largest values, and is the same function still.
        usual = np.tile(np.less(_SIZES, 10), 2)
        for name, expected in known.items():
            if _is_close(y[usual].ravel(), expected[usual].ravel()):
                return name
    y = y[np.isfinite(y).reshape(len(y), -1).all(1)]
    if not (len(y) and y.min() >= 0 and y.max() <= 1 + 1e-5 and np.ptp(y, 0).max() > 0.5):
        return "other"
    return "distribution" if _is_close(y.sum(1), np.ones(1)) else "probability"


def is_affine(layer: Layer, step: Step, weights: Mapping[str, Array]) -> bool:
    """Whether it only weighs and adds its inputs, with no bend."""
    if layer.many or step.shape is None:
        return False
    with suppress(*PLUGIN_FAILURES), np.errstate(all="ignore"):
        x = np.random.default_rng(0).normal(0, 8, (2, *step.input_shape))
        a, b, middle = _output(layer, step, sealed([*x, x.mean(0)]), dict(weights))
        return bool(np.abs((a + b) / 2 - middle).max() <= 1e-4 * np.abs([a, b]).max())
    return False


def commute(first: Layer, second: Layer, shape: Shape) -> bool:
    """Whether two layers without weights give just the same in either order."""
    layers = first, second
    if any(each.many or not each.piecewise_linear or defines(each, "training") for each in layers):
        return False
    with suppress(*PLUGIN_FAILURES), np.errstate(all="ignore"):
        return bool(first.id and second.id) and _commute(first, second, shape)
    return False


@lru_cache(256)
def _commute(first: Layer, second: Layer, shape: Shape) -> bool:
    if plan_layer(first, [shape]).shape != shape or math.prod(shape) > _MOST_TRIED:
        return False
    x = _draws(shape, np.random.default_rng(0))
    outputs = []
    for one, other in ((first, second), (second, first)):
        y = _output(one, plan_layer(one, [shape]), x, {})
        outputs.append(_output(other, plan_layer(other, [y.shape[1:]]), y, {}))
    return np.array_equal(outputs[0], outputs[1])


def _draws(shape: Shape, rng: np.random.Generator) -> Array:
    draws = rng.standard_normal((len(_SIZES), *shape)) * np.reshape(_SIZES, (-1, *[1] * len(shape)))
    return sealed(np.concatenate([draws, -draws]))


def output_option(layer: Layer, step: Step) -> str | None:
    """The option that sets how many channels come out, such as `units` or `filters`."""
    if step.shape is None:
        return None
    shapes = list(step.input_shape) if layer.many else [step.input_shape]
    for name, value in layer.option_values().items():
        if type(value) is not int or value != step.shape[0]:
            continue
        for other in (2 * value, value - 1):
            with suppress(*PLUGIN_FAILURES):
                changed = plan_layer(layer.with_options(**{name: other}), shapes).shape
                if changed == (other, *step.shape[1:]):
                    return name
    return None


def offset_weight(layer: Layer, step: Step) -> str | None:
    """The weight that is added to each channel, if scaling all the weights scales the output."""
    if layer.many or step.shape is None or not all(w.trainable for w in step.specs.values()):
        return None
    rng = np.random.default_rng(0)
    x = sealed(rng.standard_normal((2, *step.input_shape)))
    weights = {name: rng.uniform(-1, 1, spec.shape) for name, spec in step.specs.items()}
    with suppress(*PLUGIN_FAILURES), np.errstate(all="ignore"):
        y = _output(layer, step, x, weights)
        if not _is_close(_output(layer, step, x, {n: 4 * w for n, w in weights.items()}), 4 * y):
            return None
        for name in (name for name, values in weights.items() if values.shape == step.shape[:1]):
            offset = rng.uniform(-1, 1, step.shape[:1]) * np.abs(y).max()
            moved = _output(layer, step, x, weights | {name: weights[name] + offset})
            if _is_close(moved, y + offset.reshape(-1, *[1] * (y.ndim - 2))):
                return name
    return None


def _output(layer: Layer, step: Step, x: Array, weights: dict[str, Array]) -> Array:
    given = {name: sealed(values) for name, values in weights.items()}
    return forward(layer, x, given, (len(x), *(step.shape or ())))


def _is_close(found: Array, expected: Array) -> bool:
    return bool(np.allclose(found, expected, 1e-4, 1e-4 * np.abs(expected).max() + 1e-12))
