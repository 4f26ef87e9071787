"""The close-up of a weight's gradient, and of the update w − rate × gradient."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.gui.close_up.board import Board, Term, bracketed, split
from cnnstudio.gui.drawing.marks import draw_cursor
from cnnstudio.gui.drawing.text import RIGHT, number
from cnnstudio.gui.drawing.tiling import is_within
from cnnstudio.insight import arithmetic
from cnnstudio.insight.close_up import CloseUp
from cnnstudio.learn.chain_rule import ChainRule
from cnnstudio.learn.one_sample import Gradients, stepped

_PRODUCTS, _UPDATE = ("met", "dy", "weighted"), ("old", "gradient", "new")


def draw_update(
    board: Board,
    found: CloseUp,
    gradients: Gradients,
    rule: ChainRule | None,
    rate: float,
    area: QRectF,
) -> None:
    block, own = found.trace.network.block(found.block), gradients.weights[found.block]
    heading = "Frozen weights" if block.frozen else "The weights"
    figures, sums = split(board.card(area, heading), 4.4, 1, gap=4, is_down=True)
    dy, unit = gradients.outputs[found.block][0], found.cell[0]
    if (conv := found.convolution) and conv.weight in own:
        index = rule.cell[0] - conv.first if rule else 0
        is_chosen = board.tap is not None and is_within(board.tap, conv.window.size)
        sizes = np.nan_to_num(np.abs(own[conv.weight][unit, index]))
        steepest = tuple(map(int, np.unravel_index(sizes.argmax(), sizes.shape)))
        tap = board.tap if board.tap and is_chosen else steepest
        name, place = conv.weight, (unit, index, *tap)
        _draw_kernel(board, found, dy[unit], own[name][unit, index], place, rate, figures)
    elif found.matrix in own and rule and len(rule.cell) == 1:
        name, place = found.matrix, (unit, *rule.cell)
        _draw_row(board, found, float(dy[unit]), own[name][unit], rule.cell, rate, figures)
    else:
        name, place = _draw_table(board, found, own, rate, figures)
    if found.convolution or found.matrix:
        _draw_bias(
            board, found, own, rate, QRectF(area.x() + 150, area.y() + 12, area.width() - 170, 24)
        )
    weight, gradient = block.weights[name][place], own[name][place]
    new, factor = float(stepped(weight, gradient, rate)), bracketed(arithmetic.number(gradient))
    terms = [
        Term(f"{weight:.6g} − {rate:g} × ".replace("-", "−")),
        Term(factor, "chosen"),
        Term(" = "),
    ]
    board.rule(sums)
    board.sum(sums, [*terms, Term(f"{new:.6g}".replace("-", "−"), "result")], "w − rate × gradient")


def _draw_bias(
    board: Board, found: CloseUp, gradients: dict[str, Array], rate: float, line: QRectF
) -> None:
    weights, unit = found.trace.network.block(found.block).weights, found.cell[0]
    for name in [name for name in gradients if weights[name].shape == found.output.shape[:1]][:1]:
        old, slope = weights[name][unit], gradients[name][unit]
        new = number(float(stepped(old, slope, rate)))
        text = f"{name}: {number(old)} − {rate:g} × {bracketed(number(slope))} = {new}"
        board.sheet.ink.text(line, text, 12, board.colours.faint, align=RIGHT)


def _draw_kernel(
    board: Board,
    found: CloseUp,
    dy: Array,
    gradient: Array,
    place: Shape,
    rate: float,
    area: QRectF,
) -> None:
    conv, tap = found.convolution, place[2:]
    assert conv is not None
    window, space = conv.window, found.trace.outputs[found.sources[0]].shape[2:]
    met = conv.padded[place[1]][window.taps(space)[int(np.ravel_multi_index(tap, window.size))]]
    upper, lower = split(area.adjusted(0, 16, 0, -6), 1, 1, gap=46, is_down=True)
    titles = "this weight's inputs", "gradient of the output", "products"
    places = _three(board, upper, "×=")
    for name, values, title, at in zip(_PRODUCTS, (met, dy, met * dy), titles, places, strict=True):
        rect = board.one(name, values, at, title).tiling.rect
    total = f"sum {number(float(np.sum(met * dy, dtype=np.float64)))}"
    below = QRectF(rect.center().x() - 90, rect.bottom() + 3, 180, 20)
    board.sheet.ink.text(below, total, 14, board.colours.accent, True)
    kernel = conv.kernels[place[1]]
    shown = kernel, gradient, stepped(kernel, gradient, rate)
    titles = "kernel", "its gradient", "new kernel"
    for name, values, title, at in zip(
        _UPDATE, shown, titles, _three(board, lower, "−=", rate), strict=True
    ):
        figure = board.cells(name, values, at, title)
        draw_cursor(board.sheet, figure, (0, *tap), board.colours.accent)
        board.on_cells(
            figure, lambda cell: board.handlers.choose_tap(cell[1:]), name, "Choose a weight."
        )


def _draw_row(
    board: Board, found: CloseUp, dy: float, gradient: Array, cell: Shape, rate: float, area: QRectF
) -> None:
    x = found.trace.outputs[found.sources[0]][0]
    weights = found.trace.network.block(found.block).weights[found.matrix][found.cell[0]]
    upper, line, lower = split(area.adjusted(0, 16, 0, -6), 3, 1.1, 3, gap=10, is_down=True)
    places = [*_three(board, upper, "×="), *_three(board, lower.adjusted(0, 14, 0, 0), "−=", rate)]
    board.cells("dy", np.array([[dy]]), places[1], "this unit's gradient", 1.6 * abs(dy))
    shown = {
        "met": (x, "inputs", places[0]),
        "weighted": (x * dy, "the weights' gradient", places[2]),
        "old": (weights, "weights", places[3]),
        "gradient": (gradient, "their gradient", places[4]),
        "new": (stepped(weights, gradient, rate), "new weights", places[5]),
    }
    for name, (values, title, at) in shown.items():
        figure = board.every(name, values, at, title)
        draw_cursor(board.sheet, figure, cell, board.colours.accent)
        board.on_cells(
            figure, lambda at: board.handlers.choose_input(at[0]), name, "Choose a weight."
        )
    product = f"input {cell[0]}: {number(x[cell])} × {number(dy)} = {number(gradient[cell])}"
    board.sheet.ink.text(line, product, 14, board.colours.accent, True)


def _draw_table(
    board: Board, found: CloseUp, gradients: dict[str, Array], rate: float, area: QRectF
) -> tuple[str, Shape]:
    """One entry of each weight: this channel's, or else the one with the largest gradient."""
    weights, rows, places = found.trace.network.block(found.block).weights, [], []
    for name, gradient in gradients.items():
        flat = (
            found.cell[0] if gradient.shape == found.output.shape[:1] else np.abs(gradient).argmax()
        )
        places.append((name, place := tuple(map(int, np.unravel_index(flat, gradient.shape)))))
        values = (
            weights[name][place],
            gradient[place],
            stepped(weights[name], gradient, rate)[place],
        )
        rows.append((f"{name}{list(place) or ''}", *map(arithmetic.number, values)))
    board.table(area, [("weight", "w", "gradient", "new w"), *rows[:10]], 0)
    return places[0]


def _three(board: Board, area: QRectF, signs: str, rate: float | None = None) -> list[QRectF]:
    places = split(area, 1, 1, 1, gap=56)
    for sign, place in zip(signs, places[1:], strict=True):
        between = QRectF(place.left() - 55, place.center().y() - 12, 54, 24)
        if sign == "−":
            board.label(between, f"− {rate:g} ×", 13)
        else:
            board.sign(QPointF(between.center()), sign)
    return places
