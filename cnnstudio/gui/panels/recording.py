"""A long recording: its outline, the input's window on it, and the scores over time."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy

from cnnstudio.core.arrays import Array
from cnnstudio.data.recording import is_long, length_of, overview, scores_over_time, window_length
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.figures import hairline, polygon
from cnnstudio.gui.canvas.tiling import largest
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import Page
from cnnstudio.gui.worker import Worker

_BINS = 900
_TEXT = 16  # the height of a line of labels


class RecordingView(Page):
    play_changed = Signal(bool)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.outline: tuple[Array, Array] | None = None
        self.scores: tuple[Array, Array] | None = None
        self._values: Array | None = None
        self._scored: object = None
        self._outliner, self._scorer = Worker(self), Worker(self)
        self._outliner.finished.connect(self._take_outline)
        self._scorer.finished.connect(self._take_scores)
        self._player, self._ticked, self._ahead = QTimer(self, interval=25), 0.0, 0.0
        self._player.timeout.connect(self._advance)
        self.setAccessibleName("The whole recording")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.follow(session.state_changed)

    @property
    def _lengths(self) -> tuple[int, int]:
        """Of the window, and of the recording."""
        sample = self.session.state.sample
        return window_length(sample, self.session.network.input), length_of(sample)

    def refresh(self) -> None:
        state = self.session.state
        if not is_long(state.sample, state.network.input):
            return
        if state.sample.values is not self._values:
            self._values, self.outline, self.scores, self._scored = (
                state.sample.values,
                None,
                None,
                None,
            )
            self._outliner.submit(partial(overview, state.sample, _BINS))
        if (state.network, state.ablation) != self._scored:
            self._scored = state.network, state.ablation
            has_scores = bool(state.shown.class_names)
            self._scorer.submit(
                lambda: scores_over_time(state.shown, state.sample) if has_scores else None
            )
        self.update()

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
        self.update()

    def _take_scores(self, scores: tuple[Array, Array] | None) -> None:
        self.scores = scores
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        window, length = self._lengths
        self._move_to(event.position().x() / self.width() * length - window / 2)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if by := {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}.get(Qt.Key(event.key())):
            self._move_to(self.session.state.sample.start + by * max(1, self._lengths[0] // 8))
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, sample, (window, length) = (
            theme.current(),
            self.session.state.sample,
            self._lengths,
        )
        width, half = self.width(), (self.height() - _TEXT) / 2
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colours.card)
            painter.setFont(theme.font(11))
            if self.outline is not None:
                low, high = self.outline[0].min(0), self.outline[1].max(0)
                scale = 0.47 * half / (max(largest(low), largest(high)) or 1)
                xs = (np.arange(len(low)) + 0.5) * width / len(low)
                tops, bottoms = half / 2 - high * scale, half / 2 - low * scale
                painter.setPen(hairline(colours.faint))
                painter.drawLines(list(map(QLineF, *np.stack([xs, tops, xs, bottoms]).tolist())))
                painter.drawPolyline(polygon(xs, tops))
            if self.scores is not None:
                xs = (self.scores[0] + window / 2) * width / length
                self._paint_scores(
                    painter, xs, self.scores[1], QRectF(0, half + 2, width, half - 4)
                )
            shade = QColor(colours.accent)
            shade.setAlpha(80)
            painter.fillRect(
                QRectF(sample.start / length * width, 0, max(3, window / length * width), 2 * half),
                shade,
            )
            place = (
                f"{sample.start / sample.rate:,.2f} of {length / sample.rate:,.2f} s"
                if sample.rate
                else f"{sample.start:,} of {length:,}"
            )
            painter.setPen(colours.ink)
            painter.drawText(
                QRectF(0, 2 * half, width - 4, _TEXT), Qt.AlignmentFlag.AlignRight, place
            )

    def _paint_scores(self, painter: QPainter, xs: Array, scores: Array, box: QRectF) -> None:
        """The classes that get highest, each in its own colour."""
        names, scores, left = self.session.state.shown.class_names, np.nan_to_num(scores), 4.0
        ys = box.bottom() - (scores - scores.min()) / (np.ptp(scores) or 1) * box.height()
        leaders = (
            sorted(np.argsort(-scores.max(0))[: len(theme.SERIES)])
            if len(names) == scores.shape[1]
            else []
        )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for index, colour in zip(leaders, theme.SERIES, strict=False):
            painter.setPen(hairline(QColor(colour)))
            painter.drawPolyline(polygon(xs, ys[:, index]))
            text = f"■ {names[index][:12]}  "
            painter.drawText(QPointF(left, self.height() - 4), text)
            left += painter.fontMetrics().horizontalAdvance(text)
