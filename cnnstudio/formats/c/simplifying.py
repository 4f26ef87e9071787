"""The recorded operators with less to do: constants worked out, and batch norm folded away."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.int8.plan import Plan
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import VIEWS, Node
from cnnstudio.core.operators.shapes import SETTING_INPUTS
from cnnstudio.core.operators.sliding import is_weighted, rows_first
from cnnstudio.core.recorder import Recording, cannot_write
from cnnstudio.formats.c.call import Constant, constant

_NO_OPS = ("Identity", "Dropout")
# Two kinds of node that are not ONNX's. The first stands for a whole int8 stage, and the second
# puts a float block's output on its grid.
STAGE, ROUNDING = "Int8", "Quantise"


class Simplified:
    """No weight is read until `array_of` asks for it."""

    def __init__(self, recording: Recording, plan: Plan | None) -> None:
        self.recording, self._plan = recording, plan
        self.folded: dict[Value, int] = {}  # from an output to the block that took its batch norm
        self._same: dict[Value | None, Value] = {}
        self._outputs: dict[int, Value] = {}
        nodes = list(self._by_block())
        self.output = self._outputs[recording.network.ids[-1]]
        self.readers = Counter([self.output, *(v for node in nodes for v in node.operands)])
        self.nodes = self._without_batch_norm(nodes)

    def array_of(self, value: Value) -> Array:
        with np.errstate(all="ignore"):
            if isinstance(value, Constant):
                return value.compute()
            return self.recording.array_of(value)

    def _by_block(self) -> Iterator[Node]:
        recording, plan = self.recording, self._plan
        recorded = {i: list(run) for i, run in groupby(recording.nodes, lambda n: n.output.block)}
        stages = {block: stage for stage in (plan.stages if plan else ()) for block in stage.blocks}
        for block, output in recording.outputs.items():
            for source in recording.network.steps[block].sources:
                self._same[recording.outputs[source]] = self._outputs[source]
            nodes = list(self._computed(recorded.get(block, [])))
            self._outputs[block] = last = self._same.get(output, output)
            if stage := stages.get(block):
                if block == stage.blocks[-1]:
                    self._outputs[block] = result = replace(last, block=block)
                    inputs = tuple(self._outputs[source] for source in stage.sources)
                    settings = {"stage": stage, "nodes": nodes, "last": last}
                    yield Node(STAGE, inputs, {}, result, settings)
                continue
            yield from nodes
            if plan and block in plan.grids:
                self._outputs[block] = result = replace(last, block=block)
                yield Node(ROUNDING, (last,), {}, result, {"grid": plan.grids[block]})

    def _computed(self, nodes: list[Node]) -> Iterator[Node]:
        """Those that depend on the input and change it."""
        for node in nodes:
            inputs = tuple(self._same.get(value, value) for value in node.inputs)
            node, y = replace(node, inputs=inputs), node.output
            if y.fixed:
                self._same[y] = constant(y, "", y.shape, y.dtype, partial(self._evaluated, node))
            elif node.kind in _NO_OPS:
                self._same[y] = node.operands[0]
            elif node.kind == "Gather":
                cells = replace(node.operands[1], array=node.settings["cells"])
                yield replace(node, inputs=(inputs[0], cells))
            else:  # inputs that are in `node.settings` take no memory
                yield replace(node, inputs=inputs[:1]) if node.kind in SETTING_INPUTS else node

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
                if maker and self.readers[x] == 1 and has_weights(maker):
                    node = self._folded(makers.pop(x), node)
                else:
                    node = self._rescaling(node)
            makers[node.output] = node
        return list(makers.values())

    def _folded(self, maker: Node, norm: Node) -> Node:
        x, weights, bias = *maker.operands[:2], maker.optional(2)
        self.folded[norm.output] = self.folded.get(maker.output, maker.output.block)

        def scaled() -> Array:
            rows = rows_first(maker, self.array_of(weights))
            return rows_first(maker, rows * self._factor(norm).reshape(-1, *[1] * (rows.ndim - 1)))

        kernel = constant(weights, weights.weight, weights.shape, "f4", scaled)
        offset = partial(self._offset, norm, bias)
        inputs = (x, kernel, constant(weights, "bias", norm.output.shape[1:2], "f4", offset))
        return replace(maker, inputs=inputs, output=norm.output)

    def _rescaling(self, norm: Node) -> Node:
        x, scale = norm.operands[:2]
        shape = scale.shape + (1,) * (x.ndim - 2)
        factor = constant(scale, "factor", shape, "f4", partial(self._factor, norm))
        offset = constant(scale, "offset", shape, "f4", partial(self._offset, norm, None))
        return replace(norm, inputs=(x, factor, offset))

    def _factor(self, norm: Node) -> Array:
        scale, _, _, variance = map(self.array_of, norm.operands[1:])
        return np.asarray(scale / np.sqrt(variance + norm.settings["epsilon"]))

    def _offset(self, norm: Node, bias: Value | None) -> Array:
        _, shift, mean, _ = map(self.array_of, norm.operands[1:])
        start = self.array_of(bias) if bias else 0
        return np.asarray((start - mean) * self._factor(norm) + shift)


def has_weights(node: Node) -> bool:
    """Whether it is a convolution or a dense layer whose weights are the same for every input."""
    return is_weighted(node) and all(value.fixed for value in node.operands[1:])
