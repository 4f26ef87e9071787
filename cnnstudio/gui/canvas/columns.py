"""The chain as columns: one for each block or folded group, with rows for its channels."""

import bisect
import math
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from PySide6.QtCore import QRectF

from cnnstudio.core.arrays import Shape
from cnnstudio.core.block import INPUT
from cnnstudio.core.groups import Group, GroupPath
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.measuring import behaviour_of
from cnnstudio.core.network import Network
from cnnstudio.core.plan import Step
from cnnstudio.gui.canvas.cards import Card
from cnnstudio.gui.drawing.answer import BEST
from cnnstudio.gui.drawing.tiling import Tiling

# Pieces are a flattened block's maps, each as one line of cells.
Style = Literal["none", "picture", "maps", "lanes", "pieces", "units", "answer"]

_INPUT_CAPTION = 104  # the height that the answer above the input and the tools below it take
_LARGEST_TYPED = 12  # cells along the side of a picture that is shown as numbers
_LEAST_LANE, _LEAST_UNIT, _SMALL_UNIT, _LEAST_CLASS = 27, 20, 14, 15  # heights of rows


@dataclass(eq=False)
class Rows:
    """Shared by a run of blocks that keep their channels apart, so that each keeps its row."""

    channels: int
    count: int  # that are shown
    across: int
    pitch: float
    leader: int = INPUT  # the block whose maps decide which are shown, if not all are

    @property
    def is_partial(self) -> bool:
        return self.count < self.channels


@dataclass(eq=False)
class Column:
    ids: tuple[int, ...]
    group: Group | None
    card: Card
    shape: Shape | None
    style: Style = "none"
    rows: Rows | None = None
    left: float = 0
    width: float = 0
    tiling: Tiling | None = None
    kernels: Tiling | None = None
    kernel_gradients: Tiling | None = None
    kernel_name: str = ""  # of the weight that they show

    @property
    def block(self) -> int:
        """The block whose output it shows."""
        return self.ids[-1]

    @property
    def right(self) -> float:
        return self.left + self.width


@dataclass(frozen=True, eq=False)
class Columns:
    all: list[Column] = field(default_factory=list)
    bounds: QRectF = field(default_factory=QRectF)
    height: float = 0  # of the rows; the colour bars lie below
    gap: float = 0
    zoom: float = 1

    @cached_property
    def of_block(self) -> dict[int, Column]:
        return {block_id: column for column in self.all for block_id in column.ids}

    def between(self, left: float, right: float) -> list[Column]:
        first = bisect.bisect(self.all, left, key=lambda column: column.right)
        return self.all[first : bisect.bisect(self.all, right, key=lambda column: column.left)]

    def at(self, x: float) -> Column | None:
        return next(iter(self.between(x, x)), None)

    def gap_at(self, x: float) -> int:
        """The nearest gap, as the number of blocks before it."""
        count = bisect.bisect(self.all, x, 1, key=lambda column: column.left + column.width / 2)
        return sum(len(column.ids) for column in self.all[1:count])

    def gap_x(self, gap: int) -> float:
        right = list(self.of_block.values())[gap].right
        return min(right + self.gap / 2, (right + self.bounds.right()) / 2)


def columns_of(network: Network, folded: Collection[GroupPath], height: float) -> list[Column]:
    """With their styles and rows, but no places yet."""
    starts: dict[int, Group] = {}
    for group in network.groups:
        if group.path in folded:
            starts.setdefault(group.ids[0], group)
    columns, by_block, place = list[Column](), dict[int, Column](), 0
    while place < len(network.ids):
        first = starts.get(network.ids[place])
        ids = first.ids if first else network.ids[place : place + 1]
        step = network.steps[ids[-1]]
        column = Column(ids, first, Card.of(network, ids, first), step.shape)
        if step.shape:
            source = by_block.get(step.sources[0]) if step.sources and not first else None
            _give_rows(column, source, network, height)
        columns.append(by_block.setdefault(column.block, column))
        place += len(ids)
    return columns


