"""ONNX export, and restoring the exact network from a file that it wrote."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cnnstudio.core.arrays import Array, Shape, printable
from cnnstudio.core.block import unused_name
from cnnstudio.core.calibration import checksum_of
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import BATCH, OPSET, Node, UnknownOperatorError
from cnnstudio.core.recorder import Recording, cannot_write, preparation, record
from cnnstudio.formats.document import DAMAGE, VERSION, manifest_of, network_of
from cnnstudio.formats.forms import OPSETS
from cnnstudio.formats.onnx_opsets import for_opset
from cnnstudio.formats.onnx_qdq import folded_entries, folded_weight, in_qdq

_MANIFEST_KEY = "cnnstudio"
_BATCH_NAME = "batch"


def to_onnx(network: Network, opset: int = OPSET) -> onnx.ModelProto:
    network = network if network.is_int8 else network.as_float()
    recording = _recorded(network, opset)
    names = _names(recording)
    model = _model(recording, names, opset)
    for value in recording.weights:
        model.graph.initializer.append(_tensor(recording, value, names))
    manifest = manifest_of(network)
    files = (weight for block in manifest["blocks"] for weight in block["weights"])
    for weight, place in zip(files, _places(recording, names), strict=True):
        weight |= place
    metadata = {
        "classes": network.classes,
        "preparation": preparation(network),
        **({"task": network.predicts} if network.predicts else {}),
        _MANIFEST_KEY: manifest,
    }
    helper.set_model_props(model, {key: json.dumps(value) for key, value in metadata.items()})
    return model


def own_network(model: onnx.ModelProto, layers: Mapping[str, type[Layer]]) -> Network | None:
    """The network that was written, or None unless writing it again gives this very graph."""
    text = next((entry.value for entry in model.metadata_props if entry.key == _MANIFEST_KEY), "")
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}

    def read_weight(entry: dict[str, Any]) -> Array:
        folded = folded_weight(entry, lambda: read_tensor(entry, onnx.TensorProto.INT8))
        return read_tensor(entry, onnx.TensorProto.FLOAT) if folded is None else folded

    def read_tensor(entry: dict[str, Any], data_type: int) -> Array:
        tensor = tensors[entry["file"]]
        if tensor.data_type != data_type or tensor.data_location == tensor.EXTERNAL:
            raise ValueError("the weight is not as it was written")
        return numpy_helper.to_array(tensor)

    try:
        manifest = json.loads(text)
        (opset,) = _outline(model)[0]
        if manifest["version"] > VERSION or opset not in OPSETS:
            return None
        network = network_of(manifest, read_weight, layers)
        if network.int8:  # its kernels have come back rounded
            calibration = network.int8.with_options(
                checksum=checksum_of(network.input, network.blocks)
            )
            network = replace(network, int8=calibration)
        recording = _recorded(network, opset)
        names = _names(recording)
        expected = _model(recording, names, opset)
        files = [weight["file"] for block in manifest["blocks"] for weight in block["weights"]]
        is_same = (
            files == [place["file"] for place in _places(recording, names)]
            and _outline(model) == _outline(expected)
            and all(_content(tensors[t.name]) == _content(t) for t in expected.graph.initializer)
        )
    except DAMAGE:
        return None
    return network if is_same else None


def infer(
    kind: str, inputs: tuple[Value | None, ...], attributes: dict[str, Any]
) -> tuple[Shape, np.dtype[Any]]:
    """ONNX's own shape inference, for an operator that the other writers lack."""
    given = {f"x{i}": value for i, value in enumerate(inputs) if value}
    names = [f"x{i}" if value else "" for i, value in enumerate(inputs)]
    try:
        result = onnx.shape_inference.infer_node_outputs(
            onnx.defs.get_schema(kind, OPSET),
            helper.make_node(kind, names, ["y"], **attributes),
            {name: declared(name, value).type for name, value in given.items()},
            {n: numpy_helper.from_array(v.array) for n, v in given.items() if v.array is not None},
        )["y"].tensor_type
    except (
        onnx.defs.SchemaError,
        onnx.checker.ValidationError,
        onnx.shape_inference.InferenceError,
        KeyError,
    ) as error:
        raise UnknownOperatorError(f"this use of {kind} ({_first_line(error)})") from None
    # An unknown size is taken for the batch's. The block's shape is checked later.
    shape = tuple(axis.dim_value or BATCH for axis in result.shape.dim)
    return shape, helper.tensor_dtype_to_np_dtype(result.elem_type)


