"""The close-ups of a classifier's end: Flatten, Dense and Softmax."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.gui.close_up.board import Board, Term, added, equals, split
from cnnstudio.gui.close_up.plain import draw_flow
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.fitting import all_channels
from cnnstudio.gui.drawing.ink import curved
from cnnstudio.gui.drawing.marks import draw_cursor
from cnnstudio.gui.drawing.text import number
from cnnstudio.gui.drawing.tiling import Tiling, largest
from cnnstudio.insight import arithmetic
from cnnstudio.insight.close_up import CloseUp

_MOST_MAPS, _MOST_TERMS, _MOST_CLASSES = 7, 6, 10


def draw_flatten(board: Board, found: CloseUp, left: QRectF, right: QRectF) -> None:
    x, sheet, (position,) = found.trace.outputs[found.sources[0]][0], board.sheet, found.cell
    cell, size = tuple(map(int, np.unravel_index(position, x.shape))), x[0].size
    first = max(min(cell[0] - _MOST_MAPS // 2, len(x) - _MOST_MAPS), 0)
    channels = range(first, min(first + _MOST_MAPS, len(x)))
    maps, line = split(left.adjusted(0, 26, 0, 0), 1, 1.25, gap=70)
    rows = split(maps, *[1] * len(channels), gap=6, is_down=True)
    for channel, row in zip(channels, rows, strict=True):
        titles = ("input maps", "their places in the list") if channel == first else ("", "")
        figure = board.one(f"input {channel}", x[channel], row, titles[0], largest(x))
        area = QRectF(line.x(), row.center().y() - 9, line.width(), 18)
        piece = board.add(f"piece {channel}", _in_a_row(x[channel], area, largest(x)), titles[1])
        board.label(
            area.translated(0, 19), f"{channel * size:,} to {(channel + 1) * size - 1:,}", 11
        )
        start = QPointF(figure.tiling.rect.right() + 3, row.center().y())
        pen = board.colours.accent if channel == cell[0] else board.colours.edge
        sheet.ink.path(curved(start, QPointF(area.x() - 3, area.center().y())), pen, 1.4)
        for each in (figure, piece):
            _offer_cells(board, each, channel * size)
        if channel == cell[0]:
            draw_cursor(sheet, figure, (0, *cell[1:]))
            draw_cursor(sheet, piece, (0, position % size))
    room = board.card(right, f"Position {position:,} comes from map {cell[0]}")
    upper, lower, sums = split(room, 2.3, 0.4, 1, gap=12, is_down=True)
    large = board.one("map", x[cell[0]], upper, limit=largest(x))
    unrolled = board.add("row", _in_a_row(x[cell[0]], lower, largest(x)))
    draw_cursor(sheet, large, (0, *cell[1:]))
    draw_cursor(sheet, unrolled, (0, position % size))
    for each in (large, unrolled):
        _offer_cells(board, each, cell[0] * size)
    board.rule(sums)
    steps = [math.prod(x.shape[axis + 1 :]) for axis in range(x.ndim)]
    working = " + ".join(
        f"{i} × {n}" if n > 1 else str(i) for i, n in zip(cell, steps, strict=True)
    )
    about = "map, row and column" if x.ndim == 3 else "map and position"
    board.sum(
        sums, [Term(f"{working} = "), Term(str(position), "result")], f"its {about} give its place"
    )


def _in_a_row(values: Array, area: QRectF, limit: float) -> Maps:
    area = area.adjusted(0, 0, 0, min(34 - area.height(), 0))
    return Maps(
        Tiling.single((1, values.size), area, is_square=False), values.reshape(1, -1), limit
    )


def _offer_cells(board: Board, figure: Maps, first: int) -> None:
    def pin(cell: Shape) -> None:
        board.handlers.pin((first + int(np.ravel_multi_index(cell, figure.values.shape)),))

    board.on_cells(figure, pin, "output", "Click or drag to follow a cell.")


def draw_dense(board: Board, found: CloseUp, left: QRectF, right: QRectF) -> None:
    assert found.arithmetic and found.arithmetic.inputs
    inputs = found.arithmetic.inputs
    (unit,), shape = found.cell, _unflattened(found)
    x, weights = inputs.xs[0].reshape(shape), inputs.weights[found.matrix][unit].reshape(shape)
    places = split(left.adjusted(0, 26, 0, -6), 1, 1, 1, 0.8, gap=28)
    board.every("inputs", x, places[0], f"inputs, {shape_text(shape)}")
    figure = board.add("weights", _one_scale(weights, places[1]), "this unit's weights")
    board.add("products", _one_scale(x * weights, places[2]), "products")
    board.output(found.output, found.cell, places[3], "units")
    for sign, place in zip("×=Σ", places[1:], strict=True):
        board.sign(QPointF(place.left() - 14, place.center().y()), sign)

    def in_weight(cell: Shape) -> Shape:
        return unit, int(np.ravel_multi_index(cell, shape))

    def type_into(cell: Shape) -> None:
        board.handlers.type_weight("weights", cell, found.matrix, in_weight)

    board.on_cells(figure, type_into, "weights", "Click a weight to change it.")
    terms, count = (x * weights).ravel().astype(np.float64), x.size
    kept = np.argsort(-np.abs(terms), kind="stable")[:_MOST_TERMS]
    kept, others = np.sort(kept) if count <= _MOST_TERMS else kept, max(count - _MOST_TERMS, 0)
    rows = [(str(i), *map(number, (x.flat[i], weights.flat[i], terms[i]))) for i in kept]
    rest = [float(np.delete(terms, kept).sum())] * bool(others)
    rows += [(f"{others:,} others", "", "", number(each)) for each in rest]
    bias = [inputs.constant] * bool(inputs.constant or len(inputs.weights) > 1)
    rows += [("bias", "", "", number(each)) for each in bias]
    table, sums = split(board.card(right, f"Unit {unit}"), 2.9, 1, gap=8, is_down=True)
    board.table(table, [("input", "x", "weight", "x × weight"), *rows])
    board.rule(sums)
    about = "the largest products, the others" if others else "the products"
    parts = added([*terms[kept].tolist(), *rest, *bias])
    board.sum(sums, [*parts, *equals(found.value)], about + " and the bias" * len(bias))


def _one_scale(values: Array, area: QRectF) -> Maps:
    figure = all_channels(values, area)
    figure.has_own_contrast = False
    return figure


def _unflattened(found: CloseUp) -> Shape:
    """The shape of the maps that the inputs were flattened from, so that weights look like them."""
    steps, source = found.trace.network.steps, found.sources[0]
    x = found.trace.outputs[source][0]
    while source != INPUT and len(steps[source].shape or ()) == 1:
        source = steps[source].sources[0]
    maps = found.trace.outputs[source][0]
    return tuple((maps if maps[0].size > 1 and np.array_equal(maps.ravel(), x) else x).shape)


def draw_softmax(board: Board, found: CloseUp, left: QRectF, right: QRectF) -> None:
    assert found.arithmetic and found.arithmetic.inputs
    inputs = found.arithmetic.inputs
    draw_flow(board, found, left)
    scores, network = inputs.values, found.trace.network
    cells = np.argwhere(inputs.masks[0])
    own = int(np.flatnonzero((cells == found.cell).all(1))[0])
    shift = float(scores.max()) if abs(scores.max()) > 20 else 0.0  # or the powers are too long
    powers, power = np.exp(scores - shift), "exp(x − max)" if shift else "exp(x)"
    order = np.argsort(-scores, kind="stable").tolist()
    kept = sorted([own, *(i for i in order if i != own)][:_MOST_CLASSES])
    names = network.task.classes if len(network.task.classes) == len(scores) else range(len(scores))
    shares, digits = powers / powers.sum(), arithmetic.number
    rows = [
        (str(names[i]), digits(scores[i]), digits(powers[i]), f"{shares[i]:.1%}", "") for i in kept
    ]
    table, sums = split(board.card(right, f"The share of {names[own]}"), 3, 1, gap=8, is_down=True)
    places = board.table(table, [("", "x", power, "share", ""), *rows], kept.index(own))
    width = table.width() / 5 - 12
    bars = [
        QRectF(row.right() - width - 4, row.center().y() - 5, width * shares[i], 10)
        for i, row in zip(kept, places, strict=True)
    ]
    board.sheet.bars(bars, board.colours.warm)
    board.rule(sums)
    working = [Term(digits(powers[own]), "chosen"), Term(f" / {digits(powers.sum())} = ")]
    about = f"its {power}, over the sum of all {len(scores):,}"
    board.sum(sums, [*working, Term(digits(found.value), "result")], about)
