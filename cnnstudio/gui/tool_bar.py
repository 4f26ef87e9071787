"""The everyday commands, the choice of view, and the network's totals."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QToolBar, QToolButton

from cnnstudio.core.arrays import compact
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import STRETCH, Line, Switch, boxed, row

_SIGNS = {"Undo": "↩", "Redo": "↪"}


class ToolBar(QToolBar):
    def __init__(self, session: Session, actions: Actions, views: Switch, exports: QMenu) -> None:
        super().__init__("Tools")
        self.session, self.totals = session, Line()
        self.setObjectName("tools")
        self.setMovable(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.buttons: dict[str, QToolButton] = {}
        for name in ("Examples", "New", "Open", "Save", "Undo", "Redo", "Train"):
            actions.by_name[name].setIconText(_SIGNS.get(name, name))
            self.buttons[name] = QToolButton()
            self.buttons[name].setDefaultAction(actions.by_name[name])
        *files, train = self.buttons.values()
        train.setObjectName("primary")
        exporter = _drop_down(exports)
        exporter.setObjectName("outlined")
        self.totals.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        left, right = row(*files, STRETCH), row(self.totals, train, exporter)
        right.setStretch(0, 1)
        right.setSpacing(9)
        parts = row(left, views, right)
        parts.setStretch(0, 4)
        parts.setStretch(2, 5)
        self.addWidget(boxed(parts))
        session.design_changed.connect(self._show_totals)
        self._show_totals()

    def _show_totals(self) -> None:
        network = self.session.network
        count = (
            f"{network.parameters:,}" if network.parameters < 1e6 else compact(network.parameters)
        )
        shorter = f"{count} parameters", f"{count} params", count
        self.totals.say(f"{count} parameters · {compact(network.macs)} MACs", shorter=shorter)


def _drop_down(menu: QMenu) -> QToolButton:
    made = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    made.setText(f"{menu.title()} ▾")
    made.setMenu(menu)
    return made
