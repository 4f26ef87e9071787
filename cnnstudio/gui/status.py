"""The line at the foot of the window: what is pointed at or was done, and what went wrong."""

from PySide6.QtWidgets import QStatusBar

from cnnstudio.gui.widgets import DANGER, Line


class Status(QStatusBar):
    def __init__(self) -> None:
        super().__init__()
        self.problem, self.readout = Line(DANGER), Line()
        self.addWidget(self.problem, 3)
        self.addWidget(self.readout, 1)
        self.problem.hide()

    def say(self, text: str) -> None:
        self.readout.say(text)

    def warn(self, text: str) -> None:
        self.problem.say(text)
        self.problem.show()

    def calm(self) -> None:
        self.problem.hide()
