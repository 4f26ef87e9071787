"""The Why tab: what in the input speaks for a class, and what excites a channel."""

from functools import partial

from PySide6.QtCore import QPointF, QRectF, QSignalBlocker, Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QComboBox, QSizePolicy, QSpinBox

from cnnstudio.core.arrays import printable
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.data.sets import DataSet
from cnnstudio.gui.data.set_strip import SetStrip
from cnnstudio.gui.drawing.fitting import input_figure
from cnnstudio.gui.drawing.marks import draw_heat
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import ButtonStage
from cnnstudio.gui.drawing.text import number
from cnnstudio.gui.explainer import GRAD_CAM, METHODS, OCCLUSION, SALIENCY, Explainer
from cnnstudio.gui.focus import Focus
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.learning.growth_view import GrowthView
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.gui.widgets import Line, Page, column, describe, label, row
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.attribution import cam_block, explainable
from cnnstudio.learn.evaluation import Excitement, most_exciting

_ABOUT = {
    SALIENCY: "Where a small change of the input moves the score most.",
    GRAD_CAM: "The selected block's maps, weighted by their gradients.",
    OCCLUSION: "Orange where covering the input lowers the score, blue where that raises it.",
}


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
        self.grown, self.question = GrowthView(incoming), label("Why")
        asking = row(self.question, self.output)
        telling = row(label("Channel"), self.channel, self.heading)
        asking.setStretch(1, 1)
        telling.setStretch(2, 1)
        both = row(
            column(asking, row(*self.views.values())),
            column(telling, self.strip),
            column(self.grown.button, self.grown),
            margin=4,
        )
        for place, share in enumerate((6, 5, 2)):
            both.setStretch(place, share)
        self.setLayout(both)
        self._names: tuple[str, ...] | None = None
        self._asked: object = None
        self._searcher = Worker(self)
        self._searcher.finished.connect(self._show_exciting)
        self._searcher.failed.connect(self._show_failure)
        self.output.activated.connect(self._choose_output)
        focus.was_pinned.connect(self._follow_pin)
        self.follow(self.session.traced, self.session.selection_changed, self.channel.valueChanged)
        self.follow(self.session.data_changed, controls.changed)

    def refresh(self) -> None:
        self.explainer.is_watched = True
        self.explainer.ask()
        self.question.setText("Why, in floats:" if self.session.network.is_int8 else "Why")
        names = explainable(self.session.network)
        if names != self._names:
            self._names, self.explainer.output = names, None
            self.output.clear()
            self.output.addItems(["", *map(printable, names)])
        explained = self.explainer.explained
        answer = printable(names[explained]) if explained < len(names) else ""
        is_followed = answer and self.explainer.output is None
        self.output.setItemText(0, f"its answer, {answer}" if is_followed else "its answer")
        self._find_exciting()

    def hideEvent(self, event: QHideEvent) -> None:
        self.explainer.is_watched = False

    def _choose_output(self, index: int) -> None:
        self.explainer.output = index - 1 if index else None
        self.refresh()

    def _follow_pin(self) -> None:
        if place := self.focus.pinned:
            self.channel.setMaximum(max(self.channel.maximum(), place.cell[0]))
            self.channel.setValue(place.cell[0])

    def _find_exciting(self) -> None:
        self.sets.open_own()
        network, block_id, data = self.session.network, self.session.selected, self.sets.data
        with QSignalBlocker(self.channel):
            self.channel.setMaximum((network.steps[block_id].shape or (1,))[0] - 1)
        is_ready = not self.controls.trainer.is_running and block_id != INPUT
        self.grown.aim((network, block_id, self.channel.value()) if is_ready else None)
        if not is_ready or data is None:
            self._asked = None
            self.strip.clear()
            needed = "End the run" if self.controls.trainer.is_running else "Select a block"
            wish = "Open a data set for real samples." if is_ready else ""
            self.heading.say(wish or f"{needed} to see what excites it.")
            return
        if (asked := (network, block_id, self.channel.value(), data)) == self._asked:
            return
        self._asked = asked
        self.heading.say(f"of {network.name_of(block_id)} is excited most by:")
        search = partial(most_exciting, network, data, block_id, self.channel.value())
        self._searcher.submit(lambda: (data, search()))

    def _show_exciting(self, result: tuple[DataSet, Excitement]) -> None:
        data, peaks = result[0], dict(result[1].found if self._asked else ())
        if self._asked and not peaks:
            self.heading.say(f"is dead: none of {result[1].looked_at:,} samples excites it.")
        self.strip.show_some(data, list(peaks), lambda index: number(peaks[index]))

    def _show_failure(self, error: BaseException) -> None:
        self.strip.clear()
        self.heading.say(explain(error))


class _HeatView(ButtonStage):
    """One method over a copy of the input. A click lays it over the chain's input too."""

    def __init__(self, explainer: Explainer, method: str) -> None:
        super().__init__(method)
        self.explainer, self.method = explainer, method
        describe(self, method, f"{_ABOUT[method]} Click to lay it over the input above.")
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        explainer.changed.connect(self.refresh)
        PlotMenu(self, self._rows)

    def _rows(self) -> Rows:
        heat = self.explainer.heat(self.method)
        return [] if heat is None else list(heat.reshape(-1, heat.shape[-1]))

    def hover(self, point: QPointF) -> None:
        pass

    def click(self, point: QPointF) -> None:
        self.explainer.overlay(None if self.explainer.overlaid == self.method else self.method)

    def draw(self, sheet: Sheet) -> None:
        trace, colours, room = self.explainer.session.trace, sheet.colours, self.bounds
        if trace is None:
            return
        sheet.ink.text(QRectF(0, 0, room.width(), 18), self._title(), 12.5, colours.ink)
        room = room.adjusted(3, 21, -3, -3)
        if problem := self.explainer.problem(self.method):
            sheet.ink.paragraph(room, problem, 12, colours.faint)
            return
        figure, heat = input_figure(trace, room), self.explainer.heat(self.method)
        figure.draw(sheet)
        draw_heat(sheet, figure, heat)
        if heat is not None and not heat.any():
            sheet.ink.text(figure.tiling.rect, "No evidence here", 12, colours.edge)
        if self.explainer.overlaid == self.method:
            sheet.ink.box(figure.tiling.rect, colours.accent, 3)

    def _title(self) -> str:
        session = self.explainer.session
        if self.method != GRAD_CAM:
            return self.method
        try:
            block_id = cam_block(session.network, session.selected or None)
        except StudioError:
            return self.method
        return f"{self.method}: {session.network.name_of(block_id)}"
