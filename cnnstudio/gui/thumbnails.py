"""A sample as a small picture. Any thread may draw one."""

import numpy as np
from PySide6.QtCore import QPointF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from cnnstudio.core.arrays import Array
from cnnstudio.data.prepare import thumbnail
from cnnstudio.data.recording import length_of, overview
from cnnstudio.data.sample import Sample
from cnnstudio.gui.theme import SERIES, packed

_COLOURS = ("#2b7fd4", *SERIES[1:4])  # for a signal's first channels, on light or dark


def pixels_of(sample: Sample, side: int) -> Array:
    """An image as it came."""
    return packed(thumbnail(sample, side).transpose(2, 0, 1))


def image_of(pixels: Array) -> QImage:
    (height, width), form = pixels.shape, QImage.Format.Format_RGBA8888
    return QImage(np.ascontiguousarray(pixels).data, width, height, 4 * width, form).copy()


def thumbnail_of(sample: Sample, room: QSize) -> QImage:
    """An image in its own proportions, or a signal's channels over all of the room."""
    if sample.values.ndim < 3:
        return _signal(sample, room)
    # A small image keeps its square pixels.
    side = min(max(room.toTuple()), max(sample.values.shape[1:]))
    image = image_of(pixels_of(sample, side))
    size = image.size().scaled(room, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))
    modes, is_reduced = Qt.TransformationMode, size.width() < 2 * image.width()
    return image.scaled(
        size, mode=modes.SmoothTransformation if is_reduced else modes.FastTransformation
    )


def _signal(sample: Sample, room: QSize) -> QImage:
    """A long one zigzags between the lowest and highest value under each pixel."""
    (width, height), bins = room.toTuple(), min(room.width(), length_of(sample))
    ends = np.nan_to_num(np.stack(overview(sample, bins), 2)[: len(_COLOURS)].astype(float))
    pen, lines = height / 40, ends.reshape(len(ends), -1)
    shares = (lines.max() - lines) / np.ptp(lines) if np.ptp(lines) else np.full_like(lines, 0.5)
    xs = np.linspace(pen, width - pen, bins).repeat(2)
    image = QImage(room, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(QColor(128, 140, 160, 28))
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for colour, ys in reversed(
            list(zip(_COLOURS, height * (0.08 + 0.84 * shares), strict=False))
        ):
            painter.setPen(QPen(QColor(colour), pen))
            painter.drawPolyline(list(map(QPointF, xs.tolist(), ys.tolist())))
    return image
