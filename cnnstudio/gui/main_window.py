"""The window: puts the parts side by side."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QTabWidget

from cnnstudio.core.arrays import compact
from cnnstudio.data.recording import is_long
from cnnstudio.formats.models import FIRST_EXAMPLE, load, load_example
from cnnstudio.gui.canvas.bar import CanvasBar
from cnnstudio.gui.canvas.notes import NoteBubble
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.documents import Documents
from cnnstudio.gui.editing import Editing
from cnnstudio.gui.focus import Focus
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.inspector.inspector import Inspector
from cnnstudio.gui.layout import Layout
from cnnstudio.gui.learning.data_panel import DataPanel
from cnnstudio.gui.learning.datasets import DataSets
from cnnstudio.gui.learning.explainer import Explainer
from cnnstudio.gui.learning.trainer import Trainer
from cnnstudio.gui.learning.training_panel import TrainingPanel
from cnnstudio.gui.learning.why_panel import WhyPanel
from cnnstudio.gui.menus import Menus
from cnnstudio.gui.palette import Palette
from cnnstudio.gui.panels.inputs import InputsPanel
from cnnstudio.gui.panels.parameters import ParametersPanel
from cnnstudio.gui.plugins import Plugins
from cnnstudio.gui.recovery import Recovery
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import DANGER, Line, boxed, column, label
from cnnstudio.gui.worker import Worker

if TYPE_CHECKING:
    from cnnstudio.gui.plugins_dialog import PluginsDialog


class MainWindow(QMainWindow):
    def __init__(self, model: str | None = None) -> None:
        network = load(model) if model else load_example(FIRST_EXAMPLE)
        super().__init__()
        self.session = Session(network, self)
        self.plugins = Plugins(self.session)
        self.plugins_dialog: PluginsDialog | None = None
        self.editing = Editing(self.session)
        self.focus = Focus(self.session)
        self.documents = Documents(self.session, self, model)
        self.recovery = Recovery(self.documents)
        self.incoming = Incoming(self.editing, self.documents)
        self.sets = DataSets(self.session, self)
        self.trainer, self.explainer = Trainer(self.sets), Explainer(self.session)
        self.canvas = Canvas(self.editing, self.focus, self.explainer)
        self.blocks = Palette(self.canvas)
        self.bar = CanvasBar(self.canvas, self.incoming)
        self.inspector = Inspector(self.editing, self.focus)
        self.notes = NoteBubble(self.canvas)
        self.parameters, self.inputs = ParametersPanel(self.session), InputsPanel(self.incoming)
        self.data = DataPanel(self.sets, self.incoming)
        self.training = TrainingPanel(self.trainer, self.parameters.hidden.value)
        self.why = WhyPanel(self.explainer, self.trainer, self.focus, self.incoming)
        self.panels = QTabWidget(documentMode=True)
        self.totals = label(bold=True)
        self.readout = Line()
        self.problem = Line(DANGER)
        self.parts = self._arrange()
        self.menus = Menus(self)
        self._dropped = QMimeData()
        self._connect()
        self._show_totals()
        self.notes.show_first()
        self.setAcceptDrops(True)
        self.canvas.setFocus()

    def show_plugins(self) -> None:
        from cnnstudio.gui.plugins_dialog import PluginsDialog  # the installer is slow to import

        self.plugins_dialog = self.plugins_dialog or PluginsDialog(self.plugins, self)
        self.plugins.reload()  # the command line or pip may have changed them
        self.plugins_dialog.show()
        self.plugins_dialog.activateWindow()

    @property
    def is_settled(self) -> bool:
        return not any(worker.is_busy for worker in self.findChildren(Worker))

    def _connect(self) -> None:
        self.trainer.began.connect(self._turn_to_training)
        self.trainer.data_wanted.connect(self._turn_to_data)
        self.sets.told.connect(self.readout.say)
        self.sets.opened.connect(self._turn_to_data)
        self.training.samples_chosen.connect(self._turn_to_data)
        self.training.samples_chosen.connect(self.data.show_some)
        self.incoming.opened.connect(self._turn_to_inputs)
        self.session.design_changed.connect(self._show_totals)
        self.session.started.connect(self.canvas.show_start)
        self.plugins.reloaded.connect(self.blocks.refill)
        self.session.refused.connect(self._show_problem)
        self.session.state_changed.connect(self.problem.hide)
        self.canvas.pointed.connect(self.readout.say)
        self.canvas.rename_asked.connect(self.inspector.start_rename)
        self.inspector.renamed.connect(self.canvas.setFocus)

    def _arrange(self) -> Layout:
        self.panels.setAccessibleName("Panels")
        titles = "Parameters", "Input", "Data", "Training", "Why"
        pages = self.parameters, self.inputs, self.data, self.training, self.why
        for page, title in zip(pages, titles, strict=True):
            self.panels.addTab(page, title)
        stage = column(self.bar, self.notes, self.canvas)
        stage.setSpacing(0)
        self.statusBar().addWidget(self.problem, 3)
        self.statusBar().addWidget(self.readout, 1)
        self.problem.hide()
        parts = Layout(self, self.blocks, boxed(stage), self.panels, self.inspector)
        for page, share in ((self.data, 0.33), (self.training, 0.4), (self.why, 0.33)):
            parts.reserve(page, share)
        return parts

    def _turn_to_inputs(self) -> None:
        state = self.session.state
        is_series = len(state.source.samples) > 1 and self.panels.currentWidget() is self.parameters
        is_browsing = self.panels.currentWidget() in (self.data, self.why)
        if is_series or (is_long(state.sample, state.network.input) and not is_browsing):
            self.panels.setCurrentWidget(self.inputs)

    def _turn_to_data(self) -> None:
        self.parts.turn_to(self.data)

    def _turn_to_training(self) -> None:
        self.parts.turn_to(self.training)

    def _show_totals(self) -> None:
        network = self.session.network
        self.totals.setText(f"{network.parameters:,} parameters · {compact(network.macs)} MACs")

    def _show_problem(self, text: str) -> None:
        self.problem.say(text)
        self.problem.show()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if self.incoming.can_take(event.mimeData()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        # Taken after the drop has ended, since a question would hold up the app it came from.
        self._dropped, data = QMimeData(), event.mimeData()
        if data.hasUrls():
            self._dropped.setUrls(data.urls())
        if data.hasText():
            self._dropped.setText(data.text())
        if data.hasImage():
            self._dropped.setImageData(data.imageData())
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        QTimer.singleShot(0, self, self._take_dropped)

    def _take_dropped(self) -> None:
        self.incoming.take(self._dropped)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.documents.may_discard():
            self.trainer.close()
            self.recovery.close()
            self.parts.remember()
            if self.plugins_dialog:
                self.plugins_dialog.shut_down()
            for worker in self.findChildren(Worker):
                worker.close()
        else:
            event.ignore()
