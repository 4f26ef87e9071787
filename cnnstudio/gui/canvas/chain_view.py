"""Keeps the scene in step with the session."""

import math

from PySide6.QtCore import QEvent, QPoint, QSizeF
from PySide6.QtGui import QImage, QResizeEvent, QShowEvent

from cnnstudio.core.block import INPUT
from cnnstudio.data.sample import Sample
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.marks import Marks
from cnnstudio.gui.canvas.scene import ChainScene
from cnnstudio.gui.canvas.thumbnails import picture_of
from cnnstudio.gui.canvas.tiling import MOST_BARS
from cnnstudio.gui.canvas.zooming import ZoomingView
from cnnstudio.gui.explainer import Explainer
from cnnstudio.gui.focus import Focus


class ChainView(ZoomingView):
    def __init__(self, focus: Focus, explainer: Explainer) -> None:
        super().__init__()
        self.focus, self.session, self.explainer = focus, focus.session, explainer
        self.chain = ChainScene(self.session.network, self)
        self._original: tuple[Sample, QImage] | None = None
        self.setScene(self.chain)
        self.setBackgroundBrush(theme.current().canvas)
        self.session.design_changed.connect(self._show_network)
        self.session.traced.connect(self._show_trace)
        self.session.selection_changed.connect(self._show_selection)
        focus.field_found.connect(self._show_marks)
        explainer.changed.connect(self._show_trace)
        explainer.changed.connect(self._show_marks)
        self._show_network()

    def fit(self) -> None:
        """The whole chain, however small that makes it."""
        self.reset_zoom()
        if self.chain.columns.bounds.width() * self.zoom > self.viewport().width() + 1:
            self.zoom_to(self.chain.columns.bounds)

    def reset_zoom(self) -> None:
        self.is_zoomed_by_hand = False
        self.set_zoom(self.chain.columns.zoom * _enlargement())

    def show_start(self) -> None:
        self.reset_zoom()
        self.pan(QPoint(10**6, 10**6))

    def share_scale(self, shared: bool) -> None:
        self.chain.shares_scale = shared
        self._show_trace()

    def _show_network(self) -> None:
        session, chain = self.session, self.chain
        faults = {i: fault for i in session.network.ids if (fault := session.fault_of(i))}
        chain.bypassed = session.state.ablation.bypassed
        chain.show_network(
            session.state.shown, QSizeF(self.viewport().size()) / _enlargement(), faults
        )
        self._show_selection()
        self._show_marks()
        self.setSceneRect(chain.columns.bounds)
        if not self.is_zoomed_by_hand:
            self.reset_zoom()

    def _show_selection(self) -> None:
        self.chain.show_selection(self.session.selection)

    def _show_trace(self) -> None:
        trace = self.session.trace
        if trace and trace.faults != self.chain.faults:
            self._show_network()
        self.chain.show_trace(trace, self.explainer.gradients)
        self._show_caption()

    def _show_marks(self) -> None:
        focus, muted = self.focus, self.session.state.ablation.muted
        place = focus.place
        for block_id, item in self.chain.maps.items():
            cursor = place.cell if place and place.block == block_id else None
            lit = None if cursor else focus.field.get(block_id)
            channels = frozenset(channel for block, channel in muted if block == block_id)
            heat = self.explainer.heat(self.explainer.overlaid)
            unreachable, heat = (focus.unreachable, heat) if block_id == INPUT else (None, None)
            item.show_marks(Marks(lit, cursor, unreachable, channels, heat))
        self._show_caption()

    def _show_caption(self) -> None:
        if (done := self.session.computed) is None:
            self.chain.show_caption("", "")
            return
        task = done.trace.network.task
        sample, original = done.state.sample, None
        answer, *others = task.leaders(done.trace, 4) or [""]
        is_image = sample.values.ndim == 3
        text = "Draw here, or drop a picture." if is_image else "Drag the samples up and down."
        if done.notes:
            text = f"Prepared: {', '.join(done.notes)}."
        if answer and len(task.classes) > MOST_BARS:  # too many to label
            text = f"Then {', '.join(others)}.\n{text}"
        if done.notes and sample.kind == "picture":
            if self._original is None or self._original[0] is not sample:
                self._original = sample, picture_of(sample, 160)
            original = self._original[1]
        if self.focus.unreachable is not None:
            text += "\nViolet cells can never reach the output."
        self.chain.show_caption(answer and f"→ {answer}", text, original)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if not event.spontaneous():
            self.show_start()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._show_network()
        self._show_trace()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and self.scene():
            self.setBackgroundBrush(theme.current().canvas)
            self.chain.recolour()
        elif event.type() == QEvent.Type.FontChange and self.scene():
            self._show_network()
            self._show_trace()


def _enlargement() -> float:
    """Larger text takes room from the chain as well, so the chain grows by less."""
    return math.sqrt(theme.text_scale())