def _recorded(network: Network, opset: int) -> Recording:
    recording = record(network, "ONNX", infer, whole=True)
    return for_opset(in_qdq(recording) if network.is_int8 else recording, opset)


def _model(recording: Recording, names: dict[Value, str], opset: int) -> onnx.ModelProto:
    """Everything but the weights and the metadata."""
    nodes, opsets = [], [helper.make_opsetid("", opset)]
    checker, form = onnx.checker.C.CheckerContext(), "ONNX" + f" of opset {opset}" * (opset < OPSET)
    checker.ir_version, checker.opset_imports = helper.find_min_ir_version_for(opsets), {"": opset}
    for node in recording.nodes:
        try:
            nodes.append(node_proto(node, names))
            onnx.checker.check_node(nodes[-1], checker)
        except (onnx.checker.ValidationError, TypeError, ValueError) as error:
            block = node.output.block
            raise cannot_write(recording.network, block, form, _first_line(error)) from None
    if recording.output is recording.input:
        nodes.append(helper.make_node("Identity", ["input"], ["output"], "output"))
    graph = helper.make_graph(
        nodes,
        "network",
        [declared("input", recording.input)],
        [declared("output", recording.output)],
        [_tensor(recording, value, names) for value in names if value.array is not None],
    )
    return helper.make_model(
        graph, opset_imports=opsets, ir_version=checker.ir_version, producer_name="CNN Studio"
    )


def _names(recording: Recording) -> dict[Value, str]:
    """A block's output has the block's name; its weights and inner values start with that."""
    names = {recording.output: "output", recording.input: "input"}
    taken = {"input", "output"}
    labelled = [(value, "") for value in recording.outputs.values()]
    stored = (v for node in recording.nodes for v in node.operands if v.weight)
    labelled += [(value, f".{value.weight}") for value in (*recording.weights, *stored)]
    for node in recording.nodes:
        labelled += [(v, f"/{node.kind}.{i}") for i, v in enumerate(node.inputs) if v]
        labelled.append((node.output, f"/{node.kind}"))
    for value, label in labelled:
        if value not in names:
            wanted = printable(recording.network.name_of(value.block) + label)
            names[value] = unused_name(wanted, taken)
            taken.add(names[value])
    return names


def _places(recording: Recording, names: dict[Value, str]) -> list[dict[str, str]]:
    """Where each weight is found again, in the manifest's order."""
    network = recording.network
    places = {(value.block, value.weight): {"file": names[value]} for value in recording.weights}
    places |= folded_entries(recording, names) if network.is_int8 else {}
    return [places[block.id, name] for block in network.blocks for name in block.weights]


def node_proto(node: Node, names: dict[Value, str]) -> onnx.NodeProto:
    inputs, output = [names[value] if value else "" for value in node.inputs], names[node.output]
    written = helper.make_node(node.kind, inputs, [output], output)
    kinds = onnx.defs.get_schema(node.kind, OPSET).attributes
    for name, setting in sorted(node.attributes.items()):
        # Authors write alpha=1 for 1.0.
        is_float = name in kinds and kinds[name].type == onnx.defs.OpSchema.AttrType.FLOAT
        written.attribute.append(
            helper.make_attribute(name, float(setting) if is_float else setting)
        )
    return written


def declared(name: str, value: Value) -> onnx.ValueInfoProto:
    shape = [_BATCH_NAME if n == BATCH else n for n in value.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), shape)


def _tensor(recording: Recording, value: Value, names: dict[Value, str]) -> onnx.TensorProto:
    return numpy_helper.from_array(recording.array_of(value), names[value])


def _outline(model: onnx.ModelProto) -> tuple[Any, ...]:
    graph = model.graph
    return (
        [entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")],
        [(end.name, end.type) for end in (*graph.input, *graph.output)],
        [(n.domain, n.op_type, [*n.input], [*n.output], [*n.attribute]) for n in graph.node],
    )


def _content(tensor: onnx.TensorProto) -> tuple[Any, ...]:
    return tensor.data_type, list(tensor.dims), tensor.raw_data


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
