"""Painting into an SVG file."""

import re
from collections.abc import Callable

from PySide6.QtCore import QBuffer, QPoint, QRect, QSize
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget


def svg_of(widget: QWidget, size: QSize, paint: Callable[[QPainter], None]) -> bytes:
    from PySide6.QtSvg import QSvgGenerator  # not needed to start

    generator, buffer = QSvgGenerator(), QBuffer()
    generator.setOutputDevice(buffer)
    generator.setResolution(widget.logicalDpiX())  # or a chart's axes, a QPicture, would shrink
    generator.setSize(size)
    generator.setViewBox(QRect(QPoint(), size))
    generator.setTitle(widget.accessibleName())
    generator.setDescription("Drawn by CNN Studio")
    with QPainter(generator) as painter:
        paint(painter)
    # Qt names only our own font, which the reader may not have.
    fallback = rb"\1, Helvetica, Arial, sans-serif"
    return re.sub(rb'(font-family="[^"]*)', fallback, buffer.data().data())
