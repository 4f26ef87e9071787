"""Whatever is opened, dropped, pasted or stepped to. Files are read off the window's thread."""

import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData, QObject, Signal
from PySide6.QtGui import QAction, QGuiApplication, QImage, QImageWriter
from PySide6.QtWidgets import QFileDialog, QMenu

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.columns import ChooseColumns
from cnnstudio.data.generated import generated_inputs
from cnnstudio.data.images import read_picture
from cnnstudio.data.inputs import column_choice, pasted_samples, read_many, read_samples
from cnnstudio.data.pen import blank
from cnnstudio.data.prepare import prepare
from cnnstudio.data.reading import Reading
from cnnstudio.data.sample import Sample
from cnnstudio.formats.models import is_model
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.columns_dialog import ask_columns
from cnnstudio.gui.dialogs import message_box, reporting
from cnnstudio.gui.documents import Documents
from cnnstudio.gui.editing import BLOCKS_MIME, Editing
from cnnstudio.gui.status import Status
from cnnstudio.gui.worker import Worker
from cnnstudio.project.reopening import with_source_open
from cnnstudio.project.state import Origin, Source, State

_Found = tuple[Sample, Source, int, str]  # the last is what went wrong on the way, if anything
_MOST_SKIPPED = 50
_NOWHERE = Origin()


