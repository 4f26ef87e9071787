"""An ONNX file as plain data: checked, in running order, with every opset's defaults filled in."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import SparseTensorProto, TensorProto, checker, defs, helper, inliner, numpy_helper

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError, describe
from cnnstudio.core.limits import MAX_WEIGHTS
from cnnstudio.core.model_reader import ModelReader
from cnnstudio.data.reading import Question, Unclear
from cnnstudio.formats.onnx_in.folding import FLOATS
from cnnstudio.formats.onnx_in.naming import block_name

FIRST_OPSET = 7
_MAX_NODES = ModelReader.max_nodes
_MAX_FILE_BYTES = 2**31  # protobuf's own limit
_STANDARD = ("", "ai.onnx")


@dataclass(frozen=True)
class Entry:
    """A node as the file has it. `roles` are the standard's names for its inputs."""

    op: str
    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, Any]
    roles: tuple[str, ...]
    block_name: str
    flaw: str


@dataclass(frozen=True)
class Graph:
    entries: list[Entry]
    constants: dict[str, Array]
    outputs: list[str]


@dataclass(frozen=True)
class Source:
    graph: Graph
    opset: int
    input: str
    shape: tuple[int | None, ...]  # None where the file leaves a size open
    dtype: np.dtype[Any]
    is_half: bool
    metadata: dict[str, str]


def parse(path: Path) -> onnx.ModelProto:
    """Leaves the weights in side files unread, but holds their sizes to the limit."""
    if path.stat().st_size >= _MAX_FILE_BYTES:
        raise StudioError(f"It is past ONNX's limit of {_MAX_FILE_BYTES:,} bytes.")
    _refuse_pointer(path)
    data = path.read_bytes()
    try:
        model = onnx.load_model_from_string(data)
    except Exception:  # each of protobuf's back ends has errors of its own
        raise StudioError("It is damaged or cut short, or is not an ONNX file.") from None
    if not model.graph.output or not model.opset_import:
        raise StudioError("It holds no network: it is cut short, or is not an ONNX file.")
    _count_values([*model.graph.initializer, *model.graph.sparse_initializer])
    return model


def translate(path: Path, reader: type[ModelReader]) -> onnx.ModelProto:
    _refuse_pointer(path)
    try:
        model = reader().read(path)
        if not isinstance(model, onnx.ModelProto):
            raise TypeError("read must return an onnx.ModelProto")
    except (StudioError, OSError, MemoryError):
        raise
    except PLUGIN_FAILURES as error:
        raise StudioError(f"The reader {reader.__name__} failed: {describe(error)}") from error
    _count_values([*model.graph.initializer, *model.graph.sparse_initializer])
    return model


def _refuse_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(64).startswith(b"version https://git-lfs"):
            raise StudioError("It is only a Git LFS pointer. Fetch the model with `git lfs pull`.")


def source_of(model: onnx.ModelProto, folder: Path, up_to: str | None = None) -> Source:
    if model.functions:
        _check_unfolded_size(model)
        model = inliner.inline_local_functions(model)
    reader = _Reader(model, folder)
    graph = reader.graph(model.graph)
    # Old files list their weights among the inputs.
    inputs = [each for each in model.graph.input if each.name not in graph.constants]
    if up_to is not None:
        graph = part_for(graph, up_to)
        needed = {name for entry in graph.entries for name in names_read(entry)}
        inputs = [each for each in inputs if each.name in needed]
    elif len(outputs := list(dict.fromkeys(graph.outputs))) > 1:
        text = f"It has {len(outputs)} outputs, and a network has one."
        raise Unclear(Question.about("up_to", text, outputs))
    if len(inputs) != 1:
        listed = f" ({', '.join(repr(each.name) for each in inputs[:6])})" if inputs else ""
        raise StudioError(f"It has {len(inputs)} inputs{listed}, and a network has one.")
    graph = replace(graph, outputs=graph.outputs[:1])
    name, kind = inputs[0].name, inputs[0].type.tensor_type
    if kind.elem_type not in helper.get_all_tensor_dtypes() or len(kind.shape.dim) < 2:
        raise StudioError(f"Its input {name!r} needs a stated shape, with a batch axis in front.")
    shape = tuple(dim.dim_value if dim.dim_value > 0 else None for dim in kind.shape.dim)
    dtype = (
        np.float32 if kind.elem_type in FLOATS else helper.tensor_dtype_to_np_dtype(kind.elem_type)
    )
    is_half = bool({kind.elem_type, *reader.types} & {TensorProto.FLOAT16, TensorProto.BFLOAT16})
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    return Source(graph, reader.opset, name, shape, np.dtype(dtype), is_half, metadata)


