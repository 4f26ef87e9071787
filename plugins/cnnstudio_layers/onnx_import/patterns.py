"""Subgraph patterns: normalisations and pools that exporters decompose into many nodes."""

from dataclasses import replace
from typing import Any

import numpy as np

from cnnstudio import Array, Node, Tensor
from cnnstudio_layers.normalisation import LocalResponseNorm
from cnnstudio_layers.onnx_import.sliding import collapsed
from cnnstudio_layers.onnx_import.statistics import reduced_axes, standardised
from cnnstudio_layers.resampling import Resize

_POOLING_STEPS = ("Transpose", "Gather", "GatherND", "Add", "Where", "Squeeze", "Slice", "Reshape")


def _made_by(x: Tensor | Array, *ops: str) -> Node | None:
    return x.node if isinstance(x, Tensor) and x.node and x.node.op in ops else None


def match_pattern(node: Node) -> Tensor | None:
    return _layer_norm(node) or _response_norm(node) or _adaptive_pool(node)


def along_depth(node: Node) -> Node | None:
    """A 3D Pad or pool that leaves each map whole, as the 2D one of maps laid out in a row."""
    if node.op not in ("Pad", "AveragePool") or (x := node.inputs[0]).ndim != 5:
        return None
    if node.op == "Pad" and len(node.attributes["pads"]) != 2 * x.ndim:
        return None
    lists = {"kernel_shape": 1, "strides": 1, "dilations": 1, "pads": 0}
    attributes = dict(node.attributes)
    for name in lists.keys() & attributes.keys():
        rows = np.reshape(attributes[name], (2 if name == "pads" else 1, -1))
        if (rows[:, -2:] != lists[name]).any() or "axes" in attributes:
            return None
        attributes[name] = rows[:, :-1].ravel().tolist()
    return replace(
        node, inputs=(x.view(x.cells.reshape(*x.sample[:3], -1)),), attributes=attributes
    )


def _response_norm(node: Node) -> Tensor | None:
    """PyTorch's: x / (k + alpha · a 3D average pool of x², down the channels)^beta."""
    if node.op != "Div" or not isinstance(x := node.inputs[0], Tensor):
        return None
    steps, y = [], node.inputs[1]
    for op in ("Pow", "Add", "Mul", "AveragePool", "Pad", "Mul"):
        while (view := _made_by(y, "Reshape", "Squeeze", "Unsqueeze", "Pad")) and not any(
            view.attributes.get("pads", [])
        ):
            y = view.inputs[0]
        if not (step := _made_by(y, op)):
            return None
        steps.append(step)
        y = step.inputs[0]
    *formula, pool, pad, square = steps
    size, numbers = pool.attributes["kernel_shape"][0], [step.inputs[1] for step in formula]
    stack, ones = pad.inputs[0].sample, [1] * (pad.inputs[0].ndim - 3)
    zeros, pads = [0] * len(ones), pad.attributes.get("pads")
    if (
        all(each is x for each in square.inputs)
        and all(isinstance(n, np.ndarray) and n.size == 1 and n.ndim <= x.ndim for n in numbers)
        and node.inputs[1].shape == x.shape
        and stack[:3] == (1, 1, x.sample[1])
        and pads == [0, 0, size // 2, *zeros, 0, 0, (size - 1) // 2, *zeros]
        and size % 2  # an even window leans the other way than ONNX's
        and pad.attributes["mode"] == "constant"
        and not np.any([pad.attributes.get(name, 0) for name in ("value", "constant_value")])
        and pool.attributes["kernel_shape"] == [size, *ones]
        and {*pool.attributes.get("strides", [1]), *pool.attributes.get("dilations", [1])} == {1}
        and not any(pool.attributes.get("pads", []))
        and pool.attributes["auto_pad"] == "NOTSET"
    ):
        beta, offset, alpha = (float(str(step.constant(1).flat[0])) for step in formula)
        return x.through(LocalResponseNorm(channels=size, alpha=alpha, beta=beta, offset=offset))
    return None


def _layer_norm(node: Node) -> Tensor | None:
    """(x − mean) / √(variance + ε), which is how layer norm was written before opset 17."""
    if not (
        node.op == "Div"
        and (centring := _made_by(node.inputs[0], "Sub"))
        and (mean := _made_by(centring.inputs[1], "ReduceMean"))
        and (root := _made_by(node.inputs[1], "Sqrt"))
        and (guard := _made_by(root.inputs[0], "Add"))
        and (variance := _made_by(guard.inputs[0], "ReduceMean"))
        and (square := _made_by(variance.inputs[0], "Pow", "Mul"))
        and (again := _made_by(square.inputs[0], "Sub"))
    ):
        return None
    x, (base, other), epsilon = centring.inputs[0], square.inputs, guard.inputs[1]
    is_square = other is base if square.op == "Mul" else np.asarray(other).ravel().tolist() == [2]
    if (
        is_square
        and all(a is b for a, b in zip(again.inputs, centring.inputs, strict=True))
        and mean.inputs[0] is x
        and mean.attributes["keepdims"] == variance.attributes["keepdims"] == 1
        and reduced_axes(mean, x) == reduced_axes(variance, x)
        and isinstance(epsilon, np.ndarray)
        and epsilon.size == 1
        and epsilon.ndim <= x.ndim
        and epsilon.item() > 1e-30
    ):
        return standardised(x, reduced_axes(mean, x), float(str(epsilon.flat[0])))
    return None


def _adaptive_pool(last: Node) -> Tensor | None:
    """Where the sizes do not divide, PyTorch looks every window's cells up in a table."""
    if last.op not in ("Div", "ReduceMean"):
        return None
    nodes, waiting, sources = {last}, list(last.inputs), set[Tensor]()
    while waiting:
        if isinstance(y := waiting.pop(), Tensor) and y.node not in nodes:
            if not (node := _made_by(y, *_POOLING_STEPS)):
                return None
            nodes.add(node)
            if node.op == "GatherND" and (turn := _made_by(node.inputs[0], "Transpose")):
                nodes.add(turn)
                sources.add(turn.inputs[0])
            else:
                waiting += node.inputs
    if len(sources) != 1 or (x := sources.pop()).ndim not in (3, 4):
        return None
    # These nodes are linear, so two maps that agree on a random input are the same.
    probe = np.random.default_rng(0).normal(size=x.shape)
    values: dict[Any, Any] = {x.node: probe}
    for node in sorted(nodes, key=lambda each: each.index):
        inputs = tuple(values[v.node] if isinstance(v, Tensor) else v for v in node.inputs)
        values[node] = x.context.compute(replace(node, inputs=inputs))
    result = values[last]
    if result.shape[:2] != x.shape[:2] or result.ndim != x.ndim:
        return None
    layer = Resize(size=collapsed(result.shape[2:]), method="mean")
    return x.through(layer) if np.allclose(layer.forward(probe), result, atol=1e-9) else None
