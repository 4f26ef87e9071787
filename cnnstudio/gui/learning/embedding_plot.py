"""A block's outputs over the data set, as a scatter plot whose points can be clicked."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import PanelStage
from cnnstudio.gui.drawing.text import LEFT, text_width
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.learn.embedding import Embedding

# The usual series, then more that stay apart from them. Grey comes last, for "others".
_CLASSES = (*theme.SERIES[:6], "#7b4fd0", "#9bb520", "#8c5a3c", "#e3307a", "#17c3b2", "#8a8f98")
_BANDS = ("#2f6fd0", "#56b4e9", "#9aa3ad", "#f0a03a", "#d1450f")  # from low to high
_TEXT, _ROW, _AXIS, _REACH = 12, 17, 19, 8
_NAME = "Map of a block's outputs"
_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class EmbeddingPlot(PanelStage):
    chosen = Signal(object)  # a sample's index in the data

    def __init__(self) -> None:
        super().__init__(_NAME)
        self.found: Embedding | None = None
        self.message = ""  # in place of the plot
        self.live: int | None = None  # the index of the sample that is the input
        self._place: int | None = None  # of the point that is pointed at
        self._highlighted: int | None = None  # the legend entry that is pointed at
        PlotMenu(self, self._rows, on_left=True)

    def show_embedding(self, found: Embedding | None, message: str = "") -> None:
        self.found, self.message, self._place, self._highlighted = found, message, None, None
        self.setAccessibleName(found.summary if found else _NAME)  # a saved picture's title
        self.refresh()

    def _rows(self) -> Rows:
        return self.found.rows() if self.found else []

    def mark(self, index: int | None) -> None:
        self.live = index
        self.refresh()

    @property
    def frame(self) -> QRectF:
        columns, width, _ = self._key_layout()
        return self.bounds.adjusted(_AXIS, 1, -columns * width - 1, -_AXIS)

    @property
    def places(self) -> Array:
        """Each point in the scene. Each axis fills the frame; one of rounding errors stays flat."""
        assert self.found is not None
        points, room = self.found.points, self.frame.adjusted(8, 8, -8, -8)
        spans = np.ptp(points, 0)
        shares = (points - points.min(0) - spans / 2) / np.maximum(spans, spans.max() / 1000)
        return np.asarray(shares * (room.width(), -room.height()) + room.center().toTuple())

    def key_rect(self, entry: int) -> QRectF:
        _, width, rows = self._key_layout()
        column, row = divmod(entry, rows)
        return QRectF(self.frame.right() + column * width, 2 + row * _ROW, width, _ROW)

    def _key_layout(self) -> tuple[int, float, int]:
        """Its columns, their width, and its rows."""
        if not (key := self.found.key if self.found else ()):
            return 0, 0, 1
        columns = -(-len(key) // max(1, int((self.bounds.height() - 2) // _ROW)))
        width = max(text_width(name, _TEXT) for name in key) + 30
        return columns, min(width, 0.48 * self.bounds.width() / columns), -(-len(key) // columns)

    def draw(self, sheet: Sheet) -> None:
        colours, found = sheet.colours, self.found
        if found is None:
            room = self.bounds.adjusted(20, self.bounds.height() / 3, -20, 0)
            sheet.ink.paragraph(room, self.message, 13, colours.faint)
            return
        frame, places = self.frame, self.places
        sheet.back.box(frame, colours.line, radius=4)
        self._draw_axes(sheet, found, frame)
        size = float(np.clip(110 / np.sqrt(len(places)), 4, 8)) * max(sheet.zoom, 1) ** 0.5
        for entry in range(max(len(found.key), 1)):
            colour, is_faded = _colour(found, entry), self._highlighted not in (None, entry)
            own = places[found.colours == entry]
            sheet.dots(own[:, 0], own[:, 1], size, theme.faded(colour, 0.07 if is_faded else 0.75))
            if found.key:
                rect = self.key_rect(entry)
                sheet.ink.box(QRectF(rect.x() + 10, rect.y() + 4, 9, 9), None, 1, colour, 4.5)
                ink = colours.edge if is_faded else colours.ink
                sheet.ink.text(rect.adjusted(24, 0, 0, 0), found.key[entry], _TEXT, ink, align=LEFT)
        for x, y in places[found.indices == self.live]:
            sheet.ink.box(QRectF(x - 6, y - 6, 12, 12), colours.ink, 2, radius=6)
        if self._place is not None:
            self._draw_label(sheet, QPointF(*places[self._place]), found.about(self._place))

    def _draw_axes(self, sheet: Sheet, found: Embedding, frame: QRectF) -> None:
        def name(axis: int, room: float) -> str:
            full, share = found.axis_name(axis), f"{found.shares[axis]:.0%}"
            names = full, f"Component {axis + 1} ({share} of variance)"
            return next((n for n in names if text_width(n, 11) < room), f"PC {axis + 1} ({share})")

        below = QRectF(frame.x(), frame.bottom(), frame.width(), _AXIS)
        sheet.ink.text(below, name(0, frame.width()), 11, sheet.colours.faint)
        beside = QRectF(0, frame.y() + 14, _AXIS, frame.height() - 14)  # below the menu's sign
        sheet.ink.upright_text(beside, name(1, beside.height()), 11, sheet.colours.faint)

    def _draw_label(self, sheet: Sheet, at: QPointF, text: str) -> None:
        colours, room = sheet.colours, self.bounds
        sheet.ink.box(QRectF(at.x() - 5, at.y() - 5, 10, 10), colours.ink, 1.5, radius=5)
        width = min(text_width(text, _TEXT) + 14, room.width() - 2)
        x = min(max(at.x() - width / 2, 1), room.right() - width - 1)
        box = QRectF(x, at.y() + (-30 if at.y() > 32 else 10), width, 20)
        sheet.ink.box(box, colours.edge, 1, colours.card, 4)
        sheet.ink.text(box, text, _TEXT, colours.ink)

    def _place_at(self, point: QPointF) -> int | None:
        if self.found is None:
            return None
        distances = np.hypot(*(self.places - point.toTuple()).T) * self.zoom
        return int(distances.argmin()) if distances.min() <= _REACH else None

    def _point_at(self, place: int | None, entry: int | None = None) -> None:
        if (place, entry) != (self._place, self._highlighted):
            self._place, self._highlighted = place, entry
            self.refresh()

    def _choose(self, place: int | None) -> None:
        if self.found and place is not None:
            self.chosen.emit(int(self.found.indices[place]))

    def hover(self, point: QPointF) -> None:
        entries = range(len(self.found.key) if self.found else 0)
        place, shapes = self._place_at(point), Qt.CursorShape
        self._point_at(place, next((i for i in entries if self.key_rect(i).contains(point)), None))
        cursor = shapes.ArrowCursor if place is None else shapes.PointingHandCursor
        self.viewport().setCursor(cursor)

    def click(self, point: QPointF) -> None:
        self._choose(self._place_at(point))

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._point_at(None)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The arrows walk through the points from left to right."""
        key = Qt.Key(event.key())
        if self.found and key in _STEPS:
            order = np.argsort(self.found.points[:, 0]).tolist()
            now = min(0, -_STEPS[key]) if self._place is None else order.index(self._place)
            self._point_at(order[(now + _STEPS[key]) % len(order)])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Space):
            self._choose(self._place)
        else:
            super().keyPressEvent(event)


def _colour(found: Embedding, entry: int) -> QColor:
    colour = QColor((_BANDS if found.key and not found.is_by_class else _CLASSES)[entry])
    is_dim = theme.current() is theme.DARK and colour.lightness() < 110
    return colour.lighter(135) if is_dim else colour
