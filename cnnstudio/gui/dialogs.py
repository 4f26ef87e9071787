"""Messages and questions. Text in them is always plain, never markup."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.gui.widgets import menu_text


def message_box(parent: QWidget | None, text: str, details: str = "") -> QMessageBox:
    box = QMessageBox(QMessageBox.Icon.Warning, "CNN Studio", text, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDetailedText(details)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return box


def ask(
    parent: QWidget, text: str, choices: Mapping[str, Callable[[], object]], other: str = ""
) -> QMessageBox:
    """A question whose first choice is the default. `other` names the button that does nothing.

    The chosen job waits for the click to end, since it may let Qt delete the box.
    """
    return _question(
        parent, text, [*choices], lambda name: QTimer.singleShot(0, parent, choices[name]), other
    )


def chosen(parent: QWidget, text: str, *names: str) -> str:
    """Waits for the answer, which is empty for Cancel."""
    answers: list[str] = []
    _question(parent, text, names, answers.append).exec()
    return "".join(answers)


def _question(
    parent: QWidget, text: str, names: Sequence[str], take: Callable[[str], object], other: str = ""
) -> QMessageBox:
    box = message_box(parent, text)
    box.setIcon(QMessageBox.Icon.Question)
    made = [box.addButton(menu_text(name), QMessageBox.ButtonRole.AcceptRole) for name in names]
    box.setDefaultButton(made[0])
    cancel = box.addButton(QMessageBox.StandardButton.Cancel)
    cancel.setText(other or cancel.text())

    def follow(_: int) -> None:
        if (clicked := box.clickedButton()) in made:
            take(names[made.index(clicked)])

    box.finished.connect(follow)
    return box


def ask_where_to_save(parent: QWidget, title: str, start: Path, kinds: str) -> Path | None:
    dialog = QFileDialog(parent, title, str(start), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    # Added by the dialog, so that its question about replacing a file is about the right one.
    dialog.setDefaultSuffix(start.suffix)
    path = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return path


def accept_then(dialog: QDialog, job: Callable[[], object]) -> None:
    """The job waits for the dialog's event to end, since it may let Qt delete the dialog."""
    if dialog.isVisible():
        dialog.accept()
        QTimer.singleShot(0, dialog.parent() or dialog, job)


@contextmanager
def reporting(parent: QWidget) -> Iterator[None]:
    """Shows a mistake, or a file that cannot be used, as one message."""
    try:
        yield
    except (StudioError, OSError, MemoryError) as error:
        message_box(parent, explain(error)).open()
