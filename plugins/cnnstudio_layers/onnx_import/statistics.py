"""Reductions and normalisations."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cnnstudio import Array, Node, StudioError, Tensor
from cnnstudio_layers.combining import ChannelPool
from cnnstudio_layers.more_activations import Function
from cnnstudio_layers.normalisation import GroupNorm, LayerNorm, LocalResponseNorm
from cnnstudio_layers.onnx_import.arithmetic import combined, constant_for, scaled
from cnnstudio_layers.onnx_import.sliding import collapsed
from cnnstudio_layers.pooling import AveragePool, GlobalAveragePool, GlobalMaxPool, MaxPool
from cnnstudio_layers.regularisation import BatchNorm


def _sets(cells: Array, axes: list[int]) -> Array:
    """A row for each set of cells that differ only along these axes."""
    count = math.prod(cells.shape[axis] for axis in axes)
    return np.moveaxis(cells, axes, range(-len(axes), 0)).reshape(-1, count)


def _block_axes(x: Tensor, axes: list[int]) -> set[int] | None:
    """The block's axes that run along these of the tensor, if some do."""
    places = np.unravel_index(_sets(x.cells, axes), x.block.shape)
    found = {axis for axis, at in enumerate(places) if (at != at[:, :1]).any()}
    return found if math.prod(x.block.shape[axis] for axis in found) == places[0].shape[1] else None


def _gathered(x: Tensor, axes: list[int]) -> Tensor:
    """The same values, held by a block that has one of these sets in each channel."""
    return x.with_layout(lambda cells: _sets(cells, axes))


def _pooled(x: Tensor, axes: list[int], is_max: bool) -> Tensor:
    """The mean or maximum along the axes, which stay with the size 1."""
    x, sample = x.materialised(), [1 if axis in axes else n for axis, n in enumerate(x.sample)]
    along, shape = _block_axes(x, axes), x.block.shape
    filled = {axis for axis in range(1, len(shape)) if shape[axis] > 1}
    if along is None or (0 in along and along != {0}):
        x, along, filled = _gathered(x, axes), {1}, {1}
        shape = x.block.shape
    if along == filled and len(shape) > 1:
        block = x.block.then(GlobalMaxPool() if is_max else GlobalAveragePool())
    elif not along:
        return x.view(x.cells)
    elif along == {0}:
        block = x.block.then(ChannelPool(keep="max" if is_max else "mean"))
    else:
        size = collapsed([shape[axis] if axis in along else 1 for axis in range(1, len(shape))])
        block = x.block.then(MaxPool(size=size) if is_max else AveragePool(size=size))
    kept = [1 if axis in along else n for axis, n in enumerate(shape)]
    firsts = np.unravel_index(_sets(x.cells, axes)[:, 0], shape)
    return x.view(np.ravel_multi_index(firsts, kept, mode="clip").reshape(sample), block)


def reduced_axes(node: Node, x: Tensor) -> list[int]:
    every: Iterable[int] = () if node.attributes.get("noop_with_empty_axes") else range(x.ndim)
    return sorted(
        {x.axis(axis) for axis in np.ravel(node.attributes.get("axes", [])).tolist() or every}
    )


def _reduce(node: Node, x: Tensor, *_: Array) -> Tensor:
    axes, kind = reduced_axes(node, x), node.op.removeprefix("Reduce")
    count = math.prod(x.sample[axis] for axis in axes)
    if kind in ("L1", "L2", "SumSquare"):
        x = x.cell_by_cell(Function(function="abs" if kind == "L1" else "square"))
    if kind == "Min":
        y = scaled(_pooled(scaled(x, np.array(-1.0)), axes, True), np.array(-1.0))
    else:
        y = _pooled(x, axes, kind == "Max")
    if kind not in ("Mean", "Max", "Min") and count > 1:
        y = scaled(y, np.array(float(count)))
    if kind == "L2":
        y = y.cell_by_cell(Function(function="sqrt"))
    return y if node.attributes["keepdims"] else y.view(y.cells.squeeze(tuple(axes)))


def _global_pool(node: Node, x: Tensor) -> Tensor:
    return _pooled(x, list(range(2, x.ndim)), node.op == "GlobalMaxPool")


def _by_channel(x: Tensor, values: Array) -> Array:
    """One value for each index of ONNX's axis 1, as one for each channel of the block."""
    placed = x.in_block_layout(values.reshape(x.sample[1], *[1] * (x.ndim - 2)))
    return np.resize(placed, x.block.shape[0])


