"""Padding, resizing, concatenation, and the blocks that put cells in a wanted order."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cnnstudio import Array, Draft, Layer, Node, Shape, ShapeError, StudioError, Tensor
from cnnstudio_layers.merging import Concat
from cnnstudio_layers.onnx_import.sliding import collapsed, margins
from cnnstudio_layers.rearranging import (
    ChannelShuffle,
    MirrorPad,
    PixelShuffle,
    Reshape,
    Slice,
    Transpose,
)
from cnnstudio_layers.resampling import Resize
from cnnstudio_layers.reshaping import Flatten, Pad, Upsample

_COLOURS = 3


def _rearrange(node: Node, x: Tensor) -> Tensor | None:
    """The importer's own request for blocks that give these cells of x."""
    block, cells = _cropped(x.block, node.attributes["cells"])
    if (picked := _picked_channels(block, cells)) is not None:
        return x.from_block(picked)
    for layers in _candidates(block.shape, cells):
        with suppress(StudioError):
            y = block
            for layer in layers:
                y = y.then(layer)
            moved = np.arange(block.size, dtype=np.int32).reshape(1, *block.shape)
            for layer in layers:
                moved = layer.forward(moved)
            if np.array_equal(moved.ravel(), cells.ravel()):
                return x.from_block(y if y.shape == cells.shape else y.then(_reshape(cells.shape)))
    return None


