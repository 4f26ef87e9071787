"""The selected block's note, in a bubble that points at the block."""

from PySide6.QtCore import QEvent, QRect, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QPlainTextEdit

from cnnstudio.gui import theme
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.bubble import Bubble
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import describe, fix_width, leaves_undo, settings, tool

_MOST_LINES = 5


class NoteBubble(Bubble):
    def __init__(self, canvas: Canvas) -> None:
        self.text = _NoteText(canvas.session, canvas)
        self.next = tool("", self.show_next, "Go to the next block that has a note (Ctrl+G)")
        super().__init__(canvas, self.text, self.next)
        self.session = canvas.session
        self.is_wanted = settings().value("notes", True, bool) is not False
        fix_width(self.next, 10)
        self.session.design_changed.connect(self.refresh)
        self.session.selection_changed.connect(self.refresh)
        self.session.started.connect(self.show_first)
        self.text.left.connect(self.refresh)

    def add_actions(self, actions: Actions) -> None:
        actions.add("naming", "Write a note", self.write, "Shift+F2")
        actions.add_switch("parts", "Notes", self.want, self.is_wanted)
        actions.add("parts", "Next note", self.show_next, "Ctrl+G")

    @property
    def noted(self) -> list[int]:
        network = self.session.network
        return [block_id for block_id in network.ids if network.note_of(block_id)]

    def want(self, shown: bool) -> None:
        self.is_wanted = shown
        settings().setValue("notes", shown)
        self.refresh()

    def write(self) -> None:
        self.show()
        self.text.setFocus()

    def show_first(self) -> None:
        self.session.select(self.noted[:1])
        self.refresh()

    def show_next(self) -> None:
        ids, noted = self.session.network.ids, self.noted
        later = [each for each in noted if ids.index(each) > ids.index(self.session.selected)]
        self.session.select((later or noted)[:1])

    def refresh(self) -> None:
        noted, selected = self.noted, self.session.selected
        self.text.show_note()
        self.text.fit_height()
        place = f"{noted.index(selected) + 1} of {len(noted)}" if selected in noted else "Notes"
        self.next.setText(f"{place}  ›")
        self.next.setVisible(bool(noted))
        self.setVisible((bool(noted) and self.is_wanted) or self.text.hasFocus())
        self.update()

    def pointed_at(self) -> int:
        return self.session.selected

    def colour(self, colours: theme.Theme) -> QColor:
        return colours.note


class _NoteText(QPlainTextEdit):
    """Typing edits the network at once. One visit to the box is one undo step."""

    left = Signal()

    def __init__(self, session: Session, canvas: Canvas) -> None:
        super().__init__(tabChangesFocus=True, undoRedoEnabled=False)
        self.session, self._canvas, self._typed = session, canvas, (-1, object())
        describe(self, "Note", "A note on the selected block. It is saved with the network.")
        self.setObjectName("plain")
        self.viewport().setAutoFillBackground(False)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(2)
        self.textChanged.connect(self._keep)

    def fit_height(self) -> None:
        """To the longest note, so that the chain stays still from one note to the next."""
        network, metrics = self.session.network, self.fontMetrics()
        room, line = QRect(0, 0, self.width() - 24, 0), metrics.lineSpacing()
        notes = filter(None, map(network.note_of, network.ids))
        heights = [
            metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, n[:1000]).height() for n in notes
        ]
        self.setFixedHeight(min(max([line, *heights]), _MOST_LINES * line) + 9)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_height()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self.fit_height()

    def show_note(self) -> None:
        network, selected = self.session.network, self.session.selected
        self.setPlaceholderText(f"Write a note on {network.name_of(selected)}…")
        if network.note_of(selected) != self.toPlainText().strip():
            with QSignalBlocker(self):
                self.setPlainText(network.note_of(selected))

    def _keep(self) -> None:
        session, selected = self.session, self.session.selected
        network = session.network.with_note(selected, self.toPlainText())
        if self._typed == (selected, session.state):
            session.revise(session.state.with_network(network))
        elif network != session.network:
            session.edit("note", lambda _: network)
        else:
            return
        self._typed = selected, session.state

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self._typed = -1, object()
        self.left.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        return not leaves_undo(event) and super().event(event)
