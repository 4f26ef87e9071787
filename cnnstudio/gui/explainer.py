"""Attribution for the live input, computed only while something shows it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.trace import Trace
from cnnstudio.gui.session import Session
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.attribution import (
    answer_of,
    grad_cam,
    occlusion,
    output_count,
    saliency,
)

SALIENCY, GRAD_CAM, OCCLUSION = METHODS = ("Saliency", "Grad-CAM", "Occlusion")

_Found = tuple[str, object]  # what was asked for, and its values or why there are none


class Explainer(QObject):
    changed = Signal()
    failed = Signal(object)  # why the canvas cannot show what was asked for

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.output: int | None = None  # None follows the network's answer
        self.overlaid: str | None = None  # the method that lies over the chain's input
        self.is_watched = False  # all methods are in sight
        self._found: dict[str, object] = {}
        self._asked: dict[str, object] = {}
        # Occlusion runs the network many times, and must not hold up the others.
        self._workers = {name: Worker(self) for name in METHODS}
        for worker in self._workers.values():
            worker.finished.connect(self._take)
        session.traced.connect(self.ask)
        session.selection_changed.connect(self.ask)

    @property
    def explained(self) -> int:
        if (trace := self.session.trace) is None:
            return 0
        if self.output is not None and self.output < output_count(trace.network):
            return self.output
        return answer_of(trace)

    def heat(self, method: str | None) -> Array | None:
        found = self._found.get(method or "")
        return found if isinstance(found, np.ndarray) else None

    def problem(self, method: str) -> str:
        found = self._found.get(method)
        return found if isinstance(found, str) else ""

    def overlay(self, method: str | None) -> None:
        self.overlaid = method
        self.ask()
        self.changed.emit()

    def ask(self) -> None:
        wanted = {*(METHODS if self.is_watched else ()), self.overlaid}
        for name in self._asked.keys() - wanted:
            del self._asked[name]
            self._found.pop(name, None)
        if wanted == {None} or (trace := self.session.trace) is None:
            return
        output, block_id = self.explained, self.session.selected or None
        jobs: dict[str, Callable[[Trace, int], object]] = {
            SALIENCY: saliency,
            GRAD_CAM: partial(grad_cam, block_id=block_id),
            OCCLUSION: occlusion,
        }
        for name, job in jobs.items():
            question = self.session.computed, output, block_id if name == GRAD_CAM else None
            if name in wanted and question != self._asked.get(name):
                self._asked[name] = question
                self._workers[name].submit(partial(_answer, name, job, trace, output))

    def _take(self, found: _Found) -> None:
        name, values = found
        if name in self._asked:
            self._found[name] = values
            if isinstance(values, str) and name == self.overlaid:
                self.failed.emit(values)
            self.changed.emit()


def _answer(name: str, job: Callable[[Trace, int], object], trace: Trace, output: int) -> _Found:
    try:
        return name, job(trace, output)
    except StudioError as error:
        return name, str(error)
