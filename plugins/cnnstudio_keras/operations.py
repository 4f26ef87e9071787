"""Arithmetic between layers: keras.ops in Keras 3, and TensorFlow's functions in Keras 2."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cnnstudio import StudioError
from cnnstudio_keras.activations import ACTIVATIONS, key_of
from cnnstudio_keras.graph import Call, Value, integers
from cnnstudio_keras.layers import unit_length
from cnnstudio_keras.sliding import resized

_END = 2**62
_BINARY = {
    **dict.fromkeys(("add", "addv2"), "Add"),
    **dict.fromkeys(("subtract", "sub"), "Sub"),
    **dict.fromkeys(("multiply", "mul"), "Mul"),
    **dict.fromkeys(("divide", "truediv", "truedivide", "realdiv"), "Div"),
    **dict.fromkeys(("pow", "power"), "Pow"),
    **{"maximum": "Max", "minimum": "Min", "matmul": "MatMul"},
}
_REDUCTIONS = {"mean": "Mean", "sum": "Sum", "max": "Max", "amax": "Max", "min": "Min"}


def operation(call: Call) -> Value | list[Value]:
    name = call.layer.kind
    if name in ("TFOpLambda", "SlicingOpLambda"):
        name = call.options["function"]
    elif name == "TensorFlowOpLayer":
        name, call = call.options["node_def"]["op"], _with_constants(call)
    key = key_of(name).removeprefix("reduce")
    if call.layer.weights or key not in _OPERATIONS:
        raise StudioError(f"No block computes {name}.")
    first = _argument(call, 0, "x", "x1", "inputs", "input", "tensor", "values")
    return _OPERATIONS[key](call, key, first)


def _with_constants(call: Call) -> Call:
    """TensorFlow 2.0 to 2.3 keep the constant arguments apart, by their positions."""
    [given] = call.arguments
    arguments = list(given) if isinstance(given, list) else [given]
    for place, value in sorted(
        (int(k), v) for k, v in call.option("constants", default={}).items()
    ):
        arguments.insert(place, value)
    if call.options["node_def"]["op"] == "ConcatV2":
        arguments = [arguments[:-1], arguments[-1]]
    attributes = call.options["node_def"].get("attr", {})
    options = {
        "keepdims": attributes.get("keep_dims", {}).get("b"),
        "alpha": attributes.get("alpha", {}).get("f"),
        "axis": attributes.get("squeeze_dims", {}).get("list", {}).get("i"),
    }
    return replace(call, arguments=arguments, options=options)


def _argument(call: Call, place: int, *names: str, default: Any = None) -> Any:
    given = call.arguments[place:]
    return given[0] if given else call.option(*names, default=default)


def _binary(call: Call, key: str, x: Any) -> Value:
    if call.option("transpose_a") or call.option("transpose_b"):
        raise StudioError("It transposes as it multiplies.")
    return call(_BINARY[key], x, _argument(call, 1, "y", "x2", "b"))


def _reduce(call: Call, key: str, x: Value) -> Value:
    axes = integers(_argument(call, 1, "axis", default=range(x.ndim)))
    return call(f"Reduce{_REDUCTIONS[key]}", x, axes, keepdims=int(bool(call.option("keepdims"))))


def _reshape(call: Call, key: str, x: Value) -> Value:
    if "target_shape" in call.options:  # the layer, which leaves the batch out
        return call("Reshape", x, integers([0, *call.options["target_shape"]]))
    sizes = _argument(call, 1, "newshape", "shape")
    if not isinstance(sizes, list) or not all(isinstance(n, int) for n in sizes):
        raise StudioError("Its shape is computed as it runs.")
    return call("Reshape", x, integers(sizes))


def _squeeze(call: Call, key: str, x: Value) -> Value:
    ones = [axis for axis, n in enumerate(x.shape) if n == 1]
    return call("Squeeze", x, integers(_argument(call, 1, "axis", default=ones)))


def _transpose(call: Call, key: str, x: Value) -> Value:
    order = _argument(call, 1, "axes", "perm", default=range(x.ndim)[::-1])
    return call("Transpose", x, perm=[range(x.ndim)[axis] for axis in order])


def _pad(call: Call, key: str, x: Value) -> Value:
    pairs = integers(_argument(call, 1, "pad_width", "paddings")).reshape(-1, 2)
    mode = call.option("mode", default="constant").lower()
    if mode not in ("constant", "reflect") or len(pairs) != x.ndim:
        raise StudioError("Blocks pad each axis with a number or a reflection.")
    value = _argument(call, 2, "constant_values", default=0)
    return call("Pad", x, integers(pairs.T), value, mode=mode)


def _index(call: Call, key: str, x: Value) -> Value:
    given = _argument(call, 1, "key", "slice_spec")
    parts = list(given) if isinstance(given, list) else [given]
    if ... in parts:
        at, used = parts.index(...), sum(part is not None for part in parts) - 1
        parts[at : at + 1] = [slice(None)] * (x.ndim - used)
    axis = 0
    for part in parts:
        if isinstance(part, dict):
            part = slice(part["start"], part["stop"], part["step"])
        if part is None:
            x = call("Unsqueeze", x, integers(axis))
        elif isinstance(part, int):
            x, axis = call("Gather", x, integers(part).reshape(()), axis=axis), axis - 1
        elif not isinstance(part, slice):
            raise StudioError("Blocks index only with numbers and slices.")
        elif part != slice(None):
            step = part.step or 1
            start, stop = (0, _END) if step > 0 else (-1, -_END)
            start = start if part.start is None else part.start
            stop = stop if part.stop is None else part.stop
            x = call("Slice", x, *map(integers, (start, stop, axis, step)))
        axis += 1
    return x


def _split(call: Call, key: str, x: Value) -> list[Value]:
    axis = call.option("axis", default=0)
    given, size = call.option("indices_or_sections", "num_or_size_splits"), x.shape[axis]
    if size is None or (isinstance(given, int) and not 0 < given <= min(size, 1024)):
        raise StudioError("Blocks split only an axis of a fixed size.")
    if isinstance(given, int):
        given = [size // given * i for i in range(1, given)]
    elif "num_or_size_splits" in call.options:
        given = integers([size - sum(given) - 1 if n < 0 else n for n in given]).cumsum()[:-1]
    spans = zip([0, *given], [*given, size], strict=True)
    return [call("Slice", x, *map(integers, (*span, axis))) for span in spans]


def _bias_add(call: Call, key: str, x: Value) -> Value:
    bias = _argument(call, 1, "bias")
    return call("Add", x, [[[n]] for n in bias] if call.is_channels_first else bias)


def _stack(call: Call, key: str, xs: list[Value]) -> Value:
    axis = call.option("axis", default=0)
    return call("Concat", *(call("Unsqueeze", x, integers(axis)) for x in xs), axis=axis)


def _clip(call: Call, key: str, x: Value) -> Value:
    low = _argument(call, 1, "x_min", "clip_value_min")
    return call("Clip", x, low, _argument(call, 2, "x_max", "clip_value_max"))


def _resize(call: Call, key: str, x: Value) -> Value:
    if any(call.option(f"{way}_aspect_ratio") for way in ("preserve", "crop_to", "pad_to")):
        raise StudioError("Blocks do not keep the aspect ratio as they resize.")
    method = call.option("interpolation", "method", default="bilinear")
    return resized(call, x, method, None, integers(_argument(call, 1, "size")))


def _cast(call: Call, key: str, x: Value) -> Value:
    if "float" not in str(call.option("dtype")):
        raise StudioError("It computes with whole numbers, and blocks with real ones.")
    return x


_OPERATIONS: dict[str, Callable[[Call, str, Any], Value | list[Value]]] = {
    **dict.fromkeys(ACTIVATIONS, lambda call, key, x: ACTIVATIONS[key](call, x)),
    **dict.fromkeys(_BINARY, _binary),
    **dict.fromkeys(_REDUCTIONS, _reduce),
    **dict.fromkeys(("identity", "stopgradient", "converttotensor"), lambda call, key, x: x),
    **dict.fromkeys(("clip", "clipbyvalue"), _clip),
    **dict.fromkeys(
        ("concat", "concatv2"),
        lambda call, key, x: call("Concat", *x, axis=_argument(call, 1, "axis")),
    ),
    "biasadd": _bias_add,
    "stack": _stack,
    "expanddims": lambda call, key, x: call("Unsqueeze", x, integers(_argument(call, 1, "axis"))),
    "l2normalize": lambda call, key, x: unit_length(call, x),
    "reshape": _reshape,
    "squeeze": _squeeze,
    "transpose": _transpose,
    "pad": _pad,
    "getitem": _index,
    "split": _split,
    "resize": _resize,
    "cast": _cast,
}
