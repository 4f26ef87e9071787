"""The numbers and titles beside a map whose layer says what its positions stand for."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.axis import Axis
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.text import RIGHT
from cnnstudio.gui.drawing.tiling import Tiling

AXIS_LEFT, AXIS_BELOW = 48, 31  # the room that they take
_SIZE, _TICK = 10.5, 3
_ROW_ROOM, _COLUMN_ROOM = 20, 34  # from one number to the next


def draw_axes(sheet: Sheet, tiling: Tiling, axes: Sequence[Axis]) -> None:
    """Left of the last row's first tile, and below it."""
    rect, ink, colour = (
        tiling.slot_rect((tiling.down - 1) * tiling.across),
        sheet.ink,
        sheet.colours.faint,
    )
    *rows, columns = axes
    for text, along in _ticks(columns, rect.width(), _COLUMN_ROOM):
        x, y = rect.left() + along, rect.bottom()
        ink.line([QPointF(x, y), QPointF(x, y + _TICK)], colour)
        ink.text(QRectF(x - _COLUMN_ROOM / 2, y + _TICK, _COLUMN_ROOM, 13), text, _SIZE, colour)
    ink.text(
        QRectF(rect.x() - 10, rect.bottom() + 16, rect.width() + 20, 14),
        columns.title,
        _SIZE,
        colour,
    )
    for axis in rows:
        for text, down in _ticks(axis, rect.height(), _ROW_ROOM):
            x, y = rect.left(), rect.top() + down
            ink.line([QPointF(x - _TICK, y), QPointF(x, y)], colour)
            ink.text(QRectF(x - 35, y - 7, 30, 14), text, _SIZE, colour, align=RIGHT)
        title = QRectF(rect.x() - AXIS_LEFT, rect.y() - 12, 14, rect.height() + 24)
        ink.upright_text(title, axis.title, _SIZE, colour)


def _ticks(axis: Axis, length: float, room: float) -> Iterator[tuple[str, float]]:
    """Round numbers and their places, the roundest first. The cells need not be evenly spaced."""
    values = np.asarray(axis.values, float)
    low, high, cell = values[0], values[-1], length / len(values)
    if not (math.isfinite(high - low) and high > low):
        yield f"{low:.3g}", cell / 2
        return
    middles, taken = (np.arange(len(values)) + 0.5) * cell, list[float]()
    unit = 10.0 ** math.floor(math.log10(high - low))
    steps = [unit * share for share in (0.1, 0.2, 0.5, 1, 2, 5)]
    steps = steps if (values % 1).any() else [step for step in steps if step >= 1]
    if np.allclose(gaps := np.diff(values), gaps[0]):
        steps = [step for step in steps if step / gaps[0] * cell >= room][:1] or steps[-1:]
    else:
        steps = [step for step in (unit, unit * 0.5, unit * 0.1) if step in steps]
    for step in steps:
        for value in np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step:
            place = float(np.interp(value, values, middles))
            if all(abs(place - other) >= room for other in taken):
                taken.append(place)
                yield f"{value:g}", place
