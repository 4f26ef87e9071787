"""A pyqtgraph plot with axes, which is built and drawn only while it can be seen."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QColor, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from cnnstudio.gui import theme
from cnnstudio.gui.widgets import column

_ABOVE = 9  # pixels, for the sign of its menu


class Chart(QWidget):
    """Subclasses draw in `draw`, which runs soon after `refresh` if the chart can be seen."""

    def __init__(self, name: str, pause: int = 30) -> None:
        """It is drawn at most once in `pause` milliseconds."""
        super().__init__()
        self.plot: Any = None
        self.is_print, self._is_stale = False, True
        self._colours: theme.Theme | None = None
        self._timer = QTimer(self, singleShot=True, interval=pause)
        self._timer.timeout.connect(self.catch_up)
        self._layout = column()
        self._layout.setContentsMargins(0, _ABOVE, 0, 0)
        self.setLayout(self._layout)
        self.setAccessibleName(name)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def build(self) -> None:
        """Add the items to `self.plot`, once."""

    def draw(self, colours: theme.Theme) -> None:
        raise NotImplementedError

    def key(self) -> list[tuple[str, QColor]]:
        """What the colours stand for, to go under a saved picture."""
        return []

    def fit_labels(self, low: float, high: float) -> None:
        """Makes room for the left axis's numbers, which pyqtgraph drops if they are too wide."""
        digits = max(len(f"{high:.0f}"), len(f"{(high - low) / 10:.1g}"), 3)
        width = self.fontMetrics().horizontalAdvance("0" * (digits + 1)) + 6
        self.plot.getAxis("left").setWidth(width)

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

    def catch_up(self) -> None:
        view, colours, self._is_stale = self.view, theme.current(), False
        if colours is not self._colours:
            self._colours = colours
            view.setBackground(colours.window)
            for side in ("left", "bottom"):
                self.plot.getAxis(side).setPen(colours.line)
                self.plot.getAxis(side).setTextPen(colours.faint)
        self.draw(colours)

    @property
    def view(self) -> Any:
        if self.plot is None:
            widget = pg.PlotWidget(enableMenu=False, background=None)
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            widget.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)  # but this chart's
            self.plot = widget.getPlotItem()
            # pyqtgraph makes its menu even when it is off, and leaves it without an owner.
            self.plot.ctrlMenu.setParent(widget, Qt.WindowType.Popup)
            self.plot.setMouseEnabled(False, False)
            self.plot.hideButtons()
            self._layout.addWidget(widget)
            widget.lower()
            self.build()
        return self.plot.getViewWidget()