class Incoming(QObject):
    opened = Signal()

    def __init__(self, editing: Editing, documents: Documents, status: Status) -> None:
        super().__init__(documents)
        self.editing, self.session, self.documents = editing, editing.session, documents
        self.window, self._status = documents.window, status
        self.generated = QMenu("Test input", self.window)
        self.generated.aboutToShow.connect(self._list_generated)
        self.generated.triggered.connect(self._generate_chosen)
        self._table: Path | str | None = None  # that is being read, and may need columns chosen
        self._reader = Worker(self, patience=0.05, shows_wait=True)
        self._reader.finished.connect(self._show)
        self._reader.failed.connect(self._report)
        self._reopener = Worker(self)
        self._reopener.finished.connect(self._take_reopened)
        self.session.leaving.connect(self._reader.cancel)
        for signal in (self.session.started, self.session.data_changed):
            signal.connect(self.reopen)

    def add_actions(self, actions: Actions) -> None:
        actions.add("clipboard", "Paste", self.paste, "Ctrl+V")
        actions.add("input", "Open input…", self.choose_input, "Ctrl+I")
        actions.add("input", "Open a folder…", self.choose_folder, "Ctrl+Shift+I")
        actions.add("input", "Choose columns…", self.choose_columns)
        actions.add_menu("input", self.generated)
        actions.add("input", "Clear", self.clear, "Ctrl+L")
        actions.add("input", "Next sample", self.next, "PgDown")
        actions.add("input", "Previous sample", self.previous, "PgUp")

    @property
    def spec(self) -> InputSpec:
        return self.session.network.input

    def can_take(self, data: QMimeData) -> bool:
        return data.hasUrls() or data.hasImage() or data.hasText() or data.hasFormat(BLOCKS_MIME)

    def paste(self) -> None:
        data = QGuiApplication.clipboard().mimeData()
        if data and self.can_take(data):
            self.take(data)
        else:
            self._status.warn("The clipboard holds no blocks, picture, cells or file.")

    def take(self, data: QMimeData) -> None:
        paths = [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
        # A spreadsheet offers its cells as a picture too, and a browser its picture as a link.
        is_cells = data.hasText() and not data.hasUrls() and len(self.spec.shape) < 3
        if data.hasFormat(BLOCKS_MIME):
            with reporting(self.window):
                self.editing.paste(data)
        elif paths:
            self.open(paths)
        elif data.hasImage() and not is_cells and "\t" not in data.text():
            self._read(partial(_pasted_picture, QImage(data.imageData())))
        elif data.hasUrls():
            self._status.warn("That is a link. Save the file first, then drop it here.")
        else:
            self._read_table(data.text())

    def choose_input(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self.window, "Open input")
        if paths:
            self.open([Path(path) for path in paths])

    def choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.window, "Open a folder of inputs"):
            self.open([Path(folder)])

    def open(self, paths: list[Path]) -> None:
        if is_model(paths[0]):
            self.documents.open(paths[0])
        elif len(paths) == 1 and not paths[0].is_dir():
            self._read_table(paths[0])
        else:
            self._read(partial(read_many, paths, self.spec), _origin(paths))

    def choose_columns(self) -> None:
        self._ask_columns(self.session.state.source.table)

    def reopen(self) -> None:
        """The files or the set that a saved input came from, to step through them again."""
        state, opened = self.session.state, self.session.project.opened
        if not state.source.is_open:
            self._reopener.submit(lambda: (state, with_source_open(state, opened)))

    def generate(self, name: str) -> None:
        samples = generated_inputs(self.spec)
        self.show(Source(samples), [sample.name for sample in samples].index(name))

    def clear(self) -> None:
        self.session.change("clear input", sample=blank(self.spec))

    def next(self) -> None:
        self.show(self.session.state.source, self.session.state.position + 1)

    def previous(self) -> None:
        self.show(self.session.state.source, self.session.state.position - 1, -1)

    def show(self, source: Source, position: int, direction: int = 1) -> None:
        self._table = None
        self._reader.submit(partial(_first_readable, source, position, direction, self.spec))

    def _read_table(self, table: Path | str, columns: Sequence[str] | None = None) -> None:
        """Any single file comes this way, since it may turn out to be a table."""
        given = Reading(columns=None if columns is None else tuple(columns))
        if isinstance(table, Path):
            self._read(
                partial(read_samples, table, self.spec, given), _origin([table], columns), table
            )
        else:
            self._read(partial(pasted_samples, table, self.spec, given), table=table)

    def _read(
        self,
        read: Callable[[], Sequence[Sample]],
        origin: Origin = _NOWHERE,
        table: Path | str | None = None,
    ) -> None:
        self._table, spec = table, self.spec
        self._reader.submit(lambda: _first_readable(Source(read(), origin, table), 0, 1, spec))

    def _take_reopened(self, states: tuple[State, State]) -> None:
        saved, found = states

        def restored(state: State) -> State:
            if state.source is not saved.source:
                return state
            sample = found.sample if state.sample is saved.sample else state.sample
            return replace(state, source=found.source, sample=sample)

        if found is not saved:
            project = self.session.project
            project.take_as_given(partial(project.history.rewrite, restored))
            self.session.announce()

    def _list_generated(self) -> None:
        self.generated.clear()
        for sample in generated_inputs(self.spec):
            self.generated.addAction(sample.name).setData(sample.name)

    def _generate_chosen(self, action: QAction) -> None:
        self.generate(action.data())

    def _ask_columns(self, table: Path | str | None) -> None:
        with reporting(self.window):
            choice = None if table is None else column_choice(table, self.spec)
            if table is None or choice is None:
                raise StudioError("The input is not a table, so it has no columns to choose.")
            if columns := ask_columns(self.window, choice, self.spec.shape[0]):
                self._read_table(table, columns)

    def _show(self, found: _Found) -> None:
        sample, source, position, skipped = found
        is_new = source is not self.session.state.source
        with reporting(self.window):
            state = self.session.state.with_sample(sample, source, position)
            self.session.push("change input", state)
            if skipped:
                self._status.warn(f"Skipped: {skipped}")
            if is_new:
                self.opened.emit()

    def _report(self, error: BaseException) -> None:
        if isinstance(error, ChooseColumns) and self._table is not None:
            self._ask_columns(self._table)
        else:
            message_box(self.window, explain(error)).open()


def _origin(paths: Sequence[Path], columns: Sequence[str] | None = None) -> Origin:
    files = tuple(str(path.absolute()) for path in paths)
    return Origin(kind="files", files=files, columns=None if columns is None else tuple(columns))


def _first_readable(source: Source, position: int, direction: int, spec: InputSpec) -> _Found:
    """One bad file must not stop a walk through a folder."""
    count, errors = len(source.samples), list[Exception]()
    for step in range(min(count, _MOST_SKIPPED)):
        index = (position + step * direction) % count
        try:
            sample = source.samples[index]
            prepare(sample, spec)
        except (StudioError, OSError) as error:
            errors.append(error)
        else:
            return sample, source, index, explain(errors[0]) if errors else ""
    raise errors[0] if errors else StudioError("There are no samples in that.")


def _pasted_picture(image: QImage) -> list[Sample]:
    """Through a file's bytes, so that it is read just as a file would be."""
    buffer = QBuffer()
    writer = QImageWriter(buffer, b"png")
    writer.setCompression(0)
    writer.write(image)
    return [read_picture(io.BytesIO(buffer.data().data()), "pasted picture")]
