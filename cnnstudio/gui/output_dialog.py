"""Saying what the network's output means, and naming its classes."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QPlainTextEdit, QRadioButton, QWidget

from cnnstudio.core.errors import StudioError
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import FAINT, column, label

_Button = QDialogButtonBox.StandardButton


class OutputDialog(QDialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        if not session.network.class_names:
            raise StudioError("Only an output that is a list of numbers can have classes.")
        super().__init__(parent)
        self.session, network = session, session.network
        self._classes = network.with_task("classes").task.classes
        self.is_classes = QRadioButton("The scores of classes")
        self.is_numbers = QRadioButton("Numbers to predict")
        self.names, self.count = QPlainTextEdit("\n".join(self._classes)), label(role=FAINT)
        self.names.setAccessibleName("Class names")
        self.names.setTabChangesFocus(True)
        self.buttons = QDialogButtonBox(_Button.Ok | _Button.Cancel)
        parts = self.is_numbers, self.is_classes, self.names, self.count, self.buttons
        self.setLayout(column(label("The output is:"), *parts, margin=10))
        self.setWindowTitle("Output")
        (self.is_classes if network.task.classes else self.is_numbers).setChecked(True)
        self.is_classes.toggled.connect(self._check)
        self.names.textChanged.connect(self._check)
        self.buttons.accepted.connect(self._apply)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(self.deleteLater)
        self._check()

    @property
    def _typed(self) -> list[str]:
        return [name for line in self.names.toPlainText().splitlines() if (name := line.strip())]

    def _check(self) -> None:
        is_classes, typed, needed = self.is_classes.isChecked(), self._typed, len(self._classes)
        self.names.setEnabled(is_classes)
        count = f"One name a line: {len({*typed}):,} different ones, of {needed:,}."
        self.count.setText(count if is_classes else "")
        is_named = len(typed) == len({*typed}) == needed
        self.buttons.button(_Button.Ok).setEnabled(not is_classes or is_named)

    def _apply(self) -> None:
        if self.is_classes.isChecked():
            self.session.edit("classes", lambda network: network.with_task("classes", self._typed))
        else:
            self.session.edit("task", lambda network: network.with_task("numbers", ()))
        self.accept()
