"""The middle of the window: the network, or one block's close-up."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget

from cnnstudio.core.block import INPUT
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.navigator import Navigator
from cnnstudio.gui.canvas.notes import NoteBubble
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.close_up.page import KEYS, CloseUpPage
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.widgets import Switch, boxed, column

NETWORK, CLOSE_UP = range(2)

_ZOOM_STEP = 1.4


class Views(QStackedWidget):
    turned = Signal(bool)  # whether to the network
    pointed = Signal(object)  # what is under the pointer, or else a hint

    def __init__(self, canvas: Canvas, incoming: Incoming) -> None:
        super().__init__()
        self.canvas, self.session = canvas, canvas.session
        self.notes, self.navigator = NoteBubble(canvas), Navigator(canvas)
        self.close_up = CloseUpPage(canvas.focus, incoming)
        self.switch = Switch("Network", "Close-up")
        network = column(self.notes, canvas, self.navigator)
        network.setSpacing(0)
        network.setStretchFactor(canvas, 1)
        self.addWidget(boxed(network))
        self.addWidget(self.close_up)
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
        canvas.close_up_asked.connect(self.show_close_up)
        self.close_up.stage.left.connect(self.show_network)
        self.session.started.connect(self._start)
        for stage in (canvas, self.close_up.stage):
            stage.pointed.connect(self._say)

    @property
    def stage(self) -> Stage:
        return self.close_up.stage if self.currentIndex() == CLOSE_UP else self.canvas

    def add_actions(self, actions: Actions) -> None:
        actions.add("views", "Network", self.show_network, "Alt+1")
        actions.add("views", "Close-up", partial(self._choose, CLOSE_UP), "Alt+2")
        actions.add("input", "Type its numbers", self.type_input, "Ctrl+T")
        actions.add("zoom", "Zoom in", lambda: self.stage.zoom_by(_ZOOM_STEP), "Ctrl++", "Ctrl+=")
        actions.add("zoom", "Zoom out", lambda: self.stage.zoom_by(1 / _ZOOM_STEP), "Ctrl+-")
        actions.add("zoom", "Normal size", lambda: self.stage.reset_zoom(), "Ctrl+1")
        for part in (self.canvas, self.notes, self.navigator):
            part.add_actions(actions)

    def show_network(self) -> None:
        was_close = self.currentIndex() == CLOSE_UP
        self._turn_to(NETWORK)
        if was_close:
            self.canvas.focus.unpin()
            self.canvas.reveal_selection()

    def show_close_up(self, of_all_maps: bool = False) -> None:
        self.close_up.views.choose(int(of_all_maps))
        self._turn_to(CLOSE_UP)
        self.close_up.refresh()

    def type_input(self) -> None:
        self.session.select([INPUT])
        self.show_close_up()

    def _choose(self, index: int) -> None:
        if index == NETWORK:
            self.show_network()
            return
        if self.session.selected == INPUT:  # the first block has more to show
            self.session.select(self.session.network.ids[1:2])
        self.show_close_up()

    def _turn_to(self, index: int) -> None:
        self.switch.choose(index)
        self.turned.emit(index == NETWORK)
        self.setCurrentIndex(index)
        self.stage.setFocus()
        self._say("")

    def _start(self) -> None:
        self._turn_to(NETWORK)
        self.canvas.show_start()

    def _say(self, text: str) -> None:
        self.pointed.emit(text or (KEYS if self.currentIndex() == CLOSE_UP else ""))
