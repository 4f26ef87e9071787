"""The lines between the maps: faint ones for what is connected, and strong ones for what feeds."""

from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from cnnstudio.core.arrays import Array
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.figures import Maps, Picture, Units
from cnnstudio.gui.drawing.ink import curved
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.tiling import Tiling

Faint = tuple[QPainterPath, float]  # lines, and their opacity

MOST_LINKS = 16

_MOST_FAINT = 260


def one_to_one(source: Tiling, target: Tiling) -> list[Faint]:
    return [(_joined(zip(_ends(source, _right), _ends(target, _left), strict=False)), 0.55)]


def all_to_all(source: Tiling, target: Tiling) -> list[Faint]:
    if (count := len(source.shown) * len(target.shown)) > _MOST_FAINT:
        return []
    pairs = product(_ends(source, _right), _ends(target, _left))
    return [(_joined(pairs), 0.55 if count <= 24 else 0.2)]


def stacks(kernels: Tiling) -> QPainterPath:
    """The edges of the kernels that lie behind the one that is drawn."""
    path = QPainterPath()
    for rect in map(kernels.slot_rect, range(len(kernels.shown))):
        behind = rect.translated(2, -2)
        path.addPolygon([behind.topLeft(), behind.topRight(), behind.bottomRight()])
    return path


def _ends(tiling: Tiling, side: Callable[[QRectF], QPointF]) -> list[QPointF]:
    """None where tiles lie side by side, since links would cross them."""
    return [side(tiling.slot_rect(slot)) for slot in range(len(tiling.shown)) if tiling.across == 1]


def _joined(pairs: Iterable[tuple[QPointF, QPointF]]) -> QPainterPath:
    path = QPainterPath()
    for start, end in pairs:
        curved(start, end, path)
    return path


def strongest(source: Maps, strengths: Array) -> dict[int, float]:
    """Of the tiles that are shown, those that feed the most, with their strengths."""
    by_tile = strengths.reshape(1 if isinstance(source, Picture) else source.tiling.tiles, -1)
    shown = np.asarray(source.tiling.shown)
    signed = np.copysign(np.abs(by_tile).sum(1), by_tile.sum(1))[shown]
    order = np.argsort(-np.abs(signed), kind="stable")[:MOST_LINKS]
    return {int(shown[i]): float(signed[i]) for i in order if signed[i]}


def draw_links(
    sheet: Sheet, source: Maps, links: dict[int, float], end: QRectF, most: float, is_signed: bool
) -> None:
    """A link's width goes by its strength. A signed one is orange if it adds, and else blue."""
    colours = sheet.colours
    for tile, strength in reversed(links.items()):
        if (start := source.tile_rect(tile)) is None:
            continue
        colour = (colours.warm if strength > 0 else colours.cold) if is_signed else colours.accent
        share = abs(strength) / most
        line = curved(_right(start), _left(end))
        sheet.ink.path(line, theme.faded(colour, 0.45 + 0.5 * share), 0.7 + 2.6 * share)
        radius = start.width() / 2 if isinstance(source, Units) else 0
        sheet.ink.box(start, colour, radius=radius)


def _right(rect: QRectF) -> QPointF:
    return QPointF(rect.right(), rect.center().y())


def _left(rect: QRectF) -> QPointF:
    return QPointF(rect.left(), rect.center().y())
