"""How large each column's maps are. They share one scale, as far as they stay legible."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from PySide6.QtCore import QPointF, QRectF, QSizeF

from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network
from cnnstudio.gui.canvas.columns import Column, Columns, columns_of
from cnnstudio.gui.canvas.showing import Showing
from cnnstudio.gui.drawing.axes import AXIS_BELOW, AXIS_LEFT
from cnnstudio.gui.drawing.text import text_width
from cnnstudio.gui.drawing.tiling import Tiling, tile_of
from cnnstudio.insight.convolution import kernel_name

MARGIN = 12
LEGEND = 30  # the height below the rows
LEAST_ZOOM = 0.76  # below this, the cards could not be read

_HALF_SEEN = 0.45
_GAP, _WIDEST_GAP = 10, 84
_FAULT_WIDTH = 160
_SMALL_DISC = 12
_FAN = 16  # room for the links from many maps to each kernel
_LEAST_INPUT, _GOOD_INPUT = 112, 200
_LABELLED = 170  # the least length of a map with labelled axes
_LARGEST_CELL, _LARGEST_MAP = 64, 300
_EXPONENTS = (1, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2)


@dataclass(frozen=True)
class _Scale:
    """A map of n cells a side is `factor × n ** exponent` long. An exponent of 1 is to scale."""

    exponent: float = 1
    least: float = 1  # of the factor
    most: float = 1

    @classmethod
    def fitted(cls, needs: list[tuple[int, float, float]]) -> "_Scale":
        """Each need is a number of cells, with the least and the most length for it."""
        for exponent in _EXPONENTS if needs else ():
            most = min(high / n**exponent for n, _, high in needs)
            least = max(low / n**exponent for n, low, _ in needs)
            if least <= most or exponent == _EXPONENTS[-1]:
                return cls(exponent, min(max(least, 0.35 * most), most), most)
        return cls()

    def length(self, cells: int, share: float) -> float:
        """`share` runs from 0, for as small as is legible, to 1."""
        factor = self.least + share * (self.most - self.least)
        return max(factor * float(cells**self.exponent), 9)


def lay_out(network: Network, showing: Showing, faulty: Collection[int], room: QSizeF) -> Columns:
    """The chain fills the room. A long one is zoomed out, and a very long one runs past it."""
    columns = _Sizer(network, showing, faulty, room.height())
    zoom = min(room.width() / columns.total(0), 1)
    if LEAST_ZOOM <= zoom < 1:
        columns = _Sizer(network, showing, faulty, room.height() / zoom)
        zoom = max(min(room.width() / columns.total(0), zoom), LEAST_ZOOM)
    elif zoom < _HALF_SEEN:
        return columns.placed(0.7, 1, None)
    # Where most of it can be seen at once, it is kept nearly as short as it can be.
    width, zoom = (1.1 * columns.total(0), 1) if zoom < LEAST_ZOOM else (room.width() / zoom, zoom)
    low, high = float(columns.total(1) <= width), 1.0
    for _ in range(6 * (low < high)):
        share = (low + high) / 2
        low, high = (share, high) if columns.total(share) <= width else (low, share)
    return columns.placed(low, zoom, width)


class _Sizer:
    def __init__(
        self, network: Network, showing: Showing, faulty: Collection[int], room: float
    ) -> None:
        self.network, self.faulty = network, faulty
        self.height = max(room - LEGEND - MARGIN, 90)
        self.columns = columns_of(network, showing.folded, self.height)
        self._known_widths: dict[float, list[float]] = {}
        self.kernel_count = 1 + showing.is_backward  # the second is its gradient
        self.largest = max(min(self.height - 104, _LARGEST_MAP), 56)
        maps = [c for c in self.columns if c.style in ("maps", "picture")]
        lanes = [c.shape[1] for c in self.columns if c.style == "lanes" and c.shape]
        self.maps = _Scale.fitted([self._need(column) for column in maps])
        self.lanes = _Scale.fitted([(n, min(7 * n, 48), min(40 * n, 340)) for n in {*lanes}])

    def _need(self, column: Column) -> tuple[int, float, float]:
        assert column.shape and column.rows
        cells, rows = max(column.shape[1:]), column.rows
        most = min(self.largest, _LARGEST_CELL * cells)
        if column.style == "picture":
            return cells, 0, most
        tallest = min(0.94 * rows.pitch, rows.pitch - 2.5) * cells / column.shape[1]
        most = min(most, tallest, 130 if rows.is_partial else math.inf)
        legible = 0.52 * most if rows.is_partial else min(most, 10 + cells / 2, 40)
        return cells, legible if cells > 2 else 0, most

    def total(self, share: float) -> float:
        return sum(self._widths(share)) + 2 * MARGIN + _GAP * (len(self.columns) - 1)

    def _widths(self, share: float) -> list[float]:
        if share not in self._known_widths:
            self._known_widths[share] = [self._width(column, share) for column in self.columns]
        return self._known_widths[share]

    def placed(self, share: float, zoom: float, width: float | None) -> Columns:
        """What is left of `width` goes to the cards' words, then to the input and the gaps."""
        widths = self._widths(share).copy()
        wanted = [
            max(self._comfortable(c) - w, 0) for c, w in zip(self.columns, widths, strict=True)
        ]
        spare = math.inf if width is None else max(width - self.total(share), 0)
        gaps = max(len(widths) - 1, 1)
        gap = _GAP + min(0.25 * spare / gaps, 8)
        given = min((spare - (gap - _GAP) * gaps) / (sum(wanted) or 1), 1)
        if width is not None:
            spare -= given * sum(wanted)
            if self.columns[0].style == "picture":
                more = min(max(spare - 34 * gaps, 0), max(self.largest - widths[0] - wanted[0], 0))
                widths[0], spare = widths[0] + more, spare - more
            gap = min(_GAP + spare / gaps, _WIDEST_GAP)
        left = 0.0
        for column, least, more in zip(self.columns, widths, wanted, strict=True):
            column.left, column.width = left, least + given * more
            self._place(column, share)
            left = column.right + gap
        whole = max(left - gap + 2 * MARGIN, width or 0)
        bounds = QRectF(-MARGIN, -MARGIN, whole, self.height + LEGEND + MARGIN)
        return Columns(self.columns, bounds, self.height, gap, zoom)

    def _comfortable(self, column: Column) -> float:
        if column.style == "answer":
            return 200 if self._longest_name() > 22 else 160
        is_picture = column.style == "picture"
        return min(_GOOD_INPUT, self.largest) if is_picture else column.card.widths[1]

    def _longest_name(self) -> float:
        return max(text_width(name, 13) for name in self.network.task.classes[:40])

    def _width(self, column: Column, share: float) -> float:
        least = column.card.widths[0]
        if any(i in self.faulty for i in column.ids):
            return max(least, _FAULT_WIDTH)
        if column.rows is None:
            return least
        if column.style == "answer":
            return max(least, min(self._longest_name() + 84, 150) + 30 * (self.kernel_count - 1))
        across = 1 if column.style == "picture" else column.rows.across
        kernel = self._kernel_size(column, share)[0]
        content = across * (self._tile_size(column, share)[0] + 3 * (column.style != "units"))
        content += self._beside(kernel) + self._axis_room(column)
        return max(least, content, _LEAST_INPUT * (column.block == INPUT))

    def _axis_room(self, column: Column) -> float:
        return AXIS_LEFT * (len(self.network.steps[column.block].axes) > 1)

    def _beside(self, kernel: float) -> float:
        """The room that a kernel of this width takes, left of its map."""
        return kernel and (kernel + _kernel_gap(kernel)) * self.kernel_count + _FAN

    def _tile_size(self, column: Column, share: float) -> tuple[float, float]:
        assert column.shape and column.rows
        shape, rows = column.shape, column.rows
        if column.style == "lanes":
            width = self.lanes.length(shape[1], share)
            return width, min(max(width / shape[1], 6), 20, rows.pitch / 4)
        if column.style == "pieces":
            return 14, min(0.9 * rows.pitch, 12 * shape[0] / rows.channels)
        if column.style == "units":
            side = min(rows.pitch, 44 if rows.across == 1 else _SMALL_DISC)
            return side, side
        cell = self.maps.length(max(shape[1:]), share) / max(shape[1:])
        if self._axis_room(column) and rows.across == 1:
            tallest = (0.94 * rows.pitch - 2 * AXIS_BELOW / rows.count) / shape[1]
            cell = max(cell, min(_LABELLED / max(shape[1:]), tallest))
        return cell * shape[2], cell * shape[1]

    def _kernel_size(self, column: Column, share: float) -> tuple[float, float]:
        step, rows = self.network.steps[column.block], column.rows
        if column.group or not rows or rows.across > 1 or not (name := kernel_name(step)):
            return 0, 0
        shape = step.specs[name].shape
        down, along = tile_of(shape[1:])
        if down * along == 1 and shape[1] not in (1, 3):
            return 0, 0
        width, height = self._tile_size(column, share)
        if column.style == "lanes":
            return min(max(0.8 * width / (column.shape or ())[1], 8) * along, 44), 2 + height
        cell = width / (column.shape or ())[2]
        side = 0.85 * cell * max(down, along) if cell >= 28 else max(0.36 * width, 18)
        side = min(side, 0.8 * rows.pitch, 170)
        return side * along / max(down, along), side * down / max(down, along)

    def _place(self, column: Column, share: float) -> None:
        if (rows := column.rows) is None or (shape := column.shape) is None:
            return
        middle = QPointF(column.left + column.width / 2, self.height / 2)
        if column.style == "picture":
            height = self._tile_size(column, share)[1]
            area = QRectF(0, 0, column.width, max(min(column.width, self.largest), height))
            area.moveCenter(middle)
            column.tiling = Tiling.single((1, *shape[1:]), area)
            return
        kernel = self._kernel_size(column, share)
        beside = self._beside(kernel[0])
        tiling = column.tiling = self._tiling(column, share).centred(
            middle + QPointF((beside + self._axis_room(column)) / 2, 0)
        )
        step = self.network.steps[column.block]
        if beside and (name := kernel_name(step)):
            one_each = (shape[0], *step.specs[name].shape[2:])
            is_square = column.style == "maps"
            kernels = Tiling.in_rows(
                one_each, tile_of(one_each), rows.count, 1, kernel, rows.pitch, is_square
            )
            pitch = kernel[0] + _kernel_gap(kernel[0])
            places = [
                tiling.left + kernel[0] / 2 - n * pitch for n in range(self.kernel_count, 0, -1)
            ]
            column.kernels, *more = (kernels.centred(QPointF(x, middle.y())) for x in places)
            column.kernel_gradients, column.kernel_name = next(iter(more), None), name

    def _tiling(self, column: Column, share: float) -> Tiling:
        assert column.shape and column.rows
        shape, rows, style = column.shape, column.rows, column.style
        if style in ("answer", "units"):
            width = column.width if style == "answer" else self._tile_size(column, share)[0]
            shape = (rows.channels,)
            return Tiling(
                shape, (1, 1), range(rows.count), (width, rows.pitch), (1, 1), rows.across
            )
        tile = (shape[0] // rows.channels, 1) if style == "pieces" else tile_of(shape)
        size = self._tile_size(column, share)
        if style == "lanes" and rows.count == 1:
            return replace(
                Tiling.in_rows(shape, tile, 1, 1, size, rows.pitch), lane=0.75 * rows.pitch
            )
        tiling = Tiling.in_rows(
            shape, tile, rows.count, rows.across, size, rows.pitch, style == "maps"
        )
        lane = min(0.86 * rows.pitch, rows.pitch - 4) - tiling.cell[1]
        return replace(tiling, lane=lane) if style == "lanes" else tiling


def _kernel_gap(kernel_width: float) -> float:
    return max(0.22 * kernel_width, 7)
