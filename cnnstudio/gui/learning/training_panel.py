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
from cnnstudio.gui.learning.curves import MARKS, AccuracyChart, LossChart, ShiftChart, colour_of
from cnnstudio.gui.widgets import (
    FAINT,
    Line,
    Page,
    boxed,
    button,
    column,
    describe,
    fix_width,
    label,
    row,
    scrolling,
    show_text,
)
from cnnstudio.learn.engines import has_torch
from cnnstudio.learn.settings import FOR_SOUNDS, Settings
from cnnstudio.project.comparison import verdict
from cnnstudio.project.curves import has_accuracy
from cnnstudio.project.runs import RunLog

_FIRST = ("reset", "fine_tune", "epochs", "patience", "learning_rate", "optimizer", "engine")
_WORDS = {"patience": "stop early", "patience=auto": "if epochs are auto", "patience=": "patience"}
_WORDS |= {"engine=numpy": "NumPy", "engine=torch": "PyTorch"}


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
            fix_width(each, 11)
        self.status, self.fairness = Line(), Line(FAINT)
        self._judged: RunLog | None = None
        self._has_torch = has_torch()
        self.form = SettingsForm(controls.session.project.settings, first=_FIRST, words=_WORDS)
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
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.remarks = label(role=FAINT, wrap=True)
        top = row(self.start, self.step, self.stop, self.compare, self.status, self.forget)
        top.setStretch(4, 1)
        self._accuracy = boxed(_titled(self.accuracy))
        self._answers = boxed(column(self.shown, self.results, self.fairness))
        both = row(boxed(_titled(self.loss)), self._accuracy)
        both.setStretch(0, 1)
        both.setStretch(1, 1)
        charts = column(both, self.legend, self.remarks)
        charts.setStretch(0, 1)
        body = row(self._settings, charts, self._answers)
        body.setSpacing(12)
        body.setStretch(1, 5)
        body.setStretch(2, 3)
        self.setLayout(column(top, body, margin=4))
        self.form.edited.connect(self._keep_settings)
        self.shown.currentIndexChanged.connect(self.results.setCurrentIndex)
        self.matrix.chosen.connect(self._open_cell)
        controls.compared.connect(self._turn_to_shifts)
        controls.began.connect(self._turn_to_matrix)
        self.follow(
            controls.changed, controls.session.network_changed, controls.session.data_changed
        )

    def refresh(self) -> None:
        controls, trainer = self.controls, self.controls.trainer
        network, settings = controls.session.network, controls.session.project.settings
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
        # A file from another machine may ask for PyTorch, and that choice must be open to change.
        self.form.show_row("engine", self._has_torch or settings.engine != Settings.engine)
        opened = controls.session.project.opened
        for name in FOR_SOUNDS:
            is_set = getattr(settings, name) is not None
            self.form.show_row(name, is_set or bool(opened and opened.data.is_sound))
        reported = next(iter(trainer.runs), None)
        reported = reported or (controls.shifts[0].run if controls.shifts else log)
        if reported is None:
            is_new = not charted
            self.status.say("The defaults need no tuning." if is_new else _changed(charted[-1]))
        elif controls.shifts:
            self.status.say(verdict([curve.run for curve in controls.shifts]))
        elif reported is log and not (trainer.is_running or trainer.is_current):
            self.status.say(_changed(reported))
            reported = None
        else:
            self.status.say(
                f"{reported.name}: {reported.status(trainer.is_paused)}", " ".join(reported.notes)
            )
        self._judged = reported
        names = reported.network.task.classes if reported and reported.predictions else ()
        self.matrix.show_predictions(reported.predictions if reported and names else None, names)
        part = (
            "Test"
            if reported and reported.predictions and reported.predictions.of_test
            else "Validation"
        )
        self.shown.setItemText(0, f"{part}: true class by answer")
        self._say_fairness((reported.test or reported.validation) if reported else None)
        remarks = (
            " ".join(filter(None, (reported.held_back, reported.overfitting))) if reported else ""
        )
        show_text(self.remarks, remarks)
        has_classes = has_accuracy(charted) if charted else bool(network.task.classes)
        self._accuracy.setVisible(has_classes)
        self._answers.setVisible(has_classes)
        self._show_key(charted)

    def _show_key(self, charted: list[RunLog]) -> None:
        keys = {
            f"<span style='color:{colour_of(each).name()}'>■</span> {html.escape(each.name)}": each
            for each in reversed(charted)
        }
        parts = [f"{key} <b>{each.score}</b>" for key, each in keys.items()]
        if hidden := len(self.controls.session.project.runs) - len(charted):
            parts.append(f"({hidden:,} more under Runs)")
        whole = (f"<span style='white-space:nowrap'>{part}</span>" for part in [*parts, *MARKS])
        self.legend.setText(" &nbsp; ".join(whole) if charted else "")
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
