"""The everyday commands, and the network's totals."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolBar, QToolButton

from cnnstudio.core.arrays import compact
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import label


class ToolBar(QToolBar):
    def __init__(self, session: Session, actions: Actions, examples: QMenu, exports: QMenu) -> None:
        super().__init__("Tools")
        self.session, self.totals = session, label(bold=True)
        self.setObjectName("tools")
        self.setMovable(False)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.addWidget(_drop_down(examples))
        for group in (("New", "Open", "Save"), ("Undo", "Redo"), ("Train",)):
            for name in group:
                actions.by_name[name].setIconText(name)
                self.addAction(actions.by_name[name])
            self.addSeparator()
        self.addWidget(_drop_down(exports))
        self.totals.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.totals.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.totals.setContentsMargins(0, 0, 8, 0)
        self.addWidget(self.totals)
        session.design_changed.connect(self._show_totals)
        self._show_totals()

    def _show_totals(self) -> None:
        network = self.session.network
        self.totals.setText(f"{network.parameters:,} parameters · {compact(network.macs)} MACs")


def _drop_down(menu: QMenu) -> QToolButton:
    made = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    made.setText(f"{menu.title()} ")
    made.setMenu(menu)
    return made
