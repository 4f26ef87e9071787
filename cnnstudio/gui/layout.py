"""Where the window's parts lie, and how large. The next start finds them as they were left."""

from PySide6.QtCore import QByteArray, QObject, Qt
from PySide6.QtWidgets import QMainWindow, QSplitter, QTabWidget, QWidget

from cnnstudio.gui.actions import Actions
from cnnstudio.gui.widgets import settings


class Layout(QObject):
    def __init__(
        self, window: QMainWindow, left: QWidget, stage: QWidget, panels: QTabWidget, right: QWidget
    ) -> None:
        super().__init__(window)
        self._window, self._panels, self._left = window, panels, left
        self._shares: dict[QWidget, float] = {}
        self._middle = _split(Qt.Orientation.Vertical, [stage, panels], grows=0)
        self._across = _split(Qt.Orientation.Horizontal, [left, self._middle, right], grows=1)
        self._splitters = {"layout/down": self._middle, "layout/across": self._across}
        self._usual: list[int] | None = None  # the heights, while a panel has more than its own
        self.reset()
        panels.currentChanged.connect(self._make_room)
        self._middle.splitterMoved.connect(self._keep_heights)
        window.setCentralWidget(self._across)
        room = window.screen().availableSize()
        window.resize(min(room.width(), 1600), min(room.height(), 900))
        if room.height() <= 900:  # its frame would push the status line off the screen
            window.setWindowState(Qt.WindowState.WindowMaximized)
        window.restoreGeometry(_stored("layout/window"))
        for key, splitter in self._splitters.items():
            splitter.restoreState(_stored(key))

    def add_actions(self, actions: Actions) -> None:
        actions.add_switch("parts", "Wide maps", self.widen_maps, False, "F11")

    def reset(self) -> None:
        self._usual = None
        self._middle.setSizes([450, 195])
        self._across.setSizes([162, max(self._window.width(), 1280) - 432, 270])

    def remember(self) -> None:
        self.widen_maps(False)
        self._panels.setCurrentIndex(0)
        stored = settings()
        stored.setValue("layout/window", self._window.saveGeometry())
        for key, splitter in self._splitters.items():
            stored.setValue(key, splitter.saveState())

    def widen_maps(self, widened: bool) -> None:
        self._left.setVisible(not widened)
        self._panels.setVisible(not widened)

    def reserve(self, panel: QWidget, share: float) -> None:
        """While it is shown, a panel gets at least this share of the height."""
        self._shares[panel] = share

    def turn_to(self, panel: QWidget) -> None:
        self._panels.setCurrentWidget(panel)
        if not self._panels.visibleRegion().boundingRect().height():  # dragged shut
            self._make_room()

    def _make_room(self) -> None:
        stage, panels = self._usual = self._usual or self._middle.sizes()
        more = int((stage + panels) * self._shares.get(self._panels.currentWidget(), 0)) - panels
        self._middle.setSizes([stage - max(more, 0), panels + max(more, 0)])
        self._usual = self._usual if more > 0 else None

    def _keep_heights(self) -> None:
        self._usual = None


def _stored(key: str) -> QByteArray:
    value = settings().value(key)
    return value if isinstance(value, QByteArray) else QByteArray()


def _split(direction: Qt.Orientation, parts: list[QWidget], grows: int) -> QSplitter:
    splitter = QSplitter(direction)
    for part in parts:
        splitter.addWidget(part)
    splitter.setStretchFactor(grows, 1)
    splitter.setCollapsible(grows, False)
    return splitter
