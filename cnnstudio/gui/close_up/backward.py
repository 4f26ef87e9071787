"""The close-up backwards: how the gradient reaches an input cell."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array, cell_name
from cnnstudio.gui.close_up.board import Board, Term, added, bracketed, equals, split
from cnnstudio.gui.close_up.updates import draw_update
from cnnstudio.gui.close_up.windows import write_out
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.marks import draw_cursor, outline
from cnnstudio.gui.drawing.sheet import Spot
from cnnstudio.gui.drawing.text import number
from cnnstudio.insight.close_up import CloseUp
from cnnstudio.learn.chain_rule import ChainRule
from cnnstudio.learn.one_sample import Gradients

_MOST_TERMS, _MOST_CLASSES = 6, 10


def draw_backward(
    board: Board,
    found: CloseUp,
    gradients: Gradients,
    rule: ChainRule | None,
    rate: float,
    area: QRectF,
) -> None:
    left, right = split(area, 1, 1, gap=18)
    task = found.trace.network.task
    if found.block == task.link_block and found.block != task.source:
        _draw_start(
            board, found, gradients, area.adjusted(area.width() / 6, 0, -area.width() / 6, 0)
        )
    elif found.block not in gradients.outputs:
        board.label(area, "No gradient reaches this block.", 15)
    elif found.block in gradients.weights:
        room = board.card(
            left, "Back to the input: " + (cell_name(rule.cell) if rule else "nothing")
        )
        maps, sums = split(room.adjusted(0, 16, 0, 0), 1, 2.1, gap=12, is_down=True)
        _draw_maps(board, found, gradients, rule, maps)
        _draw_rule(board, found, rule, sums)
        draw_update(board, found, gradients, rule, rate, right)
    else:
        _draw_maps(board, found, gradients, rule, left.adjusted(0, 30, -8, -10))
        heading = f"The gradient at the input's {cell_name(rule.cell)}" if rule else "No way back"
        _draw_rule(board, found, rule, board.card(right, heading))


def _draw_maps(
    board: Board, found: CloseUp, gradients: Gradients, rule: ChainRule | None, area: QRectF
) -> None:
    """The gradient comes from the right, as on the canvas."""
    before, after = split(area, 1, 1, gap=48)
    dy = gradients.outputs[found.block][0]
    room = after.adjusted(0, 0, 0, 28 * (dy.ndim > 1 and area.height() > 250))
    figure = board.output(dy, found.cell, room, "gradient of the output")
    if rule is None:
        return
    if dy.ndim > 1:
        read = np.zeros(dy.shape, bool)
        read[tuple(rule.readers.T)] = True
        outline(board.sheet, figure, read[found.cell[0]][None])
    dx, title = gradients.outputs[rule.source][0], "gradient of the input"
    # The input's gradient has no colour bar, so a low one takes that room for its numbers.
    has_link = found.convolution is not None and len(found.convolution.kernels) > 1
    before.setHeight(room.height() - 28 * (dy.ndim > 1 and (has_link or area.height() > 250)))
    if dx.ndim == 1:
        given = board.every("input gradient", dx, before, title)
        board.on_cells(
            given, lambda at: board.handlers.choose_input(at[0]), "input", "Choose an input."
        )
    else:
        given = board.one(
            "input gradient", dx[rule.cell[0]], before, f"gradient of input map {rule.cell[0]}"
        )
    draw_cursor(board.sheet, given, rule.cell if dx.ndim == 1 else (0, *rule.cell[1:]))
    _offer_inputs(board, found, rule, given)
    middle = QPointF(before.right() + 24, before.center().y())
    board.arrow(middle + QPointF(14, 0), middle - QPointF(14, 0))


def _offer_inputs(board: Board, found: CloseUp, rule: ChainRule, figure: Maps) -> None:
    handlers, channel, conv = board.handlers, rule.cell[0], found.convolution
    if found.kind == "curve" and len(rule.cell) > 1:
        board.on_cells(
            figure, lambda at: handlers.pin((channel, *at[1:])), "input", "Choose a cell."
        )
    if conv is None:
        return
    board.on_cells(
        figure, lambda at: handlers.choose_cell((channel, *at[1:])), "input", "Choose a cell."
    )
    if len(conv.kernels) > 1:
        following = conv.first + (channel - conv.first + 1) % len(conv.kernels)
        rect = figure.tiling.rect
        link = QRectF(rect.center().x() - 50, rect.bottom() + 4, 100, 18)
        board.sheet.ink.text(link, "next map ›", 12, board.colours.accent)
        board.sheet.spots.append(Spot(link, "next", lambda _: handlers.choose_input(following)))


def _draw_rule(board: Board, found: CloseUp, rule: ChainRule | None, area: QRectF) -> None:
    if rule is None:
        board.label(area, "This block's layer has no backward, so the gradient stops here.", 14)
        return
    figures, sums = split(area, 2.3, 1, gap=4, is_down=True)
    board.rule(sums)
    others = [each for each in (rule.rest, rule.elsewhere) if each]
    also = ", and what other blocks send" if rule.elsewhere else ""
    if found.convolution and len(rule.readers):
        terms, chosen, about = _draw_kernel_terms(board, found, rule, figures)
        board.sum(sums, [*added([*terms, *others], chosen), *equals(rule.total)], about + also)
    elif len(rule.readers) == 1:
        _draw_one_reader(board, found, rule, figures)
        product = [
            Term(f"{number(rule.gradients[0])} × "),
            Term(bracketed(number(rule.slopes[0])), "chosen"),
        ]
        more = added([0, *others])[1:]
        board.sum(
            sums, [*product, *more, *equals(rule.total)], f"its output's gradient × the slope{also}"
        )
    else:
        sizes = np.abs(rule.terms)
        kept = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_TERMS])
        kept = (
            kept[sizes[kept] >= sizes.max(initial=0) / 1000] if len(sizes) > _MOST_TERMS else kept
        )
        rest = [float(np.delete(rule.terms, kept).sum())] * (len(kept) < len(rule.terms))
        slope = "weight" if found.matrix else "slope"
        columns = rule.gradients, rule.slopes, rule.terms
        rows = [
            (", ".join(map(str, rule.readers[i])), *(number(c[i]) for c in columns)) for i in kept
        ]
        rows += [(f"{len(rule.terms) - len(kept):,} others", "", "", number(each)) for each in rest]
        board.table(figures, [("output", "its gradient", slope, "product"), *rows])
        parts = added([*rule.terms[kept].tolist(), *rest, *others] or [0])
        board.sum(
            sums, [*parts, *equals(rule.total)], f"a term from each output that reads it{also}"
        )


def _draw_kernel_terms(
    board: Board, found: CloseUp, rule: ChainRule, area: QRectF
) -> tuple[list[float], int | None, str]:
    """The gradients that this map's kernel carries back. Gives the sum's terms."""
    conv, channel = found.convolution, found.cell[0]
    assert conv is not None
    window, is_own = conv.window, rule.readers[:, 0] == channel
    stops = rule.readers[is_own, 1:] * window.stride
    taps = (np.add(rule.cell[1:], window.before) - stops) // window.dilation
    met = np.zeros(window.size, np.float32)
    met[tuple(taps.T)] = rule.gradients[is_own]
    kernel = conv.kernels[rule.cell[0] - conv.first]
    write_out(board, met, kernel, area, "kernel", "its readers' gradients")
    maps = np.unique(rule.readers[:, 0])
    if len(maps) == 1 and is_own.sum() <= 9:
        return rule.terms.tolist(), None, "a term from each output cell that reads it"
    by_map = np.array([rule.terms[rule.readers[:, 0] == each].sum() for each in maps])
    order = sorted(range(len(maps)), key=lambda i: (maps[i] != channel, -abs(by_map[i])))
    kept = order[: _MOST_TERMS - 1]
    rest = [float(np.delete(by_map, kept).sum())] * (len(kept) < len(maps))
    about = "this map's term, then the other output maps'" if len(maps) > 1 else "the products"
    return [*by_map[kept].tolist(), *rest], 0, about


def _draw_one_reader(board: Board, found: CloseUp, rule: ChainRule, area: QRectF) -> None:
    """A gate, a winner, or any other cell that one output reads."""
    x, slope = found.trace.outputs[rule.source][0], float(rule.slopes[0])
    words, figures = split(area, 1, 3, is_down=True)
    board.sheet.ink.text(
        words, _slope_words(found, float(x[rule.cell]), slope), 16, board.colours.ink
    )
    if found.kind == "window" and found.arithmetic:
        patch = next(p for p in found.arithmetic.patches if p.channel == rule.cell[0])
        shares = patch.weights if patch.winner is None else patch.winner
        if shares is not None:
            left, right = split(figures.adjusted(0, 24, 0, -8), 1, 1, gap=30)
            board.cells("patch", patch.inputs, left, "the window")
            board.cells("shares", shares * rule.gradients[0], right, "what each cell gets")
            return
    values = rule.gradients[0], slope, rule.terms[0]
    titles = "gradient of the output", "slope", "gradient of the input"
    places = split(figures.adjusted(0, 24, 0, -8), 1, 1, 1, gap=30)
    for name, value, title, place in zip(
        ("in", "slope", "out"), values, titles, places, strict=True
    ):
        board.cells(name, np.array([[value]]), place, title, 1.6 * abs(value))
    for sign, place in zip("×=", places[1:], strict=True):
        board.sign(QPointF(place.left() - 15, place.center().y()), sign)


def _slope_words(found: CloseUp, x: float, slope: float) -> str:
    inputs = found.arithmetic.inputs if found.arithmetic else None
    if found.kind == "window" and inputs and inputs.winner is not None:
        return "The winner gets all of the gradient, and the other cells none."
    if found.kind == "curve" and found.curve and np.ptp(np.diff(found.curve[1])) > 1e-5:
        gate = {0: "the gate is shut", 1: "the gate is open"}.get(slope)  # type: ignore[call-overload]
        return (
            f"The input was {number(x)}, so {gate or f'the curve has the slope {number(slope)}'}."
        )
    return "The gradient passes unchanged." if slope == 1 else ""


def _draw_start(board: Board, found: CloseUp, gradients: Gradients, area: QRectF) -> None:
    """A last softmax or sigmoid, taken together with the loss."""
    task, trace = found.trace.network.task, found.trace
    starts = gradients.outputs[task.source].ravel()
    table, sums = split(board.card(area, "Where the gradient starts: p − y"), 3, 1, is_down=True)
    if isinstance(target := gradients.target, int):
        shares = task.probabilities(task.scores(trace))[0][-len(starts) :]
        wanted: Array = np.arange(len(task.classes))[-len(starts) :] == target
        names = task.classes[-len(starts) :]
    else:
        shares, wanted, names = trace.output.ravel(), target.ravel(), ()
    own = int(np.ravel_multi_index(found.cell, found.output.shape)) % len(starts)
    kept = sorted(
        sorted(range(len(starts)), key=lambda i: (i != own, -abs(starts[i])))[:_MOST_CLASSES]
    )
    rows = [
        (names[i] if names else str(i), *map(number, (shares[i], float(wanted[i]), starts[i])))
        for i in kept
    ]
    board.table(table, [("", "p", "y", "gradient of its score"), *rows], kept.index(own))
    board.rule(sums)
    about = f"the loss is {number(gradients.loss)}"
    if names and not task.is_binary(len(starts)):
        about = f"the loss is −log p of {task.classes[target]}, which is {number(gradients.loss)}"
    if np.isclose(shares[own] - wanted[own], starts[own], 1e-3, 1e-6):
        board.sum(
            sums, [Term(f"{number(shares[own])} − {wanted[own]:g}"), *equals(starts[own])], about
        )
    else:  # averaged over the outputs
        board.sum(sums, [Term("gradient"), *equals(starts[own])], about)
