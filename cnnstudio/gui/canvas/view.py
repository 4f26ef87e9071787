"""The canvas: turns the mouse and the keys into edits."""

from functools import partial

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QMenu

from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.chain_view import ChainView
from cnnstudio.gui.canvas.columns import Column, is_typed
from cnnstudio.gui.canvas.gestures import Moving, Wiring
from cnnstudio.gui.canvas.header import Part
from cnnstudio.gui.canvas.readout import part_text, place_text
from cnnstudio.gui.drawing.answer import Answer
from cnnstudio.gui.drawing.figures import Lanes
from cnnstudio.gui.drawing.number_box import NumberBox
from cnnstudio.gui.drawing.sheet import Sheet, Spot
from cnnstudio.gui.explainer import Explainer
from cnnstudio.gui.focus import Focus, Place
from cnnstudio.gui.grouping import Grouping
from cnnstudio.gui.pen import Stroke, type_into_input
from cnnstudio.gui.widgets import menu_text

_EDGE = 30  # pixels from the side where a drag starts to scroll
_ARROWS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Home: -9999, Qt.Key.Key_End: 9999}
_Cursor, _Button = Qt.CursorShape, Qt.MouseButton


class Canvas(ChainView):
    card_clicked = Signal()
    close_up_asked = Signal(object)  # whether for all of the block's maps
    menu_asked = Signal(object)

    def __init__(self, grouping: Grouping, focus: Focus, explainer: Explainer) -> None:
        super().__init__(grouping.editing, focus, explainer)
        self.grouping, self.targets = grouping, QMenu(self)
        self.targets.triggered.connect(self._wire)
        self.number_box = NumberBox(self, self.session.warned.emit)
        self._gesture: Wiring | None = None
        self._stroke: Stroke | None = None
        self._target: Part | Place | None = None  # of the last press
        self._scroller = QTimer(self, interval=16)
        self._scroller.timeout.connect(self._scroll_at_edge)
        self.session.traced.connect(self._hover_again)
        self.session.selection_changed.connect(self.reveal_selection)
        self.session.design_changed.connect(self.end_gesture)
        focus.field_found.connect(self._say_place)
        self.looked.connect(self.number_box.cancel)

    def add_actions(self, actions: Actions) -> None:
        actions.add("order", "Wire an arc to…", self._offer_targets, "Ctrl+R")
        actions.add("zoom", "Fit the chain", self.fit, "Ctrl+0")
        actions.add_switch("maps", "Shared colour scale", self.share_scale, False)

    @property
    def is_offering(self) -> bool:
        """Whether a block is being dragged over it."""
        return self._scroller.isActive()

    def fit(self) -> None:
        """The whole chain: folded if it is too long, and else as small as its names allow."""
        if not self.fits:
            self.grouping.fold_all()
        self.show_start()
        self.zoom_by(self.least_zoom / self.zoom)

    def offer_gap(self, on_screen: QPoint | None) -> int | None:
        """Marks and returns the gap under a block that is dragged in from outside."""
        place = None if on_screen is None else self.mapFromGlobal(on_screen)
        if place is None or not self.rect().contains(place):
            self._scroller.stop()
            self.mark(None)
            return None
        self.pointer = place
        if not self._scroller.isActive():
            self._scroller.start(60)
        self.mark_gap(gap := self.diagram.columns.gap_at(self.to_scene(place).x()))
        return gap

    def draw(self, sheet: Sheet) -> None:
        super().draw(sheet)
        for column in self.diagram.columns.between(sheet.seen.left(), sheet.seen.right()):
            if column.kernels:
                hint = "Click a kernel to see its sum, and to type into it."
                sheet.spots.append(
                    Spot(column.kernels.rect, "kernel", partial(self._open_kernel, column), hint)
                )

    def _open_kernel(self, column: Column, point: QPointF) -> None:
        if (kernels := self.diagram.kernels(column)) and (cell := kernels.cell_at(point)):
            self.session.select([column.block])
            self.focus.pin_middle(cell[0])
            self.close_up_asked.emit(False)

    def end_gesture(self) -> None:
        stroke, self._stroke, self._gesture = self._stroke, None, None
        self._scroller.stop()
        self.mark(None)
        if stroke:
            self.diagram.held_input_limit = None
            stroke.close()
            self.diagram.show_trace(self.diagram.trace)
            self.refresh()

    def _offer_targets(self) -> None:
        network, source = self.session.network, self.session.selected
        self.targets.clear()
        for target in network.ids[network.ids.index(source) + 1 :]:
            self.targets.addAction(menu_text(network.name_of(target))).setData(target)
        if self.targets.isEmpty():
            raise StudioError("An arc runs to a later block, and this one is the last.")
        port = self.header.port_of(self.diagram.columns.of_block[source]) * self.header.scale
        self.targets.popup(self.mapToGlobal(port.toPoint()))

    def _wire(self, action: QAction) -> None:
        self.editing.wire(self.session.selected, action.data())

    def reveal_selection(self) -> None:
        if self.pressed is None and self.isVisible():
            self.grouping.unfold_selection()
            self.reveal(self.session.selected)

    def _target_at(self, place: QPoint) -> Part | Place | None:
        if place.y() < self.top:
            return self.header.part_at(QPointF(place))
        point = self.to_scene(place)
        column = self.diagram.columns.at(point.x())
        figure = self.diagram.figure(column.block) if column else None
        cell = figure.cell_at(point) if figure else None
        return Place(column.block, cell) if column and cell else None

    # Pointing.

    def _hover_again(self) -> None:
        if self.pointer is not None and self.pressed is None and self.underMouse():
            self.hover(self.to_scene(self.pointer))

    def hover(self, point: QPointF) -> None:
        target = self._target_at(self.pointer) if self.pointer is not None else None
        is_cell = isinstance(target, Place) and target.block != INPUT
        self.focus.point(target if isinstance(target, Place) and is_cell else None)
        if (pointed := target.ids[-1] if isinstance(target, Part) else None) != self.header.pointed:
            self.header.pointed = pointed
            self.refresh()
        if isinstance(target, Part):
            is_card = target.kind in ("card", "band")
            self.viewport().setCursor(
                _Cursor.OpenHandCursor if is_card else _Cursor.PointingHandCursor
            )
            tag = self.header.tag_of(target.ids) if target.kind == "card" else None
            self.pointed.emit(tag.about if tag else part_text(self.session.network, target))
        elif target:
            self.viewport().setCursor(_Cursor.CrossCursor)
            self.pointed.emit(place_text(self.diagram, self.focus, target))
        else:
            super().hover(point)

    def _say_place(self) -> None:
        if self.isVisible() and (place := self.focus.place):
            self.pointed.emit(place_text(self.diagram, self.focus, place))

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        # The context menu's Mute is about the cell that was pointed at.
        if self.pressed is None and not QApplication.activePopupWidget():
            self.focus.point(None)

    # Clicks and drags.

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.pressed is not None:
            return
        super().mousePressEvent(event)
        target = self._target = self._target_at(event.position().toPoint())
        is_right, point = event.button() == _Button.RightButton, self.to_scene(event.position())
        if event.button() == _Button.MiddleButton:
            self._target = None
        elif isinstance(target, Place) and target.block == INPUT:
            self._start_stroke(point, is_right)
        elif is_right:
            if target and not {*self._ids_of(target)} <= {*self.session.selection}:
                self.session.select(self._ids_of(target))
            self.pressed = None
            self.menu_asked.emit(event.globalPosition().toPoint())
        elif isinstance(target, Part) and target.kind == "port":
            self._gesture = Wiring(self, self.editing, target.ids[-1])
        elif isinstance(target, Part) and event.modifiers():
            self._extend_selection(target.ids, event.modifiers())
            self._target = None
        elif isinstance(target, Part) and target.kind != "fold":
            if not {*target.ids} <= {*self.session.selection}:
                self.session.select(target.ids)
            self._gesture = Moving(self, self.editing, target.ids[-1])

    def _ids_of(self, target: Part | Place) -> tuple[int, ...]:
        if isinstance(target, Part):
            return target.ids
        return self.diagram.columns.of_block[target.block].ids

    def _start_stroke(self, point: QPointF, erase: bool) -> None:
        if (figure := self.diagram.figure(INPUT)) and not is_typed(self.session.network.input):
            self.diagram.held_input_limit = figure.limit if isinstance(figure, Lanes) else None
            self._stroke, self._target = Stroke(self.session, figure, point, erase), None

    def drag(self, point: QPointF, by: QPoint) -> None:
        if self._stroke:
            self._stroke.move(point)
        elif self._gesture is None:
            self.pan(by)
        elif self.has_dragged:
            self._gesture.move(self.to_view(point))
            if not self._scroller.isActive():
                self._scroller.start(16)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            return
        gesture, was_stroke = self._gesture if self.has_dragged else None, self._stroke
        self.end_gesture()
        if gesture:
            gesture.finish(event.position())
        if was_stroke or event.modifiers():
            self.pressed = None
        super().mouseReleaseEvent(event)

    def click(self, point: QPointF) -> None:
        target = self._target
        figure = self.diagram.figure(target.block) if isinstance(target, Place) else None
        if isinstance(target, Part) and target.group and target.kind == "fold":
            self.grouping.toggle_fold(target.group)
        elif isinstance(target, Part):
            self.session.select(target.ids)
            self.card_clicked.emit()
        elif isinstance(target, Place) and target.block == INPUT:
            keep = partial(type_into_input, self.session)
            self.number_box.open(partial(self.diagram.figure, INPUT), target.cell, keep)
        elif target and self.backprop.is_on and isinstance(figure, Answer):
            self.backprop.choose_class((figure.tiling.cell_at(point) or target.cell)[0])
        elif target and target != self.focus.pinned:
            self.session.select(self._ids_of(target))
            self.focus.pin(target)
        elif self.sheet.spot_at(point):
            super().click(point)
        else:
            self.focus.unpin()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        # The first click may have opened the inspector, and so moved the chain.
        target = self._target
        if isinstance(target, Part) and target.kind in ("card", "band"):
            self.close_up_asked.emit(target.group is not None)
        elif isinstance(target, Place) and target.block != INPUT:
            self.focus.pin(target)
            self.close_up_asked.emit(len(self._ids_of(target)) > 1)
        elif not isinstance(target, Part):
            self.mousePressEvent(event)

    def _scroll_at_edge(self) -> None:
        if (place := self.pointer) is None:
            return
        past = min(place.x() - _EDGE, 0) + max(place.x() - self.width() + _EDGE, 0)
        if past:
            self.pan(QPoint(-max(-40, min(40, past)), 0))
            if self._gesture:
                self._gesture.move(QPointF(place))
            else:
                self.offer_gap(self.mapToGlobal(place))

    # Keys.

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key == Qt.Key.Key_Escape:
            self.end_gesture()
            self.pressed = None
            self.focus.unpin()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.focus.pinned:
            self.close_up_asked.emit(False)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.focus.pin_middle()
        elif self.focus.take_key(key):
            pass
        elif by := _ARROWS.get(key):
            columns = self.diagram.columns
            place = columns.all.index(columns.of_block[self.session.selected]) + by
            ids = columns.all[min(max(place, 0), len(columns.all) - 1)].ids
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._extend_selection(ids, event.modifiers())
            else:
                self.session.select(ids)
        else:
            super().keyPressEvent(event)

    def _extend_selection(self, added: tuple[int, ...], keys: Qt.KeyboardModifier) -> None:
        columns, selection = self.diagram.columns, self.session.selection
        if keys & Qt.KeyboardModifier.ShiftModifier:
            first, last = (columns.all.index(columns.of_block[i]) for i in (selection[0], added[0]))
            step = 1 if last >= first else -1
            self.session.select(
                i for n in range(first, last + step, step) for i in columns.all[n].ids
            )
        elif added[0] in selection:
            self.session.select(i for i in selection if i not in added)
        else:
            self.session.select([*selection, *added])
