"""Asks before a gallery network's weights are downloaded, and shows how that goes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QWidget

from cnnstudio.core.errors import explain
from cnnstudio.core.network import Network
from cnnstudio.core.pretrained import Pretrained
from cnnstudio.formats.gallery import downloaded, size_text, taken_from
from cnnstudio.gui.dialogs import accept_then
from cnnstudio.gui.status import ProgressLine
from cnnstudio.gui.widgets import DANGER, FAINT, STRETCH, button, column, label, row, show_text
from cnnstudio.gui.worker import Worker


class WeightsDialog(QDialog):
    def __init__(
        self, entry: Pretrained, parent: QWidget, take: Callable[[Network], object]
    ) -> None:
        super().__init__(parent)
        self._take = take
        self._entry, self._worker, size = entry, Worker(self), size_text(entry)
        self.setWindowTitle(f"Get {entry.name}")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        title = label(f"{entry.name} needs its weights")
        title.setObjectName("title")
        about = f"They are {size}, and are downloaded once. After that it opens offline."
        source = label(f"From the Hugging Face hub: {entry.repository}", FAINT, wrap=True)
        self.problem, self.progress = label(role=DANGER, wrap=True), ProgressLine()
        self.download = button(f"Download {size}", self._download)
        self.folder = button("Use a folder…", self._choose, "One that holds model.safetensors")
        self.cancel = button("Cancel", self.reject)
        for each in (self.download, self.folder, self.cancel):
            each.setAutoDefault(True)  # so that Enter presses the one that has the focus
        self.download.setDefault(True)
        buttons = row(self.folder, STRETCH, self.cancel, self.download)
        parts = title, label(about, wrap=True), source, self.problem, self.progress
        layout = column(*parts, STRETCH, buttons, margin=16)
        layout.setSpacing(10)
        self.setLayout(layout)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 62))
        self.problem.hide()
        self.download.setFocus()
        self.progress.follow(self._worker)
        self._worker.finished.connect(self._deliver)
        self._worker.failed.connect(self._complain)

    def done(self, result: int) -> None:
        self._worker.close()
        super().done(result)

    def _download(self) -> None:
        self._start(partial(downloaded, self._entry))

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The folder with the weights"):
            self._start(partial(taken_from, Path(folder), self._entry))

    def _start(self, job: Callable[[], Network]) -> None:
        self._show_state(is_busy=True)
        self._worker.submit(job)

    def _complain(self, error: BaseException) -> None:
        self._show_state(is_busy=False, problem=explain(error))

    def _show_state(self, is_busy: bool, problem: str = "") -> None:
        self.download.setEnabled(not is_busy)
        self.folder.setEnabled(not is_busy)
        (self.cancel if is_busy else self.download).setFocus()
        show_text(self.problem, problem)
        self.adjustSize()

    def _deliver(self, network: Network) -> None:
        accept_then(self, partial(self._take, network))
