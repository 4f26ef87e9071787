"""The close-up with its controls: the blocks to choose from, a title, and what to show."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QComboBox, QListWidget, QSizePolicy, QToolButton

from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import explain
from cnnstudio.core.layer import summary_of
from cnnstudio.core.precision import IN_FLOATS
from cnnstudio.gui.backward.backprop import Backprop
from cnnstudio.gui.close_up.stage import CloseUpStage
from cnnstudio.gui.drawing.tiling import Cell, is_within
from cnnstudio.gui.focus import Focus
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.widgets import (
    FAINT,
    Line,
    Page,
    Switch,
    column,
    describe,
    label,
    on_canvas,
    row,
    tool,
)
from cnnstudio.gui.worker import FRAME, Worker
from cnnstudio.insight.close_up import CloseUp, close_up
from cnnstudio.insight.statistics import Order
from cnnstudio.learn.chain_rule import ChainRule, chain_rule
from cnnstudio.learn.one_sample import Gradients

FORWARD, BACKWARD, ALL_MAPS = range(3)
KEYS = "Arrow keys move the cell · Space slides it · Page Down: next input · Esc returns"

_TYPING = "Click a cell and type its number. Tab goes on to the next."
_CHAIN_RULE = (
    "The chain rule: each gradient times the slope of the step that it comes back through."
)
_KERNELS = "Each input map has its own kernel. Their results and the bias add up to this map."


_Shown = tuple[CloseUp, Gradients | None, ChainRule | None]


class CloseUpPage(Page):
    def __init__(self, focus: Focus, incoming: Incoming, backprop: Backprop) -> None:
        super().__init__()
        self.focus, self.session = focus, (session := focus.session)
        self.backprop = backprop
        on_canvas(self)
        self.stage, self.blocks = CloseUpStage(focus), _Blocks()
        self.title, self.about = label(), Line(FAINT)
        self.title.setObjectName("title")
        self.title.setMaximumWidth(420)
        self.previous = tool("‹", incoming.previous, "Previous input (Page Up)")
        self.next = tool("›", incoming.next, "Next input (Page Down)")
        self.sample = label(role=FAINT)
        self.play = tool("Slide", focus.toggle_play, "Slide along the map (Space)")
        self.mute = tool("Mute", focus.toggle_mute, "See what this channel contributes (Ctrl+M)")
        self.views, self.order = Switch("Forward", "Backward", "All maps"), QComboBox()
        self.order.addItems(get_args(Order))
        describe(self.order, "Order of the maps")
        for each in (self.play, self.mute):
            each.setCheckable(True)
        tools = self.previous, self.sample, self.next, self.play, self.mute, self.order, self.views
        heading = row(self.title, self.about, *tools)
        heading.insertSpacing(1, 12)
        heading.setStretchFactor(self.about, 1)
        top = column(self.blocks, heading)
        top.setContentsMargins(18, 8, 14, 2)
        self.setLayout(column(top, self.stage))
        self.setFocusProxy(self.stage)
        for control in (*self.findChildren(QToolButton), self.order):
            control.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys to the cell
        self._worker, self._names = Worker(self, FRAME), list[str]()
        self._worker.finished.connect(self._show)
        self._worker.failed.connect(self._show_failure)
        self.blocks.currentRowChanged.connect(self._choose_block)
        self.blocks.clicked.connect(self.stage.setFocus)
        self.follow(focus.moved, session.traced, session.selection_changed)
        self.follow(
            self.views.chosen, self.order.activated, self.stage.input_chosen, backprop.changed
        )

    def refresh(self) -> None:
        session, focus, trace = self.session, self.focus, self.session.trace
        network, block_id = session.state.shown, session.selected
        if network.steps[block_id].shape and not (focus.pinned and focus.pinned.block == block_id):
            focus.pin_middle(self.stage.found.cell[0] if self.stage.found else 0)
            return  # the pin calls this again
        self._show_controls()
        is_back = self.views.index == BACKWARD and block_id != INPUT
        if (gradients := self.backprop.found if is_back else None) is not None:
            trace = gradients.trace
        place, values = focus.pinned, trace.outputs.get(block_id) if trace else None
        if is_back and gradients is None:
            self._worker.submit(partial(str, self.backprop.problem))
        elif trace and place and values is not None and is_within(place.cell, values.shape[1:]):
            find = partial(close_up, trace, block_id, place.cell, self.stage.found)
            self._worker.submit(partial(_with_rule, find, gradients, self.stage.chosen))
        elif not session.is_computing:
            fault = session.fault_of(block_id)
            self._worker.submit(partial(str, fault.message if fault else "It has no output."))

    def showEvent(self, event: QShowEvent) -> None:
        self.stage.reset_zoom()
        super().showEvent(event)

    def hideEvent(self, event: QHideEvent) -> None:
        if self.focus.is_playing:
            self.focus.toggle_play()

    def _show_controls(self) -> None:
        network, block_id, place = self.session.network, self.session.selected, self.focus.pinned
        with QSignalBlocker(self.blocks):
            if (names := [network.name_of(i) for i in network.ids]) != self._names:
                self._names = names
                self.blocks.clear()
                self.blocks.addItems(names)
            self.blocks.setCurrentRow(network.ids.index(block_id))
        self.blocks.scrollTo(self.blocks.currentIndex(), QListWidget.ScrollHint.PositionAtCenter)
        is_layer, is_grid = block_id != INPUT and place is not None, self.views.index == ALL_MAPS
        self.stage.order = get_args(Order)[self.order.currentIndex()] if is_grid else None
        has_maps = is_layer and place and len(place.cell) > 1 and network.steps[block_id].shape
        channel = f", map {place.cell[0]}" if place and has_maps else ""
        self.title.setText(network.name_of(block_id) + channel)
        self.sample.setText(self.session.state_on_show.sample.name[:24])
        self.play.setChecked(self.focus.is_playing)
        muted = place and (place.block, place.cell[0]) in self.session.state.ablation.muted
        self.mute.setChecked(bool(muted))
        self.views.setVisible(is_layer)
        self.mute.setVisible(is_layer)
        self.play.setVisible(is_layer and not is_grid)
        self.order.setVisible(is_layer and is_grid)

    def _choose_block(self, index: int) -> None:
        self.stage.chosen_input = None
        self.session.select([self.session.network.ids[index]])

    def _show(self, shown: _Shown | str) -> None:
        """The close-up, or the words to show in place of one."""
        stage = self.stage
        stage.problem = shown if isinstance(shown, str) else ""
        stage.found, gradients, rule = (None, None, None) if isinstance(shown, str) else shown
        stage.backward = (gradients, rule, self.backprop.rate) if gradients else None
        about = ""
        if stage.found and stage.found.block == INPUT:
            about = _TYPING
        elif gradients:
            about = _CHAIN_RULE
        elif stage.found and stage.found.convolution and len(stage.found.convolution.kernels) > 1:
            about = _KERNELS
        elif stage.found and stage.found.block in self.session.network.steps:
            about = summary_of(type(self.session.network.block(stage.found.block).layer))
        is_rounded = stage.found and stage.found.block != INPUT and self.session.network.is_int8
        self.about.say(f"{IN_FLOATS} {about}" if is_rounded else about)
        stage.refresh()

    def _show_failure(self, error: BaseException) -> None:
        self._show(explain(error))


def _with_rule(find: Callable[[], CloseUp], gradients: Gradients | None, chosen: Cell) -> _Shown:
    found = find()
    return found, gradients, chain_rule(found, gradients, chosen) if gradients else None


class _Blocks(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("pills")
        self.setAccessibleName("Blocks to look at")
        self.setFlow(QListWidget.Flow.LeftToRight)
        self.setSpacing(2)
        self.setHorizontalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() + 14)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()