class _Reader:
    def __init__(self, model: onnx.ModelProto, folder: Path) -> None:
        self.folder, self.types, self.sparse_values = folder, set[int](), 0
        versions = {each.domain: each.version for each in model.opset_import}
        self.opset = max(versions.get(domain, 0) for domain in _STANDARD)
        if not FIRST_OPSET <= self.opset <= defs.onnx_opset_version():
            raise StudioError(
                f"It uses opset {self.opset}, and only {FIRST_OPSET} to "
                f"{defs.onnx_opset_version()} can be read. Export it again with one of those."
            )
        self.context = checker.C.CheckerContext()
        self.context.ir_version = onnx.IR_VERSION
        self.context.opset_imports = dict.fromkeys(_STANDARD, self.opset)

    def graph(self, graph: onnx.GraphProto) -> Graph:
        if len(graph.node) > _MAX_NODES:
            raise StudioError(
                f"Its {len(graph.node):,} nodes are past the limit of {_MAX_NODES:,}."
            )
        constants = {tensor.name: self._array(tensor) for tensor in graph.initializer}
        constants |= {each.values.name: self._dense(each) for each in graph.sparse_initializer}
        entries = [self._entry(node, constants) for node in graph.node]
        names = [
            *(t.name for t in graph.initializer),
            *(t.values.name for t in graph.sparse_initializer),
            *(n for e in entries for n in e.outputs if n),
        ]
        if len(set(names)) < len(names):
            raise StudioError("It is damaged: two of its tensors have the same name.")
        return Graph(_in_running_order(entries), constants, [each.name for each in graph.output])

    def _array(self, tensor: TensorProto) -> Array:
        _count_values([tensor])
        self.types.add(tensor.data_type)
        side = {entry.key: entry.value for entry in tensor.external_data}.get("location")
        if side and not (self.folder / side).is_file():
            raise StudioError(f"Its weights are in {side}, which must be in the same folder.")
        try:
            values = numpy_helper.to_array(tensor, str(self.folder))
        except (ValueError, TypeError, KeyError, AssertionError, checker.ValidationError) as error:
            place = f" from {side}" if side else ""
            raise StudioError(f"{tensor.name!r} cannot be read{place}: {error}") from None
        return values.astype(np.float32, copy=False) if tensor.data_type in FLOATS else values

    def _dense(self, sparse: SparseTensorProto) -> Array:
        """An index is a cell's number, or a row of its coordinates."""
        self.sparse_values = _count_values([sparse], self.sparse_values)
        values, indices = self._array(sparse.values), self._array(sparse.indices)
        dense = np.zeros(tuple(sparse.dims), values.dtype)
        try:
            cells = (
                tuple(indices.T) if indices.ndim == 2 else np.unravel_index(indices, dense.shape)
            )
            dense.flat[np.ravel_multi_index(cells, dense.shape).reshape(values.shape)] = values
        except (ValueError, TypeError):
            name = sparse.values.name
            raise StudioError(f"It is damaged: the indices of {name!r} do not fit it.") from None
        return dense

    def _entry(self, node: onnx.NodeProto, constants: dict[str, Array]) -> Entry:
        op = node.op_type if node.domain in _STANDARD else f"{node.domain}.{node.op_type}"
        given, roles, flaw = list(node.attribute), tuple[str, ...](), ""
        if defs.has(op, self.opset):
            schema = defs.get_schema(op, self.opset)
            roles = tuple(each.name for each in schema.inputs)
            defaults = (each.default_value for each in schema.attributes.values())
            given = [*(each for each in defaults if each.type), *given]
            try:
                # The checker knows neither a branch's surroundings nor a side file's folder.
                if op not in ("If", "Loop", "Scan", "Constant"):
                    node.domain = ""
                    checker.check_node(node, self.context)
            except checker.ValidationError as error:
                flaw = f"It breaks the standard: {str(error).splitlines()[0]}"
        attributes = {each.name: self._value(each) for each in given}
        name = node.name or next(iter(node.output), "")
        label = block_name(node, [each for each in node.input if each in constants])
        return Entry(
            op, name, tuple(node.input), tuple(node.output), attributes, roles, label, flaw
        )

    def _value(self, attribute: onnx.AttributeProto) -> Any:
        value = helper.get_attribute_value(attribute)
        if isinstance(value, TensorProto):
            return self._array(value)
        if isinstance(value, SparseTensorProto):
            return self._dense(value)
        if isinstance(value, onnx.GraphProto):
            return self.graph(value)
        if isinstance(value, float):
            return float(str(np.float32(value)))  # 0.1 as it was typed, not 0.10000000149
        return value.decode(errors="replace") if isinstance(value, bytes) else value


