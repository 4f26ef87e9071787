"""A network and its trace as items. It knows nothing of the mouse or of editing."""

from collections.abc import Collection
from dataclasses import replace

from PySide6.QtCore import QObject, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsPathItem, QGraphicsScene

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import Fault
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.arcs import links
from cnnstudio.gui.canvas.captions import CaptionItem
from cnnstudio.gui.canvas.cards import Card, CardItem
from cnnstudio.gui.canvas.columns import GAP, lay_out
from cnnstudio.gui.canvas.maps import MapsItem

_CAPTION_ROOM = 150


class ChainScene(QGraphicsScene):
    def __init__(self, network: Network, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        self.network = network
        self.cards: dict[int, CardItem] = {}
        self.maps: dict[int, MapsItem] = {}
        self.faults: dict[int, Fault] = {}
        self.columns = lay_out(network, QSizeF(900, 450), set())
        self.shares_scale = False
        self.bypassed: Collection[int] = ()
        self.least_input_limit: float | None = None
        self.caption, self._hint = CaptionItem(), CaptionItem()
        self._links: list[QGraphicsPathItem] = []
        self._marker = QGraphicsPathItem()
        self._marker.setZValue(2)
        for item in (self.caption, self._hint, self._marker):
            self.addItem(item)

    def show_network(self, network: Network, room: QSizeF, faults: dict[int, Fault]) -> None:
        self.network, self.faults = network, faults
        self.columns = lay_out(network, room, set(faults))
        for gone in self.cards.keys() - network.steps.keys():
            self.removeItem(self.cards.pop(gone))
            self.removeItem(self.maps.pop(gone))
        for block_id, step in network.steps.items():
            if block_id not in self.cards:
                self.cards[block_id], self.maps[block_id] = CardItem(), MapsItem()
                self.addItem(self.cards[block_id])
                self.addItem(self.maps[block_id])
            maps, place = self.maps[block_id], self.columns.maps(block_id)
            if block_id == INPUT:
                place.setHeight(max(place.height() - _CAPTION_ROOM, min(place.height() - 50, 140)))
            maps.place(place)
            if maps.values is not None and maps.values.shape[1:] != step.shape:
                maps.show_values(None)
        self.show_selection([i for i, item in self.cards.items() if item.card.is_selected])
        self._show_links()
        hint = "" if network.blocks else "Drag a block here from the list on the left."
        left = self.columns.cards[INPUT].right() + 2 * GAP
        self._hint.show_text(QRectF(left, 18, 340, 40), "", hint)

    def show_selection(self, selection: Collection[int]) -> None:
        for block_id, rect in self.columns.cards.items():
            card = Card.of(self.network, block_id, self.faults.get(block_id), block_id in selection)
            is_bypassed = block_id in self.bypassed
            self.cards[block_id].show_card(
                replace(card, parameters="bypassed") if is_bypassed else card, rect
            )
            self.cards[block_id].setOpacity(0.5 if is_bypassed else 1)

    def strip_for_print(self) -> None:
        """Takes away what only serves the mouse, and frames maps that would vanish on white."""
        self._hint.hide()
        for block_id, item in self.cards.items():
            item.show_card(replace(item.card, has_port=False), self.columns.cards[block_id])
            if figure := self.maps[block_id].figure:
                corner = self.maps[block_id].cell_rect((0,) * figure.values.ndim).topLeft()
                backing = figure.rect.translated(corner).adjusted(-2, -2, 2, 2)
                self.addRect(backing, Qt.PenStyle.NoPen, theme.current().canvas).setZValue(-1)

    def show_trace(self, trace: Trace | None, gradients: dict[int, Array] | None = None) -> None:
        """A trace that lags behind the network shows only the maps that still have their shape."""
        network, outputs = self.network, trace.outputs if trace else {}
        for block_id, item in self.maps.items():
            values = (outputs if gradients is None or block_id == INPUT else gradients).get(
                block_id
            )
            if values is None or values.shape[1:] != network.steps[block_id].shape:
                item.show_values(None)
            elif trace and block_id == INPUT:
                show_input(item, trace)
            else:
                item.show_values(values, network.class_names if block_id == network.ids[-1] else ())
        shared = max(item.own_limit for item in self.maps.values()) if self.shares_scale else None
        for block_id, item in self.maps.items():
            item.share_limit((block_id == INPUT and self.least_input_limit) or shared)

    def show_caption(self, headline: str, text: str, original: QImage | None = None) -> None:
        """Under the input. `original` is the picture that it was prepared from."""
        room, figure = self.columns.maps(INPUT), self.maps[INPUT].figure
        room.setTop(room.top() + (figure.rect.height() if figure else 0) + 8)
        self.caption.show_text(room, headline, text, original)

    def mark(self, path: QPainterPath | None) -> None:
        """Shows where a drag would land."""
        self._marker.setPen(QPen(theme.current().accent, 3))
        self._marker.setPath(path or QPainterPath())

    @property
    def marker(self) -> QRectF:
        return self._marker.path().boundingRect()

    def mark_gap(self, gap: int) -> None:
        x = self.columns.gap_x(gap)
        path = QPainterPath()
        path.moveTo(x, -6)
        path.lineTo(x, self.columns.maps(INPUT).bottom())
        self.mark(path)

    def recolour(self) -> None:
        for item in self.maps.values():
            item.redraw()
        self._show_links()
        self.update()

    def _show_links(self) -> None:
        ports = {block_id: item.port for block_id, item in self.cards.items()}
        paths = links(self.network, self.columns.cards, ports)
        while len(self._links) > len(paths):
            self.removeItem(self._links.pop())
        while len(self._links) < len(paths):
            self._links.append(QGraphicsPathItem())
            self._links[-1].setZValue(-1)
            self.addItem(self._links[-1])
        pen = QPen(theme.current().faint, 1.4)
        for item, path in zip(self._links, paths, strict=True):
            item.setPen(pen)
            item.setPath(path)


def show_input(item: MapsItem, trace: Trace) -> None:
    """A picture keeps its own grey or colour."""
    values, spec = trace.outputs[INPUT], trace.network.input
    if values is not item.values:
        is_picture = values.ndim == 4 and values.shape[1] in (1, 3)
        brightness = (
            (trace.batch[0] - spec.black) / (spec.white - spec.black or 1) if is_picture else None
        )
        item.show_values(values, brightness=brightness)
