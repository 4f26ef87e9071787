"""Where the window's parts lie, and how large. The next start finds them as they were left."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QMainWindow, QSplitter, QTabWidget, QWidget

from cnnstudio.gui.widgets import settings


class Layout:
    def __init__(
        self, window: QMainWindow, left: QWidget, stage: QWidget, panels: QTabWidget, right: QWidget
    ) -> None:
        self._window, self._panels, self._sides = window, panels, (left, panels, right)
        middle = self._middle = _split(Qt.Orientation.Vertical, {stage: 450, panels: 195}, grows=0)
        across = _split(Qt.Orientation.Horizontal, {left: 162, middle: 848, right: 270}, grows=1)
        self._splitters = {"layout/down": middle, "layout/across": across}
        window.setCentralWidget(across)
        room = window.screen().availableSize()
        window.resize(min(room.width(), 1600), min(room.height(), 900))
        if room.height() <= 900:  # its frame would push the status line off the screen
            window.setWindowState(Qt.WindowState.WindowMaximized)
        window.restoreGeometry(_stored("layout/window"))
        for key, splitter in self._splitters.items():
            splitter.restoreState(_stored(key))

    def remember(self) -> None:
        self.show_maps_alone(False)
        stored = settings()
        stored.setValue("layout/window", self._window.saveGeometry())
        for key, splitter in self._splitters.items():
            stored.setValue(key, splitter.saveState())

    def show_maps_alone(self, alone: bool) -> None:
        for side in self._sides:
            side.setVisible(not alone)

    def turn_to(self, panel: QWidget, share: float = 0.25) -> None:
        """Shows a panel, on at least this share of the height."""
        self._panels.setCurrentWidget(panel)
        stage, panels = self._middle.sizes()
        more = max(0, int((stage + panels) * share) - panels)
        self._middle.setSizes([stage - more, panels + more])


def _stored(key: str) -> QByteArray:
    value = settings().value(key)
    return value if isinstance(value, QByteArray) else QByteArray()


def _split(direction: Qt.Orientation, parts: dict[QWidget, int], grows: int) -> QSplitter:
    splitter = QSplitter(direction)
    for part in parts:
        splitter.addWidget(part)
    splitter.setStretchFactor(grows, 1)
    splitter.setCollapsible(grows, False)
    splitter.setSizes(list(parts.values()))
    return splitter
