"""The close-up of an activation or a batch norm: its curve, with the block's values on it."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.close_up.board import Board, Term, split
from cnnstudio.gui.close_up.plain import draw_flow, heading_of
from cnnstudio.gui.drawing.text import LEFT, RIGHT, number
from cnnstudio.insight import arithmetic
from cnnstudio.insight.close_up import CloseUp
from cnnstudio.insight.elementwise import filled_in

_MOST_DOTS = 500


def draw_curve(board: Board, found: CloseUp, left: QRectF, right: QRectF) -> None:
    assert found.curve and found.arithmetic
    has_weights = bool(found.trace.network.block(found.block).weights)
    draw_flow(board, found, left, keeps_scale=not has_weights)
    plot, sums = split(board.card(right, heading_of(found)), 2.9, 1, gap=10, is_down=True)
    x, y = found.trace.outputs[found.sources[0]][0], found.output
    # With weights, each channel has a curve of its own.
    is_own = x.ndim > 1 or has_weights
    xs, ys = (np.ravel(each[found.cell[0]] if is_own else each) for each in (x, y))
    step = -(-len(xs) // _MOST_DOTS)
    point = float(x[found.cell]), found.value
    draw_plot(board, plot.adjusted(8, 4, -8, -16), found.curve, (xs[::step], ys[::step]), point)
    board.rule(sums)
    working = filled_in(found.trace, found.block, found.cell) or f"f({number(point[0])})"
    result = Term(arithmetic.number(found.value), "result")
    board.sum(sums, [Term(f"{working} = "), result], found.arithmetic.formula)


def draw_plot(
    board: Board,
    area: QRectF,
    curve: tuple[Array, Array],
    dots: tuple[Array, Array],
    point: tuple[float, float],
) -> None:
    sheet, colours = board.sheet, board.colours
    reach, low, high = float(curve[0][-1]), min(curve[1].min(), 0), max(curve[1].max(), 0)
    span = float(high - low) or 1.0

    def placed(xs: Array, ys: Array) -> tuple[Array, Array]:
        across, up = np.nan_to_num(xs / reach).clip(-1, 1), np.nan_to_num((ys - low) / span)
        rise = up.clip(0, 1) * area.height()
        return area.center().x() + across * area.width() / 2, area.bottom() - rise

    (x0, x), (y0, y) = (each.tolist() for each in placed(*np.array([[0, 0], point]).T))
    sheet.back.line([QPointF(area.left(), y0), QPointF(area.right(), y0)], colours.edge)
    sheet.back.line([QPointF(x0, area.top()), QPointF(x0, area.bottom())], colours.edge)
    ends = QRectF(area.x(), y0 + 2, area.width(), 15)
    sheet.ink.text(ends, number(-reach), 11, colours.faint, align=LEFT)
    sheet.ink.text(ends, f"x = {number(reach)}", 11, colours.faint, align=RIGHT)
    for value, top in ((high, area.top() - 3), (low, area.bottom() - 12)):
        text = f"y = {number(float(value))}" if value else ""
        sheet.ink.text(QRectF(x0 - 106, top, 100, 15), text, 11, colours.faint, align=RIGHT)
    sheet.curves(*placed(*curve), colours.ink, 2)
    sheet.dots(*placed(*dots), 8, theme.faded(colours.warm, 0.5))
    sheet.ink.line([QPointF(x, y0), QPointF(x, y), QPointF(x0, y)], colours.accent)
    sheet.ink.box(QRectF(x - 6, y - 6, 12, 12), colours.card, 1.5, colours.accent, 6)
