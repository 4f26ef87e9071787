"""What a drag of a card does, from press to release. Points are in the view."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath

from cnnstudio.core.block import INPUT
from cnnstudio.gui.canvas.chain_view import ChainView
from cnnstudio.gui.canvas.columns import Column
from cnnstudio.gui.canvas.header import arc
from cnnstudio.gui.editing import Editing


class Wiring:
    """From a block's port onto a later block, or into a later gap to add there."""

    def __init__(self, view: ChainView, editing: Editing, source: int) -> None:
        self.view, self.editing, self.source = view, editing, source

    def _under(self, point: QPointF) -> tuple[Column | None, int]:
        columns, x = self.view.diagram.columns, self.view.to_scene(point).x()
        return columns.at(x), columns.gap_at(x)

    def _is_later(self, block_id: int) -> bool:
        ids = self.view.diagram.network.ids
        return ids.index(block_id) > ids.index(self.source)

    def move(self, point: QPointF) -> None:
        header, diagram, path = self.view.header, self.view.diagram, QPainterPath()
        (target, gap), end = self._under(point), point / header.scale
        if target and self._is_later(target.ids[0]):
            path.addRoundedRect(header.rect_of(target), 7, 7)
            end = header.rect_of(target).topLeft() + QPointF(13, -1)
        elif target is None and self._is_later(diagram.network.ids[gap]):
            before = header.rect_of(diagram.columns.of_block[diagram.network.ids[gap]])
            end = QPointF(self.view.gap_x(gap) / header.scale, before.top() + 20)
        path.addPath(arc(header.port_of(diagram.columns.of_block[self.source]), end))
        self.view.mark(path)

    def finish(self, point: QPointF) -> None:
        target, gap = self._under(point)
        if target is None and self._is_later(self.view.diagram.network.ids[gap]):
            self.editing.join(self.source, gap)
        elif target and self.source not in target.ids:
            self.editing.wire(self.source, target.ids[0])


class Moving(Wiring):
    """The selected blocks into another gap. Dropped on a later joining block, one is wired."""

    def _wires(self, point: QPointF) -> bool:
        target, header = self._under(point)[0], self.view.header
        if self.source == INPUT:
            return True
        if not target or len(self.editing.blocks) > 1 or not self._is_later(target.block):
            return False
        middle = header.rect_of(target).adjusted(10, 0, -10, 0)
        is_join = not target.group and self.view.diagram.network.block(target.block).layer.many
        return is_join and middle.contains(point / header.scale)

    def move(self, point: QPointF) -> None:
        if self._wires(point):
            super().move(point)
        else:
            self.view.mark_gap(self._under(point)[1])

    def finish(self, point: QPointF) -> None:
        if self._wires(point):
            super().finish(point)
        else:
            self.editing.move_to(self._under(point)[1])
