"""Sums and products: with constants, with matrices, and of branches."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from cnnstudio import Array, Draft, Layer, Node, ShapeError, SizeError, StudioError, Tensor
from cnnstudio_layers.activations import ReLU
from cnnstudio_layers.broadcasting import broadcastable, shape_per
from cnnstudio_layers.combining import Subtract
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.dense import Dense
from cnnstudio_layers.merging import Add, Concat, Multiply
from cnnstudio_layers.more_activations import Function, PReLU
from cnnstudio_layers.normalisation import GroupNorm, LayerNorm, Scale
from cnnstudio_layers.rearranging import Slice
from cnnstudio_layers.regularisation import Dropout
from cnnstudio_layers.resampling import ConvTranspose, Resize

_ONE, _ZERO = np.ones(()), np.zeros(())


def constant_for(x: Tensor, values: Array) -> Array:
    """A constant that ONNX repeats to x's shape, for one sample."""
    if values.ndim > x.ndim or np.broadcast_shapes(values.shape, x.shape) != x.shape:
        raise ShapeError("Its constant is larger than the map that it applies to.")
    if values.ndim == x.ndim and x.context.batch > 1:
        if (values != values[:1]).any():
            raise StudioError("It treats each sample of the batch differently.")
        values = values[:1]
    return values.astype(float)


def as_weights(x: Tensor, *constants: Array) -> tuple[Any, list[Array]]:
    """The coarsest `per` that holds these constants, and each as a weight of that kind."""
    placed = [x.in_block_layout(values) for values in constants]
    return _per(x.block, placed, "block" if all(v.size == 1 for v in constants) else "channel")


def _per(block: Draft, placed: list[Array], least: str) -> tuple[Any, list[Array]]:
    if any(values.size > len(values) for values in placed):
        return "cell", [np.broadcast_to(values, block.shape).copy() for values in placed]
    per = "channel" if any(values.size > 1 for values in placed) else least
    return per, [np.resize(values, shape_per(per, block.shape)) for values in placed]


def scaled(x: Tensor, scale: Array = _ONE, shift: Array = _ZERO) -> Tensor:
    """x · scale + shift, fused into the block before if that has a bias or a scale for it."""
    is_free, x = not x.shared, x.materialised()
    block, layer = x.block, x.block.layer
    per, (factors, offsets) = as_weights(x, scale, shift)
    is_shift = (factors == 1).all()
    if is_free and is_shift and per != "cell" and isinstance(layer, Conv | ConvTranspose | Dense):
        bias = block.weights.get("bias", 0) + np.resize(offsets, block.shape[0])
        return x.with_block(block.replaced(layer.with_options(bias=True), bias=bias))
    if is_shift and not offsets.any():
        return x.with_block(block)
    if is_free and isinstance(layer, Scale | LayerNorm | GroupNorm):
        like = np.empty((0, *block.shape))
        a, b = (broadcastable(block.weights[name], like) for name in ("scale", "shift"))
        c, d = broadcastable(factors, like), broadcastable(offsets, like)
        least = "block" if a.size == c.size == 1 else "channel"
        joint, (a, b) = _per(block, [a * c, b * c + d], least)
        if isinstance(layer, Scale):
            return x.with_block(_scale_block(block.replaced, block.sources[0], joint, a, b))
        if a.shape == block.weights["scale"].shape:
            return x.with_block(block.replaced(layer, scale=a, shift=b))
    return x.with_block(_scale_block(block.then, block, per, factors, offsets))


def _scale_block(
    make: Callable[..., Draft], source: Draft, per: Any, scale: Array, shift: Array
) -> Draft:
    # One number for a whole map, or any applied to the input, was set by the author.
    is_learned = per != "block" and not _is_input(source)
    block = make(Scale(per=per, learned=is_learned), scale=scale, shift=shift)
    block.affine = None if is_learned else (scale, shift)
    return block


