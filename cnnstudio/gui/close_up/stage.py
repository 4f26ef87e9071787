"""The close-up's drawing, and what the mouse and the keys do in it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent

from cnnstudio.core.block import INPUT
from cnnstudio.gui.canvas.columns import is_typed
from cnnstudio.gui.close_up.backward import draw_backward
from cnnstudio.gui.close_up.board import Board, Handlers, split
from cnnstudio.gui.close_up.channels import draw_grid, draw_strip
from cnnstudio.gui.close_up.convolution import draw_convolution
from cnnstudio.gui.close_up.curve import draw_curve
from cnnstudio.gui.close_up.plain import draw_input, draw_plain
from cnnstudio.gui.close_up.vectors import draw_dense, draw_flatten, draw_softmax
from cnnstudio.gui.close_up.windows import draw_window
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.number_box import NumberBox
from cnnstudio.gui.drawing.sheet import Sheet, Spot
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.drawing.tiling import Cell
from cnnstudio.gui.focus import Focus, Place
from cnnstudio.gui.pen import Stroke, type_into_input
from cnnstudio.insight.close_up import CloseUp, Kind
from cnnstudio.insight.statistics import Order
from cnnstudio.learn.chain_rule import ChainRule
from cnnstudio.learn.one_sample import Gradients

BackwardView = tuple[Gradients, ChainRule | None, float]  # the last is the learning rate

_VIEWS: dict[Kind, Callable[[Board, CloseUp, QRectF, QRectF], None]] = {
    "convolution": draw_convolution,
    "window": draw_window,
    "curve": draw_curve,
    "flatten": draw_flatten,
    "dense": draw_dense,
    "softmax": draw_softmax,
    "other": draw_plain,
}
_USUAL = 1260, 520  # a larger view enlarges all of it
_LEAST = 900, 380  # a smaller one is zoomed out
_TYPED = ("kernel", "weights", "type", "next")  # the spots that a drag leaves alone


class CloseUpStage(Stage):
    left = Signal()
    input_chosen = Signal()

    def __init__(self, focus: Focus, is_print: bool = False) -> None:
        super().__init__("Close-up", is_print)
        self.focus, self.session = focus, focus.session
        self.found: CloseUp | None = None
        self.problem = ""  # why there is nothing to show
        self.order: Order | None = None  # of all the maps, if they are shown
        self.chosen_input: int | None = None
        self.chosen_cell: Cell = ()  # of the input, whose gradient is written out
        self.tap: Cell | None = None
        self.backward: BackwardView | None = None  # if that is shown
        self.number_box = NumberBox(self, self.session.warned.emit)
        self._handlers = Handlers(
            self._pin,
            self._choose_input,
            self._type_weight,
            self._type_input,
            self._choose_tap,
            self._choose_cell,
        )
        self.board = Board(self.sheet, self._handlers, None, None)
        self._held: Spot | None = None
        self._stroke: Stroke | None = None
        self.looked.connect(self.number_box.cancel)
        focus.moved.connect(self._forget_cell)

    def arrange(self) -> None:
        super().arrange()
        width, height = max(self.width(), 1), max(self.height(), 1)
        zoom = max(self.home_zoom, min(width / _USUAL[0], height / _USUAL[1]))
        self.home_zoom = self.least_zoom = min(zoom, width / _LEAST[0], height / _LEAST[1])
        self.bounds = QRectF(0, 0, width / self.home_zoom, height / self.home_zoom)

    def draw(self, sheet: Sheet) -> None:
        board = self.board = Board(sheet, self._handlers, self.chosen_input, self.tap)
        area, found = self.bounds.adjusted(22, 4, -16, -12), self.found
        if found is None:
            sheet.ink.paragraph(
                area.adjusted(200, 120, -200, 0), self.problem, 15, sheet.colours.faint
            )
        elif found.block == INPUT:
            draw_input(board, found, area)
        elif self.backward:
            draw_backward(board, found, *self.backward, area)
        elif self.order:
            draw_grid(board, found.trace, found.block, found.cell, self.order, area)
        else:
            left, right = split(area, 1, 1.02, gap=32)
            if found.output.ndim > 1 and len(found.output) > 1:
                right.setHeight(right.height() - 70)
                strip = QRectF(right.x(), right.bottom() + 8, right.width(), 62)
                draw_strip(board, found.output, found.cell, strip)
            _VIEWS[found.kind](board, found, left, right)

    def copy_from(self, other: "CloseUpStage") -> None:
        self.found, self.order, self.backward = other.found, other.order, other.backward
        self.chosen_input, self.tap = other.chosen_input, other.tap

    @property
    def chosen(self) -> Cell:
        return self.chosen_cell or (() if self.chosen_input is None else (self.chosen_input,))

    def _forget_cell(self) -> None:
        self.chosen_cell = ()

    def _figure(self, name: str) -> Maps | None:
        self.catch_up()
        return self.board.figures.get(name)

    def _pin(self, cell: Cell) -> None:
        if self.found:
            self.focus.pin(Place(self.found.block, cell))

    def _choose_input(self, channel: int) -> None:
        if channel != self.chosen_input:
            self.chosen_input, self.chosen_cell = channel, ()
            self.input_chosen.emit()

    def _choose_cell(self, cell: Cell) -> None:
        self.chosen_input, self.chosen_cell = cell[0], cell
        self.input_chosen.emit()

    def _choose_tap(self, tap: Cell) -> None:
        self.tap = tap
        self.refresh()

    def _type_weight(
        self, name: str, cell: Cell, weight: str, index: Callable[[Cell], Cell]
    ) -> None:
        assert self.found is not None
        block_id = self.found.block
        if self.found.convolution:  # or typing could make another row the strongest
            self.chosen_input = self.found.convolution.first + index(cell)[1]

        def keep(at: Cell, value: float) -> None:
            values = self.session.network.block(block_id).weights[weight].copy()
            values[index(at)] = value
            self.session.edit("weights", lambda n: n.with_weights(block_id, **{weight: values}))

        self.number_box.open(partial(self._figure, name), cell, keep)

    def _type_input(self, cell: Cell) -> None:
        self._pin(cell)
        keep = partial(type_into_input, self.session)
        self.number_box.open(partial(self._figure, "input"), cell, keep)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        point, given = self.to_scene(event.position()), self.board.figures.get("input")
        spot = self.sheet.spot_at(point)
        self._held = spot if spot and spot.name not in _TYPED else None
        is_on_input = (
            self.order and self.session.selected != INPUT and given and given.cell_at(point)
        )
        if given and is_on_input and not is_typed(self.session.network.input):
            erase = event.button() == Qt.MouseButton.RightButton
            self._stroke = Stroke(self.session, given, point, erase)

    def drag(self, point: QPointF, by: QPoint) -> None:
        if self._stroke:
            self._stroke.move(point)
        elif self._held:
            self._held.click(point)
        else:
            self.pan(by)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        stroke, self._stroke = self._stroke, None
        if stroke:
            stroke.close()
        super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.left.emit()
        elif not self.focus.take_key(Qt.Key(event.key())):
            super().keyPressEvent(event)
