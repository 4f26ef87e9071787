"""The arithmetic behind the cell that is pointed at or pinned."""

import html
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QLabel, QWidget

from cnnstudio.core.arrays import Array, cell_name
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import explain
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.cards import paint_fitted
from cnnstudio.gui.canvas.figures import CENTRED, number
from cnnstudio.gui.canvas.marks import HIGHLIGHT
from cnnstudio.gui.canvas.tiling import largest
from cnnstudio.gui.focus import Focus
from cnnstudio.gui.widgets import FAINT, STRETCH, Page, boxed, button, column, label, row
from cnnstudio.gui.worker import FRAME, Worker
from cnnstudio.insight.arithmetic import Arithmetic, Patch, arithmetic
from cnnstudio.insight.field import field_text

_HINT = "Point at a cell of any map to see its sum. Click to pin it; the arrow keys then move it."
_ROW, _SIGN, _NARROWEST, _WIDEST = 20, 16, 32, 48


class CellPage(Page):
    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus, self.session = focus, focus.session
        self.shown: Arithmetic | None = None
        self.title, self.sees = label(bold=True, wrap=True), label(role=FAINT, wrap=True)
        self.lines, self.table, self.patches = label(wrap=True), QLabel(), _Patches()
        self.play = button("Play", focus.toggle_play, "Slide along the map (Space)")
        self.mute = button("Mute", focus.toggle_mute, "See what this channel contributes (Ctrl+M)")
        self.sum = boxed(column(self.title, self.lines, self.sees, self.table, self.patches))
        self.setLayout(column(row(self.play, self.mute), self.sum, STRETCH))
        self._worker = Worker(self, FRAME)
        self._worker.finished.connect(self._show)
        self._worker.failed.connect(self._show_failure)
        self.follow(focus.moved, self.session.traced)
        focus.field_found.connect(self._show_field)

    def refresh(self) -> None:
        place, trace = self.focus.place, self.session.trace
        self.play.setText("Stop" if self.focus.is_playing else "Play")
        muted = place and (place.block, place.cell[0]) in self.session.state.ablation.muted
        self.mute.setText("Unmute" if muted else "Mute")
        self.mute.setEnabled(self.focus.pinned is not None)
        self._show_field()
        values = trace.outputs.get(place.block) if trace and place else None
        shape = self.session.state.shown.steps[place.block].shape if place else None
        if not trace or not place or values is None or values.shape[1:] != shape:
            self.title.setText("")
            self._worker.submit(str)
            return
        self.title.setText(f"{trace.network.name_of(place.block)}, {cell_name(place.cell)}")
        if place.block == INPUT:
            self._worker.submit(partial(format, values[0][place.cell], ".5g"))
        else:
            self._worker.submit(partial(arithmetic, trace, place.block, place.cell))

    def _show_field(self) -> None:
        mask, network = self.focus.field.get(INPUT), self.session.state.shown
        fits = mask is not None and mask.shape == network.input.shape and self.isVisible()
        self.sees.setText(f"Sees {field_text(network, mask)}." if mask is not None and fits else "")

    def _show(self, found: Arithmetic | str) -> None:
        """A sum, or the words to show in place of one."""
        self.shown = shown = None if isinstance(found, str) else found
        lines = [shown.formula, *shown.lines] if shown else [str(found) or _HINT]
        self.lines.setText("\n".join(filter(None, lines)))
        self.table.setText(_table_markup(shown.table) if shown else "")
        self.table.setVisible(bool(shown and shown.table))
        self.patches.show_patches(shown.patches if shown else [])

    def _show_failure(self, error: BaseException) -> None:
        self._show(explain(error))


def _table_markup(rows: list[tuple[str, ...]]) -> str:
    def markup(cells: tuple[str, ...], tag: str) -> str:
        return "".join(f"<{tag} align=right>{html.escape(cell)}</{tag}>" for cell in cells)

    body = "".join(f"<tr>{markup(cells, 'td' if i else 'th')}</tr>" for i, cells in enumerate(rows))
    return f"<table width=100% cellpadding=1 style='font-size:small'>{body}</table>"


