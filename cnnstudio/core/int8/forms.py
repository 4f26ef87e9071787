"""Which integer form a block has. It is read from the operators that the block exports."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING

from cnnstudio.core.arrays import Shape
from cnnstudio.core.block import Block
from cnnstudio.core.errors import PLUGIN_FAILURES
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import VIEWS, Node
from cnnstudio.core.operators.shapes import ELEMENTWISE
from cnnstudio.core.operators.sliding import is_weighted
from cnnstudio.core.recorder import Recorder

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

_MOST_TERMS = 30_000  # of one sum, which then fits 31 bits whatever its terms are
_MOST_ADDENDS = 8
_PASSING = (*VIEWS, "Identity", "Dropout")
_PICKING = ("Transpose", "Slice", "Gather", "Concat", "Pad")
_EXTREMES = ("MaxPool", "GlobalMaxPool", "ReduceMax", "ReduceMin")


class Kind(Enum):
    WEIGHTED = auto()  # a convolution or a dense layer
    AFFINE = auto()  # a factor and an offset for each channel, as in batch norm
    CLAMP = auto()  # ReLU and its like
    FUNCTION = auto()  # any other function of one value
    MOVE = auto()  # each output is one of the inputs
    SUM = auto()
    PRODUCT = auto()
    AVERAGE = auto()  # of a window
    MEAN = auto()  # of a whole map


@dataclass(frozen=True)
class Form:
    kind: Kind
    nodes: list[Node]  # without those that only pass values on


def form_of(network: Network, block: Block) -> Form | None:
    op, step = Recorder(), network.steps[block.id]
    shapes = [network.steps[source].shape or () for source in step.sources]
    inputs = tuple(map(op.source, shapes))
    try:
        op.layer(block.layer, step, inputs)
    except PLUGIN_FAILURES:
        return None
    computed = [node for node in op.nodes if not node.output.fixed]
    nodes = [node for node in computed if node.kind not in _PASSING]
    shape, kinds = step.shape or (), [node.kind for node in nodes]
    kind = None
    if all(map(_is_move, computed)):
        kind = Kind.MOVE
    elif len(inputs) > 1:
        operands = [value.shape[1:] for node in nodes for value in node.operands]  # once reshaped
        if _reads_each_once(nodes, inputs) and all(
            each and _spans_channels(each, shape) for each in (*shapes, *operands)
        ):
            if set(kinds) <= {"Add", "Sub", "Neg"} and len(inputs) <= _MOST_ADDENDS:
                kind = Kind.SUM
            elif kinds == ["Mul"]:
                kind = Kind.PRODUCT
    elif len(nodes) == 1 and nodes[0].operands[0] is inputs[0] and not _is_elementwise(nodes[0]):
        kind = _reduction(nodes[0], shape)
    elif all(_is_elementwise(node) and node.output.shape[1:] == shape for node in nodes):
        kind = _elementwise(nodes, shape) if shapes == [shape] else None
    return kind and Form(kind, nodes)


def _spans_channels(shape: Shape, whole: Shape) -> bool:
    """Whether it has the whole shape, or one value for each channel of it."""
    return shape == whole or (shape[0] == whole[0] and set(shape[1:]) <= {1})


def _is_move(node: Node) -> bool:
    if node.kind == "Resize":
        return bool(node.settings["mode"] == "nearest")
    has_constant = node.kind == "Concat" and any(value.fixed for value in node.operands)
    return node.kind in (*_PASSING, *_PICKING, *_EXTREMES) and not has_constant


def _is_elementwise(node: Node) -> bool:
    return node.kind in (*ELEMENTWISE, "BatchNormalization")


def _reads_each_once(nodes: list[Node], inputs: tuple[Value, ...]) -> bool:
    read = [value for node in nodes for value in node.operands]
    is_tree = len(set(read)) == len(read) == len(inputs) + len(nodes) - 1
    return is_tree and not any(value.fixed for value in read)


def _reduction(node: Node, shape: Shape) -> Kind | None:
    x, *others = node.operands
    is_whole = node.output.shape[1:] == shape
    if is_weighted(node) and is_whole:
        is_stored = all(value.weight or value.array is not None for value in others)
        terms = math.prod(others[0].shape) // shape[0]
        return Kind.WEIGHTED if is_stored and terms <= _MOST_TERMS else None
    if node.kind == "AveragePool" and is_whole:
        return Kind.AVERAGE
    is_mean = node.kind in ("GlobalAveragePool", "ReduceMean")
    is_of_maps = is_mean and node.settings["axes"] == tuple(range(2, x.ndim))
    return Kind.MEAN if is_of_maps and _spans_channels(shape, x.shape[1:]) else None


def _elementwise(nodes: list[Node], shape: Shape) -> Kind | None:
    if len(nodes) == 1 and nodes[0].kind in ("Relu", "Clip"):
        return Kind.CLAMP
    if all(_is_affine(node, shape) for node in nodes):
        return Kind.AFFINE
    constants = [value for node in nodes for value in node.operands if value.fixed]
    return Kind.FUNCTION if all(set(value.shape) <= {1} for value in constants) else None


def _is_affine(node: Node, shape: Shape) -> bool:
    constants = [value for value in node.operands if value.fixed]
    if len(constants) != len(node.operands) - 1:
        return False
    if node.kind == "BatchNormalization":
        return True
    is_linear = node.kind in ("Add", "Sub", "Mul") or (
        node.kind == "Div" and node.operands[1].fixed
    )
    space = len(shape) - 1
    return is_linear and all(set(c.shape[::-1][:space]) <= {1} for c in constants)
