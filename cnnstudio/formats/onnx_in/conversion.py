"""One pass over the graph, for one input shape: each node gives constants, a view or blocks."""

import copy
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pluggy

from cnnstudio.core.arrays import Array, Shape, printable, shape_text
from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError, describe
from cnnstudio.core.layouts import batch_of
from cnnstudio.core.limits import MAX_ACTIVATIONS
from cnnstudio.core.onnx_nodes import (
    Context,
    Draft,
    Node,
    Refused,
    Tensor,
    check_size,
    flat_indices,
)
from cnnstudio.formats.onnx_in.folding import FLOATS, MOVES, RESHAPES, folded, is_foldable, moved
from cnnstudio.formats.onnx_in.quantised import Dequantiser
from cnnstudio.formats.onnx_in.reading import Entry, Graph, Source, names_read

_MAX_ATTRIBUTE = 4096  # a constant input up to this size is also given as an attribute
_MAX_COLOURS = 4
_SAME_VALUES = (*RESHAPES, "Transpose", "Identity", "Cast")
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


class NodeError(StudioError):
    def __init__(self, entry: Entry | Node, cause: StudioError) -> None:
        super().__init__(printable(f"The node {entry.name!r} ({entry.op}) stops it. {cause}"))
        self.cause, self.entry = cause, entry


class _InputLayoutChange(BaseException):
    """Restarts the pass with the input in this layout. No plugin's `except` may catch it."""

    def __init__(self, layout: Array) -> None:
        self.layout = layout


def convert_graph(source: Source, shape: Shape, hooks: Mapping[str, pluggy.HookRelay]) -> Draft:
    """The block that gives the graph's output."""
    check_size(shape[1:])
    layout = flat_indices(shape[1:])
    if shape[-1] <= _MAX_COLOURS < shape[1] and 3 <= len(shape) <= 4:
        layout = np.moveaxis(layout, -1, 0)
    if layout.ndim > 3:
        layout = layout.reshape([n for n in layout.shape if n > 1] or 1)
    try:
        return _Converter(source, shape, hooks, layout, is_open=True).output()
    except _InputLayoutChange as other:
        return _Converter(source, shape, hooks, other.layout, is_open=False).output()


