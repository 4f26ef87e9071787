"""Asks what a run is to be repeated over."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLineEdit, QWidget

from cnnstudio.core.arrays import printable
from cnnstudio.core.errors import StudioError
from cnnstudio.gui.widgets import DANGER, FAINT, column, describe, fix_width, label
from cnnstudio.project.runs import RunLog
from cnnstudio.project.variations import Variation, variations

_ABOUT = (
    "One run for each value, in the background. All start from new weights and hold back the "
    "same samples. The open network stays as it is."
)


class RepeatDialog(QDialog):
    def __init__(
        self, run: RunLog, queue: Callable[[Variation, Sequence[Any]], None], parent: QWidget
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Repeat {printable(run.name)}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._queue, self._variations = queue, variations(run)
        self.over, self.values = QComboBox(maxVisibleItems=24), QLineEdit()
        self.over.addItems([printable(each.name) for each in self._variations])
        describe(self.over, "Over", "Seeds give a mean and a spread.")
        describe(self.values, "Values", "Parted by commas, or by semicolons: 3, 5; 5, 5.")
        fix_width(self.values, 40)
        self.problem = label(role=DANGER, wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Repeat", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        form = QFormLayout()
        form.addRow("Over", self.over)
        form.addRow("Values", self.values)
        about = label(_ABOUT, FAINT, wrap=True)
        self.setLayout(column(form, about, self.problem, buttons, margin=14))
        self.over.currentIndexChanged.connect(self._propose)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self._propose()

    def accept(self) -> None:
        variation = self._variations[self.over.currentIndex()]
        try:
            self._queue(variation, variation.values(self.values.text()))
        except StudioError as error:
            self.problem.setText(str(error))
            self.problem.show()
            self.adjustSize()
        else:
            super().accept()

    def _propose(self) -> None:
        self.values.setText(self._variations[self.over.currentIndex()].proposed())
        self.problem.hide()
