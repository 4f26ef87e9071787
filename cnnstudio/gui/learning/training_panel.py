"""The Training tab: the controls, the curves of each run, and its mistakes."""

import html
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QLabel, QSizePolicy, QStackedWidget, QWidget

from cnnstudio.core.arrays import Array
from cnnstudio.gui.form import SettingsForm
from cnnstudio.gui.learning.confusion import ConfusionMatrix
from cnnstudio.gui.learning.curves import AccuracyChart, LossChart, ShiftChart, colour_of
from cnnstudio.gui.learning.run_log import RunLog
from cnnstudio.gui.learning.trainer import Trainer
from cnnstudio.gui.widgets import (
    FAINT,
    Line,
    Page,
    button,
    column,
    describe,
    fix_width,
    row,
    scrolling,
)

_FIRST = ("reset", "fine_tune", "epochs", "learning_rate", "optimizer")


class TrainingPanel(Page):
    samples_chosen = Signal(object, object, object)  # a title, a data set and indices in it

    def __init__(self, trainer: Trainer, hidden_units: Callable[[], int]) -> None:
        super().__init__()
        self.trainer, self._hidden_units = trainer, hidden_units
        self.start = button("Train", trainer.start_or_pause, "Start, pause or go on (F5)")
        self.step = button("Step", trainer.step, "Learn from one batch (F6)")
        self.stop = button("Stop", trainer.stop, "End the run, and keep its weights (Shift+F5)")
        self.compare = button(
            "Against an MLP",
            self._compare,
            "Train this network and an MLP from new weights, then shift the inputs",
        )
        self.forget = button("Clear", trainer.forget, "Remove the earlier runs' curves")
        for each in (self.start, self.step, self.stop, self.forget):
            fix_width(each, 9)
        self.status = Line()
        self._judged: RunLog | None = None
        self.form = SettingsForm(trainer.settings, first=_FIRST)
        self._settings = scrolling(self.form)
        fix_width(self._settings, 33)
        self.loss, self.accuracy = LossChart(trainer), AccuracyChart(trainer)
        self.matrix, self.shift = ConfusionMatrix(), ShiftChart(trainer)
        self.results, self.shown = QStackedWidget(), QComboBox()
        self.results.addWidget(self.matrix)
        self.results.addWidget(self.shift)
        self.shown.addItems(["True class (rows) by answer", self.shift.accessibleName()])
        self.shown.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        describe(self.shown, "Result shown")
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        top = row(self.start, self.step, self.stop, self.compare, self.status, self.forget)
        top.setStretch(4, 1)
        charts = column(row(*map(_titled, (self.loss, self.accuracy))), self.legend)
        body = row(self._settings, charts, column(self.shown, self.results))
        body.setStretch(1, 5)
        body.setStretch(2, 3)
        self.setLayout(column(top, body, margin=4))
        self.form.edited.connect(self._keep_settings)
        self.shown.currentIndexChanged.connect(self.results.setCurrentIndex)
        self.matrix.chosen.connect(self._open_cell)
        trainer.compared.connect(self._turn_to_shifts)
        trainer.began.connect(self._turn_to_matrix)
        self.follow(trainer.changed, trainer.session.network_changed)

    def refresh(self) -> None:
        trainer, log = self.trainer, self.trainer.own
        self.start.setText(trainer.next_move)
        self.stop.setEnabled(trainer.is_running)
        self._settings.setVisible(not trainer.is_running)
        self.compare.setEnabled(trainer.pair is None)
        self.forget.setEnabled(bool(trainer.logs))
        if self.form.value is not trainer.settings:
            self.form.set_value(trainer.settings)
        told = next((each for each in trainer.logs if not each.end), None)
        told = told or (trainer.logs[-2] if trainer.shifts and trainer.logs[1:] else log)
        if told is None:
            self.status.say("The defaults need no tuning.")
        elif told is log and not (trainer.is_running or trainer.is_current):
            self.status.say(f"The network has changed since {told.name}.")
            told = None
        else:
            self.status.say(f"{told.name}: {told.status(trainer.is_paused)}", " ".join(told.notes))
        self._judged = told
        names = told.network.task.classes if told and told.predictions else ()
        self.matrix.show_predictions(told.predictions if told else None, names)
        keys = {
            f"<span style='color:{colour_of(trainer, each.name)}'>■</span> "
            f"{html.escape(each.name)}": each
            for each in reversed(trainer.logs)
        }
        scores = [f"{key} <b>{each.score}</b>" for key, each in keys.items()]
        self.legend.setText(" &nbsp;".join([*scores, "┈ training", "━ validation"]))
        self.legend.setToolTip("<br>".join(f"{k}: {html.escape(v.about)}" for k, v in keys.items()))

    def _keep_settings(self, *_: Any) -> None:
        self.trainer.settings = self.form.value

    def _compare(self) -> None:
        self.trainer.compare(self._hidden_units())

    def _turn_to_shifts(self) -> None:
        self.shown.setCurrentIndex(1)

    def _turn_to_matrix(self) -> None:
        self.shown.setCurrentIndex(0)

    def _open_cell(self, title: str, indices: Array) -> None:
        if log := self._judged:
            self.samples_chosen.emit(title, log.judged_on, indices)


def _titled(chart: QWidget) -> Any:
    title = Line(FAINT, chart.accessibleName())
    title.setAlignment(Qt.AlignmentFlag.AlignCenter)
    box = column(title, chart)
    box.setSpacing(0)
    box.setStretch(1, 1)
    return box
