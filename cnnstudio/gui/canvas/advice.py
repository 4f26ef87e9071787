"""Advice on a network that runs but is wrong, in a bubble that points at the block."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QColor

from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network
from cnnstudio.gui import theme
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.bubble import Bubble
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.widgets import Line, button, menu_text, settings, tool
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.advice import Advice, advice_for

_PAUSE = 250  # milliseconds without an edit, so that a drag or a run is not held up


class AdviceBubble(Bubble):
    def __init__(self, canvas: Canvas) -> None:
        self.text, self.fix = Line(), button("", self._apply)
        self.next = tool("", self._show_next, "The next advice")
        self.fold = tool("×", self._turn_off, "Hide advice. View ▸ Advice brings it back.")
        super().__init__(canvas, self.text, self.fix, self.next, self.fold)
        self.session, self.found, self._place = canvas.session, list[Advice](), 0
        self.is_wanted = settings().value("advice", True, bool) is not False
        self._worker, self._timer = Worker(self), QTimer(self, singleShot=True, interval=_PAUSE)
        self._worker.finished.connect(self._take)
        self._timer.timeout.connect(self._ask)
        for signal in (self.session.network_changed, self.session.data_changed):
            signal.connect(self._wait)
        self.session.design_changed.connect(self._mark_stale)
        self.session.selection_changed.connect(self._follow_selection)
        self.hide()
        self._wait()

    def add_actions(self, actions: Actions) -> None:
        actions.add_switch("parts", "Advice", self._want, self.is_wanted)
        self._action = actions.by_name["Advice"]

    @property
    def shown(self) -> Advice | None:
        return self.found[self._place % len(self.found)] if self.found else None

    def pointed_at(self) -> int | None:
        return self.shown.block if self.shown else None

    def colour(self, colours: theme.Theme) -> QColor:
        return theme.faded(colours.warm, 0.2)

    def _want(self, wanted: bool) -> None:
        self.is_wanted = wanted
        settings().setValue("advice", wanted)
        self._ask()

    def _turn_off(self) -> None:
        self._action.trigger()

    def _wait(self) -> None:
        self._worker.cancel()
        self._timer.start()

    def _ask(self) -> None:
        # The bubble's coming and going moves the canvas, which must not happen under the mouse.
        if self.canvas.pressed or self.canvas.is_offering or self.session.is_in_gesture:
            self._wait()
        elif self.is_wanted and not self.canvas.training:
            opened = self.session.project.opened
            self._worker.submit(
                partial(advice_for, self.session.network, opened.data if opened else None)
            )
        else:
            self._worker.cancel()
            self._take([])

    def _mark_stale(self) -> None:
        self.fix.setEnabled(False)  # until the advice is about this network
        self.canvas.header.advised = ()

    def _take(self, found: list[Advice]) -> None:
        if self.is_wanted and (note := self.session.project.scaling_note):
            fix = partial(Network.with_input, white=255)
            found.insert(0, Advice(INPUT, f"{note} Click Input for others.", "Use 0 to 255", fix))
        self.found, self._place = found, 0
        self.fix.setEnabled(True)
        self.canvas.header.advised = {advice.block for advice in found}
        self.canvas.refresh()
        self._follow_selection()

    def _follow_selection(self) -> None:
        blocks = [advice.block for advice in self.found]
        if self.session.selected in blocks:
            self._place = blocks.index(self.session.selected)
        self._show()

    def _show_next(self) -> None:
        self._place += 1
        self._show()

    def _show(self) -> None:
        if advice := self.shown:
            self.text.say(advice.text)
            self.fix.setText(menu_text(advice.label))
            self.fix.setVisible(advice.fix is not None)
            self.next.setText(f"{self.found.index(advice) + 1} of {len(self.found)}  ›")
            self.next.setVisible(len(self.found) > 1)
        self.setVisible(advice is not None)
        self.update()

    def _apply(self) -> None:
        if self.shown and self.shown.fix:
            self.session.edit(self.shown.label, self.shown.fix)
            self.canvas.setFocus()