def _batch_norm(node: Node, x: Tensor, *arrays: Any) -> Tensor:
    a = node.attributes
    if a.get("training_mode"):
        raise StudioError("It uses the batch's statistics. Export the model in evaluation mode.")
    if any(isinstance(each, Tensor) for each in arrays):
        return _with_own_statistics(x, a["epsilon"], arrays)
    x, names = x.with_channels(1), ("scale", "shift", "mean", "variance")
    weights = {name: _by_channel(x, values) for name, values in zip(names, arrays, strict=True)}
    # ONNX's momentum is the share that stays.
    momentum = min(max(round(1 - a["momentum"], 6), 0), 1)
    return x.cell_by_cell(BatchNorm(momentum=momentum, epsilon=a["epsilon"]), **weights)


def _with_own_statistics(x: Tensor, epsilon: float, given: tuple[Any, ...]) -> Tensor:
    """Keras 2 writes layer norm as a batch norm whose mean and variance come from the sample."""
    x.axis(0)
    column = (-1, *[1] * (x.ndim - 2))
    scale, shift, mean, variance = (
        v.view(v.cells.reshape(column)) if isinstance(v, Tensor) else v.reshape(column)
        for v in given
    )
    deviation = scaled(variance, shift=np.array(epsilon)).cell_by_cell(Function(function="sqrt"))
    y = combined("Div", combined("Sub", x, mean), deviation)
    return combined("Add", combined("Mul", y, scale), shift)


def standardised(x: Tensor, axes: list[int], epsilon: float, by_group: bool = False) -> Tensor:
    """Each set along the axes at mean 0 and deviation 1, by a block that scales by 1 so far."""
    x = x.materialised()
    sets, channels = np.sort(_sets(x.cells, axes)), x.block.shape[0]
    are_runs = (np.diff(sets) == 1).all() and channels % len(sets) == 0
    layer: LayerNorm | GroupNorm
    if len(sets) == 1 and not by_group:
        layer = LayerNorm(epsilon=epsilon)
    elif _block_axes(x, axes) == {0}:
        layer = LayerNorm(over="channels", epsilon=epsilon)
    elif are_runs:
        is_instance = len(sets) == channels and len(x.block.shape) > 1
        layer = GroupNorm(groups=None if is_instance else len(sets), epsilon=epsilon)
    else:
        x, layer = _gathered(x, axes), GroupNorm(epsilon=epsilon)
    shape = layer.weights(x.block.shape)["scale"].shape
    return x.with_block(x.block.then(layer, scale=np.ones(shape), shift=np.zeros(shape)))


def _group_norm(node: Node, x: Tensor, scale: Array, shift: Array) -> Tensor:
    groups, shape = node.attributes.get("num_groups", x.sample[1]), x.sample
    if shape[1] % groups or len(scale) not in (groups, shape[1]):
        raise StudioError("Its groups and weights do not fit the channels.")
    grouped = x.view(x.cells.reshape(shape[0], groups, -1))
    y = standardised(grouped, [2], node.attributes["epsilon"], by_group=True)
    each = (
        np.repeat(v, shape[1] // len(v)).reshape(-1, *[1] * (x.ndim - 2)) for v in (scale, shift)
    )
    return scaled(y.view(y.cells.reshape(shape)), *each)


def _layer_norm(node: Node, x: Tensor, *weights: Array) -> Tensor:
    axes = list(range(x.axis(node.attributes["axis"]), x.ndim))
    y = standardised(x, axes, node.attributes["epsilon"])
    return scaled(y, *(constant_for(y, values) for values in weights))


def _local_response_norm(node: Node, x: Tensor) -> Tensor:
    a = node.attributes
    options = {"alpha": a["alpha"], "beta": a["beta"], "offset": a["bias"]}
    return x.through(LocalResponseNorm(channels=a["size"], **options))


_REDUCTIONS = ("Mean", "Max", "Min", "Sum", "L1", "L2", "SumSquare")

CONVERTERS: dict[str, Callable[..., Tensor]] = {
    "GlobalAveragePool": _global_pool,
    "GlobalMaxPool": _global_pool,
    "InstanceNormalization": _group_norm,
    "GroupNormalization": _group_norm,
    "BatchNormalization": _batch_norm,
    "LayerNormalization": _layer_norm,
    "LRN": _local_response_norm,
    **{f"Reduce{kind}": _reduce for kind in _REDUCTIONS},
}
