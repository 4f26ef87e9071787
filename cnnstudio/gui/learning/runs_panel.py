"""The Runs tab."""

from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.widgets import Page


class RunsPanel(Page):
    def __init__(self, controls: Controls) -> None:
        super().__init__()
        self.controls = controls

    def refresh(self) -> None:
        pass
