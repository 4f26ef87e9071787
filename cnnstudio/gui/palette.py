"""The searchable list of layers, from which blocks are dragged."""

from itertools import groupby

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QIcon, QKeyEvent, QMouseEvent, QPixmap
from PySide6.QtWidgets import QApplication, QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from cnnstudio.core.layer import Layer, summary_of
from cnnstudio.gui import theme
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.widgets import column, describe, label, tip
from cnnstudio.registry.catalogue import catalogue

_LAYER_ID = Qt.ItemDataRole.UserRole


class Palette(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas = canvas
        self.search = QLineEdit(placeholderText="Search blocks…", clearButtonEnabled=True)
        describe(self.search, "Search blocks", "Type, then Enter adds after the selected block.")
        self.list = _LayerList()
        self._ghost = label(bold=True)
        self._ghost.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._ghost.setFrameShape(QFrame.Shape.Box)
        self._ghost.setAutoFillBackground(True)
        self._ghost.setMargin(6)
        self._ghost.setParent(self)
        self._ghost.hide()
        self.setLayout(column(self.search, self.list, margin=4))
        self.search.textChanged.connect(self.refill)
        self.search.returnPressed.connect(self._add_current)
        self.list.chosen.connect(self._add_current)
        self.list.dragged.connect(self._drag)
        self.list.dropped.connect(self._drop)
        self.refill()

    def add_actions(self, actions: Actions) -> None:
        actions.add("blocks", "Add a block…", self.start_search, "Ctrl+K", "Ins")

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def refill(self) -> None:
        wanted = self.search.text().casefold().replace(" ", "")
        layers = list(catalogue().layers.values())
        families = list(dict.fromkeys(layer.category for layer in layers))
        layers.sort(key=lambda layer: families.index(layer.category))
        named = [layer for layer in layers if wanted in layer.__name__.casefold()]
        found = named or [
            layer
            for layer in layers
            if wanted in f"{layer.category}{summary_of(layer)}".casefold().replace(" ", "")
        ]
        self.list.clear()
        for category, members in groupby(found, lambda layer: layer.category):
            heading = QListWidgetItem(category, self.list)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            heading.setForeground(theme.category_colour("Shape"))
            swatch = QPixmap(4, 14)
            swatch.fill(theme.category_colour(category))
            for layer in members:
                item = QListWidgetItem(QIcon(swatch), layer.__name__, self.list)
                item.setData(_LAYER_ID, layer.id)
                item.setToolTip(tip(summary_of(layer)))
        if wanted and found:
            best = min(found, key=lambda layer: not layer.__name__.casefold().startswith(wanted))
            self.list.setCurrentItem(self.item(best.__name__))

    def item(self, name: str) -> QListWidgetItem:
        matches = self.list.findItems(name, Qt.MatchFlag.MatchExactly)
        return next(item for item in matches if item.data(_LAYER_ID))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Up) and self.search.hasFocus():
            self.list.keyPressEvent(event)
            event.accept()
        elif event.key() == Qt.Key.Key_Escape:
            self.search.clear()
            self.canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def _current(self) -> type[Layer] | None:
        item = self.list.currentItem()
        return catalogue().layers.get(item.data(_LAYER_ID)) if item else None

    def _add_current(self) -> None:
        if layer := self._current():
            self.canvas.editing.add(layer)
            self.search.clear()

    def _drag(self, on_screen: QPoint) -> None:
        if layer := self._current():
            if self._ghost.isHidden():
                self._ghost.setParent(self.window())
                self._ghost.setText(layer.__name__)
                self._ghost.adjustSize()
                self._ghost.show()
            self._ghost.move(self.window().mapFromGlobal(on_screen) + QPoint(10, 10))
            self.canvas.offer_gap(on_screen)

    def _drop(self, on_screen: QPoint | None) -> None:
        gap, layer = self.canvas.offer_gap(on_screen), self._current()
        self.canvas.offer_gap(None)
        self._ghost.hide()
        if layer and gap is not None:
            self.canvas.editing.add(layer, gap)
            self.canvas.setFocus()


class _LayerList(QListWidget):
    """Follows the mouse itself: the system's drag and drop would stop the maps while it lasts."""

    chosen = Signal()
    dragged = Signal(object)
    dropped = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._pressed: QPoint | None = None
        self.setAccessibleName("Blocks")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemDoubleClicked.connect(self.chosen)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        item = self.itemAt(event.position().toPoint())
        self._pressed = event.position().toPoint() if item and item.data(_LAYER_ID) else None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None:
            distance = (event.position().toPoint() - self._pressed).manhattanLength()
            if distance >= QApplication.startDragDistance():
                self.dragged.emit(event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self._pressed is not None:
            self._pressed = None
            self.dropped.emit(event.globalPosition().toPoint())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit()
        elif event.key() == Qt.Key.Key_Escape and self._pressed is not None:
            self._pressed = None
            self.dropped.emit(None)
        else:
            super().keyPressEvent(event)
