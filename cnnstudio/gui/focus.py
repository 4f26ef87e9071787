"""The cell that is pointed at or pinned, and the cells that feed it."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.drawing.tiling import is_within
from cnnstudio.gui.session import Session
from cnnstudio.gui.worker import FRAME, Worker
from cnnstudio.insight.field import field_of, unreachable
from cnnstudio.insight.links import link_strengths
from cnnstudio.insight.statistics import active_cell

_PLAY_SECONDS = 20  # to slide across one map, within limits on the time for each cell
_STEPS = {
    Qt.Key.Key_Left: (0, 0, -1),
    Qt.Key.Key_Right: (0, 0, 1),
    Qt.Key.Key_Up: (0, -1, 0),
    Qt.Key.Key_Down: (0, 1, 0),
    Qt.Key.Key_Comma: (-1, 0, 0),
    Qt.Key.Key_Period: (1, 0, 0),
}


@dataclass(frozen=True)
class Place:
    block: int
    cell: tuple[int, ...]


class Focus(QObject):
    moved = Signal()
    field_found = Signal()
    was_pinned = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.pointed: Place | None = None
        self.pinned: Place | None = None
        self.field: dict[int, Array] = {}
        self.strengths: dict[int, Array] = {}  # of the links into it, by source
        self.unreachable: Array | None = None
        self._structure: object = None
        self._player = QTimer(self)
        self._player.timeout.connect(self._advance)
        self._finder, self._reach_finder = Worker(self, FRAME), Worker(self)
        self._finder.finished.connect(self._take_field)
        self._reach_finder.finished.connect(self._take_unreachable)
        session.design_changed.connect(self._follow_network)
        session.selection_changed.connect(self._follow_selection)
        session.started.connect(self.unpin)
        session.traced.connect(self._follow_trace)
        self._follow_network()

    def add_actions(self, actions: Actions) -> None:
        actions.add("ablation", "Mute this channel", self.toggle_mute, "Ctrl+M")

    @property
    def place(self) -> Place | None:
        return self.pinned or self.pointed

    @property
    def is_playing(self) -> bool:
        return self._player.isActive()

    def point(self, place: Place | None) -> None:
        self._set(place, self.pinned)

    def pin(self, place: Place) -> None:
        if place.block != self.session.selected:
            self.session.select([place.block])
        self._set(self.pointed, place)
        self.was_pinned.emit()

    def pin_middle(self, channel: int = 0) -> None:
        """Pins the middle of one of the selected block's maps, or a more active cell."""
        block_id, trace = self.session.selected, self.session.trace
        if shape := self._shape(block_id):
            values = trace.outputs.get(block_id) if trace else None
            channel = channel if channel < shape[0] else 0
            cell = (channel, *((n - 1) // 2 for n in shape[1:]))
            if values is not None and values.shape[1:] == shape and block_id != INPUT:
                cell = active_cell(values[0], cell)
            self.pin(Place(block_id, cell))

    def unpin(self) -> None:
        self._set(None, None)

    def step(self, channels: int = 0, down: int = 0, across: int = 0) -> None:
        if (place := self.pinned) and (shape := self._shape(place.block)):
            by = {1: [channels + down + across], 2: [channels + down, across]}
            moved = np.add(place.cell, by.get(len(shape), [channels, down, across]))
            cell = tuple(np.clip(moved, 0, np.subtract(shape, 1)).tolist())
            self._set(self.pointed, replace(place, cell=cell))

    def take_key(self, key: Qt.Key) -> bool:
        """Whether the key moves the cell, and so has been used."""
        if key == Qt.Key.Key_Space:
            self.toggle_play()
        elif self.pinned and key in _STEPS:
            self.step(*_STEPS[key])
        else:
            return False
        return True

    def toggle_play(self) -> None:
        if self.is_playing:
            self._player.stop()
        else:
            if self.pinned is None:
                self.pin_middle()
            if self.pinned and (shape := self._shape(self.pinned.block)):
                interval = 1000 * _PLAY_SECONDS / int(np.prod(shape[1:] or shape))
                self._player.start(int(min(max(interval, 60), 600)))
        self.moved.emit()

    def toggle_mute(self) -> None:
        if (place := self.place) is None or place.block == INPUT:
            raise StudioError("Point at a cell of the channel to mute.")
        ablation = self.session.state.ablation
        muted = ablation.muted ^ {(place.block, place.cell[0])}
        self.session.ablate("mute", replace(ablation, muted=muted))

    def _shape(self, block_id: int) -> Shape | None:
        step = self.session.state.shown.steps.get(block_id)
        return step.shape if step else None

    def _existing(self, place: Place | None) -> Place | None:
        shape = self._shape(place.block) if place else None
        return place if place and shape and is_within(place.cell, shape) else None

    def _set(self, pointed: Place | None, pinned: Place | None, anew: bool = False) -> None:
        before = self.place, self.pinned
        self.pointed, self.pinned = self._existing(pointed), self._existing(pinned)
        if self.pinned is None:
            self._player.stop()
        if anew or (self.place, self.pinned) != before:
            self._find()
            self.moved.emit()

    def _find(self) -> None:
        self._finder.submit(
            partial(_field_and_links, self.session.state.shown, self.session.trace, self.place)
        )

    def _follow_trace(self) -> None:
        if self.place:
            self._find()

    def _advance(self) -> None:
        if (place := self.pinned) and (shape := self._shape(place.block)):
            kept = min(1, len(shape) - 1)  # a map's channel stays
            flat = np.ravel_multi_index(place.cell[kept:], shape[kept:]) + 1
            position = np.unravel_index(flat % np.prod(shape[kept:]), shape[kept:])
            self._set(self.pointed, replace(place, cell=(*place.cell[:kept], *map(int, position))))

    def _follow_network(self) -> None:
        network = self.session.state.shown
        if network.structure != self._structure:  # new weights alone move no field
            self._structure, self.unreachable = network.structure, None
            self.field, self.strengths = {}, {}
            self._reach_finder.submit(partial(unreachable, network))
            self._set(self.pointed, self.pinned, anew=True)

    def _follow_selection(self) -> None:
        if self.pinned and self.pinned.block != self.session.selected:
            self._set(self.pointed, None)

    def _take_field(self, found: tuple[dict[int, Array], dict[int, Array]]) -> None:
        self.field, self.strengths = found
        self.field_found.emit()

    def _take_unreachable(self, mask: Array | None) -> None:
        self.unreachable = mask
        self.field_found.emit()


def _field_and_links(
    network: Network, trace: Trace | None, place: Place | None
) -> tuple[dict[int, Array], dict[int, Array]]:
    if place is None:
        return {}, {}
    output = trace.outputs.get(place.block) if trace and place.block != INPUT else None
    is_current = output is not None and output.shape[1:] == network.steps[place.block].shape
    strengths = link_strengths(trace, place.block, place.cell[0]) if trace and is_current else {}
    return field_of(network, place.block, place.cell), strengths
