"""The line at the foot of the window: what is pointed at or was done, and what went wrong."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QStatusBar, QWidget

from cnnstudio.gui.widgets import DANGER, FAINT, Line, button, fix_width, label, row
from cnnstudio.gui.worker import Worker

_STEPS = 1000


class ProgressLine(QWidget):
    """Seen only while a job that it follows takes long enough to report."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self.bar = label(), QProgressBar(maximum=_STEPS, textVisible=False)
        self.bar.setAccessibleName("Progress")
        self.bar.setMaximumHeight(self.fontMetrics().height() // 2)
        self.setLayout(row(self.text, self.bar))
        self.hide()

    def follow(self, worker: Worker) -> None:
        worker.progressed.connect(self.show_share)
        worker.rested.connect(self.hide)

    def show_share(self, what: str, share: float) -> None:
        self.text.setText(what)
        self.bar.setValue(round(share * _STEPS))
        self.show()


class Status(QStatusBar):
    def __init__(self) -> None:
        super().__init__(sizeGripEnabled=False)
        self.problem, self.readout = Line(DANGER), Line(FAINT)
        self.addWidget(self.problem, 3)
        self.addWidget(self.readout, 1)
        self.problem.hide()

    def follow(self, worker: Worker, cancel: Callable[[], None]) -> None:
        """Shows its progress, with a button that cancels it."""
        line = ProgressLine()
        fix_width(line.bar, 16)
        line.layout().addWidget(button("Cancel", cancel))  # type: ignore[union-attr]
        self.addPermanentWidget(line)
        line.hide()
        line.follow(worker)

    def say(self, text: str) -> None:
        self.readout.say(text)

    def warn(self, text: str) -> None:
        self.problem.say(text)
        self.problem.show()

    def calm(self) -> None:
        self.problem.hide()