class _Converter:
    def __init__(
        self,
        source: Source,
        shape: Shape,
        hooks: Mapping[str, pluggy.HookRelay],
        layout: Array,
        is_open: bool,
    ) -> None:
        self.source, self.hooks, self.layout, self.is_open = source, hooks, layout, is_open
        self.sample, self.count, self.values_left = (1, *shape[1:]), 0, MAX_ACTIVATIONS
        self.arrangements: dict[tuple[Draft, Shape, bytes], Draft] = {}
        self.readers = Counter(
            name
            for entry in source.graph.entries
            if entry.op not in ("Shape", "Size")
            for name in names_read(entry)
        )
        precision = 2e-3 if source.is_half else 1e-5
        self.context = Context(shape[0], precision, self._arrange, lambda node: folded(node)[0])
        cells = np.argsort(layout, None).astype(np.int32).reshape(self.sample)
        first = Tensor(self.context, Draft(layout.shape, name=""), self.sample).view(cells)
        first.shared = self.readers[source.input] > 1
        self.values: dict[str, Any] = {source.input: first}
        self.origins: dict[str, str] = {}  # of constants that are another one, rearranged
        self.integers = {source.input} if source.dtype.kind != "f" else set()
        self.dequantiser = Dequantiser(source, self._from_plugins)

    def output(self) -> Draft:
        with np.errstate(all="ignore"):
            (y,) = self._run(self.source.graph)
        if not isinstance(y, Tensor):
            raise StudioError("Its output does not depend on its input.")
        sizes = y.sample[1:] if y.sample[:1] == (1,) else y.sample
        if y.sample[0:1] != (1,) and y.ndim > 1:
            raise StudioError(f"Its output of {shape_text(y.shape)} has no batch axis in front.")
        filled = tuple(n for n in sizes if n != 1)
        is_scores = len(filled) <= 1 and y.block.shape[0] == y.cells.size
        if is_scores or not 1 <= len(sizes) <= 3:
            sizes = filled or (1,)
        try:
            return y.gather(y.cells.reshape(sizes))
        except StudioError as error:
            raise NodeError(y.node, error) if y.node else error from None

    def _run(self, graph: Graph) -> list[Any]:
        self.values |= graph.constants
        for entry in graph.entries:
            node = self._node(entry)
            try:
                results = self._results(entry, node)
            except NodeError as error:
                results = [Refused(error, node)] * len(entry.outputs)
            except StudioError as error:
                maker = None if entry.flaw else node  # no pattern may match a flawed node
                results = [Refused(NodeError(entry, error), maker)] * len(entry.outputs)
            for index, name in enumerate(entry.outputs):
                if index < len(results):
                    y = results[index]
                else:
                    extra = StudioError(f"Its output {name!r} is not one that a block gives.")
                    y = Refused(NodeError(entry, extra), node)
                self.values[name] = self._annotated(entry, node, name, y)
        return [self._value(name) for name in graph.outputs]

    def _value(self, name: str) -> Any:
        if name not in self.values:
            raise StudioError(f"It is damaged: nothing in it gives the tensor {name!r}.")
        return self.values[name]

    def _node(self, entry: Entry) -> Node:
        inputs = tuple(self._value(name) if name else None for name in entry.inputs)
        while inputs and inputs[-1] is None:
            inputs = inputs[:-1]
        attributes = dict(entry.attributes)
        for role, x in list(zip(entry.roles, inputs, strict=False))[1:]:
            if isinstance(x, np.ndarray) and x.size <= _MAX_ATTRIBUTE and x.ndim <= 1:
                attributes[role] = x.tolist()
        if entry.op == "Split":
            attributes["outputs"] = len(entry.outputs)
        self.count += 1
        return Node(entry.op, inputs, attributes, entry.name, self.source.opset, self.count)

    def _results(self, entry: Entry, node: Node) -> list[Any]:
        if entry.flaw:
            raise StudioError(entry.flaw)
        is_move = node.op in RESHAPES or node.op in MOVES
        keeps_type = node.op not in ("Cast", "Shape", "Size")
        is_integer = keeps_type and self.integers.intersection(entry.inputs)
        if is_integer and not node.op.endswith("DequantizeLinear"):
            self.integers.update(entry.outputs)
        try:
            if (real := self.dequantiser.result(entry, node, bool(is_integer))) is not None:
                return [real]
            if is_integer and not is_move and node.op != "Identity":
                raise StudioError("It computes with whole numbers, and blocks with real ones.")
            if node.op == "If" and isinstance(node.inputs[0], np.ndarray):
                return self._run(
                    node.attributes["then_branch" if node.inputs[0] else "else_branch"]
                )
            if is_foldable(node):
                return folded(node)
            if node.op == "Identity" or (node.op == "Cast" and node.attributes["to"] in FLOATS):
                return [node.inputs[0]]
            if is_move and not any(isinstance(x, Tensor) for x in node.inputs[1:]):
                return moved(node)
            if (y := self._from_plugins(node)) is not None:
                return [y]
            raise StudioError(node.attributes.get("refusal", "No block computes this operator."))
        except StudioError:
            for x in node.inputs:
                if isinstance(x, Refused):  # the first cause is the one to tell
                    raise x.error from None
            raise
        except _MALFORMED as error:
            raise StudioError(f"Its inputs and settings do not fit together ({error}).") from error

    def _from_plugins(self, node: Node) -> Tensor | None:
        """The built-ins are asked last, so that a plugin can take a pattern of their nodes."""
        *others, _ = plugins = list(self.hooks)[::-1]
        for plugin in plugins:
            try:
                y = self.hooks[plugin].cnnstudio_onnx(node=node)
                if y is not None and not isinstance(y, Tensor):
                    raise TypeError("cnnstudio_onnx must return a Tensor or None")
            except PLUGIN_FAILURES as error:
                if isinstance(error, StudioError) or plugin not in others:
                    raise
                raise StudioError(f"The plugin {plugin} failed: {describe(error)}") from error
            if y is not None:
                return y
        return None

    def _annotated(self, entry: Entry, node: Node, name: str, y: Any) -> Any:
        """A result with its `node` and `shared` set, and its new block named."""
        if isinstance(y, Refused):
            return y
        if isinstance(y, np.ndarray):
            self._count_values(y.size if y.base is None else 0)
            if node.op in _SAME_VALUES:
                self.origins[name] = self.origins.get(entry.inputs[0], entry.inputs[0])
            return y
        self._count_values(0 if y.order is None else y.order.size)
        readers = self.readers[name] + (name in self.source.graph.outputs)
        if node.op == "If" or any(y is x for x in node.inputs):
            y.shared |= readers > 1
            return y
        y = copy.copy(y)
        tensors = [x for x in node.inputs if type(x) is Tensor]
        y.node = node
        y.shared = readers > 1 or any(x.shared and x.block is y.block for x in tensors)
        if all(x.block is not y.block for x in tensors):
            weights = (n for n, x in zip(entry.inputs, node.inputs, strict=False) if _is_weight(x))
            y.block.origins |= {self.origins.get(each, each) for each in weights}
            self.dequantiser.note_weights(y.block)
        block, label = y.block, entry.block_name
        while block.name is None:
            block.name, label, block = label, "", block.sources[0]
        return y

    def _count_values(self, values: int) -> None:
        self.values_left -= values
        if self.values_left < 0:
            raise StudioError(f"Its tensors are past the limit of {MAX_ACTIVATIONS:,} values.")

    def _arrange(self, block: Draft, cells: Array) -> Draft:
        if cells.shape == block.shape and np.array_equal(cells, flat_indices(block.shape)):
            return block
        if not cells.size:
            raise StudioError("Its input is empty.")
        self._fold_into_input(block, cells)
        key = (block, cells.shape, cells.tobytes())
        if key not in self.arrangements:
            x = Tensor(self.context, block, (1, *block.shape))
            y = self._from_plugins(Node("Rearrange", (x,), {"cells": cells}))
            if y is None:
                raise StudioError("Its input is reordered in a way that no block can.")
            y.block.name = y.block.name or ""
            self.arrangements[key] = y.block
        return self.arrangements[key]

    def _fold_into_input(self, block: Draft, cells: Array) -> None:
        """The input takes on the layout itself, if arrays meant for the file still read right."""
        while len(block.sources) == 1 and block.sources[0].shape == block.shape:
            block = block.sources[0]
        if not self.is_open or block.sources or cells.ndim < 2 or cells.size != block.size:
            return
        layout = self.layout.ravel()[cells]
        for count in (1, 2):
            given = flat_indices(self.sample).repeat(count, 0)
            is_flat = given.ndim == 2 and layout.ndim == 3
            read = given.reshape(-1, *layout.shape) if is_flat else batch_of(given, layout.shape)
            if read is None or not np.array_equal(read, layout[None].repeat(count, 0)):
                return
        raise _InputLayoutChange(layout)


def _is_weight(x: Any) -> bool:
    """Exporters merge equal constants, so a number, or a vector of one number, shows no tie."""
    if not isinstance(x, np.ndarray) or x.dtype.kind != "f" or x.size < 2:
        return False
    return x.squeeze().ndim > 1 or bool(np.ptp(x))