def _count_values(tensors: Iterable[TensorProto | SparseTensorProto], count: int = 0) -> int:
    """From the stated shapes, so that nothing past the limit is allocated."""
    for tensor in tensors:
        if min(tensor.dims, default=0) < 0:
            name = tensor.name if isinstance(tensor, TensorProto) else tensor.values.name
            raise StudioError(f"It is damaged: {name!r} has a negative size.")
        count += math.prod(tensor.dims)
    if count > MAX_WEIGHTS:
        raise StudioError(f"It claims {count:,} weights, past the limit of {MAX_WEIGHTS:,}.")
    return count


def _check_unfolded_size(model: onnx.ModelProto) -> None:
    """Functions that call functions can unfold into any number of nodes."""
    bodies = {(each.domain, each.name): each.node for each in model.functions}
    waiting, count = list(model.graph.node), 0
    while waiting:
        node = waiting.pop()
        waiting += bodies.get((node.domain, node.op_type), ())
        waiting += (inner for each in node.attribute for inner in each.g.node)
        if (count := count + 1) + len(waiting) > _MAX_NODES:
            raise StudioError(f"Its functions unfold past the limit of {_MAX_NODES:,} nodes.")


def names_read(entry: Entry) -> Iterator[str]:
    yield from filter(None, entry.inputs)
    for value in entry.attributes.values():
        if isinstance(value, Graph):
            yield from (name for inner in value.entries for name in names_read(inner))


def part_for(graph: Graph, name: str) -> Graph:
    """The part of the graph that one tensor needs."""
    if not any(name in entry.outputs for entry in graph.entries):
        text = f"It has no output or inner tensor named {name!r}."
        raise Unclear(Question.about("up_to", text, graph.outputs))
    needed, entries = {name}, []
    for entry in reversed(graph.entries):
        if needed.intersection(entry.outputs):
            entries.append(entry)
            needed.update(names_read(entry))
    return Graph(entries[::-1], graph.constants, [name])


def _in_running_order(entries: list[Entry]) -> list[Entry]:
    """The standard asks for sorted nodes, but older converters did not all sort them."""
    makers = {name: i for i, entry in enumerate(entries) for name in entry.outputs}
    needs = {i: [makers[n] for n in names_read(e) if n in makers] for i, e in enumerate(entries)}
    if all(j < i for i, earlier in needs.items() for j in earlier):
        return entries
    try:
        return [entries[i] for i in TopologicalSorter(needs).static_order()]
    except CycleError:
        raise StudioError("It is damaged: its nodes form a circle.") from None
