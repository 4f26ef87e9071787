"""The middle of the window: the network, forwards or backwards, or one block's close-up."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QBoxLayout, QStackedWidget, QWidget

from cnnstudio.core.block import INPUT
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.backward.bar import BackwardBar
from cnnstudio.gui.canvas.advice import AdviceBubble
from cnnstudio.gui.canvas.comparison import Comparison
from cnnstudio.gui.canvas.navigator import Navigator
from cnnstudio.gui.canvas.notes import NoteBubble
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.close_up import page
from cnnstudio.gui.close_up.page import CloseUpPage
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.widgets import Switch, boxed, column, row

NETWORK, CLOSE_UP, BACKWARD = range(3)

_ZOOM_STEP = 1.4


class Views(QWidget):
    turned = Signal(bool)  # whether to the network, which is built from the palette
    pointed = Signal(object)  # what is under the pointer, or else a hint

    def __init__(self, canvas: Canvas, incoming: Incoming) -> None:
        super().__init__()
        self.canvas, self.session = canvas, canvas.session
        self.notes, self.navigator = NoteBubble(canvas), Navigator(canvas)
        self.backprop, self.advice = canvas.backprop, AdviceBubble(canvas)
        self.close_up = CloseUpPage(canvas.focus, incoming, self.backprop)
        self.switch = Switch("Network", "Close-up", "Backward")
        self.bar = BackwardBar(self.backprop)
        self._pages, self._bubbles = QStackedWidget(), boxed(_tight(self.notes, self.advice))
        self.comparison = Comparison(self.session)
        (middle := row(canvas, self.comparison)).setSpacing(0)
        network = _tight(self._bubbles, middle, self.navigator)
        network.setStretchFactor(middle, 1)
        self._pages.addWidget(boxed(network))
        self._pages.addWidget(self.close_up)
        self.column = _tight(self.bar, self._pages)
        self.setLayout(self.column)
        self.bar.hide()
        canvas.caption.steps = {
            "‹": (incoming.previous, "The sample before (Page Up)"),
            "›": (incoming.next, "The next sample (Page Down)"),
        }
        canvas.caption.tools = {
            "Clear": (incoming.clear, "Clear the input, to draw your own (Ctrl+L)"),
            "Open": (incoming.choose_input, "Open a file as the input, or drop one here (Ctrl+I)"),
            "Type": (self.type_input, "Type the input's numbers (Ctrl+T)"),
        }
        self.switch.chosen.connect(self._choose)
        self.bar.left.connect(self.focus_stage)
        canvas.close_up_asked.connect(self.show_close_up)
        self.close_up.stage.left.connect(self._leave_close_up)
        self.close_up.views.chosen.connect(self._follow_direction)
        self.session.started.connect(self._start)
        for stage in (canvas, self.close_up.stage):
            stage.pointed.connect(self._say)

    @property
    def stage(self) -> Stage:
        return self.close_up.stage if self.switch.index == CLOSE_UP else self.canvas

    def add_actions(self, actions: Actions) -> None:
        actions.add("views", "Network", self.show_network, "Alt+1")
        actions.add("views", "Close-up", partial(self._choose, CLOSE_UP), "Alt+2")
        actions.add("views", "Backward", partial(self.show_network, BACKWARD), "Alt+3")
        actions.add("training", "Learn from this sample", self.bar.learn_once, "F7")
        actions.add("input", "Type its numbers", self.type_input, "Ctrl+T")
        actions.add("zoom", "Zoom in", lambda: self.stage.zoom_by(_ZOOM_STEP), "Ctrl++", "Ctrl+=")
        actions.add("zoom", "Zoom out", lambda: self.stage.zoom_by(1 / _ZOOM_STEP), "Ctrl+-")
        actions.add("zoom", "Normal size", lambda: self.stage.reset_zoom(), "Ctrl+1")
        for part in (self.canvas, self.notes, self.advice, self.navigator):
            part.add_actions(actions)

    def show_network(self, view: int = NETWORK) -> None:
        was_close = self._pages.currentWidget() is self.close_up
        self._turn_to(view)
        if was_close:
            self.canvas.focus.unpin()
            self.canvas.reveal_selection()

    def show_close_up(self, of_all_maps: bool = False) -> None:
        """It goes the same way as the view that it is opened from."""
        way = page.BACKWARD if self.backprop.is_on else page.FORWARD
        self.close_up.views.choose(
            page.ALL_MAPS if of_all_maps and not self.backprop.is_on else way
        )
        self._turn_to(CLOSE_UP)
        self.close_up.refresh()

    def type_input(self) -> None:
        self.session.select([INPUT])
        self.show_close_up()

    def _choose(self, index: int) -> None:
        if index != CLOSE_UP:
            self.show_network(index)
            return
        if self.session.selected == INPUT:  # the first block has more to show
            self.session.select(self.session.network.ids[1:2])
        self.show_close_up()

    def focus_stage(self) -> None:
        self.stage.setFocus()

    def _leave_close_up(self) -> None:
        self.show_network(BACKWARD if self.backprop.is_on else NETWORK)

    def _turn_to(self, view: int) -> None:
        self.switch.choose(view)
        self.turned.emit(view == NETWORK)
        self._follow_direction()
        self._pages.setCurrentIndex(view == CLOSE_UP)
        self.stage.setFocus()
        self._say("")

    def _follow_direction(self) -> None:
        is_close = self.switch.index == CLOSE_UP
        is_back = (
            self.close_up.views.index == page.BACKWARD
            if is_close
            else self.switch.index == BACKWARD
        )
        self._bubbles.setVisible(not is_back)
        self.bar.setVisible(is_back)
        self.backprop.turn(is_back)

    def _start(self) -> None:
        self._turn_to(NETWORK)
        self.canvas.show_start()

    def _say(self, text: str) -> None:
        self.pointed.emit(text or (page.KEYS if self.switch.index == CLOSE_UP else ""))


def _tight(*parts: QWidget | QBoxLayout) -> QBoxLayout:
    layout = column(*parts)
    layout.setSpacing(0)
    return layout
