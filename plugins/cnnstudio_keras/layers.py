"""Dense, normalising, reshaping, merging and augmenting layers, as they work outside training."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from cnnstudio import StudioError
from cnnstudio_keras import sliding
from cnnstudio_keras.activations import activated
from cnnstudio_keras.graph import Call, Value, integers

_KERAS_EPSILON = 1e-7
_MOST_GROUPS = 1_000_000
_RANDOM = (
    *("Flip", "Rotation", "Zoom", "Translation", "Contrast", "Brightness", "Height", "Width"),
    *("Hue", "Saturation", "Sharpness", "Shear", "Grayscale", "ColorJitter", "ColorDegeneration"),
    *("Posterization", "Erasing", "GaussianBlur", "Invert", "Perspective", "ElasticTransform"),
)
_ONLY_IN_TRAINING = (
    *(f"Random{kind}" for kind in _RANDOM),
    *("RandAugment", "AugMix", "MixUp", "CutMix", "GaussianNoise", "GaussianDropout"),
    *("AlphaDropout", "ActivityRegularization", "StochasticDepth", "Identity"),
)
_MERGES = {"Add": "Add", "Subtract": "Sub", "Multiply": "Mul", "Maximum": "Max", "Minimum": "Min"}


def _affine(call: Call, x: Value, scale: Any, shift: Any) -> Value:
    x = x if scale is None else call("Mul", x, call.weight("scale", scale))
    return x if shift is None else call("Add", x, call.weight("shift", shift))


def _dense(call: Call, x: Value) -> Value:
    kernel, bias = call.arrays(True, call.option("use_bias", default=True))
    y = call("MatMul", x, call.weight("kernel", kernel))
    return activated(call, _affine(call, y, None, bias))


def _axes(call: Call, x: Value) -> list[int]:
    given = call.options.get("axis", -1)
    return sorted(range(x.ndim)[axis] for axis in integers([] if given is None else given))


def _along(x: Value, axes: list[int], values: Any) -> Any:
    """Values for those axes, in a shape that broadcasts to x."""
    if values is None or np.size(values) == 1:
        return None if values is None else np.asarray(values, np.float32).reshape(())
    array = np.asarray(values, np.float32)
    sizes = dict(zip(axes, array.shape if array.ndim == len(axes) else [-1], strict=True))
    return array.reshape([sizes.get(axis, 1) for axis in range(axes[0], x.ndim)])


def _swapped(call: Call, x: Value, axis: int, back: bool = False) -> Value:
    """With that axis where ONNX wants the channels."""
    order = [0, axis, *(each for each in range(1, x.ndim) if each != axis)]
    return call("Transpose", x, perm=np.argsort(order).tolist() if back else order)


def _scale_and_shift(call: Call) -> tuple[bool, bool]:
    return call.option("scale", default=True), call.option("center", default=True)


def _batch_norm(call: Call, x: Value) -> Value:
    axis, *others = _axes(call, x)
    if others or call.option("training") is True:
        raise StudioError("Blocks normalise along one axis, by the statistics that were saved.")
    scale, shift, mean, variance = call.arrays(*_scale_and_shift(call), True, True)
    arrays = {
        "scale": np.ones_like(mean) if scale is None else scale,
        "shift": np.zeros_like(mean) if shift is None else shift,
        "mean": mean,
        "variance": variance,
    }
    y = call(
        "BatchNormalization",
        _swapped(call, x, axis),
        *(call.weight(role, values) for role, values in arrays.items()),
        epsilon=float(call.option("epsilon", default=1e-3)),
        momentum=float(call.option("momentum", default=0.99)),
    )
    return _swapped(call, y, axis, back=True)


def _layer_norm(call: Call, x: Value) -> Value:
    if call.option("rms_scaling"):
        raise StudioError("No block computes its rms_scaling.")
    axes, (scale, shift) = _axes(call, x), call.arrays(*_scale_and_shift(call))
    order = [*(axis for axis in range(x.ndim) if axis not in axes), *axes]
    y = call("Transpose", x, perm=order)
    y = call("LayerNormalization", y, [1], axis=-len(axes), epsilon=float(call.options["epsilon"]))
    y = call("Transpose", y, perm=np.argsort(order).tolist())
    return _affine(call, y, _along(x, axes, scale), _along(x, axes, shift))


def _group_norm(call: Call, x: Value) -> Value:
    [axis], (scale, shift) = _axes(call, x), call.arrays(*_scale_and_shift(call))
    count, groups = x.shape[axis] or 0, call.options["groups"]
    groups = count if groups == -1 else groups
    if not 0 < groups <= min(count, _MOST_GROUPS):
        raise StudioError("Its groups do not fit the channels.")
    channels = _swapped(call, x, axis)
    y = call("Reshape", channels, integers([0, groups, -1]))
    plain = np.ones(groups, np.float32), np.zeros(groups, np.float32)
    y = call("InstanceNormalization", y, *plain, epsilon=float(call.options["epsilon"]))
    y = _swapped(call, call("Reshape", y, call("Shape", channels)), axis, back=True)
    return _affine(call, y, _along(x, [axis], scale), _along(x, [axis], shift))


def _normalization(call: Call, x: Value) -> Value:
    given = [call.option("mean"), call.option("variance")]
    if given[0] is None:
        given = call.arrays(True, True, True)[:2]
    mean, variance = (_along(x, _axes(call, x), values) for values in given)
    deviation = np.asarray(np.maximum(np.sqrt(variance), _KERAS_EPSILON))
    if call.option("invert"):
        return call("Add", call("Mul", x, deviation), mean)
    return call("Div", call("Sub", x, mean), deviation)


def _rescaling(call: Call, x: Value) -> Value:
    y, offset = call("Mul", x, call.options["scale"]), call.option("offset", default=0)
    return call("Add", y, offset) if np.any(offset) else y


def unit_length(call: Call, x: Value) -> Value:
    squares = call("ReduceSumSquare", x, integers(call.option("axis", default=-1)))
    return call("Div", x, call("Sqrt", call("Max", squares, 1e-12)))


def _flatten(call: Call, x: Value) -> Value:
    return call("Flatten", sliding.moved_last(call, x) if call.is_channels_first else x)


def _dropout(call: Call, x: Value) -> Value:
    return call("Dropout", x, call.option("rate", default=0))


def merged(call: Call, xs: list[Value]) -> Value:
    rank = max(x.ndim for x in xs)
    # Keras lines up the batches, where ONNX would line up the last axes alone.
    xs = [
        call("Unsqueeze", x, integers(range(1, 1 + rank - x.ndim))) if x.ndim < rank else x
        for x in xs
    ]
    if call.layer.kind == "Average":
        return call("Mean", *xs)
    if call.layer.kind == "Add" and len(xs) > 2:
        return call("Sum", *xs)
    return reduce(lambda a, b: call(_MERGES[call.layer.kind], a, b), xs)


def _scaled_residual(call: Call, xs: list[Value]) -> Value:
    return call("Add", xs[0], call("Mul", xs[1], call.options["scale"]))


MERGING: dict[str, Callable[[Call, list[Value]], Value]] = {
    **dict.fromkeys((*_MERGES, "Average"), merged),
    "Concatenate": lambda call, xs: call("Concat", *xs, axis=call.option("axis", default=-1)),
    "CustomScaleLayer": _scaled_residual,  # of keras.applications' InceptionResNetV2
}

LAYERS: dict[str, Callable[[Call, Value], Value]] = {
    **sliding.LAYERS,
    **dict.fromkeys(_ONLY_IN_TRAINING, lambda call, x: x),
    **dict.fromkeys(("Dropout", "FixedDropout", "SpatialDropout1D", "SpatialDropout2D"), _dropout),
    **dict.fromkeys(
        ("BatchNormalization", "BatchNormalizationV1", "SyncBatchNormalization"), _batch_norm
    ),
    "Dense": _dense,
    "Activation": lambda call, x: activated(call, x, is_whole_layer=True),
    "PReLU": lambda call, x: call("PRelu", x, call.weight("slope", *call.arrays(True))),
    "LayerNormalization": _layer_norm,
    "GroupNormalization": _group_norm,
    "InstanceNormalization": _group_norm,  # of TensorFlow Addons
    "UnitNormalization": unit_length,
    "Normalization": _normalization,
    "Rescaling": _rescaling,
    "LayerScale": lambda call, x: _affine(call, x, call.arrays(True)[0], None),  # of ConvNeXt
    "Flatten": _flatten,
    "Permute": lambda call, x: call("Transpose", x, perm=[0, *call.options["dims"]]),
}
