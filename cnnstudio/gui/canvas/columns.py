"""How wide each block's column is, so that a short chain fills the window and a long one fits."""

import bisect
from dataclasses import dataclass

from PySide6.QtCore import QRectF, QSizeF

from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network
from cnnstudio.gui.canvas.figures import text_width
from cnnstudio.gui.canvas.maps import LEGEND_HEIGHT
from cnnstudio.gui.canvas.tiling import MOST_BARS

CARD_HEIGHT = 56
GAP = 12
MARGIN = 10
ARC_HEIGHT = 34
NAME_SIZE = 12

_MAPS_TOP = CARD_HEIGHT + LEGEND_HEIGHT + 8  # clear of the cards, or new maps repaint them
_ZOOM = 0.74, 1.2  # below the first, text is too small to read


@dataclass(frozen=True)
class Columns:
    cards: dict[int, QRectF]  # by id, in the chain's order
    maps_height: float
    bounds: QRectF
    zoom: float

    def maps(self, block_id: int) -> QRectF:
        card = self.cards[block_id]
        return QRectF(card.left(), _MAPS_TOP, card.width(), self.maps_height)

    def block_at(self, x: float) -> int | None:
        return next((i for i, card in self.cards.items() if card.left() <= x <= card.right()), None)

    def gap_at(self, x: float) -> int:
        """The nearest gap, as the number of blocks before it."""
        return bisect.bisect([card.center().x() for card in self.cards.values()][1:], x)

    def gap_x(self, gap: int) -> float:
        return list(self.cards.values())[gap].right() + GAP / 2


def lay_out(network: Network, room: QSizeF, faulty: set[int]) -> Columns:
    needs = {}
    for block_id in network.ids:
        least, most = _widths(network, block_id, block_id in faulty)
        name = min(text_width(network.name_of(block_id), NAME_SIZE) + 8, 130)
        needs[block_id] = max(least, name), max(most, name)
    frame = 2 * MARGIN + GAP * (len(needs) - 1)
    tight, loose = (sum(need[i] for need in needs.values()) + frame for i in (0, 1))
    zoom = min(room.width() / tight, max(1, min(room.width() / tight / 1.25, _ZOOM[1])))
    if zoom < _ZOOM[0]:  # it cannot fit, so it may as well be comfortable
        zoom, share = 1, 0.25
    else:
        share = min(1, (room.width() / zoom - tight) / (loose - tight))
    cards, left = {}, 0.0
    for block_id, (least, most) in needs.items():
        cards[block_id] = QRectF(left, 0, int(least + share * (most - least)), CARD_HEIGHT)
        left = cards[block_id].right() + GAP
    pairs = zip(network.ids, network.blocks, strict=False)
    has_arcs = any(network.steps[block.id].sources != (before,) for before, block in pairs)
    top = MARGIN + (ARC_HEIGHT if has_arcs else 4)
    height = max(90, int(room.height() / zoom) - top - _MAPS_TOP - MARGIN)
    width = max(left - GAP + 2 * MARGIN, room.width() / zoom - 1)
    return Columns(
        cards, height, QRectF(-MARGIN, -top, width, top + _MAPS_TOP + height + MARGIN - 1), zoom
    )


def _widths(network: Network, block_id: int, is_faulty: bool) -> tuple[float, float]:
    shape = network.steps[block_id].shape
    if block_id == INPUT:
        return 140, 280
    if is_faulty:
        return 150, 190
    if shape is None:
        return 62, 90
    if len(shape) > 1:
        return 66, 210
    if block_id == network.ids[-1]:
        return (96 if max(map(len, network.class_names)) > 2 else 66), 170
    return (58, 110) if shape[0] <= MOST_BARS else (56, 100)