def _is_input(block: Draft, steps: int = 3) -> bool:
    """Or the input after a few steps that resize it or swap its colours."""
    if steps and isinstance(block.layer, Resize | Slice | Concat):
        return all(_is_input(each, steps - 1) for each in set(block.sources))
    return not block.sources


def _binary(node: Node, a: Tensor | Array, b: Tensor | Array) -> Tensor:
    return combined(node.op, a, b)


def combined(op: str, a: Any, b: Any) -> Tensor:
    if op == "Div":
        return combined("Mul", a, _inverse(b))
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        if op == "Mul" and a is b:
            return a.cell_by_cell(Function(function="square"))
        if op == "Add" and (y := _prelu(a, b)):
            return y
        return _joined({"Add": Add, "Sub": Subtract, "Mul": Multiply}[op](), [a, b])
    x, given = (a, b) if isinstance(a, Tensor) else (b, a)
    if (shape := np.broadcast_shapes(x.shape, given.shape)) != x.shape:
        x = x.expanded(shape)
    values = constant_for(x, given)
    if op == "Mul":
        return scaled(x, values)
    if op == "Sub":
        return scaled(x, shift=-values) if x is a else scaled(x, -_ONE, values)
    return scaled(x, shift=values)


def _prelu(upper: Tensor, lower: Tensor) -> Tensor | None:
    """Keras writes ReLU(x) − slope · ReLU(−x)."""
    chain = [lower.block]
    for kind in (Scale, ReLU, Scale):
        if type(chain[-1].layer) is not kind or np.any(chain[-1].weights.get("shift", 0)):
            return None
        chain.append(chain[-1].sources[0])
    sloped, _, negated, source = chain
    if (
        type(upper.block.layer) is ReLU
        and upper.block.sources == (source,)
        and (negated.weights["scale"] == -1).all()
        and np.array_equal(upper.cells, lower.cells)
        and isinstance(sloped.layer, Scale)
    ):
        layer = PReLU(per=sloped.layer.per)
        return upper.with_block(source.then(layer, slope=-sloped.weights["scale"]))
    return None


def _inverse(x: Tensor | Array) -> Tensor | Array:
    if not isinstance(x, Tensor):
        return np.asarray(1 / x.astype(float))
    return _unbroadcast(x).cell_by_cell(Function(function="reciprocal")).expanded(x.shape)


def _sum(node: Node, *inputs: Tensor | Array) -> Tensor:
    tensors = [x for x in inputs if isinstance(x, Tensor)]
    y = _joined(Add(), tensors) if len(tensors) > 1 else tensors[0]
    constants = (x for x in inputs if not isinstance(x, Tensor))
    y = reduce(lambda y, values: combined("Add", y, values), constants, y)
    return scaled(y, np.array(1 / len(inputs))) if node.op == "Mean" else y


def _joined(layer: Layer, xs: list[Tensor]) -> Tensor:
    if xs[0].context.batch > 1 and len({x.ndim for x in xs}) > 1:
        raise StudioError("It lines the batch up with another axis.")
    try:
        shape = np.broadcast_shapes(*(x.sample for x in xs))
    except ValueError:
        raise ShapeError("Its inputs have different sizes.") from None
    if all(x.order is None and x.sample == shape and x.block.shape == shape[1:] for x in xs):
        return xs[0].from_block(xs[0].block.then(layer, *(x.block for x in xs[1:])), shape)
    bare = [_unbroadcast(x) for x in xs]
    if np.broadcast_shapes(*(x.sample for x in bare)) == shape:
        xs = bare
    xs = [x.materialised() for x in xs]
    # The input that has every cell gives the layout, and the others are brought into line.
    leads = [x for x in xs if x.block.size == math.prod(shape)]
    for lead in sorted(leads, key=lambda x: -len(x.block.shape)):
        lead = lead.view(lead.cells.reshape(shape))
        try:
            first, *others = (_aligned(x, lead) for x in xs)
        except StudioError:
            continue
        return lead.with_block(first.then(layer, *others))
    xs = [x.view(x.cells.reshape((1,) * (len(shape) - x.ndim) + x.sample)) for x in xs]
    return xs[0].through(layer, *xs[1:])


