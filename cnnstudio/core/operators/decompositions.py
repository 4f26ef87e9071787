"""Operators that are decomposed into simpler ones, so that no writer needs to know them."""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.layout import depth_to_space, space_to_depth, unsqueezed
from cnnstudio.core.operators.nodes import axes_in, numbers
from cnnstudio.core.operators.sliding import window_over


def _as_list(setting: Any) -> Any:
    return numbers(setting) if isinstance(setting, Value) else np.ravel(setting).tolist()


def _constant(op: Any, **value: Any) -> Any:
    (array,) = value.values()
    return np.asarray(array)


def _variadic(kind: str, op: Any, *xs: Any) -> Any:
    return reduce(partial(op.record, kind), xs)


def _squeeze(op: Any, x: Any, axes: Any) -> Any:
    gone = axes_in(x.shape, _as_list(axes))
    return op.Reshape(x, [n for axis, n in enumerate(x.shape) if axis not in gone])


def _flatten(op: Any, x: Any, axis: int = 1) -> Any:
    if axis % x.ndim == 1:
        return op.record("Flatten", x)
    return op.Reshape(x, [-1, math.prod(x.shape[axis:])])


def _split(op: Any, x: Any, split: Any = None, axis: int = 0, num_outputs: int = 0) -> Any:
    sizes = [-(-x.shape[axis] // num_outputs)] * num_outputs if split is None else _as_list(split)
    ends = np.cumsum(sizes)
    return tuple(op.Slice(x, [e - n], [e], [axis]) for n, e in zip(sizes, ends, strict=True))


def _tile(op: Any, x: Any, repeats: Any) -> Any:
    for axis, count in enumerate(_as_list(repeats)):
        x = op.Concat(*[x] * count, axis=axis) if count > 1 else x
    return x


def _expand(op: Any, x: Any, shape: Any) -> Any:
    sizes = _as_list(shape)
    for axis, n in enumerate(sizes):  # an axis at a time, so that the constants stay small
        if n > 1:
            x = op.Mul(x, np.ones((n, *[1] * (len(sizes) - axis - 1))))
    return x


def _matmul(op: Any, a: Any, b: Any) -> Any:
    if b.ndim == 1:
        return op.Squeeze(op.MatMul(a, b.reshape(-1, 1)), [-1])
    if a.ndim == 1:
        return op.Squeeze(op.MatMul(a.reshape(1, -1), b), [-2])
    return op.record("MatMul", a, b)


def _gemm(
    op: Any,
    a: Any,
    b: Any,
    c: Any = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Any:
    """Only the form of a dense layer stays a Gemm."""
    a, b = a.T if transA else a, b if transB else b.T
    if alpha == beta == 1 and (c is None or np.shape(c) == b.shape[:1]):
        return op.record("Gemm", a, b, c, transB=1)
    y = op.record("Gemm", a, b, transB=1) * alpha
    return y if c is None else y + c * beta


def _pool(kind: str, op: Any, x: Value, **attributes: Any) -> Any:
    """Runtimes differ on a last window that starts in the padding, so none is left to them."""
    counted = attributes.get("count_include_pad")
    sliding = {name: v for name, v in attributes.items() if name != "count_include_pad"}
    window, space = window_over(x, **sliding), x.shape[2:]
    axes = zip(window.padded(space), window.span, window.stride, strict=True)
    rounded_up = tuple(-((span - n) // stride) + 1 for n, span, stride in axes)
    if not window.ceil or rounded_up == window.positions(space):
        return op.record(kind, x, **attributes)
    before, after = np.array(window.before), np.array(window.after)
    if counted and (before + after).any():
        x, before, after = op.Pad(x, [0, 0, *before, 0, 0, *after]), 0 * before, 0 * after
    pads = [*before.tolist(), *(after + window.overhang(space)).tolist()]
    return op.record(kind, x, **sliding | {"pads": pads, "ceil_mode": 0, "auto_pad": "NOTSET"})


def _lrn(
    op: Any, x: Any, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1
) -> Any:
    squares = (x * x).reshape(x.shape[0], 1, x.shape[1], -1)
    pads = [(size - 1) // 2, 0, size // 2, 0]
    means = op.AveragePool(squares, kernel_shape=[size, 1], pads=pads, count_include_pad=1)
    return x / (means.reshape(x.shape) * alpha + bias) ** beta


def _group_norm(
    op: Any, x: Any, scale: Any, shift: Any, *, num_groups: int, epsilon: float = 1e-5
) -> Any:
    """The scale and shift may be for each group, as in opset 20, or for each channel."""
    groups = x.reshape(x.shape[0], num_groups, -1)
    if scale.shape[0] == num_groups:
        return op.InstanceNormalization(groups, scale, shift, epsilon=epsilon).reshape(x.shape)
    y = op.InstanceNormalization(groups, np.ones(num_groups), np.zeros(num_groups), epsilon=epsilon)
    by_channel = (-1, *[1] * (x.ndim - 2))
    return y.reshape(x.shape) * scale.reshape(by_channel) + shift.reshape(by_channel)


DECOMPOSITIONS: dict[str, Callable[..., Any]] = {
    "Constant": _constant,
    "Sum": partial(_variadic, "Add"),
    "Max": partial(_variadic, "Max"),
    "Min": partial(_variadic, "Min"),
    "Mean": lambda op, *xs: op.Sum(*xs) / len(xs),
    "ReduceL1": lambda op, x, *axes, **keep: op.ReduceSum(abs(x), *axes, **keep),
    "ReduceL2": lambda op, x, *axes, **keep: op.Sqrt(op.ReduceSum(x * x, *axes, **keep)),
    "ReduceSumSquare": lambda op, x, *axes, **keep: op.ReduceSum(x * x, *axes, **keep),
    "Squeeze": _squeeze,
    "Unsqueeze": lambda op, x, axes: op.Reshape(x, unsqueezed(x.shape, _as_list(axes))),
    "Flatten": _flatten,
    "Split": _split,
    "Tile": _tile,
    "Expand": _expand,
    "MatMul": _matmul,
    "Gemm": _gemm,
    "MaxPool": partial(_pool, "MaxPool"),
    "AveragePool": partial(_pool, "AveragePool"),
    "DepthToSpace": lambda op, x, *, blocksize, mode="DCR": depth_to_space(x, blocksize, mode),
    "SpaceToDepth": lambda op, x, *, blocksize: space_to_depth(x, blocksize),
    "LRN": _lrn,
    "GroupNormalization": _group_norm,
}
