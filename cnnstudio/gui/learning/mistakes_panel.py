"""The Mistakes tab."""

from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.widgets import Page


class MistakesPanel(Page):
    def __init__(self, controls: Controls, incoming: Incoming) -> None:
        super().__init__()
        self.controls, self.incoming = controls, incoming

    def refresh(self) -> None:
        pass
