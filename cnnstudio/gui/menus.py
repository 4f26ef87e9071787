"""The menus and the tool bar: every command, with its keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QSizePolicy, QToolButton

from cnnstudio.data.generated import generated_inputs
from cnnstudio.formats.models import EXAMPLES
from cnnstudio.gui import theme
from cnnstudio.gui.class_names import ask_class_names
from cnnstudio.gui.documents import recent_files
from cnnstudio.gui.exports import ExportMenu
from cnnstudio.gui.help import show_about, show_keys
from cnnstudio.gui.widgets import commit_typing, menu_text, refit_widths, settings

if TYPE_CHECKING:
    from cnnstudio.gui.main_window import MainWindow


class Menus(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.window, self.session = window, window.session
        self.actions: dict[str, QAction] = {}
        self._scale = theme.text_scale()
        self._add_file_menu()
        self._add_edit_menu()
        self._add_input_menu()
        self._add_train_menu()
        self._add_view_menu()
        self._add_help_menu()
        self._add_tool_bar()
        self.session.state_changed.connect(self._show_history)
        window.canvas.menu_asked.connect(self._pop_up)
        QApplication.styleHints().colorSchemeChanged.connect(self._apply_settings)
        self._show_history()

    def add(self, menu: QMenu, text: str, slot: Callable[[], Any], *keys: str) -> QAction:
        action = self.actions[text.rstrip("…")] = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        if text != "Redo":  # an edit would take away what is to be redone
            action.triggered.connect(commit_typing)
        action.triggered.connect(slot)
        return action

    def _add_file_menu(self) -> None:
        menu, documents = self.window.menuBar().addMenu("&File"), self.window.documents
        self.add(menu, "New", documents.new, "Ctrl+N")
        self.add(menu, "Open…", documents.choose_and_open, "Ctrl+O")
        self.recent = menu.addMenu("Open recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self.recent.triggered.connect(self._open_recent)
        self.examples = menu.addMenu("Examples")
        self.examples.triggered.connect(self._open_example)
        for name, about in EXAMPLES.items():
            self.examples.addAction(f"{name}: {about}").setData(name)
        menu.addSeparator()
        self.add(menu, "Save", documents.save, "Ctrl+S")
        self.add(menu, "Save as…", documents.save_as, "Ctrl+Shift+S")
        self.exports = ExportMenu(documents, self.window.canvas, self.window.inspector.cell_page)
        self.exports.done.connect(self.window.readout.say)
        menu.addMenu(self.exports)
        menu.addSeparator()
        self.add(menu, "Plugins…", self.window.show_plugins, "Ctrl+Shift+P")
        menu.addSeparator()
        self.add(menu, "Quit", self.window.close, "Ctrl+Q")

    def _add_edit_menu(self) -> None:
        window, editing = self.window, self.window.editing
        menu = self.edit = window.menuBar().addMenu("&Edit")
        self.add(menu, "Undo", self.session.undo, "Ctrl+Z")
        self.add(menu, "Redo", self.session.redo, "Ctrl+Shift+Z", "Ctrl+Y")
        menu.addSeparator()
        self.add(menu, "Add a block…", window.blocks.start_search, "Ctrl+K", "Ins")
        self.add(menu, "Cut", editing.cut, "Ctrl+X")
        self.add(menu, "Copy", editing.copy, "Ctrl+C")
        self.add(menu, "Paste", window.incoming.paste, "Ctrl+V")
        self.add(menu, "Duplicate", editing.duplicate, "Ctrl+D")
        self.add(menu, "Delete", editing.delete, "Del", "Backspace")
        self.add(menu, "Select all", editing.select_all, "Ctrl+A")
        menu.addSeparator()
        self.add(menu, "Rename", window.inspector.start_rename, "F2")
        self.add(menu, "Write a note", window.notes.write, "Shift+F2")
        self.add(menu, "Class names…", partial(ask_class_names, self.session, window))
        self.add(menu, "Move left", editing.move_left, "Ctrl+Left")
        self.add(menu, "Move right", editing.move_right, "Ctrl+Right")
        self.add(menu, "Wire an arc to…", self._offer_targets, "Ctrl+R")
        self.add(menu, "Fix", editing.fix, "Ctrl+.")
        menu.addSeparator()
        self.add(menu, "Freeze or thaw", editing.toggle_frozen, "Ctrl+F")
        self.add(menu, "Bypass", editing.toggle_bypass, "Ctrl+B")
        self.add(menu, "Mute this channel", window.focus.toggle_mute, "Ctrl+M")
        self.targets = QMenu(window)
        self.targets.triggered.connect(self._wire)

    def _add_input_menu(self) -> None:
        menu, incoming = self.window.menuBar().addMenu("&Input"), self.window.incoming
        self.add(menu, "Open input…", incoming.choose_input, "Ctrl+I")
        self.add(menu, "Open a folder…", incoming.choose_folder, "Ctrl+Shift+I")
        self.add(menu, "Choose columns…", incoming.choose_columns)
        self.generated = menu.addMenu("Test input")
        self.generated.aboutToShow.connect(self._list_generated)
        self.generated.triggered.connect(self._generate)
        self.window.inputs.offer(self.generated)
        self.add(menu, "Clear", incoming.clear, "Ctrl+L")
        self.add(menu, "Next sample", incoming.next, "PgDown")
        self.add(menu, "Previous sample", incoming.previous, "PgUp")

    def _add_train_menu(self) -> None:
        menu, trainer = self.window.menuBar().addMenu("&Train"), self.window.trainer
        menu.addMenu(self.window.data.menu)
        self.add(menu, "Train", trainer.start_or_pause, "F5")
        self.add(menu, "One step", trainer.step, "F6")
        self.add(menu, "Stop", trainer.stop, "Shift+F5")
        trainer.changed.connect(self._show_training)

    def _show_training(self) -> None:
        self.actions["Train"].setText(self.window.trainer.next_move)
        self.actions["Train"].setIconText(self.window.trainer.next_move)

    def _add_view_menu(self) -> None:
        menu, canvas = self.window.menuBar().addMenu("&View"), self.window.canvas
        self.add(menu, "Zoom in", canvas.zoom_in, "Ctrl++", "Ctrl+=")
        self.add(menu, "Zoom out", canvas.zoom_out, "Ctrl+-")
        self.add(menu, "Fit the chain", canvas.fit, "Ctrl+0")
        self.add(menu, "Normal size", canvas.reset_zoom, "Ctrl+1")
        menu.addSeparator()
        self._add_switch(menu, "Notes", self.window.notes.want, self.window.notes.is_wanted)
        self.add(menu, "Next note", self.window.notes.show_next, "Ctrl+G")
        self._add_switch(menu, "Wide maps", self.window.parts.widen_maps, False, "F11")
        menu.addSeparator()
        self.appearance = self._add_choice(menu, "Appearance", theme.APPEARANCES)
        self.text_size = self._add_choice(menu, "Text size", tuple(theme.TEXT_SIZES))

    def _add_help_menu(self) -> None:
        menu = self.window.menuBar().addMenu("&Help")
        self.add(menu, "Keys", self._show_keys, "F1")
        self.add(menu, "About", partial(show_about, self.window))

    def _add_switch(
        self, menu: QMenu, text: str, slot: Callable[..., None], is_on: bool, *keys: str
    ) -> None:
        action = self.add(menu, text, slot, *keys)
        action.setCheckable(True)
        action.setChecked(is_on)

    def _add_choice(self, parent: QMenu, title: str, names: Sequence[str]) -> QMenu:
        """A setting, whose first name is its default."""
        menu, group, key = parent.addMenu(title), QActionGroup(self), title.lower()
        for name in names:
            action = group.addAction(menu.addAction(name))
            action.setCheckable(True)
            action.setChecked(name == settings().value(key, names[0]))
            action.setData([key, name])
        group.triggered.connect(self._choose_setting)
        return menu

    def _add_tool_bar(self) -> None:
        bar = self.window.addToolBar("Tools")
        bar.setObjectName("tools")
        bar.setMovable(False)
        bar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        bar.addWidget(_drop_down(self.examples))
        for group in (("New", "Open", "Save"), ("Undo", "Redo"), ("Train",)):
            for name in group:
                self.actions[name].setIconText(name)
                bar.addAction(self.actions[name])
            bar.addSeparator()
        bar.addWidget(_drop_down(self.exports))
        totals = self.window.totals
        totals.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        totals.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        totals.setContentsMargins(0, 0, 8, 0)
        bar.addWidget(totals)

    def _pop_up(self, place: QPoint) -> None:
        self.edit.popup(place)

    def _show_history(self) -> None:
        history = self.session.history
        for name, what in (("Undo", history.undo_label), ("Redo", history.redo_label)):
            self.actions[name].setEnabled(what is not None)
            self.actions[name].setText(menu_text(f"{name} {what or ''}".strip()))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in recent_files():
            self.recent.addAction(menu_text(path)).setData(path)
        if self.recent.isEmpty():
            self.recent.addAction("None yet").setEnabled(False)

    def _list_generated(self) -> None:
        self.generated.clear()
        for sample in generated_inputs(self.session.network.input):
            self.generated.addAction(sample.name).setData(sample.name)

    def _generate(self, action: QAction) -> None:
        self.window.incoming.generate(action.data())

    def _open_recent(self, action: QAction) -> None:
        self.window.documents.open(Path(action.data()))

    def _open_example(self, action: QAction) -> None:
        self.window.documents.open_example(action.data())

    def _offer_targets(self) -> None:
        network, canvas, source = self.session.network, self.window.canvas, self.session.selected
        self.targets.clear()
        for target in network.ids[network.ids.index(source) + 1 :]:
            self.targets.addAction(menu_text(network.name_of(target))).setData(target)
        if self.targets.isEmpty():
            self.session.refused.emit("An arc runs to a later block, and this one is the last.")
            return
        port: QPoint = canvas.mapFromScene(canvas.chain.cards[source].port)
        self.targets.popup(canvas.viewport().mapToGlobal(port))

    def _wire(self, action: QAction) -> None:
        self.window.editing.wire(self.session.selected, action.data())

    def _show_keys(self) -> None:
        show_keys(self.window, self.actions.items())

    def _choose_setting(self, action: QAction) -> None:
        settings().setValue(*action.data())
        self._apply_settings()

    def _refit(self) -> None:
        refit_widths(self.window)
        if self._scale != theme.text_scale():
            self._scale = theme.text_scale()
            QTimer.singleShot(50, self, self.window.parts.reset)

    def _apply_settings(self) -> None:
        theme.follow_settings()
        QTimer.singleShot(0, self, self._refit)  # once the widgets have the font


def _drop_down(menu: QMenu) -> QToolButton:
    made = QToolButton(popupMode=QToolButton.ToolButtonPopupMode.InstantPopup)
    made.setText(f"{menu.title()} ")
    made.setMenu(menu)
    return made
