"""An ONNX graph under construction, and one call of a layer that adds to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, defs, helper, numpy_helper, shape_inference

from cnnstudio import Array, ModelReader, StudioError
from cnnstudio_keras.config import SavedLayer
from cnnstudio_keras.files import SavedModel, values_of

OPSET = 20
_SMALL = 64  # values in a constant that may decide a shape


@dataclass(frozen=True)
class Value:
    """A tensor, laid out as Keras has it. Past a refused layer its shape is empty."""

    name: str
    shape: tuple[int | None, ...] = ()

    @property
    def ndim(self) -> int:
        return len(self.shape)


class Graph:
    def __init__(self, saved: SavedModel) -> None:
        self.saved = saved
        self.model = helper.make_model(
            onnx.GraphProto(name="keras"), opset_imports=[helper.make_opsetid("", OPSET)]
        )
        self.proto = self.model.graph
        self._types: dict[str, onnx.TypeProto] = {}
        self._small: dict[str, TensorProto] = {}
        self._weights: dict[tuple[Any, str], Value] = {}
        self._uses: dict[str, int] = {}
        self._weights_left = ModelReader.max_weights

    def unused(self, name: str) -> str:
        wanted = name
        while name in self._uses:
            self._uses[wanted] += 1
            name = f"{wanted}#{self._uses[wanted]}"
        self._uses[name] = 1
        return name

    def input(self, name: str, shape: list[int | None], is_bytes: bool) -> Value:
        kind, name = TensorProto.UINT8 if is_bytes else TensorProto.FLOAT, self.unused(name)
        self.proto.input.append(helper.make_tensor_value_info(name, kind, [None, *shape[1:]]))
        self._types[name] = self.proto.input[-1].type
        x = Value(name, (None, *shape[1:]))
        return self.node("", "Cast", x, to=TensorProto.FLOAT) if is_bytes else x

    def constant(self, values: Any, owner: Any = None, role: str = "") -> Value:
        """A weight with an `owner` is stored once, so that the importer sees it being shared."""
        if (owner, role) in self._weights:
            return self._weights[owner, role]
        array = values if isinstance(values, np.ndarray) else np.asarray(values, np.float32)
        self._weights_left -= array.size
        if self._weights_left < 0:
            raise StudioError(f"Its weights are past the limit of {ModelReader.max_weights:,}.")
        tensor = numpy_helper.from_array(array, self.unused("constant"))
        self.proto.initializer.append(tensor)
        self._types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, array.shape)
        if array.size <= _SMALL:
            self._small[tensor.name] = tensor
        value = Value(tensor.name, array.shape)
        if owner is not None:
            self._weights[owner, role] = value
        return value

    def node(self, label: str, op: str, *inputs: Any, **attributes: Any) -> Value:
        names = [
            "" if x is None else (x if isinstance(x, Value) else self.constant(x)).name
            for x in inputs
        ]
        name = self.unused(f"{label}/{op}")
        node = helper.make_node(op, names, [name], f"/{label}/{op}" if label else "", **attributes)
        types = {each: self._types[each] for each in names if each}
        small = {each: self._small[each] for each in names if each in self._small}
        try:
            kind = shape_inference.infer_node_outputs(
                defs.get_schema(op, OPSET), node, types, small
            )[name]
        except (shape_inference.InferenceError, onnx.checker.ValidationError):
            raise StudioError("Its input, settings and weights do not fit together.") from None
        self._add(node)
        self._types[name] = kind
        return Value(name, tuple(dim.dim_value or None for dim in kind.tensor_type.shape.dim))

    def refusal(self, label: str, kind: str, inputs: list[Value], reason: str) -> Value:
        """A node that no block claims, so that the importer can offer the part before it."""
        names, name = [x.name for x in inputs], self.unused(label)
        self._add(helper.make_node(kind, names, [name], label, domain="keras", refusal=reason))
        return Value(name)

    def named(self, y: Value, label: str) -> Value:
        """The newest tensor under its layer's name, by which a user can ask for it."""
        last = self.proto.node[-1]
        last.output[0] = name = self.unused(label)
        self._types[name] = self._types[y.name]
        return Value(name, y.shape)

    def _add(self, node: onnx.NodeProto) -> None:
        if len(self.proto.node) >= ModelReader.max_nodes:
            raise StudioError(f"It unfolds past the limit of {ModelReader.max_nodes:,} nodes.")
        self.proto.node.append(node)


@dataclass(frozen=True)
class Call:
    graph: Graph
    layer: SavedLayer
    label: str
    arguments: list[Any]
    options: dict[str, Any]  # the layer's, and the call's keywords

    def __call__(self, op: str, *inputs: Any, **attributes: Any) -> Value:
        return self.graph.node(self.label, op, *inputs, **attributes)

    def option(self, *names: str, default: Any = None) -> Any:
        """The first that is set: versions differ in their names."""
        return next((self.options[n] for n in names if self.options.get(n) is not None), default)

    @property
    def is_channels_first(self) -> bool:
        return self.option("data_format") in ("channels_first", "NCHW")

    def space(self, x: Value) -> list[int]:
        return list(range(2, x.ndim) if self.is_channels_first else range(1, x.ndim - 1))

    def arrays(self, *are_present: bool) -> list[Any]:
        """The weights in Keras's order, with None for those that the layer does without."""
        if len(self.layer.weights) != sum(are_present):
            raise StudioError(
                f"The file has {len(self.layer.weights)} weights for it, where {sum(are_present)} "
                "are expected. Quantised layers and adapters cannot be read."
            )
        arrays = map(values_of, self.layer.weights)
        return [next(arrays) if is_present else None for is_present in are_present]

    def weight(self, role: str, values: Array | None) -> Value | None:
        if values is None:
            return None
        owner = self.layer.weights[0].id if self.layer.weights else None
        return self.graph.constant(values, owner, role)


def integers(values: Any) -> Array:
    return np.array(values, np.int64).reshape(-1)
