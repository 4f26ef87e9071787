"""A drag on the input: a pen stroke on an image, or a pull at a signal's samples."""

from PySide6.QtCore import QPointF

from cnnstudio.data import pen
from cnnstudio.data.perturb import Perturbation
from cnnstudio.data.sample import Sample
from cnnstudio.gui.drawing.figures import Lanes, Maps
from cnnstudio.gui.drawing.tiling import Cell
from cnnstudio.gui.session import Session


class Stroke:
    """One undo step. Points are in the scene."""

    def __init__(self, session: Session, figure: Maps, point: QPointF, erase: bool) -> None:
        # The figure stays as it was, or the value would run away from the pointer.
        self.session, self.figure, self.erase = session, figure, erase
        self.channel = (figure.cell_at(point) or (0,))[0]
        self.last = self._locate(point)
        session.set_gesture(True)
        self._sample = _as_shown(session)
        self.move(point)

    def _locate(self, point: QPointF) -> pen.Point:
        figure, (width, height) = self.figure, self.figure.tiling.cell
        local = point - (figure.tile_rect(self.channel) or figure.tiling.rect).topLeft()
        if isinstance(figure, Lanes):
            return local.x() / width, 0 if self.erase else figure.value_at(self.channel, point.y())
        return local.y() / height, local.x() / width

    def move(self, point: QPointF) -> None:
        spec, here = self.session.network.input, self._locate(point)
        if isinstance(self.figure, Lanes):
            self._sample = pen.dragged(self._sample, spec, self.channel, self.last, here)
        else:
            self._sample = pen.stroked(self._sample, spec, self.last, here, self.erase)
        self.last = here
        self.session.change("drawing", sample=self._sample, perturbation=Perturbation())

    def close(self) -> None:
        self.session.set_gesture(False)


def type_into_input(session: Session, cell: Cell, value: float) -> None:
    sample = pen.typed(_as_shown(session), session.network.input, cell, value)
    session.change("typing", sample=sample, perturbation=Perturbation())


def _as_shown(session: Session) -> Sample:
    """The change must land under the pointer, so what the sliders did becomes part of the input."""
    done = session.computed
    if done and done.state.perturbation != Perturbation():
        return Sample(pen.DRAWN, done.trace.batch[0])
    return session.state_on_show.sample
