"""The selected block's name, over its pages."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QTabWidget

from cnnstudio.core.block import INPUT
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.grouping import Grouping
from cnnstudio.gui.inspector.block_page import BlockPage
from cnnstudio.gui.inspector.group_page import GroupPage
from cnnstudio.gui.inspector.input_page import InputPage
from cnnstudio.gui.inspector.values_page import ValuesPage
from cnnstudio.gui.inspector.weights_page import WeightsPage
from cnnstudio.gui.widgets import Page, column, describe, row, scrolling, tool


class Inspector(Page):
    wanted = Signal(bool)  # whether it is to be seen
    renamed = Signal()

    def __init__(self, grouping: Grouping) -> None:
        super().__init__()
        self.grouping, self.session = grouping, (session := grouping.session)
        self.name = QLineEdit(maxLength=200)
        self.name.setObjectName("heading")
        describe(self.name, "Block name", "The name of the block or group (F2)")
        self.fold = tool("×", lambda: self.wanted.emit(False), "Fold the options away (F4)")
        self.input_page, self.block_page = InputPage(session), BlockPage(grouping.editing)
        self.group_page = GroupPage(grouping)
        self.weights_page, self.values_page = WeightsPage(session), ValuesPage(session)
        self.tabs = QTabWidget(documentMode=True, usesScrollButtons=False)
        self.tabs.setAccessibleName("Inspector")
        self.tabs.addTab(scrolling(self.input_page, self.block_page, self.group_page), "Options")
        self.tabs.addTab(scrolling(self.weights_page), "Weights")
        self.tabs.addTab(scrolling(self.values_page), "Values")
        self.setLayout(column(row(self.name, self.fold), self.tabs, margin=8))
        self.name.editingFinished.connect(self._rename)
        self.name.returnPressed.connect(self.renamed)
        self.follow(session.design_changed, session.selection_changed, session.folded_changed)
        session.traced.connect(self._show_fault)
        grouping.made.connect(self.start_rename)

    def add_actions(self, actions: Actions) -> None:
        actions.add("naming", "Rename", self.start_rename, "F2")

    def start_rename(self) -> None:
        self.wanted.emit(True)
        self.name.setFocus()
        self.name.selectAll()

    def refresh(self) -> None:
        selected, group = self.session.selected, self.grouping.selected
        count = len(self.grouping.editing.blocks)
        if not self.name.isModified():
            name = f"{count} blocks" if count > 1 else self.session.network.name_of(selected)
            self.name.setText(group.name if group else name)
        self.name.setReadOnly(not group and (selected == INPUT or count > 1))
        pages = self.input_page, self.block_page, self.group_page
        shown = 2 if group or count > 1 else int(selected != INPUT)
        for index, page in enumerate(pages):
            page.setVisible(index == shown)
        pages[shown].refresh()

    def _show_fault(self) -> None:
        if self.block_page.isVisible() and self.session.selected != INPUT:
            self.block_page.show_fault()

    def _rename(self) -> None:
        selected, name = self.session.selected, self.name.text()
        if not self.name.isModified():
            return
        self.name.setModified(False)
        if group := self.grouping.selected:
            self.grouping.rename(group, name)
        else:
            self.session.edit("rename", lambda network: network.rename(selected, name))
        self.refresh()
