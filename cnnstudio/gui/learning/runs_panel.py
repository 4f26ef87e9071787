"""The Runs tab: what each run changed and what came of it."""

from weakref import WeakKeyDictionary

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget

from cnnstudio.gui.dialogs import reporting
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.learning.curves import MARKS, AccuracyChart, LossChart
from cnnstudio.gui.learning.repeat_dialog import RepeatDialog
from cnnstudio.gui.learning.runs_table import RunsTable
from cnnstudio.gui.learning.size_chart import SizeChart
from cnnstudio.gui.widgets import (
    FAINT,
    STRETCH,
    Line,
    Page,
    Switch,
    boxed,
    button,
    column,
    label,
    row,
)
from cnnstudio.project.comparison import RunRow, run_rows
from cnnstudio.project.curves import has_accuracy
from cnnstudio.project.runs import RunLog

_NONE = "Train (F5), change the network or a setting, and train again.\nEach run is listed here."


class RunsPanel(Page):
    """Its parts are made when it is first shown."""

    def __init__(self, controls: Controls) -> None:
        super().__init__()
        self.controls = controls
        self.rows: list[RunRow] = []
        self._ticks = WeakKeyDictionary[RunLog, bool]()  # as the user has set them
        self.follow(controls.changed, controls.repeated, controls.session.data_changed)

    @property
    def ticked(self) -> list[RunRow]:
        """Unless the user says otherwise, those on the data of the Training tab's runs."""
        usual = {run.data_name for run in self.controls.charted}
        return [r for r in self.rows if self._ticks.get(r.run, r.run.data_name in usual)]

    def refresh(self) -> None:
        if self.layout() is None:
            self._build()
        project = self.controls.session.project
        self.rows = run_rows(project.runs)
        self._body.setVisible(bool(self.rows))
        self._none.setVisible(not self.rows)
        is_unneeded = {
            "Data": all(map(project.is_on_open_data, project.runs)),
            "Test": not any(run.test for run in project.runs),
        }
        hidden = {title for title, is_so in is_unneeded.items() if is_so}
        self.table.show_rows(self.rows, self.ticked, hidden)
        left = len(self.controls.repeats.queue)
        self.cancel.setVisible(bool(left))
        self.cancel.setText(f"Cancel {left} repeat{'s' * (left > 1)}")
        self._show_chosen()
        self._show_chart()

    def _build(self) -> None:
        self.table, self.about = RunsTable(), label(role=FAINT, wrap=True)
        self.back = button("Go back", self._go_back, "Open the network as this run left it")
        self.repeat = button("Repeat…", self._repeat, "Over several seeds, or values of an option")
        self.rename = button("Rename", self.table.start_renaming)
        self.remove = button("Remove", self._remove, "Remove this run from the project")
        self.cancel = button("Cancel", self.controls.cancel_repeats, "Those that have ended stay")
        self.loss, self.accuracy = LossChart(self._runs), AccuracyChart(self._runs)
        self.by_size = SizeChart(lambda: self.ticked)
        self.switch, self.charts = Switch("Loss", "Accuracy", "Size"), QStackedWidget()
        for chart in (self.loss, self.accuracy, self.by_size):
            self.charts.addWidget(chart)
        self.caption = Line(FAINT)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = row(self.back, self.repeat, self.rename, self.remove, STRETCH, self.cancel)
        body = row(
            column(buttons, self.table, self.about),
            column(row(STRETCH, self.switch, STRETCH), self.charts, self.caption),
        )
        body.setSpacing(14)
        body.setStretch(0, 2)
        body.setStretch(1, 1)
        self._body, self._none = boxed(body), label(_NONE, FAINT)
        self._none.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(self._body, self._none, margin=4))
        self.switch.chosen.connect(self._show_chart)
        self.table.currentItemChanged.connect(self._show_chosen)
        self.table.header().sectionResized.connect(self._show_chosen)
        self.table.ticked.connect(self._tick)
        self.table.renamed.connect(self.controls.rename)

    def _runs(self) -> list[RunLog]:
        return [run for each in self.ticked for run in each.runs]

    def _show_chosen(self) -> None:
        if chosen := self.table.chosen:
            changed = f"Changed: {chosen.changed}. " * self.table.cuts_short(chosen)
            self.about.setText(changed + chosen.remarks())
            has_ended = bool(chosen.run.message)
            self.back.setEnabled(has_ended)
            self.repeat.setEnabled(has_ended)
            self.remove.setEnabled(chosen.run not in self.controls.trainer.runs)

    def _show_chart(self) -> None:
        self.switch.buttons[1].setVisible(is_offered := has_accuracy(self._runs()))
        if self.switch.index == 1 and not is_offered:
            self.switch.choose(0)
        self.charts.setCurrentIndex(self.switch.index)
        for chart in (self.loss, self.accuracy, self.by_size):
            chart.refresh()
        is_sized = self.charts.currentWidget() is self.by_size
        self.caption.say(self.by_size.found.title if is_sized else "  ".join(MARKS))

    def _tick(self, chosen: RunRow, is_ticked: bool) -> None:
        self._ticks[chosen.run] = is_ticked
        self._show_chart()

    def _go_back(self) -> None:
        if chosen := self.table.chosen:
            self.controls.go_back(chosen.run)

    def _repeat(self) -> None:
        if chosen := self.table.chosen:
            self.controls.sets.open_own()
            with reporting(self.window()):
                self.controls.repeats.check(chosen.run)
                RepeatDialog(chosen.run, self.controls.repeat, self.window()).open()

    def _remove(self) -> None:
        if chosen := self.table.chosen:
            self.controls.remove(chosen)
