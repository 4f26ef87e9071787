"""The close-up of a convolution: each input map times its kernel, and one patch written out."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.formulas import size_sum
from cnnstudio.gui.close_up.board import Board, Term, added, equals, split
from cnnstudio.gui.close_up.windows import draw_padded, place_words, write_out
from cnnstudio.gui.drawing.ink import curved
from cnnstudio.gui.drawing.marks import draw_cursor
from cnnstudio.gui.drawing.sheet import Spot
from cnnstudio.gui.drawing.text import RIGHT, number
from cnnstudio.gui.drawing.tiling import largest
from cnnstudio.insight.close_up import CloseUp
from cnnstudio.insight.convolution import Convolution

_LEAST_ROW = 66
_MOST_WRITTEN = 12  # products in one line
_MOST_NUMBERED = 6  # cells across a map
_SIGNAL_TITLES = "input", "kernel", "partial sum"


def draw_convolution(board: Board, found: CloseUp, left: QRectF, right: QRectF) -> None:
    conv, place = found.convolution, found.cell[1:]
    assert conv is not None
    is_below = len(conv.kernels) <= 2 or len(place) == 1  # the output
    if is_below:
        upper, lower = split(left, 1 + min(len(conv.kernels), 4) / 4, 1.1, gap=8, is_down=True)
    else:
        upper, lower = split(left, 3, 2.05, gap=6)
    upper.setTop(upper.top() + 24)
    shown = _strongest(conv, int(upper.height() // _LEAST_ROW))
    chosen = (board.chosen_input or 0) - conv.first
    if board.chosen_input is None or chosen not in shown:
        chosen = max(shown, key=conv.strengths.__getitem__)
    partials = [conv.partials[i] for i in shown]
    if others := len(conv.kernels) - len(shown):
        partials.append(np.delete(conv.partials, shown, 0).sum(0))
    limits = largest(conv.padded[shown]), largest(conv.kernels[shown]), largest(np.array(partials))
    ends = []
    for slot, row in enumerate(split(upper, *[1] * len(partials), gap=9, is_down=True)):
        index = shown[slot] if slot < len(shown) else None
        if index == chosen and len(partials) > 1:
            board.sheet.back.box(row.adjusted(-8, -4, 4, 4), None, fill=board.tint, radius=8)
        ends.append(_draw_row(board, found, row, slot, index, partials[slot], limits, others))
    slot = shown.index(chosen)
    _draw_output(board, found, lower, ends, slot, is_below)
    _draw_card(board, found, right, chosen, [float(each[place]) for each in partials], slot)


def _strongest(conv: Convolution, rows: int) -> list[int]:
    """If they do not all fit, one row is left for the sum of the rest."""
    count = len(conv.kernels)
    if count <= max(rows, 3):
        return list(range(count))
    return sorted(np.argsort(-conv.strengths, kind="stable")[: max(rows, 3) - 1].tolist())


def _shares(conv: Convolution) -> tuple[float, ...]:
    """Of a row's width. Small maps get cells of one size, so that all have room for numbers."""
    if conv.output.ndim == 2 and conv.padded.shape[-1] <= _MOST_NUMBERED:
        return tuple(max(each.shape[-1], 2) for each in (conv.padded, conv.kernels, conv.output))
    return 5, 2.7, 3.9


def _draw_row(
    board: Board,
    found: CloseUp,
    row: QRectF,
    slot: int,
    index: int | None,
    partial: Array,
    limits: tuple[float, float, float],
    others: int,
) -> QPointF:
    """Gives the point where its term leaves for the sum."""
    conv, place = found.convolution, found.cell[1:]
    assert conv is not None
    given, kernel, result = split(row.adjusted(0, 0, -54, 0), *_shares(conv), gap=24)
    if slot == 0:
        nouns = ("input map", "kernel", "partial map") if len(place) == 2 else _SIGNAL_TITLES
        for noun, area in zip(nouns, (given, kernel, result), strict=True):
            above = QRectF(area.x() - 10, row.y() - 24, area.width() + 20, 18)
            board.label(above, noun + "s" * (len(conv.kernels) > 1))
    if index is None:
        board.label(given | kernel, f"the other {others:,} together", 13)
    else:
        channel = conv.first + index

        def choose(_: QPointF) -> None:
            board.handlers.choose_input(channel)

        board.sheet.spots.append(Spot(row, f"row {channel}", choose, f"Input map {channel}"))
        name = f"input {channel}"
        draw_padded(board, name, found, conv.padded[index], given, "", channel, limits[0])
        board.cells(f"kernel {channel}", conv.kernels[index], kernel, "", limits[1])
        board.sign(QPointF(kernel.left() - 12, row.center().y() + 3), "*")
    board.sign(QPointF(result.left() - 12, row.center().y()), "=")
    name = "others" if index is None else f"partial {conv.first + index}"
    draw_cursor(board.sheet, board.one(name, partial, result, "", limits[2]), (0, *place))
    term = QRectF(row.right() - 52, row.y(), 48, row.height())
    board.sheet.ink.text(term, number(float(partial[place])), 13, board.colours.ink, align=RIGHT)
    return QPointF(row.right(), row.center().y())


