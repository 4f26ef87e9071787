"""The Training tab: the controls, the curves of each run, and its mistakes."""

import html
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QLabel, QSizePolicy, QStackedWidget, QWidget

from cnnstudio.core.arrays import Array
from cnnstudio.core.metrics import Metrics
from cnnstudio.gui.form import SettingsForm
from cnnstudio.gui.learning.confusion import ConfusionMatrix
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.learning.curves import AccuracyChart, LossChart, ShiftChart, colour_of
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
from cnnstudio.project.runs import RunLog

_FIRST = ("reset", "fine_tune", "epochs", "learning_rate", "optimizer")


class TrainingPanel(Page):
    samples_chosen = Signal(object, object, object)  # a title, a data set and indices in it

    def __init__(self, controls: Controls) -> None:
        super().__init__()
        self.controls = controls
        self.start = button("Train", controls.start_or_pause, "Start, pause or go on (F5)")
        self.step = button("Step", controls.step, "Learn from one batch (F6)")
        self.stop = button("Stop", controls.stop, "End the run, and keep its weights (Shift+F5)")
        self.compare = button(
            "Against an MLP",
            controls.compare,
            "Train this network and an MLP from new weights, then shift the inputs",
        )
        self.forget = button("Clear", controls.forget, "Remove the earlier runs")
        for each in (self.start, self.step, self.stop, self.forget):
            fix_width(each, 9)
        self.status, self.fairness = Line(), Line(FAINT)
        self._judged: RunLog | None = None
        self.form = SettingsForm(controls.session.project.settings, first=_FIRST)
        self._settings = scrolling(self.form)
        fix_width(self._settings, 33)
        self.loss = LossChart(lambda: controls.charted)
        self.accuracy = AccuracyChart(lambda: controls.charted)
        self.matrix, self.shift = ConfusionMatrix(), ShiftChart(lambda: controls.shifts)
        self.results, self.shown = QStackedWidget(), QComboBox()
        self.results.addWidget(self.matrix)
        self.results.addWidget(self.shift)
        self.shown.addItems(["", self.shift.accessibleName()])
        self.shown.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        describe(self.shown, "Result shown")
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        top = row(self.start, self.step, self.stop, self.compare, self.status, self.forget)
        top.setStretch(4, 1)
        charts = column(row(*map(_titled, (self.loss, self.accuracy))), self.legend)
        body = row(self._settings, charts, column(self.shown, self.results, self.fairness))
        body.setSpacing(12)
        body.setStretch(1, 5)
        body.setStretch(2, 3)
        self.setLayout(column(top, body, margin=4))
        self.form.edited.connect(self._keep_settings)
        self.shown.currentIndexChanged.connect(self.results.setCurrentIndex)
        self.matrix.chosen.connect(self._open_cell)
        controls.compared.connect(self._turn_to_shifts)
        controls.began.connect(self._turn_to_matrix)
        self.follow(controls.changed, controls.session.network_changed)

    def refresh(self) -> None:
        controls, trainer, settings = (
            self.controls,
            self.controls.trainer,
            self.controls.session.project.settings,
        )
        log, charted = trainer.own, controls.charted
        for chart in (self.loss, self.accuracy, self.shift):
            chart.refresh()
        self.start.setText(controls.next_move)
        self.stop.setEnabled(trainer.is_running)
        self._settings.setVisible(not trainer.is_running)
        self.compare.setEnabled(trainer.pair is None)
        self.forget.setEnabled(bool(charted))
        if self.form.value is not settings:
            self.form.set_value(settings)
        told = next(iter(trainer.runs), None)
        told = told or (charted[-2] if controls.shifts and charted[1:] else log)
        if told is None:
            is_new = not charted
            self.status.say("The defaults need no tuning." if is_new else _changed(charted[-1]))
        elif told is log and not (trainer.is_running or trainer.is_current):
            self.status.say(_changed(told))
            told = None
        else:
            self.status.say(f"{told.name}: {told.status(trainer.is_paused)}", " ".join(told.notes))
        self._judged = told
        names = told.network.task.classes if told and told.predictions else ()
        self.matrix.show_predictions(told.predictions if told and names else None, names)
        part = "Test" if told and told.predictions and told.predictions.of_test else "Validation"
        self.shown.setItemText(0, f"{part}: true class by answer")
        self._say_fairness((told.test or told.validation) if told else None)
        keys = {
            f"<span style='color:{colour_of(each).name()}'>■</span> {html.escape(each.name)}": each
            for each in reversed(charted)
        }
        scores = [f"{key} <b>{each.score}</b>" for key, each in keys.items()]
        if hidden := len(controls.session.project.runs) - len(charted):
            scores.append(f"({hidden:,} more, older or on other data)")
        self.legend.setText(" &nbsp;".join([*scores, "┈ training", "━ validation"]))
        self.legend.setToolTip("<br>".join(f"{k}: {html.escape(v.about)}" for k, v in keys.items()))

    def _say_fairness(self, metrics: Metrics | None) -> None:
        self.fairness.setVisible(bool(metrics and metrics.recall))
        if metrics and metrics.recall:
            balanced, baseline = metrics.balanced_accuracy, metrics.baseline_accuracy
            self.fairness.say(
                f"balanced {balanced:.0%} · baseline {baseline:.0%}",
                "Balanced accuracy is the mean of the classes' recalls. The baseline is the "
                f"score of always answering the commonest class.\nRecall: {metrics.recall_text()}",
            )

    def _keep_settings(self, *_: Any) -> None:
        self.controls.set_settings(self.form.value)

    def _turn_to_shifts(self) -> None:
        self.shown.setCurrentIndex(1)

    def _turn_to_matrix(self) -> None:
        self.shown.setCurrentIndex(0)

    def _open_cell(self, title: str, indices: Array) -> None:
        if self._judged and (data := self.controls.judged_on(self._judged)):
            self.samples_chosen.emit(title, data, indices)


def _changed(run: RunLog) -> str:
    return f"The network has changed since {run.name}."


def _titled(chart: QWidget) -> Any:
    title = Line(FAINT, chart.accessibleName())
    title.setAlignment(Qt.AlignmentFlag.AlignCenter)
    box = column(title, chart)
    box.setSpacing(0)
    box.setStretch(1, 1)
    return box
