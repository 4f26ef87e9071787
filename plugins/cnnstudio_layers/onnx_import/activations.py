"""Activations, as one node or decomposed into several."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from cnnstudio import Array, Layer, Node, StudioError, Tensor
from cnnstudio_layers.activations import Clip, LeakyReLU, ReLU, Sigmoid, Softmax, Tanh
from cnnstudio_layers.more_activations import (
    ELU,
    GELU,
    Function,
    HardSigmoid,
    HardSwish,
    LogSoftmax,
    Mish,
    PReLU,
    SiLU,
    Softplus,
)
from cnnstudio_layers.onnx_import.arithmetic import as_weights, combined, constant_for, scaled

_FLOAT_MAX = float(np.finfo(np.float32).max)
_MAX_PATTERN = 14  # nodes
_POWERS: dict[float, Any] = {2: "square", 0.5: "sqrt", -1: "reciprocal"}
_FAR = np.geomspace(1e-6, 1e30, 145)
_PROBES = np.concatenate(
    [[-_FAR[-1], _FAR[-1], -1, 1, 0, 1 / 64], -_FAR, _FAR, np.linspace(-8, 8, 321)]
)


def _clip(low: Any, high: Any) -> Layer:
    low, high = (
        float(str(np.clip(np.float32(v).ravel()[0], -_FLOAT_MAX, _FLOAT_MAX))) for v in (low, high)
    )
    return ReLU() if low == 0 and high >= _FAR[-1] else Clip(low=low, high=high)


_LAYERS: dict[str, Callable[[dict[str, Any]], Layer]] = {
    "Relu": lambda a: ReLU(),
    "LeakyRelu": lambda a: LeakyReLU(slope=a["alpha"]),
    "Clip": lambda a: _clip(a.get("min", -_FLOAT_MAX), a.get("max", _FLOAT_MAX)),
    "Sigmoid": lambda a: Sigmoid(),
    "Tanh": lambda a: Tanh(),
    "HardSigmoid": lambda a: HardSigmoid(slope=a["alpha"], offset=a["beta"]),
    "HardSwish": lambda a: HardSwish(),
    "Gelu": lambda a: GELU(approximate={"tanh": True, "none": False}[a["approximate"]]),
    "Elu": lambda a: ELU(alpha=a["alpha"]),
    "Selu": lambda a: ELU(alpha=a["alpha"], gain=a["gamma"]),
    "Softplus": lambda a: Softplus(),
    "Mish": lambda a: Mish(),
    "Abs": lambda a: Function(function="abs"),
    "Sqrt": lambda a: Function(function="sqrt"),
    "Exp": lambda a: Function(function="exp"),
    "Log": lambda a: Function(function="log"),
    "Reciprocal": lambda a: Function(function="reciprocal"),
}
_COMPARISONS = ("Greater", "Less", "GreaterOrEqual", "LessOrEqual")
# What else a decomposed activation may be made of. Constant folding computes these.
_STEPS = (
    *("Add", "Sub", "Mul", "Div", "Neg", "Pow", "Max", "Min", "Sqrt", "Log", "Erf", "Erfc"),
    *("Where", *_COMPARISONS),
)


def match_activation(node: Node) -> Tensor | None:
    """Exporters decompose an activation in many ways, so a subgraph is matched by its values."""
    if node.op in _COMPARISONS:
        return None
    for x, nodes in reversed(list(_subgraphs(node))):
        values: dict[Any, Any] = {x.node: _PROBES}
        for each in reversed(nodes):
            inputs = [values[v.node] if isinstance(v, Tensor) else v for v in each.inputs]
            if each.op in _STEPS:
                numbers = tuple(np.ravel(v).astype(float) for v in inputs)
                values[each] = x.context.compute(replace(each, inputs=numbers))
            else:
                values[each] = _LAYERS[each.op](each.attributes).forward(inputs[0].astype(float))
        layer = _activation_with(values[node].astype(float), x.context.precision)
        ranks = [v.ndim for each in nodes for v in each.inputs if isinstance(v, np.ndarray)]
        if layer and max(ranks, default=0) <= x.ndim:
            return x.cell_by_cell(layer)
    return None


def _subgraphs(last: Node) -> Iterator[tuple[Tensor, list[Node]]]:
    """Each tensor that `last` is an elementwise function of, and the nodes between, last first."""
    nodes, open_ends = list[Node](), list[Tensor]()
    node: Node | None = last
    while node and len(nodes) < _MAX_PATTERN and _is_step(node):
        nodes.append(node)
        ends = [*open_ends, *(x for x in node.inputs if isinstance(x, Tensor))]
        open_ends = list(dict.fromkeys(x for x in ends if x.node is not node))
        if len(open_ends) == 1 and len(nodes) > 1 and type(open_ends[0]) is Tensor:
            yield open_ends[0], nodes.copy()
        node = max((x.node for x in open_ends if x.node), key=lambda n: n.index, default=None)


def _is_step(node: Node) -> bool:
    if any(isinstance(x, np.ndarray) and x.size != 1 for x in node.inputs):
        return False
    is_plain = node.op in _LAYERS and not any(isinstance(x, Tensor) for x in node.inputs[1:])
    return is_plain or node.op in _STEPS


def _activation_with(curve: Array, precision: float) -> Layer | None:
    """The activation that gives these values at the probes, if one does."""
    lowest, highest, at_minus_one, at_one, at_zero, just_after = curve[:6]
    layers: list[Layer] = [ReLU(), Sigmoid(), Tanh(), SiLU(), GELU(), GELU(approximate=True)]
    layers += [HardSwish(), Mish(), Softplus(), HardSigmoid()]
    fits: tuple[Callable[[], Layer], ...] = (
        lambda: _clip(lowest, highest),
        lambda: LeakyReLU(slope=-at_minus_one),
        lambda: HardSigmoid(slope=round(64 * (just_after - at_zero), 7), offset=at_zero),
        lambda: ELU(alpha=-lowest / at_one, gain=at_one),
    )
    for fitted in fits:
        with suppress(StudioError):  # outside the option's range
            layers.append(fitted())
    # Only where float32 overflows may the subgraph have no value.
    known = np.isfinite(curve) | (abs(_PROBES) < 80)
    x, y = _PROBES[known], curve[known]
    if np.allclose(y, x, atol=0):
        return None
    allowed = precision * (abs(y) + abs(x) * (abs(x) <= 8) * min(1, abs(y).max())) + 1e-13
    gaps = np.nan_to_num([(abs(each.forward(x) - y) / allowed).max() for each in layers], nan=2)
    # Of equally good ones, the first is the plainest.
    return layers[np.argmax(gaps <= gaps.min() + 0.02)] if gaps.min() <= 1 else None


def _activation(node: Node, x: Tensor, *_: Array) -> Tensor:
    if node.op == "Log" and type(x.block.layer) is Softmax and not x.shared:
        return x.with_block(x.block.replaced(LogSoftmax()))
    return x.cell_by_cell(_LAYERS[node.op](node.attributes))


def _max_or_min(node: Node, *inputs: Tensor | Array) -> Tensor:
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    limits = [x for x in inputs if not isinstance(x, Tensor)]
    if len(inputs) == len(tensors) == 2:  # max(a, b) = b + ReLU(a − b)
        a, b = tensors
        excess = combined("Sub", a, b).cell_by_cell(ReLU())
        return combined("Add", excess, b) if node.op == "Max" else combined("Sub", a, excess)
    if len(tensors) > 1 or any(np.ptp(limit) for limit in limits):
        raise StudioError("Blocks compare a map only with one other, or with one fixed number.")
    x, numbers = tensors[0], [constant_for(tensors[0], limit).flat[0] for limit in limits]
    if node.op == "Max":
        return x.cell_by_cell(_clip(max(numbers, default=-_FLOAT_MAX), _FLOAT_MAX))
    return x.cell_by_cell(_clip(-_FLOAT_MAX, min(numbers, default=_FLOAT_MAX)))


def _power(node: Node, x: Tensor, exponent: Array) -> Tensor:
    power = constant_for(x, exponent).flat[0]
    if np.ptp(exponent):
        raise StudioError("It has several exponents.")
    return _raised(x, power)


def _raised(x: Tensor, power: float) -> Tensor:
    if power in _POWERS:
        return x.cell_by_cell(Function(function=_POWERS[power]))
    if power == -0.5 or power == -2:
        return _raised(_raised(x, -power), -1)
    if power % 1:  # then the base cannot be negative
        logarithm = x.cell_by_cell(Function(function="log"))
        return scaled(logarithm, np.array(power)).cell_by_cell(Function(function="exp"))
    if not 1 <= power <= 8:
        raise StudioError(f"No block raises to the power {power:g}.")
    return x if power == 1 else combined("Mul", _raised(x, power - 1), x)


def _prelu(node: Node, x: Tensor, slope: Array) -> Tensor:
    x = x.materialised()
    per, (slopes,) = as_weights(x, constant_for(x, slope))
    return x.cell_by_cell(PReLU(per=per), slope=slopes)


def _swish(node: Node, x: Tensor) -> Tensor:
    alpha = np.array(node.attributes["alpha"])
    return scaled(scaled(x, alpha).cell_by_cell(SiLU()), 1 / alpha)


def _celu(node: Node, x: Tensor) -> Tensor:
    alpha = node.attributes["alpha"]
    if alpha <= 0:
        raise StudioError("Its alpha must be above zero.")
    return scaled(x, np.array(1 / alpha)).cell_by_cell(ELU(gain=alpha))


def _softmax(node: Node, x: Tensor) -> Tensor:
    axis, shape = x.axis(node.attributes["axis"]), x.sample
    if node.opset < 13:  # it then ran over all the later axes too
        x = x.view(x.cells.reshape(*shape[:axis], -1))
    is_vector = x.sample[axis] == math.prod(shape)
    layer = Softmax() if node.op == "Softmax" else LogSoftmax()
    y = x.flat() if is_vector else x.with_channels(axis)
    return y.view(y.cells.reshape(shape), y.block.then(layer))


CONVERTERS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(_LAYERS, _activation),
    **dict.fromkeys(("Max", "Min"), _max_or_min),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    "Pow": _power,
    "PRelu": _prelu,
    "Swish": _swish,
    "Celu": _celu,
}
