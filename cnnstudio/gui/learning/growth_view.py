"""An input that grows until it excites the selected channel. A click makes it the live input."""

import time
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QHideEvent

from cnnstudio.core.errors import explain
from cnnstudio.core.network import Network
from cnnstudio.core.progress import report
from cnnstudio.gui.drawing.figures import Picture
from cnnstudio.gui.drawing.fitting import all_channels
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import ButtonStage
from cnnstudio.gui.drawing.text import number
from cnnstudio.gui.drawing.tiling import Tiling
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.widgets import button, describe
from cnnstudio.gui.worker import Worker
from cnnstudio.project.state import Source

if TYPE_CHECKING:
    from cnnstudio.learn.maximising import Growth

Target = tuple[Network, int, int]  # with a block's id and a channel

_GROW, _STOP = "Grow an input", "Stop"
_PAUSE = 0.01  # seconds after each step, or a small network would be done before anyone saw it


class GrowthView(ButtonStage):
    _grew = Signal(object)

    def __init__(self, incoming: Incoming) -> None:
        super().__init__("Grown input")
        self.incoming = incoming
        self.target: Target | None = None
        self.growth: Growth | None = None
        self.problem = ""
        self._run: object = None  # tells the steps of this run from late ones of an earlier run
        describe(self, "Grown input", "Grown by gradient ascent. Click to make it the input.")
        self.button = button(_GROW, self._toggle, "Find what this channel is looking for.")
        self.button.setEnabled(False)
        self._worker = Worker(self)
        self._worker.finished.connect(self._end)
        self._worker.failed.connect(self._fail)
        self._grew.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def aim(self, target: Target | None) -> None:
        """What was grown for another channel, or for other weights, is dropped."""
        if target != self.target:
            self.target, self.growth, self.problem = target, None, ""
            self.button.setEnabled(target is not None)
            self.stop()

    def stop(self) -> None:
        self._worker.cancel()
        self._end()

    def hideEvent(self, event: QHideEvent) -> None:
        self.stop()

    def _toggle(self) -> None:
        if self._run or self.target is None:
            self.stop()
            return
        self._run, self.growth, self.problem = object(), None, ""
        self.button.setText(_STOP)
        self._worker.submit(partial(self._grow, self._run, self.target))

    def _grow(self, run: object, target: Target) -> None:
        """On the worker's thread."""
        from cnnstudio.learn.maximising import STEPS, grow  # SciPy is slow to import

        for growth in grow(*target):
            report("Growing", growth.step, STEPS)
            self._grew.emit((run, growth))
            time.sleep(_PAUSE)

    def _show(self, news: "tuple[object, Growth]") -> None:
        if news[0] is self._run:
            self.growth = news[1]
            self.refresh()

    def _end(self, _: object = None) -> None:
        self._run = None
        self.button.setText(_GROW)
        self.refresh()

    def _fail(self, error: BaseException) -> None:
        self.growth, self.problem = None, explain(error)
        self._end()

    def hover(self, point: QPointF) -> None:
        shapes = Qt.CursorShape
        self.viewport().setCursor(shapes.PointingHandCursor if self.growth else shapes.ArrowCursor)

    def click(self, point: QPointF) -> None:
        if self.growth:
            self.incoming.show(Source([self.growth.sample]), 0)
        elif not self._run:
            self._toggle()

    def draw(self, sheet: Sheet) -> None:
        room, colours = self.bounds.adjusted(3, 3, -3, -3), sheet.colours
        if self.growth is None:
            words = self.problem or "What is this channel looking for?"
            sheet.ink.paragraph(room, words, 12, colours.faint)
            return
        values, area = self.growth.pattern, room.adjusted(0, 0, 0, -19)
        if self.growth.sample.kind == "drawing":
            Picture(Tiling.single((1, *values.shape[1:]), area), values, values).draw(sheet)
        else:
            all_channels(values, area).draw(sheet)
        room.setTop(area.bottom() + 3)
        words = f"{number(self.growth.response)} at step {self.growth.step}"
        sheet.ink.text(room, words, 12, colours.ink)
