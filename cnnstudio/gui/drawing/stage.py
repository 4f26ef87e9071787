"""A pyqtgraph view that can be zoomed and panned. It paints only what has changed."""

from functools import reduce

import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QBrush,
    QColor,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QSizePolicy, QWidget

from cnnstudio.gui import theme
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.style import text_scale

_MOST_ZOOM = 600.0


class Stage(pg.GraphicsView):  # type: ignore[misc]
    """Subclasses `draw`. The scene fills the view unless they set `bounds` in `arrange`.

    The mouse is handled here, since pyqtgraph would ask every item about every move.
    """

    looked = Signal()  # the part in sight has changed
    pointed = Signal(object)  # what is under the pointer, in words
    _refreshed = Signal()

    def __init__(self, name: str, is_print: bool = False) -> None:
        self.bounds = QRectF(0, 0, 1, 1)
        self.zoom = self.home_zoom = self.least_zoom = 1.0
        self.corner = QPointF()  # of the part in sight
        self.top = 0  # pixels above the zoomed part
        self.is_zoomed_by_hand = False
        self.pressed: QPoint | None = None
        self.pointer: QPoint | None = None
        self.has_dragged = False
        self._is_stale, self._is_ready = True, False
        super().__init__(background=None)
        self.box = pg.ViewBox(enableMenu=False, enableMouse=False, invertY=True)
        self.box.disableAutoRange()
        self.box.setFlags(self.box.GraphicsItemFlag.ItemHasNoContents)  # nor does it clip
        self.box.borderRect.hide()
        self.addItem(self.box)
        self.sheet = Sheet(self.box, is_print)
        self.scene().setItemIndexMethod(self.scene().ItemIndexMethod.NoIndex)
        self.setViewportUpdateMode(self.ViewportUpdateMode.NoViewportUpdate)
        self.setCacheMode(self.CacheModeFlag.CacheNone)
        self.setAccessibleName(name)
        self.setAcceptDrops(False)  # files go to the window
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self._refreshed.connect(self._catch_up_if_seen, Qt.ConnectionType.QueuedConnection)
        self._is_ready = True

    # For subclasses.

    def arrange(self) -> None:
        """Sets the scene's bounds and its usual zoom, for the view's size."""
        self.home_zoom = self.least_zoom = 1.0 if self.sheet.is_print else text_scale()
        self.bounds = QRectF(QPointF(), QSizeF(self.size()) / self.home_zoom)

    def draw(self, sheet: Sheet) -> None:
        raise NotImplementedError

    def background(self, colours: theme.Theme) -> QColor:
        return colours.canvas

    def hover(self, point: QPointF) -> None:
        spot = self.sheet.spot_at(point)
        shapes = Qt.CursorShape
        self.viewport().setCursor(shapes.PointingHandCursor if spot else shapes.ArrowCursor)
        self.pointed.emit(spot.hint if spot else "")

    def click(self, point: QPointF) -> None:
        if spot := self.sheet.spot_at(point):
            spot.click(point)

    # Drawing.

    def refresh(self) -> None:
        """It is drawn once, however often this is called meanwhile."""
        if not self._is_stale:
            self._is_stale = True
            self._refreshed.emit()

    def rearrange(self) -> None:
        self.arrange()
        self.look(self.zoom if self.is_zoomed_by_hand else self.home_zoom, self.corner)

    def catch_up(self) -> None:
        if self._is_stale and not (changed := self._redraw()).isEmpty():
            self.viewport().update(changed)

    def _catch_up_if_seen(self) -> None:
        if self.isVisible():
            self.catch_up()

    def _redraw(self) -> QRect:
        """Gives the part of the view that has changed."""
        self._is_stale, sheet = False, self.sheet
        sheet.paper = QColor("white") if sheet.is_print else self.background(theme.current())
        if self.backgroundBrush() != QBrush(sheet.paper):
            self.setBackgroundBrush(sheet.paper)
        with sheet.redrawn(self.zoom, self.seen, self.bounds):
            self.draw(sheet)
        # One rectangle, since Qt enlarges images slowly within any other shape.
        changed = reduce(QRectF.united, sheet.changed, QRectF())
        if changed.isNull():
            return QRect()
        in_view = QRectF(self.to_view(changed.topLeft()), self.to_view(changed.bottomRight()))
        return (in_view.adjusted(-3, -3, 3, 3) & QRectF(self.rect())).toAlignedRect()

    def paintEvent(self, event: QPaintEvent) -> None:
        changed = self._redraw() if self._is_stale else QRect()
        if not (changed.isEmpty() or event.rect().contains(changed)):
            self.viewport().update(changed)
        super().paintEvent(event)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if self._is_ready:
            self.rearrange()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if self._is_ready and event.type() in (QEvent.Type.PaletteChange, QEvent.Type.FontChange):
            self.rearrange()

    # Zoom and pan.

    @property
    def seen(self) -> QRectF:
        room = QSizeF(max(self.width(), 1), max(self.height() - self.top, 1))
        return QRectF(self.corner, room / self.zoom)

    def to_scene(self, place: QPoint | QPointF) -> QPointF:
        return self.corner + QPointF(place.x(), place.y() - self.top) / self.zoom

    def to_view(self, point: QPointF) -> QPointF:
        return (point - self.corner) * self.zoom + QPointF(0, self.top)

    def look(self, zoom: float, corner: QPointF) -> None:
        self.zoom = zoom = min(max(zoom, self.least_zoom), _MOST_ZOOM)
        room, bounds = self.seen.size(), self.bounds
        x = max(min(corner.x(), bounds.right() - room.width()), bounds.left())
        y = max(min(corner.y(), bounds.bottom() - room.height()), bounds.top())
        # On whole pixels, so that what is cached can be moved and need not be painted again.
        self.corner = QPointF(round(x * zoom), round(y * zoom)) / zoom
        self.box.setGeometry(QRectF(QPointF(0, self.top), room * zoom))
        self.box.setRange(self.seen, padding=0)
        self._is_stale = True
        self.viewport().update()
        self.looked.emit()

    def pan(self, by: QPoint) -> None:
        self.look(self.zoom, self.corner - QPointF(by) / self.zoom)

    def zoom_by(self, factor: float, around: QPoint | None = None) -> None:
        anchor = self.seen.center() if around is None else self.to_scene(around)
        zoom = min(max(self.zoom * factor, self.least_zoom), _MOST_ZOOM)
        self.is_zoomed_by_hand = zoom != self.home_zoom
        self.look(zoom, anchor - (anchor - self.corner) * self.zoom / zoom)

    def reset_zoom(self) -> None:
        self.zoom_by(self.home_zoom / self.zoom)
        self.is_zoomed_by_hand = False

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        is_touchpad = event.phase() != Qt.ScrollPhase.NoScrollPhase
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.pan(QPoint(turn.x() + turn.y(), 0))
        elif (is_touchpad or turn.x()) and not event.modifiers():
            self.pan(event.pixelDelta() or turn)
        else:
            self.zoom_by(1.002 ** turn.y(), event.position().toPoint())

    def viewportEvent(self, event: QEvent) -> bool:
        pinch = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch:
            self.zoom_by(1 + event.value(), event.position().toPoint())
            return True
        return bool(super().viewportEvent(event))

    # The mouse.

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.catch_up()
        self.pressed = self.pointer = event.position().toPoint()
        self.has_dragged = False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        last, self.pointer = self.pointer, event.position().toPoint()
        if self.pressed is None:
            self.hover(self.to_scene(event.position()))
            return
        distance = (self.pointer - self.pressed).manhattanLength()
        self.has_dragged |= distance >= QApplication.startDragDistance()
        self.drag(self.to_scene(event.position()), self.pointer - (last or self.pointer))

    def drag(self, point: QPointF, by: QPoint) -> None:
        self.pan(by)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_pressed, self.pressed = self.pressed is not None, None
        if was_pressed and not self.has_dragged and event.button() == Qt.MouseButton.LeftButton:
            self.click(self.to_scene(event.position()))

    def leaveEvent(self, event: QEvent) -> None:
        if self.pressed is None:
            self.pointer = None
            self.pointed.emit("")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        QWidget.keyPressEvent(self, event)


class PanelStage(Stage):
    """A stage among the widgets of a panel, which takes what room they leave."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def background(self, colours: theme.Theme) -> QColor:
        return colours.window


class ButtonStage(PanelStage):
    """All of it is one button, so Space and Return click it too."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self.click(QPointF())
        else:
            super().keyPressEvent(event)