def _draw_output(
    board: Board, found: CloseUp, area: QRectF, ends: list[QPointF], chosen: int, is_below: bool
) -> None:
    conv, colours, ink = found.convolution, board.colours, board.sheet.ink
    assert conv is not None
    if is_below:
        plus = QPointF(area.right() - 34, area.center().y())
        room = area.adjusted(area.width() / 3 * (conv.output.ndim - 1), 28, -90, -24)
    else:
        plus, room = QPointF(area.left() + 40, area.center().y()), area.adjusted(76, 40, 0, -12)
    title = f"output map, {shape_text(conv.output.shape)}"
    rect = board.output(found.output, found.cell, room, title).tiling.rect
    plus.setY(rect.center().y())
    for slot, end in enumerate(ends):
        pen, width = (colours.accent, 1.8) if slot == chosen else (colours.edge, 1)
        if is_below:
            turn = QPointF(end.x() + 10, end.y())
            ink.line([end, turn, QPointF(turn.x(), plus.y()), plus + QPointF(14, 0)], pen, width)
        else:
            ink.path(curved(end, plus - QPointF(14, 0)), pen, width)
    side = -1 if is_below else 1
    board.arrow(
        plus + QPointF(14 * side, 0),
        QPointF((rect.left(), rect.right())[is_below] - 5 * side, plus.y()),
    )
    ink.box(QRectF(plus.x() - 14, plus.y() - 14, 28, 28), colours.faint, 1, colours.card, 14)
    ink.text(QRectF(plus.x() - 14, plus.y() - 15, 28, 28), "+", 19, colours.ink)
    if conv.bias is not None:
        ink.line([plus + QPointF(0, 14), plus + QPointF(0, 40)], colours.edge)
        bias = QRectF(plus.x() - 30, plus.y() + 42, 62, 18)
        ink.box(bias, None, fill=board.sheet.paper)
        ink.text(bias, f"bias {number(conv.bias)}", 12, colours.ink)
    below = QRectF(rect.center().x() - 130, rect.bottom() + 32, 260, 18)
    ink.text(below, size_sum(found.trace.network.steps[found.block]), 13, colours.faint)


def _draw_card(
    board: Board, found: CloseUp, area: QRectF, index: int, terms: list[float], slot: int
) -> None:
    conv, place = found.convolution, found.cell[1:]
    assert conv is not None
    channel, is_alone = conv.first + index, len(conv.kernels) == 1
    heading = place_words(place) + ("" if is_alone else f", from input map {channel}")
    grids, sums = split(board.card(area, heading), 2.5, 1.15, gap=6, is_down=True)
    patch, kernel = conv.padded[index][conv.under(place)], conv.kernels[index]
    figure = write_out(board, patch, kernel, grids, "kernel (click to type)")

    def in_weight(cell: Shape) -> Shape:
        return found.cell[0], index, *cell[1:]

    def type_into(cell: Shape) -> None:
        board.handlers.type_weight("kernel", cell, conv.weight, in_weight)

    board.on_cells(figure, type_into, "kernel", "Click a number to change it.")
    board.rule(sums)
    bias = [] if conv.bias is None else [conv.bias]
    if is_alone and kernel.size <= _MOST_WRITTEN:
        parts, about = added([*(patch * kernel).ravel().tolist(), *bias]), "the products"
    else:
        parts = added([*terms, *bias], slot)
        about = "the sum of the products" if is_alone else "a term from each partial map"
    if len(parts) == 1:
        board.sum(sums, [Term("y"), *equals(found.value)], about)
    else:
        board.sum(sums, [*parts, *equals(found.value)], about + ", and the bias" * len(bias))
