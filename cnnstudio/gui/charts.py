"""pyqtgraph, set up for this app. Importing it is slow, so it waits until a chart is shown."""

import os
from typing import Any

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from cnnstudio.gui import theme
from cnnstudio.gui.widgets import column


def pyqtgraph() -> Any:
    os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"  # it would prefer a PyQt6 that is installed too
    import pyqtgraph

    return pyqtgraph


class Chart(QWidget):
    """Subclasses draw in `draw`, which runs soon after `refresh` if the chart can be seen."""

    def __init__(self, name: str, pause: int = 30) -> None:
        """It is drawn at most once in `pause` milliseconds."""
        super().__init__()
        self.plot: Any = None
        self._is_stale = True
        self._colours: theme.Theme | None = None
        self._timer = QTimer(self, singleShot=True, interval=pause)
        self._timer.timeout.connect(self._redraw)
        self._layout = column()
        self.setLayout(self._layout)
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def build(self, pg: Any) -> None:
        """Add the items to `self.plot`, once."""

    def draw(self, colours: theme.Theme) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        self._is_stale = True
        if self.isVisible() and self.plot is not None and not self._timer.isActive():
            self._timer.start()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_stale and not self._timer.isActive():
            self._timer.start()

    def showEvent(self, event: QEvent) -> None:
        if self._is_stale:
            self.refresh()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.refresh()

    def _redraw(self) -> None:
        if self.plot is None:
            pg = pyqtgraph()
            widget = pg.PlotWidget(enableMenu=False, background=None)
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.plot = widget.getPlotItem()
            # pyqtgraph makes its menu even when it is off, and leaves it without an owner.
            self.plot.ctrlMenu.setParent(widget, Qt.WindowType.Popup)
            self.plot.setMouseEnabled(False, False)
            self.plot.hideButtons()
            self._layout.addWidget(widget)
            self.build(pg)
        colours, self._is_stale = theme.current(), False
        if colours is not self._colours:
            self._colours = colours
            self.plot.getViewWidget().setBackground(colours.window)
            for side in ("left", "bottom"):
                self.plot.getAxis(side).setPen(colours.line)
                self.plot.getAxis(side).setTextPen(colours.faint)
        self.draw(colours)
