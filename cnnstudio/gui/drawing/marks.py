"""What is drawn over a figure: a field of cells, a cursor, heat, and channels that are out."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainterPath

from cnnstudio.core.arrays import Array
from cnnstudio.gui.drawing.figures import Maps, Picture, Units
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.tiling import Cell, is_within, largest, thinned
from cnnstudio.gui.theme import faded, packed

_ON_PICTURES = QColor("#ffd43b")
_UNREACHABLE = QColor(140, 110, 200, 110)
_HEAT = (255, 110, 0), (30, 130, 255)
_MOST_EDGES = 800


@dataclass(frozen=True, eq=False)
class Marks:
    lit: Array | None = None
    cursor: Cell | None = None
    unreachable: Array | None = None
    muted: frozenset[int] = field(default_factory=frozenset)
    heat: Array | None = None

    def draw(self, sheet: Sheet, figure: Maps) -> None:
        shape, colours = figure.values.shape, sheet.colours
        draw_heat(sheet, figure, self.heat)
        if self.muted and figure.tiling.tiles == shape[0]:
            cross_out(sheet, figure, self.muted, colours.danger)
        if self.unreachable is not None and self.unreachable.shape == shape:
            veil(sheet, figure, self.unreachable, _UNREACHABLE)
        if self.lit is not None and self.lit.shape == shape:
            outline(sheet, figure, self.lit)
        if self.cursor is not None and is_within(self.cursor, shape):
            draw_cursor(sheet, figure, self.cursor)


def draw_cursor(sheet: Sheet, figure: Maps, cell: Cell, colour: QColor | None = None) -> None:
    if (rect := figure.cell_rect(cell)) is not None:
        radius = rect.width() / 2 if isinstance(figure, Units) else 0
        sheet.ink.box(rect, colour or _pen_on(sheet, figure), 2, radius=radius)


def draw_heat(sheet: Sheet, figure: Maps, heat: Array | None) -> None:
    """One value a position, over every channel: orange for, blue against."""
    shape = figure.values.shape
    if heat is None or heat.shape != (shape[1:] or shape):
        return
    shares = np.nan_to_num(heat / np.float32(largest(heat) or 1)).clip(-1, 1)
    shares = _tiles(sheet, figure, np.broadcast_to(shares, shape))
    strength = np.abs(shares) ** 0.7
    hues = np.stack([np.where(shares > 0, warm, cold) for warm, cold in zip(*_HEAT, strict=True)])
    if isinstance(figure, Picture):  # in dim grey, so that heat shows on an orange flower too
        grey = np.nan_to_num(figure.brightness).mean(0, keepdims=True).clip(0, 1)
        dimmed = 110 * thinned(grey, figure.tiling.detail(sheet.zoom))
        pixels = packed(hues * 0.9 * strength + dimmed * (1 - 0.9 * strength))
    else:
        pixels = packed(hues, (strength * 170).astype(np.uint8))
    _cover(sheet, figure, pixels)


def veil(sheet: Sheet, figure: Maps, where: Array, colour: QColor) -> None:
    pixel = packed(np.array(colour.getRgb())[:3, None], colour.alpha())[0]
    _cover(sheet, figure, _tiles(sheet, figure, where) * pixel)


def outline(sheet: Sheet, figure: Maps, inside: Array) -> None:
    """The border of some cells. Where that is all of them, it would say nothing."""
    tiling, tiles = figure.tiling, _tiles(sheet, figure, inside)
    if tiles.all() or not tiles.any():
        return
    if isinstance(figure, Picture):
        veil(
            sheet,
            figure,
            np.asarray(~inside.any(0, keepdims=True)),
            faded(sheet.colours.canvas, 0.22),
        )
    if isinstance(figure, Units):
        for slot in np.flatnonzero(tiles)[:32].tolist():
            draw_cursor(sheet, figure, (tiling.shown[slot],))
        return
    area, grid = tiling.arrange(tiles)
    height, width = area.height() / len(grid), area.width() / grid.shape[1]
    level, upright, path = _runs(grid), _runs(grid.T), QPainterPath()
    if len(level) + len(upright) > _MOST_EDGES:
        return
    if tiling.lane:  # the curve belongs to its cell
        for y, a, b in level[grid[np.minimum(level[:, 0], len(grid) - 1), level[:, 1]]].tolist():
            if y < len(grid):
                top = y * height - tiling.lane
                path.addRect(a * width, top, (b - a) * width, height + tiling.lane)
    else:
        for y, a, b in level.tolist():
            path.addPolygon([QPointF(a * width, y * height), QPointF(b * width, y * height)])
        for x, a, b in upright.tolist():
            path.addPolygon([QPointF(x * width, a * height), QPointF(x * width, b * height)])
    path.translate(area.topLeft())
    sheet.ink.path(path, _pen_on(sheet, figure), 1, is_smooth=False)


def cross_out(sheet: Sheet, figure: Maps, tiles: Collection[int], colour: QColor) -> None:
    if not tiles:
        return
    path = QPainterPath()
    for rect in filter(None, map(figure.tile_rect, tiles)):
        reach = min(rect.width(), rect.height(), 20) / 4
        for slant in (QPointF(reach, reach), QPointF(reach, -reach)):
            path.addPolygon([rect.center() - slant, rect.center() + slant])
    sheet.ink.path(path, colour)


def _pen_on(sheet: Sheet, figure: Maps) -> QColor:
    return _ON_PICTURES if isinstance(figure, Picture) else sheet.colours.ink


def _tiles(sheet: Sheet, figure: Maps, values: Array) -> Array:
    if isinstance(figure, Picture) and values.dtype == bool:
        values = np.asarray(values.any(0, keepdims=True))
    return thinned(figure.tiling.pick(values), figure.tiling.detail(sheet.zoom))


def _cover(sheet: Sheet, figure: Maps, pixels: Array) -> None:
    tiling = figure.tiling
    if not tiling.lane:
        sheet.image(*tiling.arrange(pixels))
        return
    for slot, lane in enumerate(pixels):
        sheet.image(QRectF(tiling.slot_rect(slot)), lane)


def _runs(inside: Array) -> Array:
    """Each level stretch of the border, as its row, its first column and the one past its last."""
    padded = np.zeros(np.add(inside.shape, 2), bool)
    padded[1:-1, 1:-1] = inside
    edges = padded[1:] != padded[:-1]
    rows, columns = np.nonzero(edges[:, 1:] != edges[:, :-1])
    return np.stack([rows[::2], columns[::2], columns[1::2]], 1)
