"""Where each cell of a block's output lies on screen. Geometry only."""

import math
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array, Shape

Cell = tuple[int, ...]

MOST_BARS = 24


@dataclass(frozen=True)
class Tiling:
    """Equal tiles of cells, in rows of `across` tiles with `gap` empty cells between them."""

    shape: Shape
    tiles: Shape  # how many, and the rows and columns of each
    across: int
    gap: int
    cell_width: float
    cell_height: float

    @classmethod
    def within(cls, shape: Shape, width: float, height: float) -> "Tiling":
        count = shape[0]
        if len(shape) == 3:
            rows, columns = shape[1:]
            gap = 0 if rows * columns == 1 else math.ceil(0.06 * max(rows, columns))
            across = np.arange(1, count + 1)
            sides = np.minimum(
                width / (across * (columns + gap) - gap),
                height / (-(-count // across) * (rows + gap) - gap),
            )
            side = min(float(sides.max()), 40)
            return cls(shape, shape, int(sides.argmax()) + 1, gap, side, side)
        if len(shape) == 2:
            return cls(
                shape, (count, 1, shape[1]), 1, 0, width / shape[1], min(height / count, 110)
            )
        if count <= MOST_BARS:
            return cls(shape, (1, count, 1), 1, 0, width, min(height / count, 26))
        columns = math.ceil(math.sqrt(count * width / height))
        rows = -(-count // columns)
        side = min(width / columns, height / rows)
        return cls(shape, (1, rows, columns), 1, 0, side, side)

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of cells in all, gaps included."""
        count, rows, columns = self.tiles
        down = -(-count // self.across)
        return down * (rows + self.gap) - self.gap, self.across * (columns + self.gap) - self.gap

    @property
    def size(self) -> tuple[float, float]:
        rows, columns = self.grid
        return columns * self.cell_width, rows * self.cell_height

    def cell_in(self, row: int, column: int) -> Cell | None:
        """The cell at a place in the grid."""
        _, rows, columns = self.tiles
        (down, i), (along, j) = divmod(row, rows + self.gap), divmod(column, columns + self.gap)
        if min(row, column) < 0 or i >= rows or j >= columns or along >= self.across:
            return None
        flat = ((down * self.across + along) * rows + i) * columns + j
        if flat >= math.prod(self.shape):
            return None
        return tuple(map(int, np.unravel_index(flat, self.shape)))

    def cell_at(self, x: float, y: float) -> Cell | None:
        return self.cell_in(math.floor(y / self.cell_height), math.floor(x / self.cell_width))

    def corner_of(self, cell: Cell) -> tuple[float, float]:
        _, rows, columns = self.tiles
        tile, i, j = map(int, np.unravel_index(np.ravel_multi_index(cell, self.shape), self.tiles))
        down, along = divmod(tile, self.across)
        return (
            (along * (columns + self.gap) + j) * self.cell_width,
            (down * (rows + self.gap) + i) * self.cell_height,
        )

    def arrange(self, pixels: Array) -> Array:
        """One image of all tiles, zero between them. Maps may come at a lower resolution."""
        if pixels.ndim == 2:
            return np.ascontiguousarray(pixels)
        if pixels.ndim == 1:
            wrapped = np.zeros(self.tiles[1:], pixels.dtype)
            wrapped.reshape(-1)[: len(pixels)] = pixels
            return wrapped
        count, rows, columns = pixels.shape
        gap = math.ceil(self.gap * max(rows, columns) / max(self.tiles[1:]))
        full, rest = divmod(count, self.across)
        sheet = np.zeros((full + bool(rest), rows + gap, self.across, columns + gap), pixels.dtype)
        slots = sheet[:, :rows, :, :columns].swapaxes(1, 2)
        slots[:full] = pixels[: count - rest].reshape(full, self.across, rows, columns)
        slots[full:, :rest] = pixels[count - rest :]
        image = sheet.reshape(-1, self.across * (columns + gap))
        return np.ascontiguousarray(image[: len(image) - gap, : image.shape[1] - gap])


def extremes(rows: Array, bins: int) -> tuple[Array, Array]:
    """The least and the most of each stretch of a long signal, so that no spike is lost."""
    starts = np.linspace(0, rows.shape[1], bins, endpoint=False).astype(int)
    return np.minimum.reduceat(rows, starts, 1), np.maximum.reduceat(rows, starts, 1)


def thinned(values: Array, cells_per_pixel: float) -> Array:
    """No more cells than the screen can show."""
    step = int(cells_per_pixel)
    if step < 2 or values.ndim == 1:
        return values
    if values.ndim == 3:
        return values[:, ::step, ::step]
    low, high = extremes(values, max(1, values.shape[1] // step))
    return high if values.dtype == bool else np.where(high >= -low, high, low)


def largest(values: Array) -> float:
    """The end of the colour scale: the largest finite magnitude."""
    limit = max(float(values.max()), -float(values.min()))
    if not math.isfinite(limit):
        limit = float(np.abs(values[np.isfinite(values)]).max(initial=0))
    return limit
