"""A small picture of what a layer does. Which one suits it is found by trying the layer."""

from contextlib import suppress

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import PLUGIN_FAILURES
from cnnstudio.core.layer import Layer
from cnnstudio.core.measuring import behaviour_of
from cnnstudio.core.plan import plan_layer
from cnnstudio.gui.theme import faded
from cnnstudio.insight.convolution import kernel_name

_SIDE = 18


def motif_of(layer: Layer) -> str:
    for shape in ((2, 8, 8), (8,)):
        with suppress(*PLUGIN_FAILURES):
            step = plan_layer(layer, [shape], (INPUT,))
            if step.specs:
                return "kernel" if kernel_name(step) else "mesh"
            if (behaviour := behaviour_of(layer, step)) != "other":
                return "row" if behaviour == "reshape" else "bars"
            return "bend" if step.shape == shape else "window"
    return "window"


def paint_icon(painter: QPainter, box: QRectF, motif: str, colour: QColor) -> None:
    painter.save()
    painter.translate(box.topLeft())
    painter.scale(box.width() / _SIDE, box.height() / _SIDE)
    painter.setPen(QPen(colour, 1 if motif == "mesh" else 1.7, c=Qt.PenCapStyle.RoundCap))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if motif == "kernel":
        for row, column in ((i, j) for i in range(3) for j in range(3)):
            shade = colour if max(row, column) < 2 else faded(colour, 0.35)
            painter.fillRect(QRectF(column * 6.3, row * 6.3, 5.3, 5.3), shade)
    elif motif == "mesh":
        painter.drawLines([QLineF(1, a, 17, b) for a in (2, 9, 16) for b in (5, 13)])
    elif motif == "row":
        for column in range(4):
            painter.fillRect(QRectF(column * 4.7, 7, 3.8, 4), colour)
    elif motif == "bars":
        for column, height in enumerate((6, 16, 9)):
            painter.fillRect(QRectF(1 + column * 6, 17 - height, 4.4, height), colour)
    elif motif == "bend":
        painter.drawPolyline([QPointF(1, 14), QPointF(9, 14), QPointF(17, 3)])
    else:
        painter.drawRoundedRect(QRectF(1, 1, 16, 16), 2, 2)
        painter.fillRect(QRectF(9, 3.5, 5.5, 5.5), colour)
    painter.restore()
