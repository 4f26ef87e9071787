"""The close-up of any block: the cells that it reads, and as much of its sum as it tells."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import cell_name, shape_text
from cnnstudio.core.axis import place_on
from cnnstudio.gui.close_up.board import Board, Term, split
from cnnstudio.gui.drawing.marks import draw_cursor, outline
from cnnstudio.gui.drawing.text import LEFT
from cnnstudio.insight.close_up import CloseUp

_MOST_INPUTS = 5


def heading_of(found: CloseUp) -> str:
    axes = found.trace.network.steps[found.block].axes
    return cell_name(found.cell).capitalize() + place_on(axes, found.cell)


def draw_plain(board: Board, found: CloseUp, left: QRectF, right: QRectF) -> None:
    assert found.arithmetic is not None
    draw_flow(board, found, left)
    sums, room = found.arithmetic, board.card(right, heading_of(found))
    if sums.table:
        table, room = split(room, 2.4, 1.15, gap=8, is_down=True)
        board.table(table, sums.table)
        board.rule(room)
    draw_lines(board, room, [sums.formula, *sums.lines])


def draw_lines(board: Board, area: QRectF, lines: Sequence[str]) -> None:
    """The last one is the result, and is written large."""
    *notes, result = filter(None, lines)
    height = min(26, (area.height() - 44) / max(len(notes), 1))
    top = area.center().y() - (len(notes) * height + 44) / 2
    for index, line in enumerate(notes):
        rect = QRectF(area.x(), top + index * height, area.width(), height)
        board.label(rect, line, min(15, height / 1.25))
    working, sign, value = result.rpartition(" = ")
    rect = QRectF(area.x(), top + len(notes) * height, area.width(), 44)
    board.sum(rect, [Term(working + sign), Term(value, "result")])


def draw_flow(board: Board, found: CloseUp, area: QRectF, keeps_scale: bool = False) -> None:
    """Each input, with the cells that are read outlined, and the output."""
    assert found.arithmetic is not None
    network, inputs = found.trace.network, found.arithmetic.inputs
    is_down = found.output.ndim == 2 and len(found.sources) == 1
    axes = network.steps[found.block].axes
    is_down |= bool(axes)
    before, after = split(area.adjusted(0, 30, 0, -6), 1, 3 if axes else 1, gap=48, is_down=is_down)
    sources, limit = found.sources[:_MOST_INPUTS], 0.0
    places = split(before.adjusted(0, 0, 0, -28), *[1] * len(sources), gap=34, is_down=True)
    for index, (source, place) in enumerate(zip(sources, places, strict=True)):
        x = found.trace.outputs[source][0]
        mask = inputs.masks[index] if inputs else np.zeros(x.shape, bool)
        read, title = np.flatnonzero(mask.reshape(len(x), -1).any(1)), network.name_of(source)
        if x.ndim > 1 and len(read) == 1:
            figure = board.one(f"input {index}", x[read[0]], place, f"{title}, map {read[0]}")
            limit = figure.limit * keeps_scale
            mask = mask[read]
        else:
            figure = board.every(f"input {index}", x, place, f"{title}, {shape_text(x.shape)}")
        if np.count_nonzero(mask) == 1:
            draw_cursor(board.sheet, figure, tuple(np.argwhere(mask)[0].tolist()))
        else:
            outline(board.sheet, figure, mask)
    if not is_down:
        middle = QPointF(before.right() + 24, before.center().y() - 14)
        board.arrow(middle - QPointF(13, 0), middle + QPointF(13, 0))
    title = f"output map {found.cell[0]}" if found.output.ndim > 1 else "output"
    room = after.adjusted(0, 0, 0, -28 * (found.output.ndim == 1))
    board.output(found.output, found.cell, room, title, limit, axes)


def draw_input(board: Board, found: CloseUp, area: QRectF) -> None:
    """All of the input's numbers, to be typed."""
    figure = board.every("input", found.output, area.adjusted(0, 30, 0, -10))
    board.on_cells(figure, board.handlers.type_input, "type", "Click a cell to type its number.")
    draw_cursor(board.sheet, figure, found.cell, board.colours.accent)
    if figure.tiling.cell[0] * board.sheet.zoom < 25:
        line = QRectF(area.x(), area.y(), area.width(), 20)
        hint = "Turn the wheel to zoom in, until the numbers show."
        board.sheet.ink.text(line, hint, 12, board.colours.faint, align=LEFT)
