"""What all sliding windows share, and the close-up of those that are no convolution: the pools."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.formulas import size_sum
from cnnstudio.gui import theme
from cnnstudio.gui.close_up.board import Board, Term, added, equals, split
from cnnstudio.gui.close_up.plain import draw_lines
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.marks import outline, veil
from cnnstudio.gui.drawing.text import number
from cnnstudio.insight.close_up import CloseUp

_MOST_WRITTEN = 16  # numbers in one line
_MOST_DOTS = 1200


def place_words(place: Shape) -> str:
    if len(place) == 2:
        return f"Row {place[0]}, column {place[1]}"
    return f"Position {place[0]}" if place else "The whole map"


def draw_padded(
    board: Board,
    name: str,
    found: CloseUp,
    padded: Array,
    area: QRectF,
    title: str,
    channel: int,
    limit: float = 0,
) -> Maps:
    """An input map with its padding in grey, and the window on it. A drag slides the window."""
    step, sheet = found.trace.network.steps[found.block], board.sheet
    window, figure = step.window, board.one(name, padded, area, title, limit)
    assert window is not None and step.shape is not None
    padding = np.ones(figure.values.shape, bool)
    padding[window.inside(step.input_shape[1:])] = False
    if padding.any():
        veil(sheet, figure, padding, theme.faded(board.colours.edge, 0.42))
    place = found.cell[1:] or (0,) * padded.ndim
    starts = np.array(place) // window.repeat * window.stride
    corners = [figure.cell_rect((0, *cell)) for cell in (starts, starts + window.span - 1)]
    if corners[0] and corners[1]:
        sheet.ink.box(corners[0] | corners[1], board.colours.ink, 2)
    if max(window.dilation) > 1:
        read = np.zeros_like(padding)
        read[0][tuple(map(slice, starts, starts + window.span, window.dilation))] = True
        outline(sheet, figure, read)

    def slide(cell: Shape) -> None:
        stops = np.round((np.array(cell[1:]) - (np.array(window.span) - 1) / 2) / window.stride)
        moved = (stops * window.repeat).clip(0, np.subtract(found.output.shape[1:] or 1, 1))
        board.handlers.choose_input(channel)
        board.handlers.pin((found.cell[0], *map(int, moved))[: len(found.cell)])

    board.on_cells(figure, slide, name, "Click or drag to move the window.")
    return figure


def write_out(
    board: Board, patch: Array, weights: Array, area: QRectF, title: str, first: str = "patch"
) -> Maps:
    """Patch × weights = products. Gives the figure of the weights."""
    is_stacked = patch.ndim == 1 and (patch.size > 5 or area.height() > 250)
    room = area.adjusted(0, 22, 0, -30)
    places = split(room, 1, 1, 1, gap=34 if is_stacked else 26, is_down=is_stacked)
    board.cells("patch", patch, places[0], first)
    figure = board.cells("kernel", weights, places[1], title)
    rect = board.cells("products", patch * weights, places[2], "products").tiling.rect
    for sign, place in zip("×=", places[1:], strict=True):
        x = rect.left() - 20 if is_stacked else place.left() - 13
        board.sign(QPointF(x, place.center().y()), sign)
    total = f"sum {number(float(np.sum(patch * weights, dtype=np.float64)))}"
    below = QRectF(rect.center().x() - 90, rect.bottom() + 6, 180, 22)
    board.sheet.ink.text(below, total, 16, board.colours.accent, True)
    return figure


def draw_window(board: Board, found: CloseUp, left: QRectF, right: QRectF) -> None:
    sums = found.arithmetic
    assert sums and sums.inputs and sums.inputs.window
    window = sums.inputs.window
    patch = max(sums.patches, key=lambda each: abs(each.total or 0))
    x, is_signal = sums.inputs.xs[0], sums.inputs.xs[0].ndim == 3
    room = left.adjusted(0, 30, 0, -30)
    before, after = split(room, 1.35, 1, gap=44, is_down=is_signal)
    padded = window.pad(x[:, patch.channel : patch.channel + 1])[0, 0]
    title = f"input map {patch.channel}, {shape_text(x.shape[2:])}"
    given = draw_padded(board, "input", found, padded, before, title, patch.channel)
    if found.winners is not None:
        won = found.winners[patch.channel] & (x[0, patch.channel] != 0)  # a tie of zeros has none
        _draw_winners(board, given, np.argwhere(won) + window.before)
    title = f"output map, {shape_text(found.output.shape[1:])}" if found.cell[1:] else "output"
    rect = board.output(found.output, found.cell, after.adjusted(0, 0, 0, 28), title).tiling.rect
    if not is_signal:
        middle = QPointF(before.right() + 22, before.center().y())
        board.arrow(middle - QPointF(12, 0), middle + QPointF(12, 0))
    below = QRectF(left.x(), max(rect.bottom(), given.tiling.rect.bottom()) + 34, left.width(), 18)
    board.label(below, size_sum(found.trace.network.steps[found.block]), 13)
    grids, lines = split(board.card(right, place_words(found.cell[1:])), 2.5, 1.15, is_down=True)
    inputs, real = patch.inputs[0] if is_signal else patch.inputs, patch.inputs[~patch.padding]
    board.rule(lines)
    if patch.weights is not None:
        weights = patch.weights.reshape(inputs.shape)
        write_out(board, inputs, weights, grids, "weights")
    else:
        figure = board.cells("patch", inputs, grids.adjusted(0, 24, 0, -14), "patch", given.limit)
        veil(board.sheet, figure, patch.padding.reshape(figure.values.shape), board.colours.line)
        for cell in (
            np.argwhere(patch.winner.reshape(inputs.shape)) if patch.winner is not None else ()
        ):
            board.sheet.ink.box(figure.cell_rect((0, *cell)) or QRectF(), board.colours.accent, 4)
    if terms := _working(found, real, patch.weights, len(sums.patches)):
        board.sum(lines, [*terms, *equals(found.value)], sums.formula)
    else:
        draw_lines(board, lines, sums.lines)


def _draw_winners(board: Board, figure: Maps, cells: Array) -> None:
    tiling, (width, height) = figure.tiling, figure.tiling.cell
    if len(cells) <= _MOST_DOTS and width * board.sheet.zoom >= 5:
        rows = cells[:, 0] if cells.shape[1] == 2 else np.zeros(len(cells))
        # In a corner, clear of the number.
        inset = 0.5 if width * board.sheet.zoom < 25 else 0.18
        xs, ys = tiling.left + (cells[:, -1] + inset) * width, tiling.top + (rows + inset) * height
        board.sheet.dots(xs, ys, min(width * board.sheet.zoom * 0.36, 7), board.colours.accent)
        below = QRectF(tiling.rect.center().x() - 110, tiling.rect.bottom() + 6, 220, 18)
        board.label(below, "a dot marks each window's winner")


def _working(found: CloseUp, real: Array, weights: Array | None, patches: int) -> list[Term]:
    """The largest, a mean, or a sum of products; nothing if it is none of these."""
    assert found.arithmetic and found.arithmetic.inputs
    inputs, is_short = found.arithmetic.inputs, len(real) <= _MOST_WRITTEN
    if patches > 1 or not len(real):
        return []
    if inputs.winner is not None and found.value == real.max():
        listed = ", ".join(map(number, real.tolist())) if is_short else f"{len(real)} cells"
        return [Term(f"max({listed})")]
    if weights is None or inputs.constant:
        return []
    if len(shares := np.unique(weights[weights != 0])) == 1 and 0 < shares[0] < 1:
        total = added(real.tolist()) if is_short else [Term(number(float(real.sum())))]
        return [Term("("), *total, Term(f") / {number(1 / float(shares[0]))}")]
    return added(inputs.terms.tolist()) if is_short else []
