"""Layers that work across space: convolutions, pools, padding, cropping and resizing."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cnnstudio import Array, StudioError
from cnnstudio_keras.activations import activated
from cnnstudio_keras.graph import Call, Value, integers

_END = 2**62


def channels_first(call: Call, x: Value) -> Value:
    """The importer follows these Transposes without making blocks of them."""
    order = [0, x.ndim - 1, *range(1, x.ndim - 1)]
    return x if call.is_channels_first else call("Transpose", x, perm=order)


def moved_last(call: Call, x: Value) -> Value:
    return call("Transpose", x, perm=[0, *range(2, x.ndim), 1])


def _as_it_came(call: Call, y: Value) -> Value:
    return y if call.is_channels_first else moved_last(call, y)


def _each(call: Call, x: Value, *names: str) -> list[int]:
    sizes = np.broadcast_to(call.option(*names, default=1), x.ndim - 2)
    if sizes.min() < 1:
        raise StudioError(f"Its {names[0]} must be at least 1.")
    return [int(n) for n in sizes]


def _kernel(call: Call, role: str, kernel: Array) -> Value | None:
    """Keras has space first, and then the two channel axes the other way round."""
    space = tuple(range(kernel.ndim - 2))
    if call.graph.saved.backend == "theano":  # it convolved, where the others correlate
        kernel = np.flip(kernel, space)
    return call.weight(role, kernel.transpose(-1, -2, *space))


def _window(call: Call, x: Value, size: Any) -> dict[str, Any]:
    dilations, padding = _each(call, x, "dilation_rate"), call.options["padding"].lower()
    window = {"strides": _each(call, x, "strides"), "dilations": dilations}
    if padding == "causal":
        return window | {"pads": [dilations[0] * (size[0] - 1), 0]}
    return window | {"auto_pad": {"same": "SAME_UPPER", "valid": "VALID"}[padding]}


def _conv(call: Call, x: Value) -> Value:
    kernel, bias = call.arrays(True, call.option("use_bias", default=True))
    weights = _kernel(call, "kernel", kernel), call.weight("bias", bias)
    window = _window(call, x, kernel.shape) | {"group": call.option("groups", default=1)}
    return activated(
        call, _as_it_came(call, call("Conv", channels_first(call, x), *weights, **window))
    )


def _by_channel(call: Call, x: Value, kernel: Array, bias: Array | None) -> Value:
    *size, channels, _ = kernel.shape
    weights = _kernel(call, "depthwise", kernel.reshape(*size, 1, -1)), call.weight("bias", bias)
    return call("Conv", channels_first(call, x), *weights, group=channels, **_window(call, x, size))


def _depthwise(call: Call, x: Value) -> Value:
    y = _by_channel(call, x, *call.arrays(True, call.option("use_bias", default=True)))
    return activated(call, _as_it_came(call, y))


def _separable(call: Call, x: Value) -> Value:
    depthwise, pointwise, bias = call.arrays(True, True, call.option("use_bias", default=True))
    y = _by_channel(replace(call, label=f"{call.label}_depthwise"), x, depthwise, None)
    y = call("Conv", y, _kernel(call, "kernel", pointwise), call.weight("bias", bias))
    return activated(call, _as_it_came(call, y))


def _conv_transpose(call: Call, x: Value) -> Value:
    kernel, bias = call.arrays(True, call.option("use_bias", default=True))
    strides, dilations = _each(call, x, "strides"), _each(call, x, "dilation_rate")
    span, is_same = (
        (np.array(kernel.shape[:-2]) - 1) * dilations + 1,
        call.option("padding") == "same",
    )
    # How much longer the output is than all that the kernel stamps.
    if (given := call.option("output_padding")) is not None:
        extra = np.array(given) - 2 * (span // 2) * is_same
    else:
        extra = strides - span if is_same else np.maximum(strides - span, 0)
    cut = np.maximum(-extra, 0)
    y = call(
        "ConvTranspose",
        channels_first(call, x),
        _kernel(call, "kernel", kernel),
        call.weight("bias", bias),
        strides=strides,
        dilations=dilations,
        pads=[*(cut // 2).tolist(), *(cut - cut // 2).tolist()],
        output_padding=np.maximum(extra, 0).tolist(),
    )
    return activated(call, _as_it_came(call, y))


def _pool(call: Call, x: Value) -> Value:
    size = _each(call, x, "pool_size")
    window = _window(call, x, size) | {"strides": _each(call, x, "strides", "pool_size")}
    op = "MaxPool" if "Max" in call.layer.kind else "AveragePool"
    return _as_it_came(call, call(op, channels_first(call, x), kernel_shape=size, **window))


def _global_pool(call: Call, x: Value) -> Value:
    op = "GlobalMaxPool" if "Max" in call.layer.kind else "GlobalAveragePool"
    y = call(op, channels_first(call, x))
    return _as_it_came(call, y) if call.option("keepdims") else call("Flatten", y)


def _margins(call: Call, x: Value, name: str) -> Array:
    """A row of the starts and a row of the ends."""
    given = np.array(call.options[name], np.int64)
    pairs = given[:, None] if given.ndim == 1 and x.ndim > 3 else given
    return np.broadcast_to(pairs, (x.ndim - 2, 2)).T


def _zero_padding(call: Call, x: Value) -> Value:
    return call("Pad", x, integers(_margins(call, x, "padding")), None, integers(call.space(x)))


def _cropping(call: Call, x: Value) -> Value:
    starts, ends = _margins(call, x, "cropping")
    return call("Slice", x, starts, np.where(ends, -ends, _END), integers(call.space(x)))


def _target(call: Call) -> Array:
    return integers([call.options["height"], call.options["width"]])


def _has_size(call: Call, x: Value) -> bool:
    return [x.shape[axis] for axis in call.space(x)] == list(_target(call))


def _centre_crop(call: Call, x: Value) -> Value:
    if _has_size(call, x):
        return x
    spare = integers([x.shape[axis] or 0 for axis in call.space(x)]) - _target(call)
    # Outside training, Keras 3's RandomCrop takes the centre, and Keras 2's resizes.
    if spare.min() < 0 or (call.layer.kind == "RandomCrop" and call.graph.saved.is_keras_2):
        raise StudioError("Blocks crop only a larger input of a fixed size, without resizing it.")
    return call("Slice", x, spare // 2, spare // 2 + _target(call), integers(call.space(x)))


def resized(call: Call, x: Value, method: str, scales: Any = None, sizes: Any = None) -> Value:
    if method not in ("nearest", "bilinear"):
        raise StudioError(f"Blocks resize as nearest or bilinear, and not as {method}.")
    # Keras on TensorFlow 1 lined up the first cells, where later versions line up the edges.
    is_old = method == "bilinear" and re.fullmatch(r"2\.[0-3]\.\d+", call.graph.saved.version)
    return call(
        "Resize",
        *(x, None, scales, sizes),
        axes=call.space(x),
        mode="linear" if method == "bilinear" else method,
        coordinate_transformation_mode="asymmetric" if is_old else "half_pixel",
        nearest_mode="round_prefer_ceil",
        antialias=int(bool(call.option("antialias")) and method == "bilinear"),
    )


def _upsampling(call: Call, x: Value) -> Value:
    return resized(call, x, call.option("interpolation", default="nearest"), _each(call, x, "size"))


def _resizing(call: Call, x: Value) -> Value:
    if _has_size(call, x):
        return x
    if call.option("crop_to_aspect_ratio") or call.option("pad_to_aspect_ratio"):
        raise StudioError("Blocks do not keep the aspect ratio as they resize.")
    return resized(call, x, call.option("interpolation", default="bilinear"), None, _target(call))


_BY_RANK = {
    "Conv{}D": _conv,
    "Convolution{}D": _conv,
    "DepthwiseConv{}D": _depthwise,
    "SeparableConv{}D": _separable,
    "Conv{}DTranspose": _conv_transpose,
    "MaxPooling{}D": _pool,
    "AveragePooling{}D": _pool,
    "GlobalMaxPooling{}D": _global_pool,
    "GlobalAveragePooling{}D": _global_pool,
    "ZeroPadding{}D": _zero_padding,
    "Cropping{}D": _cropping,
    "UpSampling{}D": _upsampling,
}

LAYERS: dict[str, Callable[[Call, Value], Value]] = {
    **{name.format(rank): convert for name, convert in _BY_RANK.items() for rank in (1, 2)},
    "CenterCrop": _centre_crop,
    "RandomCrop": _centre_crop,
    "Resizing": _resizing,
}
