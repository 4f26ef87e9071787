"""What the network takes as C, as float and as int8, against what the user's device has."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QLineEdit, QWidget

from cnnstudio.core.arrays import bytes_text, compact
from cnnstudio.core.errors import StudioError
from cnnstudio.core.sizes import parse_size
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import (
    DANGER,
    FAINT,
    STRETCH,
    column,
    describe,
    fix_width,
    label,
    settings,
    tip,
)
from cnnstudio.project.device import FLOAT, INT8, RAM, WEIGHTS, Footprints

SCORE, CODE, INSTRUCTIONS = "Accuracy", "Code", "Instructions"

_ABOUT = {
    SCORE: "On samples that were neither trained nor calibrated on.",
    WEIGHTS: "The constant arrays, which go to flash.",
    CODE: "An estimate for a Cortex-M4. It goes to flash too.",
    RAM: "The one buffer, which holds the input and the output too.",
    INSTRUCTIONS: "An estimate for one run on a Cortex-M4.",
}
_BUDGETS = {WEIGHTS: "flash", RAM: "ram"}  # as they are saved


class Costs(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._found = Footprints({}, {})
        self.names = {part: label(part) for part in _ABOUT}
        self.headings = {kind: label(kind) for kind in (FLOAT, INT8)}
        self.cells: dict[tuple[str, str], QLabel] = {}
        self.budgets = {part: QLineEdit(placeholderText=name) for part, name in _BUDGETS.items()}
        self.budgets[RAM].setPlaceholderText("RAM")
        self.verdict, grid = label(wrap=True), QGridLayout()
        grid.setHorizontalSpacing(14)
        grid.setVerticalSpacing(3)
        right = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        for place, heading in enumerate(self.headings.values(), 1):
            heading.setAlignment(right)
            fix_width(heading, 8)
            grid.addWidget(heading, 0, place)
        grid.addWidget(label("Budget", FAINT), 0, 3)
        for line, (part, name) in enumerate(self.names.items(), 1):
            name.setToolTip(tip(_ABOUT[part]))
            grid.addWidget(name, line, 0)
            for place, kind in enumerate(self.headings, 1):
                self.cells[part, kind] = label()
                grid.addWidget(self.cells[part, kind], line, place, right)
            if box := self.budgets.get(part):
                describe(box, f"{part} budget", "What your device has, such as 64 kB or 1 MiB.")
                fix_width(box, 9)
                box.textEdited.connect(self._keep)
                grid.addWidget(box, line, 3)
        self.setLayout(column(grid, self.verdict, STRETCH))
        session.started.connect(self._show_budgets)
        self._show_budgets()

    def show_score(self, name: str, as_float: str, as_int8: str) -> None:
        self.names[SCORE].setText(name)
        self.cells[SCORE, FLOAT].setText(as_float)
        self.cells[SCORE, INT8].setText(as_int8)

    def show_costs(self, found: Footprints) -> None:
        self._found = found
        for kind, heading in self.headings.items():
            each = found.totals.get(kind)
            texts = {
                WEIGHTS: each and bytes_text(each.weight_bytes),
                CODE: each and f"≈ {bytes_text(each.code_bytes)}",
                RAM: each and bytes_text(each.ram_bytes),
                INSTRUCTIONS: each and f"≈ {compact(each.instructions)}",
            }
            for part, text in texts.items():
                self.cells[part, kind].setText(text or "?")
            # The column that an export would not give is paler.
            role = self.foregroundRole() if kind == self._exported else FAINT
            for cell in (heading, *(self.cells[part, kind] for part in _ABOUT)):
                cell.setForegroundRole(role)
        self._judge()

    @property
    def _exported(self) -> str:
        return INT8 if self.session.network.is_int8 else FLOAT

    def _show_budgets(self) -> None:
        """A project without any gets those that were last typed, for the user's device."""
        project = self.session.project
        if not (project.preferences.flash or project.preferences.ram):
            last = {name: str(settings().value(f"budget/{name}", "")) for name in _BUDGETS.values()}
            project.take_as_given(partial(project.prefer, **last))
        for part, box in self.budgets.items():
            box.setText(getattr(project.preferences, _BUDGETS[part]))

    def _keep(self) -> None:
        typed = {_BUDGETS[part]: box.text() for part, box in self.budgets.items()}
        for name, text in typed.items():
            settings().setValue(f"budget/{name}", text)
        self.session.prefer(**typed)
        self._judge()

    def limits(self) -> dict[str, int]:
        typed = {part: box.text() for part, box in self.budgets.items()}
        return {part: parse_size(text) for part, text in typed.items() if text.strip()}

    def _judge(self) -> None:
        try:
            text, fits = self._found.verdict(self._exported, self.limits())
        except StudioError as error:
            text, fits = str(error), False
        self.verdict.setText(text or self._found.problem)
        self.verdict.setForegroundRole(FAINT if fits else DANGER)
