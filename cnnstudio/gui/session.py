"""What the window shows: a network, an input, their trace and the selection."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from cnnstudio.core.arrays import BYTES_PER_VALUE
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.history import History
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.data.bundled import samples_for
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample
from cnnstudio.formats.saved_layer import relinked
from cnnstudio.gui.worker import Worker

_FRAME = 0.012  # seconds that a trace may hold up the window


@dataclass(frozen=True, eq=False)
class State:
    """Everything that undo brings back."""

    network: Network
    sample: Sample
    samples: Sequence[Sample]  # those to step through
    position: int = 0

    @classmethod
    def of(cls, network: Network) -> "State":
        samples = samples_for(network)
        return cls(network, samples[0], samples)

    def with_network(self, network: Network) -> "State":
        same_kind = len(network.input.shape) == len(self.network.input.shape)
        return replace(self, network=network) if same_kind else State.of(network)


class Session(QObject):
    network_changed = Signal()
    state_changed = Signal()
    started = Signal()
    traced = Signal()
    selection_changed = Signal()
    refused = Signal(object)  # the reason, in the user's words

    def __init__(self, network: Network, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.history = History(State.of(network))
        self.selection: tuple[int, ...] = (INPUT,)
        self.trace: Trace | None = None
        self._traced_state: State | None = None
        self._worker = Worker(self, _FRAME)
        self._worker.finished.connect(self._take_trace)
        self._worker.failed.connect(self._drop_trace)
        self._retrace()

    @property
    def state(self) -> State:
        return self.history.current

    @property
    def network(self) -> Network:
        return self.state.network

    @property
    def selected(self) -> int:
        """The block that was selected last."""
        return self.selection[-1]

    @property
    def is_settled(self) -> bool:
        return not self._worker.is_busy

    def start(self, network: Network) -> None:
        """Another document, with a history of its own."""
        before, self.history = self.state, History(State.of(network))
        self.trace, self._traced_state, self.selection = None, None, (INPUT,)
        self._announce(before)
        self.started.emit()
        self.selection_changed.emit()

    def edit(self, label: str, change: Callable[[Network], Network]) -> bool:
        """One undo step. During a gesture, `change` gets the network from before the gesture."""
        base = self.history.base
        try:
            network = change(base.network)
        except StudioError as error:
            self.refused.emit(str(error))
            return False
        if network != self.network:
            self.push(label, base.with_network(network))
        return True

    def show_sample(self, label: str, sample: Sample) -> None:
        self.push(label, replace(self.state, sample=sample))

    def show_samples(self, samples: Sequence[Sample], position: int = 0) -> None:
        sample = samples[position]
        prepare(sample, self.network.input)  # refuses one that cannot fit
        self.push(
            "change input", replace(self.state, sample=sample, samples=samples, position=position)
        )

    def step_sample(self, by: int) -> None:
        state = self.state
        self.show_samples(state.samples, (state.position + by) % len(state.samples))

    def push(self, label: str, state: State) -> None:
        before = self.state
        self.history.push(label, state, _added_bytes(self.history.base, state))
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
        """After plugins came, went or changed. This is no edit, and so no undo step."""
        self._travel(0)

    def select(self, ids: Iterable[int]) -> None:
        selection = tuple(i for i in ids if i in self.network.steps) or (INPUT,)
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def close(self) -> None:
        self._worker.close()

    def _travel(self, by: int) -> None:
        before = self.state
        self.history.step(by)
        # An earlier step may hold the classes of a plugin as it was then.
        self.history.revise(replace(self.state, network=relinked(self.network)))
        self._announce(before)

    def _announce(self, before: State) -> None:
        selection = self.selection
        self.selection = tuple(i for i in selection if i in self.network.steps) or (INPUT,)
        if self.network is not before.network:
            self.network_changed.emit()
        if self.selection != selection:
            self.selection_changed.emit()
        self.state_changed.emit()
        self._retrace()

    def _retrace(self) -> None:
        self._worker.submit(partial(_trace, self.state, self._traced_state, self.trace))

    def _take_trace(self, result: tuple[State, Trace]) -> None:
        self._traced_state, self.trace = result
        self.traced.emit()

    def _drop_trace(self, error: BaseException) -> None:
        self._traced_state = self.trace = None
        self.traced.emit()
        self.refused.emit(explain(error))


def _trace(state: State, earlier: State | None, trace: Trace | None) -> tuple[State, Trace]:
    spec = state.network.input
    if earlier and trace and earlier.sample is state.sample and earlier.network.input == spec:
        batch = trace.batch
    else:
        batch = prepare(state.sample, spec)[None]
    return state, Trace(state.network, batch, trace)


def _added_bytes(before: State, after: State) -> int:
    added = 0 if after.sample is before.sample else after.sample.values.nbytes
    if after.network is not before.network:
        shared = {id(block.weights) for block in before.network.blocks}
        steps = (
            after.network.steps[b.id] for b in after.network.blocks if id(b.weights) not in shared
        )
        added += sum(step.parameters + step.stored for step in steps) * BYTES_PER_VALUE
    return added
