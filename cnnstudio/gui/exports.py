"""The Export menu: everything that leaves as a file, but the document itself."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog, QMenu

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.core.precision import STALE, is_stale
from cnnstudio.core.trace import Trace
from cnnstudio.formats.converter import export_apart
from cnnstudio.formats.export import export, export_note
from cnnstudio.formats.forms import INT8_FORMS, OPSETS
from cnnstudio.formats.maps import save_maps
from cnnstudio.formats.table import save_table
from cnnstudio.gui.close_up.stage import CloseUpStage
from cnnstudio.gui.dialogs import ask_where_to_save, chosen, message_box, reporting
from cnnstudio.gui.documents import Documents
from cnnstudio.gui.status import Status
from cnnstudio.gui.views import Views
from cnnstudio.gui.widgets import commit_typing
from cnnstudio.gui.worker import Worker, in_background
from cnnstudio.project.state import Computed

if TYPE_CHECKING:
    from cnnstudio.gui.report.findings import Findings

Writer = Callable[[Path], list[Path] | None]  # gives what it wrote, unless that is just the path


class ExportMenu(QMenu):
    done = Signal(object)  # what was written, in words

    def __init__(self, documents: Documents, views: Views) -> None:
        super().__init__("Export", documents.window)
        self.documents, self.session = documents, documents.session
        self._views = views
        self._writers: dict[str, tuple[str, Writer]] = {}
        self._reporter: Worker | None = None
        self._folder: Path | None = None  # of this project's last export
        self.session.started.connect(self._forget_folder)
        self._offer("Report as HTML", ".html", self._report)
        self.addSeparator()
        self._offer("ONNX", ".onnx", self._onnx)
        self._offer("ONNX of an older opset", ".onnx", self._older_onnx)
        for text, suffix in (
            ("PyTorch", ".py"),
            ("C for microcontrollers", ".c"),
            ("Arduino library", ".zip"),
        ):
            self._offer(text, suffix, self._code)
        self.addSeparator()
        for what, with_maps in (("Chain and maps", True), ("Chain alone", False)):
            for suffix in (".png", ".svg"):
                self._offer(
                    f"{what} as {suffix[1:].upper()}", suffix, partial(self._picture, with_maps)
                )
        self._close_ups = [
            self._offer(f"Close-up as {suffix[1:].upper()}", suffix, self._close_up)
            for suffix in (".png", ".svg")
        ]
        self.aboutToShow.connect(self._enable_close_ups)
        self.addSeparator()
        self._offer("Table as CSV", ".csv", self._table)
        self._offer("Table as Markdown", ".md", self._table)
        self._offer("Activations as NumPy arrays", ".npz", self._maps)
        self.triggered.connect(self._export)

    def _offer(self, text: str, suffix: str, write: Writer) -> QAction:
        self._writers[text] = suffix, write
        (action := self.addAction(f"{text}…")).setData(text)
        return action

    def _forget_folder(self) -> None:
        self._folder = None

    def _enable_close_ups(self) -> None:
        for action in self._close_ups:
            action.setEnabled(self._views.close_up.isVisible())

    def _export(self, action: QAction) -> None:
        commit_typing()
        documents, suffix = self.documents, self._writers[action.data()][0]
        start = (self._folder or documents.folder) / f"{Path(documents.project.name).stem}{suffix}"
        if path := ask_where_to_save(
            documents.window, "Export", start, f"{action.data()} (*{suffix})"
        ):
            self._folder = path.parent
            with reporting(documents.window):
                self.write(action.data(), path)

    def write(self, what: str, path: Path) -> None:
        suffix, write = self._writers[what]
        if path.suffix.lower() != suffix:
            raise StudioError(f"{path.name} must end in {suffix}.")
        written = write(path)
        self._announce([path] if written is None else written)

    def _announce(self, written: list[Path], note: str = "") -> None:
        if written:
            self.done.emit(f"Wrote {' and '.join(each.name for each in written)}. {note}".strip())

    def _report(self, path: Path) -> list[Path]:
        """Running the network over the data takes a while, so the file is written later."""
        from cnnstudio.gui.report.findings import findings_of  # not needed to start

        if self._reporter is None:
            self._reporter = Worker(self, shows_wait=True)
            self._reporter.finished.connect(self._write_report)
            self._reporter.failed.connect(self._refuse)
            if status := self.documents.window.findChild(Status):
                status.follow(self._reporter, self._reporter.cancel)
        project = self.session.project
        name = path.stem if project.name == "Untitled" else project.name
        find = partial(findings_of, project.document, name, project.opened)
        self._reporter.submit(lambda: (find(), path))
        return []

    def _write_report(self, ready: "tuple[Findings, Path]") -> None:
        from cnnstudio.gui.report.writing import write_report

        with reporting(self.documents.window):
            write_report(*ready)
            self._announce([ready[1]])

    def _refuse(self, error: BaseException) -> None:
        message_box(self.documents.window, explain(error)).open()

    def _trace(self) -> Trace:
        return Computed.of(self.session.state, self.session.computed).trace

    def _code(self, path: Path) -> list[Path]:
        return self._export_network(export, path)

    def _onnx(self, path: Path, opset: int | None = None) -> list[Path]:
        return self._export_network(partial(export_apart, opset=opset), path)

    def _export_network(
        self, write: Callable[[Network, Path], list[Path]], path: Path
    ) -> list[Path]:
        network = self.session.network
        network.check()
        if is_stale(network) and path.suffix.lower() in INT8_FORMS:
            question = f"{STALE} For int8, quantise it again in the Device tab."
            if not chosen(self.documents.window, question, "Export the floats"):
                return []
            network = network.as_float()
        self._announce(in_background(partial(write, network, path)), export_note(network, path))
        return []

    def _older_onnx(self, path: Path) -> list[Path]:
        text = "The newest opset that your tool reads:"
        opset, is_chosen = QInputDialog.getInt(
            self.documents.window, "Export", text, OPSETS[0], OPSETS[0], OPSETS[-1]
        )
        return self._onnx(path, opset) if is_chosen else []

    def _picture(self, with_maps: bool, path: Path) -> None:
        from cnnstudio.gui.render import save_picture  # loads Qt's SVG module

        save_picture(self._trace(), path, self._views.canvas.diagram.showing, with_maps)

    def _close_up(self, path: Path) -> None:
        from cnnstudio.gui.render import picture_of, printing, write

        shown, size = self._views.close_up.stage, QSize(1260, 560)
        with printing(CloseUpStage(shown.focus, is_print=True), size) as stage:
            stage.copy_from(shown)
            write(path, picture_of(stage, path.suffix.lower(), size))

    def _table(self, path: Path) -> None:
        save_table(self.session.network, path)

    def _maps(self, path: Path) -> None:
        in_background(partial(save_maps, self._trace(), path))
