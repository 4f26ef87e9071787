"""All of a block's maps: a strip under the close-up, or a grid that can be sorted."""

from PySide6.QtCore import QRectF

from cnnstudio.core.arrays import Array
from cnnstudio.core.trace import Trace
from cnnstudio.gui.close_up.board import Board, split
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.fitting import all_channels, input_figure
from cnnstudio.gui.drawing.text import LEFT
from cnnstudio.gui.drawing.tiling import Cell, Tiling, tile_of
from cnnstudio.insight.statistics import Order, sorted_channels

_MOST_IN_STRIP = 16


def draw_strip(board: Board, values: Array, cell: Cell, area: QRectF) -> None:
    """The maps round the cell's own."""
    first = max(min(cell[0] - _MOST_IN_STRIP // 2, len(values) - _MOST_IN_STRIP), 0)
    shown = range(first, min(first + _MOST_IN_STRIP, len(values)))
    words = f"The {len(values)} maps of this block"
    if len(shown) < len(values):
        words = f"Maps {shown[0]} to {shown[-1]}, of {len(values):,}"
    line, row = QRectF(area.x(), area.y(), area.width(), 18), area.adjusted(0, 20, 0, 0)
    board.sheet.ink.text(line, words, 12, board.colours.faint, align=LEFT)
    rows, columns = tile = tile_of(values.shape)
    step = columns + -(-columns // 12)
    width = row.width() / len(shown) / step
    size = (min(width, row.height() / rows),) * 2 if values.ndim == 3 else (width, row.height() / 2)
    tiling = Tiling(values.shape, tile, shown, size, (step, rows), len(shown), row.x(), row.y())
    _offer(board, board.add("strip", Maps(tiling, values, 0, len(shown) < len(values))), cell)


def draw_grid(
    board: Board, trace: Trace, block: int, cell: Cell, order: Order, area: QRectF
) -> None:
    values = trace.outputs[block][0]
    left, right = split(area.adjusted(0, 26, 0, -6), 1.15, 1, gap=28)
    grid = all_channels(values, left, tuple(sorted_channels(values, order).tolist()))
    _offer(
        board, board.add("grid", grid, "each with its own contrast" * grid.has_own_contrast), cell
    )
    places = split(right.adjusted(0, 0, 0, -28), 1, 1, gap=30, is_down=values.ndim == 2)
    board.add("input", input_figure(trace, places[0]), "the input")
    if values.ndim == 1:
        return
    large = board.one("enlarged", values[cell[0]], places[1], f"map {cell[0]}")
    rect = large.tiling.rect
    large.draw_scale(board.sheet, QRectF(rect.x(), rect.bottom() + 9, max(rect.width(), 70), 20))


def _offer(board: Board, figure: Maps, cell: Cell) -> None:
    if (rect := figure.tile_rect(cell[0])) is not None:
        board.sheet.ink.box(rect.adjusted(-1, -1, 1, 1), board.colours.accent, 2.5)
    board.on_cells(
        figure, lambda at: board.handlers.pin((at[0], *cell[1:])), "map", "Choose a map."
    )