def _picked_channels(block: Draft, cells: Array) -> Draft | None:
    """Colours swapped, or grey made three channels."""
    maps = np.arange(block.size).reshape(block.shape)
    if cells.shape[1:] != block.shape[1:] or cells.ndim < 2 or len(cells) != _COLOURS:
        return None
    order = (cells.reshape(_COLOURS, -1)[:, 0] // maps[0].size).tolist()
    if order == list(range(len(maps))) or not np.array_equal(maps[order], cells):
        return None
    first, *others = (
        block.then(Slice(start=c, stop=c + 1)) if len(maps) > 1 else block for c in order
    )
    return first.then(Concat(), *others)


def _reshape(shape: Shape) -> Layer:
    return Flatten() if len(shape) == 1 else Reshape(shape=shape)


def _cropped(block: Draft, cells: Array) -> tuple[Draft, Array]:
    """A Slice for each axis of which an evenly spaced part is used, and the cells after those."""
    places = list(np.unravel_index(cells, block.shape))
    for axis, count in enumerate(block.shape):
        used = np.flatnonzero(np.bincount(places[axis].ravel()))
        steps = set(np.diff(used).tolist()) or {1}
        if len(used) < count and len(steps) == 1:
            (step,), start = steps, int(used[0])
            stop = None if used[-1] + step >= count and len(used) > 1 else int(used[-1]) + 1
            if axis and stop and count > stop > count / 2:
                stop -= count  # a crop stays one at any size
            block = block.then(Slice(axis=axis, start=start, stop=stop, step=step))
            places[axis] = (places[axis] - start) // step
    return block, np.asarray(np.ravel_multi_index(places, block.shape))


def _candidates(shape: Shape, cells: Array) -> Iterator[list[Layer]]:
    """Chains of layers that may give these cells, simplest first. The caller adds a Reshape."""
    size, wanted = math.prod(shape), cells.shape
    turns = [list(order) for order in itertools.permutations(range(len(shape)))][1:]
    if cells.size < size:
        return
    if cells.size > size:
        if shape[0] == 1:  # one map for every channel
            yield [Reshape(shape=(1, 1, size)), Upsample(factor=(cells.size // size, 1))]
        if len(shape) == 1 and len(wanted) > 1:
            yield [Reshape(shape=(size, *[1] * (len(wanted) - 1))), Upsample(factor=wanted[1:])]
        for order in [list(range(len(wanted))), [*range(1, len(wanted)), 0]]:
            space = [wanted[axis] for axis in np.argsort(order)][1:]
            factors = [n // m for n, m in zip(space, shape[1:], strict=False)]
            if len(wanted) == len(shape) > 1 and min(factors) > 0:
                turn = [Transpose(order=tuple(order))] if order[0] else []
                yield [Upsample(factor=collapsed(factors)), *turn]
        return
    yield []
    if len(shape) > 1 and (second := int(cells.flat[min(size // shape[0], size - 1)])):
        yield [ChannelShuffle(groups=max(1, size // second))]
    for order in turns:
        yield [Transpose(order=tuple(order))]
    if len(shape) == len(wanted) > 1 and 1 < (factor := wanted[1] // shape[1]) <= 64:
        yield [PixelShuffle(factor=factor)]
        yield [ChannelShuffle(groups=factor ** (len(shape) - 1)), PixelShuffle(factor=factor)]
    # In general, each run of even steps through the cells is an axis of some reshaped block.
    runs, rest = list[tuple[int, int]](), cells.ravel()
    while len(rest) > 1:
        steps = np.diff(rest)
        length = 1 + int(np.append(steps != steps[0], True).argmax())
        runs.insert(0, (int(steps[0]), length))
        rest = rest[::length]
    if math.prod(length for _, length in runs) == size and 1 < len(runs) <= 8:
        yield list(_as_transposes(sorted(runs, reverse=True), runs))


def _as_transposes(now: list[tuple[int, int]], wanted: list[tuple[int, int]]) -> Iterator[Layer]:
    """Any order of many axes with Transposes of three: each axis in turn goes to the end."""
    for run in wanted[1:]:
        at, sizes = now.index(run), [length for _, length in now]
        if at < len(now) - 1:
            yield Reshape(shape=(math.prod(sizes[:at]), sizes[at], math.prod(sizes[at + 1 :])))
            yield Transpose(order=(0, 2, 1))
            now.append(now.pop(at))


def _on_maps(x: Tensor, active: list[int], make: Callable[[list[int]], Layer]) -> Tensor:
    """A block that works along the active axes. `make` is told which axes are its space."""
    if not active:
        return x
    if x.axis(active[0]) == 0 or x.sample[0] != 1:
        raise StudioError("It works along the batch axis.")
    x, free = x.materialised(), [axis for axis in range(1, x.ndim) if axis not in active]
    channel = next((axis for axis in free if x.has_channels(axis)), free[0] if free else 0)
    space = [axis for axis in range(1, x.ndim) if axis != channel]
    for axis in free:
        if axis in space and x.sample[axis] == 1 and len(space) >= max(2, len(x.block.shape)):
            space.remove(axis)
    order = [*(axis for axis in range(x.ndim) if axis not in (channel, *space)), channel, *space]
    cells = x.cells.transpose(order)
    block = x.gather(cells.reshape(cells.shape[-1 - len(space) :])).then(make(space))
    y = x.from_block(block, (1,) * (x.ndim - len(block.shape)) + block.shape)
    return y.view(y.cells.transpose(np.argsort(order)))


def _each_axis(node: Node, x: Tensor, name: str, others: Sequence[Any]) -> list[list[Any]]:
    """An attribute's values for all of x's axes. Pads have two rows: the starts, and the ends."""
    axes = [range(x.ndim)[axis] for axis in node.attributes.get("axes", range(x.ndim))]
    values, rows = node.attributes[name], 2 if name == "pads" else 1
    if len(values) != rows * len(axes):
        raise StudioError(
            f"Its {name} have {len(values)} values, but {len(axes)} axes need {rows * len(axes)}."
        )
    given = (dict(zip(axes, values[row * len(axes) :], strict=False)) for row in range(rows))
    return [[row.get(axis, others[axis]) for axis in range(x.ndim)] for row in given]


def _pad(node: Node, x: Tensor, *_: Array) -> Tensor:
    a = node.attributes
    before, after = _each_axis(node, x, "pads", [0] * x.ndim)
    if min(before + after) < 0:
        if a["mode"] != "constant" and max(before + after) > 0:
            raise StudioError("It both crops and mirrors.")
        x = x.materialised()
        if before[0] or after[0]:
            x.axis(0)
        kept = (slice(max(-b, 0), min(e, 0) or None) for b, e in zip(before, after, strict=True))
        x = x.view(x.cells[tuple(kept)])
        before, after = ([max(n, 0) for n in side] for side in (before, after))

    def make(space: list[int]) -> Layer:
        padding = margins([before[axis] for axis in space], [after[axis] for axis in space])
        if a["mode"] != "constant":
            return MirrorPad(padding=padding, mode=a["mode"])
        return Pad(padding=padding, value=np.ravel(a.get("constant_value", a.get("value", 0)))[0])

    return _on_maps(x, [axis for axis in range(x.ndim) if before[axis] or after[axis]], make)


def _resize(node: Node, x: Tensor, *_: Array) -> Tensor:
    a, shape = node.attributes, x.shape
    if (
        a["mode"] not in ("nearest", "linear", "bilinear")
        or a.get("keep_aspect_ratio_policy", "stretch") != "stretch"
    ):
        raise StudioError("Blocks resize only to a given size, as nearest or linear.")
    if a.get("sizes"):
        [sizes] = _each_axis(node, x, "sizes", shape)
        factors = [m / n for m, n in zip(sizes, shape, strict=True)]
    else:
        [factors] = _each_axis(node, x, "scales", [1.0] * x.ndim)
        sizes = [int(np.float32(n) * np.float32(f)) for n, f in zip(shape, factors, strict=True)]
    if a.get("antialias") and min(factors) < 1:
        raise StudioError("Blocks do not smooth a map as they shrink it.")
    if a.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        raise StudioError("It crops to a region as it resizes.")

    def make(space: list[int]) -> Layer:
        own = (1, *(shape[axis] for axis in space))
        by_factor = {"factor": collapsed([float(factors[axis]) for axis in space])}
        by_size = {"size": collapsed([sizes[axis] for axis in space])}
        is_whole = all(factors[axis] % 1 == 0 for axis in space)
        method: Any = "nearest" if a["mode"] == "nearest" else "linear"
        Resize(**by_size)  # refuses a vast size before anything is allocated
        places = [_places(node, shape[axis], sizes[axis], factors[axis]) for axis in space]
        ways = (by_size, by_factor) if a.get("sizes") and not is_whole else (by_factor, by_size)
        for options, align in itertools.product(ways, ("start", "edges", "corners")):
            layer = Resize(method=method, align=align, **options)
            pairs = zip(layer.places(own), places, strict=True)
            if all(p.shape == q.shape and abs(p - q).max() < 1e-5 for p, q in pairs):
                if is_whole and (method, align) == ("nearest", "start"):
                    return Upsample(factor=collapsed([int(factors[axis]) for axis in space]))
                return layer
        raise StudioError("No block rounds positions as it does.")

    return _on_maps(x, [axis for axis, factor in enumerate(factors) if factor != 1], make)


def _places(node: Node, count: int, size: int, factor: float) -> Array:
    """Where each output cell lies in the input, worked out in float32 as runtimes do."""
    is_nearest = node.attributes["mode"] == "nearest"
    cells = np.arange(size, dtype=np.float32 if is_nearest else float)
    centred = (cells + 0.5) / factor - 0.5
    at = {
        "asymmetric": cells / factor,
        "half_pixel": centred,
        "pytorch_half_pixel": centred * (size > 1),
        "half_pixel_symmetric": centred + (count - size / factor) / 2,
        "tf_half_pixel_for_nn": centred + 0.5,
        "align_corners": cells * (count - 1) / max(size - 1, 1),
    }[node.attributes.get("coordinate_transformation_mode", "asymmetric")]
    if is_nearest:
        at = {
            "floor": np.floor(at),
            "ceil": np.ceil(at),
            "round_prefer_floor": np.ceil(at - 0.5),
            "round_prefer_ceil": np.floor(at + 0.5),
        }[node.attributes.get("nearest_mode", "floor" if factor >= 1 else "ceil")]
    return np.asarray(np.clip(at, 0, count - 1))


def _concat(node: Node, *inputs: Tensor | Array) -> Tensor:
    xs = [x for x in inputs if isinstance(x, Tensor)]
    if any(x.size for x in inputs if not isinstance(x, Tensor)):
        raise StudioError("It joins a constant to the maps.")
    first, axis = xs[0], xs[0].axis(node.attributes["axis"])
    others = {(*x.sample[:axis], *x.sample[axis + 1 :]) for x in xs}
    if len(others) > 1:
        raise ShapeError("Its inputs have different sizes.")
    if len(xs) == 1:
        return first
    if all(x.block is first.block for x in xs) and (len(xs) > 3 or not first.has_channels(axis)):
        cells = np.concatenate([x.cells for x in xs], axis)
        copies = cells.size // first.block.size
        if copies > 1 and np.array_equal(
            cells, cells.take(range(0, cells.shape[axis], copies), axis).repeat(copies, axis)
        ):
            return first.view(cells)  # upsampling, written as each row twice
    (rest,) = others
    if math.prod(rest) == 1 and any(len(x.materialised().block.shape) == 1 for x in xs):
        xs = [x.flat() for x in xs]
    else:
        xs = [x.materialised() for x in xs]
        space = list(rest)
        while 1 in space and len(space) >= max(len(x.block.shape) for x in xs):
            space.remove(1)
        space = space if len(space) <= 2 else [math.prod(space)]
        xs = [x.with_layout(lambda c: np.moveaxis(c, axis, 0).reshape(-1, *space)) for x in xs]
    starts = np.cumsum([0, *(x.block.size for x in xs)]).tolist()
    block = xs[0].block.then(Concat(), *(x.block for x in xs[1:]))
    parts = [x.cells + start for x, start in zip(xs, starts, strict=False)]
    return first.view(np.concatenate(parts, axis), block)


CONVERTERS: dict[str, Callable[..., Any]] = {
    "Rearrange": _rearrange,
    "Pad": _pad,
    "Resize": _resize,
    "Upsample": _resize,
    "Concat": _concat,
}
