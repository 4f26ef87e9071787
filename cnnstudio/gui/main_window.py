"""The window: puts the parts side by side."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, QPoint, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QMainWindow

from cnnstudio.data.recording import is_long
from cnnstudio.formats.models import is_example
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.appearance import Appearance
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.data.data_panel import DataPanel
from cnnstudio.gui.data.datasets import DataSets
from cnnstudio.gui.device.panel import DevicePanel
from cnnstudio.gui.device.quantiser import Quantiser
from cnnstudio.gui.documents import Documents, first_project, remember
from cnnstudio.gui.editing import Editing
from cnnstudio.gui.explainer import Explainer
from cnnstudio.gui.exports import ExportMenu
from cnnstudio.gui.focus import Focus
from cnnstudio.gui.grouping import Grouping
from cnnstudio.gui.help import add_help
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.inspector.inspector import Inspector
from cnnstudio.gui.layout import Layout
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.learning.mistakes_panel import MistakesPanel
from cnnstudio.gui.learning.runs_panel import RunsPanel
from cnnstudio.gui.learning.training_panel import TrainingPanel
from cnnstudio.gui.learning.why_panel import WhyPanel
from cnnstudio.gui.live.live import Live
from cnnstudio.gui.live.menu import LiveMenu
from cnnstudio.gui.output_dialog import OutputDialog
from cnnstudio.gui.palette import Palette
from cnnstudio.gui.panels.inputs import InputsPanel
from cnnstudio.gui.panels.parameters import ParametersPanel
from cnnstudio.gui.plugins import Plugins
from cnnstudio.gui.recovery import Recovery
from cnnstudio.gui.session import Session
from cnnstudio.gui.status import Status
from cnnstudio.gui.style import style_sheet
from cnnstudio.gui.tool_bar import ToolBar
from cnnstudio.gui.views import Views
from cnnstudio.gui.worker import Worker

if TYPE_CHECKING:
    from cnnstudio.gui.plugins_dialog import PluginsDialog

_AT_A_BLOCK = (
    ("Close-up", "Fold or unfold"),
    ("Cut", "Copy", "Paste", "Duplicate", "Delete"),
    ("Group", "Ungroup", "Repeat", "Save to the palette"),
    ("Freeze or thaw", "Bypass", "Mute this channel"),
)


class MainWindow(QMainWindow):
    def __init__(self, model: str | None = None) -> None:
        project, awaited = first_project(model)
        super().__init__()
        self.session, self.status = Session(project, self), Status()
        self.plugins = Plugins(self.session, self.status)
        self.plugins_dialog: PluginsDialog | None = None
        self.editing = Editing(self.session)
        self.focus = Focus(self.session)
        self.documents = Documents(self.session, self)
        self.recovery = Recovery(self.documents, self.status)
        self.incoming = Incoming(self.editing, self.documents, self.status)
        self.sets = DataSets(self.incoming, self.status)
        self.controls, self.explainer = Controls(self.sets, self.status), Explainer(self.session)
        self.grouping = Grouping(self.editing)
        self.canvas = Canvas(self.grouping, self.focus, self.explainer)
        self.views, self.blocks = Views(self.canvas, self.incoming), Palette(self.canvas)
        self.inspector, self._offered_at = Inspector(self.grouping), 0.0
        self.parameters, self.inputs = ParametersPanel(self.session), InputsPanel(self.incoming)
        self.data, self.training = DataPanel(self.sets, self.incoming), TrainingPanel(self.controls)
        self.runs = RunsPanel(self.controls)
        self.mistakes = MistakesPanel(self.controls, self.incoming)
        self.why = WhyPanel(self.explainer, self.controls, self.focus, self.incoming)
        self.device = DevicePanel(Quantiser(self.controls, self.status))
        self.exports = ExportMenu(self.documents, self.views)
        self.live = Live(self.session, self)
        self.live_menu = LiveMenu(self.live, self.controls, self.views)
        self.appearance = Appearance(self)
        self.parts = self._arrange()
        self.commands = self._gather_commands()
        self.tools = ToolBar(self.session, self.commands, self.views.switch, self.exports)
        self.addToolBar(self.tools)
        self.setStyleSheet(style_sheet())
        self._dropped = QMimeData()
        self._connect()
        self.views.notes.show_first()
        self.setAcceptDrops(True)
        self.canvas.setFocus()
        if model and not is_example(model):
            remember(Path(model))
        if awaited:
            QTimer.singleShot(0, self, lambda: self.documents.open_example(awaited))
        self.incoming.reopen()
        self.sets.follow_project()

    def show_plugins(self) -> None:
        from cnnstudio.gui.plugins_dialog import PluginsDialog  # the installer is slow to import

        self.plugins_dialog = self.plugins_dialog or PluginsDialog(self.plugins, self)
        self.plugins.reload()  # the command line or pip may have changed them
        self.plugins_dialog.show()
        self.plugins_dialog.activateWindow()

    @property
    def is_settled(self) -> bool:
        return not any(worker.is_busy for worker in self.findChildren(Worker))

    def _gather_commands(self) -> Actions:
        actions = Actions(self.menuBar(), self.status)
        for feature in (
            *(self.documents, self.blocks, self.editing, self.grouping, self.incoming),
            *(self.inspector, self.focus, self.views, self.data, self.controls, self.parts),
            self.device,
            self.live_menu,
            self.appearance,
        ):
            feature.add_actions(actions)
        actions.add_menu("save", self.exports)
        actions.add("naming", "Output…", lambda: OutputDialog(self.session, self).open())
        actions.add("plugins", "Plugins…", self.show_plugins, "Ctrl+Shift+P")
        actions.add("quit", "Quit", self.close, "Ctrl+Q")
        add_help(actions, self)
        return actions

    def _connect(self) -> None:
        self.controls.began.connect(self._turn_to_training)
        self.controls.changed.connect(self._show_training)
        self.controls.data_wanted.connect(self._turn_to_data)
        self.sets.opened.connect(self._turn_to_data)
        self.training.samples_chosen.connect(self._turn_to_data)
        self.training.samples_chosen.connect(self.data.show_some)
        self.incoming.opened.connect(self._turn_to_inputs)
        self.plugins.reloaded.connect(self.blocks.refill)
        self.session.warned.connect(self.status.warn)
        self.explainer.failed.connect(self.status.warn)
        self.session.state_changed.connect(self.status.calm)
        self.live.changed.connect(self.status.calm)
        self.live_menu.teaching_began.connect(self._fold_panel)
        self.exports.done.connect(self.status.say)
        self.documents.loaded.connect(self.status.say)
        self.views.pointed.connect(self.status.say)
        self.device.pointed.connect(self.status.say)
        self.device.wanted.connect(self._turn_to_device)
        self.device.integers.toggled.connect(self.canvas.show_integers)
        self.views.turned.connect(self.parts.show_palette)
        self.grouping.saved.connect(self.status.say)
        self.grouping.saved.connect(self.blocks.show_groups)
        self.canvas.menu_asked.connect(self._pop_up)
        self.canvas.card_clicked.connect(self._offer_inspector)
        self.canvas.close_up_asked.connect(self._take_back_inspector)
        self.inspector.wanted.connect(self.parts.want_inspector)
        self.inspector.renamed.connect(self.views.focus_stage)
        self.appearance.resized.connect(self.parts.fit_widths)

    def _pop_up(self, place: QPoint) -> None:
        self.commands.pop_up(place, _AT_A_BLOCK)

    def _arrange(self) -> Layout:
        self.setStatusBar(self.status)
        parts = Layout(self, self.blocks, self.views, self.inspector)
        parts.add_panels(
            self.status,
            ("Parameters", self.parameters, 0.36),
            ("Input", self.inputs, 0.28),
            ("Data", self.data, 0.34),
            ("Training", self.training, 0.42),
            ("Runs", self.runs, 0.42),
            ("Mistakes", self.mistakes, 0.38),
            ("Why", self.why, 0.34),
            ("Device", self.device, 0.36),
        )
        return parts

    def _show_training(self) -> None:
        trainer = self.controls.trainer
        progress = trainer.own.progress if trainer.own and trainer.own in trainer.runs else []
        self.canvas.show_training(progress[-1].sizes if progress else {})

    def _offer_inspector(self) -> None:
        self._offered_at = time.monotonic() if self.parts.offer_inspector() else 0.0

    def _take_back_inspector(self) -> None:
        """A double click begins with a click, which was not meant to open it."""
        if time.monotonic() - self._offered_at < 2 * QApplication.doubleClickInterval() / 1000:
            self.parts.show_inspector(False)

    def _turn_to_inputs(self) -> None:
        state, panel = self.session.state, self.parts.panel
        is_series = state.source.origin.kind == "files" and len(state.source.samples) > 1
        is_browsing = panel in (self.data, self.why)
        is_wanted = is_series and panel in (None, self.parameters)
        if is_wanted or (is_long(state.sample, state.network.input) and not is_browsing):
            self.parts.turn_to(self.inputs)

    def _fold_panel(self) -> None:
        self.parts.turn_to(None)

    def _turn_to_data(self) -> None:
        self.parts.turn_to(self.data)

    def _turn_to_device(self) -> None:
        self.parts.turn_to(self.device)

    def _turn_to_training(self) -> None:
        if not self.live_menu.is_teaching:  # which tells of the run, and needs the canvas
            self.parts.turn_to(self.training)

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
            self.live.stop()
            self.controls.close()
            self.recovery.close()
            self.parts.remember()
            if self.plugins_dialog:
                self.plugins_dialog.shut_down()
            for worker in self.findChildren(Worker):
                worker.close()
        else:
            event.ignore()
