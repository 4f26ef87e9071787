"""For a network that predicts maps: its input, its output and the target, together."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QSizePolicy

from cnnstudio.core.arrays import Array
from cnnstudio.gui.drawing.figures import Maps, Picture
from cnnstudio.gui.drawing.fitting import all_channels, input_figure, lanes
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import PanelStage
from cnnstudio.gui.drawing.tiling import Tiling, largest
from cnnstudio.gui.session import Session
from cnnstudio.gui.style import text_scale
from cnnstudio.gui.theme import Theme, class_colours
from cnnstudio.project.target import target_of

_WIDTH, _TITLE, _SCORE = 170, 22, 34


class Comparison(PanelStage):
    """It stands beside the canvas, so that it is in sight however long the chain is."""

    def __init__(self, session: Session) -> None:
        super().__init__("Input, output and target")
        self.session = session
        self.target: Array | None = None
        self.figures: dict[str, Maps] = {}
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Ignored)
        for signal in (session.traced, session.data_changed):
            signal.connect(self._follow)
        self.hide()

    def background(self, colours: Theme) -> QColor:
        return colours.canvas

    def _follow(self) -> None:
        done, opened = self.session.computed, self.session.project.opened
        self.target = target_of(done, opened) if done else None
        self.setFixedWidth(round(_WIDTH * text_scale()))
        # It stays for a sample without a target, or the chain would jump from sample to sample.
        self.setVisible(
            bool(opened and opened.data.target and self.session.network.task.kind == "maps")
        )
        self.refresh()

    def draw(self, sheet: Sheet) -> None:
        trace, area, self.figures = self.session.trace, self.bounds.adjusted(10, 6, -10, 0), {}
        output = trace.outputs.get(trace.network.ids[-1]) if trace else None
        sheet.back.line([self.bounds.topLeft(), self.bounds.bottomLeft()], sheet.colours.line)
        if trace is None or output is None:
            return
        fits = self.target is not None and self.target.shape == output.shape[1:]
        target = self.target if fits else None
        height = min((area.height() - _SCORE) / 3, area.width() + _TITLE)
        top = area.center().y() - (3 * height + _SCORE) / 2 + _TITLE
        places = [
            QRectF(area.x(), top + i * height, area.width(), height - _TITLE) for i in range(3)
        ]
        self.figures["input"] = input_figure(trace, places[0])
        self.figures["output"] = _like(
            output[0], output[0] if target is None else target, places[1]
        )
        if target is not None:
            self.figures["target"] = _like(target, target, places[2])
            below = QRectF(area.x(), places[2].bottom() + 6, area.width(), 22)
            text = trace.network.task.score_of(output[0], target)
            sheet.ink.text(below, text, 15, sheet.colours.ink, True)
        for title, figure in self.figures.items():
            figure.draw(sheet)
            above = QRectF(area.x(), figure.tiling.rect.top() - 19, area.width(), 17)
            sheet.ink.text(above, title, 12, sheet.colours.faint)


def _like(values: Array, target: Array, area: QRectF) -> Maps:
    """Drawn just as the target is."""
    if values.ndim == 2 and len(values) <= 4:
        return lanes(values, area, largest(target))
    if values.ndim != 3:
        return all_channels(values, area)
    tiling = Tiling.single((1, *values.shape[1:]), area)
    if len(values) > 1 and np.isin(target, (0, 1)).all() and (target.sum(0) == 1).all():
        return Picture(tiling, values, class_colours(values.argmax(0)))
    if len(values) not in (1, 3):
        return all_channels(values, area)
    low = min(float(target.min()), 0)
    return Picture(tiling, values, (values - low) / (max(float(target.max()) - low, 0) or 1))
