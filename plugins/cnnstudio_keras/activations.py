"""Activations, as a layer's option, as layers and as operations."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cnnstudio import StudioError
from cnnstudio_keras.graph import Call, Value


def key_of(name: str) -> str:
    """The same for LeakyReLU, leaky_relu and nn.leaky_relu."""
    return name.rpartition(".")[2].replace("_", "").lower()


def activated(call: Call, x: Value, is_whole_layer: bool = False) -> Value:
    given: Any = call.option("activation", default="linear")
    name, options = given, {}
    if isinstance(given, dict):  # a function with its module, or a layer
        inner = given["config"]
        name, options = (inner, {}) if isinstance(inner, str) else (given["class_name"], inner)
    if given == "LeakyReLU":  # the layer's default is not the function's
        options = {"alpha": 0.3}
    if name == "Activation":
        return activated(replace(call, options=options), x, is_whole_layer)
    if key_of(name) not in ACTIVATIONS:
        raise StudioError(f"No block computes its activation, {name}.")
    label = call.label if is_whole_layer else f"{call.label}_{name.lower()}"
    return ACTIVATIONS[key_of(name)](replace(call, label=label, options=options), x)


def _relu(call: Call, x: Value) -> Value:
    if call.option("threshold"):
        raise StudioError("No block computes a ReLU with a threshold.")
    slope, most = call.option("negative_slope", "alpha"), call.option("max_value")
    if not slope:
        return call("Relu", x) if most is None else call("Clip", x, 0, most)
    y = call("LeakyRelu", x, alpha=float(slope))
    return y if most is None else call("Clip", y, None, most)


def _hard_sigmoid(call: Call, x: Value) -> Value:
    return call("HardSigmoid", x, alpha=0.2 if call.graph.saved.is_keras_2 else 1 / 6, beta=0.5)


def _plain(op: str) -> Callable[[Call, Value], Value]:
    return lambda call, x: call(op, x)


_SAME_IN_ONNX = ("Sigmoid", "Tanh", "Selu", "Softplus", "Mish", "HardSwish", "Exp", "Log")

ACTIVATIONS: dict[str, Callable[[Call, Value], Value]] = {
    **{op.lower(): _plain(op) for op in (*_SAME_IN_ONNX, "Abs", "Sqrt", "Neg", "Reciprocal")},
    "linear": lambda call, x: x,
    "relu": _relu,
    "relu6": lambda call, x: call("Clip", x, 0, 6),
    "leakyrelu": lambda call, x: call(
        "LeakyRelu", x, alpha=float(call.option("negative_slope", "alpha", default=0.2))
    ),
    "elu": lambda call, x: call("Elu", x, alpha=float(call.option("alpha", default=1))),
    "celu": lambda call, x: call("Celu", x, alpha=float(call.option("alpha", default=1))),
    "gelu": lambda call, x: call(
        "Gelu", x, approximate="tanh" if call.option("approximate") else "none"
    ),
    **dict.fromkeys(("silu", "swish"), lambda call, x: call("Mul", x, call("Sigmoid", x))),
    "hardsigmoid": _hard_sigmoid,
    "hardsilu": _plain("HardSwish"),
    "hardtanh": lambda call, x: call("Clip", x, -1, 1),
    "softsign": lambda call, x: call("Div", x, call("Add", call("Abs", x), 1)),
    "softmax": lambda call, x: call("Softmax", x, axis=_only_axis(call)),
    "softmaxv2": lambda call, x: call("Softmax", x),
    "logsoftmax": lambda call, x: call("LogSoftmax", x, axis=_only_axis(call)),
    "exponential": _plain("Exp"),
    "absolute": _plain("Abs"),
    "negative": _plain("Neg"),
    "square": lambda call, x: call("Pow", x, 2),
    "rsqrt": lambda call, x: call("Pow", x, -0.5),
}


def _only_axis(call: Call) -> int:
    axis = call.option("axis", default=-1)
    first, *others = axis if isinstance(axis, list) else [axis]
    if others or call.option("mask") is not None:
        raise StudioError("Blocks take a softmax along one axis, with no mask.")
    return int(first)
