"""What can be done with several blocks, or with a group."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from cnnstudio.core.arrays import compact
from cnnstudio.gui.grouping import Grouping
from cnnstudio.gui.widgets import FAINT, STRETCH, button, column, describe, label, row


class GroupPage(QWidget):
    def __init__(self, grouping: Grouping) -> None:
        super().__init__()
        self.grouping, self.session, editing = grouping, grouping.session, grouping.editing
        self.about = label(role=FAINT, wrap=True)
        self.folded, self.frozen = QCheckBox("Folded"), QCheckBox("Frozen")
        describe(self.folded, "Folded", "Show the group as one column (Ctrl+E).")
        describe(self.frozen, "Frozen", "Training leaves its weights as they are (Ctrl+F).")
        self.folded.clicked.connect(self._toggle_fold)
        self.frozen.clicked.connect(editing.toggle_frozen)
        self.times = QSpinBox(minimum=1, maximum=100, suffix=" more")
        describe(self.times, "How many copies")
        self.group, self.ungroup, self.repeat, self.duplicate, self.save = (
            button(text, partial(self._run, act), help)
            for text, act, help in (
                ("Group", grouping.group, "Make these blocks a group (Ctrl+Shift+G)"),
                ("Ungroup", grouping.ungroup, "The blocks stay (Ctrl+Shift+U)"),
                ("Repeat", self._repeat, "Add copies with new weights (Ctrl+Shift+D)"),
                ("Duplicate", editing.duplicate, "Add a copy with the same weights (Ctrl+D)"),
                ("Save to the palette", grouping.save, "To drag it into any network"),
            )
        )
        ticks, repeating = row(self.folded, self.frozen), row(self.repeat, self.times)
        buttons = self.group, repeating, self.duplicate, self.save, self.ungroup
        self.setLayout(column(self.about, ticks, *buttons, STRETCH))

    def refresh(self) -> None:
        network, group = self.session.network, self.grouping.selected
        ids = self.grouping.editing.blocks
        steps = [network.steps[i] for i in ids]
        parameters, macs = sum(s.parameters for s in steps), sum(s.macs for s in steps)
        self.about.setText(f"{len(ids)} blocks, {parameters:,} parameters, {compact(macs)} MACs")
        self.group.setVisible(group is None)
        for each in (self.folded, self.save, self.ungroup):
            each.setVisible(group is not None)
        self.folded.setChecked(bool(group and group.path in self.session.folded))
        self.frozen.setChecked(all(network.block(i).frozen for i in ids))

    def _toggle_fold(self) -> None:
        self.grouping.toggle_fold()

    def _repeat(self) -> None:
        self.grouping.repeat(self.times.value())

    def _run(self, act: Callable[[], None], *_: object) -> None:
        with self.session.warning_on_error():
            act()
