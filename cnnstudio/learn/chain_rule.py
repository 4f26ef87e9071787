"""How one input cell of a block gets its gradient: a sum over the output cells that read it."""

import itertools
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.insight.ablation import unmuted
from cnnstudio.insight.close_up import CloseUp
from cnnstudio.insight.links import slopes_of
from cnnstudio.learn.one_sample import Gradients

_MOST_TRIED = 64  # output cells, where each needs a backward pass of its own
_TRIED_VALUES = 2_000_000
_ROUNDING = 1e-5


@dataclass(frozen=True)
class ChainRule:
    """The products of `gradients` and `slopes`, with `rest` and `elsewhere`, add up to `total`."""

    source: int
    cell: Shape  # of the source's output
    readers: Array  # output cells, one a row
    gradients: Array  # the loss's, at each of them
    slopes: Array  # of each of them, for this cell
    rest: float  # from readers that are not listed
    elsewhere: float  # from other blocks that read the same cell
    total: float

    @property
    def terms(self) -> Array:
        return self.gradients * self.slopes


def chain_rule(found: CloseUp, gradients: Gradients, chosen: Shape = ()) -> ChainRule | None:
    """For an input cell that the close-up's cell reads. `chosen` is another cell, or its map."""
    source = found.sources[0]
    if found.block not in gradients.outputs or source not in gradients.outputs:
        return None
    dy = gradients.outputs[found.block][0]
    cell = _input_cell(found, gradients.outputs[source][0], chosen)
    readers, slopes = _slopes(found, cell)
    passed = slopes_of(found.trace, found.block, dy)
    if passed is None:
        return None
    own, total = float(passed[0][cell]), float(gradients.outputs[source][0][cell])
    at_readers = dy[tuple(readers.T)].astype(np.float64)
    noise = _ROUNDING * (np.abs(at_readers * slopes).sum() + abs(total))
    rest, elsewhere = (
        each if abs(each) > noise else 0.0
        for each in (own - float(at_readers @ slopes), total - own)
    )
    return ChainRule(source, cell, readers, at_readers, slopes, rest, elsewhere, total)


def _input_cell(found: CloseUp, dx: Array, chosen: Shape) -> Shape:
    x, conv = found.trace.outputs[found.sources[0]][0], found.convolution
    is_there = bool(chosen) and all(np.less(chosen[: x.ndim], x.shape[: len(chosen)]))
    if conv:
        is_read = is_there and 0 <= chosen[0] - conv.first < len(conv.kernels)
        if is_read and len(chosen) == x.ndim:
            return chosen
        channel = chosen[0] if is_read else conv.first + int(conv.strengths.argmax())
        # Of the cells under the kernel, the one with the most to show.
        under = conv.under(found.cell[1:])
        sizes = np.nan_to_num(conv.window.pad(np.abs(dx[None, None, channel]), -1)[0, 0][under])
        offset = np.multiply(np.unravel_index(sizes.argmax(), sizes.shape), conv.window.dilation)
        place = offset + [each.start for each in under] - conv.window.before
        return (channel, *map(int, place.clip(0, np.subtract(x.shape[1:], 1))))
    inputs = found.arithmetic.inputs if found.arithmetic else None
    if x.ndim == 1 and found.kind == "dense" and is_there:
        return chosen[:1]
    if inputs is None or not inputs.masks[0].any():
        return (0,) * len(x.shape)
    if inputs.winner is not None and len(inputs.xs) == 1:
        return tuple(inputs.origin(inputs.winner)[1])
    if x.shape == found.output.shape and inputs.masks[0][found.cell] and found.kind != "dense":
        return found.cell
    read = np.argwhere(inputs.masks[0])
    return tuple(read[np.nan_to_num(np.abs(x[inputs.masks[0]])).argmax()].tolist())


def _slopes(found: CloseUp, cell: Shape) -> tuple[Array, Array]:
    """The output cells that read an input cell, and each one's slope for it."""
    block, y = found.trace.network.block(found.block), found.output
    if unmuted(block.layer)[1]:
        return _tried(found, cell)
    if found.matrix and len(cell) == 1:
        return np.arange(len(y))[:, None], block.weights[found.matrix][:, cell[0]].astype(float)
    if (conv := found.convolution) is None:
        return _tried(found, cell)
    kernels, window = block.weights[conv.weight], conv.window
    filters = len(y) * kernels.shape[1] // len(found.trace.outputs[found.sources[0]][0])
    first = cell[0] // kernels.shape[1] * filters
    readers, slopes = [np.zeros((0, y.ndim), int)], [np.zeros(0)]
    for tap in np.ndindex(window.size):
        offset = np.add(cell[1:], window.before) - np.multiply(tap, window.dilation)
        place, missed = np.divmod(offset, window.stride)
        if not missed.any() and (place >= 0).all() and (place < y.shape[1:]).all():
            maps = np.arange(first, first + filters)
            readers.append(np.column_stack([maps, np.tile(place, (filters, 1))]))
            slopes.append(kernels[(maps, cell[0] % kernels.shape[1], *tap)])
    return np.concatenate(readers), np.concatenate(slopes)


def _tried(found: CloseUp, cell: Shape) -> tuple[Array, Array]:
    """By asking `backward` about the output cells nearest to the close-up's own."""
    y, window = found.output, found.trace.network.steps[found.block].window
    count = min(_MOST_TRIED, max(_TRIED_VALUES // y.size, 1))
    if found.kind in ("curve", "flatten"):
        near = [found.cell]
    elif y.size <= count:
        near = list(np.ndindex(y.shape))
    else:
        slides = window and len(window.size) == y.ndim - 1
        reach = np.subtract(window.span, 1) // window.stride if window and slides else 0
        ranges = (
            range(max(i - r, 0), min(i + r + 1, n))
            for i, r, n in np.broadcast(found.cell[1:], reach, y.shape[1:])
        )
        near = [(found.cell[0], *place) for place in itertools.product(*ranges)]
    readers, slopes = [], []
    for reader in sorted(near, key=lambda each: each != found.cell)[:count]:
        dy = np.zeros_like(y)
        dy[reader] = 1
        passed = slopes_of(found.trace, found.block, dy)
        if passed and (passed[0][cell] or reader == found.cell):
            readers.append(reader)
            slopes.append(float(passed[0][cell]))
    return np.array(readers, int).reshape(-1, y.ndim), np.array(slopes)
