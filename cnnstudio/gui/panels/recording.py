"""A long recording: its outline, the input's window on it, and the scores over time."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QShowEvent

from cnnstudio.core.arrays import Array
from cnnstudio.data.recording import is_long, length_of, overview, scores_over_time, window_length
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import PanelStage
from cnnstudio.gui.drawing.text import LEFT, RIGHT, text_width
from cnnstudio.gui.drawing.tiling import largest
from cnnstudio.gui.plot_menu import PlotMenu, Rows
from cnnstudio.gui.session import Session
from cnnstudio.gui.worker import Worker

_BINS = 900
_TEXT = 16  # the height of a line of labels


def envelope(lows: Array, highs: Array) -> Array:
    """The lowest and the highest of all channels by turns, each about its own usual level.

    A sensor's offset, such as gravity, would otherwise flatten the outline to a band.
    """
    lows, highs = np.nan_to_num(lows), np.nan_to_num(highs)
    levels = np.median(lows / 2 + highs / 2, axis=1, keepdims=True)
    return np.stack([(lows - levels).min(0), (highs - levels).max(0)], 1).ravel()


class RecordingView(PanelStage):
    play_changed = Signal(bool)

    def __init__(self, session: Session) -> None:
        super().__init__("The whole recording")
        self.session = session
        self.outline: tuple[Array, Array] | None = None
        self.scores: tuple[Array, Array] | None = None
        self._values: Array | None = None
        self._scored: object = None
        self._outliner, self._scorer = Worker(self), Worker(self)
        self._outliner.finished.connect(self._take_outline)
        self._scorer.finished.connect(self._take_scores)
        self._scorer.failed.connect(self._drop_scores)
        self._player, self._ticked, self._ahead = QTimer(self, interval=25), 0.0, 0.0
        self._player.timeout.connect(self._advance)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.viewport().setCursor(Qt.CursorShape.SizeHorCursor)
        session.state_changed.connect(self._follow)
        PlotMenu(self, self._rows)

    def _rows(self) -> Rows:
        """The scores over time, or else the outline."""
        if self.scores is not None:
            yield "Window start", *self.session.state.shown.class_names
            yield from ((start, *scores) for start, scores in zip(*self.scores, strict=True))
        elif self.outline is not None:
            yield "Lowest", "Highest"
            yield from zip(self.outline[0].min(0), self.outline[1].max(0), strict=True)

    @property
    def _lengths(self) -> tuple[int, int]:
        """Of the window, and of the recording."""
        sample = self.session.state.sample
        return window_length(sample, self.session.network.input), length_of(sample)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow()

    def _follow(self) -> None:
        state = self.session.state
        if not self.isVisible() or not is_long(state.sample, state.network.input):
            return
        if state.sample.values is not self._values:
            self._values = state.sample.values
            self.outline = self.scores = self._scored = None
            self._outliner.cancel()
            self._scorer.cancel()
            self._outliner.submit(partial(overview, state.sample, _BINS))
        if (state.network, state.ablation) != self._scored:
            self._scored = state.network, state.ablation
            has_scores = bool(state.shown.class_names)
            self._scorer.submit(
                lambda: scores_over_time(state.shown, state.sample) if has_scores else None
            )
        self.refresh()

    def play(self, on: bool) -> None:
        window, length = self._lengths
        if on and self.session.state.sample.start >= length - window:
            self._move_to(0)
        self._ticked = time.monotonic()
        (self._player.start if on else self._player.stop)()
        self.play_changed.emit(on)

    def _advance(self) -> None:
        sample, now, (window, length) = self.session.state.sample, time.monotonic(), self._lengths
        if not self.isVisible() or sample.start >= length - window:
            self.play(False)
            return
        # In real time where there is a rate, and else a window every two seconds.
        self._ahead += (now - self._ticked) * (sample.rate or window / 2)
        self._ticked, (whole, self._ahead) = now, divmod(self._ahead, 1)
        self._move_to(sample.start + int(whole))

    def _move_to(self, start: float) -> None:
        state, (window, length) = self.session.state, self._lengths
        start = int(max(0, min(start, length - window)))
        if start != state.sample.start:
            self.session.revise(replace(state, sample=replace(state.sample, start=start)))

    def _take_outline(self, outline: tuple[Array, Array]) -> None:
        self.outline = outline
        self.refresh()

    def _take_scores(self, scores: tuple[Array, Array] | None) -> None:
        self.scores = scores
        self.refresh()

    def _drop_scores(self) -> None:
        """The canvas says which block has failed."""
        self._take_scores(None)

    def hover(self, point: QPointF) -> None:
        pass

    def click(self, point: QPointF) -> None:
        window, length = self._lengths
        self._move_to(point.x() / self.bounds.width() * length - window / 2)

    def drag(self, point: QPointF, by: QPoint) -> None:
        self.click(point)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if by := {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key())):
            self._move_to(self.session.state.sample.start + by * max(1, self._lengths[0] // 8))
        else:
            super().keyPressEvent(event)

    def draw(self, sheet: Sheet) -> None:
        colours, state = sheet.colours, self.session.state
        if not is_long(sample := state.sample, state.network.input):
            return
        (window, length), width = self._lengths, self.bounds.width()
        half = (self.bounds.height() - _TEXT) / 2
        sheet.back.box(QRectF(0, 0, width, 2 * half), colours.line, fill=colours.card)
        if self.outline is not None:
            ends = envelope(*self.outline)
            ys = half / 2 - ends * 0.47 * half / (largest(ends) or 1)
            sheet.curves(np.linspace(0, width, len(ends)), ys, colours.faint)
        if self.scores is not None:
            xs = (self.scores[0] + window / 2) * width / length
            self._draw_scores(sheet, xs, self.scores[1], QRectF(0, half + 2, width, half - 4))
        shown = QRectF(sample.start / length * width, 0, max(3, window / length * width), 2 * half)
        sheet.ink.box(shown, None, fill=theme.faded(colours.accent, 0.3))
        place = (
            f"{sample.start / sample.rate:,.2f} of {length / sample.rate:,.2f} s"
            if sample.rate
            else f"{sample.start:,} of {length:,}"
        )
        sheet.ink.text(QRectF(0, 2 * half, width - 4, _TEXT), place, 11, colours.ink, align=RIGHT)

    def _draw_scores(self, sheet: Sheet, xs: Array, scores: Array, box: QRectF) -> None:
        """The classes that get highest, each in its own colour."""
        names, scores, left = self.session.state.shown.class_names, np.nan_to_num(scores), 4.0
        if len(names) != scores.shape[1]:
            return
        ys = box.bottom() - (scores - scores.min()) / (np.ptp(scores) or 1) * box.height()
        leaders = sorted(np.argsort(-scores.max(0))[: len(theme.SERIES)])
        for index, colour in zip(leaders, map(QColor, theme.SERIES), strict=False):
            sheet.curves(xs, ys[:, index], colour)
            text = f"■ {names[index][:12]}  "
            key = QRectF(left, self.bounds.height() - _TEXT, text_width(text, 11), _TEXT)
            sheet.ink.text(key, text, 11, colour, align=LEFT)
            left = key.right()
