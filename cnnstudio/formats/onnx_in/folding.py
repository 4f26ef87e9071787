"""Constant folding, and the operators that only move cells, which give a view of a tensor."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.onnx_nodes import Node, SizeError, Tensor, check_size
from cnnstudio.core.operators import layout
from cnnstudio.core.operators.elementwise import FUNCTIONS

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)


class BatchError(StudioError):
    """The graph moves its batch axis, so it may be meant for one sample at a time."""

    def __init__(self) -> None:
        super().__init__("It mixes the batch with the other axes.")


def _reshape(node: Node, shape: Shape) -> Shape:
    x, given = node.inputs[0], node.constant(1).tolist()
    sizes = layout.reshaped(shape, given, bool(node.attributes.get("allowzero")))
    size, batch = math.prod(shape), x.context.batch if isinstance(x, Tensor) else 1
    is_filled = math.prod(sizes) == size
    if is_filled and (batch == 1 or sizes[:1] == (batch,)):
        return sizes
    if batch > 1 and (is_filled or given[:1] == [1]):
        raise BatchError
    known = math.prod(n for n, wanted in zip(sizes, given, strict=True) if wanted != -1)
    raise SizeError(size // batch, known if given[:1] == [-1] else known // batch)


def _axes(node: Node, rank: int) -> list[int]:
    axes = [range(rank)[axis] for axis in np.ravel(node.attributes["axes"])]
    if len(set(axes)) < len(axes):
        raise StudioError("It names an axis twice.")
    return axes


def _squeeze(node: Node, shape: Shape) -> Shape:
    ones = [axis for axis, n in enumerate(shape) if n == 1]
    gone = _axes(node, len(shape)) if node.attributes.get("axes", []) != [] else ones
    if not set(gone) <= set(ones):
        if isinstance(node.inputs[0], Tensor) and 0 in gone and shape[0] > 1:
            raise BatchError
        raise SizeError(math.prod(shape[axis] for axis in gone), 1)
    return tuple(n for axis, n in enumerate(shape) if axis not in gone)


def _unsqueeze(node: Node, shape: Shape) -> Shape:
    return layout.unsqueezed(shape, _axes(node, len(shape) + np.size(node.attributes["axes"])))


def _flatten(node: Node, shape: Shape) -> Shape:
    if abs(axis := node.attributes["axis"]) > len(shape):
        raise StudioError(f"Its input of {shape_text(shape)} has no axis {axis}.")
    return math.prod(shape[:axis]), math.prod(shape[axis:])


RESHAPES = {"Reshape": _reshape, "Squeeze": _squeeze, "Unsqueeze": _unsqueeze, "Flatten": _flatten}


def _along(node: Node, axis: int) -> int:
    x = node.inputs[0]
    return x.axis(axis) if isinstance(x, Tensor) else range(x.ndim)[axis]


def _transpose(node: Node, x: Array) -> Array:
    order = node.attributes.get("perm") or list(reversed(range(x.ndim)))
    if isinstance(node.inputs[0], Tensor) and node.inputs[0].context.batch > 1 and order[0]:
        raise BatchError
    return x.transpose(order)


def _slice(node: Node, x: Array) -> Array:
    a, shape = node.attributes, node.inputs[0].shape
    axes = _axes(node, x.ndim) if "axes" in a else range(len(a["starts"]))
    for axis, part in layout.slices(shape, axes, a["starts"], a["ends"], a.get("steps")).items():
        if range(shape[axis])[part] != range(shape[axis]):
            x = x[(*[slice(None)] * _along(node, axis), part)]
    return x


def _gather(node: Node, x: Array) -> Array:
    axis, indices = _along(node, node.attributes["axis"]), node.constant(1)
    check_size(x.shape[:axis] + indices.shape + x.shape[axis + 1 :])
    return np.asarray(x.take(indices, axis))


def _gather_nd(node: Node, x: Array) -> Array:
    indices = node.constant(1)
    if node.attributes.get("batch_dims"):
        raise StudioError("No block computes this operator.")
    _along(node, 0)
    check_size(indices.shape[:-1] + x.shape[indices.shape[-1] :])
    return np.asarray(x[tuple(np.moveaxis(indices, -1, 0))])


def _split(node: Node, x: Array) -> list[Array]:
    axis, count = _along(node, node.attributes["axis"]), node.attributes["outputs"]
    sizes = node.attributes.get("split") or [-(-x.shape[axis] // count)] * count
    if len(sizes) != count or (node.attributes.get("split") and sum(sizes) != x.shape[axis]):
        raise StudioError(f"Its parts {sizes} do not make up {x.shape[axis]}.")
    return np.split(x, np.cumsum(sizes[:-1], dtype=int), axis)


def _expand(node: Node, x: Array) -> Array:
    source = node.inputs[0]
    shape = np.broadcast_shapes(source.shape, tuple(node.constant(1)))
    if isinstance(source, Tensor):
        return source.expanded(shape).cells
    check_size(shape)
    return np.broadcast_to(x, shape)


def _tile(node: Node, x: Array) -> Array:
    repeats = node.constant(1).tolist()
    if len(repeats) != x.ndim:
        raise StudioError(f"Its repeats have {len(repeats)} values, but it has {x.ndim} axes.")
    check_size([n * count for n, count in zip(x.shape, repeats, strict=True)])
    if repeats[0] != 1:
        _along(node, 0)
    return np.tile(x, repeats)


def _blockwise(move: Callable[[Array, int, str], Array]) -> Callable[[Node, Array], Array]:
    return lambda node, x: move(x, node.attributes["blocksize"], node.attributes.get("mode", "DCR"))


MOVES: dict[str, Callable[[Node, Array], Any]] = {
    "Transpose": _transpose,
    "Slice": _slice,
    "Gather": _gather,
    "GatherND": _gather_nd,
    "Split": _split,
    "Expand": _expand,
    "Tile": _tile,
    "DepthToSpace": _blockwise(layout.depth_to_space),
    "SpaceToDepth": _blockwise(layout.space_to_depth),
}


def moved(node: Node) -> list[Tensor]:
    """A node of `RESHAPES` or `MOVES` on a tensor: the same block, seen in another way."""
    x: Tensor = node.inputs[0]
    if node.op in RESHAPES:
        shape = RESHAPES[node.op](node, x.shape)
        if x.context.batch > 1:
            if shape[:1] != x.shape[:1]:
                raise BatchError
            shape = (1, *shape[1:])
        return [x.from_block(x.block, shape) if x.order is None else x.view(x.order.reshape(shape))]
    x = x.materialised() if node.op in ("Slice", "Gather", "Split") else x
    found = MOVES[node.op](node, x.cells)
    return [x.view(cells) for cells in (found if isinstance(found, list) else [found])]


def _divide(a: Array, b: Array) -> Array:
    return np.asarray(a / b if a.dtype.kind == "f" else np.sign(a * b) * (abs(a) // abs(b)))


def _cast(x: Array, to: int) -> Array:
    cast = x.astype(helper.tensor_dtype_to_np_dtype(to))
    return cast.astype(np.float32, copy=False) if to in FLOATS else cast


def _filled(shape: Array, value: Array | None) -> Array:
    check_size(shape.tolist())
    return np.full(shape, np.float32(0) if value is None else value.reshape(()))


def _range(start: Array, stop: Array, step: Array) -> Array:
    check_size([math.ceil((stop.item() - start.item()) / step.item())])
    return np.asarray(np.arange(start.item(), stop.item(), step.item()), start.dtype)


def _concat(xs: tuple[Array, ...], axis: int) -> Array:
    check_size([sum(x.size for x in xs)])
    return np.concatenate(xs, axis)


def _constant(attributes: dict[str, Any]) -> Array:
    ((name, value),) = attributes.items()
    if isinstance(value, np.ndarray):
        return value
    return np.asarray(value, int if name in ("value_int", "value_ints") else "f")


def _reduced(function: Any) -> Callable[..., Any]:
    def fold(a: dict[str, Any], x: Array, *_: Any) -> Any:
        every = () if a.get("noop_with_empty_axes") else None
        return function(x, tuple(a.get("axes", ())) or every, keepdims=bool(a["keepdims"]))

    return fold


_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{op: getattr(np, op.lower()) for op in FUNCTIONS if op != "Erf"},
    **{op: getattr(np, op.lower()) for op in ("Abs", "Add", "Equal", "Less", "Greater", "Where")},
    "Erf": lambda x: np.vectorize(math.erf, [x.dtype])(x),
    "Erfc": lambda x: np.vectorize(math.erfc, [x.dtype])(x),  # TensorFlow's, not the standard's
    "Reciprocal": np.reciprocal,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Neg": np.negative,
    "Pow": lambda x, y: (x**y).astype(x.dtype),
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
    "LessOrEqual": np.less_equal,
    "GreaterOrEqual": np.greater_equal,
    "Max": lambda *xs: reduce(np.maximum, xs),
    "Min": lambda *xs: reduce(np.minimum, xs),
    "Relu": lambda x: np.maximum(x, 0),
    "Identity": lambda x: x,
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "Constant": _constant,
    "Shape": lambda a, x: np.array(x.shape[a.get("start") : a.get("end")], np.int64),
    "Size": lambda a, x: np.int64(math.prod(x.shape)),
    "Cast": lambda a, x: _cast(x, a["to"]),
    "CastLike": lambda a, x, like: x.astype(getattr(like, "dtype", np.float32)),
    "Concat": lambda a, *xs: _concat(xs, a["axis"]),
    "ConstantOfShape": lambda a, shape: _filled(shape, a.get("value")),
    "Range": lambda a, *limits: _range(*limits),
    "Mod": lambda a, x, y: np.fmod(x, y) if a["fmod"] else x % y,
    "ReduceProd": _reduced(np.prod),
    "ReduceSum": _reduced(np.sum),
    "ReduceMean": _reduced(np.mean),
    "ReduceMax": _reduced(np.max),
    "ReduceMin": _reduced(np.min),
    "ReduceL2": _reduced(lambda x, axes, keepdims: np.sqrt(np.sum(x * x, axes, keepdims=keepdims))),
}


def is_foldable(node: Node) -> bool:
    """Whether the outputs are the same for every input."""
    read = {"Shape": (), "Size": (), "CastLike": node.inputs[:1]}.get(node.op, node.inputs)
    return not any(isinstance(x, Tensor) for x in read)


def folded(node: Node) -> list[Array]:
    if node.op in RESHAPES:
        found = node.constant(0).reshape(RESHAPES[node.op](node, node.inputs[0].shape))
    elif node.op in MOVES:
        found = MOVES[node.op](node, node.constant(0))
    elif node.op in _ELEMENTWISE:
        if len(shapes := {x.shape for x in node.inputs} - {()}) > 1:
            check_size(np.broadcast_shapes(*shapes))
        found = _ELEMENTWISE[node.op](*node.inputs)
    elif node.op in _OTHERS:
        found = _OTHERS[node.op](node.attributes, *node.inputs)
    else:
        raise StudioError("No block computes this operator.")
    return [np.asarray(each) for each in (found if isinstance(found, list) else [found])]