class _Patches(QWidget):
    """Each patch beside its weights or, where they are too wide for that, above them."""

    def __init__(self) -> None:
        super().__init__()
        self._patches: list[Patch] = []

    def show_patches(self, patches: list[Patch]) -> None:
        self._patches = patches
        widest = max((patch.inputs.shape[1] for patch in patches), default=0)
        self.setMinimumSize(
            QSize(widest * 28, sum(map(self._height, patches))) * theme.text_scale()
        )
        self.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.show_patches(self._patches)

    @property
    def _width(self) -> float:
        """All is laid out at the normal text size, and then scaled."""
        return self.width() / theme.text_scale()

    def _is_stacked(self, patch: Patch) -> bool:
        needed = 2 * patch.inputs.shape[1] * _NARROWEST + _SIGN
        return patch.weights is not None and needed > self._width

    def _height(self, patch: Patch) -> int:
        grid = len(patch.inputs) * _ROW
        return _ROW + 6 + (2 * grid + _SIGN if self._is_stacked(patch) else grid)

    def paintEvent(self, event: QPaintEvent) -> None:
        top, colours = 0, theme.current()
        limit = max((largest(np.where(p.padding, 0, p.inputs)) for p in self._patches), default=0)
        with QPainter(self) as painter:
            painter.scale(scale := theme.text_scale(), scale)
            seen = event.rect().top() / scale, event.rect().bottom() / scale
            for patch in self._patches:
                if top <= seen[1] and top + self._height(patch) >= seen[0]:
                    self._paint_patch(painter, patch, top, limit or 1, colours)
                top += self._height(patch)

    def _paint_patch(
        self, painter: QPainter, patch: Patch, top: int, limit: float, colours: theme.Theme
    ) -> None:
        rows, columns = patch.inputs.shape
        is_beside = patch.weights is not None and not self._is_stacked(patch)
        room = (self._width - _SIGN) / 2 if is_beside else self._width
        box = QRectF(0, top + _ROW, min(room - 1, columns * _WIDEST), rows * _ROW)
        painter.setFont(theme.font(13))
        painter.setPen(colours.ink)
        total = "" if patch.total is None else f":  Σ = {patch.total:.4g}".replace("-", "−")
        painter.drawText(
            QRectF(0, top, self._width, _ROW), Qt.AlignmentFlag.AlignVCenter, patch.title + total
        )
        _paint_grid(painter, box, patch.inputs, limit, patch.padding, patch.winner)
        if patch.weights is not None:
            shift = (box.width() + _SIGN, 0) if is_beside else (0, box.height() + _SIGN)
            other = box.translated(*shift)
            painter.setFont(theme.font(13))
            painter.setPen(colours.ink)
            painter.drawText(box | other, CENTRED, "×")
            _paint_grid(painter, other, patch.weights, largest(patch.weights) or 1)


def _paint_grid(
    painter: QPainter,
    box: QRectF,
    values: Array,
    limit: float,
    padding: Array | None = None,
    winner: Array | None = None,
) -> None:
    colours, width = theme.current(), box.width() / values.shape[1]
    pixels = colours.colours(values.astype(np.float32), limit * 1.6)  # pale, so that numbers read
    for (i, j), value in np.ndenumerate(values):
        cell = QRectF(box.left() + j * width, box.top() + i * _ROW, width - 1, _ROW - 1)
        if padding is not None and padding[i, j]:
            painter.fillRect(cell, colours.canvas)
            painter.setPen(colours.faint)
            paint_fitted(painter, cell, "pad", 10)
            continue
        painter.fillRect(cell, QColor(int(pixels[i, j])))
        painter.setPen(colours.ink_on(int(pixels[i, j])))
        won = winner is not None and bool(winner[i, j])
        paint_fitted(painter, cell, number(float(value)), 11, bold=won)
        if won:
            painter.setPen(QPen(HIGHLIGHT, 2))
            painter.drawRect(cell.adjusted(1, 1, -1, -1))
