"""The list of keys, and the credits."""

from collections.abc import Iterable
from importlib.metadata import version
from importlib.resources import files

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QMessageBox, QTreeWidget, QTreeWidgetItem, QWidget

from cnnstudio.gui.actions import Actions
from cnnstudio.gui.dialogs import message_box
from cnnstudio.gui.widgets import column

_IN_THE_CHAIN = {
    "Select a block; with Shift, several": "←  →  Home  End",
    "Pin a cell; again, open its close-up": "Enter",
    "Unpin; leave the close-up": "Esc",
    "Move the pinned cell": "←  →  ↑  ↓",
    "Change the pinned cell's channel": ",  .",
    "Slide the kernel across the map": "Space",
    "Erase on the input": "right button",
    "Zoom; pan": "wheel; drag the background",
}


def add_help(actions: Actions, parent: QWidget) -> None:
    actions.add("help", "Keys", lambda: show_keys(parent, actions.by_name.items()), "F1")
    actions.add("help", "About", lambda: show_about(parent))


def show_keys(parent: QWidget, actions: Iterable[tuple[str, QAction]]) -> QDialog:
    form = QKeySequence.SequenceFormat.NativeText
    keys = {name: "  or  ".join(k.toString(form) for k in a.shortcuts()) for name, a in actions}
    listing = QTreeWidget()
    listing.setRootIsDecorated(False)
    listing.setAccessibleName("Keys")
    listing.setHeaderLabels(["To", "Press"])
    listing.setAlternatingRowColors(True)
    pairs = (_IN_THE_CHAIN | keys).items()
    listing.addTopLevelItems([QTreeWidgetItem([name, text]) for name, text in pairs if text])
    listing.resizeColumnToContents(0)
    dialog = QDialog(parent)
    dialog.setWindowTitle("Keys")
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setLayout(column(listing, margin=6))
    dialog.resize(listing.columnWidth(0) * 2, parent.height() * 4 // 5)
    dialog.show()
    return dialog


def show_about(parent: QWidget) -> None:
    assets = files("cnnstudio_assets")
    parts = assets / "data" / "CREDITS", assets / "fonts" / "LICENSE"
    credits = "\n\n".join(part.read_text("utf-8") for part in parts)
    text = (
        f"CNN Studio {version('cnnstudio')}, under the MIT licence.\n\n"
        "The digits are from MNIST, and the typeface is Inter. The details give credits."
    )
    box = message_box(parent, text, credits)
    box.setIcon(QMessageBox.Icon.NoIcon)
    box.setIconPixmap(parent.windowIcon().pixmap(64))
    box.open()
