"""How a file or folder is read, shown before it is used. It is read off the window's thread."""

from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QShortcut
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.data.reading import OF_TEXT, Reading
from cnnstudio.data.sets import Hints, Proposal, Reader
from cnnstudio.data.sets.recasting import with_role
from cnnstudio.data.sets.source import Preview, Role, Unreadable
from cnnstudio.gui.data.columns_view import ColumnsView
from cnnstudio.gui.data.reading_form import QuestionBar, ReadingForm
from cnnstudio.gui.data.set_browser import SetBrowser, summary_of_sets
from cnnstudio.gui.data.set_strip import SetStrip
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.status import ProgressLine
from cnnstudio.gui.widgets import (
    DANGER,
    FAINT,
    STRETCH,
    boxed,
    column,
    fix_width,
    label,
    row,
    show_text,
)
from cnnstudio.gui.worker import Worker
from cnnstudio.project.data import DataChoice, OpenData
from cnnstudio.project.opening_data import with_test

_Button = QDialogButtonBox.StandardButton


@dataclass(frozen=True)
class _Attempt:
    given: Reading
    proposal: Proposal | None = None
    opened: OpenData | None = None
    problem: str = ""


class ReadingDialog(QDialog):
    chosen = Signal(object, bool)  # the open data, and whether to train on it at once

    def __init__(
        self, choice: DataChoice, hints: Hints, incoming: Incoming, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._choice, self._hints, self._given = choice, hints, choice.given
        self._reader = cache(partial(Reader, choice.place))
        self._last, self._preview = _Attempt(choice.given), Preview((), [], [], [])
        self._wants_training = False
        self._worker = Worker(self, patience=0.05)
        self.summary, self.notes = label(bold=True, wrap=True), label(role=FAINT, wrap=True)
        self.problem, self.question = label(role=DANGER, wrap=True), QuestionBar()
        self.columns, self.form, self.progress = ColumnsView(), ReadingForm(), ProgressLine()
        self.browser = SetBrowser(SetStrip("The samples", incoming, is_live=False))
        self.buttons = QDialogButtonBox(_Button.Open | _Button.Cancel | _Button.Reset)
        self._arrange()
        self.progress.follow(self._worker)
        self._worker.finished.connect(self._show)
        self.form.edited.connect(self._change)
        self.question.answered.connect(self._change)
        self.columns.role_chosen.connect(self._recast)
        self.buttons.accepted.connect(self._open)
        self.buttons.rejected.connect(self.reject)
        self.buttons.button(_Button.Reset).clicked.connect(self._start_again)
        QShortcut("F5", self).activated.connect(self._open_and_train)
        self.finished.connect(self._end)
        self._read(choice.given)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter in a box shows what the new value does, and opens nothing yet."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not (is_enter and self.form.isAncestorOf(self.focusWidget())):
            super().keyPressEvent(event)

    def _arrange(self) -> None:
        self.setWindowTitle(f"Open {Path(self._choice.place).name}")
        fix_width(self.form, 26)
        views = column(self.columns, self.browser)
        views.setStretch(0, 1)
        views.setStretch(1, 1)
        body = boxed(row(views, column(self.form, STRETCH)))
        body.layout().setStretch(0, 1)  # type: ignore[union-attr]
        top = self.summary, self.notes, self.problem, self.question
        layout = column(*top, body, self.progress, self.buttons, margin=12)
        layout.setStretchFactor(body, 1)
        layout.setSpacing(8)
        self.setLayout(layout)
        self.summary.setText(f"Reading {Path(self._choice.place).name}…")
        for part in (self.notes, self.problem, self.columns):
            part.hide()
        for text in (self.summary, self.notes, self.problem):
            text.setMinimumWidth(1)  # or a long name would widen the dialog
        self.buttons.button(_Button.Reset).setToolTip("Read the file again, without your changes")
        self.browser.show_sets(None, None)
        line = self.fontMetrics().height()
        self.resize(QSize(60 * line, 38 * line).boundedTo(self.screen().availableSize() * 0.9))

    def _change(self, typed: dict[str, Any]) -> None:
        try:
            changed = Reading.from_options(typed)
        except StudioError as error:
            self._given = self._given.with_options()  # no result is for this one
            self.buttons.button(_Button.Open).setEnabled(False)
            show_text(self.problem, str(error))
            return
        self._read(self._given.answered({name: getattr(changed, name) for name in typed}))

    def _recast(self, places: list[int], role: Role) -> None:
        self._read(with_role(self._given, self._preview, places, role))

    def _start_again(self) -> None:
        """From the disk too, where the user may have mended the file."""
        self._hints = Hints()
        self._reader.cache_clear()
        self._read(Reading())

    def _read(self, given: Reading) -> None:
        self._given, choice, hints, reader = given, self._choice, self._hints, self._reader
        self.buttons.button(_Button.Open).setEnabled(False)

        def attempt() -> _Attempt:
            found = _Attempt(given)
            try:
                found = replace(found, proposal=(proposal := reader().propose(given, hints)))
                if proposal.questions:
                    return found
                data = reader().apply(proposal, given)
                return replace(found, opened=with_test(choice, data, finds_test=True))
            except Unreadable as error:
                return _Attempt(given, error.proposal, problem=str(error))
            except (StudioError, OSError, MemoryError) as error:
                return replace(found, problem=explain(error))

        self._worker.submit(attempt)

    def _show(self, attempt: _Attempt) -> None:
        if attempt.given is not self._given:
            return
        self._last, proposal, opened = attempt, attempt.proposal, attempt.opened
        show_text(self.problem, attempt.problem or (opened.problem if opened else ""))
        if proposal:
            self.form.show_proposal(proposal)
            self.columns.setVisible(proposal.preview is not None)
            self._preview = proposal.preview or self._preview
            self.columns.show_preview(self._preview)
        elif not self._preview.names and Path(self._choice.place).is_file():
            self.form.show_proposal(Proposal(attempt.given, (*OF_TEXT, *attempt.given.given)))
        asked = proposal.questions[0] if proposal and proposal.questions else None
        self.question.ask(asked or (opened.data.offer if opened else None), asked is not None)
        self.browser.show_sets(*((opened.data, opened.test) if opened else (None, None)))
        self.browser.setVisible(opened is not None or self.columns.isHidden())
        show_text(self.summary, summary_of_sets(opened.data, opened.test) if opened else "")
        show_text(self.notes, " ".join(opened.data.notes) if opened else "")
        self.buttons.button(_Button.Open).setEnabled(opened is not None)
        self.buttons.button(_Button.Open).setDefault(True)
        self._wants_training &= opened is not None
        if self._wants_training:
            self._open()

    def _open(self) -> None:
        if not self.form.commit() and self._last.opened and self._last.given is self._given:
            self.accept()
            self.chosen.emit(self._last.opened, self._wants_training)

    def _open_and_train(self) -> None:
        self._wants_training = self._worker.is_busy or self._last.opened is not None
        self._open()

    def _end(self) -> None:
        for worker in self.findChildren(Worker):
            worker.abandon()
        self.deleteLater()
