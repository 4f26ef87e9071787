"""Ways to draw an array: maps, a picture, a signal's lanes, or units."""

import math
from dataclasses import replace
from functools import cache, cached_property, lru_cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from cnnstudio.core.arrays import Array
from cnnstudio.core.int8.fixed_point import Grid
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.text import LEFT, RIGHT, number, text_width
from cnnstudio.gui.drawing.tiling import Cell, Tiling, extremes, largest, thinned

_NUMBER_ROOM = 25, 11  # pixels that a cell needs before its value is written in it
_MOST_NUMBERS = 1500
_MOST_FRAMES = 600


class Maps:
    """One tile a channel. A figure lives as long as its values, and keeps its image."""

    def __init__(
        self, tiling: Tiling, values: Array, limit: float = 0, has_own_contrast: bool = False
    ) -> None:
        """The colours end at `limit` or the largest value; or each tile's end at its own."""
        self.tiling, self.values, self.has_own_contrast = tiling, values, has_own_contrast
        self.grid: Grid | None = None  # by which its numbers are written as int8
        self._least_limit = limit
        self._image: tuple[object, QRectF, Array] | None = None

    @cached_property
    def tiles(self) -> Array:
        return self.tiling.pick(self.values)

    @cached_property
    def _range(self) -> tuple[float, float]:
        return float(self.tiles.min()), float(self.tiles.max())

    @property
    def is_finite(self) -> bool:
        return all(map(math.isfinite, self._range))

    @cached_property
    def limit(self) -> float:
        own = max(-self._range[0], self._range[1]) if self.is_finite else largest(self.tiles)
        return max(own, self._least_limit) or 1.0

    @property
    def low(self) -> float:
        """Where the colour bar starts."""
        return 0.0 if self._range[0] >= 0 else -self.limit

    @cached_property
    def shares(self) -> Array:
        """The tiles on the colour scale, from −1 to 1."""
        with np.errstate(all="ignore"):
            if not self.has_own_contrast:
                return np.asarray(self.tiles / np.float32(self.limit))
            finite = self.tiles if self.is_finite else np.nan_to_num(self.tiles, posinf=0, neginf=0)
            rows = finite.reshape(len(finite), -1)
            # A level that all cells share, or a few very large values, would hide the rest.
            floors = rows.min(1).clip(0) + rows.max(1).clip(None, 0)
            sizes, place = np.abs(rows - floors[:, None]), int(rows.shape[1] * 0.99)
            ends = np.maximum(np.partition(sizes, place, 1)[:, place], sizes.max(1) / 3)
            floors, ends = np.where(ends > 0, [floors, ends], [0 * floors, 2 * abs(floors) + 1e-30])
            return np.asarray((self.tiles - floors[:, None, None]) / ends[:, None, None])

    @property
    def span(self) -> str:
        return f"{self.written(self.low)} … {self.written(self.limit)}"

    def written(self, value: float) -> str:
        return str(self.grid.integers(value)).replace("-", "−") if self.grid else number(value)

    def cell_rect(self, cell: Cell) -> QRectF | None:
        return self.tiling.cell_rect(cell)

    def cell_at(self, point: QPointF) -> Cell | None:
        return self.tiling.cell_at(point)

    def tile_rect(self, tile: int) -> QRectF | None:
        return self.tiling.tile_rect(tile)

    def draw(self, sheet: Sheet) -> None:
        detail = self.tiling.detail(sheet.zoom)
        if self._image is None or self._image[0] != (detail, sheet.colours):
            pixels = self.pixels(sheet.colours, detail)
            self._image = (detail, sheet.colours), *self.tiling.arrange(pixels)
        sheet.image(*self._image[1:])
        self.draw_frames(sheet)
        width, height = self.tiling.cell
        if width * sheet.zoom >= _NUMBER_ROOM[0] and height * sheet.zoom >= _NUMBER_ROOM[1]:
            self.draw_numbers(sheet)

    def pixels(self, colours: theme.Theme, detail: tuple[int, int]) -> Array:
        if self.is_finite and not self.has_own_contrast:
            return colours.colours(thinned(self.tiles, detail), self.limit, is_within=True)
        return colours.colours(thinned(self.shares, detail), 1)

    def draw_frames(self, sheet: Sheet) -> None:
        is_large = min(self.tiling.cell) * sheet.zoom >= _NUMBER_ROOM[0]
        frames = _frames(_geometry(self.tiling), is_large)
        sheet.frames.path(frames, sheet.colours.line, is_smooth=False)

    def draw_numbers(self, sheet: Sheet) -> None:
        tiling, (width, height) = self.tiling, self.tiling.cell
        pixels = self.pixels(sheet.colours, tiling.tile)
        size, written = min(width / 3.2, max(height / 2.2, min(height / 1.3, 12 / sheet.zoom))), 0
        if not np.any(self.tiles % 1) and self.limit < 100:
            size = max(size, min(width, height) / 2.3)  # whole numbers are short
        for slot in range(len(tiling.shown)):
            tile = tiling.slot_rect(slot).adjusted(0, tiling.lane, 0, 0)
            if (part := (tile & sheet.seen).translated(-tile.topLeft())).isEmpty():
                continue
            rows = range(int(part.top() / height), math.ceil(part.bottom() / height - 1e-6))
            columns = range(int(part.left() / width), math.ceil(part.right() / width - 1e-6))
            if (written := written + len(rows) * len(columns)) > _MOST_NUMBERS:
                return
            for i, j in ((i, j) for i in rows for j in columns):
                box = QRectF(
                    tile.x() + (j + 0.04) * width, tile.y() + i * height, 0.92 * width, height
                )
                colour = theme.ink_on(int(pixels[slot, i, j]))
                sheet.ink.text(box, self.written(float(self.tiles[slot, i, j])), size, colour)

    def draw_scale(self, sheet: Sheet, area: QRectF) -> None:
        """A colour bar at the area's top, with its ends written below."""
        colours = sheet.colours
        bar, line, left, right = _scale_parts(area.x(), area.y(), area.width())
        if not self.is_finite:
            sheet.ink.text(line, "not finite", 10, colours.danger)
            return
        sheet.image(bar, _ramp(colours, self.low < 0))
        if self.grid:
            sheet.ink.text(line.adjusted(-6, 0, 6, 0), self.span, 10, colours.accent)
            return
        end = _rounded(f"{self.limit:.2g}")
        if text_width(f"−{end}" if self.low else end, 8.5) > left.width():
            sheet.ink.text(line, f"±{end}" if self.low else f"0–{end}", 10, colours.faint)
            return
        sheet.ink.text(left, f"−{end}" if self.low else "0", 10, colours.faint, align=LEFT)
        sheet.ink.text(right, end, 10, colours.faint, align=RIGHT)


