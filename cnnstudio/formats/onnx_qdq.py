"""An int8 network in ONNX's QDQ form: operators on real numbers, between roundings.

A runtime fuses each operator with the QuantizeLinear and DequantizeLinear around it.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.int8.fixed_point import Grid
from cnnstudio.core.int8.forms import Kind
from cnnstudio.core.int8.stages import Weighted
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.sliding import rows_first
from cnnstudio.core.recorder import FLOAT, Recorder, Recording

_INT8 = np.dtype(np.int8)


def in_qdq(recording: Recording) -> Recording:
    """Of an int8 network, from its recording as floats."""
    network, op = recording.network, cast(Recorder, recording.input.op)
    plan, folded = network.int8_plan, _folded(network)
    op.nodes, op.weights = [node for node in recording.nodes if node.output.block == INPUT], []
    outputs: dict[int, Value] = {}
    for block_id, step in network.steps.items():
        op.block, inputs = block_id, tuple(outputs[source] for source in step.sources)
        if block_id == INPUT:
            y = recording.outputs[INPUT]
        elif stage := folded.get(block_id):
            y = _weighted(op, stage, *inputs) if block_id == stage.blocks[0] else inputs[0]
        else:
            y = op.layer(network.block(block_id).layer, step, inputs)
        outputs[block_id] = _rounded(op, y, plan.grids[block_id]) if block_id in plan.grids else y
    return replace(recording, outputs=outputs, nodes=op.nodes, weights=op.weights)


def folded_entries(recording: Recording, names: Mapping[Value, str]) -> dict[Any, dict[str, str]]:
    """For each float weight that the graph lacks, by block id and name: how to get it back.

    A kernel comes back rounded, but with each row's largest weight exact, so that it gives the
    same scales and integers again. Biases and batch norms are small, and are written out.
    """
    network, entries = recording.network, {}
    kernels = {v.block: name for v, name in names.items() if v.dtype == _INT8 and v.weight}
    for block_id, stage in _folded(network).items():
        form, weights = stage.forms[block_id], network.block(block_id).weights
        for name, values in weights.items():
            entries[block_id, name] = {"file": f"#{block_id}.{name}", "values": _text(values)}
        if form.kind is Kind.WEIGHTED and (name := form.nodes[0].operands[1].weight):
            kernel = rows_first(form.nodes[0], weights[name])
            rows, steps = (a.reshape(len(a), -1) for a in (kernel, stage.weights.kernel))
            largest = np.arange(len(rows)), abs(rows).argmax(1)
            peaks = rows[largest] * np.sign(steps[largest])
            entries[block_id, name] = {"file": kernels[block_id], "peaks": _text(peaks)}
            if stage.is_transposed:
                entries[block_id, name]["rows"] = "second axis"
    return entries


def folded_weight(entry: Mapping[str, Any], tensor: Callable[[], Array]) -> Array | None:
    """None unless the entry is one of `folded_entries`."""
    if "values" in entry:
        return _floats(entry["values"]).reshape(entry["shape"])
    if "peaks" not in entry:
        return None
    axis = int("rows" in entry)
    steps = tensor().astype(np.float32).reshape(entry["shape"]).swapaxes(0, axis)
    rows = steps.reshape(len(steps), -1)
    shares = rows / np.maximum(abs(rows).max(1, keepdims=True), 1)
    return np.reshape(shares * _floats(entry["peaks"])[:, None], steps.shape).swapaxes(0, axis)


def _folded(network: Network) -> dict[int, Weighted]:
    """The blocks whose weights go into a stage's integers."""
    return {
        block_id: stage
        for stage in network.int8_plan.stages
        for block_id, form in stage.forms.items()
        if isinstance(stage, Weighted) and form.kind is not Kind.CLAMP
    }


def _weighted(op: Recorder, stage: Weighted, x: Value) -> Value:
    weights, node = stage.weights, stage.form.nodes[0]
    is_flat_factor = stage.form.kind is Kind.AFFINE and len(stage.shape) == 1
    steps = weights.kernel.ravel() if is_flat_factor else rows_first(node, weights.kernel)
    kernel = _dequantised(op, "kernel", steps, weights.scales, int(stage.is_transposed))
    bias_scales = weights.scales * np.float32(stage.inputs[0].scale)
    bias = _dequantised(op, "bias", weights.bias, bias_scales)
    if stage.form.kind is Kind.WEIGHTED:
        return op.record(node.kind, x, kernel, bias, **node.attributes)
    if is_flat_factor:
        return op.Add(op.Mul(x, kernel), bias)
    return op.Conv(x, kernel, bias, group=stage.shape[0])


def _dequantised(op: Recorder, name: str, integers: Array, scales: Array, axis: int = 0) -> Value:
    """With a scale for each output channel."""
    stored = replace(_constant(op, integers), weight=name)
    zeros = np.zeros(len(scales), integers.dtype)
    return _linear(op, "DequantizeLinear", stored, scales.astype(np.float32), zeros, axis=axis)


def _rounded(op: Recorder, x: Value, grid: Grid) -> Value:
    scale, zero = np.array(grid.scale, np.float32), np.array(grid.zero, np.int8)
    integers = _linear(op, "QuantizeLinear", x, scale, zero)
    return _linear(op, "DequantizeLinear", integers, scale, zero)


def _linear(op: Recorder, kind: str, x: Value, scale: Array, zero: Array, **axis: int) -> Value:
    y = Value(op, x.shape, _INT8 if kind == "QuantizeLinear" else FLOAT, op.block, x.fixed)
    op.nodes.append(Node(kind, (x, _constant(op, scale), _constant(op, zero)), axis, y))
    return y


def _constant(op: Recorder, array: Array) -> Value:
    return Value(op, array.shape, array.dtype, op.block, fixed=True, array=array)


def _text(values: Array) -> str:
    return b64encode(values.astype("<f4").tobytes()).decode()


def _floats(text: str) -> Array:
    return np.frombuffer(b64decode(text), "<f4")
