"""Operators that slide a window: their shape rules, and the arithmetic that writers share."""

from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node, Result, UnknownOperatorError
from cnnstudio.core.window import Window


def window_over(x: Value, **attributes: Any) -> Window:
    if x.ndim not in (3, 4):
        raise UnknownOperatorError(f"a window over {x.ndim - 2} axes")
    return Window.from_onnx(x.shape[1:], **attributes)


def conv(x: Value, w: Value, b: Value | None = None, *, group: int = 1, **sliding: Any) -> Result:
    if w.ndim != x.ndim or w.shape[1] * group != x.shape[1] or (b and b.shape != w.shape[:1]):
        raise ValueError(f"the kernel {w.shape} or the bias does not fit the input {x.shape}")
    sliding["kernel_shape"] = w.shape[2:]
    window = window_over(x, **sliding)
    shape = (x.shape[0], w.shape[0], *window.output(x.shape[2:]))
    return shape, {"window": window, "groups": group}


def conv_transpose(
    x: Value,
    w: Value,
    b: Value | None = None,
    *,
    group: int = 1,
    output_padding: Any = None,
    **sliding: Any,
) -> Result:
    if "output_shape" in sliding or sliding.get("auto_pad", "").startswith("SAME"):
        raise UnknownOperatorError("a ConvTranspose whose pads are not given")
    sliding["kernel_shape"] = w.shape[2:]
    window = window_over(x, **sliding)
    extra = tuple(output_padding or [0] * (x.ndim - 2))
    axes = zip(
        x.shape[2:], window.stride, window.span, window.before, window.after, extra, strict=True
    )
    space = [(n - 1) * s + span - before - after + e for n, s, span, before, after, e in axes]
    shape = (x.shape[0], w.shape[1] * group, *space)
    return shape, {"window": window, "groups": group, "extra": extra}


def pool(x: Value, *, count_include_pad: int = 0, **sliding: Any) -> Result:
    window = window_over(x, **sliding)
    settings = {"window": window, "count_padding": bool(count_include_pad)}
    return x.shape[:2] + window.output(x.shape[2:]), settings


def is_weighted(node: Node) -> bool:
    """Whether its kernel can be had with an output channel a row."""
    is_transposed = node.kind == "ConvTranspose" and node.settings["groups"] == 1
    return is_transposed or node.kind in ("Conv", "Gemm")


def rows_first(node: Node, kernel: Array) -> Array:
    """From ONNX's order to an output channel a row, or back."""
    return kernel.swapaxes(0, 1) if node.kind == "ConvTranspose" else kernel


def rows_shape(node: Node) -> Shape:
    first, second, *window = node.operands[1].shape
    return (second, first, *window) if node.kind == "ConvTranspose" else (first, second, *window)


def cells_averaged(node: Node) -> Array:
    """What an AveragePool divides each of its sums by. Ceil mode's overhang never counts."""
    window, space = node.settings["window"], node.operands[0].shape[2:]
    counted = window.pad(np.ones((1, 1, *space), np.int32))
    if node.settings["count_padding"]:
        counted[..., *map(slice, window.padded(space))] = 1
    return np.asarray(sum(counted[tap] for tap in window.taps(space)))


def transposed_sums(node: Node, x: Array, kernel: Array) -> Array:
    """A ConvTranspose without its bias: each input adds its kernel to the output, by strides."""
    window, groups = node.settings["window"], node.settings["groups"]
    count, (_, filters, *space) = len(x), node.output.shape
    sums = np.zeros((count, filters, *window.padded(space)), x.dtype)
    grouped = x.reshape(count, groups, x.shape[1] // groups, -1)
    for step in np.ndindex(window.size):
        stamps = kernel[..., *step].reshape(groups, -1, kernel.shape[1]).mT @ grouped
        axes = zip(step, window.dilation, window.stride, x.shape[2:], strict=True)
        places = (slice(k * d, k * d + (n - 1) * s + 1, s) for k, d, s, n in axes)
        sums[np.s_[:, :] + tuple(places)] += stamps.reshape(count, filters, *x.shape[2:])
    return np.asarray(sums[window.inside(space)])
