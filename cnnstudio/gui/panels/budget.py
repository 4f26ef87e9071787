"""How much room the network needs as C code, against what the user's device has."""

from functools import partial

from PySide6.QtWidgets import QLineEdit

from cnnstudio.core.arrays import bytes_text
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.core.sizes import parse_size
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import (
    DANGER,
    FAINT,
    Line,
    Page,
    describe,
    fix_width,
    label,
    row,
    settings,
)
from cnnstudio.gui.worker import Worker

_PARTS = {"weights": "weight_bytes", "peak RAM": "ram_bytes"}
_SAVED_AS = {"weights": "flash", "peak RAM": "ram"}


class BudgetRow(Page):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.needs = {part: label() for part in _PARTS}
        self.budgets = {part: QLineEdit(placeholderText="budget") for part in _PARTS}
        self.verdict = Line()
        layout = row(label("As C:"))
        for part, box in self.budgets.items():
            describe(box, f"Budget for {part}", "What your device has, such as 64 kB or 1 MiB.")
            fix_width(box, 8)
            box.textEdited.connect(self._keep)
            layout.addWidget(self.needs[part])
            layout.addWidget(box)
        layout.addWidget(self.verdict, 1)
        self.setLayout(layout)
        self._sizes: dict[str, int] = {}
        self._problem = ""
        self._measurer = Worker(self)
        self._measurer.finished.connect(self._take)
        self._measurer.failed.connect(self._take_failure)
        self.follow(session.design_changed)
        session.started.connect(self._show_budgets)
        self._show_budgets()

    def refresh(self) -> None:
        self._measurer.submit(partial(_sizes, self.session.network))

    def _take(self, sizes: dict[str, int]) -> None:
        self._sizes, self._problem = sizes, ""
        self._judge()

    def _take_failure(self, error: BaseException) -> None:
        self._sizes, self._problem = {}, explain(error)
        self._judge()

    def _show_budgets(self) -> None:
        """A project without any gets those that were last typed, for the user's device."""
        project = self.session.project
        if not (project.preferences.flash or project.preferences.ram):
            last = {_SAVED_AS[part]: str(settings().value(f"budget/{part}", "")) for part in _PARTS}
            project.take_as_given(partial(project.prefer, **last))
        for part, box in self.budgets.items():
            box.setText(getattr(project.preferences, _SAVED_AS[part]))
        self._judge()

    def _keep(self) -> None:
        for part, box in self.budgets.items():
            settings().setValue(f"budget/{part}", box.text())
        self.session.prefer(**{_SAVED_AS[part]: box.text() for part, box in self.budgets.items()})
        self._judge()

    def _judge(self) -> None:
        given = {part: box.text() for part, box in self.budgets.items() if box.text().strip()}
        for part, need in self.needs.items():
            need.setText(f"{part} {bytes_text(self._sizes[part]) if self._sizes else '?'} of")
        try:
            spare = {
                part: parse_size(text) - self._sizes.get(part, 0) for part, text in given.items()
            }
            faults = [
                f"{part} {bytes_text(-size)} over" for part, size in spare.items() if size < 0
            ]
        except StudioError as error:
            faults = [str(error)]
        self.verdict.say(self._problem or ", ".join(faults) or ("It fits." if given else ""))
        self.verdict.setForegroundRole(DANGER if faults else FAINT)


def _sizes(network: Network) -> dict[str, int]:
    from cnnstudio.formats.c import footprint  # not needed for the first maps

    found = footprint(network)
    return {part: getattr(found, field) for part, field in _PARTS.items()}
