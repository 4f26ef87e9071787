"""A diagram under its header, in a view. The window and an exported figure both draw with it."""

from PySide6.QtCore import QPointF, QRectF, QSizeF

from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network
from cnnstudio.gui.canvas.columns import Column
from cnnstudio.gui.canvas.diagram import Diagram
from cnnstudio.gui.canvas.header import Header
from cnnstudio.gui.canvas.sizing import LEAST_ZOOM, MARGIN
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.drawing.text import text_width, two_lines, wrapped_height
from cnnstudio.gui.style import text_scale

_USUAL = QSizeF(1240, 600)  # a larger view enlarges the chain
_MOST_ENLARGED = 1.4
_LEAST_PITCH = 15  # pixels from column to column, where an upright name still fits


class ChainStage(Stage):
    def __init__(self, network: Network, is_print: bool = False) -> None:
        self.diagram = Diagram(network)
        super().__init__("The chain of blocks", is_print)
        self.header = Header(self, self.diagram)
        self.corner = QPointF(-MARGIN, -MARGIN)

    @property
    def headline(self) -> str:
        """The network's answer, above its input."""
        diagram = self.diagram
        if diagram.trace is None or diagram.showing.is_blank:
            return ""
        return "".join(diagram.trace.network.task.leaders(diagram.trace))

    @property
    def fits(self) -> bool:
        return bool(self.bounds.width() * self.home_zoom <= self.width() + 1)

    def arrange(self) -> None:
        diagram, scale = self.diagram, 1.0
        if not self.sheet.is_print:
            larger = min(self.width() / _USUAL.width(), self.height() / _USUAL.height())
            scale = max(min(larger, _MOST_ENLARGED), 1)
            scale *= text_scale() ** 0.7  # the panels' larger text has taken room too
        height = self.header.arrange(diagram.network, diagram.showing.folded)
        room = QSizeF(self.width() / scale, self.height() / scale - height)
        if self.sheet.is_print:
            room.setWidth(0)  # as wide as it needs
        diagram.show_network(diagram.network, diagram.faults, room)
        columns = diagram.columns
        self.bounds, self.home_zoom = columns.bounds, columns.zoom * scale
        self.header.scale = scale * max(columns.zoom, LEAST_ZOOM + 0.06)
        self.top = round(height * self.header.scale)
        pitch = min(column.width for column in columns.all) + columns.gap
        whole = min(self.width() / self.bounds.width(), self.home_zoom)
        self.least_zoom = min(max(whole, _LEAST_PITCH * scale / pitch), self.home_zoom)

    def draw(self, sheet: Sheet) -> None:
        diagram = self.diagram
        self.header.draw()
        diagram.draw(sheet)
        for block_id, fault in diagram.faults.items():
            if column := diagram.columns.of_block.get(block_id):
                name = f"{diagram.network.name_of(block_id)}: " if column.group else ""
                self.draw_fault(sheet, column, block_id, name + fault.message[:400])
        if figure := diagram.figure(INPUT):
            self._draw_headline(sheet, diagram.columns.all[0], figure.tiling.rect.top() - 6)

    def _draw_headline(self, sheet: Sheet, column: Column, bottom: float) -> None:
        """A long one is smaller, and takes two lines if there is room."""
        text, width = self.headline, column.width + 16
        lines, size, height = [text], 19, 26
        if 0.82 * text_width(text, size, True) > width:
            size, height = 14, 17
            if bottom - 2 * height >= self.bounds.top() and text_width(text, size, True) > width:
                lines = [*two_lines(text, size, True)]
        for above, line in enumerate(reversed(lines), 1):
            box = QRectF(column.left - 8, bottom - above * height, width, height)
            sheet.ink.text(box, line, size, sheet.colours.ink, True)

    def draw_fault(self, sheet: Sheet, column: Column, block_id: int, message: str) -> QRectF:
        box = QRectF(column.left, 0, column.width, wrapped_height(message, 12.5, column.width) + 16)
        sheet.ink.paragraph(box, message, 12.5, sheet.colours.danger)
        return box
