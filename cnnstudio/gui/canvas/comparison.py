"""For a network that predicts maps: its input, its output and the target, together."""

import numpy as np
from PySide6.QtCore import QRectF

from cnnstudio.core.arrays import Array
from cnnstudio.core.trace import Trace
from cnnstudio.gui.drawing.figures import Maps, Picture
from cnnstudio.gui.drawing.fitting import all_channels, input_figure, lanes
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.tiling import Tiling, largest
from cnnstudio.gui.theme import class_colours
from cnnstudio.project.target import score_text

WIDTH = 150

_TITLE, _SCORE = 22, 30


def compared(trace: Trace, target: Array, area: QRectF) -> dict[str, Maps]:
    """The output is drawn just as the target is."""
    output = trace.outputs.get(trace.network.ids[-1])
    if output is None or output.shape[1:] != target.shape:
        return {}
    height = min((area.height() - _SCORE) / 3, area.width() + _TITLE)
    top = area.center().y() - (3 * height + _SCORE) / 2 + _TITLE
    places = [QRectF(area.x(), top + i * height, area.width(), height - _TITLE) for i in range(3)]
    return {
        "input": input_figure(trace, places[0]),
        "output": _like(output[0], target, places[1]),
        "target": _like(target, target, places[2]),
    }


def draw_comparison(sheet: Sheet, trace: Trace, target: Array, area: QRectF) -> None:
    if not area.intersects(sheet.seen) or not (figures := compared(trace, target, area)):
        return
    for title, figure in figures.items():
        figure.draw(sheet)
        above = QRectF(area.x(), figure.tiling.rect.top() - 19, area.width(), 17)
        sheet.ink.text(above, title, 12, sheet.colours.faint)
    below = QRectF(area.x(), figure.tiling.rect.bottom() + 6, area.width(), 22)
    text = score_text(trace.network.task, trace.output[0], target)
    sheet.ink.text(below, text, 15, sheet.colours.ink, True)


def _like(values: Array, target: Array, area: QRectF) -> Maps:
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
