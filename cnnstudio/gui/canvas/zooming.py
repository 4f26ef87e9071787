"""Zoom and pan."""

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt
from PySide6.QtGui import QNativeGestureEvent, QPainter, QTransform, QWheelEvent
from PySide6.QtWidgets import QFrame, QGraphicsView

_ZOOM_RANGE = 0.02, 600.0


class ZoomingView(QGraphicsView):
    def __init__(self) -> None:
        super().__init__()
        self.is_zoomed_by_hand = False
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing)
        self.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.BoundingRectViewportUpdate)
        self.setOptimizationFlag(QGraphicsView.OptimizationFlag.DontAdjustForAntialiasing)
        # Scroll bars that come and go would change the room that the chain is laid out in.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    def set_zoom(self, zoom: float) -> None:
        zoom = min(max(zoom, _ZOOM_RANGE[0]), _ZOOM_RANGE[1])
        if zoom != self.zoom:
            self.setTransform(QTransform.fromScale(zoom, zoom))

    def zoom_by(self, factor: float, around: QPoint | None = None) -> None:
        around = self.viewport().rect().center() if around is None else around
        anchor = self.mapToScene(around)
        self.is_zoomed_by_hand = True
        self.set_zoom(self.zoom * factor)
        self.pan(around - self.mapFromScene(anchor))

    def zoom_in(self) -> None:
        self.zoom_by(1.4)

    def zoom_out(self) -> None:
        self.zoom_by(1 / 1.4)

    def zoom_to(self, rect: QRectF) -> None:
        room = self.viewport().size()
        self.is_zoomed_by_hand = True
        self.set_zoom(min(room.width() / rect.width(), room.height() / rect.height()))
        self.centerOn(rect.center())

    def pan(self, by: QPoint) -> None:
        self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - by.x())
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() - by.y())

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
        return super().viewportEvent(event)
