"""Each TFLite operator as ONNX nodes. Maps stay channels last: the importer undoes Transposes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import helper

from cnnstudio import Array
from cnnstudio_tflite.builder import Builder
from cnnstudio_tflite.flatbuffer import Operator, Tensor

Translator = Callable[..., str | list[str]]  # of the builder, the operator and its inputs

_FAR = 2**62  # past the end of any axis
_AUTO_PAD = {0: "SAME_UPPER", 1: "VALID"}
FUSED = {1: "RELU", 2: "RELU_N1_TO_1", 3: "RELU6", 4: "TANH"}


class Untranslatable(Exception):
    """The operator has a form that ONNX cannot state."""


def _ints(values: Any) -> Array:
    return np.array(values, np.int64)


def _float(value: float) -> Array:
    return np.array(value, np.float32)


def _known(x: Tensor) -> Array:
    if x.values is None or x.values.size > 64:
        raise Untranslatable
    return x.values


def _on_maps(b: Builder, op: str, x: Tensor, *others: Any, **attributes: Any) -> str:
    y = b.node(op, b.node("Transpose", x, perm=(0, 3, 1, 2)), *others, **attributes)
    return b.node("Transpose", y, perm=(0, 2, 3, 1))


def _window(o: Operator) -> dict[str, Any]:
    strides = o.options["StrideH"], o.options["StrideW"]
    if "Pads" in o.options:
        return {"strides": strides, "pads": o.options["Pads"].T.ravel().tolist()}
    return {"strides": strides, "auto_pad": _AUTO_PAD[o.options["Padding"]]}


def _conv(b: Builder, o: Operator, x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> str:
    is_depthwise = o.op == "DEPTHWISE_CONV_2D"
    weights = b.weight(kernel, *((3, 0, 1, 2) if is_depthwise else (0, 3, 1, 2)))
    if x.signature[3:] > (0,):
        group = x.shape[3] if is_depthwise else x.shape[3] // kernel.shape[3]
    else:  # behind a reshape to a computed shape
        group = kernel.shape[3] // (o.options["DepthMultiplier"] or 1) if is_depthwise else 1
    dilations = o.options["DilationHFactor"], o.options["DilationWFactor"]
    return _on_maps(b, "Conv", x, weights, bias, group=group, dilations=dilations, **_window(o))


def _transpose_conv(
    b: Builder, o: Operator, shape: Tensor, kernel: Tensor, x: Tensor, bias: Tensor | None = None
) -> str:
    window = _window(o)
    sizes = (o.outputs[0].signature if shape.values is None else _known(shape).tolist())[1:3]
    if min(sizes, default=0) > 0:
        window["output_shape"] = sizes
    else:  # the size that Keras gives it
        overlap = np.subtract(kernel.shape[1:3], window["strides"])
        cut = overlap.clip(0) * (window.pop("auto_pad") != "VALID")
        window["pads"] = np.concatenate([cut // 2, cut - cut // 2]).tolist()
        window["output_padding"] = (-overlap).clip(0).tolist()
    return _on_maps(b, "ConvTranspose", x, b.weight(kernel, 3, 0, 1, 2), bias, **window)


def _mediapipe_transpose_conv(
    b: Builder, o: Operator, x: Tensor, kernel: Tensor, bias: Tensor
) -> str:
    """Its options are a C struct, in which the kinds of padding are counted from 1."""
    padding, across, down = o.options["Custom"][:12].view("<i4").tolist()
    options = {"Padding": padding - 1, "StrideW": across, "StrideH": down}
    return _transpose_conv(b, replace(o, options=options), o.outputs[0], kernel, x, bias)


def _pool(b: Builder, o: Operator, x: Tensor) -> str:
    size, window = (o.options["FilterHeight"], o.options["FilterWidth"]), _window(o)
    op = "MaxPool" if o.op == "MAX_POOL_2D" else "AveragePool"
    return _on_maps(b, op, x, kernel_shape=size, **window)


def _fully_connected(
    b: Builder, o: Operator, x: Tensor, matrix: Tensor, bias: Tensor | None = None
) -> str:
    if o.options.get("WeightsFormat"):
        raise Untranslatable
    flat = _ints([-1, matrix.shape[1]])
    rows = x if o.options.get("KeepNumDims") else b.node("Reshape", x, flat)
    y = b.node("MatMul", rows, b.weight(matrix, 1, 0))
    return b.node("Add", y, bias) if bias else y


def _batch_matmul(b: Builder, o: Operator, *inputs: Tensor) -> str:
    def turned(x: Tensor) -> str:
        *stack, rows, columns = range(len(x.shape))
        return b.weight(x, *stack, columns, rows)

    pairs = zip(inputs, ("AdjX", "AdjY"), strict=True)
    return b.node("MatMul", *(turned(x) if o.options.get(flag) else x for x, flag in pairs))


def _softmax(b: Builder, o: Operator, x: Tensor) -> str:
    beta = o.options["Beta"]
    return b.node("Softmax", x if beta == 1 else b.node("Mul", x, _float(beta)))


def _reshape(b: Builder, o: Operator, x: Tensor, shape: Tensor | None = None) -> str:
    is_given = shape is not None and len(shape.shape) == 1
    return b.node("Reshape", x, shape if is_given else _ints(o.options["NewShape"]))


def _squeeze(b: Builder, o: Operator, x: Tensor) -> str:
    axes = o.options.get("SqueezeDims")
    return b.node(o.op.capitalize(), x, _ints(axes) if axes else None)


def _pad(b: Builder, o: Operator, x: Tensor, pads: Tensor, value: Tensor | None = None) -> str:
    sides = _ints(_known(pads).T.ravel())
    if o.op != "MIRROR_PAD":
        return b.node("Pad", x, sides, value)
    if o.options.get("Mode") and sides.max() > 1:  # symmetric, which by one cell repeats the edge
        raise Untranslatable
    return b.node("Pad", x, sides, mode="edge" if o.options.get("Mode") else "reflect")


def _resize(b: Builder, o: Operator, x: Tensor, size: Tensor) -> str:
    is_linear, corners = o.op == "RESIZE_BILINEAR", o.options.get("AlignCorners")
    places, rounding = (
        ("align_corners", "round_prefer_ceil") if corners else ("asymmetric", "floor")
    )
    if o.options.get("HalfPixelCenters"):
        places, rounding = "half_pixel", "round_prefer_ceil"
    attributes = {"coordinate_transformation_mode": places, "nearest_mode": rounding}
    mode = "linear" if is_linear else "nearest"
    return _on_maps(b, "Resize", x, None, None, size, axes=(2, 3), mode=mode, **attributes)


def _strided_slice(b: Builder, o: Operator, x: Tensor, *limits: Tensor) -> str:
    begin, end, strides = limits
    steps = _ints(_known(strides))

    def mask(name: str) -> Array:
        return np.asarray(o.options.get(f"{name}Mask", 0) >> np.arange(len(steps)) & 1, bool)

    if o.options.get("Offset"):
        raise Untranslatable
    rest, new, shrunk = mask("Ellipsis"), mask("NewAxis"), mask("ShrinkAxis")
    # Axes behind an ellipsis are counted from the end.
    axes = np.arange(len(steps)) - len(steps) * (rest.cumsum() > 0)
    y = b.node("Unsqueeze", x, axes[new]) if new.any() else b.value(x)
    steps[shrunk | new] = 1
    far = np.sign(steps) * _FAR
    starts = b.node("Where", mask("Begin") | new, -far, begin)
    ends = b.node("Where", mask("End") | new, far, end)
    if shrunk.any():
        at = _ints(_known(begin)) * ~mask("Begin")
        ends = b.node("Where", shrunk, np.where(at == -1, _FAR, at + 1), ends)
    sliced = (b.node("Gather", v, np.flatnonzero(~rest)) for v in (starts, ends, axes, steps))
    y = b.node("Slice", y, *sliced)
    return b.node("Squeeze", y, axes[shrunk]) if shrunk.any() else y


def _slice(b: Builder, o: Operator, x: Tensor, begin: Tensor, size: Tensor) -> str:
    ends = b.node("Where", b.node("Less", size, _ints(0)), _ints(_FAR), b.node("Add", begin, size))
    return b.node("Slice", x, begin, ends)


def _pack(b: Builder, o: Operator, *inputs: Tensor) -> str:
    axis = o.options.get("Axis", 0)
    return b.node("Concat", *(b.node("Unsqueeze", x, _ints([axis])) for x in inputs), axis=axis)


def _unpack(b: Builder, o: Operator, x: Tensor) -> list[str]:
    axis = o.options.get("Axis", 0)
    return [b.node("Gather", x, _ints(index), axis=axis) for index in range(len(o.outputs))]


def _split(b: Builder, o: Operator, axis: Tensor, x: Tensor) -> list[str]:
    count = len(o.outputs)
    return b.nodes("Split", [x], count, axis=_known(axis).item(), num_outputs=count)


def _split_by_sizes(b: Builder, o: Operator, x: Tensor, sizes: Tensor, axis: Tensor) -> list[str]:
    parts, along = _ints(_known(sizes)), _known(axis).item()
    parts[parts == -1] = x.shape[along] - parts.sum() - 1
    return b.nodes("Split", [x, parts], len(o.outputs), axis=along)


def _gather(b: Builder, o: Operator, x: Tensor, indices: Tensor) -> str:
    if o.options.get("BatchDims"):
        raise Untranslatable
    return b.node("Gather", x, indices, axis=o.options.get("Axis", 0))


def _cast(b: Builder, o: Operator, x: Tensor) -> str:
    if (dtype := o.outputs[0].dtype) is None:
        raise Untranslatable
    return b.node("Cast", x, to=helper.np_dtype_to_tensor_dtype(dtype))


def _l2_normalisation(b: Builder, o: Operator, x: Tensor) -> str:
    return b.node("Div", x, b.node("Max", b.node("ReduceL2", x, _ints([-1])), _float(1e-6)))


def _response_norm(b: Builder, o: Operator, x: Tensor) -> str:
    a, size = o.options, 2 * o.options["Radius"] + 1
    return _on_maps(b, "LRN", x, size=size, alpha=a["Alpha"] * size, beta=a["Beta"], bias=a["Bias"])


def _same(op: str, *constants: float) -> Translator:
    return lambda b, o, *inputs: b.node(op, *inputs, *map(_float, constants))


def _reduction(op: str) -> Translator:
    return lambda b, o, x, axes: b.node(
        op,
        x,
        b.node("Reshape", axes, _ints([-1])),
        keepdims=int(o.options.get("KeepDims", 0)),
        noop_with_empty_axes=1,
    )


_ALIKE = "ABS ADD DIV ELU EXP LOG MUL NEG POW RELU SHAPE SQRT SUB TANH TILE RANGE IDENTITY"

TRANSLATORS: dict[str, Translator] = {
    **{op: _same(op.capitalize()) for op in _ALIKE.split()},
    # The builder gives each quantised tensor its scale, and sparse ones are dense by now.
    **dict.fromkeys(("QUANTIZE", "DEQUANTIZE", "DENSIFY"), _same("Identity")),
    **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D"), _conv),
    **dict.fromkeys(("MAX_POOL_2D", "AVERAGE_POOL_2D"), _pool),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), _pad),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), _resize),
    **dict.fromkeys(("SQUEEZE", "UNSQUEEZE"), _squeeze),
    "TRANSPOSE_CONV": _transpose_conv,
    "custom.Convolution2DTransposeBias": _mediapipe_transpose_conv,
    "FULLY_CONNECTED": _fully_connected,
    "BATCH_MATMUL": _batch_matmul,
    "RELU6": _same("Clip", 0, 6),
    "RELU_N1_TO_1": _same("Clip", -1, 1),
    "RELU_0_TO_1": _same("Clip", 0, 1),
    "LEAKY_RELU": lambda b, o, x: b.node("LeakyRelu", x, alpha=o.options["Alpha"]),
    "PRELU": _same("PRelu"),
    "LOGISTIC": _same("Sigmoid"),
    "HARD_SWISH": _same("HardSwish"),
    "GELU": lambda b, o, x: b.node(
        "Gelu", x, approximate="tanh" if o.options.get("Approximate") else "none"
    ),
    "SOFTMAX": _softmax,
    "LOG_SOFTMAX": _same("LogSoftmax"),
    "ADD_N": _same("Sum"),
    "MAXIMUM": _same("Max"),
    "MINIMUM": _same("Min"),
    "GREATER": _same("Greater"),
    "LESS": _same("Less"),
    "SELECT": _same("Where"),
    "SELECT_V2": _same("Where"),
    "SQUARE": _same("Pow", 2),
    "RSQRT": _same("Pow", -0.5),
    "SQUARED_DIFFERENCE": lambda b, o, x, y: b.node("Pow", b.node("Sub", x, y), _float(2)),
    "MEAN": _reduction("ReduceMean"),
    "SUM": _reduction("ReduceSum"),
    "REDUCE_MAX": _reduction("ReduceMax"),
    "REDUCE_MIN": _reduction("ReduceMin"),
    "REDUCE_PROD": _reduction("ReduceProd"),
    "L2_NORMALIZATION": _l2_normalisation,
    "LOCAL_RESPONSE_NORMALIZATION": _response_norm,
    "RESHAPE": _reshape,
    "EXPAND_DIMS": lambda b, o, x, axis: b.node("Unsqueeze", x, _ints(_known(axis).ravel())),
    "TRANSPOSE": lambda b, o, x, order: b.node(
        "Transpose", x, perm=(_known(order) % len(_known(order))).tolist()
    ),
    "CONCATENATION": lambda b, o, *xs: b.node("Concat", *xs, axis=o.options.get("Axis", 0)),
    "STRIDED_SLICE": _strided_slice,
    "SLICE": _slice,
    "PACK": _pack,
    "UNPACK": _unpack,
    "SPLIT": _split,
    "SPLIT_V": _split_by_sizes,
    "GATHER": _gather,
    "BROADCAST_TO": _same("Expand"),
    "FILL": lambda b, o, shape, value: b.node("Expand", value, shape),
    "CAST": _cast,
    "DEPTH_TO_SPACE": lambda b, o, x: _on_maps(
        b, "DepthToSpace", x, blocksize=o.options["BlockSize"]
    ),
    "SPACE_TO_DEPTH": lambda b, o, x: _on_maps(
        b, "SpaceToDepth", x, blocksize=o.options["BlockSize"]
    ),
}
