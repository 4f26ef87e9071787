"""The shape rules of operators that slide a window."""

from typing import Any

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
