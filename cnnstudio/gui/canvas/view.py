"""The canvas: turns the mouse and the keys into edits."""

from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QMenu

from cnnstudio.core.arrays import cell_name
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.chain_view import ChainView
from cnnstudio.gui.canvas.figures import Picture
from cnnstudio.gui.canvas.gestures import Drawing, Gesture, Moving, Wiring
from cnnstudio.gui.editing import Editing
from cnnstudio.gui.explainer import Explainer
from cnnstudio.gui.focus import Focus, Place
from cnnstudio.gui.widgets import menu_text

_EDGE = 30  # pixels from the side where a drag starts to scroll
_ARROWS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Home: -9999, Qt.Key.Key_End: 9999}
_CELL_STEPS = {
    Qt.Key.Key_Left: (0, 0, -1),
    Qt.Key.Key_Right: (0, 0, 1),
    Qt.Key.Key_Up: (0, -1, 0),
    Qt.Key.Key_Down: (0, 1, 0),
    Qt.Key.Key_Comma: (-1, 0, 0),
    Qt.Key.Key_Period: (1, 0, 0),
}


class Canvas(ChainView):
    pointed = Signal(object)  # what is under the pointer, in words
    rename_asked = Signal()
    menu_asked = Signal(object)

    def __init__(self, editing: Editing, focus: Focus, explainer: Explainer) -> None:
        super().__init__(focus, explainer)
        self.editing, self.targets = editing, QMenu(self)
        self.targets.triggered.connect(self._wire)
        self._gesture: Gesture | None = None
        self._pressed: QPoint | None = None
        self._pointer: QPoint | None = None
        self._has_dragged = False
        self._scroller = QTimer(self, interval=16)
        self._scroller.timeout.connect(self._scroll_at_edge)
        self.setAccessibleName("The chain of blocks")
        self.setAcceptDrops(False)  # files go to the window
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setMouseTracking(True)
        self.session.traced.connect(self._hover_again)
        self.session.selection_changed.connect(self._reveal_selection)

    def add_actions(self, actions: Actions) -> None:
        actions.add("order", "Wire an arc to…", self._offer_targets, "Ctrl+R")
        actions.add("zoom", "Zoom in", self.zoom_in, "Ctrl++", "Ctrl+=")
        actions.add("zoom", "Zoom out", self.zoom_out, "Ctrl+-")
        actions.add("zoom", "Fit the chain", self.fit, "Ctrl+0")
        actions.add("zoom", "Normal size", self.reset_zoom, "Ctrl+1")

    def offer_gap(self, on_screen: QPoint | None) -> int | None:
        """Marks and returns the gap under a block that is dragged in from outside."""
        place = None if on_screen is None else self.viewport().mapFromGlobal(on_screen)
        if place is None or not self.viewport().rect().contains(place):
            self._scroller.stop()
            self.chain.mark(None)
            return None
        self._pointer = place
        if not self._scroller.isActive():
            self._scroller.start(60)
        gap = self.chain.columns.gap_at(self.mapToScene(place).x())
        self.chain.mark_gap(gap)
        return gap

    def _offer_targets(self) -> None:
        network, source = self.session.network, self.session.selected
        self.targets.clear()
        for target in network.ids[network.ids.index(source) + 1 :]:
            self.targets.addAction(menu_text(network.name_of(target))).setData(target)
        if self.targets.isEmpty():
            raise StudioError("An arc runs to a later block, and this one is the last.")
        port: QPoint = self.mapFromScene(self.chain.cards[source].port)
        self.targets.popup(self.viewport().mapToGlobal(port))

    def _wire(self, action: QAction) -> None:
        self.editing.wire(self.session.selected, action.data())

    def _hover_again(self) -> None:
        if self._pointer is not None and self._pressed is None:
            self._hover(self.mapToScene(self._pointer))

    def _reveal_selection(self) -> None:
        if self._pressed is None:
            self.ensureVisible(self.chain.columns.cards[self.session.selected], 20, 0)

    def _place_at(self, point: QPointF) -> Place | None:
        block_id = self.chain.columns.block_at(point.x())
        cell = None if block_id is None else self.chain.maps[block_id].cell_at(point)
        return Place(block_id, cell) if block_id and cell else None

    def _part_at(self, point: QPointF) -> tuple[int | None, str]:
        block_id = self.chain.columns.block_at(point.x())
        if block_id is None:
            return None, ""
        card = self.chain.cards[block_id]
        if QLineF(point, card.port).length() < 9:
            return block_id, "port"
        if self.chain.columns.cards[block_id].contains(point):
            return block_id, "card"
        if card.fix_button.contains(point):
            return block_id, "fix"
        return (None, "") if self.chain.maps[block_id].cell_at(point) is None else (block_id, "map")

    def _hover(self, point: QPointF) -> None:
        block_id, part = self._part_at(point)
        cursor = Qt.CursorShape
        cursors = {"port": cursor.PointingHandCursor, "fix": cursor.PointingHandCursor}
        cursors |= {"card": cursor.OpenHandCursor, "map": cursor.CrossCursor}
        self.viewport().setCursor(cursors.get(part, cursor.ArrowCursor))
        text = ""
        if block_id is not None:
            name, maps = self.session.network.name_of(block_id), self.chain.maps[block_id]
            if part == "port":
                text = "Drag onto a later block to wire an arc, or into a gap to add there."
            elif part == "card" and block_id != INPUT:
                text = f"{name}: drag it to move it, or drag its dot to wire a skip arc."
            elif (cell := maps.cell_at(point)) and (figure := maps.figure):
                is_colour = isinstance(figure, Picture) and len(figure.values) == 3
                values = figure.values[:, cell[1], cell[2]] if is_colour else [figure.values[cell]]
                place = cell_name(cell).split(", ", is_colour)[-1]
                text = f"{name}, {place}:  {', '.join(f'{value:.5g}' for value in values)}"
        self.pointed.emit(text)
        self.focus.point(self._place_at(point))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None:
            return
        self._pressed = self._pointer = event.position().toPoint()
        self._has_dragged = False
        point = self._in_scene(event)
        block_id, part = self._part_at(point)
        is_right = event.button() == Qt.MouseButton.RightButton
        if event.button() == Qt.MouseButton.MiddleButton:
            return
        if (block_id, part) == (INPUT, "map"):
            self._gesture = Drawing(self.chain, self.editing, point, erase=is_right)
        elif is_right:
            if block_id is not None and block_id not in self.session.selection:
                self.session.select([block_id])
            self._pressed = None
            self.menu_asked.emit(event.globalPosition().toPoint())
        elif block_id is None:
            return
        elif part == "port":
            self._gesture = Wiring(self.chain, self.editing, block_id)
        elif part == "card" and event.modifiers():
            self._extend_selection(block_id, event.modifiers())
        else:
            if part != "card" or block_id not in self.session.selection:
                self.session.select([block_id])
            if part == "card":
                self._gesture = Moving(self.chain, self.editing, block_id)
            elif part == "fix":
                self.editing.fix()
                self._has_dragged = True  # or the cell that takes the button's place is pinned

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        place, last = event.position().toPoint(), self._pointer
        self._pointer = place
        if self._pressed is None:
            self._hover(self._in_scene(event))
            return
        distance = (place - self._pressed).manhattanLength()
        self._has_dragged |= distance >= QApplication.startDragDistance()
        if self._gesture is None:
            self.pan(place - (last or place))
        elif not self._gesture.scrolls_at_edges:
            self._gesture.move(self._in_scene(event))
        elif self._has_dragged:
            self._gesture.move(self._in_scene(event))
            if not self._scroller.isActive():
                self._scroller.start(16)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            return
        if self._gesture and self._has_dragged:
            self._gesture.finish(self._in_scene(event))
        elif self._gesture:
            self._gesture.click()
        elif self._pressed is not None and not self._has_dragged and not event.modifiers():
            place = self._place_at(self._in_scene(event))
            if place is None or place == self.focus.pinned:
                self.focus.unpin()
            else:
                self.focus.pin(place)
        self.end_gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        block_id, part = self._part_at(self._in_scene(event))
        if block_id is None or block_id == INPUT or part not in ("card", "map"):
            self.mousePressEvent(event)
        elif part == "card":
            self.rename_asked.emit()
        elif self.is_zoomed_by_hand:
            self.reset_zoom()
        else:
            self.zoom_by(4, event.position().toPoint())

    def end_gesture(self) -> None:
        gesture, self._gesture, self._pressed = self._gesture, None, None
        self._scroller.stop()
        if gesture:
            gesture.close()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key == Qt.Key.Key_Escape:
            self.end_gesture()
            self.focus.unpin()
        elif key == Qt.Key.Key_Space:
            self.focus.toggle_play()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.focus.pin_middle()
        elif self.focus.pinned and key in _CELL_STEPS:
            self.focus.step(*_CELL_STEPS[key])
        elif by := _ARROWS.get(key):
            ids = self.session.network.ids
            block_id = ids[min(max(ids.index(self.session.selected) + by, 0), len(ids) - 1)]
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                self._extend_selection(block_id, event.modifiers())
            else:
                self.session.select([block_id])
        else:
            super().keyPressEvent(event)

    def _extend_selection(self, block_id: int, keys: Qt.KeyboardModifier) -> None:
        ids, selection = self.session.network.ids, self.session.selection
        if keys & Qt.KeyboardModifier.ShiftModifier:
            first, last = ids.index(selection[0]), ids.index(block_id)
            step = 1 if last >= first else -1
            self.session.select(ids[i] for i in range(first, last + step, step))
        elif block_id in selection:
            self.session.select(i for i in selection if i != block_id)
        else:
            self.session.select([*selection, block_id])

    def _in_scene(self, event: QMouseEvent) -> QPointF:
        return self.viewportTransform().inverted()[0].map(event.position())

    def _scroll_at_edge(self) -> None:
        if (place := self._pointer) is None:
            return
        past = min(place.x() - _EDGE, 0) + max(place.x() - self.viewport().width() + _EDGE, 0)
        if past:
            self.pan(QPoint(-max(-40, min(40, past)), 0))
            if self._gesture:
                self._gesture.move(self.mapToScene(place))
            else:
                self.offer_gap(self.viewport().mapToGlobal(place))

    def leaveEvent(self, event: QEvent) -> None:
        if self._pressed is None:
            self._pointer = None
            self.pointed.emit("")
            if not QApplication.activePopupWidget():  # its "Mute" is about this cell
                self.focus.point(None)
