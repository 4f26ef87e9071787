"""The cards, their arrows and skip arcs, and the groups' names. They stay in sight at any zoom."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainterPath, QTransform

from cnnstudio.core.block import INPUT
from cnnstudio.core.groups import Group, GroupPath
from cnnstudio.core.network import Network
from cnnstudio.gui import theme
from cnnstudio.gui.canvas import gauges
from cnnstudio.gui.canvas.cards import FOLD_BUTTON, NAME_SIZE, SHAPE_SIZE, SMALL_SIZE, Card
from cnnstudio.gui.canvas.columns import Column
from cnnstudio.gui.canvas.diagram import Diagram
from cnnstudio.gui.canvas.precision import Tag
from cnnstudio.gui.drawing.ink import Ink, add_arrowhead
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.drawing.text import LEFT, text_width

_CARD, _ARCS, _BAND, _ABOVE, _BELOW = 68, 24, 19, 9, 4  # heights
_PORT = 3.5
_NARROWEST = 34  # on a narrower card, the name stands upright


@dataclass(frozen=True)
class Part:
    kind: Literal["card", "port", "fold", "band"]
    ids: tuple[int, ...]
    group: Group | None = None


class Header:
    """Its own units are the view's pixels divided by `scale`."""

    def __init__(self, stage: Stage, diagram: Diagram) -> None:
        self.stage, self.diagram = stage, diagram
        self.ink, self.scale = Ink(not stage.sheet.is_print), 1.0
        self.selection: Collection[int] = ()
        self.bypassed: Collection[int] = ()
        self.advised: Collection[int] = ()
        self.sample_name = ""
        self.pointed: int | None = None  # the block whose port is offered
        self._bands: list[Group] = []
        self._arcs: list[tuple[int, int]] = []
        self._cards_top = 0.0
        self._drawn: object = None
        stage.addItem(self.ink)

    def arrange(self, network: Network, folded: Collection[GroupPath]) -> float:
        """Gives the height that it needs."""
        shut = [group for group in network.groups if group.path in folded]
        hidden = {group.path for group in shut}
        self._bands = [
            group
            for group in network.groups
            if not any(group.path[: n + 1] in hidden for n in range(len(group.path)))
        ]
        shown_as = {i: group.ids[-1] for group in reversed(shut) for i in group.ids}
        before = dict(zip(network.ids[1:], network.ids, strict=False))
        pairs = (
            (shown_as.get(source, source), shown_as.get(block.id, block.id))
            for block in network.blocks
            for place, source in enumerate(network.steps[block.id].sources)
            if source != before[block.id] or source in network.steps[block.id].sources[:place]
        )
        lasts = [i for i in network.ids if shown_as.get(i, i) == i]
        # An arc into a folded group from the column before it is a skip connection inside it.
        inner = {pair for pair in zip(lasts, lasts[1:], strict=False) if pair[1] in shown_as}  # noqa: RUF007
        self._arcs = [
            pair for pair in dict.fromkeys(pairs) if pair[0] != pair[1] and pair not in inner
        ]
        depth = max((len(group.path) for group in self._bands), default=0)
        self._cards_top = _ABOVE + depth * _BAND + _ARCS * bool(self._arcs)
        return self._cards_top + _CARD + _BELOW + gauges.HEIGHT * bool(self.diagram.showing.gauges)

    # Places, in its own units.

    def rect_of(self, column: Column) -> QRectF:
        stage = self.stage
        left = (column.left - stage.corner.x()) * stage.zoom / self.scale
        return QRectF(left, self._cards_top, column.width * stage.zoom / self.scale, _CARD)

    def port_of(self, column: Column) -> QPointF:
        rect = self.rect_of(column)
        return rect.topRight() - QPointF(min(11, rect.width() / 4), 0)

    def card_of(self, column: Column) -> Card:
        if column.block == INPUT:
            return replace(column.card, caption=self.sample_name)
        is_bypassed = column.block in self.bypassed and not column.group
        return replace(column.card, parameters="bypassed") if is_bypassed else column.card

    def tag_of(self, ids: tuple[int, ...]) -> Tag | None:
        tags = [tag for i in ids if (tag := self.diagram.tags.get(i))]
        if 0 < len(tags) < len(ids):  # of a folded group
            return replace(tags[0], text="part float")
        return tags[0] if tags else None

    def fold_button(self, group: Group) -> QRectF:
        column = self.diagram.columns.of_block[group.ids[0]]
        if column.group != group:
            band = self._band_of(group)
            return QRectF(max(band.left(), 0) + 2, band.top() + 1, FOLD_BUTTON, FOLD_BUTTON)
        line = self._in_sight(self.rect_of(column))
        name = min(text_width(group.name, NAME_SIZE, True), line.width() - FOLD_BUTTON)
        left = line.center().x() + (name - FOLD_BUTTON) / 2 + 2
        return QRectF(left, line.top() + 7, FOLD_BUTTON, FOLD_BUTTON)

    def part_at(self, place: QPointF) -> Part | None:
        """`place` is in the view."""
        point, x = place / self.scale, self.stage.to_scene(place).x()
        if column := self.diagram.columns.at(x):
            if QLineF(point, self.port_of(column)).length() < 8:
                return Part("port", column.ids, column.group)
            if column.group and self.fold_button(column.group).contains(point):
                return Part("fold", column.ids, column.group)
            if self.rect_of(column).contains(point):
                return Part("card", column.ids, column.group)
        for group in self._bands:
            if self._band_of(group).contains(point):
                is_button = self.fold_button(group).contains(point)
                return Part("fold" if is_button else "band", group.ids, group)
        return None

    def _band_of(self, group: Group) -> QRectF:
        of_block = self.diagram.columns.of_block
        span = self.rect_of(of_block[group.ids[0]]) | self.rect_of(of_block[group.ids[-1]])
        return QRectF(
            span.left(), _ABOVE - 3 + (len(group.path) - 1) * _BAND, span.width(), _BAND - 2
        )

    def _in_sight(self, rect: QRectF) -> QRectF:
        """For a card that is zoomed wider than its words need, the part that is in the view."""
        seen = rect & QRectF(0, rect.y(), self.stage.width() / self.scale, rect.height())
        return (seen if rect.width() > 200 and seen.width() > 60 else rect).adjusted(3, 0, -3, 0)

    # Drawing.

    def draw(self) -> None:
        stage, columns, colours = self.stage, self.diagram.columns, theme.current()
        whole = QRectF(0, 0, stage.width() / self.scale, stage.top / self.scale)
        view = columns, colours, stage.corner.x(), stage.zoom, whole, self.scale
        given = view, self.selection, self.bypassed, self.sample_name, self.pointed
        showing = self.diagram.showing
        shown = given, showing.gauges, showing.is_backward, self.advised, self.diagram.tags
        if shown == self._drawn:
            return
        self._drawn = shown
        self.ink.setTransform(QTransform.fromScale(self.scale, self.scale))
        self.ink.begin()
        self.ink.box(whole, None, fill=stage.sheet.paper)
        in_sight = columns.between(
            stage.seen.left() - columns.gap, stage.seen.right() + columns.gap
        )
        pen = colours.warm if showing.is_backward else colours.edge.darker(115)
        self.ink.path(self._arrows(in_sight, whole), pen, 1.6 if showing.is_backward else 1.2)
        for group in self._bands:
            if (band := self._band_of(group)).intersects(whole):
                self._draw_band(group, band, colours)
        for column in in_sight:
            self._draw_card(column, colours)
        if self.ink.end(whole):
            stage.sheet.changed.append(QRectF(stage.to_scene(QPointF()), stage.seen.topRight()))

    def _arrows(self, in_sight: list[Column], whole: QRectF) -> QPainterPath:
        columns, path = self.diagram.columns, QPainterPath()
        is_back = self.diagram.showing.is_backward
        gap = columns.gap * self.stage.zoom / self.scale
        for column in in_sight if gap > 5 else ():
            rect, sources = self.rect_of(column), self.diagram.network.steps[column.ids[0]].sources
            if any(abs(columns.of_block[i].right + columns.gap - column.left) < 1 for i in sources):
                ends = [QPointF(rect.left() - x, rect.center().y()) for x in (gap - 1.5, 1.5)]
                path.addPolygon(ends)
                add_arrowhead(path, ends[not is_back], QPointF(-1 if is_back else 1, 0))
        for source, target in self._arcs:
            start, end = (
                self.port_of(columns.of_block[source]),
                self.rect_of(columns.of_block[target]),
            )
            if start.x() < whole.right() and end.right() > 0:
                ends = [start, end.topLeft() + QPointF(min(13, end.width() / 4), -1)]
                path.addPath(arc(*(ends[::-1] if is_back else ends)))
        return path

    def _draw_band(self, group: Group, band: QRectF, colours: theme.Theme) -> None:
        is_selected = {*group.ids} == {*self.selection}
        fill = theme.faded(colours.accent, 0.22) if is_selected else theme.faded(colours.line, 0.7)
        self.ink.box(band, None, fill=fill, radius=4)
        button = self.fold_button(group)
        line = QRectF(
            button.right() + 2, band.y(), band.right() - button.right() - 4, band.height()
        )
        if line.width() > 14:
            self._draw_fold_button(button, colours, is_folded=False)
            self.ink.text(line, group.name, 11, colours.ink, True, LEFT)

    def _draw_card(self, column: Column, colours: theme.Theme) -> None:
        ink, card, rect = self.ink, self.card_of(column), self.rect_of(column)
        is_faulty = any(i in self.diagram.faults for i in column.ids)
        is_selected = column.block in self.selection
        edge = colours.danger if is_faulty else colours.accent if is_selected else colours.line
        hue = colours.ink if column.block == INPUT else theme.category_colour(card.category)
        words = colours.edge if card.parameters == "bypassed" else colours.ink
        if card.is_group:
            ink.box(rect.translated(3, 3), colours.line, fill=colours.card, radius=7)
        ink.box(rect, edge, 2 if is_selected else 1, colours.card, 7)
        inset = min(8, rect.width() / 5)
        ink.box(QRectF(rect.x() + inset, rect.y(), rect.width() - 2 * inset, 3), None, fill=hue)
        if rect.width() < _NARROWEST:
            ink.upright_text(rect.adjusted(0, 5, 0, -2), card.name, 11, words)
            return
        self._draw_words(column, card, self._in_sight(rect), words, colours)
        if found := [each for i in column.ids if (each := self.diagram.showing.gauges.get(i))]:
            (gauge := max(found)).draw(ink, rect, colours)
            if gauge.is_made and gauge.step:
                ink.box(rect, colours.accent, 1, theme.faded(colours.accent, 0.1), 7)
        if tag := self.tag_of(column.ids):
            tag.draw(ink, self._in_sight(rect), colours)
        if self.stage.sheet.is_print:
            return
        if any(i in self.advised for i in column.ids):
            badge = QRectF(rect.x() - 3, rect.y() - 5, 15, 15)
            ink.box(badge, None, 1, colours.warm, 7.5)
            ink.text(badge, "!", 11, QColor("white"), True)
        if card.has_note:
            ink.box(
                QRectF(rect.center().x() - 2.5, rect.bottom() - 2.5, 5, 5), None, 1, colours.warm, 3
            )
        if is_selected or self.pointed == column.block:
            dot = QRectF(-_PORT, -_PORT, 2 * _PORT, 2 * _PORT).translated(self.port_of(column))
            ink.box(dot, hue, 1.4, colours.card, _PORT)

    def _draw_words(
        self, column: Column, card: Card, rect: QRectF, words: QColor, colours: theme.Theme
    ) -> None:
        ink, line = self.ink, QRectF(rect.x(), rect.y() + 7, rect.width(), 15)
        name = line.adjusted(0, 0, -FOLD_BUTTON * card.is_group, 0)
        ink.text(name, card.name, NAME_SIZE, words, True)
        if column.group:
            self._draw_fold_button(self.fold_button(column.group), colours, is_folded=True)
        ink.text(
            line.translated(0, 15), card.caption_within(line.width()), SMALL_SIZE, colours.faint
        )
        ink.text(line.translated(0, 29), card.shape, SHAPE_SIZE, words)
        ink.text(line.translated(0, 43), card.parameters, SMALL_SIZE, colours.faint)

    def _draw_fold_button(self, button: QRectF, colours: theme.Theme, is_folded: bool) -> None:
        middle, path = button.center(), QPainterPath()
        path.addRoundedRect(QRectF(middle.x() - 5, middle.y() - 5, 10, 10), 2, 2)
        for reach in [QPointF(2.8, 0), QPointF(0, 2.8)][: 1 + is_folded]:
            path.addPolygon([middle - reach, middle + reach])
        self.ink.path(path, colours.faint, 1.1)


def arc(start: QPointF, end: QPointF) -> QPainterPath:
    """Longer arcs rise higher, so that nested ones stay apart."""
    length = abs(end.x() - start.x())
    rise = QPointF(0, -1.45 * _ARCS * (0.4 + 0.6 * length / (length + 300)))
    path = QPainterPath(start)
    path.cubicTo(start + rise, end + rise, end)
    add_arrowhead(path, end, QPointF(0, 1))
    return path
