"""Shape inference: each operator's output shape and settings.

A rule has the operator's own signature.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators import sliding
from cnnstudio.core.operators.elementwise import ARITHMETIC, COMPARISONS, FUNCTIONS
from cnnstudio.core.operators.layout import reshaped, slices
from cnnstudio.core.operators.nodes import BATCH, Result, UnknownOperatorError, axes_in, numbers
from cnnstudio.core.operators.spectrum import SPECTRUM, spectrum_shape

_UNARY = (
    "Abs HardSwish Identity Mish Neg Not Reciprocal Relu Round Sigmoid Sign Softplus Softsign Tanh"
)
_LOGIC = ("And", "Or", "Xor")
_BINARY = (*ARITHMETIC, *COMPARISONS, *_LOGIC, "Pow", "Max", "Min", "PRelu")
_DEFAULTS: dict[str, dict[str, Any]] = {
    "LeakyRelu": {"alpha": 0.01},
    "Elu": {"alpha": 1.0},
    "Celu": {"alpha": 1.0},
    "Selu": {"alpha": 1.6732632, "gamma": 1.050701},
    "ThresholdedRelu": {"alpha": 1.0},
    "HardSigmoid": {"alpha": 0.2, "beta": 0.5},
    "Gelu": {"approximate": "none"},
}
BOOLEAN_OUTPUT = {*COMPARISONS, *_LOGIC, "Not"}
ELEMENTWISE = {*FUNCTIONS, *_UNARY.split(), *_BINARY, *_DEFAULTS, "Where", "Clip", "Cast"}
REDUCTIONS = ("ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd")


def _elementwise(count: int, defaults: dict[str, Any], *xs: Value, **given: Any) -> Result:
    if len(xs) != count or given.keys() - defaults:
        raise TypeError(f"it takes {count} input(s) and the attributes {list(defaults)}")
    shapes = {x.shape for x in xs}
    return shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes), defaults | given


def _clip(x: Value, low: Value | None = None, high: Value | None = None) -> Result:
    return x.shape, {"low": numbers(low, -math.inf), "high": numbers(high, math.inf)}


def _cast(x: Value, *, to: int) -> Result:
    if to not in (1, 9):
        raise UnknownOperatorError("a Cast to a type other than float or bool")
    return x.shape, {"to_bool": to == 9}


def _softmax(x: Value, *, axis: int = -1) -> Result:
    return x.shape, {"axes": axes_in(x.shape, axis)}


def _reduce(x: Value, axes: Value | None = None, *, keepdims: int = 1) -> Result:
    gone = sorted(axes_in(x.shape, numbers(axes) or range(x.ndim)))
    shape = [1 if i in gone else n for i, n in enumerate(x.shape) if keepdims or i not in gone]
    return tuple(shape), {"axes": tuple(gone), "keep": bool(keepdims)}


def _global_pool(x: Value) -> Result:
    return x.shape[:2] + (1,) * (x.ndim - 2), {"axes": tuple(range(2, x.ndim)), "keep": True}


def _matmul(a: Value, b: Value) -> Result:
    if a.shape[-1] != b.shape[-2] or a.shape[-1] == BATCH:
        raise ValueError(f"{a.shape} and {b.shape} do not fit")
    return (*np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1]), {}


def _gemm(x: Value, w: Value, b: Value | None = None, *, transB: int) -> Result:
    if x.ndim != 2 or x.shape[1:] != w.shape[1:]:
        raise ValueError(f"{x.shape} and {w.shape} do not fit")
    return (x.shape[0], w.shape[0]), {}


def _batch_norm(x: Value, *four: Value, epsilon: float = 1e-5, momentum: float = 0.9) -> Result:
    if [value.shape for value in four] != [x.shape[1:2]] * 4:
        raise ValueError("it takes a scale, a shift, a mean and a variance for each channel")
    return x.shape, {"epsilon": epsilon, "momentum": momentum}


def _instance_norm(x: Value, scale: Value, shift: Value, *, epsilon: float = 1e-5) -> Result:
    return x.shape, {"epsilon": epsilon, "axes": tuple(range(2, x.ndim))}


def _layer_norm(
    x: Value, scale: Value, shift: Value | None = None, *, axis: int = -1, epsilon: float = 1e-5
) -> Result:
    return x.shape, {"epsilon": epsilon, "axes": axes_in(x.shape, range(x.ndim)[axis:])}


def _dropout(x: Value, ratio: Value | None = None) -> Result:
    return x.shape, {"rate": numbers(ratio, 0.5)}


def _reshape(x: Value, shape: Value) -> Result:
    sizes, sample = numbers(shape), tuple(n or 1 for n in x.shape)
    found, is_batch = reshaped(sample, sizes), BATCH in x.shape
    moves_batch = BATCH in x.shape[1:] or sizes[:1] not in ([0], [-1]) or found[0] != 1
    if (is_batch and moves_batch) or math.prod(found) != math.prod(sample):
        raise ValueError(f"{x.shape} cannot become {sizes} with the batch kept first")
    return (BATCH, *found[1:]) if is_batch else found, {}


def _flatten(x: Value, *, axis: int = 1) -> Result:
    return (x.shape[0], math.prod(x.shape[1:])), {}


def _transpose(x: Value, *, perm: Any = None) -> Result:
    order = tuple(perm or reversed(range(x.ndim)))
    if sorted(order) != list(range(x.ndim)):
        raise ValueError(f"perm must name each of the {x.ndim} axes once")
    return tuple(x.shape[axis] for axis in order), {"order": order}


def _slice(
    x: Value, starts: Value, ends: Value, axes: Value | None = None, steps: Value | None = None
) -> Result:
    chosen = axes_in(x.shape, numbers(axes, range(starts.shape[0])))
    parts = slices(x.shape, chosen, numbers(starts), numbers(ends), numbers(steps))
    ranges = [range(n)[parts.get(axis, slice(None))] for axis, n in enumerate(x.shape)]
    if not all(ranges[axis] for axis in parts):
        raise ValueError("nothing is left")
    return tuple(map(len, ranges)), {"ranges": ranges}


def _gather(x: Value, indices: Value, *, axis: int = 0) -> Result:
    (axis,) = axes_in(x.shape, axis)
    cells = np.arange(x.shape[axis])[numbers(indices)]
    return (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]), {"axis": axis, "cells": cells}


def _concat(*xs: Value, axis: int) -> Result:
    (axis,) = axes_in(xs[0].shape, axis)
    ((before, after),) = {(x.shape[:axis], x.shape[axis + 1 :]) for x in xs}
    return (*before, sum(x.shape[axis] for x in xs), *after), {"axis": axis}


def _pad(
    x: Value,
    pads: Value,
    value: Value | None = None,
    axes: Value | None = None,
    *,
    mode: str = "constant",
) -> Result:
    widths, margins = numbers(pads), [(0, 0)] * x.ndim
    chosen = numbers(axes, range(x.ndim))
    for axis, *pair in zip(chosen, widths[: len(chosen)], widths[len(chosen) :], strict=True):
        if any(pair):
            margins[axes_in(x.shape, axis)[0]] = tuple(pair)
    room = zip(x.shape, margins, strict=True)
    if mode != "constant" and any(min(pair) < 0 or max(pair) >= max(n, 1) for n, pair in room):
        raise UnknownOperatorError(f"a Pad in {mode} mode that crops or is as wide as the map")
    shape = tuple(n + sum(pair) for n, pair in zip(x.shape, margins, strict=True))
    return shape, {"margins": margins, "mode": mode, "value": float(np.sum(numbers(value, 0)))}


def _resize(
    x: Value,
    roi: None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    mode: str = "nearest",
    coordinate_transformation_mode: str = "half_pixel",
    nearest_mode: str = "round_prefer_floor",
    axes: Any = None,
    **others: Any,
) -> Result:
    """`lines` has (a, b, d) for each space axis: cell i lies at (a·i + b) / d of the input."""
    shape, lines = list(x.shape), []
    for axis, n in zip(axes or range(x.ndim), numbers(sizes or scales), strict=True):
        shape[axis] = n if sizes else shape[axis] * n
    coordinates = coordinate_transformation_mode
    is_whole = all(abs(n - round(n)) < 1e-6 * max(n, 1) for n in shape)
    space = tuple(round(n) for n in shape[2:])
    for n, m in zip(x.shape[2:], space, strict=True):
        known = {
            "asymmetric": (n, 0, m),
            "half_pixel": (2 * n, n - m, 2 * m),
            "pytorch_half_pixel": (2 * n, n - m, 2 * m) if m > 1 else (0, 0, 1),
            "align_corners": (n - 1, 0, max(m - 1, 1)),
        }
        if others or mode == "cubic" or coordinates not in known or not is_whole:
            raise UnknownOperatorError("this kind of Resize")
        a, b, d = known[coordinates]
        if mode == "nearest":  # moved, so that rounding down finds the cell
            nudges = {"floor": 0, "ceil": 2 * d - 1, "round_prefer_ceil": d}
            a, b, d = 2 * a, 2 * b + nudges.get(nearest_mode, d - 1), 2 * d
        lines.append(tuple(each // math.gcd(a, b, d) for each in (a, b, d)))
    if tuple(shape[:2]) != x.shape[:2] or len(space) not in (1, 2):
        raise UnknownOperatorError("a Resize of other axes than a map's space")
    return x.shape[:2] + space, {"lines": lines, "mode": mode, "coordinates": coordinates}


RULES: dict[str, Callable[..., Result]] = {
    **dict.fromkeys((*FUNCTIONS, *_UNARY.split()), partial(_elementwise, 1, {})),
    **dict.fromkeys(_BINARY, partial(_elementwise, 2, {})),
    **{kind: partial(_elementwise, 1, defaults) for kind, defaults in _DEFAULTS.items()},
    **dict.fromkeys(REDUCTIONS, _reduce),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("MaxPool", "AveragePool"), sliding.pool),
    **dict.fromkeys(("GlobalMaxPool", "GlobalAveragePool"), _global_pool),
    "Where": partial(_elementwise, 3, {}),
    "Clip": _clip,
    "Cast": _cast,
    "Conv": sliding.conv,
    "ConvTranspose": sliding.conv_transpose,
    "MatMul": _matmul,
    "Gemm": _gemm,
    "BatchNormalization": _batch_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "Dropout": _dropout,
    "Reshape": _reshape,
    "Flatten": _flatten,
    "Transpose": _transpose,
    "Slice": _slice,
    "Gather": _gather,
    "Concat": _concat,
    "Pad": _pad,
    "Resize": _resize,
    SPECTRUM: spectrum_shape,
}

# The inputs that count or index. Every other number becomes float32.
INTEGER_INPUTS = {
    **dict.fromkeys((*REDUCTIONS, "Reshape", "Gather"), (1,)),
    "Slice": (1, 2, 3, 4),
    "Pad": (1, 3),
    "Resize": (3,),
}
# Their inputs after the first are not data: the rule puts them in `Node.settings`.
SETTING_INPUTS = {*REDUCTIONS, "Clip", "Dropout", "Reshape", "Slice", "Pad", "Resize"}
