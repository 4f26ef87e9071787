"""The window's view of a project: signals for its changes, the selection, and the live trace."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import Fault, StudioError, explain
from cnnstudio.core.groups import GroupPath
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.data.sample import Sample
from cnnstudio.formats.saved_layer import Placeholder
from cnnstudio.gui.worker import FRAME, Worker
from cnnstudio.insight.ablation import Ablation, ablated
from cnnstudio.project.project import Project
from cnnstudio.project.state import Computed, Source, State

_NOW_STALE = "The int8 calibration is now stale. Undo, or quantise again."
_NEARLY_FULL = "Undo is nearly full: the next edit of this size makes it forget the oldest ones."


class Session(QObject):
    """Whoever changes the project calls `announce`, which finds what has changed."""

    changed = Signal()  # anything that is saved
    network_changed = Signal()
    design_changed = Signal()  # as above, but not for new weights alone
    state_changed = Signal()
    data_changed = Signal()
    leaving = Signal()  # the project is about to be replaced
    started = Signal()
    traced = Signal()
    input_chosen = Signal()  # by the user, in place of a live one
    selection_changed = Signal()
    folded_changed = Signal()
    warned = Signal(object)  # why an edit was refused, or what it has cost

    def __init__(self, project: Project, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = project
        self.selection: tuple[int, ...] = (INPUT,)
        self.computed: Computed | None = None
        self._frame: Sample | None = None  # never part of the state, so never undone or saved
        self._announced_state, self._announced_data = project.state, project.opened
        self._announced_folded = self.folded
        self._worker = Worker(self, FRAME)
        self._worker.finished.connect(self._take)
        self._worker.failed.connect(self._drop)
        self._compute()

    @property
    def state(self) -> State:
        return self.project.state

    @property
    def network(self) -> Network:
        return self.project.network

    @property
    def trace(self) -> Trace | None:
        """The newest there is. It lags behind a network that is too slow for a frame."""
        return self.computed.trace if self.computed else None

    @property
    def selected(self) -> int:
        """The block that was selected last."""
        return self.selection[-1]

    @property
    def folded(self) -> frozenset[GroupPath]:
        return frozenset(self.project.preferences.folded or ())

    @property
    def is_in_gesture(self) -> bool:
        return self.project.history.is_in_gesture

    @property
    def is_live(self) -> bool:
        return self._frame is not None

    @property
    def is_streaming(self) -> bool:
        """Whether one change follows on another, from the mouse or from a device."""
        return self.is_in_gesture or self.is_live

    @property
    def state_on_show(self) -> State:
        """While live, with the frame that the maps are of. It is to be read, not pushed."""
        if self._frame is None:
            return self.state
        shown = self.computed.state.sample if self.computed else self._frame
        frame = self._frame if shown is self.state.sample else shown
        return replace(self.state, sample=frame, source=Source([frame]), position=0)

    @property
    def is_computing(self) -> bool:
        return self._worker.is_busy

    def fault_of(self, block_id: int) -> Fault | None:
        done, state = self.computed, self.state
        is_current = (
            done and done.state.network is state.network and done.state.ablation == state.ablation
        )
        found = done.trace.faults.get(block_id) if done and is_current else None
        return state.shown.steps[block_id].fault or found

    @contextmanager
    def warning_on_error(self) -> Iterator[None]:
        """A StudioError ends the block, and goes to the status line."""
        try:
            yield
        except StudioError as error:
            self.warned.emit(str(error))

    def start(self, project: Project) -> None:
        self.leaving.emit()
        self._worker.cancel()
        self.project, self.computed, self.selection = project, None, (INPUT,)
        self.announce()
        self.started.emit()
        self.selection_changed.emit()

    def edit(
        self, label: str, change: Callable[[Network], Network], source: Source | None = None
    ) -> bool:
        before, base = self.state, self.project.history.base
        try:
            self.project.edit(label, change, source)
        except StudioError as error:
            self.warned.emit(str(error))
            return False
        self.announce()
        is_edit = self.state is not before and not source
        if is_edit and (stale := _first_resized(base.network, self.network)):
            self.warned.emit(f"{stale} has weights for another input. Train again, or undo.")
        return True

    def change(self, label: str, **fields: Any) -> None:
        """One undo step that leaves the network as it is."""
        self.push(label, replace(self.state, **fields))

    def ablate(self, label: str, ablation: Ablation) -> None:
        with self.warning_on_error():
            ablated(self.network, ablation)
            self.change(label, ablation=ablation)

    def push(self, label: str, state: State) -> None:
        replaces_live = (
            state.sample is not self.state.sample or state.source is not self.state.source
        )
        self.project.push(label, state)
        if replaces_live:
            self.input_chosen.emit()
        self.announce()

    def show_live(self, frame: Sample | None) -> None:
        """A frame that comes while another is being computed replaces any that waits."""
        self._frame = frame
        # By not waiting for it, one frame is painted while the next is computed.
        self._worker.patience = 0 if frame else FRAME
        self._compute()

    def revise(self, state: State) -> None:
        """A change that is no undo step of its own."""
        self.project.history.revise(state)
        self.announce()

    def prefer(self, **preferences: Any) -> None:
        self.project.prefer(**preferences)
        self.announce()

    def set_gesture(self, is_under_way: bool) -> None:
        """Edits between the start of a gesture and its end are one undo step."""
        if is_under_way:
            self.project.history.begin_gesture()
        else:
            self.project.history.end_gesture()

    def travel(self, steps: int) -> None:
        """Undo or redo. With no steps, the blocks only follow plugins that have changed."""
        self.project.travel(steps)
        self.announce()

    def select(self, ids: Iterable[int]) -> None:
        selection = tuple(i for i in ids if i in self.network.steps) or (INPUT,)
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def announce(self) -> None:
        before, state, data = self._announced_state, self.state, self._announced_data
        self._announced_state, self._announced_data = state, self.project.opened
        if state is not before:
            self._announce_state(before, state)
        if self.folded != self._announced_folded:
            self._announced_folded = self.folded
            self.folded_changed.emit()
        if self.project.opened is not data:
            self.data_changed.emit()
        self.changed.emit()

    def _announce_state(self, before: State, state: State) -> None:
        selection = self.selection
        self.selection = tuple(i for i in selection if i in self.network.steps) or (INPUT,)
        if state.network is not before.network or state.ablation != before.ablation:
            if _design(state) != _design(before):
                self.design_changed.emit()
            self.network_changed.emit()
        if self.selection != selection:
            self.selection_changed.emit()
        self.state_changed.emit()
        was, now = before.network, state.network
        went_stale = now.int8 is was.int8 and was.is_int8 and not now.is_int8
        # Where a plugin has gone, neither would help, and the block says what will.
        if went_stale and not any(isinstance(each.layer, Placeholder) for each in now.blocks):
            self.warned.emit(_NOW_STALE)
        if self.project.history.is_nearly_full:
            self.warned.emit(_NEARLY_FULL)
        self._compute()

    def _compute(self) -> None:
        state = replace(self.state, sample=self._frame) if self._frame else self.state
        self._worker.submit(partial(Computed.of, state, self.computed))

    def _take(self, computed: Computed) -> None:
        self.computed = computed
        self.traced.emit()

    def _drop(self, error: BaseException) -> None:
        self.computed = None
        self.traced.emit()
        self.warned.emit(explain(error))


def _design(state: State) -> object:
    network = state.network
    labels = [(block.name, block.note, block.frozen, block.group) for block in network.blocks]
    meaning = network.classes, network.predicts
    return network.structure, labels, meaning, network.note, state.ablation


def _first_resized(before: Network, after: Network) -> str:
    """The first block of a trained network that an edit elsewhere has resized."""
    for block in after.blocks if before.classes else ():
        if block.id in before.steps and (old := before.block(block.id)).layer == block.layer:
            was, now = old.weights.shapes, block.weights.shapes
            if was and now != was:
                return block.name
    return ""
