"""Keeps the diagram in step with the session."""

from collections.abc import Mapping

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath, QShowEvent, QTransform

from cnnstudio.core.block import INPUT
from cnnstudio.data.pen import is_blank
from cnnstudio.gui import theme
from cnnstudio.gui.backward.backprop import Backprop
from cnnstudio.gui.canvas.chain_stage import ChainStage
from cnnstudio.gui.canvas.columns import Column
from cnnstudio.gui.canvas.gauges import Gauge
from cnnstudio.gui.canvas.input_caption import InputCaption
from cnnstudio.gui.canvas.showing import Links
from cnnstudio.gui.drawing.ink import Ink
from cnnstudio.gui.drawing.marks import Marks
from cnnstudio.gui.drawing.sheet import Sheet, Spot
from cnnstudio.gui.drawing.text import wrapped_height
from cnnstudio.gui.editing import Editing
from cnnstudio.gui.explainer import Explainer
from cnnstudio.gui.focus import Focus

_INVITATION = "Drag a block here from the list on the left."


class ChainView(ChainStage):
    def __init__(self, editing: Editing, focus: Focus, explainer: Explainer) -> None:
        self.editing, self.session = editing, editing.session
        self.focus, self.explainer = focus, explainer
        super().__init__(self.session.network)
        self.backprop = Backprop(self.session)
        self.training: Mapping[int, tuple[float, float]] = {}
        self.caption = InputCaption(self.session)
        self._marker, self._ranked = Ink(), object()
        self.addItem(self._marker)
        self.session.design_changed.connect(self._show_network)
        self.session.folded_changed.connect(self._show_network)
        self.session.traced.connect(self._show_trace)
        self.session.selection_changed.connect(self._show_selection)
        focus.field_found.connect(self._show_marks)
        explainer.changed.connect(self._show_marks)
        self.backprop.changed.connect(self._show_trace)
        self._show_network()
        self._show_trace()

    def show_start(self) -> None:
        self.is_zoomed_by_hand = False
        self.look(self.home_zoom, self.bounds.topLeft())

    def reveal(self, block_id: int) -> None:
        column, seen, margin = self.diagram.columns.of_block[block_id], self.seen, 24 / self.zoom
        if column.right < seen.left() or column.left > seen.right():
            x = column.left + column.width / 2 - seen.width() / 2
        else:
            x = min(max(seen.left(), column.right + margin - seen.width()), column.left - margin)
        if column.left < seen.left() or column.right > seen.right():
            self.look(self.zoom, QPointF(x, self.corner.y()))

    def share_scale(self, shared: bool) -> None:
        self.diagram.showing.shares_scale = shared
        self._show_trace()

    def show_integers(self, shown: bool) -> None:
        self.diagram.showing.integers = shown
        self._show_trace()

    def show_training(self, sizes: Mapping[int, tuple[float, float]]) -> None:
        """Each block's size of gradient and of update, while a run lasts."""
        if sizes != self.training:
            self.training = sizes
            self._show_trace()

    def gap_x(self, gap: int) -> float:
        return self.to_view(QPointF(self.diagram.columns.gap_x(gap), 0)).x()

    def mark(self, path: QPainterPath | None) -> None:
        """Shows where a drag would land, in the header's units."""
        scale = self.header.scale
        self._marker.setTransform(QTransform.fromScale(scale, scale))
        self._marker.begin()
        if path is not None:
            self._marker.path(path, theme.current().accent, 3)
        self._marker.end(QRectF(0, 0, self.width() / scale, self.height() / scale))
        self.viewport().update()

    def mark_gap(self, gap: int) -> None:
        path, x = QPainterPath(), self.gap_x(gap) / self.header.scale
        path.addPolygon([QPointF(x, 4), QPointF(x, self.height() / self.header.scale - 8)])
        self.mark(path)

    def draw(self, sheet: Sheet) -> None:
        sheet.skips_smoothing = self.session.is_streaming
        super().draw(sheet)
        first, height = self.diagram.columns.all[0], self.diagram.columns.height
        if (figure := self.diagram.figure(INPUT)) and first.right > sheet.seen.left():
            top = figure.tiling.rect.bottom() + 6
            room = QRectF(first.left - 9, top, first.width + 16, self.bounds.bottom() - top)
            self.caption.draw(sheet, room, self.focus.unreachable is not None)
        if not self.diagram.network.blocks:
            box = QRectF(first.right + 40, height / 2 - 70, 340, 110)
            sheet.ink.box(box, sheet.colours.edge, radius=10)
            sheet.ink.text(box, _INVITATION, 14, sheet.colours.faint)

    def draw_fault(self, sheet: Sheet, column: Column, block_id: int, message: str) -> QRectF:
        box = super().draw_fault(sheet, column, block_id, message)
        if fix := self.diagram.faults[block_id].fix:
            height = wrapped_height(fix.label, 12.5, box.width() - 8)
            button = QRectF(box.left(), box.bottom(), box.width(), height + 14)
            sheet.ink.box(button, None, fill=sheet.colours.accent, radius=6)
            sheet.ink.paragraph(button.adjusted(4, 7, -4, 0), fix.label, 12.5, sheet.colours.window)
            sheet.spots.append(Spot(button, "fix", lambda _: self.editing.fix(block_id)))
        return box

    def _show_network(self) -> None:
        session, diagram = self.session, self.diagram
        diagram.network, diagram.showing.folded = session.state.shown, session.folded
        diagram.faults = {i: fault for i in session.network.ids if (fault := session.fault_of(i))}
        self.header.bypassed = session.state.ablation.bypassed
        self.rearrange()
        self._show_selection()
        self._show_marks()

    def _show_selection(self) -> None:
        self.header.selection = self.session.selection
        self.refresh()

    def _show_trace(self) -> None:
        done, diagram = self.session.computed, self.diagram
        gauges = self._gauges()
        is_turned = self.backprop.is_on != diagram.showing.is_backward
        has_other_height = bool(gauges) != bool(diagram.showing.gauges)
        diagram.showing.is_backward, diagram.showing.gauges = self.backprop.is_on, gauges
        if is_turned or has_other_height or (done and done.trace.faults != diagram.faults):
            self._show_network()
        # The channels on show are chosen anew for a new input, but not under the pen.
        keeps_rows = self.session.is_streaming or (done and done.trace.batch) is self._ranked
        self._ranked = done and done.trace.batch
        diagram.showing.gradients = self.backprop.found
        diagram.showing.is_blank = bool(done and is_blank(done.state.sample))
        trace, found = self.session.trace, self.backprop.found
        # Gradients are those of the floats, and must stand beside the answer that they come from.
        diagram.show_trace(found.trace if found and trace and trace.integers else trace, keeps_rows)
        self.header.sample_name = done.state.sample.name if done else ""
        self._show_marks()

    def _gauges(self) -> dict[int, Gauge]:
        found, update = self.backprop.found, self.backprop.last_update
        if found is None:
            return {i: Gauge(*sizes) for i, sizes in self.training.items()}
        steps = update.steps if update else found.steps(self.backprop.rate)
        return {i: Gauge(size, steps.get(i, 0), bool(update)) for i, size in found.sizes.items()}

    def _show_marks(self) -> None:
        focus, muted, showing = self.focus, self.session.state.ablation.muted, self.diagram.showing
        place, marks = focus.place, {}
        for block_id in {INPUT, *focus.field, *(block for block, _ in muted)}:
            cursor = place.cell if place and place.block == block_id else None
            lit = None if cursor else focus.field.get(block_id)
            channels = frozenset(channel for block, channel in muted if block == block_id)
            heat = self.explainer.heat(self.explainer.overlaid)
            unreachable, heat = (focus.unreachable, heat) if block_id == INPUT else (None, None)
            marks[block_id] = Marks(lit, cursor, unreachable, channels, heat)
        showing.marks = marks
        strengths = {} if showing.is_backward else focus.strengths
        showing.links = Links(place.block, place.cell, strengths) if place else None
        self.refresh()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.rearrange()
