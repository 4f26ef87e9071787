"""The arrows between neighbours, and the skip arcs above them."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from cnnstudio.core.network import Network
from cnnstudio.gui.canvas.columns import ARC_HEIGHT


def arc(start: QPointF, end: QPointF) -> QPainterPath:
    """Longer arcs rise higher, so that nested ones stay apart."""
    length = abs(end.x() - start.x())
    rise = QPointF(0, -1.3 * ARC_HEIGHT * (0.35 + 0.65 * length / (length + 250)))
    path = QPainterPath(start)
    path.cubicTo(start + rise, end + rise, end)
    _add_head(path, end, QPointF(0, 1))
    return path


def links(
    network: Network, cards: dict[int, QRectF], ports: dict[int, QPointF]
) -> list[QPainterPath]:
    """One path for each input of each block."""
    paths = []
    for before, block in zip(network.ids, network.blocks, strict=False):
        card = cards[block.id]
        for place, source in enumerate(network.steps[block.id].sources):
            if source == before and place == network.steps[block.id].sources.index(before):
                end = QPointF(card.left() - 1, card.center().y())
                path = QPainterPath(QPointF(cards[before].right() + 1, end.y()))
                path.lineTo(end)
                _add_head(path, end, QPointF(1, 0))
            else:
                path = arc(ports[source], QPointF(card.left() + 14, -1))
            paths.append(path)
    return paths


def _add_head(path: QPainterPath, tip: QPointF, heading: QPointF) -> None:
    side = QPointF(heading.y(), heading.x()) * 3.5
    path.moveTo(tip - heading * 4.5 + side)
    path.lineTo(tip)
    path.lineTo(tip - heading * 4.5 - side)
