"""The Input tab: sliders that disturb the input, and the samples or the recording it is from."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QPushButton, QStackedWidget

from cnnstudio.data.file_kinds import is_table
from cnnstudio.data.inputs import sample_name
from cnnstudio.data.perturb import Perturbation
from cnnstudio.data.recording import is_long
from cnnstudio.gui.form import OptionsForm
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.panels.recording import RecordingView
from cnnstudio.gui.panels.strip import SampleStrip
from cnnstudio.gui.widgets import STRETCH, Page, button, column, describe, fix_width, row
from cnnstudio.project.state import Source

_FOR_IMAGES = ("shift_down", "rotation")


class InputsPanel(Page):
    def __init__(self, incoming: Incoming) -> None:
        super().__init__()
        self.incoming, self.session = incoming, incoming.session
        self.sliders = OptionsForm(Perturbation)
        fix_width(self.sliders, 34)
        self.strip, self.recording = SampleStrip("Samples"), RecordingView(self.session)
        self.views = QStackedWidget()
        self.views.addWidget(self.strip)
        self.views.addWidget(self.recording)
        self.reset = button("Reset sliders", self._reset, "Leave the input undisturbed")
        self.generate, self.play = QPushButton("Test input"), QPushButton("Play")
        self.generate.setMenu(incoming.generated)
        self.play.setCheckable(True)
        describe(self.play, "Play", "Move the window along the recording")
        self.columns = button("Columns…", incoming.choose_columns, "Choose the table's columns")
        folder = button("Folder…", incoming.choose_folder, "Open a folder of inputs")
        buttons = column(self.reset, self.generate, folder, self.columns, self.play, STRETCH)
        buttons.setSpacing(2)
        self.setLayout(row(column(self.sliders, STRETCH), buttons, self.views, margin=4))
        self._source: Source | None = None
        self._shown: object = None
        self.sliders.edited.connect(self._perturb)
        self.sliders.sliding.connect(self.session.set_gesture)
        self.strip.chosen.connect(self._choose)
        self.play.clicked.connect(self.recording.play)
        self.recording.play_changed.connect(self.play.setChecked)
        self.follow(self.session.state_changed)

    def refresh(self) -> None:
        state, spec = self.session.state, self.session.network.input
        long = is_long(state.sample, spec)
        shown = state.perturbation, len(spec.shape), long, state.position
        if state.source is not self._source:
            self._source, samples = state.source, state.source.samples
            self.strip.thumbnails.show_samples(
                len(samples), samples.__getitem__, partial(sample_name, samples)
            )
        elif shown == self._shown:
            return
        self._shown = shown
        self.sliders.show_values(state.perturbation)
        self.sliders.show_only(
            [n for n in Perturbation.options if len(spec.shape) == 3 or n not in _FOR_IMAGES]
        )
        self.reset.setEnabled(state.perturbation != Perturbation())
        table = state.source.table
        is_cells = is_table(table) if isinstance(table, Path) else table is not None
        self.columns.setVisible(is_cells and len(spec.shape) < 3)
        self.play.setVisible(long)
        self.views.setCurrentIndex(long)
        self.strip.setCurrentIndex(self.strip.thumbnails.index(state.position))

    def _perturb(self, name: str, value: Any) -> None:
        changed = self.session.state.perturbation.with_options(**{name: value})
        self.session.change(name.replace("_", " "), perturbation=changed)

    def _reset(self) -> None:
        self.session.change("reset sliders", perturbation=Perturbation())

    def _choose(self, position: int) -> None:
        self.incoming.show(self.session.state.source, position)
