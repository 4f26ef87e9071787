"""What is drawn over a block's maps: a field of cells, a cursor, and channels that are out."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from cnnstudio.core.arrays import Array
from cnnstudio.gui.canvas.figures import Mosaic, Picture, draw_cells, hairline, image_of
from cnnstudio.gui.canvas.tiling import Cell, largest, thinned
from cnnstudio.gui.theme import packed

HIGHLIGHT = QColor("#00a86b")
_MOST_EDGES = 1100
_SMALLEST_MARKED = 6  # pixels
_HEAT = (255, 110, 0), (30, 130, 255)


@dataclass(frozen=True, eq=False)
class Marks:
    lit: Array | None = None
    cursor: Cell | None = None
    unreachable: Array | None = None
    muted: frozenset[int] = field(default_factory=frozenset)
    heat: Array | None = None

    def is_like(self, other: "Marks") -> bool:
        same_masks = self.lit is other.lit and self.unreachable is other.unreachable
        same_masks &= self.heat is other.heat
        return same_masks and (self.cursor, self.muted) == (other.cursor, other.muted)

    def paint(self, painter: QPainter, figure: Mosaic, zoom: float) -> None:
        shape, colours = figure.values.shape, figure.colours
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        paint_heat(painter, figure, self.heat)
        tile = _tile_size(figure)
        is_large = min(tile.x(), tile.y()) * zoom >= _SMALLEST_MARKED
        if len(shape) > 1 and is_large and not isinstance(figure, Picture):
            _cross_out(painter, figure, figure.dead, colours.line)
        _cross_out(painter, figure, [c for c in self.muted if c < shape[0]], colours.danger)
        if self.unreachable is not None and self.unreachable.shape == shape:
            _veil(
                painter,
                figure,
                _grid(figure, ~self.unreachable, zoom) == 1,
                QColor(140, 110, 200, 120),
            )
        if self.lit is not None and self.lit.shape == shape:
            grid, veil = _grid(figure, self.lit, zoom), QColor(colours.canvas)
            veil.setAlpha(95 if isinstance(figure, Picture) else 150)
            _veil(painter, figure, grid == 1, veil)
            if is_large or len(shape) < 3:
                _outline(painter, figure, grid == 2, zoom)
        if self.cursor is not None and len(self.cursor) == len(shape):
            cell = (0, *self.cursor[1:]) if isinstance(figure, Picture) else self.cursor
            if all(np.less(cell, shape)):
                painter.setPen(QPen(HIGHLIGHT, 2.5 / zoom))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(figure.cell_rect(cell))


def paint_heat(painter: QPainter, figure: Mosaic, heat: Array | None) -> None:
    """One value a position, over every channel: orange for, blue against, clear at zero."""
    shape = figure.tiling.shape
    if heat is None or heat.shape != (shape[1:] or shape):
        return
    shares = np.nan_to_num(heat / np.float32(largest(heat) or 1)).clip(-1, 1)
    shares = thinned(shares[None], 1 / figure.tiling.cell_width)[0] if len(shape) > 1 else shares
    opacity = np.abs(shares) ** 0.7 * (0.85 if len(shape) == 3 else 0.6)
    hues = np.stack([np.where(shares > 0, warm, cold) for warm, cold in zip(*_HEAT, strict=True)])
    pixels = packed(hues * opacity) & 0xFFFFFF | (opacity * 255).astype(np.uint32) << 24
    if len(shape) > 1:
        pixels = np.broadcast_to(pixels, (shape[0], *pixels.shape))
    draw_cells(painter, figure.rect, image_of(figure.tiling.arrange(pixels)))


def _grid(figure: Mosaic, mask: Array, zoom: float) -> Array:
    """As the cells lie on screen: 0 between tiles, 1 outside the mask and 2 inside."""
    if isinstance(figure, Picture):
        mask = np.asarray(mask.any(0))[None]
    small = thinned(mask, 1 / (figure.tiling.cell_width * zoom))
    return figure.tiling.arrange(small.astype(np.uint8) + 1)


def _veil(painter: QPainter, figure: Mosaic, where: Array, colour: QColor) -> None:
    if where.any():
        opacity = painter.opacity()
        painter.setOpacity(opacity * colour.alphaF())
        painter.drawImage(figure.rect, image_of(where * np.uint32(colour.rgb())))
        painter.setOpacity(opacity)


def _outline(painter: QPainter, figure: Mosaic, inside: Array, zoom: float) -> None:
    height, width = np.divide(figure.tiling.size[::-1], inside.shape).tolist()
    level, upright = _runs(inside), _runs(inside.T)
    if len(level) + len(upright) <= _MOST_EDGES:
        lines = [QLineF(a * width, y * height, b * width, y * height) for y, a, b in level.tolist()]
        lines += [
            QLineF(x * width, a * height, x * width, b * height) for x, a, b in upright.tolist()
        ]
        painter.setPen(QPen(HIGHLIGHT, 1.6 / zoom) if len(lines) < 200 else hairline(HIGHLIGHT))
        painter.drawLines(lines)


def _runs(inside: Array) -> Array:
    """Each level stretch of the border, as its row, its first column and its last."""
    padded = np.zeros(np.add(inside.shape, 2), bool)
    padded[1:-1, 1:-1] = inside
    edges = padded[1:] != padded[:-1]
    rows, columns = np.nonzero(edges[:, 1:] != edges[:, :-1])
    return np.stack([rows[::2], columns[::2], columns[1::2]], 1)


def _tile_size(figure: Mosaic) -> QPointF:
    tiling = figure.tiling
    rows, columns = tiling.tiles[1:] if len(tiling.shape) > 1 else (1, 1)
    return QPointF(columns * tiling.cell_width, rows * tiling.cell_height)


def _cross_out(
    painter: QPainter, figure: Mosaic, channels: Array | list[int], colour: QColor
) -> None:
    if not len(channels):
        return
    shape, tiling, size = figure.tiling.shape, figure.tiling, _tile_size(figure)
    reach = min(size.x(), size.y(), 24) / 4
    painter.setPen(hairline(colour))
    for channel in channels:
        box = QRectF(-reach, -reach, 2 * reach, 2 * reach)
        box.moveCenter(QPointF(*tiling.corner_of((channel, *[0] * (len(shape) - 1)))) + size / 2)
        painter.drawLines(
            [QLineF(box.topLeft(), box.bottomRight()), QLineF(box.topRight(), box.bottomLeft())]
        )
