"""The recorded operators, simplified into the functions that the C code calls."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.shapes import SETTING_INPUTS
from cnnstudio.core.recorder import cannot_write, record
from cnnstudio.formats.c.elementwise import FORMULAS

_NO_OPS = ("Identity", "Dropout")
VIEWS = ("Reshape", "Flatten")  # the same numbers in the same place


def size_of(value: Value) -> int:
    return math.prod(filter(None, value.shape))


def is_literal(value: Value, reader: Node) -> bool:
    """One number in a formula is written where it is used."""
    return value.array is not None and value.array.size == 1 and reader.kind in FORMULAS


@dataclass
class Call:
    """One C function: an operator, or several elementwise ones of a block, fused."""

    nodes: list[Node]

    @property
    def output(self) -> Value:
        return self.nodes[-1].output

    @cached_property
    def reads(self) -> dict[Value, Node]:
        """The arrays that it reads, each with the operator that does."""
        inner = {node.output for node in self.nodes}
        return {
            value: node
            for node in self.nodes
            for value in node.operands
            if value not in inner and not is_literal(value, node)
        }


class Program:
    """No weight is read until `array_of` asks for it."""

    def __init__(self, network: Network) -> None:
        self.recording = recording = record(network, "C")
        self.folded: dict[int, int] = {}  # from a block to the batch norm that went into it
        self._derived: dict[Value, Callable[[], Array]] = {}
        same: dict[Value | None, Value] = {}
        nodes = []
        for node in recording.nodes:
            inputs = tuple(same.get(value, value) for value in node.inputs)
            if node.output.fixed:
                self._derived[node.output] = partial(self._evaluated, node)
            elif node.kind in _NO_OPS:
                same[node.output] = same.get(node.inputs[0], node.operands[0])
            else:
                nodes.append(replace(node, inputs=self._data(node, inputs)))
        self.input, self.output = recording.input, same.get(recording.output, recording.output)
        self._readers = Counter([self.output, *(v for node in nodes for v in node.operands)])
        self.calls = list(self._fused(self._without_batch_norm(nodes)))
        self.constants = {v: n for call in self.calls for v, n in call.reads.items() if v.fixed}

    @property
    def weight_count(self) -> int:
        return sum(map(size_of, self.constants))

    def array_of(self, value: Value) -> Array:
        with np.errstate(all="ignore"):
            return (
                self._derived[value]() if value in self._derived else self.recording.array_of(value)
            )

    def _data(self, node: Node, inputs: tuple[Value | None, ...]) -> tuple[Value | None, ...]:
        """Without the inputs that are in `node.settings`, which take no memory."""
        if node.kind == "Gather":
            return inputs[0], replace(node.operands[1], array=node.settings["cells"])
        return inputs[:1] if node.kind in SETTING_INPUTS else inputs

    def _evaluated(self, node: Node) -> Array:
        if node.kind in VIEWS:
            return self.array_of(node.operands[0]).reshape(node.output.shape)
        from cnnstudio.formats.evaluation import evaluate

        return evaluate([node], {v: self.array_of(v) for v in node.operands}, node.output)

    def _without_batch_norm(self, nodes: list[Node]) -> list[Node]:
        """It becomes part of the weights before it, or else one factor and one offset a channel."""
        makers: dict[Value, Node] = {}
        for node in nodes:
            if node.kind == "BatchNormalization":
                x, *statistics = node.operands
                if not all(value.fixed for value in statistics):
                    reason = "That writer lacks a BatchNormalization with computed statistics."
                    raise cannot_write(self.recording.network, node.output.block, "C", reason)
                maker = makers.get(x)
                if maker and self._readers[x] == 1 and _takes_batch_norm(maker):
                    node = self._folded(makers.pop(x), node)
                else:
                    node = self._rescaling(node)
            makers[node.output] = node
        return list(makers.values())

    def _folded(self, maker: Node, norm: Node) -> Node:
        x, weights, bias = *maker.operands[:2], maker.optional(2)
        self.folded[norm.output.block] = weights.block

        def scaled() -> Array:
            values = self.array_of(weights)
            return values * self._factor(norm).reshape(-1, *[1] * (values.ndim - 1))

        kernel = self._constant(replace(weights, array=None), scaled)
        shift = replace(kernel, shape=weights.shape[:1], weight="bias")
        inputs = (x, kernel, self._constant(shift, partial(self._offset, norm, bias)))
        return replace(maker, inputs=inputs, output=norm.output)

    def _rescaling(self, norm: Node) -> Node:
        x, scale = norm.operands[:2]
        each = replace(scale, shape=scale.shape + (1,) * (x.ndim - 2), array=None)
        factor = self._constant(replace(each, weight="factor"), partial(self._factor, norm))
        offset = self._constant(replace(each, weight="offset"), partial(self._offset, norm, None))
        return replace(norm, inputs=(x, factor, offset))

    def _constant(self, value: Value, compute: Callable[[], Array]) -> Value:
        self._derived[value] = compute
        return value

    def _factor(self, norm: Node) -> Array:
        scale, _, _, variance = map(self.array_of, norm.operands[1:])
        return np.asarray(scale / np.sqrt(variance + norm.settings["epsilon"]))

    def _offset(self, norm: Node, bias: Value | None) -> Array:
        _, shift, mean, _ = map(self.array_of, norm.operands[1:])
        start = self.array_of(bias) if bias else 0
        return np.asarray((start - mean) * self._factor(norm) + shift)

    def _fused(self, nodes: list[Node]) -> Iterator[Call]:
        """x · sigmoid(x) is one loop, and needs no room for the sigmoid."""
        for _, group in groupby(
            nodes, lambda n: (n.output.block, n.output.shape) if n.kind in FORMULAS else n
        ):
            run = list(group)
            inside = Counter(value for node in run for value in node.operands)
            if all(inside[node.output] == self._readers[node.output] for node in run[:-1]):
                yield Call(run)
            else:
                yield from (Call([node]) for node in run)


def _takes_batch_norm(node: Node) -> bool:
    return node.kind in ("Conv", "Gemm") and all(value.fixed for value in node.operands[1:])
