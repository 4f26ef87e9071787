"""The Why tab: what in the input speaks for a class, and which samples excite a channel."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QColor, QHideEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QComboBox, QSizePolicy, QSpinBox

from cnnstudio.core.arrays import printable
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.data.sets import DataSet
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.cards import WRAPPED, paint_fitted
from cnnstudio.gui.canvas.figures import number
from cnnstudio.gui.canvas.maps import MapsItem
from cnnstudio.gui.canvas.marks import paint_heat
from cnnstudio.gui.canvas.scene import show_input
from cnnstudio.gui.data.set_strip import SetStrip
from cnnstudio.gui.explainer import GRAD_CAM, METHODS, Explainer
from cnnstudio.gui.focus import Focus
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.widgets import Line, Page, column, describe, label, row
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.attribution import cam_block
from cnnstudio.learn.evaluation import Excitement, most_exciting

_ABOUT = dict(
    zip(
        METHODS,
        (
            "Where a small change of the input moves the score most.",
            "The selected block's maps, weighted by their gradients.",
            "Orange where covering the input lowers the score, blue where that raises it.",
        ),
        strict=True,
    )
)


class WhyPanel(Page):
    def __init__(
        self, explainer: Explainer, controls: Controls, focus: Focus, incoming: Incoming
    ) -> None:
        super().__init__()
        self.explainer, self.controls, self.focus = explainer, controls, focus
        self.session, self.sets = explainer.session, controls.sets
        self.output, self.channel = QComboBox(), QSpinBox()
        self.output.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        describe(self.output, "Class to explain")
        describe(
            self.channel, "Channel", "A channel of the selected block. A click on a map sets it."
        )
        self.views = {method: _HeatView(explainer, method) for method in METHODS}
        self.heading, self.strip = Line(), SetStrip("The most exciting samples", incoming)
        asking, telling = (
            row(label("Why"), self.output),
            row(label("Channel"), self.channel, self.heading),
        )
        asking.setStretch(1, 1)
        telling.setStretch(2, 1)
        both = row(column(asking, row(*self.views.values())), column(telling, self.strip), margin=4)
        both.setStretch(0, 6)
        both.setStretch(1, 5)
        self.setLayout(both)
        self._names: tuple[str, ...] | None = None
        self._asked: object = None
        self._seeker = Worker(self)
        self._seeker.finished.connect(self._show_exciting)
        self._seeker.failed.connect(self._show_failure)
        self.output.activated.connect(self._choose_output)
        focus.was_pinned.connect(self._follow_pin)
        self.follow(self.session.traced, self.session.selection_changed, self.channel.valueChanged)
        self.follow(self.session.data_changed, controls.changed)

    def refresh(self) -> None:
        self.explainer.is_watched = True
        self.explainer.ask()
        names = self.session.network.class_names
        if names != self._names:
            self._names, self.explainer.output = names, None
            self.output.clear()
            self.output.addItems(["", *map(printable, names)])
        answer = (
            printable(names[self.explainer.explained])
            if self.explainer.explained < len(names)
            else ""
        )
        is_followed = answer and self.explainer.output is None
        self.output.setItemText(0, f"its answer, {answer}" if is_followed else "its answer")
        self._seek()

    def hideEvent(self, event: QHideEvent) -> None:
        self.explainer.is_watched = False

    def _choose_output(self, index: int) -> None:
        self.explainer.output = index - 1 if index else None
        self.refresh()

    def _follow_pin(self) -> None:
        if place := self.focus.pinned:
            self.channel.setMaximum(max(self.channel.maximum(), place.cell[0]))
            self.channel.setValue(place.cell[0])

    def _seek(self) -> None:
        self.sets.open_own()
        network, block_id, data = self.session.network, self.session.selected, self.sets.data
        with QSignalBlocker(self.channel):
            self.channel.setMaximum((network.steps[block_id].shape or (1,))[0] - 1)
        if self.controls.trainer.is_running or block_id == INPUT or data is None:
            self._asked = None
            self.strip.clear()
            needed = "End the run" if self.controls.trainer.is_running else "Select a block"
            self.heading.say(f"{needed if data else 'Open a data set'} to see what excites it.")
            return
        if (asked := (network, block_id, self.channel.value(), data)) == self._asked:
            return
        self._asked = asked
        self.heading.say(f"of {network.name_of(block_id)} is excited most by:")
        search = partial(most_exciting, network, data, block_id, self.channel.value())
        self._seeker.submit(lambda: (data, search()))

    def _show_exciting(self, result: tuple[DataSet, Excitement]) -> None:
        data, peaks = result[0], dict(result[1].found if self._asked else ())
        self.strip.show_some(data, list(peaks), lambda index: number(peaks[index]))

    def _show_failure(self, error: BaseException) -> None:
        self.strip.clear()
        self.heading.say(explain(error))


class _HeatView(QAbstractButton):
    """One method over a copy of the input. A click lays it over the chain's input too."""

    def __init__(self, explainer: Explainer, method: str) -> None:
        super().__init__()
        self.explainer, self.method = explainer, method
        self._input = MapsItem()
        describe(self, method, f"{_ABOUT[method]} Click to lay it over the input above.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.clicked.connect(self._toggle)
        explainer.changed.connect(self.update)

    def _toggle(self) -> None:
        self.explainer.overlay(None if self.explainer.overlaid == self.method else self.method)

    def paintEvent(self, event: QPaintEvent) -> None:
        trace, colours, line = self.explainer.session.trace, theme.current(), 18
        if trace is None:
            return
        room = QRectF(self.rect()).adjusted(3, line + 2, -3, -3)
        self._input.place(room)
        show_input(self._input, trace)
        with QPainter(self) as painter:
            painter.setPen(colours.ink)
            paint_fitted(painter, QRectF(0, 0, self.width(), line), self._title(), 13)
            if problem := self.explainer.problem(self.method):
                painter.setPen(colours.faint)
                painter.drawText(room, WRAPPED, problem)
            elif figure := self._input.figure:
                painter.translate(
                    room.topLeft() + QPointF(room.width() - figure.rect.width(), 0) / 2
                )
                figure.paint(painter, 1, figure.rect)
                paint_heat(painter, figure, heat := self.explainer.heat(self.method))
                if heat is not None and not heat.any():
                    painter.setPen(QColor("grey"))
                    painter.drawText(figure.rect, WRAPPED, "No evidence here")
                is_chosen = self.explainer.overlaid == self.method
                if is_chosen or self.hasFocus():
                    painter.setPen(QPen(colours.accent if is_chosen else colours.line, 3))
                    painter.drawRect(figure.rect.adjusted(-1, -1, 1, 1))

    def _title(self) -> str:
        session = self.explainer.session
        if self.method != GRAD_CAM:
            return self.method
        try:
            block_id = cam_block(session.network, session.selected or None)
        except StudioError:
            return self.method
        return f"{self.method}: {session.network.name_of(block_id)}"
