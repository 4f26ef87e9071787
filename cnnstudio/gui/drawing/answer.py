"""The end of a classifier: named classes with their probabilities."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF

from cnnstudio.core.arrays import Array
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.text import LEFT, RIGHT, text_width
from cnnstudio.gui.drawing.tiling import Cell, Tiling

BEST = 5  # classes that are shown, of many

_SHORT_NAME = 22  # pixels; a longer name stands above its bar
_PERCENT, _P_AND_Y = 42, 72  # widths


class Answer(Maps):
    """A tile is a class. Without probabilities, the bars stay empty."""

    def __init__(
        self,
        tiling: Tiling,
        values: Array,
        names: tuple[str, ...],
        probabilities: Array | None,
        right: int | None = None,
    ) -> None:
        """With the `right` class, each row gives its p and its y."""
        super().__init__(tiling, values)
        self.names, self.probabilities, self.right = names, probabilities, right

    @property
    def rows(self) -> list[tuple[str, float | None]]:
        found = self.probabilities
        return [
            (self.names[i], None if found is None else float(found[i])) for i in self.tiling.shown
        ]

    def cell_rect(self, cell: Cell) -> QRectF | None:
        return self.tile_rect(cell[0])

    def tile_rect(self, tile: int) -> QRectF | None:
        """A single output says yes to the second of two classes."""
        return self.tiling.tile_rect(tile + (len(self.values) < len(self.names)))

    def cell_at(self, point: QPointF) -> Cell | None:
        cell = self.tiling.cell_at(point)
        return cell and (min(cell[0], len(self.values) - 1),)

    def draw(self, sheet: Sheet) -> None:
        colours, rows = sheet.colours, self.rows
        longest = max(text_width(name, 14, True) for name, _ in rows)
        is_stacked = longest > _SHORT_NAME and self.tiling.cell[1] >= 30
        best = None if self.probabilities is None else int(np.argmax(self.probabilities))
        best = best if self.right is None else self.right
        words = _PERCENT if self.right is None else _P_AND_Y
        filled = []
        for slot, (name, share) in enumerate(rows):
            area, is_best = self.tiling.slot_rect(slot), self.tiling.shown[slot] == best
            name_box, track, percent_box = _parts(area, longest, is_stacked, words)
            size = min(13 if longest > _SHORT_NAME else 14, area.height() / 1.15)
            sheet.ink.text(name_box, name, size, colours.ink, is_best, LEFT)
            sheet.back.box(track, None, fill=colours.line, radius=2)
            if share is not None:
                filled.append(QRectF(track.topLeft(), track.size()))
                filled[-1].setWidth(track.width() * share)
                text = "100%" if share >= 0.9995 else f"{share:.1%}"
                text = text if self.right is None else f"p {share:.2f}   y {is_best:d}"
                colour = colours.ink if is_best else colours.faint
                sheet.ink.text(percent_box, text, min(12, size), colour, is_best, RIGHT)
        sheet.bars(filled, colours.warm)


def _parts(
    area: QRectF, longest: float, is_stacked: bool, words: float
) -> tuple[QRectF, QRectF, QRectF]:
    """The places of a name, its bar and its percentage."""
    x, middle, width = area.x() + 4, area.center().y(), area.width() - 6
    if is_stacked:
        line = QRectF(x, middle - 14, width, 17)
        return line.adjusted(0, 0, -words, 0), QRectF(x, middle + 5, width, 8), line
    height, name = min(16, area.height() - 3), min(longest + 6, width * 0.42)
    line = QRectF(x, middle - height / 2, width, height)
    return line.adjusted(0, 0, name - width - 3, 0), line.adjusted(name, 0, -words, 0), line
