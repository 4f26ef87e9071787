"""A TFLite file's main graph as plain data. Its arrays are views of the file's bytes."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from cnnstudio import Array, ModelReader, Shape, StudioError
from cnnstudio_tflite.sparse import densified

# An operator becomes several nodes.
_MAX_OPERATORS, _MAX_TENSORS = ModelReader.max_nodes // 5, ModelReader.max_nodes
_MAX_WEIGHTS, _MAX_FILE_BYTES = ModelReader.max_weights, 5 * ModelReader.max_weights
_MAX_LIST, _MAX_NAME = 256, 2000


def _names(enum: type) -> dict[int, str]:
    return {number: name for name, number in vars(enum).items() if isinstance(number, int)}


_TYPES, _OPTIONS = _names(tflite.TensorType), _names(tflite.BuiltinOptions)
_OPERATORS = _names(tflite.BuiltinOperator)
_NUMBERS = ("BOOL", "FLOAT16", "FLOAT32", "FLOAT64", "INT4", "INT8", "INT16", "INT32", "INT64")


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    shape: Shape
    signature: Shape  # the shape, with -1 for each size that is left open
    dtype: np.dtype[Any] | None  # None if it holds no numbers
    values: Array | None = None  # of a constant
    scales: Array | None = None
    zeros: Array | None = None
    axis: int = 0  # along which the scales run


@dataclass(frozen=True, eq=False)
class Operator:
    op: str
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    options: dict[str, Any] = field(default_factory=dict)  # under the schema's names: StrideW


@dataclass(frozen=True)
class Graph:
    inputs: list[Tensor]
    outputs: list[Tensor]
    operators: list[Operator]


def read_graph(path: Path) -> Graph:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise StudioError(f"It is past the limit of {_MAX_FILE_BYTES:,} bytes.")
    data = path.read_bytes()
    if data[4:8] != b"TFL3":
        raise StudioError("It is not a TFLite file.")
    model = tflite.Model.GetRootAs(data)
    if not model.SubgraphsLength():
        raise StudioError("It holds no network.")
    graph = model.Subgraphs(0)
    counts = graph.TensorsLength(), graph.OperatorsLength()
    if 4 * sum(counts) > len(data):
        raise ValueError("it lists more than it holds")
    if counts[0] > _MAX_TENSORS or counts[1] > _MAX_OPERATORS:
        raise StudioError(
            f"It is past the limit of {_MAX_OPERATORS:,} operators and {_MAX_TENSORS:,} tensors."
        )
    tables = [graph.Tensors(index) for index in range(counts[0])]
    stored = [_stored(model, table, data) for table in tables]
    # Any number of tensors may point at the same bytes.
    weights = sum(math.prod(_shape(t)) for t, raw in zip(tables, stored, strict=True) if len(raw))
    if weights > _MAX_WEIGHTS:
        raise StudioError(f"It claims {weights:,} weights, past the limit of {_MAX_WEIGHTS:,}.")
    tensors = dict(enumerate(map(_tensor, tables, stored)))
    return Graph(
        [tensors[index] for index in _list(graph.InputsAsNumpy())],
        [tensors[index] for index in _list(graph.OutputsAsNumpy())],
        [_operator(model, graph.Operators(index), tensors) for index in range(counts[1])],
    )


def _list(vector: Array | int) -> list[int]:
    """The library gives 0 for a vector that is left out."""
    if np.size(vector) > _MAX_LIST:
        raise ValueError("a list is too long")
    return [] if isinstance(vector, int) else list(vector.tolist())


def _text(raw: bytes | None) -> str:
    return (raw or b"")[:_MAX_NAME].decode(errors="replace")


def _shape(table: Any) -> Shape:
    if min(shape := tuple(_list(table.ShapeAsNumpy())), default=0) < 0:
        raise ValueError("a size is negative")
    return shape


def _stored(model: Any, table: Any, data: bytes) -> Array:
    if table.Buffer() >= model.BuffersLength():
        raise ValueError("a buffer is missing")
    buffer = model.Buffers(table.Buffer())
    if buffer.Offset() > 1:  # it lies behind the flatbuffer, in the same file
        return np.frombuffer(data, np.uint8, buffer.Size(), buffer.Offset())
    return np.asarray(buffer.DataAsNumpy() if buffer.DataLength() else (), np.uint8)


def _tensor(table: Any, raw: Array) -> Tensor:
    name, shape, kind = _text(table.Name()), _shape(table), _TYPES.get(table.Type())
    signature = tuple(_list(table.ShapeSignatureAsNumpy())) or shape
    if kind not in (*_NUMBERS, "UINT8"):
        return Tensor(name, shape, signature, None, np.zeros(0) if len(raw) else None)
    dtype = np.dtype("int8" if kind == "INT4" else kind.lower())
    values = None
    if len(raw) and table.Sparsity():
        values = densified(raw.view(dtype), shape, table.Sparsity())
    elif len(raw) and kind == "INT4":  # two to a byte, the low one first
        values = (np.stack([raw << 4, raw], 1).view(dtype) >> 4).ravel()[: math.prod(shape)]
        values = values.reshape(shape)
    elif len(raw) or 0 in shape:
        values = raw.view(dtype).reshape(shape)
    given = table.Quantization()
    if dtype.kind not in "iu" or not given or not given.ScaleLength():
        return Tensor(name, shape, signature, dtype, values)
    scales = given.ScaleAsNumpy()
    if len(scales) > 1 and (values is None or len(scales) not in shape):
        raise ValueError("the scales do not fit their tensor")
    zeros = np.broadcast_to(given.ZeroPointAsNumpy(), scales.shape)
    # Some converters give a bias the axis of its depthwise kernel.
    axis = given.QuantizedDimension() if len(shape) > 1 else 0
    return Tensor(name, shape, signature, dtype, values, scales, zeros, axis)


def _operator(model: Any, table: Any, tensors: dict[int, Tensor]) -> Operator:
    if table.OpcodeIndex() >= model.OperatorCodesLength():
        raise ValueError("an operator's code is missing")
    code = model.OperatorCodes(table.OpcodeIndex())
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    op = _OPERATORS.get(number, f"BUILTIN_{number}")
    return Operator(
        f"custom.{_text(code.CustomCode())[:60]}" if op == "CUSTOM" else op,
        tuple(None if index == -1 else tensors[index] for index in _list(table.InputsAsNumpy())),
        tuple(tensors[index] for index in _list(table.OutputsAsNumpy())),
        {"Custom": table.CustomOptionsAsNumpy()} if op == "CUSTOM" else _options(table),
    )


def _options(table: Any) -> dict[str, Any]:
    kind = getattr(tflite, _OPTIONS.get(table.BuiltinOptionsType(), ""), None)
    if kind is None or (place := table.BuiltinOptions()) is None:
        return {}
    options = kind()
    options.Init(place.Bytes, place.Pos)
    found = {}
    for name, getter in vars(kind).items():
        if name.endswith("AsNumpy"):
            found[name.removesuffix("AsNumpy")] = _list(getter(options))
        elif hasattr(getter, "__code__") and getter.__code__.co_argcount == 1:
            found[name] = getter(options)
    return found
