"""A block's options, its sources, and its formulas with its own numbers in them."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QGuiApplication
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QSizePolicy, QWidget

from cnnstudio.core.block import Block
from cnnstudio.core.formulas import formulas
from cnnstudio.core.layer import Layer, summary_of
from cnnstudio.gui.editing import Editing
from cnnstudio.gui.form import OptionsForm
from cnnstudio.gui.widgets import (
    DANGER,
    FAINT,
    STRETCH,
    button,
    column,
    describe,
    label,
    menu_text,
    row,
    show_text,
)

_MOST_FORMULAS = 5


class BlockPage(QWidget):
    def __init__(self, editing: Editing) -> None:
        super().__init__()
        self.editing, self.session = editing, editing.session
        self.about = label(role=FAINT, wrap=True)
        self.fault = label(role=DANGER, wrap=True)
        self.fix = button("", lambda: editing.fix(), "Mend this block")
        self.details = button("Copy details", self._copy_details, "For the plugin's author")
        self.form, self._kind = OptionsForm(Layer), Layer
        self.sources = QPushButton()
        self.sources.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        describe(self.sources, "Reads from", "The earlier blocks that this one reads.")
        self._source_menu = QMenu(self)
        self._source_menu.aboutToShow.connect(self._list_sources)
        self._source_menu.triggered.connect(self._wire)
        self.sources.setMenu(self._source_menu)
        reads = row(label("reads"), self.sources)
        reads.setStretch(1, 1)
        self.bypass = QCheckBox("Bypass")
        describe(self.bypass, "Bypass", "Only the view changes, not the network (Ctrl+B).")
        self.bypass.clicked.connect(self._toggle_bypass)
        self.frozen = QCheckBox("Frozen")
        describe(self.frozen, "Frozen", "Training leaves its weights as they are (Ctrl+F).")
        self.frozen.clicked.connect(editing.toggle_frozen)
        self.formulas = [(label(bold=True), label(wrap=True)) for _ in range(_MOST_FORMULAS)]
        for _, lines in self.formulas:
            lines.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        sums = [part for pair in self.formulas for part in pair]
        faults, ticks = (self.fault, self.fix, self.details), row(self.bypass, self.frozen)
        self._column = column(self.about, *faults, self.form, reads, ticks, *sums, STRETCH)
        self.setLayout(self._column)

    @property
    def block(self) -> Block:
        return self.session.network.block(self.session.selected)

    def refresh(self) -> None:
        network, block = self.session.network, self.block
        if type(block.layer) is not self._kind:
            self._replace_form(type(block.layer))
        self.form.show_values(block.layer)
        step = network.steps[block.id]
        self.sources.setText(menu_text(", ".join(map(network.name_of, step.sources))))
        self.bypass.setChecked(block.id in self.session.state.ablation.bypassed)
        self.frozen.setChecked(block.frozen)
        self.frozen.setVisible(bool(step.specs))
        sections = formulas(block.layer, step)
        for index, (heading, lines) in enumerate(self.formulas):
            title, text = sections[index] if index < len(sections) else ("", [])
            show_text(heading, title)
            show_text(lines, "\n".join(text))
        self.show_fault()

    def show_fault(self) -> None:
        fault = self.session.fault_of(self.block.id)
        show_text(self.fault, fault.message if fault else "")
        self.fix.setText(menu_text(fault.fix.label) if fault and fault.fix else "")
        self.fix.setVisible(bool(fault and fault.fix))
        self.details.setVisible(bool(fault and fault.details))

    def _replace_form(self, kind: type[Layer]) -> None:
        old, self.form, self._kind = self.form, OptionsForm(kind), kind
        self._column.replaceWidget(old, self.form)
        if any(field.slider.isSliderDown() for field in old.fields.values()):
            self.session.set_gesture(False)  # its release will never be heard
        old.blockSignals(True)
        old.hide()
        old.deleteLater()
        self.form.edited.connect(self._set_option)
        self.form.sliding.connect(self.session.set_gesture)
        self.about.setText(summary_of(kind))

    def _set_option(self, name: str, value: Any) -> None:
        block_id = self.block.id
        self.session.edit(name, lambda network: network.with_options(block_id, **{name: value}))

    def _toggle_bypass(self) -> None:
        self.editing.toggle_bypass()
        self.refresh()

    def _list_sources(self) -> None:
        network, block_id = self.session.network, self.block.id
        self._source_menu.clear()
        for source in reversed(network.ids[: network.ids.index(block_id)]):
            action = self._source_menu.addAction(menu_text(network.name_of(source)))
            action.setCheckable(True)
            action.setChecked(source in network.steps[block_id].sources)
            action.setData(source)

    def _wire(self, action: QAction) -> None:
        self.editing.wire(action.data(), self.block.id)

    def _copy_details(self) -> None:
        if fault := self.session.fault_of(self.block.id):
            QGuiApplication.clipboard().setText(f"{fault.message}\n\n{fault.details}")