def is_typed(spec: InputSpec) -> bool:
    """Whether the input is shown as numbers, to be typed rather than drawn."""
    if len(spec.shape) != 3:
        return len(spec.shape) == 1
    is_small = max(spec.shape[1:]) <= _LARGEST_TYPED
    return is_small and (spec.arrays == "values" or math.prod(spec.shape[1:]) <= 36)


def keeps_channels(step: Step, given: Shape) -> bool:
    """Whether each channel comes from its own, as far as the shapes and weights tell."""
    mixes = any(len(spec.shape) > 1 and spec.shape[1] > 1 for spec in step.specs.values())
    return step.shape is not None and step.shape[0] == given[0] and not mixes


def _give_rows(column: Column, source: Column | None, network: Network, height: float) -> None:
    step, shape = network.steps[column.block], column.shape or ()
    rows, given = (source.rows, source.shape) if source else (None, None)
    column.style = _style(column, network)
    is_answer = column.style == "answer"
    if source and rows and given and len(shape) == 1 and not is_answer:
        was_flattened = source.style == "pieces" and keeps_channels(step, given)
        is_flattened = (
            math.prod(given[1:]) > 1
            and behaviour_of(network.block(column.block).layer, step) == "reshape"
        )
        if was_flattened or is_flattened:
            column.style, column.rows = "pieces", rows
            return
    if len(shape) > len(given or shape) > 1:  # a signal's lane is too low for its spectrogram
        rows = None
    if rows and given and source and keeps_channels(step, given) and source.style != "pieces":
        is_one_list = rows.across == 1 and not rows.is_partial
        if not is_answer or (is_one_list and rows.channels == len(network.task.classes)):
            column.rows, rows.leader = rows, column.block
            return
    room = height - _INPUT_CAPTION * (column.block == INPUT)
    column.rows = _new_rows(column, network, max(room, 60))
    column.rows.leader = column.block


def _style(column: Column, network: Network) -> Style:
    shape = column.shape or ()
    if column.block == INPUT and len(shape) == 3 and shape[0] in (1, 3):
        return "maps" if is_typed(network.input) else "picture"
    if len(shape) > 1:
        return "maps" if len(shape) == 3 else "lanes"
    if column.block == network.ids[-1] != INPUT and (task := network.task).classes:
        is_named = network.classes == task.classes
        if task.link or is_named or column.group:
            return "answer"
    return "units"


def _new_rows(column: Column, network: Network, height: float) -> Rows:
    shape = column.shape or ()
    channels = len(network.task.classes) if column.style == "answer" else shape[0]

    def rows(count: int, across: int, highest: float) -> Rows:
        return Rows(channels, count, across, min(height / -(-count // across), highest))

    if column.style == "answer":
        fits = channels <= min(height // _LEAST_CLASS, 16)
        return rows(channels if fits else min(BEST, channels), 1, 56)
    if column.style == "units":
        if channels <= height // _LEAST_UNIT:
            return rows(channels, 1, 56)
        across = math.ceil(channels / (height // _SMALL_UNIT))
        return rows(channels, across if across <= 6 else _across_for(channels, height), 22)
    few = max(2, int(height // 108))
    if column.style == "lanes":
        most = few + 2 if column.group else int(height // _LEAST_LANE)
        return rows(channels if channels <= max(most, 3) else min(most, 2 * few), 1, 130)
    least = min(max(0.8 * max(shape[1:]), 20), 60) + 3
    across = math.ceil(channels / max(height // least, 1))
    if channels <= few or (not column.group and across <= 4 and across * least <= 110):
        return rows(channels, across if channels > few else 1, height)
    return rows(few, 1, height)


def _across_for(units: int, height: float) -> int:
    """For a block of small square cells, about 64 wide."""
    return math.ceil(math.sqrt(units * 64 / height))
