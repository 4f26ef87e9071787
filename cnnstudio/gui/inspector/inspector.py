"""The selected block's name, over its pages."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QTabWidget, QWidget

from cnnstudio.core.block import INPUT
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.editing import Editing
from cnnstudio.gui.focus import Focus
from cnnstudio.gui.inspector.block_page import BlockPage
from cnnstudio.gui.inspector.cell_page import CellPage
from cnnstudio.gui.inspector.input_page import InputPage
from cnnstudio.gui.inspector.values_page import ValuesPage
from cnnstudio.gui.inspector.weights_page import WeightsPage
from cnnstudio.gui.widgets import column, describe, scrolling


class Inspector(QWidget):
    renamed = Signal()

    def __init__(self, editing: Editing, focus: Focus) -> None:
        super().__init__()
        self.session = session = editing.session
        self.name = QLineEdit(maxLength=200)
        heavy = self.name.font()
        heavy.setBold(True)
        self.name.setFont(heavy)
        describe(self.name, "Block name", "The block's name (F2)")
        self.input_page, self.block_page = InputPage(session), BlockPage(editing)
        self.cell_page, self.weights_page = CellPage(focus), WeightsPage(session)
        self.values_page = ValuesPage(session)
        self.tabs = QTabWidget(documentMode=True, usesScrollButtons=False)
        self.tabs.setAccessibleName("Inspector")
        self.tabs.addTab(scrolling(self.input_page, self.block_page), "Options")
        self.tabs.addTab(scrolling(self.cell_page), "Cell")
        self.tabs.addTab(scrolling(self.weights_page), "Weights")
        self.tabs.addTab(scrolling(self.values_page), "Values")
        self.setLayout(column(self.name, self.tabs, margin=4))
        self.name.editingFinished.connect(self._rename)
        self.name.returnPressed.connect(self.renamed)
        session.design_changed.connect(self._refresh)
        session.selection_changed.connect(self._refresh)
        session.traced.connect(self._show_fault)
        focus.was_pinned.connect(self._turn_to_cell)
        self._refresh()

    def add_actions(self, actions: Actions) -> None:
        actions.add("naming", "Rename", self.start_rename, "F2")

    def start_rename(self) -> None:
        self.name.setFocus()
        self.name.selectAll()

    def _turn_to_cell(self) -> None:
        self.tabs.setCurrentIndex(1)

    def _refresh(self) -> None:
        selected = self.session.selected
        if not self.name.isModified():
            self.name.setText(self.session.network.name_of(selected))
        self.name.setReadOnly(selected == INPUT)
        self.input_page.setVisible(selected == INPUT)
        self.block_page.setVisible(selected != INPUT)
        (self.input_page if selected == INPUT else self.block_page).refresh()

    def _show_fault(self) -> None:
        if self.session.selected != INPUT:
            self.block_page.show_fault()

    def _rename(self) -> None:
        selected, name = self.session.selected, self.name.text()
        if self.name.isModified():
            self.name.setModified(False)
            self.session.edit("rename", lambda network: network.rename(selected, name))
            self.name.setText(self.session.network.name_of(selected))
