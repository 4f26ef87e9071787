"""The strip above the chain: which input is shown, and how the maps are."""

from PySide6.QtWidgets import QCheckBox, QWidget

from cnnstudio.data.pen import DRAWN
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.widgets import Line, describe, row, tool


class CanvasBar(QWidget):
    def __init__(self, canvas: Canvas, incoming: Incoming) -> None:
        super().__init__()
        self.session = canvas.session
        self.sample_name = Line()
        self.clear = tool("Clear", incoming.clear, "Clear the input, to draw your own")
        self.previous = tool("‹", incoming.previous, "Previous sample (Page Up)")
        self.next = tool("›", incoming.next, "Next sample (Page Down)")
        self.shared = QCheckBox("Shared colour scale")
        describe(self.shared, "Shared colour scale", "One scale for all blocks, to compare them.")
        self.shared.toggled.connect(canvas.share_scale)
        self.gradients = QCheckBox("Gradients")
        describe(self.gradients, "Gradients", "Show what flows back from the class in the Why tab.")
        self.gradients.toggled.connect(canvas.explainer.show_gradients)
        self.fit = tool("Fit", canvas.fit, "Show the whole chain (Ctrl+0)")
        layout = row(
            self.clear,
            tool("Open input…", incoming.choose_input, "Open a file as the input"),
            self.previous,
            self.next,
            self.sample_name,
            self.gradients,
            self.shared,
            tool("−", canvas.zoom_out, "Zoom out"),
            tool("+", canvas.zoom_in, "Zoom in"),
            self.fit,
            margin=2,
        )
        layout.setStretchFactor(self.sample_name, 1)
        self.setLayout(layout)
        self.session.state_changed.connect(self._show_sample)
        self._show_sample()

    def _show_sample(self) -> None:
        state = self.session.state
        is_listed = len(state.source.samples) > 1 and state.sample.name != DRAWN
        place = f"  ({state.position + 1:,} of {len(state.source.samples):,})" if is_listed else ""
        self.sample_name.say(state.sample.name + place)
