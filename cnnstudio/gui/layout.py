"""Where the window's parts lie. The inspector and the panels are folded away until wanted."""

from functools import partial

from PySide6.QtCore import QByteArray, QObject, Qt
from PySide6.QtWidgets import QMainWindow, QSplitter, QStackedWidget, QToolButton, QWidget

from cnnstudio.gui.actions import Actions
from cnnstudio.gui.status import Status
from cnnstudio.gui.style import text_scale
from cnnstudio.gui.widgets import boxed, describe, row, settings, toggle

_LEFT, _RIGHT = 146, 268  # widths


class Layout(QObject):
    def __init__(self, window: QMainWindow, left: QWidget, stage: QWidget, right: QWidget) -> None:
        super().__init__(window)
        self._window, self._left, self._right = window, left, right
        self.panels = QStackedWidget()
        self.tabs: dict[QWidget, QToolButton] = {}
        self.options = toggle("Options")
        describe(self.options, "Options", "The selected block's options and weights (F4)")
        self.options.clicked.connect(self.want_inspector)
        self._shares: dict[QWidget, float] = {}
        self._follows_clicks, self._is_wide, self._has_palette = True, False, True
        self._middle = _split(Qt.Orientation.Vertical, [stage, self.panels], grows=0)
        self._across = _split(Qt.Orientation.Horizontal, [left, self._middle, right], grows=1)
        self._middle.splitterMoved.connect(self._keep_share)
        self._across.splitterMoved.connect(self._keep_widths)
        self.panels.hide()
        right.hide()
        window.setCentralWidget(self._across)
        room = window.screen().availableSize()
        window.resize(min(room.width(), 1600), min(room.height(), 900))
        if room.height() <= 900:  # its frame would push the status line off the screen
            window.setWindowState(Qt.WindowState.WindowMaximized)
        stored = settings().value("layout/window")
        window.restoreGeometry(stored if isinstance(stored, QByteArray) else QByteArray())
        self.fit_widths()

    def add_panels(self, status: Status, *panels: tuple[str, QWidget, float]) -> None:
        """Each with its title, and its share of the height."""
        for title, panel, share in panels:
            self.panels.addWidget(panel)
            self._shares[panel], self.tabs[panel] = share, toggle(title)
            self.tabs[panel].clicked.connect(partial(self._toggle, panel))
        tabs = row(*self.tabs.values())
        tabs.setContentsMargins(4, 0, 16, 0)
        status.insertWidget(0, boxed(tabs))
        status.addPermanentWidget(self.options)

    def add_actions(self, actions: Actions) -> None:
        actions.add("parts", "Options", self.options.click, "F4")
        actions.add("parts", "Panel", partial(self._toggle, None), "F9")
        actions.add_switch("parts", "Wide maps", self.widen_maps, False, "F11")

    @property
    def panel(self) -> QWidget | None:
        return None if self.panels.isHidden() else self.panels.currentWidget()

    def turn_to(self, panel: QWidget | None) -> None:
        for each, tab in self.tabs.items():
            tab.setChecked(each is panel)
        if panel is not None:
            self.panels.setCurrentWidget(panel)
            height = round(self._middle.height() * self._shares[panel])
            self._middle.setSizes([self._middle.height() - height, height])
        self.panels.setVisible(panel is not None)

    def show_inspector(self, shown: bool) -> None:
        self.options.setChecked(shown)
        self._right.setVisible(shown)
        self.fit_widths()

    def want_inspector(self, shown: bool) -> None:
        """Once it has been folded away by hand, a click on a card leaves it so."""
        self._follows_clicks = shown
        self.show_inspector(shown)

    def offer_inspector(self) -> bool:
        """Whether that has opened it."""
        if is_opened := self._follows_clicks and self._right.isHidden() and not self._is_wide:
            self.show_inspector(True)
        return is_opened

    def show_palette(self, shown: bool) -> None:
        self._has_palette = shown
        self._left.setVisible(shown and not self._is_wide)

    def widen_maps(self, widened: bool) -> None:
        self._is_wide = widened
        self.show_palette(self._has_palette)
        if widened:
            self.turn_to(None)
            self.show_inspector(False)

    def fit_widths(self) -> None:
        left, right = (
            round(float(str(settings().value(f"layout/{key}", usual))) * text_scale())
            for key, usual in (("left", _LEFT), ("right", _RIGHT))
        )
        sides = left * (not self._left.isHidden()) + right * (not self._right.isHidden())
        self._across.setSizes([left, max(self._window.width() - sides, 200), right])

    def remember(self) -> None:
        settings().setValue("layout/window", self._window.saveGeometry())

    def _toggle(self, panel: QWidget | None, *_: object) -> None:
        panel = panel or self.panels.currentWidget()
        self.turn_to(None if panel is self.panel else panel)

    def _keep_share(self) -> None:
        if self.panel:
            self._shares[self.panel] = self.panels.height() / self._middle.height()

    def _keep_widths(self) -> None:
        for key, width in zip(("left", "", "right"), self._across.sizes(), strict=True):
            if key and width:
                settings().setValue(f"layout/{key}", width / text_scale())


def _split(direction: Qt.Orientation, parts: list[QWidget], grows: int) -> QSplitter:
    splitter = QSplitter(direction, handleWidth=1, childrenCollapsible=False)
    for part in parts:
        splitter.addWidget(part)
    splitter.setStretchFactor(grows, 1)
    return splitter
