"""The gradients of the sample on show, computed only while something shows them."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.gui.session import Session
from cnnstudio.gui.worker import FRAME, Worker
from cnnstudio.learn.one_sample import Gradients, Target, backpropagate
from cnnstudio.project.learning_one import labelled_class, learned
from cnnstudio.project.state import Computed
from cnnstudio.project.target import target_of

USUAL_RATE = 0.01


@dataclass(frozen=True)
class Update:
    """One update that has been made."""

    network: Network  # after it
    before: Gradients
    steps: dict[int, float]


class Backprop(QObject):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.is_on, self.rate = False, USUAL_RATE
        self.chosen_class: int | None = None  # None follows the data, or else the network
        self.typed: tuple[float, ...] = ()  # the numbers that the output should be
        self.found: Gradients | None = None
        self.problem = ""
        self._last_update: Update | None = None
        self._worker = Worker(self, FRAME)
        self._worker.finished.connect(self._take)
        self._worker.failed.connect(self._fail)
        session.traced.connect(self._ask)
        session.started.connect(self._forget)

    @property
    def last_update(self) -> Update | None:
        """The last update, until the network, the input or the right answer changes."""
        update, found = self._last_update, self.found
        if not (update and found and update.network is self.session.network):
            return None
        is_same = np.array_equal(update.before.target, found.target)
        return update if is_same and update.before.trace.batch is found.trace.batch else None

    @property
    def labelled(self) -> int | None:
        return labelled_class(self.session.state_on_show, self.session.project.opened)

    def turn(self, on: bool) -> None:
        if on != self.is_on:
            self.is_on, self.found, self.problem = on, None, ""
            self._ask()
            self.changed.emit()

    def choose_class(self, index: int | None) -> None:
        self.chosen_class = index
        self._ask()

    def type_numbers(self, numbers: tuple[float, ...]) -> None:
        size = math.prod(self.session.network.output_shape or (1,))
        if len(numbers) not in (0, 1, size):
            raise StudioError(f"Give one number for all outputs, or {size:,}; not {len(numbers)}.")
        self.typed = numbers
        self._ask()

    def set_rate(self, rate: float) -> None:
        self.rate = rate
        self.changed.emit()

    def learn(self) -> None:
        session, found = self.session, self.found
        trace = session.trace and session.trace.as_float()
        if found is None or found.trace is not trace or session.is_computing:
            raise StudioError(self.problem or "Open the Backward view, and wait for its gradients.")
        after = learned(session.state_on_show, session.project.opened, found, self.rate)
        if isinstance(found.target, int) and self.labelled is None:
            self.chosen_class = found.target  # or it would follow an answer that may now change
        self._last_update = Update(after, found, found.steps(self.rate))
        session.push("learning from this sample", session.state.with_network(after))

    def _forget(self) -> None:
        self.chosen_class, self.typed, self._last_update = None, (), None

    def _ask(self) -> None:
        done = self.session.computed
        if self.is_on and done:
            self._worker.submit(partial(self._computed, done))
        elif self.is_on:
            self._take(None)

    def _computed(self, done: Computed) -> Gradients:
        done.trace.check()
        return backpropagate(done.trace, self._target(done))

    def _target(self, done: Computed) -> Target:
        trace, opened = done.trace, self.session.project.opened
        task, shape = trace.network.task, trace.output.shape[1:]
        if task.classes and len(shape) == 1:
            for index in (self.chosen_class, labelled_class(done.state, opened)):
                if index is not None and index < len(task.classes):
                    return index
            return int(task.predicted(task.scores(trace))[0])
        if len(self.typed) in (1, math.prod(shape)):
            return np.resize(np.array(self.typed, np.float32), shape)
        known = target_of(done, opened)
        return np.zeros(shape, np.float32) if known is None else known

    def _take(self, found: Gradients | None) -> None:
        if self.is_on:
            self.found, self.problem = found, ""
            self.changed.emit()

    def _fail(self, error: BaseException) -> None:
        self.found, self.problem = None, explain(error)
        self.changed.emit()
