"""What the hook `cnnstudio_onnx` works with: nodes, and the tensors that flow between them.

Exporters transpose and reshape freely. None of that makes a block: a tensor is a block's output
together with a table that says, for each cell as ONNX sees it, which of the block's cells that is.
Only when a node needs another layout than the block has are blocks added to bring it about.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.limits import MAX_INPUT_VALUES
from cnnstudio.core.plan import plan_layer


class SizeError(StudioError):
    """A tensor has the wrong number of values, which another input size may mend."""

    def __init__(self, found: int, needed: int) -> None:
        super().__init__(f"It gets {found:,} values a sample, but needs {needed:,}.")
        self.too_large = found > needed


def check_size(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_INPUT_VALUES:
        raise StudioError(f"{shape_text(shape)} is past the limit of {MAX_INPUT_VALUES:,} values.")


def flat_indices(shape: Sequence[int]) -> Array:
    return np.arange(math.prod(shape), dtype=np.int32).reshape(shape)


@dataclass(frozen=True, eq=False)
class Node:
    """An input is a `Tensor`, an array if it is constant, or None if it is left out.

    `attributes` has the defaults too, and each small constant input under its name in the
    standard, so that it reads the same in every opset.
    """

    op: str
    # Most are tensors, so a type checker holds each to Tensor's members until it is narrowed.
    inputs: tuple[Tensor | Any, ...]
    attributes: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    opset: int = 0
    index: int = 0  # its place in the graph

    def constant(self, index: int) -> Array:
        """An input that must not depend on the network's input, such as a weight."""
        if not isinstance(values := self.inputs[index], np.ndarray):
            raise StudioError(f"Its input {index + 1} must be a constant.")
        return values


@dataclass(frozen=True, eq=False)
class Grid:
    """How a quantised tensor's integers stand for real numbers: scale · (integer − zero)."""

    scales: Array  # one, or one for each place along the axis
    zeros: Array  # as many, of the integers' own type
    axis: int


@dataclass(eq=False)
class Draft:
    """A block under construction. Those that the output does not need are dropped at the end."""

    shape: Shape
    layer: Layer | None = None  # the input has none
    sources: tuple[Draft, ...] = ()
    weights: dict[str, Array] = field(default_factory=dict)
    name: str | None = None
    # A hook sets this for a block that is always x · scale + shift, which the Input may take over.
    affine: tuple[Array, Array] | None = None
    origins: frozenset[str] = frozenset()  # the file's names for its weights; the importer sets it
    # In a quantised file, those of its output and of its weights. The importer sets these too.
    grid: Grid | None = None
    weight_grids: Sequence[Grid] = ()

    @property
    def size(self) -> int:
        """How many values it gives for one sample."""
        return math.prod(self.shape)

    def then(self, layer: Layer, *others: Draft, **weights: Array) -> Draft:
        """A block that reads this one, and the others."""
        sources = (self, *others)
        step = plan_layer(layer, [source.shape for source in sources])
        needed = {name: spec.shape for name, spec in step.specs.items()}
        given = {name: np.shape(values) for name, values in weights.items()}
        if given != needed:
            raise StudioError(f"Its weights have the shapes {given}, where {needed} would fit.")
        check_size(step.shape or ())
        return Draft(step.shape or (), layer, sources, weights)

    def replaced(self, layer: Layer, **weights: Array) -> Draft:
        """A block to take this one's place."""
        block = self.sources[0].then(layer, *self.sources[1:], **self.weights | weights)
        block.name, block.origins, block.weight_grids = self.name, self.origins, self.weight_grids
        return block


@dataclass(frozen=True)
class Context:
    """What all tensors of one graph share."""

    batch: int
    precision: float  # of the file's numbers, relatively
    arrange: Callable[[Draft, Array], Draft]
    compute: Callable[[Node], Array]  # the output of a node whose inputs are all arrays