class Picture(Maps):
    """Grey or colour, from a brightness of 0 to 1. Its channels share one tile."""

    def __init__(self, tiling: Tiling, values: Array, brightness: Array) -> None:
        super().__init__(tiling, values)
        self.brightness = brightness

    def cell_rect(self, cell: Cell) -> QRectF | None:
        return self.tiling.cell_rect((0, *cell[1:]))

    def tile_rect(self, tile: int) -> QRectF | None:
        return self.tiling.rect

    def pixels(self, colours: theme.Theme, detail: tuple[int, int]) -> Array:
        levels = np.nan_to_num(thinned(self.brightness, detail)).clip(0, 1) * 255 + 0.5
        return theme.packed(levels)[None]

    def draw_numbers(self, sheet: Sheet) -> None:
        if len(self.values) == 1:
            super().draw_numbers(sheet)


class Kernels(Maps):
    """Each on a scale of its own, since a kernel's pattern matters more than its size."""

    def __init__(self, tiling: Tiling, values: Array) -> None:
        super().__init__(tiling, values, has_own_contrast=True)

    @cached_property
    def shares(self) -> Array:
        ends = np.abs(np.nan_to_num(self.tiles)).max((1, 2), keepdims=True)
        return np.asarray(self.tiles / np.where(ends > 0, ends, 1))


class ColourKernels(Maps):
    """Kernels that read red, green and blue, each in the colours that it answers to."""

    def __init__(self, tiling: Tiling, kernels: Array) -> None:
        super().__init__(tiling, kernels[:, 0])
        self.kernels = kernels

    def pixels(self, colours: theme.Theme, detail: tuple[int, int]) -> Array:
        kernels = np.nan_to_num(self.kernels[list(self.tiling.shown)])
        ends = np.abs(kernels).max((1, 2, 3), keepdims=True)
        levels = 127.5 + 127.4 * kernels / np.where(ends > 0, ends, 1)
        return theme.packed(levels.swapaxes(0, 1))

    def draw_numbers(self, sheet: Sheet) -> None:
        pass


class Lanes(Maps):
    """One curve a channel, over a strip of its colours."""

    def value_at(self, channel: int, y: float) -> float:
        slot = self.tiling.shown.index(channel)
        zero, reach = self._axis(slot)
        return (zero - y) / reach * self.limit

    def _axis(self, slot: int) -> tuple[float, float]:
        """The height of zero, and how far the limit lies above it."""
        top, lane = self.tiling.slot_rect(slot).top(), self.tiling.lane
        return top + lane / 2, 0.42 * lane

    def draw_frames(self, sheet: Sheet) -> None:
        frames = _frames(_geometry(self.tiling), False)
        sheet.back.path(frames, None, fill=theme.colour_of(_zero(sheet.colours)), is_smooth=False)
        sheet.frames.path(frames, sheet.colours.line, is_smooth=False)
        sheet.frames.path(_zero_lines(_geometry(self.tiling)), sheet.colours.line, is_smooth=False)

    def draw(self, sheet: Sheet) -> None:
        super().draw(sheet)
        tiling, width = self.tiling, self.tiling.cell[0]
        length, seen = tiling.tile[1], sheet.seen.translated(-tiling.left, 0)
        first = min(max(int(seen.left() / width) - 1, 0), length - 1)
        last = min(max(int(seen.right() / width) + 2, first + 1), length)
        rows, bins = self.shares[:, 0, first:last], max(1, int((last - first) * width * sheet.zoom))
        if last - first > 2 * bins:  # more samples than pixels, so draw their envelope
            rows = np.stack(extremes(rows, bins), 2).reshape(len(rows), -1)
        xs = tiling.left + np.linspace(first + 0.5, last - 0.5, rows.shape[1]) * width
        zeros = np.array([self._axis(slot)[0] for slot in range(len(rows))])[:, None]
        ys = zeros - np.nan_to_num(rows).clip(-1.15, 1.15) * self._axis(0)[1]
        sheet.curves(xs, ys, sheet.colours.ink)
        if width * sheet.zoom >= 7 and ys.size <= _MOST_NUMBERS:
            sheet.dots(np.tile(xs, len(ys)), ys.ravel(), 4, sheet.colours.ink)


