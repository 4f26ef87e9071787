"""Convolutions and pools."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cnnstudio import Array, Layer, Node, Shape, StudioError, Tensor, Window
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.onnx_import.arithmetic import product, scaled
from cnnstudio_layers.pooling import AveragePool, MaxPool
from cnnstudio_layers.resampling import ConvTranspose

_FULLY_CONNECTED = re.compile(r"(^|[_./])(fc|dense|fully)", re.IGNORECASE)


def collapsed(values: Sequence[Any]) -> Any:
    """One number where all axes agree."""
    return values[0] if len(set(values)) == 1 else tuple(values)


def margins(before: Sequence[int], after: Sequence[int]) -> Any:
    return collapsed(before) if before == after else tuple(zip(before, after, strict=True))


def _window(node: Node, x: Tensor, size: Shape) -> Window:
    a, rank = node.attributes, len(size)
    if rank != x.ndim - 2 or rank not in (1, 2):
        raise StudioError(f"It works in {x.ndim - 2}D, and blocks only in 1D and 2D.")
    if tuple(a.get("kernel_shape", size)) != size:
        raise StudioError("Its kernel, strides and padding do not fit together.")
    strides, dilations, pads = (a.get(name) for name in ("strides", "dilations", "pads"))
    return Window.from_onnx(x.sample[1:], size, strides, dilations, pads, a["auto_pad"])


def _spatial_axes(x: Tensor, window: Window, output: Sequence[int] = (1, 1)) -> list[int]:
    """Keras runs a 1D layer as a 2D one on a picture of one row. That row's axis is left out."""
    if x.ndim == 4 and len(x.block.shape) < 3:
        for axis in (0, 1):
            sizes = (x.sample[2 + axis], window.size[axis], output[axis])
            if max(sizes) == 1 and window.before[axis] == window.after[axis] == 0:
                return [1 - axis]
    return list(range(x.ndim - 2))


def _options(node: Node, window: Window, axes: list[int]) -> dict[str, Any]:
    def live(values: Shape) -> list[int]:
        return [values[axis] for axis in axes]

    padding = margins(live(window.before), live(window.after))
    if node.op != "ConvTranspose":
        padding = "same" if node.attributes["auto_pad"] == "SAME_UPPER" else padding or "valid"
    sliding = {"kernel": window.size, "stride": window.stride, "dilation": window.dilation}
    return {name: collapsed(live(each)) for name, each in sliding.items()} | {"padding": padding}


def _sliding_block(x: Tensor, axes: list[int], layer: Layer, **weights: Array) -> Tensor:
    block = x.as_block([x.sample[1], *(x.sample[2 + axis] for axis in axes)])
    if "kernel" in weights:
        kernel = weights["kernel"]
        weights["kernel"] = kernel.reshape(*kernel.shape[:2], *(kernel.shape[2 + a] for a in axes))
    block = block.then(layer, **weights)
    sizes = dict(zip(axes, block.shape[1:], strict=True))
    space = (sizes.get(axis, 1) for axis in range(x.ndim - 2))
    return x.from_block(block, (1, block.shape[0], *space))


def _conv(node: Node, x: Tensor, kernel: Array, bias: Array | None = None) -> Tensor:
    window, groups = _window(node, x, kernel.shape[2:]), node.attributes["group"]
    is_whole = x.sample == (1, *kernel.shape[1:]) and window.span == window.size and groups == 1
    is_dense = len(x.block.shape) == max(window.size) == 1 or _FULLY_CONNECTED.search(node.name)
    if is_whole and is_dense and not any(window.before + window.after):
        y = product(x.view(x.cells.reshape(1, -1)), kernel.reshape(len(kernel), -1))
        y = y if bias is None else scaled(y, shift=bias.reshape(len(kernel)))
        return y.from_block(y.block, (1, len(kernel), *[1] * len(window.size)))
    axes = _spatial_axes(x, window)
    options = _options(node, window, axes)
    layer = Conv(filters=len(kernel), groups=groups, bias=bias is not None, **options)
    return _sliding_block(x, axes, layer, kernel=kernel, **({} if bias is None else {"bias": bias}))


def _conv_transpose(node: Node, x: Tensor, kernel: Array, bias: Array | None = None) -> Tensor:
    a, window, space = node.attributes, _window(node, x, kernel.shape[2:]), np.array(x.sample[2:])
    stamped = (space - 1) * window.stride + window.span
    full = stamped + a.get("output_padding", 0)
    before, output = np.array(window.before), full - window.before - window.after
    if "output_shape" in a or a["auto_pad"].startswith("SAME"):
        output = np.array(a.get("output_shape", space * window.stride)[-len(space) :])
        if "output_shape" not in a and (output > full).any():
            raise StudioError("Runtimes disagree on its output's size. Give it explicit pads.")
        cut = np.maximum(full - output, 0)
        before = cut // 2 if a["auto_pad"] == "SAME_UPPER" else cut - cut // 2
    after = stamped - before - output
    window = replace(window, before=tuple(before.tolist()), after=tuple(after.clip(0).tolist()))
    axes = _spatial_axes(x, window, output.tolist())
    layer = ConvTranspose(
        filters=kernel.shape[1] * a["group"],
        extra=collapsed((-after).clip(0)[axes].tolist()),
        groups=a["group"],
        bias=bias is not None,
        **_options(node, window, axes),
    )
    return _sliding_block(x, axes, layer, kernel=kernel, **({} if bias is None else {"bias": bias}))


def _pool(node: Node, x: Tensor) -> Tensor:
    window = _window(node, x, tuple(node.attributes["kernel_shape"]))
    if window.span != window.size:
        raise StudioError("Pooling blocks have no dilation.")
    if window == Window.over(x.sample[1:]):  # adaptive pooling to the size that it has
        return x
    axes = _spatial_axes(x, window)
    given = _options(node, window, axes)
    options = {
        "size": given["kernel"],
        "stride": None if given["stride"] == given["kernel"] else given["stride"],
        "padding": given["padding"],
        "ceil_mode": bool(node.attributes.get("ceil_mode")),
    }
    if node.op == "MaxPool":
        return _sliding_block(x, axes, MaxPool(**options))
    counted = bool(node.attributes["count_include_pad"])
    return _sliding_block(x, axes, AveragePool(count_padding=counted, **options))


CONVERTERS: dict[str, Callable[..., Tensor]] = {
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "MaxPool": _pool,
    "AveragePool": _pool,
}
