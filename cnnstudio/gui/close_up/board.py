"""What the close-up's views draw with: named figures, labels, sums and tables."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainterPath

from cnnstudio.core.arrays import Array
from cnnstudio.core.axis import Axis
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.axes import AXIS_BELOW, AXIS_LEFT, draw_axes
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.fitting import all_channels, lanes, one_tile
from cnnstudio.gui.drawing.ink import add_arrowhead
from cnnstudio.gui.drawing.marks import draw_cursor
from cnnstudio.gui.drawing.sheet import Sheet, Spot
from cnnstudio.gui.drawing.text import LEFT, RIGHT, number, text_width
from cnnstudio.gui.drawing.tiling import Cell


class Term(NamedTuple):
    text: str
    style: str = ""  # or "chosen", or "result"


class Handlers(NamedTuple):
    """What a click on a figure can do."""

    pin: Callable[[Cell], None]
    choose_input: Callable[[int], None]
    type_weight: Callable[[str, Cell, str, Callable[[Cell], Cell]], None]
    type_input: Callable[[Cell], None]
    choose_tap: Callable[[Cell], None]
    choose_cell: Callable[[Cell], None]


class Board:
    def __init__(
        self, sheet: Sheet, handlers: Handlers, chosen_input: int | None, tap: Cell | None
    ) -> None:
        self.sheet, self.handlers, self.colours = sheet, handlers, sheet.colours
        self.chosen_input = chosen_input  # the input map whose patch is written out
        self.tap = tap  # the kernel's cell whose gradient is written out
        self.figures: dict[str, Maps] = {}
        self.sums: list[str] = []
        self._cards: list[QRectF] = []

    # Figures.

    def add(self, name: str, figure: Maps, title: str = "") -> Maps:
        self.figures[name] = figure
        rect, paper = figure.tiling.rect, self.sheet.paper
        if any(card.contains(rect.center()) for card in self._cards):
            self.sheet.paper = self.colours.card
        figure.draw(self.sheet)
        self.sheet.paper = paper
        self.label(QRectF(rect.center().x() - 110, rect.top() - 22, 220, 18), title)
        return figure

    def one(
        self, name: str, values: Array, area: QRectF, title: str = "", limit: float = 0
    ) -> Maps:
        """One map or signal, as large as fits."""
        shape = (1, *values.shape)
        if values.ndim == 2:
            return self.add(name, Maps(one_tile(shape, area), values[None], limit), title)
        return self.add(name, lanes(values[None], area, limit), title)

    def cells(
        self, name: str, values: Array, area: QRectF, title: str = "", limit: float = 0
    ) -> Maps:
        """A patch or a kernel, with square cells even for a signal."""
        tiling = one_tile((1, *values.shape), area)
        return self.add(name, Maps(tiling, values[None].astype(np.float32), limit), title)

    def every(self, name: str, values: Array, area: QRectF, title: str = "") -> Maps:
        return self.add(name, all_channels(values, area), title)

    def on_cells(self, figure: Maps, act: Callable[[Cell], object], name: str, hint: str) -> None:
        def click(point: QPointF) -> None:
            if cell := figure.cell_at(point):
                act(cell)

        self.sheet.spots.append(Spot(figure.tiling.rect, name, click, hint))

    def output(
        self,
        values: Array,
        cell: Cell,
        area: QRectF,
        title: str,
        limit: float = 0,
        axes: Sequence[Axis] = (),
    ) -> Maps:
        """The map that holds the cell, or all units. A click or a drag moves the cell."""
        hint = "Click or drag to choose the cell."
        if values.ndim == 1:
            figure = self.every("output", values, area, title)
            self.on_cells(figure, self.handlers.pin, "output", hint)
            draw_cursor(self.sheet, figure, cell, self.colours.accent)
            return figure
        left, below = AXIS_LEFT * (len(axes) > 1), AXIS_BELOW * bool(axes)
        room = area.adjusted(left, 0, 0, -28 - below)
        figure = self.one("output", values[cell[0]], room, title, limit)
        if axes:
            draw_axes(self.sheet, figure.tiling, axes)
        self.on_cells(figure, lambda at: self.handlers.pin((cell[0], *at[1:])), "output", hint)
        draw_cursor(self.sheet, figure, (0, *cell[1:]))
        rect = figure.tiling.rect
        width = min(max(rect.width(), 70), 240)
        figure.draw_scale(
            self.sheet, QRectF(rect.center().x() - width / 2, rect.bottom() + 9 + below, width, 20)
        )
        return figure

    # Words and lines.

    def label(self, rect: QRectF, text: str, size: float = 12) -> None:
        self.sheet.ink.text(rect, text, size, self.colours.faint)

    def sign(self, at: QPointF, text: str) -> None:
        self.sheet.ink.text(QRectF(at.x() - 12, at.y() - 12, 24, 24), text, 18, self.colours.faint)

    def arrow(self, start: QPointF, end: QPointF) -> None:
        path = QPainterPath(start)
        path.lineTo(end)
        add_arrowhead(path, end, (end - start) / ((end - start).manhattanLength() or 1))
        self.sheet.ink.path(path, self.colours.edge, 1.4)

    def card(self, rect: QRectF, heading: str) -> QRectF:
        """Gives the room inside it."""
        self._cards.append(rect)
        self.sheet.back.box(rect, self.colours.line, fill=self.colours.card, radius=10)
        line = QRectF(rect.x() + 20, rect.y() + 12, rect.width() - 40, 24)
        self.sheet.ink.text(line, heading, 15, self.colours.ink, True, LEFT)
        return rect.adjusted(20, 44, -20, -14)

    def sum(self, rect: QRectF, terms: Sequence[Term], about: str = "") -> None:
        """One large line, with a few words below it."""
        self.sums.append("".join(term.text for term in terms))
        widths = [text_width(term.text, 1, bool(term.style)) for term in terms]
        size = min(rect.width() / sum(widths), 26, rect.height() * 0.55)
        size = int(size * self.sheet.zoom) / self.sheet.zoom  # as it will be drawn
        x, y = rect.center().x() - size * sum(widths) / 2, rect.center().y() - 15 - 10 * bool(about)
        for term, width in zip(terms, widths, strict=True):
            colour = self.colours.accent if term.style == "chosen" else self.colours.ink
            box = QRectF(x, y, size * width + 1, 30)
            self.sheet.ink.text(box, term.text, size, colour, bool(term.style), LEFT)
            x += size * width
        self.label(QRectF(rect.x(), y + 32, rect.width(), 18), about)

    def rule(self, rect: QRectF) -> None:
        self.sheet.back.line([rect.topLeft(), rect.topRight()], self.colours.line)

    def table(
        self, rect: QRectF, rows: Sequence[Sequence[str]], chosen: int | None = None
    ) -> list[QRectF]:
        """The first row is the header. Gives the other rows' places."""
        height = min(rect.height() / len(rows), 32)
        size, width, places = min(15, height / 1.35), rect.width() / len(rows[0]), []
        for i, cells in enumerate(rows):
            places.append(QRectF(rect.x(), rect.y() + i * height, rect.width(), height))
            if i - 1 == chosen:
                self.sheet.back.box(places[-1], None, fill=self.tint, radius=5)
            for j, text in enumerate(cells):
                box = QRectF(rect.x() + j * width + 6, places[-1].y(), width - 12, height)
                colour = self.colours.ink if i else self.colours.faint
                align = RIGHT if j else LEFT
                self.sheet.ink.text(box, text, size, colour, i - 1 == chosen, align)
        return places[1:]

    @property
    def tint(self) -> QColor:
        return theme.faded(self.colours.accent, 0.11)


def added(values: Sequence[float], chosen: int | None = None) -> list[Term]:
    """Such as 0.5 − 2 + 1."""
    terms = []
    for index, value in enumerate(values):
        terms += [Term(" − " if value < 0 else " + ")] * bool(index)
        terms.append(Term(number(abs(value) if index else value), "chosen" * (index == chosen)))
    return terms


def bracketed(written: str) -> str:
    """A number as a factor: in brackets if it is negative."""
    return f"({written})" if written.startswith("−") else written


def equals(value: float) -> list[Term]:
    return [Term(" = "), Term(number(value), "result")]


def split(rect: QRectF, *shares: float, gap: float = 0, is_down: bool = False) -> list[QRectF]:
    """Side by side, or one below the other."""
    room = (rect.height() if is_down else rect.width()) - gap * (len(shares) - 1)
    parts, at = [], 0.0
    for share in shares:
        length = room * share / sum(shares)
        size = (rect.width(), length) if is_down else (length, rect.height())
        parts.append(QRectF(rect.x() + at * (not is_down), rect.y() + at * is_down, *size))
        at += length + gap
    return parts