class Units(Maps):
    """A disc for each value. The image is square, and its corners are covered."""

    def cell_rect(self, cell: Cell) -> QRectF | None:
        return self.tile_rect(cell[0])

    def tile_rect(self, tile: int) -> QRectF | None:
        rect = self.tiling.tile_rect(tile)
        return None if rect is None else _disc(rect)

    def draw_frames(self, sheet: Sheet) -> None:
        discs, cover, _ = _discs(_geometry(self.tiling))
        sheet.frames.path(cover, None, fill=sheet.paper)
        sheet.frames.path(discs, theme.faded(sheet.colours.edge, 0.7))

    def draw_numbers(self, sheet: Sheet) -> None:
        pixels = self.pixels(sheet.colours, (1, 1)).ravel().tolist()
        discs = _discs(_geometry(self.tiling))[2]
        for disc, value, pixel in zip(discs, self.tiles.ravel().tolist(), pixels, strict=True):
            if disc.intersects(sheet.seen):
                text = number(round(value, 1) if abs(value) >= 1 else value)
                text = "≈0" if 0 < abs(value) < self.limit / 2000 else text
                text = self.written(value) if self.grid else text
                sheet.ink.text(disc, text, disc.width() / 3.3, theme.ink_on(pixel))


def _geometry(tiling: Tiling) -> Tiling:
    """The same whichever tiles are shown."""
    count = len(tiling.shown)
    return tiling if tiling.shown == range(count) else replace(tiling, shown=range(count))


@lru_cache(256)
def _frames(tiling: Tiling, with_cells: bool) -> QPainterPath:
    path, (rows, columns), (width, height) = QPainterPath(), tiling.tile, tiling.cell
    if len(tiling.shown) > _MOST_FRAMES or (tiling.step == (1, 1) and not with_cells):
        path.addRect(tiling.rect)
        return path
    for slot in range(len(tiling.shown)):
        path.addRect(tile := tiling.slot_rect(slot))
        if with_cells and (rows + columns) * len(tiling.shown) <= _MOST_FRAMES:
            for y in tile.top() + height * np.arange(1, rows):
                path.addPolygon([QPointF(tile.left(), y), QPointF(tile.right(), y)])
            for x in tile.left() + width * np.arange(1, columns):
                path.addPolygon([QPointF(x, tile.top()), QPointF(x, tile.bottom())])
    return path


@lru_cache(256)
def _zero_lines(tiling: Tiling) -> QPainterPath:
    path = QPainterPath()
    for slot in range(len(tiling.shown)):
        lane = tiling.slot_rect(slot)
        path.moveTo(lane.left(), lane.top() + tiling.lane / 2)
        path.lineTo(lane.right(), lane.top() + tiling.lane / 2)
    return path


def _disc(cell: QRectF) -> QRectF:
    side = 0.88 * min(cell.width(), cell.height())
    return QRectF(cell.center().x() - side / 2, cell.center().y() - side / 2, side, side)


@lru_cache(256)
def _discs(tiling: Tiling) -> tuple[QPainterPath, QPainterPath, list[QRectF]]:
    discs, rects = QPainterPath(), [_disc(tiling.slot_rect(i)) for i in range(len(tiling.shown))]
    for rect in rects:
        discs.addEllipse(rect)
    cover = QPainterPath(discs)
    cover.addRect(tiling.rect.adjusted(-1.5, -1.5, 1.5, 1.5))
    return discs, cover, rects


@lru_cache(256)
def _scale_parts(x: float, y: float, width: float) -> tuple[QRectF, ...]:
    """The bar, the line below it, and that line's halves."""
    half = QRectF(x, y + 6, width / 2 - 1, 13)
    return (
        QRectF(x, y, width, 4),
        QRectF(x, y + 6, width, 13),
        half,
        half.translated(width / 2 + 1, 0),
    )


@lru_cache(1024)
def _rounded(digits: str) -> str:
    return number(float(digits))


@cache
def _ramp(colours: theme.Theme, is_signed: bool) -> Array:
    return colours.colours(np.linspace(-is_signed, 1, 65, dtype=np.float32)[None], 1)


def _zero(colours: theme.Theme) -> int:
    return int(_ramp(colours, False)[0, 0])
