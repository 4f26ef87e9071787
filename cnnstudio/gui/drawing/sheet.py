"""What a stage shows. It is drawn anew as a whole, and its pyqtgraph items are used again."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.ink import Ink
from cnnstudio.gui.drawing.items import Bars, Curves, Dots, Image, Pool

_PRINT_PIXELS = 3  # to a unit of the scene


@dataclass(frozen=True)
class Spot:
    """A place that can be clicked."""

    rect: QRectF
    name: str
    click: Callable[[QPointF], object]
    hint: str = ""


class Sheet:
    """From the bottom up: `back`, the images, `frames`, curves, bars and dots, then `ink`."""

    def __init__(self, box: Any, is_print: bool = False) -> None:
        self._box, self.is_print = box, is_print
        self.zoom, self.seen, self.colours = 1.0, QRectF(), theme.current()
        self.skips_smoothing = False  # of reduced maps, to keep up with the pen
        self.paper = self.colours.canvas
        self.spots: list[Spot] = []
        self.changed: list[QRectF] = []  # by the last drawing
        self.back, self.frames, self.ink = Ink(not is_print), Ink(not is_print), Ink()
        for ink, height in ((self.back, 0), (self.frames, 2), (self.ink, 5)):
            self._add(height, ink)
        self._images = Pool(Image, partial(self._add, 1))
        self._curves = Pool(Curves, partial(self._add, 3))
        self._bars = Pool(Bars, partial(self._add, 3))
        self._dots = Pool(Dots, partial(self._add, 4))
        # Setting an item's points takes long however few they are, so those alike share one.
        self._points: dict[tuple[Pool, int, float], list[Array]] = {}

    @contextmanager
    def redrawn(self, zoom: float, seen: QRectF, bounds: QRectF) -> Iterator[None]:
        """`seen` is the part of the scene that is in sight, and `bounds` all of it."""
        self.zoom, self.seen, self.colours = zoom, seen, theme.current()
        self.spots, self.changed, self._points = [], [], {}
        pools = self._images, self._curves, self._bars, self._dots
        inks = self.back, self.frames, self.ink
        for pool in pools:
            pool.used = 0
        for ink in inks:
            ink.begin()
        try:
            yield
        finally:
            for (pool, colour, size), parts in self._points.items():
                self._show_points(pool.take(), np.concatenate(parts, 1), colour, size)
            for pool in pools:
                self.changed += pool.hide_the_rest()
            for ink in inks:
                self.changed += ink.end(bounds)

    def image(self, area: QRectF, pixels: Array) -> None:
        """RGBA pixels, stretched over the area. Later images lie on top."""
        if self.is_print:  # slide programs blur an image that they enlarge
            for axis, side in enumerate((area.height(), area.width())):
                times = int(_PRINT_PIXELS * side / pixels.shape[axis])
                pixels = pixels.repeat(max(1, times), axis)
        item = self._images.take()
        if item.shown is not pixels or item.area != area:
            self.changed += [area] if area == item.area else [area, item.area]
            item.show_pixels(pixels, area)
        is_reduced = max(area.width(), area.height()) * self.zoom < max(pixels.shape)
        item.is_smooth = is_reduced and not self.skips_smoothing

    def curves(self, xs: Array, ys: Array, colour: QColor, width: float = 1) -> None:
        """One curve for each row of `ys`. A pen wider than 1 is many times slower."""
        points = np.ones((3, *np.atleast_2d(ys).shape))
        points[0], points[1], points[2, :, -1] = xs, ys, 0
        width = max(width, 1.6) if self.is_print else width
        self._collect(self._curves, points.reshape(3, -1), colour, width)

    def bars(self, rects: list[QRectF], colour: QColor) -> None:
        corners = np.array([rect.getCoords() for rect in rects]).reshape(-1, 2).T
        self._collect(self._bars, corners, colour, 0)

    def dots(self, xs: Array, ys: Array, size: float, colour: QColor) -> None:
        self._collect(self._dots, np.stack([xs, ys]), colour, size)

    def spot_at(self, point: QPointF) -> Spot | None:
        return next((spot for spot in reversed(self.spots) if spot.rect.contains(point)), None)

    def _collect(self, pool: Pool, points: Array, colour: QColor, size: float) -> None:
        if points.size:
            self._points.setdefault((pool, colour.rgba(), size), []).append(points)

    def _show_points(self, item: Any, points: Array, colour: int, size: float) -> None:
        if item.shown != (shown := (points.tobytes(), colour, size)):
            (left, top), (right, bottom) = points[:2].min(1).tolist(), points[:2].max(1).tolist()
            area, reach = QRectF(left, top, right - left, bottom - top), (size + 1) / self.zoom
            self.changed += [item.area, area := area.adjusted(-reach, -reach, reach, reach)]
            item.shown, item.area = shown, area
            item.show_points(points, QColor.fromRgba(colour), size)

    def _add(self, height: int, item: Any) -> None:
        self._box.addItem(item, ignoreBounds=True)
        item.setZValue(height)
