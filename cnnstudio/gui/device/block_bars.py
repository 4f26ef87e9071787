"""A bar or two for each block, in the chain's order."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor

from cnnstudio.gui import theme
from cnnstudio.gui.drawing.sheet import Sheet, Spot
from cnnstudio.gui.drawing.stage import PanelStage
from cnnstudio.gui.drawing.text import LEFT, RIGHT, text_width
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.gui.session import Session

Series = Mapping[str, Mapping[int, float]]  # each has a value for some blocks, by id

Gaps = Mapping[int, tuple[str, str]]  # why a block has no bar: a word or two, and a sentence
_TITLE, _NAMES, _AXIS = 22, 58, 50  # the room that they take
_NAME_WIDTH, _WIDEST = 12, 46


class BlockBars(PanelStage):
    """The last series is in colour. One before it is grey, and stands behind."""

    def __init__(self, session: Session, title: str, written: Callable[[float], str]) -> None:
        super().__init__(title)
        self.session, self.title, self._written = session, title, written
        self.series: Series = {}
        self.gaps: Gaps = {}
        self.limit: float | None = None
        self.problem = ""
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        PlotMenu(self, self._rows)

    def show_series(
        self, series: Series, gaps: Gaps, problem: str = "", limit: float | None = None
    ) -> None:
        self.series, self.gaps, self.problem, self.limit = series, gaps, problem, limit
        self.refresh()

    @property
    def _blocks(self) -> tuple[int, ...]:
        return self.session.network.ids if any(self.series.values()) else ()

    def _rows(self) -> Rows:
        yield "Block", *self.series
        for i in self._blocks:
            yield self.session.network.name_of(i), *(s.get(i, "") for s in self.series.values())

    def draw(self, sheet: Sheet) -> None:
        blocks, colours, room = self._blocks, sheet.colours, self.bounds
        sheet.ink.text(QRectF(0, 0, room.width(), 17), self.title, 12, colours.ink, align=LEFT)
        if not blocks:
            sheet.ink.paragraph(
                room.adjusted(0, _TITLE + 4, -8, 0), self.problem, 12, colours.faint
            )
            return
        width = min((room.width() - _AXIS - 4) / len(blocks), _WIDEST)
        names = min(_NAMES, room.height() * 0.4) if width >= _NAME_WIDTH else 16
        plot = QRectF(_AXIS, _TITLE + 6, width * len(blocks), room.height() - _TITLE - 6 - names)
        if plot.height() < 8 or width <= 0:
            return
        most = max(value for each in self.series.values() for value in each.values()) or 1
        limit = self.limit if self.limit and self.limit < 2 * most else None
        top = max(most, limit or 0)
        self._draw_level(sheet, plot, 0, "0", colours.line)
        if not limit or abs(most - limit) / top * plot.height() > 13:
            self._draw_level(sheet, plot, most / top, self._written(most), colours.line)
        hues = [theme.faded(colours.edge, 0.55), colours.accent][-len(self.series) :]
        for values, hue, share in zip(self.series.values(), hues, (0.8, 0.5), strict=False):
            for place, block_id in enumerate(blocks):
                height = plot.height() * values.get(block_id, 0) / top
                left = plot.left() + (place + (1 - share) / 2) * width
                sheet.ink.box(
                    QRectF(left, plot.bottom() - height, width * share, height), None, 1, hue
                )
        if limit:
            self._draw_level(sheet, plot, limit / top, "budget", colours.danger)
        for place, block_id in enumerate(blocks):
            if block_id in self.gaps and width >= _NAME_WIDTH:
                word = self.gaps[block_id][0]
                height = min(text_width(word, 10) + 8, plot.height())
                box = QRectF(plot.left() + place * width, plot.bottom() - height, width, height)
                sheet.ink.upright_text(box, word, 10, colours.edge)
        self._draw_key(sheet, hues)
        self._draw_names(sheet, blocks, QRectF(plot.left(), plot.bottom() + 3, plot.width(), names))

    def _draw_level(self, sheet: Sheet, plot: QRectF, share: float, text: str, hue: QColor) -> None:
        y = plot.bottom() - share * plot.height()
        sheet.ink.box(QRectF(plot.left(), y, plot.width(), 1), None, fill=hue)
        sheet.ink.text(QRectF(0, y - 7, _AXIS - 5, 14), text, 11, sheet.colours.faint, align=RIGHT)

    def _draw_key(self, sheet: Sheet, hues: list[QColor]) -> None:
        left = text_width(self.title, 12) + 16
        for name, hue in zip(self.series, hues, strict=True) if len(hues) > 1 else ():
            sheet.ink.box(QRectF(left, 4, 9, 9), None, fill=hue)
            words = QRectF(left + 13, 0, text_width(name, 11) + 4, 17)
            sheet.ink.text(words, name, 11, sheet.colours.faint, align=LEFT)
            left = words.right() + 8

    def _draw_names(self, sheet: Sheet, blocks: tuple[int, ...], area: QRectF) -> None:
        width, faint = area.width() / len(blocks), sheet.colours.faint
        names = [self.session.network.name_of(block_id) for block_id in blocks]
        for place, (block_id, name) in enumerate(zip(blocks, names, strict=True)):
            left = area.left() + place * width
            if width >= _NAME_WIDTH:
                height = min(text_width(name, 11) + 2, area.height() - 3)
                sheet.ink.upright_text(QRectF(left, area.top(), width, height), name, 11, faint)
            values = (
                f"{kind.lower()} {self._written(each[block_id])}"
                for kind, each in self.series.items()
                if block_id in each
            )
            about = self.gaps[block_id][1] if block_id in self.gaps else ", ".join(values)
            whole, select = (
                QRectF(left, _TITLE, width, area.bottom()),
                partial(self._select, block_id),
            )
            sheet.spots.append(Spot(whole, name, select, f"{name}: {about}"))
        if width < _NAME_WIDTH:
            half = QRectF(area.left(), area.top(), area.width() / 2, 13)
            sheet.ink.text(half, names[0], 11, faint, align=LEFT)
            sheet.ink.text(half.translated(half.width(), 0), names[-1], 11, faint, align=RIGHT)

    def _select(self, block_id: int, _: QPointF) -> None:
        self.session.select([block_id])
