"""Choosing which of a table's columns are the channels."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QListWidget, QListWidgetItem, QWidget

from cnnstudio.data.columns import ColumnChoice
from cnnstudio.gui.widgets import column, label

_Button = QDialogButtonBox.StandardButton


def ask_columns(parent: QWidget, choice: ColumnChoice, channels: int) -> list[str]:
    """Empty if the user cancels."""
    dialog, names = QDialog(parent), QListWidget()
    dialog.setWindowTitle("Columns")
    names.setAccessibleName("Columns")
    names.setDragDropMode(QListWidget.DragDropMode.InternalMove)
    for name in choice.names:
        ticked = Qt.CheckState.Checked if name in choice.chosen else Qt.CheckState.Unchecked
        QListWidgetItem(name, names).setCheckState(ticked)
    buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    text = f"The network takes {channels} channel(s). Tick their columns, and drag to reorder."
    dialog.setLayout(column(label(text, wrap=True), names, buttons, margin=10))
    items = map(names.item, range(names.count() if dialog.exec() else 0))
    chosen = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]
    dialog.deleteLater()
    return chosen