def _unbroadcast(x: Tensor) -> Tensor:
    """Without the copies that Expand or Tile made, since a joining block repeats by itself."""
    cells = x.cells
    for axis in range(x.ndim if cells.size > x.block.size else 0):
        if (cells == (first := cells.take([0], axis))).all():
            cells = first
    return x.view(cells)


def _aligned(x: Tensor, lead: Tensor) -> Draft:
    cells = lead.in_block_layout(x.cells)
    is_per_channel = len(x.block.shape) == 1 and cells.size == len(cells)
    return x.gather(cells.ravel() if is_per_channel else cells)


def product(x: Tensor, matrix: Array) -> Tensor:
    """x times a matrix of outputs × inputs: Dense, or at each position of a map, a 1×1 Conv."""
    axis, (units, count) = x.axis(-1), matrix.shape
    if x.sample[axis] != count:
        raise SizeError(x.sample[axis], count)
    x = x.flat() if math.prod(x.sample) == count else x.with_channels(axis)
    rank, positions = len(x.block.shape) - 1, x.block.size // count
    channels, places = np.divmod(x.cells, positions)
    order = np.argsort(channels.reshape(-1, count)[0])
    # Behind a channels-last Flatten the weights are put in our order, in place of the maps.
    matrix = np.ascontiguousarray(matrix if (np.diff(order) > 0).all() else matrix[:, order])
    if rank:
        layer = Conv(filters=units, kernel=1, bias=False)
        block = x.block.then(layer, kernel=matrix.reshape(units, count, *[1] * rank))
    else:
        block = x.block.then(Dense(units=units, bias=False), matrix=matrix)
    return x.view(places[..., :1] + positions * np.arange(units, dtype=np.int32), block)


def _matmul(node: Node, x: Tensor, matrix: Array) -> Tensor:
    if matrix.ndim == 1:
        y = product(x, matrix[None])
        return y.view(y.cells[..., 0])
    if math.prod(matrix.shape[:-2]) > 1 or matrix.ndim > max(2, x.ndim):
        raise StudioError("It multiplies by a stack of matrices.")
    return product(x, matrix.reshape(matrix.shape[-2:]).T)


def _gemm(node: Node, x: Tensor, matrix: Array, bias: Array | None = None) -> Tensor:
    a = node.attributes
    if a["transA"]:
        x.axis(0)
        x = x.view(x.cells.T)
    matrix = matrix if a["transB"] else matrix.T
    y = product(x, matrix if a["alpha"] == 1 else matrix * a["alpha"])
    return y if bias is None else scaled(y, shift=constant_for(y, bias) * a["beta"])


def _dropout(node: Node, x: Tensor, *_: Array) -> Tensor:
    if np.any(node.attributes.get("training_mode")):
        raise StudioError("It drops values at random. Export the model in evaluation mode.")
    rate = float(f"{np.ravel(node.attributes.get('ratio', 0.5))[0]:.6g}")
    return x.cell_by_cell(Dropout(rate=min(rate, 0.99)))


def _image_scaler(node: Node, x: Tensor) -> Tensor:
    shift = np.reshape(node.attributes.get("bias", 0.0), (-1, 1, 1))
    return scaled(x, np.array(node.attributes.get("scale", 1.0)), constant_for(x, shift))


CONVERTERS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("Add", "Sub", "Mul", "Div"), _binary),
    **dict.fromkeys(("Sum", "Mean"), _sum),
    "Neg": lambda node, x: scaled(x, -_ONE),
    "MatMul": _matmul,
    "Gemm": _gemm,
    "Dropout": _dropout,
    "ImageScaler": _image_scaler,
}
