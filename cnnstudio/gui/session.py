"""What the window shows: a network, an input, their trace and the selection."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import Fault, StudioError, explain
from cnnstudio.core.history import History
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.data.sample import Sample
from cnnstudio.formats.saved_layer import relinked
from cnnstudio.gui.state import Computed, State
from cnnstudio.gui.worker import FRAME, Worker
from cnnstudio.insight.ablation import Ablation, ablated


class Session(QObject):
    network_changed = Signal()
    design_changed = Signal()  # as above, but not for new weights alone
    state_changed = Signal()
    started = Signal()
    traced = Signal()
    selection_changed = Signal()
    refused = Signal(object)  # the reason, in the user's words

    def __init__(self, network: Network, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.history = History(State.of(network))
        self.selection: tuple[int, ...] = (INPUT,)
        self.computed: Computed | None = None
        self._worker = Worker(self, FRAME)
        self._worker.finished.connect(self._take)
        self._worker.failed.connect(self._drop)
        self._compute()

    @property
    def state(self) -> State:
        return self.history.current

    @property
    def network(self) -> Network:
        return self.state.network

    @property
    def trace(self) -> Trace | None:
        """The newest there is. It lags behind a network that is too slow for a frame."""
        return self.computed.trace if self.computed else None

    @property
    def selected(self) -> int:
        """The block that was selected last."""
        return self.selection[-1]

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

    def start(self, network: Network) -> None:
        """Another document, with a history of its own."""
        before, self.history = self.state, History(State.of(network))
        self.computed, self.selection = None, (INPUT,)
        self._announce(before)
        self.started.emit()
        self.selection_changed.emit()

    def edit(
        self, label: str, change: Callable[[Network], Network], samples: Sequence[Sample] = ()
    ) -> bool:
        """One undo step. During a gesture, `change` gets the network from before the gesture."""
        base = self.history.base
        try:
            state = base.with_network(change(base.network))
            state = state.with_samples(samples) if samples else state
        except StudioError as error:
            self.refused.emit(str(error))
            return False
        if state.network != self.network:
            self.push(label, state)
            if not samples and (stale := _outdated(base.network, state.network)):
                self.refused.emit(f"{stale} has weights for another input. Train again, or undo.")
        return True

    def change(self, label: str, **fields: Any) -> None:
        """One undo step that leaves the network as it is."""
        self.push(label, replace(self.state, **fields))

    def ablate(self, label: str, ablation: Ablation) -> None:
        try:
            ablated(self.network, ablation)
        except StudioError as error:
            self.refused.emit(str(error))
        else:
            self.change(label, ablation=ablation)

    def push(self, label: str, state: State) -> None:
        before = self.state
        self.history.push(label, state, state.bytes_beyond(self.history.base))
        self._announce(before)

    def revise(self, state: State) -> None:
        """A change that is no undo step of its own."""
        before = self.state
        self.history.revise(state)
        self._announce(before)

    def take_training(self, run: object, earlier: Network, trained: Network) -> None:
        """A run's first weights are an undo step. Later ones replace the `earlier` ones wherever
        they stand, so that what the user does meanwhile can be undone apart from the run."""
        before = self.state
        if before.network is earlier and before.run is not run:
            state = replace(before.with_network(trained), run=run)
            self.history.interject("train", state, state.bytes_beyond(before))
        else:
            newer = {
                id(a.weights): b.weights
                for a, b in zip(earlier.blocks, trained.blocks, strict=True)
            }
            made = {id(earlier): trained}

            def retrained(state: State) -> State:
                if state.run is not run:
                    return state
                if (key := id(state.network)) not in made:
                    blocks = (
                        replace(b, weights=newer.get(id(b.weights), b.weights))
                        for b in state.network.blocks
                    )
                    made[key] = replace(state.network, blocks=tuple(blocks))
                return replace(state, network=made[key])

            self.history.rewrite(retrained)
        self._announce(before)

    def set_gesture(self, is_under_way: bool) -> None:
        """Edits between the start of a gesture and its end are one undo step."""
        if is_under_way:
            self.history.begin_gesture()
        else:
            self.history.end_gesture()

    def undo(self) -> None:
        self._travel(-1)

    def redo(self) -> None:
        self._travel(1)

    def relink(self) -> None:
        """After plugins came, went or changed."""
        self._travel(0)

    def select(self, ids: Iterable[int]) -> None:
        selection = tuple(i for i in ids if i in self.network.steps) or (INPUT,)
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def _travel(self, by: int) -> None:
        before = self.state
        self.history.step(by)
        # An earlier step may hold the classes of a plugin as it was then.
        if (network := relinked(self.network)) is not self.network:
            self.history.revise(replace(self.state, network=network))
        self._announce(before)

    def _announce(self, before: State) -> None:
        selection, state = self.selection, self.state
        self.selection = tuple(i for i in selection if i in self.network.steps) or (INPUT,)
        if state.network is not before.network or state.ablation != before.ablation:
            if _design(state) != _design(before):
                self.design_changed.emit()
            self.network_changed.emit()
        if self.selection != selection:
            self.selection_changed.emit()
        self.state_changed.emit()
        self._compute()

    def _compute(self) -> None:
        self._worker.submit(partial(Computed.of, self.state, self.computed))

    def _take(self, computed: Computed) -> None:
        self.computed = computed
        self.traced.emit()

    def _drop(self, error: BaseException) -> None:
        self.computed = None
        self.traced.emit()
        self.refused.emit(explain(error))


def _design(state: State) -> object:
    network = state.network
    labels = [(block.name, block.note, block.frozen) for block in network.blocks]
    return network.structure, labels, network.classes, network.note, state.ablation


def _outdated(before: Network, after: Network) -> str:
    """The first block of a trained network that an edit elsewhere has resized."""
    for block in after.blocks if before.classes else ():
        if block.id in before.steps and (old := before.block(block.id)).layer == block.layer:
            was, now = old.weights.shapes, block.weights.shapes
            if was and now != was:
                return block.name
    return ""