@dataclass(eq=False)
class Tensor:
    """A value that depends on the input. `node` made it, and `shared` tells if several read it."""

    context: Context
    block: Draft
    sample: Shape  # the ONNX shape for a batch of one
    order: Array | None = None  # None if the cells are in the block's own order
    node: Node | None = None
    shared: bool = False

    @property
    def shape(self) -> Shape:
        """The shape as ONNX sees it, with the batch first."""
        return (self.sample[0] * self.context.batch, *self.sample[1:]) if self.sample else ()

    @property
    def ndim(self) -> int:
        """The number of axes, including the batch."""
        return len(self.sample)

    @property
    def cells(self) -> Array:
        """For each ONNX cell of one sample, the number of the block's cell that holds it."""
        return flat_indices(self.sample) if self.order is None else self.order

    def through(self, layer: Layer, *others: Tensor, **weights: Array) -> Tensor:
        """The output of a new block that reads this tensor, and the others, channels first."""
        first, *rest = (x.as_block() for x in (self, *others))
        return self.from_block(first.then(layer, *rest, **weights))

    def cell_by_cell(self, layer: Layer, **weights: Array) -> Tensor:
        """The same for a layer that leaves every cell in its place, and so suits any layout."""
        x = self.materialised()
        return x.with_block(x.block.then(layer, **weights))

    def from_block(self, block: Draft, sample: Sequence[int] | None = None) -> Tensor:
        """A block's output in its own order."""
        return Tensor(self.context, block, (1, *block.shape) if sample is None else tuple(sample))

    def with_block(self, block: Draft) -> Tensor:
        """The same view of another block."""
        return Tensor(self.context, block, self.sample, self.order)

    def view(self, cells: Array, block: Draft | None = None) -> Tensor:
        """A tensor of these cells of a block, by default its own."""
        block = block or self.block
        in_order = cells.size == block.size and np.array_equal(cells, flat_indices(cells.shape))
        return Tensor(self.context, block, cells.shape, None if in_order else cells)

    def expanded(self, shape: Shape) -> Tensor:
        """Repeated to an ONNX shape."""
        if self.context.batch > 1:
            if len(shape) != self.ndim:
                raise StudioError("It lines the batch up with another axis.")
            shape = (1, *shape[1:])
        check_size(shape)
        return self.view(np.broadcast_to(self.cells, shape))

    def axis(self, axis: int) -> int:
        """An axis that a node works along, counted from the front."""
        if not -self.ndim <= axis < self.ndim:
            raise StudioError(f"Its input of {shape_text(self.shape)} has no axis {axis}.")
        if axis % self.ndim == 0 and self.context.batch > 1:
            raise StudioError("It works across the batch, and blocks take each sample alone.")
        return axis % self.ndim

    def gather(self, cells: Array) -> Draft:
        """A block whose output is these cells of this tensor's block."""
        if not 1 <= cells.ndim <= 3:
            raise StudioError(
                f"It needs maps of {shape_text(cells.shape)}, and blocks take only vectors, "
                "signals and images."
            )
        return self.context.arrange(self.block, cells)

    def as_block(self, shape: Sequence[int] | None = None) -> Draft:
        """A block that gives a sample in ONNX's order."""
        if self.sample[:1] != (1,):
            raise StudioError("It takes parts of one sample as a batch.")
        shape = self.sample[1:] if shape is None else tuple(shape)
        if self.order is None and shape == self.block.shape:
            return self.block
        return self.gather(self.cells.reshape(shape))

    def with_layout(self, layout: Callable[[Array], Array]) -> Tensor:
        """The same values, held by a block that has this layout of them."""
        places = layout(flat_indices(self.sample))
        block = self.gather(self.cells.ravel()[places])
        cells = np.empty(places.size, np.int32)
        cells[places.ravel()] = flat_indices([places.size])
        return self.view(cells.reshape(self.sample), block)

    def flat(self) -> Tensor:
        """The same values, held by a vector."""
        x = self.materialised()
        if len(x.block.shape) == 1:
            return x
        return x.with_block(x.gather(flat_indices([x.block.size])))

    def materialised(self) -> Tensor:
        """The same values, held by a block that has each of them once and nothing else."""
        is_vector = self.sample[:-1] in ((), (1,))
        if self._is_transposed():
            if is_vector and len(self.block.shape) > 1:
                return self.with_block(self.gather(flat_indices([self.block.size])))
            return self
        is_complete = np.array_equal(np.sort(self.cells, None), flat_indices([self.block.size]))
        if is_complete and is_vector:
            return self.with_block(self.gather(flat_indices([self.block.size])))
        sizes = self.sample[1:] if self.sample[:1] == (1,) else self.sample
        if len(sizes) > len(self.block.shape):
            sizes = tuple(n for n in sizes if n > 1) if 1 in sizes[1:] and sizes[3:] else sizes
        found = []
        for channels in (0, -1):
            with suppress(StudioError):
                found.append(self.with_layout(_channels_first(sizes or (1,), channels)))
        if found:
            return min(found, key=lambda x: _steps(x.block, self.block))
        if is_complete:
            return self
        raise StudioError("Its input is picked from the maps in a way that no block can.")

    def has_channels(self, axis: int) -> bool:
        """Whether this axis runs over the block's channels, in whichever order."""
        count = self.block.shape[0]
        if self.sample[axis] != count:
            return False
        if self.order is None and math.prod(self.sample[:axis]) == 1:
            return True
        rows = np.moveaxis(self.cells, axis, 0).reshape(count, -1)
        channels, places = np.divmod(rows, self.block.size // count)
        return bool((channels == channels[:, :1]).all() and (places == places[:1]).all())

    def with_channels(self, axis: int) -> Tensor:
        """The same values, held by a block whose channels run along this axis."""
        x = self.materialised()
        if x.has_channels(axis):
            return x
        count = self.sample[axis]
        if count == x.block.size:
            return x.flat()
        rest = [n for i, n in enumerate(self.sample) if i != axis and n > 1]
        shape = (count, *rest) if len(rest) <= 2 else (count, -1)
        return x.with_layout(lambda cells: np.moveaxis(cells, axis, 0).reshape(shape))

    def in_block_layout(self, values: Array) -> Array:
        """Values that ONNX repeats to this materialised tensor's shape, in its block's layout.

        An axis along which they do not change has the size 1.
        """
        if values.size == 1:
            return values.reshape([1] * len(self.block.shape))
        if self.order is None and self.sample[1:] == self.block.shape:
            placed = values.reshape((1,) * (self.ndim - values.ndim) + values.shape)[0]
        else:
            placed = np.empty(self.block.shape, values.dtype)
            placed.ravel()[self.cells] = values
        for axis in reversed(range(placed.ndim)):
            if (placed == (first := placed.take([0], axis))).all():
                placed = first
        return np.asarray(placed)

    def _is_transposed(self) -> bool:
        """Whether the cells are the block's, at most transposed and then reshaped."""
        if self.order is None:
            return True
        own, cells = flat_indices(self.block.shape), self.order.ravel()
        turns = map(own.transpose, itertools.permutations(range(own.ndim)))
        return cells.size == own.size and any(
            np.array_equal(turned.flat[:4], cells[:4]) and np.array_equal(turned.ravel(), cells)
            for turned in turns
        )


class Refused(Tensor):
    """The output of a node that was not converted. A later pattern may still match that node."""

    def __init__(self, error: StudioError, node: Node | None) -> None:
        self.error, self.node = error, node

    @property
    def _missing(self) -> Any:
        raise self.error

    context = block = sample = order = _missing


def _channels_first(sizes: Shape, channels: int) -> Callable[[Array], Array]:
    return lambda cells: np.moveaxis(cells.reshape(sizes), channels, 0)


def _steps(block: Draft, start: Draft) -> int:
    return 0 if block is start else 1 + _steps(block.sources[0], start)
