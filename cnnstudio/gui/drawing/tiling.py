"""Where each cell of an array lies in a scene. One tile holds a channel, or a single unit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array, Shape

Cell = tuple[int, ...]


@dataclass(frozen=True)
class Tiling:
    """Tiles lie a whole number of cells apart, so that one image holds them all."""

    shape: Shape  # of the array
    tile: tuple[int, int]  # its rows and columns of cells
    shown: Sequence[int]  # the tiles that are drawn, in reading order
    cell: tuple[float, float]  # its width and height
    step: tuple[int, int]  # cells from a tile to the next, across and down
    across: int = 1
    left: float = 0
    top: float = 0
    lane: float = 0  # the room above each tile, where a signal's curve runs

    @classmethod
    def single(cls, shape: Shape, area: QRectF, is_square: bool = True) -> "Tiling":
        """One tile, as large as fits, in the middle of the area."""
        rows, columns = tile_of(shape)
        width, height = area.width() / columns, area.height() / rows
        cell = (min(width, height),) * 2 if is_square else (width, height)
        return cls(shape, (rows, columns), (0,), cell, (columns, rows)).centred(area.center())

    @classmethod
    def in_rows(
        cls,
        shape: Shape,
        tile: tuple[int, int],
        count: int,
        across: int,
        size: tuple[float, float],
        pitch: float,
        is_square: bool = False,
    ) -> "Tiling":
        """Tiles of about this size, whose rows lie exactly `pitch` apart."""
        rows, columns = tile
        down = max(math.ceil(pitch * rows / size[1] - 1e-6), rows)
        height = pitch / down if count > across else size[1] / rows
        width = height if is_square else size[0] / columns
        gap = math.ceil(3 / width) if tile != (1, 1) else 0
        return cls(shape, tile, range(count), (width, height), (columns + gap, down), across)

    @classmethod
    def within(cls, shape: Shape, area: QRectF) -> "Tiling":
        """All tiles, with square cells as large as fit, from the area's corner."""
        rows, columns = tile = tile_of(shape)
        count = math.prod(shape) // (rows * columns)
        gap = 0 if rows * columns == 1 else math.ceil(0.07 * max(rows, columns))
        across = np.arange(1, min(count, 4096) + 1)
        sides = np.minimum(
            area.width() / (across * (columns + gap) - gap),
            area.height() / (-(-count // across) * (rows + gap) - gap),
        )
        side, step = min(float(sides.max()), 56), (columns + gap, rows + gap)
        best = int(np.argmax(sides >= side)) + 1
        return cls(shape, tile, range(count), (side, side), step, best, area.left(), area.top())

    def centred(self, middle: QPointF) -> "Tiling":
        by = middle - self.rect.center()
        return replace(self, left=self.left + by.x(), top=self.top + by.y())

    @cached_property
    def tiles(self) -> int:
        """How many the array has, shown or not."""
        return math.prod(self.shape) // math.prod(self.tile)

    @cached_property
    def down(self) -> int:
        return -(-len(self.shown) // self.across)

    @cached_property
    def size(self) -> tuple[float, float]:
        """Of one tile, without its lane."""
        return self.tile[1] * self.cell[0], self.tile[0] * self.cell[1]

    @cached_property
    def rect(self) -> QRectF:
        last = self.slot_rect((self.down - 1) * self.across)
        return self.slot_rect(0) | self.slot_rect(min(self.across, len(self.shown)) - 1) | last

    def slot_rect(self, slot: int) -> QRectF:
        down, along = divmod(slot, self.across)
        left = self.left + along * self.step[0] * self.cell[0]
        top = self.top + down * self.step[1] * self.cell[1]
        return QRectF(left, top - self.lane, self.size[0], self.size[1] + self.lane)

    def locate(self, cell: Cell) -> tuple[int, int, int]:
        """A cell's tile, and its row and column there."""
        flat = 0
        for index, size in zip(cell, self.shape, strict=True):
            flat = flat * size + index
        tile, rest = divmod(flat, math.prod(self.tile))
        return tile, *divmod(rest, self.tile[1])

    def tile_rect(self, tile: int) -> QRectF | None:
        return self.slot_rect(self.shown.index(tile)) if tile in self.shown else None

    def cell_rect(self, cell: Cell) -> QRectF | None:
        tile, row, column = self.locate(cell)
        if (rect := self.tile_rect(tile)) is None:
            return None
        width, height = self.cell
        return QRectF(rect.x() + column * width, rect.y() + row * height, width, height + self.lane)

    def cell_at(self, point: QPointF) -> Cell | None:
        (width, height), (rows, columns) = self.cell, self.tile
        along, x = divmod(point.x() - self.left, self.step[0] * width)
        down, y = divmod(point.y() - self.top + self.lane, self.step[1] * height)
        if self.down == 1:
            down, y = 0, point.y() - self.top + self.lane
        slot, row, column = int(down * self.across + along), int(y / height), int(x / width)
        is_inside = 0 <= y < rows * height + self.lane and column < columns
        if not (is_inside and 0 <= along < self.across and 0 <= slot < len(self.shown)):
            return None
        flat = (self.shown[slot] * rows + min(row, rows - 1)) * columns + column
        return tuple(map(int, np.unravel_index(flat, self.shape)))

    def pick(self, values: Array) -> Array:
        """The shown tiles of an array, as (tile, row, column)."""
        tiles = values.reshape(-1, *self.tile)
        is_first = self.shown == range(len(self.shown))
        return tiles[: len(self.shown)] if is_first else tiles[list(self.shown)]

    def arrange(self, tiles: Array) -> tuple[QRectF, Array]:
        """One image of the tiles, zero between them, and its place. They may be `thinned`."""
        count, rows, columns = tiles.shape
        if count == 1 and self.across == 1:
            return QRectF(self.left, self.top, *self.size), tiles[0]
        down = max(round(self.step[1] * rows / self.tile[0]), rows)
        along = max(round(self.step[0] * columns / self.tile[1]), columns)
        width, height = self.size
        if self.down == 1:
            down = rows
        else:
            height = self.down * self.step[1] * self.cell[1]
        if self.across == 1:
            along = columns
        else:
            width = self.across * self.step[0] * self.cell[0]
        full, rest = divmod(count, self.across)
        image = np.zeros((self.down, down, self.across, along), tiles.dtype)
        slots = image[:, :rows, :, :columns].swapaxes(1, 2)
        slots[:full] = tiles[: count - rest].reshape(full, self.across, rows, columns)
        if rest:
            slots[full, :rest] = tiles[count - rest :]
        return QRectF(self.left, self.top, width, height), image.reshape(-1, self.across * along)

    def detail(self, zoom: float) -> tuple[int, int]:
        """How many rows and columns of a tile are worth drawing. It changes in steps."""
        width, height = self.size
        rows, columns = (
            1 << int(2 * height * zoom).bit_length(),
            1 << int(2 * width * zoom).bit_length(),
        )
        most = 30_000 * self.tile[0] // (self.down * self.step[1])  # Qt draws no larger image
        return max(min(rows, self.tile[0], most), 1), min(columns, self.tile[1], 30_000)


def tile_of(shape: Shape) -> tuple[int, int]:
    """A map as it is, a signal as a row, and a vector's unit as one cell."""
    rows, columns = (1, 1, *shape[1:])[-2:]
    return rows, columns


def is_within(cell: Cell, shape: Shape) -> bool:
    return len(cell) == len(shape) and all(i < n for i, n in zip(cell, shape, strict=True))


def extremes(rows: Array, bins: int) -> tuple[Array, Array]:
    """The least and the most of each stretch of a long signal, so that no spike is lost."""
    starts = np.linspace(0, rows.shape[1], bins, endpoint=False).astype(int)
    return np.minimum.reduceat(rows, starts, 1), np.maximum.reduceat(rows, starts, 1)


def thinned(tiles: Array, detail: tuple[int, int]) -> Array:
    """The tiles, downsampled to `detail` rows and columns. A signal keeps its peaks."""
    count, rows, columns = tiles.shape
    if (rows, columns) == detail:
        return tiles
    if min(rows, columns) > 1:
        down, along = (np.arange(m) * n // m for n, m in zip((rows, columns), detail, strict=True))
        return tiles[:, down[:, None], along]
    low, high = extremes(tiles.reshape(count, -1), max(detail))
    kept = high if tiles.dtype == bool else np.where(high >= -low, high, low)
    return kept.reshape(count, *detail)


def largest(values: Array) -> float:
    """The end of the colour scale: the largest finite magnitude."""
    limit = max(float(values.max()), -float(values.min()))
    if not math.isfinite(limit):
        limit = float(np.abs(values[np.isfinite(values)]).max(initial=0))
    return limit
