"""Under the canvas while a device is open: the mark, and what can be done with it."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.live.live import Live
from cnnstudio.gui.live.teaching import Teaching
from cnnstudio.gui.widgets import DANGER, FAINT, Line, button, column, label, row


class LiveBar(QWidget):
    def __init__(self, live: Live, controls: Controls) -> None:
        super().__init__()
        self._live, self._controls = live, controls
        self.teaching: Teaching | None = None
        self.mark, self.source = label("● Live", DANGER, bold=True), Line(FAINT)
        self.teach = button("Teach", self._turn, "Record some classes, and train on them")
        self.teach.setCheckable(True)
        self.freeze = button("Freeze", live.freeze, "Keep this frame, to look inside it (F8)")
        self.stop = button("Stop", live.stop, "Release the device (Shift+F8)")
        line = row(self.mark, self.source, self.teach, self.freeze, self.stop)
        line.setStretchFactor(self.source, 1)
        self._column = column(line, margin=8)
        self.setLayout(self._column)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        live.session.leaving.connect(self._forget)

    def refresh(self) -> None:
        feed = self._live.feed
        self.setVisible(feed is not None)
        if feed:
            self.source.say(f"{feed.name} · nothing is stored unless you record")
        if self.teaching and self.teaching.kind is not self._live.kind:
            self._forget()

    def _turn(self) -> None:
        if self.teaching is None:
            self.teaching = Teaching(self._live, self._controls)
            self._column.addWidget(self.teaching)
        self.teaching.setVisible(self.teach.isChecked())

    def _forget(self) -> None:
        self.teach.setChecked(False)
        if self.teaching:
            self.teaching.hide()
            self.teaching.deleteLater()
        self.teaching = None
