"""Figures that are as large as an area allows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.trace import Trace
from cnnstudio.gui.drawing.figures import Lanes, Maps, Picture, Units
from cnnstudio.gui.drawing.tiling import Tiling

_LARGEST_CELL = 74
_MOST_LANES = 16


def lanes(values: Array, area: QRectF, limit: float = 0) -> Lanes:
    count, length = values.shape
    width, pitch = min(area.width(), _LARGEST_CELL * length), min(area.height() / count, 170)
    strip = min(max(width / length, 6), 30, pitch / 3.2)
    tiling = Tiling.in_rows(values.shape, (1, length), count, 1, (width, strip), pitch)
    lane = pitch - 6 * (count > 1) - tiling.cell[1]
    return Lanes(replace(tiling, lane=lane).centred(area.center()), values, limit)


def all_channels(values: Array, area: QRectF, order: Sequence[int] | None = None) -> Maps:
    """Among many maps, each has its own contrast."""
    count, kind = len(values), Maps
    if values.ndim == 2 and count <= _MOST_LANES:
        tiling, kind = lanes(values, area).tiling, Lanes
    elif values.ndim == 2:
        cell = area.width() / values.shape[1], area.height() / count
        tiling = Tiling(
            values.shape, (1, values.shape[1]), range(count), cell, (values.shape[1], 1)
        )
    elif values.ndim == 1 and count * 30 <= area.height():
        side = min(area.height() / count, area.width(), 60)
        tiling, kind = Tiling(values.shape, (1, 1), range(count), (side, side), (1, 1)), Units
    else:
        tiling = Tiling.within(values.shape, area)
        kind = Units if values.ndim == 1 and count <= 200 else Maps
    tiling = replace(tiling, shown=tiling.shown if order is None else order)
    has_own_contrast = count > _MOST_LANES and values[0].size > 1
    return kind(tiling.centred(area.center()), values, 0, has_own_contrast)


def one_tile(shape: tuple[int, ...], area: QRectF) -> Tiling:
    rows, columns = (1, *shape[1:])[-2:]
    most = QRectF(0, 0, _LARGEST_CELL * columns, _LARGEST_CELL * rows)
    most.moveCenter(area.center())
    return Tiling.single(shape, area & most)


def brightness_of(trace: Trace) -> Array:
    """The input as a picture, from 0 to 1."""
    spec = trace.network.input
    return np.asarray((trace.batch[0] - spec.black) / (spec.white - spec.black or 1))


def input_figure(trace: Trace, area: QRectF) -> Maps:
    values = trace.outputs[INPUT][0]
    if values.ndim != 3 or len(values) not in (1, 3):
        return all_channels(values, area)
    return Picture(Tiling.single((1, *values.shape[1:]), area), values, brightness_of(trace))
